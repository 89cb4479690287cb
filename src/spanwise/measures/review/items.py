"""One item of a review: what users see of it, and the passage that it is drawn over."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from spanwise.core.arrays import bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.spans import UNLOCATED, Fragments
from spanwise.examples.descriptions import Error, span_dict
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display
from spanwise.verdicts.sites import Locator, Mark, Site

_AROUND = 300
"""How many characters a passage has on either side of its item."""
_SURROGATE = re.compile("[\ud800-\udfff]")

SpanRow = tuple[Corpus, int]


@dataclass(frozen=True, kw_only=True)
class ReviewItem(Error):
    """A place for a person to judge. It has the fields of `Error`, and `kind` may be "correct".

    `gold` and `predicted` are the first spans of the first two `versions`.
    """

    id: str
    versions: tuple[tuple[Span, ...], ...]
    sources: tuple[str, ...]
    """Whose each version is."""
    evidence: str = ""

    def to_dict(self) -> dict[str, Any]:
        versions = [
            {"source": source, "spans": list(map(span_dict, spans))}
            for source, spans in zip(self.sources, self.versions, strict=True)
        ]
        return {"id": self.id, **super().to_dict(), "versions": versions, "evidence": self.evidence}


class PlacedSpan(NamedTuple):
    """A span over a passage."""

    mark: Mark
    pieces: Fragments
    """In the passage's characters."""
    text: str


@dataclass(frozen=True)
class Excerpt:
    text: str
    has_text: bool
    """If not, `text` stands in for it: a number for each token, or a dot for each character."""
    cut: tuple[bool, bool]
    first: int
    """The offset at which it starts, in the unit of sites."""
    tokens: list[tuple[int, int]] | None
    """Where the tokens lie in `text`, if sites count those."""

    def offsets(self) -> dict[str, Any]:
        return {"first": self.first} | ({} if self.tokens is None else {"tokens": self.tokens})


@dataclass(frozen=True)
class Item:
    described: ReviewItem
    site: Site
    passage: Excerpt
    versions: Sequence[Sequence[PlacedSpan]]
    beside: Mapping[int | None, Sequence[PlacedSpan]]
    """Spans that are not in question: those of one version's side, and under None, of all."""
    population: int | None
    """For a sample, how many items of this kind there are in all."""


class ItemMaker:
    """Makes items on the documents of `sides`, whose gold was read in `unit`."""

    def __init__(self, sides: Sides, unit: str, display: Display) -> None:
        self.locator = Locator(sides.gold, unit)
        self._sides, self._display = sides, display
        self._document = cache(self._read)

    def item(
        self,
        error: Error,
        doc: int,
        versions: Sequence[tuple[str, Sequence[SpanRow]]],
        beside: Mapping[int | None, Sequence[SpanRow]],
        *,
        key: str | None = None,
        evidence: str = "",
        population: int | None = None,
    ) -> Item:
        """Make an item, and cut its passage.

        `versions` has whose each is, and its spans. Without a `key`, the site gives the id.
        """
        locator, display = self.locator, self._display
        text, has_text, tokens = self._document(doc)
        in_tokens = self._sides.gold.unit == "token"

        def in_text(corpus: Corpus, row: int) -> Fragments:
            pieces = tuple(each for each in corpus.spans.pieces(row) if each[0] != UNLOCATED)
            if in_tokens and tokens is not None:
                return tuple((tokens[a][0], tokens[b - 1][1]) for a, b in pieces)
            return pieces

        edges = [x for _, own in versions for each in own for p in in_text(*each) for x in p]
        start, end = _window(text, min(edges, default=0), max(edges, default=0), tokens)

        def drawn(spans: Sequence[SpanRow]) -> list[PlacedSpan]:
            return [
                PlacedSpan(
                    locator.mark_of(corpus, row),
                    tuple((a - start, b - start) for a, b in pieces),
                    display.span(corpus, row).text or "",
                )
                for corpus, row in spans
                for pieces in [in_text(corpus, row)]
                if all(start <= a and b <= end for a, b in pieces)
            ]

        shown = [drawn(own) for _, own in versions]
        site = Site(
            locator.key(doc),
            tuple(frozenset(each.mark for each in own) for own in shown),
            any(
                locator.pieces(doc, each.mark) != corpus.spans.pieces(row)
                for each, (corpus, row) in zip(shown[1], versions[1][1], strict=True)
                if each.pieces
            ),
        )
        inside = _tokens_in(tokens or (), start, end)
        passage = Excerpt(
            _SURROGATE.sub("\ufffd", text[start:end]),
            has_text,
            (start > 0, end < len(text)),
            start if tokens is None else min(inside, default=0),
            tokens and [(tokens[at][0] - start, tokens[at][1] - start) for at in inside],
        )
        described = ReviewItem(
            **vars(error),
            id=key or site.key,
            versions=tuple(tuple(display.span(*each) for each in own) for _, own in versions),
            sources=tuple(source for source, _ in versions),
            evidence=evidence,
        )
        others = {side: [x for x in drawn(own) if x.pieces] for side, own in beside.items()}
        return Item(described, site, passage, shown, others, population)

    def _read(self, doc: int) -> tuple[str, bool, list[tuple[int, int]] | None]:
        """The text as it may be shown, whether it is real, and the tokens that sites count."""
        gold, pred = self._sides.gold, self._sides.pred
        text, length = self._display.text(self._sides, doc), self.locator.length(doc)
        if gold.unit == "token":
            words = (text is not None and gold.words(doc)) or list(map(str, range(length or 0)))
            starts = bounds_of([len(word) + 1 for word in words]).tolist()
            tokens = [(at, at + len(word)) for at, word in zip(starts, words, strict=False)]
            return text or " ".join(words), text is not None, tokens
        edges = self.locator.token_edges(doc)
        ends = (side.spans.end[side.spans.rows_of(doc)] for side in (gold, pred))
        size = len(gold.text(doc) or "") or max(int(each.max(initial=0)) for each in ends)
        return (
            "·" * size if text is None else text,
            text is not None,
            edges and list(zip(edges[0].tolist(), edges[1].tolist(), strict=True)),
        )


def _tokens_in(tokens: Sequence[tuple[int, int]], start: int, end: int) -> range:
    first = bisect_left(tokens, start, key=lambda token: token[0])
    return range(first, bisect_right(tokens, end, key=lambda token: token[1]))


def _window(
    text: str, first: int, last: int, tokens: Sequence[tuple[int, int]] | None
) -> tuple[int, int]:
    """The stretch to show around an item, cut between tokens or words."""
    start, end = max(0, first - _AROUND), min(len(text), last + _AROUND)
    if tokens is not None:
        inside = _tokens_in(tokens, start, end)
        if inside:
            return start and min(tokens[inside[0]][0], first), max(tokens[inside[-1]][1], last)
    if start and (space := text.find(" ", start, first - _AROUND // 2)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", last + _AROUND // 2, end)) >= 0:
        end = space
    return start, end
