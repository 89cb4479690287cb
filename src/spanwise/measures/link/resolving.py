"""From the text of a mention to the entry that it names."""

from __future__ import annotations

import hashlib
import math
import os
import re
import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.notices import Notice
from spanwise.core.options import TRIMS, Options
from spanwise.core.progress import report_progress
from spanwise.core.text import without_accents
from spanwise.core.user_functions import ImportedFunction
from spanwise.measures.link.catalogue import Catalogue, read_catalogue
from spanwise.measures.link.nearest import NameIndex
from spanwise.prepare.trim import trimmed_edges


class Resolution(NamedTuple):
    """`entry` is None for a string that names no entry, or several."""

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
                "Names or aliases that several catalogue entries share",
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
