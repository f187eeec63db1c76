"""Writes a command's results as a table, JSON, CSV or bare values, followed by its notices."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import click

from linfit.cli.requirements import Requirements
from linfit.cli.stdout import suppress_broken_pipe
from linfit.errors import UsageError, format_list, quote_text
from linfit.notices import Notice
from linfit.output.notices import render_record
from linfit.pipeline.fit import FIELDS, Record
from linfit.pipeline.run_result import RunResult
lazy from linfit.output import serialization
lazy from linfit.output.console import ReportConsole


class OutputRow(Protocol):
    @property
    def label(self) -> str: ...

    def to_record(self, names: Iterable[str] | None = None, /) -> Record: ...


class ResultWriter:
    def __init__(self, params: Mapping[str, Any], default_format: str = "table") -> None:
        requested_format, as_json = params["output_format"], params["as_json"]
        if as_json and requested_format not in (None, "json"):
            raise click.UsageError(
                f"--json and --format {requested_format} cannot be used together."
            )
        self.printed_fields: Sequence[str] = params.get("printed", ())
        if self.printed_fields and (requested_format or as_json):
            raise click.UsageError(
                "--print gives only the values, so it cannot be used with --format."
            )
        self.format = (
            "values"
            if self.printed_fields
            else "json"
            if as_json
            else requested_format or default_format
        )
        self.digits: int | None = params["digits"]
        self.requirements = Requirements(params.get("required", ()))

    def validate_fields(self, fields: Sequence[str]) -> None:
        """Reject an unknown field name before any input is read."""
        for name in [*self.printed_fields, *self.requirements.names]:
            if name not in fields:
                raise UsageError(
                    f"{quote_text(name)} is not a field. The fields are {format_list(fields, 99)}."
                )

    def uses_field(self, name: str) -> bool:
        return (
            not self.printed_fields
            or name in self.printed_fields
            or name in self.requirements.names
        )

    @property
    def uses_diagnostics(self) -> bool:
        names = [*self.printed_fields, *self.requirements.names]
        return not self.printed_fields or any(
            name not in FIELDS or FIELDS[name].is_diagnosed for name in names
        )

    def create_console(self) -> ReportConsole:
        return ReportConsole(self.digits)

    def write[Item: OutputRow](
        self,
        results: RunResult,
        items: Iterable[Item],
        print_table: Callable[[ReportConsole, RunResult, Iterable[Item]], None],
        notices: Iterable[Notice] = (),
        is_list: bool = True,
    ) -> None:
        """`notices` is written to stderr after the records, and is iterated only then."""
        items = self._check_requirements(items, results) if self.requirements.names else iter(items)
        with suppress_broken_pipe():
            if self.format == "table":
                print_table(self.create_console(), results, items)
            else:
                self._write_records(items, is_list, notices)
        # Check the items that a closed pipe left unwritten.
        for _ in items if self.requirements.names else ():
            pass
        if self.requirements.failure:
            raise self.requirements.failure

    def select_notices(self, results: RunResult) -> list[Notice]:
        """Return the notices for stderr. JSON needs none, because its records contain them."""
        if self.format == "json":
            return []
        return [*(results.robust_error_notices if self.uses_diagnostics else ()), *results.warnings]

    def _write_records[Item: OutputRow](
        self, items: Iterator[Item], is_list: bool, notices: Iterable[Notice]
    ) -> None:
        if self.printed_fields:
            item_records = (render_record(item.to_record(self.printed_fields)) for item in items)
            serialization.write_values(
                [record[name] for name in self.printed_fields] for record in item_records
            )
        elif self.format == "json" and not is_list:
            serialization.write_json(render_record(next(items).to_record()))
        else:
            serialization.write_records(
                (render_record(item.to_record()) for item in items), self.format
            )
        serialization.write_notices(notices)

    def _check_requirements[Item: OutputRow](
        self, items: Iterable[Item], results: RunResult
    ) -> Iterator[Item]:
        timescales = {fit.label: fit.timescale for fit in results.fits}
        for item in items:
            record, timescale = (
                render_record(item.to_record(self.requirements.names)),
                timescales.get(item.label),
            )
            self.requirements.check_record(record, item.label, timescale or results.timescale)
            yield item
