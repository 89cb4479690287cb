"""Spans as columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.core.alternatives import (
    ALTERNATIVES,
    Part,
    all_parts,
    pieces_of,
    placed_at,
    with_parts,
)
from spanwise.core.arrays import Bools, Floats, Ints, Objects, objects, pack

Fragments = tuple[tuple[int, int], ...]
Move = Callable[[Ints, Ints, Ints], tuple[Ints, Ints]]
"""Takes stretches, as the rows of their spans, their starts and their ends, to new edges."""

UNLOCATED = -1
"""The start and end of a span that is only a string, with no place in the text."""
NO_LABEL = "(no label)"
"""The label of a span that has none. Tables and options call it this, and `Span.label` is ""."""

# What each optional column holds for a span that has no value in it.
_BLANKS: dict[str, Any] = {
    "score": np.nan,
    "fragments": None,
    "stated_text": None,
    "attributes": None,
    "duplicates": None,
    "version": None,
    "stands_for": None,
    "line": 0,
    "run": 0,
    "unpairable": False,
    "settled": False,
    "overruns": False,
    "own_text": None,
    "own_start": UNLOCATED,
    "own_end": UNLOCATED,
}


@dataclass(frozen=True, eq=False)
class Spans:
    """A table with one row per span. Offsets are half-open and count from the document's start.

    `label` indexes `labels`, which is sorted and may hold names that no span uses.
    """

    doc: Ints
    start: Ints
    end: Ints
    label: Ints
    labels: tuple[str, ...]
    score: Floats | None = None
    fragments: Objects | None = None
    """`Fragments` for a discontinuous span, whose start and end then enclose them; else None."""
    stated_text: Objects | None = None
    """The text that the input gave for the span."""
    line: Ints | None = None
    """The span's own line, in formats that give it one."""
    run: Ints | None = None
    """The kind of tag run that the span was decoded from; see `tags.schemes.run_kind`."""
    unpairable: Bools | None = None
    """Predictions that count as spurious whatever they overlap."""
    settled: Bools | None = None
    """Offsets known to be code points, which are never converted again."""
    attributes: Objects | None = None
    """A mapping of whatever else the input said of the span, or None if it said nothing."""
    duplicates: Objects | None = None
    """The attributes of the duplicates that were merged into the span."""
    version: Objects | None = None
    """While gold's alternatives are rows of their own, each one's `prepare.versions.Path`."""
    stands_for: Objects | None = None
    """For the chosen version of a gold span with alternatives, that span's pieces and label."""
    overruns: Bools | None = None
    """Predictions that go on past a break of gold's, so that no gold span has their boundaries."""
    own_text: Objects | None = None
    """After texts were aligned, what the predictions' text has here, if gold's has another."""
    own_start: Ints | None = None
    """Where that is in the document's `Rewrite`."""
    own_end: Ints | None = None

    def __len__(self) -> int:
        return len(self.doc)

    @classmethod
    def of(cls, doc: Any, start: Any, end: Any, names: Sequence[str], **optional: Any) -> Spans:
        """Build a table from plain sequences, with each span's label given by name."""
        labels = tuple(sorted(set(names)))
        code = {name: index for index, name in enumerate(labels)}
        label = np.fromiter(map(code.__getitem__, names), np.int64, len(names))
        columns = {
            name: objects(values)
            if _BLANKS[name] is None
            else np.asarray(values, type(_BLANKS[name]))
            for name, values in optional.items()
            if values is not None
        }
        doc, start, end = (np.asarray(column, np.int64) for column in (doc, start, end))
        return cls(doc, start, end, label, labels, **columns)

    @classmethod
    def empty(cls) -> Spans:
        none = np.zeros(0, np.int64)
        return cls(none, none, none, none, ())

    @classmethod
    def concat(cls, tables: Sequence[Spans]) -> Spans:
        """The rows of several tables in one, with all their labels. Document numbers are kept."""
        if len(tables) == 1:
            return tables[0]
        labels = tuple(sorted({name for table in tables for name in table.labels}))
        tables = [table.with_labels(labels) for table in tables]
        columns = {
            name: np.concatenate([table.column(name) for table in tables])
            for name in {name for table in tables for name in table._columns()}
        }
        return cls(labels=labels, **columns)

    def _columns(self) -> dict[str, Any]:
        """The columns that the table has, by name."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and name != "labels"
        }

    def column(self, name: str) -> Any:
        """A column by name; an optional one that is absent comes filled with blanks."""
        values = getattr(self, name)
        return np.full(len(self), _BLANKS[name]) if values is None else values

    def attribute(self, name: str) -> list[Any]:
        """Each span's value of one attribute, or None."""
        return [each.get(name) if each else None for each in self.column("attributes").tolist()]

    def rows_with(self, *names: str) -> list[int]:
        """The rows that have any of these attributes."""
        if self.attributes is None:
            return []
        given = self.attributes.tolist()
        present = {name for name in names for keys in given if keys and name in keys}
        if not present:
            return []
        return [row for row, keys in enumerate(given) if keys and not present.isdisjoint(keys)]

    def moved(self, move: Move, chosen: Bools | None = None) -> Spans:
        """The spans at other offsets, with their fragments and alternatives.

        `chosen` says which spans move; by default all that have a place.
        """
        chosen = self.located if chosen is None else chosen
        rows, start, end = np.flatnonzero(chosen), self.start.copy(), self.end.copy()
        start[rows], end[rows] = move(rows, start[rows], end[rows])
        spans = replace(self, start=start, end=end)
        discontinuous = [row for row in self.discontinuous().tolist() if chosen[row]]
        with_alternatives = [row for row in self.rows_with(ALTERNATIVES) if chosen[row]]
        inner = [(row, *piece) for row in discontinuous for piece in self.pieces(row)]
        for row in with_alternatives:
            parts = all_parts(self.column("attributes")[row])
            inner += [(row, *piece) for part in parts for piece in pieces_of(part)]
        if not inner:
            return spans
        edges = np.column_stack(move(*np.array(inner).T)).tolist()
        new = {old: (first, last) for old, (first, last) in zip(inner, edges, strict=True)}
        if discontinuous:
            fragments = self.column("fragments").copy()
            for row in discontinuous:
                fragments[row] = tuple(new[row, first, last] for first, last in fragments[row])
            spans = replace(spans, fragments=fragments)
        return spans.with_alternatives(
            lambda row, part: (
                placed_at(part, [new[row, first, last] for first, last in pieces_of(part)])
                if chosen[row]
                else part
            )
        )

    def with_alternatives(self, change: Callable[[int, Part], Part]) -> Spans:
        """The spans with a change made to each part of their alternatives, given its span's row."""
        if not (rows := self.rows_with(ALTERNATIVES)):
            return self
        attributes = self.column("attributes").copy()
        for row in rows:
            attributes[row] = with_parts(attributes[row], partial(change, row))
        return replace(self, attributes=attributes)

    def take(self, rows: Ints | Bools | slice) -> Spans:
        columns = {name: values[rows] for name, values in self._columns().items()}
        return Spans(labels=self.labels, **columns)

    def bare(self) -> Spans:
        """Only the columns that say which span this is."""
        places = self.doc, self.start, self.end
        return Spans(
            *places, self.label, self.labels, fragments=self.fragments, overruns=self.overruns
        )

    def with_labels(self, labels: tuple[str, ...]) -> Spans:
        """The same spans, coded against a larger list of labels."""
        return self if labels == self.labels else self._recoded(self.labels, labels)

    def renamed(self, rename: Callable[[str], str]) -> Spans:
        names = [rename(name) for name in self.labels]
        return self._recoded(names, tuple(sorted(set(names))))

    def _recoded(self, names: Sequence[str], labels: tuple[str, ...]) -> Spans:
        """The spans with `names` in place of their present labels, coded against `labels`."""
        code = {name: index for index, name in enumerate(labels)}
        lookup = np.array([code[name] for name in names], np.int64)
        return replace(self, label=lookup[self.label], labels=labels)

    def has_label(self, names: Iterable[str]) -> Bools:
        wanted = set(names)
        return np.array([name in wanted for name in self.labels], bool)[self.label]

    def label_counts(self) -> dict[str, int]:
        counts = np.bincount(self.label, minlength=len(self.labels)).tolist()
        return {name: count for name, count in zip(self.labels, counts, strict=True) if count}

    @property
    def located(self) -> Bools:
        return (self.start != UNLOCATED) | (self.end != UNLOCATED)

    @property
    def has_unlocated(self) -> bool:
        """Whether any span has no place in the text."""
        return bool(np.count_nonzero(self.start == UNLOCATED)) and not self.located.all()

    def pieces(self, row: int) -> Fragments:
        """The stretches that a span covers: one, unless it is discontinuous."""
        fragments: Fragments | None = None if self.fragments is None else self.fragments[row]
        return fragments or ((int(self.start[row]), int(self.end[row])),)

    def own_place(self, row: int) -> tuple[int, int] | None:
        """Where a span lies in the predictions' own text, if that is known."""
        if self.own_start is None or self.own_end is None or self.own_start[row] == UNLOCATED:
            return None
        return int(self.own_start[row]), int(self.own_end[row])

    def discontinuous(self) -> Ints:
        """The rows that have fragments."""
        if self.fragments is None:
            return np.zeros(0, np.int64)
        return np.flatnonzero(self.fragments.astype(bool))

    def split_fragments(self) -> tuple[Spans, Ints]:
        """One contiguous span per fragment, and the row that each came from."""
        owner, broken = np.arange(len(self)), self.discontinuous()
        if not len(broken):
            return self, owner
        pieces = [self.pieces(row) for row in broken]
        counts = np.ones(len(self), np.int64)
        counts[broken] = [len(each) for each in pieces]
        owner = np.repeat(owner, counts)
        flat = replace(self, fragments=None).take(owner)
        edges = np.array([piece for each in pieces for piece in each])
        from_broken = np.isin(owner, broken)
        flat.start[from_broken], flat.end[from_broken] = edges[:, 0], edges[:, 1]
        return flat, owner

    def lengths(self) -> Ints:
        """How many units each span covers, leaving out the gaps between fragments."""
        lengths: Ints = self.end - self.start
        for row in self.discontinuous():
            lengths[row] = sum(end - start for start, end in self.pieces(row))
        return lengths

    def identity(self) -> Ints:
        """A key that orders spans by place, then label, and is equal only for identical spans."""
        columns = [self.doc, self.start, self.end - self.start, self.label]
        broken = self.discontinuous()
        if len(broken):
            shapes = [self.pieces(row) for row in broken]
            rank = {shape: index for index, shape in enumerate(sorted(set(shapes)), 1)}
            columns.append(np.zeros(len(self), np.int64))
            columns[-1][broken] = [rank[shape] for shape in shapes]
        if self.overruns is not None:
            columns.append(self.overruns)
        return pack(*columns)

    def are_in_order_of_start(self) -> bool:
        """Whether each span starts after the one before, which makes them sorted and distinct."""
        if len(self) < 2:
            return True
        doc, start = self.doc, self.start
        is_later = (doc[1:] > doc[:-1]) | ((doc[1:] == doc[:-1]) & (start[1:] > start[:-1]))
        return bool(np.count_nonzero(is_later) == len(is_later))

    def sorted(self) -> Spans:
        key = self.identity()
        return self if (key[1:] >= key[:-1]).all() else self.take(np.argsort(key, kind="stable"))

    def rows_of(self, doc: int) -> range:
        """The rows of one document, in a table that is sorted by document."""
        return range(*np.searchsorted(self.doc, [doc, doc + 1]).tolist())

    def part(self, start: int, stop: int) -> Spans:
        """The spans of a run of documents, renumbered from 0."""
        spans = self.take(slice(*np.searchsorted(self.doc, [start, stop]).tolist()))
        return replace(spans, doc=spans.doc - start)

    def of_documents(self, docs: Ints, size: int) -> Spans:
        """The spans of `docs`, renumbered in that order, out of a corpus of `size` documents."""
        renumbered = np.full(size, -1)
        renumbered[docs] = np.arange(len(docs))
        moved = replace(self, doc=renumbered[self.doc])
        kept = np.flatnonzero(moved.doc >= 0)
        return moved.take(kept[np.argsort(moved.doc[kept], kind="stable")])


def united(stretches: Iterable[tuple[int, int]]) -> Fragments:
    """Sort stretches, and join those that overlap."""
    joined: list[tuple[int, int]] = []
    reached = UNLOCATED
    for start, end in sorted(stretches):
        if start < reached:
            start, _ = joined.pop()
        reached = max(reached, end)
        joined.append((start, reached))
    return tuple(joined)


def common_axis(*tables: Spans) -> list[tuple[Ints, Ints]]:
    """Each table's starts and ends with documents laid end to end, so one search covers all."""
    size = max(int(table.doc.max(initial=0)) for table in tables) + 1
    stride = max(int(table.end.max(initial=0)) for table in tables) + 2
    if size * stride < 2**62:
        return [(each.doc * stride + each.start, each.doc * stride + each.end) for each in tables]
    edges = [edge for table in tables for edge in (table.start, table.end)]
    docs = np.concatenate([table.doc for table in tables for _ in range(2)])
    parts = np.split(pack(docs, np.concatenate(edges)), np.cumsum([len(edge) for edge in edges]))
    return list(zip(parts[0:-1:2], parts[1::2], strict=True))
