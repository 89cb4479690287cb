"""The scores. They are lenient, as conlleval is, unless given `mode="strict"` and a scheme."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable
from itertools import chain, repeat
from typing import Any

import numpy as np

from spanwise.compat._sequences import Coded, as_list, as_rows, check_lengths, is_sequence
from spanwise.compat._warnings import warn
from spanwise.compat.seqeval import _scores
from spanwise.compat.seqeval._lenient import OUTSIDE_PREFIXES, lenient_spans
from spanwise.compat.seqeval.metrics import v1
from spanwise.core.arrays import Bools
from spanwise.core.exceptions import InputError
from spanwise.tags.schemes import BEGIN, END, INSIDE, ROLES


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = None,
    warn_for: Collection[str] = _scores.EVERY_SCORE,
    beta: float = 1.0,
    sample_weight: Any = None,
    zero_division: Any = "warn",
    suffix: bool = False,
) -> _scores.Scores:
    """Lenient scores: arrays by sorted type, or their micro, macro or weighted average."""
    _scores.warn_of_traps(sample_weight, zero_division)
    counts = _scores.count(y_true, y_pred, suffix)
    return _scores.scores(counts, average, zero_division, warn_for, beta)


def _scheme_in_force(mode: str | None, scheme: Any) -> Any:
    """The scheme for strict scoring, or None for lenient. Warns of an argument without effect."""
    if mode == "strict" and scheme:
        return scheme
    if mode == "strict":
        warn("mode='strict' has no effect without scheme=: as in seqeval, this score is lenient.")
    elif mode not in (None, "default"):
        warn(f"mode={mode!r} is not 'strict': as in seqeval, this score is lenient.")
    elif scheme:
        warn("scheme= has no effect without mode='strict': as in seqeval, this score is lenient.")
    return None


def _scorer(name: str, score: str) -> Any:
    """Make the public function `name`, which returns one of precision, recall and F1."""

    def scorer(
        y_true: Any,
        y_pred: Any,
        *,
        average: str | None = "micro",
        suffix: bool = False,
        mode: str | None = None,
        sample_weight: Any = None,
        zero_division: Any = "warn",
        scheme: Any = None,
    ) -> Any:
        _scores.warn_of_traps(sample_weight, zero_division)
        counts = _scores.count(y_true, y_pred, suffix, _scheme_in_force(mode, scheme))
        every = _scores.scores(counts, average, zero_division, (score,))
        return every[_scores.EVERY_SCORE.index(score)]

    scorer.__name__ = scorer.__qualname__ = name
    scorer.__doc__ = f"The {score} over entities; with `average=None`, an array by sorted type."
    return scorer


precision_score = _scorer("precision_score", "precision")
recall_score = _scorer("recall_score", "recall")
f1_score = _scorer("f1_score", "f-score")


def classification_report(
    y_true: Any,
    y_pred: Any,
    digits: int = 2,
    suffix: bool = False,
    output_dict: bool = False,
    mode: str | None = None,
    sample_weight: Any = None,
    zero_division: Any = "warn",
    scheme: Any = None,
) -> Any:
    """Scores by type and on average, as text or as a dict."""
    if mode == "strict":
        return v1.classification_report(
            y_true,
            y_pred,
            sample_weight=sample_weight,
            digits=digits,
            output_dict=output_dict,
            zero_division=zero_division,
            suffix=suffix,
            scheme=scheme,
        )
    _scores.warn_of_traps(sample_weight, zero_division)
    counts = _scores.count(y_true, y_pred, suffix, _scheme_in_force(mode, scheme))
    return _scores.report(counts, digits, output_dict, zero_division)


def _sentences(tags: Any, name: str) -> list[list[Any]]:
    """The tags as a list of sentences. A flat list of tags is one sentence."""
    items = as_list(tags, name)
    one_of_each_type = dict(zip(map(type, items), items, strict=True)).values()
    return as_rows(items, name) if any(map(is_sequence, one_of_each_type)) else [items]


def _flat_sides(y_true: Any, y_pred: Any) -> tuple[list[Any], list[Any]]:
    gold, pred = _sentences(y_true, "y_true"), _sentences(y_pred, "y_pred")
    check_lengths(gold, pred)
    return list(chain.from_iterable(gold)), list(chain.from_iterable(pred))


def _equal(tags: list[Any], others: Iterable[Any]) -> Bools:
    return np.fromiter(map(operator.eq, tags, others), bool, len(tags))


def accuracy_score(y_true: Any, y_pred: Any) -> float:
    """The share of tokens whose two tags are equal. Takes flat or nested lists."""
    gold, pred = _flat_sides(y_true, y_pred)
    if not gold:
        raise InputError("there are no tags to score", "Give at least one token.")
    return int(_equal(gold, pred).sum()) / len(gold)


def performance_measure(y_true: Any, y_pred: Any) -> dict[str, int]:
    """Token counts. A wrong tag is FN if it is O, and otherwise only FP."""
    gold, pred = _flat_sides(y_true, y_pred)
    right, outside = _equal(gold, pred), _equal(pred, repeat("O"))
    kinds = {
        "TP": right & ~outside,
        "FP": ~right & ~outside,
        "FN": ~right & outside,
        "TN": right & outside,
    }
    return {name: int(tokens.sum()) for name, tokens in kinds.items()}


def get_entities(seq: Any, suffix: bool = False) -> list[tuple[str, int, int]]:
    """Each entity's type, start and inclusive end.

    Nested lists are numbered as one sequence with an O after each sentence.
    """
    coded = Coded.of(seq=_sentences(seq, "seq"))
    spans = lenient_spans(coded, suffix)
    origin = coded.bounds[spans.doc] + spans.doc
    names = map(spans.labels.__getitem__, spans.label.tolist())
    start, end = origin + spans.start, origin + spans.end - 1
    return list(zip(names, start.tolist(), end.tolist(), strict=True))


def _continues(prev_tag: str, tag: str, prev_type: str, type_: str) -> bool:
    if prev_tag in OUTSIDE_PREFIXES or tag in OUTSIDE_PREFIXES or prev_type != type_:
        return False
    return not (ROLES.get(prev_tag, INSIDE) & END or ROLES.get(tag, INSIDE) & BEGIN)


def start_of_chunk(prev_tag: str, tag: str, prev_type: str, type_: str) -> bool:
    """Whether an entity starts at the second of two tags, each given as a prefix and a type."""
    return tag not in OUTSIDE_PREFIXES and not _continues(prev_tag, tag, prev_type, type_)


def end_of_chunk(prev_tag: str, tag: str, prev_type: str, type_: str) -> bool:
    """Whether an entity ends with the first of two tags, each given as a prefix and a type."""
    return prev_tag not in OUTSIDE_PREFIXES and not _continues(prev_tag, tag, prev_type, type_)
