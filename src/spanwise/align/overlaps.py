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
    gold_row = np.concatenate(
        [np.arange(len(gold)).repeat(preds_inside), ranges(first_gold, golds_inside)]
    )
    pred_row = np.concatenate(
        [ranges(first_pred, preds_inside), np.arange(len(pred)).repeat(golds_inside)]
    )
    left, right = gold.bare().take(gold_row), pred.bare().take(pred_row)
    same_label = left.label == right.label
    overlaps = Overlaps(
        gold_row, pred_row, shared_units(left, right), _same_bounds(left, right), same_label
    )

    starts = gold_start[gold_row], pred_start[pred_row]
    ends, labels = (gold_end[gold_row], pred_end[pred_row]), (left.label, right.label)
    overlap_start = np.maximum(*starts)
    order = overlap_start.argsort(kind="stable")
    if not run_starts(overlap_start[order]).all():
        # Ties are broken by what does not depend on which side is gold. The last key comes first.
        by_place = (np.maximum(*ends), np.minimum(*ends), np.minimum(*starts), overlap_start)
        by_label = (np.maximum(*labels), np.minimum(*labels))
        order = np.lexsort((pred_row, gold_row, *by_label, *by_place))
    return overlaps.take(order[overlaps.shared[order] > 0])


def _same_bounds(one: Spans, other: Spans) -> Bools:
    """Row by row, whether the spans of two tables have the same boundaries."""
    same: Bools = (one.start == other.start) & (one.end == other.end)
    for row in {*one.discontinuous().tolist(), *other.discontinuous().tolist()}:
        same[row] = one.pieces(row) == other.pieces(row)
    for spans in (one, other):
        if spans.overruns is not None:
            same &= ~spans.overruns
    return same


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
