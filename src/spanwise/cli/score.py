"""`spanwise score`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from spanwise.api.evaluation import evaluate
from spanwise.cli.evaluation import By, InMemory, Jobs, Require, Train, cores
from spanwise.cli.output import fail_on, show
from spanwise.cli.shared import SCORING, Gold, Pred, command


@command(*SCORING)
def score(
    gold: Gold,
    pred: Pred = None,
    *,
    by: By = None,
    train: Train = None,
    require: Require = None,
    jobs: Jobs = None,
    in_memory: InMemory = False,
    intervals: Annotated[bool, typer.Option(help="Show bootstrap intervals.")] = True,
    options: dict[str, Any],
    output_format: str,
) -> None:
    """Score predictions against gold.

    Example: spanwise score gold.conll pred.conll --labels PER,ORG
    """
    report = evaluate(
        gold,
        pred,
        intervals=intervals,
        by=by,
        train=train,
        require=require,
        jobs=jobs or cores(),
        in_memory=in_memory,
        **options,
    )
    show(report, output_format)
    fail_on([str(check) for check in report.checks if not check.passed])
