"""Which separator a column file uses, and rewriting any of them, with its quoting, as tabs."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from spanwise.formats.detect.profile import is_tag
from spanwise.formats.tables.delimited import csv_rows
from spanwise.formats.tables.sheets import filled_width

FILLER = "\x1e"
"""A line that is neither a token nor a break. It keeps the numbers of the lines after it."""
RECORD_LINES = 20
"""How many lines a quoted record or a multiword token may take."""
MARKUP_ROW = re.compile(r"<(?!(?i:unk|pad)>)[/?!]?([A-Za-z]\w*)[^<>\t]*>[\t ,;]*")
"""A line such as <BODY>, which has no tag and is no token."""

_SEPARATORS = (
    *("\t", ", ", ",", "; ", ";", " ||| ", "|||", " | ", "|", "::", ":", "/"),
    *("\x1f", "\x01", "\xa0", "\u3000"),
)
_WORD = re.compile(r"[^ \t]+")


def mostly(answers: Iterable[object]) -> bool:
    """Whether more than half of these are true."""
    counts = Counter(map(bool, answers))
    return counts[True] > counts[False]


def are_levels(fields: Sequence[str]) -> bool:
    """Whether these are the tags of several entities on one token. B-12 may be part of a word."""
    return len(fields) > 1 and all(re.fullmatch(r" *[BIESLUM]-[^\W\d]\S* *", x) for x in fields)


def levels_joined(row: list[str], width: int) -> list[str]:
    """The row, with its tags in one cell if it has a tag for each entity around the token."""
    tags = row[width - 1 : filled_width(row)]
    return [*row[: width - 1], "|".join(tags)] if are_levels(tags) else row


def split(line: str, separator: str | None) -> list[str]:
    """One line's fields, as far as they can be told without the lines around it."""
    if separator is None:
        return _WORD.findall(line)
    plain = line.split(separator)
    quoted = _record([line], separator) if '"' in line else None
    return quoted[0] if quoted and (separator != "\t" or len(quoted[0]) == len(plain)) else plain


def choose_separator(lines: Sequence[str]) -> str | None:
    """Tabs if they separate most lines, or else what cuts them best. None stands for spaces."""
    found = [
        separator
        for separator in _SEPARATORS
        if mostly(separator in line for line in lines)
        and not mostly(_leaves_tag_joined(line, separator) for line in lines)
    ]
    return "\t" if "\t" in found else max([*found, None], key=partial(_fit, lines))


def _leaves_tag_joined(line: str, separator: str) -> bool:
    """Whether the first cell with a space ends in a tag, as in "Ada B-PER,O" at its comma."""
    spaced = next((cell.split() for cell in line.split(separator) if " " in cell.strip()), [""])
    return is_tag(spaced[-1])


def _fit(lines: Sequence[str], separator: str | None) -> tuple[bool, bool, int]:
    """Whether it gives several columns, whether tags stand alone, and how many lines agree."""
    rows = [split(line, separator) for line in lines]
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    tagged = (any(is_tag(cell) and len(cell.split()) == 1 for cell in row) for row in rows)
    return width > 1, mostly(tagged), agreeing


def as_tabs(data: bytes, separator: str, width: int, token: int | None) -> bytes:
    """Whole lines with tabs between their fields, and no quoting."""
    if separator == "\t":
        return _unquoted_tabs(data, width) if b'"' in data else data
    data = data.replace(b"\t", b" ")
    tabbed = data.replace(separator.encode(), b"\t")
    if token is not None and token < width - 1 and separator.encode() * 2 in data:
        # Writers that never quote leave the token "," as it is.
        before, after = rb"[^\t\n]*\t" * token, rb"\t[^\t\n]+" * (width - token - 1)
        mark = separator.strip().encode()
        pattern = b"(?m)^(%b)\t(?=%b$)" % (before, after)
        tabbed = re.sub(pattern, lambda match: match[1] + mark, tabbed)
    if b'"' not in data:
        return tabbed
    lines, result = data.decode().split("\n"), tabbed.decode().split("\n")
    done = 0
    for at in (at for at, line in enumerate(lines) if '"' in line):
        if at >= done and (unquoted := _unquoted(lines, at, separator, width)):
            done = at + len(unquoted)
            result[at:done] = unquoted
    return "\n".join(result).encode()


def _unquoted_tabs(data: bytes, width: int) -> bytes:
    """Between tabs a quotation mark is a token, unless all of them follow CSV's rules."""
    if b'\n"\t' in data or b'\t"\t' in data:
        return data
    lines, done, shown = data.decode().split("\n"), 0, False
    for at in (at for at, line in enumerate(lines) if '"' in line):
        if at < done or lines[at].startswith("#"):
            continue
        unquoted = _unquoted(lines, at, "\t", width)
        if not unquoted or any('"' in each and each[0] != '"' for each in lines[at].split("\t")):
            return data
        shown |= '"' in unquoted[0] or lines[at].endswith('"') or lines[at].count("\t") != width - 1
        done = at + len(unquoted)
        lines[at:done] = unquoted
    return "\n".join(lines).encode() if shown else data


def _unquoted(lines: list[str], at: int, separator: str, width: int) -> list[str] | None:
    """What replaces the lines of the record that starts here, if it is properly quoted."""
    # A line that has all its fields opens no longer record: its quotation mark is a token.
    is_whole = lines[at].count(separator) + 1 >= width
    record = _record(lines[at : at + (1 if is_whole else RECORD_LINES)], separator)
    if record is None or len(record[0]) < width:
        return None
    fields, used = record
    line = "\t".join(field.replace("\t", " ").replace("\n", " ") for field in fields)
    return [line, *[FILLER] * (used - 1)]


def _record(lines: list[str], separator: str) -> tuple[list[str], int] | None:
    """The first CSV record, and the number of lines that it takes."""
    if len(separator.rstrip(" ")) != 1:
        return None
    try:
        used, fields = next(csv_rows((line + "\n" for line in lines), separator))
        return fields, used
    except csv.Error:
        return None
