"""Several detectors of personal data side by side, ranked by coverage."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.options import Options
from spanwise.core.text import in_prose
from spanwise.measures.pii import blocks
from spanwise.measures.pii.blocks import LEAKED, LEAKS, SECRETS
from spanwise.measures.pii.leaks import Exposure
from spanwise.measures.pii.report import PiiReport, coverage_plot
from spanwise.render.blocks import (
    Block,
    Column,
    Heading,
    Link,
    Paragraph,
    Row,
    Styled,
    Table,
    interval_cell,
)
from spanwise.render.figures import change, counted, level, p_value, percent
from spanwise.render.links import slice_name
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.run.figures import Column as FrameColumn
from spanwise.run.figures import figure_columns
from spanwise.run.named_inputs import whose_notices
from spanwise.run.requirements import Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted
from spanwise.sections.slices.means import mean_blocks
from spanwise.stats.influence import UnitCounts
from spanwise.stats.significance import PairedCounts, holm, is_significant, p_of_counts

if TYPE_CHECKING:
    from spanwise.examples.table import View

UNION, EVERY_OTHER = "all together", "every other detector"


@dataclass(frozen=True)
class DetectorPair:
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

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = plain(vars(self))
        return figures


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
        self._leaks = {x.name: x._exposures.exposed[self._order[x.name]] > 0 for x in reports}
        self.systems: list[PiiReport] = sorted(reports, key=lambda each: each.overall.leaked)
        self.pairs: list[DetectorPair] = self._tested(reports)
        self.union: PiiReport | None = union
        self.documents: int = min(each.documents for each in reports)
        self.checks: list[Check] = [replace(x, system=r.name) for r in reports for x in r.checks]
        notices = whose_notices({each.name: each.notices for each in reports})
        # Coverage is ranked whatever the labels, so how they differ is each report's own matter.
        kept = (each for each in notices if not each.code.startswith("labels_only"))
        super().__init__(signature, kept, reports[0]._display)

    def __repr__(self) -> str:
        return f"<DetectorComparison: {len(self.systems)} detectors>"

    def _tested(self, reports: Sequence[PiiReport]) -> list[DetectorPair]:
        first, leaks, options = reports[0]._exposures, self._leaks, self._options
        unit = first.unit_of_span[self._order[reports[0].name]]
        covered = {
            x.name: (~leaks[x.name], ~leaks[x.name] | x._exposures.in_doubt[self._order[x.name]])
            for x in reports
        }
        names = list(combinations(covered, 2))
        tests = [
            coverage_test(covered[a], covered[b], unit, len(first.units), options) for a, b in names
        ]
        pairs = []
        for (a, b), test, adjusted in zip(names, tests, holm([x[2] for x in tests]), strict=True):
            is_sure = is_significant(adjusted, options.confidence)
            better = (b if test[0] > 0 else a) if is_sure else None
            only = (int((leaks[x] & ~leaks[y]).sum()) for x, y in ((a, b), (b, a)))
            pairs.append(DetectorPair(a, b, *test, adjusted, is_sure, better, *only))
        return pairs

    def _hidden_by(self, name: str) -> dict[str, Bools]:
        """For each other detector, and for all of them, which of this one's leaks it hides."""
        own, back = self._leaks[name], np.argsort(self._order[name])
        hides = {other: own & ~leaks for other, leaks in self._leaks.items() if other != name}
        hides[EVERY_OTHER] = np.logical_and.reduce([*hides.values()])
        return {other: each[back] for other, each in hides.items()}

    def _check(self, requirement: Requirement) -> list[Check]:
        return [replace(x, system=r.name) for r in self.systems for x in r._check(requirement)]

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
        leaks = {each.name: each._leaks for each in self.systems}
        return coverage_plot(leaks, self._options.confidence, self.signature)

    def _views(self) -> list[View]:
        from spanwise.measures.pii.view import finding_views, leak_view

        shown = {name: blocks.most_leaking(each) for name, each in self.systems[0].slices.items()}
        hidden_by = {each.name: self._hidden_by(each.name) for each in self.systems}
        findings = {each.name: each._findings for each in self._with_union}
        view = leak_view(findings, self.systems[0]._slicers, shown, hidden_by)
        return [view, *finding_views({each.name: each._findings for each in self.systems})]

    def _brief_blocks(self) -> list[Block]:
        note = "--details adds each detector's own figures and its first leaks."
        return [*self._summary(), *self._side_by_side(), Paragraph(Styled(note, "dim"))]

    def _blocks(self) -> list[Block]:
        own = (x for each in self.systems for x in each._as_part(title=each.name))
        return [*self._summary(), *self._side_by_side(), *own]

    def _page_blocks(self) -> list[Block]:
        best = self.systems[0]
        own = SECRETS.where(system=best.name)
        sign_off = blocks.sign_off(best._leaks, self._options.confidence, best.checks, own)
        first = [Heading(f"With {best.name}", is_minor=True), *sign_off]
        return [*self._summary(), *first, *self._side_by_side()]

    def _summary(self) -> list[Block]:
        """The verdict, and a row for each detector."""
        rows: list[Row] = []
        for each in self._with_union:
            own, overall = SECRETS.where(system=each.name), each.overall
            cells, alone = blocks.exposure_cells(overall, own), None
            if each is not self.union:
                count = int(self._hidden_by(each.name)[EVERY_OTHER].sum())
                alone = own.where(hidden_by=EVERY_OTHER).count(count)
            rows.append(
                {
                    "Detector": Styled(each.name, "dim") if each is self.union else each.name,
                    **{x: cells[x] for x in ("Coverage", "At least", "Leaked", "In doubt")},
                    "Leaked by it alone": alone,
                    "Entities hidden": cells["Entities hidden"],
                    "Harmless text lost": own.where(leak="harmless").on(
                        percent(overall.harmless_share)
                    ),
                }
            )
        key = (
            "Coverage is the share of mentions that are wholly hidden, under any label, and is at "
            f"least the next figure with {level(self._options.confidence)} confidence. The last "
            "two columns are percentages too."
        )
        return [Paragraph(self._verdict()), Table.of(rows), Paragraph(Styled(key, "dim"))]

    def _verdict(self) -> list[str | Styled]:
        best, *others = self.systems
        if not best.overall.gold:
            return [Styled("The detectors cannot be compared: gold has no secret.", "strong")]
        beaten = {x for pair in self.pairs if pair.better == best.name for x in (pair.a, pair.b)}
        close = [each.name for each in others if each.name not in beaten]
        rivals = "every other detector" if len(others) > 1 else others[0].name
        lead = f"{best.name} hides significantly more than {rivals}."
        if others[0].overall.leaked == best.overall.leaked:
            lead = f"{best.name} and {others[0].name} hide equally much."
        elif close:
            lead = f"{best.name} hides the most, but not significantly more than {in_prose(close)}."
        own, sample = SECRETS.where(system=best.name), counted(best.documents, "document")
        return [
            *(Styled(lead, "strong"), f" With {best.name}, "),
            *(
                own.where(leak=LEAKED).count(best.overall.leaked),
                " of ",
                own.count(best.overall.gold),
            ),
            *(
                " mentions still leak, in ",
                LEAKS.where(system=best.name, documents="with a leak").count(
                    best.overall.leaking_documents
                ),
                " of ",
                LEAKS.where(system=best.name, documents="all").count(best.documents, sample),
                ".",
                Styled(blocks.other_labels_note(best._leaks), "strong"),
            ),
        ]

    def _side_by_side(self) -> list[Block]:
        """The pairs, coverage by label and by slice, and the checks."""
        reports, best = self._with_union, self.systems[0]
        labels = [label for label, _ in blocks.worst_first(best.by_label)]
        parts: list[Block] = [
            Heading("Each pair", starts_sheet=True),
            Table.of(map(self._pair_row, self.pairs), ("Detector", "Against")),
        ]
        parts += _coverages(
            "label",
            {x: SECRETS.where(label=x) for x in labels},
            {x.name: x.by_label for x in reports},
        )
        for field, slices in best.slices.items():
            kept = blocks.most_leaking(slices)
            links = {x: SECRETS.where(slice=slice_name(field, x)) for x in slices if x in kept}
            parts += _coverages(field, links, {each.name: each.slices[field] for each in reports})
            for each in self.systems:
                if mean := each.slice_means.get(field):
                    link = LEAKS.where(system=each.name)
                    parts += mean_blocks(mean, self._options.confidence, link, each.name)
        for each in self.systems:
            if each._moved:
                link = blocks.FINDINGS.where(finding="elsewhere", system=each.name)
                title = f"{each.name}: {blocks.FINDING_TITLES['elsewhere'].lower()}: "
                parts.append(Paragraph([title, link.count(each._moved), "."]))
        return parts + check_blocks(self.checks, lambda x: blocks.check_link(x, best.by_label))

    def _pair_row(self, pair: DetectorPair) -> Row:
        """A pair with the detector that covers more named first."""
        sign = 1 if pair.difference > 0 else -1
        ahead, behind = (pair.a, pair.b)[::-sign]
        leaks_ahead, leaks_behind = (pair.leaked_only_by_a, pair.leaked_only_by_b)[::-sign]
        low, high = (sign * edge + 0.0 for edge in pair.interval[::sign])
        gained = SECRETS.where(system=behind, hidden_by=ahead)
        return {
            "Detector": ahead,
            "Against": behind,
            "Lead in coverage": gained.on(
                change(abs(pair.difference)), "good" if pair.significant else ""
            ),
            **interval_cell((low, high), self._options.confidence, signed=True),
            "Adjusted p" if len(self.pairs) > 1 else "p": p_value(pair.p_adjusted),
            "Leaks that it stops": gained.count(leaks_behind),
            "Leaks that it adds": SECRETS.where(system=ahead, hidden_by=behind).count(leaks_ahead),
        }


def _coverages(
    field: str, links: Mapping[str, Link], systems: Mapping[str, Mapping[str, Exposure]]
) -> list[Block]:
    """Each detector's coverage of some labels or slices. `links` leads to the secrets of each."""
    best, figures = next(iter(systems.items()))
    rows: list[Row] = [
        {
            field.capitalize() if field == "label" else "Slice": flagged(name, figures[name].gold),
            "Mentions": link.where(system=best).count(figures[name].gold),
            **{
                Column(system, "system"): link.where(system=system, leak=LEAKED).on(
                    percent(own[name].coverage)
                )
                for system, own in systems.items()
                if name in own
            },
        }
        for name, link in links.items()
    ]
    notes = footnotes(few_note(figures[name].gold for name in links))
    return [Heading(f"Coverage by {field}"), Table.of(rows), *notes] if rows else []


def coverage_test(
    a: tuple[Bools, Bools], b: tuple[Bools, Bools], unit: Ints, units: int, options: Options
) -> tuple[float, tuple[float, float], float]:
    """The coverage of b minus that of a, its interval, and the p-value of swapping them by unit.

    Each detector has the secrets that it surely covers, and those that it may. A lead counts only
    as far as it holds with every doubt settled against it.
    """
    if not len(unit):
        return math.nan, (math.nan, math.nan), math.nan

    def tested(*covered: Bools) -> tuple[float, tuple[float, float], float]:
        # With each secret as both a gold span and a prediction, F1 is coverage.
        one, other = (
            UnitCounts.of([*[np.ones(len(x))] * 2, x * 1.0, x * 1.0], unit) for x in covered
        )
        paired = PairedCounts.of(one, other)
        variation = paired.difference((one.moments(), other.moments()), units)
        [p] = p_of_counts(paired, 1, options.resamples, options.seed)
        return (
            float(covered[1].mean() - covered[0].mean()),
            variation.difference_intervals(options.confidence)[0],
            p,
        )

    if not ((a[0] != a[1]) | (b[0] != b[1])).any():
        return tested(a[0], b[0])
    least, most = tested(a[1], b[0]), tested(a[0], b[1])
    p = least[2] if least[0] > 0 else most[2] if most[0] < 0 else 1.0
    return float(b[0].mean() - a[0].mean()), (least[1][0], most[1][1]), p


def _gold_order(report: PiiReport, first: PiiReport) -> Ints:
    """The rows of a detector's gold spans, in the order of gold's documents."""
    own, reference = (each._exposures.alignment.gold for each in (report, first))
    positions = [each.positions[each.spans.doc] for each in (own, reference)]
    if not np.array_equal(np.sort(positions[0]), np.sort(positions[1])):
        raise InputError(
            f"{first.name} and {report.name} are judged on different secrets, "
            f"{len(positions[1]):,} and {len(positions[0]):,} of them",
            "Give each detector all of gold's documents, or use --unpaired empty, under which "
            "a missing document hides nothing.",
        )
    return np.argsort(positions[0], kind="stable")
