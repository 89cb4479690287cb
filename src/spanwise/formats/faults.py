"""Spans that are no entities as they stand: faulty or empty ones, and those labelled with tags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from operator import getitem, ne
from unicodedata import normalize

import numpy as np

from spanwise.core.alternatives import ALTERNATIVES, all_parts, pieces_of
from spanwise.core.arrays import Bools, Ints, objects
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED, Spans
from spanwise.core.text import squeezed

_HOW_TO_COUNT = "Offsets count from 0, and the end is the first position after the span."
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


def faulty(corpus: Corpus) -> Bools:
    """Which spans are misplaced, or store a text that is not what they cover."""
    sizes = sizes_of(corpus)
    return _misplaced(corpus.spans, sizes) | _misspelt(corpus, sizes)


def span_faults(corpus: Corpus) -> Iterator[tuple[int | None, InputError]]:
    """An error for each faulty span, with its row, and for each faulty alternative or region."""
    spans, sizes, regions = corpus.spans, sizes_of(corpus), corpus.unannotated or Spans.empty()
    is_misplaced = _misplaced(spans, sizes)
    for row in np.flatnonzero(faulty(corpus)).tolist():
        if is_misplaced[row]:
            fault, remedy = _misplacement(spans, row, sizes), _HOW_TO_COUNT
        else:
            stored, covered = spans.column("stated_text")[row], corpus.span_text(row)
            fault = f"stores the text {quote(stored)} but covers {quote(covered)}"
            remedy = "Mend its offsets, or check whether the text was edited after labelling."
        cause = f"the span from {spans.start[row]} to {spans.end[row]} {fault}"
        yield row, InputError(cause, remedy, corpus.where_span(row))
    for _, error in span_faults(_alternatives(corpus)[0]) if spans.attributes is not None else ():
        cause = f"among a span's alternatives, {error.cause.wrapped}"
        yield None, InputError(cause, "Count its offsets as those of the span itself.", error.where)
    for row in np.flatnonzero(_misplaced(regions, sizes)).tolist():
        cause = f"the unannotated region from {regions.start[row]} to {regions.end[row]} "
        where = corpus.where(regions.doc[row])
        yield None, InputError(cause + _misplacement(regions, row, sizes), _HOW_TO_COUNT, where)


def with_faulty_skipped(corpus: Corpus) -> Corpus:
    """Faulty predictions become spurious, and faulty spans of gold are left out."""
    skipped, (parts, owners) = faulty(corpus), _alternatives(corpus)
    skipped[owners[faulty(parts)]] = True
    is_pred = corpus.side == "pred"
    fate = "counted as spurious" if is_pred else f"left out{IN_SIDE['gold']}"
    summary = f"{how_many('faulty span is', 'faulty spans are')} {fate}."
    notice = Notice.of_rows("faulty_spans", summary, corpus.where_span, skipped, level="warning")
    spans = _as_spurious(corpus.spans, skipped) if is_pred else corpus.spans.take(~skipped)
    return corpus.with_spans(spans, notice) if skipped.any() else corpus


def without_faults(corpus: Corpus) -> Corpus:
    """The corpus less its faulty spans and unannotated regions."""
    regions = corpus.unannotated
    regions = regions and regions.take(~_misplaced(regions, sizes_of(corpus)))
    return corpus.replaced(spans=corpus.spans.take(~faulty(corpus)), unannotated=regions)


def _alternatives(corpus: Corpus) -> tuple[Corpus, Ints]:
    """The corpus with the parts of its spans' alternatives for spans, and each one's span's row."""
    spans = corpus.spans
    placed = [
        (row, pieces, part.get("text") and str(part["text"]))
        for row in spans.rows_with(ALTERNATIVES)
        for part in all_parts(spans.column("attributes")[row])
        if (pieces := pieces_of(part))
    ]
    rows, places, texts = zip(*placed, strict=True) if placed else ((), (), ())
    owners = np.array(rows, np.int64)
    parts = replace(
        spans.take(owners),
        start=np.array([each[0][0] for each in places], np.int64),
        end=np.array([each[-1][1] for each in places], np.int64),
        fragments=objects([tuple(each) if len(each) > 1 else None for each in places]),
        stated_text=objects(texts),
        attributes=None,
    )
    return replace(corpus, spans=parts, unannotated=None), owners


def _misplaced(spans: Spans, sizes: Ints) -> Bools:
    """Which spans are empty, reversed or outside their text, or have such fragments."""
    wrong = (spans.start < 0) | (spans.start >= spans.end) | (spans.end > sizes[spans.doc])
    if wrong.any():
        needs_no_place = spans.column("stated_text").astype(bool) | spans.column("unpairable")
        wrong &= spans.located | ~needs_no_place
    for row in spans.discontinuous().tolist():
        wrong[row] |= bool(_misplacement(spans, row, sizes))
    return wrong


def _misplacement(spans: Spans, row: int, sizes: Ints) -> str:
    """What is wrong with a span's place, if anything."""
    start, end, size = spans.start[row], spans.end[row], sizes[spans.doc[row]]
    pieces = sorted(spans.pieces(row))
    if start < 0 or (start < end and end > size):
        return "is outside its text" + ("" if size == UNKNOWN else f", of length {size}")
    if start >= end:
        return "is empty" if start == end else "is reversed"
    if any(first >= last for first, last in pieces):
        return "has a fragment that is empty or reversed"
    if any(earlier[1] > later[0] for earlier, later in pairwise(pieces)):
        return "has fragments that overlap"
    if (pieces[0][0], pieces[-1][1]) != (start, end):
        return f"has fragments that run from {pieces[0][0]} to {pieces[-1][1]} instead"
    return ""


def with_fragments_joined(corpus: Corpus, is_faulty: Bools) -> Corpus:
    """The corpus with sound spans' fragments in order, and touching ones made one.

    So equal spans compare equal. A line break parts no fragments, since brat cuts every span there.
    """
    spans = corpus.spans
    if spans.fragments is None:
        return corpus
    fragments = spans.fragments.copy()
    for row in np.flatnonzero(fragments.astype(bool) & ~is_faulty).tolist():
        text = corpus.value("texts", spans.doc[row]) if corpus.unit == "char" else None
        pieces: list[tuple[int, int]] = []
        for start, end in sorted(fragments[row]):
            gap = text[pieces[-1][1] : start] if pieces and text else ""
            if pieces and (pieces[-1][1] == start or (gap.isspace() and "\n" in gap)):
                start = pieces.pop()[0]
            pieces.append((start, end))
        fragments[row] = tuple(pieces) if len(pieces) > 1 else None
    return corpus.with_spans(replace(spans, fragments=fragments if any(fragments) else None))


def _misspelt(corpus: Corpus, sizes: Ints) -> Bools:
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
    in_tokens = corpus.unit == "token" or (corpus.counting.known or "").startswith("tokens")
    for row in rows.tolist():
        found, stored = corpus.span_text(row) or "", comparable(spans.stated_text[row])
        words = list(map(comparable, found.split()))
        is_part = in_tokens and stored in "".join(words)
        # The part must reach the first token and the last, or the offsets are not its own.
        is_part = is_part and not any(stored in "".join(x) for x in (words[1:], words[:-1]))
        differs[row] = stored != "".join(words) and not is_part
    return differs


def comparable(text: str) -> str:
    """A string whatever its case, its whitespace and the composition of its accents."""
    return normalize("NFC", squeezed(text).replace("İ", "i").casefold().replace("ı", "i"))


def _as_spurious(spans: Spans, chosen: Bools) -> Spans:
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
    return corpus.with_spans(_as_spurious(spans, empty), notice) if empty.any() else corpus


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
    """Whether labels are really tags. E-MAIL is a label, and so is B-cell on its own."""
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
