"""A catalogue of the things that mentions refer to: a table of id, name and aliases."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.messages import quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.formats.source import Source
from spanwise.formats.tables.cells import structure
from spanwise.formats.tables.containers import open_sheet

_ALIAS_COLUMN = re.compile(r"(alias(es)?|synonyms?)[ _-]?\d*")
_ALIAS_SEPARATORS = "|;\n"


class Entry(NamedTuple):
    id: str
    name: str
    aliases: tuple[str, ...]
    line: int | None


@dataclass(frozen=True)
class Catalogue:
    """Several entries may have one id, as in a file with one alias a row."""

    source: Source
    entries: list[Entry]
    notices: tuple[Notice, ...]


def read_catalogue(path: PathLike, encoding: str | None = None) -> Catalogue:
    source = Source(path, encoding)
    sheet = open_sheet(source, _is_header)
    if not any(_is_header(cells) for _, cells in sheet.opening()):
        raise InputError(
            "the catalogue has no header with one id and one name column",
            "Begin the CSV file with the line id,name,aliases.",
            source.where(1),
        )
    table = sheet.table(_is_header, has_short_rows=True)
    if not table:
        raise InputError("the catalogue has no entries", "Add a row for each.", source.where())
    rows = [{_title(name): cell.strip() for name, cell in row.items()} for row in table.rows]
    alias_columns = list(filter(_ALIAS_COLUMN.fullmatch, rows[0]))
    alias_cells = "".join(cells[at] for cells in rows for at in alias_columns)
    by_comma = not any(separator in alias_cells for separator in _ALIAS_SEPARATORS)

    notices = [
        replace(x, code=x.code.replace("title_lines", "catalogue_title")) for x in table.notices
    ]
    unread = [title for title in rows[0] if title not in ("id", "name", "")]
    if unread and not alias_columns:
        summary = "Catalogue columns that were not read"
        advice = "Other names for an entry go in a column called aliases."
        notices.append(Notice("catalogue_columns", len(unread), summary, advice, quote(unread[0])))
    entries, names = [], dict[str, str]()
    for line, cells in zip(table.lines, rows, strict=True):
        id_, name = cells["id"], cells["name"]
        if not id_ or not (name or id_ in names):
            raise InputError(
                f"this catalogue entry has no {'name' if id_ else 'id'}",
                "Fill it in, or remove the row.",
                source.where(line),
            )
        aliases = [alias for at in alias_columns for alias in _aliases(cells[at], by_comma)]
        if by_comma and any("," in cells[at] and cells[at] in aliases for at in alias_columns):
            summary = "Alias cells in the catalogue with commas, read both whole and as lists"
            advice = "Separate aliases with | to keep commas inside them."
            notices.append(Notice("catalogue_commas", 1, summary, advice, source.where(line)))
        if names.setdefault(id_, name) != name and name:
            summary = "Catalogue rows that repeat an id under another name, read as one entry"
            notices.append(Notice("catalogue_repeated_id", 1, summary, "", source.where(line)))
        entries.append(Entry(id_, name or names[id_], tuple(aliases), line))
    return Catalogue(source, entries, merge_notices(notices))


def _title(cell: str) -> str:
    return cell.strip().strip('"').strip().lower()


def _is_header(cells: list[str]) -> bool:
    titles = list(map(_title, cells))
    return titles.count("id") == titles.count("name") == 1


def _aliases(cell: str, by_comma: bool) -> list[str]:
    parts = structure(cell)
    if not (isinstance(parts, list) and all(isinstance(part, str) for part in parts)):
        separator = next((each for each in _ALIAS_SEPARATORS if each in cell), "\n")
        parts = [part for line in cell.split("\n") for part in line.split(separator)]
        parts += cell.split(",") if by_comma and "," in cell else []
    return [part.strip() for part in parts if part.strip()]
