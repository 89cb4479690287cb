"""Agreement as span F1: the spans that each pair has in common, and the means over pairs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from spanwise.align.label_advice import label_notices, respelling_notice
from spanwise.align.scores import Interval
from spanwise.align.table import BOUNDARY, CORRECT, MISSED, NONE, Alignment, align, pair_spans
from spanwise.align.tally import Cell, Tally
from spanwise.core.arrays import Bools, Ints, places_in
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import Fields, plain
from spanwise.core.messages import how_many, plural
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.measures.agree.study import AnnotatorWork, Study, on_texts_of
from spanwise.prepare.pairing import Pairing, pair_documents
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import Refinement, apply_conventions, pair_up
from spanwise.stats.influence import Influence, UnitCounts
from spanwise.stats.significance import is_significant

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


@dataclass(frozen=True)
class AgreementScore(Fields):
    """Strict F1 asks for the same span and label; lenient F1 for an overlap and the same label."""

    f1: float
    interval: Interval
    lenient_f1: float
    lenient_interval: Interval


@dataclass(frozen=True)
class Averager:
    """Means of pairs' F1, with their intervals. A pair whose F1 is undefined is in no mean."""

    unit_of: Ints
    units: int
    """How many units several annotators share."""
    options: Options

    @property
    def can_judge(self) -> bool:
        """Whether all units' pointing the same way would be more than chance."""
        return is_significant(2.0 ** (1 - self.units), self.options.confidence)

    def strict(self, pairs: Iterable[Matches]) -> list[Influence]:
        return [each.influence(self.unit_of, STRICT) for each in pairs]

    def score(self, pairs: Sequence[Matches]) -> AgreementScore:
        return self._means(pairs, None)[0]

    def by_label(self, pairs: Sequence[Matches]) -> dict[str, AgreementScore]:
        labels = sorted({label for each in pairs for label in each.used_labels()})
        return dict(zip(labels, self._means(pairs, labels), strict=True))

    def _means(self, pairs: Sequence[Matches], labels: list[str] | None) -> list[AgreementScore]:
        """The pairs' mean strict and lenient F1: in all, or for each of `labels`."""
        columns: list[list[Any]] = []
        for kind in (STRICT, LENIENT):
            parts = (each.influence(self.unit_of, kind, labels) for each in pairs)
            mean = Influence.mean(parts, 1 if labels is None else len(labels)).variation()
            columns += [mean.value.tolist(), mean.intervals(self.options.confidence)]
        return list(map(AgreementScore, *columns))


@dataclass(frozen=True)
class AnnotatorPair(AgreementScore):
    """Two annotators, or an annotator and the model, on the documents that both have."""

    a: str
    b: str
    documents: int
    _matches: Matches = field(repr=False, compare=False)
    _averager: Averager = field(repr=False, compare=False)

    @classmethod
    def of(cls, a: str, b: str, matches: Matches, averager: Averager) -> AnnotatorPair:
        figures = vars(averager.score([matches]))
        size = len(matches.documents)
        return cls(**figures, a=a, b=b, documents=size, _matches=matches, _averager=averager)

    @cached_property
    def by_label(self) -> dict[str, AgreementScore]:
        return self._averager.by_label([self._matches])

    def to_dict(self) -> dict[str, Any]:
        return {"a": self.a, "b": self.b, **super().to_dict(), "by_label": plain(self.by_label)}


@dataclass(frozen=True)
class Annotator(Fields):
    """`mean_f1` is this annotator's with the others, and `others_f1` theirs among themselves."""

    name: str
    documents: int
    entities: int
    mean_f1: float
    interval: Interval
    others_f1: float
    stands_apart: bool
    """Whether `mean_f1` is significantly below `others_f1`."""
    unused_labels: list[str]


@dataclass(frozen=True)
class ModelStanding(Fields):
    """A model's `mean` F1 with the annotators, and its `difference` from their own agreement."""

    mean: AgreementScore
    difference: float
    difference_interval: Interval
    limit: str | None
    """Is "model" if the difference is significantly below 0, else "labels"; None if the data
    cannot tell."""
    pairs: list[AnnotatorPair]
    by_label: Mapping[str, AgreementScore]

    def to_dict(self) -> dict[str, Any]:
        others = {name: value for name, value in super().to_dict().items() if name != "mean"}
        return mean_content(self.mean) | others


def mean_content(mean: AgreementScore) -> dict[str, Any]:
    """A mean's JSON keys."""
    return {f"mean_{k}" if k.endswith("f1") else k: v for k, v in mean.to_dict().items()}


def describe_annotators(
    members: Sequence[AnnotatorWork], matches: Mapping[tuple[str, str], Matches], averager: Averager
) -> dict[str, Annotator]:
    """Set each annotator's mean F1 with the others against theirs among themselves."""
    pairs = dict(zip(matches, averager.strict(matches.values()), strict=True))
    confidence = averager.options.confidence
    # Bonferroni's rule, for looking at every annotator at once.
    for_all = 1 - (1 - confidence) / len(members)
    used = {label for each in members for label in each.spans.label_counts()}
    described = {}
    for member in members:
        own = Influence.mean([each for names, each in pairs.items() if member.name in names])
        others = Influence.mean([each for names, each in pairs.items() if member.name not in names])
        [(_, highest_gap)] = (own - others).variation().difference_intervals(for_all)
        described[member.name] = Annotator(
            member.name,
            len(member.numbers),
            len(member.spans),
            own.value.item(),
            own.variation().intervals(confidence)[0],
            others.value.item(),
            averager.can_judge and highest_gap < 0,
            sorted(used - set(member.spans.label_counts())),
        )
    return described


def model_standing(
    pairs: list[AnnotatorPair],
    model: Sequence[Matches],
    human: Sequence[Matches],
    averager: Averager,
) -> ModelStanding:
    """Set the model's mean F1 with the annotators against theirs with each other."""
    difference = Influence.mean(averager.strict(model)) - Influence.mean(averager.strict(human))
    [interval] = difference.variation().difference_intervals(averager.options.confidence)
    can_tell = averager.can_judge and not math.isnan(interval[1])
    return ModelStanding(
        averager.score(model),
        difference.value.item(),
        interval,
        ("model" if interval[1] < 0 else "labels") if can_tell else None,
        pairs,
        averager.by_label(model),
    )
