"""The best sequence of tags that a scheme allows."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints, bounds_of
from spanwise.core.exceptions import InputError
from spanwise.core.tokens import OUTSIDE
from spanwise.tags.schemes import Scheme
from spanwise.tags.tagset import TagSet

# Sequences are decoded in groups, so that one step's table of candidates stays in the cache.
_STEP_CELLS = 2**17
_GREATEST_SCORE = 1e100
_MANY_TAGS = 20
_FEW_BEFORE = 2

Step = Callable[[Floats], Floats]
"""From the best scores up to one word, by tag and sequence, to the best ways into the next."""


class Allowed(NamedTuple):
    """Boolean masks of which tag may follow which, and of the tags that may `start` and `end`."""

    transitions: Bools
    start: Bools
    end: Bools


@lru_cache(32)
def allowed(tagset: TagSet, scheme: Scheme) -> Allowed:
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
