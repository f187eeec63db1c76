"""Parses a column of cells with one call to the grammar for each template.

This module knows no format of its own. A cell that the array arithmetic cannot convert, or that is
invalid, goes through `Field.parse`, so a column always equals its cells parsed one by one.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from linfit.numeric.array_types import Indexes, Mask
from linfit.numeric.rational_array import RationalArray
from linfit.parsing import UNDECODED
from linfit.parsing.cell_array import CellArray
from linfit.parsing.column import MISSING, VALID, ParsedColumn, get_status
from linfit.parsing.dates.grammar import MASK_DIGITS
from linfit.parsing.fields import Field
from linfit.parsing.number_column import analyze_number, convert_numbers
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.template_array import (
    DigitOffsets,
    Template,
    TemplateArray,
    decode_template,
    locate_digits,
)
lazy from linfit.parsing.date_column import analyze_date, convert_dates

_UNRESOLVED = -1  # The temporary status of a cell that must be parsed by itself.
_MAX_CODE_DIGITS = 18


class _Analysis(NamedTuple):
    """What holds for all cells of one template."""

    status: int
    layout: Any = None  # a NumberLayout or a DateLayout, if the status is VALID
    has_blank_time: bool = False
    missing_codes: Sequence[tuple[DigitOffsets, int]] = ()  # the digits that match a --na text


class ParsedColumns(NamedTuple):
    columns: dict[Field, ParsedColumn]
    has_blank_time: Mask | None  # the rows whose joined date has a blank time, if there are any


def parse_columns(get_cells: Callable[[int], CellArray], fields: Sequence[Field]) -> ParsedColumns:
    """Parse each field from the cells of its column positions."""
    template_arrays: dict[tuple[int, ...], TemplateArray] = {}  # A date shares one with its offset.
    columns, has_blank_time = {}, None
    for field in fields:
        parts = [get_cells(position) for position in field.positions]
        if field.positions not in template_arrays:
            template_arrays[field.positions] = TemplateArray(_remove_midnight(parts, field))
        cells = template_arrays[field.positions]
        analyses = list(map(_get_analyzer(field), cells.templates))
        columns[field] = _parse_column(parts, cells, analyses, field)
        if any(analysis.has_blank_time for analysis in analyses):
            has_blank_time = cells.broadcast(
                [analysis.has_blank_time for analysis in analyses], bool
            )
    return ParsedColumns(columns, has_blank_time)


def mark_missing_codes(column: ParsedColumn, field: Field) -> ParsedColumn:
    """Mark the values that equal a number given to --na as missing."""
    if field.date_format or not field.cell_classifier.missing_numbers:
        return column
    masks = (
        column.numbers.compare(operator.eq, code) for code in field.cell_classifier.missing_numbers
    )
    status = column.get_statuses().copy()
    status[reduce(operator.or_, masks) & (status == VALID)] = MISSING
    return ParsedColumn.from_masked(column.numbers, status)


def _remove_midnight(parts: Sequence[CellArray], field: Field) -> Sequence[CellArray]:
    """Remove the time 00:00 that a date carries, where a time column replaces it."""
    if not (field.date_join.midnight_suffix and field.date_join.date_column_count):
        return parts
    index = field.date_join.date_column_count - 1
    return [
        *parts[:index],
        parts[index].remove_suffix(field.date_join.midnight_suffix.encode()),
        *parts[index + 1 :],
    ]


def _parse_column(
    parts: Sequence[CellArray], cells: TemplateArray, analyses: Sequence[_Analysis], field: Field
) -> ParsedColumn:
    layouts = {code: analysis.layout for code, analysis in enumerate(analyses) if analysis.layout}
    status = cells.broadcast([analysis.status for analysis in analyses], np.int8)
    numbers, is_rejected = _convert_cells(cells, layouts, field)
    for mask in (is_rejected, cells.is_truncated, _match_missing_codes(cells, analyses)):
        if mask is not None:
            status[mask] = _UNRESOLVED
    column = mark_missing_codes(ParsedColumn.from_masked(numbers, status), field)
    if column.status is not None and len(rows := np.flatnonzero(status == _UNRESOLVED)):
        return column.replace(rows, _parse_distinct_cells(parts, rows, field))
    return column


def _convert_cells(
    cells: TemplateArray, layouts: Mapping[int, Any], field: Field
) -> tuple[RationalArray, Mask | None]:
    if not layouts:
        return RationalArray(np.zeros(cells.size, np.int64)), None
    if field.date_format and not field.date_format.epoch_ticks:
        return convert_dates(cells, layouts, field.date_format, field.is_offset)
    numbers, is_rejected = convert_numbers(cells, layouts)
    return numbers.multiply(
        Fraction(1, field.date_format.epoch_ticks)
    ) if field.date_format else numbers, is_rejected


def _match_missing_codes(cells: TemplateArray, analyses: Sequence[_Analysis]) -> Mask | None:
    masks = [
        (cells.codes == code) & (cells.extract_integers({code: offsets}) == digits)
        for code, analysis in enumerate(analyses)
        for offsets, digits in analysis.missing_codes
    ]
    return reduce(operator.or_, masks) if masks else None


def _parse_distinct_cells(parts: Sequence[CellArray], rows: Indexes, field: Field) -> ParsedColumn:
    if field.is_joined:
        texts = zip(*(cells[rows].to_texts() for cells in parts))
        joined = [field.get_text(dict(zip(field.positions, row))) for row in texts]
        cells = CellArray.from_texts(joined)
    else:
        cells = parts[0][rows]
    codes, representatives = cells.factorize(max_width=64)
    results = [field.parse(text.strip()) for text in cells[representatives].to_texts()]
    return ParsedColumn.from_results(results).select(codes)


@lru_cache(maxsize=1024)
def _get_analyzer(field: Field) -> Callable[[Template], _Analysis]:
    """Return `_analyze_template` for one field, with a cache that lasts from block to block."""
    return lru_cache(maxsize=4096)(lambda template: _analyze_template(template, field))


def _analyze_template(template: Template, field: Field) -> _Analysis:
    texts = dict(zip(field.positions, decode_template(template)))
    if not any("1" in text for text in texts.values()):
        result = field.parse(field.get_text(texts))
        return _Analysis(_UNRESOLVED if get_status(result) == VALID else get_status(result))
    if field.is_joined and any(
        "1" in text and field.cell_classifier.is_missing(text.strip()) for text in texts.values()
    ):
        return _Analysis(
            _UNRESOLVED
        )  # The masked text equals a --na text, and would not be joined.
    text = field.get_text(texts)
    if not text:  # The day of a joined date is missing.
        return _Analysis(MISSING)
    if UNDECODED in text or any(
        character.isdecimal() and not character.isascii() for character in text
    ):
        return _Analysis(_UNRESOLVED)
    offsets = locate_digits(template, text)
    layout: Any
    if field.date_format and not field.date_format.epoch_ticks:
        layout = analyze_date(text, offsets, field.date_format)
    else:
        number_format = field.format if isinstance(field.format, NumberFormat) else NumberFormat()
        layout = analyze_number(text, offsets, sum(map(len, template)), number_format)
    if layout is None:
        return _Analysis(_UNRESOLVED)
    return _Analysis(
        VALID, layout, field.has_blank_time(texts), _find_missing_codes(template, field)
    )


def _find_missing_codes(template: Template, field: Field) -> list[tuple[DigitOffsets, int]]:
    """Return the digits with which a part of this template equals a text given to --na."""
    codes: list[tuple[DigitOffsets, int]] = []
    start = 0
    for part, text in zip(template, decode_template(template)):
        offsets = [start + offset for offset, code in enumerate(part) if code == ord("0")]
        for missing in (
            field.cell_classifier.missing
            if offsets and field.cell_classifier.has_custom_missing
            else ()
        ):
            if missing.translate(MASK_DIGITS) == text.strip().lower():
                digits = "".join(character for character in missing if character in "0123456789")
                codes.append((offsets[-_MAX_CODE_DIGITS:], int(digits[-_MAX_CODE_DIGITS:])))
        start += len(part)
    return codes
