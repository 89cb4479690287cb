"""Blocks for a terminal, in colour and fitted to its width."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from spanwise.core.text import printable
from spanwise.render.blocks import Block, Caption, Heading, Items, Paragraph, Table, Text, by_style

_STYLES = {
    "strong": "bold",
    "dim": "dim",
    "good": "green",
    "bad": "red",
    # Shades that show on light and dark backgrounds, and differ for every kind of colour vision.
    "warn": "orange3",
    "gold": "bold orange3",
    "pred": "bold dodger_blue1",
    "code": "dim",
}
_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_GAP = 2
_NARROWEST_TEXT = 14
_WIDEST_PROSE = 100


def print_in_colour(blocks: Sequence[Block], stream: IO[str]) -> None:
    """Print blocks with a blank line between them, except after a heading or a caption."""
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    width, needs_space = min(console.width, _WIDEST_PROSE), False
    for block in blocks:
        for part in _parts(block, console.width):
            if needs_space:
                console.line()
            # The terminal wraps code itself, so that it can be copied as one line.
            is_code = isinstance(part, RichText) and part.no_wrap is True
            is_prose = isinstance(block, (Paragraph, Items))
            console.print(part, width=width if is_prose else None, soft_wrap=is_code)
            needs_space = not isinstance(block, (Heading, Caption))


def _rich(text: Text, style: str = "") -> RichText:
    parts = ((printable(run.text), _STYLES.get(run.style, "")) for run in by_style(text))
    return RichText.assemble(*parts, style=style)


def _parts(block: Block, width: int) -> Iterator[RichText | RichTable]:
    """A block as what Rich can print. Plots and other blocks for the page yield nothing."""
    if isinstance(block, Heading):
        yield _rich(block.text, "bold" if block.is_minor else "bold underline")
    elif isinstance(block, (Caption, Paragraph)):
        text = _rich(block.text)
        text.no_wrap = all(run.style == "code" for run in by_style(block.text))
        yield text
    elif isinstance(block, Items):
        items = RichTable.grid(padding=(0, 1))
        items.add_column()
        items.add_column(overflow="fold")
        for item in block.items:
            items.add_row("-", _rich(item))
        yield items
    elif isinstance(block, Table):
        yield from _tables(block, width)


def _tables(table: Table, width: int) -> Iterator[RichTable]:
    """Fit a table to the width: text wraps, figures never do, and the rest goes underneath."""
    columns = [[*map(_rich, each)] for each in zip(table.header, *table.rows, strict=True)]
    natural = [max(cell.cell_len for cell in each) for each in columns]
    least = []  # How narrow each column may become, if its title and any text wrap.
    for at, (title, *cells) in enumerate(columns):
        needed = max(each.cell_len for each in (*title.split(" ", allow_blank=True), *cells))
        least.append(needed if table.is_right(at) else min(needed, _NARROWEST_TEXT))
    for group in _column_groups(least, width):
        shown = RichTable(
            box=_RULE_UNDER_HEADER if any(table.header) else None,
            show_header=any(table.header),
            show_edge=False,
            pad_edge=False,
            padding=(0, 0, 0, 1 if any(table.header) else _GAP),
            header_style="dim",
            border_style="dim",
        )
        fits = sum(natural[at] + _GAP for at in group) <= width + _GAP
        for at in group:
            if table.is_right(at):
                shown.add_column(columns[at][0], justify="right", width=None if fits else least[at])
            else:
                shown.add_column(columns[at][0], overflow="fold")
        for row in zip(*(columns[at][1:] for at in group), strict=True):
            shown.add_row(*row)
        yield shown


def _column_groups(least: Sequence[int], room: int) -> list[list[int]]:
    """Columns that fit side by side. The first, which names the row, is in every group."""
    groups = [[0]]
    for column in range(1, len(least)):
        used = sum(least[at] + _GAP for at in groups[-1])
        if len(groups[-1]) > 1 and used + least[column] > room:
            groups.append([0])
        groups[-1].append(column)
    return groups if least else []
