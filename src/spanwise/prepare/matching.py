"""Which documents of any number of sides are the same document."""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.prepare.identifiers import excluded, has_unique_ids, with_shared_key, without_text
from spanwise.prepare.placeholders import without_marker_words
from spanwise.prepare.texts import respelt_rows, spellings

NOBODY = -1
Numbers = list[Ints]
"""For each side, a number for each document: the same on all sides, in order of first sight."""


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
