"""What a page shows of predictions' scores: the plots, and the examples behind each point."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.measures.errors.examples import Found, Values, filled
from spanwise.measures.errors.passages import Drawn, Extents
from spanwise.measures.threshold.blocks import curve_blocks
from spanwise.measures.threshold.calibration import BIN_NAMES, SCORES, ScoreBins, bins_of
from spanwise.measures.threshold.curves import Hits, Outcomes, PrecisionRecall
from spanwise.prepare.filters.thresholds import Thresholds
from spanwise.render.blocks import Block, Curve, Heading
from spanwise.render.html.plots import landmarks
from spanwise.render.html.viewer import Facet, View, range_value
from spanwise.run.display import Display
from spanwise.stats.units import Units

_OUTCOMES = {
    "wrong": "Wrong prediction",
    "unmatched": "Gold with no right prediction",
    "right": "Right prediction",
}
_WRONG, _UNMATCHED, _RIGHT = range(len(_OUTCOMES))


def curve_sections(alignment: Alignment, display: Display) -> tuple[list[Block], list[View]]:
    """For a report's page, where its alignment has scores. Curves are drawn only if exact."""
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
    label = np.append(gold.spans.label, pred.spans.label[wrong])
    scores, counts = pred.spans.column("score"), outcomes.kept_without_threshold
    bins = np.where(np.isnan(scores), len(BIN_NAMES), bins_of(scores))
    bins = bins if counts is None else np.where(counts, bins, NONE)
    facets = {
        "outcome": Values.of([*_OUTCOMES], outcome),
        "label": Values.of(alignment.labels, label),
        "score": Values.of([*BIN_NAMES, "none"], bins).take(pred_row),
        "threshold": _wrong_at(outcome, label, pred_row, outcomes.kept, alignment.labels, curves),
    }
    is_dropped = np.zeros(len(outcome), bool)
    if chosen is not None:
        is_kept = np.append(outcomes.kept.at(chosen[0].of_spans(pred.spans)), False)[pred_row]
        is_dropped, has_gold = (pred_row != NONE) & ~is_kept, gold_row != NONE
        lowers = {"precision": is_kept & ~has_gold, "recall": has_gold & ~is_kept}
        lowers |= {
            "F score": is_kept != has_gold,
            "coverage": ~np.append(chosen[1], True)[gold_row],
        }
        facets["lowers"] = Values.flags(lowers)
        facets["has"] = Values.flags({"gold span": has_gold, "prediction that is kept": is_kept})

    def describe(at: int) -> tuple[str, list[Drawn]]:
        row, is_right = pred_row.item(at), bool(outcome[at] == _RIGHT)
        title, note = [*_OUTCOMES.values()][outcome[at]], "✓" if is_right else "wrong"
        note += f" {scores[row]:.3g}" if row != NONE and np.isfinite(scores[row]) else ""
        note += ", dropped" * bool(is_dropped[at])
        drawn = [
            Drawn("gold", "Gold", gold, gold_row.item(at), "missed" * (row == NONE), is_right),
            Drawn("pred", "Predicted", pred, row, note, is_right),
        ]
        return title, [each for each in drawn if each.row != NONE]

    view = View(
        name=SCORES.view,
        title="Predictions by score",
        facets=[
            Facet("outcome", "Outcome", _OUTCOMES),
            Facet("label", "Label", is_menu=True),
            Facet("score", "Score", is_menu=True),
            Facet("threshold", "Errors at the threshold", is_range=True),
            Facet("lowers", "At the chosen threshold, lowers"),
            Facet("has", "Has a"),
        ],
        faults=[*_OUTCOMES],
        opens_with={} if chosen is None else {"lowers": "F score"},
        noun="example",
        note="A right prediction is an error at any threshold that drops it.",
    )
    extents = Extents.of((gold.spans, gold_row), (pred.spans, pred_row))
    found = Found(alignment.sides, extents, facets, describe, listed=np.zeros(len(gold), bool))
    return filled(view, [found], display, share)


def _wrong_at(
    outcome: Ints,
    label: Ints,
    pred_row: Ints,
    kept: Hits,
    labels: Sequence[str],
    curves: Sequence[Curve],
) -> Values:
    """The thresholds at which each example is an error, as up to two ranges.

    Scores are rounded down to the thresholds that their label's curve offers, which changes no
    count at those thresholds and leaves few kinds.
    """
    fall = np.full(len(kept.rise), -np.inf) if kept.fall is None else kept.fall
    edges: Floats = np.array([np.append(each, -np.inf)[pred_row] for each in (fall, kept.rise)])
    offered = {
        each.name: [point[2] for point in (*landmarks(each), *filter(None, [each.chosen]))]
        for each in curves
    }
    order = np.argsort(label, kind="stable")
    for name, rows in zip(
        labels, np.split(order, np.searchsorted(label[order], range(1, len(labels)))), strict=False
    ):
        cuts = np.sort([-np.inf, *offered.get(name, ())])
        edges[:, rows] = cuts[np.searchsorted(cuts, edges[:, rows], "right") - 1]
    above, up_to = edges
    is_wrong, lowest = outcome == _WRONG, np.full(len(outcome), -np.inf)
    # A wrong prediction is an error while it is kept, and a gold span while its prediction is not.
    ranges = (
        (np.where(is_wrong, above, up_to), np.where(is_wrong, up_to, np.inf)),
        (lowest, np.where(is_wrong, lowest, above)),
    )
    return Values.together(_ranges(*each) for each in ranges)


def _ranges(above: Floats, up_to: Floats) -> Values:
    ends, code = np.unique([above, up_to], return_inverse=True)
    low, high = code.reshape(2, -1)
    distinct, which = np.unique(low * len(ends) + high, return_inverse=True)
    names = [range_value(*ends[[*divmod(each, len(ends))]].tolist()) for each in distinct.tolist()]
    return Values.of(names, np.where(above < up_to, which, NONE))
