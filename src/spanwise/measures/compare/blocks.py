"""A comparison for people, in print and on a page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from spanwise.align.label_advice import f1_lost_to_labels, label_advice
from spanwise.align.modes import Mode
from spanwise.align.tally import Tally
from spanwise.core.options import Options
from spanwise.core.text import listing
from spanwise.examples.descriptions import error_blocks
from spanwise.measures.compare.changes import CHANGES
from spanwise.measures.compare.ranking import RankedSystem, SystemPair
from spanwise.measures.compare.runs import Difference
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
)
from spanwise.render.figures import (
    UNDEFINED,
    amount,
    between,
    change,
    counted,
    level,
    p_value,
    percent,
)
from spanwise.render.links import ScoreLinks, counts_examples
from spanwise.render.scores import (
    Places,
    details_note,
    few_note,
    few_units_note,
    flagged,
    footnotes,
    label_rows,
)
from spanwise.run.requirements import Check, Requirement
from spanwise.sections.checks import check_link
from spanwise.stats.significance import is_significant

DIFFERENCES = Link("differences", {"change": CHANGES})

_LABELS_ON_SCREEN, _PAIRS_ON_SCREEN = 10, 6
_LEAST_LOSS = 0.01
_MOST_LABEL_TESTS = 300
_MOST_COLUMNS = 4
"""With more systems than this, and than labels, each system gets a row instead."""
_NOT_RECIPES = "not of their recipes; --runs compares those."
_CHANGE_TITLES = {
    "fixed": "Fixed by {b}, as {a} had them ({count})",
    "broken": "Broken by {b} ({count})",
    "spurious_removed": "Spurious in {a} alone ({count})",
    "spurious_added": "Spurious in {b} alone ({count})",
}


def by_rank(pairs: Sequence[SystemPair], systems: Sequence[RankedSystem]) -> dict[str, SystemPair]:
    """The pairs by their names on a page. The best system's come first, and it is named first."""
    names = [each.name for each in systems]
    places = {tuple(sorted(map(names.index, (each.a, each.b)))): each for each in pairs}
    return {" and ".join(names[at] for at in key): places[key] for key in sorted(places)}


@dataclass(frozen=True)
class ComparisonBlocks:
    """The parts of a comparison, whose figures lead to their examples."""

    systems: Sequence[RankedSystem]
    pairs: Sequence[SystemPair]
    mode: Mode
    runs: Mapping[str, Sequence[str]]
    """The names of each system's runs."""
    options: Options
    every_pair: bool
    """Whether all pairs get a test for each label, however long that takes."""
    tallies: Mapping[str, Tally]
    """By run."""

    def in_brief(self, documents: int, units: int, examples: int) -> list[Block]:
        """One screen. Two systems get their tests by label, and `examples` of each change."""
        blocks, pair = self._summary(documents, units), self.pairs[0]
        if len(self.pairs) > 1:
            blocks += self._all_pairs() if len(self.pairs) <= _PAIRS_ON_SCREEN else []
            blocks += self._labels(_LABELS_ON_SCREEN)
            return [*blocks, details_note("each pair's tests by label, and examples")]
        blocks += [
            Heading(f"From {pair.a} to {pair.b}"),
            *self._pair(pair, True, _LABELS_ON_SCREEN),
        ]
        return blocks + _examples(pair, examples, Places())

    def plot(self, signature: str) -> str:
        """Each system's F1 with its interval."""
        from spanwise.render.svg import PlotRow, dot_plot

        rows = [PlotRow(each.name, {"": Range(each.f1, each.interval)}) for each in self.systems]
        sure = level(self.options.confidence)
        return dot_plot(
            rows, f"{self.mode.name.capitalize()} F1 (%), with its {sure} interval", signature
        )

    def verdict(self, pair: SystemPair) -> str:
        return self.labels_decide(pair) or verdict(pair, self.options.confidence)

    def labels_decide(self, pair: SystemPair) -> str:
        """Why there is no verdict, if labels that gold never uses make most of the difference."""
        ahead, behind = (pair.b, pair.a) if pair.difference > 0 else (pair.a, pair.b)
        tallies = {name: self.tallies[self.runs[name][0]] for name in (behind, ahead)}
        loss = {name: f1_lost_to_labels(each) for name, each in tallies.items()}
        gap = loss[behind] - loss[ahead] if pair.difference else max(loss.values())
        if not (self.mode.uses_labels and gap > max(abs(pair.difference) / 2, _LEAST_LOSS)):
            return ""
        name = max(loss, key=loss.__getitem__)
        return (
            f"No verdict: the labels decide this. {name} loses about {percent(loss[name], 0)} F1 "
            f"points to labels that gold never uses. {label_advice(tallies[name])} For personal "
            "data, spanwise pii ranks detectors whatever their labels."
        )

    def in_print(self, documents: int, units: int, examples: int) -> list[Block]:
        """The first pair, or every pair, has a section that shows `examples` of each change."""
        blocks, places = self._summary(documents, units), Places()
        blocks += [*self._all_pairs(), *self._labels()] if len(self.pairs) > 1 else []
        for pair in self.pairs if self.every_pair else self.pairs[:1]:
            blocks += [Heading(f"From {pair.a} to {pair.b}"), *self._pair(pair, by_label=True)]
            blocks += _examples(pair, examples, places)
        return (
            blocks if self.every_pair else [*blocks, details_note("such a section for every pair")]
        )

    def on_page(self, documents: int, units: int) -> list[Block]:
        """A menu offers every pair, and the viewer has the examples."""
        most = _MOST_LABEL_TESTS // max(len(_gold_sizes(self.systems)), 1)
        options = {
            name: self._pair(pair, by_label=self.every_pair or at < max(most, 1))
            for at, (name, pair) in enumerate(self._named.items())
        }
        blocks = self._summary(documents, units)
        if len(options) == 1:
            return [*blocks, Heading("Changes"), *options.popitem()[1]]
        menu = Choice("Pair", options, DIFFERENCES)
        return [*blocks, Heading("One pair"), menu, *self._all_pairs(), *self._labels()]

    def check_link(self, check: Check) -> Link:
        """A change opens the differences from the baseline, and any other figure its errors."""
        system = next(each for each in self.systems if each.name == check.system)
        pair = next(x for x in self.pairs if {x.a, x.b} == {self.pairs[0].a, system.name})
        if check.requirement.startswith("no regression"):
            return self._differences(pair)
        link = check_link(check, dict.fromkeys([self.mode.name, *system.other_modes], system.score))
        if "change" not in Requirement.parse(check.requirement).parts:
            return link.where(system=self.links(system).system)
        labels = (link.facets[key] for key in ("scored", "gold", "counted") if key in link.facets)
        return self._differences(pair).where(label=next(labels, None))

    @cached_property
    def _named(self) -> dict[str, SystemPair]:
        return by_rank(self.pairs, self.systems)

    def _differences(self, pair: SystemPair) -> Link:
        return DIFFERENCES.where(pair=next(x for x, own in self._named.items() if own is pair))

    def links(self, system: RankedSystem, label: str | None = None, mode: str = "") -> ScoreLinks:
        """The links to a system's errors: of several runs, to the one with the median F1."""
        by_f1 = sorted(zip(system.runs, self.runs[system.name], strict=True), key=lambda x: x[0])
        return ScoreLinks(mode or self.mode.name, label, system=by_f1[(len(by_f1) - 1) // 2][1])

    def _summary(self, documents: int, units: int) -> list[Block]:
        """The verdict, the ranking, and each system's runs."""
        pairs, options, systems = self.pairs, self.options, self.systems
        lead = verdict(pairs[0], options.confidence) if len(pairs) == 1 else _leader(systems, pairs)
        of_best = (pair for pair in pairs if systems[0].name in (pair.a, pair.b))
        lead = next(filter(None, map(self.labels_decide, of_best)), lead)
        best = self._differences(next(iter(self._named.values())))
        ranking = Table.of(
            (
                {
                    "Rank": str(each.rank),
                    "System": each.name,
                    **self.links(each).cells(each.score, options.confidence, options.beta),
                    **{
                        f"{mode} F1": self.links(each, mode=mode).lowering("f1").on(percent(f1))
                        for mode, f1 in each.other_modes.items()
                    },
                    "Significantly better than": self._beaten(at) if len(pairs) > 1 else None,
                    "F1 and its interval": each.interval and Range(each.f1, each.interval),
                }
                for at, each in enumerate(systems)
            ),
            ("System", "Significantly better than"),
        )
        return [
            Paragraph(best.within(Styled(lead, "strong"))),
            *footnotes(
                [best.within(x) for x in (*_scope_note(pairs), *few_units_note(units, options))]
            ),
            Heading(f"Systems by {self.mode.name} F1 ({counted(documents, 'document')})"),
            ranking,
            *(self._runs() if any(len(each.runs) > 1 for each in systems) else []),
        ]

    def _beaten(self, place: int) -> Text:
        """The systems that the one at this place of the ranking is significantly better than."""
        name, *below = (each.name for each in self.systems[place:])
        beaten = {
            x
            for pair in self.pairs
            if pair.better == name and not self.labels_decide(pair)
            for x in (pair.a, pair.b)
        }
        own = [each for each in below if each in beaten]
        rest = [*takewhile(beaten.__contains__, reversed(below))]
        if len(rest) == len(below) > 1:
            return Styled("all below", "good")
        if len(rest) > 2:
            return Styled(", ".join([*own[: -len(rest)], f"{rest[-1]} and all below it"]), "good")
        return Styled(listing(own, 4), "good") if own else Styled("none", "dim")

    def _runs(self) -> list[Block]:
        def each_run(system: RankedSystem) -> Text:
            own = zip(self.runs[system.name], system.runs, strict=True)
            links = ((ScoreLinks(self.mode.name, system=name), f1) for name, f1 in own)
            return [x for link, f1 in links for x in (", ", link.lowering("f1").on(percent(f1)))][
                1:
            ]

        rows: list[Row] = [
            {
                "System": each.name,
                "Runs": self.links(each).documents.on(amount(len(each.runs))),
                "Mean F1": self.links(each).lowering("f1").on(percent(each.f1), "strong"),
                "Standard deviation": percent(each.sd),
                "Each run's F1": each_run(each),
            }
            for each in self.systems
        ]
        note = "All figures are means over runs, and their intervals allow for runs and documents."
        table = Table.of(rows, ("System", "Each run's F1"))
        return [Heading("Runs"), table, Paragraph(Styled(note, "dim"))]

    def _all_pairs(self) -> list[Block]:
        """Each pair with its better system first, and that one's lead."""
        rows: list[Row] = []
        for pair in self._named.values():
            sign, more = 1 if pair.difference > 0 else -1, pair.more_runs_needed
            system, against = (pair.a, pair.b)[::-sign]
            rows.append(
                {
                    "System": system,
                    "Against": against,
                    **self._test_cells("Lead", pair, self._differences(pair), sign),
                    "Unadjusted p": p_value(pair.p),
                    "Verdict": "the labels decide"
                    if self.labels_decide(pair)
                    else _short_verdict(pair),
                    "Limited by": pair.limited_by,
                    "More runs needed": pair.limited_by
                    and (UNDEFINED if more is None else amount(more)),
                }
            )
        note = (
            f"A system is called better where the adjusted p, which allows for testing "
            f"{len(rows)} pairs, is at most {1 - self.options.confidence:.4g}."
        )
        table = Table.of(rows, ("System", "Against", "Verdict", "Limited by"), answer="Verdict")
        return [Heading("All pairs"), table, Paragraph(Styled(note, "dim"))]

    def _test_cells(
        self, title: str, test: SystemPair | Difference, link: Link, sign: int = 1
    ) -> Row:
        """A difference in F1, times `sign`, with its interval and its adjusted p-value."""
        confidence, difference = self.options.confidence, sign * test.difference + 0.0
        low, high = (sign * edge + 0.0 for edge in test.interval[::sign])
        style: Style = "good" if difference > 0 else "bad"
        is_sure = is_significant(test.p_adjusted, confidence)
        return {
            title: link.on(change(difference), style if is_sure else ""),
            **interval_cell((low, high), confidence, signed=True),
            "Adjusted p": p_value(test.p_adjusted),
            f"{title} in F1": Range(difference, (low, high)),
        }

    def _f1(self, system: RankedSystem, label: str | None) -> Text:
        score = system.score if label is None else system.score.by_label.get(label)
        return self.links(system, label).lowering("f1").on(percent(score.f1 if score else None))

    def _gold(self, systems: Sequence[RankedSystem], label: str | None) -> Text:
        """The gold entities, as the system that has the most counts them."""
        scores = [x.score if label is None else x.score.by_label.get(label) for x in systems]
        gold, at = max((score.gold if score else 0, -at) for at, score in enumerate(scores))
        link = self.links(systems[-at], label).gold
        is_count = counts_examples(self.mode) and len(systems[-at].runs) == 1
        return link.count(gold) if is_count else link.on(amount(gold))

    def _label_row(self, label: str | None, gold: float, systems: Sequence[RankedSystem]) -> Row:
        return {
            "Label": Styled("all (micro)", "strong") if label is None else flagged(label, gold),
            "Gold": self._gold(systems, label),
            **{Column(each.name, "system"): self._f1(each, label) for each in systems},
        }

    def _labels(self, most: int | None = None) -> list[Block]:
        """Every system's F1 on every label, or on the `most` commonest of gold's."""
        sizes, rest = _shown_labels(self.systems, most)
        rows = [self._label_row(x, gold, self.systems) for x, gold in sizes.items()]
        table = Table.of(rows + rest)
        if sizes and len(self.systems) > max(len(sizes), _MOST_COLUMNS):
            names, *turned = zip(table.header, *table.rows, strict=True)
            labels = ("".join(run.text for run in runs(each)) for each in names[1:])
            table = Table(["System", *labels], turned)
        return [Heading("F1 by label"), table, *footnotes(few_note(sizes.values()))]

    def _pair(self, pair: SystemPair, by_label: bool, most: int | None = None) -> list[Block]:
        """What changed from a to b: in each label's F1, and in single entities."""
        link, blocks = self._differences(pair), list[Block]()
        if len(self.pairs) > 1:
            scope = scope_of_verdict(pair) if pair.limited_by else ""
            said = f"{self.verdict(pair)} {scope}"
            blocks.append(Paragraph(link.within(said.rstrip())))
        if by_label:
            both = [x for name in (pair.a, pair.b) for x in self.systems if x.name == name]
            sizes, rest = _shown_labels(both, most)
            tests: list[tuple[str | None, SystemPair | Difference]]
            tests = [(None, pair), *pair.by_label.items()]
            rows: list[Row] = [
                {
                    **self._label_row(label, sizes.get(label or "", 0), both),
                    **self._test_cells("Change", test, link.where(label=label)),
                }
                for label, test in tests
                if label is None or label in sizes
            ]
            blocks += [Table.of(rows + rest, answer="Change"), *footnotes(few_note(sizes.values()))]
        else:
            blocks.append(details_note("this pair's tests by label"))
        return [*blocks, Paragraph(_change_summary(pair, link))]


def verdict(pair: SystemPair, confidence: float) -> str:
    """Which of two systems is better, by how much and how surely, as a sentence."""
    if math.isnan(pair.difference):
        return f"{pair.a} and {pair.b} cannot be compared: an F1 is undefined."
    if pair.difference == 0:
        return f"{pair.a} and {pair.b} have the same F1 ({_evidence(pair)})."
    # The sentence leads with the higher system, so its figures are that one's lead.
    sign = math.copysign(1, pair.difference)
    higher, lower = (pair.b, pair.a) if sign > 0 else (pair.a, pair.b)
    low, high = sorted(sign * edge + 0.0 for edge in pair.interval)
    sure = "" if math.isnan(low) else f"{level(confidence)} interval {between((low, high), True)}; "
    figures = f"{percent(abs(pair.difference))} F1 points ({sure}{_evidence(pair)})"
    if pair.significant:
        return f"{higher} is significantly better than {lower}, by {figures}."
    return f"{higher} leads {lower} by {figures}: not significant, so it may be chance."


def scope_of_verdict(pair: SystemPair) -> str:
    """What the verdict speaks of and, with runs, what would make it surer."""
    if math.isnan(pair.difference):
        return ""
    if pair.limited_by is None:
        return f"This speaks of these two models, {_NOT_RECIPES}"
    other = "documents" if pair.limited_by == "runs" else "runs"
    said = [f"The {pair.limited_by} limit the certainty more than the {other} do."]
    if pair.more_runs_needed:
        more = counted(pair.more_runs_needed, "more run")
        said.append(f"About {more} of each would settle a difference of this size.")
    elif pair.more_runs_needed is None and pair.difference:
        said.append("No number of runs would settle a difference this small on these documents.")
    for single, several in (pair._scored, pair._scored[::-1]):
        if len(single.runs) == 1:
            said.append(
                f"{single.name} has one run, so it is taken to vary as {several.name} does."
            )
    return " ".join(said)


def _scope_note(pairs: Sequence[SystemPair]) -> list[str | Styled]:
    if len(pairs) == 1:
        scope = scope_of_verdict(pairs[0])
        return [scope if pairs[0].limited_by else Styled(scope, "dim")] if scope else []
    if all(pair.limited_by for pair in pairs):
        return []
    return [Styled(f"Verdicts on single runs speak of those models, {_NOT_RECIPES}", "dim")]


def regression(pair: SystemPair, mode: str) -> str:
    """The sentence for a failed check that b is no worse than a."""
    if math.isnan(pair.difference):
        return f"{pair.b} cannot be checked against {pair.a}: a {mode} F1 is undefined"
    gap = f"{percent(-pair.difference)} points of {mode} F1"
    return f"regression: {pair.b} is {gap} below {pair.a} ({_evidence(pair)})"


def _evidence(pair: SystemPair) -> str:
    shown = p_value(pair.p_adjusted)
    stated = f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"
    return stated if pair.p_adjusted == pair.p else f"adjusted {stated}"


def _leader(systems: Sequence[RankedSystem], pairs: Sequence[SystemPair]) -> str:
    best = systems[0].name
    if math.isnan(systems[0].f1):
        return "The systems cannot be compared: every F1 is undefined."
    beaten = {name for pair in pairs if pair.better == best for name in (pair.a, pair.b)}
    close = [each.name for each in systems[1:] if each.name not in beaten]
    if not close:
        return f"{best} ranks first, and is significantly better than every other system."
    rivals = "any other system" if not beaten else listing(close)
    place = "shares first place" if systems[1].rank == 1 else "ranks first"
    return f"{best} {place}, but is not significantly better than {rivals}."


def _short_verdict(pair: SystemPair) -> Text:
    if pair.better is not None:
        return Styled(f"{pair.better} is better", "strong")
    if math.isnan(pair.difference):
        return "cannot be compared"
    return "may be chance" if pair.difference else "the same F1"


def _gold_sizes(systems: Sequence[RankedSystem]) -> dict[str, float]:
    sizes: dict[str, float] = {}
    for system in systems:
        for label, score in system.score.by_label.items():
            sizes[label] = max(sizes.get(label, 0), score.gold)
    return dict(sorted(sizes.items()))


def _shown_labels(
    systems: Sequence[RankedSystem], most: int | None
) -> tuple[dict[str, float], list[Row]]:
    """The labels that get a row, with their gold entities, and the rows that name the others."""
    sizes = _gold_sizes(systems)
    own, shared = ([*sizes], []) if most is None else label_rows(sizes, most)
    rows: list[Row] = [
        {"Label": name, "Gold": amount(sum(sizes[x] for x in labels))} for name, labels in shared
    ]
    return {label: sizes[label] for label in own}, rows


def _change_summary(pair: SystemPair, link: Link) -> Text:
    def figure(name: str, *nouns: str) -> Styled:
        count = pair.changes[name]
        return link.where(change=name).count(count, counted(count, *nouns) if nouns else "")

    of_runs = "" if pair.limited_by is None else "Between the runs with the median F1, "
    return [
        *(f"{of_runs}{pair.b} fixed ", figure("fixed", "entity", "entities")),
        *(" and broke ", figure("broken")),
        *(". It dropped ", figure("spurious_removed", "spurious prediction")),
        *(" and added ", figure("spurious_added"), "."),
    ]


def _examples(pair: SystemPair, limit: int, places: Places) -> list[Block]:
    """The first errors of each change."""
    blocks: list[Block] = []
    for name, title in _CHANGE_TITLES.items():
        if errors := pair.examples(name, limit):
            some = f"{len(errors):,} of " if len(errors) < pair.changes[name] else ""
            text = title.format(a=pair.a, b=pair.b, count=some + amount(pair.changes[name]))
            blocks += [Heading(text, is_minor=True), *error_blocks(errors, places)]
    return blocks
