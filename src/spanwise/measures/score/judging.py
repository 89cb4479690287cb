"""Scoring with a review's verdicts beside the strict figures."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.formats.load import load
from spanwise.formats.plain_text import load_documents
from spanwise.measures.score.report import Report, refuse_unplaced
from spanwise.measures.score.scoring import Scoring, Summary
from spanwise.render.blocks import Block
from spanwise.render.html.viewer import View
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import UNNAMED, Batch, Run
from spanwise.run.result import Result
from spanwise.sections.judged.blocks import (
    judged_blocks,
    judged_headline,
    precision_blocks,
    verdict_views,
)
from spanwise.sections.judged.estimate import Judged, JudgedRows, judge, without_spans
from spanwise.sections.section import Scores, Section, SectionRequest
from spanwise.verdicts.reading import VerdictFiles, read_verdicts
from spanwise.verdicts.verdicts import Verdicts


def with_verdicts(scoring: Scoring, files: VerdictFiles) -> Scoring:
    """The measure with the judged scores as its first section."""
    with private_errors(scoring.plan.options):
        judging = Judging(read_verdicts(files, scoring.plan.options.encoding))
    if judging.verdicts.stamp.source != "predictions":
        return replace(scoring, requests=(judging, *scoring.requests))
    if scoring.requirements or len(scoring.requests) > scoring.plan.has_rules:
        raise InputError(
            "--require, --margin, --baseline, --by and --train need gold, and these verdicts have "
            "none",
            "Leave them out.",
        )
    return _JudgingWithoutGold(scoring.plan, requests=(judging,))


@dataclass(frozen=True)
class Judging(SectionRequest):
    """Asks for the scores that verdicts give. One may be on any pair, so all are read at once."""

    verdicts: Verdicts
    streams = False

    def collect(self, batch: Batch) -> tuple[Judged, JudgedRows, list[Notice]]:
        display = Display(batch.plan.options, batch.marked_strings)
        return judge(self.verdicts, batch.gold, batch.alignment, batch.alignment_units, display)

    def section(self, state: tuple[Judged, JudgedRows, list[Notice]], scores: Scores) -> Section:
        (judged, evidence, notices), options = state, scores.plan.options
        refuse_unplaced(scores, "scoring with verdicts")
        return Section(
            {"judged": judged},
            partial(judged_blocks, judged, scores.modes["strict"], options.confidence),
            headline=partial(judged_headline, judged, options.confidence),
            views=partial(verdict_views, evidence, scores.display),
            notices=[*notices, *scores.grouping.notices(options.group_by)],
        )


class _JudgingWithoutGold(Scoring):
    """Scores predictions that have no gold, by verdicts alone.

    Nothing is scored strictly, since every prediction would count as spurious.
    """

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        options = self.plan.options
        if systems[UNNAMED] is not None:
            return super().read(load_documents(gold, options.gold), systems)
        pred = load(gold, options.pred, "pred")
        return Batch(self.plan, without_spans(pred.with_rejected or pred), {UNNAMED: pred})

    def collect(self, batch: Batch, earlier: Summary | None) -> Summary:
        judged = self.requests[0].collect(batch)
        nothing = Batch(replace(self.plan, refine=None), batch.gold, {UNNAMED: batch.gold})
        summary = Scoring(self.plan, intervals=True).collect(nothing, None)
        tally = replace(summary.tally, edition=None)
        return replace(summary, tally=tally, digests={}, sections={0: judged})

    def finish(self, state: Summary, run: Run) -> Report:
        return _PrecisionReport(self.scores(state, run), [(self.requests[0], state.sections[0])])


class _PrecisionReport(Report):
    def _input_notices(self) -> list[Notice]:
        return list(self._bare.alignment().sides.notices)

    def _blocks(self, is_brief: bool = False) -> list[Block]:
        assert self.judged is not None
        predictions = len(self._scores.alignment().pred.spans)
        return precision_blocks(self.judged, predictions, self._scores.plan.options.confidence)

    def _views(self) -> list[View]:
        return list(self._sections.views())

    def _html(self) -> str:
        return Result._html(self)
