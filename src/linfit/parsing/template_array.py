"""Cells grouped by template, which is a cell's text with every digit replaced by 1.

The grammars look only at a template, so one call tells where the digits of each component are in
all cells that have it. A column has few templates, however many cells it has.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from linfit.numeric import integers
from linfit.numeric.integers import Integers
from linfit.parsing import DECODING_ERRORS
from linfit.parsing.cell_array import (
    PADDING_BYTE,
    CellArray,
    factorize_rows,
    remove_digits,
    take_rows,
)

# A template has the padded bytes of each column that makes the value, with "0" for each digit.
type Template = tuple[bytes, ...]
type DigitOffsets = Sequence[int | None]  # most significant first; None stands for the digit 0

MAX_CELL_BYTES = 64  # Longer cells are parsed one by one.


class TemplateArray:
    def __init__(self, parts: Sequence[CellArray]) -> None:
        """`parts` has one array, or one for each column of a joined date."""
        windows, masks = zip(*(cells.gather_windows(MAX_CELL_BYTES) for cells in parts))
        truncated = [mask for mask in masks if mask is not None]
        self.is_truncated = reduce(or_, truncated) if truncated else None
        rows = windows[0] if len(parts) == 1 else np.hstack(windows)
        self._digits = remove_digits(rows)
        self.codes, representatives = factorize_rows(rows)
        self.size, self.width = rows.shape
        stops = np.cumsum([part.shape[1] for part in windows]).tolist()
        spans = [slice(start, stop) for start, stop in zip([0, *stops], stops)]
        self.templates: list[Template] = [
            tuple(row[span] for span in spans) for row in map(bytes, rows[representatives])
        ]

    def broadcast(self, values: Sequence[Any], dtype: Any) -> NDArray[Any]:
        """Give each cell the value of its template."""
        if len(set(values)) == 1:
            return np.full(self.size, values[0], dtype)
        return np.array(values, dtype).take(self.codes)

    def extract_integers(self, offsets_by_code: Mapping[int, DigitOffsets]) -> NDArray[Any]:
        """Return the integer at some offsets of each cell, of up to 18 digits.

        The result is arbitrary for a cell whose template is not in `offsets_by_code`.
        """
        digit_count = max(map(len, offsets_by_code.values()))
        values = np.zeros(self.size, np.int32 if digit_count <= 4 else np.int64)
        padded = [
            [*[None] * (digit_count - len(offsets)), *offsets]
            for offsets in offsets_by_code.values()
        ]
        for offsets in zip(*padded):
            values *= 10
            if len(set(offsets)) > 1:
                table = np.full(len(self.templates), -1)
                table[list(offsets_by_code)] = [
                    -1 if offset is None else offset for offset in offsets
                ]
                row_offsets = table.take(self.codes)
                digits = self._digits.take(
                    np.arange(0, self._digits.size, self.width) + row_offsets
                )
                values += digits * (row_offsets >= 0) if None in offsets else digits
            elif offsets[0] is not None:
                values += self._digits[:, offsets[0]]
        return values

    def extract_mantissas(self, masks_by_code: Mapping[int, Mapping[int, bytes]]) -> Integers:
        """Return the integer that some digits of each cell form. It may have any length.

        The masks are those of `build_shift_masks`. A template without masks gives 0.
        """
        source, empty = self._digits.reshape(-1), bytes(self.width)
        packed = None
        for shift in sorted({shift for masks in masks_by_code.values() for shift in masks}):
            masks = (
                masks_by_code.get(code, {}).get(shift, empty) for code in range(len(self.templates))
            )
            table = np.frombuffer(b"".join(masks), np.uint8).reshape(-1, self.width)
            shifted = take_rows(table, self.codes).reshape(-1)
            shifted[shift:] &= source[: len(source) - shift]
            packed = shifted if packed is None else np.bitwise_or(packed, shifted, out=packed)
        if packed is None:
            return np.zeros(self.size, np.int64)

        # One multiplication combines the two halves of each lane: into 2, 4 and then 8 digits.
        for dtype, base, bit_count in (("<u2", 10, 8), ("<u4", 100, 16), ("<u8", 10_000, 32)):
            lanes = packed.view(dtype)
            lanes *= (base << bit_count) + 1
            lanes >>= bit_count
        words = list(packed.view("<i8").reshape(self.size, -1).T)
        if len(words) % 2:
            values: Integers = words.pop(0)
        else:
            values = words.pop(0) * 10**8
            values += words.pop(0)
        for high, low in zip(words[::2], words[1::2]):
            values = integers.add(integers.multiply(values, np.array([10**16])), high * 10**8 + low)
        return values


def decode_template(template: Template) -> list[str]:
    """Return the text of each part, as the grammars take it."""
    return [
        part.lstrip(PADDING_BYTE).replace(b"0", b"1").decode(errors=DECODING_ERRORS)
        for part in template
    ]


def locate_digits(template: Template, text: str) -> list[int | None]:
    """Return the byte offset of each character of `text` that is one of the template's digits.

    `text` is the decoded template, stripped or joined. A 0 in it was added by the joining.
    """
    offsets = (offset for offset, code in enumerate(b"".join(template)) if code == ord("0"))
    return [next(offsets) if character == "1" else None for character in text]


def build_shift_masks(offsets: Sequence[int], width: int) -> dict[int, bytes]:
    """Plan the move of the digits at `offsets` to the right end of a row, with no gaps.

    The result maps each distance in bytes to a mask of the destinations that it fills.
    """
    masks: dict[int, bytearray] = {}
    for destination, offset in enumerate(offsets, width - len(offsets)):
        masks.setdefault(destination - offset, bytearray(width))[destination] = 0xFF
    return {shift: bytes(mask) for shift, mask in masks.items()}
