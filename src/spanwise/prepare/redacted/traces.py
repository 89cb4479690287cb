"""What is left of secrets in a redactor's own text: in surrogates, placeholders and rewrites.

Each secret is compared with what the redactor wrote at its place. Most runs of characters that the
two share are chance. A run "tells" if it is too long for that, or stands where a remnant would.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from string import hexdigits
from typing import NamedTuple
from zlib import crc32

import numpy as np

from spanwise.core.arrays import Bools, Ints, code_points, owners, pack, ranges
from spanwise.prepare.changed.visible import Stretches
from spanwise.prepare.redacted.placeholders import IN_DOUBT, MASKS, Numbering, NumberUse
from spanwise.prepare.redacted.survivors import Survivors
from spanwise.prepare.redacted.texts import Text, count_in

_BEYOND_CHANCE = 4
"""So many equal letters or digits in a row are taken for a copy wherever they stand."""
_SLACK = 8
"""How many words a secret's place may lie from where short runs of equal words put it."""
_HASH_SIZE = 32
_COMPARED_AT_ONCE = 2**24
_WORD_AND_NUMBER = re.compile(r"(?<![^\W\d])([^\W\d]+)\W{0,3}(\d{1,18})")


class Output(Text):
    """The outputs as they are written, and what each of their characters is part of."""

    def __init__(self, texts: Sequence[str], found: Survivors, secrets: Stretches) -> None:
        super().__init__(texts)
        self._found, marked = found, found.output
        marks = code_points(marked.text)[self.place]
        self.in_placeholder, self.in_doubt = marks != self.points, marks == ord(IN_DOUBT)
        self.is_mask = self.are(MASKS.__contains__) | self.in_placeholder
        self.is_digit = self.are(str.isdecimal)
        words = self.edges[:-1], self.edges[1:]
        is_hex = count_in(~self.are(hexdigits.__contains__), *words) == 0
        is_hash = is_hex & (count_in(~self.is_digit, *words) > 0)
        self.in_hash = np.append(self.by_character(is_hash), False)
        # The number of [AGE47] is a word of its own, unlike the digits of a hash.
        around_numbers = _ends_of_runs(self.is_digit & self.in_placeholder) & ~self.in_hash
        self.is_boundary = self.is_edge | _ends_of_runs(self.in_placeholder) | around_numbers
        """For each place between characters, whether a word or a placeholder starts or ends."""
        self.is_own = self.in_placeholder.copy()
        """Which letters and digits the redactor wrote itself, and so may hold a remnant."""
        rewrites = marked.place[marked.by_character(found.is_rewrite)]
        self.is_own[np.searchsorted(self.place, rewrites)] = True
        self.is_own &= self.is_alnum
        self.is_counter = np.zeros(len(self), bool)
        """Which digits only count placeholders. See `note_counters`."""
        has_numbers = (self.in_placeholder & self.is_digit).any()
        self._uses = self._numbers_by_kind(secrets) if has_numbers else {}

    def _numbers(self) -> Iterator[tuple[str, range, str]]:
        """Each number that follows a word in a placeholder: that word, its place and its digits."""
        marked, is_boundary = self._found.output.text, self.is_boundary
        for match in _WORD_AND_NUMBER.finditer(self.text):
            start, end = self.place.searchsorted(match.span(2)).tolist()
            if self.in_placeholder[start] and is_boundary[start] and is_boundary[end]:
                # A remnant may stand before the placeholder, and is not marked.
                letters = zip(match[1], marked[slice(*match.span(1))], strict=True)
                kind = "".join(letter for letter, mark in letters if letter != mark)
                yield kind, range(start, end), self.string[start:end]

    def _numbers_by_kind(self, secrets: Stretches) -> dict[str, list[NumberUse]]:
        """Set each number beside what the original has between the same two anchors."""
        original, marked, anchors = self._found.original, self._found.output, self._found.anchors
        gap_starts, gap_ends = [0, *(anchors.original + 1).tolist()], anchors.original.tolist()
        anchor_offsets = marked.place[marked.edges[anchors.output]]
        in_gap: defaultdict[int, list[str]] = defaultdict(list)
        for start, end in sorted({*zip(secrets.start.tolist(), secrets.end.tolist(), strict=True)}):
            stop_word = bisect_left(original.word_starts, end)
            in_gap[bisect_left(gap_ends, stop_word)].append(original.string[start:end])

        def gap_of(number: tuple[str, range, str]) -> int:
            _, characters, _ = number
            return int(anchor_offsets.searchsorted(self.place[characters.start]))

        uses, latest = defaultdict(list), Counter[tuple[int, str | None]]()
        for gap, group in groupby(self._numbers(), gap_of):
            replaced = original.string[original.characters(gap_starts[gap], gap_ends[gap])]
            replaced_digits, numbers = "".join(filter(str.isdecimal, replaced)), list(group)
            checksums = list(map(_checksum, in_gap[gap]))
            if len(checksums) != len(numbers):  # Which number stands for which secret is unknown.
                of_gap = _checksum(replaced)
                checksums = [of_gap + turn for turn in range(len(numbers))]
            for (kind, characters, digits), secret in zip(numbers, checksums, strict=True):
                # Zeros may be padding or rounding, as in [AGE 90].
                is_foreign = (digits.strip("0") or "0") not in replaced_digits
                document, number = int(owners(self.bounds, characters.start)), int(digits)
                is_next = number - 1 in (latest[document, kind], latest[document, None])
                latest[document, kind] = latest[document, None] = number
                use = NumberUse(characters, document, number, is_foreign, is_next, secret)
                uses[kind].append(use)
        return uses

    def numberings(self) -> dict[str, Numbering]:
        """What these outputs show of the numbers in each kind of placeholder."""
        return {kind: Numbering.of(uses) for kind, uses in self._uses.items()}

    def note_counters(self, numberings: Mapping[str, Numbering]) -> None:
        """Mark the digits of counters. Those that an unbroken one needs cannot hold a remnant."""
        some_kind_counts = any(each.is_counter for each in numberings.values())
        for kind, uses in self._uses.items():
            numbering = numberings[kind]
            # Every IBAN may have a 1, but IBAN_1 counts if it keeps step as other kinds do.
            keeps_step = some_kind_counts and numbering.in_step == numbering.uses
            digits = [at for use in uses for at in use.characters]
            self.is_counter[digits] = numbering.is_counter or keeps_step
            self.is_own[digits] = not numbering.is_unbroken
            spare = [at for use in numbering.not_needed(uses) for at in use.characters]
            self.is_own[spare] |= self.in_doubt[spare]


class _Runs(NamedTuple):
    """Runs of letters and digits that a secret shares with the output at its place."""

    secret: Ints
    start: Ints
    end: Ints
    output_start: Ints
    output_end: Ints
    size: Ints
    characters: Ints
    """Those of the originals, for all runs end to end."""
    digits: Ints
    """How many of a run's characters are digits."""
    identical: Ints
    """How many of them keep their case and accents."""


class _Signs(NamedTuple):
    """What speaks for each run being a remnant."""

    is_long: Bools
    fills_output_word: Bools
    is_word: Bools
    """It is a whole word in the original too."""
    ends_secret: Bools
    is_at_edge: Bools
    """It begins or ends the secret, or it has several characters and begins or ends a word."""
    is_number: Bools
    """It begins with a digit that is no part of a hash."""
    before_mask: Bools
    after_mask: Bools


class Traces:
    """Finds the characters of secrets that show in what the redactor wrote."""

    def __init__(self, found: Survivors, output: Output, secrets: Stretches) -> None:
        self._found, self._original, self._output = found, found.original, output
        edges = self._original.edges
        # A secret is taken with all of each word that it touches.
        self._first_word = owners(edges, secrets.start)
        self._stop_word = np.searchsorted(edges, secrets.end)
        self._start, self._end = edges[self._first_word], edges[self._stop_word]

    def showing(self) -> tuple[Bools, Bools]:
        """Which characters of the originals may be in the redactor's text, and which surely are.

        Only a long secret that stands whole and alone at its place is beyond chance.
        """
        shows = self._showing_in_place()
        gap = np.searchsorted(self._found.anchors.original, self._first_word)
        is_alone = np.bincount(gap)[gap] == 1
        size = self._letters(self._start, self._end)
        is_whole = count_in(shows, self._start, self._end) == size
        is_sure = is_whole & is_alone & (size > _BEYOND_CHANCE)
        surely = self._original.flags(self._start[is_sure], self._end[is_sure])
        return shows | self._showing_in_rewrites(), surely

    def _showing_in_place(self) -> Bools:
        """The characters of secrets that lie in runs which tell."""
        original, output = self._original, self._output
        start, end = self._places(_SLACK)
        may_be_hidden = count_in(original.is_alnum & ~self._found.certain, self._start, self._end)
        secrets = np.flatnonzero((may_be_hidden > 0) & (count_in(output.is_own, start, end) > 0))
        comparisons = ((self._end - self._start) * (end - start))[secrets]
        cuts = np.flatnonzero(np.diff(np.cumsum(comparisons) // _COMPARED_AT_ONCE)) + 1
        shows = np.zeros(len(original), bool)
        for some in filter(len, np.split(secrets, cuts)):
            runs = self._shared_runs(some, start[some], end[some])
            tells = self._tell(runs)
            is_without_trace = np.bincount(runs.secret, tells)[runs.secret] == 0
            tells |= is_without_trace & self._may_lie_between_surrogates(runs)
            shows[runs.characters[np.repeat(tells, runs.size)]] = True
        return shows

    def _letters(self, start: Ints, end: Ints) -> Ints:
        """How many letters and digits the originals have in each range."""
        return count_in(self._original.is_alnum, start, end)

    def _places(self, slack: int) -> tuple[Ints, Ints]:
        """Each secret's place among the output's characters, with `slack` words around it."""
        found, secrets = self._found, (self._first_word, self._stop_word)
        first, stop = found.anchors.in_output(*secrets)
        likely_first, likely_stop = found.pairs.in_output(*secrets)
        words = [np.maximum(first, likely_first - slack), np.minimum(stop, likely_stop + slack)]
        offsets = found.output.place[found.output.edges[words]]
        start, end = np.searchsorted(self._output.place, offsets)
        return start, end

    def _shared_runs(self, secrets: Ints, start: Ints, end: Ints) -> _Runs:
        """The runs that these secrets share with the output, each between its `start` and `end`.

        A run may pass over the separators of a secret, but stays within one word of the output.
        """
        original, output = self._original, self._output
        # A word on either side is compared too, since the output may have joined it to a remnant.
        words = np.stack([self._first_word[secrets] - 1, self._stop_word[secrets] + 1]).clip(0)
        old, old_secret = _flagged_in(original.is_alnum, *original.edges[words])
        new, new_secret = _flagged_in(output.is_own, start, end)
        codes = np.append(original.codes[old], output.codes[new])
        keys = pack(np.append(old_secret, new_secret), codes)
        left, right = _equal_pairs(keys[: len(old)], keys[len(old) :])
        # From here on, there is an item for each pair of equal characters.
        old, new, secret = old[left], new[right], secrets[old_secret[left]]
        goes_on = (np.diff(left) == 1) & (np.diff(right) == 1) & (np.diff(secret) == 0)
        opens_run = output.is_boundary[new]
        opens_run[:1] = True
        opens_run[1:] |= ~goes_on
        first = np.flatnonzero(opens_run)
        size = np.diff(first, append=len(old))
        stop = first + size
        return _Runs(
            secret=secret[first],
            start=old[first],
            end=old[stop - 1] + 1,
            output_start=new[first],
            output_end=new[stop - 1] + 1,
            size=size,
            characters=old,
            digits=count_in(output.is_digit[new], first, stop),
            identical=count_in(original.points[old] == output.points[new], first, stop),
        )

    def _signs(self, runs: _Runs) -> _Signs:
        """Look at where each run stands in its secret, and in the output."""
        original, output, found = self._original, self._output, self._found
        secret, start, end, output_start, output_end = runs[:5]
        begins_words = original.is_edge[start] & output.is_boundary[output_start]
        ends_words = original.is_edge[end] & output.is_boundary[output_end]
        is_number = output.is_digit[output_start] & ~output.in_hash[output_start]

        # A remnant at a secret's edge joins on to the text beside it, unless that is lost too.
        # A number need not, as in [AGE 40s].
        is_lost = (original.is_alnum & ~found.possible) | found.is_secret
        same_before = original.codes[start - 1] == output.codes[output_start - 1]
        same_after = original.codes[end] == output.codes[output_end]
        is_first = self._letters(self._start[secret], start) == 0
        is_last = self._letters(end, self._end[secret]) == 0
        begins_secret = begins_words & is_first & (same_before | is_lost[start - 1] | is_number)
        ends_secret = ends_words & is_last & (same_after | is_lost[end])
        is_affix = (begins_words | ends_words) & (runs.size > 1)
        return _Signs(
            is_long=runs.size >= _BEYOND_CHANCE,
            fills_output_word=output.is_boundary[output_start] & output.is_boundary[output_end],
            is_word=begins_words & ends_words,
            ends_secret=ends_secret,
            is_at_edge=begins_secret | ends_secret | is_affix,
            is_number=is_number,
            before_mask=output.is_mask[output_end] & ~output.after_space[output_end],
            after_mask=output.is_mask[output_start - 1] & ~output.after_space[output_start],
        )

    def _tell(self, runs: _Runs) -> Bools:
        """Which runs stand where the remnant of a secret would, or are too long for chance."""
        signs = self._signs(runs)
        touches_mask = signs.before_mask | signs.after_mask
        in_surrogate = signs.is_long | signs.fills_output_word | signs.is_at_edge | touches_mask
        is_in_placeholder = self._output.in_placeholder[runs.output_start]
        tells = np.where(is_in_placeholder, self._tell_in_placeholder(runs, signs), in_surrogate)
        is_beside = (runs.end <= self._start[runs.secret]) | (runs.start >= self._end[runs.secret])
        return tells & ~is_beside

    def _tell_in_placeholder(self, runs: _Runs, signs: _Signs) -> Bools:
        """Which runs tell even in a placeholder, whose words and counters are mostly its own."""
        output, secret, start, end = self._output, runs.secret, runs.output_start, runs.output_end
        is_counter, has_digit = output.is_counter[start], runs.digits > 0

        # [NAME: PER WARD] for Per Ward, although placeholders have both words.
        in_whole_words = np.bincount(secret, np.where(signs.is_word, runs.size, 0))[secret]
        secret_size = self._letters(self._start[secret], self._end[secret])
        spells_secret = signs.is_word & (in_whole_words >= secret_size)

        # [NAME Ward] for Ana Ward, but neither [NAME WARD] nor STREET_ADDRESS for a Street.
        is_joined = (output.points[start - 1] == ord("_")) | (output.points[end] == ord("_"))
        is_copied_word = signs.is_word & (runs.identical == runs.size) & ~is_joined & ~is_counter

        # [AGE 93], [CARD 4821], or a key that looks like a hash.
        stands_out = signs.fills_output_word | signs.is_at_edge
        is_copied_number = signs.is_number & stands_out & ~is_counter
        is_long_number = signs.fills_output_word & (runs.digits > 2)
        is_long_code = has_digit & (runs.size >= 2 * _BEYOND_CHANCE)

        # [NAME AHOLM], or the 4 of TEL_34, which may be the secret's last digit.
        is_cut_by_mask = signs.before_mask & output.is_boundary[end]
        may_end_number = has_digit & (signs.ends_secret | is_cut_by_mask)
        is_doubtful = output.in_doubt[end - 1] & (signs.is_long | may_end_number)

        tells_as_number = is_copied_number | is_long_number | is_long_code
        tells: Bools = spells_secret | is_copied_word | tells_as_number | is_doubtful
        return tells

    def _may_lie_between_surrogates(self, runs: _Runs) -> Bools:
        """Which runs have a character that a detector may have left between two of its spans.

        Both the secret and the redactor's text must then go on at either side of that character.
        """
        output, (place_start, place_end) = self._output, self._places(0)
        secret, start, end, output_start, output_end = runs[:5]
        is_surrogate = output.is_own & ~output.is_mask
        is_inside = (
            (self._letters(self._start[secret], end - 1) > 0)
            & (self._letters(start + 1, self._end[secret]) > 0)
            & (count_in(is_surrogate, place_start[secret], output_end - 1) > 0)
            & (count_in(is_surrogate, output_start + 1, place_end[secret]) > 0)
        )

        # Masks at a place that holds one secret are that secret's. A lone _ or ? is no mask.
        continues_mask = output.is_mask & ~output.is_alnum & np.roll(output.is_mask, 1)
        is_alone = np.bincount(place_start)[place_start] == 1
        is_masked = is_alone & (count_in(continues_mask, place_start, place_end) > 0)

        # A word as long as a hash can have a remnant only at its end, or after a whole hash.
        word = owners(output.edges, output_start)
        before, after = output_start - output.edges[word], output.edges[word + 1] - output_end
        depth = np.minimum(before, after)
        is_in_hash = (before + after >= _HASH_SIZE) & (depth > 0) & (depth < _HASH_SIZE)

        is_between: Bools = is_inside & (runs.identical > 0) & ~is_masked[secret] & ~is_in_hash
        return is_between

    def _showing_in_rewrites(self) -> Bools:
        """The words of secrets that the output has gained anywhere, their letters in any order."""
        found, original, marked = self._found, self._original, self._found.output
        rewrites = np.flatnonzero(found.is_rewrite)
        if not len(rewrites):
            return np.zeros(len(original), bool)
        gained = _anagram_keys(marked, marked.edges[rewrites], marked.edges[rewrites + 1])

        def is_gained(start: Ints, end: Ints) -> Bools:
            return np.isin(_anagram_keys(original, start, end), gained)

        # A secret with only a mask in its place was not moved, whatever else was written.
        stop_word = np.where(self._have_only_masks(), self._first_word, self._stop_word)
        is_word = original.is_alnum[original.edges[:-1]]
        words, secret = _flagged_in(is_word, self._first_word, stop_word)
        start, end = original.edges[words], original.edges[words + 1]
        is_moved = is_gained(start, end)
        has_every_word = np.bincount(secret, ~is_moved, len(stop_word)) == 0
        is_wholly_moved = has_every_word | is_gained(self._start, self._end)
        # Initials and short numbers recur by chance, but any character of Chinese is a word.
        least_size = np.where(original.is_letter[start], 2, 1)
        least_size[original.are(str.isdecimal)[start]] = _BEYOND_CHANCE
        shows = is_wholly_moved[secret] | (is_moved & (end - start >= least_size))
        return original.flags(start[shows], end[shows])

    def _have_only_masks(self) -> Bools:
        """Which secrets kept the word on either side, and have masks but no letter in between."""
        marked, pairs = self._found.output, self._found.pairs
        first, stop = pairs.in_output(self._first_word, self._stop_word)
        place = marked.edges[first], marked.edges[stop]
        has_mask = count_in(marked.are(MASKS.__contains__), *place) > 0
        has_letter = count_in(marked.is_alnum, *place) > 0
        kept = np.append(-1, pairs.original)
        has_neighbours = np.isin(self._first_word - 1, kept) & np.isin(self._stop_word, kept)
        return has_neighbours & has_mask & ~has_letter


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _ends_of_runs(flags: Bools) -> Bools:
    """For each place between items, whether a run of flags starts or ends there."""
    return np.diff(flags, prepend=False, append=False)


def _flagged_in(flags: Bools, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """The places in some ranges at which a flag is set, and the range of each."""
    places, owner = ranges(start, end - start), np.repeat(np.arange(len(start)), end - start)
    return places[flags[places]], owner[flags[places]]


def _equal_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """All pairs of indices with equal values, ordered so that (i + 1, j + 1) follows (i, j)."""
    order = np.argsort(right, kind="stable")
    first, stop = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    in_left = np.repeat(np.arange(len(left)), stop - first)
    in_right = order[ranges(first, stop - first)]
    by_diagonal = np.argsort(in_left - in_right, kind="stable")
    return in_left[by_diagonal], in_right[by_diagonal]


def _anagram_keys(text: Text, start: Ints, end: Ints) -> Ints:
    """For each range, a hash of its document and of its letters and digits in any order."""
    mixed = text.codes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.where(text.is_alnum, (mixed >> np.uint64(20)) ** 2, np.uint64(0))
    before = np.append(np.uint64(0), np.cumsum(hashes))
    return before[end] - before[start] + owners(text.bounds, start).astype(np.uint64)
