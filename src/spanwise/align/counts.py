"""Counts that add up, and the ratios that they give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.arrays import Floats


@dataclass(frozen=True)
class Counts(Additive):
    """Recall is `gold_credit / gold`, and precision `predicted_credit / predicted`.

    The credits differ only within a label, in modes that reward a pair whose labels differ.
    """

    gold: float = 0
    predicted: float = 0
    gold_credit: float = 0
    predicted_credit: float = 0

    def values(self) -> tuple[float, float, float, float]:
        return self.gold, self.predicted, self.gold_credit, self.predicted_credit

    @property
    def counts(self) -> Counts:
        return self


@dataclass(frozen=True)
class Forms(Additive):
    """Distinct strings, which merge by union. Each counts once however often it occurs."""

    gold: frozenset[str] = frozenset()
    predicted: frozenset[str] = frozenset()
    correct: frozenset[str] = frozenset()

    @property
    def counts(self) -> Counts:
        return Counts(len(self.gold), len(self.predicted), len(self.correct), len(self.correct))


def ratios(totals: Any, beta: float = 1.0) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F of totals whose last axis is laid out as `Counts`.

    A ratio with nothing to divide by is nan; F is nan only when both sides are empty.
    """
    totals = np.asarray(totals, float)
    gold, predicted, gold_credit, predicted_credit = (totals[..., at] for at in range(4))
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = predicted_credit / predicted, gold_credit / gold
        # One division where it will do, so that 9 of 10 is exactly 0.9.
        f = np.asarray((1 + beta**2) * gold_credit / (beta**2 * gold + predicted))
        if np.count_nonzero(credits_differ := gold_credit != predicted_credit):
            harmonic = (1 + beta**2) * precision * recall / (beta**2 * precision + recall)
            f = np.where(credits_differ, np.where(np.isnan(harmonic), 0.0, harmonic), f)
    return precision, recall, f


def f_score(totals: Any, beta: float = 1.0) -> Floats:
    """Only the F of `ratios`."""
    _, _, f = ratios(totals, beta)
    return f
