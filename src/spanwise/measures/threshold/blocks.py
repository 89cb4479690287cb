"""The screen of `spanwise threshold`."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from spanwise.core.text import in_prose
from spanwise.measures.threshold.calibration import SCORES
from spanwise.measures.threshold.choosing import Choice, OperatingPoint
from spanwise.measures.threshold.curves import PrecisionRecall
from spanwise.measures.threshold.objectives import Objective
from spanwise.render.blocks import (
    Block,
    Curve,
    Heading,
    Items,
    Link,
    Paragraph,
    Row,
    Style,
    Styled,
    Table,
    Text,
)
from spanwise.render.figures import amount, counted, level, percent
from spanwise.render.scores import few_note, flagged, footnotes, not_in_gold

_MOST_POINTS = 400
_REASONS_ON_SCREEN = 3


def choice_blocks(choice: Choice, objective: Objective, is_brief: bool = False) -> list[Block]:
    """The thresholds with what they give, why any target is out of reach, and the curves.

    In brief, labels that gold never uses share a row, and only the first reasons are given.
    """

    def row(name: Text, threshold: str, point: OperatingPoint, own: Link) -> Row:
        lost = own.where(lowers="recall" if point.coverage is None else "coverage")
        bound = point.lower_bound
        style: Style = "bad" if point.met is False else ""
        return {
            "Label": name,
            "Threshold": own.where(lowers="F score").within(threshold),
            "Precision": own.where(lowers="precision").on(percent(point.precision)),
            "Recall": own.where(lowers="recall").on(percent(point.recall)),
            f"F{objective.beta:g}": own.where(lowers="F score").on(percent(point.fbeta)),
            "Cost": None if point.cost is None else f"{point.cost:,.10g}",
            "Coverage": None if point.coverage is None else lost.on(percent(point.coverage)),
            f"{_figure(objective).capitalize()} at least": None
            if bound is None
            else lost.on(percent(bound), style),
            "Gold": own.where(has="gold span").count(point.gold),
            "Predicted": own.where(has="prediction that is kept").count(point.predicted),
        }

    rows = [row(Styled("all (micro)", "strong"), "", choice.overall, SCORES)]
    others = [label for label, point in choice.by_label.items() if not point.gold]
    others = others if is_brief and len(others) > 1 else []
    for label, point in choice.by_label.items():
        threshold, own = _threshold(point.threshold, choice.keeps_none), SCORES.where(label=label)
        rows += [] if label in others else [row(flagged(label, point.gold), threshold, point, own)]
    if others:
        kept = sum(choice.by_label[label].predicted for label in others)
        rows.append({"Label": not_in_gold(others), "Gold": "0", "Predicted": amount(kept)})
    table = Table.of(rows, ("Label", "Threshold"), answer="Threshold")
    blocks: list[Block] = [Paragraph(Styled(_aim(objective), "strong")), table]
    blocks += footnotes(few_note(point.gold for point in choice.by_label.values()))
    if objective.confidence is None:
        blocks.append(Paragraph(Styled(_caution(objective), "dim")))
    if reasons := shortfalls(choice, objective):
        unmet = [label for label, point in choice.by_label.items() if point.met is False]
        lost = SCORES.where(lowers=_figure(objective))
        linked = [
            lost.where(label=label).within(each)
            for each, label in zip_longest(reasons, unmet)
            if each
        ]
        shown: list[Text] = [*linked[: _REASONS_ON_SCREEN if is_brief else None]]
        shown += [f"and {in_prose(unmet[len(shown) :])}"] if len(shown) < len(linked) else []
        blocks += [Heading("Out of reach"), Items(shown)]
    return [*blocks, *curve_blocks(choice.curves, choice.by_label)]


def shortfalls(choice: Choice, objective: Objective) -> list[str]:
    """Why the target is not met, label by label."""
    if choice.overall.met is False and not choice.overall.gold:
        return ["there is no gold entity to measure the target by"]
    return [
        f"{label}: {_reason(point, objective)}"
        for label, point in choice.by_label.items()
        if point.met is False
    ]


def curve_blocks(
    curves: Mapping[str, PrecisionRecall], chosen: Mapping[str, OperatingPoint]
) -> list[Curve]:
    """A plot for each label that has points, with its chosen point marked."""
    blocks = []
    for label, curve in curves.items():
        points = np.stack([curve.recall, curve.precision, curve.threshold], axis=1)[::-1]
        points = points[~np.isnan(points).any(axis=1)]
        if len(points):
            if len(points) > _MOST_POINTS:
                points = points[np.linspace(0, len(points) - 1, _MOST_POINTS).round().astype(int)]
            point, mark = chosen.get(label), None
            if point and point.threshold is not None and point.predicted:
                mark = (point.recall, point.precision, point.threshold)
            kept = list(map(tuple, points.tolist()))
            blocks.append(Curve(label, kept, mark, SCORES.where(label=label)))
    return blocks


def _threshold(value: float | None, keeps_none: float) -> str:
    """In full: rounded, it would keep other predictions."""
    if value is None:
        return "keep all"
    return f"{value!r} (above all)" if value == keeps_none else repr(value)


def _aim(objective: Objective) -> str:
    if objective.recall is not None:
        aim = f"Thresholds that give {_figure(objective)} of {level(objective.recall)}"
        return aim + (f" with {level(sure)} confidence" if (sure := objective.confidence) else "")
    if objective.miss_cost is not None:
        costs = f"{objective.miss_cost:g} a miss and {objective.false_alarm_cost:g} a false alarm"
        return f"Thresholds for least cost, at {costs}"
    return f"Thresholds for best F{objective.beta:g}"


def _caution(objective: Objective) -> str:
    if objective.recall is not None:
        return "Without the lower bound, expect to miss the target on new data about half the time."
    return "Tuned on this data, these figures flatter; confirm them on other data."


def _figure(objective: Objective) -> str:
    return "coverage" if objective.coverage else "recall"


def _reason(point: OperatingPoint, objective: Objective) -> str:
    assert objective.recall is not None and point.ceiling is not None
    ceiling = f"the {_figure(objective)} ceiling is {percent(point.ceiling)}%"
    if point.more_needed is not None:
        more = counted(point.more_needed, "more labelled entity", "more labelled entities")
        return (
            f"{ceiling}, but {amount(point.gold)} gold are too few to be sure of "
            f"{level(objective.recall)}; at this rate it needs {more}, from new documents"
        )
    if point.ceiling < objective.recall:
        return f"{ceiling}, so no threshold gives {level(objective.recall)}"
    if point.threshold is not None:
        return f"{ceiling}, but not at the threshold that the other labels need"
    return f"{ceiling}, too close to {level(objective.recall)} for any sample to be sure of it"
