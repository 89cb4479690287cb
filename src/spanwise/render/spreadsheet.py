"""Rows as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import cache

from spanwise.core.text import printable

# Spreadsheets skip leading space, and some take the full-width signs for the plain ones.
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
_BETWEEN_BREAKS = re.compile(r"[^\t\r\n]+")


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write the rows under their header, with no cell that a spreadsheet would run."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(zip(*map(_inert_column, zip(*rows, strict=True)), strict=True))
    return text.getvalue()


def _inert_column(cells: Sequence[object]) -> Sequence[object]:
    """A column's cells, with every string made safe by `_inert`."""
    if not any(issubclass(kind, str) for kind in set(map(type, cells))):
        return cells
    inert = cache(_inert)  # Most cells repeat: labels, kinds and files.
    return [inert(cell) if isinstance(cell, str) else cell for cell in cells]


def _inert(cell: str) -> str:
    """An apostrophe before what would run as a formula, and control codes spelt out."""
    if not cell.isprintable():
        cell = _BETWEEN_BREAKS.sub(lambda part: printable(part[0]), cell)
    return "'" + cell if _FORMULA.match(cell) else cell
