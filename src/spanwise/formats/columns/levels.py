"""Which of several tag columns to read, and whether they are levels of nesting."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from spanwise.core.spans import Spans, common_axis

_MOSTLY = 0.5
_NEARLY_ALL = 0.95


def is_inner_level(outer: Spans, inner: Spans) -> bool:
    """Levels share labels, and inner spans lie inside outer ones without mostly repeating them."""
    if not set(outer.label_counts()) & set(inner.label_counts()):
        return False
    (outer_start, outer_end), (start, end) = common_axis(outer, inner)
    around = np.searchsorted(outer_start, start, side="right") - 1
    inside = (around >= 0) & (outer_end[around] >= end)
    same_extent = (outer_start[around] == start) & (outer_end[around] == end)
    return bool(inside.mean() >= _NEARLY_ALL and same_extent.mean() < _MOSTLY)


def trailing_levels(columns: Sequence[int], spans_of: Callable[[int], Spans]) -> list[int]:
    """The last column, with those before it that it nests in; outermost first."""
    levels = [columns[-1]]
    for column in reversed(columns[:-1]):
        if not is_inner_level(spans_of(column), spans_of(levels[0])):
            break
        levels.insert(0, column)
    return levels
