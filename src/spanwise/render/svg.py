"""Plots as SVG files that can go into a paper: sized in points, and legible in black and white."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple
from xml.etree import ElementTree

from rich.cells import cell_len

from spanwise.core.text import printable
from spanwise.render.blocks import Curve, Range
from spanwise.render.figures import percent
from spanwise.render.html.plots import axis_of

MOST_ROWS = 40
"""How many labels a plot has room for on a page."""
_FONT, _LINE, _MARGIN = 9, 13, 8
_WIDTH = 220
"""Of the area between the axes, so that a plot with short names fits one column of a paper."""
_LONGEST_NAME = 36
_ALL_TICKS: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1)
_GREY, _GRID = "#555", "#e0e0e0"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000", "#e69f00", "#56b4e9")
"""Okabe and Ito's, which differ for every kind of colour vision."""
_SHAPES = (
    "m-2.8 0a2.8 2.8 0 1 0 5.6 0a2.8 2.8 0 1 0-5.6 0",
    "m-2.5-2.5h5v5h-5z",
    "m0-3.4l3.2 5.6h-6.4z",
    "m0-3.5l3.5 3.5-3.5 3.5-3.5-3.5z",
    "m0 3.4l3.2-5.6h-6.4z",
)
_DASHES = ("none", "5 2", "1.5 1.5", "6 2 1.5 2")


class PlotRow(NamedTuple):
    """One row of a dot plot: its name, and a value on its interval for each series."""

    name: str
    values: Mapping[str, Range]
    is_total: bool = False


def dot_plot(rows: Sequence[PlotRow], axis: str, signature: str) -> str:
    """Ratios with their intervals, row by row. Several series get a legend."""
    series = list(dict.fromkeys(name for row in rows for name in row.values))
    step = 10 if len(series) > 1 else 0
    height = _LINE + 2 + step * (len(series) - 1)
    left = _MARGIN + max((_text_width(_shortened(row.name)) for row in rows), default=0) + 8
    top = _MARGIN + (_LINE * len(series) + 4 if step else 0)
    drawing = _Drawing(axis, signature, left, top, height * len(rows))
    drawing.x_axis(axis, axis_of([each for row in rows for each in row.values.values()]).ticks)
    for at, row in enumerate(rows):
        y, weight = top + height * (at + 0.5), "bold" if row.is_total else "normal"
        drawing.text(row.name, left - 8, y, text_anchor="end", font_weight=weight)
        if at and (step or rows[at - 1].is_total):
            drawing.path(f"M{left:.1f} {y - height / 2:.1f}h{_WIDTH}", stroke=_GRID)
        for name, (value, interval) in row.values.items():
            style = series.index(name)
            own = y + step * (style - (len(series) - 1) / 2)
            if interval and not math.isnan(interval[0]):
                low, high = map(drawing.x, interval)
                line = f"M{low:.1f} {own:.1f}H{high:.1f}"
                drawing.path(line, stroke=_colour(style), stroke_width=1.2)
            if not math.isnan(value):
                drawing.marker(drawing.x(value), own, style)
            shown = percent(value, 1)
            drawing.text(shown, left + _WIDTH + 30, own, text_anchor="end", font_weight=weight)
    for style, name in enumerate(series if step else ()):
        drawing.marker(left + 3, _MARGIN + _LINE * (style + 0.5), style)
        drawing.text(name, left + 11, _MARGIN + _LINE * (style + 0.5))
    return drawing.finished(left + _WIDTH + 30)


def curve_plot(curves: Sequence[Curve], signature: str) -> str:
    """Precision against recall for each label, with a marker at its chosen threshold."""
    left, top = _MARGIN + 32, _MARGIN + 4
    drawing = _Drawing("Precision against recall", signature, left, top, _WIDTH)
    drawing.x_axis("Recall (%)", _ALL_TICKS)
    drawing.y_axis("Precision (%)")
    key = left + _WIDTH + 14
    for style, (curve, dashes) in enumerate(zip(curves[:MOST_ROWS], cycle(_DASHES))):
        line = {"stroke": _colour(style), "stroke_width": 1.2, "stroke_dasharray": dashes}
        points = (f"{drawing.x(x):.1f} {drawing.y(y):.1f}" for x, y, _ in curve.points)
        drawing.path("M" + "L".join(points), **line)
        y, name = top + _LINE * (style + 0.5), curve.name
        drawing.path(f"M{key} {y}h24", **line)
        if curve.chosen:
            recall, precision, threshold = curve.chosen
            drawing.marker(drawing.x(recall), drawing.y(precision), style)
            drawing.marker(key + 12, y, style)
            name = f"{_shortened(name)} at {threshold:.4g}"
        drawing.text(name, key + 29, y, is_whole=bool(curve.chosen))
    return drawing.finished(left + _WIDTH + 8)


class _Drawing:
    """An SVG document around an area whose axes show ratios as percentages."""

    def __init__(self, title: str, signature: str, left: float, top: float, height: float) -> None:
        self._left, self._top, self._bottom = left, top, top + height
        self._ticks = _ALL_TICKS
        self._extent = (0.0, self._bottom + 2 * _LINE + 6)
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._add("title", title)
        self._add("desc", signature)
        self._add("rect", width="100%", height="100%", fill="#fff")

    def x(self, ratio: float) -> float:
        first, last = self._ticks[0], self._ticks[-1]
        return self._left + _WIDTH * (ratio - first) / (last - first)

    def y(self, ratio: float) -> float:
        return self._bottom - (self._bottom - self._top) * ratio

    def x_axis(self, title: str, ticks: Sequence[float]) -> None:
        """Draw the horizontal axis with its grid lines, its ticks in per cent, and its title."""
        self._ticks = ticks
        for tick in ticks:
            self.path(f"M{self.x(tick):.1f} {self._top}V{self._bottom}", stroke=_GRID)
            self.text(f"{100 * tick:g}", self.x(tick), self._bottom + 9, text_anchor="middle")
        self.path(f"M{self._left:.1f} {self._bottom}h{_WIDTH}", stroke=_GREY)
        below = self._bottom + 2 * _LINE - 3
        self.text(title, self._left + _WIDTH / 2, below, is_whole=True, text_anchor="middle")

    def y_axis(self, title: str) -> None:
        """Draw the vertical axis with its grid lines, its ticks in per cent, and its title."""
        for tick in _ALL_TICKS[1:]:
            self.path(f"M{self._left} {self.y(tick):.1f}h{_WIDTH}", stroke=_GRID)
            self.text(f"{100 * tick:g}", self._left - 4, self.y(tick), text_anchor="end")
        self.path(f"M{self._left} {self._top}V{self._bottom}", stroke=_GREY)
        x, y = self._left - 28, self.y(0.5)
        self.text(title, x, y, text_anchor="middle", transform=f"rotate(-90 {x} {y})")

    def path(self, commands: str, **style: object) -> None:
        self._add("path", "", d=commands, **{"fill": "none", "stroke_width": 0.6, **style})

    def marker(self, x: float, y: float, style: int) -> None:
        shape = _SHAPES[style % len(_SHAPES)]
        self.path(f"M{x:.1f} {y:.1f}{shape}", fill=_colour(style), stroke="#fff")

    def text(self, text: str, x: float, y: float, is_whole: bool = False, **style: object) -> None:
        """Write text whose middle is at the height `y`. A long name is cut, unless `is_whole`."""
        text = text if is_whole else _shortened(text)
        self._add("text", text, x=f"{x:.1f}", y=f"{y + _FONT / 3:.1f}", **style)
        reach = x if "text_anchor" in style else x + _text_width(text)
        self._extent = max(self._extent[0], reach), max(self._extent[1], y + _LINE / 2)

    def finished(self, right: float) -> str:
        """The SVG as text, sized to hold all that was drawn and to reach at least to `right`."""
        width = math.ceil(max(right, self._extent[0]) + _MARGIN)
        height = math.ceil(self._extent[1] + _MARGIN / 2)
        self._root.attrib |= {
            "width": f"{width}pt",
            "height": f"{height}pt",
            "viewBox": f"0 0 {width} {height}",
            "font-family": "Helvetica, Arial, sans-serif",
            "font-size": str(_FONT),
        }
        ElementTree.indent(self._root)
        return ElementTree.tostring(self._root, "unicode") + "\n"

    def _add(self, tag: str, text: str = "", **attributes: object) -> None:
        """Add an element. An underscore in an attribute's name stands for a hyphen."""
        spelt = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        # XML has no way to write these two characters.
        shown = re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
        ElementTree.SubElement(self._root, tag, spelt).text = shown


def _colour(style: int) -> str:
    return _COLOURS[style % len(_COLOURS)]


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[:20]}…{name[21 - _LONGEST_NAME :]}"


def _text_width(text: str) -> float:
    """An estimate, as the viewer chooses the font."""
    return _FONT * sum(0.72 if each.isupper() else 0.58 * cell_len(each) for each in text)
