"""The scores that users hold, and how a tally becomes them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spanwise.align.counts import Counts, ratios
from spanwise.align.modes import Mode
from spanwise.align.table import SPURIOUS
from spanwise.align.tally import Tally, TokenTally
from spanwise.core.json_values import Fields, plain

Interval = tuple[float, float]


@dataclass(frozen=True)
class SemEvalCounts(Fields):
    """The counts of SemEval 2013 task 9.1. Per label, a pair counts under its gold label."""

    correct: int = 0
    incorrect: int = 0
    partial: int = 0
    missed: int = 0
    spurious: int = 0
    possible: int = 0
    actual: int = 0


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1, with their denominators. A ratio whose denominator is 0 is nan."""

    precision: float
    recall: float
    f1: float
    gold: float
    predicted: float
    tp: int | None = None
    fp: int | None = None
    fn: int | None = None
    fbeta: float | None = None
    interval: Interval | None = None
    """Of F1, where intervals were asked for."""
    precision_interval: Interval | None = None
    recall_interval: Interval | None = None
    too_few: bool | None = None
    """With intervals: whether there are too few gold entities to judge by."""
    semeval: SemEvalCounts | None = None
    change: Mapping[str, float] | None = None
    """With a baseline: each figure less the baseline's, or nan where either is undefined."""
    documents_needed: int | None = None
    """With a margin: how many documents would give F1's interval that half-width."""

    def to_dict(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class ModeScore(Score):
    """A mode's micro-averaged score, with the other averages and each label's own."""

    macro: Score = field(repr=False)
    weighted: Score = field(repr=False)
    by_label: Mapping[str, Score] = field(repr=False)
    detail: Any = field(default=None, repr=False)
    """What else the mode found, as `link` does."""


@dataclass(frozen=True, kw_only=True)
class TokenScore(Score):
    """Scores over tokens: accuracy over all of them, the rest over those not tagged O."""

    count: int
    accuracy: float
    all_outside_accuracy: float
    by_label: Mapping[str, Score] = field(repr=False)


def score_of(counts: Counts, beta: float | None = None, whole: bool = False, **more: Any) -> Score:
    """The score that some counts give.

    `whole` says that credit is all or nothing, so that tp, fp and fn have a meaning.
    """
    return Score(**_figures([counts], beta, whole)[0], **more)


def _figures(rows: Iterable[Counts], beta: float | None, whole: bool) -> list[dict[str, Any]]:
    """The fields of a `Score` for each row of counts, and last for their total.

    `whole` says that credit is all or nothing, which adds tp, fp and fn.
    """
    values = [counts.values() for counts in rows]
    totals = np.array([*values, [sum(row[at] for row in values) for at in range(4)]], float)
    columns = dict(zip(("precision", "recall", "f1"), ratios(totals), strict=True))
    if beta is not None:
        columns["fbeta"] = ratios(totals, beta)[2]
    figures = {name: column.tolist() for name, column in columns.items()}
    gold, predicted, gold_credit, predicted_credit = totals.T
    counts = {"gold": gold, "predicted": predicted}
    if whole:
        counts |= {"tp": gold_credit, "fp": predicted - predicted_credit, "fn": gold - gold_credit}
    for name, column in counts.items():
        figures[name] = [int(each) if each.is_integer() else each for each in column.tolist()]
    return [dict(zip(figures, row, strict=True)) for row in zip(*figures.values(), strict=True)]


def score_mode(tally: Tally, mode: Mode, attribute: str, beta: float | None) -> ModeScore:
    """A mode's score in all, by label and averaged over the labels."""
    counts = tally.by_label(mode, attribute)
    *rows, micro = _figures(counts.values(), beta, mode.is_all_or_nothing)
    semeval = _semeval(tally, mode.semeval_kinds, attribute) if mode.semeval_kinds else {}
    by_label = {
        label: Score(**row, semeval=semeval.get(label))
        for label, row in zip(counts, rows, strict=True)
    }
    return ModeScore(
        **micro,
        semeval=semeval.get(None),
        macro=_average(rows, [1] * len(rows), micro),
        weighted=_average(rows, [row["gold"] for row in rows], micro),
        by_label=by_label,
        detail=tally.details.get(mode.name),
    )


def _average(rows: list[dict[str, Any]], weights: list[float], micro: dict[str, Any]) -> Score:
    """The weighted mean of the labels' ratios, with an undefined one as 0."""
    total = sum(weights)
    averaged: dict[str, Any] = {}
    for name in {"precision", "recall", "f1", "fbeta"} & set(micro):
        weighted = math.fsum((np.nan_to_num([row[name] for row in rows]) * weights).tolist())
        # With predictions but no gold to weigh by, F is 0 as it is everywhere else.
        averaged[name] = weighted / total if total else micro[name]
    return Score(**averaged, gold=micro["gold"], predicted=micro["predicted"])


def _semeval(
    tally: Tally, kinds: tuple[str, ...], attribute: str
) -> dict[str | None, SemEvalCounts]:
    """Per label, and under None in all."""
    labels, gold, predicted = tally.outcomes_by_label(attribute)
    rows = np.column_stack([gold[:, :SPURIOUS], predicted[:, SPURIOUS]])
    names = ("correct", "incorrect", "partial", "missed", "spurious")
    columns = [rows @ (np.array(kinds) == name) for name in names]
    table = np.column_stack([*columns, gold.sum(axis=1), predicted.sum(axis=1)])
    every = zip([*labels, None], [*table.tolist(), table.sum(axis=0).tolist()], strict=True)
    return {label: SemEvalCounts(*row) for label, row in every}


def score_tokens(tally: TokenTally, beta: float | None) -> TokenScore:
    """The scores over tokens, overall and by label, from their counts."""
    labels = sorted(tally.by_label)
    *rows, micro = _figures((tally.by_label[label] for label in labels), beta, whole=True)
    count = tally.count or math.nan
    return TokenScore(
        **micro,
        count=tally.count,
        accuracy=tally.agreeing / count,
        all_outside_accuracy=(count - micro["gold"]) / count,
        by_label={label: Score(**row) for label, row in zip(labels, rows, strict=True)},
    )
