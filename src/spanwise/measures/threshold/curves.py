"""Exact precision and recall at every threshold, as counts by score that merge."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.overlaps import find_overlaps
from spanwise.align.table import CORRECT, Alignment, align
from spanwise.core.adding import Additive, add
from spanwise.core.arrays import Bools, Floats, Ints, bounds_of, run_starts
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.measures.pii.coverage import Coverage
from spanwise.prepare.conventions import choose_nested
from spanwise.prepare.filters.refine import Refiner
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds
from spanwise.prepare.labels import under_top_labels
from spanwise.prepare.sides import Sides
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.stats.bounds import Moments, Trials
from spanwise.stats.units import Sums

MOST_POINTS = 100_000
"""A label with more distinct scores than this has the curves rounded, which bounds the memory."""
EXACT = 53
"""The significant bits of a score that is not rounded."""


class Hits(NamedTuple):
    """The thresholds at which each of some spans counts: those above `fall`, and up to `rise`."""

    rise: Floats
    fall: Floats

    @classmethod
    def up_to(cls, rise: Floats) -> Hits:
        return cls(rise, np.full(len(rise), -np.inf))

    def take(self, rows: Ints | Bools) -> Hits:
        return Hits(self.rise[rows], self.fall[rows])

    def of_partners(self, rows: Ints) -> Hits:
        """Like `take`, but a row of -1 stands for a span that never counts."""
        return Hits(*(np.append(each, -np.inf)[rows] for each in self))

    def at(self, thresholds: Floats) -> Bools:
        """Which spans count, given a threshold for each."""
        is_above = (self.fall < thresholds) | (self.fall == -np.inf)
        return (self.rise >= thresholds) & (self.rise > -np.inf) & is_above

    def turns(self) -> tuple[Bools, Bools]:
        """Which spans begin to count as the threshold is lowered, and which then cease to."""
        begins = self.rise > self.fall
        return begins, begins & (self.fall > -np.inf)

    def changes(self) -> Sums:
        """By score, how the count changes as the threshold is lowered to it."""
        rises, falls = (np.sort(x[turns]) for x, turns in zip(self, self.turns(), strict=True))
        up = Sums.of_sorted(rises, np.full((1, len(rises)), 1))
        return up + Sums.of_sorted(falls, np.full((1, len(falls)), -1)) if len(falls) else up


def _totals_at(changes: Sums, thresholds: Floats) -> Ints:
    """Each row's sum over the scores that are at least the threshold."""
    above = np.zeros((len(changes.rows), len(changes.keys) + 1), np.int64)
    changes.rows[:, ::-1].cumsum(axis=1, out=above[:, 1:])
    return above.take(len(changes.keys) - changes.keys.searchsorted(thresholds), axis=1)


def _floor(scores: Floats, bits: int) -> Floats:
    """Rounded down to so many significant bits. Counts at a rounded threshold stay exact."""
    fraction, exponent = np.frexp(scores)
    with np.errstate(over="ignore"):
        return np.ldexp(np.floor(fraction * 2.0**bits), exponent - bits)


def _rounded(changes: Sums, bits: int) -> Sums:
    return Sums.of_sorted(_floor(changes.keys, bits), changes.rows)


@dataclass(frozen=True, eq=False)
class Spread(Additive):
    """How hits spread over units at each threshold, which a bound has to know."""

    sizes: Ints
    """The first three of the `Moments`, which no threshold changes."""
    changes: Sums
    """By score, how the last three change as the threshold is lowered to it."""
    open_units: tuple[tuple[Ints, Floats, Floats], ...] = ()
    """Units with their `Hits`, not yet counted since they may go on in a later batch."""

    @classmethod
    def of(cls, unit: Ints, hits: Hits) -> Spread:
        """From each gold span's unit, whose key is negative if the batch has all of it."""
        is_open = unit >= 0
        spread = cls._of_whole_units(unit[~is_open], hits.take(~is_open))
        open_units = ((unit[is_open], *hits.take(is_open)),) if is_open.any() else ()
        return replace(spread, open_units=open_units)

    @classmethod
    def _of_whole_units(cls, unit: Ints, hits: Hits) -> Spread:
        """Work out the spread of units that no other batch has a part of."""
        _, unit, size = np.unique(unit, return_inverse=True, return_counts=True)
        begins, ceases = hits.turns()
        score = np.append(hits.rise[begins], hits.fall[ceases])
        by_score = np.argsort(score)
        owner = np.append(unit[begins], unit[ceases])[by_score]
        change = np.where(by_score < begins.sum(), 1, -1)
        # Unit by unit, from the highest score down: the hits that the unit has after each change.
        order = np.argsort(owner, kind="stable")[::-1]
        running, after = bounds_of(change[order]), np.empty_like(change)
        first = np.maximum.accumulate(np.where(run_starts(owner[order]), np.arange(len(order)), 0))
        after[order] = running[1:] - running[first]
        changes = np.stack([change, after**2 - (after - change) ** 2, change * size[owner]])
        sizes = np.array([len(size), size.sum(), size @ size])
        return cls(sizes, Sums.of_sorted(score[by_score], changes))

    def at(self, thresholds: Floats) -> Moments:
        """The moments at each threshold, once all batches have been added."""
        whole = self._closed
        return Moments(*whole.sizes.tolist(), *_totals_at(whole.changes, thresholds))

    @cached_property
    def _closed(self) -> Spread:
        """The spread with its open units counted too."""
        if not self.open_units:
            return self
        unit, rise, fall = map(np.concatenate, zip(*self.open_units, strict=True))
        return self + self._of_whole_units(unit, Hits(rise, fall))


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """The figures with each distinct score as the threshold, lowest first; nan where undefined."""

    gold: int
    threshold: Floats
    predicted: Ints
    correct: Ints
    covered: Ints | None = None

    @property
    def precision(self) -> Floats:
        return shares(self.correct, self.predicted)

    @property
    def recall(self) -> Floats:
        return shares(self.correct, self.gold)

    @property
    def coverage(self) -> Floats | None:
        return None if self.covered is None else shares(self.covered, self.gold)

    def to_dict(self) -> dict[str, list[Any]]:
        names = ("threshold", "predicted", "correct", "precision", "recall", "covered", "coverage")
        return {
            name: np.where(np.isnan(column), np.array(None), column).tolist()
            for name in names
            if (column := getattr(self, name)) is not None
        }


def shares(part: Any, whole: Any) -> Floats:
    """Ratios, with nan where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(part, whole)


@dataclass(frozen=True, eq=False)
class Sweep(Additive):
    """One label's counts, or all labels', at each threshold that all predictions share."""

    gold: int
    changes: Mapping[str, Sums]
    """By score, how "predicted", "correct" and for coverage "covered" change."""
    spread: Spread | None = None
    """For a bound."""

    @classmethod
    def of(cls, counts: Mapping[str, Hits], unit: Ints | None = None) -> Sweep:
        """Count one label's spans. A bound needs the `unit` of each gold span."""
        hits = counts.get("covered", counts["correct"])
        changes = {name: each.changes() for name, each in counts.items()}
        return cls(len(hits.rise), changes, None if unit is None else Spread.of(unit, hits))

    @classmethod
    def joined(cls, parts: Sequence[Sweep]) -> Sweep:
        """Add up several labels' sweeps. Their spreads are left out, as labels share units."""
        changes = {name: Sums.joined([x.changes[name] for x in parts]) for name in parts[0].changes}
        return cls(sum(part.gold for part in parts), changes)

    @property
    def scores(self) -> Floats:
        """The distinct scores at which the label's own predictions come or go."""
        scores = self.changes["predicted"].keys
        return scores[: scores.searchsorted(np.inf)]

    @cached_property
    def thresholds(self) -> Floats:
        """Each score at which a count changes, lowest first."""
        if "covered" not in self.changes:
            return self.scores
        scores = np.union1d(self.scores, self.changes["covered"].keys)
        return scores[np.isfinite(scores)]

    def curve(self, thresholds: Floats | None = None) -> PrecisionRecall:
        """The counts at these thresholds, or else at all of its own."""
        thresholds = self.thresholds if thresholds is None else thresholds
        counts = {name: _totals_at(each, thresholds)[0] for name, each in self.changes.items()}
        return PrecisionRecall(self.gold, thresholds, **counts)

    def hits_at(self, thresholds: Floats) -> Ints:
        """What a target counts: covered spans if those were asked for, else correct ones."""
        return _totals_at(self.changes.get("covered", self.changes["correct"]), thresholds)[0]

    def rounded(self, bits: int) -> Sweep:
        """The sweep with coarser scores. Open units are only counted at rounded thresholds."""
        changes = {name: _rounded(each, bits) for name, each in self.changes.items()}
        spread = self.spread and replace(self.spread, changes=_rounded(self.spread.changes, bits))
        return Sweep(self.gold, changes, spread)


@dataclass(frozen=True, eq=False)
class Sweeps:
    """Each label's sweep. However the documents were split, merging gives the same."""

    by_label: Mapping[str, Sweep]
    is_coupled: bool
    """Whether `nested` lets one label's threshold move another's counts."""
    bits: int = EXACT

    def __add__(self, other: Sweeps) -> Sweeps:
        bits = min(self.bits, other.bits)
        by_label = add(self._rounded(bits).by_label, other._rounded(bits).by_label)
        return Sweeps(by_label, self.is_coupled or other.is_coupled, bits).bounded()

    @property
    def has_bare_masks(self) -> bool:
        """Whether no prediction has a label though gold has, so that one threshold serves all."""
        predicted = [k for k, each in self.by_label.items() if len(each.changes["predicted"].keys)]
        return predicted == [NO_LABEL] and not self.by_label[NO_LABEL].gold

    def bounded(self) -> Sweeps:
        """Round the scores until no label has more than `MOST_POINTS`."""
        bits = self.bits
        for scores in (each.thresholds for each in self.by_label.values()):
            if len(scores) > MOST_POINTS and _are_too_many(scores, bits):
                bits = bisect_left(range(bits), True, lo=2, key=partial(_are_too_many, scores)) - 1
        return self._rounded(bits)

    def _rounded(self, bits: int) -> Sweeps:
        """The sweeps with their scores rounded down to so many significant bits."""
        if bits == self.bits:
            return self
        rounded = {label: each.rounded(bits) for label, each in self.by_label.items()}
        return Sweeps(rounded, self.is_coupled, bits)


def _are_too_many(scores: Floats, bits: int) -> bool:
    return bool(run_starts(_floor(scores, bits)).sum() > MOST_POINTS)


def scores_of(spans: Spans) -> Floats:
    """Each span's score, with infinity for none: no threshold drops it."""
    scores = spans.column("score")
    return np.where(np.isnan(scores), np.inf, scores)


class Outcomes:
    """At which thresholds each prediction is `kept`, and each gold span is `correct`.

    The predictions must still hold all their nested spans, since which of those `nested` keeps
    depends on the threshold.
    """

    def __init__(self, alignment: Alignment, nested: str = "all") -> None:
        self.alignment, size = alignment, len(alignment.gold.spans)
        self.kept, self._is_coupled = _kept(alignment.sides, nested)
        self._is_coupled |= _has_entity_under_two_labels(alignment.sides)
        self.partner = np.where(alignment.outcome[:size] == CORRECT, alignment.pred_row[:size], -1)
        """The row of each gold span's right prediction, or -1."""
        self.correct = self.kept.of_partners(self.partner)

    def sweeps(self, covered_up_to: Floats | None = None, unit: Ints | None = None) -> Sweeps:
        """Count each label's spans at every threshold. The arguments are for each gold span."""
        gold, pred, by_label = self.alignment.gold.spans, self.alignment.pred.spans, {}
        for label, rows, own in zip(gold.labels, _by_label(gold), _by_label(pred), strict=True):
            if len(rows) or len(own):
                counts = {"predicted": self.kept.take(own), "correct": self.correct.take(rows)}
                if covered_up_to is not None:
                    counts["covered"] = Hits.up_to(covered_up_to[rows])
                by_label[label] = Sweep.of(counts, None if unit is None else unit[rows])
        return Sweeps(by_label, self._is_coupled).bounded()


def _by_label(spans: Spans) -> list[Ints]:
    """The rows of each label."""
    size = len(spans.labels)
    # A narrow type makes the stable sort a radix sort.
    order = np.argsort(spans.label.astype(np.min_scalar_type(size)), kind="stable")
    bounds = bounds_of(np.bincount(spans.label, minlength=size)).tolist()
    return [order[start:end] for start, end in pairwise(bounds)]


def _kept(sides: Sides, nested: str) -> tuple[Hits, bool]:
    """At which thresholds each prediction is kept, and whether that depends on other labels.

    A prediction is ousted once the threshold is low enough for one that `nested` prefers to it.
    """
    pred = sides.pred.spans
    kept = Hits.up_to(scores_of(pred))
    if nested == "all":
        return kept, False
    rows = np.flatnonzero(pred.located & ~pred.column("unpairable"))
    spans = pred.take(rows)
    pairs, lengths = find_overlaps(spans, spans, sides.pred.where), spans.lengths()
    pairs = pairs.take((pairs.shared == lengths[pairs.pred]) & ~pairs.same_bounds)
    outer, inner = rows[pairs.gold], rows[pairs.pred]
    winner, loser = (outer, inner) if nested == "outermost" else (inner, outer)
    np.maximum.at(kept.fall, loser, kept.rise[winner])
    return kept, not pairs.same_label.all()


def _has_entity_under_two_labels(sides: Sides) -> bool:
    """Whether predictions with different labels stand at the versions of one gold span.

    One label's threshold then decides whether the other's prediction counts.
    """
    parts, pred = sides.marked[0], sides.redactions
    if parts.version is None:
        return False
    labels_at, labels_of = defaultdict[object, set[int]](set), defaultdict[int, set[int]](set)
    for row in range(len(pred)):
        labels_at[pred.doc[row], pred.pieces(row)].add(pred.label[row])
    for row in np.flatnonzero(parts.version.astype(bool)).tolist():
        labels_of[parts.version[row][0]] |= labels_at[parts.doc[row], parts.pieces(row)]
    return any(len(labels) > 1 for labels in labels_of.values())


class Unfiltered(Outcomes):
    """One batch with all its predictions, and what any thresholds would make of them."""

    def __init__(self, batch: Batch, by_coverage: bool) -> None:
        plan, options = batch.plan, batch.plan.options
        # The lowest threshold drops nothing, and counts the predictions that lack a score.
        refiner = plan.refine if isinstance(plan.refine, Refiner) else Refiner()
        refine = replace(refiner, thresholds=Thresholds({OTHERS: -sys.float_info.max}))
        sides = batch.prepare(batch.paired(), Plan(replace(options, nested="all"), refine=refine))
        sides = replace(sides, gold=choose_nested(sides.gold, options.nested, "gold"))
        alignment = align(sides)
        if tree := options.hierarchy:
            # A finer label cannot have its own threshold: only its false alarms would count there.
            gold, pred = (
                x.with_spans(under_top_labels(x.spans, tree)) for x in (sides.gold, sides.pred)
            )
            redactions = under_top_labels(sides.redactions, tree)
            sides = replace(sides, gold=gold, pred=pred, redactions=redactions)
        super().__init__(replace(alignment, sides=sides), options.nested)
        self.units = batch.units(sides.gold, sides.pred)
        self.coverage = Coverage(sides, options) if by_coverage else None
        self.covered_up_to = None
        """For each gold span, the highest threshold for all labels that leaves it covered."""
        if coverage := self.coverage:
            limits = coverage.wanted.covered_up_to(coverage.redactions, scores_of(sides.redactions))
            self.covered_up_to = np.where(sides.gold.spans.located, limits, -np.inf)

    def found(self, thresholds: Thresholds) -> Bools:
        """Which gold spans count towards the target: those covered, or else those correct."""
        sides = self.alignment.sides
        if self.coverage is None:
            return self.correct.at(thresholds.of_spans(sides.gold.spans))
        kept = scores_of(sides.redactions) >= thresholds.of_spans(sides.redactions)
        return self.coverage.exposed(self.coverage.redactions.take(kept)) == 0


def helping_labels(least: Mapping[str, float], batch: Batch) -> set[tuple[str, str]]:
    """Pairs of a label and one with a higher threshold that helps to cover its spans."""
    whole, pairs = batch.once(Unfiltered, True), set[tuple[str, str]]()
    assert whole.coverage is not None and whole.covered_up_to is not None
    gold, redactions = whole.alignment.gold.spans, whole.alignment.sides.redactions
    wanted, hidden, scores = whole.coverage.wanted, whole.coverage.redactions, scores_of(redactions)
    for label in (each for each in gold.label_counts() if each in least):
        is_kept, is_covered = scores >= least[label], whole.covered_up_to >= least[label]
        covered = wanted.take(gold.has_label([label]) & is_covered)
        own = hidden.take(is_kept & redactions.has_label([label]))
        helped = covered.take(covered.left_by(own) > 0)
        higher = (other for other in least if least[other] > least[label])
        others = hidden.take(is_kept & redactions.has_label(higher))
        helping = redactions.take(others.left_by(helped) < others.lengths())
        pairs |= {(label, other) for other in helping.label_counts()}
    return pairs


def count_hits(thresholds: Thresholds, by_coverage: bool, batch: Batch) -> dict[str | None, Trials]:
    """What counts towards the target under these thresholds: by label, and for None in all."""
    whole = batch.once(Unfiltered, by_coverage)
    gold, found = whole.alignment.gold.spans, whole.found(thresholds)
    by_label = Trials.by_code(gold.label, len(gold.labels), whole.units, gold.doc, found)
    [overall] = Trials.by_code(np.zeros_like(gold.label), 1, whole.units, gold.doc, found)
    return {None: overall, **dict(zip(gold.labels, by_label, strict=True))}
