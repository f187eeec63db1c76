"""Decompresses gzip, bzip2, xz and zstd. Truncated or corrupt data raises an error."""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
lazy import bz2
lazy import gzip
lazy import lzma
lazy from compression import zstd

from linfit.errors import LinfitError
from linfit.readers.source import Stream

_SIGNATURE_PATTERNS = {
    "gzip": rb"\x1f\x8b",
    # BZh could begin a header, so the first bytes of a block or of the stream's end must follow.
    "bz2": rb"BZh[1-9](?:1A|\x17r)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
_COMPRESSED_CHUNK_BYTES = 1 << 16


def detect_compression(start: bytes) -> str | None:
    return next(
        (kind for kind, pattern in _SIGNATURE_PATTERNS.items() if re.match(pattern, start)), None
    )


def read_chunks(source: Stream, compression: str | None, size: int) -> Iterator[bytes]:
    source.rewind()
    if compression is None:
        yield from iter(partial(source.read, size, to_line_end=True), b"")
        return
    try:
        if compression == "gzip":
            stream: Any = source
            yield from iter(partial(gzip.open(stream).read, size), b"")  # noqa: SIM115
        elif compression == "zstd":
            yield from _decompress_streams(source, zstd.ZstdDecompressor, size)
        else:
            create_decompressor = (
                bz2.BZ2Decompressor if compression == "bz2" else lzma.LZMADecompressor
            )
            yield from _decompress_streams(source, create_decompressor, size)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise LinfitError(
            f"{source.name} is truncated or corrupt ({error}). Fetch or compress it again."
        ) from None


def _decompress_streams(
    source: Stream, create_decompressor: Callable[[], Any], size: int
) -> Iterator[bytes]:
    """Decompress concatenated streams. Python's file readers ignore a corrupt later one."""
    stream, compressed, decompressed = None, b"", bytearray()
    while True:
        if not compressed and (stream is None or stream.needs_input):
            if not (compressed := source.read(_COMPRESSED_CHUNK_BYTES)):
                break
        if stream is None:
            # Streams may be separated by null padding.
            if not (compressed := compressed.lstrip(b"\0")):
                continue
            stream = create_decompressor()
        decompressed += stream.decompress(compressed, size - len(decompressed))
        stream, compressed = (None, stream.unused_data) if stream.eof else (stream, b"")
        if len(decompressed) >= size:
            yield bytes(decompressed)
            decompressed.clear()
    if stream is not None:
        raise EOFError("it ends in the middle of a stream")
    if decompressed:
        yield bytes(decompressed)
