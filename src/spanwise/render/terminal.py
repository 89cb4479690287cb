"""Blocks for a terminal, in colour and fitted to its width."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import IO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text as RichText

from spanwise.core.text import printable
from spanwise.render.blocks import (
    Block,
    Caption,
    Heading,
    Items,
    Paragraph,
    Table,
    Text,
    joined_runs,
)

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
_GAP = 2
_NARROWEST_TEXT = 14
_WIDEST_PROSE = 100


def print_in_colour(blocks: Sequence[Block], stream: IO[str]) -> None:
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    before: Block | None = None
    for block in blocks:
        if lines := list(_lines(console, block)):
            if before is not None and not isinstance(before, (Heading, Caption)):
                lines.insert(0, RichText())
            for line in lines:
                line.rstrip()
            console.print(RichText("\n").join(lines), soft_wrap=True)
            before = block


def _rich(text: Text, style: str = "") -> RichText:
    parts = ((printable(run.text), _STYLES.get(run.style, "")) for run in joined_runs(text))
    return RichText.assemble(*parts, style=style)


def _wrapped(console: Console, text: RichText, width: int) -> list[RichText]:
    if text.cell_len <= width:
        return [text]
    lines = list(text.wrap(console, max(width, 2), overflow="fold"))
    for line in lines:
        line.rstrip()
    return lines


def _lines(console: Console, block: Block) -> Iterator[RichText]:
    width = min(console.width, _WIDEST_PROSE)
    if isinstance(block, Heading):
        style = "bold" if block.is_minor else "bold underline"
        yield from _wrapped(console, _rich(block.text, style), console.width)
    elif isinstance(block, Caption):
        yield from _wrapped(console, _rich(block.text), console.width)
    elif isinstance(block, Paragraph):
        # The terminal wraps code itself, so that it can be copied as one line.
        is_code = all(run.style == "code" for run in joined_runs(block.text))
        yield from [_rich(block.text)] if is_code else _wrapped(console, _rich(block.text), width)
    elif isinstance(block, Items):
        for item in block.items:
            for index, line in enumerate(_wrapped(console, _rich(item), width - 2)):
                yield RichText.assemble("  " if index else "- ", line)
    elif isinstance(block, Table):
        yield from _table_lines(console, block)


def _table_lines(console: Console, table: Table) -> Iterator[RichText]:
    """Text wraps and figures never do. A table that is still too wide goes on underneath."""
    header = [_rich(title, "dim") for title in table.header]
    rows = [[_rich(cell) for cell in row] for row in table.rows]
    natural, least = [], []
    for index, (title, *cells) in enumerate(zip(header, *rows, strict=True)):
        widest = max((cell.cell_len for cell in cells), default=0)
        needed = max([widest, *map(cell_len, title.plain.split())])
        natural.append(max(widest, title.cell_len))
        least.append(needed if table.is_right(index) else min(needed, _NARROWEST_TEXT))
    for number, columns in enumerate(_column_groups(least, console.width)):
        room = console.width - _GAP * (len(columns) - 1)
        widths = _fitted({at: natural[at] for at in columns}, least, room)
        if number:
            yield RichText()
        if any(table.header):
            yield from _row_lines(console, table, header, widths, is_header=True)
            rule = "-" if console.options.ascii_only else "─"
            yield RichText(rule * (sum(widths.values()) + _GAP * (len(columns) - 1)), "dim")
        for row in rows:
            yield from _row_lines(console, table, row, widths)


def _column_groups(least: Sequence[int], room: int) -> list[list[int]]:
    """Columns that fit side by side. The first, which names the row, is in every group."""
    groups = [[0]]
    for column in range(1, len(least)):
        if (
            len(groups[-1]) > 1
            and sum(least[at] + _GAP for at in groups[-1]) + least[column] > room
        ):
            groups.append([0])
        groups[-1].append(column)
    return groups if least else []


def _fitted(widths: dict[int, int], least: Sequence[int], room: int) -> dict[int, int]:
    """Narrow the widest columns that can give way, until all fit."""
    widths = {at: max(min(width, room), least[at]) for at, width in widths.items()}
    while sum(widths.values()) > room and (loose := [n for n in widths if widths[n] > least[n]]):
        widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _row_lines(
    console: Console,
    table: Table,
    row: Sequence[RichText],
    widths: dict[int, int],
    is_header: bool = False,
) -> Iterator[RichText]:
    cells = [_wrapped(console, row[at], width) for at, width in widths.items()]
    if is_header:
        height = max(map(len, cells))
        cells = [[RichText()] * (height - len(lines)) + lines for lines in cells]
    for parts in zip_longest(*cells, fillvalue=RichText()):
        line = RichText()
        for (at, width), part in zip(widths.items(), parts, strict=True):
            padding = " " * (width - part.cell_len)
            line.append(padding if table.is_right(at) else "").append(part)
            line.append(("" if table.is_right(at) else padding) + " " * _GAP)
        yield line
