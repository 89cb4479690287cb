"""Several detectors of personal data side by side, ranked by coverage."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import Fields, plain
from spanwise.core.options import Options
from spanwise.core.text import in_prose
from spanwise.measures.pii import blocks
from spanwise.measures.pii.blocks import LEAKED, LEAKS, Linked
from spanwise.measures.pii.report import PiiReport
from spanwise.render.blocks import (
    Block,
    Column,
    Heading,
    Paragraph,
    Row,
    Styled,
    Table,
    Text,
    interval_cell,
    sentence,
)
from spanwise.render.figures import change, p_value, percent
from spanwise.render.scores import details_note, few_note, flagged, footnotes
from spanwise.run.figures import Column as FrameColumn
from spanwise.run.figures import figure_columns
from spanwise.run.named_inputs import whose_notices
from spanwise.run.requirements import Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted
from spanwise.sections.slices.means import mean_blocks
from spanwise.stats.differences import UNDEFINED, Difference, decided
from spanwise.stats.influence import Influence, UnitCounts
from spanwise.stats.significance import PairedCounts, p_of_counts

if TYPE_CHECKING:
    from spanwise.examples.table import View

UNION, EVERY_OTHER = "all together", "every other detector"
_COLUMNS = {
    "Coverage": "coverage",
    "At least": "lower_bound",
    "Leaked": "leaked",
    "In doubt": "in_doubt",
}
_LAST_COLUMNS = {
    "Entities hidden (%)": "entities.recall",
    "Harmless text lost (%)": "harmless_share",
}


@dataclass(frozen=True)
class DetectorPair(Fields):
    """Detector `b` against detector `a`. The interval and the test allow for leaks in doubt."""

    a: str
    b: str
    difference: float
    """Coverage of b minus coverage of a."""
    interval: tuple[float, float]
    p: float
    p_adjusted: float
    significant: bool
    better: str | None
    """The detector that covers significantly more, if either does."""
    leaked_only_by_a: int
    leaked_only_by_b: int


class DetectorComparison(Gated, Plotted):
    """The result of `evaluate_pii` for several detectors.

    `systems` has a `PiiReport` with a `name` for each, best coverage first. `pairs` tests each two,
    in the order named. For spans, `union` is the report on redacting what any of them finds.
    """

    _title = "Detectors of personal data"
    _leads_page = True

    def __init__(
        self, reports: Sequence[PiiReport], union: PiiReport | None, signature: str
    ) -> None:
        self._options = reports[0]._display.options
        # Gold's spans, in an order that all detectors share.
        self._order = {each.name: _gold_order(each, reports[0]) for each in reports}
        self._leaks = {x.name: x._exposures.leaks[self._order[x.name]] for x in reports}
        self.systems: list[PiiReport] = sorted(reports, key=lambda each: each.overall.leaked)
        self.pairs: list[DetectorPair] = self._tested(reports)
        self.union: PiiReport | None = union
        self.documents: int = min(each.documents for each in reports)
        self.checks: list[Check] = [
            replace(check, system=report.name) for report in reports for check in report.checks
        ]
        notices = whose_notices({each.name: each.notices for each in reports})
        # Coverage is ranked whatever the labels, so how they differ is each report's own matter.
        kept = (each for each in notices if not each.code.startswith("labels_only"))
        super().__init__(signature, kept, reports[0]._display)

    def __repr__(self) -> str:
        return f"<DetectorComparison: {len(self.systems)} detectors>"

    def _tested(self, reports: Sequence[PiiReport]) -> list[DetectorPair]:
        """Test each two detectors, and correct for the number of pairs."""
        first, leaks, options = reports[0]._exposures, self._leaks, self._options
        unit = first.units.number[first.alignment.gold.spans.doc[self._order[reports[0].name]]]
        covered = {}
        for each in reports:
            surely = ~leaks[each.name]
            covered[each.name] = surely, surely | each._exposures.in_doubt[self._order[each.name]]
        tests = {
            (a, b): coverage_test(covered[a], covered[b], unit, len(first.units), options)
            for a, b in combinations(covered, 2)
        }
        return [
            DetectorPair(
                a,
                b,
                **vars(test),
                leaked_only_by_a=int((leaks[a] & ~leaks[b]).sum()),
                leaked_only_by_b=int((leaks[b] & ~leaks[a]).sum()),
            )
            for (a, b), test in decided(tests, options.confidence).items()
        ]

    def _hidden_by(self, name: str) -> dict[str, Bools]:
        """For each other detector, and for all of them, which of this one's leaks it hides."""
        leaked, in_own_order = self._leaks[name], np.argsort(self._order[name])
        hides = {other: leaked & ~leaks for other, leaks in self._leaks.items() if other != name}
        hides[EVERY_OTHER] = np.logical_and.reduce([*hides.values()])
        return {other: is_hidden[in_own_order] for other, is_hidden in hides.items()}

    def _check(self, requirement: Requirement) -> list[Check]:
        return [
            replace(check, system=report.name)
            for report in self.systems
            for check in report._check(requirement)
        ]

    def _content(self) -> dict[str, Any]:
        return {
            "documents": self.documents,
            "systems": [{"name": each.name, **each.to_dict()} for each in self.systems],
            "pairs": plain(self.pairs),
            **({"union": self.union.to_dict()} if self.union else {}),
            **({"checks": plain(self.checks)} if self.checks else {}),
        }

    def _columns(self) -> Iterable[FrameColumn]:
        left_out = ("confidence", "checks")
        systems = {
            each.name: {key: x for key, x in each._content().items() if key not in left_out}
            for each in self._with_union
        }
        return figure_columns({"systems": systems, "pairs": plain(self.pairs)})

    @property
    def _with_union(self) -> list[PiiReport]:
        return [*self.systems, *([self.union] if self.union else [])]

    def _plot(self) -> str:
        return blocks.coverage_plot([each._leaks for each in self.systems], self.signature)

    def _views(self) -> list[View]:
        from spanwise.measures.pii.view import finding_views, leak_view

        best, exposures = self.systems[0], {each.name: each._exposures for each in self._with_union}
        hidden_by = {each.name: self._hidden_by(each.name) for each in self.systems}
        view = leak_view(exposures, self._display, best._slicers, best.slices, hidden_by)
        return [view, *finding_views({each.name: each._findings for each in self.systems})]

    def _brief_blocks(self) -> list[Block]:
        note = details_note("each detector's own figures and its first leaks")
        return [*self._summary(), *self._side_by_side(), note]

    def _blocks(self) -> list[Block]:
        own = (x for each in self.systems for x in each._as_part(title=each.name))
        return [*self._summary(), *self._side_by_side(), *own]

    def _page_blocks(self) -> list[Block]:
        best = self.systems[0]
        heading = Heading(f"With {best.name}", is_minor=True)
        sign_off = blocks.sign_off(best._leaks, best.checks)
        return [*self._summary(), heading, *sign_off, *self._side_by_side()]

    def _summary(self) -> list[Block]:
        """The verdict, and a row for each detector."""
        best, lead = self.systems[0], Styled(self._verdict(), "strong")
        leaks = blocks.leak_count(best._leaks, "still leak")
        verdict = sentence("{} With {}, {}", lead, best.name, leaks)
        table = Table.of(map(self._detector_row, self._with_union))
        key = Paragraph(blocks.coverage_key(self._options.confidence))
        return [Paragraph(verdict), table, key]

    def _verdict(self) -> str:
        """One sentence on which detector hides the most, and whether significantly so."""
        best, *others = self.systems
        if not best.overall.gold:
            return "The detectors cannot be compared: gold has no secret."
        if others[0].overall.leaked == best.overall.leaked:
            return f"{best.name} and {others[0].name} hide equally much."
        beaten = {x for pair in self.pairs if pair.better == best.name for x in (pair.a, pair.b)}
        if close := [each.name for each in others if each.name not in beaten]:
            return f"{best.name} hides the most, but not significantly more than {in_prose(close)}."
        rivals = EVERY_OTHER if len(others) > 1 else others[0].name
        return f"{best.name} hides significantly more than {rivals}."

    def _detector_row(self, report: PiiReport) -> Row:
        """The table's row for one detector, or for the union of all."""
        linked, alone = Linked.of(report._leaks), None
        if report is not self.union:
            count = int(self._hidden_by(report.name)[EVERY_OTHER].sum())
            alone = linked.secrets.where(hidden_by=EVERY_OTHER).count(count)
        name = Styled(report.name, "dim" if report is self.union else "")
        first, last = linked.cells(_COLUMNS), linked.cells(_LAST_COLUMNS)
        return {"Detector": name, **first, "Leaked by it alone": alone, **last}

    def _side_by_side(self) -> list[Block]:
        """The pairs, coverage by label and by slice, and the checks."""
        best, confidence = self.systems[0], self._options.confidence
        labels = {label: label for label, _ in blocks.worst_first(best.by_label)}
        parts: list[Block] = [
            Heading("Each pair", starts_sheet=True),
            Table.of(map(self._pair_row, self.pairs), ("Detector", "Against")),
            *self._coverages(None, labels),
        ]
        for field, slices in best.slices.items():
            parts += self._coverages(field, blocks.slice_links(field, slices))
            for each in self.systems:
                if mean := each.slice_means.get(field):
                    parts += mean_blocks(mean, confidence, LEAKS.where(system=each.name), each.name)
        for each in self.systems:
            parts += blocks.finding_list(each._findings, "elsewhere", None, each.name)
        return parts + check_blocks(self.checks)

    def _pair_row(self, pair: DetectorPair) -> Row:
        """A pair with the detector that covers more named first."""
        ahead, behind, (low, high) = pair.b, pair.a, pair.interval
        stops, adds = pair.leaked_only_by_a, pair.leaked_only_by_b
        if not pair.difference > 0:
            ahead, behind, stops, adds, low, high = behind, ahead, adds, stops, 0 - high, 0 - low
        gained = LEAKS.where(leak=LEAKED, system=behind, hidden_by=ahead)
        lead = gained.on(change(abs(pair.difference)), "good" if pair.significant else "")
        return {
            "Detector": ahead,
            "Against": behind,
            "Lead in coverage": lead,
            **interval_cell((low, high), self._options.confidence, signed=True),
            "Adjusted p" if len(self.pairs) > 1 else "p": p_value(pair.p_adjusted),
            "Leaks that it stops": gained.count(stops),
            "Leaks that it adds": gained.where(system=ahead, hidden_by=behind).count(adds),
        }

    def _coverages(self, field: str | None, names: Mapping[str, str]) -> list[Block]:
        """Each detector's coverage by label, or by a field. `names` has the names in links."""
        facet, best = "slice" if field else "label", self.systems[0]
        figures = {x.name: x.slices[field] if field else x.by_label for x in self._with_union}
        gold, rows = {name: figures[best.name][name].gold for name in names}, []
        for name, in_link in names.items():
            link = Linked.of(best._leaks).secrets.where(**{facet: in_link})
            row: dict[str | Column, Text] = {facet.capitalize(): flagged(name, gold[name])}
            row["Mentions"] = link.count(gold[name])
            for system, own in figures.items():
                coverage = percent(own[name].coverage if name in own else None)
                row[Column(system, "system")] = link.where(system=system, leak=LEAKED).on(coverage)
            rows.append(row)
        notes = footnotes(few_note(gold.values()))
        return [Heading(f"Coverage by {field or 'label'}"), Table.of(rows), *notes] if rows else []


def coverage_test(
    a: tuple[Bools, Bools], b: tuple[Bools, Bools], unit: Ints, units: int, options: Options
) -> Difference:
    """Test the lead of b over a, by swapping the two unit by unit.

    Each detector has the secrets that it surely covers, and those that it may. A lead counts only
    as far as it holds with every doubt settled against it.
    """
    if not len(unit):
        return UNDEFINED

    def lead(by_a: Bools, by_b: Bools) -> Difference:
        # With each secret as both a gold span and a prediction, F1 is coverage.
        ones = np.ones(len(unit))
        one, other = (UnitCounts.of([ones, ones, x * 1.0, x * 1.0], unit) for x in (by_a, by_b))
        variation = (Influence.of(other, units) - Influence.of(one, units)).variation
        [p] = p_of_counts(PairedCounts.of(one, other), 1, options.resamples, options.seed)
        interval = variation.difference_intervals(options.confidence)[0]
        return Difference(float(by_b.mean() - by_a.mean()), interval, p, p)

    (a_surely, a_at_best), (b_surely, b_at_best) = a, b
    if np.array_equal(a_surely, a_at_best) and np.array_equal(b_surely, b_at_best):
        return lead(a_surely, b_surely)
    least, most = lead(a_at_best, b_surely), lead(a_surely, b_at_best)
    p = least.p if least.difference > 0 else most.p if most.difference < 0 else 1.0
    interval = least.interval[0], most.interval[1]
    return Difference(float(b_surely.mean() - a_surely.mean()), interval, p, p)


def _gold_order(report: PiiReport, first: PiiReport) -> Ints:
    """The rows of a detector's gold spans, in the order of gold's documents."""
    golds = (each._exposures.alignment.gold for each in (report, first))
    positions, in_first = (gold.positions[gold.spans.doc] for gold in golds)
    if not np.array_equal(np.sort(positions), np.sort(in_first)):
        raise InputError(
            f"{first.name} and {report.name} are judged on different secrets, "
            f"{len(in_first):,} and {len(positions):,} of them",
            "Give each detector all of gold's documents, or use --unpaired empty, under which "
            "a missing document hides nothing.",
        )
    return np.argsort(positions, kind="stable")
