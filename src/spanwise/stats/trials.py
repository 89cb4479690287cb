"""Hits and misses by document or group, in a form that merges: what a bound is made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Floats, Ints, count_rows, run_starts
from spanwise.core.fields import Field
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.stats.bounds import Moments
from spanwise.stats.units import Units, unit_noun

_FEW_UNITS = 30


@dataclass(frozen=True, eq=False)
class Sums:
    """Rows of counts, added up by key. The keys are distinct and sorted."""

    keys: Ints | Floats
    rows: Any

    @classmethod
    def of(cls, keys: Ints | Floats, rows: Any) -> Sums:
        # What is merged is sorted in parts, which a stable sort is quick on.
        order = np.argsort(keys, kind="stable")
        return cls.of_sorted(keys[order], rows.take(order, axis=1))

    @classmethod
    def of_sorted(cls, keys: Ints | Floats, rows: Ints) -> Sums:
        if not (keys[1:] == keys[:-1]).any():
            return cls(keys, rows)
        firsts = np.flatnonzero(run_starts(keys))
        return cls(keys[firsts], np.add.reduceat(rows, firsts, axis=1))

    @classmethod
    def joined(cls, parts: Sequence[Sums]) -> Sums:
        return cls.of(np.concatenate([p.keys for p in parts]), np.hstack([p.rows for p in parts]))

    def __add__(self, other: Sums) -> Sums:
        return Sums.joined([self, other]) if len(other.keys) else self


@dataclass(frozen=True, eq=False)
class Trials(Additive):
    """The sums over whole units in `closed`, and each open unit's own counts in `groups`."""

    closed: Ints
    groups: Sums

    @classmethod
    def none(cls) -> Trials:
        return cls(
            np.zeros(len(Moments._fields), int), Sums(np.zeros(0, int), np.zeros((2, 0), int))
        )

    @classmethod
    def by_code(cls, code: Ints, size: int, units: Units, doc: Ints, hit: Bools) -> list[Trials]:
        """Count the hits of `size` labels or slices, from each entity's code and document."""
        keys, unit = np.unique(units.key, return_inverse=True)
        unit = unit[units.number]
        (code, unit, hit), counts = count_rows(code, unit[doc], hit.astype(np.int64))
        opens = run_starts(code) | run_starts(unit)
        cells = Sums.of_sorted(np.cumsum(opens), np.stack([counts, counts * hit])).rows
        code, key = code[opens], keys[unit[opens]]
        lone = key < 0
        terms = Moments.of_each(*cells[:, lone])
        closed = np.stack([np.bincount(code[lone], each, size) for each in terms], axis=1)
        key, cells = key[~lone], cells[:, ~lone]
        edges = pairwise(np.searchsorted(code[~lone], range(size + 1)).tolist())
        return [
            cls(sums, Sums(key[start:end], cells[:, start:end]))
            for sums, (start, end) in zip(closed.astype(np.int64), edges, strict=True)
        ]

    @property
    def moments(self) -> Moments:
        sums: Any = self.closed
        if len(self.groups.keys):
            sums = sums + np.sum(Moments.of_each(*self.groups.rows), axis=1)
        return Moments(*sums.tolist())


def few_units_notice(moments: Moments, group_by: Field | None) -> Notice:
    """Says why a bound is low although the entities are many."""
    noun = unit_noun(group_by)
    return Notice(
        "few_units",
        moments.units if moments.units < _FEW_UNITS <= moments.total else 0,
        f"All the gold entities lie in {how_many(noun)}.",
        f"A bound is for new {noun}s, and so few say little about those, however long they are.",
    )
