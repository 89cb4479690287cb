"""Finding the spans that do not fit their text."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from operator import getitem, ne
from unicodedata import normalize

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED, Fragments, Spans
from spanwise.core.text import squeezed

UNKNOWN = np.iinfo(np.int64).max


def sizes_of(corpus: Corpus) -> Ints:
    """Each document's length in the corpus's unit, or `UNKNOWN`."""
    if corpus.unit == "token" and corpus.tokens is not None:
        return corpus.tokens.counts
    if corpus.texts is None:
        return np.full(len(corpus), UNKNOWN)
    try:
        return np.fromiter(map(len, corpus.texts), np.int64, len(corpus))
    except TypeError:
        return np.array([UNKNOWN if text is None else len(text) for text in corpus.texts], np.int64)


def misplaced(spans: Spans, sizes: Ints) -> Bools:
    """Which spans are empty, reversed or outside their text, or have such fragments."""
    faulty = (spans.start < 0) | (spans.start >= spans.end) | (spans.end > sizes[spans.doc])
    if faulty.any():
        has_no_place = spans.column("stated_text").astype(bool) | spans.column("unpairable")
        faulty &= spans.located | ~has_no_place
    for row in spans.discontinuous().tolist():
        faulty[row] |= bool(fragment_fault(spans, row))
    return faulty


def fragment_fault(spans: Spans, row: int) -> str | None:
    pieces = sorted(spans.pieces(row))
    if any(start >= end for start, end in pieces):
        return "has a fragment that is empty or reversed"
    if any(earlier[1] > later[0] for earlier, later in pairwise(pieces)):
        return "has fragments that overlap"
    if (pieces[0][0], pieces[-1][1]) != (spans.start[row], spans.end[row]):
        return f"has fragments that run from {pieces[0][0]} to {pieces[-1][1]} instead"
    return None


def joined(fragments: Fragments, text: str = "") -> Fragments | None:
    """In order and with touching ones made one, so that equal spans compare equal.

    A line break does not part them, since brat cuts every span there.
    """
    pieces: list[tuple[int, int]] = []
    for start, end in sorted(fragments):
        gap = text[pieces[-1][1] : start] if pieces else ""
        if pieces and (pieces[-1][1] == start or (gap.isspace() and "\n" in gap)):
            start = pieces.pop()[0]
        pieces.append((start, end))
    return tuple(pieces) if len(pieces) > 1 else None


def misspelt(corpus: Corpus, sizes: Ints) -> Bools:
    """Which spans store a text that is not what they cover."""
    spans = corpus.spans
    differs = np.zeros(len(spans), bool)
    if spans.stated_text is None or not corpus.has_text:
        return differs
    known = spans.located & (sizes[spans.doc] != UNKNOWN)
    rows = np.flatnonzero(spans.stated_text.astype(bool) & known)
    if corpus.unit == "char" and corpus.texts is not None:
        slices = map(slice, spans.start[rows].tolist(), spans.end[rows].tolist())
        covered = map(getitem, map(corpus.texts.__getitem__, spans.doc[rows].tolist()), slices)
        rows = rows[np.fromiter(map(ne, covered, spans.stated_text[rows]), bool, len(rows))]
    in_tokens = corpus.unit == "token" or corpus.details.get("offsets", "").startswith("tokens")
    for row in rows.tolist():
        found, stored = covered_text(corpus, row), comparable(spans.stated_text[row])
        words = list(map(comparable, found.split()))
        is_part = in_tokens and stored in "".join(words)
        # The part must reach the first token and the last, or the offsets are not its own.
        is_part = is_part and not any(stored in "".join(x) for x in (words[1:], words[:-1]))
        differs[row] = stored != "".join(words) and not is_part
    return differs


def comparable(text: str) -> str:
    """A string whatever its case, its whitespace and the composition of its accents."""
    return normalize("NFC", squeezed(text).replace("İ", "i").casefold().replace("ı", "i"))


def as_spurious(spans: Spans, chosen: Bools) -> Spans:
    """The spans, with the chosen ones as predictions that have no place and match nothing."""
    fragments = spans.column("fragments").copy()
    fragments[chosen] = None
    return replace(
        spans,
        start=np.where(chosen, UNLOCATED, spans.start),
        end=np.where(chosen, UNLOCATED, spans.end),
        fragments=fragments if any(fragments) else None,
        stated_text=np.where(chosen, "", spans.column("stated_text")),
        unpairable=spans.column("unpairable") | chosen,
    )


def with_empty_strings_spurious(corpus: Corpus) -> Corpus:
    """A predicted string that is empty is an answer, though no entity."""
    spans = corpus.spans
    if corpus.side != "pred" or spans.located.all():
        return corpus
    is_blank = [not (text or "").strip() for text in spans.column("stated_text")]
    empty = is_blank & (spans.start == UNLOCATED) & (spans.end == UNLOCATED)
    empty &= ~spans.column("unpairable")
    summary = f"{how_many('predicted string is', 'predicted strings are')} empty, and so spurious."
    notice = Notice.of_rows("empty_strings", summary, corpus.where_span, empty)
    return corpus.with_spans(as_spurious(spans, empty), notice) if empty.any() else corpus


def covered_text(corpus: Corpus, row: int) -> str:
    spans = corpus.spans
    doc = int(spans.doc[row])
    if corpus.unit == "char":
        text = corpus.value("texts", doc) or ""
        return " ".join(text[start:end] for start, end in spans.pieces(row))
    assert corpus.tokens is not None and corpus.tokens.words is not None
    first, words = int(corpus.tokens.bounds[doc]), corpus.tokens.words
    return " ".join(" ".join(words[first + a : first + b]) for a, b in spans.pieces(row))
