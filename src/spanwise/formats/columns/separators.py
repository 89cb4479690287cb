"""Which separator a column file uses, and rewriting any of them, with its quoting, as tabs."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence

from spanwise.formats.columns.profile import mostly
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
    """The separator that cuts these lines best. None stands for spaces."""

    def fit(separator: str | None) -> tuple[int, ...]:
        """Tabs win. Then it counts that tags stand alone, and how many lines have one width."""
        rows = [split(line, separator) for line in lines]
        width, agreeing = Counter(map(len, rows)).most_common(1)[0]
        tagged = (any(is_tag(cell) and len(cell.split()) == 1 for cell in row) for row in rows)
        return separator == "\t", width > 1, mostly(tagged), agreeing

    found = [
        separator
        for separator in _SEPARATORS
        if mostly(separator in line for line in lines)
        and not mostly(_leaves_tag_joined(line, separator) for line in lines)
    ]
    return max([*found, None], key=fit)


def _leaves_tag_joined(line: str, separator: str) -> bool:
    """Whether the first cell with a space ends in a tag, as in "Ada B-PER,O" at its comma."""
    spaced = next((cell.split() for cell in line.split(separator) if " " in cell.strip()), [""])
    return is_tag(spaced[-1])


def as_tabs(data: bytes, separator: str, width: int, token: int | None) -> bytes:
    """Whole lines with tabs between their fields, and no quoting.

    Between tabs a quotation mark is text, unless all of them follow CSV's rules and one is needed.
    """
    has_tabs = separator == "\t"
    tabbed = data if has_tabs else _with_tabs(data, separator, width, token)
    if b'"' not in data or (has_tabs and (b'\n"\t' in data or b'\t"\t' in data)):
        return tabbed
    lines, result = data.decode().split("\n"), tabbed.decode().split("\n")
    done, is_quoted = 0, not has_tabs
    for at, line in ((at, line) for at, line in enumerate(lines) if '"' in line):
        if at < done or (has_tabs and line.startswith("#")):
            continue
        unquoted = _unquoted(lines, at, separator, width)
        if has_tabs and (not unquoted or any(cell.find('"') > 0 for cell in line.split("\t"))):
            return data
        if unquoted:
            is_needed = line.endswith('"') or line.count("\t") != width - 1
            # Spreadsheets also quote a cell for its comma.
            is_quoted |= is_needed or '"' in unquoted[0] or "," in unquoted[0]
            done = at + len(unquoted)
            result[at:done] = unquoted
    return "\n".join(result).encode() if is_quoted else data


def _with_tabs(data: bytes, separator: str, width: int, token: int | None) -> bytes:
    """The lines with a tab for each separator, unless that is a token which nobody quoted."""
    tabbed = data.replace(b"\t", b" ").replace(separator.encode(), b"\t")
    if token is None or token == width - 1 or separator.encode() * 2 not in data:
        return tabbed
    before, after = rb"[^\t\n]*\t" * token, rb"\t[^\t\n]+" * (width - token - 1)
    pattern = b"(?m)^(%b)\t(?=%b$)" % (before, after)
    return re.sub(pattern, lambda match: match[1] + separator.strip().encode(), tabbed)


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
