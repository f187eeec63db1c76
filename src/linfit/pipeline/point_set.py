"""The points of one fit, before it is fitted."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from linfit.diagnostics.retained_points import SeriesKind
from linfit.errors import Message
from linfit.fitting.break_profile import BreakProfile
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.notices import Notice
from linfit.numeric.array_types import Floats
from linfit.numeric.integers import NARROW_LIMIT
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import RationalArray
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.dates.formatter import format_date, format_utc_offset
from linfit.parsing.dates.utc_offsets import UtcOffsets


class Timescale(NamedTuple):
    """The time unit in which a slope is reported. Lines stay in the input's x unit."""

    date_format: DateFormat | None = None
    unit: str | None = None
    origin: Fraction = Fraction(0)  # The earliest date, in seconds since 1970.
    unit_size: Fraction = Fraction(1)  # The size of `unit` in the input's x unit.
    is_years: bool = False  # x is a calendar year.
    is_within_hour: bool = False  # The dates span less than an hour.
    utc_offsets: UtcOffsets = UtcOffsets()  # In a fit, only those of its own data.

    @property
    def x_unit_size(self) -> Fraction | int:
        """The unit of a position on the x axis: `unit_size` for dates, and 1 for numbers."""
        return self.unit_size if self.date_format else 1

    @property
    def first_date(self) -> str | None:
        return self.format_instant(self.origin) if self.date_format else None

    def format_instant(self, instant: Fraction) -> str:
        """Return a date in the data's local time, which --at reads back to the same instant."""
        assert self.date_format
        offset = self.utc_offsets.get_offset(instant)
        local_time = format_date(self.date_format, instant + offset)
        return local_time + format_utc_offset(self.date_format, offset)

    def format_x(self, x: RationalArray) -> Floats | LabelArray:
        """Return floats or, for dates, the text of `format_instant`."""
        if (date_format := self.date_format) is None:
            return x.to_floats()
        if not date_format.has_zone:
            return self._format_local_times(x)
        offsets = np.full(x.size, self.utc_offsets.changes[0][1] if self.utc_offsets.changes else 0)
        for instant, offset in self.utc_offsets.changes[1:]:
            offsets[x.compare(operator.ge, instant)] = offset
        suffixes = {
            offset: format_utc_offset(date_format, offset) for offset in np.unique(offsets).tolist()
        }
        local_times = self._format_local_times(x.add(RationalArray(offsets))).to_list()
        return LabelArray.from_values(
            map(operator.add, local_times, map(suffixes.__getitem__, offsets.tolist()))
        )

    def _format_local_times(self, x: RationalArray) -> LabelArray:
        """Each distinct hour, and each distinct time within the hour, is formatted once."""
        assert self.date_format
        date_format, ticks, per_second = self.date_format, x.to_numerator_array(), x.denominator

        def format_distinct(values: NDArray[Any], format_value: Callable[[int], str]) -> LabelArray:
            distinct, codes = np.unique(values, return_inverse=True)
            return LabelArray(codes, list(map(format_value, distinct.tolist())))

        if date_format.is_clock or not date_format.has_time:
            return format_distinct(ticks, lambda value: format_date(date_format, value, per_second))
        if (per_hour := 3600 * per_second) >= NARROW_LIMIT:
            ticks = ticks.astype(object)
        clock = DateFormat(is_clock=True)
        hours = format_distinct(
            ticks // per_hour,
            lambda hour: format_date(date_format, 3600 * hour).removesuffix(":00:00"),
        )
        offsets = format_distinct(
            ticks % per_hour, lambda offset: format_date(clock, offset, per_second)[2:]
        )
        return LabelArray.from_values(map(operator.add, hours.to_list(), offsets.to_list()))


class PointSet(NamedTuple):
    """The sums of one fit, any points that were retained, and its row counts."""

    model: ModelSpec
    sums: Sums
    timescale: Timescale = Timescale()
    x_column: str | None = None
    y_column: str | None = None
    file: str | None = None
    group: str | None = None
    label: str = ""  # It distinguishes this fit from the others.
    skipped: int = 0
    excluded: int = 0
    notices: tuple[Notice, ...] = ()
    series_indexes: Sequence[int] = ()  # The series that contributed points.
    points: Points | None = None  # Their `lines` are row IDs.
    series: SeriesKind | None = None
    segment_number: int | None = None  # Counted from 1, under --split.
    start: Fraction | None = None  # The x at which this segment replaces the previous one.
    window_count: int = 1  # The number of windows among which --steepest selected it.
    profile: BreakProfile | None = None  # Set under --split auto.
    failure: Message | None = None  # The reason that no line can be fitted.

    def get_x_bound(self, bound_index: int) -> float | str | None:
        """Return the minimum or maximum x. A logged x is the shortest decimal with that log."""
        n, _, bounds, (denominator, *_) = self.sums
        if not n:
            return None
        if self.timescale.date_format:
            return self.timescale.format_instant(Fraction(bounds[bound_index], denominator))
        x = bounds[bound_index] / denominator
        if not self.model.log_x:
            return x
        candidates = (float(f"{math.exp(x):.{digits}g}") for digits in range(1, 18))
        return next((candidate for candidate in candidates if np.log(candidate) == x), math.exp(x))

    @property
    def x_span(self) -> str | None:
        bounds = [f"{x:.15g}" if isinstance(x, float) else x for x in map(self.get_x_bound, (0, 1))]
        return f"{bounds[0]} to {bounds[1]}" if self.sums.n else None

    @property
    def series_key(self) -> tuple[str | None, ...]:
        """A key that all segments of one series share."""
        return self.file, self.y_column, self.group
