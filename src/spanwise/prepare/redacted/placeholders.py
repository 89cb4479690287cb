"""Recognising what a redactor writes in a secret's place: placeholders, hashes and masks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, code_points
from spanwise.core.text import base_character, plain_digit

MARK = "\ufffc"
"""Stands for the first and the last character of a placeholder."""
MASKS = frozenset(MARK + "*#_?•●■□█▇▓▒░×✱∗")
IN_DOUBT = "\x1f"
"""Stands for a character that may be a placeholder's or the secret's. It counts as whitespace."""

_KINDS = """
    account address age anon anonymised anonymized area bank birth business card city code company
    contact country county credit date datetime day deleted doctor domain driver email entity fax
    female first full gpe hidden holiday hospital iban id identifier info initial initials ip job
    known last lastname firstname licence license loc location male mask masked md medical misc
    month name namepattern nrp num number numeric org organisation organization passport patient per
    person phi phone pii place po profession provider range record redacted removed serial ssn
    state street telephone time title un unit university url us user username ward year zip
"""
_BRACKETED = re.compile(
    r"\[\*\*[^\n\]]{1,80}\*\*\]|<[^<>\n]{1,80}>|\[[^\[\]\n]{1,80}\]|\{[^{}\n]{1,80}\}"
)
_HASH = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{40}|(?:[0-9a-f]{32})+)(?![0-9a-f])")
"""A run of another length has something of the original at one end, and is left as it is."""
_SHORT_HASH = r"(?<![^\W_])(?=[0-9]*[a-f])[0-9a-f]{6,}(?![^\W_])"
_PART = re.compile(rf"({_SHORT_HASH}|\d+)|[^\W\d_]+")
"""A word, or in group 1 a number or a short hash, which tells placeholders of one kind apart."""
_CUT = re.compile(r"\A(?!\[\*\*).*[*•…]|\.\.\.|[*#•]\d")
"""A sign that the number in some brackets is part of a longer one. `[** **]` is only a frame."""
_CROSSES = re.compile(r"[^\W_]*(?:XX|xx|Xx)[^\W_]*")


class Placeholders:
    """Finds placeholders by the words that name a kind of secret, among them gold's labels."""

    def __init__(self, labels: Sequence[str]) -> None:
        own = {part[0].lower() for label in labels for part in _PART.finditer(label)}
        self._kinds = {*_KINDS.split(), *own}
        kind = "|".join(sorted(map(str.upper, self._kinds), key=len, reverse=True))
        self._bare = re.compile(
            rf"(?:{kind})(?:(?:_(?:{kind}))*_\d(\d*)|(?:_(?:{kind}))+|(?=__))|REDACTED|REMOVED"
        )
        # Two capitals, or a kind inside a longer run of them, may be a remnant and a placeholder.
        long_kind = "|".join(each for each in kind.split("|") if len(each) > 2)
        words = "|".join(["redacted", *(re.escape(label) for label in labels if len(label) > 1)])
        in_any_case = rf"[Rr]edacted|[Rr]emoved|\b(?i:{words})\b"
        self._lone_word = re.compile(f"{in_any_case}|{long_kind}")
        self._lone = re.compile(f"{in_any_case}|(?<![A-Z])(?:{long_kind}){{1,9}}(?![A-Z_])")

    def marked(self, output: str, original: str) -> str:
        """The output, at the same offsets, with marks for placeholders that the original lacks."""

        @cache
        def marked_if_gained(word: str) -> str:
            """Mark a word such as PERSON, unless it may be the original's, even in another case."""
            in_original = len(re.findall(rf"\b{re.escape(word)}\b", original, re.IGNORECASE))
            is_gained = word not in original and output.lower().count(word.lower()) > in_original
            return _marks(word) if is_gained else word

        def mark_lone(found: re.Match[str]) -> str:
            return self._lone_word.sub(lambda word: marked_if_gained(word[0]), found[0])

        # The last item is what the output must hold for the slow pattern to be worth a try.
        for pattern, mark, signs in (
            (_BRACKETED, self._mark_bracketed, "<[{"),
            (self._bare, _mark_bare, ("_", "RE")),
            (self._lone, mark_lone, ("",)),
            (_HASH, lambda found: _marks(found[0]), ("",)),
            (_CROSSES, _mark_crosses, ("XX", "xx", "Xx")),
        ):
            if any(sign in output for sign in signs) and pattern.search(output):
                own = {found[0] for found in pattern.finditer(original)}
                output = pattern.sub(lambda m: m[0] if m[0] in own else mark(m), output)  # noqa: B023
        return output

    def _mark_bracketed(self, found: re.Match[str]) -> str:
        """All of `<PERSON_2>`, but only the kind of `[NAME: Ana]` or `[CARD ****4821]`."""
        text = _PART.sub(self._mark_word, found[0])
        rest = list(_PART.finditer(text))
        is_numbered = len(rest) == 1 and rest[0][1] and not _CUT.search(text)
        if text == found[0] or (rest and not is_numbered):
            return text
        pairs = zip(text, _marks(text), strict=True)
        return "".join(IN_DOUBT if character == IN_DOUBT else mark for character, mark in pairs)

    def _mark_word(self, word: re.Match[str]) -> str:
        """Mark a kind of secret. Another long word in capitals may be one too."""
        if word[0].lower() in self._kinds:
            return _marks(word[0])
        return IN_DOUBT * len(word[0]) if len(word[0]) > 3 and word[0].isupper() else word[0]


class NumberUse(NamedTuple):
    """The number of one placeholder."""

    characters: range
    """Where its digits are in the outputs."""
    document: int
    number: int
    is_foreign: bool
    """Whether the original lacks that number at this place."""
    is_next: bool
    """Whether it is one more than the document's last number, of its own kind or of any."""
    secret: int
    """A checksum of the secret that it stands for."""


StandsFor = Mapping[int, int | None]
"""Each number's `NumberUse.secret`, or None if it stands for several."""


def _stands_for(pairs: Iterable[tuple[int, int | None]]) -> StandsFor:
    """Gather pairs of number and secret. A number that has several secrets gets None."""
    secrets: dict[int, int | None] = {}
    for number, secret in pairs:
        secrets[number] = secret if secrets.get(number, secret) == secret else None
    return secrets


def _in_both(one: StandsFor, other: StandsFor) -> StandsFor:
    return _stands_for([*one.items(), *other.items()])


def _by_document(uses: Sequence[NumberUse]) -> dict[int, StandsFor]:
    """What each number stands for within each document."""
    return {
        document: _stands_for((use.number, use.secret) for use in own)
        for document, own in groupby(uses, lambda use: use.document)
    }


@dataclass(frozen=True)
class Numbering(Additive, stands_for=_in_both):
    """The numbers in placeholders of one kind, as in `[CARD-6]`, which may count or may copy.

    One placeholder cannot show which it does, but all those of its kind can.
    """

    stands_for: StandsFor
    uses: int
    foreign: int
    """How many are numbers that the original lacks at that place."""
    in_step: int
    """How many are the next number in their document."""
    documents: int
    in_sequence: int
    """In how many of the documents the numbers have no gap."""

    @classmethod
    def of(cls, uses: Sequence[NumberUse]) -> Numbering:
        by_document = _by_document(uses)
        return cls(
            _stands_for((use.number, use.secret) for use in uses),
            len(uses),
            sum(use.is_foreign for use in uses),
            sum(use.is_next for use in uses),
            len(by_document),
            sum(map(_has_no_gap, by_document.values())),
        )

    @property
    def is_counter(self) -> bool:
        """Whether the numbers are too often foreign to be copies. Even a card often lacks a 1."""
        return 20 * self.foreign > self.uses

    @property
    def restarts(self) -> bool:
        """Whether the counter starts anew in each document."""
        return 2 * self.in_sequence > self.documents

    @property
    def is_unbroken(self) -> bool:
        """Whether the counter never jumps, as it would if `TEL_3` met a 4 that was left showing."""
        jumps = self.restarts and self.in_sequence < self.documents
        return self.is_counter and _has_no_gap(self.stands_for) and not jumps

    def not_needed(self, uses: Sequence[NumberUse]) -> Iterator[NumberUse]:
        """The uses that the counter has no gap without, so that `TEL_14` may be `TEL_1` and a 4.

        These have the highest number, or one that stands for another secret too.
        """
        counts = _by_document(uses) if self.restarts else {}
        highest = {document: max(numbers) for document, numbers in counts.items()}
        highest_of_all = max(self.stands_for)
        for use in uses:
            is_shared = counts.get(use.document, self.stands_for)[use.number] is None
            if is_shared or use.number == highest.get(use.document, highest_of_all):
                yield use


def _has_no_gap(numbers: StandsFor) -> bool:
    """Whether these are all the numbers from 1, or from 0, to the highest."""
    return len(numbers.keys() - {0}) == max(numbers)


def _marks(placeholder: str) -> str:
    """What stands for a placeholder: a mark at each end, and spaces between."""
    return (MARK + " " * len(placeholder))[: len(placeholder) - 1] + MARK


def _mark_bare(found: re.Match[str]) -> str:
    """Mark `PERSON_34`, but leave its 4 in doubt, as that may be the last digit of a secret."""
    later_digits = len(found[1] or "")
    return _marks(found[0][: len(found[0]) - later_digits]) + IN_DOUBT * later_digits


def _mark_crosses(found: re.Match[str]) -> str:
    """Mark each run of X or x within a word."""
    return re.sub("X{2,}|X?x{2,}|Xx", lambda crosses: _marks(crosses[0]), found[0])


def masked_in_place(output: str, original: str) -> tuple[Bools, Bools] | None:
    """Which characters are hidden, and which may be, if a mask character stands for each.

    A 0 that is masked with 0 may be hidden. None is for an output that is no such mask.
    """
    if len(output) != len(original):
        return None
    points = code_points(output)
    hidden: Bools = points != code_points(original)
    used = set(map(chr, np.unique(points[hidden]).tolist()))
    letters = used - MASKS - set("Xx-. ")
    if letters and not (hidden.sum() > 2 and (len(used) == 1 or letters in ({"0"}, {"9"}))):
        return None
    may_be_hidden = hidden | np.isin(points, points[hidden])
    # A character that only changed its case, accent or script is still there.
    for at in np.flatnonzero(hidden).tolist() if letters else ():
        hidden[at] = _plain(output[at]) != _plain(original[at])
    if used & set("Xx"):
        for run in re.finditer("X{2,}|X?x{2,}", output):
            # The x of "Alex" is the mask's when the whole word has become "xxxx".
            hidden[run.start() : run.end()] |= hidden[run.start() : run.end()].any()
        for run in re.finditer(r"\b(0+|9+)\b", output):  # Such masks often write digits so.
            may_be_hidden[run.start() : run.end()] = True
    return hidden, hidden | may_be_hidden


def _plain(character: str) -> str:
    return plain_digit(base_character(character)).lower()
