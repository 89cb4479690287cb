"""A review's items: from a sample of pairs, from an audit, or from annotators' disagreements."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.table import CORRECT, NONE, OUTCOMES, Alignment
from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED, Fragments
from spanwise.examples.descriptions import Context, Error, describe_rows, span_dict
from spanwise.examples.errors import row_keys
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display
from spanwise.run.measure import Batch, Run
from spanwise.stats.stratified import allocate
from spanwise.verdicts.corrections import is_flat
from spanwise.verdicts.sites import Locator, Mark, Origin, Site, Stamp, digest

if TYPE_CHECKING:
    from spanwise.measures.agree.agreement import Agreement
    from spanwise.measures.agree.votes import Disagreement
    from spanwise.measures.audit.report import Audit
    from spanwise.measures.audit.suspects import Suspect

_AROUND = 300
"""How many characters a passage has on either side of its item."""
_SURROGATE = re.compile("[\ud800-\udfff]")

SpanRow = tuple[Corpus, int]

# The standard deviation of a verdict, if about one in fifty of the pairs on which gold and a system
# agree is wrong, and any other could go either way. They set the width only, never the coverage.
_SPREADS = [0.14 if outcome == CORRECT else 0.5 for outcome in range(len(OUTCOMES))]
_NEAR = 200
"""How many rows on either side of an item are searched for spans to draw beside it."""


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


@dataclass(frozen=True)
class Selection:
    """The items that one source gave, in the order in which they are to be judged."""

    stamp: Stamp
    items: Sequence[Item]
    total: int
    """How many there were to choose from."""
    locator: Locator
    labels: Sequence[str]
    """The commonest first."""
    is_flat: bool
    """Whether no spans overlap in the data that the verdicts will correct."""
    signature: str
    notices: Sequence[Notice]
    display: Display


def sampled(size: int, also: Collection[str], batch: Batch, run: Run) -> Selection:
    """Draw `size` pairs at random, from every outcome.

    `also` has the ids of earlier verdicts, which stay in the sample.
    """
    alignment, plan = batch.alignment, batch.plan
    gold, pred, tally = alignment.gold, alignment.pred, plan.tally(alignment)
    has_gold = bool(len(batch.gold.spans))
    source: Origin = "sample" if has_gold else "predictions"
    if has_gold:
        refuse_unlabelled(tally, STRICT)
    keys = row_keys(alignment)
    sizes = np.bincount(alignment.outcome, minlength=len(OUTCOMES)).tolist()
    rows = _chosen(alignment, keys, allocate(sizes, _SPREADS, size), also, plan.options.seed)
    maker, items = ItemMaker(alignment.sides, batch.gold.unit, run.display), []
    agreed = alignment.outcome[: len(gold.spans)] == CORRECT
    is_disputed = np.ones(len(pred.spans), bool)
    is_disputed[alignment.pred_row[alignment.outcome == CORRECT]] = False
    for row, error in zip(rows, describe_rows(alignment, rows, run.display), strict=True):
        doc = int(alignment.doc[row])
        own = [(gold, int(alignment.gold_row[row])), (pred, int(alignment.pred_row[row]))]
        versions = [[each] if each[1] != NONE else [] for each in own]
        item = [*versions[0], *versions[1]]
        in_gold, in_pred = (_near(side, doc, item) for side in (gold, pred))
        beside: dict[int | None, list[SpanRow]] = {
            None: [each for each in in_gold if agreed[each[1]]],
            0: [each for each in in_gold if not agreed[each[1]] and _touches(each, item)],
            1: [each for each in in_pred if is_disputed[each[1]] and _touches(each, item)],
        }
        items.append(
            maker.item(
                error if has_gold else replace(error, kind="predicted"),
                doc,
                list(zip(("gold" if has_gold else "", "predicted"), versions, strict=True)),
                beside,
                key=keys[row],
                population=sizes[alignment.outcome[row]],
            )
        )
    return Selection(
        Stamp.of(source, batch.gold, keys),
        items,
        len(alignment),
        maker.locator,
        _labels(gold, pred),
        is_flat((gold if has_gold else pred).spans),
        plan.sign(tally if has_gold else replace(tally, edition=None), review=source),
        tally_notices(tally, plan.options) if has_gold else tally.notices,
        run.display,
    )


def _chosen(
    alignment: Alignment, keys: list[str], counts: list[int], also: Collection[str], seed: int
) -> list[int]:
    """Rows in random order, so that the items judged so far are a random sample too.

    Each row's lot depends on its key alone. So a larger sample holds a smaller one.
    """
    lots = np.array([int(digest([str(seed), key], 7), 16) for key in keys], np.int64)
    rows = {row for row, key in enumerate(keys) if key in also}
    for outcome, count in enumerate(counts):
        own: Ints = np.flatnonzero(alignment.outcome == outcome)
        rows.update(own[np.argsort(lots[own])[:count]].tolist())
    return sorted(rows, key=lambda row: digest([keys[row], str(seed)], 7))


def suspected(audit: Audit, count: int) -> Selection:
    """Make items of an audit's top suspects."""
    found, display = audit._candidates, audit._display
    gold, proposing = found.sides.gold, audit._proposing
    maker, items = ItemMaker(found.sides, audit._as_read.unit, display), []
    # A document's suspects follow its top one, so that the judge reads the passage once.
    by_document = defaultdict(list)
    for each in audit._corrections[:count]:
        by_document[int(found.spans.doc[(*each.removed, *each.added)[0]])].append(each)
    # PlacedSpan beside one suspect, gold's span would give away whose it is at the next.
    doubted = {found.gold_row[row] for each in audit._corrections[:count] for row in each.removed}
    for doc, correction in ((doc, each) for doc, own in by_document.items() for each in own):
        suspect = audit._describe(correction)
        before = [(gold, int(found.gold_row[row])) for row in correction.removed]
        after = [(proposing, row) for row in correction.added]
        error = _as_error(suspect, suspect.gold, suspect.proposed, suspect.context)
        versions = [("gold", before), ("proposed", after)]
        beside = [each for each in _near(gold, doc, before + after) if each[1] not in doubted]
        items.append(maker.item(error, doc, versions, {None: beside}, evidence=suspect.evidence))
    return Selection(
        Stamp.of("suspects", audit._as_read),
        items,
        len(audit._corrections),
        maker.locator,
        _labels(gold, proposing),
        is_flat(gold.spans),
        audit.signature + "|review:suspects",
        audit.notices,
        display,
    )


def disputed(agreement: Agreement) -> Selection:
    """Make items of the places where annotators disagree."""
    from spanwise.measures.agree.votes import Disputes

    votes, display = agreement._votes, agreement._display
    disputes, corpus = Disputes(votes), votes.sides.gold
    maker, items = ItemMaker(votes.sides, corpus.unit, display), []
    in_dispute = {row for rows in votes.disputes for row in rows.tolist()}
    for key, (rows, _) in disputes.sites.items():
        place = votes.describe(rows, display, agreement._shown)
        first, second = place.versions[:2]
        doc = int(corpus.spans.doc[rows[0]])
        error = _as_error(place, first.spans, second.spans, first.context)
        versions = [
            (", ".join(version.annotators), [(corpus, row) for row in own])
            for version, own in zip(place.versions, votes.versions(rows), strict=True)
        ]
        near = _near(corpus, doc, [(corpus, int(rows[0]))])
        beside = [each for each in near if each[1] not in in_dispute]
        items.append(maker.item(error, doc, versions, {None: beside}, key=key))
    return Selection(
        disputes.stamp,
        items,
        len(items),
        maker.locator,
        _labels(corpus),
        votes.is_flat,
        agreement.signature + "|review:disagreements",
        [*agreement.notices, disputes.notice],
        display,
    )


def _near(corpus: Corpus, doc: int, item: Sequence[SpanRow]) -> list[SpanRow]:
    """A side's other spans around an item."""
    rows, start = corpus.spans.rows_of(doc), item[0][0].spans.start[item[0][1]]
    at = int(np.searchsorted(corpus.spans.start[rows.start : rows.stop], start))
    near = ((corpus, row) for row in rows[max(0, at - _NEAR) : at + _NEAR])
    return [each for each in near if each not in item]


def _touches(span: SpanRow, item: Sequence[SpanRow]) -> bool:
    (start, end), *others = ((c.spans.start[row], c.spans.end[row]) for c, row in (span, *item))
    return any(start < b and a < end for a, b in others)


def _as_error(
    place: Suspect | Disagreement,
    first: Sequence[Span],
    second: Sequence[Span],
    context: Context | None,
) -> Error:
    """Describe a place as if its first version were gold and its second a prediction."""
    return Error(
        place.document,
        _kind(first, second),
        None,
        next(iter(first), None),
        next(iter(second), None),
        place.unit,
        place.file,
        place.line,
        context=context,
    )


def _kind(first: Sequence[Span], second: Sequence[Span]) -> str:
    """The outcome, were the first version gold and the second a prediction."""
    if not (first and second):
        return "missed" if first else "spurious"
    places = [[(each.start, each.end, each.fragments) for each in own] for own in (first, second)]
    if places[0] == places[1]:
        return "label"
    return "boundary" if len({each.label for each in (*first, *second)}) == 1 else "label_boundary"


def _labels(first: Corpus, *others: Corpus) -> list[str]:
    counts = first.spans.label_counts()
    rest = sorted({label for each in others for label in each.labels})
    return list(dict.fromkeys([*sorted(counts, key=lambda label: -counts[label]), *rest]))
