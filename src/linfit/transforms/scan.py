"""Runs one pass over the batches of a table."""

from collections.abc import Callable, Iterator

from linfit.concurrency import map_in_parallel
from linfit.parsing.fields import ColumnSelection
from linfit.readers.batch import Batch
from linfit.readers.table import Table
from linfit.transforms.forward_fill import add_fill_texts, fill_batches
from linfit.transforms.summary_rows import remove_summary_rows

# It receives the bytes read, and the total if that is known.
ProgressCallback = Callable[[int, int | None], None]


def scan_table[Result](
    table: Table,
    selection: ColumnSelection,
    process: Callable[[Batch], Result],
    progress: ProgressCallback | None = None,
) -> Iterator[Result]:
    """Yield `process` of each batch, in order. With four or more cores, half of them run it."""
    selection = add_fill_texts(selection, table.merged_lines)
    for result in map_in_parallel(
        process,
        _preprocess_batches(table.read_batches(selection), table, selection),
        core_fraction=0.5,
    ):
        if progress and table.source:
            progress(table.source.position, table.source.size)
        yield result


def _preprocess_batches(
    batches: Iterator[Batch], table: Table, selection: ColumnSelection
) -> Iterator[Batch]:
    """Apply the steps that all formats share: fill blanks, remove summary rows, number the rows."""
    first_row = 1
    for batch in remove_summary_rows(
        fill_batches(batches, selection, table.merged_lines), selection
    ):
        yield batch._replace(first_row=first_row, describe_error=table.build_cell_error)
        first_row += len(batch.lines)
