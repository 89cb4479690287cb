"""Scoring with a review's verdicts beside the strict figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.notices import merge_notices
from spanwise.formats.load import load
from spanwise.formats.plain_text import load_documents
from spanwise.measures.score.report import Report
from spanwise.measures.score.summary import Summary
from spanwise.measures.verdicts.blocks import precision_blocks
from spanwise.measures.verdicts.judged import judge, without_spans
from spanwise.measures.verdicts.reading import VerdictFiles, read_verdicts
from spanwise.measures.verdicts.verdicts import Verdicts
from spanwise.measures.verdicts.view import verdict_views
from spanwise.render.blocks import Block
from spanwise.render.html.viewer import View
from spanwise.run.display import private_errors
from spanwise.run.measure import UNNAMED, Batch, Measure, Run
from spanwise.run.plan import Plan
from spanwise.run.result import Result


@dataclass(frozen=True)
class Judging(Measure[Batch, Report]):
    """A verdict may be on any pair, so the inputs are read whole."""

    plan: Plan
    scoring: Measure[Summary, Report]
    verdicts: Verdicts

    @classmethod
    def of(cls, scoring: Measure[Summary, Report], files: VerdictFiles) -> Judging:
        with private_errors(scoring.plan.options):
            return cls(scoring.plan, scoring, read_verdicts(files))

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        if self.verdicts.stamp.source != "predictions":
            return self.scoring.read(gold, systems)
        options = self.plan.options
        if systems[UNNAMED] is not None:
            return self.scoring.read(load_documents(gold, options.gold), systems)
        pred = load(gold, options.pred, "pred")
        return Batch(self.plan, without_spans(pred.with_rejected or pred), {UNNAMED: pred})

    def collect(self, batch: Batch, earlier: Batch | None) -> Batch:
        return batch

    def finish(self, state: Batch, run: Run) -> Report:
        alignment = state.alignment
        units = state.units(alignment.gold, alignment.pred)
        judged, grounds, notices = judge(self.verdicts, state.gold, alignment, units, run.display)
        if judged.source == "predictions":
            report = self._without_gold(state, run)
        else:
            report = self.scoring.finish(self.scoring.collect(state, None), run)
        report._refuse_unplaced("scoring with verdicts")
        report.judged, report._verdict_views = judged, partial(verdict_views, grounds, run.display)
        notices += report._unit_notices
        report._unit_notices = ()
        report.notices += [x.with_messages(run.display.message) for x in merge_notices(notices)]
        if self.plan.options.fail_on_warning and report.warnings:
            raise report.warnings[0].as_error()
        return report

    def _without_gold(self, batch: Batch, run: Run) -> Report:
        """Nothing is scored strictly, since every prediction would count as spurious."""
        nothing = Batch(replace(self.plan, refine=None), batch.gold, {UNNAMED: batch.gold})
        plain = self.scoring.finish(self.scoring.collect(nothing, None), run)
        if plain.checks or plain.slices or plain._request.margin:
            raise InputError(
                "--require, --margin, --by and --train need gold, and these verdicts have none",
                "Leave them out.",
            )
        summary = replace(plain._summary, digests={}, tally=replace(plain._tally, edition=None))
        report = _PrecisionReport(plain._request, summary, run)
        report._predictions = len(batch.alignment.pred.spans)
        report.notices = [
            each.with_messages(run.display.message) for each in batch.alignment.sides.notices
        ]
        return report


class _PrecisionReport(Report):
    _predictions: int

    def _blocks(self) -> list[Block]:
        assert self.judged is not None
        return precision_blocks(self.judged, self._predictions, self._plan.options.confidence)

    def _views(self) -> Sequence[View]:
        return self._verdict_views()

    def _html(self) -> str:
        return Result._html(self)
