"""Parquet files, read by PyArrow with their page checksums verified. A row's number is its line."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from linfit.concurrency import map_in_parallel
from linfit.errors import LinfitError, NoRowsError, escape_text
from linfit.numeric.sampling import sample_row_indexes
from linfit.parsing.fields import ColumnSelection, Field
from linfit.parsing.read_options import ReadOptions
from linfit.readers import table
from linfit.readers.arrow_columns import ArrowColumn
from linfit.readers.batch import Batch, DataRow, build_row, parse_batch
from linfit.readers.sample import SAMPLE_ROW_COUNT, TableSample
from linfit.readers.source import Stream

_HEAD_ROWS, _MAX_SAMPLED_CELLS = 20_000, 1_000_000
_UNNAMED_INDEX = "__index_level_0__"
_READ_BUFFER_BYTES = 1 << 20


class _PandasIndex(NamedTuple):
    name: str
    values: range | None = None  # pandas stores a RangeIndex in the metadata, not as a column.


class _Chunk(NamedTuple):
    first_line: int
    size: int
    columns: dict[int, ArrowColumn]  # by position


class ParquetTable(table.Table):
    is_large = has_stored_numbers = True

    def __init__(self, source: Stream, options: ReadOptions) -> None:
        super().__init__(source.name, source, options._replace(decimal=None))
        self._source, self._file = source, source.to_file()
        with self._translate_errors():
            self._parquet = self._open("us")
            self._schema = self._parquet.schema_arrow
        row_count, (first_line, last_line) = self._parquet.metadata.num_rows, options.lines
        self._rows = range(row_count)[first_line - 1 : last_line]
        self._int96_names = {
            column.path for column in self._parquet.schema if column.physical_type == "INT96"
        }

        indexes = _read_pandas_indexes(self._schema.metadata or {})
        # A range outlives its rows where a filter or a partition has removed some.
        self._range_indexes = [
            index
            for index in indexes
            if index.values
            and len(index.values) == row_count
            and index.name not in self._schema.names
        ]
        self._stored_names = [*self._schema.names, *(index.name for index in self._range_indexes)]
        self._index_names = [index.name for index in indexes] or [_UNNAMED_INDEX]
        if not self._rows:
            raise NoRowsError(self.name, ",".join(self._stored_names))
        unnamed = "" if table.INDEX_NAME in self._stored_names else table.INDEX_NAME
        self.names = [unnamed if name == _UNNAMED_INDEX else name for name in self._stored_names]

        self._head_size = head_size = min(len(self._rows), _HEAD_ROWS)
        is_sampled = head_size < len(self._rows) or head_size * len(self.names) > _MAX_SAMPLED_CELLS
        self._sample_rows = np.array(
            sample_row_indexes(head_size, SAMPLE_ROW_COUNT if is_sampled else head_size)
        )
        self.sample = TableSample(self.cell_classifier, len(self._sample_rows), self._read_sample)

    @property
    def index_columns(self) -> list[int]:
        return [
            position
            for position, name in enumerate(self._stored_names)
            if name in self._index_names
        ]

    def build_date_field(self, positions: tuple[int, ...], *settings: Any) -> Field:
        field = super().build_date_field(positions, *settings)
        if (
            field.date_format
            and positions[0] < len(self._schema)
            and pa.types.is_duration(self._schema.types[positions[0]])
        ):
            return field._replace(format=field.date_format._replace(is_elapsed=True))
        return field

    def search_cells(self, position: int, pattern: bytes = b"") -> Iterator[str]:
        for chunk in self._read_chunks([position], self._rows, table.BATCH_ROWS):
            labels = chunk.columns[position].to_cells().to_labels().factorize()
            yield from (
                cell for cell in labels.categories if not self.cell_classifier.is_missing(cell)
            )

    def read_batches(self, selection: ColumnSelection) -> Iterator[Batch]:
        chunks = self._read_chunks(
            selection.positions, self._rows, table.choose_batch_size(self.sample, selection)
        )
        return map_in_parallel(lambda chunk: self._parse_chunk(chunk, selection), chunks)

    def _parse_chunk(self, chunk: _Chunk, selection: ColumnSelection) -> Batch:
        first_line, size, columns = chunk
        get_cells = cache(lambda position: columns[position].to_cells())

        def get_row(line: int) -> DataRow:
            cells = {
                position: column.slice(line - first_line, 1).to_cells().to_texts()[0].strip()
                for position, column in columns.items()
            }
            return build_row(line, cells, len(self.names), selection)

        parsed = {
            field: columns[field.positions[0]].parse(field) for field in selection.parsed_fields
        }
        return parse_batch(
            np.arange(first_line, first_line + size),
            get_cells,
            selection,
            get_row,
            stored={field: column for field, column in parsed.items() if column},
            numeric_positions=[
                position for position, column in columns.items() if column.is_numeric
            ],
        )

    def _read_sample(self, position: int) -> list[str]:
        texts = []
        for chunk in self._read_chunks([position], self._rows[: self._head_size], self._head_size):
            rows = self._sample_rows - (chunk.first_line - 1 - self._rows.start)
            rows = rows[(rows >= 0) & (rows < chunk.size)]
            for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
                cells = chunk.columns[position].slice(run[0], len(run)).to_cells()
                texts += [text.strip() for text in cells.to_texts()]
        return texts

    def _open(self, int96_unit: str) -> Any:
        return ParquetFile(
            self._file,
            buffer_size=_READ_BUFFER_BYTES,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def _read_chunks(self, positions: Sequence[int], rows: range, size: int) -> Iterator[_Chunk]:
        self._source.rewind()  # This detects a file that has changed.
        stored = [position for position in positions if position < len(self._schema)]
        names = list(dict.fromkeys(self._stored_names[position] for position in stored or [0]))
        with self._translate_errors():
            # INT96 overflows int64 nanoseconds outside 1677 to 2262, so it is read in microseconds.
            # A second reader, whose values may wrap around, supplies the last three digits.
            int96_names = [name for name in names if name in self._int96_names]
            wrapped_batches = (
                self._open("ns").iter_batches(size, columns=int96_names) if int96_names else None
            )
            start = 0
            for batch in self._parquet.iter_batches(size, columns=names, use_threads=False):
                wrapped = next(wrapped_batches) if wrapped_batches else None
                selected = range(max(start, rows.start), min(start + batch.num_rows, rows.stop))
                offset, start = selected.start - start, start + batch.num_rows
                if selected:
                    batches = [
                        part if part is None else part.slice(offset, len(selected))
                        for part in (batch, wrapped)
                    ]
                    columns = {
                        position: self._get_column(position, selected, *batches)
                        for position in positions
                    }
                    yield _Chunk(selected.start + 1, len(selected), columns)
                if start >= rows.stop:
                    break
        self._source.rewind()

    def _get_column(
        self, position: int, rows: range, batch: Any, wrapped_batch: Any
    ) -> ArrowColumn:
        if position >= len(self._schema):
            values = self._range_indexes[position - len(self._schema)].values
            assert values
            values = values[rows.start : rows.stop]
            return ArrowColumn.from_integers(np.arange(values.start, values.stop, values.step))
        name = self._stored_names[position]
        occurrence = self._stored_names[:position].count(name)
        index = batch.schema.get_all_field_indices(name)[occurrence]
        wrapped = wrapped_batch.column(name) if name in self._int96_names else None
        return ArrowColumn(batch.column(index), self._schema.field(position).metadata, wrapped)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if isinstance(error, MemoryError):
                raise
            detail = escape_text(str(error).partition("\n")[0][:100])
            if isinstance(error, NotImplementedError):
                raise LinfitError(
                    f"{self.name} has a column of a type that linfit cannot read ({detail}). "
                    "Save the columns that you need as CSV."
                ) from None
            raise LinfitError(f"{self.name} is damaged or encrypted Parquet ({detail}).") from None


def _read_pandas_indexes(metadata: dict[bytes, bytes]) -> list[_PandasIndex]:
    def parse_entry(entry: Any) -> _PandasIndex:
        if isinstance(entry, str):
            return _PandasIndex(entry)
        name = _UNNAMED_INDEX if entry["name"] is None else str(entry["name"])
        return _PandasIndex(name, range(entry["start"], entry["stop"], entry["step"]))

    try:
        return list(map(parse_entry, json.loads(metadata[b"pandas"])["index_columns"]))
    except KeyError, TypeError, ValueError:
        return []
