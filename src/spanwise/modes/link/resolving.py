"""From the text of a mention to the entry that it names."""

from __future__ import annotations

import hashlib
import math
import os
import re
import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import TRIMS, Options
from spanwise.core.progress import report_progress
from spanwise.core.text import without_accents
from spanwise.core.user_functions import ImportedFunction
from spanwise.formats.source import Source
from spanwise.formats.tables.cells import structure
from spanwise.formats.tables.containers import open_sheet
from spanwise.modes.link.nearest import NameIndex
from spanwise.prepare.trim import trimmed_edges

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
        summary = f"{how_many('column')} of the catalogue {IS} not read."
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
            summary = (
                f"{how_many('cell')} of aliases with commas {IS} read both whole and as a list."
            )
            advice = "Separate aliases with | to keep commas inside them."
            notices.append(Notice("catalogue_commas", 1, summary, advice, source.where(line)))
        if names.setdefault(id_, name) != name and name:
            summary = (
                f"{how_many('catalogue row')} with an earlier id and another name {IS} read as "
                "that entry."
            )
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


class Resolution(NamedTuple):
    """What looking up one string gave.

    `entry` is None for a string that names no entry, or several.
    """

    entry: Hashable | None
    doubt: Literal["", "ambiguous", "fuzzy"] = ""


def _without_case(text: str) -> str:
    # Spaces go altogether, since tokenising puts them where the writer had none.
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _without_marks(text: str) -> str:
    bare = without_accents(_without_case(text))
    if bare.isalnum():
        return bare
    kinds = zip(bare, map(unicodedata.category, bare), strict=True)
    return "".join(each for each, kind in kinds if kind[0] != "P" and kind != "Cf")


def _without_affixes(text: str) -> str:
    return _without_marks(text[slice(*trimmed_edges(text, TRIMS))])


# From the strictest to the loosest. The first under which a string is known decides.
_NORMAL_FORMS: tuple[Callable[[str], str], ...] = (
    str.strip,
    _without_case,
    _without_marks,
    _without_affixes,
)


class CatalogueResolver:
    def __init__(self, catalogue: Catalogue, fuzzy: float | None) -> None:
        self._names = {entry.id: entry.name for entry in reversed(catalogue.entries)}
        # None stands for a string that several entries share.
        self._indexes: list[dict[str, str | None]] = [{} for _ in _NORMAL_FORMS]
        shared: dict[str, str] = {}
        for entry in catalogue.entries:
            for text in (entry.name, *entry.aliases):
                for form, index in zip(_NORMAL_FORMS, self._indexes, strict=True):
                    if (key := form(text)) and index.setdefault(key, entry.id) != entry.id:
                        index[key] = None
                        if form is _without_case:
                            where = catalogue.source.where(entry.line)
                            shared.setdefault(key, f"{quote(text)} at {where}")
        self._near = None if fuzzy is None else NameIndex(list(self._indexes[-1]), fuzzy)
        self.notices = (
            *catalogue.notices,
            Notice(
                "catalogue_ambiguous",
                len(shared),
                f"Several catalogue entries share {how_many('name or alias', 'names or aliases')}.",
                "A mention that fits several entries equally well is linked to none.",
                next(iter(shared.values()), ""),
            ),
        )
        content = sorted({(e.id, text) for e in catalogue.entries for text in (e.name, *e.aliases)})
        digest = hashlib.sha256(ascii(content).encode()).hexdigest()[:8]
        self.signature = f"{Path(catalogue.source.name).name}@{digest}"

    def name(self, entry: Any) -> str | None:
        return self._names.get(entry)

    def resolve_all(self, texts: list[str]) -> list[Resolution]:
        found = list(map(self._known_as, texts))
        unknown = [at for at, each in enumerate(found) if each is None]
        if self._near is not None:
            keys = [_NORMAL_FORMS[-1](texts[at]) for at in unknown]
            for at, names in zip(unknown, self._near.nearest(keys), strict=True):
                found[at] = self._of_nearest(names)
        return [each or Resolution(None) for each in found]

    def _known_as(self, text: str) -> Resolution | None:
        for form, index in zip(_NORMAL_FORMS, self._indexes, strict=True):
            if (key := form(text)) in index:
                return Resolution(index[key], "ambiguous" if index[key] is None else "")
        return None

    def _of_nearest(self, names: list[str]) -> Resolution | None:
        entries = set(map(self._indexes[-1].__getitem__, names))
        if len(entries) > 1 or None in entries:
            return Resolution(None, "ambiguous")
        return Resolution(entries.pop(), "fuzzy") if entries else None


@dataclass(frozen=True)
class FunctionResolver:
    """The user's own linker: a function from a mention's text to an id, or None."""

    function: Callable[[str], Any]
    notices: tuple[Notice, ...] = ()

    @property
    def signature(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    def name(self, entry: Any) -> str:
        return str(entry)

    def resolve_all(self, texts: list[str]) -> list[Resolution]:
        found = []
        for text in texts:
            found.append(self._resolve(text))
            report_progress("Linking", len(found), len(texts))
        return found

    def _resolve(self, text: str) -> Resolution:
        entry = self.function(text)
        entry = entry.item() if isinstance(entry, np.generic) else entry
        if isinstance(entry, bool) or not isinstance(entry, Hashable):
            raise InputError(
                f"the link function returned a {type(entry).__name__} for {quote(text)}",
                "Return the entry's id, or None for a string that names no entry.",
            )
        is_blank = entry == "" or (isinstance(entry, float) and math.isnan(entry))
        return Resolution(None if is_blank else entry)


Resolver = CatalogueResolver | FunctionResolver


def resolver_of(options: Options) -> Resolver | None:
    link = options.link
    if isinstance(link, str) and re.search(r":[^\W\d]\w*$", link) and not os.path.exists(link):
        link = ImportedFunction(link)
    if not callable(link):
        if link is None:
            return None
        return CatalogueResolver(read_catalogue(link, options.encoding), options.fuzzy)
    if options.fuzzy is not None:
        raise InputError(
            "--fuzzy needs a catalogue's names, and --link is a function",
            "Match approximately inside your function, or give a catalogue file.",
        )
    return FunctionResolver(link)
