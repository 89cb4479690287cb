"""Padded arrays or tensors of integer tags, as a training loop has them."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import SIDE_NAMES, Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options
from spanwise.formats.tagged import read_ids

IGNORED = -100


def as_array(values: Any) -> Any:
    """A tensor, on any device, as a NumPy array; anything else as it is."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        return (values.float() if values.is_floating_point() else values).numpy()
    return values.numpy() if hasattr(values, "numpy") else values


def read_padded(gold: Any, pred: Any, options: Options) -> tuple[Corpus, Corpus] | None:
    """Both sides without the positions where gold is -100; None unless both are integer tags."""
    flat_gold, flat_pred = _flattened(gold, "gold"), _flattened(pred, "pred")
    if flat_gold is None or flat_pred is None:
        return None
    (gold_ids, lengths), (pred_ids, pred_lengths) = flat_gold, flat_pred
    if len(lengths) != len(pred_lengths):
        raise InputError(
            f"gold has {len(lengths):,} sequences against {len(pred_lengths):,} predicted",
            "Give one prediction for each, in the same order.",
        )
    if (lengths != pred_lengths).any():
        doc = int(np.argmax(lengths != pred_lengths))
        raise InputError(
            f"{lengths[doc]} gold tags against {pred_lengths[doc]} predicted",
            "Pad both sides alike, with -100 in gold wherever a position does not count.",
            f"sequence index {doc}",
        )
    kept = np.flatnonzero(gold_ids != IGNORED)
    bounds = np.searchsorted(kept, bounds_of(lengths))
    return (
        read_ids(gold_ids.take(kept), bounds, options.gold),
        read_ids(pred_ids.take(kept), bounds, options.pred),
    )


def _flattened(data: Any, side: Side) -> tuple[Ints, Ints] | None:
    """All ids end to end, and each sequence's length."""
    data = as_array(data)
    if (
        not isinstance(data, (list, tuple))
        and hasattr(data, "__array__")
        and not hasattr(data, "columns")
    ):
        data = np.asarray(data)
    if isinstance(data, np.ndarray) and data.dtype.kind in "iuf":
        if data.ndim != 2 or data.dtype.kind == "f":
            raise InputError(
                f"{SIDE_NAMES[side]}: this is an array of {data.dtype} with shape {data.shape}",
                "Give integer tags, sequences by positions; for logits, take argmax(-1) first.",
            )
        return data.reshape(-1), np.full(len(data), data.shape[1])
    if not isinstance(data, (list, tuple, np.ndarray)):
        return None
    rows = [as_array(row) for row in data]
    if not all(isinstance(row, Sized) and not isinstance(row, (str, Mapping)) for row in rows):
        return None
    first = next(chain.from_iterable(rows), None)
    if not isinstance(first, (int, np.integer)):
        return None
    try:
        ids = np.array(list(chain.from_iterable(rows)))
    except ValueError:
        return None
    return (ids, np.array([len(row) for row in rows])) if ids.dtype.kind in "iu" else None
