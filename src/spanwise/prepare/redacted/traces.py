"""What is left of secrets in a redactor's own text: in surrogates, placeholders and rewrites."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from string import hexdigits
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, owners, pack, ranges
from spanwise.prepare.changed.visible import Stretches, VisibleText
from spanwise.prepare.redacted.placeholders import IN_DOUBT, MASKS, Numbering
from spanwise.prepare.redacted.survivors import Survivors

BEYOND_CHANCE = 4
"""So many equal letters or digits in a row are taken for a copy wherever they stand."""
_SLACK = 8
"""How many words a secret's place may lie from where short runs of equal words put it."""
_HASH_SIZE = 32
_COMPARED_AT_ONCE = 2**24
_NUMBERED = re.compile(r"(?<![^\W\d])([^\W\d]+)\W{0,3}(\d{1,18})")


class Characters:
    """The characters of a `VisibleText` as they are written, and the kinds that each is of."""

    def __init__(self, visible: VisibleText) -> None:
        self.points = code_points(visible.text)[visible.place]
        self._used = np.flatnonzero(np.bincount(self.points)).tolist()
        self.is_letter = self.are(str.isalnum)
        """Digits too."""

    def are(self, test: Callable[[str], bool]) -> Bools:
        table = np.zeros(self._used[-1] + 1, bool)
        table[self._used] = [test(chr(point)) for point in self._used]
        return table[self.points]


def count_in(flags: Bools, start: Ints, end: Ints) -> Ints:
    """How many flags are set in each range."""
    before = bounds_of(flags)
    return before[end] - before[start]


class _Runs(NamedTuple):
    """Runs of equal characters. `old` and `new` are their places in originals and outputs."""

    old: Ints
    new: Ints
    first: Ints
    """For each run, where it begins in `old` and `new`."""
    size: Ints
    secret: Ints

    def edges(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each run's start and end in the originals, and then in the outputs."""
        first, last = self.first, self.first + self.size - 1
        return self.old[first], self.old[last] + 1, self.new[first], self.new[last] + 1

    def flagged(self, flags: Bools) -> Ints:
        """For each run, how many of its characters have a flag."""
        return count_in(flags, self.first, self.first + self.size)


class Traces:
    """Compares each secret with the output at its place. `written` is the output, unmarked."""

    def __init__(self, found: Survivors, written: VisibleText, secrets: Stretches) -> None:
        self._found, self._original, self._written = found, found.original.visible, written
        self._old, self._new = Characters(self._original), Characters(written)
        edges = self._original.edges
        # A secret is taken with all of each word that it touches.
        self._first = owners(edges, secrets.start)
        self._stop = np.searchsorted(edges, secrets.end)
        self._start, self._end = edges[self._first], edges[self._stop]
        marked = code_points(found.output.visible.text)[written.place]
        self._in_placeholder, self._in_doubt = marked != self._new.points, marked == ord(IN_DOUBT)
        self._is_edge = written.is_edge | np.diff(self._in_placeholder, prepend=False, append=False)
        self._is_digit = self._new.are(str.isdecimal)
        starts, ends = written.edges[:-1], written.edges[1:]
        is_hex = count_in(~self._new.are(hexdigits.__contains__), starts, ends) == 0
        has_letter = count_in(~self._is_digit, starts, ends) > 0
        self._in_hash = np.append(np.repeat(is_hex & has_letter, ends - starts), False)
        # The number of [AGE47] is a word of its own, unlike the digits of a hash.
        is_digit = self._is_digit & self._in_placeholder
        self._is_edge |= np.diff(is_digit, prepend=False, append=False) & ~self._in_hash
        self._is_own = self._in_placeholder.copy()
        """For each character of the output, whether the redactor wrote it."""
        rewrites = np.repeat(found.is_rewrite, np.diff(found.output.visible.edges))
        self._is_own[np.searchsorted(written.place, found.output.visible.place[rewrites])] = True
        self._is_own &= self._new.is_letter
        self._is_mask = self._new.are(MASKS.__contains__) | self._in_placeholder
        self._numbers = self._numbers_by_kind()

    def _numbers_by_kind(self) -> dict[str, list[tuple[int, int, str]]]:
        """The start, end and digits of each number that follows a word in a placeholder."""
        numbers, place, marked = defaultdict(list), self._written.place, self._found.output.visible
        if (self._in_placeholder & self._is_digit).any():
            for match in _NUMBERED.finditer(self._written.text):
                start, end = place.searchsorted(match.span(2)).tolist()
                if self._in_placeholder[start] and self._is_edge[start] and self._is_edge[end]:
                    # A remnant may stand before the placeholder, and is not marked.
                    letters = zip(match[1], marked.text[slice(*match.span(1))], strict=True)
                    kind = "".join(letter for letter, mark in letters if letter != mark)
                    numbers[kind].append((start, end, match[2]))
        return numbers

    def numberings(self) -> dict[str, Numbering]:
        """What these outputs show of the numbers in each kind of placeholder."""
        original, output, (x, y) = self._found.original, self._found.output, self._found.anchors
        after, before = np.append(0, x + 1).tolist(), x.tolist()
        anchor_places = output.visible.place[output.visible.edges[y]]

        @cache
        def replaced_digits(gap: int) -> str:
            replaced = original.spelling[original.characters(after[gap], before[gap])]
            return "".join(filter(str.isdecimal, replaced))

        def use(start: int, digits: str) -> tuple[int, int, bool]:
            gap = anchor_places.searchsorted(self._written.place[start])
            # Zeros may be padding or rounding, as in [AGE 90].
            is_foreign = (digits.strip("0") or "0") not in replaced_digits(gap)
            return owners(self._written.bounds, start), int(digits), is_foreign

        return {
            kind: Numbering.of([use(start, digits) for start, _, digits in numbers])
            for kind, numbers in self._numbers.items()
        }

    def showing(self, numberings: Mapping[str, Numbering]) -> tuple[Bools, Bools]:
        """Which characters of the originals may be in the redactor's text, and which surely are.

        Only a long secret that stands whole and alone at its place is beyond chance.
        """
        is_counted = np.zeros(len(self._written), bool)
        for kind, numbers in self._numbers.items():
            digits = [at for start, end, _ in numbers for at in range(start, end)]
            is_counted[digits] = numberings[kind].is_counter
            self._is_own[digits] = not numberings[kind].is_unbroken
        shows, is_plain = np.zeros((2, len(self._original)), bool)
        start, end = self._places(_SLACK)
        hidden = count_in(self._old.is_letter & ~self._found.certain, self._start, self._end)
        secrets = np.flatnonzero((hidden > 0) & (count_in(self._is_own, start, end) > 0))
        work = np.cumsum(((self._end - self._start) * (end - start))[secrets]) // _COMPARED_AT_ONCE
        for some in np.split(secrets, np.flatnonzero(np.diff(work)) + 1) if len(secrets) else ():
            runs = self._shared(some, start[some], end[some])
            tells = self._is_telling(runs, is_counted)
            has_none = np.bincount(runs.secret, tells)[runs.secret] == 0
            tells |= has_none & self._may_be_between(runs)
            shows[runs.old[np.repeat(tells, runs.size)]] = True
        gap = np.searchsorted(self._found.anchors[0], self._first)
        size, left = (count_in(x, self._start, self._end) for x in (self._old.is_letter, shows))
        whole = (left == size) & (size > BEYOND_CHANCE) & (np.bincount(gap)[gap] == 1)
        is_plain[ranges(self._start[whole], (self._end - self._start)[whole])] = True
        return shows | self._moved(), is_plain

    def _between(self, pairs: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        """For each secret, the output's words between the nearest of these pairs on either side."""
        x, y = pairs
        before, after = np.searchsorted(x, [self._first, self._stop])
        return np.append(0, y + 1)[before], y[after]

    def _places(self, slack: int) -> tuple[Ints, Ints]:
        """Each secret's place among the characters of `written`, with `slack` words around it."""
        first, stop = self._between(self._found.anchors)
        likely_first, likely_stop = self._between(self._found.pairs)
        words = [np.maximum(first, likely_first - slack), np.minimum(stop, likely_stop + slack)]
        output = self._found.output.visible
        start, end = np.searchsorted(self._written.place, output.place[output.edges[words]])
        return start, end

    def _shared(self, secrets: Ints, start: Ints, end: Ints) -> _Runs:
        """The runs of letters and digits that these secrets share with the output at their places.

        A run may pass over the separators of a secret, but stays within one word of the output.
        """
        # A word on either side is compared too, since the output may have joined it to a remnant.
        around = np.stack([self._first[secrets] - 1, self._stop[secrets] + 1]).clip(0)
        old, owner = _chosen(self._old.is_letter, *self._original.edges[around])
        new, new_owner = _chosen(self._is_own, start, end)
        codes = np.append(self._original.codes[old], self._written.codes[new])
        left, right = _equal_pairs(pack(np.append(owner, new_owner), codes), len(old))
        goes_on = (np.diff(left) == 1) & (np.diff(right) == 1) & (np.diff(owner[left]) == 0)
        goes_on &= ~self._is_edge[new[right[1:]]]
        firsts = np.flatnonzero(np.append(True, ~goes_on)[: len(left)])
        sizes = np.diff(firsts, append=len(left))
        return _Runs(old[left], new[right], firsts, sizes, secrets[owner[left[firsts]]])

    def _letters(self, start: Ints, end: Ints) -> Ints:
        return count_in(self._old.is_letter, start, end)

    def _is_telling(self, runs: _Runs, is_counted: Bools) -> Bools:
        """Which runs stand where the remnant of a secret would, or are too long for chance.

        `is_counted` says which digits of the outputs are a counter's.
        """
        original, written, old, new = self._original, self._written, self._old, self._new
        size, secret, (a, a_end, b, b_end) = runs.size, runs.secret, runs.edges()
        is_long, is_output_word = size >= BEYOND_CHANCE, self._is_edge[b] & self._is_edge[b_end]
        begins_words = original.is_edge[a] & self._is_edge[b]
        ends_words = original.is_edge[a_end] & self._is_edge[b_end]
        is_first = self._letters(self._start[secret], a) == 0
        is_last = self._letters(a_end, self._end[secret]) == 0
        # A remnant at a secret's edge joins on to the text beside it, if that was kept.
        is_lost = old.is_letter & ~self._found.possible | self._found.is_secret
        is_number = self._is_digit[b] & ~self._in_hash[b]  # As in [AGE 40s].
        joins_before = (original.codes[a - 1] == written.codes[b - 1]) | is_lost[a - 1] | is_number
        joins_after = (original.codes[a_end] == written.codes[b_end]) | is_lost[a_end]
        begins_secret = begins_words & is_first & joins_before
        ends_secret = ends_words & is_last & joins_after
        is_same = old.points[runs.old] == new.points[runs.new]
        is_at_edge = begins_secret | ends_secret | (begins_words | ends_words) & (size > 1)
        before_mask = self._is_mask[b_end] & ~written.after_space[b_end]
        touches_mask = before_mask | self._is_mask[b - 1] & ~written.after_space[b]
        in_surrogate = is_long | is_output_word | is_at_edge | touches_mask

        # The words of a placeholder are mostly its own, and so is its number if that counts.
        is_word = is_output_word & begins_words & ends_words
        whole = self._letters(self._start[secret], self._end[secret])
        is_whole_secret = is_word & (np.bincount(secret, size * is_word)[secret] >= whole)
        is_free = (new.points[b - 1] != ord("_")) & (new.points[b_end] != ord("_"))
        digits = runs.flagged(self._is_digit[runs.new])
        may_end_number = (digits > 0) & (ends_secret | before_mask & self._is_edge[b_end])
        may_be_copied = is_number & ~is_counted[b] & (is_output_word | is_at_edge)
        in_placeholder = (
            is_whole_secret
            | is_word & is_free & (runs.flagged(is_same) == size) & ~is_counted[b]
            | is_output_word & (digits > 2)
            | (size >= 2 * BEYOND_CHANCE) & (digits > 0)
            | self._in_doubt[b_end - 1] & (is_long | may_end_number)
            | may_be_copied
        )
        is_of_secret = (a < self._end[secret]) & (a_end > self._start[secret])
        return np.where(self._in_placeholder[b], in_placeholder, in_surrogate) & is_of_secret

    def _may_be_between(self, runs: _Runs) -> Bools:
        """Which runs have a character that may be left between two surrogates of one secret."""
        edges, new, secret = self._written.edges, self._new, runs.secret
        (a, a_end, b, b_end), (start, end) = runs.edges(), self._places(0)
        is_surrogate, follows_mask = self._is_own & ~self._is_mask, np.roll(self._is_mask, 1)
        # Masks at a place that holds one secret are that secret's. A lone _ or ? is no sign.
        is_replaced = count_in(self._is_mask & ~new.is_letter & follows_mask, start, end) > 0
        is_replaced &= np.bincount(start)[start] == 1
        word = owners(edges, b)
        before, after = b - edges[word], edges[word + 1] - b_end
        depth = np.minimum(before, after)
        in_hash = (before + after >= _HASH_SIZE) & (depth > 0) & (depth < _HASH_SIZE)
        is_between: Bools = (
            ~(is_replaced[secret] | in_hash)
            & (runs.flagged(self._old.points[runs.old] == new.points[runs.new]) > 0)
            & (self._letters(self._start[secret], a_end - 1) > 0)
            & (self._letters(a + 1, self._end[secret]) > 0)
            & (count_in(is_surrogate, start[secret], b_end - 1) > 0)
            & (count_in(is_surrogate, b + 1, end[secret]) > 0)
        )
        return is_between

    def _moved(self) -> Bools:
        """The words of secrets that the output has gained anywhere, their letters in any order.

        A secret that has only a placeholder in its place was not moved, whatever else was written.
        """
        found, original, output = self._found, self._original, self._found.output.visible
        shows = np.zeros(len(original), bool)
        if not found.is_rewrite.any():
            return shows
        marked = Characters(output)
        first, stop = self._between(found.pairs)
        start, end = output.edges[first], output.edges[stop]
        is_replaced = count_in(marked.are(MASKS.__contains__), start, end) > 0
        is_replaced &= count_in(marked.is_letter, start, end) == 0
        paired = np.append(-1, found.pairs[0])
        is_replaced &= np.isin(self._first - 1, paired) & np.isin(self._stop, paired)
        gained = np.flatnonzero(found.is_rewrite)
        known = _spellings(output, marked, output.edges[gained], output.edges[gained + 1])

        def is_gained(start: Ints, end: Ints) -> Bools:
            return np.isin(_spellings(original, self._old, start, end), known)

        is_word = self._old.is_letter[original.edges[:-1]]
        stop = np.where(is_replaced, self._first, self._stop)
        words, secret = _chosen(is_word, self._first, stop)
        start, end = original.edges[words], original.edges[words + 1]
        is_moved = is_gained(start, end)
        is_whole = np.bincount(secret, ~is_moved, len(self._first)) == 0
        is_whole |= is_gained(self._start, self._end)
        # Initials and short numbers recur by chance, but any character of Chinese is a word.
        least = np.where(
            self._old.are(str.isdecimal)[start], BEYOND_CHANCE, 1 + original.is_letter[start]
        )
        moved = is_whole[secret] | is_moved & (end - start >= least)
        shows[ranges(start[moved], (end - start)[moved])] = True
        return shows


def _chosen(flags: Bools, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """The places in some ranges at which a flag is set, and the range of each."""
    places, owner = ranges(start, end - start), np.repeat(np.arange(len(start)), end - start)
    return places[flags[places]], owner[flags[places]]


def _equal_pairs(keys: Ints, cut: int) -> tuple[Ints, Ints]:
    """Indices of equal keys before and after the cut, with consecutive pairs in a row."""
    order = np.argsort(keys[cut:], kind="stable")
    low, high = (np.searchsorted(keys[cut:][order], keys[:cut], side) for side in ("left", "right"))
    left, right = np.repeat(np.arange(cut), high - low), order[ranges(low, high - low)]
    along = np.argsort(left - right, kind="stable")
    return left[along], right[along]


def _spellings(visible: VisibleText, characters: Characters, start: Ints, end: Ints) -> Ints:
    """For each stretch, a hash of its document and of its letters and digits in any order."""
    mixed = visible.codes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    before = np.append(
        np.uint64(0), np.cumsum((mixed >> np.uint64(20)) ** 2 * characters.is_letter)
    )
    return before[end] - before[start] + owners(visible.bounds, start).astype(np.uint64)
