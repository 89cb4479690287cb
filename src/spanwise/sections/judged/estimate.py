"""Precision, recall and F1 as a person's verdicts on a sample make them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from spanwise.align.scores import Interval
from spanwise.align.table import (
    BOUNDARY,
    CORRECT,
    LABEL,
    LABEL_BOUNDARY,
    MISSED,
    NONE,
    OUTCOMES,
    SPURIOUS,
    Alignment,
    align,
)
from spanwise.core.arrays import Bools, Floats, Ints, Objects
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import Fields
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.examples.causes import boundary_causes
from spanwise.examples.errors import row_keys
from spanwise.render.figures import percent
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display
from spanwise.stats.estimates import share_interval
from spanwise.stats.stratified import between_units, estimated_totals, possible_totals
from spanwise.stats.units import Units
from spanwise.verdicts.corrections import Corrected
from spanwise.verdicts.sites import Locator, Mark, Stamp
from spanwise.verdicts.verdicts import Verdict, Verdicts

# What a verdict makes of a pair: a right prediction, an entity that was not found, or nothing.
FOUND, NOT_FOUND, _NOTHING = range(3)
_AS_GOLD_SAYS = np.array([FOUND, *[NOT_FOUND] * 4, _NOTHING])
_WORST = np.full(len(OUTCOMES), NOT_FOUND)
_BEST = np.where(np.arange(len(OUTCOMES)) == MISSED, _NOTHING, FOUND)


@dataclass(frozen=True)
class Judged(Fields):
    """What verdicts say of a system. A figure that they cannot give is nan, and its interval None.

    `source` is "sample", "predictions" (a sample with no gold) or "suspects". The intervals allow
    for the sample of documents and for the sample of items. `interval` is that of `f1`.
    """

    source: str
    items: int
    judged: int
    unsure: int
    precision: float = math.nan
    recall: float = math.nan
    f1: float = math.nan
    precision_interval: Interval | None = None
    recall_interval: Interval | None = None
    interval: Interval | None = None
    outcomes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each outcome its `pairs`, how many were `judged`, and how many of those `overturned`."""
    near_misses: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each cause: how many were `judged`, `accepted`, and of those, `either` would do."""
    corrected: Mapping[str, float] | None = None
    """For suspects: the `changes`, and the strict `precision`, `recall` and `f1` after them."""


class Rulings(NamedTuple):
    """What the verdicts made of each row of an alignment."""

    choice: Objects
    """Empty where there is no verdict."""
    fate: Ints
    """`FOUND`, `NOT_FOUND` or `_NOTHING`; `NONE` without a verdict, or if the judge was unsure."""
    is_overturned: Bools
    near_miss: Objects
    """The cause that a decided near miss counts under, and empty for other rows."""


@dataclass(frozen=True, eq=False)
class Judgement:
    """The `judged` figures and what lies behind them: rulings by row, or else a corrected gold."""

    judged: Judged
    notices: Sequence[Notice]
    alignment: Alignment
    rulings: Rulings | None = None
    corrected: tuple[Corrected, Alignment] | None = None


def without_spans(pred: Corpus) -> Corpus:
    """What stands in for gold where there is none: the predictions' documents, bare."""
    return replace(pred.without_spans(), unannotated=pred.unannotated, provenance={}, edition=None)


def judge(
    verdicts: Verdicts, as_read: Corpus, alignment: Alignment, units: Units, display: Display
) -> Judgement:
    """Work out what the verdicts say of a system.

    `as_read` is gold before pairing and conventions.
    """
    source, choices = verdicts.stamp.source, Counter(each.choice for each in verdicts.items)
    if source == "disagreements":
        raise InputError(
            "these verdicts settle annotators' disagreements, and say nothing of a system",
            "Give them to spanwise agree with --majority, and score against what that writes.",
            verdicts.where,
        )
    keys = None if source == "suspects" else row_keys(alignment)
    verdicts.require(Stamp.of(source, as_read, keys))
    locator = Locator(alignment.gold, verdicts.stamp.unit)
    verdicts = verdicts.placed(locator)
    decided = sum(each.accepted is not None for each in verdicts.items)
    if not decided:
        raise InputError(
            "no item has a verdict yet, or only the verdict unsure",
            "Fill in the column verdict, or judge on the page and press Save.",
            verdicts.where,
        )
    counts = Judged(source, len(verdicts.items), decided, choices["unsure"])
    if keys is None:
        return _after_corrections(counts, verdicts, alignment, display)
    row_of = {key: row for row, key in enumerate(keys)}
    verdicts.require_ids(row_of)
    by_row = {row_of[each.id]: each for each in verdicts.items if each.choice}
    rulings = _rulings(by_row, alignment, locator)
    judged, notices = _estimate(counts, rulings, alignment, units, display.options)
    return Judgement(judged, [*verdicts.notices, *notices], alignment, rulings)


def _after_corrections(
    counts: Judged, verdicts: Verdicts, alignment: Alignment, display: Display
) -> Judgement:
    """Score strictly on gold as verdicts on suspects correct it."""
    labels = display.options.labels
    corrected = Corrected(replace(alignment.gold, notices=()), replace(verdicts, notices=()))
    spans, pred = corrected.corpus.spans, alignment.pred
    spans = spans if labels is None else spans.take(spans.has_label(labels))
    names = tuple(sorted({*spans.labels, *pred.spans.labels}))
    sides = replace(
        alignment.sides,
        gold=corrected.corpus.with_spans(spans.with_labels(names)),
        pred=pred.with_spans(pred.spans.with_labels(names)),
    )
    realigned = align(sides)
    found = int(np.count_nonzero(realigned.outcome == CORRECT))
    figures = _figures(np.array([found, len(spans) - found, 0]), len(pred.spans)).tolist()
    after = dict(zip(("precision", "recall", "f1"), figures, strict=True))
    after["changes"] = len(corrected.changes(display))
    judged = replace(counts, corrected=after)
    return Judgement(judged, corrected.corpus.notices, alignment, corrected=(corrected, realigned))


def _rulings(verdicts: Mapping[int, Verdict], alignment: Alignment, locator: Locator) -> Rulings:
    """Find what each verdict makes of its pair. The verdicts are by row of the alignment."""
    outcome, causes = alignment.outcome, boundary_causes(alignment)
    choice, near_miss = np.full((2, len(alignment)), "", object)
    fate, counted = np.full(len(alignment), NONE), set[tuple[int, Mark]]()
    for row, verdict in sorted(verdicts.items()):
        choice[row] = verdict.choice
        if verdict.choice == "unsure":
            continue
        fate[row] = _fate(verdict, outcome[row], int(alignment.doc[row]), locator, counted)
        if outcome[row] in (LABEL, BOUNDARY, LABEL_BOUNDARY):
            near_miss[row] = causes[row] if outcome[row] == BOUNDARY else OUTCOMES[outcome[row]]
    is_error_of_prediction = ~np.isin(outcome, (CORRECT, MISSED))
    differs = np.where(is_error_of_prediction, fate == FOUND, fate != _AS_GOLD_SAYS[outcome])
    return Rulings(choice, fate, differs & (fate != NONE), near_miss)


def _near_misses(rulings: Rulings) -> dict[str, dict[str, int]]:
    """The counts of `Judged.near_misses`."""
    counts = {}
    for cause in sorted(set(rulings.near_miss) - {""}):
        own = rulings.near_miss == cause
        rows = {
            "judged": own,
            "accepted": rulings.fate == FOUND,
            "either": rulings.choice == "both",
        }
        counts[cause] = {name: int(np.sum(own & each)) for name, each in rows.items()}
    return counts


def _estimate(
    counts: Judged,
    rulings: Rulings,
    alignment: Alignment,
    units: Units,
    options: Options,
) -> tuple[Judged, list[Notice]]:
    """Estimate the scores from the rulings on a sample."""
    has_gold, predictions = counts.source == "sample", len(alignment.pred.spans)

    def by_outcome(rows: Bools) -> Ints:
        return np.bincount(alignment.outcome[rows], minlength=len(OUTCOMES))

    sizes = np.bincount(alignment.outcome, minlength=len(OUTCOMES))
    seen = np.column_stack([by_outcome(rulings.fate == x) for x in (FOUND, NOT_FOUND, _NOTHING)])
    unsure, overturned = by_outcome(rulings.choice == "unsure"), by_outcome(rulings.is_overturned)

    def point(table: Ints) -> list[float]:
        figures = _figures(estimated_totals(table, sizes, _AS_GOLD_SAYS), predictions).tolist()
        return figures if has_gold else [figures[0], math.nan, math.nan]

    tail = (1 - options.confidence) / 2
    low, high = (
        _quantiles(_figures(possible_totals(seen, sizes, leaning, options.seed), predictions), at)
        for leaning, at in ((_WORST, tail), (_BEST, 1 - tail))
    )
    of_documents = _intervals_over_units(rulings, seen, alignment, units, options.confidence)
    figures = point(seen)
    intervals = list(map(_combined, figures, zip(low, high, strict=True), of_documents))
    table = np.column_stack([sizes, seen.sum(axis=1), overturned]).tolist()
    judged = replace(
        counts,
        precision=figures[0],
        recall=figures[1],
        f1=figures[2],
        precision_interval=intervals[0],
        recall_interval=intervals[1],
        interval=intervals[2],
        outcomes={
            name: {"pairs": pairs, "judged": decided, "overturned": changed}
            for name, (pairs, decided, changed) in zip(OUTCOMES, table, strict=True)
            if pairs and has_gold
        },
        near_misses=_near_misses(rulings),
    )
    worst, best = (point(seen + np.eye(3)[each] * unsure[:, None])[0] for each in (_WORST, _BEST))
    unseen = np.flatnonzero((sizes > 0) & (seen.sum(axis=1) == 0))
    of_unsure = Notice(
        "verdicts_unsure",
        counts.unsure,
        f"The estimate leaves out {how_many('verdict')} of unsure.",
        f"Were they all wrong or all right, precision would be {percent(worst)} or "
        f"{percent(best)}.",
    )
    of_unseen = Notice(
        "outcomes_not_judged",
        len(unseen),
        f"The estimate takes gold's word on {how_many('outcome')} with no item judged: "
        f"{', '.join(OUTCOME_NAMES[OUTCOMES[at]] for at in unseen)}.",
        "The intervals allow for any verdicts on them.",
        level="warning",
    )
    return judged, [of_unsure, of_unseen]


def _intervals_over_units(
    rulings: Rulings, seen: Ints, alignment: Alignment, units: Units, confidence: float
) -> list[Interval]:
    """The intervals that precision, recall and F1 would have if every item had been judged."""
    outcome = alignment.outcome.astype(np.int64)
    shares = np.array(
        [estimated_totals(seen, one, _AS_GOLD_SAYS) for one in np.eye(len(seen), dtype=int)]
    )
    is_seen = rulings.fate != NONE
    fates = np.where(is_seen[:, None], np.eye(3)[rulings.fate], shares[outcome])
    found, predicted = fates[:, FOUND], (outcome != MISSED).astype(float)
    entities, unit = found + fates[:, NOT_FOUND], units.number[alignment.doc]
    with np.errstate(invalid="ignore", divide="ignore"):
        ends = [
            share_interval(between_units(found, size, outcome, is_seen, unit), confidence)
            for size in (predicted, entities, (predicted + entities) / 2)
        ]
    return [(float(low), float(high)) for low, high in ends]


def _combined(value: float, of_items: Interval, of_documents: Interval) -> Interval | None:
    """One interval for two independent sources of doubt, whose reaches add as squares."""
    if math.isnan(value) or math.isnan(of_documents[0]):
        return None
    below = math.hypot(max(value - of_items[0], 0), max(value - of_documents[0], 0))
    above = math.hypot(max(of_items[1] - value, 0), max(of_documents[1] - value, 0))
    return max(value - below, 0), min(value + above, 1)


def _fate(
    verdict: Verdict, outcome: int, doc: int, locator: Locator, counted: set[tuple[int, Mark]]
) -> int:
    """Say whether a verdict makes a pair `FOUND`, `NOT_FOUND` or neither.

    `counted` gathers the corrections, so that an entity counts once whoever else has it.
    """
    is_accepted = verdict.choice in ("predicted", "both")
    if (is_accepted and outcome != MISSED) or (verdict.choice == "gold" and outcome == CORRECT):
        return FOUND
    if verdict.correction:
        elsewhere = set(locator.marks(doc).values()) - verdict.site.versions[0]
        new = {(doc, mark) for mark in verdict.correction - elsewhere} - counted
        counted |= new
        return NOT_FOUND if new else _NOTHING
    return NOT_FOUND if verdict.choice in ("gold", "both") and outcome != SPURIOUS else _NOTHING


def _figures(totals: Floats, predictions: int) -> Floats:
    """Precision, recall and F1, along a first axis."""
    found, entities = totals[..., FOUND], totals[..., FOUND] + totals[..., NOT_FOUND]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array(
            [found / predictions, found / entities, 2 * found / (predictions + entities)]
        )


def _quantiles(draws: Floats, share: float) -> list[float]:
    """A draw in which a figure is undefined counts as the extreme on this side."""
    filled = np.nan_to_num(draws, nan=round(share))
    return np.quantile(filled, share, axis=1, method="inverted_cdf").tolist()
