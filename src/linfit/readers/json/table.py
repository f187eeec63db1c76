"""Reads JSON records as a table. Nested keys are joined with dots."""

import codecs
import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from linfit.concurrency import map_in_parallel
from linfit.errors import CellError, LinfitError, NotFoundError, pluralize, quote_text
from linfit.numeric.sampling import sample_row_indexes
from linfit.parsing.cell_array import CellArray
from linfit.parsing.column import SHIFTED
from linfit.parsing.column_names import normalize_name
from linfit.parsing.fields import ColumnSelection
from linfit.parsing.read_options import ReadOptions
from linfit.readers import table
from linfit.readers.batch import Batch, DataRow, build_row, parse_batch
from linfit.readers.delimited.reader import read_head
from linfit.readers.encoding import (
    HEAD_BYTES,
    LongLineError,
    TextSource,
    decode_block,
    decode_lines,
    normalize_block,
    normalize_line_ends,
)
from linfit.readers.json.table_search import (
    KeyPath,
    TableCandidate,
    count_paths,
    extract_values,
    find_tables,
)
from linfit.readers.sample import SAMPLE_ROW_COUNT, TableSample
lazy from linfit.readers.json.line_parser import LineMatcher

MAX_DOCUMENT_BYTES = 128 << 20
_RECORDS_PER_BLOCK = 10_000
_MAX_KEY_COUNT = 1000
_MAX_LATE_RECORDS = 200
_BYTES_PER_ROW = 24  # This sets the size of a block of JSON Lines.


class RecordBlock(NamedTuple):
    """Consecutive records. In a document, a record's line is its position in its list."""

    lines: Sequence[int]
    objects: Sequence[dict[str, Any]]
    errors: dict[int, CellError]  # By line number. The record of such a line is empty.


class JsonTable(table.Table):
    has_stored_numbers, has_index = True, False

    def __init__(
        self,
        name: str,
        text: TextSource,
        options: ReadOptions,
        head: Sequence[dict[str, Any]],
        is_large: bool,
    ) -> None:
        """The columns are the keys that occur in `head`."""
        super().__init__(name, text.source, options)
        self.text, self.is_large = text, is_large
        self.paths = _select_common_paths(count_paths(head), options.names)
        self.names = [".".join(path) for path in self.paths]
        if not self.names:
            raise NotFoundError(f"{name} is empty.")
        if is_large:
            head = [head[index] for index in sample_row_indexes(len(head), SAMPLE_ROW_COUNT)]
        self.sample = TableSample(
            self.cell_classifier, len(head), partial(self.extract_texts, head)
        )

    def read_record_blocks(self) -> Iterator[RecordBlock]:
        raise NotImplementedError

    @property
    def index_columns(self) -> list[int]:
        return [
            index
            for index, name in enumerate(self.names)
            if self.has_index and name == table.INDEX_NAME
        ]

    @property
    def short_names(self) -> list[str]:
        return [path[-1] if self.has_header else "" for path in self.paths]

    def extract_texts(self, objects: Sequence[dict[str, Any]], position: int) -> list[str]:
        values = extract_values(objects, self.paths[position])
        return values if set(map(type, values)) == {str} else list(map(_to_cell_text, values))

    def read_batches(self, selection: ColumnSelection) -> Iterator[Batch]:
        return (self._parse_records(records, selection) for records in self.read_record_blocks())

    def _parse_records(self, records: RecordBlock, selection: ColumnSelection) -> Batch:
        def get_row(line: int) -> DataRow:
            record = [records.objects[bisect_left(records.lines, line)]]
            cells = {
                position: self.extract_texts(record, position)[0]
                for position in selection.positions
            }
            return build_row(line, cells, len(self.names), selection)._replace(
                error=records.errors.get(line)
            )

        def get_cells(position: int) -> CellArray:
            return CellArray.from_texts(self.extract_texts(records.objects, position))

        batch = parse_batch(np.array(records.lines, np.intp), get_cells, selection, get_row)
        if not records.errors:
            return batch
        return batch._replace(status=np.isin(batch.lines, list(records.errors)) * np.int8(SHIFTED))

    def search_cells(self, position: int, pattern: bytes = b"") -> Iterator[str]:
        for block in self.read_record_blocks():
            cells = map(str.strip, self.extract_texts(block.objects, position))
            yield from (cell for cell in cells if not self.cell_classifier.is_missing(cell))


class JsonDocumentTable(JsonTable):
    """A table within a JSON document, which is held in memory."""

    def __init__(
        self, name: str, text: TextSource, options: ReadOptions, candidate: TableCandidate
    ) -> None:
        self._items = candidate.build_records()[text.first_line - 1 : text.last_line]
        objects = _build_record_block(range(len(self._items)), self._items).objects
        super().__init__(name, text, options, objects, len(objects) > table.MAX_FULLY_SAMPLED_ROWS)
        self.has_header, self.has_index = candidate.has_header, candidate.has_index
        if not candidate.has_header:
            self.names = [""] * len(self.names)

    def read_record_blocks(self) -> Iterator[RecordBlock]:
        for start in range(0, len(self._items), _RECORDS_PER_BLOCK):
            items, first = (
                self._items[start : start + _RECORDS_PER_BLOCK],
                self.text.first_line + start,
            )
            yield _build_record_block(range(first, first + len(items)), items)


class JsonLinesTable(JsonTable):
    """JSON Lines, which is streamed."""

    def __init__(self, text: TextSource, options: ReadOptions) -> None:
        self._decode = _create_decoder(options).decode
        head, is_large = read_head(text)
        objects = self._decode_block(text.first_line, decode_lines(head)).objects
        if is_large:
            self.text = text
            objects = [
                *objects,
                *self._find_late_records(objects, options.names + options.other_names),
            ]
        super().__init__(text.name, text, options, objects, is_large)

    def read_record_blocks(self) -> Iterator[RecordBlock]:
        return (
            self._decode_block(first, decode_lines(data)) for first, data in self._read_blocks()
        )

    def read_batches(self, selection: ColumnSelection) -> Iterator[Batch]:
        if self.options.decimal == ",":  # The decoder must then rewrite each number.
            return super().read_batches(selection)
        size = min(
            table.choose_batch_size(self.sample, selection) * _BYTES_PER_ROW, table.MAX_BLOCK_BYTES
        )
        return map_in_parallel(
            lambda block: self._parse_block(*block, selection), self._read_blocks(size)
        )

    def _parse_block(self, first_line: int, data: bytes, selection: ColumnSelection) -> Batch:
        data = normalize_block(data)
        matcher = LineMatcher(data)
        offsets, cells, other_offsets = matcher.match(
            {position: self.paths[position] for position in selection.positions}
        )
        line_ends = matcher.line_ends

        def decode_offsets(offsets: list[int]) -> Batch:
            lines = (
                data[line_ends[offset - 1] + 1 if offset else 0 : line_ends[offset] + 1]
                for offset in offsets
            )
            line_numbers = [first_line + offset for offset in offsets]
            return self._parse_records(
                self._decode_lines(line_numbers, decode_lines(b"".join(lines))), selection
            )

        def get_row(line: int) -> DataRow:
            return decode_offsets([line - first_line]).get_row(line)

        batch = parse_batch(offsets + first_line, cells.__getitem__, selection, get_row)
        return batch.merge(decode_offsets(other_offsets)) if other_offsets else batch

    def _read_blocks(self, size: int = HEAD_BYTES) -> Iterator[tuple[int, bytes]]:
        """Yield each block with the number of its first line."""
        number = self.text.first_line
        try:
            for data in filter(None, self.text.read_blocks(size)):
                yield number, data
                number += (normalize_line_ends(data) if b"\r" in data else data).count(b"\n")
        except LongLineError:
            raise self.text.build_long_line_error(number) from None

    def _find_late_records(
        self, head: Sequence[dict[str, Any]], names: Sequence[str]
    ) -> list[dict[str, Any]]:
        """Return some records with each requested key that first occurs below the head."""
        known_keys = {normalize_name(key) for path in count_paths(head) for key in path}
        keys = {name.rpartition(".")[2] for name in names if not name.isdecimal()}
        records: list[dict[str, Any]] = []
        for key in sorted(key for key in keys if normalize_name(key) not in known_keys):
            quoted_key = f'"{key}"'.lower()
            for first_line, data in self._read_blocks():
                if quoted_key.encode() in data.lower():
                    lines = [line for line in decode_lines(data) if quoted_key in line.lower()]
                    records += self._decode_block(first_line, lines[:_MAX_LATE_RECORDS]).objects
                    break
        return records

    def _decode_block(self, first: int, lines: list[str]) -> RecordBlock:
        return self._decode_lines(range(first, first + len(lines)), lines)

    def _decode_lines(self, line_numbers: Sequence[int], lines: list[str]) -> RecordBlock:
        if not all(map(str.strip, lines)):
            line_numbers = [number for number, line in zip(line_numbers, lines) if line.strip()]
            lines = list(filter(str.strip, lines))
        # One call for all lines is several times faster. It cannot silently join the halves of a
        # record, because then the count would differ or a line would not end with a brace.
        items = self._decode_or_keep("[" + ",".join(lines) + "]")
        are_closed = not re.search(r"[^}]\n", "\n".join(lines) + "\n")
        if isinstance(items, str) or len(items) != len(lines) or not are_closed:
            items = list(map(self._decode_or_keep, lines))
        return _build_record_block(line_numbers, items)

    def _decode_or_keep(self, text: str) -> Any:
        try:
            return self._decode(text)
        except ValueError, RecursionError:
            return text


def list_json_tables(
    text: TextSource, options: ReadOptions
) -> dict[str, Callable[[], table.Table]]:
    """Return an opener for the table that --sheet selects, or for every table, by location."""
    if _is_json_lines(text):
        return {"": partial(JsonLinesTable, text, options)}
    candidates = find_tables(_decode_document(text, options), options.names)
    if not candidates:
        raise LinfitError(
            f"{text.name} is JSON, but holds no list of records or of rows, and no equally long "
            "columns."
        )
    tables: dict[str, Callable[[], table.Table]] = {}
    for number, candidate in enumerate(candidates, 1):
        location = f"{number} {quote_text(candidate.location or 'the whole')}"
        name = f"{text.name}, table {location}" if len(candidates) > 1 else text.name
        if options.sheet in (None, str(number), candidate.location):
            tables[location] = partial(JsonDocumentTable, name, text, options, candidate)
    if not tables:
        raise LinfitError(
            f"{text.name} has {pluralize(len(candidates), 'table')}. Give --sheet the number of "
            "one."
        )
    return tables


def _is_json_lines(text: TextSource) -> bool:
    """Return whether the first line is a complete object and more lines follow."""
    head = next(text.read_chunks(HEAD_BYTES), b"").removeprefix(codecs.BOM_UTF8).strip()
    first, *others = head.splitlines()[:2] or [b""]
    return (
        bool(others)
        and first.startswith(b"{")
        and (first.rstrip().endswith(b"}") or others[0].startswith(b'{"'))
    )


def _decode_document(text: TextSource, options: ReadOptions) -> Any:
    """Decode the document. Concatenated values, as jq prints them, become a list."""
    data = text.read_all(MAX_DOCUMENT_BYTES)
    if data is None:
        raise LinfitError(
            f"{text.name} is a JSON document of more than the limit of {MAX_DOCUMENT_BYTES >> 20} "
            "MiB. Write it as JSON Lines of objects, which may be of any size."
        )
    source, decode, values, end = decode_block(data), _create_decoder(options).raw_decode, [], 0
    try:
        while start := re.compile(r"\S").search(source, end):
            value, end = decode(source, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise LinfitError(f"{text.name} is damaged JSON: {error}.") from None
    return values[0] if len(values) == 1 else values


def _create_decoder(options: ReadOptions) -> json.JSONDecoder:
    format_float = (lambda number: number.replace(".", ",")) if options.decimal == "," else str
    return json.JSONDecoder(parse_float=format_float, parse_int=str, parse_constant=str)


def _select_common_paths(counts: Counter[KeyPath], requested: Sequence[str]) -> list[KeyPath]:
    """Drop rare keys if there are too many, as there are when the keys are IDs."""
    if len(counts) <= _MAX_KEY_COUNT:
        return list(counts)
    common = {path for path, count in counts.most_common(_MAX_KEY_COUNT) if count > 1}
    return [path for path in counts if path in common or ".".join(path) in requested]


def _build_record_block(line_numbers: Sequence[int], items: list[Any]) -> RecordBlock:
    if set(map(type, items)) <= {dict}:
        return RecordBlock(line_numbers, items, {})
    errors = {
        number: CellError(
            f"{quote_text(_to_cell_text(item))} is not a JSON object or row like the others"
        )
        for number, item in zip(line_numbers, items)
        if not isinstance(item, dict)
    }
    return RecordBlock(
        line_numbers, [item if isinstance(item, dict) else {} for item in items], errors
    )


def _to_cell_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return json.dumps(value)
    return "[…]" if isinstance(value, list) else "{…}"
