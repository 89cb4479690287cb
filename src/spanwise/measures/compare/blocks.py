"""A comparison for people: on a screen, in print and on a page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

from spanwise.core.text import listing
from spanwise.examples.descriptions import error_blocks
from spanwise.measures.compare.changes import DIFFERENCES
from spanwise.measures.compare.differences import SliceTable
from spanwise.measures.compare.ranking import RankedSystem, Ranking, SystemPair
from spanwise.measures.compare.verdicts import (
    NOT_RECIPES,
    labels_decide,
    leading,
    scope_of_verdict,
    verdict,
)
from spanwise.render.blocks import (
    Block,
    Choice,
    Column,
    Heading,
    Link,
    Paragraph,
    Range,
    Row,
    Style,
    Styled,
    Table,
    Text,
    interval_cell,
    runs,
    sentence,
    separated,
)
from spanwise.render.figures import UNDEFINED, amount, change, counted, level, p_value, percent
from spanwise.render.links import ScoreLinks, counts_examples, slice_name
from spanwise.render.scores import (
    Places,
    details_note,
    few_note,
    few_units_note,
    flagged,
    footnotes,
    label_rows,
)
from spanwise.run.named_inputs import default_names
from spanwise.sections.slices.means import SliceMean
from spanwise.stats.differences import Difference, MeanDifference
from spanwise.stats.significance import is_significant

Medium = Literal["screen", "print", "page"]

_EXAMPLES = {"screen": 1, "print": 3, "page": 0}
_LABELS_ON_SCREEN, _PAIRS_ON_SCREEN = 10, 6
_MOST_LABEL_TESTS = 300
_MOST_SLICES = 30
_SYSTEMS_ACROSS, _SLICES_ACROSS = 4, 8
"""A table with more of these in its columns is turned on its side."""
_BEST, _AS_GOOD = "*", "†"
_CHANGE_TITLES = {
    "fixed": "Fixed by {b}, as {a} had them ({count})",
    "broken": "Broken by {b} ({count})",
    "spurious_removed": "Spurious in {a} alone ({count})",
    "spurious_added": "Spurious in {b} alone ({count})",
}


class ComparisonBlocks:
    """The parts of a comparison, whose figures lead to their examples.

    `every_pair` says whether all pairs get a test for each label, however long that takes.
    `limit` is how many examples of each change the user asked for.
    """

    def __init__(
        self, ranking: Ranking, medium: Medium, every_pair: bool, limit: int | None
    ) -> None:
        self.ranking, self.medium, self.every_pair = ranking, medium, every_pair
        self.examples = _EXAMPLES[medium] if limit is None else limit
        self.systems, self.pairs = [*ranking.systems.values()], ranking.pairs
        self.mode, self.confidence = ranking.mode, ranking.options.confidence
        self.undecided = {pair for pair in self.pairs if labels_decide(pair)}

    def summary(self) -> list[Block]:
        """The verdict, the tables by slice, the ranking, and each system's runs."""
        ranking, link = self.ranking, self.ranking.best_pairs_first[0]._link
        headline = link.within(Styled(self._headline(), "strong"))
        headline += [part for table in ranking.tables for part in self._disagreement(table)]
        notes = few_units_note(ranking.scope.grouping.units, ranking.options)
        if len(self.pairs) == 1 and (scope := scope_of_verdict(self.pairs[0])):
            notes.insert(0, Styled(scope, "" if self.pairs[0].limited_by else "dim"))
        elif len(self.pairs) > 1 and not all(pair.limited_by for pair in self.pairs):
            scope = f"Verdicts on single runs speak of those models, {NOT_RECIPES}"
            notes.insert(0, Styled(scope, "dim"))
        documents = counted(ranking.scope.documents, "document")
        return [
            Paragraph(headline),
            *footnotes([link.within(note) for note in notes]),
            *(block for table in ranking.tables for block in self._slices(table)),
            Heading(f"Systems by {self.mode.name} F1 ({documents})"),
            Table.of(map(self._system_row, self.systems), ("System", "Significantly better than")),
            *(self._runs() if len(ranking.tallies) > len(self.systems) else []),
        ]

    def details(self) -> list[Block]:
        """What follows the summary: all pairs and labels, and a section on some pairs."""
        if len(self.pairs) == 1:
            if self.medium == "page":
                return [Heading("Changes"), *self._pair(self.pairs[0])]
            return self._with_examples(self.pairs)
        has_room = self.medium != "screen" or len(self.pairs) <= _PAIRS_ON_SCREEN
        tables = [*(self._all_pairs() if has_room else []), *self._labels()]
        if self.medium == "screen":
            return [*tables, details_note("each pair's tests by label, and examples")]
        if self.medium == "page":
            return [Heading("One pair"), self._menu_of_pairs(), *tables]
        if self.every_pair:
            return [*tables, *self._with_examples(self.pairs)]
        note = details_note("such a section for every pair")
        return [*tables, *self._with_examples(self.pairs[:1]), note]

    def _menu_of_pairs(self) -> Block:
        """A page's menu with a section for each pair. Of many, only the best get tests by label."""
        most = max(_MOST_LABEL_TESTS // max(len(self.ranking.by_label.names), 1), 1)
        options = {
            pair._title: self._pair(pair, by_label=self.every_pair or at < most)
            for at, pair in enumerate(self.ranking.best_pairs_first)
        }
        return Choice("Pair", options, DIFFERENCES)

    def _links(self, system: str, label: str | None = None, mode: str = "") -> ScoreLinks:
        """The links to a system's errors: of several runs, to the one with the median F1."""
        return ScoreLinks(mode or self.mode.name, label, system=self.ranking.middle_runs[system])

    def _headline(self) -> str:
        """The verdict on a lone pair, or else how surely the best system leads."""
        best, *others = self.systems
        of_best = [pair for pair in self.pairs if best.name in (pair.a, pair.b)]
        for pair in of_best:
            if len(self.pairs) == 1 or pair in self.undecided:
                return verdict(pair)
        if math.isnan(best.f1):
            return "The systems cannot be compared: every F1 is undefined."
        beaten = self._beaten_by(best.name)
        close = [each.name for each in others if each.name not in beaten]
        if not close:
            return f"{best.name} ranks first, and is significantly better than every other system."
        rivals = listing(close) if beaten else "any other system"
        place = "shares first place" if others[0].rank == 1 else "ranks first"
        return f"{best.name} {place}, but is not significantly better than {rivals}."

    def _beaten_by(self, system: str) -> set[str]:
        """The systems that this one is significantly better than."""
        won = (pair for pair in self.pairs if pair.better == system and pair not in self.undecided)
        return {name for pair in won for name in (pair.a, pair.b)} - {system}

    def _system_row(self, system: RankedSystem) -> Row:
        """A system's row of the ranking: its scores, and the systems that it beats."""
        name, beta = system.name, self.ranking.options.beta
        return {
            "Rank": str(system.rank),
            "System": name,
            **self._links(name).cells(system.score, self.confidence, beta),
            **{
                f"{mode} F1": self._links(name, mode=mode).lowering("f1").on(percent(f1))
                for mode, f1 in system.other_modes.items()
            },
            "Significantly better than": self._beaten_cell(name) if len(self.pairs) > 1 else None,
            "F1 and its interval": Range(system.f1, system.interval),
        }

    def _beaten_cell(self, system: str) -> Text:
        """The systems that this one is significantly better than, in few words."""
        names, beaten = [*self.ranking.systems], self._beaten_by(system)
        below = names[names.index(system) + 1 :]
        worse = [name for name in below if name in beaten]
        at_bottom = [*takewhile(beaten.__contains__, reversed(below))]
        if len(at_bottom) == len(below) > 1:
            return Styled("all below", "good")
        if len(at_bottom) > 2:
            named = [*worse[: -len(at_bottom)], f"{at_bottom[-1]} and all below it"]
            return Styled(", ".join(named), "good")
        return Styled(listing(worse, 4), "good") if worse else Styled("none", "dim")

    def _runs(self) -> list[Block]:
        """The table of each system's training runs."""
        rows: list[Row] = []
        for system in self.systems:
            links = self._links(system.name)
            of_runs = (
                replace(links, system=run).lowering("f1").on(percent(f1))
                for run, f1 in zip(self.ranking.runs[system.name], system.runs, strict=True)
            )
            rows.append(
                {
                    "System": system.name,
                    "Standard deviation": links.lowering("f1").on(percent(system.sd)),
                    "Each run's F1": separated(", ", of_runs),
                }
            )
        note = "All figures are means over runs, and their intervals allow for runs and documents."
        table = Table.of(rows, ("System", "Each run's F1"))
        return [Heading("Runs"), table, Paragraph(Styled(note, "dim"))]

    def _all_pairs(self) -> list[Block]:
        """The table with each pair's test."""
        rows: list[Row] = []
        for pair in self.ranking.best_pairs_first:
            row = {**self._lead_row("Lead", pair, pair), "Limited by": pair.limited_by}
            if pair.limited_by:
                more = pair.more_runs_needed
                row["More runs needed"] = UNDEFINED if more is None else amount(more)
            rows.append(row)
        note = (
            f"A system is called better where the adjusted p, which allows for testing "
            f"{len(rows)} pairs, is at most {1 - self.confidence:.4g}."
        )
        return [Heading("All pairs"), _table_of_leads(rows), Paragraph(Styled(note, "dim"))]

    def _lead_row(self, title: str, pair: SystemPair, test: SystemPair | MeanDifference) -> Row:
        """One of a pair's tests, with the better system first."""
        ahead, behind, lead = leading(pair, test)
        said: Text = "may be chance" if test.difference else "the same F1"
        if pair in self.undecided:
            said = "the labels decide"
        elif test.better is not None:
            said = Styled(f"{test.better} is better", "strong")
        elif math.isnan(test.difference):
            said = "cannot be compared"
        return {
            "System": ahead,
            "Against": behind,
            **self._test_cells(title, lead, pair._link),
            "Unadjusted p": p_value(test.p) if len(self.pairs) > 1 else None,
            "Verdict": said,
        }

    def _test_cells(self, title: str, test: SystemPair | Difference, link: Link) -> Row:
        """A difference in F1, with its interval and its adjusted p-value."""
        style: Style = ""
        if is_significant(test.p_adjusted, self.confidence):
            style = "good" if test.difference > 0 else "bad"
        return {
            title: link.on(change(test.difference), style),
            **interval_cell(test.interval, self.confidence, signed=True),
            "Adjusted p": p_value(test.p_adjusted),
            f"{title} and its interval": Range(test.difference, test.interval),
        }

    def _label_row(self, label: str | None, systems: Sequence[RankedSystem]) -> Row:
        """Each system's F1, and the gold entities as the system that has the most counts them."""
        cells: dict[str | Column, Text] = {}
        gold, counting = 0.0, systems[0]
        for system in systems:
            score = system.score if label is None else system.score.by_label.get(label)
            link = self._links(system.name, label).lowering("f1")
            cells[Column(system.name, "system")] = link.on(percent(score.f1 if score else None))
            if score and score.gold > gold:
                gold, counting = score.gold, system
        link = self._links(counting.name, label).gold
        is_count = counts_examples(self.mode) and len(counting.runs) == 1
        return {
            "Label": Styled("all (micro)", "strong") if label is None else flagged(label, gold),
            "Gold": link.count(gold) if is_count else link.on(amount(gold)),
            **cells,
        }

    def _shown_labels(self, systems: Sequence[RankedSystem]) -> tuple[dict[str, float], list[Row]]:
        """The labels that get a row, with their gold entities, and the rows that name the rest."""
        sizes: dict[str, float] = {}
        for system in systems:
            for label, score in system.score.by_label.items():
                sizes[label] = max(sizes.get(label, 0), score.gold)
        sizes = dict(sorted(sizes.items()))
        if self.medium != "screen":
            return sizes, []
        own, shared = label_rows(sizes, _LABELS_ON_SCREEN)
        rows: list[Row] = [
            {"Label": name, "Gold": amount(sum(sizes[x] for x in group))} for name, group in shared
        ]
        return {label: sizes[label] for label in own}, rows

    def _labels(self) -> list[Block]:
        """The table of every system's F1 by label."""
        sizes, rest = self._shown_labels(self.systems)
        table = Table.of([self._label_row(label, self.systems) for label in sizes] + rest)
        if sizes and len(self.systems) > max(len(sizes), _SYSTEMS_ACROSS):
            table = _turned(table, "System")
        return [Heading("F1 by label"), table, *footnotes(few_note(sizes.values()))]

    def _with_examples(self, pairs: Sequence[SystemPair]) -> list[Block]:
        """For each pair its tests by label, and examples of each change."""
        examples = self.ranking.examples(pairs, self.examples)
        blocks, places = list[Block](), Places()
        for pair in pairs:
            blocks += [Heading(f"From {pair.a} to {pair.b}"), *self._pair(pair)]
            for name, title in _CHANGE_TITLES.items():
                if errors := examples[pair._middle_runs, name]:
                    some = f"{len(errors):,} of " if len(errors) < pair.changes[name] else ""
                    text = title.format(a=pair.a, b=pair.b, count=some + amount(pair.changes[name]))
                    blocks += [Heading(text, is_minor=True), *error_blocks(errors, places)]
        return blocks

    def _pair(self, pair: SystemPair, by_label: bool = True) -> list[Block]:
        """What changed from a to b: in each label's F1, and in single entities."""
        link, blocks = pair._link, list[Block]()
        if len(self.pairs) > 1:
            said = f"{verdict(pair)} {scope_of_verdict(pair)}" if pair.limited_by else verdict(pair)
            blocks.append(Paragraph(link.within(said)))
        if not by_label:
            return [*blocks, details_note("this pair's tests by label"), _change_summary(pair)]
        both = [self.ranking.systems[name] for name in (pair.a, pair.b)]
        sizes, rest = self._shown_labels(both)
        rows: list[Row] = []
        for label in (None, *sizes):
            test = pair if label is None else pair.by_label[label]
            cells = self._test_cells("Change", test, link.where(label=label))
            rows.append({**self._label_row(label, both), **cells})
        table = Table.of(rows + rest, answer="Change")
        return [*blocks, table, *footnotes(few_note(sizes.values())), _change_summary(pair)]

    def _disagreement(self, table: SliceTable) -> list[str | Styled]:
        """A sentence for the headline, if the mean has another winner than the pooled score."""
        first, means = self.systems[0].name, _defined_means(table)
        best = max(
            (x for x in self.ranking.systems if x in means), key=means.__getitem__, default=""
        )
        if first not in means or self.ranking.systems[best].rank == 1:
            return []
        pair = next(each for each in self.pairs if {each.a, each.b} == {best, first})
        if pair in self.undecided:
            return []
        field = table.slicer.name
        lead = (
            "a significant lead" if pair.slice_means[field].significant else "which may be chance"
        )
        text = (
            f"But the mean by {field} disagrees with this pooled score: {best} has "
            f"{percent(means[best])} and {first} {percent(means[first])}, {lead}."
        )
        links = self._links(best, mode=self.mode.by_row.name)
        return [" ", *links.lowering("f1").within(Styled(text, "strong"))]

    def _slices(self, table: SliceTable) -> list[Block]:
        """The table of systems by slices, and the tests of their means."""
        field, shown, means = table.slicer.name, shown_slices(table), _defined_means(table)
        columns: dict[Column, Mapping[str, Text]] = {}
        for name, title in zip(
            shown, default_names(shown) if field == "file" else shown, strict=True
        ):
            columns[Column(title, name)] = self._slice_column(table, name)
        if table.means:
            columns[Column("Mean", None)] = self._slice_column(table, None)
        rows: list[Row] = []
        for system in self.ranking.systems:
            row: Row = {"System": system, **{key: own[system] for key, own in columns.items()}}
            if system in means:
                mean = Range(means[system], table.means[system].interval)
                interval = interval_cell(mean.interval, self.confidence)
                row = {**row, **interval, "Mean and its interval": mean}
            rows.append(row)
        grid = Table.of(rows, answer="Mean" if table.means else None)

        note = f"{_BEST} the best; {_AS_GOOD} not significantly worse than the best."
        if len(means) < len(table.means):
            note += (
                " A system that lacks a slice has no mean, and the ranking leaves that slice out."
            )
        if any(math.isnan(x.f1) for system in means for x in table.scores[system].values()):
            note += " A lead is over the slices in which both systems have an F1."
        if left_out := len(table.slices) - len(shown):
            note += f" {left_out:,} smaller slices are left out; JSON has all."

        pairs = [x for x in self.ranking.best_pairs_first if x.a in means and x.b in means]
        if len(pairs) > _PAIRS_ON_SCREEN:
            best = max(means, key=means.__getitem__)
            pairs = [pair for pair in pairs if best in (pair.a, pair.b)]
        leads = [self._lead_row("Lead in the mean", x, x.slice_means[field]) for x in pairs]
        return [
            Heading(f"{self.mode.by_row.name.capitalize()} F1 by {field}"),
            _turned(grid, "Slice") if len(shown) > _SLICES_ACROSS else grid,
            Paragraph(Styled(note, "dim")),
            *([_table_of_leads(leads)] if leads else []),
        ]

    def _slice_column(self, table: SliceTable, name: str | None) -> dict[str, Text]:
        """Each system's marked F1 in one slice, or with None its mean."""
        scores = table.means if name is None else {x: y.get(name) for x, y in table.scores.items()}
        tests = table.mean_tests if name is None else table.tests[name]
        f1 = {x: round(own.f1, 12) for x, own in scores.items() if own and not math.isnan(own.f1)}
        best = max(f1, key=f1.__getitem__, default="")
        # A page has the examples of the documents that all systems share.
        has_examples = len(f1) == len(scores) if name is None else all(scores.values())
        cells: dict[str, Text] = {system: [Styled(UNDEFINED, "dim"), " "] for system in scores}
        for system, value in f1.items():
            mark = _BEST
            if value < f1[best]:
                test = tests.get((best, system)) or tests[system, best]
                mark = " " if is_significant(test.p_adjusted, self.confidence) else _AS_GOOD
            links = self._links(system, mode=self.mode.by_row.name)
            links = replace(links, slice=name and slice_name(table.slicer.name, name))
            figure = Styled(percent(value), "strong" if mark == _BEST else "")
            cells[system] = [links.lowering("f1").on(figure) if has_examples else figure, mark]
        return cells


def plot(ranking: Ranking, signature: str) -> str:
    """Each system's F1 with its interval, or the mean of its slices if it has such."""
    from spanwise.render.svg import PlotRow, dot_plot

    figures: Mapping[str, RankedSystem | SliceMean] = ranking.systems
    title = f"{ranking.mode.name.capitalize()} F1"
    if table := next((each for each in ranking.tables if each.means), None):
        figures, title = table.means, f"Mean {ranking.mode.by_row.name} F1 by {table.slicer.name}"
    rows = [PlotRow(x, {"": Range(figures[x].f1, figures[x].interval)}) for x in ranking.systems]
    sure = level(ranking.options.confidence)
    return dot_plot(rows, f"{title} (%), with its {sure} interval", signature)


def shown_slices(table: SliceTable) -> list[str]:
    """The slices that people are shown: all, or those with the most gold entities."""
    sizes = {name: score.gold for own in table.scores.values() for name, score in own.items()}
    kept = set(sorted(sizes, key=lambda name: -sizes[name])[:_MOST_SLICES])
    return [name for name in table.slices if name in kept]


def _defined_means(table: SliceTable) -> dict[str, float]:
    return {system: mean.f1 for system, mean in table.means.items() if not math.isnan(mean.f1)}


def _table_of_leads(rows: Sequence[Row]) -> Table:
    return Table.of(rows, ("System", "Against", "Verdict", "Limited by"), answer="Verdict")


def _turned(table: Table, corner: str) -> Table:
    """The table with its rows as columns. `corner` is the title of the new first column."""
    (_, *names), *rows = zip(table.header, *table.rows, strict=True)
    return Table([corner, *("".join(run.text for run in runs(name)) for name in names)], rows)


def _change_summary(pair: SystemPair) -> Block:
    """A sentence with the count of each change."""

    def figure(name: str, *nouns: str) -> Styled:
        count = pair.changes[name]
        return pair._link.where(change=name).count(count, counted(count, *nouns) if nouns else "")

    of_runs = "" if pair.limited_by is None else "Between the runs with the median F1, "
    text = sentence(
        of_runs + "{} fixed {} and broke {}. It dropped {} and added {}.",
        pair.b,
        figure("fixed", "entity", "entities"),
        figure("broken"),
        figure("spurious_removed", "spurious prediction"),
        figure("spurious_added"),
    )
    return Paragraph(text)
