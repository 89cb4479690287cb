"""The four SemEval scenarios, overall and by type."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Any

from spanwise.compat._sequences import as_rows, check_counts, check_lengths
from spanwise.compat.nervaluate import _reading, _summaries, strategies
from spanwise.compat.nervaluate._pairing import SCENARIOS, Candidates, Selection, as_spans, outcomes
from spanwise.compat.nervaluate.entities import Entity, EvaluationResult
from spanwise.compat.nervaluate.loaders import (
    ConllLoader,
    DataLoader,
    DictLoader,
    ListLoader,
    _conll_documents,
)
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, write_text
from spanwise.core.options import check_choice

_STRATEGIES = (
    strategies.StrictEvaluation,
    strategies.PartialEvaluation,
    strategies.EntityTypeEvaluation,
    strategies.ExactEvaluation,
)


class Evaluator:
    """Scores the entities whose type is in `tags`.

    `loader` is "list" (tags), "dict" (spans), "conll" (text), or "default" to tell from the data.
    """

    def __init__(
        self,
        true: Any,
        pred: Any,
        tags: Collection[str],
        loader: str = "default",
        min_overlap_percentage: float = 1.0,
    ) -> None:
        self.tags = tags
        self.min_overlap_percentage = min_overlap_percentage
        self._strategies = {each._scenario: each(min_overlap_percentage) for each in _STRATEGIES}
        self.loaders: dict[str, DataLoader] = {
            "conll": ConllLoader(),
            "list": ListLoader(),
            "dict": DictLoader(),
        }
        check_choice("loader", loader, ("default", *self.loaders))
        if loader == "conll" or (loader == "default" and isinstance(true, str)):
            true, pred = _conll_documents(true, "true"), _conll_documents(pred, "pred")
            loader = "list"
        true, pred = as_rows(true, "true"), as_rows(pred, "pred")
        if loader == "default":
            if not true:
                raise InputError("there are no documents to score", "Give a list for each.", "true")
            loader = _reading.guess_loader(true, pred)
        (check_lengths if loader == "list" else check_counts)(true, pred)
        self.true = self.loaders[loader].load(true, "true")
        self.pred = self.loaders[loader].load(pred, "pred")
        _reading.warn_of_misspelt_tags(_reading.listed_tags(tags), self.true, self.pred)

    @property
    def strategies(self) -> Mapping[str, strategies.EvaluationStrategy]:
        """Read-only, since `evaluate` scores all documents at once and calls none of them."""
        return MappingProxyType(self._strategies)

    def evaluate(self) -> dict[str, Any]:
        """`overall` by scenario, `entities` by type and scenario, and the indices behind both."""
        check_counts(self.true, self.pred)
        tags = sorted(_reading.listed_tags(self.tags), key=str)
        gold, pred = as_spans(self.true, tags), as_spans(self.pred, tags)
        candidates = Candidates(gold, pred, self.min_overlap_percentage)
        used = {**gold.label_counts(), **pred.label_counts()}
        everything = Selection(gold, pred)
        by_type = {tag: Selection(gold, pred, code) for code, tag in enumerate(tags) if tag in used}
        found: dict[str, Any] = {
            "overall": {},
            "entities": {tag: {} for tag in by_type},
            "overall_indices": {},
            "entity_indices": {tag: {} for tag in by_type},
        }
        for scenario in SCENARIOS:
            [overall] = outcomes(candidates.pair(scenario), scenario, [everything])
            found["overall"][scenario], found["overall_indices"][scenario] = overall
            alone = outcomes(
                candidates.pair(scenario, within_types=True), scenario, by_type.values()
            )
            for tag, outcome in zip(by_type, alone, strict=True):
                found["entities"][tag][scenario], found["entity_indices"][tag][scenario] = outcome
        return found

    def _rows(self, mode: str, scenario: str) -> dict[str, EvaluationResult]:
        """A summary's rows: one for each scenario, or in mode "entities" one for each type."""
        check_choice("mode", mode, ("overall", "entities"))
        if mode == "overall":
            return self.evaluate()[mode]
        check_choice("scenario", scenario, SCENARIOS)
        return {tag: results[scenario] for tag, results in self.evaluate()[mode].items()}

    def summary_report(
        self, mode: str = "overall", scenario: str = "strict", digits: int = 2
    ) -> str:
        """A table of the scenarios, or with `mode="entities"` of the types in one scenario."""
        title = "all" if mode == "overall" else scenario
        return _summaries.as_table(title, self._rows(mode, scenario), digits)

    def results_to_csv(
        self, mode: str = "overall", scenario: str = "strict", file_path: PathLike | None = None
    ) -> str | None:
        """The summary's rows as CSV, returned unless there is a `file_path` to write it to."""
        heading = "Strategy" if mode == "overall" else "Entity"
        text = _summaries.as_csv(heading, self._rows(mode, scenario))
        if not file_path:
            return text
        write_text(file_path, text)
        return None

    def summary_report_indices(
        self, mode: str = "overall", scenario: str = "strict", colors: bool = False
    ) -> str:
        """A list of the entities behind each count of one scenario."""
        check_choice("mode", mode, ("overall", "entities"))
        check_choice("scenario", scenario, SCENARIOS)
        found, report = self.evaluate(), _summaries.IndexReport(scenario, colors)
        if mode == "overall":
            sides = self._sides(set(found["entities"]))
            return report.heading() + report.table(found["overall_indices"][scenario], *sides)
        return "".join(
            report.heading(tag) + report.table(indices[scenario], *self._sides({tag}))
            for tag, indices in found["entity_indices"].items()
        )

    def _sides(self, labels: set[str]) -> list[list[list[Entity]]]:
        """The gold and the predicted documents, with only the entities of these labels."""
        return [
            [[each for each in entities if each.label in labels] for entities in side]
            for side in (self.true, self.pred)
        ]
