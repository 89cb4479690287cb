"""The ways of counting offsets, and converting each to code points from 0."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, repeat
from operator import contains
from typing import Any, cast

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, is_space
from spanwise.core.corpus import Corpus
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tokens

COUNTINGS = {
    "utf16": "counted in UTF-16 units",
    "bytes": "counted in UTF-8 bytes",
    "inclusive": "with inclusive ends",
    "from-1": "counted from 1, with inclusive ends",
    "from-1-exclusive": "counted from 1",
    "no-cr": "counted without carriage returns",
    "nfc": "counted with accents composed (NFC)",
    "nfd": "counted with accents apart (NFD)",
    "tokens": "counted in tokens",
    "tokens-inclusive": "counted in tokens, with inclusive ends",
}
IN_TOKENS = ("tokens", "tokens-inclusive")
SHIFTS = {"inclusive": (0, 1), "from-1": (-1, 0), "from-1-exclusive": (-1, -1)}
"""The countings that need no text, and what each adds to a start and an end."""


def differs_in(counting: str, texts: Sequence[str | None]) -> Bools:
    """The texts in which a counting of characters may differ from code points."""
    known = [text or "" for text in texts] if None in texts else cast("Sequence[str]", texts)
    if counting == "no-cr":
        return np.fromiter(map(contains, known, repeat("\r")), bool, len(known))
    differs = ~np.fromiter(map(str.isascii, known), bool, len(known))
    if counting != "bytes":
        others = list(compress(known, differs.tolist()))
        if counting == "utf16":
            units = map(len, map(str.encode, others, repeat("utf-16-le"), repeat("replace")))
            differs[differs] = np.fromiter(units, np.int64) != 2 * np.fromiter(
                map(len, others), np.int64
            )
        else:
            is_normal = map(
                unicodedata.is_normalized, repeat(cast("Any", counting.upper())), others
            )
            differs[differs] = ~np.fromiter(is_normal, bool)
    return differs


def _from_tokens(corpus: Corpus, doc: Ints, edges: Ints) -> tuple[Ints, Bools]:
    """Ranges of tokens in code points, and which have no tokens. By default, spaces part tokens."""
    tokens = corpus.tokens
    if tokens is None or tokens.start is None or tokens.end is None:
        texts = [text or "" for text in corpus.texts or [None] * len(corpus)]
        origin = bounds_of([len(text) + 1 for text in texts])
        inked = ~is_space(code_points(" ".join(texts)))
        start, end = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).T
        bounds = np.searchsorted(start, origin)
        shift = np.repeat(origin[:-1], np.diff(bounds))
        tokens = Tokens(bounds, None, start - shift, end - shift)
    assert tokens.start is not None and tokens.end is not None
    first, last = edges.T
    fits = (first >= 0) & (first < last) & (last <= tokens.counts[doc])
    converted, origin = edges.copy(), tokens.bounds[doc[fits]]
    converted[fits, 0] = tokens.start[origin + first[fits]]
    converted[fits, 1] = tokens.end[origin + last[fits] - 1]
    return converted, ~fits


def in_code_points(
    counting: str, texts: Sequence[str | None], doc: Ints, offsets: Ints
) -> tuple[Ints, Bools]:
    """The offsets converted, and which of them point into the middle of a character.

    One that lies outside its text stays as far outside.
    """
    converted, splits = offsets.copy(), np.zeros(len(offsets), bool)
    rows = np.flatnonzero(differs_in(counting, texts)[doc] & (offsets > 0))
    if not len(rows):
        return converted, splits
    docs, which = np.unique(doc[rows], return_inverse=True)
    chosen = [texts[each] or "" for each in docs.tolist()]
    sizes = np.fromiter(map(len, chosen), np.int64, len(chosen))
    origin = bounds_of(sizes + 1)[:-1]
    odd, surplus = _odd_widths(counting, code_points(" ".join(chosen)))
    gained = bounds_of(surplus)
    first, last = (edge + gained[np.searchsorted(odd, edge)] for edge in (origin, origin + sizes))
    unit = first[which] + offsets[rows]
    beyond = np.maximum(unit - last[which], 0)
    passed = np.searchsorted(odd + 1 + gained[1:], unit - beyond, side="right")
    place = unit - beyond - gained[passed]
    splits[rows] = place > np.append(odd, place.max())[passed]
    converted[rows] = place + beyond - origin[which]
    return converted, splits


def _odd_widths(counting: str, points: Ints) -> tuple[Ints, Ints]:
    """The characters that do not count as one, and how much more each counts."""
    if counting == "no-cr":
        odd = np.flatnonzero((points[1:] == ord("\n")) & (points[:-1] == ord("\r"))) + 1
        return odd, np.full(len(odd), -1)
    if counting in ("nfc", "nfd"):
        odd = np.flatnonzero(points >= 0xC0)
        distinct, which = np.unique(points[odd], return_inverse=True)
        if counting == "nfd":
            apart = [unicodedata.normalize("NFD", chr(point)) for point in distinct.tolist()]
            return odd, np.array(list(map(len, apart)), np.int64)[which] - 1
        odd = np.array([at for at in odd.tolist() if _composes(points, at)], np.int64)
        return odd, np.full(len(odd), -1)
    thresholds = [0x10000] if counting == "utf16" else [0x80, 0x800, 0x10000]
    odd = np.flatnonzero(points >= thresholds[0])
    return odd, np.searchsorted(thresholds, points[odd], side="right")


def _composes(points: Ints, at: int) -> bool:
    """Whether NFC joins this character to those before it."""
    stretch = "".join(map(chr, points[max(at - 3, 0) : at + 1].tolist()))
    return len(unicodedata.normalize("NFC", stretch)) == len(
        unicodedata.normalize("NFC", stretch[:-1])
    )


def recounted(counting: str, corpus: Corpus, spans: Spans, chosen: Bools) -> tuple[Spans, Bools]:
    """The table with the chosen spans converted, and which of those split a character."""
    splits = np.zeros(len(spans), bool)

    def move(rows: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        edges = np.column_stack([start, end]) + SHIFTS.get(counting.removeprefix("tokens-"), (0, 0))
        if counting in IN_TOKENS:
            edges, unfit = _from_tokens(corpus, spans.doc[rows], edges)
            splits[rows[unfit]] = True
        elif counting not in SHIFTS:
            texts = corpus.texts or [None] * len(corpus)
            flat, split = in_code_points(counting, texts, spans.doc[rows].repeat(2), edges.ravel())
            edges = flat.reshape(-1, 2)
            splits[rows.repeat(2)[split]] = True
        return edges[:, 0], edges[:, 1]

    return replace(spans.moved(move, chosen), settled=spans.column("settled") | chosen), splits
