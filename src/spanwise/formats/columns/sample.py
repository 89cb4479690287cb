"""A sample of a column file, cut into a title, a header and rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.columns.separators import MARKUP_ROW, are_levels, choose_separator, split
from spanwise.formats.columns.token_tables import Lines, PackedRows
from spanwise.formats.detect.profile import are_tags, is_tag
from spanwise.formats.tables.delimited import STATED_SEPARATOR
from spanwise.formats.tables.sheets import TITLE_LINES, filled_width
from spanwise.formats.vocabulary import LEVEL_HEADER, TAG_HEADER, TOKEN_HEADER, named
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import may_mean_outside

_BREAK_MARKS = ("-DOCSTART-", "-X-")
_LINES = 300
_LONGEST_LINE = 2_000
# Document, part, word number, word, part of speech, parse, four more columns, and the entities.
_ONTONOTES = re.compile(r"\S+\s+\d+\s+\d+(\s+\S+){7}\s+(\*\)*|\([^\s()]+[*)]+)(\s|$)")
_ONTONOTES_COLUMNS = 11

_COMMENT_MARK = re.compile(r"#\s*(global\.columns\s*=\s*)?")


@dataclass(frozen=True)
class Sample:
    separator: str | None
    width: int
    names: tuple[str, ...] | None
    header_line: int
    """0 where there is no header."""
    title_lines: list[int]
    first_row: tuple[int, str]
    opening: list[list[str]]
    """The columns of the first rows, which are consecutive."""
    columns: list[list[str]]
    """The same, and rows from all over the block."""
    has_breaks: bool
    starts: list[bool]
    """For each of the first rows, whether it follows a line that is no token."""
    has_blank_lines: bool
    extras: list[list[str]]
    """Further columns, which only some rows have and which hold no tags."""
    is_ontonotes: bool


def take_sample(source: Lines, block: bytes, stated: Sequence[str]) -> Sample:
    """`stated` holds the names of columns that the user gave, in lower case."""
    # Whole lines may have been pasted into a sheet's first column.
    is_packed = isinstance(source, PackedRows) and (source.table is not None or b"\t" in block)
    opening, spread = _lines(block, None if is_packed else _LONGEST_LINE)
    if told := STATED_SEPARATOR.match(source.head_text):
        opening = opening[1:]
    content = [each for each in opening if not each[1].startswith("#")] or opening
    if not content:
        raise InputError("this file is empty", "Check that it was written in full.", source.where())
    is_ontonotes = all(_ONTONOTES.match(line) for _, line in content[:3])
    separator = told[1] if told else "\t" if is_packed else None
    if not (separator or is_ontonotes):
        separator = _separator([line for _, line in content], stated)
    rows = {n: x.split("\t") if is_packed else split(x, separator) for n, x in content + spread}
    has_names = isinstance(source, PackedRows) and source.table is not None
    names = tuple(block.partition(b"\n")[0].decode().split("\t")) if has_names else None
    width = _ONTONOTES_COLUMNS if is_ontonotes else _width(list(rows.values()), separator)
    width = len(names) if names else width
    extras = _extras(list(rows.values()), width, separator, is_ontonotes)
    rows = {n: _levels_joined(row, width) for n, row in rows.items()}
    rows = {
        n: [cell.strip() for cell in row[:width]]
        for n, row in rows.items()
        if (extras or filled_width(row) <= width) and width <= len(row) and filled_width(row)
    }
    header_line, names = (1, names) if names else _header(opening, rows, separator, width, stated)
    header_line = header_line or int(bool(told))
    below = [n for n, _ in content if n > header_line and n in rows]
    first_row = next((each for each in content if each[0] > header_line), None)
    if first_row is None:
        raise InputError("there is a header but no token", "Check the file.", source.where())
    noted = {n for n, line in opening if line.strip(" \t" + (separator or ""))}
    return Sample(
        separator,
        width,
        names,
        header_line,
        [n for n, _ in content if n < header_line and n in noted],
        first_row,
        [[rows[n][column] for n in below] for column in range(width)],
        [[row[column] for n, row in rows.items() if n > header_line] for column in range(width)],
        bool(below) and not noted.issuperset(range(below[0], below[-1])),
        [n - 1 not in noted or n == below[0] for n in below],
        bool(re.search(rb"\S[ \t]*\n[ \t]*\n\s*\S", block)),
        extras,
        is_ontonotes,
    )


def _lines(
    block: bytes, longest: int | None
) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """The first lines that are not blank, and some from further on, with their numbers."""
    lines = block.split(b"\n")

    def read(index: int) -> list[tuple[int, str]]:
        line = lines[index][:longest].decode(errors="ignore")
        is_mark = line.startswith(_BREAK_MARKS) or MARKUP_ROW.fullmatch(line)
        return [(index + 1, line)] if line.strip() and not is_mark else []

    opening, index, tokens = [], 0, 0
    while index < len(lines) and tokens < _LINES:
        found = read(index)
        opening += found
        tokens += sum(not line.startswith("#") for _, line in found)
        index += 1
    further = range(index, len(lines), len(lines) // _LINES + 1)
    return opening, [each for at in further for each in read(at) if not each[1].startswith("#")]


def _separator(lines: list[str], stated: Sequence[str]) -> str | None:
    """In a short file a title could outvote the rows, so what is above a header has no say."""
    for at, line in enumerate(lines[1:TITLE_LINES], 1):
        if line.endswith(("\tO", " O")):
            break
        for separator in ("\t", ",", ";", None):
            cells = split(line, separator)
            is_stated = len(cells) > 1 and any(cell.casefold() in stated for cell in cells)
            if is_stated or (named(cells, TOKEN_HEADER) and named(cells, TAG_HEADER)):
                return choose_separator(lines[at:])
    return choose_separator(lines)


def _width(rows: list[list[str]], separator: str | None) -> int:
    is_headed = separator is not None and bool(named(rows[0], TOKEN_HEADER))
    rows = [row for row in rows if any(map(is_tag, row))] or rows
    # Where a token has a tag for each entity around it, the rows with none show the width.
    lengths = set(map(filled_width, rows))
    plain = {filled_width(row) for row in rows if "O" in row[1:]} if len(lengths) > 1 else lengths
    if len(plain) == 1 < len(lengths) and plain == {min(lengths)} and not is_headed:
        width = min(lengths)
        if all(filled_width(_levels_joined(row, width)) == width for row in rows):
            return width
        is_deeper = any(has_affix(cell) for row in rows for cell in row[width : width + 1])
        if separator == "\t" and all(is_tag(row[width - 1]) for row in rows) and not is_deeper:
            return width
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    return max(1, *(filled_width(row) for row in rows if len(row) == usual))


def _levels_joined(row: list[str], width: int) -> list[str]:
    if len(row) <= width:
        return row
    tags = row[width - 1 : filled_width(row)]
    return [*row[: width - 1], "|".join(tags)] if are_levels(tags) else row


def _extras(
    rows: list[list[str]], width: int, separator: str | None, is_expected: bool
) -> list[list[str]]:
    """Such as the links that MultiNERD gives only beside entities, or *** beside an error."""
    wide = [row for row in rows if len(row) > width and filled_width(row) > width]
    are_marks = all(any(map(is_tag, x)) and not re.search(r"\w", "".join(x[width:])) for x in wide)
    if not (is_expected or are_marks):
        wide = [row for row in wide if separator == "\t" and not row[0].startswith("#")]
        wide = [row for row in wide if any(map(is_tag, row)) or row[1:2] in (["B"], ["I"])]
        is_regular = all(row[width - 1] != "O" and _is_prefixed(row[width - 1]) for row in wide)
        if not is_regular or any(are_levels(row[width - 1 : width + 1]) for row in wide):
            return []
    return [list(each) for each in zip_longest(*(row[width:] for row in wide), fillvalue="")]


def _is_prefixed(cell: str) -> bool:
    return has_affix(cell) or cell in ("B", "I")


def _header(
    opening: list[tuple[int, str]],
    rows: dict[int, list[str]],
    separator: str | None,
    width: int,
    stated: Sequence[str],
) -> tuple[int, tuple[str, ...] | None]:
    """The header's line and names. It comes before any line with a tag, and may be a comment."""
    found: tuple[int, tuple[str, ...] | None] = 0, None
    for number, line in opening[:TITLE_LINES]:
        below = [row for n, row in rows.items() if n > number]
        is_comment = line.startswith("#")
        bare = _without_comment_mark(line)
        readings = [split(line, separator), split(bare, separator), split(bare, None)]
        for cells in readings[: 3 if is_comment else 1]:
            cells = [cell.strip() for cell in cells]
            if len(cells) == width - 1 and below and all(row[0].isdecimal() for row in below):
                cells.insert(0, "")  # R gives the column of row numbers no name.
            if not (width <= len(cells) and filled_width(cells) >= width - 1):
                continue
            are_deeper = len(named(cells[width:], LEVEL_HEADER)) == len(cells) - width
            if not are_deeper and (separator is None or is_comment):
                continue
            cells = cells[:width]
            is_sure = bool(named(cells, TOKEN_HEADER) and named(cells, TAG_HEADER))
            if _is_header(cells, below, stated) and (is_sure or not is_comment):
                if is_sure:
                    return number, tuple(cells)
                found = number, tuple(cells)
        row = rows.get(number, [""])
        is_token = any(map(is_tag, row)) or (row[0].isdecimal() and filled_width(row) == width)
        if is_token and found[0] != number:
            break
    return found


def _without_comment_mark(line: str) -> str:
    mark = _COMMENT_MARK.match(line)
    return line[mark.end() :] if mark else line


def _is_header(cells: Sequence[str], rows: Sequence[Sequence[str]], stated: Sequence[str]) -> bool:
    """`rows` are the lines below, and `stated` the column names that the user gave."""
    if any(_is_upper_tag(cell) or "=" in cell or cell.isdecimal() for cell in cells):
        return False
    if any(cell.casefold() in stated for cell in cells):
        return True
    tokens = named(cells, TOKEN_HEADER)
    tags = [column for column in named(cells, TAG_HEADER) if column or len(cells) == 1 or tokens]
    columns = [{row[column].strip() for row in rows} for column in range(len(cells))]
    prefixed = [column for column, values in enumerate(columns) if any(map(has_affix, values))]
    if tokens and tags:
        return True
    if tokens:  # "Word PER" is a token with a bare label, which is an error among prefixed ones.
        return bool(prefixed) and not any(cells[each].isupper() for each in prefixed)
    if not tags and len(cells) > 1:  # Unknown names are a header if none could be a tag.
        tags = [at for at in range(len(cells)) if are_tags(row[at] for row in rows)]
        return bool(tags) and all(_is_no_tag(cells[at], columns[at]) for at in tags)
    return any(
        cells[each] not in columns[each] and (each in prefixed or not cells[each].isupper())
        for each in tags
    )


def _is_no_tag(cell: str, tags: set[str]) -> bool:
    """Whether a cell is a word, unlike the tags below it, which have prefixes or capitals."""
    is_word = cell[:1].isalpha() and not (cell.isupper() or is_tag(cell) or may_mean_outside(cell))
    return is_word and all(is_tag(tag) or not any(map(str.islower, tag)) for tag in tags)


def _is_upper_tag(cell: str) -> bool:
    return is_tag(cell) and not re.fullmatch(r"[a-z]_\w+|\w+_[a-z]", cell)


def column_index(column: str | int, names: Sequence[str] | None, width: int, where: str) -> int:
    """The place, from 0, of a column that the user gave by name or by number."""
    folded = [name.casefold() for name in names or ()]
    if isinstance(column, int) and column <= width:
        return column - 1
    if isinstance(column, str) and folded.count(column.casefold()) == 1:
        return folded.index(column.casefold())
    known = f"one of {', '.join(map(quote, names[:12]))}, or " if names else ""
    many = isinstance(column, str) and column.casefold() in folded
    raise InputError(
        f"there is {'more than one' if many else 'no'} column {column!r}",
        f"Give {known}a number from 1 to {width}.",
        where,
    )
