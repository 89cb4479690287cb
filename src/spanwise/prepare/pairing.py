"""Gold and one system, document by document: the pairs, and what becomes of the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, ON_BOTH_SIDES, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.prepare.matching import NOBODY, counts_rows, excluded, match_documents, text_keys
from spanwise.prepare.texts import ALIGN_TEXT, describe_difference, may_differ, spellings

_WAIVERS = (
    "To go on, use --unpaired skip, or --unpaired empty to count the missing side as having no "
    "entities."
)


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
        """The pairing less some of its pairs."""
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
    is_whole, notices = partner is None, list[Notice]()
    rejected = rejected_notice(gold, IN_SIDE["gold"]), rejected_notice(pred, IN_SIDE["pred"])
    if partner is None:
        partner, notices = _partners(gold, pred, unpaired != "error", align_text)
    if partner is None:
        every = np.arange(len(gold)), np.arange(len(pred))
        return Pairing(*every, every[0][:0], every[1][:0], rejected, is_running=True)
    gold_out, pred_out, failed = excluded(gold), excluded(pred), {}
    is_spare = ~pred_out
    if pred.replies is not None:
        # A failure is no answer of the model's, so its document has no prediction.
        is_failure = np.array(
            [reply is not None and reply.answer.failure is not None for reply in pred.replies], bool
        )
        docs = np.flatnonzero(np.append(is_failure, False)[partner] & ~gold_out)
        failed = {doc: pred.replies[partner[doc]] for doc in docs.tolist()}
        if failed and unpaired == "error":
            raise _failed_requests(gold, pred, docs, partner)
        summary = f"{how_many('request')} failed."
        notices.append(Notice.of_rows("requests_failed", summary, pred.where, partner[docs]))
        partner, is_spare = partner.copy(), is_spare & ~is_failure
        partner[docs] = NOBODY
    paired = np.flatnonzero(partner != NOBODY)
    is_spare[partner[paired]] = False
    kept = paired[~gold_out[paired] & ~pred_out[partner[paired]]]
    lone = np.flatnonzero((partner == NOBODY) & ~gold_out), np.flatnonzero(is_spare)
    if unpaired == "error" and any(map(len, lone)):
        raise _one_side_only(gold, pred, *lone, is_whole, align_text)
    fate = "left out" if unpaired == "skip" else "scored against no entities"
    for side, corpus, docs in zip(IN_SIDE, (gold, pred), lone, strict=True):
        if len(docs):
            summary = f"{how_many('document')} {IS} found only{IN_SIDE[side]}, and {fate}."
            notices.append(Notice.of_rows(f"only_in_{side}", summary, corpus.where, docs))
    lone = (kept[:0], kept[:0]) if unpaired == "skip" else lone
    return Pairing(kept, partner[kept], *lone, merge_notices([*notices, *rejected]), failed=failed)


def _failed_requests(gold: Corpus, pred: Corpus, docs: Ints, partner: Ints) -> InputError:
    """The error for gold's `docs`, whose requests to a model failed."""
    first = partner[docs[0]]
    return InputError(
        f"the request for the document {quote(gold.name_of(docs[0]))} failed "
        f"({quote(pred.value('replies', first).answer.failure)}), so it has no prediction "
        f"({len(docs):,} in all)",
        "Send those requests again." + (f" {_WAIVERS}" if len(docs) < len(gold) else ""),
        pred.where(first),
    )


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
        (_, numbers), notices = match_documents([gold, pred], allow_gaps=allow_gaps)
    partner, found = np.full(len(gold), NOBODY), np.flatnonzero(numbers < len(gold))
    partner[numbers[found]] = found
    will_be_refused = len(found) < len(gold) and not (allow_gaps or is_aligned)
    if will_be_refused and gold.has_text and pred.has_text:
        in_gold, in_pred = (list(filter(None, spellings(side))) for side in (gold, pred))
        if in_gold != in_pred and "".join(in_gold) == "".join(in_pred):
            raise InputError(
                f"both sides spell the same text, but divide it differently: into {len(gold):,} "
                f"sentences or documents in gold, and {len(pred):,} in the predictions",
                f"Make one prediction for each of gold's sentences or documents. {ALIGN_TEXT}",
                gold.where(int(np.argmax(partner == NOBODY))),
            )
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


def _one_side_only(
    gold: Corpus, pred: Corpus, gold_only: Ints, pred_only: Ints, is_whole: bool, align_text: bool
) -> InputError:
    """The error for documents without a counterpart. It counts them if these are all there are."""
    if len(gold_only):
        side, corpus, doc = "gold", gold, gold_only[0]
    else:
        side, corpus, doc = "pred", pred, pred_only[0]
    name = corpus.value("ids", doc)
    known_as = quote(corpus.text(doc)) if name is None else f"id {quote(name)}"
    cause = f"this document ({known_as}) is only{IN_SIDE[side]}"
    are_on_both, have_text = len(gold_only) and len(pred_only), gold.has_text and pred.has_text
    if is_whole:
        cause += (
            f": {len(gold_only):,} of {len(gold):,} gold and {len(pred_only):,} of {len(pred):,} "
            "predicted documents have no counterpart"
        )
    if is_whole and are_on_both:
        cause += f". The first such prediction is at {pred.where(pred_only[0])}"
        if have_text:
            [in_gold], [in_pred] = text_keys(gold.take(gold_only[:1]), pred.take(pred_only[:1]))
            if in_gold != in_pred:
                cause += f", and the two {describe_difference(in_gold or '', in_pred or '')}"
    remedy = "Check that the predictions are complete and made from the same documents."
    if len(gold_only) < len(gold) or not is_whole:  # Else a waiver would leave no pair to score.
        remedy += f" {_WAIVERS}"
    # With ids, a document on one side only is missing, whatever the texts of the others.
    is_missing = gold.ids and pred.ids and not are_on_both and not counts_rows(pred.ids)
    if have_text and not (align_text or is_missing or pred.text_is_copy):
        remedy += f" {ALIGN_TEXT}"
    return InputError(cause, remedy, corpus.where(doc))
