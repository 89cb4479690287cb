"""Opening a file of rows, whichever container it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from spanwise.formats.source import Source
from spanwise.formats.tables.delimited import csv_sheet
from spanwise.formats.tables.frames import arrow_tables
from spanwise.formats.tables.json_values import json_tables
from spanwise.formats.tables.sheets import IsHeader, Sheet
from spanwise.formats.tables.table import Table
from spanwise.formats.tables.workbook import workbook_sheet

_ROWS_AT_ONCE = 10_000
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*"')


def open_sheet(source: Source, is_header: IsHeader) -> Sheet:
    """A workbook's sheet that has the header, or else the file as CSV."""
    if source.is_workbook:
        return workbook_sheet(source, None, None, is_header)
    return csv_sheet(source, is_header)


def open_tables(
    source: Source, is_header: IsHeader, is_record: Callable[[Any], bool], sheet: str | int | None
) -> Iterator[Table] | None:
    """All the rows of a system's output, some thousands at a time. None for plain text."""
    if source.head.startswith(b"PAR1"):
        from spanwise.formats.tables.parquet import batches

        return map(_listed, arrow_tables(batches(source), source.name))
    if source.is_workbook:
        return workbook_sheet(source, sheet, "pred", is_header).tables(is_header, _ROWS_AT_ONCE)
    if source.suffix in (".csv", ".tsv"):
        return csv_sheet(source, is_header).tables(is_header, _ROWS_AT_ONCE)
    is_named = source.suffix in (".json", ".jsonl", ".ndjson")
    if is_named or (source.suffix not in (".txt", ".log") and _JSON.match(source.head_text)):
        return map(_listed, json_tables(source, is_record))
    return None


def _listed(table: Table) -> Table:
    return replace(table, rows=list(table.rows))
