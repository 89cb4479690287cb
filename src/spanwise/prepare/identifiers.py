"""What names a document on every side, when the ids are missing, faulty or mere row numbers."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.text import printable

_LIKE_AN_ID = re.compile(
    r"(?i:(^|[\W_])(g?u?u?id|key|name|file(name)?|ur[il]|no|number)$|^id[\W_])|[a-z]I[dD]$"
)
_IDS = ""
"""Stands for a side's own ids among the names of its metadata."""

Column = list[str | None]


def has_unique_ids(side: Corpus) -> bool:
    ids = side.ids or ()
    if set(map(type, ids)) in ({int}, {str}):  # Only in a mixture can 7 meet "7".
        return len(set(ids)) == len(side)
    return None not in ids and len(set(map(str, ids))) == len(side)


def with_shared_key(sides: Sequence[Corpus]) -> tuple[Sequence[Corpus], list[Notice]]:
    """The sides with the values of another key as their ids, if that is what names them.

    A key is an id, whatever it is called, if its values are unique and the same on all sides.
    """
    if not all(sides) or not all(side.meta or side.ids for side in sides):
        return sides, []
    has_ids = all(map(has_unique_ids, sides))
    if not any(side.meta for side in sides) or (has_ids and not any(map(counts_rows, sides))):
        return sides, []
    columns = [_columns(side) for side in sides]
    found = {
        name: keys
        for name in dict.fromkeys(name for each in columns for name in each if name != _IDS)
        if (keys := _shared(name, columns)) is not None
    }
    found = {name: keys for name, keys in found.items() if looks_like_id(name)} or found
    orders = {name: [_order(keys[0], each) for each in keys[1:]] for name, keys in found.items()}
    if not found:
        return sides, []
    name, *others = found
    if rival := next((other for other in others if orders[other] != orders[name]), None):
        if all(side.has_text for side in sides):
            return sides, []
        raise InputError(
            f"the keys {printable(name)} and {printable(rival)} both look like ids, and pair the "
            "documents differently",
            f"Name the right one, with {_as_id(name)} or {_as_id(rival)}.",
            sides[-1].where(0),
        )
    if all(keys == found[name][0] for keys in found[name]):
        return sides, []
    renamed = [replace(side, ids=keys) for side, keys in zip(sides, found[name], strict=True)]
    return renamed, [paired_by_key_notice(name, max(map(len, sides)))]


def without_text(sides: Sequence[Corpus]) -> tuple[list[Column] | None, list[Notice]]:
    """Keys for sides that have neither sound ids nor text; None if position will do.

    Position will do only where nothing that looks like an id contradicts it.
    """
    if not all(side.meta or side.ids for side in sides):
        return None, []
    columns, notices = [_columns(side) for side in sides], []
    for name in (name for name in columns[0] if all(name in each for each in columns)):
        keys = [
            [key for key, out in zip(each[name], excluded(side), strict=True) if not out]
            for each, side in zip(columns, sides, strict=True)
        ]
        if (doc := _first_contradiction(keys)) is None:
            continue
        called = printable(name or "id")
        if name != _IDS and not looks_like_id(name):
            if all(map(_is_unique, keys)):
                summary = (
                    f"{how_many('document')} {IS} paired by position, though the sides differ in "
                    f"{called}."
                )
                advice = f"If that is their id, add {_as_id(name)}."
                notices.append(
                    Notice(
                        "paired_by_position",
                        len(keys[0]),
                        summary,
                        advice,
                        is_provisional=True,
                        level="warning",
                    )
                )
        elif mended := _with_gap_filled([each[name] for each in columns]):
            return mended, [id_missing_notice(name or "id")]
        else:
            raise InputError(
                f"the {called} is {quote(keys[0][doc])} on one side and {quote(keys[-1][doc])} on "
                "another, so the documents are not in the same order. It is repeated, missing or "
                "unmatched in some of them, and there is no text to pair them by",
                "Give every document an id of its own, or give both sides the text.",
                sides[-1].where(int(np.flatnonzero(~excluded(sides[-1]))[doc])),
            )
    return None, notices


def paired_by_key_notice(name: str, count: int) -> Notice:
    return Notice(
        "paired_by_key", count, f"{how_many('document')} {IS} paired by {printable(name)}."
    )


def id_missing_notice(name: str) -> Notice:
    summary = f"One document lacks its {printable(name)}, and is paired with the one that was left."
    return Notice("id_missing", 1, summary, is_provisional=True, level="warning")


def looks_like_id(name: str) -> bool:
    return _LIKE_AN_ID.search(name) is not None


def _as_id(name: str) -> str:
    path = name if name.isidentifier() and name.isascii() else json.dumps(name)
    return f"--field {shlex.quote(f'id={path}')}"


def _columns(side: Corpus) -> dict[str, Column]:
    """The ids, and each key of the metadata that holds only strings and whole numbers."""
    metas = [meta or {} for meta in side.meta or ()]
    values = {_IDS: side.ids} if side.ids else {}
    values |= {name: [meta.get(name) for meta in metas] for name in dict.fromkeys(chain(*metas))}
    return {
        str(name): [None if value is None else str(value) for value in column]
        for name, column in values.items()
        if set(map(type, column)) <= {str, int, type(None)}
    }


def _is_unique(keys: Column) -> bool:
    return None not in keys and len(set(keys)) == len(keys)


def counts_rows(side: Corpus) -> bool:
    ids = list(map(str, side.ids or ()))
    return any(ids == list(map(str, range(first, first + len(ids)))) for first in (0, 1))


def _shared(name: str, columns: Sequence[Mapping[str, Column]]) -> list[Column] | None:
    """Each side's values of a key. A side that lacks the key may hold them as its ids."""
    keys = [each.get(name) or each.get(_IDS) or [None] for each in columns]
    if not all(map(_is_unique, keys)):
        return None
    sets = list(map(set, keys))
    common = len(set.intersection(*sets))
    if all(name in each for each in columns):
        # Some documents may be on one side only, which --unpaired then deals with.
        is_id = common == min(map(len, sets)) or (common > 0 and looks_like_id(name))
    else:
        is_id = common == max(map(len, sets)) and (
            looks_like_id(name) or not all(_IDS in each for each in columns)
        )
    return keys if is_id else None


def _order(first: Column, other: Column) -> list[int | None]:
    index = {key: doc for doc, key in enumerate(first)}
    return list(map(index.get, other))


def _first_contradiction(keys: Sequence[Column]) -> int | None:
    first = keys[0]
    for other in keys[1:]:
        in_first, in_other = set(first) - {None}, set(other) - {None}
        for doc, (left, right) in enumerate(zip(first, other, strict=False)):
            if left != right and (
                None not in (left, right) or left in in_other or right in in_first
            ):
                return doc
    return None


def _with_gap_filled(keys: Sequence[Column]) -> list[Column] | None:
    """Where one id is missing and just one is left over, the keys with that one filled in."""
    every = set(chain(*keys)) - {None}
    size = len(keys[0])
    if len(every) < size - 1 or any(len(each) != size or len(set(each)) < size for each in keys):
        return None
    if len(every) > size:
        return None
    missing = [next(iter(every - set(each)), "") for each in keys]
    return [
        [gap if key is None else key for key in each]
        for each, gap in zip(keys, missing, strict=True)
    ]


def excluded(corpus: Corpus) -> Bools:
    """Which records an annotator rejected or ignored."""
    return (
        np.zeros(len(corpus), bool) if corpus.excluded is None else np.array(corpus.excluded, bool)
    )
