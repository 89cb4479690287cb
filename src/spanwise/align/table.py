"""The one pairing of gold and predicted spans from which every result derives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from spanwise.align.matching import best_pairs
from spanwise.align.overlaps import find_overlaps
from spanwise.core.arrays import Bools, Ints, pack
from spanwise.core.corpus import Corpus
from spanwise.core.spans import Spans
from spanwise.prepare.sides import Sides

OUTCOMES = ("correct", "label", "boundary", "label_boundary", "missed", "spurious")
CORRECT, LABEL, BOUNDARY, LABEL_BOUNDARY, MISSED, SPURIOUS = range(len(OUTCOMES))
NONE = -1

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Alignment:
    """One row for each gold span, in order, then one for each unpaired prediction.

    `gold_row` and `pred_row` index the two sides' spans, or are `NONE`, which is -1. `outcome`
    runs from 0 to 5: correct, label, boundary, label_boundary, missed and spurious.
    """

    _public = (
        "gold",
        "pred",
        "labels",
        "doc",
        "outcome",
        "shared",
        "gold_row",
        "pred_row",
        "gold_label",
        "pred_label",
    )

    sides: Sides
    gold_row: Ints
    pred_row: Ints
    outcome: Ints
    shared: Ints
    """How many units the two spans have in common."""

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def gold(self) -> Corpus:
        return self.sides.gold

    @property
    def pred(self) -> Corpus:
        return self.sides.pred

    @property
    def labels(self) -> tuple[str, ...]:
        return self.gold.spans.labels

    @cached_property
    def doc(self) -> Ints:
        return self.either(self.gold.spans.doc, self.pred.spans.doc)

    @cached_property
    def gold_label(self) -> Ints:
        return self.of_gold(self.gold.spans.label)

    @cached_property
    def pred_label(self) -> Ints:
        return self.of_pred(self.pred.spans.label)

    @cached_property
    def on_changed_text(self) -> Bools:
        """The rows in which either span's text is another on the other side."""
        changed = np.zeros(len(self), bool)
        for side, rows in ((self.gold, self.gold_row), (self.pred, self.pred_row)):
            if side.spans.own_text is not None:
                changed |= np.append(np.not_equal(side.spans.own_text, np.array(None)), False)[rows]
        return changed

    def of_gold(self, values: Ints) -> Ints:
        """A column of the gold spans as a column of these rows, `NONE` where there is no span."""
        return np.concatenate([values, np.full(len(self) - len(values), NONE)])

    def of_pred(self, values: Ints) -> Ints:
        return np.append(values, NONE).take(self.pred_row)

    def either(self, gold_values: Ints, pred_values: Ints) -> Ints:
        """The gold span's value, or the prediction's where it is spurious."""
        return np.concatenate([gold_values, pred_values[self.pred_row[len(gold_values) :]]])

    def in_reading_order(self, rows: Ints) -> Ints:
        """The rows, sorted by the document, start and end of their spans."""
        gold, pred = self.gold.spans, self.pred.spans
        start, end = self.either(gold.start, pred.start), self.either(gold.end, pred.end)
        return rows[np.lexsort((end[rows], start[rows], self.doc[rows]))]


def once_per_alignment(function: Function) -> Function:
    """Make a function keep its answers for as long as its last argument, an alignment, lives."""
    answers: WeakKeyDictionary[Alignment, dict[object, Any]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(*arguments: Any) -> Any:
        known, others = answers.setdefault(arguments[-1], {}), arguments[:-1]
        if others not in known:
            known[others] = function(*arguments)
        return known[others]

    return cast(Function, remembering)


def align(sides: Sides) -> Alignment:
    """Pair the spans of two sides to which the conventions have been applied."""
    gold, pred = sides.gold.spans, sides.pred.spans
    partner, outcome, shared = pair_spans(gold, pred, sides.gold.where)
    spurious = _unpaired(len(pred), partner).nonzero()[0]
    gold_row = np.arange(len(gold) + len(spurious))
    gold_row[len(gold) :] = NONE
    return Alignment(
        sides,
        gold_row,
        np.concatenate([partner, spurious]),
        np.concatenate([outcome, np.full(len(spurious), SPURIOUS, np.uint8)]),
        np.concatenate([shared, np.zeros(len(spurious), np.int64)]),
    )


def pair_spans(
    gold: Spans, pred: Spans, where: Callable[[int], str] = "document index {}".format
) -> tuple[Ints, Ints, Ints]:
    """For each gold span: its prediction or `NONE`, its outcome, and the units they share.

    Both tables must be sorted, free of duplicates and coded against the same labels.
    """
    partner = identical_rows(gold, pred)
    outcome, shared = np.full(len(gold), CORRECT, np.uint8), gold.lengths()
    if not len(gold_left := (partner == NONE).nonzero()[0]):
        return partner, outcome, shared
    outcome[gold_left], shared[gold_left] = MISSED, 0
    free = _unpaired(len(pred), partner)
    if pred.unpairable is not None:
        free &= ~pred.unpairable
    if len(pred_left := free.nonzero()[0]):
        overlaps = find_overlaps(gold.take(gold_left), pred.take(pred_left), where)
        pairs = overlaps.take(best_pairs(overlaps, lambda row: where(gold.doc[gold_left[row]])))
        rows = gold_left[pairs.gold]
        partner[rows] = pred_left[pairs.pred]
        with_other_bounds = np.where(pairs.same_label, BOUNDARY, LABEL_BOUNDARY)
        with_same_bounds = np.where(pairs.same_label, CORRECT, LABEL)
        outcome[rows] = np.where(pairs.same_bounds, with_same_bounds, with_other_bounds)
        shared[rows] = pairs.shared
    return partner, outcome, shared


def identical_rows(gold: Spans, pred: Spans) -> Ints:
    """For each gold span, the row of the identical prediction, or `NONE`."""
    if not len(gold) or not len(pred):
        return np.full(len(gold), NONE)
    if all(each.fragments is None and each.overruns is None for each in (gold, pred)):
        keys = pack(*np.concatenate([[x.doc, x.start, x.end, x.label] for x in (gold, pred)], 1))
    else:
        keys = Spans.concat([gold.bare(), pred.bare()]).identity()
    gold_keys, pred_keys = keys[: len(gold)], keys[len(gold) :]
    rows = np.minimum(pred_keys.searchsorted(gold_keys), len(pred) - 1)
    found = pred_keys.take(rows) == gold_keys
    if pred.unpairable is not None:
        found &= ~pred.unpairable[rows]
    return np.where(found, rows, NONE)


def _unpaired(size: int, partner: Ints) -> Bools:
    """Which of `size` predictions are no gold span's partner."""
    free = np.ones(size + 1, bool)
    free[partner] = False
    return free[:-1]
