"""A printed log as a table: each line is `name: value`, and the names recur for each document."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing
from spanwise.formats.source import Source
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import leaning, names_entities

_NAMED_LINE = re.compile(r" *([^\W\d][\w ()-]{0,30}?)(?: #?\d+)? *:(?:\s+(.*))?")
"""A number may follow the name, as in `Sentence 7:`."""
_TAG = re.compile(r"""(^|[\s'"])[BI]-\w""")
_MOST_NAMES = 12


def names_in_log(source: Source) -> list[str]:
    """The names that recur in the file's first lines, if it is a log of entities; else none."""
    lines = source.head_text.splitlines()
    named = [match for line in lines if ":" in line and (match := _NAMED_LINE.fullmatch(line))]
    counts = Counter(match[1] for match in named)
    names = [name for name, count in counts.items() if count > 1] or [*counts]
    # Every column file is asked, and is ruled out here.
    if not (1 < len(names) <= _MOST_NAMES and any(leaning(x) or names_entities(x) for x in names)):
        return []
    values = [(match[2] or "").split() for match in named if match[1] in names]
    # A single word may be the tag of a token that ends in a colon. With none, the value follows.
    taken = sum(len(words) > 1 for words in values) + 2 * values.count([])
    filled = [line for line in lines if re.search(r"\w", line)]
    return names if 3 * taken > len(filled) else []


def log_table(source: Source, names: list[str]) -> Table:
    """A row for each run of these names. Other lines are left out, unless they hold tags."""
    source.require_whole()
    rows: dict[int, dict[str, Any]] = {}
    row: dict[str, Any] = {}
    name, others = None, []
    for number, line in source.lines():
        if (match := _NAMED_LINE.fullmatch(line)) and match[1] in names:
            name = match[1]
            if not rows or name == names[0] or name in row:
                row = rows[number] = {}
            row[name] = (match[2] or "").strip()
        elif name and _is_unfinished(row[name]) and line.strip():
            row[name] = f"{row[name]} {line.strip()}".strip()
        elif _TAG.search(line):
            raise InputError(
                f"this line has tags, and none of the names {listing(map(quote, names))}",
                "Print each document's parts on one line each, under the same names.",
                source.where(number),
            )
        else:
            name = None
            others += [number] if re.search(r"\w", line) else []
    summary = f"{how_many('line')} of the log {IS} no part of a document, and left out."
    notice = Notice.of_rows("log_lines", summary, source.where, others)
    return Table([*rows.values()], [*rows], source.name, notices=(notice,))


def _is_unfinished(value: str) -> bool:
    """Whether a value goes on in the next line: it is empty, or a list that was wrapped."""
    return not value or (value[0] in "[{" and value[-1] not in "]}")
