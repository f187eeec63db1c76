"""Reads a file of values to predict from. Each row is returned in order, with its own cells."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linfit.errors import LinfitError, NotFoundError, quote_text
from linfit.expressions.derived import Derivation, X, Y
from linfit.expressions.evaluator import Evaluator
from linfit.expressions.parser import collect_fields
from linfit.fitting.points import Group
from linfit.fitting.prediction import Calibration, Prediction
from linfit.notices import Notice, NoticeCode
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.column import AMBIGUOUS, INVALID, VALID, ParsedColumn
from linfit.parsing.column_names import match_full_name
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.formatter import format_date
from linfit.parsing.dates.utc_offsets import LocalTime
from linfit.parsing.fields import ColumnSelection, Field
from linfit.parsing.read_options import ReadOptions
from linfit.pipeline.fit import FitResult
from linfit.pipeline.run_result import RunResult
from linfit.planning.column_lookup import find_column
from linfit.planning.inputs import Input, open_table
from linfit.planning.plan import Quantity
from linfit.planning.planner import match_quantities
from linfit.planning.quantities import QuantityResolver
from linfit.readers.batch import Batch
from linfit.readers.exclusions import ExclusionCounts
from linfit.readers.table import Table
from linfit.reports.predict import PredictionRow, SegmentedSeries
from linfit.transforms.scan import scan_table
from linfit.transforms.validators.formats import EncodingValidator
from linfit.transforms.validators.selection import select_field_validators
from linfit.transforms.validators.sentinels import SentinelSummary, SentinelValidator


class _SampleRow(NamedTuple):
    cells: dict[str, str]
    readings: Sequence[list[Fraction]]  # One list for each y of the fit.
    row_values: dict[Field, float]  # The values that --derive uses.


class PredictionInput:
    """The file is read twice, so that an invalid cell is reported before any output."""

    def __init__(
        self,
        path: str | None,
        role: str,
        fitted: Input,
        options: ReadOptions,
        stack: ExitStack,
        formulas: Mapping[str, str],
        sample: str | None,
    ) -> None:
        """`role` says whether the file holds x or y. The --derive `formulas` may use its columns.

        Rows that have the same label in the column `sample` are replicates.
        """
        self.role, self.plans = role, fitted.plans
        self.plan = plan = fitted.plans[0]
        self.is_logged = role in (plan.model.log or "")
        fitted_fields = (plan.x if role == "x" else plan.y).fields
        inherited_options = ReadOptions(
            # These names choose among the rows that could be the header.
            names=tuple(
                field.name
                for field in fitted_fields
                if not field.name.isdecimal() and not field.is_joined
            ),
            decimal=options.decimal,
            encoding=options.encoding,
            date_format=options.date_format if role == "x" or not plan.date_format else None,
            na=options.na,
            inherited=fitted.table.build_inherited_format(plan.point_fields),
        )
        self.table, self.quantities = open_table(
            path, inherited_options, stack, self._resolve_columns
        )
        if self.table.source:
            self.table.source.set_multipass(has_several_passes=True)
        self.names = _build_unique_names(self.table)
        counter = self.table.row_counter
        # pandas added this index, so it is not one of the user's columns.
        if counter and counter == len(self.names) - 1:
            self.names.pop()
        fields = dict.fromkeys(field for item in self.quantities if item for field in item.fields)
        columns, bindings = QuantityResolver(self.table, self.table.sample), {"x": X, "y": Y}
        self.derivations = [
            Derivation(name, columns.resolve(text, bindings).node)
            for name, text in formulas.items()
        ]
        self._formula_fields = list(
            dict.fromkeys(field for item in self.derivations for field in collect_fields(item.node))
        )
        all_fields, positions = (
            tuple(fields | dict.fromkeys(self._formula_fields)),
            tuple(range(len(self.names))),
        )
        # Without `summed_fields`, no row is removed as a summary: a sample may be named Total.
        self.selection = ColumnSelection(all_fields, positions)
        self._validators = [
            validator
            for field in all_fields
            for validator in select_field_validators(
                self.table, field, plan.table_details.allows_sentinels
            )
        ]
        self._validators += [EncodingValidator(self.table, index) for index in positions]
        self.notices = self._validate_rows()
        self._grouped = (
            None if sample is None else self._group_by_sample(find_column(self.table, sample))
        )

    def _validate_rows(self) -> list[Notice]:
        """Raise an error at the first invalid cell, and otherwise return the file's notices."""
        ignored = ExclusionCounts()
        for batch in scan_table(self.table, self.selection, self._validate_batch):
            ignored.merge(batch.ignored or ExclusionCounts())
            for validator in self._validators:
                if row_error := validator.merge(validator.summarize(batch, batch)):
                    raise row_error.error
        return [
            notice.add_labels(self.table.name)
            for notice in (*ignored.to_notices(), *self.table.notices)
        ]

    def validate_columns(self, results: RunResult) -> None:
        """A few samples have too small a range to reveal a sentinel, so include the standards'."""
        bounds: tuple[Fraction, ...] = (
            results.total_sums.x_range if self.role == "x" else results.total_sums.y_range
        )
        if self.is_logged:
            bounds = tuple(Fraction(math.exp(bound)) for bound in bounds)
        nodes = {quantity.node for quantity in self.quantities if quantity}
        for validator in self._validators:
            if isinstance(validator, SentinelValidator) and validator.field in nodes:
                validator.merge(
                    SentinelSummary({}, tuple(bound / validator.field.scale for bound in bounds))
                )
            validator.validate()

    def generate_predictions(self, results: RunResult, replicates: int) -> Iterator[PredictionRow]:
        all_series = SegmentedSeries.from_fits(results.fits)
        by_group: dict[Group, list[SegmentedSeries]] = defaultdict(list)
        for item in all_series:
            by_group[item.fits[0].group].append(item)
        group_column = self._find_optional_column(self.plan.labels.group_name)
        season_column = self._find_optional_column(self.plan.labels.season_name)
        all_fields = (
            field.positions[0] for item in self.quantities if item for field in item.fields
        )
        averaged = [] if self._grouped is None else [self.names[index] for index in all_fields]
        for row in self._read_rows() if self._grouped is None else self._grouped:
            cells = list(row.cells.values())
            season = None if season_column is None else cells[season_column]
            selected = all_series if group_column is None else by_group.get(cells[group_column], [])
            for series in list[SegmentedSeries | None](selected) or [None]:
                prediction = self._predict_row(series, row.readings, replicates, season)
                yield prediction._replace(
                    row=row.cells, row_values=row.row_values, averaged_columns=averaged
                )

    def _group_by_sample(self, position: int) -> list[_SampleRow]:
        """Merge rows within a group and a season. A row without a label is a separate sample."""
        others = map(
            self._find_optional_column, (self.plan.labels.group_name, self.plan.labels.season_name)
        )
        names = [self.names[index] for index in (position, *others) if index is not None]
        samples: dict[object, _SampleRow] = {}
        for number, row in enumerate(self._read_rows()):
            labels = tuple(row.cells[name] for name in names)
            first = samples.setdefault(labels if labels[0] else number, row)
            for field in self._formula_fields:
                if first.row_values.get(field) != row.row_values.get(field):
                    raise LinfitError(
                        f"{self.table.name}: the rows of sample {quote_text(labels[0])} differ in "
                        f"{quote_text(field.name)}, which --derive uses. Give them different "
                        "labels."
                    )
            for readings, further in zip(first.readings, () if first is row else row.readings):
                readings += further
        return list(samples.values())

    def _find_optional_column(self, name: str | None) -> int | None:
        return next(iter(match_full_name(name, self.table.names)), None) if name else None

    def _read_rows(self) -> Iterator[_SampleRow]:
        for batch, values in scan_table(
            self.table, self.selection, lambda b: (b, self._evaluate_batch(b))
        ):
            texts = (batch.texts[index].to_list() for index in range(len(self.names)))
            factors = {
                field: _to_optional_fractions(batch.columns[field])
                for field in self._formula_fields
            }
            for index, (readings, *cells) in enumerate(zip(zip(*values), *texts)):
                row_values = {
                    field: float(value)
                    for field, values_of_field in factors.items()
                    if (value := values_of_field[index]) is not None
                }
                requested = [[] if reading is None else [reading] for reading in readings]
                yield _SampleRow(dict(zip(self.names, cells)), requested, row_values)

    def _select_readings(
        self, fit: FitResult | None, row: Sequence[list[Fraction]]
    ) -> list[Fraction]:
        """Return the readings of the fit's own y, or of every y if several were pooled."""
        selected: Iterable[int] = range(len(row))
        if fit and fit.point_set.series_indexes:
            selected = {series_index % len(row) for series_index in fit.point_set.series_indexes}
        distinct = {self.quantities[index]: row[index] for index in selected}
        return [reading for readings in distinct.values() for reading in readings]

    def _predict_row(
        self,
        series: SegmentedSeries | None,
        row: Sequence[list[Fraction]],
        replicates: int,
        season: str | None,
    ) -> PredictionRow:
        readings = self._select_readings(series.fits[0] if series else None, row)
        is_outside = self.is_logged and any(reading <= 0 for reading in readings)
        value = _average_readings(readings, self.is_logged and not is_outside)
        count, fit = replicates * len(readings), None
        y_sd = float(statistics.stdev(readings)) if len(readings) > 1 else None
        if series:
            select_segment = series.select_by_x if self.role == "x" else series.select_by_y
            fit = select_segment(None if is_outside else value)
        if is_outside:
            notice = Notice(NoticeCode.NONPOSITIVE_TARGET, role=self.role)
        elif value is None:
            notice = Notice(NoticeCode.MISSING_TARGET, role=self.role)
        elif fit is None:
            notice = Notice(NoticeCode.UNKNOWN_GROUP)
        elif self.role == "x":
            return PredictionRow(fit.predict_y(value, season), fit, value, count, season)
        else:
            return PredictionRow(
                fit.predict_x(value, count, season), fit, value, count, season, y_sd=y_sd
            )
        requested = None if value is None else float(value)
        if self.role == "y":
            return PredictionRow(
                Calibration(requested, notes=[notice]), fit, None, count, y_sd=y_sd
            )
        date_format = self.plan.date_format
        displayed = (
            format_date(date_format, value) if date_format and value is not None else requested
        )
        return PredictionRow(Prediction(displayed, notes=[notice]), fit)

    def _resolve_columns(self, table: Table) -> list[Quantity | None]:
        if table.name == self.plan.source and table.has_sibling_tables:
            raise NotFoundError(f"{table.name} holds the points of the fit.")
        return match_quantities(table, self.role, self.plans)

    def _validate_batch(self, batch: Batch) -> Batch:
        errors: list[tuple[int, Field | None]] = []
        statuses = [
            (None, batch.status),
            *((field, column.status) for field, column in batch.columns.items()),
        ]
        for field, status in statuses:
            if status is not None:
                is_error = status == AMBIGUOUS if self.plan.filters.skip_bad else status >= INVALID
                errors += [(line, field) for line in batch.lines[is_error][:1].tolist()]
        if errors:
            raise batch.build_error(*min(errors, key=lambda error: error[0]), None)
        return batch

    def _evaluate_batch(self, batch: Batch) -> list[list[Fraction | None]]:
        missing: list[Fraction | None] = [None] * len(batch.lines)
        return [
            _evaluate_quantity(quantity, batch) if quantity else missing
            for quantity in self.quantities
        ]


def _evaluate_quantity(quantity: Quantity, batch: Batch) -> list[Fraction | None]:
    def get_leaf(leaf: object) -> RationalArray:
        assert isinstance(leaf, Field)
        return batch.columns[leaf].numbers

    result = Evaluator(get_leaf, batch.size).evaluate(quantity.node)
    values: list[Fraction | None]
    if isinstance(result, RationalArray):
        is_local = isinstance(quantity.format, DateFormat) and quantity.format.has_zone is False
        kind = LocalTime if is_local else Fraction
        values = [kind(value, result.denominator) for value in result.to_numerator_array().tolist()]
    else:
        assert not isinstance(result, Fraction)
        values = [Fraction(value) if value == value else None for value in result.tolist()]
    for status in (batch.status, *(batch.columns[field].status for field in quantity.fields)):
        for position in [] if status is None else np.flatnonzero(status).tolist():
            values[position] = None
    return values


def _to_optional_fractions(column: ParsedColumn) -> list[Fraction | None]:
    pairs = zip(column.numbers.to_fractions(), column.get_statuses().tolist())
    return [value if status == VALID else None for value, status in pairs]


def _average_readings(readings: list[Fraction], is_logged: bool) -> Fraction | None:
    """Average the replicates on the fitted scale."""
    if len(readings) < 2:
        return readings[0] if readings else None
    if is_logged:
        return Fraction(math.exp(math.fsum(map(math.log, readings)) / len(readings)))
    return sum(readings, Fraction(0)) / len(readings)


def _build_unique_names(table: Table) -> list[str]:
    names = [table.get_column_name(index) for index in range(len(table.names))]
    return [
        name if names.index(name) == index else f"{name} ({index + 1})"
        for index, name in enumerate(names)
    ]
