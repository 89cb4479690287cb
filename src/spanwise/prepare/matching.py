"""Which documents of any number of corpora are the same, by the rules of `matcher`."""

from __future__ import annotations

import json
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, count
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.choices import as_typed
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many, wording
from spanwise.core.notices import Notice
from spanwise.prepare.matcher import IDS, Key, Matcher, Mismatch
from spanwise.prepare.placeholders import without_marker_words
from spanwise.prepare.texts import respelt_rows, spellings

NOBODY = -1
Numbers = list[Ints]
"""For each side, a number for each document: the same on all sides, in order of first sight."""
Column = list[Any]
_FILE_SUFFIX = re.compile(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]{1,6})+$")


def match_documents(
    sides: Sequence[Corpus], among_annotators: bool = False, allow_gaps: bool = False
) -> tuple[Numbers, list[Notice]]:
    """Number the documents by a shared key or by id; else by text; else by position.

    Without `allow_gaps`, texts that differ in place are matched, so that an error can say how.
    """
    return (_AnnotatorMatcher if among_annotators else CorpusMatcher)(sides, allow_gaps).match()


def excluded(corpus: Corpus) -> Bools:
    """Which records an annotator rejected or ignored."""
    return np.array(corpus.excluded or np.zeros(len(corpus)), bool)


def text_keys(*sides: Corpus) -> list[list[str]]:
    """What each side's documents are compared by: their texts, or else what their tokens spell."""
    if all(side.texts is not None for side in sides):
        return [side.texts or [] for side in sides]
    return [spellings(without_marker_words(side)) for side in sides]


def counts_rows(ids: Column | None) -> bool:
    """Whether ids only number the documents, from 0 or from 1."""
    spelt = list(map(str, ids or ()))
    return any(spelt == list(map(str, range(first, first + len(spelt)))) for first in (0, 1))


class CorpusMatcher(Matcher[Numbers]):
    """Pairs gold and predictions that are in memory."""

    def __init__(self, sides: Sequence[Corpus], allow_gaps: bool = False) -> None:
        self.sides, self.sizes, self._allow_gaps = sides, list(map(len, sides)), allow_gaps
        filled = [side for side in sides if len(side)]
        self.has_text = any(x.has_text for x in sides) and all(x.has_text for x in filled)
        self._numbers: dict[Key, Numbers] = {}

    def match(self) -> tuple[Numbers, list[Notice]]:
        if not self.has_text and (numbers := self._without_prefix()) and not self.other_key():
            summary = (
                f"The ids of {how_many('document')} are paired by the numbers that they end in."
            )
            return numbers, [Notice("ids_prefixed", self.sizes[0], summary, is_provisional=True)]
        if not self.has_text and (numbers := self._without_suffix()) and not self.other_key():
            summary = f"The ids of {how_many('document')} are paired without their file suffix."
            paired = int(np.count_nonzero(numbers[1] < self.sizes[0]))
            return numbers, [Notice("ids_suffixed", paired, summary, is_provisional=True)]
        return super().match()

    def _without_suffix(self) -> Numbers | None:
        """Number two sides that share ids only once one side's lose a suffix such as `.txt`."""
        ids = self.values(self.ids)
        have_suffix = [all(_FILE_SUFFIX.search(str(id_)) for id_ in column) for column in ids]
        if sorted(have_suffix) != [False, True] or not self.has_ids():
            return None
        gold, pred = (
            [_FILE_SUFFIX.sub("", id_) for id_ in column] if has_suffix else column
            for column, has_suffix in zip(self._as_text(self.ids), have_suffix, strict=True)
        )
        are_distinct = [len({*gold}), len({*pred})] == self.sizes
        is_gain = len({*gold} & {*pred}) > self.count_shared(self.ids)
        return _numbered([gold, pred]) if are_distinct and is_gain else None

    def _without_prefix(self) -> Numbers | None:
        """Number two sides whose ids are the same numbers, on one side as in `request-7`."""
        ids = self.values(self.ids)
        prefixes = [str(column[0] if column else "").rstrip("0123456789") for column in ids]
        if sorted(map(bool, prefixes)) != [False, True] or not self.has_ids():
            return None
        gold, pred = (
            [str(id_).removeprefix(prefix) for id_ in column]
            for column, prefix in zip(ids, prefixes, strict=True)
        )
        return _numbered([gold, pred]) if {*gold} == {*pred} else None

    @cached_property
    def _columns(self) -> list[dict[str, Column]]:
        return list(map(_key_columns, self.sides))

    def values(self, key: Key) -> list[Column]:
        """Each side's values of a key. A side without ids has none."""
        if key == self.ids:
            return [side.ids or [] for side in self.sides]
        return [columns.get(name, []) for columns, name in zip(self._columns, key, strict=True)]

    def _as_text(self, key: Key) -> list[Column]:
        return list(map(_as_text, self.values(key)))

    def column_names(self) -> list[dict[str, Column]]:
        return self._columns

    def has_metadata(self) -> bool:
        return any(side.meta for side in self.sides)

    def is_unique(self, key: Key) -> bool:
        return all(map(_has_distinct_values, self.values(key), self.sizes))

    def ids_count_rows(self) -> bool:
        return any(counts_rows(side.ids) for side in self.sides)

    def count_shared(self, key: Key) -> int:
        return int(np.count_nonzero(np.bincount(np.concatenate(self.by_key(key))) == len(key)))

    def count_pairs(self, key: Key) -> int:
        return int(np.count_nonzero(np.concatenate(self.by_key(key)[1:]) < self.sizes[0]))

    def count_same_text(self, key: Key) -> int:
        first, *others = text_keys(*self.sides)
        return sum(
            number < len(first) and first[number] == text
            for numbers, texts in zip(self.by_key(key)[1:], others, strict=True)
            for number, text in zip(numbers.tolist(), texts, strict=True)
        )

    def is_in_order(self, key: Key) -> bool:
        first, *others = self.by_key(key)
        return all(np.array_equal(first, numbers) for numbers in others)

    def pair_alike(self, key: Key, other: Key) -> bool:
        # A document's number is its partner's place on the first side, if it has a partner there.
        one, two = (np.concatenate(self.by_key(x)).clip(max=self.sizes[0]) for x in (key, other))
        return np.array_equal(one, two)

    def mismatch(self, key: Key) -> Mismatch | None:
        kept = [np.flatnonzero(~excluded(side)).tolist() for side in self.sides]
        first, *others = (
            [column[doc] for doc in docs]
            for column, docs in zip(self._as_text(key), kept, strict=True)
        )
        for side, docs, other in zip(self.sides[1:], kept[1:], others, strict=True):
            in_first, in_other = set(first) - {None}, set(other) - {None}
            for left, right, doc in zip(first, other, docs, strict=False):
                stands_elsewhere = left in in_other or right in in_first
                if left != right and (None not in (left, right) or stands_elsewhere):
                    return Mismatch(left, right, side.where(doc))
        return None

    def by_key(self, key: Key) -> Numbers:
        if key not in self._numbers:
            first, *others = self.values(key)
            is_same = all(column == first for column in others)
            self._numbers[key] = self.by_position() if is_same else _numbered(self._as_text(key))
        return self._numbers[key]

    def by_key_with_gap(self, key: Key) -> Numbers | None:
        columns, size = self._as_text(key), self.sizes[0]
        every = set(chain(*columns)) - {None}
        are_distinct = all(len(column) == len(set(column)) == size for column in columns)
        if not are_distinct or len(every) not in (size - 1, size):
            return None
        for column in (column for column in columns if None in column):
            column[column.index(None)] = next(iter(every - set(column)), "")
        return _numbered(columns)

    def by_text(self) -> Numbers:
        first, *others = self.sides
        if all(len(side) == len(first) and _same_texts(first, side) for side in others):
            return self.by_position()
        numbers = self._numbered_by_text()
        if _size(numbers) > len(first) and all(map(self._changed_in_place, others)):
            return self.by_position()
        return numbers

    def _numbered_by_text(self) -> Numbers:
        """Give the nth copies of a text the same number on all sides."""
        keys: list[Column] = [list(texts) for texts in text_keys(*self.sides)]
        if any(side.excluded for side in self.sides):
            # Where the sides have a text unequally often, a rejected copy gives way to the others.
            counts = list(map(Counter, keys))
            for texts, is_rejected in zip(keys, map(excluded, self.sides), strict=True):
                accepted = set(compress(texts, ~is_rejected))
                for doc in np.flatnonzero(is_rejected).tolist():
                    if texts[doc] in accepted and len({x[texts[doc]] for x in counts}) > 1:
                        texts[doc] = ("rejected", texts[doc])
        return _numbered(keys)

    def _changed_in_place(self, other: Corpus) -> bool:
        """Whether a side has the first one's documents in order, though some texts differ."""
        first = self.sides[0]
        if len(first) != len(other):
            return False
        differing, moved = _differing_and_moved(first, other)
        is_respelt = _same_lengths(first, other) and 2 * moved < max(differing, 1)
        return is_respelt or not (moved or self._allow_gaps)

    def by_position(self) -> Numbers:
        """Pair documents by position. If the sides differ in length, leave out rejected records."""
        sides = self.sides
        if len(set(self.sizes)) == 1:
            return [np.arange(self.sizes[0])] * len(sides)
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
                "Give the documents ids or text, or give each side the same ones in the same "
                "order.",
                sides[longest].where(kept[longest][min(sizes)]),
            )
        keys = [[object() for _ in range(len(side))] for side in sides]  # These meet nothing.
        for column, docs in zip(keys, kept, strict=True):
            for position, doc in enumerate(docs.tolist()):
                column[doc] = position
        return _numbered(keys)

    def as_id(self, name: str) -> str:
        path = name if name.isidentifier() and name.isascii() else json.dumps(name)
        return as_typed(["--field", f"id={path}"])

    def where(self) -> str:
        return self.sides[-1].where(0)


class _AnnotatorMatcher(CorpusMatcher):
    """Annotators often have only some of the documents, and their tools number them differently."""

    def match(self) -> tuple[Numbers, list[Notice]]:
        """Take ids as they are, with any prefix or suffix."""
        return Matcher.match(self)

    def has_ids(self) -> bool:
        return self.is_unique(self.ids)

    def ids_stand(self) -> bool:
        """Whether to pair by id: not if a side has the others' texts under other ids.

        A few texts that differ under one id do not count against the ids: those are an error.
        """
        if not self.has_text:
            return True
        texts = list(map(spellings, self.sides))
        sides = [
            list(zip(ids.tolist(), spelt, strict=True))
            for ids, spelt in zip(self.by_key(self.ids), texts, strict=True)
        ]
        with_both = Counter(chain.from_iterable(sides))
        with_id = Counter(id_ for records in sides for id_, _ in records)
        with_text = Counter(chain.from_iterable(map(set, texts)))
        for records in sides:
            unconfirmed = [record for record in records if with_both[record] == 1]
            confirmed = len(records) - len(unconfirmed)
            contradicted = sum(with_id[id_] > 1 for id_, _ in unconfirmed)
            elsewhere = sum(with_text[text] > 1 for _, text in unconfirmed)
            if elsewhere > confirmed or (contradicted > confirmed and elsewhere):
                return False
        return True

    def _numbered_by_text(self) -> Numbers:
        numbers = super()._numbered_by_text()
        if any(side.texts is None for side in self.sides):
            return numbers
        # Whitespace tells documents apart, unless it is all that keeps two copies from meeting.
        return min(numbers, _numbered(list(map(spellings, self.sides))), key=_size)

    def _changed_in_place(self, other: Corpus) -> bool:
        """Other sentences may by chance be as long, so most tokens have to be the same too."""
        first = self.sides[0]
        if not _same_lengths(first, other):
            return False
        differing, moved = _differing_and_moved(first, other)
        few_moved = 2 * moved < max(differing, 1) and moved < len(first) - differing
        return few_moved and 2 * len(respelt_rows(first, other)) <= len(first.tokens or ())


def _numbered(keys: Sequence[Sequence[Hashable]]) -> Numbers:
    """Give equal keys equal numbers. The nth repeat of a key meets its nth repeat elsewhere."""
    number_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
    numbered = []
    for column in keys:
        if len(set(column)) < len(column):
            repeats: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
            column = [(key, nth) if (nth := next(repeats[key])) else key for key in column]
        numbered.append(np.fromiter(map(number_of.__getitem__, column), np.int64, len(column)))
    return numbered


def _size(numbers: Numbers) -> int:
    """How many distinct documents the sides have together."""
    return max(int(side.max(initial=-1)) for side in numbers) + 1


def _as_text(column: Column) -> Column:
    return [None if value is None else str(value) for value in column]


def _has_distinct_values(column: Column, size: int) -> bool:
    """Whether each of `size` documents has a value, and no two the same."""
    if set(map(type, column)) in ({int}, {str}):  # Only in a mixture can 7 meet "7".
        return len(set(column)) == size
    return len(set(_as_text(column)) - {None}) == size


def _key_columns(side: Corpus) -> dict[str, Column]:
    """A side's ids and each key of its metadata, if they hold only strings and whole numbers."""
    metas = [meta or {} for meta in side.meta or ()]
    columns = {IDS: side.ids} if side.ids else {}
    columns |= {name: [meta.get(name) for meta in metas] for name in dict.fromkeys(chain(*metas))}
    return {
        str(name): column
        for name, column in columns.items()
        if set(map(type, column)) <= {str, int, type(None)}
    }


def _same_lengths(left: Corpus, right: Corpus) -> bool:
    """Whether both sides are in tokens, and each document has as many on both."""
    if left.unit != "token" or right.unit != "token" or left.tokens is None or right.tokens is None:
        return False
    return left.tokens.is_divided_as(right.tokens)


def _same_texts(left: Corpus, right: Corpus) -> bool:
    """Whether two sides have the same texts or tokens, in the same order."""
    if _same_lengths(left, right) and not len(respelt_rows(left, right)):
        return True
    return operator.eq(*text_keys(left, right))


def _differing_and_moved(left: Corpus, right: Corpus) -> tuple[int, int]:
    """At how many positions the sides' texts differ, and how many of those texts both have."""
    differing = [(a, b) for a, b in zip(*text_keys(left, right), strict=True) if a != b]
    return len(differing), len({a for a, _ in differing} & {b for _, b in differing})
