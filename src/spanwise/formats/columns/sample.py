"""A sample of a column file, cut into a title, a header and columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise, zip_longest

from spanwise.core.exceptions import InputError
from spanwise.formats.columns.profile import Column, Likeness
from spanwise.formats.columns.separators import MARKUP_ROW, choose_separator, levels_joined, split
from spanwise.formats.columns.token_tables import Lines, PackedRows
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.tables.delimited import STATED_SEPARATOR
from spanwise.formats.tables.sheets import TITLE_LINES, filled_width, title_notice
from spanwise.formats.vocabulary import LEVEL_HEADER, TAG_HEADER, TOKEN_HEADER, named
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import may_mean_outside

_LINES = 300
_LONGEST_LINE = 2_000
# Document, part, word number, word, part of speech, parse, four more columns, and the entities.
_ONTONOTES = re.compile(r"\S+\s+\d+\s+\d+(\s+\S+){7}\s+(\*\)*|\([^\s()]+[*)]+)(\s|$)")
_ONTONOTES_COLUMNS = 11
_COMMENT_MARK = re.compile(r"^#\s*(global\.columns\s*=\s*)?")


class Sample:
    """The shape of a file, judged by its first `block`. `stated` are names that the user gave."""

    def __init__(self, source: Lines, block: bytes, stated: Sequence[str]) -> None:
        self.table = source.table if isinstance(source, PackedRows) else None
        is_table = self.table is not None
        # Whole lines may have been pasted into a sheet's first column.
        self.is_packed = is_table or (isinstance(source, PackedRows) and b"\t" in block)
        told = STATED_SEPARATOR.match(source.head_text)
        skipped = 1 if told else 0
        first, further = _lines(block, skipped, None if self.is_packed else _LONGEST_LINE)
        content = {n: line for n, line in first.items() if not line.startswith("#")} or first
        if not (lines := list(content.values())):
            remedy = "Check that it was written in full."
            raise InputError("this file is empty", remedy, source.where())
        self.is_ontonotes = all(map(_ONTONOTES.match, lines[:3]))
        self.has_blank_lines = bool(re.search(rb"\S[ \t]*\n[ \t]*\n\s*\S", block))

        self.separator: str | None = told[1] if told else "\t" if self.is_packed else None
        """None means any run of spaces and tabs."""
        if not (self.separator or self.is_ontonotes):  # A title must not outvote a few rows.
            self.separator = choose_separator(lines[min(len(lines) // 2, TITLE_LINES) :])
        rows = {
            n: line.split("\t") if self.is_packed else split(line, self.separator)
            for n, line in (content | further).items()
        }
        self.names = block.partition(b"\n")[0].decode().split("\t") if is_table else []
        """Those in the header, if there is one."""
        self.width = width = len(self.names) or self._width(list(rows.values()))
        extras = self._extras(list(rows.values()))
        rows = {
            n: [cell.strip() for cell in row[:width]]
            for n, row in ((n, levels_joined(row, width)) for n, row in rows.items())
            if len(row) >= width and (0 < filled_width(row) <= width or (extras and any(row)))
        }
        header, self.names = (1, self.names) if is_table else self._header(first, rows, stated)
        self.first_line = (header or skipped) + 1
        body = [(n, line) for n, line in content.items() if n >= self.first_line]
        if not body:
            raise InputError("there is a header but no token", "Check the file.", source.where())
        self.first_row = body[0]

        filled = {n for n, line in first.items() if line.strip(" \t" + (self.separator or ""))}
        self.notice = title_notice(source.where, [n for n in content if n < header and n in filled])
        numbers = [n for n, _ in body if n in rows]
        breaks = [not filled.issuperset(range(a, b)) for a, b in pairwise(numbers)]
        self.has_breaks = any(breaks)
        """Whether blank lines or marks stand between the first tokens."""
        sentences = list(accumulate(breaks, initial=0))[: len(numbers)]
        self.columns = _columns(self.names or [""] * width, rows, header, sentences) + extras
        """The `width` columns that every token has, and then those that only some have."""
        self.has_extras, self.most_fields = bool(extras), len(self.columns)

    def _width(self, rows: list[list[str]]) -> int:
        """How many columns every token has. Those in entities may have levels or links too."""
        if self.is_ontonotes:
            return _ONTONOTES_COLUMNS
        is_headed = self.separator is not None and named(rows[0], TOKEN_HEADER)
        rows = [row for row in rows if any(map(is_tag, row))] or rows
        width = min(map(filled_width, rows))
        if not is_headed and {filled_width(row) for row in rows if "O" in row[1:]} == {width}:
            wider = [row for row in rows if filled_width(levels_joined(row, width)) > width]
            if all(self._has_extras(row, width) for row in wider):
                return width
        usual = Counter(map(len, rows)).most_common(1)[0][0]
        return max(1, *(filled_width(row) for row in rows if len(row) == usual))

    def _extras(self, rows: list[list[str]]) -> list[Column]:
        """The columns that only some rows have; none if a row is too wide for another reason."""
        wider = [row for row in rows if filled_width(row) > self.width]
        if not self.is_ontonotes:
            wider = [row for row in wider if any(is_tag(x) or x in ("B", "I") for x in row)]
            if not all(self._has_extras(row, self.width) for row in wider):
                return []
        columns = zip_longest(*(row[self.width :] for row in wider), fillvalue="")
        return [Column("", list(cells)) for cells in columns]

    def _has_extras(self, row: list[str], width: int) -> bool:
        """Whether a row goes on with marks such as ***, or with an entity's links, as in AIDA."""
        tag, rest = row[width - 1], row[width:]
        is_linked = (has_affix(tag) or tag in ("B", "I")) and not has_affix(rest[0])
        return not re.search(r"\w", "".join(rest)) or (self.separator == "\t" and is_linked)

    def _header(
        self, lines: dict[int, str], rows: dict[int, list[str]], stated: Sequence[str]
    ) -> tuple[int, list[str]]:
        """The header's line, or 0, and its names. It precedes every tag, and may be a comment."""
        found: tuple[int, list[str]] = 0, []
        for number, line in list(lines.items())[:TITLE_LINES]:
            below = [row for n, row in rows.items() if n > number]
            is_comment = line.startswith("#")
            readings = [split(line, self.separator)]
            if is_comment:
                bare = _COMMENT_MARK.sub("", line)
                readings += [split(bare, self.separator), split(bare, None)]
            for cells in readings:
                names = self._as_names(cells, below, self.separator is not None and not is_comment)
                if named(names, TOKEN_HEADER) and named(names, TAG_HEADER):
                    return number, names
                is_open = not (is_comment or named(found[1], TOKEN_HEADER))
                if is_open and _are_headed(_columns(names, rows, number), stated):
                    found = number, names
            row = rows.get(number, [""])
            is_numbered = row[0].isdecimal() and filled_width(row) == self.width
            if (any(map(is_tag, row)) or is_numbered) and found[0] != number:
                break
        return found

    def _as_names(self, cells: list[str], below: list[list[str]], may_go_on: bool) -> list[str]:
        """A name for each column, if these cells could be that."""
        cells, width = [cell.strip() for cell in cells], self.width
        if len(cells) == width - 1 and below and all(row[0].isdecimal() for row in below):
            cells.insert(0, "")  # R gives the column of row numbers no name.
        names, rest = cells[:width], cells[width:]
        fits = len(names) == width and filled_width(cells) >= width - 1
        ends = may_go_on or len(named(rest, LEVEL_HEADER)) == len(rest)
        return names if fits and ends and not any(map(_is_data, names)) else []


def _lines(block: bytes, skip: int, longest: int | None) -> tuple[dict[int, str], dict[int, str]]:
    """By number, the first lines that are no blanks or marks, and some tokens from further on."""
    lines = block.split(b"\n")
    first: dict[int, str] = {}
    further: dict[int, str] = {}
    index, tokens = skip, 0
    while index < len(lines):
        line = lines[index][:longest].decode(errors="ignore")
        is_mark = line.startswith("-X-") or "-DOCSTART-" in line or MARKUP_ROW.fullmatch(line)
        if line.strip() and not is_mark and (tokens < _LINES or not line.startswith("#")):
            (first if tokens < _LINES else further)[index + 1] = line
            tokens += 0 if line.startswith("#") else 1
        index += 1 if tokens < _LINES else len(lines) // _LINES + 1
    return first, further


def _columns(
    names: list[str], rows: dict[int, list[str]], header: int, sentences: Sequence[int] = ()
) -> list[Column]:
    """The columns with these names, of the rows below the line `header`."""
    below = [row for number, row in rows.items() if number > header]
    return [Column(name, [row[at] for row in below], sentences) for at, name in enumerate(names)]


def _is_data(cell: str) -> bool:
    """Whether a cell cannot be a name. One such as y_b only looks like a tag."""
    is_plain_tag = is_tag(cell) and not re.fullmatch(r"[a-z]_\w+|\w+_[a-z]", cell)
    return is_plain_tag or "=" in cell or cell.isdecimal()


def _are_headed(columns: list[Column], stated: Sequence[str]) -> bool:
    """Whether the columns' names are a header: one was stated, or is unlike the cells below it."""
    names_tokens = any(column.is_called(TOKEN_HEADER) for column in columns)

    def is_unlike(column: Column) -> bool:
        """Whether a column's first cell differs from the rest as a header would."""
        name, cells = column.name, column.cells
        if name in cells or not name[:1].isalpha() or may_mean_outside(name):
            return False
        likeness = Column("", cells).likeness()
        may_be_label = name.isupper() and not column.is_called("ner|tags?|labels?")
        # The first cell of a token's line may well be the word "label".
        may_be_word = column is columns[0] and len(columns) > 1 and likeness < Likeness.TAGS
        if column.is_called(TAG_HEADER) and not may_be_word:
            return any(map(has_affix, cells)) or not may_be_label
        if len(cells) >= 10 and column.holds_integers:
            return True
        if may_be_label or len(columns) == 1 or column.is_called(TOKEN_HEADER):
            return False
        if names_tokens:
            return likeness >= Likeness.POSSIBLE
        are_capitals = all(is_tag(x) or may_mean_outside(x) or x == x.upper() for x in cells)
        return likeness >= Likeness.SPARSE and are_capitals and not is_tag(name)

    return any(column.name.casefold() in stated or is_unlike(column) for column in columns)
