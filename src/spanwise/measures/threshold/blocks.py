"""Curves as a page draws them, and the examples behind each point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanwise.align.table import NONE, Alignment
from spanwise.core.arrays import Bools, Floats
from spanwise.examples.passages import Note, Passages, pair_layers
from spanwise.examples.table import Examples, Facet, View, range_value
from spanwise.examples.values import Values
from spanwise.measures.threshold.calibration import BIN_NAMES, SCORES, ScoreBins, bins_of
from spanwise.measures.threshold.curves import Outcomes, PrecisionRecall
from spanwise.prepare.filters.thresholds import Thresholds
from spanwise.render.blocks import Block, Curve, Heading
from spanwise.render.html.plots import landmarks
from spanwise.run.display import Display

_MOST_POINTS = 400
_OUTCOMES = {
    "wrong": "Wrong prediction",
    "unmatched": "Gold with no right prediction",
    "right": "Right prediction",
}
_WRONG, _UNMATCHED, _RIGHT = range(len(_OUTCOMES))


def curve_blocks(
    curves: Mapping[str, PrecisionRecall], marks: Mapping[str, tuple[float, float, float]]
) -> list[Curve]:
    """A plot for each label that has points. `marks` has the points that were chosen."""
    blocks = []
    for label, curve in curves.items():
        points = np.stack([curve.recall, curve.precision, curve.threshold], axis=1)[::-1]
        points = points[~np.isnan(points).any(axis=1)]
        if len(points) > _MOST_POINTS:
            points = points[np.linspace(0, len(points) - 1, _MOST_POINTS).round().astype(int)]
        if kept := list(map(tuple, points.tolist())):
            blocks.append(Curve(label, kept, marks.get(label), SCORES.where(label=label)))
    return blocks


def curve_sections(alignment: Alignment, display: Display) -> tuple[list[Block], list[View]]:
    """Make the curves and the calibration for a report's page, if there are scores.

    Curves are drawn only where they are exact.
    """
    if alignment.pred.spans.score is None:
        return [], []
    outcomes, plots = Outcomes(alignment), []
    if display.options.nested == "all" and display.options.attribute == "own":
        sweeps = outcomes.sweeps().by_label.items()
        plots = curve_blocks({name: x.curve() for name, x in sweeps if len(x.scores) > 1}, {})
    blocks: list[Block] = [Heading("Precision and recall by threshold"), *plots] if plots else []
    blocks += ScoreBins.of(outcomes).blocks()
    return blocks, [replace(score_view(outcomes, plots, display), share=0.3)] if blocks else []


def score_view(
    outcomes: Outcomes,
    curves: Sequence[Curve],
    display: Display,
    chosen: tuple[Thresholds, Bools] | None = None,
) -> View:
    """Each gold span with its right prediction, if it has one, and each wrong prediction.

    `chosen` are the thresholds, and the gold spans that count towards the target under them.
    """
    sides, partner = outcomes.alignment.sides, outcomes.partner
    gold, pred = sides.gold, sides.pred
    wrong = np.setdiff1d(np.arange(len(pred.spans)), partner)
    gold_row = np.append(np.arange(len(partner)), np.full(len(wrong), NONE))
    pred_row = np.append(partner, wrong)
    outcome = np.where(gold_row == NONE, _WRONG, np.where(pred_row == NONE, _UNMATCHED, _RIGHT))
    scores = pred.spans.column("score")
    bins = np.where(np.isnan(scores), len(BIN_NAMES), bins_of(scores))
    bins = np.where(outcomes.kept.fall == -np.inf, bins, NONE)
    # A prediction is kept at the thresholds `above` one and `up_to` another. Rounding those down to
    # the thresholds that a curve offers changes no count there, and leaves few kinds of example.
    points = (point for each in curves for point in (*landmarks(each), each.chosen) if point)
    cuts = np.unique([-np.inf, *(threshold for *_, threshold in points)])
    up_to, above = cuts[np.searchsorted(cuts, outcomes.kept.of_partners(pred_row), "right") - 1]
    dropped = [_ranges(-np.inf, above), _ranges(up_to, np.inf)]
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
        thresholds, is_found = chosen
        is_kept = np.append(outcomes.kept.at(thresholds.of_spans(pred.spans)), False)[pred_row]
        lowers = {
            "precision": is_kept & is_wrong,
            "recall": ~is_kept & ~is_wrong,
            "F score": is_kept == is_wrong,
            "coverage": ~np.append(is_found, True)[gold_row],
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
        [Examples(facets, Passages(sides, layers, describe))],
        display,
        faults=[*_OUTCOMES],
        noun="example",
        opens_with={} if chosen is None else {"lowers": "F score"},
        note="A right prediction is an error at any threshold that drops it.",
    )


def _ranges(above: Floats | float, up_to: Floats | float) -> Values:
    """Each row's range of thresholds as a value, or none where it is empty."""
    ends, code = np.unique(np.broadcast_arrays(above, up_to), return_inverse=True)
    low, high = code.reshape(2, -1)
    distinct, which = np.unique(low * len(ends) + high, return_inverse=True)
    names = [range_value(*ends[[*divmod(each, len(ends))]].tolist()) for each in distinct.tolist()]
    return Values.of(names, np.where(low < high, which, NONE))
