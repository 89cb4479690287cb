"""Agreement as span F1: the spans that each pair has in common, and the means over pairs."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from spanwise.align.scores import Interval
from spanwise.align.table import BOUNDARY, CORRECT, NONE, Alignment
from spanwise.core.arrays import Ints, places_in
from spanwise.core.json_values import Fields, plain
from spanwise.measures.agree.study import Member
from spanwise.stats.influence import Influence, UnitCounts

_STRICT, _LENIENT = [CORRECT], [CORRECT, BOUNDARY]
"""The outcomes that count as a match."""


@dataclass(frozen=True, eq=False)
class Matches:
    """The unit, the label and the outcome of both sides' spans, on the documents that they share.

    F1 is the share of these spans that are matched, so neither side is the reference.
    """

    unit: Ints
    label: Ints
    outcome: Ints
    labels: tuple[str, ...]
    documents: int
    units: int

    @classmethod
    def of(cls, alignment: Alignment, unit_of: Ints, shared: Ints) -> Matches:
        """`unit_of` has the unit of each document, and `shared` those that both sides have."""
        gold = np.flatnonzero(alignment.gold_row != NONE)
        pred = np.flatnonzero(alignment.pred_row != NONE)
        rows, units = np.append(gold, pred), len(np.unique(unit_of[shared]))
        label = np.append(alignment.gold_label[gold], alignment.pred_label[pred])
        unit, outcome = unit_of[alignment.doc[rows]], alignment.outcome[rows]
        return cls(unit, label, outcome, alignment.labels, len(shared), units)

    def influence(self, matches: list[int], labels: Sequence[str] | None = None) -> Influence:
        """How each unit moves F1, if these outcomes are `matches`: in all, or for each label."""
        # Each span is half an entity of either side, so that F1 is the share that is matched.
        spans, matched = np.full(len(self.unit), 0.5), np.isin(self.outcome, matches) / 2
        weights = (spans, spans, matched, matched)
        if labels is None:
            return Influence.of(UnitCounts.of(weights, self.unit), self.units)
        code = places_in(labels, self.labels)[self.label]
        return Influence.of(
            UnitCounts.of(weights, self.unit, (code, code), len(labels)), self.units
        )


@dataclass(frozen=True)
class AgreementScore(Fields):
    """Strict F1 asks for the same span and label; lenient F1 for an overlap and the same label."""

    f1: float
    interval: Interval
    lenient_f1: float
    lenient_interval: Interval


def mean_score(pairs: Collection[Matches], confidence: float) -> AgreementScore:
    """The mean of the pairs' F1. A pair whose F1 is undefined is in no mean."""
    return _means(pairs, confidence, None)[0]


def means_by_label(pairs: Collection[Matches], confidence: float) -> dict[str, AgreementScore]:
    """Each label's mean over the pairs in which someone uses it."""
    labels = sorted({x.labels[code] for x in pairs for code in np.unique(x.label).tolist()})
    return dict(zip(labels, _means(pairs, confidence, labels), strict=True))


def _means(
    pairs: Collection[Matches], confidence: float, labels: list[str] | None
) -> list[AgreementScore]:
    """The pairs' mean strict and lenient F1: for each label, or with None once for all."""
    columns: list[list[Any]] = []
    for matches in (_STRICT, _LENIENT):
        parts = (each.influence(matches, labels) for each in pairs)
        mean = Influence.mean(parts, 1 if labels is None else len(labels))
        columns += [mean.value.tolist(), mean.variation.intervals(confidence)]
    return list(map(AgreementScore, *columns))


def mean_content(mean: AgreementScore) -> dict[str, Any]:
    """A mean's JSON keys."""
    return {f"mean_{k}" if k.endswith("f1") else k: v for k, v in mean.to_dict().items()}


@dataclass(frozen=True)
class AnnotatorPair(AgreementScore):
    """Two annotators, or an annotator and the model, on the documents that both have."""

    a: str
    b: str
    documents: int
    _matches: Matches = field(repr=False, compare=False)
    _confidence: float = field(repr=False, compare=False)

    @classmethod
    def of(cls, a: str, b: str, matches: Matches, confidence: float) -> AnnotatorPair:
        score = vars(mean_score([matches], confidence))
        return cls(
            **score, a=a, b=b, documents=matches.documents, _matches=matches, _confidence=confidence
        )

    @cached_property
    def by_label(self) -> dict[str, AgreementScore]:
        return means_by_label([self._matches], self._confidence)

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


def describe_annotators(
    members: Sequence[Member],
    matches: Mapping[frozenset[str], Matches],
    confidence: float,
    can_test: bool,
) -> Iterable[Annotator]:
    """Set each annotator's mean F1 with the others against theirs among themselves."""
    pairs = {names: each.influence(_STRICT) for names, each in matches.items()}
    # Bonferroni's rule, for looking at every annotator at once.
    for_all = 1 - (1 - confidence) / len(members)
    used = {label for each in members for label in each.spans.label_counts()}
    for member in members:
        own = Influence.mean([each for names, each in pairs.items() if member.name in names])
        others = Influence.mean([each for names, each in pairs.items() if member.name not in names])
        [(_, highest_gap)] = (own - others).variation.difference_intervals(for_all)
        yield Annotator(
            member.name,
            len(member.numbers),
            len(member.spans),
            own.value.item(),
            own.variation.intervals(confidence)[0],
            others.value.item(),
            can_test and highest_gap < 0,
            sorted(used - set(member.spans.label_counts())),
        )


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


def model_standing(
    pairs: list[AnnotatorPair], annotators: Collection[Matches], confidence: float, can_test: bool
) -> ModelStanding:
    """Set the mean F1 of the model's `pairs` against that of the annotators with each other."""
    model = [each._matches for each in pairs]
    own, theirs = (
        Influence.mean(x.influence(_STRICT) for x in side) for side in (model, annotators)
    )
    [interval] = (own - theirs).variation.difference_intervals(confidence)
    can_tell = can_test and not math.isnan(interval[1])
    return ModelStanding(
        mean_score(model, confidence),
        (own - theirs).value.item(),
        interval,
        ("model" if interval[1] < 0 else "labels") if can_tell else None,
        pairs,
        means_by_label(model, confidence),
    )
