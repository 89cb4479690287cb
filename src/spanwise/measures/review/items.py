"""A review's items: from a sample of pairs, from an audit, or from annotators' disagreements."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.table import CORRECT, NONE, OUTCOMES, Alignment
from spanwise.core.arrays import Bools
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED
from spanwise.examples.descriptions import Context, Error, describe_rows, pieces_of, stretch_around
from spanwise.examples.errors import digest, row_keys
from spanwise.examples.passages import DocumentText, Stretch
from spanwise.measures.agree.agreement import Agreement
from spanwise.measures.agree.votes import Disagreement
from spanwise.measures.audit.report import Audit
from spanwise.measures.audit.suspects import Suspect, by_document, describe
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display
from spanwise.run.measure import Batch, Run
from spanwise.stats.stratified import allocate
from spanwise.verdicts.corrections import is_flat
from spanwise.verdicts.sites import Locator, Mark, Origin, Site, Stamp

_AROUND = 300
"""How many characters a passage has on either side of its item."""

# The standard deviation of a verdict, if about one in fifty of the pairs on which gold and a system
# agree is wrong, and any other could go either way. They set the width only, never the coverage.
_SPREADS = [0.14 if outcome == CORRECT else 0.5 for outcome in range(len(OUTCOMES))]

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
        content = super().to_dict()
        versions = zip(content.pop("sources"), content["versions"], strict=True)
        return content | {"versions": [{"source": x, "spans": spans} for x, spans in versions]}


class PlacedSpan(NamedTuple):
    """A span over a passage."""

    mark: Mark
    pieces: Sequence[Stretch]
    """In the passage's characters. A string that is not in the text has none."""


class ItemPassage:
    """The text around an item, which covers the offsets from `first` to `last` of a document."""

    def __init__(
        self, document: DocumentText, doc: int, first: int, last: int, locator: Locator
    ) -> None:
        self._document, self._doc, self._locator = document, doc, locator
        self._first, self._last = first, last
        start, end = stretch_around(document.text, *document.in_characters((first, last)), _AROUND)
        self._start, self._end = start, min(end, document.length)
        self.text, self.has_text = document.part(self._start, self._end), document.is_real
        self.cut = start > 0, end < document.length

    def placed(self, corpus: Corpus, row: int) -> PlacedSpan:
        """One of the document's spans, with its pieces counted from the passage's start."""
        located = (piece for piece in corpus.spans.pieces(row) if piece[0] != UNLOCATED)
        in_text = map(self._document.in_characters, located)
        pieces = [(start - self._start, end - self._start) for start, end in in_text]
        return PlacedSpan(self._locator.mark_of(corpus, row), pieces)

    def spans_near(
        self, corpus: Corpus, is_wanted: Bools, reach: int, own: Collection[SpanRow]
    ) -> list[PlacedSpan]:
        """The passage's wanted spans within `reach` of the item, but for the item's `own`."""
        rows = np.arange(*corpus.spans.doc.searchsorted([self._doc, self._doc + 1]))
        start, end = corpus.spans.start[rows], corpus.spans.end[rows]
        is_near = (start != UNLOCATED) & (start < self._last + reach) & (end > self._first - reach)
        rows = rows[is_wanted[rows] & is_near]
        near = (self.placed(corpus, row) for row in rows.tolist() if (corpus, row) not in own)
        return [x for x in near if x.pieces[0][0] >= 0 and x.pieces[-1][1] <= len(self.text)]

    def offsets(self) -> dict[str, Any]:
        """Its "first" offset as sites count, and where its "tokens" lie if they count those."""
        edges = self._locator.token_edges(self._doc)
        if (starts := self._document.token_starts) is not None:
            edges = starts[:-1], starts[1:] - 1
        if edges is None:
            return {"first": self._start}
        inside = np.flatnonzero((edges[0] >= self._start) & (edges[1] <= self._end))
        tokens = np.column_stack(edges)[inside] - self._start
        return {"first": int(inside[0]) if len(inside) else 0, "tokens": tokens.tolist()}


class Item(NamedTuple):
    """An item as the forms of a review show it."""

    described: ReviewItem
    site: Site
    passage: ItemPassage
    versions: Sequence[Sequence[PlacedSpan]]
    beside: Mapping[int | None, Sequence[PlacedSpan]]
    """Spans that are not in question: those of one version's side, and under None, of all."""


@dataclass
class Selection:
    """The items that one source gave, in the order in which they are to be judged."""

    stamp: Stamp
    sides: Sides
    proposing: Corpus
    """Has the spans that are not gold's."""
    total: int
    """How many items there were to choose from."""
    is_flat: bool
    """Whether no spans overlap in the data that the verdicts will correct."""
    signature: str
    notices: list[Notice]
    display: Display
    populations: Mapping[str, int] = field(default_factory=dict)
    """For a sample, how many items of each kind there are in all."""

    def __post_init__(self) -> None:
        self.items: list[Item] = []
        self.locator = Locator(self.sides.gold, self.stamp.unit)
        self._text_of = cache(partial(DocumentText, self.sides, display=self.display))

    @property
    def labels(self) -> list[str]:
        """Gold's labels, the commonest first, and then the others."""
        counts = self.sides.gold.spans.label_counts()
        return sorted({*counts, *self.proposing.labels}, key=lambda x: (-counts.get(x, 0), x))

    def add(
        self,
        error: Error,
        versions: Sequence[tuple[str, Sequence[SpanRow]]],
        beside: Mapping[int | None, tuple[Corpus, Bools]],
        key: str | None = None,
        evidence: str = "",
    ) -> None:
        """Add an item, and cut its passage. Without a `key`, its site gives its id.

        `versions` has whose each is, and its spans. `beside` says which spans may be drawn with
        them: under None anywhere in the passage, and under a version's index if they touch it.
        """
        own = [each for _, rows in versions for each in rows]
        doc, locator = int(own[0][0].spans.doc[own[0][1]]), self.locator
        spans = tuple(tuple(self.display.span(*each) for each in rows) for _, rows in versions)
        edges = [*chain(*pieces_of(chain(*spans)))] or [0]
        passage = ItemPassage(self._text_of(doc), doc, min(edges), max(edges), locator)
        placed = [[passage.placed(*each) for each in rows] for _, rows in versions]
        is_widened = any(
            each.pieces and locator.pieces(doc, each.mark) != corpus.spans.pieces(row)
            for each, (corpus, row) in zip(placed[1], versions[1][1], strict=True)
        )
        marks = tuple(frozenset(each.mark for each in version) for version in placed)
        site, sources = Site(locator.key(doc), marks, is_widened), tuple(x for x, _ in versions)
        described = ReviewItem(
            **vars(error), id=key or site.key, versions=spans, sources=sources, evidence=evidence
        )
        others = {
            at: passage.spans_near(corpus, is_wanted, _AROUND if at is None else 0, own)
            for at, (corpus, is_wanted) in beside.items()
        }
        self.items.append(Item(described, site, passage, placed, others))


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
    keys, sizes = row_keys(alignment), tally.outcomes()
    selection = Selection(
        Stamp.of(source, batch.gold, keys),
        alignment.sides,
        pred,
        len(alignment),
        is_flat((gold if has_gold else pred).spans),
        plan.sign(tally if has_gold else replace(tally, edition=None), review=source),
        list(tally_notices(tally, plan.options) if has_gold else tally.notices),
        run.display,
        sizes if has_gold else {"predicted": len(alignment)},
    )
    agreed = alignment.outcome[: len(gold.spans)] == CORRECT
    is_wrong = ~np.isin(
        np.arange(len(pred.spans)), alignment.pred_row[alignment.outcome == CORRECT]
    )
    beside = {None: (gold, agreed), 0: (gold, ~agreed), 1: (pred, is_wrong)}
    counts = allocate([*sizes.values()], _SPREADS, size)
    rows = _chosen(alignment, keys, counts, also, plan.options.seed)
    for row, error in zip(rows, describe_rows(alignment, rows, run.display), strict=True):
        in_gold, in_pred = alignment.gold_row.item(row), alignment.pred_row.item(row)
        versions = [
            ("gold" if has_gold else "", [] if in_gold == NONE else [(gold, in_gold)]),
            ("predicted", [] if in_pred == NONE else [(pred, in_pred)]),
        ]
        described = error if has_gold else replace(error, kind="predicted")
        selection.add(described, versions, beside, keys[row])
    return selection


def _chosen(
    alignment: Alignment, keys: list[str], counts: list[int], also: Collection[str], seed: int
) -> list[int]:
    """Rows in random order, so that the items judged so far are a random sample too.

    Each row's lot depends on its key alone. So a larger sample holds a smaller one.
    """
    lots = np.array([int(digest([str(seed), key], 7), 16) for key in keys], np.int64)
    rows = {row for row, key in enumerate(keys) if key in also}
    for outcome, count in enumerate(counts):
        own = np.flatnonzero(alignment.outcome == outcome)
        rows.update(own[np.argsort(lots[own])[:count]].tolist())
    return sorted(rows, key=lambda row: digest([keys[row], str(seed)], 7))


def suspected(audit: Audit, count: int) -> Selection:
    """Make items of an audit's top suspects."""
    found, top, gold = audit._candidates, audit._corrections[:count], audit._candidates.sides.gold
    selection = Selection(
        Stamp.of("suspects", audit._as_read),
        found.sides,
        found.corpus,
        len(audit._corrections),
        is_flat(gold.spans),
        audit.signature + "|review:suspects",
        list(audit.notices),
        audit._display,
    )
    # Drawn beside one suspect, gold's span would give away whose it is at the next.
    doubted = [found.gold_row[row] for each in top for row in each.removed]
    is_trusted = ~np.isin(np.arange(len(gold.spans)), doubted)
    # A document's suspects follow its top one, so that the judge reads the passage once.
    for each in (each for own in by_document(top, found.spans).values() for each in own):
        suspect = describe(each, found, audit._display)
        error = _as_error(suspect, suspect.gold, suspect.proposed, suspect.context)
        versions = [
            ("gold", [(gold, found.gold_row.item(row)) for row in each.removed]),
            ("proposed", [(found.corpus, row) for row in each.added]),
        ]
        selection.add(error, versions, {None: (gold, is_trusted)}, evidence=suspect.evidence)
    return selection


def disputed(agreement: Agreement) -> Selection:
    """Make items of the places where annotators disagree."""
    votes, corpus = agreement._votes, agreement._votes.sides.gold
    summary = f"{how_many('disagreement')} over strings that are not in the text cannot be judged."
    left_out = Notice("not_reviewed", len(votes.disputes) - len(votes.to_judge), summary)
    selection = Selection(
        votes.stamp(),
        votes.sides,
        corpus,
        len(votes.to_judge),
        votes.is_flat,
        agreement.signature + "|review:disagreements",
        [*agreement.notices, left_out],
        agreement._display,
    )
    is_agreed = votes.marked.sum(axis=0) >= votes.voters
    for key, rows in votes.to_judge.items():
        place = votes.describe(rows, agreement._display)
        first, second = place.versions[:2]
        versions = [
            (", ".join(holders), [(corpus, row) for row in own])
            for own, holders in votes.versions(rows).items()
        ]
        error = _as_error(place, first.spans, second.spans, first.context)
        selection.add(error, versions, {None: (corpus, is_agreed)}, key)
    return selection


def _as_error(
    place: Suspect | Disagreement,
    first: Sequence[Span],
    second: Sequence[Span],
    context: Context | None,
) -> Error:
    """Describe a place as if its first version were gold and its second a prediction."""
    edges = [[(each.start, each.end, each.fragments) for each in own] for own in (first, second)]
    if not (first and second):
        kind = "missed" if first else "spurious"
    elif edges[0] == edges[1]:
        kind = "label"
    else:
        kind = "boundary" if len({x.label for x in (*first, *second)}) == 1 else "label_boundary"
    spans = next(iter(first), None), next(iter(second), None)
    return Error(
        place.document, kind, None, *spans, place.unit, place.file, place.line, context=context
    )
