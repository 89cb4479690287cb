"""Spans that someone should look at, with their text as it may be shown.

A batch is gone by the time its findings are shown, and a document may be too long to mask whole.
So each finding keeps only the passage around it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from spanwise.align.table import Alignment
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.spans import UNLOCATED, Fragments, Spans
from spanwise.examples.descriptions import context_of
from spanwise.measures.pii.tally import Exposures
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display, plain_text

REDACTED = "█"
_MARGIN = 200
"""Well beyond the context that is shown, so that a name at its edge is still recognised."""
_LONG_PASSAGE = 2**15
_NO_SPANS = Spans.empty()
_FLAGGED = re.compile(b"\1+")


@dataclass(frozen=True)
class Finding:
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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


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


class _Item(NamedTuple):
    span: Span
    line: int | None
    pieces: Fragments
    """In the characters of the whole document."""
    leak: dict[str, Any]
    """The further fields of a `Leak`, if it is one."""


@dataclass(frozen=True, eq=False)
class _Passage:
    """Unmasked text from `offset` on. `document` has no more than what names the document."""

    document: Corpus
    items: Sequence[_Item]
    offset: int
    text: str | None
    marked: Fragments
    redacted: Fragments

    def findings(self, display: Display) -> Iterator[Finding]:
        corpus, text = self.document, display.masked(self.text, self.marked)
        annotator = corpus.value("annotators", 0)
        blacked = list(text or "")
        for start, end in self.redacted if text else ():
            blacked[start:end] = REDACTED * (end - start)
        for span, line, pieces, leak in self.items:
            before, after, redacted = None, None, display.entity(span.text)
            if text is not None and pieces:
                pieces = tuple((start - self.offset, end - self.offset) for start, end in pieces)
                context = context_of(text, pieces, ())
                before = context.text[: context.gold[0][0]]
                after = context.text[context.gold[-1][1] :]
                redacted = " ".join("".join(blacked[start:end]) for start, end in pieces)
            finding = Finding(
                display.document(corpus, 0),
                display.file(corpus, 0),
                line,
                None if annotator is None else display.without_mentions(str(annotator)),
                span.label,
                span.start,
                span.end,
                corpus.unit,
                display.entity(span.text),
                before,
                after,
            )
            yield Leak(**vars(finding), **leak, redacted=redacted) if leak else finding


@dataclass(frozen=True, eq=False)
class Source:
    """Spans in the documents of `sides`, in order. Those with `exposures` are its leaks."""

    sides: Sides
    spans: Spans
    exposures: Exposures | None = None
    systems: Mapping[str, Alignment] = field(default_factory=dict)
    """Where model and rules are compared, each one's alignment on these documents."""

    def passages(self, most: int | None) -> Iterator[_Passage]:
        corpus = self.sides.gold.with_spans(self.spans)
        for doc, rows in groupby(range(len(self.spans))[:most], self.spans.doc.__getitem__):
            yield from self._of_document(corpus, int(doc), list(rows))

    def _of_document(self, corpus: Corpus, doc: int, rows: list[int]) -> Iterator[_Passage]:
        sides, text = self.sides, plain_text(corpus, doc)
        own = [[p for p in self.spans.pieces(row) if p[0] != UNLOCATED] for row in rows]
        placed = iter(Display.in_characters(sides, doc, list(chain(*own))))
        items = [
            _Item(
                corpus.span(row),
                corpus.line_of_span(row),
                tuple(islice(placed, len(pieces))),
                self.exposures.leak_fields(row) if self.exposures else {},
            )
            for row, pieces in zip(rows, own, strict=True)
        ]
        names: dict[str, Any] = {
            column: [corpus.value(column, doc)] for column in ("ids", "files", "annotators")
        }
        document = Corpus(corpus.positions[[doc]], _NO_SPANS, corpus.unit, **names)
        marked, redacted = (
            _flags(sides, doc, len(text or ""), tables)
            for tables in ((*sides.marked, sides.redactions), (sides.redactions,))
        )
        for start, end, near in _neighbours(items):
            stretches = (
                tuple(each.span() for each in _FLAGGED.finditer(flags[start:end]))
                for flags in (marked, redacted)
            )
            yield _Passage(document, near, start, text and text[start:end], *stretches)


def _flags(sides: Sides, doc: int, length: int, tables: Sequence[Spans]) -> bytearray:
    """A 1 for each character of a document that lies in a span."""
    flags = bytearray(length)
    for spans in tables if length else ():
        pieces = [p for row in spans.rows_of(doc) for p in spans.pieces(row) if p[0] != UNLOCATED]
        for start, end in Display.in_characters(sides, doc, pieces):
            flags[start:end] = b"\1" * (end - start)
    return flags


def _neighbours(items: list[_Item]) -> Iterator[tuple[int, int, list[_Item]]]:
    """Runs of items that can share a passage, with its edges."""
    start = end = 0
    near: list[_Item] = []
    for item in items:
        edges = [edge for piece in item.pieces for edge in piece] or [0]
        low, high = max(min(edges) - _MARGIN, 0), max(edges) + _MARGIN
        if near and not start <= low <= min(end, start + _LONG_PASSAGE):
            yield start, end, near
            near = []
        start, end = (start, max(end, high)) if near else (low, high)
        near.append(item)
    yield start, end, near


@dataclass(frozen=True, eq=False)
class Listing:
    """How many findings there are, and the first `most` of them. A whole corpus keeps `source`."""

    total: int
    most: int | None
    passages: tuple[_Passage, ...] = ()
    source: Source | None = None

    @classmethod
    def of(cls, source: Source, most: int | None, earlier: Listing | None) -> Listing:
        """Of one batch among several."""
        wanted = None if most is None else max(most - (earlier.total if earlier else 0), 0)
        return cls(len(source.spans), most, tuple(source.passages(wanted)))

    def __add__(self, other: Listing) -> Listing:
        is_full = self.most is not None and self.total >= self.most
        passages = self.passages if is_full else self.passages + other.passages
        return Listing(self.total + other.total, self.most, passages)

    def after(self, documents: int) -> Listing:
        """Numbered as if that many documents came before."""
        moved = (
            replace(p, document=replace(p.document, positions=p.document.positions + documents))
            for p in self.passages
        )
        return replace(self, passages=tuple(moved))

    def holds(self, most: int | None) -> bool:
        wanted = self.total if most is None else min(most, self.total)
        return self.source is not None or self.most is None or wanted <= self.most

    def first(self, most: int | None, display: Display) -> list[Any]:
        if self.source is None and not self.holds(most):
            most = self.most
        passages = self.passages if self.source is None else self.source.passages(most)
        return list(islice(chain.from_iterable(p.findings(display) for p in passages), most))

    def texts(self) -> Iterator[str]:
        """All of users' text that the kept findings could show."""
        for passage in self.passages:
            names = (passage.document.value(name, 0) for name in ("ids", "files", "annotators"))
            yield from (str(each) for each in (passage.text, *names) if each is not None)


@dataclass(frozen=True, eq=False)
class Findings:
    """A run's listings by name. `read_again` gives them in full, if the inputs allow that."""

    listings: Mapping[str, Listing]
    display: Display
    read_again: Callable[[], Findings] | None = None
    read_whole: Callable[[], Findings] | None = None

    @cached_property
    def whole(self) -> Findings:
        """The same with their `source`, unless the documents do not fit in memory."""
        return self.read_whole() if self.read_whole else self

    def total(self, name: str) -> int:
        return self.listings[name].total

    def first(self, name: str, most: int | None = None) -> list[Any]:
        found = self if self.listings[name].holds(most) else self._complete
        return found.listings[name].first(most, found.display)

    @cached_property
    def _complete(self) -> Findings:
        return self.read_again() if self.read_again else self
