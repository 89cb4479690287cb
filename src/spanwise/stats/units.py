"""The independent units of intervals, tests and bounds.

A unit is a document that the input marks, a group that `--group-by` names, or else one record.
Within a batch a unit is *open* if another batch may hold more of it. Its counts are then kept
apart under its key, since only the counts of whole units may be squared.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import groupby
from typing import Any, Literal

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Floats, Ints, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.fields import (
    DOCUMENT_KEY,
    Field,
    document_values,
    field_name,
    known_fields,
    unknown_field,
)
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice

Layout = Literal["adjacent", "scattered", "single"]
"""How groups lie in the input: each one's records together, in any order, or all in one group."""

DOCUMENT = "document"
_COLUMN_FORMATS = ("columns", "conllu")


@dataclass(frozen=True, eq=False)
class Grouping(Additive):
    """Which units some records fall into. The groupings of two batches add."""

    grouped: int = 0
    """Records that are in a group."""
    ungrouped: int = 0
    """Records that are units of their own."""
    closed_keys: tuple[Ints, ...] = ()
    open_keys: frozenset[int] = frozenset()
    in_single_document: int = 0
    """Records that are units of their own because one marked document holds them all."""
    extra: int = 0
    """Documents that gold lacks, each a unit of its own."""
    fields: frozenset[str] = frozenset()
    """What else could have been grouped by, where no record is in a group."""

    @cached_property
    def groups(self) -> int:
        open_keys = np.fromiter(self.open_keys, np.int64)
        return int(run_starts(np.sort(np.concatenate([open_keys, *self.closed_keys]))).sum())

    @property
    def is_one_group(self) -> bool:
        return not self.ungrouped and len(self.open_keys) <= 1 and self.groups == 1

    @property
    def units(self) -> int:
        return self.groups + self.ungrouped + self.in_single_document + self.extra

    def corrected_layout(self, group_by: Field | None) -> Layout | None:
        """The layout with which to count again, if the one that was assumed is wrong."""
        if self.is_one_group and self.grouped > 1 and _is_by_document(group_by):
            return "single"
        counted = len(self.open_keys) + sum(map(len, self.closed_keys))
        return "scattered" if counted > self.groups else None

    def facts(self, group_by: Field | None) -> dict[str, str]:
        """What the signature says, where the input's own marks made the units."""
        return {"group_by": DOCUMENT} if group_by is None and self.groups < self.grouped else {}

    def notices(self, group_by: Field | None) -> list[Notice]:
        """Say what the units are. Raises if no record has the field that `group_by` names."""
        if self.in_single_document:
            summary = (
                f"The input marks only one document, so its {how_many('sentence')} {IS} taken as "
                "independent."
            )
            advice = "Intervals and tests hold for more of this document, and not for others."
            count = self.in_single_document
            return [Notice("single_document", count, summary, advice, level="warning")]
        if _is_ungrouped(group_by) or (group_by is None and self.groups == self.grouped):
            return []
        name = field_name(group_by or DOCUMENT)
        is_known = f"meta.{name.removeprefix('meta.')}" in self.fields
        if self.ungrouped and not (self.grouped or is_known):
            raise unknown_field(group_by or DOCUMENT, "--group-by", sorted(self.fields))
        return [
            Notice(
                "marked_documents",
                self.groups if group_by is None else 0,
                f"The input marks {how_many('document')}, which {IS} taken as the independent "
                "units.",
                "--group-by none takes each sentence instead.",
            ),
            Notice(
                "ungrouped_documents",
                self.ungrouped,
                f"{how_many('document')} without {name} {IS} taken as independent.",
            ),
        ]


@dataclass(frozen=True, eq=False)
class Units:
    """The units of one batch."""

    number: Ints
    """For each record its unit, counted from 0."""
    key: Ints
    """For each unit: if it is open, a number that it has in every batch, and else one below 0."""
    grouping: Grouping

    def __len__(self) -> int:
        return len(self.key)

    @property
    def is_open(self) -> Bools:
        return self.key >= 0

    def with_extra(self, count: int) -> Units:
        """The units followed by those of so many documents that gold lacks."""
        extra = len(self) + np.arange(count)
        grouping = self.grouping + Grouping(extra=count)
        return Units(np.append(self.number, extra), np.append(self.key, -1 - extra), grouping)

    @classmethod
    def of(
        cls,
        group_by: Field | None,
        *sides: Corpus,
        layout: Layout | None = None,
        document: Ints | None = None,
    ) -> Units:
        """Find each record's unit. Without a `layout`, these are all the records.

        `document` numbers the records, alike where they are several opinions of one document.
        """
        document = np.arange(len(sides[0])) if document is None else document
        documents = int(document.max(initial=-1)) + 1
        if layout == "single":
            return cls(document, -1 - np.arange(documents), Grouping(in_single_document=documents))
        group = _group_keys(group_by, sides)
        is_grouped = group >= 0
        if not is_grouped.any():
            fields = frozenset(() if group_by is None else known_fields(*sides))
            return cls(document, -1 - np.arange(documents), Grouping(0, documents, fields=fields))
        number, key = _numbered(np.where(is_grouped, group, -1 - document))
        is_open = np.full(len(key), layout == "scattered")
        is_open[number[[0, -1]]] = layout is not None
        is_open &= key >= 0
        grouping = Grouping(
            grouped=len(np.unique(document[is_grouped])),
            ungrouped=int((key < 0).sum()),
            closed_keys=(closed,) if len(closed := key[(key >= 0) & ~is_open]) else (),
            open_keys=frozenset(key[is_open].tolist()),
        )
        if layout is None and grouping.corrected_layout(group_by):
            return cls.of(group_by, *sides, layout="single", document=document)
        return cls(number, np.where(is_open, key, -1 - np.arange(len(key))), grouping)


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


def sum_by(key: Ints, columns: Sequence[Floats] | Floats) -> tuple[Ints, Floats]:
    """The distinct keys in order, and a row of their sums for each column."""
    if key.max(initial=0) > 8 * len(key):
        distinct, index = np.unique(key, return_inverse=True)
        return distinct, np.array([np.bincount(index, each) for each in columns], float)
    distinct = np.flatnonzero(np.bincount(key))
    return distinct, np.array([np.bincount(key, each).take(distinct) for each in columns], float)


def unit_noun(group_by: Field | None) -> str:
    """What to call a unit in a message."""
    return DOCUMENT if _is_by_document(group_by) or _is_ungrouped(group_by) else "group"


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    """Number the keys in the order in which they first occur. Also returns the distinct keys."""
    distinct, first, index = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[index], distinct[order]


def _is_ungrouped(group_by: Field | None) -> bool:
    return isinstance(group_by, str) and group_by.lower() == "none"


def _is_by_document(group_by: Field | None) -> bool:
    return group_by in (None, DOCUMENT, f"meta.{DOCUMENT}")


def _group_keys(group_by: Field | None, sides: tuple[Corpus, ...]) -> Ints:
    """For each record a digest of its group's name, or -1 if it is in none."""
    keys = np.full(len(sides[0]), -1)
    if _is_ungrouped(group_by):
        return keys
    if group_by is not None and not _is_by_document(group_by):
        return _digests(document_values(group_by, *sides))
    for corpus in sides:
        if corpus.meta is not None and (keys < 0).any():
            keys = np.where(keys < 0, _marked_documents(corpus), keys)
    return keys


def _marked_documents(corpus: Corpus) -> Ints:
    """For each record a digest of the document that it is marked as a part of, or -1."""
    # The sentences of a column file's document share one dictionary, which is looked at once.
    every = corpus.meta or []
    firsts = np.flatnonzero(run_starts(np.fromiter(map(id, every), np.int64, len(every))))
    metas, keys = [every[at] or {} for at in firsts.tolist()], np.full(len(firsts), -1)
    fields = [key for key in set().union(*metas) if DOCUMENT_KEY.fullmatch(str(key))]
    for field in sorted(fields, key=lambda key: (key != DOCUMENT, key)):
        names: list[Any] = [meta.get(field) for meta in metas]
        if corpus.files and any(name in corpus.format for name in _COLUMN_FORMATS):
            # Each column file numbers its -DOCSTART- lines from the start.
            pairs = zip(map(corpus.files.__getitem__, firsts.tolist()), names, strict=True)
            names = [(file, name) if isinstance(name, int) else name for file, name in pairs]
        keys = np.where(keys < 0, _digests(names), keys)
    return np.repeat(keys, np.diff(firsts, append=len(every)))


def _digests(names: list[Any]) -> Ints:
    runs = [(_digest(name), len(list(run))) for name, run in groupby(names)]
    return np.repeat(*np.array(runs, np.int64).reshape(-1, 2).T)


def _digest(name: Any) -> int:
    if name is None or name == "":
        return -1
    digest = blake2b(str(name).encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1
