"""Why the boundaries of a pair differ, and which errors lie on changed text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from spanwise.align.overlaps import find_overlaps
from spanwise.align.reply_counts import OF_STRINGS
from spanwise.align.table import BOUNDARY, CORRECT, LABEL_BOUNDARY, MISSED, SPURIOUS, Alignment
from spanwise.core.arrays import Bools, Ints, Objects
from spanwise.core.corpus import Corpus
from spanwise.core.options import TRIMS
from spanwise.core.span_texts import has_span_text, span_texts
from spanwise.core.spans import NO_LABEL, Fragments, Spans
from spanwise.prepare.trim import OPENING_QUOTES, cut_pieces, trimmed_edges

TEXT_CHANGED = "text_changed"
OF_ANY_KIND = (
    TEXT_CHANGED,
    "request_failed",
    "unreadable",
    "cut_off",
    "refused",
    "passed_over",
    "not_in_text",
    "foreign_label",
)
"""The causes that are not of boundary errors alone."""
CAUSES = (*TRIMS, "too_short", "too_long", "shifted", "split", "merged", *OF_ANY_KIND)
Found = TypeVar("Found")


class Remainders(NamedTuple):
    """Rows of the alignment: each split or merged pair, beside each span that it left unpaired."""

    pair: Ints
    rest: Ints


def cause_name(written: str) -> str:
    """A cause or kind as it is spelt in results: "Too short" and "too-short" are too_short."""
    return "_".join(written.lower().replace("-", " ").split())


def _once(find: Callable[[Alignment], Found]) -> Callable[[Alignment], Found]:
    """Remember a function's result for as long as its alignment lives."""
    known: WeakKeyDictionary[Alignment, Found] = WeakKeyDictionary()

    @wraps(find)
    def remembered(alignment: Alignment) -> Found:
        if alignment not in known:
            known[alignment] = find(alignment)
        return known[alignment]

    return remembered


@_once
def boundary_causes(alignment: Alignment) -> Objects:
    """For each row its cause, or None unless its boundaries differ or its text has changed.

    Changed text wins, for an error of any kind. Then a split or merge does, since no trimming would
    mend its remainder. Next comes the mildest trimming that makes the spans equal, and last their
    mere position.
    """
    causes = np.full(len(alignment), None, object)
    rows = _near_misses(alignment)
    gold, pred = _pairs(alignment, rows)
    pred_inside, gold_inside = _inside(pred, gold), _inside(gold, pred)
    causes[rows] = "shifted"
    causes[rows[pred_inside]], causes[rows[gold_inside]] = "too_short", "too_long"
    if has_span_text(alignment.gold):
        for index, cause in _trimming_causes(alignment.gold, gold, pred):
            causes[rows[index]] = cause
    pair, rest = remainders(alignment)
    for outcome, cause in ((MISSED, "merged"), (SPURIOUS, "split")):
        causes[pair[alignment.outcome[rest] == outcome]] = cause
    causes[alignment.on_changed_text & (alignment.outcome != CORRECT)] = TEXT_CHANGED
    _blame_replies(alignment, causes)
    return causes


def _blame_replies(alignment: Alignment, causes: Objects) -> None:
    """Set the cause of each error that comes from a fault in a language model's reply."""
    pred = alignment.pred
    if pred.replies is not None:
        is_faulty = np.array([bool(reply and reply.faults) for reply in pred.replies], bool)
        for row in np.flatnonzero(
            (alignment.outcome == MISSED) & is_faulty[alignment.doc]
        ).tolist():
            reply, string = pred.replies[alignment.doc[row]], alignment.gold.span_text(row) or ""
            if reply.faults != ["passed_over"] or any(string in x for x in reply.passed_over):
                causes[row] = reply.faults[0]
    if pred.replies is not None or any(each.code in OF_STRINGS for each in pred.notices):
        is_known = pred.spans.has_label([*alignment.gold.labels, NO_LABEL])
        causes[alignment.of_pred(is_known.astype(int)) == 0] = "foreign_label"
        causes[alignment.of_pred(pred.spans.located.astype(int)) == 0] = "not_in_text"


@_once
def remainders(alignment: Alignment) -> Remainders:
    """Spurious predictions on another part of a pair's gold span, and missed spans likewise.

    A pair that has both is a split.
    """
    rows = _near_misses(alignment)
    found = []
    sides = (alignment.gold.spans, alignment.gold_row), (alignment.pred.spans, alignment.pred_row)
    for outcome, (whole, whole_row), (parts, part_row) in (
        (SPURIOUS, *sides),
        (MISSED, *sides[::-1]),
    ):
        pairs = rows[np.argsort(whole_row[rows])]
        unpaired = np.flatnonzero(alignment.outcome == outcome)
        unpaired = unpaired[parts.located[part_row[unpaired]]]
        overlaps = find_overlaps(
            whole.take(whole_row[pairs]), parts.take(part_row[unpaired]), alignment.gold.where
        )
        pair, rest = pairs[overlaps.gold], unpaired[overlaps.pred]
        # A span that overlaps the paired one is nested in it or a rival, not another part.
        apart = _shared(parts.take(part_row[pair]), parts.take(part_row[rest])) == 0
        found.append((pair[apart], rest[apart]))
        rows = np.setdiff1d(rows, pair[apart])
    return Remainders(*map(np.concatenate, zip(*found, strict=True)))


def _near_misses(alignment: Alignment) -> Ints:
    """The rows whose two spans overlap but differ in their edges, on unchanged text."""
    differs = np.isin(alignment.outcome, (BOUNDARY, LABEL_BOUNDARY))
    return np.flatnonzero(differs & ~alignment.on_changed_text)


def _pairs(alignment: Alignment, rows: Ints) -> tuple[Spans, Spans]:
    return (
        alignment.gold.spans.take(alignment.gold_row[rows]),
        alignment.pred.spans.take(alignment.pred_row[rows]),
    )


def _shared(one: Spans, other: Spans) -> Ints:
    """Row by row, how many units two tables have in common."""
    shared: Ints = np.maximum(
        np.minimum(one.end, other.end) - np.maximum(one.start, other.start), 0
    )
    for row in {*one.discontinuous().tolist(), *other.discontinuous().tolist()}:
        shared[row] = sum(
            max(0, min(b, d) - max(a, c)) for a, b in one.pieces(row) for c, d in other.pieces(row)
        )
    return shared


def _inside(inner: Spans, outer: Spans) -> Bools:
    inside: Bools = _shared(inner, outer) == inner.lengths()
    return inside


def _trimming_causes(corpus: Corpus, gold: Spans, pred: Spans) -> Iterator[tuple[int, str]]:
    """The pairs that trimming makes equal, each with the kind that it takes."""
    gold_texts, pred_texts = span_texts(corpus, gold), span_texts(corpus, pred)
    cores = {text: trimmed_edges(text, TRIMS) for text in {*gold_texts, *pred_texts}}
    for row, texts in enumerate(zip(gold_texts, pred_texts, strict=True)):
        in_gold, in_pred = (text[slice(*cores[text])] for text in texts)
        # Tokens stay whole, so their texts may still differ by what is inside one.
        if in_gold in in_pred or in_pred in in_gold:
            pair = list(zip((gold.pieces(row), pred.pieces(row)), texts, strict=True))
            if cause := _mildest_trimming(corpus, int(gold.doc[row]), pair):
                yield row, cause


def _mildest_trimming(corpus: Corpus, doc: int, pair: list[tuple[Fragments, str]]) -> str | None:
    """Find the first kind of trimming that makes a pair of spans equal, if any does."""

    def mends(*kinds: str) -> bool:
        gold, pred = (
            cut_pieces(corpus, doc, pieces, trimmed_edges(text, kinds)) for pieces, text in pair
        )
        return gold == pred

    cause = next((kind for end, kind in enumerate(TRIMS, 1) if mends(*TRIMS[:end])), None)
    if cause == "punctuation" and mends("whitespace", "possessive"):
        # The apostrophe of Jones' is a possessive, unless it closes a quotation.
        start = min(pieces[0][0] for pieces, _ in pair)
        before = Spans.of([doc], [max(start - 1, 0)], [start], [""])
        return cause if span_texts(corpus, before)[0] in set(OPENING_QUOTES) else "possessive"
    return cause
