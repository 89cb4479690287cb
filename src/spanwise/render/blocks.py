"""A page as plain blocks, which each output format knows how to draw and to escape."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple, cast

from spanwise.render.figures import UNDEFINED, amount, between, level

Style = Literal["", "strong", "dim", "good", "bad", "warn", "gold", "pred", "code"]
Wanted = str | Sequence[str] | None

_NOTHING_BEHIND = ("", "0", UNDEFINED)
# A ratio, a difference, a p-value or an interval that is no part of a name or a requirement.
_DECIMAL = r"((?<![\w.,:/#=<>+-])[-+<]?\d+\.\d+(?: to [-+]?\d+\.\d+)?(?![\w-]|\.\w|% (?:int|conf)))"


class Styled(NamedTuple):
    """A run of text in one style. On a page, it may open examples."""

    text: str
    style: Style = ""
    link: Link | None = None
    is_count: bool = False
    """Whether it is the number of the examples that it opens."""


class WithPaths(Styled):
    """Text that names files. A page, which gets passed around, leaves their folders out."""

    on_page: str

    @classmethod
    def of(cls, text: str, on_page: str, style: Style = "") -> WithPaths:
        run = cls(text, style)
        run.on_page = on_page
        return run


Text = str | Styled | list[str | Styled]


def runs(text: Text) -> list[Styled]:
    """Any text as a list of runs."""
    parts = text if isinstance(text, list) else [text]
    return [part if isinstance(part, Styled) else Styled(part) for part in parts]


def sentence(template: str, *parts: Text, style: Style = "") -> list[Styled | str]:
    """A text in which each {} stands for a part, such as a figure with its link.

    Users' text must be among the parts, since it may hold a {} itself.
    """
    pairs = zip_longest(template.split("{}"), parts, fillvalue="")
    filled = [run for pair in pairs for text in pair for run in runs(text) if run.text]
    return [run if run.style or not style else run._replace(style=style) for run in filled]


def separated(separator: str, parts: Iterable[Text]) -> list[Styled | str]:
    """The parts as one text, as `str.join` would make it of strings."""
    texts = list(parts)
    return sentence(separator.join(["{}"] * len(texts)), *texts)


def by_style(text: Text) -> list[Styled]:
    """The runs, with neighbours of one style joined, for formats that have no links."""
    groups = groupby(runs(text), lambda run: run.style)
    return [Styled("".join(run.text for run in group), style) for style, group in groups]


@dataclass(frozen=True, eq=False)
class Link:
    """The examples of a page's view that have, in each facet named, one of the values given."""

    view: str
    facets: Mapping[str, str | Sequence[str]] = field(default_factory=dict)

    def where(self, **facets: Wanted) -> Link:
        """A narrower link. A facet given as None stays open."""
        given = {key: wanted for key, wanted in facets.items() if wanted is not None}
        return Link(self.view, {**self.facets, **given})

    def on(self, text: str | Styled, style: Style = "") -> Styled:
        """A figure that these examples explain, such as a ratio that they lower."""
        run = text if isinstance(text, Styled) else Styled(text, style)
        return run if run.text in _NOTHING_BEHIND else run._replace(link=self)

    def count(self, count: float, text: str | Styled = "", style: Style = "") -> Styled:
        """A figure that is the number of these examples. `text` is how it is written."""
        run = self.on(text or amount(count), style)
        return run._replace(is_count=True) if count else run._replace(link=None)

    def within(self, text: Text) -> list[str | Styled]:
        """A sentence in which these examples explain each decimal figure that has no link yet."""
        parts: list[str | Styled] = []
        for run in runs(text):
            if run.link or isinstance(run, WithPaths):
                parts.append(run)
                continue
            pieces = enumerate(re.split(_DECIMAL, run.text))
            parts += [
                Styled(piece, run.style, self if at % 2 else None) for at, piece in pieces if piece
            ]
        return parts


@dataclass(frozen=True)
class Heading:
    text: str
    is_minor: bool = False
    """Whether it stays inside the section before it."""
    starts_sheet: bool = False
    """Whether a printed page puts what comes before it on a sheet of its own."""


@dataclass(frozen=True)
class Caption:
    """A line that belongs to the block after it. Unlike a heading, it starts no section."""

    text: Text


@dataclass(frozen=True)
class Paragraph:
    text: Text


@dataclass(frozen=True)
class Items:
    items: Sequence[Text]


class Column(NamedTuple):
    """A column whose title may occur twice in a table. `of` tells the two apart."""

    title: str
    of: Hashable


class Range(NamedTuple):
    """A cell that a page draws as a point on its interval. Other formats leave its column out."""

    value: float
    interval: tuple[float, float] | None


Row = Mapping[str | Column, Text | Range | None]
"""Each cell under its column's title. A column that is None in every row is left out."""


@dataclass(frozen=True)
class Table:
    """Rows of cells. `of` makes one from rows that name their columns."""

    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    align: str = "lr"
    """Has l or r for each column. Columns past its end take its last letter."""
    answer: str | None = None
    """The column that a narrow screen keeps in view. By default, the first with a strong figure."""
    axis: str = ""
    ranges: Sequence[Range | None] = ()
    """For each row, its mark in the plot whose title is `axis`."""

    @classmethod
    def of(
        cls, rows: Iterable[Row], text: Collection[str] | None = None, answer: str | None = None
    ) -> Table:
        """Make a table. `text` names the columns that hold no figures: by default, the first."""
        rows = list(rows)
        keys = dict.fromkeys(key for row in rows for key in row)
        cells = {key: [row.get(key) for row in rows] for key in keys}
        header, columns, align = list[str](), list[list[Text]](), ""
        axis, ranges = "", list[Range | None]()
        for key, column in cells.items():
            title = key.title if isinstance(key, Column) else key
            if any(isinstance(cell, Range) for cell in column):
                axis, ranges = title, [cell if isinstance(cell, Range) else None for cell in column]
            elif any(cell is not None for cell in column):
                is_first = not header
                is_text = is_first if text is None else key in text
                align += "l" if is_text else "r"
                header.append(title)
                columns.append([cast(Text, cell or "") for cell in column])
        return cls(header, list(zip(*columns, strict=True)), align, answer, axis, ranges)

    def is_right(self, column: int) -> bool:
        return self.align[min(column, len(self.align) - 1)] == "r"

    @property
    def answer_column(self) -> int | None:
        """The index of the column called `answer`, else of the first with a strong figure."""
        if self.answer is not None:
            return self.header.index(self.answer)
        for at, column in enumerate(zip(*self.rows, strict=True)):
            styles = (run.style for cell in column for run in runs(cell))
            if self.is_right(at) and "strong" in styles:
                return at
        return None


def interval_cell(
    interval: tuple[float, float] | None, confidence: float, of: str = "", signed: bool = False
) -> Row:
    """A row's column for an interval. `of` names its figure, where a row has several intervals."""
    cell = None if interval is None else Styled(between(interval, signed), "dim")
    return {Column(f"{level(confidence)} interval", of): cell}


@dataclass(frozen=True)
class Curve:
    """A precision-recall plot: (recall, precision, threshold) points. Drawn in HTML only."""

    name: str
    points: Sequence[tuple[float, float, float]]
    chosen: tuple[float, float, float] | None = None
    link: Link | None = None
    """Each point narrows it by the facet "threshold"."""


@dataclass(frozen=True)
class Reliability:
    """A reliability diagram: (mean score, share right, predictions) points. Drawn in HTML only."""

    name: str
    points: Sequence[tuple[float, float, int]]
    error: float
    bins: Sequence[str]
    link: Link | None = None
    """Each point narrows it by its name in `bins`, as the facet "score"."""


@dataclass(frozen=True)
class Choice:
    """Groups of blocks by name, of which the reader chooses one. Drawn in HTML only."""

    title: str
    options: Mapping[str, Sequence[Block]]
    link: Link | None = None
    """To a view whose menu has the same names. The two menus follow each other."""


Block = Choice | Heading | Caption | Paragraph | Items | Table | Curve | Reliability
