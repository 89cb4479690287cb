"""Array types, and the few array idioms that several layers need."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Widths vary with the data, so these aliases name the kind for the reader only.
Ints: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
Objects: TypeAlias = NDArray[Any]

_FEW_ROWS = 32
_WIDE_SPACES = [0x85, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000]


def bounds_of(lengths: Ints | list[int]) -> Ints:
    """Where each run begins when runs of these lengths lie end to end, then the total."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=bounds[1:])
    return bounds


def owners(bounds: Ints, rows: Ints | int) -> Any:
    """The run that holds each row, given the runs' `bounds_of`."""
    return np.searchsorted(bounds, rows, side="right") - 1


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Every index of every range, concatenated."""
    bounds = bounds_of(lengths)
    return (starts - bounds[:-1]).repeat(lengths) + np.arange(bounds[-1])


def run_starts(values: Ints) -> Bools:
    """Which items differ from the one before them."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def pack(*columns: Ints) -> Ints:
    """One integer per row that sorts and compares as the row does."""
    key = np.zeros(len(columns[0]), np.int64)
    if len(key) <= _FEW_ROWS:  # NumPy's calls then cost more than Python's rows do.
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        rank = {row: at for at, row in enumerate(sorted(rows))}
        return np.array([rank[row] for row in rows], np.int64)
    size = 1
    for column in columns:
        low = int(column.min())
        width = int(column.max()) - low + 1
        if size * width >= 2**62:
            key = np.unique(key, return_inverse=True)[1]
            column = np.unique(column, return_inverse=True)[1]
            size, low, width = int(key.max()) + 1, 0, int(column.max()) + 1
        key *= width
        key += column
        key -= low
        size *= width
    return key


def count_rows(*columns: Ints) -> tuple[list[Ints], Ints]:
    """The distinct rows in order, as columns, and how often each occurs."""
    key = pack(*columns)
    if len(key) and key.max() <= 4 * len(key):
        counts = np.bincount(key)
        example = np.empty(len(counts), np.int64)
        example[key] = np.arange(len(key))
        example, counts = example[counts > 0], counts[counts > 0]
    else:
        _, example, counts = np.unique(key, return_index=True, return_counts=True)
    return [column[example] for column in columns], counts


def places_in(names: Sequence[Hashable], wanted: Sequence[Hashable]) -> Ints:
    """Where each of `wanted` is among `names`, or -1."""
    place = {name: at for at, name in enumerate(names)}
    return np.array([place.get(name, -1) for name in wanted], np.int64)


def picked(items: list[Any], rows: Ints | slice) -> list[Any]:
    """The items of a list at these places."""
    return items[rows] if isinstance(rows, slice) else list(map(items.__getitem__, rows.tolist()))


def objects(values: Any) -> Objects:
    """A flat object array, even when the values are themselves sequences."""
    return np.fromiter(values, object, len(values))


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def is_space(points: Ints) -> Bools:
    """`str.isspace` for an array of code points."""
    space = (points == 32) | ((points >= 9) & (points <= 13)) | ((points >= 28) & (points <= 31))
    wide = np.flatnonzero(points >= 0x85)
    if len(wide):
        space[wide] = np.isin(points[wide], _WIDE_SPACES)
    return space
