"""What is left of secrets in a redactor's own text: in surrogates, placeholders and rewrites."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, owners, pack, ranges
from spanwise.prepare.changed.visible import Stretches, VisibleText
from spanwise.prepare.redacted.placeholders import IN_DOUBT, MASKS
from spanwise.prepare.redacted.survivors import Survivors

BEYOND_CHANCE = 4
"""So many equal letters or digits in a row are taken for a copy wherever they stand."""
_SLACK = 8
"""How many words a secret's place may lie from where short runs of equal words put it."""
_HASH_SIZE = 32
_COMPARED_AT_ONCE = 2**24
_LETTER, _LOWER, _UPPER, _DIGIT, _ACCENTED, _MASK, _NOT_HEX = (1 << bit for bit in range(7))


class Characters:
    """The characters of a `VisibleText` as they are written, and the kinds that each is of."""

    def __init__(self, visible: VisibleText) -> None:
        self.points = code_points(visible.text)[visible.place]
        table = np.zeros(int(self.points.max()) + 1, np.uint8)
        table[self.points] = 1
        used = np.flatnonzero(table).tolist()
        table[used] = [_kinds(chr(point)) for point in used]
        self._kinds = table[self.points]
        self.is_letter = self.are(_LETTER)
        """Digits too."""

    def are(self, kind: int) -> Bools:
        return self._kinds & kind > 0


def _kinds(character: str) -> int:
    tests = {
        _LETTER: character.isalnum(),
        _LOWER: character.islower(),
        _UPPER: character.isupper(),
        _DIGIT: character.isdecimal(),
        _ACCENTED: "À" <= character <= "ɏ" or "Ḁ" <= character <= "ỿ",
        _MASK: character in MASKS,
        _NOT_HEX: character.isalpha() and character not in "abcdefABCDEF",
    }
    return sum(kind for kind, holds in tests.items() if holds)


def count_in(flags: Bools, start: Ints, end: Ints) -> Ints:
    """How many flags are set in each range."""
    before = bounds_of(flags)
    return before[end] - before[start]


class _Runs(NamedTuple):
    """Equal characters of the originals and the outputs; then each run's first, size and secret."""

    old: Ints
    new: Ints
    first: Ints
    size: Ints
    secret: Ints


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
        not_hex = count_in(self._new.are(_NOT_HEX), written.edges[:-1], written.edges[1:])
        self._may_be_hash = np.append(np.repeat(not_hex == 0, np.diff(written.edges)), False)
        # The number of [AGE47] is a word of its own, unlike the digits of a hash.
        is_digit = self._new.are(_DIGIT) & self._in_placeholder
        self._is_edge |= np.diff(is_digit, prepend=False, append=False) & ~self._may_be_hash
        self._is_own = self._in_placeholder.copy()
        """For each character of the output, whether the redactor wrote it."""
        rewrites = np.repeat(found.is_rewrite, np.diff(found.output.visible.edges))
        self._is_own[np.searchsorted(written.place, found.output.visible.place[rewrites])] = True
        self._is_own &= self._new.is_letter

    def showing(self) -> tuple[Bools, Bools]:
        """Which characters of the originals may be in the redactor's text, and which surely are.

        Only a long secret that stands whole and alone at its place is beyond chance.
        """
        shows, is_plain = np.zeros((2, len(self._original)), bool)
        start, end = self._places(_SLACK)
        hidden = count_in(self._old.is_letter & ~self._found.certain, self._start, self._end)
        secrets = np.flatnonzero((hidden > 0) & (count_in(self._is_own, start, end) > 0))
        work = np.cumsum(((self._end - self._start) * (end - start))[secrets]) // _COMPARED_AT_ONCE
        for some in np.split(secrets, np.flatnonzero(np.diff(work)) + 1) if len(secrets) else ():
            runs = self._shared(some, start[some], end[some])
            tells = self._is_telling(runs)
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
        return np.append(0, y + 1)[np.searchsorted(x, self._first)], y[
            np.searchsorted(x, self._stop)
        ]

    def _places(self, slack: int) -> tuple[Ints, Ints]:
        """Each secret's place among the characters of `written`."""
        found = self._found
        (first, stop), (likely_first, likely_stop) = map(
            self._between, (found.anchors, found.pairs)
        )
        first, stop = (
            np.maximum(first, likely_first - slack),
            np.minimum(stop, likely_stop + slack),
        )
        start, end = found.output.visible.place[found.output.visible.edges[[first, stop]]]
        return np.searchsorted(self._written.place, start), np.searchsorted(
            self._written.place, end
        )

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

    def _is_telling(self, runs: _Runs) -> Bools:
        """Which runs stand where the remnant of a secret would, or are too long for chance."""
        original, written, old, new = self._original, self._written, self._old, self._new
        size, secret, last = runs.size, runs.secret, runs.first + runs.size - 1
        a, a_end = runs.old[runs.first], runs.old[last] + 1
        b, b_end = runs.new[runs.first], runs.new[last] + 1

        def count(flags: Bools) -> Ints:
            return count_in(flags, runs.first, last + 1)

        def letters(start: Ints, end: Ints) -> Ints:
            return count_in(old.is_letter, start, end)

        is_long, is_output_word = size >= BEYOND_CHANCE, self._is_edge[b] & self._is_edge[b_end]
        begins_words = original.is_edge[a] & self._is_edge[b]
        ends_words = original.is_edge[a_end] & self._is_edge[b_end]
        is_last = letters(a_end, self._end[secret]) == 0
        # A remnant at a secret's edge joins on to the text beside it, if that was kept.
        is_lost = old.is_letter & ~self._found.possible | self._found.is_secret
        joins_before = (original.codes[a - 1] == written.codes[b - 1]) | is_lost[a - 1]
        joins_after = (original.codes[a_end] == written.codes[b_end]) | is_lost[a_end]
        joins_before |= new.are(_DIGIT)[b] & ~self._may_be_hash[b]  # As in [AGE 40s].
        is_first = letters(self._start[secret], a) == 0
        begins_secret = begins_words & is_first & joins_before
        ends_secret = ends_words & is_last & joins_after
        is_same = old.points[runs.old] == new.points[runs.new]

        # Signs of a cut word: a mask beside it, a letter such as ğ, or a capital inside it.
        is_mask = new.are(_MASK) | self._in_placeholder
        is_at_cut = (
            is_mask[b - 1] & ~written.after_space[b]
            | is_mask[b_end] & ~written.after_space[b_end]
            | (count(is_same & old.are(_ACCENTED)[runs.old]) > 0)
            | new.are(_LOWER)[b_end - 1] & new.are(_UPPER)[b_end] & ~self._is_edge[b_end]
        )
        is_at_edge = begins_secret | ends_secret | (begins_words | ends_words) & (size > 1)
        word = owners(written.edges, b)
        word_start, word_end = written.edges[word], written.edges[word + 1]
        is_initial = np.zeros(len(new.points), bool)
        is_initial[b[original.is_edge[a] & new.are(_UPPER)[b]]] = True
        in_initials = count_in(is_initial, word_start, word_end) == word_end - word_start
        in_surrogate = is_long | is_output_word | is_at_edge | is_at_cut | in_initials

        # The words of a placeholder, and its number, as in STREET_ADDRESS_2, are mostly its own.
        is_word = is_output_word & begins_words & ends_words
        whole = letters(self._start[secret], self._end[secret])
        is_whole_secret = is_word & (np.bincount(secret, size * is_word)[secret] >= whole)
        is_free = (new.points[b - 1] != ord("_")) & (new.points[b_end] != ord("_"))
        digits = count(old.are(_DIGIT)[runs.old])
        in_placeholder = (
            is_whole_secret
            | is_word & is_free & (count(is_same) == size)
            | is_output_word & (digits + (is_last & is_free) > 2)
            | (size >= 2 * BEYOND_CHANCE) & (digits > 0)
            | self._in_doubt[b_end - 1] & (is_long | ends_secret & (digits > 0))
        )
        is_of_secret = (a < self._end[secret]) & (a_end > self._start[secret])
        return np.where(self._in_placeholder[b], in_placeholder, in_surrogate) & is_of_secret

    def _may_be_between(self, runs: _Runs) -> Bools:
        """Which runs may be left from the middle of a secret, with a surrogate on either side."""
        edges, written, new, secret = self._original.edges, self._written, self._new, runs.secret
        last = runs.first + runs.size - 1
        a, a_end = runs.old[runs.first], runs.old[last] + 1
        b, b_end = runs.new[runs.first], runs.new[last] + 1
        is_same = self._old.points[runs.old] == new.points[runs.new]
        is_mask = new.are(_MASK) | self._in_placeholder
        is_surrogate, (start, end) = self._is_own & ~is_mask, self._places(0)
        is_replaced = count_in(is_mask & ~new.is_letter, start, end) > 0
        is_replaced &= np.bincount(start)[start] == 1

        own, word = owners(edges, a), owners(written.edges, b)
        before, after = b - written.edges[word], written.edges[word + 1] - b_end
        depth = np.minimum(before, after)
        in_hash = (before + after >= _HASH_SIZE) & (depth > 0) & (depth < _HASH_SIZE)
        # No surrogate begins within a name, unless it keeps the shape of what it replaces.
        in_name = new.are(_UPPER)[b - before] & new.are(_LOWER)[b_end] & (after > 0)
        keeps_shape = (before == a - edges[own]) & (after == edges[own + 1] - a_end)
        is_between: Bools = (
            ~(is_replaced[secret] | is_mask[b] | in_hash | in_name & ~keeps_shape)
            & (count_in(is_same, runs.first, last + 1) > 0)
            & (count_in(self._old.is_letter, self._start[secret], a) > 0)
            & (count_in(self._old.is_letter, a_end, self._end[secret]) > 0)
            & (count_in(is_surrogate, start[secret], b) > 0)
            & (count_in(is_surrogate, b_end, end[secret]) > 0)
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
        is_replaced = count_in(marked.are(_MASK), start, end) > 0
        is_replaced &= count_in(marked.is_letter, start, end) == 0
        is_replaced &= np.isin(self._first - 1, np.append(-1, found.pairs[0])) & np.isin(
            self._stop, found.pairs[0]
        )
        gained = np.flatnonzero(found.is_rewrite)
        known = _spellings(output, marked, output.edges[gained], output.edges[gained + 1])

        def is_gained(start: Ints, end: Ints) -> Bools:
            return np.isin(_spellings(original, self._old, start, end), known)

        is_word = self._old.is_letter[original.edges[:-1]]
        words, secret = _chosen(
            is_word, self._first, np.where(is_replaced, self._first, self._stop)
        )
        start, end = original.edges[words], original.edges[words + 1]
        is_moved = is_gained(start, end)
        is_whole = np.bincount(secret, ~is_moved, len(self._first)) == 0
        is_whole |= is_gained(self._start, self._end)
        # Initials and short numbers recur by chance, but any character of Chinese is a word.
        least = np.where(self._old.are(_DIGIT)[start], BEYOND_CHANCE, 1 + original.is_letter[start])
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
