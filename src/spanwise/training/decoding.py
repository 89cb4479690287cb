"""Constrained decoding: `viterbi` and `allowed_transitions`."""

from __future__ import annotations

from typing import Any

import numpy as np

from spanwise.core.arrays import Floats, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options
from spanwise.tags.padded import Sequences, as_array, split
from spanwise.tags.tagset import IGNORED, TagSet
from spanwise.training.best_paths import Allowed, allowed, best_paths
from spanwise.training.pieces import depth


def allowed_transitions(tag_names: Any, scheme: str | None = None) -> Allowed:
    """Boolean masks `(transitions, start, end)` of what the scheme allows, for a CRF layer.

    `transitions[a, b]` is true if tag b may follow tag a. Fillers such as [PAD] are never allowed.
    """
    tagset = tagset_of(tag_names, scheme)
    return Allowed(*(mask.copy() for mask in allowed(tagset, tagset.certain_scheme())))


def viterbi(
    scores: Any,
    tag_names: Any,
    *,
    mask: Any = None,
    scheme: str | None = None,
    transitions: Any = None,
    start: Any = None,
    end: Any = None,
) -> Any:
    """The tag ids of the best legal sequences, and -100 wherever `mask` is false.

    `scores` holds logits, log-probabilities or a CRF's emissions, shaped sequences by positions by
    tags. Masked positions are stepped over, so `mask=labels != -100` decodes words among subwords.
    `transitions[a, b]`, `start` and `end` are a CRF's learned scores. An array or tensor gives an
    array, and a list of sequences gives lists.
    """
    tagset, scores = tagset_of(tag_names, scheme), as_array(scores)
    legal = allowed(tagset, tagset.certain_scheme())
    is_array = isinstance(scores, np.ndarray)
    is_single = scores.ndim == 2 if is_array else depth(scores) == 2 and len(next(iter(scores))) > 0
    batch = Sequences.of([scores] if is_single else scores, "scores")
    values = batch.logits(len(tagset))
    rows = np.arange(len(values))
    if mask is not None:
        rows = _unmasked(Sequences.of([mask] if is_single else mask, "the mask"), batch)
    batch.refuse_nan(rows)
    learned = tuple(map(_learned, Allowed._fields, (transitions, start, end), legal))
    ids = np.full(batch.bounds[-1], IGNORED)
    ids[rows] = best_paths(values[rows], np.searchsorted(rows, batch.bounds), legal, learned)
    if is_array and scores.ndim > 1:
        return ids.reshape(scores.shape[:-1])
    return ids.tolist() if is_single else split(ids.tolist(), batch.bounds)


def tagset_of(tag_names: Any, scheme: str | None) -> TagSet:
    """The tag set of a list, a model's `id2label` or a data set's `ClassLabel`."""
    names = Options.of(tag_names=tag_names).gold.tag_names
    if names is None:
        raise InputError(
            "there are no tag names", "Give the tags that the ids stand for, in order."
        )
    return TagSet.of(names, scheme)


def _unmasked(mask: Sequences, scores: Sequences) -> Ints:
    mask.match(scores, "Give one true or false for each position.")
    if mask.values.ndim != 1 or not np.isin(mask.values, (0, 1)).all():
        raise InputError(
            "the mask holds more than true and false", "For labels, give mask=labels != -100."
        )
    return np.flatnonzero(mask.values)


def _learned(name: str, scores: Any, like: Floats) -> Floats:
    if scores is None:
        return np.zeros(like.shape)
    table = np.asarray(as_array(scores))
    if table.shape != like.shape or table.dtype.kind not in "iuf" or np.isnan(table).any():
        raise InputError(
            f"{name} should be scores of shape {like.shape} without NaN, and is {table.dtype} of "
            f"shape {table.shape}",
            "Give a CRF's learned scores, in the order of the tag names.",
        )
    return table
