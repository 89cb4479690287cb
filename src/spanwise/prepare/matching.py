"""Which documents of any number of sides are the same: by id, another key, text or position."""

from __future__ import annotations

import json
import operator
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.prepare.placeholders import without_marker_words
from spanwise.prepare.texts import respelt_rows, spellings

NOBODY = -1
Numbers = list[Ints]
"""For each side, a number for each document: the same on all sides, in order of first sight."""

_LIKE_AN_ID = re.compile(
    r"(?i:(^|[\W_])(g?u?u?id|key|name|file(name)?|ur[il]|no|number)$|^id[\W_])|[a-z]I[dD]$"
)
_IDS = ""
"""Stands for a side's own ids among the names of its metadata."""

Column = list[str | None]


@dataclass(frozen=True)
class Policy:
    """How far ids and positions are trusted when the texts say otherwise."""

    ids_stand: Callable[[Sequence[Corpus], Numbers], bool]
    """Whether to go by ids, where every side has them."""
    expects_gaps: bool
    """Whether it is usual for a side to have only some of the documents."""


def match_documents(
    sides: Sequence[Corpus], policy: Policy, allow_gaps: bool = False
) -> tuple[Numbers, list[Notice]]:
    """Number the documents by id if the policy allows; else by text; else by position.

    Without `allow_gaps`, texts that differ in place are matched, so that an error can say how.
    """
    keyed, notices = with_shared_key(sides)
    if notices:
        by_key = _numbered([side.ids or () for side in keyed])
        if not _have_text(sides) or _texts_agree(sides, by_key):
            return by_key, notices
    first = sides[0]
    in_order = [np.arange(len(first))] * len(sides)
    notices = []
    are_equal = all(side.ids == first.ids and len(side) == len(first) for side in sides)
    if all(map(has_unique_ids, sides[:1] if are_equal else sides)) and (
        policy.expects_gaps or all(sides)
    ):
        by_id = (
            in_order if are_equal else _numbered([list(map(str, side.ids or ())) for side in sides])
        )
        if policy.ids_stand(sides, by_id):
            return by_id, []
        notices.append(ids_differ_notice(max(map(len, sides))))
    if not _have_text(sides):
        keys, doubts = without_text(sides)
        return _by_position(sides) if keys is None else _numbered(keys), notices + doubts
    if all(len(side) == len(first) and _same_texts(first, side) for side in sides[1:]):
        return in_order, notices
    by_text = _by_text(sides, policy)
    gaps = allow_gaps or policy.expects_gaps
    if _size(by_text) > len(first) and all(
        _changed_in_place(first, side, policy, gaps) for side in sides[1:]
    ):
        return _by_position(sides), notices
    return by_text, notices


def ids_differ_notice(count: int) -> Notice:
    who = wording("the sides", annotators="annotators")
    return Notice(
        "ids_differ",
        count,
        f"The ids differ between {who}, so {how_many('document')} {IS} paired by text instead.",
        is_provisional=True,
        level="warning",
    )


def text_keys(*sides: Corpus) -> list[list[str]]:
    """The texts, if all sides have them; else what they spell."""
    if all(side.texts is not None for side in sides):
        return [side.texts or [] for side in sides]
    return [spellings(without_marker_words(side)) if len(side) else [] for side in sides]


def _texts_agree(sides: Sequence[Corpus], numbers: Numbers) -> bool:
    """Whether most documents that share a number with one on the first side have its text."""
    first, *others = text_keys(*sides)
    same = [
        first[number] == text
        for own, texts in zip(numbers[1:], others, strict=True)
        for number, text in zip(own.tolist(), texts, strict=True)
        if number < len(first)
    ]
    return 2 * sum(same) > len(same)


def _ids_as_given(sides: Sequence[Corpus], by_id: Numbers) -> bool:
    """Whether to pair by id: if all sides have the same ids, or no shared id has two texts."""
    first = sides[0]
    if all(len(side) == _size(by_id) for side in sides):
        return True
    for side, numbers in zip(sides[1:], by_id[1:], strict=True):
        common = np.flatnonzero(numbers < len(first))
        if not _have_text([first, side]):
            if not len(common):
                raise InputError(
                    f"gold and the predictions share no id (such as {quote(first.name_of(0))} "
                    f"against {quote(side.name_of(0))}), and there is no text to pair them by",
                    "Give both sides the same ids, or none to pair them by position.",
                    side.where(0),
                )
        elif not len(common) or not _same_texts(first.take(numbers[common]), side.take(common)):
            return False
    return True


def _ids_unless_outvoted(sides: Sequence[Corpus], by_id: Numbers) -> bool:
    """Whether to pair by id: not if a side has the others' texts under other ids.

    A few texts that differ under one id do not count against the ids: those are an error.
    """
    if not _have_text(sides):
        return True
    texts = [spellings(side) if len(side) else [] for side in sides]
    records = [
        list(zip(ids.tolist(), own, strict=True)) for ids, own in zip(by_id, texts, strict=True)
    ]
    with_record = Counter(chain.from_iterable(records))
    with_id = Counter(number for own in records for number, _ in own)
    with_text = Counter(chain.from_iterable(map(set, texts)))
    for own in records:
        confirmed = sum(with_record[record] > 1 for record in own)
        contradicted = sum(with_id[number] > with_record[number, text] == 1 for number, text in own)
        elsewhere = sum(with_text[text] > 1 == with_record[number, text] for number, text in own)
        if elsewhere > confirmed or (contradicted > confirmed and elsewhere):
            return False
    return True


TRUST_IDS = Policy(_ids_as_given, expects_gaps=False)
"""For gold and predictions: ids that name the wrong text are an error."""
TEXT_OUTVOTES_IDS = Policy(_ids_unless_outvoted, expects_gaps=True)
"""For annotators, whose tools each number the documents in their own way."""


def _size(numbers: Numbers) -> int:
    return max(int(each.max(initial=-1)) for each in numbers) + 1


def _have_text(sides: Sequence[Corpus]) -> bool:
    return any(side.has_text for side in sides) and all(side.has_text or not side for side in sides)


def _numbered(keys: Sequence[Sequence[Hashable]]) -> Numbers:
    """Equal keys get equal numbers. The nth repeat of a key meets its nth repeat on other sides."""
    number_of: dict[Hashable, int] = {}
    numbered = []
    for own in keys:
        if len(set(own)) < len(own):
            repeats: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
            own = [(key, nth) if (nth := next(repeats[key])) else key for key in own]
        numbered.append(
            np.array([number_of.setdefault(key, len(number_of)) for key in own], np.int64)
        )
    return numbered


def _by_text(sides: Sequence[Corpus], policy: Policy) -> Numbers:
    keys: list[list[Any]] = list(text_keys(*sides))
    if any(side.excluded for side in sides):
        # Where the sides have a text unequally often, one covers only its accepted copies.
        counts = [Counter(own) for own in keys]
        accepted = [
            {key for key, out in zip(own, excluded(side), strict=True) if not out}
            for own, side in zip(keys, sides, strict=True)
        ]
        keys = [
            [
                (key,) if out and key in kept and len({each[key] for each in counts}) > 1 else key
                for key, out in zip(own, excluded(side), strict=True)
            ]
            for own, side, kept in zip(keys, sides, accepted, strict=True)
        ]
    numbers = _numbered(keys)
    if policy.expects_gaps and all(side.texts is not None for side in sides):
        # Whitespace tells documents apart, unless it is all that keeps two copies from meeting.
        numbers = min(numbers, _numbered(list(map(spellings, sides))), key=_size)
    return numbers


def _by_position(sides: Sequence[Corpus]) -> Numbers:
    """Pair documents by position. If the sides differ in length, leave out rejected records."""
    if len({len(side) for side in sides}) == 1:
        return [np.arange(len(sides[0]))] * len(sides)
    kept = [np.flatnonzero(~excluded(side)) for side in sides]
    sizes = list(map(len, kept))
    if min(sizes) < max(sizes):
        noun = "documents" if sides[0].tagging is None else "sequences"
        longest = sizes.index(max(sizes))
        raise InputError(
            wording(
                f"gold has {sizes[0]:,} {noun} against {sizes[-1]:,} predicted, and there is no id "
                "or text to pair them by",
                annotators=f"the annotators have from {min(sizes):,} to {max(sizes):,} documents, "
                "and there is no id or text to match them by",
            ),
            wording(
                "Give one prediction for each, in the same order.",
                annotators="Give the documents ids or text, or give all the same ones in the same "
                "order.",
            ),
            sides[longest].where(kept[longest][min(sizes)]),
        )
    ranks = [np.cumsum(~excluded(side)).tolist() for side in sides]
    return _numbered(
        [
            [object() if out else rank for rank, out in zip(own, excluded(side), strict=True)]
            for own, side in zip(ranks, sides, strict=True)
        ]
    )


def _same_lengths(left: Corpus, right: Corpus) -> bool:
    if left.unit != "token" or right.unit != "token" or left.tokens is None or right.tokens is None:
        return False
    return np.array_equal(left.tokens.bounds, right.tokens.bounds)


def _same_texts(left: Corpus, right: Corpus) -> bool:
    if _same_lengths(left, right) and not len(respelt_rows(left, right)):
        return True
    return operator.eq(*text_keys(left, right))


def _changed_in_place(left: Corpus, right: Corpus, policy: Policy, allow_gaps: bool) -> bool:
    """Whether the sides have the same documents in the same order, though some texts differ."""
    if len(left) != len(right):
        return False
    differing = [(a, b) for a, b in zip(*text_keys(left, right), strict=True) if a != b]
    moved = len({a for a, _ in differing} & {b for _, b in differing})
    is_respelt = _same_lengths(left, right) and 2 * moved < max(len(differing), 1)
    if policy.expects_gaps and is_respelt:
        # Other sentences may by chance be as long, so most tokens must be the same too.
        in_place = len(left) - len(differing)
        return moved < in_place and 2 * len(respelt_rows(left, right)) <= len(left.tokens or ())
    return is_respelt or not (moved or allow_gaps)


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
