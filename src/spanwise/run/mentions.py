"""Finding what masking has to hide where nobody marked it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, compress, count

from spanwise.core.spans import united
from spanwise.core.text import SPACED_LETTER, base_character
from spanwise.run.common_words import NAMES_IF_CAPITALISED, NEVER_NAMES, OPEN_SENTENCES

_SHORT = 3
_BETWEEN_SPACES = re.compile(r"\S+(?: @ \S+)?")
_GEORGIAN = re.compile("[\u10d0-\u10ff]")
"""Unicode counts its letters as lower case, but names are written without capitals."""
_WORD = re.compile(r"[^\W_]+")
_LETTERS = re.compile(rf"(?:(?!\d){SPACED_LETTER})+")
_TWO_LETTERS = re.compile(SPACED_LETTER * 2)
_PART = re.compile(rf"{_LETTERS.pattern}|\d+")
_UNSPACED_PART = re.compile(rf"(?:(?!{SPACED_LETTER})[^\W_]){{2,}}")
_LONGEST_NAME = 6
"""In words. Of a longer span, which may be a whole clause, lower-case words are not looked for."""
_STEM = 5
"""A word this long is still recognised after an initial, or before an ending of three letters."""
_ASCII_FOLDING = {code: " " if chr(code).isspace() else chr(code).lower() for code in range(128)}


@lru_cache(maxsize=2**16)
def _may_identify(word: str) -> bool:
    """Whether it has an @, a digit, a telling capital, or letters of a script without capitals."""
    if "@" in word or "://" in word or _GEORGIAN.search(word):
        return True
    return not all(
        all(map(str.islower, part)) or (part.istitle() and part.lower() in OPEN_SENTENCES)
        for part in _WORD.findall(word)
    )


class Mentions:
    """A text mentions an entity if it holds it in any case, or if whole words of it spell the
    entity's letters and digits, as "ana_perez" does "Ana Pérez". So does a single word of it, such
    as "Pérez", unless that is a common word.

    A mention takes in the letters around it, since "avxxxxche" would give "Alan" away.
    """

    def __init__(self, entities: Iterable[str]) -> None:
        folded: set[str] = set()
        self._parts: set[str] = set()
        self._capitalised: set[str] = set()
        for entity in set(entities):
            folded.update(self._take_in(entity))
        self._written = _Strings(folded)
        self._short = {text for text in folded if len(text) < _SHORT}
        self._short_starts = {text[0] for text in self._short}
        self._spelt = _Strings({"".join(_WORD.findall(text)) for text in folded})

    def within(self, text: str) -> list[tuple[int, int]]:
        """The stretches that mention an entity, in order. Those that overlap are joined."""
        return list(united(self._found(text)))

    @staticmethod
    def may_identify(text: str) -> list[tuple[int, int]]:
        """The words that may be a name, a number or an address, whatever the entities are."""
        return [word.span() for word in _BETWEEN_SPACES.finditer(text) if _may_identify(word[0])]

    def _found(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each entity, as written or respaced, and of its single words."""
        folded = _folded(text)
        written = list(self._as_written(folded))
        runs = [run.span() for run in _LETTERS.finditer(folded)] if written else []
        for start, end in written:
            # "Al" inside "Also" gives nothing away; a longer string might.
            if end - start > _SHORT or not (_inside_word(text, start) or _inside_word(text, end)):
                yield _run_around(runs, start)[0], _run_around(runs, end)[1]
        yield from self._as_words(folded)
        for word in _PART.finditer(folded):
            is_capitalised = word[0] in self._capitalised and text[word.start()].isupper()
            if is_capitalised or self._is_part(word[0]):
                yield word.span()

    def _take_in(self, entity: str) -> list[str]:
        """Note an entity's words. Returns the strings to be found wherever they stand."""
        folded = _folded(entity)
        words = list(_PART.finditer(folded))
        for match in words:
            word, is_lower = match[0], entity[match.start()].islower()
            if word in NAMES_IF_CAPITALISED:
                if not is_lower or (entity.islower() and 1 < len(words) <= _LONGEST_NAME):
                    self._capitalised.add(word)
            elif word not in NEVER_NAMES:
                is_long_enough = len(word) > (_SHORT if word.isdecimal() else 1)
                is_prose = is_lower and len(words) > _LONGEST_NAME
                if is_long_enough and not is_prose:
                    self._parts.add(word)
        whole = _WORD.findall(folded)
        is_common = all(word in NEVER_NAMES for word in whole) or (
            len(whole) == 1 and whole[0] in NAMES_IF_CAPITALISED
        )
        if not folded.strip() or (whole and is_common):
            return []
        return [folded.strip(), *(() if folded.isascii() else _UNSPACED_PART.findall(folded))]

    def _is_part(self, word: str) -> bool:
        """Whether a word is one of an entity's, give or take one letter before and three after."""
        if word in self._parts:
            return True
        if len(word) <= _STEM or word in NEVER_NAMES or word in NAMES_IF_CAPITALISED:
            return False
        stems = (word[start : len(word) - cut] for start in (0, 1) for cut in range(4))
        return any(len(stem) >= _STEM and stem in self._parts for stem in stems)

    def _as_written(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each known string that stands in the text exactly."""
        openings = map("".join, zip(text, text[1:], text[2:], strict=False))
        for start in compress(count(), map(self._written.lengths.__contains__, openings)):
            yield from ((start, end) for end in self._written.ends(text, start))
        for start in compress(count(), map(self._short_starts.__contains__, text)):
            for end in range(start + 1, min(start + _SHORT, len(text) + 1)):
                if text[start:end] in self._short:
                    yield start, end

    def _as_words(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each run of words that spells an entity, however it is spaced."""
        words = list(_WORD.finditer(text))
        spelling = "".join(word[0] for word in words)
        edges = [0, *accumulate(len(word[0]) for word in words)]
        ending_at = dict(zip(edges[1:], words, strict=True))
        for word, start in zip(words, edges, strict=False):
            for end in self._spelt.ends(spelling, start):
                if end in ending_at and end - start > _SHORT:
                    yield word.start(), ending_at[end].end()


class _Strings:
    """A set of strings that can say which of them begin at a place in a text."""

    def __init__(self, strings: set[str]) -> None:
        self._strings = strings
        self.lengths: dict[str, set[int]] = defaultdict(set)
        for string in strings:
            self.lengths[string[:_SHORT]].add(len(string))

    def ends(self, text: str, start: int) -> list[int]:
        """Where each of the strings ends that begins at `start` in the text."""
        lengths = self.lengths.get(text[start : start + _SHORT], ())
        ends = (start + length for length in lengths)
        return [end for end in ends if end <= len(text) and text[start:end] in self._strings]


def _folded(text: str) -> str:
    """Lower case, without accents or variant forms, at the same offsets."""
    if text.isascii():
        return text.translate(_ASCII_FOLDING)
    return text.translate({ord(each): _folded_character(each) for each in set(text)})


@cache
def _folded_character(character: str) -> str:
    if character.isspace():
        return " "
    return base_character(character).upper().lower()[0]


def _run_around(runs: list[tuple[int, int]], at: int) -> tuple[int, int]:
    """The run that a cut at this place would split, or else just the place."""
    before = bisect_left(runs, (at,)) - 1
    return runs[before] if before >= 0 and runs[before][1] > at else (at, at)


def _inside_word(text: str, at: int) -> bool:
    """Whether an offset lies between two letters or digits."""
    return at > 0 and _TWO_LETTERS.match(text, at - 1) is not None
