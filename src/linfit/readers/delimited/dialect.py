"""Infers the delimiter, the width and the value columns from a sample of lines."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from linfit.parsing.cell_classifier import CellClassifier, Row
from linfit.parsing.read_options import ReadOptions
from linfit.readers.delimited.schema import TableSchema, looks_like_types
from linfit.readers.delimited.splitter import SEPARATORS, SPACES, WIDE_SPACES, Splitter
from linfit.readers.sample import ColumnSample

_NO_SEPARATOR = "\x1f"  # With this delimiter, each line is one cell.


class _DialectScore(NamedTuple):
    """The score of a delimiter. Scores compare field by field."""

    has_several_rows: bool
    explained_digit_count: int
    has_several_columns: bool
    # In "a 1 2,5", a comma explains every digit too, but gives only one value column.
    is_specific: bool


class _DialectCandidate(NamedTuple):
    score: _DialectScore
    schema: TableSchema
    rows: dict[int, Row]

    def is_perfect(self) -> bool:
        """Return whether the delimiter explains every digit below the first line."""
        _, *below = self.rows.values()
        return (
            all(self.score)
            and self.score.explained_digit_count >= _count_digits("".join(map("".join, below)))
            and all(map(self.schema.cell_classifier.count_values, below))
        )


def infer_schema(
    lines: Sequence[str], options: ReadOptions, window: range | None = None
) -> TableSchema | None:
    """Return the best schema, or None if the lines contain no values."""
    cell_classifier, text = CellClassifier(options), "\n".join(lines)
    separators = [delimiter for delimiter in (*SEPARATORS, WIDE_SPACES) if delimiter in text] + [
        _NO_SEPARATOR
    ]
    if options.decimal == ",":  # Try the comma last, because 1,5 is probably one number.
        separators.sort(key=lambda delimiter: delimiter == ",")
    best = None
    for separator in [options.delimiter] if options.delimiter else separators:
        splitter = Splitter(separator, '"' in text and f'{separator} "' in text, window)
        if candidate := _evaluate_delimiter(lines, splitter, cell_classifier, options.decimal):
            if best is None or candidate.score > best.score:
                best = candidate
            if candidate.is_perfect():
                break
    return best and best.schema


def _evaluate_delimiter(
    lines: Sequence[str], splitter: Splitter, cell_classifier: CellClassifier, decimal: str | None
) -> _DialectCandidate | None:
    separator, rows = splitter.separator, sample_rows(splitter, lines)
    candidates, has_comments = _select_value_rows(lines, rows, cell_classifier)
    candidates = [row for row in candidates if not looks_like_types(row)] or candidates
    table = _select_dominant_width(cell_classifier, candidates)
    if separator == SPACES and 2 * len(table) < len(candidates):
        table = _truncate_free_text(cell_classifier, candidates) or table
    if not table:
        return None
    schema = TableSchema(
        cell_classifier,
        splitter,
        len(table[0]),
        _infer_column_kinds(cell_classifier, table),
        has_comments,
    )
    if splitter.is_spaced:  # Spaces would also split a title such as "Bench run 7".
        table = list(filter(schema.is_certain_data, candidates))
    score = _DialectScore(
        has_several_rows=len(table) > 1,
        explained_digit_count=sum(
            _count_explained_digits(cell_classifier, row, separator) for row in table
        ),
        has_several_columns=schema.width > 1 and separator != decimal,
        is_specific=separator not in (",", SPACES, WIDE_SPACES) or len(schema.kinds) > 1,
    )
    return _DialectCandidate(score, schema, rows)


def _select_value_rows(
    lines: Sequence[str], rows: dict[int, Row], cell_classifier: CellClassifier
) -> tuple[list[Row], bool]:
    """Return the rows that have values, and whether # begins a comment."""
    value_rows = {index: row for index, row in rows.items() if cell_classifier.count_values(row)}
    uncommented = [
        row for index, row in value_rows.items() if not lines[index].lstrip().startswith("#")
    ]
    if uncommented or all(row[0] == "#" for row in value_rows.values()):
        return uncommented, True
    return list(value_rows.values()), False  # Every row has a label such as #1 or #2.


def sample_rows(splitter: Splitter, lines: Sequence[str], first: int = 0) -> dict[int, Row]:
    """Return all rows of a short text. Of a long one, return its start, its end and clusters."""
    rows: dict[int, Row] = {}
    # Each cluster has a first line, a maximum row count and a maximum character count.
    clusters = [(first, 120, 1 << 13)]
    clusters += [(len(lines) * step // 24, 5, 1 << 9) for step in range(1, 24)]
    clusters += [(max(len(lines) - 12, 0), 12, 1 << 12)]
    next_line = 0
    for start, count, size in clusters:
        for index, row in splitter.split_rows(lines, max(start, next_line)):
            rows[index] = [cell.strip() for cell in row]
            next_line = index + 1 + sum(cell.count("\n") for cell in row)
            count, size = count - 1, size - len(lines[index])
            if count <= 0 or size <= 0:
                break
    return rows


def _select_dominant_width(cell_classifier: CellClassifier, rows: list[Row]) -> list[Row]:
    """Return the rows of the width that has the most values."""
    value_counts: Counter[int] = Counter()
    for row in rows:
        value_counts[len(row)] += cell_classifier.count_values(row)
    width = max(value_counts, key=value_counts.__getitem__, default=0)
    return [row for row in rows if len(row) == width]


def _truncate_free_text(cell_classifier: CellClassifier, rows: list[Row]) -> list[Row]:
    """Truncate ragged rows to the shortest if its last cell is always text, such as a command."""
    width = sorted(map(len, rows))[len(rows) // 10]
    truncated = [row[:width] for row in rows if len(row) >= width]
    return (
        truncated
        if width > 2 and all(cell_classifier.is_word(row[-1]) for row in truncated)
        else []
    )


def _count_digits(text: str) -> int:
    return sum(map(text.count, "0123456789"))


def _count_explained_digits(cell_classifier: CellClassifier, row: Row, separator: str) -> int:
    """Count the digits, except in cells such as "5;3" that another delimiter would split."""

    def has_several_values(cell: str) -> bool:
        pieces = [piece.strip() for piece in re.split(r"[\t;|,]", cell)]
        if separator in (SPACES, WIDE_SPACES) and len(pieces) > 1:
            return True
        words = cell.split()
        return cell_classifier.count_values(pieces) > 1 or cell_classifier.count_values(
            words
        ) == len(words)

    def is_explained(cell: str) -> bool:
        if separator == WIDE_SPACES and cell_classifier.classify(cell) == "" and " " in cell:
            return False  # In space-separated text, "1 234" is probably two numbers.
        return cell_classifier.classify(cell) is not None or not has_several_values(cell)

    return _count_digits("".join(filter(is_explained, row)))


def _infer_column_kinds(cell_classifier: CellClassifier, table: list[Row]) -> dict[int, str]:
    # Metadata such as "Gain,20" above a short table must not make its first column text.
    full = [row for row in table if cell_classifier.count_values(row) > 1]
    kinds = {}
    for index, column in enumerate(zip(*(full if len(full) > 1 else table))):
        if (kind := ColumnSample(cell_classifier, column).kind) is not None:
            kinds[index] = kind
    return kinds
