"""Precision, recall and F1 as a person's verdicts on a sample make them."""

from __future__ import annotations

import math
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
from spanwise.prepare.steps import with_same_labels
from spanwise.prepare.versions import choose_versions, with_versions
from spanwise.render.figures import percent
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display
from spanwise.stats.estimates import share_interval
from spanwise.stats.stratified import between_units, estimated_totals, possible_totals
from spanwise.stats.units import Units
from spanwise.verdicts.allowances import on_scored_versions, with_both_allowed
from spanwise.verdicts.corrections import Corrected
from spanwise.verdicts.sites import Locator, Mark, Stamp
from spanwise.verdicts.verdicts import Verdict, Verdicts

_FATES = FOUND, NOT_FOUND, NO_ENTITY, LEFT_OUT = range(4)
"""What a verdict makes of a pair: a right prediction, an entity that was not found, neither, or a
prediction of an optional span, which counts for nothing."""

# For each outcome, the fate that it has if gold is right, at worst and at best.
_AS_GOLD_SAYS = np.array([FOUND, NOT_FOUND, NOT_FOUND, NOT_FOUND, NOT_FOUND, NO_ENTITY])
_WORST = np.full(len(OUTCOMES), NOT_FOUND)
_BEST = np.where(np.arange(len(OUTCOMES)) == MISSED, NO_ENTITY, FOUND)
_RATIOS = ("precision", "recall", "f1")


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
    """One of `_FATES`; `NONE` without a verdict, or if the judge was unsure."""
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
    """The predictions' documents without their spans, to stand in for gold where there is none."""
    return replace(pred.without_spans(), unannotated=pred.unannotated, provenance={}, edition=None)


def judge(
    verdicts: Verdicts, as_read: Corpus, alignment: Alignment, units: Units, display: Display
) -> Judgement:
    """Work out what the verdicts say of a system.

    `as_read` is gold before pairing and conventions.
    """
    source = verdicts.stamp.source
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
    decided = sum(verdict.accepted is not None for verdict in verdicts.items)
    if not decided:
        raise InputError(
            "no item has a verdict yet, or only the verdict unsure",
            "Fill in the column verdict, or judge on the page and press Save.",
            verdicts.where,
        )
    unsure = sum(verdict.choice == "unsure" for verdict in verdicts.items)
    counts = Judged(source, len(verdicts.items), decided, unsure)
    if keys is None:
        return _after_corrections(counts, verdicts, alignment, display)
    row_of = {key: row for row, key in enumerate(keys)}
    verdicts.require_ids(row_of)
    by_row = {row_of[verdict.id]: verdict for verdict in verdicts.items if verdict.choice}
    rulings = _rulings(by_row, alignment, locator, has_gold=source == "sample")
    sample = _Sample(rulings, alignment)
    judged = sample.estimate(counts, units, display.options)
    return Judgement(judged, [*verdicts.notices, *sample.notices()], alignment, rulings)


def _after_corrections(
    counts: Judged, verdicts: Verdicts, alignment: Alignment, display: Display
) -> Judgement:
    """Correct gold by the verdicts on suspects, and score strictly against the corrected gold."""
    labels = display.options.labels
    verdicts = on_scored_versions(replace(verdicts, notices=()), alignment.gold)
    corrected = Corrected(replace(alignment.gold, notices=()), verdicts)
    gold = with_versions(with_both_allowed(corrected.corpus, verdicts, can_hold=True))
    gold, pred = choose_versions(*with_same_labels(gold, alignment.pred), display.options)
    spans = gold.spans
    spans = spans if labels is None else spans.take(spans.has_label(labels))
    gold, pred = gold.with_spans(spans.sorted()), pred.with_spans(pred.spans.sorted())
    realigned = align(replace(alignment.sides, gold=gold, pred=pred))
    found = int(np.count_nonzero(realigned.outcome == CORRECT))
    fates = np.array([found, len(spans) - found, 0, 0])
    after = dict(zip(_RATIOS, _ratios(fates, len(pred.spans)).tolist(), strict=True))
    after["changes"] = len(corrected.changes(display))
    judged = replace(counts, corrected=after)
    return Judgement(judged, corrected.corpus.notices, alignment, corrected=(corrected, realigned))


def _rulings(
    verdicts: Mapping[int, Verdict], alignment: Alignment, locator: Locator, has_gold: bool
) -> Rulings:
    """Find what each verdict makes of its pair. The verdicts are by row of the alignment."""
    outcome, causes = alignment.outcome, boundary_causes(alignment)
    choice, near_miss = np.full((2, len(alignment)), "", object)
    fate, counted = np.full(len(alignment), NONE), set[tuple[int, Mark]]()
    for row, verdict in sorted(verdicts.items()):
        choice[row] = verdict.choice
        if verdict.choice == "unsure":
            continue
        fate[row] = _fate(verdict, outcome[row], int(alignment.doc[row]), locator, counted)
        if has_gold and verdict.choice == "both" and outcome[row] in (MISSED, SPURIOUS):
            # The span is optional, as `convert` would write it.
            fate[row] = NO_ENTITY if outcome[row] == MISSED else LEFT_OUT
        if outcome[row] in (LABEL, BOUNDARY, LABEL_BOUNDARY):
            near_miss[row] = causes[row] if outcome[row] == BOUNDARY else OUTCOMES[outcome[row]]
    is_error_of_prediction = ~np.isin(outcome, (CORRECT, MISSED))
    # A wrong prediction stays wrong unless it is accepted, whatever the verdict makes of gold.
    differs_from_gold = np.where(
        is_error_of_prediction, np.isin(fate, (FOUND, LEFT_OUT)), fate != _AS_GOLD_SAYS[outcome]
    )
    return Rulings(choice, fate, differs_from_gold & (fate != NONE), near_miss)


def _near_misses(rulings: Rulings) -> dict[str, dict[str, int]]:
    """Count the near misses of each cause that were judged, accepted, and right either way."""
    counts = {}
    for cause in sorted(set(rulings.near_miss) - {""}):
        has_cause = rulings.near_miss == cause
        counts[cause] = {
            "judged": int(np.sum(has_cause)),
            "accepted": int(np.sum(has_cause & (rulings.fate == FOUND))),
            "either": int(np.sum(has_cause & (rulings.choice == "both"))),
        }
    return counts


class _Sample:
    """The judged pairs, as a sample of all pairs that was drawn outcome by outcome."""

    def __init__(self, rulings: Rulings, alignment: Alignment) -> None:
        self._rulings, self._alignment = rulings, alignment
        self._predictions = len(alignment.pred.spans)
        self._pairs = np.bincount(alignment.outcome, minlength=len(OUTCOMES))
        """How many pairs have each outcome."""
        self._seen = np.column_stack([self._by_outcome(rulings.fate == fate) for fate in _FATES])
        """Outcomes by fates: how many pairs were judged so."""

    def _by_outcome(self, rows: Bools) -> Ints:
        """Count these rows of the alignment by outcome."""
        return np.bincount(self._alignment.outcome[rows], minlength=len(OUTCOMES))

    def _ratios_from(self, seen: Ints) -> list[float]:
        """Estimate precision, recall and F1 from a table of outcomes by fates."""
        fates = estimated_totals(seen, self._pairs, _AS_GOLD_SAYS)
        return _ratios(fates, self._predictions).tolist()

    def estimate(self, counts: Judged, units: Units, options: Options) -> Judged:
        """Add the estimated scores and their intervals to the counts of the verdicts."""
        has_gold = counts.source == "sample"
        precision, recall, f1 = self._ratios_from(self._seen)
        if not has_gold:
            recall = f1 = math.nan
        of_items = self._intervals_over_items(options)
        of_units = self._intervals_over_units(units, options.confidence)
        precision_interval, recall_interval, f1_interval = map(
            _combined, (precision, recall, f1), of_items, of_units
        )
        return replace(
            counts,
            precision=precision,
            recall=recall,
            f1=f1,
            precision_interval=precision_interval,
            recall_interval=recall_interval,
            interval=f1_interval,
            outcomes=self._outcomes() if has_gold else {},
            near_misses=_near_misses(self._rulings),
        )

    def _outcomes(self) -> dict[str, dict[str, int]]:
        """Count the pairs of each outcome that occurs, and those judged and overturned."""
        overturned = self._by_outcome(self._rulings.is_overturned)
        table = np.column_stack([self._pairs, self._seen.sum(axis=1), overturned]).tolist()
        return {
            name: {"pairs": pairs, "judged": judged, "overturned": changed}
            for name, (pairs, judged, changed) in zip(OUTCOMES, table, strict=True)
            if pairs
        }

    def _intervals_over_items(self, options: Options) -> list[Interval]:
        """The intervals of precision, recall and F1 that allow for the pairs that nobody judged."""

        def ends(leaning: Ints, share: float) -> list[float]:
            fates = possible_totals(self._seen, self._pairs, leaning, options.seed)
            return _quantiles(_ratios(fates, self._predictions), share)

        tail = (1 - options.confidence) / 2
        return list(zip(ends(_WORST, tail), ends(_BEST, 1 - tail), strict=True))

    def _intervals_over_units(self, units: Units, confidence: float) -> list[Interval]:
        """The intervals that precision, recall and F1 would have if every pair had been judged."""
        outcome, fate = self._alignment.outcome.astype(np.int64), self._rulings.fate
        one_pair_each = np.eye(len(OUTCOMES), dtype=int)
        expected = np.array([estimated_totals(self._seen, x, _AS_GOLD_SAYS) for x in one_pair_each])
        # Pairs by fates. A pair that was not judged has the shares that its outcome has.
        is_seen = fate != NONE
        fates = np.where(is_seen[:, None], np.eye(len(_FATES))[fate], expected[outcome])
        found, predicted = fates[:, FOUND], (outcome != MISSED) - fates[:, LEFT_OUT]
        entities, unit = found + fates[:, NOT_FOUND], units.number[self._alignment.doc]
        with np.errstate(invalid="ignore", divide="ignore"):
            ends = [
                share_interval(between_units(found, size, outcome, is_seen, unit), confidence)
                for size in (predicted, entities, (predicted + entities) / 2)
            ]
        return [(float(low), float(high)) for low, high in ends]

    def notices(self) -> list[Notice]:
        """Say what the estimate lacks: verdicts of unsure, and outcomes that nobody judged."""
        unsure = self._by_outcome(self._rulings.choice == "unsure")

        def precision_if(fates: Ints) -> str:
            settled = self._seen + np.eye(len(_FATES))[fates] * unsure[:, None]
            precision, _, _ = self._ratios_from(settled)
            return percent(precision)

        unseen = np.flatnonzero((self._pairs > 0) & (self._seen.sum(axis=1) == 0))
        return [
            Notice(
                "verdicts_unsure",
                int(unsure.sum()),
                f"The estimate leaves out {how_many('verdict')} of unsure.",
                f"Were they all wrong or all right, precision would be {precision_if(_WORST)} or "
                f"{precision_if(_BEST)}.",
            ),
            Notice(
                "outcomes_not_judged",
                len(unseen),
                f"The estimate takes gold's word on {how_many('outcome')} with no item judged: "
                f"{', '.join(OUTCOME_NAMES[OUTCOMES[at]] for at in unseen)}.",
                "The intervals allow for any verdicts on them.",
                level="warning",
            ),
        ]


def _combined(value: float, of_items: Interval, of_documents: Interval) -> Interval | None:
    """Join two independent intervals of a value. Their reaches add as squares."""
    (item_low, item_high), (document_low, document_high) = of_items, of_documents
    if math.isnan(value) or math.isnan(document_low):
        return None
    below = math.hypot(max(value - item_low, 0), max(value - document_low, 0))
    above = math.hypot(max(item_high - value, 0), max(document_high - value, 0))
    return max(value - below, 0), min(value + above, 1)


def _fate(
    verdict: Verdict, outcome: int, doc: int, locator: Locator, counted: set[tuple[int, Mark]]
) -> int:
    """Say whether a verdict makes a pair `FOUND`, `NOT_FOUND` or `NO_ENTITY`.

    `counted` gathers the corrections, so that an entity counts once however many verdicts draw it.
    """
    accepts_prediction = verdict.choice in ("predicted", "both") and outcome != MISSED
    accepts_gold = verdict.choice in ("gold", "both") and outcome != SPURIOUS
    if accepts_prediction or (accepts_gold and outcome == CORRECT):
        return FOUND
    if verdict.correction:
        gold_here, *_ = verdict.site.versions
        gold_elsewhere = set(locator.marks(doc).values()) - gold_here
        new = {(doc, mark) for mark in verdict.correction - gold_elsewhere} - counted
        counted |= new
        return NOT_FOUND if new else NO_ENTITY
    return NOT_FOUND if accepts_gold else NO_ENTITY


def _ratios(fates: Floats, predictions: int) -> Floats:
    """Work out precision, recall and F1, along the first axis, from counts by fate on the last."""
    found, entities = fates[..., FOUND], fates[..., FOUND] + fates[..., NOT_FOUND]
    counted = predictions - fates[..., LEFT_OUT]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array([found / counted, found / entities, 2 * found / (counted + entities)])


def _quantiles(draws: Floats, share: float) -> list[float]:
    """Each row's quantile at `share`. An undefined draw counts as 0 or 1, whichever is nearer."""
    filled = np.nan_to_num(draws, nan=round(share))
    return np.quantile(filled, share, axis=1, method="inverted_cdf").tolist()
