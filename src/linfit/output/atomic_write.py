"""Atomic file output."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from linfit.errors import LinfitError, escape_text


@contextmanager
def write_atomically(path: str) -> Iterator[IO[bytes]]:
    """Yield a temporary file next to `path`, and rename it to `path` on success."""
    target = os.path.realpath(path)
    temporary_path = os.path.join(os.path.dirname(target), f".linfit-{os.urandom(6).hex()}.tmp")
    try:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        # These are streams even if they are redirected to a file.
        is_stream = path.startswith(("/dev/std", "/dev/fd/"))
        if mode is not None and (
            is_stream or not (stat.S_ISREG(mode) and os.access(path, os.W_OK))
        ):
            # This opens a device or a pipe, and fails for anything else.
            with open(path, "ab") as stream:
                yield stream
            return
        with open(temporary_path, "xb") as stream:
            if mode is not None:
                os.chmod(temporary_path, stat.S_IMODE(mode))
            yield stream
        os.replace(temporary_path, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LinfitError(f"cannot write {escape_text(path)}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            os.remove(temporary_path)
