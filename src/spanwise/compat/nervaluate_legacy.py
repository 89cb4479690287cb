"""nervaluate 0.1.8's interface: results are dicts, and an entity's end is inclusive."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable
from typing import Any

import numpy as np

from spanwise.align.table import NONE
from spanwise.compat._sequences import as_rows, check_counts, check_lengths
from spanwise.compat.nervaluate import _reading, utils
from spanwise.compat.nervaluate._pairing import KINDS, MISSED, Candidates, as_spans
from spanwise.compat.nervaluate.entities import _scores
from spanwise.compat.nervaluate.utils import (
    collect_named_entities,
    conll_to_spans,
    find_overlap,
    list_to_spans,
)
from spanwise.core.exceptions import InputError

__all__ = [
    "Evaluator",
    "collect_named_entities",
    "compute_actual_possible",
    "compute_metrics",
    "compute_precision_recall",
    "compute_precision_recall_wrapper",
    "conll_to_spans",
    "find_overlap",
    "list_to_spans",
    "split_list",
]

_Results = dict[str, dict[str, Any]]
_SCENARIOS = ("strict", "ent_type", "partial", "exact")
_SCORES = ("precision", "recall", "f1")
_WITH_HALF_CREDIT = ("ent_type", "partial")


class Evaluator:
    """Scores the entities whose type is in `tags`.

    `loader` is "list" (tags), "conll" (text), or None for span dicts or to tell from the data.
    `evaluate` replaces `true` and `pred` by their span dicts.
    """

    def __init__(
        self, true: Any, pred: Any, tags: Collection[str], loader: str | None = None
    ) -> None:
        self.true, self.pred, self.tags, self.loader = true, pred, tags, loader
        self.results, self.evaluation_agg_entities_type = _scored([], [], tags)
        self._loaded: tuple[Any, Any] = ([], [])

    def evaluate(self) -> tuple[_Results, dict[str, _Results]]:
        """The results by scenario, and by type and scenario."""
        if self.true is not self._loaded[0] or self.pred is not self._loaded[1]:
            self.true, self.pred = self._loaded = _span_dicts(self.true, self.pred, self.loader)
        self.results, self.evaluation_agg_entities_type = _scored(self.true, self.pred, self.tags)
        return self.results, self.evaluation_agg_entities_type


def _span_dicts(true: Any, pred: Any, loader: str | None) -> tuple[Any, Any]:
    """Both sides as lists of span dicts, whether they came as those, as tags or as CoNLL text."""
    if loader and loader not in ("list", "conll"):
        raise InputError(f"there is no loader {loader!r}", "Choose list, conll or None.")
    if loader == "conll" or (not loader and isinstance(true, str)):
        true = split_list(_reading.conll_lines(true, "true"))
        pred = split_list(_reading.conll_lines(pred, "pred"))
    true, pred = as_rows(true, "true"), as_rows(pred, "pred")
    if not loader and _reading.guess_loader(true, pred) == "dict":
        return true, pred
    check_lengths(true, pred)
    return (
        _reading.from_tags(true, "true", utils._span_dict, skip_strays=True),
        _reading.from_tags(pred, "pred", utils._span_dict, skip_strays=True),
    )


def _count(true: Any, pred: Any, tags: list[Any]) -> tuple[_Results, dict[str, _Results]]:
    """One pairing serves all scenarios. A pair counts under its gold type."""
    check_counts(true, pred)
    ordered = sorted(tags, key=str)
    gold, found = as_spans(true, ordered), as_spans(pred, ordered)
    pairing = Candidates(gold, found).pair("exact")
    paired = pairing.partner != NONE
    label = found.label.copy()
    label[paired] = gold.label[pairing.partner[paired]]
    missed = np.bincount(gold.label[pairing.missed()], minlength=len(tags))
    overall: _Results = {}
    by_tag: dict[str, _Results] = {tag: {} for tag in tags}
    for scenario in _SCENARIOS:
        cells = label * len(KINDS) + pairing.kinds(scenario)
        table = np.bincount(cells, minlength=len(tags) * len(KINDS)).reshape(-1, len(KINDS))
        table[:, MISSED] = missed
        overall[scenario] = _result(table.sum(axis=0).tolist())
        for tag, row in zip(ordered, table.tolist(), strict=True):
            by_tag[tag][scenario] = _result(row)
    return overall, by_tag


def _result(counts: list[int]) -> dict[str, Any]:
    result = dict(zip(KINDS, counts, strict=True)) | {"possible": 0, "actual": 0}
    return compute_actual_possible(result | dict.fromkeys(_SCORES, 0))


def _scored(true: Any, pred: Any, tags: Any) -> tuple[_Results, dict[str, _Results]]:
    """The counts and scores of two sides of span dicts: overall, and for each type."""
    sides = _reading.from_dicts(true, "true"), _reading.from_dicts(pred, "pred")
    listed = _reading.listed_tags(tags)
    _reading.warn_of_misspelt_tags(listed, *sides)
    overall, by_tag = _count(*sides, listed)
    score = compute_precision_recall_wrapper
    return score(overall), {tag: score(results) for tag, results in by_tag.items()}


def compute_metrics(
    true_named_entities: Any, pred_named_entities: Any, tags: Collection[str]
) -> tuple[_Results, dict[str, _Results]]:
    """One document's counts, overall and by type. The scores are left at 0."""
    true = _reading.from_dicts([true_named_entities], "true")
    pred = _reading.from_dicts([pred_named_entities], "pred")
    return _count(true, pred, _reading.listed_tags(tags))


def compute_actual_possible(results: dict[str, Any]) -> dict[str, Any]:
    """Fill in `actual` and `possible`, the numbers of predicted and gold entities."""
    paired = sum(results[kind] for kind in KINDS[:MISSED])
    results.update(actual=paired + results["spurious"], possible=paired + results["missed"])
    return results


def compute_precision_recall(
    results: dict[str, Any], partial_or_type: bool = False
) -> dict[str, Any]:
    """Fill in the three scores; `partial_or_type` gives a partial match half credit."""
    credit = results["correct"] + partial_or_type * results["partial"] / 2
    scores = _scores(credit, results["actual"], results["possible"])
    results.update(zip(_SCORES, scores, strict=True))
    return results


def compute_precision_recall_wrapper(results: _Results) -> _Results:
    """Fill in the scores of each scenario."""
    known = [name for name in results if name in _SCENARIOS]
    return {
        name: compute_precision_recall(results[name], name in _WITH_HALF_CREDIT)
        for name in sorted(known, key=lambda name: name not in _WITH_HALF_CREDIT)
    }


def split_list(x: Iterable[Any], split_chars: Container[Any] = ("",)) -> list[list[Any]]:
    """The stretches that the separators end, and any rest."""
    return utils.split_list(x, split_chars)
