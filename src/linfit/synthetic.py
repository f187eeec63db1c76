"""Generates points on a known line, in decimal arithmetic so that they lie on it exactly."""

import math
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linfit.concurrency import map_in_parallel
from linfit.errors import UsageError
from linfit.numeric.array_types import Bytes, Indexes
from linfit.parsing.number_format import MAX_DIGIT_COUNT

MAX_ROW_COUNT = 10**12
_CHUNK_ROWS = 1 << 15
_SIGNIFICANT_DIGITS = 6  # The precision of the noise, and of a step that is a repeating decimal.


class SynthSettings(NamedTuple):
    slope: Decimal
    intercept: Decimal
    start: Decimal
    stop: Decimal
    step: Decimal
    rows: int | None
    noise: Decimal
    seed: int | None


class PointGenerator:
    """Computes in integers: x in units of 10^−x_decimals, and y in units of 10^−y_decimals."""

    def __init__(self, settings: SynthSettings) -> None:
        self.settings = settings
        start, span = Fraction(settings.start), Fraction(settings.stop) - Fraction(settings.start)
        if settings.rows is not None:
            if settings.rows > 1 and not span:
                raise UsageError("-n needs --stop to differ from --start.")
            self.row_count, step = settings.rows, span / max(settings.rows - 1, 1)
        else:
            step = Fraction(settings.step)
            if not step or span / step < 0:
                raise UsageError("--step must lead from --start to --stop, and cannot be 0.")
            self.row_count = int(span / step) + 1
        if self.row_count > MAX_ROW_COUNT:
            raise UsageError(f"that is more than the limit of {MAX_ROW_COUNT:,} rows.")
        self.x_decimals = max(
            _count_decimals(start),
            _count_decimals(step),
            _count_decimals(span) if settings.rows else 0,
        )
        slope, intercept, noise = map(
            Fraction, (settings.slope, settings.intercept, settings.noise)
        )
        self.y_decimals = max(self.x_decimals + _count_decimals(slope), _count_decimals(intercept))
        noise_decimals = max(0, _SIGNIFICANT_DIGITS - 1 - settings.noise.adjusted()) if noise else 0
        self.y_decimals = max(self.y_decimals, noise_decimals)
        self.start, self.step = int(start * 10**self.x_decimals), step * 10**self.x_decimals
        self.slope = int(slope * 10 ** (self.y_decimals - self.x_decimals))
        self.intercept = int(intercept * 10**self.y_decimals)
        # Noise is an integer multiple of `noise_unit`, and `noise_sd` is in the same unit.
        self.noise_unit = 10 ** max(
            0, self.y_decimals + settings.noise.adjusted() - _SIGNIFICANT_DIGITS + 1
        )
        self.noise_sd = float(noise * 10**self.y_decimals / self.noise_unit)
        self._validate_digit_count()

    def _validate_digit_count(self) -> None:
        """Reject settings that would give values with more digits than `fit` accepts."""
        max_noise = round(10 * self.noise_sd)
        extreme_points = [
            self.compute_point(index, noise)
            for index in (0, self.row_count - 1)
            for noise in (-max_noise, max_noise)
        ]
        max_digit_count = max(len(str(abs(value))) for point in extreme_points for value in point)
        if max(max_digit_count, self.y_decimals + 1) > MAX_DIGIT_COUNT:
            raise UsageError(
                f"the points would have more than the limit of {MAX_DIGIT_COUNT} digits. "
                "Use numbers of more similar size, nearer to 1."
            )

    def compute_point(self, index: Any, noise: Any) -> tuple[Any, Any]:
        """Return the integer x and y of one row, or of arrays of rows."""
        numerator, denominator = self.step.as_integer_ratio()
        x = (index * numerator + denominator // 2) // denominator + self.start
        return x, x * self.slope + self.intercept + noise * self.noise_unit

    def generate_csv(self) -> Iterator[tuple[int, bytes]]:
        """Yield the text in chunks, each with the number of rows written so far."""
        yield 0, b"x,y\n"
        x_bound = (
            abs(self.start) + abs(self.step.numerator) * self.row_count + self.step.denominator
        )
        y_bound = x_bound * (abs(self.slope) + 1) + abs(self.intercept) + self.noise_unit * 10**8
        dtype = np.int64 if y_bound < 1 << 62 else object

        def draw_chunks() -> Iterator[tuple[Indexes, Any]]:
            generator = np.random.default_rng(self.settings.seed) if self.noise_sd else None
            for start in range(0, self.row_count, _CHUNK_ROWS):
                indexes = np.arange(start, min(start + _CHUNK_ROWS, self.row_count))
                noise = (
                    generator.normal(0, self.noise_sd, len(indexes)) if generator else np.zeros(1)
                )
                yield indexes, np.rint(noise).astype(np.int64).astype(dtype)

        def format_chunk(chunk: tuple[Indexes, Any]) -> tuple[int, bytes]:
            indexes, noise = chunk
            x, y = self.compute_point(indexes.astype(dtype), noise)
            text = np.hstack(
                [
                    _format_decimals(x, self.x_decimals, ","),
                    _format_decimals(y, self.y_decimals, "\n"),
                ]
            )
            return int(indexes[-1]) + 1, text[text != 0].tobytes()

        yield from map_in_parallel(format_chunk, draw_chunks())


def _format_decimals(units: NDArray[Any], decimal_count: int, terminator: str) -> Bytes:
    """Return a row of bytes for each units/10^decimal_count. Zero bytes are padding."""
    remaining = abs(units)
    digit_count = max(len(str(remaining.max())), decimal_count + 1)
    text = np.zeros((digit_count + 3, len(units)), np.uint8)
    text[0], text[-1] = (units < 0) * ord("-"), ord(terminator)
    text[-2 - decimal_count] = ord(".") if decimal_count else 0
    for power in range(digit_count):
        quotients = remaining // 10
        row = text[-2 - power - (power >= decimal_count)]
        row[:] = remaining - quotients * 10 + ord("0")
        if power > decimal_count:
            row *= remaining > 0
        remaining = quotients
    return text.T


def _count_decimals(value: Fraction) -> int:
    """Return the number of decimals, or enough for six digits of a repeating decimal."""
    for decimal_count in range(value.denominator.bit_length()):
        if 10**decimal_count % value.denominator == 0:
            return decimal_count
    log_magnitude = math.log10(abs(value.numerator)) - math.log10(value.denominator)
    return max(0, _SIGNIFICANT_DIGITS - 1 - math.floor(log_magnitude))
