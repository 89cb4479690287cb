"""Placing entities that were given as strings in their text."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise
from string import punctuation

import numpy as np

from spanwise.core.arrays import Bools, Ints, objects, run_starts
from spanwise.core.attributes import WRITTEN
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import UNLOCATED, Spans
from spanwise.core.text import without_accents
from spanwise.prepare.units import as_text

Place = tuple[int, int]
Atoms = tuple[str, ...]

_AS_VALUES = "To compare values wherever they stand, use score, errors or compare with --mode set."
_NOWHERE = (UNLOCATED, UNLOCATED)
_IN_DOUBT = -2
_WORD_EDGES = " " + punctuation.replace("_", "")
_LONGEST_PLAIN = 5000
"""In a longer text, one search for all strings is quicker than one for each."""
_FUZZY_EDITS = 0.2
"""The edits that --locate fuzzy allows, as a share of the string's length."""
_MARKS: dict[int, int | str] = {
    **dict.fromkeys(map(ord, '"`´‘’‚‛“”„‟′″«»‹›'), "'"),
    **dict.fromkeys(map(ord, "‐‑‒–—―−"), "-"),
    **str.maketrans("øØłŁđĐıİ", "oOlLdDiI"),
}
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Yi; and Hangul, whose particles join the name.
_SPACELESS = (
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af"
)


def locate_strings(
    corpus: Corpus, occurrences: str, side: Side, as_values: bool = False, locate: str = "exact"
) -> Corpus:
    """Give each span without offsets its place; with "all", every place of its string.

    A string that is not in the text keeps `UNLOCATED` and can never be paired. Unless they
    are scored `as_values`, strings need a text, and gold's must be in it.
    """
    spans = corpus.spans
    # A faulty prediction that was waived has neither a place nor a string.
    is_string = ~spans.located & spans.column("stated_text").astype(bool)
    if not is_string.any():
        return corpus
    if as_values and corpus.texts is None:
        return corpus.with_spans(replace(spans, unpairable=spans.column("unpairable") | is_string))
    start, end, searched = _plain_places(corpus, is_string, occurrences, locate)
    owner = np.arange(len(spans))
    if len(searched):
        places, inexact = _places_by_document(corpus, searched, is_string, occurrences, locate)
        counts = np.ones(len(spans), np.int64)
        counts[searched] = list(map(len, places))
        owner = np.repeat(owner, counts)
        start, end, rows = start[owner], end[owner], np.isin(owner, searched)
        start[rows], end[rows] = np.array(list(chain.from_iterable(places)), np.int64).T
        if side == "pred":
            corpus = corpus.noting(_inexact_notice(corpus, inexact, locate))
    lost = (start == UNLOCATED) & is_string[owner]
    spans = spans.take(owner)
    spans = replace(spans, start=start, end=end, unpairable=spans.column("unpairable") | lost)
    spans = _with_spellings(corpus, spans, is_string[owner] & ~lost) if as_values else spans
    how = "at every occurrence" if occurrences == "all" else "in the order listed"
    summary = f"{how_many('string')} without offsets{IN_SIDE[side]} {IS} located in the text {how}."
    located = Notice("strings_located", int(is_string.sum() - lost.sum()), summary)
    corpus = corpus.with_spans(spans, located)
    if side == "pred":
        summary = f"{how_many('predicted string')} {IS} not in the text, and counted as spurious."
        return corpus.noting(Notice.of_rows("ungrounded", summary, corpus.quote_span, lost))
    if lost.any() and not as_values:
        row = int(np.argmax(lost))
        raise InputError(
            f"the gold entity {quote(corpus.span_text(row))} has no offsets, and is not in the "
            "text as whole words",
            f"Spell it as the text does, or give its start and end. {_AS_VALUES}",
            corpus.where_span(row),
        )
    return corpus


def with_strings_located(corpus: Corpus, options: Options) -> Corpus:
    """Place the strings of a lone input, as a prediction's are, so that none stops the run."""
    if not (corpus.has_text and corpus.spans.has_unlocated):
        return corpus
    return locate_strings(as_text(corpus), options.occurrences, "pred", locate=options.locate)


def _plain_places(
    corpus: Corpus, is_string: Bools, occurrences: str, locate: str
) -> tuple[Ints, Ints, Ints]:
    """Each string's first occurrence, and the rows of the documents for which that will not do."""
    spans, start = corpus.spans, np.full(len(corpus.spans), _IN_DOUBT)
    end = start.copy()
    if occurrences != "all" and locate != "fuzzy" and corpus.texts is not None:
        texts, strings = objects(corpus.texts)[spans.doc[is_string]], spans.column("stated_text")
        start[is_string] = list(map(_first_occurrence, texts, strings[is_string]))
        end[is_string] = start[is_string] + list(map(len, strings[is_string]))
        end[start < 0] = UNLOCATED
    order = np.lexsort((start, spans.doc))
    in_doubt = start[order] == _IN_DOUBT
    in_doubt[1:] |= (start[order][1:] < end[order][:-1]) & ~run_starts(spans.doc)[1:]
    return start, end, np.flatnonzero(np.isin(spans.doc, spans.doc[in_doubt]))


def _first_occurrence(text: str | None, string: str) -> int:
    """Where a string plainly first stands, `UNLOCATED` if plainly nowhere, or else `_IN_DOUBT`."""
    if text is None or len(text) > _LONGEST_PLAIN or not unicodedata.is_normalized("NFC", text):
        return _IN_DOUBT
    at = text.find(string)
    if at < 0:
        word = string.partition(" ")[0].lower()
        is_absent = (
            text.isascii() and word.isascii() and word.isalnum() and word not in text.lower()
        )
        return UNLOCATED if is_absent else _IN_DOUBT
    end = at + len(string)
    is_whole = text[at - 1 : at] in _WORD_EDGES and text[end : end + 1] in _WORD_EDGES
    # An earlier occurrence may have other whitespace between its words.
    is_first = text.isprintable() and "  " not in text
    return at if is_whole and is_first and string == string.strip() else _IN_DOUBT


def _places_by_document(
    corpus: Corpus, rows: Ints, is_string: Bools, occurrences: str, locate: str
) -> tuple[list[list[Place]], list[int]]:
    """The places of these rows, which are whole documents, and the rows found only inexactly."""
    spans, inexact = corpus.spans.take(rows), []
    entities = list(zip(spans.column("stated_text").tolist(), spans.label.tolist(), strict=True))
    places = [[place] for place in zip(spans.start.tolist(), spans.end.tolist(), strict=True)]
    firsts, are_strings = np.flatnonzero(run_starts(spans.doc)).tolist(), is_string[rows].tolist()
    for first, stop in pairwise([*firsts, len(spans)]):
        if of_strings := [at for at in range(first, stop) if are_strings[at]]:
            taken = [place for [place] in places[first:stop] if place != _NOWHERE]
            if (text := corpus.value("texts", spans.doc[first])) is None:
                raise InputError(
                    "entities are given as strings, and neither side has the text to find them in",
                    f'Give own_places document its "text". {_AS_VALUES}',
                    corpus.where_span(rows[of_strings[0]]),
                )
            listed = [entities[at] for at in of_strings]
            found, respelt = _places_in_text(text, listed, taken, occurrences == "all", locate)
            inexact += [int(rows[of_strings[index]]) for index in respelt]
            for at, own_places in zip(of_strings, found, strict=True):
                places[at] = own_places
    return places, inexact


def _with_spellings(corpus: Corpus, spans: Spans, were_strings: Bools) -> Spans:
    """The spans, with each string that was found in another spelling noted as it was written."""
    rows = np.flatnonzero(were_strings)
    found, given = objects(span_texts(corpus, spans.take(rows))), spans.column("stated_text")
    respelt = rows[found != given[rows]].tolist()
    attributes = spans.column("attributes").copy()
    for row in respelt:
        attributes[row] = {**(attributes[row] or {}), WRITTEN: given[row]}
    return replace(spans, attributes=attributes) if respelt else spans


def _inexact_notice(corpus: Corpus, rows: list[int], locate: str) -> Notice:
    """Tell of strings that the text spells otherwise: that they were found, or could have been."""
    if locate != "exact":
        summary = f"{how_many('string')} {IS} found in the text only by --locate {locate}."
        return Notice.of_rows("strings_respelt", summary, corpus.quote_span, rows)
    summary = f"The text has {how_many('predicted string')} with another case, accents or marks."
    advice = "--locate loose finds them."
    return Notice.of_rows(
        "loose_would_find", summary, corpus.quote_span, rows, advice, level="warning"
    )


def _places_in_text(
    text: str, entities: list[tuple[str, int]], taken: list[Place], everywhere: bool, locate: str
) -> tuple[list[list[Place]], list[int]]:
    """Place each (string, label) in a text. `taken` are the places of spans that had offsets.

    Also return the indices of those that the text has only in another spelling.
    """
    listings: defaultdict[Atoms, list[int]] = defaultdict(list)
    for index, (string, _) in enumerate(entities):
        listings[_atoms(string)].append(index)
    ignores_spelling = everywhere and locate != "exact"
    occurrences, respelt = _search(text, list(listings), locate, ignores_spelling)

    placed = [[_NOWHERE] for _ in entities]
    is_covered = bytearray(len(text))
    # Longer strings go first, so that "York" is not spent on the "New York" that is also listed.
    for atoms in sorted(occurrences, key=len, reverse=True):
        indices, places = listings[atoms], occurrences[atoms]
        if not ignores_spelling:
            # Occurrences that are spaced otherwise, as in tokenised text, count for want of others.
            string, _ = entities[indices[0]]
            exact = [(a, b) for a, b in places if text[a:b].split() == string.split()]
            places = exact if len(exact) >= len(indices) else places
        for start, end in taken:
            is_covered[start:end] = b"\1" * (end - start)
        free = [place for place in places if is_covered.find(0, *place) >= 0]
        nested = [place for place in places if is_covered.find(0, *place) < 0]
        taken = (free or places) if everywhere else sorted((free + nested)[: len(indices)])
        latest_of_label: dict[int, list[Place]] = {}
        for turn, index in enumerate(indices):
            _, label = entities[index]
            if everywhere:
                placed[index] = [] if label in latest_of_label else taken
            elif turn < len(taken):
                placed[index] = [taken[turn]]
            else:  # Listed more often than it occurs: a duplicate, or a second label.
                placed[index] = latest_of_label.get(label, taken[:1])
            latest_of_label[label] = placed[index]
    return placed, sorted(index for atoms in respelt for index in listings[atoms])


def _search(
    text: str, wanted: list[Atoms], locate: str, ignores_spelling: bool
) -> tuple[dict[Atoms, list[Place]], list[Atoms]]:
    """Where each string occurs under `locate`, and which the text has only in another spelling."""
    found = _occurrences(text, wanted)
    if len(found) < len(wanted) and re.search(f"[{_SPACELESS}]", text):
        # Such text is often tokenised by character, its numbers and Latin words too.
        spelt_out = {tuple("".join(atoms)): atoms for atoms in wanted if atoms not in found}
        found |= {spelt_out[key]: places for key, places in _occurrences(text, spelt_out).items()}
    lacking = [atoms for atoms in wanted if atoms not in found]
    near = _near_occurrences(text, wanted if ignores_spelling else lacking, locate == "fuzzy")
    respelt = [atoms for atoms in lacking if atoms in near]
    return found if locate == "exact" else found | near, respelt


def _near_occurrences(text: str, wanted: list[Atoms], fuzzy: bool) -> dict[Atoms, list[Place]]:
    """Where each sequence occurs but for case, accents and marks, or else for a few edits."""
    if not wanted:
        return {}
    keys = {atoms: tuple(filter(None, map(_loosened, atoms))) for atoms in wanted}
    loose = _occurrences(text, filter(None, keys.values()), _loosened)
    found = {atoms: loose[key] for atoms, key in keys.items() if key in loose}
    if fuzzy and len(found) < len(keys):
        matches = list(_atom_pattern().finditer(text))
        words = [_loosened(match[0]) for match in matches]
        runs = cache(
            lambda size: ["".join(words[at : at + size]) for at in range(len(words) - size + 1)]
        )
        for atoms, key in keys.items():
            if atoms not in found and (nearest := _nearest_runs("".join(key), len(key), runs)):
                found[atoms] = [(matches[a].start(), matches[b - 1].end()) for a, b in nearest]
    return found


def _nearest_runs(string: str, size: int, runs: Callable[[int], list[str]]) -> list[Place]:
    """The runs of about `size` atoms that are fewest edits away. A number is never edited."""
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    most, digits = int(len(string) * _FUZZY_EDITS), re.findall(r"\d+", string)
    near = sorted(
        (edits, abs(length - size), start, start + length)
        for length in range(max(size - 2, 1), size + 3)
        for run, edits, start in process.extract(
            string, runs(length), scorer=Levenshtein.distance, score_cutoff=most, limit=None
        )
        if re.findall(r"\d+", run) == digits
    )
    fewest_edits = min((edits for edits, *_ in near), default=0)
    chosen: list[Place] = []
    for edits, _, start, end in near:
        at = bisect_left(chosen, (start, end))
        neighbours = chosen[max(at - 1, 0) : at + 1]
        is_apart = all(last <= start or end <= first for first, last in neighbours)
        if edits == fewest_edits and is_apart:
            chosen.insert(at, (start, end))
    return chosen


@lru_cache(2**16)
def _loosened(atom: str) -> str:
    """An atom without case, shapes of marks, and the accents of Latin, Greek and Cyrillic."""
    return without_accents(atom.translate(_MARKS).casefold(), "NFKD") or atom


def _occurrences(
    text: str, wanted: Iterable[Atoms], spell: Callable[[str], str] | None = None
) -> dict[Atoms, list[Place]]:
    """Where each sequence of atoms occurs, not overlapping itself, in one pass over the text."""
    # A sum of hashes rules a place out in constant time, however long the sequence.
    lengths, by_sum = defaultdict(set), defaultdict(list)
    for atoms in set(wanted) - {()}:
        lengths[atoms[0]].add(len(atoms))
        by_sum[sum(map(hash, atoms))].append(atoms)
    parts = _atom_pattern().split(text)
    edges = list(accumulate(map(len, parts)))
    words = tuple(map(spell, parts[1::2]) if spell else _composed(text, parts[1::2]))
    sums = list(accumulate(map(hash, words), initial=0))
    found: dict[Atoms, list[Place]] = {}
    free_from: dict[int, int] = {}  # By `id`, since a long tuple is slow to hash.
    for first, word in enumerate(words):
        for length in lengths.get(word, ()):
            if (stop := first + length) > len(words):
                continue
            for atoms in by_sum.get(sums[stop] - sums[first], ()):
                if first >= free_from.get(id(atoms), 0) and words[first:stop] == atoms:
                    found.setdefault(atoms, []).append((edges[2 * first], edges[2 * stop - 1]))
                    free_from[id(atoms)] = stop
    return found


def _atoms(string: str) -> Atoms:
    """Split a string into what a match never splits: words, and single other characters."""
    return tuple(_composed(string, _atom_pattern().findall(string)))


def _composed(text: str, atoms: list[str]) -> list[str]:
    """The atoms of a text in NFC."""
    if unicodedata.is_normalized("NFC", text):
        return atoms
    return [unicodedata.normalize("NFC", atom) for atom in atoms]


@cache
def _atom_pattern() -> re.Pattern[str]:
    """What a match never splits: a word, or else one character with its accents."""
    basic, rare = (
        "".join(each for each in map(chr, points) if unicodedata.category(each)[0] == "M")
        for points in (range(0x300, 0x10000), [*range(0x10000, 0x20000), *range(0xE0100, 0xE01F0)])
    )
    # A class of astral characters is searched one by one, so few characters may reach it.
    accents = f"(?:[{basic}]|(?=[\U00010000-\U000e01ef])[{rare}])*"
    return re.compile(f"((?:[^\\W{_SPACELESS}]+{accents})+|\\S{accents})")
