"""The metric that `evaluate.load("seqeval")` returns."""

from __future__ import annotations

from typing import Any

from spanwise.compat._sequences import as_rows, check_lengths
from spanwise.compat.seqeval._scores import AVERAGES
from spanwise.compat.seqeval.metrics import accuracy_score, classification_report
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote


def compute(
    *,
    predictions: Any,
    references: Any,
    suffix: bool = False,
    scheme: Any = None,
    mode: str | None = None,
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> dict[str, Any]:
    """For each type its `precision`, `recall`, `f1` and `number`, then four `overall_` scores."""
    gold, pred = as_rows(references, "references"), as_rows(predictions, "predictions")
    rows = classification_report(
        gold,
        pred,
        suffix=suffix,
        output_dict=True,
        mode=mode,
        sample_weight=sample_weight,
        zero_division=zero_division,
        scheme=scheme,
    )
    micro, *_ = (rows.pop(f"{average} avg") for average in AVERAGES)
    keys = ("precision", "recall", "f1", "number")
    return {
        **{name: dict(zip(keys, row.values(), strict=True)) for name, row in rows.items()},
        **{f"overall_{key}": value for key, value in zip(keys[:3], micro.values(), strict=False)},
        "overall_accuracy": accuracy_score(gold, pred),
    }


class Seqeval:
    """Collects sentences until `compute` scores and forgets them."""

    name = "seqeval"

    def __init__(self) -> None:
        self._gold: list[list[Any]] = []
        self._pred: list[list[Any]] = []

    def __len__(self) -> int:
        return len(self._gold)

    def add(self, *, prediction: Any, reference: Any) -> None:
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        gold, pred = as_rows(references, "references"), as_rows(predictions, "predictions")
        check_lengths(gold, pred)
        self._gold += map(list, gold)
        self._pred += map(list, pred)

    def compute(
        self, *, predictions: Any = None, references: Any = None, **options: Any
    ) -> dict[str, Any]:
        """Score all batches added so far, with any that is given here, and forget them."""
        if predictions is not None or references is not None:
            self.add_batch(predictions=predictions, references=references)
        gold, pred, self._gold, self._pred = self._gold, self._pred, [], []
        return compute(predictions=pred, references=gold, **options)


def load(path: str = "seqeval") -> Seqeval:
    if path.rpartition("/")[2] != Seqeval.name:
        raise InputError(f"there is no metric {quote(path)} here", "Only seqeval can be loaded.")
    return Seqeval()
