"""The exception classes, and the text formatting that all messages share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

lazy from linfit.notices import Notice

_CONTROL_PATTERN = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0\ufffe\uffff]"


class Message(NamedTuple):
    """A message in two variants: with options and line numbers, and with keywords and indexes."""

    command: str
    python: str

    def render(self, in_python: bool) -> str:
        return self.python if in_python else self.command


def join_message(*parts: str | Message) -> Message:
    command = "".join(part if isinstance(part, str) else part.command for part in parts)
    python = "".join(part if isinstance(part, str) else part.python for part in parts)
    return Message(command, python)


def format_option(name: str, value: str | None = None) -> Message:
    keyword = name.replace("-", "_")
    if value is None:
        return Message(f"--{name}", keyword)
    return Message(f"--{name} {value}", f'{keyword}="{value}"')


class LinfitError(ValueError):
    """The data cannot be read or fitted. The message gives the cause, the location and a fix."""

    exit_code = 1
    notices: Sequence[Notice] = ()  # The command line prints them after the message.

    def __init__(self, *parts: str | Message) -> None:
        self.message = join_message(*parts)
        super().__init__(self.message.command)


class UsageError(LinfitError):
    """An option is invalid, either by itself or for this input."""

    exit_code = 2


class NotFoundError(LinfitError):
    """The input has no table or column of the requested name. Another sheet may have it."""

    def __init__(self, message: str = "", name: str | None = None) -> None:
        super().__init__(message)
        self.name = name  # The name of the missing column.


class NoRowsError(NotFoundError):
    def __init__(self, source: str, header: str) -> None:
        super().__init__(f"{source} holds no table of numbers: it has a header, but no rows.")
        self.source, self.header = source, header


class CellError(LinfitError):
    """An invalid value. The caller prefixes `problem` with the file, line and column."""

    def __init__(self, problem: str, hint: str = "Fix it, or add --skip-bad.") -> None:
        super().__init__(problem)
        self.problem, self.hint = problem, hint


class AmbiguousValueError(CellError):
    """The format of a whole column is ambiguous, so --skip-bad does not apply."""


def escape_text(text: str) -> str:
    """Replace control characters with escape sequences, so that a terminal displays them."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL_PATTERN, lambda match: ascii(match[0])[1:-1], text).replace(
        "\\ufdd0", "\ufffd"
    )


def quote_text(text: str) -> str:
    """Return the text escaped, truncated to 60 characters and in double quotes."""
    return f'"{escape_text(text if len(text) <= 60 else text[:57] + "...")}"'


def pluralize(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], max_count: int = 40) -> str:
    suffix = f" and {len(items) - max_count:,} more" if len(items) > max_count else ""
    return ", ".join(items[:max_count]) + suffix
