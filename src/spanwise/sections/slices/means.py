"""The unweighted mean of a field's slices, and the gap between the best and the worst of them.

Each slice's documents vary on their own, so the reaches of the slices' intervals add as squares
(Zou and Donner, 2008). That keeps what those intervals allow for in small samples.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spanwise.align.scores import Interval
from spanwise.core.arrays import Floats
from spanwise.core.json_values import plain
from spanwise.render.blocks import Block, Link, Paragraph, Styled
from spanwise.render.figures import between, change, level, percent

_RIVALS = 50
"""So many slices at each end are tried as the true best and worst."""


@dataclass(frozen=True)
class SliceMean:
    """The mean of the slices' `f1`, or in `pii` of their `coverage`, however large each slice is.

    `gap` is the `best` slice's figure less the `worst` one's. Its interval allows for those two
    having been picked from all. Slices whose figure is undefined are left out.
    """

    _public = ("f1", "coverage", "interval", "gap", "gap_interval", "best", "worst", "change")

    value: float = math.nan
    interval: Interval = (math.nan, math.nan)
    gap: float = math.nan
    gap_interval: Interval = (math.nan, math.nan)
    best: str | None = None
    worst: str | None = None
    change: Mapping[str, float] | None = None
    """With a baseline that has the same slices: the mean less the baseline's."""
    figure: str = field(default="f1", repr=False)

    @property
    def f1(self) -> float:
        return self.value if self.figure == "f1" else math.nan

    @property
    def coverage(self) -> float:
        return self.value if self.figure == "coverage" else math.nan

    @classmethod
    def of(
        cls,
        figures: Mapping[str, float],
        intervals: Callable[[float], Sequence[Interval]],
        confidence: float,
        overlap: float = 1,
        figure: str = "f1",
    ) -> SliceMean:
        """From each slice's figure, and a function that gives their intervals at a confidence.

        `overlap` is the number of slices that an average unit lies in.
        """
        values = np.array([*figures.values()], float)
        rows = np.flatnonzero(~np.isnan(values))
        if not len(rows):
            return cls(figure=figure)
        names, values, pairs = [*figures], values[rows], math.comb(len(rows), 2)
        own = np.array(intervals(confidence))[rows]
        # The intervals of all pairs' gaps must hold at once.
        wide = np.array(intervals(1 - (1 - confidence) / max(pairs, 1)))[rows]
        return cls(
            math.fsum(values) / len(values),
            mean_interval(values, own, overlap),
            float(np.ptp(values)),
            _gap_interval(values, wide),
            names[rows[values.argmax()]],
            names[rows[values.argmin()]],
            figure=figure,
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("interval", "gap", "gap_interval", "best", "worst")
        content = {self.figure: self.value, **{name: getattr(self, name) for name in names}}
        return plain(content | ({"change": self.change} if self.change else {}))


def mean_interval(values: Floats, intervals: Floats, overlap: float, least: float = 0) -> Interval:
    """The interval of the mean of figures from `least` to 1, given a row for each one's own."""
    below, above = (
        math.sqrt(overlap * math.fsum(reach**2)) / len(values)
        for reach in _reaches(values, intervals, least)
    )
    mean = math.fsum(values) / len(values)
    return max(round(mean - below, 10), least), min(round(mean + above, 10), 1)


def _reaches(values: Floats, intervals: Floats, least: float = 0) -> tuple[Floats, Floats]:
    """How far the intervals reach below and above. A figure without one may be anything."""
    low, high = intervals.T
    return values - np.nan_to_num(low, nan=least), np.nan_to_num(high, nan=1) - values


def _gap_interval(values: Floats, intervals: Floats) -> Interval:
    """An interval for the largest gap between any two slices.

    That gap is at least any pair's, and at most some pair's.
    """
    below, above = _reaches(values, intervals)
    upper, lower = np.argsort(-values - above)[:_RIVALS, None], np.argsort(values - below)[:_RIVALS]
    highs = values[upper] - values[lower] + np.hypot(above[upper], below[lower])
    best, worst = values.argmax(), values.argmin()
    low = values[best] - values[worst] - math.hypot(below[best], above[worst])
    high = highs[upper != lower].max(initial=0)
    return round(max(float(low), 0), 10), round(min(float(high), 1), 10)


def mean_blocks(mean: SliceMean, confidence: float, link: Link, system: str = "") -> list[Block]:
    """The mean and the gap in a sentence each, unless there is only one slice or none."""
    if mean.best is None or mean.gap_interval[1] == 0:
        return []
    title = "F1" if mean.figure == "f1" else mean.figure
    sure = f"{level(confidence)} interval"
    moved = f", {change(mean.change[mean.figure])} from the baseline" if mean.change else ""
    text = f" ({sure} {between(mean.interval)}){moved}. "
    if mean.gap:
        text += (
            f"The best, {mean.best}, is {percent(mean.gap)} points above the worst, {mean.worst} "
            f"({between(mean.gap_interval)})"
        )
        text += "." if mean.gap_interval[0] > 0 else ", which may be chance."
    lead = Styled(f"Mean {title} of the slices {percent(mean.value)}", "strong")
    whose = [f"{system}: "] if system else []
    return [Paragraph(link.within([*whose, lead, text.rstrip()]))]
