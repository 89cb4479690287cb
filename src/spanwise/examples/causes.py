"""Why the boundaries of a pair differ, and which errors lie on changed text."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spanwise.align.overlaps import find_overlaps, shared_units
from spanwise.align.table import (
    BOUNDARY,
    CORRECT,
    LABEL_BOUNDARY,
    MISSED,
    SPURIOUS,
    Alignment,
    once_per_alignment,
)
from spanwise.align.tally import OF_STRINGS
from spanwise.core.arrays import Bools, Ints, Objects
from spanwise.core.corpus import Corpus
from spanwise.core.labels import label_key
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


@once_per_alignment
def boundary_causes(alignment: Alignment) -> Objects:
    """For each row its cause, or None unless its boundaries differ or its text has changed.

    Changed text wins, for an error of any kind. Then a split or merge does, since no trimming would
    mend its remainder. Next comes the mildest trimming that makes the spans equal, and last their
    mere position.
    """
    causes = np.full(len(alignment), None, object)
    rows = _near_misses(alignment)
    gold = alignment.gold.spans.take(alignment.gold_row[rows])
    pred = alignment.pred.spans.take(alignment.pred_row[rows])
    shared = shared_units(gold, pred)
    causes[rows] = "shifted"
    causes[rows[shared == pred.lengths()]] = "too_short"
    causes[rows[shared == gold.lengths()]] = "too_long"
    if has_span_text(alignment.gold):
        for index, cause in _trimming_causes(alignment.gold, gold, pred):
            causes[rows[index]] = cause
    for pair, rest in remainders(alignment).items():
        causes[pair] = "merged" if alignment.outcome[rest[0]] == MISSED else "split"
    for fault, is_at_fault in text_faults(alignment).items():
        causes[is_at_fault] = fault
    _blame_replies(alignment, causes)
    return causes


def _blame_replies(alignment: Alignment, causes: Objects) -> None:
    """Blame each span that a language model missed on the fault of its reply, if it has one."""
    if (replies := alignment.pred.replies) is None:
        return
    is_faulty = np.array([bool(reply and reply.faults) for reply in replies], bool)
    for row in np.flatnonzero((alignment.outcome == MISSED) & is_faulty[alignment.doc]).tolist():
        reply, string = replies[alignment.doc[row]], alignment.gold.span_text(row) or ""
        if reply.faults != ["passed_over"] or any(string in x for x in reply.passed_over):
            causes[row] = reply.faults[0]


def text_faults(alignment: Alignment) -> dict[str, Bools]:
    """The errors on changed text, and a model's strings that have no known label or no place.

    A row may have several of these faults, of which the last is its cause.
    """
    pred, faults = alignment.pred, {}
    if pred.rewrites:
        faults[TEXT_CHANGED] = alignment.on_changed_text & (alignment.outcome != CORRECT)
    if pred.replies is not None or any(each.code in OF_STRINGS for each in pred.notices):
        elsewhere = {*map(label_key, alignment.sides.other_gold_labels)}
        in_other_batches = (label for label in pred.spans.labels if label_key(label) in elsewhere)
        is_known = pred.spans.has_label([*alignment.gold.labels, *in_other_batches, NO_LABEL])
        faults["foreign_label"] = alignment.of_pred(is_known.astype(int)) == 0
        faults["not_in_text"] = alignment.of_pred(pred.spans.located.astype(int)) == 0
    return faults


@once_per_alignment
def remainders(alignment: Alignment) -> dict[int, list[int]]:
    """For the row of each split or merged pair, the rows of the parts that it left unpaired.

    Those of a split are spurious predictions on another part of its gold span, and those of a merge
    are missed spans likewise. A pair that has both is a split.
    """
    found: dict[int, list[int]] = {}
    gold, pred = (
        (alignment.gold.spans, alignment.gold_row),
        (alignment.pred.spans, alignment.pred_row),
    )
    for outcome, (whole, whole_row), (parts, part_row) in (
        (SPURIOUS, gold, pred),
        (MISSED, pred, gold),
    ):
        pairs = np.setdiff1d(_near_misses(alignment), [*found])
        pairs = pairs[np.argsort(whole_row[pairs])]
        unpaired = np.flatnonzero(alignment.outcome == outcome)
        unpaired = unpaired[parts.located[part_row[unpaired]]]
        overlaps = find_overlaps(
            whole.take(whole_row[pairs]), parts.take(part_row[unpaired]), alignment.gold.where
        )
        pair, rest = pairs[overlaps.gold], unpaired[overlaps.pred]
        # A span that overlaps the paired one is nested in it or a rival, not another part.
        apart = shared_units(parts.take(part_row[pair]), parts.take(part_row[rest])) == 0
        for row, other in zip(pair[apart].tolist(), rest[apart].tolist(), strict=True):
            found.setdefault(row, []).append(other)
    return found


def _near_misses(alignment: Alignment) -> Ints:
    """The rows whose two spans overlap but differ in their edges, on unchanged text."""
    differs = np.isin(alignment.outcome, (BOUNDARY, LABEL_BOUNDARY))
    return np.flatnonzero(differs & ~alignment.on_changed_text)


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
