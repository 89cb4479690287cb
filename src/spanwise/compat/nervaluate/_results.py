"""From a pairing to counts, and to the places of the entities behind them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from spanwise.compat.nervaluate._pairing import KINDS, MISSED, Pairing
from spanwise.compat.nervaluate.entities import EvaluationIndices, EvaluationResult
from spanwise.core.arrays import Ints, Objects
from spanwise.core.spans import Spans

Outcome = tuple[EvaluationResult, EvaluationIndices]


class Selection:
    """The entities that one result is about: all of them, or those of one label."""

    def __init__(self, gold: Spans, pred: Spans, label: int | None = None) -> None:
        self._gold_rows, self._gold_places = _places(gold, label)
        self._pred_rows, self._pred_places = _places(pred, label)

    def outcome(self, kinds: Ints, missed: Ints) -> Outcome:
        """Count and locate these entities, from the predictions' kinds and the missed gold."""
        kinds = kinds[self._pred_rows]
        places = [self._pred_places[kinds == kind].tolist() for kind in range(len(KINDS))]
        places[MISSED] = self._gold_places[missed[self._gold_rows]].tolist()
        result = EvaluationResult(*map(len, places))
        result.compute_metrics(partial_or_type=True)
        return result, EvaluationIndices(*places)


def outcomes(pairing: Pairing, scenario: str, selections: Iterable[Selection]) -> list[Outcome]:
    kinds, missed = pairing.kinds(scenario), pairing.missed()
    return [selection.outcome(kinds, missed) for selection in selections]


def _places(spans: Spans, label: int | None) -> tuple[Ints, Objects]:
    """The chosen rows, and for each its document and its position among that one's chosen rows."""
    rows = np.arange(len(spans)) if label is None else np.flatnonzero(spans.label == label)
    doc = spans.doc[rows]
    position = np.arange(len(rows)) - np.searchsorted(doc, doc)
    return rows, np.fromiter(zip(doc.tolist(), position.tolist(), strict=True), object, len(rows))
