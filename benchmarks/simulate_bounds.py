"""How often the lower bounds and the thresholds chosen by them hold, and what they cost.

    python benchmarks/simulate_bounds.py [TRIALS]

Each trial draws a corpus, and hands its scores to the code behind `evaluate_pii` and
`choose_thresholds`. The truth comes from a population of 200,000 documents. Figures in brackets are
those of the bound for independent entities.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from spanwise.measures.threshold.choice import Objective
from spanwise.measures.threshold.curves import Hits, Sweep
from spanwise.stats.bounds import Moments

CONFIDENCE = 0.95
TARGET = 0.9
_POPULATION = 200_000


@dataclass(frozen=True)
class Case:
    """A true entity's score is a normal variable of mean 2 and variance 1, on the logit scale. One
    false alarm for every two mentions has mean 0."""

    name: str
    documents: int
    entities: float
    """In a document, on average. Lengths are geometric."""
    repeats: float = 1
    """An entity's mentions, on average, which all have one score."""
    shared: float = 0
    """The share of the variance that a document, or a group, has in common."""
    failing: float = 0
    """The share of documents in which nothing is found."""
    group: int = 1

    def draw(self, rng: np.random.Generator, documents: int) -> tuple[np.ndarray, np.ndarray]:
        """Each mention's document and score, which is -inf where it is never found."""
        doc = np.repeat(np.arange(documents), rng.geometric(1 / self.entities, documents))
        common, own = rng.normal(size=documents)[doc // self.group], rng.normal(size=len(doc))
        score = expit(2 + self.shared**0.5 * common + (1 - self.shared) ** 0.5 * own)
        score[(rng.random(documents) < self.failing)[doc]] = -np.inf
        mentions = rng.geometric(1 / self.repeats, len(doc))
        return np.repeat(doc, mentions), np.repeat(score, mentions)


CASES = (
    Case("one entity in each of 500 documents", 500, 1),
    Case("independent scores, 200 documents", 200, 5),
    Case("independent scores, 2,000 documents", 2000, 5),
    Case("repeated strings, 200 documents", 200, 3, repeats=4),
    Case("a document effect, 200 documents", 200, 5, shared=0.3),
    Case("a strong document effect, 80 long documents", 80, 40, shared=0.6),
    Case("both, 2,000 documents", 2000, 3, repeats=3, shared=0.3),
    Case("2% of 200 documents fail outright", 200, 10, failing=0.02),
    Case("a group effect, 100 groups of 5 documents", 500, 3, shared=0.5, group=5),
)


@dataclass(frozen=True)
class Outcome:
    bound_holds: float
    threshold_holds: float
    """Of all trials. One that finds the target out of reach claims nothing, and so holds."""
    reachable: float
    precision: float
    """On the population, averaged over the trials. Out of reach, every prediction is kept."""


@cache
def simulate(case: Case, trials: int, as_independent: bool = False) -> Outcome:
    """`as_independent` makes each mention a unit of its own."""
    rng = np.random.default_rng(CASES.index(case))
    true_scores = np.sort(case.draw(rng, _POPULATION)[1])
    false_scores = np.sort(expit(rng.normal(size=len(true_scores) // 2)))
    fixed = float(np.quantile(true_scores, 0.05, method="higher"))

    def kept(scores: np.ndarray, threshold: float) -> int:
        return len(scores) - int(np.searchsorted(scores, threshold))

    results = []
    for _ in range(trials):
        doc, score = case.draw(rng, case.documents)
        unit = np.arange(len(doc)) if as_independent else doc // case.group
        bound, chosen = bound_and_threshold(unit, score, fixed)
        found = kept(true_scores, chosen or 0)
        results.append(
            (
                bound <= kept(true_scores, fixed) / len(true_scores),
                chosen is None or found / len(true_scores) >= TARGET,
                chosen is not None,
                found / (found + kept(false_scores, chosen or 0)),
            )
        )
    return Outcome(*np.mean(results, axis=0).tolist())


def bound_and_threshold(
    unit: np.ndarray, score: np.ndarray, fixed: float
) -> tuple[float, float | None]:
    """The bound at a fixed threshold, and the threshold for the target if it is in reach."""
    sweep = Sweep.of(dict.fromkeys(("predicted", "correct"), Hits.up_to(score)), unit)
    objective = Objective(1, recall=TARGET, confidence=CONFIDENCE)
    hits = Moments.of_each(np.bincount(unit), np.bincount(unit, score >= fixed))
    bound = Moments(*np.sum(hits, axis=1)).lower_bound(CONFIDENCE)
    return bound, objective.pick([sweep], keeps_none=1.01)


def rates(trials: int = 4000) -> Iterator[tuple[str, float, float]]:
    """Rows of the case, the rate at which it is stated to hold, and the measured rate."""
    for case in CASES:
        outcome = simulate(case, trials)
        yield f"Lower bound on coverage: {case.name}", CONFIDENCE, outcome.bound_holds
        yield f"Threshold for a recall target: {case.name}", CONFIDENCE, outcome.threshold_holds


def main(trials: int = 4000) -> None:
    print(
        "| Case | Bound fails | Threshold fails | Target in reach | Precision |\n"
        + "|---" * 5
        + "|"
    )
    for case in CASES:
        ours, plain = simulate(case, trials), simulate(case, trials, as_independent=True)
        pairs = (
            (1 - ours.bound_holds, 1 - plain.bound_holds),
            (1 - ours.threshold_holds, 1 - plain.threshold_holds),
            (ours.reachable, plain.reachable),
            (ours.precision, plain.precision),
        )
        cells = " | ".join(f"{100 * own:.1f} ({100 * other:.1f})" for own, other in pairs)
        print(f"| {case.name[0].upper()}{case.name[1:]} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
