"""The records that an `Evaluator` holds and returns."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(unsafe_hash=True)
class Entity:
    label: str
    start: int
    end: int


@dataclass
class EvaluationResult:
    correct: int = 0
    incorrect: int = 0
    partial: int = 0
    missed: int = 0
    spurious: int = 0
    precision: float = 0.0
    recall: float = 0.0
    f1: float = 0.0
    actual: int = 0
    possible: int = 0

    def compute_metrics(self, partial_or_type: bool = False) -> None:
        """Derive the totals and scores; `partial_or_type` gives a partial match half credit."""
        paired = self.correct + self.incorrect + self.partial
        self.actual, self.possible = paired + self.spurious, paired + self.missed
        credit = self.correct + partial_or_type * self.partial / 2
        self.precision, self.recall, self.f1 = _scores(credit, self.actual, self.possible)


def _scores(credit: float, actual: int, possible: int) -> tuple[float, float, float]:
    """Precision, recall and F1, from the credit and the predicted and gold counts."""
    # An undefined score is the integer 0, which shows in the CSV.
    precision, recall = (credit / total if total else 0 for total in (actual, possible))
    both = precision + recall
    return precision, recall, 2 * precision * recall / both if both else 0


@dataclass
class EvaluationIndices:
    """(document, position) pairs: into gold for the missed, otherwise into the predictions.

    A position counts only the document's entities that were scored in this result.
    """

    correct_indices: list[tuple[int, int]] = field(default_factory=list)
    incorrect_indices: list[tuple[int, int]] = field(default_factory=list)
    partial_indices: list[tuple[int, int]] = field(default_factory=list)
    missed_indices: list[tuple[int, int]] = field(default_factory=list)
    spurious_indices: list[tuple[int, int]] = field(default_factory=list)
