"""Evaluates --require, which compares the fields of a record as --where compares cells."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from linfit.errors import CellError, LinfitError, UsageError, escape_text, quote_text
from linfit.parsing.dates.formatter import parse_formatted_date
from linfit.parsing.dates.utc_offsets import LocalTime
from linfit.parsing.number_format import ARGUMENT_FORMAT
from linfit.pipeline.fit import FIELDS, Record
from linfit.pipeline.point_set import Timescale
from linfit.planning.conditions import RELATIONS, Comparison, parse_comparisons
lazy from linfit.planning.arguments import parse_bound_argument

_DATE_FIELDS = ("x", "x_low", "x_high", "x_min", "x_max", "x_origin")


class RequirementError(LinfitError):
    exit_code = 3


class Requirements:
    def __init__(self, required: Sequence[str]) -> None:
        self.conditions = [next(parse_comparisons(text)) for text in required]
        self.names = [condition.name for condition in self.conditions]
        self.failure: RequirementError | None = None
        for condition in self.conditions:
            if condition.name in FIELDS and not (
                FIELDS[condition.name].is_text or condition.name in _DATE_FIELDS
            ):
                _parse_operand(condition)

    def check_record(self, record: Record, label: str, timescale: Timescale) -> None:
        """Store the first failure, which is raised after all output is written."""
        for condition in () if self.failure else self.conditions:
            value = record[condition.name]
            if not _is_satisfied(condition, value, timescale):
                actual = f"{condition.name} is {'null' if value is None else value}"
                scope = f" for {label}" if label else ""
                self.failure = RequirementError(
                    escape_text(f"--require {''.join(condition)} fails: {actual}{scope}.")
                )
                return


def _parse_operand(condition: Comparison) -> Fraction:
    try:
        return Fraction(ARGUMENT_FORMAT.parse(condition.operand))
    except CellError:
        raise UsageError(
            f"--require: {condition.name} is a number, and {quote_text(condition.operand)} is not."
        ) from None


def _is_satisfied(condition: Comparison, value: Any, timescale: Timescale) -> bool:
    """A number is compared as its printed decimal, so that slope=0.3 can be true."""
    relation = RELATIONS[condition.relation]
    if value is None:  # A null text field equals the word "null" and differs from any other word.
        is_text = condition.name in FIELDS and FIELDS[condition.name].is_text
        return is_text and condition.relation == ("=" if condition.operand == "null" else "!=")
    if timescale.date_format and condition.name in _DATE_FIELDS:
        span = parse_bound_argument(condition.operand, timescale.date_format, "--require")
        first, last = map(timescale.utc_offsets.to_utc, span)
        instant = Fraction(parse_formatted_date(timescale.date_format, value))
        if timescale.date_format.zone:  # Times in a named zone are printed without an offset.
            instant = timescale.utc_offsets.to_utc(LocalTime(instant))
        # A date covers its whole day.
        return bool(relation(instant, min(max(instant, first), last)))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return bool(relation(Fraction(repr(value)), _parse_operand(condition)))
    if not isinstance(value, str):
        value = " ".join(value) if isinstance(value, Sequence) else str(value).lower()
    return bool(relation(value, condition.operand))
