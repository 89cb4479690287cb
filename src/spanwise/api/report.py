"""The result of an evaluation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from spanwise.api.pipeline import Pipeline
from spanwise.api.result import Result
from spanwise.scoring.alignment import Alignment
from spanwise.scoring.label_advice import label_notices
from spanwise.scoring.modes import SurfaceMode
from spanwise.scoring.scores import ModeScore, plain, score_mode, score_tokens

if TYPE_CHECKING:
    from spanwise.render.blocks import Block


class Report(Result):
    """Scores in every mode, the outcomes, and the way to the errors behind them."""

    def __init__(
        self, pipeline: Pipeline, alignment: Alignment, inputs: tuple[object, ...] = ()
    ) -> None:
        options = pipeline.options
        tally = pipeline.tally(alignment)
        notices = [*tally.notices, *label_notices(tally, options.labels)]
        notices += [notice for detail in tally.details.values() for notice in detail.notices]
        super().__init__(pipeline.sign(tally), notices, options)
        self._pipeline, self._tally, self._alignment, self._inputs = (
            pipeline,
            tally,
            alignment,
            inputs,
        )
        self.documents = tally.documents
        self.outcomes = tally.outcomes()
        self.tokens = score_tokens(tally.tokens, options.beta) if tally.tokens else None
        self.modes: Mapping[str, ModeScore] = {
            mode.name: score_mode(tally, mode, options.attribute, options.beta)
            for mode in pipeline.modes
        }

    def __getitem__(self, mode: str) -> ModeScore:
        return self.modes[mode]

    @property
    def precision(self) -> float:
        return self["strict"].precision

    @property
    def recall(self) -> float:
        return self["strict"].recall

    @property
    def f1(self) -> float:
        return self["strict"].f1

    def with_intervals(self) -> Report:
        from copy import copy

        from spanwise.analysis.intervals import Resampling, surface_totals, with_intervals

        options, modes = self._pipeline.options, self._pipeline.modes
        resampling = Resampling.of(self._alignment, modes, options)
        totals = resampling.totals(options)
        for mode in modes:
            if isinstance(mode, SurfaceMode):
                totals |= surface_totals(self._alignment, mode, options)
        report = copy(self)
        report.modes = with_intervals(self.modes, totals, options.confidence)
        return report

    _is_sample = False

    def errors(self, kind: Any = None, label: Any = None, cause: Any = None) -> Any:
        from spanwise.api.errors import list_errors

        return list_errors(self, kind, label, cause)

    def _html(self) -> str:
        from spanwise.api.page import report_page

        return report_page(self)

    def _sections(self) -> list[Block]:
        return []

    def _content(self) -> dict[str, Any]:
        return {
            "documents": self.documents,
            "outcomes": self.outcomes,
            "tokens": plain(self.tokens),
            "modes": plain(self.modes),
        }

    def _blocks(self) -> list[Block]:
        from spanwise.render.score import score_blocks

        options = self._pipeline.options
        return score_blocks(
            self.modes, self.tokens, self.outcomes, self.documents, options.confidence, options.beta
        )
