"""Reads a stream as UTF-8, in blocks of complete lines."""

import codecs
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
lazy import charset_normalizer

from linfit.errors import LinfitError
from linfit.parsing import DECODING_ERRORS
from linfit.parsing.read_options import ReadOptions
from linfit.readers.compression import detect_compression, read_chunks
from linfit.readers.source import Stream

HEAD_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 20

_MAX_SEARCHED_BLOCKS = 256


class LongLineError(LinfitError):
    """Raised after all earlier lines were yielded, so that the reader knows the line number."""


class TextSource:
    def __init__(self, source: Stream, options: ReadOptions) -> None:
        self.source, self.name = source, source.name
        self.first_line, self.last_line = options.lines
        source.rewind()
        self.compression = detect_compression(source.read(6))
        head = next(read_chunks(source, self.compression, HEAD_BYTES), b"")
        encoding = options.encoding or _detect_encoding(head)
        if encoding is None:
            raise LinfitError(
                f"{self.name} is not UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
                "Name its encoding, as in --encoding utf-16-le, or if it is binary save it as CSV."
            )
        self.leading_text = head[:4096].decode(encoding, "ignore")
        self.encoding = codecs.lookup(encoding).name

    def read_chunks(self, size: int) -> Iterator[bytes]:
        raw_chunks = read_chunks(self.source, self.compression, size)
        return raw_chunks if self.encoding == "utf-8" else self._transcode(raw_chunks)

    def read_blocks(self, size: int, skip: int = 0) -> Iterator[bytes]:
        """Yield the lines that --lines selects, except for the first `skip`."""
        return self._select_lines(_align_to_lines(self.read_chunks(size)), self.first_line + skip)

    def read_all(self, limit: int) -> bytes | None:
        """Return the whole text, or None if it has more than `limit` bytes."""
        if not self.compression and (self.source.size or 0) > limit:
            return None
        data = bytearray()
        for chunk in self.read_chunks(HEAD_BYTES):
            data += chunk
            if len(data) > limit:
                return None
        return bytes(data)

    def find_line(self, words: str) -> int | None:
        """Return the number of the first line that contains `words`, within a bounded search."""
        line_number, query = self.first_line, words.lower().encode()
        with suppress(LinfitError):
            for block in islice(self.read_blocks(HEAD_BYTES), _MAX_SEARCHED_BLOCKS):
                block = normalize_line_ends(block)
                if (offset := block.lower().find(query)) >= 0:
                    return line_number + block.count(b"\n", 0, offset)
                line_number += block.count(b"\n")
        return None

    def build_long_line_error(self, line_number: int) -> LinfitError:
        return LinfitError(
            f"{self.name}, line {line_number}: the line is longer than the limit of 1 MiB. "
            "linfit reads a table with one row a line."
        )

    def _transcode(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            for text in codecs.iterdecode(chunks, self.encoding, DECODING_ERRORS):
                yield text.encode(errors="backslashreplace")
        except UnicodeError as error:
            raise LinfitError(f"{self.name} is not {self.encoding}: {error}.") from None

    def _select_lines(self, blocks: Iterator[bytes], first: int) -> Iterator[bytes]:
        last, line_number = self.last_line, 1
        try:
            for block in blocks:
                if line_number < first:
                    block = normalize_line_ends(block)
                    *skipped_lines, block = block.split(b"\n", min(first - line_number, len(block)))
                    line_number += len(skipped_lines)
                if last is not None:
                    block = normalize_line_ends(block)
                    remaining_count = last + 1 - line_number
                    line_number += block.count(b"\n")
                    if line_number > last:
                        yield b"".join(block.splitlines(True)[: max(remaining_count, 0)])
                        return
                if block:
                    yield block
        except LongLineError:
            if line_number < first:
                raise self.build_long_line_error(line_number) from None
            raise


def _detect_encoding(head: bytes) -> str | None:
    if len(head) >= HEAD_BYTES:  # Truncate at a line end, and at an even offset for UTF-16.
        end = find_head_end(head)
        head = head[: end + end % 2] if end > 0 else head[:HEAD_BYTES]
    best_match = charset_normalizer.from_bytes(
        head,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        # Accept any encoding that decodes. The default rejects a file that begins with #.
        threshold=math.inf,
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()
    return best_match.encoding if best_match else None


def _remove_markers(text: str) -> str:
    """Remove the byte-order marks and end-of-file characters that exports and `cat` leave."""
    return text.replace("\x1a", " ").replace("\ufeff", "")


def normalize_block(block: bytes) -> bytes:
    """Return the block as `decode_block` would, but as bytes. Without a lone CR, CR LF stays."""
    if b"\r" in block:
        codes = np.frombuffer(block, np.uint8)
        if block.endswith(b"\r") or ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any():
            block = normalize_line_ends(block)
    if b"\xef" in block:  # The search for one byte is many times faster.
        block = block.replace(codecs.BOM_UTF8, b"")
    return block.replace(b"\x1a", b" ")


def decode_block(block: bytes) -> str:
    return _remove_markers(normalize_line_ends(block).decode(errors=DECODING_ERRORS))


def decode_lines(block: bytes) -> list[str]:
    return decode_block(block).split("\n")[:-1]


def find_head_end(data: bytes) -> int:
    """Return the offset of the last line end within HEAD_BYTES, or -1."""
    return max(data.rfind(line_end, 0, HEAD_BYTES) for line_end in (b"\n", b"\r"))


def normalize_line_ends(block: bytes) -> bytes:
    """Convert line ends to LF. CR LF is replaced twice, because some programs write CR CR LF."""
    for line_end in (b"\r\n", b"\r\n", b"\r"):
        if b"\r" in block:
            block = block.replace(line_end, b"\n")
    return block


def _align_to_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    remainder = b""
    for chunk in chunks:
        # Advance by at most MAX_LINE_BYTES to the next line end. Offsets are relative to `chunk`.
        start, end = -len(remainder), len(chunk)
        while end and chunk[end - 1] == 13 and len(chunk) - end < 2:
            end -= 1  # An LF may follow in the next chunk.
        while start < end:
            low, high = max(start, 0), min(start + MAX_LINE_BYTES + 2, end)
            offset = chunk.rfind(b"\n", low, high)
            if offset < 0:
                offset = chunk.rfind(b"\r", low, high)
            if offset < 0:
                break
            start = offset + 1
        if start > 0:
            is_aligned = start == len(chunk) and not remainder
            yield chunk if is_aligned else b"".join((remainder, memoryview(chunk)[:start]))
            remainder = chunk[start:]
        else:
            remainder += chunk
        if len(remainder) > MAX_LINE_BYTES + 2:
            raise LongLineError
    if remainder:
        yield remainder + b"\n"
