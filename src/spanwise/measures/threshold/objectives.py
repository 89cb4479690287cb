"""What a threshold is chosen for, and the point on one curve that serves it best."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options, flag
from spanwise.measures.threshold.curves import Sweep


@dataclass(frozen=True)
class Objective:
    """A target if there is a `recall`; else least cost if there are costs; else best F-beta."""

    beta: float
    miss_cost: float | None = None
    false_alarm_cost: float | None = None
    recall: float | None = None
    coverage: bool = False
    confidence: float | None = None
    """Of the lower bound that has to reach `recall`; None holds the sample's own figure to it."""

    @classmethod
    def of(
        cls,
        options: Options,
        recall: float | None,
        coverage: bool,
        bound: bool,
        miss_cost: float | None,
        false_alarm_cost: float | None,
    ) -> Objective:
        """Check the arguments of `choose_thresholds`, and make the objective that they state."""
        beta = options.beta or 1.0
        costs = {"miss_cost": miss_cost, "false_alarm_cost": false_alarm_cost}
        has_costs = any(cost is not None for cost in costs.values())
        if options.forgive and not coverage:
            raise InputError("--forgive says what coverage may leave showing", "Add --coverage.")
        if options.group_by is not None and (recall is None or not bound):
            raise InputError(
                "--group-by says what the bound on a target allows for, and there is no bound",
                "Leave it out, or give --recall without --no-bound.",
            )
        if recall is None:
            if coverage or not bound:
                name = "--coverage" if coverage else "--no-bound"
                raise InputError(f"{name} says how to meet a target", "Add one: --recall 0.95.")
            if not has_costs:
                return cls(beta)
            miss, alarm = (_cost(name, cost) for name, cost in costs.items())
            if not miss + alarm:
                raise InputError("both costs are 0", "Give at least one a cost above 0.")
            return cls(beta, miss, alarm)
        if has_costs:
            raise InputError("--recall and the costs are different aims", "Give one of them.")
        if not _is_number(recall) or not 0 < recall <= 1:
            raise InputError(f"--recall cannot be {recall!r}", "Give a ratio such as 0.95.")
        if recall == 1 and bound:
            raise InputError(
                "no sample can show that recall is 1 on new data",
                "Lower --recall, or add --no-bound to reach it on this sample alone.",
            )
        confidence = options.confidence if bound else None
        return cls(beta, None, None, float(recall), bool(coverage), confidence)

    def to_dict(self) -> dict[str, Any]:
        if self.recall is not None:
            kind = "coverage" if self.coverage else "recall"
            return {"kind": kind, "target": self.recall, "confidence": self.confidence}
        if self.miss_cost is not None:
            costs = {"miss_cost": self.miss_cost, "false_alarm_cost": self.false_alarm_cost}
            return {"kind": "cost", **costs}
        return {"kind": "fbeta", "beta": self.beta}

    @property
    def signature(self) -> str:
        kind, *settings = self.to_dict().items()
        return ",".join([kind[1], *(f"{k.replace('_', '-')}={v or 0:.12g}" for k, v in settings)])

    def fbeta(self, gold: int, predicted: Any, correct: Any) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide((1 + self.beta**2) * correct, self.beta**2 * gold + predicted)

    def cost(self, gold: int, predicted: Any, correct: Any) -> Any:
        if self.miss_cost is None or self.false_alarm_cost is None:
            return None
        return self.miss_cost * (gold - correct) + self.false_alarm_cost * (predicted - correct)

    def is_met(self, sweep: Sweep, thresholds: Floats) -> Bools:
        assert self.recall is not None
        if self.confidence is None:
            return sweep.hits.at(thresholds) / sweep.gold >= self.recall
        assert sweep.spread is not None
        return sweep.spread.at(thresholds).reaches(self.recall, self.confidence)

    def best(self, gold: int, predicted: Ints, correct: Ints) -> int:
        """The index of the best point; of equally good ones the first, which keeps the most."""
        cost = self.cost(gold, predicted, correct)
        value = self.fbeta(gold, predicted, correct) if cost is None else -cost
        top = value.max()
        return int(np.argmax(value >= top - 1e-14 * abs(top)))

    def highest_meeting(self, sweeps: list[Sweep], thresholds: Floats) -> float | None:
        """The highest of `thresholds` at which the most sweeps meet the target, if any does."""
        met = sum(
            (self.is_met(each, thresholds) for each in sweeps),
            np.zeros(len(thresholds), np.int64),
        )
        return float(thresholds[met == met.max()][-1]) if met.any() else None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _cost(name: str, value: float | None) -> float:
    if value is not None and not (_is_number(value) and 0 <= value < 1e100):
        raise InputError(f"{flag(name)} cannot be {value!r}", "Give a number, 0 or more.")
    return 1.0 if value is None else float(value)
