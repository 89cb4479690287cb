"""The step behind `--align-text`: from two corpora with texts of their own to one text."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, objects
from spanwise.core.corpus import PER_DOCUMENT, Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import HAS, IN_SIDE, IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.prepare.changed.carrying import Carrier
from spanwise.prepare.changed.characters import pair_characters
from spanwise.prepare.changed.documents import (
    AlignedTexts,
    in_gold_order,
    without_chatter,
    without_partner,
)
from spanwise.prepare.changed.visible import VisibleText
from spanwise.prepare.matching import excluded
from spanwise.prepare.texts import as_counted

_TEXTS = wording("gold's and the predictions' texts", annotators="the annotators' texts")
_DOUBTFUL: dict[str, Any] = {"level": "warning", "is_provisional": True}


class Carried(NamedTuple):
    gold: Corpus
    pred: Corpus
    skipped: Bools
    """Which of the documents are not to be scored."""


def carry_onto_gold(
    gold: Corpus, pred: Corpus, unpaired: str, is_running: bool, counts_spaces: bool
) -> Carried:
    """Give the predictions gold's documents and texts. Both corpora must be in characters.

    With `is_running`, the documents are not paired, and each side is read as one running text.
    `counts_spaces` is false where a side had only tokens, which tell nothing of whitespace.
    """
    aligned = _aligned(gold, pred, is_running)
    lone = np.zeros(len(gold), bool)
    if is_running:
        pred, aligned = _in_order(gold, pred, aligned)
        pred, aligned = _with_added_documents(gold, pred, aligned, unpaired)
        lone = (
            without_partner(aligned.gold, aligned.pairs.in_left) & ~aligned.unlike & ~excluded(gold)
        )
    source = aligned.source
    rejected = excluded(gold) | (excluded(pred)[source] & ~lone)
    unlike = aligned.unlike & ~rejected
    _refuse_unlike(gold, pred, aligned, ~rejected, unpaired, is_running)
    aligned = aligned.without(unlike) if unlike.any() else aligned

    spelling = partial(as_counted, counts_spaces)
    rewrites = aligned.rewrites(spelling)
    carrier = Carrier(aligned, gold, pred, spelling)
    spans, is_added, crosses = carrier.predictions()
    if not is_running:
        # A span of whitespace cannot be carried, but stays where it is if the texts are equal.
        before, rows = pred.spans, np.flatnonzero(is_added).tolist()
        rows = [row for row in rows if gold.text(before.doc[row]) == pred.text(before.doc[row])]
        for name in ("start", "end", "unpairable", "stated_text"):
            getattr(spans, name)[rows] = before.column(name)[rows]
        is_added[rows] = False
    skipped = rejected | ((lone | unlike) & (unpaired == "skip"))
    is_changed = np.array([each.text is not None for each in rewrites]) & ~skipped
    fate = "left out" if unpaired == "skip" else "scored as lost text"
    documents, predictions = how_many("document"), how_many("prediction")
    is_scored = ~skipped[spans.doc]
    changed = f"{documents} {HAS} another text than gold's, and {IS} aligned with it."
    not_alike = f"{documents} {HAS} an unlike text{IN_SIDE['pred']}, and {IS} {fate}."
    only = f"{documents} {IS} found only{IN_SIDE['gold']}, and {fate}."
    added = f"{predictions} in text that gold lacks {IS} counted as spurious."
    across = f"{predictions} across a break between gold's documents {HAS} other boundaries."
    notices = [
        Notice.of_rows("texts_aligned", changed, gold.where, is_changed),
        Notice.of_rows("texts_unlike", not_alike, gold.where, unlike, level="warning"),
        Notice.of_rows("only_in_gold", only, gold.where, lone, **_DOUBTFUL),
        Notice.of_rows("spans_in_added_text", added, pred.quote_span, is_added & is_scored),
        Notice.of_rows("spans_across_breaks", across, pred.quote_span, crosses & is_scored),
    ]
    if not np.array_equal(aligned.cuts, aligned.own.bounds):
        summary = f"{how_many('predicted document')} {IS} read as one text, and cut as gold is."
        notices.append(Notice("documents_recut", len(pred), summary, is_provisional=True))

    lists: dict[str, Any] = {
        name: objects(values)[source].tolist()
        for name in PER_DOCUMENT
        if (values := getattr(pred, name)) is not None
    }
    lists |= {"texts": gold.texts, "rewrites": rewrites}
    carried = replace(
        pred,
        **lists,
        positions=pred.positions[source],
        spans=spans.take(np.argsort(spans.doc, kind="stable")),
        unannotated=pred.unannotated and carrier.regions(pred.unannotated),
        tokens=None,
        tagging=None,
    )
    return Carried(gold.with_spans(carrier.gold_spans()), carried.noting(*notices), skipped)


def _aligned(
    gold: Corpus, pred: Corpus, is_running: bool, visible: VisibleText | None = None
) -> AlignedTexts:
    """Align both sides' texts. `visible` is gold's, if that has been made already."""
    visible = visible or VisibleText(gold.texts or ())
    is_copy = np.zeros(len(gold), bool)
    if not is_running and pred.text_is_copy:
        is_copy = np.array(list(map(bool, pred.text_is_copy)))
    own = VisibleText(without_chatter(visible, pred) if is_copy.any() else pred.texts or ())
    return AlignedTexts(pair_characters(visible, own, by_document=not is_running), is_copy)


def _in_order(gold: Corpus, pred: Corpus, aligned: AlignedTexts) -> tuple[Corpus, AlignedTexts]:
    """Put the predictions' documents in gold's order, if more of the text then aligns."""
    pairs, own = aligned.pairs, aligned.own
    has_stray = (2 * own.per_document(pairs.in_right[pairs.is_sure]) < own.lengths).any()
    if len(pred) < 2 or not has_stray or (2 * aligned.sure >= aligned.gold.lengths).all():
        return pred, aligned
    order = in_gold_order(aligned.gold, own)
    if not (moved := np.diff(order, prepend=-1) < 0).any():
        return pred, aligned
    reordered = pred.take(order)
    again = _aligned(gold, reordered, True, aligned.gold)
    if again.sure.sum() <= aligned.sure.sum():
        return pred, aligned
    summary = f"{how_many('predicted document')} out of gold's order {IS} placed by text."
    notice = Notice.of_rows(
        "documents_reordered", summary, reordered.where, moved, is_provisional=True
    )
    return reordered.noting(notice), again


def _with_added_documents(
    gold: Corpus, pred: Corpus, aligned: AlignedTexts, unpaired: str
) -> tuple[Corpus, AlignedTexts]:
    """Warn of the predictions' documents that gold lacks, and leave out those to be skipped."""
    added = without_partner(aligned.own, aligned.pairs.in_right)
    is_dropped = added & (excluded(pred) | (unpaired == "skip"))
    fate = "left out" if unpaired == "skip" else "scored as added text"
    summary = f"{how_many('document')} {IS} found only{IN_SIDE['pred']}, and {fate}."
    lone = added & ~excluded(pred)
    pred = pred.noting(Notice.of_rows("only_in_pred", summary, pred.where, lone, **_DOUBTFUL))
    if not is_dropped.any() or is_dropped.all():
        return pred, aligned
    pred = pred.take(np.flatnonzero(~is_dropped))
    return pred, _aligned(gold, pred, True, aligned.gold)


def _refuse_unlike(
    gold: Corpus,
    pred: Corpus,
    aligned: AlignedTexts,
    scored: Bools,
    unpaired: str,
    is_running: bool,
) -> None:
    """Stop where the texts are too unlike to align. A few unlike replies are the model's errors."""
    is_copy, lengths, unlike = aligned.is_copy, aligned.gold.lengths, aligned.unlike & scored
    sure, shorter = aligned.sure, aligned.shorter
    is_waived = unlike & (unpaired != "error")
    judged = scored & ~is_copy & ~is_waived
    is_weighed = judged & (shorter >= 3)
    is_mostly_unlike = sure[is_weighed].sum() < 0.4 * shorter[is_weighed].sum()
    is_all_unlike = unlike.any() and not (shorter[scored & ~unlike].any() or is_copy.any())
    remedy = "Check that the predictions were made from these documents"
    remedy += ", and give both sides ids or the same order." if is_running else "."
    if is_mostly_unlike or is_all_unlike:
        faulty, cause = scored & (2 * sure < shorter), "mostly unlike, too much so to align"
    elif unpaired != "error":
        return
    elif (unlike & ~is_copy).any() or unlike.sum() > max(2, len(unlike) // 2):
        faulty = unlike & ~is_copy if (unlike & ~is_copy).any() else unlike
        cause = f"too unlike to align in {unlike.sum():,} of {len(gold):,} documents"
        remedy += " To go on, use --unpaired empty to score them as lost and added text, or "
        remedy += "--unpaired skip to leave them out."
    elif 5 * shorter[judged].sum() < lengths[judged].sum():
        faulty = judged & (2 * shorter < lengths)
        cause = "mostly unlike: more than four fifths of gold's has no counterpart"
        remedy = "Check that the predictions are complete, or score the rest as lost text with "
        remedy += "--unpaired empty."
    else:
        return
    doc = int(np.argmax(faulty))
    start, end = (edge[doc] for edge in aligned.places)
    example = f"{quote(gold.text(doc))} against {quote(aligned.own.text[start:end])}"
    where = " and ".join(dict.fromkeys((gold.where(doc), pred.where(aligned.source[doc]))))
    raise InputError(f"{_TEXTS} are {cause} ({example})", remedy, where)
