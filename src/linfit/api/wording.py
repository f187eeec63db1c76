"""Rewords errors for Python callers, with keywords in place of options."""

from collections.abc import Iterator
from contextlib import contextmanager

from linfit.errors import LinfitError
from linfit.numeric.rounding import build_range_error


@contextmanager
def translate_errors() -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise build_range_error("result") from None
    except LinfitError as error:
        raise LinfitError(error.message.python) from None
