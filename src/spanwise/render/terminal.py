"""Blocks for a terminal, in colour and wrapped to its width."""

from __future__ import annotations

from collections.abc import Sequence
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from spanwise.core.text import printable
from spanwise.render.blocks import Block, Heading, Items, Paragraph, Table, Text, runs

_STYLES = {
    "strong": "bold",
    "dim": "dim",
    "good": "green",
    "bad": "red",
    "warn": "yellow",
    "gold": "bold blue",
    "pred": "bold magenta",
    "code": "dim",
}
_RULE_UNDER_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def print_in_colour(blocks: Sequence[Block], stream: IO[str]) -> None:
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    drawn = [block for block in blocks if isinstance(block, (Heading, Paragraph, Items, Table))]
    for index, block in enumerate(drawn):
        if index and not isinstance(drawn[index - 1], Heading):
            console.print()
        if isinstance(block, Heading):
            console.print(RichText(printable(block.text), "bold underline"))
        elif isinstance(block, Paragraph):
            is_code = all(run.style == "code" for run in runs(block.text))
            console.print(_rich(block.text), soft_wrap=is_code)
        elif isinstance(block, Items):
            grid = RichTable.grid("", "", padding=(0, 1))
            grid.columns[1].overflow = "fold"
            for item in block.items:
                grid.add_row("-", _rich(item))
            console.print(grid)
        else:
            console.print(_rich_table(block))


def _rich(text: Text) -> RichText:
    return RichText.assemble(*((printable(t), _STYLES.get(style, "")) for t, style in runs(text)))


def _rich_table(block: Table) -> RichTable:
    table = RichTable(
        box=_RULE_UNDER_HEADER,
        show_header=any(block.header),
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        header_style="dim",
        border_style="dim",
    )
    for index, title in enumerate(block.header):
        # Figures fold onto another line sooner than lose a digit.
        table.add_column(
            _rich(title), justify="right" if block.is_right(index) else "left", overflow="fold"
        )
    for row in block.rows:
        table.add_row(*map(_rich, row))
    return table
