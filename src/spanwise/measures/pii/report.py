"""The result of `evaluate_pii`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import tally_notices
from spanwise.align.tally import Tally
from spanwise.core.adding import Additive
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.text import listing, printable
from spanwise.measures.pii import blocks
from spanwise.measures.pii.findings import Finding, Findings, Leak, Listing
from spanwise.measures.pii.leaks import (
    EntityRecall,
    Exposure,
    Exposures,
    Leakage,
    Leaks,
    LeakTally,
    WordScore,
)
from spanwise.measures.pii.rule_comparison import PRINTED, RuleComparison
from spanwise.prepare.redacted.placeholders import Numbering
from spanwise.render.blocks import Block, Caption, Heading
from spanwise.render.scores import details_note
from spanwise.run.measure import UNNAMED
from spanwise.run.plan import Plan
from spanwise.run.requirements import EVERY, Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted
from spanwise.sections.checks import check_mean, names_mean
from spanwise.sections.slices.means import SliceMean, mean_blocks
from spanwise.stats.bounds import few_units_notice

if TYPE_CHECKING:
    from spanwise.examples.table import View
    from spanwise.sections.slices.slicers import Slicer

ABOUT_LABELS = ("labels_only_in_gold", "labels_only_in_pred", "unlabelled_spans")
_LEAKS_ON_SCREEN, _LEAKS_TO_SIGN_OFF = 5, 3
_PARTS = {"entities": EntityRecall, "words": WordScore}
_FIGURES = [each.name for each in fields(Leakage) if each.name not in _PARTS]
_FIGURES += [f"{name}.{each.name}" for name, part in _PARTS.items() for each in fields(part)]


@dataclass(frozen=True)
class LeakRequest:
    """What the user asked of a report."""

    plan: Plan
    slicers: tuple[Slicer, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    limit: int | None = None


@dataclass(frozen=True, eq=False)
class LeakState(Additive):
    """What `evaluate_pii` has gathered from some batches."""

    tally: Tally
    leaks: LeakTally
    systems: Mapping[str, LeakTally]
    """With `rules` or `validate`: the model, the rules and both."""
    listings: Mapping[str, Listing]
    exposures: Mapping[str, Exposures]
    """By system, where all documents are one batch."""
    numberings: Mapping[str, Numbering]
    marked: frozenset[str] | None = None
    """The entities' texts, which masking needs. None where they were too many to keep."""


class PiiReport(Gated, Plotted):
    """What would leak if the predictions were redacted: `overall`, `by_label` and `leaks`.

    `entities` and `words` are those of `overall`, and `slices` has the figures for `by`. With
    `rules` or `validate`, `rules` sets the model and the rules side by side.
    """

    _title = "Personal data"
    _leads_page = True

    def __init__(
        self, request: LeakRequest, state: LeakState, findings: Findings, name: str = ""
    ) -> None:
        self.name: str = name
        """The detector's, where several are compared."""
        plan, options, tally = request.plan, request.plan.options, state.leaks
        self._leaks = leaks = Leaks(tally, options, options.labels or (), name)
        self._findings, self._limit, self._slicers = findings, request.limit, request.slicers
        refuse_nothing_protected(state.tally, leaks.overall.gold, options)
        signature = plan.sign(state.tally, **tally.grouping.facts(options.group_by))
        super().__init__(signature, self._notices(state, options), findings.display)
        self.documents: int = tally.documents
        self.overall: Leakage = leaks.overall
        self.by_label: Mapping[str, Leakage] = leaks.by_label
        self.entities: EntityRecall = leaks.overall.entities
        self.words: WordScore | None = leaks.overall.words
        self.slices: dict[str, dict[str, Exposure]] = {}
        self.slice_means: dict[str, SliceMean] = {}
        for slicer in request.slicers:
            self.slices[slicer.name], mean = leaks.sliced(slicer, findings.display)
            if mean:
                self.slice_means[slicer.name] = mean
        self.rules: RuleComparison | None = (
            RuleComparison(plan, state.tally, state.systems, findings) if state.systems else None
        )
        self.checks: list[Check] = self._check_all(request.requirements)

    def _notices(self, state: LeakState, options: Options) -> Iterator[Notice]:
        """The report's notices: on doubtful leaks, the inputs, and lists that were cut short."""
        findings, tally = self._findings, state.leaks
        secrets, leaks = how_many("secret is", "secrets are"), how_many("leak is", "leaks are")
        summary = f"{secrets} hidden in place, but also elsewhere in the redacted text."
        yield Notice("found_elsewhere", findings.total("elsewhere"), summary, level="warning")
        summary = f"{leaks} in doubt, as the redacted text may share those characters by chance."
        advice = "The detector's spans, in place of --redacted, would settle that."
        yield Notice("leaks_in_doubt", self._leaks.overall.in_doubt, summary, advice)
        for each in tally_notices(state.tally, options):
            if each.code not in ABOUT_LABELS:
                yield each
            elif self._leaks.has_labels:
                # The usual advice, to leave labels out, would take leaks out of sight.
                yield replace(each, advice="Coverage counts predictions of any label.")
        yield from (*tally.notices, *tally.grouping.notices(options.group_by))
        yield few_units_notice(tally.by_label[None].spans.moments, options.group_by)
        for name, kept in findings.listings.items():
            if self._limit is None and findings.read_again is None and not kept.holds(None):
                lack = f"{name.replace('_', ' ')} lacks {how_many('entry', 'entries')}"
                summary = f"The input is large, so the list of {lack}."
                advice = f"--limit {kept.total} lists them all."
                yield Notice("list_cut_short", kept.total - (kept.most or 0), summary, advice)

    def __repr__(self) -> str:
        return f"<PiiReport: {self.overall.leaked:,} of {self.overall.gold:,} mentions leak>"

    @cached_property
    def leaks(self) -> list[Leak]:
        """The gold spans that are not covered, in reading order."""
        return self._findings.first("leaks", self._limit)

    @cached_property
    def elsewhere(self) -> list[Finding]:
        """With `redacted`, the covered gold spans whose string appears elsewhere in the output."""
        return self._findings.first("elsewhere", self._limit) if self._is_from_text else []

    @property
    def _is_from_text(self) -> bool:
        return "elsewhere" in self._findings.listings

    def _check(self, requirement: Requirement) -> list[Check]:
        """Check a requirement: on a mean of slices, on one label or all, or on each label."""
        if names_mean(requirement, self.by_label):
            link = blocks.Linked.of(self._leaks).link("coverage")
            return [replace(check_mean(requirement, self.slice_means), _link=link)]
        if requirement.scope.partition(".")[0] != EVERY:
            return [self._check_one(requirement)]
        secret = [label for label, each in self.by_label.items() if each.gold]
        checks = [self._check_one(requirement.naming(label)) for label in secret]
        return checks or [requirement.check(math.nan, is_ratio=False)]

    def _check_one(self, requirement: Requirement) -> Check:
        """Check a requirement that names one label, or none."""
        if self._is_from_text and (requirement.scope, requirement.figure) == ("", "elsewhere"):
            link = blocks.FINDINGS.where(finding="elsewhere", system=self.name or None)
            return replace(requirement.check(self._findings.total("elsewhere"), False), _link=link)
        label, _, part = requirement.scope.rpartition(".")
        figure = f"{part}.{requirement.figure}"
        if requirement.scope in self.by_label or part not in _PARTS:
            label, figure = requirement.scope, requirement.figure
        if label and label not in self.by_label:
            raise requirement.unknown("label", listing(self.by_label, 40))
        if figure not in _FIGURES:
            raise requirement.unknown("figure", listing(_FIGURES, len(_FIGURES)))
        linked = blocks.Linked.of(self._leaks, label or None)
        if (value := linked.value(figure)) is None:
            lacking = "text" if "." in figure and self.words is None else "labels on both sides"
            remedy = "Hold coverage or entities.recall to it instead."
            raise requirement.refusal(f"names a figure that needs {lacking}", remedy)
        check = requirement.check(value, is_ratio=isinstance(value, float))
        return replace(check, _link=linked.link(figure))

    def _content(self) -> dict[str, Any]:
        content = {
            "documents": self.documents,
            "confidence": self._leaks.confidence,
            "harmless": self._leaks.harmless,
            "overall": self.overall,
            "entities": self.entities,
            **({"words": self.words} if self.words else {}),
            "by_label": self.by_label,
            **({"other_labels": self._leaks.others} if self._leaks.others else {}),
            "leaks": self.leaks,
            **({"elsewhere": self.elsewhere} if self._is_from_text else {}),
        }
        rules = self.rules and self.rules._content(self._limit)
        optional = {
            "slices": self.slices,
            "slice_means": self.slice_means,
            "rules": rules,
            "checks": self.checks,
        }
        return plain(content | {key: value for key, value in optional.items() if value})

    @property
    def _exposures(self) -> Exposures:
        """What shows of each gold span, for a report whose documents are at hand."""
        return self._findings.whole.exposures[UNNAMED]

    def _plot(self) -> str:
        return blocks.coverage_plot([self._leaks], self.signature)

    def _views(self) -> list[View]:
        from spanwise.measures.pii.view import finding_views, first_leaks_view, leak_view

        whole = self._findings.whole
        others = self.rules._views() if self.rules else finding_views({self.name: whole})
        if not whole.exposures:
            return [first_leaks_view(whole, self._leaks), *others]
        systems = {self.name: self._exposures}
        return [leak_view(systems, whole.display, self._slicers, self.slices), *others]

    def _brief_blocks(self) -> list[Block]:
        limit = _LEAKS_ON_SCREEN if self._limit is None else self._limit
        note = details_note("more figures by label, and more leaks")
        return [*self._figures(limit, in_detail=False), note]

    def _blocks(self) -> list[Block]:
        return self._figures(PRINTED if self._limit is None else self._limit)

    def _page_blocks(self) -> list[Block]:
        """The page: first a screen for signing off, with a few masked leaks, then the figures."""
        count = _LEAKS_TO_SIGN_OFF if self._limit is None else min(self._limit, _LEAKS_TO_SIGN_OFF)
        first = blocks.sign_off(self._leaks, self.checks)
        if self._display.options.hides_text and (shown := self._findings.first("leaks", count)):
            first += [Caption("The first leaks, masked:"), *blocks.finding_lines(shown)]
        return [*first, Heading("Leaks by label", starts_sheet=True), *self._figures(None)]

    def _figures(self, limit: int | None, in_detail: bool = True) -> list[Block]:
        """All tables and lists. A page, whose viewer has the lists, has no `limit`."""
        leaks = self._leaks
        parts = [blocks.headline(leaks), *blocks.label_table(leaks)]
        parts += blocks.further_figures(leaks) if in_detail else []
        for field, slices in self.slices.items():
            parts += blocks.slice_table(leaks, field, slices)
            if mean := self.slice_means.get(field):
                parts += mean_blocks(mean, leaks.confidence, blocks.LEAKS)
        for name in ("leaks", "elsewhere"):
            parts += blocks.finding_list(self._findings, name, limit)
        parts += self.rules._blocks(limit) if self.rules else []
        return parts + check_blocks(self.checks)


def refuse_nothing_protected(tally: Tally, secrets: int, options: Options) -> None:
    """Refuse a `--protect` that matches no gold span, as a typo would report no leaks."""
    counts = [each.count for each in tally.notices if each.code == "not_protected"]
    if counts and not secrets:
        given = (f"{key}={','.join(values)}" for key, values in (options.protect or {}).items())
        raise InputError(
            f"none of the {counts[0]:,} gold spans has {printable(' and '.join(given))}"
            + (" and one of --labels" if options.labels else ""),
            "Give --protect an attribute of gold's spans, or label, and values as gold has them.",
        )
