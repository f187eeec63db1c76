"""Opens the inputs of a run and plans their fits."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from linfit.errors import (
    LinfitError,
    NoRowsError,
    NotFoundError,
    UsageError,
    escape_text,
    format_list,
)
from linfit.parsing.column_names import match_columns
from linfit.parsing.read_options import ReadOptions
from linfit.planning.plan import FitPlan
from linfit.planning.planner import build_plans
from linfit.planning.request import FitRequest
from linfit.readers.format_detection import TableOpeners, detect_tables
from linfit.readers.source import build_modified_error, open_stream
from linfit.readers.table import Table
lazy from linfit.planning.shared_formats import add_sampled_cells

_MAX_OPEN_FILES = 8


class Input(NamedTuple):
    path: str | None
    table: Table
    plans: list[FitPlan]  # One for each y.
    # The pooled files without rows. It grows as the run opens more files.
    empty_sources: Collection[str] = ()


class _InputOpener:
    """Later inputs inherit their columns and ambiguous formats from the first."""

    def __init__(
        self, paths: Sequence[str | None], options: ReadOptions, request: FitRequest
    ) -> None:
        self.options, self.request = (
            options._replace(names=request.names, other_names=request.other_names),
            request,
        )
        self.first_plan: FitPlan | None = None
        self._paths, self._may_have_sheets = paths, set(paths)
        self._no_rows_errors: dict[str, NoRowsError] = {}

    def open(self, path: str | None, stack: ExitStack, is_multipass: bool) -> list[Input]:
        """Return the input, or nothing for a pooled file that has the right header and no rows."""
        try:
            inputs = [self._open_input(path, stack, is_multipass)]
        except NoRowsError as error:
            self._no_rows_errors[error.source], inputs = error, []
            if not self.request.pool or len(self._no_rows_errors) == len(self._paths):
                raise
        for no_rows_error in self._no_rows_errors.values():
            fields = (
                self.first_plan.point_fields
                if self.first_plan and self.first_plan.table_details.has_header
                else []
            )
            if not all(
                part in no_rows_error.header for field in fields for part in field.name.split(",")
            ):
                raise no_rows_error
        return inputs

    def _open_input(self, path: str | None, stack: ExitStack, is_multipass: bool) -> Input:
        first = self.first_plan
        resolve = partial(build_plans, request=self.request, first_plan=first)
        table, plans = open_table(path, self.options, stack, resolve)
        if not table.location:
            self._may_have_sheets.discard(path)
        if self.options.sheet is not None and not self._may_have_sheets:
            raise UsageError(
                f"--sheet chooses a sheet of a workbook or a table in JSON, and {table.name} has "
                "neither. To choose among tables in text, give -x and -y, or --lines."
            )
        if first is None:
            self.first_plan = plans[0]
            self.options = self.options._replace(
                inherited=table.build_inherited_format(self.first_plan.point_fields)
            )
        elif (plans[0].date_format is None) != (first.date_format is None):
            raise LinfitError(
                f"x must hold dates in both {first.source} and {table.name}, or in neither."
            )
        elif self.request.pool:
            inherited = add_sampled_cells(table, plans[0], first)
            self.options = self.options._replace(inherited=inherited)
        if table.source:
            table.source.set_multipass(is_multipass)
        return Input(path, table, plans, self._no_rows_errors.keys())


def open_inputs(
    paths: Sequence[str | None], options: ReadOptions, request: FitRequest
) -> Iterator[Input]:
    """Yield inputs that can be read once. Each is closed before the next is opened."""
    opener = _InputOpener(paths, options, request)
    for path in paths:
        with ExitStack() as stack:
            yield from opener.open(path, stack, is_multipass=False)


class RereadableInputs:
    """Inputs for several passes. Pipes and the first few files stay open, and the rest reopen."""

    def __init__(
        self,
        paths: Sequence[str | None],
        options: ReadOptions,
        request: FitRequest,
        stack: ExitStack,
    ) -> None:
        self._paths, self._opener = paths, _InputOpener(paths, options, request)
        self._open_inputs = {
            path: self._opener.open(path, stack, is_multipass=True)
            for index, path in enumerate(paths)
            if index < _MAX_OPEN_FILES or not (path and os.path.isfile(path))
        }
        self._file_statuses = {
            path: _read_file_status(path)
            for path in paths
            if path and path not in self._open_inputs
        }

    def __iter__(self) -> Iterator[Input]:
        for path in self._paths:
            if path is None or path in self._open_inputs:
                yield from self._open_inputs[path]
                continue
            with ExitStack() as stack:
                yield from self._opener.open(path, stack, is_multipass=False)
            if _read_file_status(path) != self._file_statuses[path]:
                raise build_modified_error(escape_text(path))


def _read_file_status(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def open_table[Chosen](
    path: str | None, options: ReadOptions, stack: ExitStack, resolve: Callable[[Table], Chosen]
) -> tuple[Table, Chosen]:
    """Return the one table for which `resolve` finds its columns, with the result of `resolve`."""
    source = open_stream(path, stack)
    tables, kind = detect_tables(source, options, stack)
    matches, mismatches = _open_candidates(tables, resolve)
    if len(matches) > 1:
        raise LinfitError(
            f"{source.name} has several {kind}s that match: {format_list(list(matches))}. "
            "Give --sheet."
        )
    if not matches:
        others = (
            {}
            if options.sheet is None
            else detect_tables(source, options._replace(sheet=None), stack)[0]
        )
        raise _build_not_found_error(
            source.name, kind, mismatches, list(_open_candidates(others, resolve)[0])
        )
    [(location, match)] = matches.items()
    if isinstance(match, LinfitError):
        raise match
    match[0].location = location
    return match


class _TableMismatch(NamedTuple):
    location: str
    error: NotFoundError
    table: Table | None


def _open_candidates[Chosen](
    tables: TableOpeners, resolve: Callable[[Table], Chosen]
) -> tuple[dict[str, tuple[Table, Chosen] | LinfitError], list[_TableMismatch]]:
    """A table that has the columns still matches if they raise another error."""
    matches: dict[str, tuple[Table, Chosen] | LinfitError] = {}
    mismatches = []
    for location, open_candidate in tables.items():
        table = None
        try:
            table = open_candidate()
            matches[location] = table, resolve(table)
        except NotFoundError as error:
            mismatches.append(_TableMismatch(location, error, table))
        except LinfitError as error:
            matches[location] = error
    numeric_matches = {
        location: match
        for location, match in matches.items()
        if isinstance(match, LinfitError) or _has_numbers(match[0])
    }
    return numeric_matches or matches, mismatches


def _has_numbers(table: Table) -> bool:
    """Return whether the requested columns hold values. A contents sheet may list the names too."""
    columns = (match_columns(name, table.names) for name in table.options.names)
    return all(table.get_kind(positions[0]) is not None for positions in columns if positions)


def _build_not_found_error(
    name: str, kind: str, mismatches: list[_TableMismatch], other_locations: list[str]
) -> LinfitError:
    """Return the error of the largest table, with any other location at which the name occurs."""
    ranked = sorted(
        mismatches,
        key=lambda mismatch: mismatch.table.sample.row_count if mismatch.table else -1,
        reverse=True,
    )
    if other_locations:
        return LinfitError(
            f"{ranked[0].error} It is in {kind} {other_locations[0]}; give that to --sheet."
        )
    for _, error, table in ranked:
        if hint := table and error.name and table.describe_name_location(error.name):
            return LinfitError(f"{error} {hint}")
    if len(mismatches) == 1:
        return mismatches[0].error
    others = format_list([mismatch.location for mismatch in ranked[1:]], 5)
    return LinfitError(
        f"{ranked[0].error}\nThe other {kind}s of {name} do not have it either: {others}."
    )
