"""Spans that are no entities as they stand: faulty or empty ones, and those labelled with tags."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise
from operator import getitem, ne
from unicodedata import normalize

import numpy as np

from spanwise.core.arrays import Bools, Ints, objects
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED, Fragments, Spans
from spanwise.core.text import squeezed

UNKNOWN = np.iinfo(np.int64).max
_TAG = re.compile(r"[BIESLUM][-_]\S.*")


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


def without_outside(corpus: Corpus) -> Corpus:
    """The corpus without its spans labelled O."""
    if corpus.tagging is not None or "O" not in corpus.spans.labels:
        return corpus
    outside = corpus.spans.has_label(["O"])
    summary = f"{how_many('span labelled O is', 'spans labelled O are')} read as no entity."
    notice = Notice.of_rows("outside_spans", summary, corpus.where_span, outside)
    return corpus.with_spans(corpus.spans.take(~outside), notice)


def with_tags_joined(corpus: Corpus) -> Corpus:
    """Where all labels are tags, one span for each run of them, with the mean of its scores."""
    if corpus.tagging is not None or not any(map(_TAG.fullmatch, corpus.spans.labels)):
        return corpus
    if not _are_tags(corpus.labels):
        return corpus
    spans = corpus.spans.take(np.lexsort((corpus.spans.start, corpus.spans.doc)))
    prefix = np.array([label[0] for label in spans.labels])[spans.label]
    spans = spans.renamed(lambda label: label[2:] if _TAG.fullmatch(label) else label)
    goes_on = np.isin(prefix[1:], [*"IMEL"]) & np.isin(prefix[:-1], [*"BIM"])
    goes_on &= (spans.doc[1:] == spans.doc[:-1]) & (spans.label[1:] == spans.label[:-1])
    firsts = np.flatnonzero(np.append(True, ~(goes_on & _are_neighbours(corpus.with_spans(spans)))))
    bounds = np.append(firsts, len(spans))
    joined = replace(spans.take(firsts), end=spans.end[bounds[1:] - 1])
    if spans.score is not None:
        joined = replace(joined, score=np.add.reduceat(spans.score, firsts) / np.diff(bounds))
    if spans.stated_text is not None:
        runs = np.split(spans.stated_text, firsts[1:])
        texts = [" ".join(run).replace(" ##", "") if all(run) else None for run in runs]
        joined = replace(joined, stated_text=objects(texts))
    summary = f"{how_many('span has', 'spans have')} a tag for a label, joined as tags are."
    notice = Notice("tags_joined", len(spans), summary, "", corpus.where_span(0))
    return corpus.with_spans(joined, notice)


def _are_tags(labels: tuple[str, ...]) -> bool:
    """E-MAIL is a label, and so is B-cell on its own."""
    opening = [label for label in labels if label[0] in "BI"]
    is_lone_word = len(labels) == 1 and labels[0][0] == "B" and not labels[0].isupper()
    return all(map(_TAG.fullmatch, labels)) and bool(opening) and not is_lone_word


def _are_neighbours(corpus: Corpus) -> Bools:
    """For each span but the first, whether only whitespace parts it from the one before."""
    spans = corpus.spans
    ends, starts = spans.end[:-1], spans.start[1:]
    near: Bools = (starts >= ends) & (starts - ends <= int(corpus.unit == "char"))
    if corpus.unit == "char" and corpus.texts is not None:
        for row in np.flatnonzero((starts > ends) & (spans.doc[1:] == spans.doc[:-1])).tolist():
            if (text := corpus.texts[spans.doc[row]]) is not None:
                near[row] = text[ends[row] : starts[row]].isspace()
    return near & (spans.located[1:] == spans.located[:-1])
