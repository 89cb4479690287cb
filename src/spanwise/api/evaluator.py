"""Scoring batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spanwise.analysis.sample import SAMPLE_DOCUMENTS
from spanwise.api.report import Report
from spanwise.api.summary import Plan, Summary
from spanwise.core.exceptions import InputError
from spanwise.tags.schemes import scheme_named


class Evaluator:
    """Adds up batches, keeping only counts and the first documents with errors.

    It takes the arguments of `evaluate`. With `group_by`, keep each group within one batch.
    """

    def __init__(
        self, *, by: Any = None, require: str | Sequence[str] | None = None, **options: Any
    ) -> None:
        self._plan = Plan.of(options, by, require=require)
        self._plan.refuse_whole_corpus_slices("an Evaluator")
        self._summary = Summary()

    def update(self, gold: Any, pred: Any) -> Evaluator:
        """Add a batch. One that raises `InputError` leaves the counts as they were."""
        sides = self._plan.pipeline.load(gold, pred)
        batch = self._plan.next_batch(self._summary, *sides, True, SAMPLE_DOCUMENTS)
        self._summary = self._summary.then(batch)
        return self

    def merge(self, other: Evaluator) -> Evaluator:
        """Add the batches of an evaluator with the same options, which is left unchanged."""
        ours, theirs = self._settings(), other._settings()
        if ours != theirs:
            raise InputError(
                f"these evaluators have different options: {ours} against {theirs}",
                "Build both with the same arguments.",
            )
        self._summary = self._summary.then(other._summary)
        return self

    def report(self) -> Report:
        """The scores so far. Later batches do not change a report that was already made."""
        return Report(self._plan, self._summary)

    def _settings(self) -> str:
        pipeline = self._plan.pipeline
        options = pipeline.options
        return pipeline.sign(
            Summary().tally,
            schemes=[
                str(side.scheme and scheme_named(side.scheme))
                for side in (options.gold, options.pred)
            ],
            by=[slicer.name for slicer in self._plan.slicers],
            hidden=options.hides_text,
        )
