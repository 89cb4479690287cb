"""The one CSV reader, for cells between commas, semicolons, tabs or bars."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import itemgetter

from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.formats.source import SPLIT_DOCUMENT, Source
from spanwise.formats.tables.sheets import IsHeader, Row, Sheet

STATED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\r*(\n|$)', re.I)
"""The first line with which a file tells Excel its separator."""

_NAMES = {None: "spaces", "\t": "tab", ",": "comma", ";": "semicolon"}
_ROWS_AT_ONCE = 64


def separator_name(separator: str | None) -> str:
    return _NAMES.get(separator) or repr(separator)


def csv_sheet(source: Source, is_header: IsHeader) -> Sheet:
    """The file, cut at the separator that gives a known header and the most rows of its width."""
    stated = STATED_SEPARATOR.match(source.head_text)
    lines = io.StringIO(source.head_text, newline="").readlines()
    # A separator that the file never uses reads a single column.
    marks = [stated[1]] if stated else [*(x for x in ",\t;|" if x in source.head_text), "\x1f"]
    _, separator = max((_fit(source, lines, mark, is_header) for mark in marks), key=itemgetter(0))
    details = {"separator": separator_name(separator)}
    rows = _tabbed_rows if separator == "\t" else _rows
    return Sheet(source, partial(rows, source, separator), details)


def _fit(
    source: Source, lines: list[str], mark: str, is_header: IsHeader
) -> tuple[tuple[int, ...], str]:
    """How well a mark cuts the first lines, and the mark with any space that follows it."""
    for is_quoted in (True, False) if mark == "\t" else (True,):
        separator = mark if mark == "\t" else f"{mark} "
        sheet = Sheet(source, partial(_rows, source, separator, is_quoted, lines))
        with suppress(InputError):
            (header_line, names), rows = sheet.header(is_header), sheet.opening()
            alike = sum(len(cells) == len(names) for line, cells in rows if line >= header_line)
            is_spaced = lines[header_line - 1].count(f"{mark} ") >= len(names) - 1 > 0
            fit = bool(is_header(names)), len(names) > 1, alike, len(names)
            return fit, f"{mark} " if is_spaced else mark
    return (), mark


def _tabbed_rows(source: Source, separator: str) -> Iterator[Row]:
    """Many who write tabs never quote, so quotation marks are text unless all obey CSV's rules."""
    is_quoted = None
    for count, (line, cells) in enumerate(_rows(source, separator, False)):
        if is_quoted is None and any(cell.startswith('"') for cell in cells):
            is_quoted = False
            with suppress(InputError):
                deque(_rows(source, separator), maxlen=0)
                is_quoted = True
        if is_quoted:
            yield from islice(_rows(source, separator), count, None)
            return
        yield line, cells


def csv_rows(lines: Iterable[str], separator: str, is_quoted: bool = True) -> Iterator[Row]:
    """The rows in some lines, which keep their ends. Each comes with the number of its last line.

    A separator that ends in a space allows any spaces after it. Faults raise `csv.Error`.
    """
    reader = csv.reader(
        lines,
        delimiter=separator[0],
        skipinitialspace=len(separator) > 1,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
    )
    return ((reader.line_num, cells) for cells in reader)


def _rows(
    source: Source, separator: str, is_quoted: bool = True, lines: Iterable[str] | None = None
) -> Iterator[Row]:
    """The rows of the file or of its first `lines`, each with the line at which it starts."""
    skipped = int(bool(STATED_SEPARATOR.match(source.head_text)))
    lines = source.lines_with_ends() if lines is None else lines
    rows, line = csv_rows(islice(lines, skipped, None), separator, is_quoted), skipped + 1
    while True:
        part: list[Row] = []
        fault = None
        # A cell may hold a whole document, and the limit is shared with the caller's own code.
        before = csv.field_size_limit(DOCUMENT_BYTES)
        try:
            part += islice(rows, _ROWS_AT_ONCE)
        except csv.Error as error:
            fault = error
        finally:
            csv.field_size_limit(before)
        for last, cells in part:
            yield line, cells
            line = skipped + last + 1
        if fault:
            raise _not_csv(source, fault, line) from fault
        if not part:
            return


def _not_csv(source: Source, error: csv.Error, line: int) -> InputError:
    if "field limit" in str(error):
        what = "a cell of the row that starts here"
        return source.too_long(what, DOCUMENT_BYTES, SPLIT_DOCUMENT, line)
    return InputError(
        f"the row that starts here is not valid CSV ({error})",
        'Put the cell in double quotes, and write a quotation mark inside it as "".',
        source.where(line),
    )
