"""Digests that tell one edition of gold from another.

Each is a sum over documents, so it is the same for any order, batching or partitioning. A document
counts with its length, its unannotated stretches, and its spans' places, labels and `kb_id`s.
Ids and wording are left out: they do not change what is right.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any
from zlib import crc32

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, is_space
from spanwise.core.attributes import coded_texts, readings, values_of
from spanwise.core.corpus import Corpus
from spanwise.core.spans import Spans
from spanwise.core.tokens import PackedWords

# SplitMix64's constants. Stored reports hold digests, so nothing here may change.
_STEP, _FIRST, _SECOND = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)
_BITS_SET = np.array([byte.bit_count() for byte in range(256)], np.int64)


def with_edition(gold: Corpus) -> Corpus:
    """Gold as it was read, with the digest that later steps carry along."""
    if gold.edition is not None:
        return gold
    return gold.replaced(edition=_digest(gold, gold.spans, gold.unannotated, _lengths(gold)))


def portable_digests(gold: Corpus, attributes: Sequence[str]) -> dict[str, int]:
    """Digests that stay the same when gold is converted between tokens and character offsets.

    "spans" covers what `Corpus.edition` does, and "span.KEY" the values of one attribute. Offsets
    count the characters other than whitespace, so gold without words has no digest of its spans.
    """
    if gold.has_text:
        printed = _PrintedTokens(gold) if gold.unit == "token" else _PrintedText(gold)
        spans, lengths = printed.spans(gold.spans), printed.lengths
        unannotated = gold.unannotated and printed.spans(gold.unannotated)
        digests = {"spans": _digest(gold, spans, unannotated, lengths)}
    else:
        spans, lengths, digests = gold.spans, _lengths(gold), {}
    for name in attributes:
        digests[f"span.{name}"] = _digest(gold, _with_values(spans, name), None, lengths)
    return digests


def _with_values(spans: Spans, name: str) -> Spans:
    """The spans that have this attribute, other than as false, each with it added to its label."""
    rows, stated = readings(spans)
    code, values = coded_texts(values_of(stated, name))
    has_value = np.array([each not in (None, "false") for each in values], bool)[code]
    spans = spans.bare().take(rows[has_value])
    pairs, label = np.unique(spans.label * len(values) + code[has_value], return_inverse=True)
    decoded = (divmod(pair, len(values)) for pair in pairs.tolist())
    labels = tuple(f"{spans.labels[old]}={values[value]}" for old, value in decoded)
    return replace(spans, label=label, labels=labels)


class _Printed:
    """Translates a corpus's offsets into counts of the characters that are not whitespace.

    A place is an offset with the documents laid end to end. `bounds` has where each one starts.
    """

    def __init__(self, bounds: Ints) -> None:
        self._bounds, self._origins = bounds, self._count_before(bounds)
        self.lengths = np.diff(self._origins).astype(np.uint64)

    def _count_before(self, places: Ints) -> Ints:
        raise NotImplementedError

    def _has_blank_edge(self, start: Ints, end: Ints) -> Bools | bool:
        return False

    def spans(self, spans: Spans) -> Spans:
        def move(rows: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
            first, origin = self._bounds[spans.doc[rows]], self._origins[spans.doc[rows]]
            start, end = first + start, first + end
            before, through = self._count_before(start) - origin, self._count_before(end) - origin
            # An edge on whitespace changes what is right, so such a span gets an odd end.
            return before, 2 * through + self._has_blank_edge(start, end)

        return spans.moved(move)


class _PrintedTokens(_Printed):
    def __init__(self, corpus: Corpus) -> None:
        assert corpus.tokens is not None
        self._before_token = bounds_of(_printed_lengths(corpus.tokens.words))
        super().__init__(corpus.tokens.bounds)

    def _count_before(self, places: Ints) -> Ints:
        return self._before_token.take(places, mode="clip")


class _PrintedText(_Printed):
    """Keeps a bit for each blank, and a running count for every eight characters."""

    def __init__(self, corpus: Corpus) -> None:
        # The full stop answers for any place outside the texts.
        self._is_blank = _are_blank("".join([*filter(None, corpus.texts or ()), "."]))
        self._eights = np.packbits(self._is_blank, bitorder="little")
        self._blanks_before = bounds_of(_BITS_SET.take(self._eights))
        super().__init__(bounds_of(_lengths(corpus)))

    def _count_before(self, places: Ints) -> Ints:
        inside = places.clip(0, len(self._is_blank) - 1)
        eight, earlier_bits = inside >> 3, (1 << (inside & 7)) - 1
        blanks_in_eight = _BITS_SET.take(self._eights.take(eight) & earlier_bits)
        return places - self._blanks_before.take(eight) - blanks_in_eight

    def _has_blank_edge(self, start: Ints, end: Ints) -> Bools:
        first, last = np.clip([start, end - 1], -1, len(self._is_blank) - 1)
        return self._is_blank[first] | self._is_blank[last]


def _printed_lengths(words: Any) -> Ints:
    """Each word's number of characters other than whitespace."""
    if not (isinstance(words, PackedWords) and len(words)):
        edges = bounds_of(list(map(len, words)))
        return np.diff(edges - np.flatnonzero(_are_blank("".join(words))).searchsorted(edges))
    first = words.start.min()
    data = np.frombuffer(words.data, np.uint8)[first : words.end.max()]
    uncounted, lengths = first + _uncounted_bytes(data, words.separators), words.end - words.start
    if len(uncounted):
        lengths -= np.searchsorted(uncounted, words.end) - np.searchsorted(uncounted, words.start)
    return lengths


def _uncounted_bytes(data: Ints, separators: Iterable[int]) -> Ints:
    """The places of the UTF-8 bytes that start no printed character, without the separators."""
    is_unusual = data.view(np.int8) <= ord(" ")  # Bytes beyond ASCII are negative as int8.
    for separator in separators:
        is_unusual &= data != separator
    places = np.flatnonzero(is_unusual)
    found = data[places]
    leads = np.flatnonzero(found >= 0xC0)
    blanks = np.flatnonzero(_are_blank(found[found > 0x7F].tobytes().decode(errors="ignore")))
    return np.delete(places, np.delete(leads, blanks))


def _are_blank(text: str) -> Bools:
    """Which of the text's characters are whitespace or control characters."""
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8) <= ord(" ")
    points = code_points(text)
    return (points <= ord(" ")) | is_space(points)


def _digest(gold: Corpus, spans: Spans, unannotated: Spans | None, lengths: Ints) -> int:
    """The sum of a hash for each document, from its length, spans and unannotated regions."""
    sums = _sums_by_document(spans, len(gold)) + lengths * _STEP
    if unannotated is not None:
        sums += _sums_by_document(unannotated, len(gold)) * _FIRST
    digests = _mixed(sums + _STEP)
    if gold.excluded is not None:
        digests = digests[~np.array(gold.excluded, bool)]
    return int(digests.sum())


def short_digest(edition: int) -> str:
    """The eight hexadecimal digits that a signature shows of a digest."""
    return f"{edition % 2**64 >> 32:08x}"


def _lengths(corpus: Corpus) -> Ints:
    """Each document's length, in the corpus's unit."""
    if corpus.unit == "token" and corpus.tokens is not None:
        return corpus.tokens.counts.astype(np.uint64)
    texts = corpus.texts or [""] * len(corpus)
    if None in texts:
        texts = [text or "" for text in texts]
    return np.fromiter(map(len, texts), np.uint64, len(texts))


def _sums_by_document(spans: Spans, documents: int) -> Ints:
    """For each document, the sum of its spans' hashes, which does not depend on their order."""
    keys = _checksums(spans.labels).take(spans.label)
    for edge in (spans.start, spans.end):
        keys *= _STEP
        keys += edge.astype(np.uint64)
    if len(rows := spans.discontinuous()):
        keys[rows] += _checksums(str(np.ravel(spans.pieces(row)).tolist()) for row in rows)
    if spans.stated_text is not None and len(rows := np.flatnonzero(~spans.located)):
        keys[rows] += _checksums(map(str, spans.stated_text[rows]))
    if spans.attributes is not None and any(entries := spans.attribute("kb_id")):
        are_names = {*map(type, entries)} == {str}
        keys += _checksums(entries if are_names else map(_entry_name, entries))
    sums = np.zeros(documents, np.uint64)
    np.add.at(sums, spans.doc, _mixed(keys))
    return sums


def _entry_name(entry: object) -> str:
    """A `kb_id` as text, with | between the ids of a composite."""
    return "|".join(map(str, entry)) if isinstance(entry, (list, tuple)) else str(entry or "")


def _checksums(texts: Iterable[str]) -> Ints:
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(crc32, encoded), np.uint64)


def _mixed(keys: Ints) -> Ints:
    """Scramble the bits of each key in place, as the last step of SplitMix64 does."""
    for shift, factor in ((30, _FIRST), (27, _SECOND)):
        keys ^= keys >> np.uint64(shift)
        keys *= factor
    keys ^= keys >> np.uint64(31)
    return keys
