"""From the text of a mention to the entry that it names."""

from __future__ import annotations

import hashlib
import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress, groupby, pairwise
from operator import ne
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import TRIMS, Options
from spanwise.core.plugins import ImportedFunction
from spanwise.core.progress import report_progress
from spanwise.core.text import without_accents
from spanwise.formats.source import Source
from spanwise.formats.tables.cells import structure
from spanwise.formats.tables.containers import open_sheet
from spanwise.formats.tables.table import Table, without_collection
from spanwise.prepare.trim import MAY_SHORTEN, trimmed_edges

_ALIAS_COLUMN = re.compile(r"(alias(es)?|synonyms?)[ _-]?\d*")
_ALIAS_SEPARATORS = "|;\n"
_OTHER_SPACES = re.compile(r"[^\S\n]")
_OWN_CODES = {"title_lines": "catalogue_title"}
_STRINGS_AT_ONCE = 64
_ROUNDING = 1e-8


class Resolution(NamedTuple):
    """What looking up one string gave.

    `entry` is None for a string that names no entry, or several.
    """

    entry: Hashable | None
    doubt: Literal["", "ambiguous", "fuzzy"] = ""


class Catalogue:
    """The entries of a file with the columns id, name and perhaps aliases."""

    @without_collection()
    def __init__(
        self, path: PathLike, fuzzy: float | None = None, encoding: str | None = None
    ) -> None:
        columns, table = _read_columns(Source(path, encoding))
        self._names, repeated = _first_names(columns["id"], columns["name"], table)
        alias_rows, aliases, notices = _all_aliases(columns, table)
        names = columns["name"]
        texts = [*filter(None, names), *aliases]
        ids = [*compress(columns["id"], names), *map(columns["id"].__getitem__, alias_rows)]

        def where(at: int) -> str:
            rows = [*compress(range(len(names)), names), *alias_rows]
            return f"{quote(texts[at])} at {table.where(rows[at])}"

        forms = _normal_forms(texts)
        indexed = [_index(forms[0], ids)]
        for earlier, keys in pairwise(forms):
            indexed.append(indexed[-1] if keys == earlier else _index(keys, ids))
        self._indexes, clashes = zip(*indexed, strict=True)
        self._fuzzy, self._by_length = fuzzy, {} if fuzzy is None else by_length(self._indexes[-1])
        shared = Notice.of_rows(
            "catalogue_ambiguous",
            f"Several catalogue entries share {how_many('name or alias', 'names or aliases')}.",
            where,
            clashes[1],  # Those that differ at most in case.
            "A mention that fits several entries equally well is linked to none.",
        )
        notices += [replace(x, code=_OWN_CODES.get(x.code, x.code)) for x in table.notices]
        self.notices = merge_notices([*notices, repeated, shared])
        content = [pair for pair, _ in groupby(sorted(zip(ids, texts, strict=True)))]
        digest = hashlib.sha256(ascii(content).encode()).hexdigest()[:8]
        self.signature = f"{Path(table.file or '').name}@{digest}"

    def name(self, entry: str) -> str | None:
        return self._names.get(entry)

    def resolve_all(self, texts: list[str]) -> list[Resolution]:
        """Look each string up in its first normal form that is known, or by the nearest name."""
        found: list[Resolution] = []
        unknown: dict[int, str] = {}
        for at, keys in enumerate(zip(*_normal_forms(texts), strict=True)):
            known = [
                index[key] for index, key in zip(self._indexes, keys, strict=True) if key in index
            ]
            found.append(_resolution(set(known[:1]), ""))
            if not known:
                unknown[at] = keys[-1]
        if self._fuzzy is not None:
            nearest = nearest_names([*unknown.values()], self._by_length, self._fuzzy)
            for at, names in zip(unknown, nearest, strict=True):
                found[at] = _resolution({self._indexes[-1][name] for name in names}, "fuzzy")
        return found


def _resolution(entries: set[str | None], doubt: Literal["", "fuzzy"]) -> Resolution:
    """The result of a look-up that found these entries. None stands for a shared name."""
    if len(entries) > 1 or None in entries:
        return Resolution(None, "ambiguous")
    return Resolution(entries.pop(), doubt) if entries else Resolution(None)


def _read_columns(source: Source) -> tuple[dict[str, list[str]], Table]:
    """A catalogue's columns by their titles, and a table without cells that places each row."""
    sheet = open_sheet(source, _is_header)
    if not any(_is_header(cells) for _, cells in sheet.opening()):
        raise InputError(
            "the catalogue has no header with one id and one name column",
            "Begin the CSV file with the line id,name,aliases.",
            source.where(1),
        )
    source.require_whole()
    names, rows, table = sheet.body(_is_header, has_short_rows=True)
    lines, cells = [], []
    for line, row in rows:
        lines.append(line)
        cells += row
    if not lines:
        raise InputError("the catalogue has no entries", "Add a row for each.", source.where())
    cells = list(map(str.strip, cells))
    columns = {_title(name): cells[at :: len(names)] for at, name in enumerate(names)}
    return columns, replace(table, lines=lines)


def _title(cell: str) -> str:
    """A header's cell without quotes, spaces and case."""
    return cell.strip().strip('"').strip().lower()


def _is_header(cells: list[str]) -> bool:
    titles = list(map(_title, cells))
    return titles.count("id") == titles.count("name") == 1


def _first_names(ids: list[str], names: list[str], table: Table) -> tuple[dict[str, str], Notice]:
    """The name in each id's first row, and a notice of later rows that have another."""
    first = dict(zip(reversed(ids), reversed(names), strict=True))
    if "" in first or "" in first.values():
        row = next(row for row, id_ in enumerate(ids) if not (id_ and first[id_]))
        cause = f"this catalogue entry has no {'name' if ids[row] else 'id'}"
        raise InputError(cause, "Fill it in, or remove the row.", table.where(row))
    rows = range(len(ids)) if len(first) < len(ids) else ()
    others = [row for row in rows if names[row] not in ("", first[ids[row]])]
    summary = (
        f"{how_many('catalogue row')} with an earlier id and another name {IS} read as that entry."
    )
    return first, Notice.of_rows("catalogue_repeated_id", summary, table.where, others)


def _all_aliases(
    columns: Mapping[str, list[str]], table: Table
) -> tuple[list[int], list[str], list[Notice]]:
    """The row of each alias, the aliases, and notices of how they were read."""
    of_aliases = [cells for title, cells in columns.items() if _ALIAS_COLUMN.fullmatch(title)]
    if not of_aliases:
        unread = [title for title in columns if title not in ("id", "name", "")]
        summary = f"{how_many('column')} of the catalogue {IS} not read."
        advice = "Other names for an entry go in a column called aliases."
        example = quote(unread[0]) if unread else ""
        return [], [], [Notice("catalogue_columns", len(unread), summary, advice, example)]
    by_comma = not any(x in "".join(cells) for cells in of_aliases for x in _ALIAS_SEPARATORS)
    rows, aliases, with_commas = [], [], set()
    for cells in of_aliases:
        for row, cell in compress(enumerate(cells), cells):
            parts = _aliases_in(cell, by_comma)
            rows += [row] * len(parts)
            aliases += parts
            if by_comma and "," in cell and cell in parts:
                with_commas.add(row)
    summary = f"{how_many('cell')} of aliases with commas {IS} read both whole and as a list."
    advice = "Separate aliases with | to keep commas inside them."
    notice = Notice.of_rows("catalogue_commas", summary, table.where, sorted(with_commas), advice)
    return rows, aliases, [notice]


def _aliases_in(cell: str, by_comma: bool) -> list[str]:
    """Split a cell into aliases. With `by_comma`, a cell counts both whole and as a list."""
    parts = structure(cell)
    if not (isinstance(parts, list) and all(isinstance(part, str) for part in parts)):
        separator = next((each for each in _ALIAS_SEPARATORS if each in cell), "\n")
        parts = [part for line in cell.split("\n") for part in line.split(separator)]
        parts += cell.split(",") if by_comma and "," in cell else []
    return [part.strip() for part in parts if part.strip()]


def _normal_forms(texts: list[str]) -> list[list[str]]:
    """The texts as written, without case, without marks too, and trimmed as well."""
    caseless = _without_case(texts)
    bare = [x if x.isascii() and x.isalnum() else _without_marks(x) for x in caseless]
    trimmed = bare.copy()
    rows = list(compress(range(len(texts)), map(MAY_SHORTEN.match, texts)))
    cut = _without_case(texts[at][slice(*trimmed_edges(texts[at], TRIMS))] for at in rows)
    for at, text in zip(rows, cut, strict=True):
        trimmed[at] = _without_marks(text)
    return [list(map(str.strip, texts)), caseless, bare, trimmed]


def _without_case(texts: Iterable[str]) -> list[str]:
    """The texts in one case and form. Spaces go, as tokenising puts them where there were none."""
    lines = "\n".join([text.replace("\n", " ") for text in texts] + [""])
    folded = unicodedata.normalize("NFKC", lines).casefold().replace(" ", "")
    return _OTHER_SPACES.sub("", folded).split("\n")[:-1]


def _without_marks(text: str) -> str:
    """The text without accents, punctuation and invisible characters."""
    bare = without_accents(text)
    if bare.isalnum():
        return bare
    kinds = zip(bare, map(unicodedata.category, bare), strict=True)
    return "".join(each for each, kind in kinds if kind[0] != "P" and kind != "Cf")


def _index(keys: list[str], ids: list[str]) -> tuple[dict[str, str | None], list[int]]:
    """Each key's id, or None if it has several; and where each of those first has another."""
    index: dict[str, str | None] = {}
    first_ids = map(index.setdefault, keys, ids)
    clashes: dict[str, int] = {}
    for at in compress(range(len(keys)), map(ne, first_ids, ids)):
        if keys[at]:
            clashes.setdefault(keys[at], at)
    index.update(dict.fromkeys(clashes))
    index.pop("", None)
    return index, [*clashes.values()]


def by_length(names: Iterable[str]) -> dict[int, list[str]]:
    grouped = defaultdict(list)
    for name in names:
        grouped[len(name)].append(name)
    return grouped


def nearest_names(
    strings: list[str], names: Mapping[int, list[str]], least: float
) -> list[list[str]]:
    """For each string, the names with the highest RapidFuzz ratio, if that is at least `least`.

    The names come `by_length`, since length alone rules most of them out.
    """
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cdist

    found: list[list[str]] = [[] for _ in strings]
    best, lengths = np.full(len(strings), float(least)), np.array(list(map(len, strings)))
    for done, (length, choices) in enumerate(names.items()):
        report_progress("Linking", done, len(names))
        most_edits = (1 - best + _ROUNDING) * (lengths + length)
        possible = np.flatnonzero(np.abs(lengths - length) <= most_edits).tolist()
        for start in range(0, len(possible), _STRINGS_AT_ONCE):
            rows = possible[start : start + _STRINGS_AT_ONCE]
            table = cdist([strings[at] for at in rows], choices, scorer=Indel.distance)
            for at, edits in zip(rows, table, strict=True):
                ratio = 1 - edits.min() / (lengths[at] + length)
                if ratio > best[at] + _ROUNDING:
                    best[at], found[at] = ratio, []
                if ratio > 0 and edits.min() <= most_edits[at]:
                    found[at] += [choices[x] for x in np.flatnonzero(edits == edits.min())]
    return found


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
        """Ask the user's function for one string's entry, and check what it returns."""
        entry = self.function(text)
        entry = entry.item() if isinstance(entry, np.generic) else entry
        if isinstance(entry, bool) or not isinstance(entry, Hashable):
            raise InputError(
                f"the link function returned a {type(entry).__name__} for {quote(text)}",
                "Return the entry's id, or None for a string that names no entry.",
            )
        is_blank = entry == "" or (isinstance(entry, float) and math.isnan(entry))
        return Resolution(None if is_blank else entry)


Resolver = Catalogue | FunctionResolver


def resolver_of(options: Options) -> Resolver | None:
    """What --link names: a catalogue, a function, or nothing."""
    link = options.link
    if isinstance(link, str) and re.search(r":[^\W\d]\w*$", link) and not os.path.exists(link):
        link = ImportedFunction(link)
    if not callable(link):
        return None if link is None else Catalogue(link, options.fuzzy, options.encoding)
    if options.fuzzy is not None:
        raise InputError(
            "--fuzzy needs a catalogue's names, and --link is a function",
            "Match approximately inside your function, or give a catalogue file.",
        )
    return FunctionResolver(link)
