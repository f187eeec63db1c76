"""Opens files and pipes as streams that return the same bytes on every pass."""

import io
import os
import stat
import sys
import zlib
from contextlib import ExitStack, suppress
from typing import IO, Any
lazy from tempfile import SpooledTemporaryFile

from linfit.errors import LinfitError, escape_text

_CHUNK_BYTES = 1 << 20
_LINE_SEARCH_BYTES = 4096


class Stream:
    """A stream that can be rewound."""

    name: str
    size: int | None = None
    position = 0

    def rewind(self) -> None:
        self.position = 0

    def read(self, size: int, to_line_end: bool = False) -> bytes:
        """With `to_line_end`, continue to a nearby line end, which saves the caller a copy."""
        raise NotImplementedError

    def to_file(self) -> IO[bytes]:
        """Return the whole input as a real file, for a library that needs to seek."""
        raise NotImplementedError

    def set_multipass(self, has_several_passes: bool) -> None:
        """Declare, before the rows are read, whether they will be read again."""
        raise NotImplementedError


class FileStream(Stream):
    """A range of a regular file. Its end is fixed, so every pass over a growing log agrees."""

    def __init__(self, name: str, stream: IO[bytes], start: int, size: int) -> None:
        self.name, self.stream, self.start = name, stream, start
        self.size = self._size = size
        self._file_status, self._checksums = self._read_status(), list[int]()

    def set_multipass(self, has_several_passes: bool) -> None:
        if has_several_passes and not self._checksums:
            self._file_status = self._read_status()
            self._checksums = [
                self._compute_checksum(offset) for offset in range(0, self._size, _CHUNK_BYTES)
            ]

    def rewind(self) -> None:
        self._verify_unchanged(0, self._size)
        self.position = 0

    def read(self, size: int, to_line_end: bool = False) -> bytes:
        size = min(size, self._size - self.position)
        if to_line_end and self.position + size + _LINE_SEARCH_BYTES < self._size:
            self.stream.seek(self.start + self.position + size)
            size += len(self.stream.readline(_LINE_SEARCH_BYTES))
        self.stream.seek(self.start + self.position)
        data = self.stream.read(size)
        if len(data) < size:
            raise build_modified_error(self.name)
        self._verify_unchanged(self.position, self.position + size)
        self.position += size
        return data

    def to_file(self) -> IO[bytes]:
        self.rewind()
        self.stream.seek(self.start)
        # A buffered seek may not have moved the file descriptor.
        os.lseek(self.stream.fileno(), self.start, os.SEEK_SET)
        return self.stream

    def _read_status(self) -> tuple[int, ...]:
        status = os.fstat(self.stream.fileno())
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _compute_checksum(self, offset: int) -> int:
        self.stream.seek(0, os.SEEK_END)  # This discards the read buffer.
        self.stream.seek(self.start + offset)
        return zlib.crc32(self.stream.read(min(_CHUNK_BYTES, self._size - offset)))

    def _verify_unchanged(self, start: int, stop: int) -> None:
        """Raise an error if these bytes have changed. Appending to the file is allowed."""
        if self._checksums and self._read_status() != self._file_status:
            for offset in range(start - start % _CHUNK_BYTES, stop, _CHUNK_BYTES):
                if self._compute_checksum(offset) != self._checksums[offset // _CHUNK_BYTES]:
                    raise build_modified_error(self.name)


class PipeStream(Stream):
    """A pipe that is spooled to an unnamed temporary file until the last pass begins."""

    def __init__(self, name: str, pipe: Any, stack: ExitStack) -> None:
        # On Linux, a larger pipe buffer needs fewer reads.
        with suppress(ImportError, AttributeError, OSError):
            import fcntl

            fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, _CHUNK_BYTES)
        self.name, self.pipe, self._buffer = name, pipe, memoryview(bytearray())
        self.spool = stack.enter_context(SpooledTemporaryFile(4 * _CHUNK_BYTES))  # noqa: SIM115
        self._is_spooling, self._has_ended = True, False

    def set_multipass(self, has_several_passes: bool) -> None:
        self._is_spooling = has_several_passes

    def rewind(self) -> None:
        self.position = self.spool.seek(0)

    def read(self, size: int, to_line_end: bool = False) -> bytes:
        data = self.spool.read(size)
        if len(data) < size and not self._has_ended:
            new_data = self._read_pipe(size - len(data), to_line_end)
            if self._is_spooling:
                self.spool.write(new_data)
            data += new_data
        self.position += len(data)
        return data

    def to_file(self) -> IO[bytes]:
        self.spool.rollover()
        while self.read(_CHUNK_BYTES):
            pass
        self.rewind()
        os.lseek(self.spool.fileno(), 0, os.SEEK_SET)
        return self.spool

    def _read_pipe(self, size: int, to_line_end: bool) -> bytes:
        if len(self._buffer) < size:
            self._buffer = memoryview(bytearray(size))
        filled = 0  # Read in a loop, because one long read would delay signal handling.
        while filled < size and (count := self.pipe.readinto1(self._buffer[filled:size])):
            filled += count
        self._has_ended = filled < size
        line_remainder = (
            self.pipe.readline(_LINE_SEARCH_BYTES) if to_line_end and not self._has_ended else b""
        )
        return b"".join((self._buffer[:filled], line_remainder))


def build_modified_error(name: str) -> LinfitError:
    return LinfitError(f"{name} changed while it was being read. Run the command again.")


def _is_standard_output(stream: IO[bytes]) -> bool:
    try:
        output_status, input_status = os.fstat(sys.stdout.fileno()), os.fstat(stream.fileno())
    except OSError:  # A stream need not have a file descriptor.
        return False
    return stat.S_ISREG(output_status.st_mode) and os.path.samestat(output_status, input_status)


def open_stream(path: str | None, stack: ExitStack) -> Stream:
    name = "standard input" if path is None else escape_text(path)
    try:
        stream = sys.stdin.buffer if path is None else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    except OSError as error:
        if path and os.path.isdir(path):
            raise LinfitError(f"{name} is a directory. Name a file in it.") from None
        raise LinfitError(f"cannot read {name}: {error.strerror}.") from None
    if _is_standard_output(stream):
        raise LinfitError(f"{name} is also the output. Redirect the output to another file.")
    # Test the file type, because a Windows pipe accepts seeks. Files in /proc have no blocks.
    with suppress(OSError):
        status = os.fstat(stream.fileno())
        is_stored = stat.S_ISREG(status.st_mode) and getattr(status, "st_blocks", 1) > 0
        if is_stored and (size := status.st_size - stream.tell()) > 0:
            return FileStream(name, stream, stream.tell(), size)
    # A terminal signals end of file only once, so read all of it in one call.
    return PipeStream(name, io.BytesIO(stream.read()) if stream.isatty() else stream, stack)
