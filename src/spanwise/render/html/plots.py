"""Where the marks of a plot go. Positions are in percent of the plot's width or height."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.render.blocks import Curve, Ranges

_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)
_MOST_STEPS = 6
_CURVE_GRID = 4
"""Points of a curve that lie within a part this small of one percent are drawn as one."""


@dataclass(frozen=True)
class Axis:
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


def axis_of(block: Ranges) -> Axis:
    """Round limits that hold every figure."""
    values = [value for _, *row in block.rows for value in row if is_known(value)] or [0, 1]
    low, high = min(values), max(values)
    if low == high:
        low, high = (low - 0.01, high) if low > 0 else (low, high + 0.01)
    step = next((each for each in _STEPS if high - low <= each * (_MOST_STEPS - 1)), high - low)
    first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
    ticks = [index * step for index in range(first, max(last, first + 1) + 1)]
    return Axis(ticks[0], ticks[-1], ticks)


def path_of(curve: Curve) -> str:
    """The curve as SVG path data in a square of side 100, without the points too close to see."""
    points = np.array([point[:2] for point in curve.points], float).reshape(-1, 2)
    points = np.round(points[np.isfinite(points).all(axis=1)] * 100 * _CURVE_GRID) / _CURVE_GRID
    if not len(points):
        return ""
    moved = np.append(True, np.diff(points, axis=0).any(axis=1))
    # "h0" makes a curve of one point show as a dot.
    return "M" + " ".join(f"{x:g},{100 - y:g}" for x, y in points[moved].tolist()) + "h0"
