"""Cutting long sequences into overlapping windows, and batching those by length."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Ints

_OVERLAP = 0.25
# Attention's memory grows quickly with length, so longer windows go in smaller batches.
_USUAL_LENGTH = 512


class Window(NamedTuple):
    """The pieces that the model sees together, and those of them whose output is kept."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def cut_windows(bounds: Ints, word_starts: Ints, size: int) -> Iterator[Window]:
    """Windows of at most `size` pieces whose kept parts cover each sequence exactly once.

    Neighbours share out their overlap in halves, so every piece has context on both sides.
    Windows start and end between words, unless a word is too long for that.
    """
    overlap = int(size * _OVERLAP)

    def between_words(piece: int) -> int:
        before = int(np.searchsorted(word_starts, piece, side="right")) - 1
        near = before >= 0 and piece - word_starts[before] <= overlap // 2
        return int(word_starts[before]) if near else piece

    for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        kept = start
        while stop - start > size:
            end = between_words(start + size)
            following = between_words(end - overlap)
            middle = (following + end) // 2
            yield Window(start, end, kept, middle)
            start, kept = following, middle
        if kept < stop:
            yield Window(start, stop, kept, stop)


def by_length(windows: list[Window], batch_size: int) -> Iterator[list[Window]]:
    """Batches that need little padding. The longest go first, so that memory runs out early."""
    ordered = sorted(windows, key=lambda window: window.start - window.end)
    at = 0
    while at < len(ordered):
        length = ordered[at].end - ordered[at].start
        count = max(1, min(batch_size, batch_size * _USUAL_LENGTH // length))
        yield ordered[at : at + count]
        at += count
