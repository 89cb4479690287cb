"""Scoring with a review's verdicts beside the strict figures."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.formats.load import load
from spanwise.formats.plain_text import load_documents
from spanwise.measures.score.report import Report
from spanwise.measures.score.scoring import Scoring, Summary
from spanwise.render.blocks import Block
from spanwise.render.html.viewer import View
from spanwise.run.display import private_errors
from spanwise.run.measure import UNNAMED, Batch, Run
from spanwise.run.result import Result
from spanwise.sections.judged.estimate import without_spans
from spanwise.sections.judged.section import Judging, precision_blocks
from spanwise.verdicts.reading import VerdictFiles, read_verdicts


def with_verdicts(scoring: Scoring, files: VerdictFiles) -> Scoring:
    """The measure with the judged scores as its first section."""
    with private_errors(scoring.plan.options):
        judging = Judging(read_verdicts(files, scoring.plan.options.encoding))
    if judging.verdicts.stamp.source != "predictions":
        return replace(scoring, sections=(judging, *scoring.sections))
    if scoring.requirements or len(scoring.sections) > scoring.plan.has_rules:
        raise InputError(
            "--require, --margin, --baseline, --by and --train need gold, and these verdicts have "
            "none",
            "Leave them out.",
        )
    return _JudgingWithoutGold(scoring.plan, sections=(judging,))


class _JudgingWithoutGold(Scoring):
    """Scores predictions that have no gold, by verdicts alone.

    Nothing is scored strictly, since every prediction would count as spurious.
    """

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        """Read the predictions, and documents without entities to stand in for gold.

        Of two inputs, `gold` is the plain text. Given only one, `gold` holds the predictions.
        """
        options = self.plan.options
        if systems[UNNAMED] is not None:
            return super().read(load_documents(gold, options.gold), systems)
        pred = load(gold, options.pred, "pred")
        # Rejected records stay in, so that the two sides pair as they were read.
        return Batch(self.plan, without_spans(pred.with_rejected or pred), {UNNAMED: pred})

    def collect(self, batch: Batch, earlier: Summary | None) -> Summary:
        """Judge the predictions. The rest of the summary is that of documents without spans."""
        judged = self.sections[0].collect(batch)
        nothing = Batch(replace(self.plan, refine=None), batch.gold, {UNNAMED: batch.gold})
        summary = Scoring(self.plan, intervals=True).collect(nothing, None)
        tally = replace(summary.tally, edition=None)
        return replace(summary, tally=tally, digests={}, collected={Judging.name: judged})

    def finish(self, state: Summary, run: Run) -> Report:
        return _PrecisionReport(self.scores(state, run))


class _PrecisionReport(Report):
    """A report that shows only the judged precision."""

    def _input_notices(self) -> list[Notice]:
        return list(self._bare.alignment().sides.notices)

    def _blocks(self, is_brief: bool = False) -> list[Block]:
        assert self.judged is not None
        predictions = len(self._scores.alignment().pred.spans)
        return precision_blocks(self.judged, predictions, self._scores.plan.options.confidence)

    def _views(self) -> list[View]:
        return [*self._scores.sections[0].views(self._scores)]

    def _html(self) -> str:
        return Result._html(self)
