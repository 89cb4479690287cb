"""A model's predictions against each annotator in turn."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from spanwise.analysis.agreement.matches import Matches
from spanwise.analysis.agreement.panel import Panel, in_step
from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.prepare.pairing import pair_documents
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import Refinement, apply_conventions, pair_up
from spanwise.scoring.alignment import MISSED, NONE, align
from spanwise.scoring.label_advice import label_notices
from spanwise.scoring.tally import Cell, Tally


@dataclass(frozen=True, eq=False)
class ModelMatches:
    by_annotator: dict[str, Matches]
    sides: Sides
    """The predictions on all of the panel's documents that they cover."""
    notices: list[Notice]


def match_model(
    panel: Panel, pred: Corpus, options: Options, refine: Refinement | None
) -> ModelMatches:
    """Each annotator is gold in turn, so the figures are those that `score` gives."""
    pairing = pair_documents(panel.documents, pred, "skip")
    partner = np.full(len(panel.documents), NONE)
    partner[pairing.gold] = pairing.pred
    notices = [each for each in pairing.notices if each.code != "only_in_gold"]
    notices.append(_missing_notice(panel, np.flatnonzero(partner == NONE), options.unpaired))

    def sides_of(gold: Corpus, docs: Ints) -> Sides:
        paired = pair_up(*in_step(gold, pred.take(partner[docs])), options)
        return apply_conventions(paired, options, refine)

    by_annotator, cells = {}, Counter[Cell]()
    for member in panel.members:
        own = np.flatnonzero(partner[member.numbers] != NONE)
        docs = member.numbers[own]
        alignment = align(sides_of(member.corpus.take(own), docs))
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

    sides = sides_of(panel.documents.take(pairing.gold), pairing.gold)
    notices += [*sides.notices, *label_notices(Tally(cells=cells), options.labels)]
    return ModelMatches(by_annotator, sides, notices)


def _missing_notice(panel: Panel, missing: Ints, unpaired: str) -> Notice:
    where = panel.documents.where(missing[0]) if len(missing) else ""
    if len(missing) and unpaired == "error":
        raise InputError(
            f"the predictions lack this document, and {len(missing):,} of the "
            f"{len(panel.documents):,} annotated ones in all",
            "Use --unpaired skip, or --unpaired empty to count them as having no entities.",
            where,
        )
    fate = "left out for the model" if unpaired == "skip" else "scored against no entities"
    return Notice("only_in_gold", len(missing), f"Documents without predictions, {fate}", "", where)
