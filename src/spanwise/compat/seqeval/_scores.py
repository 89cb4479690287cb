"""From tags to counts, and from counts to scores and reports, under seqeval's conventions."""

from __future__ import annotations

import sys
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from spanwise.compat._counts import Counts, count_entities
from spanwise.compat._sequences import Coded, WrongTypeError, as_rows, check_lengths
from spanwise.compat._warnings import warn
from spanwise.compat.seqeval._lenient import lenient_spans
from spanwise.compat.seqeval._strict import strict_spans
from spanwise.compat.seqeval.reporters import DictReporter, StringReporter
from spanwise.compat.seqeval.scheme import _scheme_class
from spanwise.core.arrays import Floats, Ints
from spanwise.core.exceptions import InputError

AVERAGES = ("micro", "macro", "weighted")
EVERY_SCORE = ("precision", "recall", "f-score")
Scores = tuple[Any, Any, Any, Any]


class UndefinedMetricWarning(UserWarning):
    """A score had nothing to divide by."""


@cache
def _joined_with(theirs: type[Warning]) -> type[Warning]:
    return type(UndefinedMetricWarning.__name__, (UndefinedMetricWarning, theirs), {})


def _warn_undefined(score: str, lacking: str) -> None:
    """Warn that a score has no value, because the side called `lacking` has no entity."""
    # Whoever filters on scikit-learn's category has imported it, so we never need to.
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", None)
    warn(
        f"{score} is ill-defined where there is no {lacking} entity, and is set to 0.0 there. "
        "zero_division=0 or 1 chooses the value without this warning.",
        _joined_with(theirs) if theirs else UndefinedMetricWarning,
    )


def checked_sides(y_true: Any, y_pred: Any) -> tuple[list[list[Any]], list[list[Any]]]:
    """Gold and predictions as lists of sentences, which must match in length and not be empty."""
    gold, pred = as_rows(y_true, "y_true"), as_rows(y_pred, "y_pred")
    check_lengths(gold, pred)
    if not gold:
        raise WrongTypeError("there are no sentences to score", "Give a list of lists of tags.")
    return gold, pred


def count(y_true: Any, y_pred: Any, suffix: bool, scheme: Any = None) -> Counts:
    """Strict counts if there is a scheme, else lenient ones."""
    gold, pred = checked_sides(y_true, y_pred)
    coded = Coded.of(y_true=gold, y_pred=pred)
    if scheme is None:
        return count_entities(lenient_spans(coded, suffix), len(gold))
    return count_entities(strict_spans(coded, _scheme_class(scheme), suffix), len(gold))


def warn_of_traps(sample_weight: Any, zero_division: Any) -> None:
    """Warn of arguments that seqeval accepts, but that do not do what they seem to."""
    if sample_weight is not None:
        warn("sample_weight has no effect, as in seqeval: every sentence counts once.")
    if zero_division not in ("warn", 0, 1):
        warn(f"zero_division={zero_division!r} acts as 1, as in seqeval. Use 'warn', 0 or 1.")


def scores(
    counts: Counts,
    average: str | None,
    zero_division: Any,
    warn_for: Collection[str] = EVERY_SCORE,
    beta: float = 1.0,
) -> Scores:
    """Precision, recall, F and support: arrays by label, or their average."""
    if average is not None and average not in AVERAGES:
        raise InputError(f"there is no average {average!r}", f"Choose None or one of {AVERAGES}.")
    if beta < 0:
        raise InputError(f"beta is {beta}", "It must be 0 or more.")
    _, correct, predicted, gold = counts
    if average == "micro":
        correct, predicted, gold = (each.sum(keepdims=True) for each in (correct, predicted, gold))
    if zero_division == "warn":
        if "precision" in warn_for and not predicted.all():
            _warn_undefined("Precision", "predicted")
        if "recall" in warn_for and not gold.all():
            _warn_undefined("Recall", "gold")
        if tuple(warn_for) == ("f-score",) and not (predicted + gold).all():
            _warn_undefined("F-score", "gold or predicted")

    undefined = float(zero_division not in ("warn", 0))
    precision, recall = _ratio(correct, predicted, undefined), _ratio(correct, gold, undefined)
    weight = beta**2
    if weight == np.inf:
        f_score = recall
    else:
        f_score = _ratio((1 + weight) * precision * recall, weight * precision + recall, 0.0)
    if average is None:
        return precision, recall, f_score, gold

    support = gold.sum()
    if average == "weighted" and not support:
        unless_predicted = np.float64(0.0 if predicted.any() else undefined)
        return unless_predicted, np.float64(undefined), unless_predicted, support
    if not len(gold):
        warn("There are no entities on either side, so the macro average is NaN.", RuntimeWarning)
        return np.float64(np.nan), np.float64(np.nan), np.float64(np.nan), support
    weights = gold if average == "weighted" else np.ones(len(gold))
    p, r, f = ((each * weights).sum() / weights.sum() for each in (precision, recall, f_score))
    return p, r, f, support


def _ratio(part: Floats | Ints, whole: Floats | Ints, undefined: float) -> Floats:
    return np.divide(part, whole, out=np.full(len(whole), undefined), where=whole != 0)


def report(counts: Counts, digits: int, output_dict: bool, zero_division: Any) -> Any:
    """The classification report, as text or a dict: a row for each label, then the averages."""
    summaries = [f"{average} avg" for average in AVERAGES]
    width = max(digits, *map(len, counts.labels + summaries))
    reporter = DictReporter() if output_dict else StringReporter(width=width, digits=digits)
    by_label = zip(counts.labels, *scores(counts, None, zero_division), strict=True)
    averaged = (
        # The rows by label have warned already, if there are any.
        (name, *scores(counts, average, zero_division, () if counts.labels else EVERY_SCORE))
        for name, average in zip(summaries, AVERAGES, strict=True)
    )
    for rows in (by_label, averaged):
        for name, precision, recall, f1, support in rows:
            reporter.write(name, precision, recall, f1, int(support))
        reporter.write_blank()
    return reporter.report()
