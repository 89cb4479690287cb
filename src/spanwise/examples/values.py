"""Columns that give each example, or each document, any number of named values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, count_rows, run_starts


class Values(NamedTuple):
    """What examples, or documents, have in a facet. Each column indexes `names`, or is -1."""

    names: Sequence[str]
    columns: Sequence[Ints]

    @classmethod
    def of(cls, names: Sequence[str], *columns: Ints) -> Values:
        return cls(names, [np.asarray(each, np.int64) for each in columns])

    @classmethod
    def listed(cls, values: Sequence[str]) -> Values:
        """Give each row one value, from a list of them."""
        codes = {name: at for at, name in enumerate(dict.fromkeys(values))}
        return cls.of([*codes], np.array([*map(codes.__getitem__, values)]))

    @classmethod
    def flags(cls, flags: Mapping[str, Bools]) -> Values:
        """Give each row the names whose flags are set for it."""
        return cls([*flags], [np.where(each, at, -1) for at, each in enumerate(flags.values())])

    @classmethod
    def together(cls, parts: Iterable[Values]) -> Values:
        """All the values that each row has in any of the parts."""
        names: list[str] = []
        columns: list[Ints] = []
        for part in parts:
            columns += [np.where(each < 0, -1, each + len(names)) for each in part.columns]
            names += part.names
        return cls(names, columns)

    @classmethod
    def spread(cls, names: Sequence[str], row: Ints, code: Ints, size: int) -> Values:
        """Give each of `size` rows any number of values, from pairs of a row and a code."""
        (row, code), _ = count_rows(row, code)
        turn = turns_of(row, np.arange(len(row)))
        columns = np.full((turn.max(initial=-1) + 1, size), -1)
        columns[turn, row] = code
        return cls(names, [*columns])

    def take(self, rows: Ints) -> Values:
        """Select some rows. A row of -1 has no values."""
        return Values(self.names, [np.append(each, -1)[rows] for each in self.columns])

    def named(self, rows: Ints) -> list[tuple[str, ...]]:
        """The names of each of these rows' values."""
        own = self.take(rows)
        key = numbered(own.columns, len(rows))
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
        distinct = [
            tuple(dict.fromkeys(self.names[x[at]] for x in own.columns if x[at] >= 0))
            for at in first.tolist()
        ]
        return [*map(distinct.__getitem__, which.tolist())]

    def has_any(self, names: Collection[str], size: int) -> Bools:
        """Which of `size` rows have one of these values."""
        is_wanted = np.array([*(name in names for name in self.names), False])
        found: Bools = np.any([np.zeros(size, bool), *(is_wanted[x] for x in self.columns)], axis=0)
        return found


NO_VALUES = Values((), ())


def numbered(columns: Sequence[Ints], size: int) -> Ints:
    """Number the rows from 0, alike where all columns are. Their values are -1 or more."""
    key, span = np.zeros(size, np.int64), 1
    for column in columns:
        width = int(column.max(initial=-1)) + 2
        if span * width >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], size
        key, span = key * width + column + 1, span * width
    return np.unique(key, return_inverse=True)[1]


def turns_of(key: Ints, order: Ints) -> Ints:
    """For each row, how many rows with its key come before it in `order`."""
    grouped = order[np.argsort(key[order], kind="stable")]
    index, turns = np.arange(len(key)), np.empty(len(key), np.int64)
    turns[grouped] = index - np.maximum.accumulate(index * run_starts(key[grouped]))
    return turns
