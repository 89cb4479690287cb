"""A page as plain blocks, which each output format knows how to draw and to escape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

Style = Literal["", "strong", "dim", "good", "bad", "warn", "gold", "pred", "code"]


class Styled(NamedTuple):
    text: str
    style: Style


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
    parts = text if isinstance(text, list) else [text]
    return [part if isinstance(part, Styled) else Styled(part, "") for part in parts]


def joined_runs(text: Text) -> list[Styled]:
    """With neighbours of one style as one run, for formats that have no links to set them apart."""
    groups = groupby(runs(text), lambda run: run.style)
    return [Styled("".join(run.text for run in group), style) for style, group in groups]


@dataclass(frozen=True)
class Heading:
    text: str
    is_minor: bool = False
    """Whether it stays inside the section before it."""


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


@dataclass(frozen=True)
class Table:
    """`align` has l or r for each column; columns past its end take its last letter."""

    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    align: str = "lr"

    def is_right(self, column: int) -> bool:
        return self.align[min(column, len(self.align) - 1)] == "r"


@dataclass(frozen=True)
class Ranges:
    """A picture of figures with their intervals: (name, value, low, high). Drawn in HTML only.

    It becomes a column of the table before it, if that has a row for each name.
    """

    axis: str
    rows: Sequence[tuple[str, float, float, float]]
    is_by_row: bool = False
    """Whether that table has just these rows, in this order, whatever it calls them."""


@dataclass(frozen=True)
class Curve:
    """A precision-recall plot: (recall, precision, threshold) points. Drawn in HTML only."""

    name: str
    points: Sequence[tuple[float, float, float]]
    chosen: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Reliability:
    """A reliability diagram: (mean score, share right, predictions) points. Drawn in HTML only."""

    name: str
    points: Sequence[tuple[float, float, int]]
    error: float


@dataclass(frozen=True)
class Choice:
    """Groups of blocks by name, of which the reader chooses one. Drawn in HTML only."""

    title: str
    options: Mapping[str, Sequence[Block]]


Block = Choice | Heading | Caption | Paragraph | Items | Table | Ranges | Curve | Reliability
