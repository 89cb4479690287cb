"""A sheet of an .xlsx workbook, with each cell as the sheet shows it."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import partial
from itertools import islice
from typing import Any

from spanwise.core.choices import choice
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.limits import UNPACKED_BYTES
from spanwise.core.messages import how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.text import in_prose
from spanwise.formats.source import SPLIT_FILE, Source
from spanwise.formats.tables.sheets import TITLE_LINES, IsHeader, Row, Sheet
from spanwise.formats.vocabulary import leaning, side_of

Cells = dict[int, dict[int, str]]
"""The text of the cells that hold any, by row and column."""

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
# Libraries store any text that starts with = as a formula, even the token =) or =D.
_COMPUTES = re.compile(r'[\d"]|\w\(')
_PART = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[0#?]+(?:,[0#?]+)*(?:\.[0#?]+)?|y+|m+|d+|.', re.I)
_MONTHS = "January February March April May June July August September October November December"


def workbook_sheet(
    source: Source, stated: str | int | None, side: Side | None, is_header: IsHeader | None = None
) -> Sheet:
    """The sheet that is `stated`, or named after the side, or alone in having the header."""
    with _workbook(source, has_results=False) as book:
        title, others = _chosen(book, stated, side, is_header, source)
        cells, dates = _shown_cells(book[title], source)
        with book[title]._get_source() as xml:  # openpyxl gives merged cells only to editors.
            merged = _MERGED.findall(xml.read())
        _refuse_size(cells, source)
        for area in merged:
            _spread(cells, area.decode())
    notice = Notice(
        "dates_in_cells",
        len(dates),
        f"The spreadsheet holds a date or a time in {how_many('cell')}.",
        "If they were words, enter them again in cells formatted as text.",
        source.where(*dates[:1]),
        level="warning",
    )
    unread = tuple(f"sheet {name}" for name in others)
    return Sheet(source, partial(_rows, cells), {"sheet": title}, (notice,), unread)


def _filled(sheet: Any) -> Iterator[Any]:
    """The cells that have a value or a formula's empty result."""
    sheet.reset_dimensions()  # Some writers state a wrong size, and a styled cell a huge one.
    cells = (cell for row in filter(None, sheet.iter_rows()) for cell in row)
    return (cell for cell in cells if cell.value is not None or cell.data_type == "str")


def _shown_cells(sheet: Any, source: Source) -> tuple[Cells, list[int]]:
    """The cells, and the row of each date among them."""
    from openpyxl.utils.escape import unescape

    written = list(_filled(sheet))
    results = {}
    if any(cell.data_type == "f" for cell in written):
        with _workbook(source, has_results=True) as book:
            results = {cell.coordinate: cell for cell in _filled(book[sheet.title])}
    cells: Cells = {}
    dates = []
    for cell in written:
        cell = results.get(cell.coordinate, cell) if cell.data_type == "f" else cell
        if cell.data_type == "f" and _COMPUTES.search(str(cell.value)):
            raise InputError(
                f"the formula in {cell.coordinate} has no stored result",
                "Open the workbook in a spreadsheet and save it, which stores the results.",
                source.where(cell.row),
            )
        if cell.data_type == "e":
            cause = f"the cell {cell.coordinate} shows the error {quote(cell.value)}"
            raise InputError(cause, "Mend its formula, or empty it.", source.where(cell.row))
        if cell.value not in (None, ""):
            text = cell.value if type(cell.value) is str else shown(cell.value, cell.number_format)
            cells.setdefault(cell.row, {})[cell.column] = unescape(text)
        if isinstance(cell.value, (date, time)):
            dates.append(cell.row)
    return cells, dates


def _spread(cells: Cells, area: str) -> None:
    """Give a merged cell's text to each cell that it covers, unless it is a title."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = range_boundaries(area)
    if left in cells.get(top, ()) and len(cells[top]) > 1:
        covered = dict.fromkeys(range(left, min(right, max(cells[top])) + 1), cells[top][left])
        for number in cells.keys() & range(top, min(bottom, len(cells) + top) + 1):
            cells[number] |= covered


def _columns(cells: Cells) -> range:
    """From the first column that holds anything to the last."""
    filled = {column for row in cells.values() for column in row}
    return range(min(filled, default=1), max(filled, default=1) + 1)


def _refuse_size(cells: Cells, source: Source) -> None:
    """Empty cells take no room in the file, and a shared string takes it once. Here they do."""
    if 8 * len(cells) * len(_columns(cells)) > UNPACKED_BYTES:
        raise source.too_long("with its empty cells, this sheet", UNPACKED_BYTES, SPLIT_FILE)
    if sum(len(text) for row in cells.values() for text in row.values()) > UNPACKED_BYTES:
        raise source.too_long("as text, this sheet", UNPACKED_BYTES, SPLIT_FILE)


def _rows(cells: Cells) -> Iterator[Row]:
    """Each row that holds anything, and one empty row for each run of others."""
    columns = _columns(cells)
    for number in sorted(cells):
        if number > 1 and number - 1 not in cells:
            yield number - 1, [""] * len(columns)
        yield number, [cells[number].get(column, "") for column in columns]


@contextmanager
def _workbook(file: Source, has_results: bool) -> Iterator[Any]:
    """Open a workbook to read. With `has_results`, formulas give their stored results."""
    openpyxl = require("openpyxl", "xlsx", "Reading a workbook")
    require("defusedxml", "xlsx", "Reading a workbook")  # With it, openpyxl expands no entities.
    file.require_whole()
    with file.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions.
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
                    raise file.too_long("unpacked, this workbook", UNPACKED_BYTES, SPLIT_FILE)
            yield openpyxl.load_workbook(stream, True, data_only=has_results, keep_links=False)
        except InputError:
            raise
        except Exception as error:  # openpyxl lets out whatever a damaged part leads to.
            raise InputError(
                f"this workbook is damaged ({type(error).__name__})",
                "Save it again, or save the sheet as CSV.",
                file.where(),
            ) from error


def _chosen(
    book: Any, stated: str | int | None, side: Side | None, is_header: IsHeader | None, file: Source
) -> tuple[str, list[str]]:
    """The sheet to read, and the others that hold something."""
    titles = [sheet.title for sheet in book.worksheets]
    filled = [sheet.title for sheet in book.worksheets if any(_filled(sheet))]
    if stated is None:
        found = [title for title in filled if side and side_of(title) == side] or filled
        if side and len(found) == 2 and leaning(found[0]) * leaning(found[1]) < 0:
            found = [title for title in found if (leaning(title) > 0) == (side == "pred")]
        found = [x for x in found if is_header and _has_header(book[x], is_header)] or found
    else:
        found = [title for title in titles if title.casefold() == str(stated).casefold()]
        found = found or (titles[stated - 1 : stated] if isinstance(stated, int) else [])
    if len(found) == 1:
        return found[0], [title for title in filled if title != found[0]]
    if not filled:
        raise InputError("this workbook is empty", "Check that it was saved.", file.where())
    names = in_prose(map(quote, filled))
    raise InputError(
        f"this workbook has the sheets {names}"
        if stated is None
        else f"there is no sheet {quote(stated)}, but only {names}",
        "" if side else "Save the one that is meant as a file of its own.",
        file.where(),
        (choice(side, sheet=titles.index(title) + 1) for title in filled if side),
    )


def _has_header(sheet: Any, is_header: IsHeader) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), TITLE_LINES)
    return any(is_header([str(value or "").strip() for value in row]) for row in rows)


def shown(value: Any, number_format: str) -> str:
    """A cell's value as a spreadsheet shows it.

    A date in numbers alone is in ISO form, since its order may depend on the viewer.
    """
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date) and re.fullmatch(r"[^hs]*mmm[^hs]*", number_format, re.I):
        return "".join(_date_part(value, x) for x in _PART.findall(number_format.split(";")[0]))
    if isinstance(value, (date, time)):
        return value.isoformat().removesuffix("T00:00:00")
    if not isinstance(value, (int, float)):
        return str(value)
    general = str(value) if isinstance(value, int) else f"{value:.15g}"
    return (number_format != "General" and _number(Decimal(general), number_format)) or general


def _literal(part: str) -> str:
    """What a part of a format prints as it is. Colours, conditions and padding print nothing."""
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    return "" if part[0] in "[_*" else part.strip('"').removeprefix("\\")


def _date_part(day: date, part: str) -> str:
    month = _MONTHS.split()[day.month - 1]
    values = {"d": day.day, "dd": f"{day:%d}", "ddd": f"{day:%a}", "dddd": f"{day:%A}"}
    values |= {"mmm": month[:3], "mmmm": month, "yy": f"{day:%y}", "yyyy": day.year}
    return str(values.get(part.lower()) or _literal(part))


def _number(value: Decimal, number_format: str) -> str | None:
    """A number written in a spreadsheet's number format.

    None for a format with no digits, a fraction, an exponent or a condition.
    """
    sections = number_format.split(";")
    has_own_sign = value < 0 and len(sections) > 1 and sections[1] != "@"
    parts = _PART.findall(sections[1] if has_own_sign else sections[0])
    places = [at for at, part in enumerate(parts) if part[0] in "0#?"]
    if not places or {"E", "e", "/", ","} & {*parts} or re.search(r"\[[<>=]", number_format):
        return None
    whole, _, decimals = "".join(parts[at] for at in places).partition(".")
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        size = abs(value) * 100 ** parts.count("%")
        digits, _, fraction = f"{size:{',' if ',' in whole else ''}.{len(decimals)}f}".partition(
            "."
        )
    digits = digits.lstrip("0").rjust(whole.count("0"), "0")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    written = list(map(_literal, parts))
    # Digits fill the places from the right, as in 000-00-0000.
    for at in reversed(places):
        size_here = len(parts[at].partition(".")[0]) if at != places[0] else len(digits)
        digits, written[at] = digits[:-size_here], digits[-size_here:]
    written[places[-1]] += f".{fraction}" if fraction else ""
    return ("-" if value < 0 and not has_own_sign else "") + "".join(written).strip()
