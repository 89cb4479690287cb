"""Which separator a column file uses, and rewriting any of them, with its quoting, as tabs."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence

from spanwise.formats.detect.profile import is_tag
from spanwise.formats.tables.delimited import csv_rows

FILLER = "\x1e"
"""A line that is neither a token nor a break. It keeps the numbers of the lines after it."""

_SEPARATORS = (
    *(", ", ",", "; ", ";", " ||| ", "|||", " | ", "|", "::", ":", "/"),
    *("\x1f", "\x01", "\xa0", "\u3000"),
)
_QUOTED_LINES = 20
_WORD = re.compile(r"[^ \t]+")


MARKUP_ROW = re.compile(r"<(?!(?i:unk|pad)>)[/?!]?([A-Za-z]\w*)[^<>\t]*>[\t ,;]*")
"""A line such as <BODY>, which has no tag and is no token."""


def are_levels(fields: Sequence[str]) -> bool:
    """Whether these are the tags of several entities on one token. B-12 may be part of a word."""
    return len(fields) > 1 and all(re.fullmatch(r" *[BIESLUM]-[^\W\d]\S* *", x) for x in fields)


def split(line: str, separator: str | None) -> list[str]:
    """One line's fields, as far as they can be told without the lines around it."""
    if separator is None:
        return _WORD.findall(line)
    plain = line.split(separator)
    quoted = _record([line], separator) if '"' in line else None
    return quoted[0] if quoted and (separator != "\t" or len(quoted[0]) == len(plain)) else plain


def choose_separator(lines: Sequence[str]) -> str | None:
    """The separator that cuts most lines alike; None for any run of spaces and tabs."""
    if 2 * sum("\t" in line.strip() or _is_lone_cell(line) for line in lines) > len(lines):
        return None if all(map(_has_spaced_tags, lines)) else "\t"
    spaced = _fit(lines, None)
    fits = {
        each: _fit(lines, each)
        for each in _SEPARATORS
        if 2 * sum(each in line for line in lines) > len(lines)
    }
    best = max(fits, key=fits.__getitem__, default=None)
    if best is None or fits[best] < spaced:
        return None
    # In "Ada B-PER,O" the comma joins tags; in "Ada, B-PER" it separates.
    last_words = [_WORD.findall(line.partition(best)[0])[1:][-1:] for line in lines]
    return None if 2 * sum(any(map(is_tag, each)) for each in last_words) > len(lines) else best


def _has_spaced_tags(line: str) -> bool:
    """Whether a word and a tab come before several tags with spaces between them."""
    word, _, tags = line.strip().partition("\t")
    return " " not in word and " " in tags and all(map(is_tag, tags.split()))


def _is_lone_cell(line: str) -> bool:
    """Such as a token whose tag is missing. A tab after "Ada B-PER" is only a stray one."""
    return "\t" in line and len(line.split()) == 1


def _fit(lines: Sequence[str], separator: str | None) -> tuple[bool, bool, int]:
    """Whether it gives several columns, whether tags stand alone, and how many lines agree."""
    rows = [split(line, separator) for line in lines]
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    tagged = sum(any(map(_is_lone_tag, row)) for row in rows)
    return width > 1, 2 * tagged > len(rows), agreeing


def _is_lone_tag(field: str) -> bool:
    return is_tag(field) and len(field.split()) == 1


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
    record = _record(lines[at : at + (1 if is_whole else _QUOTED_LINES)], separator)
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
