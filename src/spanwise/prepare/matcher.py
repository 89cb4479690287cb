"""The rules for which documents belong together: by another key, by id, by text or by position.

`Matcher` decides. A subclass looks the facts up and makes the pairs, in memory or on Spark.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.core.text import printable

Pairs = TypeVar("Pairs")
Key = tuple[str, ...]
"""For each side, the name of the column that its documents would be paired by."""
IDS = ""
"""The name of the column that holds a side's own ids."""

_LIKE_AN_ID = re.compile(
    r"(?i:(^|[\W_])(g?u?u?id|key|name|file(name)?|ur[il]|no|number)$|^id[\W_])|[a-z]I[dD]$"
)
_DOCUMENTS_ARE = f"{how_many('document')} {IS}"


class Mismatch(NamedTuple):
    """A key's values on the first and the last side, for documents that should be the same."""

    first: object
    last: object
    where: str = ""


class Matcher(Generic[Pairs]):
    """Pairs the documents of some sides. `sizes` has how many each side has."""

    sizes: Sequence[int]
    has_text: bool

    def match(self) -> tuple[Pairs, list[Notice]]:
        """Pair by another key if that names the documents; else by id, by text or by position."""
        if name := self.other_key():
            key = self.key(name)
            if not self.has_text or 2 * self.count_same_text(key) > self.count_pairs(key):
                return self.by_key(key), [self.key_notice(name)]
        notices = []
        if self.has_ids():
            if self.ids_stand():
                return self.by_key(self.ids), []
            who = wording("the sides", annotators="annotators")
            summary = f"The ids differ between {who}, so {_DOCUMENTS_ARE} paired by text instead."
            notices.append(_doubt("ids_differ", max(self.sizes), summary))
        return (self.by_text(), notices) if self.has_text else self._without_text()

    @property
    def ids(self) -> Key:
        return (IDS,) * len(self.sizes)

    def key(self, name: str) -> Key:
        """The column of this name on each side that has it, and the ids on any other."""
        return tuple(name if name in names else IDS for names in self.column_names())

    def key_notice(self, name: str) -> Notice:
        summary = f"{_DOCUMENTS_ARE} paired by {printable(name)}."
        return Notice("paired_by_key", max(self.sizes), summary)

    def has_ids(self) -> bool:
        """Whether each side has documents, and each of those an id of its own."""
        return all(self.sizes) and self.is_unique(self.ids)

    def ids_stand(self) -> bool:
        """Whether to pair by id: if both sides have the same ids, or no shared id has two texts."""
        shared = self.count_shared(self.ids)
        if shared == max(self.sizes):
            return True
        if self.has_text:
            return 0 < shared == self.count_same_text(self.ids)
        if not shared:
            gold, pred, where = self.mismatch(self.ids) or Mismatch(None, None)
            raise InputError(
                f"gold and the predictions share no id (such as {quote(gold)} against "
                f"{quote(pred)}), and there is no text to pair them by",
                "Give both sides the same ids.",
                where,
            )
        return True

    def other_key(self) -> str | None:
        """The column that is an id by another name, and puts the documents in another order.

        It is looked for only if the sides' own ids are missing, repeated or mere row numbers.
        """
        if not (all(self.sizes) and self.has_metadata()):
            return None
        if self.is_unique(self.ids) and not self.ids_count_rows():
            return None
        columns = dict.fromkeys(chain(*self.column_names()))
        names = [name for name in columns if name != IDS and self._names_documents(name)]
        if not names:
            return None
        name, *others = list(filter(_looks_like_id, names)) or names
        for rival in others:
            if self.pair_alike(self.key(name), self.key(rival)):
                continue
            if self.has_text:
                return None
            raise InputError(
                f"the keys {printable(name)} and {printable(rival)} both look like ids, and pair "
                "the documents differently",
                f"Name the right one, with {self.as_id(name)} or {self.as_id(rival)}.",
                self.where(),
            )
        return None if self.is_in_order(self.key(name)) else name

    def _names_documents(self, name: str) -> bool:
        """Whether a column is an id, whatever it is called: unique, and the same on all sides."""
        key = self.key(name)
        if not self.is_unique(key):
            return False
        shared = self.count_shared(key)
        if IDS not in key:
            # Some documents may be on one side only, which --unpaired then deals with.
            return shared == min(self.sizes) or (shared > 0 and _looks_like_id(name))
        all_have_ids = all(IDS in names for names in self.column_names())
        return shared == max(self.sizes) and (_looks_like_id(name) or not all_have_ids)

    def _without_text(self) -> tuple[Pairs, list[Notice]]:
        """Pair documents that have neither sound ids nor text by position, unless an id forbids."""
        first, *others = self.column_names()
        notices = []
        for name in (name for name in first if all(name in names for names in others)):
            key, called = self.key(name), printable(name or "id")
            if (mismatch := self.mismatch(key)) is None:
                continue
            if name == IDS or _looks_like_id(name):
                return self._with_one_id_missing(key, called, mismatch)
            if self.is_unique(key):
                summary = (
                    f"{_DOCUMENTS_ARE} paired by position, though the sides differ in {called}."
                )
                notice = _doubt("paired_by_position", min(self.sizes), summary)
                notices.append(
                    replace(notice, advice=f"If that is their id, add {self.as_id(name)}.")
                )
        return self.by_position(), notices

    def _with_one_id_missing(
        self, key: Key, called: str, mismatch: Mismatch
    ) -> tuple[Pairs, list[Notice]]:
        """Pair by an id that one document lacks. Stop if more than that is wrong with it."""
        if (pairs := self.by_key_with_gap(key)) is None:
            raise InputError(
                f"the {called} is {quote(mismatch.first)} on one side and {quote(mismatch.last)} "
                "on another, so the documents are not in the same order. It is repeated, missing "
                "or unmatched in some of them, and there is no text to pair them by",
                "Give every document an id of its own, or give both sides the text.",
                mismatch.where,
            )
        summary = f"One document lacks its {called}, and is paired with the one that was left."
        return pairs, [_doubt("id_missing", 1, summary)]

    def column_names(self) -> Sequence[Collection[str]]:
        """For each side, `IDS` if it has ids, and its metadata of strings or whole numbers."""
        raise NotImplementedError

    def has_metadata(self) -> bool:
        """Whether any side has metadata. This is asked on every run, and has to be quick."""
        raise NotImplementedError

    def is_unique(self, key: Key) -> bool:
        """Whether on each side every document has a value of its own."""
        raise NotImplementedError

    def ids_count_rows(self) -> bool:
        """Whether some side's ids only number its documents, from 0 or from 1."""
        raise NotImplementedError

    def count_shared(self, key: Key) -> int:
        """How many values of a unique key all sides have."""
        raise NotImplementedError

    def count_pairs(self, key: Key) -> int:
        """How many documents of the other sides a unique key pairs with one of the first."""
        return self.count_shared(key)

    def count_same_text(self, key: Key) -> int:
        """How many of those pairs have the same text."""
        raise NotImplementedError

    def is_in_order(self, key: Key) -> bool:
        """Whether all sides have the same values in the same order."""
        raise NotImplementedError

    def pair_alike(self, key: Key, other: Key) -> bool:
        """Whether two unique keys give the same pairs."""
        raise NotImplementedError

    def mismatch(self, key: Key) -> Mismatch | None:
        """The first position at which a key shows that the sides have other documents."""
        raise NotImplementedError

    def by_key(self, key: Key) -> Pairs:
        raise NotImplementedError

    def by_key_with_gap(self, key: Key) -> Pairs | None:
        """The pairs, if one value is missing and just one is left over to take its place."""
        raise NotImplementedError

    def by_text(self) -> Pairs:
        """Pair the nth copies of each text; or by position, if texts only changed in place."""
        raise NotImplementedError

    def by_position(self) -> Pairs:
        """Pair the nth documents. Stop if the sides do not have equally many."""
        raise NotImplementedError

    def as_id(self, name: str) -> str:
        """What a user adds to make this column the id."""
        raise NotImplementedError

    def where(self) -> str:
        """The place of the last side, for a message."""
        return ""


def _looks_like_id(name: str) -> bool:
    return _LIKE_AN_ID.search(name) is not None


def _doubt(code: str, count: int, summary: str) -> Notice:
    """A warning of a pairing that may come out otherwise when all documents are seen."""
    return Notice(code, count, summary, is_provisional=True, level="warning")
