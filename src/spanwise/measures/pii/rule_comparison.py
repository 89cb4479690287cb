"""The model alone, the rules alone and both, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.table import BOUNDARY, CORRECT, Alignment, align
from spanwise.align.tally import Tally
from spanwise.core.corpus import Corpus
from spanwise.core.json_values import plain
from spanwise.core.options import Options
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.findings import Finding, Findings, Listing, Source
from spanwise.measures.pii.leaks import Leaks
from spanwise.measures.pii.tally import Exposures, LeakTally
from spanwise.prepare.filters.refine import Refiner
from spanwise.prepare.filters.rules import Rules
from spanwise.prepare.steps import Refinement
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.run.result import Result
from spanwise.sections.section import Scores, Section, SectionRequest

if TYPE_CHECKING:
    from spanwise.render.blocks import Block
    from spanwise.render.html.viewer import View

PRINTED = 20


class RuleComparison(Result):
    """`systems` holds the figures of "model", "validated" (with `validate`), "rules" and "both"."""

    _title = "Model and rules"

    def __init__(
        self, plan: Plan, tally: Tally, systems: Mapping[str, LeakTally], findings: Findings
    ) -> None:
        super().__init__(plan.sign(tally), tally.notices, findings.display)
        self._findings = findings
        labels = {label for each in systems.values() for label in each.predicted if label}
        self.systems: dict[str, Leaks] = {
            name: Leaks.of(each, plan.options.confidence, labels) for name, each in systems.items()
        }
        self._checked = list(filter(_rules_of(plan).validator_of, self.systems["rules"].by_label))

    @cached_property
    def holes(self) -> list[Finding]:
        """What the rules find and gold lacks. These are probably missing from gold's labels."""
        return self._findings.first("holes")

    @cached_property
    def invalid_gold(self) -> list[Finding]:
        """Gold spans that fail their label's validator."""
        return self._findings.first("invalid_gold")

    def _content(self, limit: int | None = None) -> dict[str, Any]:
        systems = {
            name: {"overall": each.overall, "by_label": each.by_label}
            for name, each in self.systems.items()
        }
        lists = {name: self._findings.first(name, limit) for name in ("holes", "invalid_gold")}
        return plain({"systems": systems, **lists})

    def _blocks(self, limit: int | None = PRINTED) -> list[Block]:
        from spanwise.measures.pii.blocks import finding_blocks, rule_blocks

        lists = finding_blocks(self._findings, ("holes", "invalid_gold"), limit)
        return rule_blocks(self._shown, self._checked) + lists

    @property
    def _shown(self) -> Mapping[str, Leaks]:
        has_model = self.systems["model"].overall.predicted
        return self.systems if has_model else {"rules": self.systems["rules"]}

    def _views(self) -> Sequence[View]:
        from spanwise.measures.pii.view import finding_views, rule_views

        return rule_views(self._findings, [*self._shown]) + finding_views({"": self._findings})


class RuleAlignments:
    """One batch under each system, for a plan with `rules` or `validate`."""

    def __init__(self, batch: Batch) -> None:
        plan, refiner = batch.plan, batch.plan.refine
        assert isinstance(refiner, Refiner)
        options, rules = replace(plan.options, rules=True), _rules_of(plan)
        found: list[Corpus] = []

        def finds(pred: Corpus, gold: Corpus) -> Corpus:
            if not found:
                found.append(rules.finds(pred, gold))
            return found[0]

        steps: dict[str, Refinement] = {
            "model": replace(refiner, validates=False, adds=False),
            "validated": replace(refiner, adds=False),
            "rules": finds,
            "both": lambda pred, gold: replace(refiner, adds=True)(pred, gold, finds(pred, gold)),
        }
        if not options.validate:
            del steps["validated"]
        # Rules need characters, where validators alone would leave tokens as they are.
        in_characters = replace(batch, plan=replace(plan, options=options), _paired={})
        paired = (batch if plan.options.rules else in_characters).paired()
        self._by_system = {
            name: align(batch.prepare(paired, Plan(options, refine=step)))
            for name, step in steps.items()
        }
        self._options, self._rules, self._units = options, rules, batch.units
        self.own = self._by_system["both" if plan.options.rules else "validated"]
        """What the plan itself gives."""

    def tallies(self) -> dict[str, LeakTally]:
        return {
            k: Exposures(each, self._options, self._units).tally()
            for k, each in self._by_system.items()
        }

    def sources(self) -> dict[str, Source]:
        found = self._by_system["rules"]
        invalid = found.gold.spans.take(self._rules.failing(found.gold))
        return {
            "holes": replace(_likely_holes(found, self._options), systems=self._by_system),
            "invalid_gold": Source(found.sides, invalid),
        }


class ComparingRules(SectionRequest):
    """Asks for the model and the rules side by side, where all documents come in one batch."""

    def prepare(self, batch: Batch) -> None:
        self.collect(batch)  # It aligns the batch, so that the rules run only once.

    def collect(self, batch: Batch) -> RuleComparison | None:
        return batch.once(_compare_rules) if batch.is_whole else None

    def section(self, state: RuleComparison | None, scores: Scores) -> Section:
        if state is None:
            return Section()
        on_page = partial(_in_full, state)
        return Section({"rules": state}, state._as_part, on_page, views=state._views)


def _in_full(comparison: RuleComparison) -> list[Block]:
    return comparison._as_part(comparison._blocks(None))


def _compare_rules(batch: Batch) -> RuleComparison:
    """For a batch that holds all the documents."""
    plan, aligned = batch.plan, RuleAlignments(batch)
    listings = {k: Listing(len(v.spans), None, (), v) for k, v in aligned.sources().items()}
    findings = Findings(listings, Display(plan.options, batch.marked_strings))
    if plan.options.rules:
        batch.alignment = aligned.own
    return RuleComparison(plan, plan.tally(aligned.own), aligned.tallies(), findings)


def _rules_of(plan: Plan) -> Rules:
    assert isinstance(plan.refine, Refiner) and plan.refine.rules is not None
    return plan.refine.rules


def _likely_holes(found: Alignment, options: Options) -> Source:
    """The finds that gold has neither under their label nor, whole, under any others."""
    sides, finds = found.sides, found.pred.spans
    coverage = Coverage(replace(sides, redactions=finds), replace(options, protect=None))
    lacking = coverage.redactions.left_by(coverage.secrets) > 0
    lacking[found.pred_row[np.isin(found.outcome, (CORRECT, BOUNDARY))]] = False
    return Source(sides, finds.take(lacking))
