"""Hits and misses by document or group, in a form that merges: what a bound is made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints, count_rows, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.fields import Field, document_values, field_name, known_fields, unknown_field
from spanwise.core.notices import Notice
from spanwise.stats.bounds import Moments

_FEW_UNITS = 30


@dataclass(frozen=True, eq=False)
class Sums:
    """Rows of counts, added up by key. The keys are distinct and sorted."""

    keys: Ints | Floats
    rows: Ints

    @classmethod
    def of(cls, keys: Ints | Floats, rows: Ints) -> Sums:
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


@dataclass(frozen=True)
class Grouping:
    """How far `--group-by` found its field."""

    grouped: int = 0
    ungrouped: int = 0
    fields: frozenset[str] = frozenset()

    def __add__(self, other: Grouping) -> Grouping:
        counts = self.grouped + other.grouped, self.ungrouped + other.ungrouped
        return Grouping(*counts, self.fields | other.fields)

    def notices(self, group_by: Field | None) -> list[Notice]:
        """Raises if no document has the field."""
        if group_by is None:
            return []
        if self.ungrouped and not self.grouped:
            raise unknown_field(group_by, "--group-by", sorted(self.fields))
        summary = f"Documents without {field_name(group_by)}, each a group of its own"
        return [Notice("ungrouped_documents", self.ungrouped, summary)]


@dataclass(frozen=True, eq=False)
class Units:
    """Each record's unit. A group's key is the same in every batch, and not negative. A document
    outside any group ends with its batch, and has a negative key."""

    key: Ints
    grouping: Grouping

    @classmethod
    def of(cls, group_by: Field | None, document: Ints, *sides: Corpus) -> Units:
        """`document` numbers the records, alike where they are opinions of one document."""
        if group_by is None:
            return cls(-1 - document, Grouping())
        values = document_values(group_by, *sides)
        keys = {value: -1 if value is None else _digest(value) for value in set(values)}
        key = np.fromiter(map(keys.__getitem__, values), np.int64, len(values))
        grouped = int((key >= 0).sum())
        fields = frozenset(() if grouped else known_fields(*sides))
        return cls(
            np.where(key < 0, -1 - document, key), Grouping(grouped, len(key) - grouped, fields)
        )


def _digest(value: str) -> int:
    digest = blake2b(value.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


@dataclass(frozen=True, eq=False)
class Trials:
    """A document is folded into `closed` at once. A group may go on in a later batch."""

    closed: Ints
    groups: Sums

    @classmethod
    def none(cls) -> Trials:
        return cls(
            np.zeros(len(Moments._fields), int), Sums(np.zeros(0, int), np.zeros((2, 0), int))
        )

    @classmethod
    def by_code(cls, code: Ints, size: int, units: Units, doc: Ints, hit: Bools) -> list[Trials]:
        """One for each of `size` labels or slices, from a code, document and hit per entity."""
        keys, unit = np.unique(units.key, return_inverse=True)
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

    def __add__(self, other: Trials) -> Trials:
        return Trials(self.closed + other.closed, self.groups + other.groups)

    @property
    def moments(self) -> Moments:
        sums: Any = self.closed
        if len(self.groups.keys):
            sums = sums + np.sum(Moments.of_each(*self.groups.rows), axis=1)
        return Moments(*sums.tolist())


def few_units_notice(moments: Moments, group_by: Field | None) -> Notice:
    """Says why a bound is low although the entities are many."""
    noun = "documents" if group_by is None else "groups"
    return Notice(
        "few_units",
        moments.units if moments.units < _FEW_UNITS <= moments.total else 0,
        f"{noun.capitalize()} that hold all the gold entities",
        f"A bound is for new {noun}, and so few say little about those, however long they are.",
    )
