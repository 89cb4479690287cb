"""Reading a workbook, or a text file that no other format claims: columns, lines or a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.columns.mention_lists import is_neleval
from spanwise.formats.columns.profile import mostly
from spanwise.formats.columns.reader import Sides, read_lines
from spanwise.formats.columns.separators import split
from spanwise.formats.columns.token_tables import PackedRows, has_token_rows
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.source import Source
from spanwise.formats.tables import cells
from spanwise.formats.tables.delimited import csv_sheet
from spanwise.formats.tables.logs import log_table, names_in_log
from spanwise.formats.tables.sheets import Sheet, filled_width
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import named
from spanwise.tags.parsing import is_tag_line

_NO_TABLES = ("columns", "conll", "conllu", "lines", "neleval")
_KNOWN_NAME = "|".join(
    [
        *(vocabulary.TOKEN_HEADER, vocabulary.TEXT_HEADER, vocabulary.ENTITIES_HEADER),
        *(vocabulary.START_HEADER, vocabulary.END_HEADER, vocabulary.DOCUMENT_HEADER),
        r"(\w+ )?(id|name|value|field|time)|(start|end) \w+",
    ]
)
_SPAN_COLUMNS = ("doc_id", "start", "end")
_LONGEST_NAME = 6
"""In words."""


def read_sides(source: Source, sides: Sides) -> Iterator[Sequence[Corpus]]:
    """The file in consecutive pieces, each as a corpus for each side."""
    options = next(iter(sides.values()))
    if source.is_workbook or (options.input_format or "").lower() == "xlsx":
        return _read_workbook(source, sides)
    is_free = (options.input_format or "").lower() not in _NO_TABLES
    if is_free and (names := names_in_log(source)):
        return iter([_read_table(log_table(source, names), sides)])
    rows = (x for x in source.head_text.splitlines() if not x.startswith(("#", "-DOCSTART-")))
    if not is_tag_line(next(filter(str.strip, rows), "")):
        sheet = csv_sheet(source, partial(_is_header, options))
        if _holds_records(sheet, options):
            return iter([_read_records(sheet, sides)])
        if is_free and _holds_spans_without_header(sheet, options):
            return iter([_read_table(sheet.table_under(_SPAN_COLUMNS), sides)])
    return read_lines(source, sides)


def _read_workbook(source: Source, sides: Sides) -> Iterator[Sequence[Corpus]]:
    """Read the sides from a workbook, in which each may have a sheet of its own."""
    from spanwise.formats.tables.workbook import workbook_sheet

    sheets = [workbook_sheet(source, options.sheet, side) for side, options in sides.items()]
    if sheets[0].details == sheets[-1].details:
        yield _read_sheet(sheets[0], sides)
    else:
        each = zip(sheets, sides.items(), strict=True)
        yield [_read_sheet(sheet, {side: options})[0] for sheet, (side, options) in each]


def _read_sheet(sheet: Sheet, sides: Sides) -> list[Corpus]:
    """Read each side from a workbook's sheet, which holds records or a token a row."""
    sides = {
        side: replace(x, input_format=None) if (x.input_format or "").lower() == "xlsx" else x
        for side, x in sides.items()
    }
    options = next(iter(sides.values()))
    sheet = _with_cells_apart(sheet, options)
    if _holds_records(sheet, options):
        read = _read_records(sheet, sides)
    else:
        parts = read_lines(PackedRows.of_sheet(sheet), sides)
        read = sheet.empty_table().described_sides(map(Corpus.concat, zip(*parts, strict=True)))
    title = sheet.details["sheet"] if sheet.unread else None
    return [
        replace(corpus, format="xlsx", reading=corpus.reading + choice(side, sheet=title))
        for corpus, side in zip(read, sides, strict=True)
    ]


def _with_cells_apart(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A spreadsheet that expects another separator puts each line of a CSV file into one cell."""
    opening = sheet.opening()
    for mark in ",;|" if opening and len(opening[0][1]) == 1 else ():
        if any(_is_header(options, split(line, mark)) for _, [line] in opening):
            rows = [(number, split(line, mark)) for number, [line] in sheet.rows()]
            return replace(sheet, rows=rows.copy)
    return sheet


def _read_records(sheet: Sheet, sides: Sides) -> Sequence[Corpus]:
    return _read_table(sheet.table(partial(_is_header, next(iter(sides.values())))), sides)


def _read_table(table: Table, sides: Sides) -> Sequence[Corpus]:
    from spanwise.formats.records.table_reader import read_table

    return read_table(table, sides)


def _holds_spans_without_header(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether the first rows are an id, a start, an end and a label, and no tokens."""
    rows = [[cell.strip() for cell in row] for _, row in sheet.opening()]
    if options.tag_names or any(map(is_tag, chain(*rows))):
        return False
    edges = [
        (start, end)
        for _, start, end, label in (map(cells.integer, row[:4]) for row in rows if len(row) > 3)
        if type(start) is int and type(end) is int and start <= end and type(label) is str
    ]
    # Tokens follow one another, where entities leave gaps.
    are_tokens = mostly(0 <= start - end <= 1 for (_, end), (start, _) in pairwise(edges))
    is_linked = is_neleval(["\t".join(row) for row in rows])
    return 2 * len(edges) > len(rows) and not (are_tokens or is_linked)


def _is_header(options: ReadOptions, names: list[str]) -> bool:
    """Whether at least two of these cells are names that we know, or that the user gave."""
    stated = {*options.paths.values(), *(options.tag_column or ())}
    known = {*named(names, _KNOWN_NAME), *(at for at, x in enumerate(names) if x in stated)}
    return _may_be_names(names) and len(known) > 1


def _may_be_names(names: list[str]) -> bool:
    """Whether these cells could be a header: several, short, and without tags."""
    words = [name.split() for name in names]
    return sum(map(bool, names)) > 1 and not any(
        len(each) > _LONGEST_NAME or any(is_tag(word) and word.isupper() for word in each)
        for each in words
    )


def _holds_records(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether the sheet has a header, over rows that are no tokens."""
    stated = (options.input_format or "").lower()
    if stated in _NO_TABLES or not (rows := sheet.opening()):
        return False
    header_line, names = sheet.header(partial(_is_header, options))
    body = [row for line, row in rows if line > header_line]
    body = [row for row in body if filled_width(row) > 1 or not row[0].startswith("#")]
    if body and stated != "fields" and max(map(filled_width, body)) == 1:
        return False  # It is a title that has commas, or a comment.
    if not _is_header(options, names) and stated != "fields":
        is_even = 2 * sum(filled_width(names) <= len(row) <= len(names) for row in body) > len(body)
        if not (is_even and _may_be_names(names) and _differs_from_body(names, body)):
            return False
    if "documents" in options.paths:
        return True  # A filter on the rows, which may be tokens.
    table = Table.of(dict(zip(names, row + [""] * len(names), strict=False)) for row in body)
    return not has_token_rows(table, options) and bool(body or not named(names, "token|word"))


def _differs_from_body(names: list[str], body: list[list[str]]) -> bool:
    """Whether a first row of unknown words is a header: some column has other things below it."""

    def is_word(cell: str) -> bool:
        return isinstance(cells.structure(cells.number(cell)), str) and len(cell.split()) < 4

    filled = list(filter(None, names))
    if len(set(filled)) < len(filled) or not all(x[0].isalpha() for x in filled):
        return False
    columns = zip(*(row for row in body if len(row) >= filled_width(names)), strict=False)
    return any(2 * sum(map(is_word, each)) < len(each) for each in columns)
