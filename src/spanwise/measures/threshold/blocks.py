"""Thresholds for people: their table and curves, and the examples behind each point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np

from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.text import in_prose
from spanwise.examples.passages import Note, Passages, pair_layers
from spanwise.examples.table import Examples, Facet, View, range_value
from spanwise.examples.values import Values
from spanwise.measures.threshold.calibration import BIN_NAMES, SCORES, ScoreBins, bins_of
from spanwise.measures.threshold.choosing import Choice, Objective, OperatingPoint
from spanwise.measures.threshold.curves import Hits, Outcomes, PrecisionRecall
from spanwise.prepare.filters.thresholds import Thresholds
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
from spanwise.render.html.plots import landmarks
from spanwise.render.scores import few_note, flagged, footnotes, not_in_gold
from spanwise.run.display import Display
from spanwise.stats.units import Units

_MOST_POINTS = 400
_REASONS_ON_SCREEN = 3

_OUTCOMES = {
    "wrong": "Wrong prediction",
    "unmatched": "Gold with no right prediction",
    "right": "Right prediction",
}
_WRONG, _UNMATCHED, _RIGHT = range(len(_OUTCOMES))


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
    """Write a threshold in full, since a rounded one would keep other predictions."""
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
    """Say why a label's target is out of reach."""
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


def curve_sections(alignment: Alignment, display: Display) -> tuple[list[Block], list[View]]:
    """Make the curves and the calibration for a report's page, if there are scores.

    Curves are drawn only where they are exact.
    """
    if alignment.pred.spans.score is None:
        return [], []
    outcomes = Outcomes(alignment, "all", Units.of("none", alignment.gold))
    plots: Sequence[Curve] = []
    if display.options.nested == "all" and display.options.attribute == "own":
        curves = {k: PrecisionRecall.of(each) for k, each in outcomes.sweeps().by_label.items()}
        plots = curve_blocks({k: each for k, each in curves.items() if len(each.threshold) > 1}, {})
    blocks: list[Block] = [Heading("Precision and recall by threshold"), *plots] if plots else []
    blocks += ScoreBins.of(alignment).blocks()
    return blocks, [score_view(alignment, outcomes, plots, display, share=0.3)] if blocks else []


def score_view(
    alignment: Alignment,
    outcomes: Outcomes,
    curves: Sequence[Curve],
    display: Display,
    chosen: tuple[Thresholds, Bools] | None = None,
    share: float = 1,
) -> View:
    """Each gold span with its right prediction, if it has one, and each wrong prediction.

    `chosen` are the thresholds, and the gold spans that count towards the target under them.
    """
    gold, pred = alignment.gold, alignment.pred
    size = len(gold.spans)
    partner = np.where(alignment.outcome[:size] == CORRECT, alignment.pred_row[:size], NONE)
    wrong = np.setdiff1d(np.arange(len(pred.spans)), partner)
    gold_row = np.append(np.arange(size), np.full(len(wrong), NONE))
    pred_row = np.append(partner, wrong)
    outcome = np.where(gold_row == NONE, _WRONG, np.where(pred_row == NONE, _UNMATCHED, _RIGHT))
    scores, counts = pred.spans.column("score"), outcomes.kept_without_threshold
    bins = np.where(np.isnan(scores), len(BIN_NAMES), bins_of(scores))
    bins = bins if counts is None else np.where(counts, bins, NONE)
    above, up_to = _kept_between(pred_row, outcomes.kept, curves)
    dropped = [
        _ranges(np.full(len(above), -np.inf), above),
        _ranges(up_to, np.full(len(above), np.inf)),
    ]
    # A wrong prediction is an error while it is kept, and a gold span while its prediction is not.
    rows, is_wrong = np.arange(len(outcome)), outcome == _WRONG
    errors = [each.take(np.where(is_wrong, NONE, rows)) for each in dropped]
    errors.append(_ranges(above, up_to).take(np.where(is_wrong, rows, NONE)))
    facets = {
        "outcome": Facet.of("Outcome", _OUTCOMES, outcome),
        "score": Facet("Score", Values.of([*BIN_NAMES, "none"], bins).take(pred_row), is_menu=True),
        "threshold": Facet("Errors at the threshold {}", Values.together(errors), is_range=True),
    }
    if chosen is not None:
        is_kept = np.append(outcomes.kept.at(chosen[0].of_spans(pred.spans)), False)[pred_row]
        lowers = {
            "precision": is_kept & is_wrong,
            "recall": ~is_kept & ~is_wrong,
            "F score": is_kept == is_wrong,
            "coverage": ~np.append(chosen[1], True)[gold_row],
        }
        has = {"gold span": ~is_wrong, "prediction that is kept": is_kept}
        facets["lowers"] = Facet(
            "Errors that lower {} at the chosen thresholds", Values.flags(lowers)
        )
        facets["has"] = Facet("With a {}", Values.flags(has))
        dropped.append(Values.flags({"chosen": ~is_kept}))
    # The page's script adds "dropped" to a tag, at the threshold that the reader looks at.
    facets["dropped"] = Facet("Dropped at {}", Values.together(dropped), is_range=True)

    def describe(at: int) -> Note:
        row, is_right = pred_row.item(at), bool(outcome[at] == _RIGHT)
        tag = "missed" if row == NONE else "✓" if is_right else "wrong"
        tag += f" {scores[row]:.3g}" if row != NONE and np.isfinite(scores[row]) else ""
        return Note([*_OUTCOMES.values()][outcome[at]], tag, is_right)

    layers = [each.without_absent() for each in pair_layers(gold, pred, gold_row, pred_row)]
    return View(
        SCORES.view,
        "Predictions by score",
        [Examples(facets, Passages(alignment.sides, layers, describe))],
        display,
        faults=[*_OUTCOMES],
        noun="example",
        share=share,
        opens_with={} if chosen is None else {"lowers": "F score"},
        note="A right prediction is an error at any threshold that drops it.",
    )


def _kept_between(pred_row: Ints, kept: Hits, curves: Sequence[Curve]) -> tuple[Floats, Floats]:
    """The thresholds above and up to which each example's prediction is kept.

    They are rounded down to the thresholds that any curve offers, which changes no count at those
    thresholds, for any label, and leaves few kinds of example.
    """
    fall = np.full(len(kept.rise), -np.inf) if kept.fall is None else kept.fall
    points = (x for each in curves for x in (*landmarks(each), each.chosen) if x)
    cuts = np.unique([-np.inf, *(threshold for *_, threshold in points)])
    edges = (np.append(each, -np.inf)[pred_row] for each in (fall, kept.rise))
    above, up_to = (cuts[np.searchsorted(cuts, each, "right") - 1] for each in edges)
    return above, up_to


def _ranges(above: Floats, up_to: Floats) -> Values:
    """Each row's range of thresholds as a value, or none where it is empty."""
    ends, code = np.unique([above, up_to], return_inverse=True)
    low, high = code.reshape(2, -1)
    distinct, which = np.unique(low * len(ends) + high, return_inverse=True)
    names = [range_value(*ends[[*divmod(each, len(ends))]].tolist()) for each in distinct.tolist()]
    return Values.of(names, np.where(above < up_to, which, NONE))
