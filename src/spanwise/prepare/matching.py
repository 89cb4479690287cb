"""Which documents of any number of sides are the same: by id, another key, text or position."""

from __future__ import annotations

import json
import operator
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, count
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints, places_in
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
_DOCUMENTS_ARE = f"{how_many('document')} {IS}"

Column = list[str | None]


def match_documents(
    sides: Sequence[Corpus], among_annotators: bool = False, allow_gaps: bool = False
) -> tuple[Numbers, list[Notice]]:
    """Number the documents by a shared key or by id; else by text; else by position.

    Annotators often have only some of the documents, and their tools number them in their own way.
    Without `allow_gaps`, texts that differ in place are matched, so that an error can say how.
    """
    first, has_text = sides[0], _have_text(sides)
    keyed, notices = with_shared_key(sides)
    if notices:
        by_key = numbered_by_id(keyed)
        if by_key and (not has_text or _texts_agree(sides, by_key)):
            return by_key, notices
    if not (has_text or among_annotators) and (by_number := _numbered_without_prefix(sides)):
        summary = f"The ids of {how_many('document')} are paired by the numbers that they end in."
        return by_number, [Notice("ids_prefixed", len(first), summary, is_provisional=True)]
    notices = []
    if (among_annotators or all(sides)) and (by_id := numbered_by_id(sides)):
        ids_stand = _ids_stand_among_annotators if among_annotators else _ids_stand
        if ids_stand(sides, by_id):
            return by_id, []
        notices.append(ids_differ_notice(max(map(len, sides))))
    if not has_text:
        numbers, doubts = _without_text(sides)
        return numbers, notices + doubts
    if all(len(side) == len(first) and _same_texts(first, side) for side in sides[1:]):
        return _by_position(sides), notices
    by_text = _by_text(sides, among_annotators)
    if _size(by_text) > len(first) and all(
        _changed_in_place(first, side, among_annotators, allow_gaps) for side in sides[1:]
    ):
        return _by_position(sides), notices
    return by_text, notices


def excluded(corpus: Corpus) -> Bools:
    """Which records an annotator rejected or ignored."""
    return np.array(corpus.excluded or np.zeros(len(corpus)), bool)


def text_keys(*sides: Corpus) -> list[list[str]]:
    """The texts, if all sides have them; else what they spell."""
    if all(side.texts is not None for side in sides):
        return [side.texts or [] for side in sides]
    return [spellings(without_marker_words(side)) for side in sides]


def _numbered(keys: Sequence[Sequence[Hashable]]) -> Numbers:
    """Give equal keys equal numbers. The nth repeat of a key meets its nth repeat elsewhere."""
    number_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
    numbered = []
    for own in keys:
        if len(set(own)) < len(own):
            repeats: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
            own = [(key, nth) if (nth := next(repeats[key])) else key for key in own]
        numbered.append(np.fromiter(map(number_of.__getitem__, own), np.int64, len(own)))
    return numbered


def _size(numbers: Numbers) -> int:
    return max(int(each.max(initial=-1)) for each in numbers) + 1


def _have_text(sides: Sequence[Corpus]) -> bool:
    return any(side.has_text for side in sides) and all(side.has_text or not side for side in sides)


def numbered_by_id(sides: Sequence[Corpus]) -> Numbers | None:
    """Number the documents by id. None unless each has an id of its own."""
    first = sides[0]
    if all(side.ids == first.ids and len(side) == len(first) for side in sides):
        return _by_position(sides) if _has_unique_ids(first) else None
    if not all(map(_has_unique_ids, sides)):
        return None
    return _numbered([list(map(str, side.ids or ())) for side in sides])


def _numbered_without_prefix(sides: Sequence[Corpus]) -> Numbers | None:
    """Number two sides whose ids are the same numbers, on one side after a word like `request-`."""
    prefixes = [str(side.value("ids", 0) if side else "").rstrip("0123456789") for side in sides]
    if sorted(map(bool, prefixes)) != [False, True] or not all(map(_has_unique_ids, sides)):
        return None
    pairs = zip(sides, prefixes, strict=True)
    own, other = ([str(each).removeprefix(word) for each in side.ids or ()] for side, word in pairs)
    return _numbered([own, other]) if {*own} == {*other} else None


def _has_unique_ids(side: Corpus) -> bool:
    ids = side.ids or ()
    if set(map(type, ids)) in ({int}, {str}):  # Only in a mixture can 7 meet "7".
        return len(set(ids)) == len(side)
    return None not in ids and len(set(map(str, ids))) == len(side)


def _ids_stand(sides: Sequence[Corpus], by_id: Numbers) -> bool:
    """Whether to pair by id: if both sides have the same ids, or no shared id has two texts."""
    (gold, pred), numbers = sides, by_id[1]
    if len(gold) == len(pred) == _size(by_id):
        return True
    common = np.flatnonzero(numbers < len(gold))
    if _have_text(sides):
        return len(common) > 0 and _same_texts(gold.take(numbers[common]), pred.take(common))
    if not len(common):
        raise InputError(
            f"gold and the predictions share no id (such as {quote(gold.name_of(0))} "
            f"against {quote(pred.name_of(0))}), and there is no text to pair them by",
            "Give both sides the same ids.",
            pred.where(0),
        )
    return True


def _ids_stand_among_annotators(sides: Sequence[Corpus], by_id: Numbers) -> bool:
    """Whether to pair by id: not if a side has the others' texts under other ids.

    A few texts that differ under one id do not count against the ids: those are an error.
    """
    if not _have_text(sides):
        return True
    texts = list(map(spellings, sides))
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


def ids_differ_notice(count: int) -> Notice:
    who = wording("the sides", annotators="annotators")
    summary = f"The ids differ between {who}, so {_DOCUMENTS_ARE} paired by text instead."
    return Notice("ids_differ", count, summary, is_provisional=True, level="warning")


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


def _by_text(sides: Sequence[Corpus], among_annotators: bool) -> Numbers:
    """Number the documents of all sides so that those with the same text are paired."""
    keys: list[list[Any]] = [list(own) for own in text_keys(*sides)]
    if any(side.excluded for side in sides):
        # Where the sides have a text unequally often, a rejected copy gives way to accepted ones.
        counts = list(map(Counter, keys))
        for own, out in zip(keys, map(excluded, sides), strict=True):
            accepted = set(compress(own, ~out))
            for doc in np.flatnonzero(out).tolist():
                if own[doc] in accepted and len({each[own[doc]] for each in counts}) > 1:
                    own[doc] = (own[doc],)
    numbers = _numbered(keys)
    if among_annotators and all(side.texts is not None for side in sides):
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
        counts = wording(
            f"gold has {sizes[0]:,} {noun} against {sizes[-1]:,} predicted",
            annotators=f"the annotators have from {min(sizes):,} to {max(sizes):,} documents",
        )
        longest = sizes.index(max(sizes))
        raise InputError(
            f"{counts}, and there is no id or text to pair them by",
            "Give the documents ids or text, or give each side the same ones in the same order.",
            sides[longest].where(kept[longest][min(sizes)]),
        )
    keys = [[object() for _ in range(len(side))] for side in sides]  # These meet nothing.
    for own, docs in zip(keys, kept, strict=True):
        for position, doc in enumerate(docs.tolist()):
            own[doc] = position
    return _numbered(keys)


def _same_lengths(left: Corpus, right: Corpus) -> bool:
    """Whether both sides are in tokens, and each document has as many on both."""
    if left.unit != "token" or right.unit != "token" or left.tokens is None or right.tokens is None:
        return False
    return np.array_equal(left.tokens.bounds, right.tokens.bounds)


def _same_texts(left: Corpus, right: Corpus) -> bool:
    if _same_lengths(left, right) and not len(respelt_rows(left, right)):
        return True
    return operator.eq(*text_keys(left, right))


def _changed_in_place(
    left: Corpus, right: Corpus, among_annotators: bool, allow_gaps: bool
) -> bool:
    """Whether the sides have the same documents in the same order, though some texts differ."""
    if len(left) != len(right):
        return False
    differing = [(a, b) for a, b in zip(*text_keys(left, right), strict=True) if a != b]
    moved = len({a for a, _ in differing} & {b for _, b in differing})
    is_respelt = _same_lengths(left, right) and 2 * moved < max(len(differing), 1)
    if among_annotators and is_respelt:
        # Other sentences may by chance be as long, so most tokens must be the same too.
        in_place = len(left) - len(differing)
        return moved < in_place and 2 * len(respelt_rows(left, right)) <= len(left.tokens or ())
    return is_respelt or not (moved or allow_gaps or among_annotators)


def with_shared_key(sides: Sequence[Corpus]) -> tuple[Sequence[Corpus], list[Notice]]:
    """The sides with the values of another key as their ids, if that is what names them.

    A key is an id, whatever it is called, if its values are unique and the same on all sides.
    """
    if not (all(side and (side.meta or side.ids) for side in sides) and any(x.meta for x in sides)):
        return sides, []
    if all(map(_has_unique_ids, sides)) and not any(map(counts_rows, sides)):
        return sides, []
    columns = list(map(_columns, sides))
    names = [name for name in dict.fromkeys(chain(*columns)) if name != _IDS]
    found = {name: keys for name in names if (keys := _shared(name, columns))}
    found = {name: keys for name, keys in found.items() if looks_like_id(name)} or found
    if not found:
        return sides, []
    # For each key, where the other sides' documents are on the first.
    orders = {
        name: [places_in(first, own).tolist() for own in rest]
        for name, (first, *rest) in found.items()
    }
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


def _without_text(sides: Sequence[Corpus]) -> tuple[Numbers, list[Notice]]:
    """Pair documents that have neither sound ids nor text by position, unless an id forbids it."""
    columns, notices = list(map(_columns, sides)), []
    for name in (name for name in columns[0] if all(name in each for each in columns)):
        every = [each[name] for each in columns]
        keys = [[*compress(own, ~excluded(side))] for own, side in zip(every, sides, strict=True)]
        if (doc := _first_contradiction(keys)) is None:
            continue
        called = printable(name or "id")
        if name == _IDS or looks_like_id(name):
            if mended := _with_gap_filled(every):
                return _numbered(mended), [id_missing_notice(name or "id")]
            raise InputError(
                f"the {called} is {quote(keys[0][doc])} on one side and {quote(keys[-1][doc])} on "
                "another, so the documents are not in the same order. It is repeated, missing or "
                "unmatched in some of them, and there is no text to pair them by",
                "Give every document an id of its own, or give both sides the text.",
                sides[-1].where(int(np.flatnonzero(~excluded(sides[-1]))[doc])),
            )
        if all(map(_is_unique, keys)):
            summary = f"{_DOCUMENTS_ARE} paired by position, though the sides differ in {called}."
            advice = f"If that is their id, add {_as_id(name)}."
            notice = Notice("paired_by_position", len(keys[0]), summary, advice, level="warning")
            notices.append(replace(notice, is_provisional=True))
    return _by_position(sides), notices


def paired_by_key_notice(name: str, count: int) -> Notice:
    return Notice("paired_by_key", count, f"{_DOCUMENTS_ARE} paired by {printable(name)}.")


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
    """Whether the ids only number the documents, from 0 or from 1."""
    ids = list(map(str, side.ids or ()))
    return any(ids == list(map(str, range(first, first + len(ids)))) for first in (0, 1))


def _shared(name: str, columns: Sequence[Mapping[str, Column]]) -> list[Column] | None:
    """Each side's values of a key, if it is an id. A side may hold them as its own ids instead."""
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


def _first_contradiction(keys: Sequence[Column]) -> int | None:
    """The first position at which the keys show that two sides have other documents."""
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
    every, size = set(chain(*keys)) - {None}, len(keys[0])
    if len(every) not in (size - 1, size) or any(not len(x) == len(set(x)) == size for x in keys):
        return None
    missing = [next(iter(every - set(each)), "") for each in keys]
    return [[gap if x is None else x for x in own] for own, gap in zip(keys, missing, strict=True)]
