"""Choosing every label's threshold, and what the thresholds give when they apply together."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

import numpy as np

from spanwise.core.arrays import Floats
from spanwise.core.json_values import plain
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.text import in_prose
from spanwise.measures.threshold.curves import EXACT, MOST_POINTS, PrecisionRecall, Sweep, Sweeps
from spanwise.measures.threshold.objectives import Objective
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds
from spanwise.stats.bounds import Moments, share


@dataclass(frozen=True)
class OperatingPoint:
    """The figures of one label, or of all, under the chosen thresholds."""

    threshold: float | None
    """None where every prediction is kept."""
    gold: int
    predicted: int
    correct: int
    precision: float
    recall: float
    fbeta: float
    cost: float | None = None
    covered: int | None = None
    coverage: float | None = None
    lower_bound: float | None = None
    """On the figure that the target is for."""
    met: bool | None = None
    ceiling: float | None = None
    """The most that any threshold gives of the figure that the target is for."""
    more_needed: int | None = None
    """How many more gold entities, in new documents, the bound needs to reach the target."""

    def to_dict(self) -> dict[str, Any]:
        values = asdict(self).items()
        return plain({k: v for k, v in values if v is not None or k == "threshold"})


@dataclass(frozen=True, eq=False)
class Choice:
    thresholds: Thresholds
    overall: OperatingPoint
    by_label: Mapping[str, OperatingPoint]
    sweeps: Mapping[str, Sweep]
    curves: Mapping[str, PrecisionRecall]
    keeps_none: float
    """The threshold that stands for dropping every prediction that has a score."""
    notices: tuple[Notice, ...]


class Documents(Protocol):
    """What the curves cannot say, since it depends on several labels' thresholds at once."""

    def helpers(self, least: Mapping[str, float]) -> Iterable[tuple[str, str]]:
        """Pairs of a label and one with a higher threshold that helps to cover its spans."""

    def hits(self, thresholds: Thresholds) -> Mapping[str | None, Moments]:
        """By label, and under None for all."""


def choose(swept: Sweeps, objective: Objective, keeps_none: float, documents: Documents) -> Choice:
    """Choose each label's threshold, and work out what they give together."""
    sweeps = dict(sorted(swept.by_label.items()))
    curves = {label: PrecisionRecall.of(each) for label, each in sweeps.items()}
    notices = [_all_same_notice(sweeps)]
    if swept.bits < EXACT:
        summary = (
            f"{how_many('curve has', 'curves have')} points only at scores of {swept.bits} "
            "significant bits."
        )
        advice = f"A label has over {MOST_POINTS:,} distinct scores. Each point is still exact."
        notices.append(Notice("curves_thinned", len(sweeps), summary, advice))

    if swept.is_coupled or swept.has_bare_masks:
        whole = Sweep.joined(list(sweeps.values()))
        picks = {OTHERS: _pick(objective, whole, None, list(sweeps.values()), keeps_none)}
        summary = (
            f"{how_many('label shares', 'labels share')} one threshold, as --nested lets one "
            "label's spans oust another's."
        )
        advice = "--nested all gives each label its own."
        notices.append(Notice("one_threshold", len(sweeps) * swept.is_coupled, summary, advice))
    else:
        picks = {
            label: _pick(objective, each, curves[label], [each], keeps_none)
            for label, each in sweeps.items()
        }
    least = {label: value for label, value in picks.items() if value is not None}
    if objective.coverage and len(set(least.values())) > 1:
        least, lowered = _lowered_for_others(least, documents)
        summary = (
            f"{how_many('threshold was', 'thresholds were')} lowered to help cover other labels: "
            f"{in_prose(lowered)}."
        )
        notices.append(Notice("lowered_for_coverage", len(lowered), summary))
    scored = {OTHERS, *(label for label, each in sweeps.items() if len(_own_scores(each)))}
    thresholds = Thresholds({label: value for label, value in least.items() if label in scored})

    hits = documents.hits(thresholds) if objective.coverage or objective.confidence else {}
    by_label = {
        label: _label_point(objective, each, thresholds.of_label(label), hits.get(label))
        for label, each in sweeps.items()
    }
    points, shared = list(by_label.values()), thresholds.least.get(OTHERS)
    overall = _overall(objective, points, shared, hits.get(None))
    return Choice(thresholds, overall, by_label, sweeps, curves, keeps_none, tuple(notices))


def _own_scores(sweep: Sweep) -> Floats:
    scores = sweep.predicted.rises.keys
    return scores[: np.searchsorted(scores, np.inf)]


def _pick(
    objective: Objective,
    whole: Sweep,
    curve: PrecisionRecall | None,
    parts: list[Sweep],
    keeps_none: float,
) -> float | None:
    """The threshold for `whole`. A target must hold in each of its `parts`."""
    candidates = np.append(whole.thresholds, keeps_none)
    if objective.recall is not None:
        return objective.highest_meeting([part for part in parts if part.gold], candidates)
    if not whole.gold and objective.miss_cost is None:
        return None
    curve = curve or PrecisionRecall.of(whole)
    predicted = np.append(curve.predicted, whole.predicted.at(candidates[-1:]))
    correct = np.append(curve.correct, whole.correct.at(candidates[-1:]))
    return float(candidates[objective.best(whole.gold, predicted, correct)])


def _lowered_for_others(
    least: dict[str, float], documents: Documents
) -> tuple[dict[str, float], list[str]]:
    """Lower the threshold of each label that helps to cover another's spans to that label's.

    Each curve assumed that all labels share its threshold.
    """
    lowered = dict(least)
    for label, helper in documents.helpers(least):
        lowered[helper] = min(lowered[helper], least[label])
    return lowered, [label for label in least if lowered[label] < least[label]]


def _point(
    objective: Objective,
    threshold: float | None,
    gold: int,
    predicted: int,
    correct: int,
    hits: Moments | None,
) -> OperatingPoint:
    covered = hits.hits if hits and objective.coverage else None
    return OperatingPoint(
        threshold,
        gold,
        predicted,
        correct,
        precision=share(correct, predicted),
        recall=share(correct, gold),
        fbeta=float(objective.fbeta(gold, predicted, correct)),
        cost=objective.cost(gold, predicted, correct),
        covered=covered,
        coverage=None if covered is None else share(covered, gold),
        lower_bound=hits.lower_bound(objective.confidence)
        if hits and objective.confidence
        else None,
    )


def _label_point(
    objective: Objective, sweep: Sweep, least: float, hits: Moments | None
) -> OperatingPoint:
    """One label's figures at its threshold, and how far it is from any target."""
    predicted, correct = (int(s.at(np.array([least]))[0]) for s in (sweep.predicted, sweep.correct))
    threshold = least if least > -math.inf else None
    point = _point(objective, threshold, sweep.gold, predicted, correct, hits)
    if objective.recall is None or not sweep.gold:
        return point
    figures = (point.lower_bound, point.coverage, point.recall)
    met = next(figure for figure in figures if figure is not None) >= objective.recall
    candidates = np.append(-np.inf, sweep.hits.rises.keys)
    found = sweep.hits.at(candidates)
    ceiling, more = int(found.max()) / sweep.gold, None
    if not met and sweep.spread and objective.confidence and ceiling > objective.recall:
        at_best = Moments(*map(int, np.hstack(sweep.spread.at(candidates[[found.argmax()]]))))
        needed = at_best.entities_needed(objective.recall, objective.confidence)
        more = needed - sweep.gold if needed and needed > sweep.gold else None
    return replace(point, met=met, ceiling=ceiling, more_needed=more)


def _overall(
    objective: Objective,
    points: list[OperatingPoint],
    threshold: float | None,
    hits: Moments | None,
) -> OperatingPoint:
    """The figures of all labels together. A target is met if each label meets it."""
    gold, predicted, correct = (
        sum(getattr(point, name) for point in points) for name in ("gold", "predicted", "correct")
    )
    point = _point(objective, threshold, gold, predicted, correct, hits)
    if objective.recall is None:
        return point
    return replace(point, met=gold > 0 and all(each.met is not False for each in points))


def _all_same_notice(sweeps: Mapping[str, Sweep]) -> Notice:
    alike = [
        label
        for label, each in sweeps.items()
        if len(_own_scores(each)) == 1 and each.predicted.rises.rows[0, 0] > 1
    ]
    summary = f"All scores are the same for {how_many('label')}: {in_prose(alike)}."
    advice = "A threshold can only keep all their predictions or none."
    return Notice("scores_all_same", len(alike), summary, advice)
