"""Exact precision and recall at every threshold, as counts by score that merge."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.align.overlaps import find_overlaps
from spanwise.align.table import CORRECT, Alignment
from spanwise.core.adding import Additive, add
from spanwise.core.arrays import Bools, Floats, Ints, bounds_of, run_starts
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.prepare.conventions import choose_nested
from spanwise.prepare.sides import Sides
from spanwise.stats.bounds import Moments
from spanwise.stats.trials import Sums
from spanwise.stats.units import Units

MOST_POINTS = 100_000
"""A label with more distinct scores than this has the curves rounded, which bounds the memory."""
EXACT = 53
"""The significant bits of a score that is not rounded."""
_NO_SCORES = Sums(np.zeros(0), np.zeros((1, 0), np.int64))


def _counted(scores: Floats) -> Sums:
    """Quicker than `np.unique` for a label with few predictions."""
    return Sums.of_sorted(np.sort(scores), np.ones((1, len(scores)), np.int64))


def _totals_at(sums: Sums, thresholds: Floats) -> Ints:
    """Each row's sum over the scores that are at least the threshold."""
    above = np.zeros((len(sums.rows), len(sums.keys) + 1), np.int64)
    sums.rows[:, ::-1].cumsum(axis=1, out=above[:, 1:])
    return above.take(len(sums.keys) - sums.keys.searchsorted(thresholds), axis=1)


def _floor(scores: Floats, bits: int) -> Floats:
    """Rounded down to so many significant bits. Counts at a rounded threshold stay exact."""
    fraction, exponent = np.frexp(scores)
    with np.errstate(over="ignore"):
        return np.ldexp(np.floor(fraction * 2.0**bits), exponent - bits)


def _rounded(sums: Sums, bits: int) -> Sums:
    return Sums.of_sorted(_floor(sums.keys, bits), sums.rows)


@dataclass(frozen=True, eq=False)
class Steps(Additive):
    """A count that goes up at `rises` and down at `falls`, as the threshold is lowered to them.

    The keys of each are scores, and its one row says how many spans have that score.
    """

    rises: Sums
    falls: Sums

    @classmethod
    def of(cls, rise: Floats, fall: Floats | None) -> Steps:
        """Count spans that are kept at thresholds above their `fall` and up to their `rise`."""
        if fall is None:
            return cls(_counted(rise[rise > -np.inf]), _NO_SCORES)
        ever = rise > fall
        return cls(_counted(rise[ever]), _counted(fall[ever & (fall > -np.inf)]))

    def at(self, thresholds: Floats) -> Ints:
        counts = _totals_at(self.rises, thresholds)[0]
        return counts - _totals_at(self.falls, thresholds)[0] if len(self.falls.keys) else counts

    def rounded(self, bits: int) -> Steps:
        return Steps(_rounded(self.rises, bits), _rounded(self.falls, bits))

    @classmethod
    def joined(cls, parts: Sequence[Steps]) -> Steps:
        return cls(Sums.joined([p.rises for p in parts]), Sums.joined([p.falls for p in parts]))


@dataclass(frozen=True, eq=False)
class Hits:
    """For each gold span, its unit's key, and the thresholds at which it counts as found: those
    above `fall`, if there is one, and up to `rise`."""

    unit: Ints
    rise: Floats
    fall: Floats | None

    def take(self, rows: Ints | Bools) -> Hits:
        return Hits(
            self.unit[rows], self.rise[rows], None if self.fall is None else self.fall[rows]
        )

    def at(self, thresholds: Floats) -> Bools:
        """Which spans are found, given a threshold for each."""
        found = (self.rise >= thresholds) & (self.rise > -np.inf)
        return (
            found
            if self.fall is None
            else found & ((self.fall < thresholds) | (self.fall == -np.inf))
        )


@dataclass(frozen=True, eq=False)
class Spread(Additive):
    """How one label's hits spread over units at every threshold, which a bound has to know."""

    sizes: Ints
    """The first three of the `Moments`."""
    steps: Sums
    """By score, the changes in the last three."""
    groups: tuple[Hits, ...] = ()
    """The spans that are not yet counted, since their group may go on in a later batch."""

    @classmethod
    def of(cls, hits: Hits) -> Spread:
        is_grouped = hits.unit >= 0
        if not is_grouped.any():
            return cls._of_whole_units(hits)
        return replace(cls._of_whole_units(hits.take(~is_grouped)), groups=(hits.take(is_grouped),))

    @classmethod
    def _of_whole_units(cls, hits: Hits) -> Spread:
        """Sum up the hits of units that no later batch adds to."""
        _, unit, size = np.unique(hits.unit, return_inverse=True, return_counts=True)
        ever = hits.rise > (-np.inf if hits.fall is None else hits.fall)
        score, owner, change = hits.rise[ever], unit[ever], np.ones(ever.sum(), np.int64)
        if hits.fall is not None:
            ends = ever & (hits.fall > -np.inf)
            score, owner = np.append(score, hits.fall[ends]), np.append(owner, unit[ends])
            change = np.append(change, np.full(ends.sum(), -1))
        by_score = np.argsort(score)
        score, owner, change = score[by_score], owner[by_score], change[by_score]
        # Unit by unit, from the highest score down: the hits that the unit has after each change.
        count = max(len(score), 1)
        order = (np.sort(owner * count + np.arange(len(score))) % count)[::-1]
        running, after = bounds_of(change[order]), np.empty_like(change)
        first = np.maximum.accumulate(run_starts(owner[order]) * np.arange(len(order)))
        after[order] = running[1:] - running[first]
        changes = np.stack([change, change * (2 * after - change), change * size[owner]])
        return cls(np.array([len(size), size.sum(), size @ size]), Sums.of_sorted(score, changes))

    def at(self, thresholds: Floats) -> Moments:
        whole = self._with_groups
        return Moments(*whole.sizes.tolist(), *_totals_at(whole.steps, thresholds))

    def rounded(self, bits: int) -> Spread:
        # The spans in `groups` need no rounding, as they are only counted at rounded thresholds.
        return replace(self, steps=_rounded(self.steps, bits))

    @cached_property
    def _with_groups(self) -> Spread:
        if not self.groups:
            return self
        columns = zip(*((each.unit, each.rise, each.fall) for each in self.groups), strict=True)
        joined: list[Any] = [
            None if parts[0] is None else np.concatenate(parts) for parts in columns
        ]
        return Spread(self.sizes, self.steps) + self._of_whole_units(Hits(*joined))


@dataclass(frozen=True, eq=False)
class Sweep(Additive):
    """One label's counts, or all labels', as functions of a threshold that all predictions share.

    `predicted.rises` has the scores of all predictions, and `correct.rises` those of the strictly
    correct ones. A prediction without a score counts as scoring infinity.
    """

    gold: int
    predicted: Steps
    correct: Steps
    covered: Steps | None = None
    spread: Spread | None = None

    @cached_property
    def thresholds(self) -> Floats:
        """Each score at which a count changes, lowest first."""
        scores = self.predicted.rises.keys
        others = [self.predicted.falls.keys, *([self.covered.rises.keys] if self.covered else [])]
        if any(map(len, others)):
            scores = np.sort(np.concatenate([scores, *others]), kind="stable")
        return scores[run_starts(scores) & np.isfinite(scores)]

    @property
    def hits(self) -> Steps:
        """What recall counts: covered spans if those were asked for, else correct ones."""
        return self.covered or self.correct

    def rounded(self, bits: int) -> Sweep:
        parts = {name: each.rounded(bits) for name, each in self._parts().items() if name != "gold"}
        return Sweep(self.gold, **parts)

    @classmethod
    def joined(cls, parts: Sequence[Sweep]) -> Sweep:
        """Add up several labels' sweeps. Their spreads are left out, as labels share units."""
        covered = [part.covered for part in parts if part.covered is not None]
        return cls(
            sum(part.gold for part in parts),
            Steps.joined([part.predicted for part in parts]),
            Steps.joined([part.correct for part in parts]),
            Steps.joined(covered) if covered else None,
        )

    def _parts(self) -> dict[str, Any]:
        names = ("gold", "predicted", "correct", "covered", "spread")
        return {name: part for name in names if (part := getattr(self, name)) is not None}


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
        predicted = [k for k, each in self.by_label.items() if len(each.predicted.rises.keys)]
        return predicted == [NO_LABEL] and not self.by_label[NO_LABEL].gold

    def bounded(self) -> Sweeps:
        """Round the scores until no label has more than `MOST_POINTS`."""
        bits = self.bits
        for scores in (each.thresholds for each in self.by_label.values()):

            def is_too_fine(bits: int, scores: Floats = scores) -> bool:
                return (
                    len(scores) > MOST_POINTS
                    and run_starts(_floor(scores, bits)).sum() > MOST_POINTS
                )

            if is_too_fine(bits):
                bits = bisect_left(range(bits), True, lo=2, key=is_too_fine) - 1
        return self._rounded(bits)

    def _rounded(self, bits: int) -> Sweeps:
        if bits == self.bits:
            return self
        rounded = {label: each.rounded(bits) for label, each in self.by_label.items()}
        return Sweeps(rounded, self.is_coupled, bits)


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """The figures with each distinct score as the threshold, lowest first; nan where undefined."""

    gold: int
    threshold: Floats
    predicted: Ints
    correct: Ints
    covered: Ints | None

    @classmethod
    def of(cls, sweep: Sweep) -> PrecisionRecall:
        at = sweep.thresholds
        covered = None if sweep.covered is None else sweep.covered.at(at)
        return cls(sweep.gold, at, sweep.predicted.at(at), sweep.correct.at(at), covered)

    @property
    def precision(self) -> Floats:
        return _shares(self.correct, self.predicted)

    @property
    def recall(self) -> Floats:
        return _shares(self.correct, self.gold)

    @property
    def coverage(self) -> Floats | None:
        return None if self.covered is None else _shares(self.covered, self.gold)

    def to_dict(self) -> dict[str, list[Any]]:
        names = ("threshold", "predicted", "correct", "precision", "recall", "covered", "coverage")
        return {
            name: np.where(np.isnan(column), np.array(None), column).tolist()
            for name in names
            if (column := getattr(self, name)) is not None
        }


def _shares(part: Ints, whole: Ints | int) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return part / whole


def scores_of(spans: Spans) -> Floats:
    """Each span's score, with infinity for none: no threshold drops it."""
    scores = spans.column("score")
    return np.where(np.isnan(scores), np.inf, scores)


class Outcomes:
    """At which thresholds each span of an alignment counts.

    The predictions must still hold all their nested spans, since which of those `nested` keeps
    depends on the threshold.
    """

    def __init__(self, alignment: Alignment, nested: str, units: Units) -> None:
        self._gold, self._pred = gold, pred = alignment.gold.spans, alignment.pred.spans
        self._scores = scores_of(pred)
        self._ousted_at, self._is_coupled = _ousted_at(alignment.sides, self._scores, nested)
        is_correct = alignment.outcome[: len(gold)] == CORRECT
        partner = np.where(is_correct, alignment.pred_row[: len(gold)], len(pred))
        rise, fall = (
            None if column is None else np.append(column, -np.inf)[partner]
            for column in (self._scores, self._ousted_at)
        )
        assert rise is not None
        unit = units.key[units.number]
        self.correct = Hits(unit[gold.doc], rise, fall)
        self.kept = Hits(unit[pred.doc], self._scores, self._ousted_at)
        """Of the predictions, not of gold's spans."""

    @property
    def kept_without_threshold(self) -> Bools | None:
        """Which predictions `nested` keeps then. None for all."""
        return None if self._ousted_at is None else self._ousted_at == -np.inf

    def sweeps(self, covered_up_to: Floats | None = None, with_spread: bool = False) -> Sweeps:
        """Count each label's spans at every threshold.

        `covered_up_to` has a value for each gold span.
        """
        by_label, ousted_at = {}, self._ousted_at
        rows = zip(self._gold.labels, _by_label(self._gold), _by_label(self._pred), strict=True)
        for label, gold, pred in rows:
            if len(gold) or len(pred):
                hits = correct = self.correct.take(gold)
                if covered_up_to is not None:
                    hits = Hits(correct.unit, covered_up_to[gold], None)
                by_label[label] = Sweep(
                    len(gold),
                    Steps.of(self._scores[pred], None if ousted_at is None else ousted_at[pred]),
                    Steps.of(correct.rise, correct.fall),
                    None if hits is correct else Steps.of(hits.rise, None),
                    Spread.of(hits) if with_spread else None,
                )
        return Sweeps(by_label, self._is_coupled).bounded()


def _by_label(spans: Spans) -> list[Ints]:
    size = len(spans.labels)
    # A narrow type makes the stable sort a radix sort.
    order = np.argsort(spans.label.astype(np.min_scalar_type(size)), kind="stable")
    bounds = bounds_of(np.bincount(spans.label, minlength=size)).tolist()
    return [order[start:end] for start, end in pairwise(bounds)]


def with_nested_gold(sides: Sides, nested: str) -> Sides:
    """Apply `nested` to gold alone."""
    return replace(sides, gold=choose_nested(sides.gold, nested, "gold"))


def _ousted_at(sides: Sides, scores: Floats, nested: str) -> tuple[Floats | None, bool]:
    """For each prediction, the highest score among those that `nested` prefers to it."""
    if nested == "all":
        return None, False
    pred = sides.pred.spans
    rows = np.flatnonzero(pred.located & ~pred.column("unpairable"))
    spans = pred.take(rows)
    pairs, lengths = find_overlaps(spans, spans, sides.pred.where), spans.lengths()
    pairs = pairs.take((pairs.shared == lengths[pairs.pred]) & ~pairs.same_bounds)
    outer, inner = rows[pairs.gold], rows[pairs.pred]
    winner, loser = (outer, inner) if nested == "outermost" else (inner, outer)
    ousted_at = np.full(len(pred), -np.inf)
    np.maximum.at(ousted_at, loser, scores[winner])
    return ousted_at, not pairs.same_label.all()
