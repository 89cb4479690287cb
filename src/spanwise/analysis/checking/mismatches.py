"""Every way in which two sides fail to cover the same documents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from operator import ne

import numpy as np

from spanwise.analysis.checking.problems import Problem
from spanwise.core.corpus import SIDE_NAMES, Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options
from spanwise.core.text import quote
from spanwise.prepare.pairing import pair_documents
from spanwise.prepare.texts import spellings
from spanwise.prepare.units import as_text, can_lend_texts, in_one_unit


def with_gold_texts(gold: Corpus, pred: Corpus) -> Corpus | None:
    """Predictions that come without their texts, given gold's; None where that cannot be done."""
    if pred.unit != "char" or pred.texts is not None or not gold.has_text:
        return None
    if not can_lend_texts(gold, pred):
        return None
    try:
        pairing = pair_documents(gold, pred, "skip")
    except InputError:
        return None  # `mismatches` says why.
    if len(pairing.pred) < len(pred):
        return None
    return replace(pred, texts=as_text(gold.take(pairing.gold[np.argsort(pairing.pred)])).texts)


def mismatches(gold: Corpus, pred: Corpus, options: Options) -> Iterator[Problem]:
    try:
        pairing = pair_documents(gold, pred, "empty" if options.unpaired == "error" else "skip")
    except InputError as error:
        yield Problem.of_error("pairing", error)
        return
    for side, corpus, docs in (
        ("gold", gold, pairing.gold_only),
        ("pred", pred, pairing.pred_only),
    ):
        for doc in docs.tolist():
            text = corpus.text(doc)
            known_as = f"id {quote(corpus.name_of(doc))}" if text is None else quote(text)
            message = f"this document ({known_as}) is only in {SIDE_NAMES[side]}."
            place = corpus.where(doc), corpus.value("files", doc), corpus.line_of(doc)
            yield Problem("pairing", message, *place)
    gold, pred = gold.take(pairing.gold), pred.take(pairing.pred)
    for doc in _unlike(gold, pred):
        try:
            in_one_unit(gold.part(doc, doc + 1), pred.part(doc, doc + 1), options)
        except InputError as error:
            yield Problem.of_error("pairing", error)


def _unlike(gold: Corpus, pred: Corpus) -> list[int]:
    """The paired documents that may not match."""
    if gold.unit == pred.unit == "token" and gold.tokens is not None and pred.tokens is not None:
        differs = gold.tokens.counts != pred.tokens.counts
    elif gold.texts is not None and pred.texts is not None:
        differs = list(map(ne, gold.texts, pred.texts))
    elif gold.has_text and pred.has_text:
        differs = list(map(ne, spellings(gold), spellings(pred)))
    else:
        return []
    docs: list[int] = np.flatnonzero(differs).tolist()
    return docs
