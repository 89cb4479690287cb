"""Which gold spans overlap which predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spanwise.core.arrays import Bools, Ints, ranges, run_starts
from spanwise.core.exceptions import InputError
from spanwise.core.limits import TANGLED_SPANS
from spanwise.core.spans import Spans, common_axis

_OVERLAPS_PER_SPAN = 50


@dataclass(frozen=True, eq=False)
class Overlaps:
    """One row for each gold span and prediction that share at least one unit."""

    gold: Ints
    pred: Ints
    shared: Ints
    same_bounds: Bools
    same_label: Bools

    def __len__(self) -> int:
        return len(self.gold)

    def take(self, rows: Ints | Bools | slice) -> Overlaps:
        return Overlaps(*(column[rows] for column in vars(self).values()))


def find_overlaps(gold: Spans, pred: Spans, where: Callable[[int], str]) -> Overlaps:
    """All overlaps between two sorted tables with the same labels, leftmost first.

    The order is the same whichever side is called gold. `where` places a document in a message.
    """
    (gold_start, gold_end), (pred_start, pred_end) = common_axis(gold, pred)
    # Of two spans that overlap, one starts inside the other.
    first_pred = pred_start.searchsorted(gold_start)
    preds_inside = pred_start.searchsorted(gold_end) - first_pred
    first_gold = gold_start.searchsorted(pred_start, side="right")
    golds_inside = gold_start.searchsorted(pred_end) - first_gold
    if preds_inside.sum() + golds_inside.sum() > TANGLED_SPANS**2:
        docs = np.concatenate([gold.doc, pred.doc])
        per_document = np.bincount(docs, np.concatenate([preds_inside, golds_inside]))
        allowed = np.maximum(TANGLED_SPANS**2, _OVERLAPS_PER_SPAN * np.bincount(docs))
        if (per_document > allowed).any():
            raise too_tangled(where(int(np.argmax(per_document > allowed))))
    g = np.concatenate(
        [np.arange(len(gold)).repeat(preds_inside), ranges(first_gold, golds_inside)]
    )
    p = np.concatenate(
        [ranges(first_pred, preds_inside), np.arange(len(pred)).repeat(golds_inside)]
    )

    starts, ends = (gold_start[g], pred_start[p]), (gold_end[g], pred_end[p])
    labels = (gold.label[g], pred.label[p])
    shared = np.minimum(*(gold.end[g], pred.end[p])) - np.maximum(gold.start[g], pred.start[p])
    same_bounds = (starts[0] == starts[1]) & (ends[0] == ends[1])
    if gold.fragments is not None or pred.fragments is not None:
        rows = np.flatnonzero(np.isin(g, gold.discontinuous()) | np.isin(p, pred.discontinuous()))
        shared[rows] = shared_units(gold.take(g[rows]), pred.take(p[rows]))
        same_bounds[rows] = [gold.pieces(g[row]) == pred.pieces(p[row]) for row in rows.tolist()]
    for side, rows in ((gold, g), (pred, p)):
        if side.overruns is not None:
            same_bounds &= ~side.overruns[rows]

    leftmost = np.maximum(*starts)
    order = leftmost.argsort(kind="stable")
    if not run_starts(leftmost[order]).all():
        by_place = (np.maximum(*ends), np.minimum(*ends), np.minimum(*starts), leftmost)
        order = np.lexsort((p, g, np.maximum(*labels), np.minimum(*labels), *by_place))
    overlaps = Overlaps(g, p, shared, same_bounds, labels[0] == labels[1])
    return overlaps.take(order[shared[order] > 0])


def shared_units(one: Spans, other: Spans) -> Ints:
    """Row by row, how many units two tables have in common."""
    shared: Ints = (np.minimum(one.end, other.end) - np.maximum(one.start, other.start)).clip(0)
    for row in {*one.discontinuous().tolist(), *other.discontinuous().tolist()}:
        shared[row] = sum(
            max(0, min(b, d) - max(a, c)) for a, b in one.pieces(row) for c, d in other.pieces(row)
        )
    return shared


def too_tangled(where: str) -> InputError:
    return InputError(
        f"more than {TANGLED_SPANS:,} spans of one side overlap one another here, "
        "which is too many to align",
        "Check the offsets, or thin the spans with --threshold or --nested outermost.",
        where,
    )
