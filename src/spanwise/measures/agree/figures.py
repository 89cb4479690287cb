"""Agreement as span F1: for each pair, on average, and for each annotator."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from spanwise.align.scores import Interval
from spanwise.core.arrays import Ints
from spanwise.core.json_values import Fields, plain
from spanwise.core.options import Options
from spanwise.measures.agree.matches import LENIENT, STRICT, Matches
from spanwise.measures.agree.study import AnnotatorWork
from spanwise.stats.influence import Influence
from spanwise.stats.significance import is_significant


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
