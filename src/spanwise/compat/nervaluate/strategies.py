"""The four scenarios, each of which can score one document alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spanwise.compat.nervaluate._pairing import Candidates, Outcome, Selection, as_spans, outcomes
from spanwise.compat.nervaluate.entities import Entity
from spanwise.core.exceptions import InputError


class EvaluationStrategy:
    """Two entities overlap if they share at least `min_overlap_percentage` of the gold one."""

    _scenario: str

    def __init__(self, min_overlap_percentage: float = 1.0) -> None:
        if not 1 <= min_overlap_percentage <= 100:
            raise InputError(
                f"min_overlap_percentage is {min_overlap_percentage}",
                "Give a percentage from 1 to 100.",
            )
        self.min_overlap_percentage = min_overlap_percentage

    def evaluate(
        self,
        true_entities: Sequence[Entity],
        pred_entities: Sequence[Entity],
        tags: Any,
        instance_index: int = 0,
    ) -> Outcome:
        """Score all these entities, whatever `tags` holds, as the document `instance_index`."""
        labels = sorted({each.label for each in [*true_entities, *pred_entities]}, key=str)
        sides = (as_spans([entities], labels) for entities in (true_entities, pred_entities))
        gold, pred = (replace(side, doc=side.doc + instance_index) for side in sides)
        pairing = Candidates(gold, pred, self.min_overlap_percentage).pair(self._scenario)
        return outcomes(pairing, self._scenario, [Selection(gold, pred)])[0]


class StrictEvaluation(EvaluationStrategy):
    """Correct means the same boundaries and type."""

    _scenario = "strict"


class PartialEvaluation(EvaluationStrategy):
    """Correct means the same boundaries; an overlap earns half."""

    _scenario = "partial"


class EntityTypeEvaluation(EvaluationStrategy):
    """Correct means an overlap with the same type."""

    _scenario = "ent_type"


class ExactEvaluation(EvaluationStrategy):
    """Correct means the same boundaries."""

    _scenario = "exact"
