"""`spanwise score`."""

from __future__ import annotations

from typing import Any

from spanwise.api.evaluation import evaluate
from spanwise.cli.output import show
from spanwise.cli.shared import SCORING, Gold, Pred, command


@command(*SCORING)
def score(gold: Gold, pred: Pred = None, *, options: dict[str, Any], output_format: str) -> None:
    """Score predictions against gold.

    Example: spanwise score gold.conll pred.conll --labels PER,ORG
    """
    show(evaluate(gold, pred, intervals=True, **options), output_format)
