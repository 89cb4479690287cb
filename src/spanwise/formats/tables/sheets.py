"""A grid of text cells, as a CSV file or a workbook holds it, and the table under its header."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.formats.source import Source
from spanwise.formats.tables.table import Table

TITLE_LINES = 30
"""How far down a header may stand."""

Row = tuple[int, list[str]]
"""The line at which a row starts, and its cells."""
IsHeader = Callable[[list[str]], object]
"""Says whether a row has the names that a reader looks for."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """Every row, with any titles, header and empty rows."""

    source: Source
    rows: Callable[[], Iterable[Row]]
    """Reads them from the start."""
    details: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    unread: tuple[str, ...] = ()

    def opening(self) -> list[Row]:
        """The first rows that are not empty, up to any that cannot be read."""
        rows: list[Row] = []
        try:
            rows += islice(filter(_has_text, self.rows()), 2 * TITLE_LINES)
        except InputError:
            if not rows:
                raise
        return rows

    def header(self, is_header: IsHeader) -> Row:
        """The first row that `is_header`, or else the first that is as wide as the table."""
        rows = [(line, [name.strip() for name in cells]) for line, cells in self.opening()]
        if not rows:
            raise InputError("this file is empty", "Check that it was saved.", self.source.where())
        widths = sorted(filled_width(cells) for _, cells in rows[len(rows) // 2 :])
        width, rows = widths[(len(widths) - 1) // 2], rows[:TITLE_LINES]
        wide = (x for x in rows if filled_width(x[1]) >= width and 2 * sum(map(bool, x[1])) > width)
        return next((row for row in rows if is_header(row[1])), None) or next(wide, rows[0])

    def table(self, is_header: IsHeader, has_short_rows: bool = False) -> Table:
        """All rows under the header. People who type a file leave out a row's last empty cells."""
        self.source.require_whole()
        return next(self.tables(is_header, None, has_short_rows))

    def table_under(self, first_names: Sequence[str]) -> Table:
        """All rows of a sheet that has no header. Further columns are called as `column_4` is."""
        self.source.require_whole()
        width = max(len(cells) for _, cells in self.opening())
        names = [f"column_{number}" for number in range(1, width + 1)]
        names[: len(first_names)] = first_names
        narrow = takewhile(lambda row: filled_width(row[1]) < len(first_names), self.opening())
        titles = [line for line, _ in narrow]
        rows = self._rows_under(max(titles, default=0), names, 0)
        body = {line: dict(zip(names, row, strict=True)) for line, row in rows}
        table = self.empty_table(title_notice(self.source.where, titles))
        return replace(table, rows=list(body.values()), lines=list(body))

    def tables(
        self, is_header: IsHeader, size: int | None, has_short_rows: bool = False
    ) -> Iterator[Table]:
        """The same, `size` rows at a time. The last table may be empty."""
        names, body, table = self.body(is_header, has_short_rows)
        while True:
            part = {line: dict(zip(names, row, strict=True)) for line, row in islice(body, size)}
            yield replace(table, rows=list(part.values()), lines=list(part))
            if len(part) != size:
                return
            table = replace(table, first=table.first + len(part), notices=())

    def body(
        self, is_header: IsHeader, has_short_rows: bool = False
    ) -> tuple[list[str], Iterator[Row], Table]:
        """The header's names, the rows under it with a cell for each, and their empty table."""
        header_line, names = self.header(is_header)
        if twice := [name for name in names if name and names.count(name) > 1]:
            cause = f"two columns are called {quote(twice[0])}"
            raise InputError(cause, "Rename one.", self.source.where(header_line))
        titles = [line for line, _ in self.opening() if line < header_line]
        rows = self._rows_under(header_line, names, 0 if has_short_rows else filled_width(names))
        return names, rows, self.empty_table(title_notice(self.source.where, titles))

    def empty_table(self, *notices: Notice) -> Table:
        """What is known of the container, without any row."""
        notices = (*self.notices, *notices)
        return Table([], [], self.source.name, 0, None, self.details, notices, self.unread)

    def _rows_under(self, header_line: int, names: list[str], fewest: int) -> Iterator[Row]:
        """Each row below the header that is not empty.

        A short row is padded if it has at least `fewest` cells, and otherwise refused.
        """
        width = len(names)
        for line, cells in self.rows():
            # In a single column, an empty cell is a value, such as a text that was wholly removed.
            if not (len(cells) == width == 1 or "".join(cells).strip()):
                continue
            if line <= header_line or (cells == names and width > 1):  # Files were joined.
                continue
            if len(cells) != width:
                if len(cells) < fewest or filled_width(cells) > width:
                    raise InputError(
                        f"the header has {filled_width(names)} cells and this row {len(cells)}: "
                        f"{quote(', '.join(cells))}",
                        "Give every row the same cells, and put those that hold the separator in "
                        "double quotes.",
                        self.source.where(line),
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells


def _has_text(row: Row) -> bool:
    return any(map(str.strip, row[1]))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def title_notice(where: Callable[..., str], lines: Sequence[int]) -> Notice:
    summary = f"{how_many('line')} above the header {IS} left out."
    return Notice("title_lines", len(lines), summary, "", where(*lines[:1]))
