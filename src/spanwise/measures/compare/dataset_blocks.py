"""The table of systems by data sets, for people."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from spanwise.measures.compare.datasets import SliceTable, SystemNames
from spanwise.measures.compare.ranking import RankedSystem
from spanwise.measures.compare.runs import Difference
from spanwise.render.blocks import (
    Block,
    Column,
    Heading,
    Paragraph,
    Range,
    Row,
    Styled,
    Table,
    Text,
    interval_cell,
)
from spanwise.render.figures import UNDEFINED, between, change, level, p_value, percent
from spanwise.render.links import ScoreLinks, slice_name
from spanwise.run.named_inputs import default_names
from spanwise.stats.significance import is_significant

_MOST_COLUMNS, _MOST_ROWS, _MOST_PAIRS = 8, 30, 6
_BEST, _AS_GOOD = "*", "†"


@dataclass(frozen=True)
class SliceTableBlocks:
    """One field's table, its tests of the means, and what the headline should say of them."""

    table: SliceTable
    systems: Sequence[RankedSystem]
    links: Callable[[RankedSystem], ScoreLinks]
    confidence: float
    undecided: Sequence[set[str]]
    """The pairs of systems that get no verdict, because their labels decide."""

    @property
    def shown(self) -> list[str]:
        """The slices that are in the table: all, or those with the most gold entities."""
        sizes = {x: each.gold for own in self.table.scores.values() for x, each in own.items()}
        kept = set(sorted(sizes, key=lambda name: -sizes[name])[:_MOST_ROWS])
        return [name for name in self.table.slices if name in kept]

    def disagreement(self) -> list[str | Styled]:
        """A sentence if the mean has another winner than the pooled score."""
        first, means = self.systems[0], self.table.means
        best = max(self._with_means, key=lambda each: means[each.name].f1, default=first)
        if best.rank == 1 or not means[best.name].f1 > means[first.name].f1:
            return []
        if {best.name, first.name} in self.undecided:
            return []
        test = next(
            x for pair, x in self.table.mean_tests.items() if {*pair} == {best.name, first.name}
        )
        text = (
            f"But the mean by {self.table.slicer.name} disagrees with this pooled score: "
            f"{best.name} has {percent(means[best.name].f1)} and {first.name} "
            f"{percent(means[first.name].f1)}, "
            f"{'a significant lead' if test.significant else 'which may be chance'}."
        )
        return self.links(best).lowering("f1").within(Styled(text, "strong"))

    def blocks(self) -> list[Block]:
        table, field, shown = self.table, self.table.slicer.name, self.shown
        titles = default_names(shown) if field == "file" else shown
        columns: dict[Column, Mapping[str, Text]] = {}
        for name, title in zip(shown, titles, strict=True):
            f1 = {system: own[name].f1 for system, own in table.scores.items() if name in own}
            columns[Column(title, name)] = self._cells(f1, table.tests[name], name)
        if table.means:
            f1 = {system: mean.f1 for system, mean in table.means.items()}
            columns[Column("Mean", None)] = self._cells(f1, table.mean_tests, None)
        names = [each.name for each in self.systems]
        rows: list[Row] = [
            {"System": x, **{key: own[x] for key, own in columns.items()}, **self._interval(x)}
            for x in names
        ]
        if len(shown) > _MOST_COLUMNS:
            rows = [
                {"Slice": key.title, **{Column(x, "system"): own[x] for x in names}}
                for key, own in columns.items()
            ]
            if table.means:
                ends: Row = {Column(x, "system"): between(table.means[x].interval) for x in names}
                rows.append({"Slice": Styled(f"{level(self.confidence)} interval", "dim"), **ends})
        note = f"{_BEST} the best; {_AS_GOOD} not significantly worse than the best."
        if len(self._with_means) < len(table.means):
            note += (
                " A system that lacks a slice has no mean, and the ranking leaves that slice out."
            )
        defined = {
            frozenset(
                name for name, score in table.scores[each.name].items() if not math.isnan(score.f1)
            )
            for each in self._with_means
        }
        if len(defined) > 1:
            note += " A lead is over the slices in which both systems have an F1."
        if len(shown) < len(table.slices):
            note += (
                f" {len(table.slices) - len(shown):,} smaller slices are left out; JSON has all."
            )
        mode = self.links(self.systems[0]).mode
        return [
            Heading(f"{mode.capitalize()} F1 by {field}"),
            Table.of(rows, answer="Mean" if table.means and "System" in rows[0] else None),
            Paragraph(Styled(note, "dim")),
            *self._mean_tests(),
        ]

    @property
    def _with_means(self) -> list[RankedSystem]:
        means = self.table.means
        return [x for x in self.systems if means and not math.isnan(means[x.name].f1)]

    def _cells(
        self, f1: Mapping[str, float], tests: Mapping[SystemNames, Difference], name: str | None
    ) -> dict[str, Text]:
        """Each system's cell in the column of one slice, or with None in that of the means."""
        defined = {system: round(each, 12) for system, each in f1.items() if not math.isnan(each)}
        best = max(defined, key=defined.__getitem__, default="")
        is_shared = all(name in own for own in self.table.scores.values())
        cells: dict[str, Text] = {}
        for system in self.systems:
            if system.name not in defined:
                cells[system.name] = [Styled(UNDEFINED, "dim"), " "]
                continue
            mark = _BEST
            if defined[system.name] < defined[best]:
                test = tests.get((best, system.name)) or tests[system.name, best]
                mark = " " if is_significant(test.p_adjusted, self.confidence) else _AS_GOOD
            links = self.links(system)
            links = replace(links, slice=name and slice_name(self.table.slicer.name, name))
            figure = Styled(percent(f1[system.name]), "strong" if mark == _BEST else "")
            # A page has the examples of the documents that all systems share.
            has_examples = is_shared or (name is None and len(defined) == len(self.systems))
            cells[system.name] = [links.lowering("f1").on(figure) if has_examples else figure, mark]
        return cells

    def _interval(self, system: str) -> Row:
        mean = self.table.means.get(system)
        if mean is None or math.isnan(mean.f1):
            return {}
        plot: Row = {"Mean and its interval": Range(mean.f1, mean.interval)}
        return {**interval_cell(mean.interval, self.confidence), **plot}

    def _mean_tests(self) -> list[Block]:
        """Each pair with the higher mean first. Of many pairs, only those with the highest."""
        tests = {pair: x for pair, x in self.table.mean_tests.items() if not math.isnan(x.p)}
        by_mean = sorted(self._with_means, key=lambda each: -self.table.means[each.name].f1)
        rows: list[Row] = []
        for at, system in enumerate(by_mean[: 1 if len(tests) > _MOST_PAIRS else None]):
            for other in by_mean[at + 1 :]:
                sign = 1 if (other.name, system.name) in tests else -1
                test = tests.get((other.name, system.name)) or tests.get((system.name, other.name))
                if test is None:
                    continue
                low, high = (sign * edge + 0.0 for edge in test.interval[::sign])
                lead = self.links(other).lowering("f1").on(change(sign * test.difference + 0.0))
                verdict = f"{test.better} is better" if test.better else "may be chance"
                if {system.name, other.name} in self.undecided:
                    verdict = "the labels decide"
                rows.append(
                    {
                        "System": system.name,
                        "Against": other.name,
                        "Lead in the mean": lead,
                        **interval_cell((low, high), self.confidence, signed=True),
                        "Adjusted p": p_value(test.p_adjusted),
                        "Verdict": verdict,
                    }
                )
        return [Table.of(rows, ("System", "Against", "Verdict"), answer="Verdict")] if rows else []
