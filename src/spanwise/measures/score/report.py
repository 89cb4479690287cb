"""The result of an evaluation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.scores import ModeScore, TokenScore
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice
from spanwise.core.options.functions import public
from spanwise.core.rewrites import TextChanges
from spanwise.core.text import listing
from spanwise.run.figures import Column
from spanwise.run.measure import UNNAMED
from spanwise.run.requirements import Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted, Result
from spanwise.sections.checks import Figures
from spanwise.sections.replies import FormFaults, ReplySummary
from spanwise.sections.section import Scores
from spanwise.stats.intervals import resampling_content

if TYPE_CHECKING:
    from spanwise.examples.descriptions import Scored
    from spanwise.examples.error_list import ErrorList, PairList
    from spanwise.examples.summaries import Confusion, Fix
    from spanwise.examples.token_table import TokenTable
    from spanwise.measures.pii.rule_comparison import RuleComparison
    from spanwise.render.blocks import Block
    from spanwise.render.html.viewer import View
    from spanwise.sections.judged.estimate import Judged
    from spanwise.sections.slices.means import SliceMean
    from spanwise.sections.slices.tally import SliceScore


class Report(Gated, Plotted):
    """Scores in every mode, the outcomes, and the way to the errors behind them.

    `precision`, `recall` and `f1` are strict and micro-averaged; `report[mode]` gives any mode.
    If gold has values without offsets, there is no strict mode, and they are the headline mode's.
    """

    _title = "Evaluation"
    _included: Sequence[Result] = ()

    def __init__(self, scores: Scores, requirements: Sequence[Requirement] = ()) -> None:
        self._bare, tally = scores, scores.tally
        super().__init__(scores.signature, self._input_notices(), scores.display)
        for section in scores.sections:
            scores = section.amend(scores)
            self._add_notices(section.notices(scores))
        self._scores, self._form = scores, FormFaults({UNNAMED: tally}, scores.display)
        judgement = scores.collected.get("judged")
        if scores.has_intervals or judgement:
            self._add_notices(scores.grouping.notices(scores.plan.options.group_by))
        self.documents: int = tally.documents
        self.outcomes: dict[str, int] = {} if tally.unplaced else tally.outcomes()
        self.text_changes: TextChanges = tally.text_changes
        self.checks: list[Check] = []
        self.modes: dict[str, ModeScore] = scores.modes
        self.tokens: TokenScore | None = scores.tokens
        self.slices: dict[str, dict[str, SliceScore]] = scores.slices
        self.slice_means: dict[str, SliceMean] = scores.slice_means
        self.replies: ReplySummary | None = self._form.replies[UNNAMED]
        self.rules: RuleComparison | None = scores.collected.get("rules")
        self.judged: Judged | None = judgement.judged if judgement else None
        self.checks = self._check_all(requirements)

    def _input_notices(self) -> list[Notice]:
        return [*tally_notices(self._bare.tally, self._bare.plan.options)]

    def __getitem__(self, mode: str) -> ModeScore:
        if mode not in self.modes and self._scores.tally.unplaced:
            raise KeyError(f"the values have no place in a text, so there is only {[*self.modes]}")
        if mode not in self.modes:
            raise KeyError(f"this report has {', '.join(self.modes)}; pass mode={mode!r} for more")
        return self.modes[mode]

    def __repr__(self) -> str:
        figures = f"precision {self.precision:.4f}, recall {self.recall:.4f}, F1 {self.f1:.4f}"
        return f"<Report: {self._main} {figures}, {self.documents:,} documents>"

    @property
    def _main(self) -> str:
        return "strict" if "strict" in self.modes else next(iter(self.modes))

    @property
    def precision(self) -> float:
        return self[self._main].precision

    @property
    def recall(self) -> float:
        return self[self._main].recall

    @property
    def f1(self) -> float:
        return self[self._main].f1

    @property
    def fbeta(self) -> float | None:
        """None unless `beta` was given."""
        return self[self._main].fbeta

    @property
    def documents_needed(self) -> int | None:
        """How many documents would narrow the headline's interval to `margin`, if that is given."""
        return self._scores.headline[1].documents_needed

    def with_intervals(self) -> Report:
        """The same report, with intervals in its scores."""
        if self._scores.has_intervals:
            return self
        report = type(self)(self._bare.with_intervals())
        report.checks, report.reading, report._inputs = self.checks, self.reading, self._inputs
        return report

    def errors(
        self,
        kind: str | Sequence[str] | None = None,
        label: str | Sequence[str] | None = None,
        cause: str | Sequence[str] | None = None,
        mode: str | None = None,
    ) -> ErrorList:
        """The errors in reading order, each in its context.

        Where the headline is set, kb, kb_set or attributes, they are that mode's, as expected
        against got. `mode` asks for those of another of the report's modes, such as "strict".
        """
        from spanwise.examples.error_list import errors_of

        modes = {each.name: each for each in self._scores.scored_modes}
        if mode is not None and mode not in modes:
            raise InputError(f"this report has no mode {mode!r}", f"Choose from {listing(modes)}.")
        chosen = modes[mode or self._scores.headline[0]]
        chosen = chosen.by_row if mode is not None or chosen.has_own_errors else STRICT
        return errors_of(self._scored, chosen, self[chosen.name], kind, label, cause)

    def pairs(self) -> PairList:
        """The alignment: a row for each pair of spans and each lone span, correct ones included."""
        from spanwise.examples.error_list import PairList

        self._scores.require_spans("listing every pair", every_error=True)
        return PairList(self._scored)

    def fixes(self) -> list[Fix]:
        """The strict F1 that mending each kind and cause of error would gain, best first."""
        from spanwise.examples.errors import ErrorTable
        from spanwise.examples.summaries import rank_fixes

        self._scores.require_spans("ranking fixes", every_error=True)
        return rank_fixes(ErrorTable.of(self._scores.alignment(), STRICT))

    def confusion(self) -> Confusion:
        """Gold labels against predicted ones, with missed and spurious as the margins."""
        from spanwise.examples.summaries import confusion_matrix

        self._scores.require_spans("a table of confused labels")
        return confusion_matrix(self._scores.tally)

    def token_table(self, document: str | int) -> TokenTable:
        """One document's tokens, with gold and predicted tags lined up.

        `document` is named as in the list of errors: by its id, or else by its index.
        """
        from spanwise.examples.token_table import TokenTable

        self._scores.require_spans("a table of tokens")
        return TokenTable(self._scored, document)

    @public
    def to_dict(self, intervals: bool = False) -> dict[str, Any]:
        """Plain JSON values, with None for an undefined figure."""
        return self.with_intervals().to_dict() if intervals else super().to_dict()

    def to_html(self, path: PathLike | None = None, include: Sequence[Result] = ()) -> str:
        """One self-contained page, also written to `path` if that is given.

        `include` adds other results to the page, such as a comparison or an agreement study.
        """
        page = copy(self)
        page._included = include
        page._inputs = self._inputs.union(*(result._inputs for result in include))
        return Result.to_html(page, path)

    def _check(self, requirement: Requirement) -> list[Check]:
        report = self.with_intervals() if requirement.needs_interval else self
        labels = self._scores.plan.options.labels or ()
        figures = Figures(report.modes, report.tokens, report.slices, report.slice_means, labels)
        return figures.check(requirement)

    @property
    def _scored(self) -> Scored:
        from spanwise.examples.descriptions import Scored

        return Scored(self, self._scores.alignment(), self._scores.tally, self._scores.is_sample)

    def _content(self) -> dict[str, Any]:
        scores = self._scores
        content = {key: getattr(self, key) for key in ("documents", "outcomes", "tokens", "modes")}
        optional: dict[str, Any] = {"checks": self.checks, "gold_digests": scores.gold_digests}
        if scores.units is not None:
            optional["resampling"] = resampling_content(scores.units, scores.plan.options)
        content |= self._form.figures()
        for section in scores.sections:
            content |= section.figures(scores)
        content |= {key: value for key, value in optional.items() if value}
        return {key: plain(value) for key, value in content.items()}

    def _columns(self) -> Iterable[Column]:
        return Result._columns(self.with_intervals())

    def _plot(self) -> str:
        from spanwise.measures.score.blocks import score_plot

        return score_plot(self.with_intervals()._scores)

    def _brief_blocks(self) -> list[Block]:
        return self._blocks(is_brief=True)

    def _blocks(self, is_brief: bool = False) -> list[Block]:
        from spanwise.measures.score import blocks

        return [
            *blocks.headline_blocks(self._scores, self.judged),
            *blocks.label_blocks(self._scores, is_brief),
            *blocks.mode_blocks(self._scores),
            *blocks.outcome_blocks(self._scores),
            *blocks.section_blocks(self._scores, self._form),
            *check_blocks(self.checks),
        ]

    def _html(self) -> str:
        from spanwise.measures.score.page import report_page

        report = self.with_intervals()
        return report_page(report, report._scores, report._form, self._included)

    def _views(self) -> list[View]:
        from spanwise.measures.score.page import report_views

        return report_views(self._scores, self._form)
