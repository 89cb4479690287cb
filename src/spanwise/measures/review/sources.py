"""Where a review's items come from: a sample of pairs, an audit, or annotators' disagreements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.table import CORRECT, NONE, OUTCOMES, Alignment
from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.notices import Notice
from spanwise.examples.descriptions import Context, Error, describe_rows
from spanwise.examples.rows import row_keys
from spanwise.measures.review.items import Item, ItemMaker, SpanRow
from spanwise.run.display import Display
from spanwise.run.measure import Batch, Run
from spanwise.stats.stratified import allocate
from spanwise.verdicts.corrections import is_flat
from spanwise.verdicts.sites import Locator, Origin, Stamp, digest

if TYPE_CHECKING:
    from spanwise.measures.agree.agreement import Agreement
    from spanwise.measures.agree.votes import Disagreement
    from spanwise.measures.audit.report import Audit
    from spanwise.measures.audit.suspects import Suspect

# The standard deviation of a verdict, if about one in fifty of the pairs on which gold and a system
# agree is wrong, and any other could go either way. They set the width only, never the coverage.
_SPREADS = [0.14 if outcome == CORRECT else 0.5 for outcome in range(len(OUTCOMES))]
_NEAR = 200
"""How many rows on either side of an item are searched for spans to draw beside it."""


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
