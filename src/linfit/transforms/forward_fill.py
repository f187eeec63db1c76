"""Forward-fills blank cells, under --fill and within merged cells."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from linfit.numeric.array_types import Mask
from linfit.numeric.label_array import LabelArray
from linfit.parsing.cell_array import CellArray
from linfit.parsing.column import VALID
from linfit.parsing.column_parser import parse_columns
from linfit.parsing.fields import ColumnSelection, Field
from linfit.readers.batch import Batch

MergedLines = Mapping[int, Collection[int]]  # By column: the lines that continue a merged cell.


def _list_fill_positions(selection: ColumnSelection, merged: MergedLines) -> list[int]:
    used = set(selection.positions) - set(selection.unfilled_positions)
    return sorted({*selection.fill_positions, *used.intersection(merged)})


def add_fill_texts(selection: ColumnSelection, merged: MergedLines) -> ColumnSelection:
    """Request the text of each affected field, so that it can be parsed again after filling."""
    columns = _list_fill_positions(selection, merged)
    positions = [
        position
        for field in _list_affected_fields(selection, columns)
        for position in field.positions
    ]
    return selection._replace(
        text_positions=tuple(dict.fromkeys([*selection.text_positions, *columns, *positions]))
    )


def _list_affected_fields(selection: ColumnSelection, columns: Collection[int]) -> list[Field]:
    return [
        field for field in selection.parsed_fields if not set(columns).isdisjoint(field.positions)
    ]


def fill_batches(
    batches: Iterator[Batch], selection: ColumnSelection, merged: MergedLines
) -> Iterator[Batch]:
    last_labels = dict.fromkeys(_list_fill_positions(selection, merged), "")
    for batch in batches:
        if last_labels and batch.size:
            texts = dict(batch.texts)
            for position, previous in last_labels.items():
                is_blank = texts[position].equals("")
                if position not in selection.fill_positions:
                    is_blank &= np.isin(batch.lines, list(merged[position]))
                if batch.status is not None:  # An empty or malformed row passes the value on.
                    is_blank |= batch.status > VALID
                texts[position] = _fill_forward(texts[position], is_blank, previous)
                last_labels[position] = texts[position].get_label(-1)
            cells = {position: CellArray.from_labels(labels) for position, labels in texts.items()}
            parsed = parse_columns(cells.__getitem__, _list_affected_fields(selection, last_labels))
            batch = batch._replace(texts=texts, columns=batch.columns | parsed.columns)
        yield batch


def _fill_forward(labels: LabelArray, is_blank: Mask, previous: str) -> LabelArray:
    """Give each blank row the label of the last other row, or `previous` if there is none."""
    sources = np.maximum.accumulate(np.arange(1, labels.size + 1) * ~is_blank)
    return LabelArray.concatenate([LabelArray.from_constant(previous, 1), labels])[sources]
