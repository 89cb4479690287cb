"""Where the marks of a plot go. Positions are in percent of the plot's width or height."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.render.blocks import Curve, Range

_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)
_MOST_STEPS = 6
_LINE_STEP = 0.0025
_LANDMARK_STEP = 0.04


@dataclass(frozen=True)
class Axis:
    """An axis from `low` to `high`. `at` gives a value's position on it."""

    low: float
    high: float
    ticks: Sequence[float]

    def at(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.2f}%"


def is_known(*values: float | None) -> bool:
    return all(value is not None and math.isfinite(value) for value in values)


def share(ratio: float | None) -> str:
    """A ratio as a length, which is nothing for an undefined one."""
    return f"{100 * min(max(ratio, 0), 1):.2f}%" if ratio and is_known(ratio) else "0%"


def axis_of(ranges: Sequence[Range | None]) -> Axis:
    """Round limits that hold every figure."""
    figures = (figure for each in ranges if each for figure in (each.value, *(each.interval or ())))
    values = [value for value in figures if is_known(value)] or [0, 1]
    low, high = min(values), max(values)
    if low == high:
        low, high = (low - 0.01, high) if low > 0 else (low, high + 0.01)
    step = next((each for each in _STEPS if high - low <= each * (_MOST_STEPS - 1)), high - low)
    first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
    ticks = [index * step for index in range(first, max(last, first + 1) + 1)]
    return Axis(ticks[0], ticks[-1], ticks)


def path_of(curve: Curve) -> str:
    """The curve as SVG path data in a square of side 100."""
    points = _thinned(curve, _LINE_STEP)
    corners = " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y, _ in points)
    # "h0" makes a curve of one point show as a dot.
    return f"M{corners}h0" if points else ""


def landmarks(curve: Curve) -> list[list[float]]:
    """The points that tell their threshold to a pointer."""
    return _thinned(curve, _LANDMARK_STEP)


def _thinned(curve: Curve, step: float) -> list[list[float]]:
    """The last point that a curve has in each square of this side that it passes through."""
    points = np.array(curve.points, float).reshape(-1, 3)
    points = points[np.isfinite(points[:, :2]).all(axis=1)]
    leaves = np.diff(np.round(points[:, :2] / step), axis=0, append=[[-1, -1]]).any(axis=1)
    return points[leaves].tolist()
