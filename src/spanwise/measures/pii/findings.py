"""Spans that someone should look at, with their text as it may be shown.

A batch is gone by the time its findings are shown, and a document may be too long to mask whole.
So each finding keeps only the passage around it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.corpus import Corpus
from spanwise.core.json_values import Fields
from spanwise.core.spans import UNLOCATED, Fragments, Spans
from spanwise.examples.descriptions import context_of
from spanwise.measures.pii.leaks import Exposures
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display, plain_text

REDACTED = "█"
_DOCUMENT_NAMES = ("ids", "files", "annotators")
_MARGIN = 200
"""Well beyond the context that is shown, so that a name at its edge is still recognised."""
_PASSAGE = 2**12
"""The findings that start within one stretch of so many characters share a passage."""


@dataclass(frozen=True)
class Finding(Fields):
    """A span in a gold document. `text`, `before` and `after` are None where text is withheld."""

    document: str | int
    file: str | None
    line: int | None
    annotator: str | None
    label: str
    start: int
    end: int
    unit: str
    text: str | None
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Leak(Finding):
    """A gold span that redaction would not wholly hide."""

    kind: str
    """Either "partly" or "wholly"."""
    exposed: int
    """How many of its letters and digits would stay."""
    in_doubt: bool
    """Whether a redacted text may share them with it by chance."""
    redacted: str | None
    """`text`, with a block for each character that would go."""


class _Passage(NamedTuple):
    """Some unmasked text, with stretches that are counted from its start."""

    document: Corpus
    """It has no more than what names the document."""
    text: str | None
    marked: Fragments
    redacted: Fragments
    found: Sequence[tuple[dict[str, Any], Fragments]]
    """For each finding, the fields that need no context, and its pieces."""

    def findings(self, display: Display) -> Iterator[Finding]:
        """Its findings, with their text as it may be shown."""
        corpus, text = self.document, display.masked(self.text, self.marked)
        annotator = corpus.value("annotators", 0)
        of_document: dict[str, Any] = {
            "document": display.document(corpus, 0),
            "file": display.file(corpus, 0),
            "annotator": None if annotator is None else display.without_mentions(str(annotator)),
        }
        blacked = list(text or "")
        for start, end in self.redacted if text else ():
            blacked[start:end] = REDACTED * (end - start)
        for fields, pieces in self.found:
            redacted = display.entity(fields["text"])
            shown = fields | of_document
            shown.update(text=redacted, before=None, after=None)
            if text is not None and pieces:
                context = context_of(text, pieces, ())
                shown["before"] = context.text[: context.gold[0][0]]
                shown["after"] = context.text[context.gold[-1][1] :]
                redacted = " ".join("".join(blacked[start:end]) for start, end in pieces)
            yield Leak(**shown, redacted=redacted) if "kind" in shown else Finding(**shown)


class Source(NamedTuple):
    """The `chosen` of some spans in the documents of `sides`. With `exposures`, they are leaks."""

    sides: Sides
    spans: Spans
    chosen: Bools
    exposures: Exposures | None = None

    def passages(self, most: int | None) -> Iterator[_Passage]:
        """The passages of the first findings, or of all."""
        corpus = self.sides.gold.with_spans(self.spans)
        for doc, rows in groupby(np.flatnonzero(self.chosen)[:most].tolist(), self.spans.doc.item):
            yield from self._of_document(corpus, doc, list(rows))

    def _of_document(self, corpus: Corpus, doc: int, rows: list[int]) -> Iterator[_Passage]:
        """The passages around some spans of one document."""
        sides, text = self.sides, plain_text(corpus, doc)
        names: Any = {name: [corpus.value(name, doc)] for name in _DOCUMENT_NAMES}
        document = Corpus(corpus.positions[[doc]], Spans.empty(), corpus.unit, **names)
        is_marked = _flags(sides, doc, len(text or ""), *sides.marked, sides.redactions)
        is_redacted = _flags(sides, doc, len(text or ""), sides.redactions)
        in_units = {row: _located_pieces(self.spans, [row]) for row in rows}
        placed = iter(Display.in_characters(sides, doc, list(chain(*in_units.values()))))
        pieces = {row: list(islice(placed, len(in_units[row]))) for row in rows}
        for _, group in groupby(rows, lambda row: min(pieces[row], default=[0])[0] // _PASSAGE):
            near = list(group)
            edges = [edge for row in near for piece in pieces[row] for edge in piece] or [0]
            first, last = max(min(edges) - _MARGIN, 0), max(edges) + _MARGIN
            found = []
            for row in near:
                in_passage = tuple((start - first, end - first) for start, end in pieces[row])
                found.append((self._about(corpus, row), in_passage))
            marked, redacted = (_stretches(x[first:last]) for x in (is_marked, is_redacted))
            yield _Passage(document, text and text[first:last], marked, redacted, found)

    def _about(self, corpus: Corpus, row: int) -> dict[str, Any]:
        """What a finding says of its span, unmasked."""
        span = corpus.span(row)
        fields = {name: getattr(span, name) for name in ("label", "start", "end", "text")}
        fields |= {"line": corpus.line_of_span(row), "unit": corpus.unit}
        if exposures := self.exposures:
            fields["kind"] = "wholly" if exposures.is_whole[row] else "partly"
            fields["exposed"] = exposures.exposed.item(row)
            fields["in_doubt"] = exposures.in_doubt.item(row)
        return fields


def _located_pieces(spans: Spans, rows: Iterable[int]) -> list[tuple[int, int]]:
    return [piece for row in rows for piece in spans.pieces(row) if piece[0] != UNLOCATED]


def _flags(sides: Sides, doc: int, length: int, *tables: Spans) -> bytearray:
    """A 1 for each character of a document that lies in a span."""
    flags = bytearray(length)
    for spans in tables if length else ():
        pieces = _located_pieces(spans, spans.rows_of(doc))
        for start, end in Display.in_characters(sides, doc, pieces):
            flags[start:end] = b"\1" * (end - start)
    return flags


def _stretches(flags: bytearray) -> Fragments:
    return tuple(run.span() for run in re.finditer(b"\1+", flags))


@dataclass(frozen=True, eq=False)
class Listing:
    """How many findings there are, and the passages of the first `most`, or else their `source`."""

    total: int
    most: int | None = None
    passages: tuple[_Passage, ...] = ()
    source: Source | None = None

    @classmethod
    def whole(cls, source: Source) -> Listing:
        """The listing of documents that stay in memory."""
        return cls(int(source.chosen.sum()), source=source)

    def kept(self, most: int | None, before: int) -> Listing:
        """What is kept of one batch, given how many findings came `before` it."""
        assert self.source is not None
        wanted = None if most is None else max(most - before, 0)
        return Listing(self.total, most, tuple(self.source.passages(wanted)))

    def __add__(self, other: Listing) -> Listing:
        is_full = self.most is not None and self.total >= self.most
        passages = self.passages if is_full else self.passages + other.passages
        return Listing(self.total + other.total, self.most, passages)

    def after(self, documents: int) -> Listing:
        """The listing, numbered as if that many documents came before."""
        moved = (
            p._replace(document=replace(p.document, positions=p.document.positions + documents))
            for p in self.passages
        )
        return replace(self, passages=tuple(moved))

    def holds(self, most: int | None) -> bool:
        """Whether it has the first so many findings, or for None all of them."""
        wanted = self.total if most is None else min(most, self.total)
        return self.most is None or wanted <= self.most

    def first(self, most: int | None, display: Display) -> list[Any]:
        """The first findings, as far as it holds them."""
        most = most if self.holds(most) else self.most
        passages = self.passages if self.source is None else self.source.passages(most)
        return list(islice(chain.from_iterable(p.findings(display) for p in passages), most))

    def texts(self) -> Iterator[str]:
        """All of users' text that the kept findings could show."""
        for passage in self.passages:
            names = (passage.document.value(name, 0) for name in _DOCUMENT_NAMES)
            yield from (str(each) for each in (passage.text, *names) if each is not None)


@dataclass(eq=False)
class Findings:
    """A run's listings by name, and the ways to get more of them if the inputs were streamed."""

    listings: Mapping[str, Listing]
    display: Display
    exposures: Mapping[str, Exposures] = field(default_factory=dict)
    """By system, where all documents are at hand. The run's own has no name."""
    read_again: Callable[[], Findings] | None = None
    """Streams the documents again, and keeps every finding."""
    read_whole: Callable[[], Findings] | None = None

    @cached_property
    def whole(self) -> Findings:
        """The same with `exposures`, unless the documents do not fit in memory."""
        return self.read_whole() if self.read_whole else self

    def total(self, name: str) -> int:
        return self.listings[name].total if name in self.listings else 0

    def first(self, name: str, most: int | None = None) -> list[Any]:
        """The first findings of a list, or all of them."""
        found = self if self.listings[name].holds(most) else self._complete
        return found.listings[name].first(most, found.display)

    @cached_property
    def _complete(self) -> Findings:
        return self.read_again() if self.read_again else self
