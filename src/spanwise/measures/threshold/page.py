"""What a page shows of predictions' scores: the plots, and the examples behind each point."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.examples.passages import Note, Passages, pair_layers
from spanwise.examples.table import Examples, Facet, View, range_value
from spanwise.examples.values import Values
from spanwise.measures.threshold.blocks import curve_blocks
from spanwise.measures.threshold.calibration import BIN_NAMES, SCORES, ScoreBins, bins_of
from spanwise.measures.threshold.curves import Hits, Outcomes, PrecisionRecall
from spanwise.prepare.filters.thresholds import Thresholds
from spanwise.render.blocks import Block, Curve, Heading
from spanwise.render.html.plots import landmarks
from spanwise.run.display import Display
from spanwise.stats.units import Units

_OUTCOMES = {
    "wrong": "Wrong prediction",
    "unmatched": "Gold with no right prediction",
    "right": "Right prediction",
}
_WRONG, _UNMATCHED, _RIGHT = range(len(_OUTCOMES))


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
