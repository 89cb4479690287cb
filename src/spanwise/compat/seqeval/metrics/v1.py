"""The strict mode: only runs of tags that the scheme allows are entities."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from spanwise.compat._counts import Counts
from spanwise.compat._sequences import Coded, as_rows
from spanwise.compat._warnings import warn
from spanwise.compat.seqeval import _scores
from spanwise.compat.seqeval._scores import UndefinedMetricWarning
from spanwise.compat.seqeval._strict import strict_spans
from spanwise.compat.seqeval.scheme import Entities, _scheme_class, auto_detect

__all__ = [
    "SCORES",
    "UndefinedMetricWarning",
    "check_consistent_length",
    "classification_report",
    "precision_recall_fscore_support",
    "unique_labels",
]

SCORES = _scores.Scores


def check_consistent_length(y_true: Any, y_pred: Any) -> None:
    """Raise unless both sides are lists of sentences with the same lengths."""
    _scores.checked_sides(y_true, y_pred)


def unique_labels(y_true: Any, y_pred: Any, scheme: Any, suffix: bool = False) -> list[str]:
    """The sorted types that have an entity on either side."""
    sides = Coded.of(y_true=as_rows(y_true, "y_true")), Coded.of(y_pred=as_rows(y_pred, "y_pred"))
    found = (strict_spans(side, _scheme_class(scheme), suffix) for side in sides)
    return sorted({name for spans in found for name in spans.label_counts()})


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = None,
    warn_for: Collection[str] = _scores.EVERY_SCORE,
    beta: float = 1.0,
    sample_weight: Any = None,
    zero_division: Any = "warn",
    scheme: Any = None,
    suffix: bool = False,
    entities_true: Entities | None = None,
    entities_pred: Entities | None = None,
) -> SCORES:
    """Arrays by sorted type, or their average. Given `Entities` stand in for that side's tags."""
    _scores.warn_of_traps(sample_weight, zero_division)
    if entities_true or entities_pred:
        check_consistent_length(y_true, y_pred)
        counts = _count_objects(
            entities_true or Entities(y_true, scheme, suffix),
            entities_pred or Entities(y_pred, scheme, suffix),
        )
    else:
        counts = _scores.count(y_true, y_pred, suffix, _scheme_class(scheme))
    return _scores.scores(counts, average, zero_division, warn_for, beta)


def _count_objects(gold: Entities, pred: Entities) -> Counts:
    """Count the correct, predicted and gold entities of each label in two `Entities`."""
    labels = sorted(gold.unique_tags | pred.unique_tags)
    sides = [(gold.filter(name), pred.filter(name)) for name in labels]
    rows = [(len(wanted & found), len(found), len(wanted)) for wanted, found in sides]
    return Counts(labels, *np.array(rows, np.int64).reshape(-1, 3).T)


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: Any = "warn",
    suffix: bool = False,
    scheme: Any = None,
) -> Any:
    """Strict scores by type and on average, as text or as a dict."""
    _scores.warn_of_traps(sample_weight, zero_division)
    if scheme is None:
        y_true, y_pred = _scores.checked_sides(y_true, y_pred)
        scheme = auto_detect(y_true, suffix)
        warn(
            f"Strict mode was given no scheme, so the report guesses {scheme.__name__} from gold, "
            "as in seqeval, while f1_score and its like would be lenient. Pass scheme=."
        )
    counts = _scores.count(y_true, y_pred, suffix, scheme)
    return _scores.report(counts, digits, output_dict, zero_division)
