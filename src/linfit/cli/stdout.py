"""Handles standard output, whose reader may close the pipe early."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class _WindowsPipe(io.FileIO):
    """Translates EINVAL to a broken pipe, which is how Windows reports one."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "closed pipe") from None
            raise


def prepare_stdout() -> None:
    # stdout is closed. A read-only descriptor makes each write fail normally.
    if sys.stdout is None:
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    elif sys.platform == "win32" and not sys.stdout.isatty():
        pipe = io.BufferedWriter(_WindowsPipe(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(pipe, sys.stdout.encoding)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", write_through=False)


def discard_stdout() -> None:
    """Redirect stdout to the null device, so that flushing it at exit cannot fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def suppress_broken_pipe() -> Iterator[None]:
    """A closed pipe ends the output, but the command still sets its exit code."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        discard_stdout()
