"""Cells of text as spans of one UTF-8 buffer, so that a column needs no Python strings."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from linfit.numeric.array_types import Bytes, Indexes, Mask, Selection
from linfit.numeric.label_array import LabelArray
from linfit.parsing import DECODING_ERRORS
from linfit.parsing.cell_classifier import normalize_label

MAX_WINDOW_BYTES = 256
PADDING_BYTE = b"\xff"  # It cannot occur in UTF-8.
_PREFIX = PADDING_BYTE * MAX_WINDOW_BYTES
_MAX_LABEL_WINDOW_BYTES = 64
_SAMPLE_SIZE = 2048  # The hash table is first filled from this many rows.
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


class TextBuffer:
    """Bytes with room in front, so that a window can end at any of them."""

    def __init__(self, data: bytes) -> None:
        text = data.replace(PADDING_BYTE, b"\xfe")  # Both bytes are invalid.
        self._padded = b"".join([_PREFIX, text, bytes(8)])
        self.data = data
        self.codes: Bytes = np.frombuffer(self._padded, np.uint8, len(data), MAX_WINDOW_BYTES)

    def gather(self, ends: Indexes, width: int) -> Bytes:
        """Return a row of the `width` bytes before each of `ends`."""
        if width == 8:  # Joining two aligned words takes half the time of one unaligned load.
            words = np.frombuffer(
                self._padded, "<u8", len(self.data) // 8 + 2, MAX_WINDOW_BYTES - 8
            )
            indexes, shifts = ends >> 3, (ends & 7).view(np.uint64)
            low, high = words.take(indexes, mode="clip"), words[1:].take(indexes, mode="clip")
            shifts <<= 3
            low >>= shifts
            high <<= np.subtract(64, shifts, out=shifts)  # NumPy's shift by 64 bits gives 0.
            low |= high
            return np.asarray(low).view(np.uint8).reshape(-1, 8)
        shape, offset = len(self.data) + 1, MAX_WINDOW_BYTES - width
        windows = np.ndarray(shape, f"V{width}", self._padded, offset, strides=(1,))
        rows: Bytes = windows[ends].view(np.uint8)
        return rows.reshape(len(ends), width)


class CellArray:
    def __init__(self, buffer: TextBuffer, starts: Indexes, ends: Indexes) -> None:
        self.buffer, self.starts, self.ends = buffer, starts, ends
        self.size = len(starts)

    @staticmethod
    def from_texts(texts: Sequence[str]) -> CellArray:
        joined = "".join(texts)
        cells: Sequence[str | bytes] = texts
        if not joined.isascii():
            cells = [text.encode(errors="surrogatepass") for text in texts]
        lengths = np.fromiter(map(len, cells), np.intp, len(cells))
        ends = np.cumsum(lengths)
        return CellArray(TextBuffer(joined.encode(errors="surrogatepass")), ends - lengths, ends)

    @staticmethod
    def from_labels(labels: LabelArray) -> CellArray:
        return CellArray.from_texts(labels.categories)[labels.codes]

    def __getitem__(self, selection: Selection) -> CellArray:
        return CellArray(self.buffer, self.starts[selection], self.ends[selection])

    def to_bytes(self) -> list[bytes]:
        data = self.buffer.data
        return [data[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist())]

    def to_texts(self) -> list[str]:
        return [cell.decode(errors=DECODING_ERRORS) for cell in self.to_bytes()]

    def to_labels(self) -> LabelArray:
        """Return the cells stripped and normalised. Each distinct cell is decoded once."""
        codes, representatives = self.factorize(_MAX_LABEL_WINDOW_BYTES)
        labels = LabelArray.from_values(map(normalize_label, self[representatives].to_texts()))
        return labels[codes]

    def gather_windows(self, max_width: int) -> tuple[Bytes, Mask | None]:
        """Return a row for each cell, padded on the left, and a mask of those that were truncated.

        The width is a multiple of 8. The mask is None if no cell is longer than `max_width`.
        """
        lengths, is_truncated = self.ends - self.starts, None
        longest = int(lengths.max(initial=1))
        if longest > max_width:
            is_truncated = lengths > max_width
            lengths[is_truncated] = 0
            longest = int(lengths.max(initial=1))
        width = -(-longest // 8) * 8
        windows = self.buffer.gather(self.ends, width)
        if lengths.min(initial=0) < width:
            windows |= take_rows(_build_padding_masks(width), lengths)
        return windows, is_truncated

    def factorize(self, max_width: int, masks_digits: bool = False) -> tuple[Indexes, Indexes]:
        """Return a code for each cell, and the index of one cell with each code.

        Equal cells get the same code, unless they are longer than `max_width`.
        """
        windows, is_truncated = self.gather_windows(max_width)
        if masks_digits:
            remove_digits(windows)
        if is_truncated is None:
            return factorize_rows(windows)
        short_rows, long_rows = np.flatnonzero(~is_truncated), np.flatnonzero(is_truncated)
        codes = np.empty(self.size, np.intp)
        codes[short_rows], representatives = factorize_rows(windows[short_rows])
        codes[long_rows] = np.arange(len(long_rows)) + len(representatives)
        return codes, np.concatenate([short_rows[representatives], long_rows])

    def ends_with(self, suffix: bytes) -> Mask:
        has_suffix: Mask = self.ends - self.starts >= len(suffix)
        for stop in range(len(suffix), 0, -8):  # The bytes are compared eight at a time.
            part = suffix[max(stop - 8, 0) : stop]
            ends = np.maximum(self.ends - (len(suffix) - stop), 0)
            words = self.buffer.gather(ends, 8).view("<u8")[:, 0]
            has_suffix &= words >> 8 * (8 - len(part)) == int.from_bytes(part, "little")
        return has_suffix

    def remove_suffix(self, suffix: bytes) -> CellArray:
        return CellArray(self.buffer, self.starts, self.ends - len(suffix) * self.ends_with(suffix))


def remove_digits(windows: Bytes) -> Bytes:
    """Replace each digit with "0" in place. Return the digits' values, with 0 for other bytes."""
    digits = windows - np.uint8(ord("0"))
    digits *= (digits < 10).view(np.uint8)
    windows -= digits
    return digits


def take_rows(table: Bytes, indexes: Indexes) -> Bytes:
    """Return `table[indexes]`, which is several times faster if a row is one element."""
    width = table.shape[1]
    rows: Bytes = table.view(f"V{width}").reshape(-1).take(indexes, mode="clip").view(np.uint8)
    return rows.reshape(-1, width)


def factorize_rows(rows: Bytes) -> tuple[Indexes, Indexes]:
    """Return a code for each row, and the index of one row with each code.

    A hash table proposes a match, which is then compared in full. The rows that differ from theirs
    go through another round.
    """
    if not len(rows):
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    codes, representatives, unmatched = _match_rows(rows, len(rows) // _SAMPLE_SIZE + 1, 1)
    round_number = 1
    while len(unmatched):
        round_number += 2
        new_codes, new_representatives, remaining = _match_rows(
            take_rows(rows, unmatched), 1, round_number
        )
        codes[unmatched] = new_codes + len(representatives)
        representatives = np.concatenate([representatives, unmatched[new_representatives]])
        unmatched = unmatched[remaining]
    return codes, representatives


def _match_rows(rows: Bytes, stride: int, odd_seed: int) -> tuple[Indexes, Indexes, Indexes]:
    """Match all rows against every `stride`-th. Return codes, representatives and the unmatched."""
    words: NDArray[Any] = rows.view(np.uint64)
    multiplier = np.uint64(_HASH_MULTIPLIER * odd_seed % 2**64)
    hashes = words[:, 0] * multiplier
    for column in words.T[1:]:
        hashes += column
        hashes *= multiplier
    sampled = np.arange(0, len(rows), stride)
    bit_count = len(sampled).bit_length() + 1
    hashes >>= 64 - bit_count
    slots = hashes.view(np.intp)

    table = np.full(1 << bit_count, -1)
    table[slots[::stride]] = sampled
    used_slots = np.flatnonzero(table >= 0)
    representatives = table[used_slots]
    table[:] = 0
    table[used_slots] = np.arange(len(used_slots))
    codes = table.take(slots, mode="clip")

    differences = take_rows(take_rows(rows, representatives), codes).view(np.uint64) != words
    differing_rows = np.flatnonzero(differences) // words.shape[1]
    return (
        codes,
        representatives,
        differing_rows[np.diff(differing_rows, prepend=-1) > 0]
        if len(differing_rows)
        else differing_rows,
    )


@cache
def _build_padding_masks(width: int) -> Bytes:
    """Return a row for each length of cell, with all bits set in the bytes before the cell."""
    masks = b"".join(
        (PADDING_BYTE * (width - length)).ljust(width, b"\0") for length in range(width + 1)
    )
    return np.frombuffer(masks, np.uint8).reshape(-1, width)
