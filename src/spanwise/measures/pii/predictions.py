"""Predictions for each record of gold: for several annotators, of several detectors, or none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, places_in
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.formats.annotators import annotator_names, document_keys
from spanwise.prepare.matching import NOBODY, excluded
from spanwise.prepare.pairing import pair_documents, rejected_notice
from spanwise.prepare.redacted.placeholders import Numbering
from spanwise.prepare.units import in_characters
from spanwise.run.measure import UNNAMED, Batch


class Completed(NamedTuple):
    """A batch with predictions for each record of gold, and what redacted texts add to that."""

    batch: Batch
    at_best: Spans | None = None
    """All that the texts may hide."""
    numberings: Mapping[str, Numbering] = {}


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
    document, is_rejected = document_numbers(gold), excluded(gold)
    # A document is paired through its first record that was not rejected, if it has one.
    order = np.lexsort((is_rejected, document))
    first = np.searchsorted(document[order], document)
    leaders = order[np.unique(first)]
    rank = np.argsort(order) - first  # 0 for a leader, and from 1 for its document's other records.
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
    records = np.flatnonzero((partner[document] != NOBODY) & ~is_rejected)
    partner, copies = partner[document[records]], [pred]
    # One `take` gives a document only once, so each rank has a copy of its own.
    for layer in range(1, int(rank.max()) + 1):
        rows = np.flatnonzero(rank[records] == layer)
        copy = replace(pred.take(partner[rows]), notices=())
        partner[rows] = sum(map(len, copies)) + np.arange(len(rows))
        copies.append(copy)
    shared = Notice(
        "several_annotators",
        len(np.unique(document[(rank > 0) & ~is_rejected])),
        f"{how_many('document')} that several annotators labelled {IS} scored once for each.",
        "--annotator chooses one.",
    )
    rejected = rejected_notice(gold.take(np.flatnonzero(rank > 0)), " of further annotators")
    pairing = replace(
        pairing,
        gold=records,
        pred=partner,
        gold_only=np.flatnonzero(np.isin(document, pairing.gold_only) & ~is_rejected),
        notices=(*pairing.notices, shared, rejected),
    )
    return replace(batch, systems={UNNAMED: Corpus.concat(copies)}, pairings={UNNAMED: pairing})


def united(batches: Sequence[Batch]) -> Batch:
    """One batch whose predictions are those of all these, on the documents of the first."""
    plan, paired = batches[0].plan, [each.paired() for each in batches]
    if any(each.gold.unit == "char" for each in paired):
        paired = [in_characters(each, plan.options) for each in paired]
    # Documents that gold lacks come last, and hold no secret.
    extra = [len(each.pairings[UNNAMED].pred_only) for each in batches]
    gold = paired[0].gold.part(0, len(paired[0].gold) - extra[0])
    tables = []
    for sides, count in zip(paired, extra, strict=True):
        spans = sides.pred.spans
        doc = places_in(gold.positions.tolist(), sides.gold.positions.tolist())[spans.doc]
        is_kept = spans.located & (spans.doc < len(sides.gold) - count) & (doc >= 0)
        tables.append(replace(spans.bare(), doc=doc, score=spans.score).take(is_kept))
    batch = Batch(plan, replace(gold, tagging=None, notices=()), {})
    return predicting(batch, Spans.concat(tables).sorted())


def predicting(batch: Batch, spans: Spans, *notices: Notice) -> Batch:
    """The batch with these spans on gold's own documents as its predictions."""
    gold, unpaired = batch.gold, batch.plan.options.unpaired
    nothing: dict[str, Any] = {"tagging": None, "unannotated": None, "provenance": {}}
    batch.systems = {UNNAMED: replace(gold, spans=spans, notices=notices, **nothing)}
    batch.pairings[UNNAMED] = pair_documents(gold, batch.pred, unpaired, np.arange(len(gold)))
    return batch
