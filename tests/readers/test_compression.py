"""Compressed text gives the same result as plain text, and damage is an error."""

import bz2
import gzip
import lzma
from compression import zstd

import pytest
from support import format_csv, run_failing, run_fit

DATA = format_csv("x,y", range(500), [3 * x + x % 7 for x in range(500)]).encode()


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_concatenated_streams_equal_plain_text(module, block_size):
    compressed = module.compress(DATA[:1001]) + module.compress(DATA[1001:])
    assert run_fit(compressed) == run_fit(DATA)
    assert "truncated or corrupt" in run_failing(compressed[:-9])


def test_corrupt_zstd_frame_is_an_error():
    assert "truncated or corrupt" in run_failing(zstd.compress(DATA)[:4] + b"\xff" * 40)


@pytest.mark.parametrize("name", ["BZh", "BZh9", "BZh1_mass"])
def test_header_may_begin_like_bzip2(name):
    assert run_fit(f"{name},y\n1,2\n2,4\n")["slope"] == 2
