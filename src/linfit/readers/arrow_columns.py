"""Converts each type of Arrow array to exact numbers, or to the text that a CSV file would hold."""

import json
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property, partial
from typing import Any
lazy from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from linfit.numeric import integers
from linfit.numeric.array_types import Mask
from linfit.numeric.calendar import DAY
from linfit.numeric.float_text import format_floats
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.cell_array import CellArray, TextBuffer
from linfit.parsing.column import MISSING, ParsedColumn
from linfit.parsing.column_parser import mark_missing_codes
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.formatter import format_date
from linfit.parsing.fields import Field
from linfit.readers.stored_values import convert_array

_NESTED_TEXT = "[…]"
# pandas counts periods from 1970. Each frequency has this NumPy unit, length and first value.
_PERIODS = {"M": ("M", 1, 0), "Q-DEC": ("M", 3, 0), "Y-DEC": ("Y", 1, 0), "A-DEC": ("Y", 1, 0)}
_PERIODS |= {"D": ("D", 1, 0), "W-SUN": ("D", 7, -10), "h": ("h", 1, 0), "H": ("h", 1, 0)}
_PERIODS |= {"min": ("m", 1, 0), "T": ("m", 1, 0), "s": ("s", 1, 0), "S": ("s", 1, 0)}
_SECONDS_RANGE = -62_135_424_000, 253_402_041_600  # within the years 1 to 9999, in any zone
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK = DateFormat(is_clock=True)


class ArrowColumn:
    def __init__(
        self, array: Any, metadata: dict[bytes, bytes] | None = None, wrapped: Any = None
    ) -> None:
        """`metadata` is that of the array's field, which names an unregistered extension type.

        For timestamps in microseconds, `wrapped` may have the same in nanoseconds modulo 2⁶⁴.
        """
        self._arguments, self._wrapped = (array, metadata), wrapped
        metadata = metadata or {}
        self._extension = metadata.get(b"ARROW:extension:name", b"").decode()
        parameters = metadata.get(b"ARROW:extension:metadata", b"")
        if isinstance(array.type, pa.BaseExtensionType):
            self._extension = array.type.extension_name
            parameters = getattr(array.type, "__arrow_ext_serialize__", bytes)()
            array = array.storage
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        self._frequency = (
            json.loads(parameters).get("freq", "") if self._extension == "pandas.period" else None
        )
        self._array, self._type = array, array.type

    @staticmethod
    def from_integers(values: NDArray[np.int64]) -> ArrowColumn:
        return ArrowColumn(
            pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])
        )

    def slice(self, start: int, size: int) -> ArrowColumn:
        array, metadata = self._arguments
        return ArrowColumn(array.slice(start, size), metadata)

    @property
    def is_numeric(self) -> bool:
        """Whether it stores numbers, dates or times, and so cannot hold a label."""
        return self._values is not None or pa.types.is_decimal(self._type)

    def parse(self, field: Field) -> ParsedColumn | None:
        """Return the stored values, or None if the field must be parsed from the text."""
        values, date_format = self._values, field.date_format
        if field.is_joined or not self.is_numeric:
            return None
        if values is not None and values.dtype.kind in "Mm":
            if field.is_offset:
                return convert_array(self._compute_utc_offsets(), self._is_null)
            return self._parse_times(values) if date_format else None
        if date_format and not date_format.epoch_ticks:
            return None
        column = self._parse_decimals() if values is None else convert_array(values, self._is_null)
        if date_format:
            return column._replace(
                numbers=RationalArray(
                    column.numbers.numerators, column.numbers.denominator * date_format.epoch_ticks
                )
            )
        return mark_missing_codes(column, field)

    def to_cells(self) -> CellArray:
        array, types = self._array, pa.types
        is_large = types.is_large_string(self._type) or types.is_large_binary(self._type)
        if is_large or types.is_string(self._type) or types.is_binary(self._type):
            offsets = self._read_buffer(np.int64 if is_large else np.int32, extra_count=1).astype(
                np.intp
            )
            data = array.buffers()[2] or pa.py_buffer(b"")
            text = data.slice(offsets[0], offsets[-1] - offsets[0]).to_pybytes()
            if (
                not (types.is_binary(self._type) or types.is_large_binary(self._type))
                or text.isascii()
            ):
                starts, ends = offsets[:-1] - offsets[0], offsets[1:] - offsets[0]
                return CellArray(
                    TextBuffer(text),
                    starts,
                    ends if self._is_null is None else np.where(self._is_null, starts, ends),
                )
        labels = self._format_values()
        if self._is_null is not None:
            labels = LabelArray(
                np.where(self._is_null, len(labels.categories), labels.codes),
                [*labels.categories, ""],
            )
        return CellArray.from_labels(labels)

    @cached_property
    def _is_null(self) -> Mask | None:
        array = self._array
        if not array.null_count:
            return None
        if pa.types.is_null(self._type):
            return np.ones(len(array), bool)
        bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
        return np.equal(bits[array.offset : array.offset + len(array)], 0)

    def _read_buffer(self, dtype: Any, extra_count: int = 0) -> NDArray[Any]:
        array, dtype = self._array, np.dtype(dtype)
        return np.frombuffer(
            array.buffers()[1], dtype, len(array) + extra_count, array.offset * dtype.itemsize
        )

    @cached_property
    def _values(self) -> NDArray[Any] | None:
        """The values as a NumPy array of the same type, with arbitrary elements for nulls."""
        types, data_type = pa.types, self._type
        if types.is_floating(data_type):
            return self._read_buffer(f"f{data_type.byte_width}")
        if not (types.is_integer(data_type) or types.is_temporal(data_type)) or types.is_interval(
            data_type
        ):
            return None
        values: NDArray[Any] = self._read_buffer(
            f"{'u' if types.is_unsigned_integer(data_type) else 'i'}{data_type.byte_width}"
        )
        if self._is_null is not None:
            values = values * ~self._is_null
        if self._frequency is not None:
            if self._frequency not in _PERIODS:
                return None
            unit, length, first = _PERIODS[self._frequency]
            starts: NDArray[Any] = (values * length + first).astype(f"M8[{unit}]")
            return starts.astype("M8[D]" if unit in "YMD" else "M8[ms]")
        if types.is_integer(data_type):
            return values
        if types.is_date(data_type):
            return values.astype("M8[D]" if types.is_date32(data_type) else "M8[ms]").astype(
                "M8[D]"
            )
        return values.astype(f"{'M' if types.is_timestamp(data_type) else 'm'}8[{data_type.unit}]")

    def _parse_times(self, values: NDArray[Any]) -> ParsedColumn:
        column = convert_array(values, self._is_null)
        if self._wrapped is None:
            return column
        nanoseconds = (
            ArrowColumn(self._wrapped)._read_buffer(np.int64) - values.view(np.int64) * 1000
        )
        numbers = column.numbers.add(RationalArray(nanoseconds * (abs(nanoseconds) < 1000), 10**9))
        return ParsedColumn.from_masked(numbers, column.get_statuses())

    def _parse_decimals(self) -> ParsedColumn:
        """Arrow stores the unscaled integers in little-endian two's complement."""
        width = self._type.byte_width
        words = self._read_buffer(f"V{width}").view("<i4").reshape(-1, width // 4).T
        numerators = words[-1].astype(np.int64)
        for word in words[-2::-1]:
            numerators = integers.add(
                integers.multiply(numerators, np.array([1 << 32])),
                word.view("<u4").astype(np.int64),
            )
        status = (
            np.zeros(len(self._array), np.int8)
            if self._is_null is None
            else self._is_null * np.int8(MISSING)
        )
        return ParsedColumn.from_masked(RationalArray(numerators, 10**self._type.scale), status)

    def _format_values(self) -> LabelArray:
        """Return the text of each value. Each distinct number, date or time is formatted once."""
        array, values = self._array, self._values
        if self._extension == "pandas.interval":
            bounds = (
                ArrowColumn(array.field(name)).to_cells().to_texts() for name in ("left", "right")
            )
            return LabelArray.from_values(map("{} to {}".format, *bounds))
        if pa.types.is_nested(self._type):
            return LabelArray.from_constant(_NESTED_TEXT, len(array))
        if values is None:
            prefix = "" if self._frequency is None else f"{self._frequency} period "
            return LabelArray.from_values(
                prefix + _format_object(value) for value in array.to_pylist()
            )
        distinct, first_rows, codes = np.unique(values, return_index=True, return_inverse=True)
        if values.dtype.kind == "f":
            texts = [
                text or str(value).replace("nan", "NaN")
                for text, value in zip(format_floats(distinct), distinct)
            ]
        elif values.dtype.kind == "m":
            texts = list(
                map(partial(format_date, _CLOCK), convert_array(distinct).numbers.to_fractions())
            )
        elif getattr(self._type, "tz", None):
            offsets = self._compute_utc_offsets()[first_rows]
            suffixes = {
                offset: ("+" if offset >= 0 else "") + format_date(_CLOCK, offset)[:-3]
                for offset in set(offsets.tolist())
            }
            local_times = _format_times(distinct + offsets.astype("m8[s]"))
            texts = [text + suffixes[offset] for text, offset in zip(local_times, offsets.tolist())]
        else:
            texts = (
                _format_times(distinct)
                if values.dtype.kind == "M"
                else list(map(str, distinct.tolist()))
            )
        return LabelArray(codes, texts)

    def _compute_utc_offsets(self) -> NDArray[np.int64]:
        """Return each time's offset in seconds. A day without a change needs one lookup."""
        assert self._values is not None
        zone = _load_zone(getattr(self._type, "tz", None) or "UTC")
        seconds = self._values.astype("M8[s]").view(np.int64).clip(*_SECONDS_RANGE)

        def look_up(instants: NDArray[np.int64]) -> NDArray[np.int64]:
            times = (
                (_EPOCH + timedelta(seconds=instant)).astimezone(zone)
                for instant in instants.tolist()
            )
            return np.array(
                [(time.utcoffset() or timedelta()).total_seconds() for time in times], np.int64
            )

        days, day_codes = np.unique(seconds // DAY, return_inverse=True)
        day_offsets = look_up(days * DAY)
        offsets = day_offsets[day_codes]
        rows = np.flatnonzero((day_offsets != look_up((days + 1) * DAY))[day_codes])
        instants, instant_codes = np.unique(seconds[rows], return_inverse=True)
        offsets[rows] = look_up(instants)[instant_codes]
        return offsets


def _load_zone(name: str) -> tzinfo:
    """Return UTC for an unknown name. The instants are right whatever the zone."""
    if match := re.fullmatch("([-+])([01][0-9]):?([0-9]{2})", name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
        return timezone(offset if match[1] == "+" else -offset)
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        return UTC


def _format_times(values: NDArray[Any]) -> list[str]:
    return [text.replace("T", " ") for text in np.datetime_as_string(values).tolist()]


def _format_object(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).lower() if isinstance(value, bool) else str(value)
