"""Gold and one system, document by document: the pairs, and what becomes of the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, ON_BOTH_SIDES, how_many, quote
from spanwise.core.notices import Notice
from spanwise.prepare.matching import (
    NOBODY,
    TRUST_IDS,
    counts_rows,
    excluded,
    match_documents,
    text_keys,
)
from spanwise.prepare.texts import ALIGN_TEXT, describe_difference, may_differ, spellings


@dataclass(frozen=True, eq=False)
class Pairing:
    """Document indices: the pairs, in gold's order, and those to be scored against nothing."""

    gold: Ints
    pred: Ints
    gold_only: Ints
    pred_only: Ints
    notices: tuple[Notice, ...] = ()
    is_running: bool = False
    """Whether `gold` and `pred` are no pairs, but two running texts that are yet to be aligned."""
    failed: Mapping[int, Any] = field(default_factory=dict)
    """The reply that says why a document is in gold only."""

    @classmethod
    def in_order(cls, size: int) -> Pairing:
        docs = np.arange(size)
        return cls(docs, docs, docs[:0], docs[:0])

    def without(self, pairs: Ints | None) -> Pairing:
        if pairs is None:
            return self
        pred = self.pred if self.is_running else np.delete(self.pred, pairs)
        return replace(self, gold=np.delete(self.gold, pairs), pred=pred)


def pair_documents(
    gold: Corpus, pred: Corpus, unpaired: str, partner: Ints | None = None, align_text: bool = False
) -> Pairing:
    """Pair gold's documents with the predictions, and treat the rest as `unpaired` says.

    Give `partner`, each gold document's prediction, if these are part of a larger join.
    """
    is_whole = partner is None
    notices: list[Notice] = []
    if partner is None:
        partner, notices = _partners(gold, pred, unpaired != "error", align_text)
    if partner is None:
        every = np.arange(len(gold)), np.arange(len(pred))
        rejected = rejected_notice(gold, IN_SIDE["gold"]), rejected_notice(pred, IN_SIDE["pred"])
        return Pairing(*every, every[0][:0], every[1][:0], rejected, is_running=True)
    gold_out, pred_out = excluded(gold), excluded(pred)
    pred_free = np.ones(len(pred), bool)
    failed = {}
    if pred.replies is not None:
        before = partner
        partner, pred_free, failures = _without_failed(gold, pred, partner, unpaired)
        failed = {int(doc): pred.replies[before[doc]] for doc in np.flatnonzero(before != partner)}
        notices += failures
    paired = np.flatnonzero(partner != NOBODY)
    pred_free[partner[paired]] = False
    kept = paired[~gold_out[paired] & ~pred_out[partner[paired]]]
    lone = [np.flatnonzero((partner == NOBODY) & ~gold_out), np.flatnonzero(pred_free & ~pred_out)]

    sides: tuple[tuple[Side, Corpus, Bools], ...] = (
        ("gold", gold, gold_out),
        ("pred", pred, pred_out),
    )
    for (side, corpus, out), docs in zip(sides, lone, strict=True):
        if out.any():
            notices.append(rejected_notice(corpus, f"{IN_SIDE[side]}"))
        if len(docs) and unpaired == "error":
            raise _one_side_only(gold, pred, side, lone, is_whole, align_text)
        if len(docs):
            fate = "left out" if unpaired == "skip" else "scored against no entities"
            summary = f"{how_many('document')} {IS} found only{IN_SIDE[side]}, and {fate}."
            notices.append(Notice.of_rows(f"only_in_{side}", summary, corpus.where, docs))
    if unpaired == "skip":
        lone = [docs[:0] for docs in lone]
    return Pairing(kept, partner[kept], lone[0], lone[1], tuple(notices), failed=failed)


def _without_failed(
    gold: Corpus, pred: Corpus, partner: Ints, unpaired: str
) -> tuple[Ints, Bools, list[Notice]]:
    """Unpair the documents whose request failed, since a failure is no answer of the model's."""
    failures = [reply and reply.answer.failure for reply in pred.replies or ()]
    failed = np.array([each is not None for each in failures], bool)
    docs = np.flatnonzero(np.append(failed, False)[partner] & ~excluded(gold))
    if not len(docs):
        return partner, ~failed, []
    first = int(partner[docs[0]])
    if unpaired == "error":
        raise InputError(
            f"the request for the document {quote(gold.name_of(docs[0]))} failed "
            f"({quote(failures[first])}), so it has no prediction ({len(docs):,} in all)",
            "Send those requests again. To go on, use --unpaired skip, or --unpaired empty to "
            "count them as having no entities.",
            pred.where(first),
        )
    notice = Notice.of_rows(
        "requests_failed", f"{how_many('request')} failed.", pred.where, partner[docs]
    )
    return np.where(np.append(failed, False)[partner], NOBODY, partner), ~failed, [notice]


def _partners(
    gold: Corpus, pred: Corpus, allow_gaps: bool, align_text: bool
) -> tuple[Ints | None, list[Notice]]:
    """For each gold document, the index of its prediction or `NOBODY`; None for running texts."""
    if is_aligned := may_differ(gold, pred, align_text):
        from spanwise.prepare.changed.documents import match_changed

        numbers, notices = match_changed(gold, pred, allow_gaps)
        if numbers is None:
            return None, []
    else:
        (_, numbers), notices = match_documents([gold, pred], TRUST_IDS, allow_gaps)
    partner, found = np.full(len(gold), NOBODY), np.flatnonzero(numbers < len(gold))
    partner[numbers[found]] = found
    if (
        not (allow_gaps or is_aligned)
        and len(found) < len(gold)
        and gold.has_text
        and pred.has_text
    ):
        _refuse_other_cuts(gold, pred, int(np.argmax(partner == NOBODY)))
    return partner, notices


def rejected_notice(corpus: Corpus, whose: str = "") -> Notice:
    summary = f"{how_many('rejected or ignored record')}{whose} {IS} left out{ON_BOTH_SIDES}."
    return Notice.of_rows("rejected_records", summary, corpus.where, excluded(corpus))


def without_excluded(corpus: Corpus) -> Corpus:
    """A corpus on its own, less the records that an annotator rejected or ignored."""
    out = excluded(corpus)
    return (
        corpus.take(np.flatnonzero(~out)).noting(rejected_notice(corpus)) if out.any() else corpus
    )


def _refuse_other_cuts(gold: Corpus, pred: Corpus, doc: int) -> None:
    """Stop if the sides spell the same text, and divide it into other documents."""
    in_gold, in_pred = (list(filter(None, spellings(side))) for side in (gold, pred))
    if in_gold != in_pred and "".join(in_gold) == "".join(in_pred):
        raise InputError(
            f"both sides spell the same text, but divide it differently: into {len(gold):,} "
            f"sentences or documents in gold, and {len(pred):,} in the predictions",
            f"Make one prediction for each of gold's sentences or documents. {ALIGN_TEXT}",
            gold.where(doc),
        )


def _one_side_only(
    gold: Corpus, pred: Corpus, side: Side, lone: list[Ints], is_whole: bool, align_text: bool
) -> InputError:
    corpus, doc = (gold, lone[0][0]) if side == "gold" else (pred, lone[1][0])
    name, text = corpus.value("ids", doc), corpus.text(doc)
    known_as = f"id {quote(name)}" if name is not None else quote(text)
    cause = f"this document ({known_as}) is only{IN_SIDE[side]}"
    if is_whole:
        cause += (
            f": {len(lone[0]):,} of {len(gold):,} gold and {len(lone[1]):,} of {len(pred):,} "
            "predicted documents have no counterpart"
        )
    if is_whole and len(lone[0]) and len(lone[1]):
        other = lone[1][0]
        cause += f". The first such prediction is at {pred.where(other)}"
        if gold.has_text and pred.has_text:
            in_gold, in_pred = text_keys(gold.take(lone[0][:1]), pred.take(lone[1][:1]))
            if in_gold != in_pred:
                cause += f", and the two {describe_difference(in_gold[0] or '', in_pred[0] or '')}"
    # With ids, a document on one side only is missing, whatever the texts of the others.
    is_missing = gold.ids and pred.ids and not all(map(len, lone)) and not counts_rows(pred)
    may_help = (
        gold.has_text and pred.has_text and not (align_text or is_missing or pred.text_is_copy)
    )
    return InputError(
        cause,
        "Check that the predictions are complete and made from the same documents. To go on, use "
        "--unpaired skip, or --unpaired empty to count the missing side as having no entities."
        + (f" {ALIGN_TEXT}" if may_help else ""),
        corpus.where(doc),
    )
