"""Gold in which several annotators labelled one document. Each one's record counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.formats.annotators import annotator_names, document_keys
from spanwise.prepare.matching import NOBODY, excluded
from spanwise.prepare.pairing import pair_documents, rejected_notice
from spanwise.run.measure import UNNAMED, Batch


def document_numbers(gold: Corpus) -> Ints:
    """Numbers the records from 0, alike where they are several annotators' work on one document."""
    if gold.annotators is None or len(annotator_names(gold)) < 2:
        return np.arange(len(gold))
    numbers: dict[Hashable, int] = {}
    repeats: Counter[Hashable] = Counter()
    found = []
    for key, name in zip(document_keys(gold), gold.annotators, strict=True):
        # A text that one annotator labelled twice is two documents.
        repeats[key, name] += 1
        found.append(numbers.setdefault((key, repeats[key, name]), len(numbers)))
    return np.array(found, np.int64)


def with_every_opinion(batch: Batch) -> Batch:
    """The batch with each document's predictions once for each of its records in gold."""
    gold, pred = batch.gold, batch.pred
    document, out = document_numbers(gold), excluded(gold)
    # A document is paired through its first record that was not rejected, if it has one.
    order = np.lexsort((out, document))
    first = np.searchsorted(document[order], document)
    leaders, rank = order[np.unique(first)], np.argsort(order) - first
    if len(leaders) == len(gold):
        return batch
    one_each = replace(gold.take(leaders), annotators=None)
    options = batch.plan.options
    pairing = pair_documents(one_each, pred, options.unpaired, align_text=options.align_text)
    if pairing.is_running:
        raise InputError(
            "several annotators labelled one document, and the other side is divided differently",
            "Choose one with --annotator, or give both sides the same documents.",
            gold.where(int(rank.argmax())),
        )
    partner = np.full(len(leaders), NOBODY)
    partner[pairing.gold] = pairing.pred
    records = np.flatnonzero((partner[document] != NOBODY) & ~out)
    partner, copies = partner[document[records]], [pred]
    for layer in range(1, int(rank.max()) + 1):
        rows = np.flatnonzero(rank[records] == layer)
        copy = replace(pred.take(partner[rows]), notices=())
        partner[rows] = sum(map(len, copies)) + np.arange(len(rows))
        copies.append(copy)
    shared = Notice(
        "several_annotators",
        len(np.unique(document[(rank > 0) & ~out])),
        f"{how_many('document')} that several annotators labelled {IS} scored once for each.",
        "--annotator chooses one.",
    )
    rejected = rejected_notice(gold.take(np.flatnonzero(rank > 0)), " of further annotators")
    pairing = replace(
        pairing,
        gold=records,
        pred=partner,
        gold_only=np.flatnonzero(np.isin(document, pairing.gold_only) & ~out),
        notices=(*pairing.notices, shared, rejected),
    )
    return replace(batch, systems={UNNAMED: Corpus.concat(copies)}, pairings={UNNAMED: pairing})
