"""Evaluating Spark DataFrames. Executors tally Arrow batches, and the driver adds them up."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from spanwise.core.options import Options
from spanwise.core.options.functions import EvaluateKeywords, PiiKeywords, Unpack, public
from spanwise.measures.pii.measure import Leaking
from spanwise.measures.pii.report import PiiReport
from spanwise.measures.score.evaluation import scoring_for
from spanwise.measures.score.report import Report
from spanwise.run.measure import Measure, Outcome

__all__ = ["evaluate", "evaluate_pii"]


class ParquetPath(NamedTuple):
    """A file or folder that stands for a DataFrame, with the master on which to read it."""

    master: str
    path: str


@public
def evaluate(
    gold: Any,
    pred: Any = None,
    *,
    intervals: bool = False,
    by: Any = None,
    require: str | Sequence[str] | None = None,
    baseline: Any = None,
    margin: float | None = None,
    **options: Unpack[EvaluateKeywords],
) -> Report:
    """Score one DataFrame that has gold and predicted columns, or two that are joined by id.

    Columns are named and typed as in a Parquet file: arrays of tags or of span structs, with `id`,
    `text` and `tokens` where there are any. `gold_tag_column` and `pred_tag_column` choose among
    them, and `by` and `group_by` name others. The rest is as in `spanwise.evaluate`.
    """
    sections = {"by": by, "baseline": baseline, "margin": margin}
    scoring = scoring_for(Options.of(**options), True, require=require, **sections)
    report = _run(scoring, gold, pred)
    return report.with_intervals() if intervals else report


@public
def evaluate_pii(
    gold: Any,
    pred: Any = None,
    *,
    by: Any = None,
    require: str | Sequence[str] | None = None,
    limit: int | None = None,
    mask: bool = True,
    **options: Unpack[PiiKeywords],
) -> PiiReport:
    """`spanwise.evaluate_pii` for DataFrames, which are given as to `evaluate` here.

    The report lists the first 200 leaks, unless `limit` says otherwise.
    """
    checked = Options.of(mask=mask is None or mask, **options)
    return _run(Leaking.of(checked, by, require, limit), gold, pred)


def _run(measure: Measure[Any, Outcome], gold: Any, pred: Any) -> Outcome:
    """Run a measure on DataFrames, or on paths to Parquet in a Spark session of its own."""
    # Importing `frames` first names the extra, if Spark is not installed.
    from spanwise.integrations.spark import frames  # isort: skip
    from spanwise.integrations.spark.driver import run_on_frames

    with ExitStack() as cleanup:
        if isinstance(gold, ParquetPath):
            spark = cleanup.enter_context(frames.own_session(gold.master))
            gold, read = gold.path, partial(frames.from_parquet, spark)
        else:
            read = partial(frames.from_dataframe, cleanup)
        return run_on_frames(
            measure, read(gold, "gold"), None if pred is None else read(pred, "pred")
        )
