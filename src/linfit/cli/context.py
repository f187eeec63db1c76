"""Converts the options that all commands share to typed settings, and runs the pipeline."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any
lazy import glob

import click

from linfit.estimators.model_options import ModelOptions, build_model
from linfit.expressions.derived import (
    INTERCEPT,
    SLOPE,
    Derivation,
    parse_derivations,
    split_definitions,
)
from linfit.output.progress import ProgressBar
from linfit.parsing.read_options import ReadOptions
from linfit.pipeline.accumulate import RunOptions
from linfit.pipeline.fit import FIELDS
from linfit.pipeline.run import run_pipeline
from linfit.pipeline.run_result import RunResult
from linfit.planning.inputs import Input, RereadableInputs, open_inputs
from linfit.planning.request import FitRequest
lazy from linfit.reports.error_propagation import derive_from_fits


class CommandContext:
    """The validated options of one command. It reads no input until a method asks for it."""

    def __init__(self, params: dict[str, Any]) -> None:
        files = [
            file for pattern in params["files"] or ["-"] for file in _expand_wildcards(pattern)
        ]
        self.paths = [None if file == "-" else file for file in files]
        _reject_conflicts(params, self.paths)
        self.options = ReadOptions(**_select_params(params, ReadOptions._fields))
        self.request = _build_request(params)
        self.formulas: Sequence[str] = params.get("derive", ())
        self.progress = ProgressBar("Reading")
        if None in self.paths and (sys.stdin is None or sys.stdin.isatty()):
            self._prompt_for_points(is_explicit=bool(params["files"]) and sys.stdin is not None)

    def parse_derivations(self, other_fields: Sequence[str] = ()) -> list[Derivation]:
        """Parse the --derive formulas, which may use the slope and the intercept."""
        definitions = split_definitions(self.formulas, [*FIELDS, *other_fields])
        return parse_derivations(definitions, (SLOPE, INTERCEPT))

    def open_inputs(self) -> Iterator[Input]:
        """Return inputs that can be read once."""
        return open_inputs(self.paths, self.options, self.request)

    def run(
        self,
        run_options: RunOptions,
        inputs: Iterable[Input] | None = None,
        derivations: Sequence[Derivation] = (),
    ) -> RunResult:
        with closing(self.progress):
            results = run_pipeline(
                inputs or self.open_inputs(), self.request, run_options, self.progress
            )
        if derivations:
            fits = derive_from_fits(results.fits, derivations)
            notices = (notice for fit in fits for notice in fit.derived_notices)
            results = results._replace(
                fits=fits, warnings=[*dict.fromkeys(notices), *results.warnings]
            )
        return results

    @contextmanager
    def open_rereadable(self) -> Iterator[Iterable[Input]]:
        """Yield inputs that can be read several times. A pipe is spooled to a temporary file."""
        with ExitStack() as stack, closing(self.progress):
            yield RereadableInputs(self.paths, self.options, self.request, stack)

    def _prompt_for_points(self, is_explicit: bool) -> None:
        command = click.get_current_context().info_name
        if not is_explicit:
            raise click.UsageError(
                f"There is no data. Name a file, pipe one in, or give - to type the points:\n"
                f"  linfit {command} data.csv\n  linfit synth | linfit {command}"
            )
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        click.echo(f"Type one point a line, as x y. End with {end} on a line of its own.", err=True)
        self.progress.disable()


def _expand_wildcards(file: str) -> list[str]:
    """Windows shells do not expand wildcards."""
    if sys.platform != "win32" or os.path.exists(file):
        return [file]
    return sorted(glob.glob(os.path.expanduser(file))) or [file]


def _reject_conflicts(params: dict[str, Any], paths: Sequence[str | None]) -> None:
    if params["x"] is not None and params["x_index"]:
        raise click.UsageError(
            "-x and --x-index cannot be used together, because both say what x is."
        )
    for name, values in (("FILE", paths), ("-y", params["ys"])):
        if len(set(values)) < len(values):
            raise click.UsageError(f"The same {name} was given twice.")
    if params["drop"] and len(paths) > 1:
        raise click.UsageError("--drop names a line of one file. With several, use --where.")


def _build_request(params: dict[str, Any]) -> FitRequest:
    model = build_model(ModelOptions(**_select_params(params, ModelOptions._fields)))
    weights = params["sigma"] if model.has_known_sigma else params["weights"]
    return FitRequest(**_select_params(params, FitRequest._fields))._replace(
        model=model,
        weights=None if model.is_weighted_by_x else weights,
        allows_sentinels="none" in map(str.lower, params["na"]),
        command=shlex.join(["linfit", *sys.argv[1:]]),
    )


def _select_params(params: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: params[name] for name in names if name in params}
