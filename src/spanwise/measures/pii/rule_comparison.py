"""The model alone, the rules alone and both, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.modes import STRICT
from spanwise.align.table import BOUNDARY, CORRECT, align
from spanwise.align.tally import Tally
from spanwise.core.corpus import Corpus
from spanwise.core.json_values import plain
from spanwise.measures.pii.blocks import LEAKED, finding_list
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.findings import Finding, Findings, Listing, Source
from spanwise.measures.pii.leaks import Exposures, Leaks, LeakTally
from spanwise.prepare.filters.refine import Refiner
from spanwise.prepare.filters.rules import Rules
from spanwise.prepare.steps import Refinement
from spanwise.render.blocks import Block, Heading, Link, Row, Styled, Table
from spanwise.render.figures import percent
from spanwise.render.links import ScoreLinks
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.run.result import Result
from spanwise.sections.section import Scores, Section

if TYPE_CHECKING:
    from spanwise.examples.table import View

PRINTED = 20
_LISTS = ("holes", "invalid_gold")
_ERRORS, _LEAKS = "rules", "rule-leaks"


class RuleComparison(Result):
    """`systems` holds the figures of "model", "validated" (with `validate`), "rules" and "both"."""

    _title = "Model and rules"

    def __init__(
        self, plan: Plan, tally: Tally, systems: Mapping[str, LeakTally], findings: Findings
    ) -> None:
        super().__init__(plan.sign(tally), tally.notices, findings.display)
        self._findings = findings
        counts = (item for each in systems.values() for item in each.by_label.items())
        labels = {label for label, each in counts if label and each.predicted}
        self.systems: dict[str, Leaks] = {
            name: Leaks(each, plan.options, labels) for name, each in systems.items()
        }
        self._shown = [*systems] if self.systems["model"].overall.predicted else ["rules"]
        # The rules change no other label's strict scores.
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
        return plain({"systems": systems, **{x: self._findings.first(x, limit) for x in _LISTS}})

    def _blocks(self, limit: int | None = PRINTED) -> list[Block]:
        rows = [self._row(name, label) for label in [None, *self._checked] for name in self._shown]
        lists = [block for name in _LISTS for block in finding_list(self._findings, name, limit)]
        return [Heading(self._title), Table.of(rows, ("Label", "System")), *lists]

    def _row(self, name: str, label: str | None) -> Row:
        """One system's row for a label, or with None for all labels."""
        figures = (
            self.systems[name].overall if label is None else self.systems[name].by_label[label]
        )
        links = ScoreLinks("strict", label, system=name, view=_ERRORS)
        ratios = {"Precision": figures.precision, "Recall": figures.recall, "F1": figures.f1}
        leaked = Link(_LEAKS).where(system=name, leak=LEAKED, label=label)

        def cell(heading: str, ratio: float | None) -> Styled | None:
            return None if ratio is None else links.lowering(heading.lower()).on(percent(ratio))

        return {
            "Label": (label or Styled("all", "strong")) if name == self._shown[0] else "",
            "System": name,
            **{heading: cell(heading, ratio) for heading, ratio in ratios.items()},
            "Coverage": leaked.on(percent(figures.coverage)),
            "Gold": links.gold.count(figures.gold),
            "Predicted": links.predicted.count(figures.predicted or 0),
        }

    def _views(self) -> Sequence[View]:
        """The lists, and each system's errors and leaks if all documents are at hand."""
        from spanwise.examples.scores import Scoring, score_views
        from spanwise.measures.pii.view import finding_views, leak_view

        whole, lists = self._findings.whole, finding_views({"": self._findings})
        if not whole.exposures:
            return lists
        shown = {name: whole.exposures[name] for name in self._shown}
        scorings = [Scoring(each.alignment, name) for name, each in shown.items()]
        [errors] = score_views(scorings, [STRICT], whole.display, share=0.25)
        leaks = leak_view(shown, whole.display)
        return [
            replace(errors, name=_ERRORS, title="Errors of model and rules", aliases=()),
            replace(leaks, name=_LEAKS, title="Leaks of model and rules", share=0.25),
            *lists,
        ]


class RuleSystems:
    """One batch under each system, for a plan with `rules` or `validate`."""

    def __init__(self, batch: Batch) -> None:
        plan, refiner = batch.plan, batch.plan.refine
        assert isinstance(refiner, Refiner)
        options, rules = replace(plan.options, rules=True), _rules_of(plan)
        found: list[Corpus] = []

        def finds(pred: Corpus, gold: Corpus) -> Corpus:
            """What the rules find, which two systems share."""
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
        self.exposures = {
            name: Exposures(batch, align(batch.prepare(paired, Plan(options, refine=step))))
            for name, step in steps.items()
        }
        self.own = self.exposures["both" if plan.options.rules else "validated"]
        """What the plan itself gives."""
        self._plan = plan

    def tallies(self) -> dict[str, LeakTally]:
        return {name: each.tally() for name, each in self.exposures.items()}

    def listings(self) -> dict[str, Listing]:
        """The finds that gold has under no label, and the gold spans that fail."""
        found = self.exposures["rules"].alignment
        sides, finds, options = found.sides, found.pred.spans, self._plan.options
        coverage = Coverage(replace(sides, redactions=finds), replace(options, protect=None))
        is_hole = coverage.redactions.left_by(coverage.secrets) > 0
        is_hole[found.pred_row[np.isin(found.outcome, (CORRECT, BOUNDARY))]] = False
        fails = _rules_of(self._plan).failing(sides.gold)
        return {
            "holes": Listing.whole(Source(sides, finds, is_hole)),
            "invalid_gold": Listing.whole(Source(sides, sides.gold.spans, fails)),
        }


class ComparingRules(Section):
    """The model and the rules side by side, where all documents come in one batch."""

    name = "rules"

    def prepare(self, batch: Batch) -> None:
        if batch.is_whole and batch.plan.options.rules:  # So that the rules run only once.
            batch.alignment = batch.once(RuleSystems).own.alignment

    def collect(self, batch: Batch) -> RuleComparison | None:
        if not batch.is_whole:
            return None
        plan, systems = batch.plan, batch.once(RuleSystems)
        display = Display(plan.options, batch.marked_strings)
        findings = Findings(systems.listings(), display, systems.exposures)
        return RuleComparison(plan, plan.tally(systems.own.alignment), systems.tallies(), findings)

    def figures(self, scores: Scores) -> dict[str, Any]:
        found = scores.collected[self.name]
        return {"rules": found._content()} if found else {}

    def blocks(self, scores: Scores, on_page: bool) -> list[Block]:
        found = scores.collected[self.name]
        return found._as_part(found._blocks(None) if on_page else None) if found else []

    def views(self, scores: Scores) -> list[View]:
        found = scores.collected[self.name]
        return found._views() if found else []


def _rules_of(plan: Plan) -> Rules:
    assert isinstance(plan.refine, Refiner) and plan.refine.rules is not None
    return plan.refine.rules
