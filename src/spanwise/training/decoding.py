"""Constrained decoding: the best sequence of tags that a scheme allows."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints, bounds_of
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options
from spanwise.core.tokens import OUTSIDE
from spanwise.tags.padded import Sequences, as_array, split
from spanwise.tags.schemes import Scheme
from spanwise.tags.tagset import IGNORED, TagSet
from spanwise.training.pieces import depth

# Sequences are decoded in groups, so that one step's table of candidates stays in the cache.
_STEP_CELLS = 2**17
_GREATEST_SCORE = 1e100
_MANY_TAGS = 20
_FEW_BEFORE = 2

Step = Callable[[Floats], Floats]
"""From the best scores up to one word, by tag and sequence, to the best ways into the next."""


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
    """The positions at which the mask is true. It must have one value for each of the scores."""
    mask.match(scores, "Give one true or false for each position.")
    if mask.values.ndim != 1 or not np.isin(mask.values, (0, 1)).all():
        raise InputError(
            "the mask holds more than true and false", "For labels, give mask=labels != -100."
        )
    return np.flatnonzero(mask.values)


def _learned(name: str, scores: Any, like: Floats) -> Floats:
    """A CRF's learned scores, checked to have the shape of `like`. Zeros if none are given."""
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


class Allowed(NamedTuple):
    """Boolean masks of which tag may follow which, and of the tags that may `start` and `end`."""

    transitions: Bools
    start: Bools
    end: Bools


@lru_cache(32)
def allowed(tagset: TagSet, scheme: Scheme) -> Allowed:
    """Which tags a scheme lets follow one another, start a sequence and end one."""
    tags, real = tagset.tags[:-1], ~tagset.fillers
    steps = np.array([[scheme.allows(before, after) for after in tags] for before in tags])
    return Allowed(
        steps & real & real[:, None],
        real & [scheme.allows(OUTSIDE, tag) for tag in tags],
        real & [scheme.allows(tag, OUTSIDE) for tag in tags],
    )


def best_paths(
    scores: Floats, bounds: Ints, legal: Allowed, learned: tuple[Floats, ...] | None = None
) -> Ints:
    """The tag ids of sequences whose scores lie end to end. `learned` is shaped like `legal`."""
    lengths = np.diff(bounds)
    learned = learned or tuple(np.zeros(mask.shape) for mask in legal)
    scores, *learned_scores = _finite([scores, *learned], int(lengths.max(initial=0)))
    steps, start, end = (
        np.where(mask, each, -np.inf) for mask, each in zip(legal, learned_scores, strict=True)
    )
    ids = np.zeros(len(scores), np.int64)
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    step, cells = _stepper(steps)
    group = max(1, _STEP_CELLS // cells)
    for at in range(0, len(longest_first), group):
        docs = longest_first[at : at + group]
        # How many of the sequences reach each position.
        alive = np.searchsorted(-lengths[docs], -np.arange(lengths[docs[0]]))
        position = np.repeat(np.arange(len(alive)), alive)
        rows = bounds[docs][np.arange(len(position)) - bounds_of(alive)[position]] + position
        best = np.ascontiguousarray(scores[rows].T)
        ids[rows] = _decode_group(best, alive.tolist(), step, (steps, start, end))
    return ids


def _stepper(steps: Floats) -> tuple[Step, int]:
    """The step for these transitions, and how many candidates it weighs for each sequence."""
    if len(steps) < _MANY_TAGS:
        return lambda best: (best[:, None] + steps[:, :, None]).max(axis=0), steps.size
    # A tag inside an entity can follow only two others, and the rest often share one column.
    has_few = np.isfinite(steps).sum(axis=0) <= _FEW_BEFORE
    inner, outer = np.flatnonzero(has_few), np.flatnonzero(~has_few)
    before = np.argsort(-steps[:, inner], axis=0)[:_FEW_BEFORE]
    inner_steps = steps[before, inner][:, :, None]
    outer_steps, column = np.unique(steps[:, outer], axis=1, return_inverse=True)
    place = np.empty(len(steps), np.int64)
    place[inner], place[outer] = np.arange(len(inner)), len(inner) + column.reshape(-1)

    def step(best: Floats) -> Floats:
        inside = (best[before] + inner_steps).max(axis=0)
        outside = (best[:, None] + outer_steps[:, :, None]).max(axis=0)
        return np.concatenate([inside, outside])[place]

    return step, inner_steps.size + outer_steps.size


def _finite(tables: list[Floats], length: int) -> list[Floats]:
    """Infinite scores made finite but decisive, which leaves minus infinity to mean illegal."""
    tables = [np.asarray(table, np.float64) for table in tables]
    if all(np.abs(table).max(initial=0) < _GREATEST_SCORE for table in tables):
        return tables
    largest = max(np.abs(each[np.abs(each) < _GREATEST_SCORE]).max(initial=1) for each in tables)
    decisive = 4 * (length + 1) * largest
    return [np.clip(table, -decisive, decisive) for table in tables]


def _decode_group(best: Floats, alive: list[int], step: Step, scores: tuple[Floats, ...]) -> Ints:
    """The best tag ids of a group of sequences, in the order of the columns of `best`.

    `best` has a row for each tag, and a column for each sequence at position 0, then at 1.
    It comes in with each word's scores, and is overwritten with the best score up to each word.
    """
    steps, start, end = scores
    first = bounds_of(alive).tolist()
    best[:, : alive[0]] += start[:, None]
    for before, at, count in zip(first, first[1:], alive[1:], strict=False):
        best[:, at : at + count] += step(best[:, before : before + count])

    # Finding the winner again for the one tag on the path is cheaper than storing all of them.
    ids = np.empty(best.shape[1], np.int64)
    onward = np.repeat(end[:, None], alive[0], axis=1)
    for at, count in zip(first[-2::-1], alive[::-1], strict=True):
        totals = best[:, at : at + count] + onward[:, :count]
        ids[at : at + count] = chosen = totals.argmax(axis=0)
        if totals.max(axis=0).min() == -np.inf:
            raise InputError(
                "these tags cannot form any legal sequence of this length",
                "Add O to the tag names.",
            )
        onward[:, :count] = steps[:, chosen]
    return ids
