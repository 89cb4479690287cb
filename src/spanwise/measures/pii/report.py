"""The result of `evaluate_pii`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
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
    Leakage,
    Leaks,
    WordScore,
    mean_coverage,
    slice_exposures,
)
from spanwise.measures.pii.rule_comparison import PRINTED, RuleComparison
from spanwise.measures.pii.tally import Exposures, LeakTally
from spanwise.render.blocks import Block, Caption, Heading, Range
from spanwise.render.figures import amount, level
from spanwise.render.scores import details_note
from spanwise.run.plan import Plan
from spanwise.run.requirements import EVERY, Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted
from spanwise.sections.checks import check_mean, names_mean
from spanwise.stats.trials import few_units_notice

if TYPE_CHECKING:
    from spanwise.render.html.viewer import View
    from spanwise.sections.slices.means import SliceMean
    from spanwise.sections.slices.slicers import Slicer

ABOUT_LABELS = ("labels_only_in_gold", "labels_only_in_pred", "unlabelled_spans")
_ANY_LABEL = "Coverage counts predictions of any label."
_LEAKS_ON_SCREEN, _LEAKS_TO_SIGN_OFF = 5, 3
_PARTS = {"entities": EntityRecall, "words": WordScore}


@dataclass(frozen=True)
class LeakRequest:
    """What the user asked of a report."""

    plan: Plan
    slicers: tuple[Slicer, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    limit: int | None = None
    has_bare_masks: bool = False
    """Whether the redactions were worked out from redacted text."""


@dataclass(frozen=True, eq=False)
class LeakState(Additive):
    tally: Tally
    leaks: LeakTally
    systems: Mapping[str, LeakTally]
    """With `rules` or `validate`: the model, the rules and both."""
    listings: Mapping[str, Listing]
    marked: frozenset[str] | None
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
        leaks = Leaks.of(tally, options.confidence, options.labels or (), request.has_bare_masks)
        refuse_nothing_protected(state.tally, leaks.overall.gold, options)
        self._moved = findings.total("elsewhere") if "elsewhere" in findings.listings else None
        secrets = how_many("secret is", "secrets are")
        summary = f"{secrets} hidden in place, but also elsewhere in the redacted text."
        notices = [
            Notice("found_elsewhere", self._moved or 0, summary, level="warning"),
            Notice(
                "leaks_in_doubt",
                leaks.overall.in_doubt,
                f"{how_many('leak is', 'leaks are')} in doubt, as the redacted text may "
                "share those characters by chance.",
                "The detector's spans, in place of --redacted, would settle that.",
            ),
            *(
                # The usual advice, to leave labels out, would take leaks out of sight.
                replace(each, advice=_ANY_LABEL) if each.code in ABOUT_LABELS else each
                for each in tally_notices(state.tally, options)
                if leaks.has_labels or each.code not in ABOUT_LABELS
            ),
            *tally.notices,
            *tally.grouping.notices(options.group_by),
            few_units_notice(tally.gold[None].spans.moments, options.group_by),
            *(_unlisted(findings) if request.limit is None else ()),
        ]
        super().__init__(
            plan.sign(state.tally, **tally.grouping.facts(options.group_by)),
            notices,
            findings.display,
        )
        self._leaks, self._findings, self._limit = leaks, findings, request.limit
        self._confidence, self._slicers = options.confidence, request.slicers
        self.documents: int = tally.documents
        self.overall: Leakage = leaks.overall
        self.by_label: Mapping[str, Leakage] = leaks.by_label
        self.entities: EntityRecall = leaks.overall.entities
        self.words: WordScore | None = leaks.overall.words
        self.slices: dict[str, dict[str, Exposure]] = {
            slicer.name: slice_exposures(tally, slicer, options.confidence, findings.display)
            for slicer in request.slicers
        }
        self.slice_means: dict[str, SliceMean] = {
            slicer.name: mean_coverage(tally, slicer, options.confidence, findings.display)
            for slicer in request.slicers
            if slicer.of_documents
        }
        self.rules: RuleComparison | None = (
            RuleComparison(plan, state.tally, state.systems, findings) if state.systems else None
        )
        self.checks: list[Check] = self._check_all(request.requirements)

    def __repr__(self) -> str:
        return f"<PiiReport: {self.overall.leaked:,} of {self.overall.gold:,} mentions leak>"

    @cached_property
    def leaks(self) -> list[Leak]:
        """The gold spans that are not covered, in reading order."""
        return self._findings.first("leaks", self._limit)

    @cached_property
    def elsewhere(self) -> list[Finding]:
        """With `redacted`, the covered gold spans whose string appears elsewhere in the output."""
        return self._findings.first("elsewhere", self._limit) if self._moved else []

    def _check(self, requirement: Requirement) -> list[Check]:
        if names_mean(requirement, self.by_label):
            return [check_mean(requirement, self.slice_means)]
        if requirement.scope.partition(".")[0] != EVERY:
            return [self._check_one(requirement)]
        secret = [label for label, each in self.by_label.items() if each.gold]
        checks = [self._check_one(requirement.naming(label)) for label in secret]
        return checks or [requirement.check(math.nan, is_ratio=False)]

    def _check_one(self, requirement: Requirement) -> Check:
        if self._moved is not None and (requirement.scope, requirement.figure) == ("", "elsewhere"):
            return requirement.check(self._moved, is_ratio=False)
        label, _, part = requirement.scope.rpartition(".")
        if requirement.scope in self.by_label or part not in _PARTS:
            label, part = requirement.scope, ""
        if label and label not in self.by_label:
            raise requirement.unknown("label", listing(self.by_label, 40))
        names = [each.name for each in fields(_PARTS.get(part, Leakage)) if each.name not in _PARTS]
        if requirement.figure not in names:
            known = (
                [f"{part}.{n}" for n in names]
                if part
                else [*names, *map("{}.recall".format, _PARTS)]
            )
            raise requirement.unknown("figure", listing(known, len(known)))
        leakage = self.by_label[label] if label else self.overall
        value = getattr(getattr(leakage, part) if part else leakage, requirement.figure, None)
        if value is None:
            lacking = "text" if part and leakage.words is None else "labels on both sides"
            raise InputError(
                f"the requirement {requirement.text!r} names a figure that needs {lacking}",
                "Hold coverage or entities.recall to it instead.",
            )
        return requirement.check(value, is_ratio=isinstance(value, float))

    def _content(self) -> dict[str, Any]:
        content = {
            "documents": self.documents,
            "confidence": self._confidence,
            "harmless": self._leaks.harmless,
            "overall": self.overall,
            "entities": self.entities,
            **({"words": self.words} if self.words else {}),
            "by_label": self.by_label,
            **({"other_labels": self._leaks.others} if self._leaks.others else {}),
            "leaks": self.leaks,
            **({} if self._moved is None else {"elsewhere": self.elsewhere}),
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
        source = self._findings.whole.listings["leaks"].source
        assert source is not None and source.exposures is not None
        return source.exposures

    def _plot(self) -> str:
        return coverage_plot({self.name: self._leaks}, self._confidence, self.signature)

    def _views(self) -> list[View]:
        from spanwise.measures.pii.view import finding_views, first_leaks_view, leak_view

        others = self.rules._views() if self.rules else finding_views({"": self._findings})
        if self._findings.whole.listings["leaks"].source is None:
            return [first_leaks_view(self._findings, self._leaks), *others]
        shown = {name: blocks.most_leaking(each) for name, each in self.slices.items()}
        return [leak_view({"": self._findings}, self._slicers, shown), *others]

    def _brief_blocks(self) -> list[Block]:
        limit = _LEAKS_ON_SCREEN if self._limit is None else self._limit
        note = details_note("more figures by label, and more leaks")
        return [*self._by_label(), *self._rest(limit), note]

    def _blocks(self) -> list[Block]:
        limit = PRINTED if self._limit is None else self._limit
        return [*self._by_label(), *blocks.further_figures(self._leaks), *self._rest(limit)]

    def _page_blocks(self) -> list[Block]:
        figures = [*self._by_label(), *blocks.further_figures(self._leaks), *self._rest(None)]
        return [*self._sign_off(), Heading("Leaks by label", starts_sheet=True), *figures]

    def _sign_off(self) -> list[Block]:
        """The first screen of a page. It shows a few leaks, but never unmasked."""
        count = _LEAKS_TO_SIGN_OFF if self._limit is None else min(self._limit, _LEAKS_TO_SIGN_OFF)
        shown = self._findings.first("leaks", count) if self._display.options.hides_text else []
        lines = [Caption("The first leaks, masked:"), *blocks.finding_lines(shown)] if shown else []
        return [*blocks.sign_off(self._leaks, self._confidence, self.checks), *lines]

    def _by_label(self) -> list[Block]:
        headline = blocks.leak_headline(self._leaks, self.documents, self._confidence)
        return [headline, *blocks.label_table(self._leaks, self._confidence)]

    def _rest(self, limit: int | None) -> list[Block]:
        """Slices, lists, rules and checks. A page, whose viewer has the lists, has no `limit`."""
        return [
            *(
                block
                for each in self.slices.items()
                for block in blocks.slice_blocks(
                    *each, self.slice_means.get(each[0]), self._confidence
                )
            ),
            *blocks.finding_blocks(self._findings, ("leaks", "elsewhere"), limit),
            *(self.rules._blocks(limit) if self.rules else []),
            *check_blocks(self.checks, partial(blocks.check_link, labels=self.by_label)),
        ]


def coverage_plot(systems: Mapping[str, Leaks], confidence: float, signature: str) -> str:
    """Each detector's coverage and its lower bound: in all, then for the labels that leak most."""
    from spanwise.render.svg import MOST_ROWS, PlotRow, dot_plot

    def row(name: str, figures: Mapping[str, Leakage]) -> PlotRow:
        values = {k: Range(x.coverage, (x.lower_bound, x.coverage)) for k, x in figures.items()}
        return PlotRow(f"{name} ({amount(max(x.gold for x in figures.values()))})", values)

    labels = blocks.worst_first(next(iter(systems.values())).by_label)[:MOST_ROWS]
    labels.sort(key=lambda each: each[1].coverage)
    total = row("All mentions", {name: each.overall for name, each in systems.items()})
    rows = [row(x, {name: each.by_label[x] for name, each in systems.items()}) for x, _ in labels]
    axis = f"Coverage (%), with its {level(confidence)} lower bound"
    return dot_plot([total._replace(is_total=True), *rows], axis, signature)


def refuse_nothing_protected(tally: Tally, secrets: int, options: Options) -> None:
    """A mistyped `--protect` would otherwise report that nothing leaks."""
    counts = [each.count for each in tally.notices if each.code == "not_protected"]
    if counts and not secrets:
        given = (f"{key}={','.join(values)}" for key, values in (options.protect or {}).items())
        raise InputError(
            f"none of the {counts[0]:,} gold spans has {printable(' and '.join(given))}"
            + (" and one of --labels" if options.labels else ""),
            "Give --protect an attribute of gold's spans, or label, and values as gold has them.",
        )


def _unlisted(findings: Findings) -> list[Notice]:
    return [
        Notice(
            "list_cut_short",
            each.total - (each.most or 0),
            f"The input is large, so the list of {name.replace('_', ' ')} "
            f"lacks {how_many('entry', 'entries')}.",
            f"--limit {each.total} lists them all.",
        )
        for name, each in findings.listings.items()
        if findings.read_again is None and not each.holds(None)
    ]
