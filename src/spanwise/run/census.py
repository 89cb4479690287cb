"""Rules name their finds after the labels in use, which a batch may lack. So count them first."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from spanwise.core.corpus import Side
from spanwise.prepare.filters.refine import Refiner
from spanwise.prepare.labels import map_labels
from spanwise.prepare.pairing import without_excluded
from spanwise.run.measure import Batch, Measure, SumMeasure


def after_census(
    measure: Measure[Any, Any], repeat: Callable[[Measure[Any, Any]], Any]
) -> Measure[Any, Any]:
    counts = repeat(SumMeasure(measure.plan, _label_counts))
    return knowing_labels(measure, counts["gold"], counts.get("pred", {}))


def knowing_labels(
    measure: Measure[Any, Any], gold: Mapping[str, int], pred: Mapping[str, int]
) -> Measure[Any, Any]:
    refiner = measure.plan.refine
    if not isinstance(refiner, Refiner) or refiner.rules is None:
        return measure
    refiner = replace(refiner, rules=replace(refiner.rules, label_counts=(gold, pred)))
    return replace(measure, plan=replace(measure.plan, refine=refiner))  # type: ignore[type-var]


def _label_counts(batch: Batch) -> dict[str, dict[str, int]]:
    sides: tuple[Side, ...] = ("gold", "pred")
    return {
        side: map_labels(without_excluded(corpus), batch.plan.options, side).spans.label_counts()
        for side, corpus in zip(sides, (batch.gold, *batch.systems.values()), strict=False)
    }
