"""Reads Python lists, iterators, arrays and series. A point's index is its line number."""

import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import batched, count, filterfalse, islice, tee
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from linfit.concurrency import map_in_parallel
from linfit.errors import CellError, LinfitError
from linfit.parsing.column import ParsedColumn
from linfit.parsing.dates.date_format import EPOCH, DateFormat
from linfit.parsing.fields import ColumnSelection, Field, ParseResult
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.read_options import ReadOptions
from linfit.readers import table
from linfit.readers.batch import Batch, DataRow
from linfit.readers.sample import TableSample
from linfit.readers.stored_values import SECONDS_PER_UNIT, can_convert, convert_array
from linfit.readers.table import Table

OFFSETS_COLUMN = "the offsets of x"
DATE_RANKS_COLUMN = "the index of y"
_MIN_MAGNITUDE, _MAX_MAGNITUDE = Decimal("4e-324"), Decimal(sys.float_info.max)
_DATES, _DURATIONS = DateFormat(), DateFormat(is_clock=True, is_elapsed=True)


class ArrayTable(Table):
    """The columns are named after their arguments: x, y, weights and so on."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        super().__init__("", None, ReadOptions())
        for name, values in columns.items():
            _validate_sequence(name, values)
        _validate_indexes(columns)
        columns = _add_offset_column(columns)
        self.names, self.sample = list(columns), TableSample.from_rows(self.cell_classifier, [])
        self.columns = [_unwrap_series(values) for values in columns.values()]
        sizes = [len(values) for values in self.columns if isinstance(values, Sized)]
        if len(set(sizes)) > 1:
            raise LinfitError(f"{self._length_message}: {', '.join(map(str, sizes))}")
        self.is_rereadable = len(sizes) == len(columns)

    def build_field(self, name: str) -> Field:
        """Return a field whose format is that of the column's first value."""
        first = next(self._peek(name), 0)
        value_format = infer_format(first)
        if isinstance(value_format, DateFormat) and not value_format.is_clock:
            value_format = value_format._replace(
                has_zone=name == "x" and OFFSETS_COLUMN in self.names
            )
        return Field((self.names.index(name),), name, value_format, self.cell_classifier)

    def sample_values(self, name: str) -> Iterator[ParseResult]:
        return (convert_value(value, NumberFormat()) for value in islice(self._peek(name), 250))

    def _peek(self, name: str) -> Iterator[Any]:
        """Return the non-missing values without consuming an iterator."""
        position = self.names.index(name)
        values = self.columns[position]
        if not isinstance(values, Sized):
            self.columns[position], values = tee(values)
        return filterfalse(_is_missing, values)

    def read_batches(self, selection: ColumnSelection) -> Iterator[Batch]:
        return map_in_parallel(
            lambda chunk: _convert_chunk(*chunk, selection), self._read_chunks(selection)
        )

    def _read_chunks(self, selection: ColumnSelection) -> Iterator[tuple[int, dict[int, Any]]]:
        """Yield the index of each chunk's first point, and its values by column position."""
        size = table.BATCH_ROWS
        streams = {
            position: _split_values(self.columns[position], size)
            for position in selection.positions
        }
        for start in count(0, size):
            chunks = {position: next(stream, ()) for position, stream in streams.items()}
            sizes = set(map(len, chunks.values()))
            if len(sizes) > 1:
                raise LinfitError(self._length_message)
            if sizes == {0}:
                return
            yield start, chunks

    def build_cell_error(
        self, row: DataRow, field: Field | None, error: CellError | None
    ) -> LinfitError:
        assert field
        value = row.cells[field.positions[0]]
        if error:
            return LinfitError(f"{field.name}[{row.line}] = {value} {error.problem}")
        return LinfitError(
            f"{field.name}[{row.line}] {convert_value(value, field.format)}: {value!r:.60}"
        )

    @property
    def _length_message(self) -> str:
        return f"{' and '.join(self.names)} differ in length"


def infer_format(value: Any) -> NumberFormat | DateFormat:
    kind = type(value).__name__
    if isinstance(value, date) or kind == "datetime64":
        return _DATES
    return _DURATIONS if isinstance(value, timedelta) or kind == "timedelta64" else NumberFormat()


def convert_value(value: Any, value_format: NumberFormat | DateFormat) -> ParseResult:
    """Convert a float to its shortest decimal, and a date or duration to seconds."""
    number: Decimal | Fraction | int
    if isinstance(value_format, DateFormat):
        return None if _is_missing(value) else _convert_time(value, value_format)
    if isinstance(value, float):
        # The repr of a NumPy float depends on NumPy's print options.
        number = Decimal(float.__repr__(value))
        if number.is_finite():
            return number
    elif _is_missing(value):
        return None
    elif isinstance(infer_format(value), DateFormat):
        return CellError("is not a number, as the values before it are")
    elif isinstance(value, numbers.Integral) or type(value).__name__ in ("bool", "bool_"):
        number = int(value)
    elif isinstance(value, numbers.Rational):
        number = Fraction(int(value.numerator), int(value.denominator))
    elif isinstance(value, numbers.Real) and type(value).__module__ == "numpy":
        number = Decimal(np.format_float_scientific(cast("float", value), unique=True))
    elif isinstance(value, Decimal):
        number = value
    else:
        return CellError("is not a number")
    if isinstance(number, Decimal) and number.is_nan():
        return None
    size: Any = number.copy_abs() if isinstance(number, Decimal) else abs(number)
    if size and not _MIN_MAGNITUDE <= size <= _MAX_MAGNITUDE:
        return CellError("is not a finite number within the range of a double")
    return number


def _convert_time(value: Any, value_format: DateFormat) -> ParseResult:
    if infer_format(value) != (_DURATIONS if value_format.is_clock else _DATES):
        return CellError(
            f"is not a {'duration' if value_format.is_clock else 'date'}, as the first value is"
        )
    if isinstance(value, date) and value_format.has_zone not in (None, has_zone(value)):
        return CellError(
            f"has {'no' if value_format.has_zone else 'a'} time zone, unlike the first value"
        )
    value = getattr(value, "asm8", value)  # This attribute has the nanoseconds of a pandas value.
    if isinstance(value, date):
        timestamp = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        value = timestamp - EPOCH.replace(tzinfo=UTC if timestamp.tzinfo else None)
    if isinstance(value, timedelta):
        return Fraction(value // timedelta(microseconds=1), 10**6)
    unit, step = np.datetime_data(value.dtype)
    if unit in ("Y", "M") and not value_format.is_clock:
        return _convert_time(value.astype("datetime64[D]"), value_format)
    if unit not in SECONDS_PER_UNIT:
        return CellError("has no fixed length in seconds")
    return int(value.astype("int64")) * step * SECONDS_PER_UNIT[unit]


def has_zone(value: Any) -> bool:
    return getattr(value, "tzinfo", None) is not None


def _add_offset_column(columns: Mapping[str, Any]) -> Mapping[str, Any]:
    """If x has a time zone, add its UTC offsets as a separate column."""
    x = lookahead = offset_source = columns["x"]
    is_iterator = not isinstance(x, Sized)
    if is_iterator:
        x, lookahead, offset_source = tee(x, 3)
    if not has_zone(next(filterfalse(_is_missing, lookahead), None)):
        return {**columns, "x": x}
    offsets: Any
    if _is_polars(x):
        offsets = x.dt.base_utc_offset() + x.dt.dst_offset()
    elif hasattr(getattr(x, "dtype", None), "tz"):
        times = getattr(x, "dt", x)
        offsets = times.tz_localize(None) - times.tz_convert(None)
    else:
        offsets = (value.utcoffset() if has_zone(value) else None for value in offset_source)
        offsets = offsets if is_iterator else list(offsets)
    return {**columns, "x": x, OFFSETS_COLUMN: offsets}


def _is_missing(value: Any) -> bool:
    kind = type(value).__name__
    if value is None or kind in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return (isinstance(value, float) or kind.endswith("64")) and bool(value != value)


def _validate_sequence(name: str, values: Any) -> None:
    if hasattr(values, "columns") or isinstance(values, Mapping):
        raise LinfitError(f"{name} is a table or a mapping. Give one column, or its values().")
    if getattr(values, "ndim", 1) != 1:
        raise LinfitError(f"{name} has {values.ndim} dimensions. Give one column, as with ravel().")
    is_view = type(values).__name__.endswith("dict_keys")
    is_unordered = isinstance(values, Set) and not is_view
    if (
        isinstance(values, (str, bytes, bytearray))
        or is_unordered
        or not isinstance(values, Iterable)
    ):
        raise LinfitError(f"{name} must be a sequence of numbers, not {type(values).__name__}.")


def _validate_indexes(columns: Mapping[str, Any]) -> None:
    indexed = {name: value.index for name, value in columns.items() if hasattr(value, "iloc")}
    first = next(iter(indexed.values()), None)
    if not all(index.equals(first) for index in indexed.values()):
        raise LinfitError(
            f"{' and '.join(indexed)} have different indexes. Align them first or, "
            "to pair them by position, give their to_numpy()."
        )


def _is_polars(values: Any) -> bool:
    return type(values).__module__.startswith("polars")


def _unwrap_series(values: Any) -> Any:
    """Return a series as a NumPy array if that is lossless, so that a float32 keeps its type."""
    dtype: Any = getattr(values, "dtype", None)
    if type(values).__module__.startswith("pandas") and hasattr(values, "to_numpy"):
        if dtype.kind == "f":
            return values.to_numpy(getattr(dtype, "numpy_dtype", dtype), na_value=float("nan"))
        if dtype.kind == "M" and hasattr(dtype, "tz"):
            return values.to_numpy(f"datetime64[{dtype.unit}]")  # The result is in UTC.
        return values.to_numpy() if hasattr(dtype, "char") else values.tolist()
    if _is_polars(values):
        is_integer = str(dtype).startswith(("Int", "UInt")) and "128" not in str(dtype)
        if str(dtype).startswith(("Float", "Date", "Duration")) or (
            is_integer and not values.has_nulls()
        ):
            return values.to_numpy()
    return values


def _split_values(values: Any, size: int) -> Iterator[Any]:
    if isinstance(values, (np.ndarray, list, tuple)):
        return (values[start : start + size] for start in range(0, len(values), size))
    return batched(values, size, strict=False)


def _convert_chunk(start: int, chunks: Mapping[int, Any], selection: ColumnSelection) -> Batch:
    def get_row(index: int) -> DataRow:
        cells: Any = {
            position: _to_builtin(values[index - start]) for position, values in chunks.items()
        }
        return DataRow(index, cells, ())

    columns = {
        field: _convert_values(chunks[field.positions[0]], field)
        for field in selection.parsed_fields
    }
    return Batch(np.arange(start, start + len(chunks[0])), columns, {}, get_row)


def _to_builtin(value: Any) -> Any:
    return (
        value.item()
        if isinstance(value, (np.float64, np.integer)) and not isinstance(value, np.timedelta64)
        else value
    )


def _convert_values(values: Any, field: Field) -> ParsedColumn:
    """Convert the values as one array if that changes none of them, and else one by one."""
    array = values if isinstance(values, np.ndarray) else _to_lossless_array(values)
    if (
        array is not None
        and can_convert(array.dtype)
        and (array.dtype.kind in "Mm") == bool(field.date_format)
    ):
        is_masked = np.ma.getmaskarray(array) if hasattr(array, "mask") else None
        return convert_array(np.asarray(array), is_masked)
    return ParsedColumn.from_results([convert_value(value, field.format) for value in values])


def _to_lossless_array(values: Sequence[Any]) -> NDArray[Any] | None:
    types = set(map(type, values))
    with suppress(OverflowError):
        if types == {int}:
            return np.array(values, np.int64)
        if types <= {int, float, np.float64, type(None)}:
            array = np.array(values, float)
            # Larger integers may have been rounded, or differ from their float's shortest decimal.
            return None if int in types and (abs(array) >= 2**53).any() else array
    return None
