"""The result of an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from spanwise.align.label_advice import tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.scores import ModeScore, TokenScore, score_mode, score_tokens
from spanwise.align.table import Alignment, align
from spanwise.core.edition import short_digest
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.json_values import plain
from spanwise.core.notices import merge_notices
from spanwise.core.options.functions import public
from spanwise.core.rewrites import TextChanges
from spanwise.core.text import listing
from spanwise.measures.score.summary import Request, Summary
from spanwise.modes.named import detail_blocks, scored_modes, shown_score
from spanwise.run.display import private_errors
from spanwise.run.measure import Run
from spanwise.run.requirements import Check, Gated, Requirement, check_blocks
from spanwise.run.result import Result
from spanwise.sections.checks import Figures
from spanwise.sections.replies import ReplySummary, reply_blocks, summarise_replies
from spanwise.stats.influence import UnitMoments
from spanwise.stats.intervals import (
    modes_with_intervals,
    resampling_content,
)

if TYPE_CHECKING:
    from spanwise.examples.confusion import Confusion
    from spanwise.examples.descriptions import Scored
    from spanwise.examples.error_list import ErrorList
    from spanwise.examples.fixes import Fix
    from spanwise.examples.rows import PairList
    from spanwise.examples.token_table import TokenTable
    from spanwise.measures.pii.rule_comparison import RuleComparison
    from spanwise.measures.verdicts.judged import Judged
    from spanwise.render.blocks import Block
    from spanwise.render.html.viewer import View
    from spanwise.render.links import Link
    from spanwise.sections.slices.tally import SliceScore


class Report(Gated):
    """Scores in every mode, the outcomes, and the way to the errors behind them.

    `precision`, `recall` and `f1` are strict and micro-averaged; `report[mode]` gives any mode.
    If gold has values without offsets, there is no strict mode, and they are the headline mode's.
    """

    _title = "Evaluation"

    def __init__(self, request: Request, summary: Summary, run: Run) -> None:
        plan, tally = request.plan, summary.tally
        options = plan.options
        self._digests = {name: short_digest(each) for name, each in summary.digests.items()}
        facts = summary.grouping.facts(options.group_by)
        if options.same and summary.digests:
            facts["gold_attributes"] = short_digest(
                sum(summary.digests[f"span.{key}"] for key in options.same)
            )
        self._unit_notices = merge_notices(summary.grouping.notices(options.group_by))
        notices = [*tally_notices(tally, options), *request.notices]
        super().__init__(plan.sign(tally, **facts), notices, run.display)
        self._request, self._plan, self._summary, self._tally = request, plan, summary, tally
        self._run = run
        self._moments: UnitMoments | None = None
        self._included: Sequence[Result] = ()
        self._verdict_views: Callable[[], Sequence[View]] = list
        self.documents: int = tally.documents
        self.outcomes: dict[str, int] = {} if tally.unplaced else tally.outcomes()
        self.text_changes: TextChanges = tally.text_changes
        self.replies: ReplySummary | None = summarise_replies(tally)
        self.tokens: TokenScore | None = None
        if tally.tokens and not tally.unplaced:
            self.tokens = score_tokens(tally.tokens, options.beta)
        self.modes: dict[str, ModeScore] = {
            mode.name: shown_score(
                score_mode(tally, mode, options.attribute, options.beta), run.display
            )
            for mode in scored_modes(plan, tally)
        }
        if baseline := request.baseline:
            baseline.refuse_unlike(
                self.signature, self.documents, self.modes, plan.modes, self._digests
            )
            self.modes = baseline.changed_modes(self.modes)
            self.tokens = self.tokens and baseline.changed_tokens(self.tokens)
        self.slices: dict[str, dict[str, SliceScore]] = self._slices(intervals=False)
        self.rules: RuleComparison | None = summary.rules
        self.judged: Judged | None = None
        if request.margin:
            from spanwise.sections.margin import with_documents_needed

            moments, units = (
                cast(UnitMoments, self.with_intervals()._moments),
                summary.grouping.units,
            )
            self.modes = with_documents_needed(
                self.modes, moments, units, self.documents, request.margin, options.confidence
            )
        self.checks: list[Check] = self._check_all(request.requirements)

    def __getitem__(self, mode: str) -> ModeScore:
        if mode not in self.modes and self._tally.unplaced:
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
        return next(iter(self.modes.values())).documents_needed

    def with_intervals(self) -> Report:
        """The same report, with intervals in its scores."""
        if self._moments is not None:
            return self
        summary, options = self._summary, self._plan.options
        moments = summary.moments or self._run.documents.fold(self._request.moments)
        report = copy(self)
        report._moments = moments
        report.notices = [*self.notices, *self._unit_notices]
        if options.fail_on_warning and report.warnings:
            raise report.warnings[0].as_error()
        units = summary.grouping.units
        report.modes = modes_with_intervals(self.modes, moments, units, options.confidence)
        report.slices = report._slices(intervals=True)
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
        from spanwise.examples.error_list import ErrorList

        chosen = self._plan.modes[0]
        if mode is not None:
            if mode not in self.modes:
                raise InputError(
                    f"this report has no mode {mode!r}", f"Choose from {listing(self.modes)}."
                )
            chosen = next(each for each in self._plan.modes if each.name == mode)
        if not (chosen.has_own_errors or (mode is not None and chosen.adds_up)):
            chosen = STRICT
        return ErrorList(self._scored, chosen, self[chosen.name], kind, label, cause)

    def pairs(self) -> PairList:
        """The alignment: a row for each pair of spans and each lone span, correct ones included."""
        from spanwise.examples.rows import PairList

        self._refuse_unplaced("listing pairs of spans")
        self._refuse_sample("listing every pair")
        return PairList(self._scored)

    def fixes(self) -> list[Fix]:
        """The strict F1 that mending each kind and cause of error would gain, best first."""
        from spanwise.examples.errors import SpanErrors
        from spanwise.examples.fixes import rank_fixes

        self._refuse_unplaced("ranking fixes")
        self._refuse_sample("ranking fixes")
        return rank_fixes(SpanErrors(self._alignment, STRICT))

    def confusion(self) -> Confusion:
        """Gold labels against predicted ones, with missed and spurious as the margins."""
        from spanwise.examples.confusion import confusion_matrix

        self._refuse_unplaced("a table of confused labels")
        return confusion_matrix(self._tally)

    def token_table(self, document: str | int) -> TokenTable:
        """One document's tokens, with gold and predicted tags lined up.

        `document` is named as in the list of errors: by its id, or else by its index.
        """
        from spanwise.examples.token_table import TokenTable

        self._refuse_unplaced("a table of tokens")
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

    def _slices(self, intervals: bool) -> dict[str, dict[str, SliceScore]]:
        mode, options = self._request.slice_mode, self._plan.options
        slices = {
            slicer.name: tally.scores(
                slicer, mode, self[mode.name], options, intervals, self._display
            )
            for slicer in self._request.slicers
            if (tally := self._summary.slices.get(slicer.name))
        }
        baseline = self._request.baseline
        return baseline.changed_slices(slices, self.signature) if baseline else slices

    def _check(self, requirement: Requirement) -> list[Check]:
        report = self.with_intervals() if requirement.needs_interval else self
        labels = self._plan.options.labels or ()
        return Figures(report.modes, report.tokens, report.slices, labels).check(requirement)

    @property
    def _units(self) -> int | None:
        """How many documents or groups were resampled, if any were."""
        return None if self._moments is None else self._summary.grouping.units

    @property
    def _is_sample(self) -> bool:
        """Whether `_alignment` covers only some of the documents."""
        return not self._run.documents.fit

    def _refuse_unplaced(self, purpose: str) -> None:
        if self._tally.unplaced:
            raise InputError(
                f"{purpose} needs spans, and these values have no place in a text",
                "List the errors instead, which gives each value as expected against got.",
            )

    def _refuse_sample(self, purpose: str) -> None:
        if self._is_sample:
            raise InputError(
                f"{purpose} needs every error, and this report keeps only a sample",
                "Use spanwise.evaluate, with in_memory=True for large files.",
            )

    @cached_property
    def _alignment(self) -> Alignment:
        if self._run.documents.fit:
            with private_errors(self._plan.options):
                return self._run.documents.whole().alignment
        assert self._summary.sample is not None
        return align(self._summary.sample.sides)

    @property
    def _scored(self) -> Scored:
        from spanwise.examples.descriptions import Scored

        return Scored(self, self._alignment, self._tally, self._is_sample)

    def _content(self) -> dict[str, Any]:
        content = {
            "documents": self.documents,
            "outcomes": self.outcomes,
            "tokens": self.tokens,
            "modes": self.modes,
        }
        optional: dict[str, Any] = {"slices": self.slices, "checks": self.checks}
        optional["judged"] = self.judged
        optional["gold_digests"] = self._digests
        optional["baseline"] = self._request.baseline
        if margin := self._request.margin:
            content |= {"margin": margin, "documents_needed": self.documents_needed}
        optional["rules"] = self.rules._content() if self.rules else None
        optional["text_changes"] = self.text_changes
        optional["replies"] = self.replies
        if self._units is not None:
            optional["resampling"] = resampling_content(self._units, self._plan.options)
        return plain(content | {key: value for key, value in optional.items() if value})

    def _blocks(self) -> list[Block]:
        from spanwise.measures.score.blocks import score_blocks

        figures = (self.modes, self.tokens, self.outcomes, self.documents, self._units)
        scores = score_blocks(*figures, self._plan)
        if self.judged is not None:
            from spanwise.measures.verdicts.blocks import judged_headline

            scores[1:1] = judged_headline(self.judged, self._plan.options.confidence)
        return scores + self._sections() + check_blocks(self.checks, self._check_link)

    def _check_link(self, check: Check) -> Link:
        from spanwise.sections.checks import check_link

        return check_link(check, self.modes, self.slices)

    def _sections(self, on_page: bool = False) -> list[Block]:
        """What follows the scores, on the screen and on the page."""
        options = self._plan.options
        blocks = detail_blocks(self.modes.values())
        if self.judged is not None:
            from spanwise.measures.verdicts.blocks import judged_blocks

            blocks += judged_blocks(self.judged, self["strict"], options.confidence)
        blocks += reply_blocks({"": self.replies}, options)
        if self.text_changes:
            from spanwise.sections.text_changes import text_change_blocks

            blocks += text_change_blocks({"": self.text_changes})
        if self.slices:
            from spanwise.sections.slices.blocks import slice_blocks

            mode = self._request.slice_mode
            blocks += slice_blocks(
                self.slices, mode, self[mode.name], options.confidence, options.beta
            )
        if margin := self._request.margin:
            from spanwise.sections.margin import margin_blocks

            name, headline = next(iter(self.with_intervals().modes.items()))
            blocks += margin_blocks(name, headline, self.documents, margin, options.confidence)
        if self.rules:
            blocks += self.rules._as_part(self.rules._blocks(None) if on_page else None)
        return blocks

    def _html(self) -> str:
        from spanwise.measures.score.page import report_page

        return report_page(self.with_intervals())

    def _views(self) -> Sequence[View]:
        from spanwise.measures.score.page import report_views

        return report_views(self)
