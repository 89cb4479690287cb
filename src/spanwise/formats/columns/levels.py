"""Whether tag columns are levels of nesting, judged from evidence that adds up across blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.core.spans import Spans, common_axis

_MOSTLY = 0.5
_NEARLY_ALL = 0.95
_ENOUGH_SPANS = 5_000


@dataclass(frozen=True)
class Nesting:
    """How the spans of one column lie in those of the column before it."""

    spans: int = 0
    inside: int = 0
    repeated: int = 0
    outer_labels: frozenset[str] = frozenset()
    inner_labels: frozenset[str] = frozenset()

    @classmethod
    def of(cls, outer: Spans, inner: Spans) -> Nesting:
        labels = frozenset(outer.label_counts()), frozenset(inner.label_counts())
        if not len(outer):
            return cls(len(inner), 0, 0, *labels)
        (outer_start, outer_end), (start, end) = common_axis(outer, inner)
        around = np.searchsorted(outer_start, start, side="right") - 1
        inside = (around >= 0) & (outer_end[around] >= end)
        repeated = (outer_start[around] == start) & (outer_end[around] == end)
        return cls(len(inner), int(inside.sum()), int(repeated.sum()), *labels)

    def __add__(self, other: Nesting) -> Nesting:
        return Nesting(
            self.spans + other.spans,
            self.inside + other.inside,
            self.repeated + other.repeated,
            self.outer_labels | other.outer_labels,
            self.inner_labels | other.inner_labels,
        )

    @property
    def is_ruled_out(self) -> bool:
        """So many spans speak against levels that the rest of the file need not be asked."""
        return self.spans >= _ENOUGH_SPANS and not self.is_level

    @property
    def is_level(self) -> bool:
        """Levels share labels, and inner spans lie inside outer ones, mostly not repeating them."""
        return (
            bool(self.outer_labels & self.inner_labels)
            and self.inside >= _NEARLY_ALL * self.spans
            and self.repeated < _MOSTLY * self.spans
        )


def trailing_levels(columns: Sequence[int], nesting: Mapping[int, Nesting]) -> list[int]:
    """The last column, with those before it that it nests in; outermost first.

    `nesting` describes every column but the first. The deepest levels may be unused, but one empty
    column after another proves nothing: it may be a system that found no entity.
    """
    last = len(columns) - 1
    while last and not nesting[columns[last]].spans:
        last -= 1
    first = last
    while first and nesting[columns[first]].is_level:
        first -= 1
    return list(columns[first:] if first < last else columns[-1:])
