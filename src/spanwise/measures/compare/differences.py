"""The difference between two systems' F1, its paired interval and its p-value."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spanwise.align.scores import Interval
from spanwise.core.arrays import places_in
from spanwise.core.json_values import plain
from spanwise.measures.compare.batches import Labels
from spanwise.measures.compare.inquiry import Inquiry
from spanwise.measures.compare.questions import AskContrast, AskExtent
from spanwise.measures.compare.runs import ScoredRun, ScoredSystem
from spanwise.stats.influence import F1
from spanwise.stats.runs import OverRuns
from spanwise.stats.significance import FormSwaps, holm, p_of_counts, p_of_forms

NO_INTERVAL = (math.nan, math.nan)

_Changes = Mapping[str | None, float]


@dataclass(frozen=True)
class Difference:
    """F1 of b minus F1 of a. All figures are nan where either F1 is undefined."""

    difference: float
    interval: Interval
    p: float
    p_adjusted: float

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = plain(vars(self))
        return figures


def measure_differences(a: ScoredSystem, b: ScoredSystem, labels: Labels) -> list[Difference]:
    """For some labels, or for None alone. A pair's figures depend neither on other systems nor,
    but for the sign, on which is first."""
    found = dict.fromkeys(labels, Difference(math.nan, NO_INTERVAL, math.nan, math.nan))
    by_models: dict[tuple[ScoredRun, ScoredRun], dict[str | None, float]] = {}
    for label, over_runs in zip(labels, differences_over_runs(a, b, labels), strict=True):
        change = b.f1_of(label) - a.f1_of(label)
        if over_runs is not None:
            found[label] = Difference(change, over_runs.interval(), p := over_runs.p(), p)
        elif not math.isnan(change):
            by_models.setdefault((_run_with(a, label), _run_with(b, label)), {})[label] = change
    by_label = None not in labels
    a.inquiry.expect(AskContrast(one.name, other.name, by_label) for one, other in by_models)
    for (one, other), changes in by_models.items():
        found |= _between_models(one, other, changes, a.inquiry)
    return [*found.values()]


def differences_over_runs(
    a: ScoredSystem, b: ScoredSystem, labels: Labels
) -> list[OverRuns | None]:
    """None unless both systems have an F1, and at least one has it in several runs."""
    if a.over_runs is None or len(a.runs) == len(b.runs) == 1:
        return [None] * len(labels)
    confidence = a.inquiry.plan.options.confidence
    change = a.inquiry.ask(a.over_runs)[a.name, b.name]
    intervals = change.difference_intervals(confidence)
    before, after = a.variation(F1).spreads, b.variation(F1).spreads
    return [
        OverRuns.of_difference(
            change.value.item(at), intervals[at], confidence, before[at], after[at]
        )
        for at in places_in(a.over_runs.labels, labels).tolist()
    ]


def corrected(differences: Mapping[Any, Difference]) -> dict[Any, Difference]:
    """The differences with Holm's correction across all of them."""
    adjusted = holm([each.p for each in differences.values()])
    return {
        key: Difference(each.difference, each.interval, each.p, p)
        for (key, each), p in zip(differences.items(), adjusted, strict=True)
    }


def _run_with(system: ScoredSystem, label: str | None) -> ScoredRun:
    """Of several runs, only one may have predicted a label that gold lacks."""
    if len(system.runs) == 1:
        return system.runs[0]
    return max(system.runs, key=lambda run: bool(run.totals.moments_of([label])[0, 0].any()))


def _between_models(
    a: ScoredRun, b: ScoredRun, changes: _Changes, inquiry: Inquiry
) -> dict[str | None, Difference]:
    options = inquiry.plan.options
    contrast = inquiry.ask(AskContrast(a.name, b.name, None not in changes), keep=False)
    labels, draws = contrast.labels, (options.resamples, options.seed)
    moments = a.totals.moments_of(labels), b.totals.moments_of(labels)
    variation = contrast.counts.difference(moments, inquiry.ask(AskExtent()).units)
    intervals = dict(zip(labels, variation.difference_intervals(options.confidence), strict=True))
    if inquiry.plan.modes[0].adds_up:
        p = dict(zip(labels, p_of_counts(contrast.counts, len(labels), *draws), strict=True))
    else:
        one, other = (inquiry.whole.runs[run.name].forms for run in (a, b))
        p = {x: p_of_forms(FormSwaps(one, other, x), changes[x], *draws) for x in changes}
    return {x: Difference(change, intervals[x], p[x], p[x]) for x, change in changes.items()}
