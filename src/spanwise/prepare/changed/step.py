"""The step behind `--align-text`: from two corpora with texts of their own to one text."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, objects, owners
from spanwise.core.corpus import PER_DOCUMENT, Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import HAS, IN_SIDE, IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.changed.carrying import Carrier
from spanwise.prepare.changed.characters import pair_characters
from spanwise.prepare.changed.chatter import without_chatter
from spanwise.prepare.changed.ink import Ink
from spanwise.prepare.changed.order import in_gold_order
from spanwise.prepare.changed.versions import Versions
from spanwise.prepare.identifiers import excluded
from spanwise.prepare.texts import as_counted

_TEXTS = wording("gold's and the predictions' texts", annotators="the annotators' texts")
_WAIVERS = (
    "--unpaired empty to score {0} as lost and added text, or --unpaired skip to leave {0} out"
)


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
    versions = _versions(gold, pred, is_running)
    lone = np.zeros(len(gold), bool)
    if is_running:
        pred, versions = _in_order(gold, pred, versions)
        pred, versions = _with_added_documents(gold, pred, versions, unpaired)
        lone = versions.lost & ~versions.unlike & ~excluded(gold)
    source = owners(versions.own.bounds, np.minimum(versions.shares[0], len(versions.own) - 1))
    rejected = excluded(gold) | (excluded(pred)[source] & ~lone)
    unlike = versions.unlike & ~rejected
    _refuse_unlike(gold, pred, versions, source, unlike, ~rejected, unpaired, is_running)
    versions = versions.without(unlike) if unlike.any() else versions

    spelling = partial(as_counted, counts_spaces)
    places = zip(*(edge.tolist() for edge in versions.places), strict=True)
    rewrites = versions.rewrites([versions.own.text[start:end] for start, end in places], spelling)
    carrier = Carrier(versions, gold, pred, spelling)
    spans, is_added, crosses = carrier.predictions()
    if not is_running:
        spans, is_added = _unmoved_where_equal(gold, pred, spans, is_added)
    skipped = rejected | ((lone | unlike) & (unpaired == "skip"))
    is_changed = np.array([each.text is not None for each in rewrites]) & ~skipped
    fate = "left out" if unpaired == "skip" else "scored as lost text"
    documents, predictions = how_many("document"), how_many("prediction")

    def with_text(row: int) -> str:
        return f"{quote(pred.span_text(row))} at {pred.where_span(row)}"

    is_scored = ~skipped[spans.doc]
    changed = f"{documents} {HAS} another text than gold's, and {IS} aligned with it."
    not_alike = f"{documents} {HAS} an unlike text{IN_SIDE['pred']}, and {IS} {fate}."
    only = f"{documents} {IS} found only{IN_SIDE['gold']}, and {fate}."
    added = f"{predictions} in text that gold lacks {IS} counted as spurious."
    across = f"{predictions} across a break between gold's documents {HAS} other boundaries."
    notices = [
        Notice.of_rows("texts_aligned", changed, gold.where, is_changed),
        Notice.of_rows("texts_unlike", not_alike, gold.where, unlike, level="warning"),
        Notice.of_rows(
            "only_in_gold", only, gold.where, lone, level="warning", is_provisional=True
        ),
        Notice.of_rows("spans_in_added_text", added, with_text, is_added & is_scored),
        Notice.of_rows("spans_across_breaks", across, with_text, crosses & is_scored),
    ]
    if not versions.has_same_breaks:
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


def _versions(gold: Corpus, pred: Corpus, is_running: bool, ink: Ink | None = None) -> Versions:
    ink = ink or Ink(gold.texts or ())
    echoes = np.zeros(len(gold), bool)
    if not is_running and pred.echoes:
        echoes = np.array(list(map(bool, pred.echoes)))
    own = Ink(without_chatter(ink, pred) if echoes.any() else pred.texts or ())
    return Versions(pair_characters(ink, own, by_document=not is_running), echoes)


def _in_order(gold: Corpus, pred: Corpus, versions: Versions) -> tuple[Corpus, Versions]:
    """Put the predictions' documents in gold's order, if more of the text then aligns."""
    if len(pred) < 2 or versions.solid.sum() == versions.own.lengths.sum():
        return pred, versions
    pairs, own = versions.pairs, versions.own
    if not (2 * own.per_document(pairs.in_right[pairs.is_solid]) < own.lengths).any():
        return pred, versions
    if not (2 * versions.solid < versions.gold.lengths).any():
        return pred, versions
    order = in_gold_order(versions.gold, own)
    if not (moved := np.diff(order, prepend=-1) < 0).any():
        return pred, versions
    reordered = pred.take(order)
    again = _versions(gold, reordered, True, versions.gold)
    if again.solid.sum() <= versions.solid.sum():
        return pred, versions
    summary = f"{how_many('predicted document')} out of gold's order {IS} placed by text."
    notice = Notice.of_rows(
        "documents_reordered", summary, reordered.where, moved, is_provisional=True
    )
    return reordered.noting(notice), again


def _with_added_documents(
    gold: Corpus, pred: Corpus, versions: Versions, unpaired: str
) -> tuple[Corpus, Versions]:
    added = versions.added
    is_dropped = added & (excluded(pred) | (unpaired == "skip"))
    fate = "left out" if unpaired == "skip" else "scored as added text"
    summary = f"{how_many('document')} {IS} found only{IN_SIDE['pred']}, and {fate}."
    lone = added & ~excluded(pred)
    pred = pred.noting(
        Notice.of_rows(
            "only_in_pred", summary, pred.where, lone, level="warning", is_provisional=True
        )
    )
    if not is_dropped.any() or is_dropped.all():
        return pred, versions
    pred = pred.take(np.flatnonzero(~is_dropped))
    return pred, _versions(gold, pred, True, versions.gold)


def _refuse_unlike(
    gold: Corpus,
    pred: Corpus,
    versions: Versions,
    source: Ints,
    unlike: Bools,
    scored: Bools,
    unpaired: str,
    is_running: bool,
) -> None:
    """Stop where the texts are too unlike to align. A few unlike replies are the model's errors."""
    echoes, lengths = versions.echoes, versions.gold.lengths
    judged = scored & ~echoes & ~(unlike & (unpaired != "error"))
    solid, shorter = versions.solid, versions.shorter
    is_short = shorter < 3
    is_mostly_unlike = solid[judged & ~is_short].sum() < 0.4 * shorter[judged & ~is_short].sum()
    is_all_unlike = unlike.any() and not (shorter[scored & ~unlike].any() or echoes.any())
    remedy = "Check that the predictions were made from these documents"
    remedy += ", and give both sides ids or the same order." if is_running else "."
    if is_mostly_unlike or is_all_unlike:
        doc = int(np.argmax(np.where(scored, shorter * (2 * solid < shorter), -1) > 0))
        cause = f"{_TEXTS} are mostly unlike, too much so to align"
    elif unpaired != "error":
        return
    elif (unlike & ~echoes).any() or unlike.sum() > max(2, len(unlike) // 2):
        doc = int(np.argmax(unlike & ~echoes if (unlike & ~echoes).any() else unlike))
        cause = f"{_TEXTS} are too unlike to align in {unlike.sum():,} of {len(gold):,} documents"
        remedy += f" To go on, use {_WAIVERS.format('them')}."
    elif 5 * shorter[judged].sum() < lengths[judged].sum():
        doc = int(np.argmax(judged & (2 * shorter < lengths)))
        cause = f"{_TEXTS} are mostly unlike: more than four fifths of gold's has no counterpart"
        remedy = "Check that the predictions are complete. To score the rest as lost text, use "
        remedy += "--unpaired empty."
    else:
        return
    start, end = (edge[doc] for edge in versions.places)
    example = f"{quote(gold.text(doc))} against {quote(versions.own.text[start:end])}"
    where = " and ".join(dict.fromkeys((gold.where(doc), pred.where(source[doc]))))
    raise InputError(f"{cause} ({example})", remedy, where)


def _unmoved_where_equal(
    gold: Corpus, pred: Corpus, carried: Spans, is_added: Bools
) -> tuple[Spans, Bools]:
    """Put back the spans that could not be carried, being whitespace, where the texts are equal."""
    before = pred.spans
    rows = [
        r for r in np.flatnonzero(is_added) if gold.text(before.doc[r]) == pred.text(before.doc[r])
    ]
    for name in ("start", "end", "unpairable", "stated_text"):
        getattr(carried, name)[rows] = before.column(name)[rows]
    return carried, is_added & ~carried.located
