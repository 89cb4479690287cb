"""Padded arrays or tensors of integer tags, as a training loop has them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, ReadOptions
from spanwise.core.text import listing
from spanwise.tags.arrays import Sequences, as_array, is_sequence
from spanwise.tags.tagged import read_ids
from spanwise.tags.tagset import IGNORED, filler_names, refuse_unnamed


def read_padded(gold: Any, pred: Any, options: Options) -> tuple[Corpus, Corpus] | None:
    """Both sides without the positions where gold is -100; None unless both are numbers."""
    gold, pred = as_array(gold), as_array(pred)
    if not (_holds_numbers(gold) and _holds_numbers(pred)):
        return None
    gold_names, pred_names = options.gold.tag_names or (), options.pred.tag_names or ()
    refuse_unnamed(gold_names)
    refuse_unnamed(pred_names)
    counted = Counted.of(Sequences.of(gold, "gold"), gold_names)
    batch = Sequences.of(pred, "predictions")
    pred_ids = counted.predicted_ids(batch, pred_names)
    if batch.values.ndim > 1:
        batch.refuse_nan(counted.rows)
    return (
        read_ids(counted.ids, counted.bounds, options.gold).noting(*counted.notices),
        read_predicted(pred_ids, counted.bounds, options.pred),
    )


def _holds_numbers(data: Any) -> bool:
    if isinstance(data, np.ndarray) and data.dtype.kind != "O":
        return data.dtype.kind in "iuf"
    if not is_sequence(data) or hasattr(data, "columns"):
        return False
    if not is_sequence(item := next(iter(data), None)):
        return isinstance(item, Real)
    first = next(chain.from_iterable(map(as_array, filter(is_sequence, data))), None)
    if isinstance(first, (list, np.ndarray)):
        return all(isinstance(score, Real) for score in first)
    return isinstance(first, Real)


@dataclass(frozen=True, eq=False)
class Counted:
    """The positions of a padded batch that count, and gold's ids at them."""

    batch: Sequences
    rows: Ints
    ids: Ints
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, gold: Sequences, names: tuple[str, ...]) -> Counted:
        """Find the positions that count: all but -100 and fillers such as [PAD]."""
        values = gold.integers("Give tag ids, shaped sequences by positions.")
        rows = np.flatnonzero(values != IGNORED)
        ids = checked_ids(values.take(rows), rows, gold, names)
        fillers = filler_names(names)
        if not (fillers.any() and (filled := fillers[ids]).any()):
            return cls(gold, rows, ids, ())
        summary = (
            f"Gold is {listing(np.array(names)[fillers])} at {how_many('position')}, left out."
        )
        notice = Notice.of_rows(
            "filler_in_gold", summary, gold.where, rows[filled], level="warning"
        )
        return cls(gold, rows[~filled], ids[~filled], (notice,))

    @property
    def bounds(self) -> Ints:
        return np.searchsorted(self.rows, self.batch.bounds)

    def match(self, pred: Sequences) -> None:
        self.batch.match(
            pred, "Pad both sides alike, with -100 in gold wherever a position does not count."
        )

    def predicted_ids(self, pred: Sequences, names: tuple[str, ...]) -> Ints:
        """The predicted ids at the positions that count, from ids or from logits."""
        self.match(pred)
        if pred.values.ndim > 1:
            return pred.logits(len(names))[self.rows].argmax(axis=1)
        values = pred.integers("Give tag ids, or logits shaped sequences by positions by tags.")
        return checked_ids(values.take(self.rows), self.rows, pred, names)


def checked_ids(ids: Ints, rows: Ints, batch: Sequences, names: tuple[str, ...]) -> Ints:
    """`ids`, taken from these rows of the batch, if each has a name."""
    if len(ids) and (ids.min() < 0 or ids.max() >= len(names)):
        at = int(np.argmax((ids < 0) | (ids >= len(names))))
        remedy = "Give the whole list as tag_names."
        if ids[at] < 0:
            remedy = "Only -100, and only in gold, leaves a position out; gold comes first."
        raise InputError(
            f"{batch.name}: the tag id {ids[at]} has no name among the {len(names)} tag names",
            remedy,
            batch.where(rows[at]),
        )
    return ids


def read_predicted(ids: Ints, bounds: Ints, options: ReadOptions) -> Corpus:
    """Predicted ids, among which a model may well have put a filler such as [PAD]."""
    names = options.tag_names or ()
    fillers = filler_names(names)
    if not fillers.any():
        return read_ids(ids, bounds, options)
    spelt = tuple("O" if filler else name for name, filler in zip(names, fillers, strict=True))
    corpus = read_ids(ids, bounds, replace(options, tag_names=spelt))
    return corpus.noting(filler_notice(ids, names))


def filler_notice(ids: Ints, names: tuple[str, ...]) -> Notice:
    fillers = filler_names(names)
    summary = f"{how_many('word')} predicted as {listing(np.array(names)[fillers])} {IS} read as O."
    return Notice("filler_in_pred", int(fillers[ids].sum()), summary, level="warning")
