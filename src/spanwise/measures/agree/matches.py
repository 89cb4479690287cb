"""Which spans two annotators, or an annotator and a model, have in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanwise.align.label_advice import label_notices, respelling_notice
from spanwise.align.table import BOUNDARY, CORRECT, MISSED, NONE, Alignment, align, pair_spans
from spanwise.align.tally import Cell, Tally
from spanwise.core.arrays import Bools, Ints, places_in
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many, plural
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.measures.agree.study import AnnotatorWork, Study, on_texts_of
from spanwise.prepare.pairing import Pairing, pair_documents
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import Refinement, apply_conventions, pair_up
from spanwise.stats.influence import Influence, UnitCounts

STRICT, LENIENT = 1, 2
"""Columns of `Matches.counts`."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Both sides' spans on the documents that they share, and how each was matched.

    F1 is the share of these spans that are matched, so neither side is the reference.
    """

    documents: Ints
    doc: Ints
    label: Ints
    labels: tuple[str, ...]
    counts: Bools
    """A row for each span: 1, whether it is matched strictly, and whether leniently."""

    @classmethod
    def of(cls, documents: Ints, a: Spans, b: Spans, partner: Ints, outcome: Ints) -> Matches:
        """Count both sides' matched spans.

        `partner` and `outcome` describe the spans of `a`, as `pair_spans` gives them.
        """
        left = np.column_stack([outcome == CORRECT, (outcome == CORRECT) | (outcome == BOUNDARY)])
        right = np.zeros((len(b), 2), bool)
        right[partner[partner != NONE]] = left[partner != NONE]
        counts = np.column_stack([np.ones(len(a) + len(b), bool), np.vstack([left, right])])
        return cls(
            documents, np.append(a.doc, b.doc), np.append(a.label, b.label), a.labels, counts
        )

    @classmethod
    def between(cls, a: AnnotatorWork, b: AnnotatorWork) -> Matches:
        left, right = a.spans.take(b.judged(a.spans)), b.spans.take(a.judged(b.spans))
        partner, outcome, _ = pair_spans(left, right)
        return cls.of(np.flatnonzero(a.covers & b.covers), left, right, partner, outcome)

    def influence(self, unit_of: Ints, kind: int, labels: Sequence[str] | None = None) -> Influence:
        """How each unit moves `STRICT` or `LENIENT` F1: in all, or for each of `labels`."""
        # Each span is half an entity of either side, so that F1 is the share that is matched.
        spans, matched = self.counts[:, 0] / 2, self.counts[:, kind] / 2
        weights, unit = (spans, spans, matched, matched), unit_of[self.doc]
        if labels is None:
            counts = UnitCounts.of(weights, unit)
        else:
            code = places_in(labels, self.labels)[self.label]
            counts = UnitCounts.of(weights, unit, (code, code), len(labels))
        return Influence.of(counts, int(np.count_nonzero(np.bincount(unit_of[self.documents]))))

    def used_labels(self) -> list[str]:
        return [self.labels[code] for code in np.flatnonzero(np.bincount(self.label)).tolist()]


@dataclass(frozen=True, eq=False)
class ModelMatches:
    by_annotator: dict[str, Matches]
    sides: Sides
    """The predictions on all of the study's documents that they cover."""
    notices: list[Notice]
    alignments: dict[str, Alignment]


def match_model(
    study: Study, pred: Corpus, options: Options, refine: Refinement | None
) -> ModelMatches:
    """Match the predictions with each annotator in turn as gold, just as `score` would."""
    pred, options = on_texts_of(study.documents, pred, options), replace(options, align_text=False)
    options = replace(options, spellings=study.members[0].spans.labels)
    pairing = pair_documents(study.documents, pred, "skip")
    partner = np.full(len(study.documents), NONE)
    partner[pairing.gold] = pairing.pred
    notices = [each for each in pairing.notices if each.code != "only_in_gold"]
    notices.append(_missing_notice(study, np.flatnonzero(partner == NONE), options.unpaired))

    def sides_of(gold: Corpus, docs: Ints) -> Sides:
        paired = pair_up(gold, pred.take(partner[docs]), options, None, Pairing.in_order(len(docs)))
        return apply_conventions(paired, options, refine)

    by_annotator, alignments, cells = {}, {}, Counter[Cell]()
    for member in study.members:
        own = np.flatnonzero(partner[member.numbers] != NONE)
        docs = member.numbers[own]
        alignment = alignments[member.name] = align(sides_of(member.corpus.take(own), docs))
        cells.update(Tally.of(alignment, (), options.attribute).cells)
        gold, predicted = (
            replace(side.spans.bare(), doc=docs[side.spans.doc])
            for side in (alignment.gold, alignment.pred)
        )
        found, outcome = alignment.pred_row[: len(gold)], alignment.outcome[: len(gold)]
        if options.unpaired == "empty":
            missed = member.spans.take(partner[member.spans.doc] == NONE)
            gold, docs = Spans.concat([gold, missed]), member.numbers
            found = np.append(found, np.full(len(missed), NONE))
            outcome = np.append(outcome, np.full(len(missed), MISSED))
        predicted = predicted.with_labels(gold.labels)
        by_annotator[member.name] = Matches.of(docs, gold, predicted, found, outcome)

    sides = sides_of(study.documents.take(pairing.gold), pairing.gold)
    notices += [*sides.notices, *label_notices(Tally(cells=cells), options.labels)]
    notices.append(respelling_notice(sides.spellings, options.spellings or ()))
    return ModelMatches(by_annotator, sides, notices, alignments)


def _missing_notice(study: Study, missing: Ints, unpaired: str) -> Notice:
    where = study.documents.where(missing[0]) if len(missing) else ""
    if len(missing) and unpaired == "error":
        raise InputError(
            f"the predictions lack this document, and {len(missing):,} of the "
            f"{len(study.documents):,} annotated ones in all",
            "Use --unpaired skip, or --unpaired empty to count them as having no entities.",
            where,
        )
    fate = "left out for the model" if unpaired == "skip" else "scored against no entities"
    return Notice(
        "only_in_gold",
        len(missing),
        f"{how_many('document has', 'documents have')} no predictions, and "
        f"{plural('is', 'are')} {fate}.",
        "",
        where,
    )
