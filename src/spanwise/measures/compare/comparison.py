"""`compare`, and the comparison that it returns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import tally_notices
from spanwise.core.json_values import plain
from spanwise.core.messages import HAS, IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.rewrites import TextChanges
from spanwise.core.text import listing
from spanwise.measures.compare.batches import ScoredBatch
from spanwise.measures.compare.blocks import ComparisonBlocks, Medium, plot, shown_slices
from spanwise.measures.compare.changes import CHANGES
from spanwise.measures.compare.counting import Counted, Runs
from spanwise.measures.compare.ranking import RankedSystem, Ranking, SystemPair
from spanwise.measures.compare.systems import systems_of
from spanwise.measures.compare.verdicts import (
    check_system,
    label_regressions,
    regression_check,
    scope_of_verdict,
    verdict,
)
from spanwise.modes.named import plan_with_modes
from spanwise.render.blocks import Block
from spanwise.run.measure import Batch, Measure, Run
from spanwise.run.named_inputs import shared_signature, whose_notices
from spanwise.run.plan import Plan
from spanwise.run.requirements import Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted
from spanwise.run.runner import run_measure
from spanwise.sections.replies import FormFaults, ReplySummary
from spanwise.sections.slices.section import sliced
from spanwise.sections.slices.slicers import Slicer, slicers_of
from spanwise.stats.intervals import resampling_content
from spanwise.stats.significance import is_significant
from spanwise.stats.units import Grouping

if TYPE_CHECKING:
    from spanwise.render.html.viewer import View

_SYSTEMS_IN_DETAIL = 3


@public
def compare(
    gold: Any,
    systems: Any,
    *more: Any,
    runs: bool | None = None,
    by: Any = None,
    require: str | Sequence[str] | None = None,
    fail_on_regression: bool = False,
    limit: int | None = None,
    jobs: int = 1,
    in_memory: bool = False,
    **options: Unpack[EvaluateKeywords],
) -> Comparison:
    """Rank systems on the same gold, and test the difference within each pair of them.

    `systems` is a mapping from names to predictions, a list of predictions, or the first of
    several given as arguments. With `runs`, a name maps to a list of training runs or to a glob,
    and verdicts allow for runs as well as documents. The first `mode` is the one compared. `by`
    names a field, such as "file", and gives each system its `slices` and `slice_means`.

    `require` and `fail_on_regression` hold every system against the first one named, and put their
    verdicts in `checks`. `details` prints each pair's tests by label and examples, and with more
    than three systems adds them to the JSON. `limit` is how many
    examples of each change. `jobs`, `in_memory` and the other options are those of `evaluate`.
    """
    plan = plan_with_modes(Options.of(**options))
    check_limit(limit)
    found = systems_of([systems, *more] if more else systems, runs)
    measure = Comparing(
        plan,
        found.runs,
        found.notices,
        slicers_of(by),
        Requirement.all_of(require),
        fail_on_regression,
        limit,
    )
    in_memory = in_memory or any(each is None for each in found.inputs.values())
    return run_measure(measure, gold, found.inputs, jobs=jobs, in_memory=in_memory)


@dataclass(frozen=True)
class Comparing(Measure[Counted, "Comparison"]):
    """The measure behind `compare`."""

    plan: Plan
    runs: Runs
    notices: Sequence[Notice]
    slicers: Sequence[Slicer]
    requirements: Sequence[Requirement]
    fail_on_regression: bool
    limit: int | None

    always_fits = True

    @property
    def streams(self) -> bool:
        return self.plan.adds_up and not any(each.needs_whole_corpus for each in self.slicers)

    def collect(self, batch: Batch, earlier: Counted | None) -> Counted:
        return Counted.of(batch, self.runs, self.slicers, in_pairs=not batch.is_whole)

    def grouping(self, state: Counted) -> Grouping:
        return state.scope.grouping

    def finish(self, state: Counted, run: Run) -> Comparison:
        return Comparison(self, state, run)


class Comparison(Gated, Plotted):
    """The result of `compare`: the `systems`, best first, and their `pairs` in the order named."""

    _title = "Comparison of systems"

    def __init__(self, request: Comparing, counted: Counted, run: Run) -> None:
        options, scope, tallies = request.plan.options, counted.scope, counted.tallies
        self._ranking = ranking = Ranking(request.runs, request.slicers, counted, run)
        self._documents, self._limit = run.documents, request.limit
        self._in_detail = options.details or len(request.runs) <= _SYSTEMS_IN_DETAIL
        """Whether every pair gets tests by label and examples, and not only the first."""
        self._against_first = ranking.pairs[: len(request.runs) - 1]
        self._form = FormFaults(tallies, run.display)
        self.mode: str = request.plan.modes[0].name
        self.text_changes: dict[str, TextChanges] = self._form.text_changes
        self.replies: dict[str, ReplySummary | None] = self._form.replies
        self.documents: int = scope.documents
        self.systems: list[RankedSystem] = [*ranking.systems.values()]
        self.pairs: list[SystemPair] = ranking.pairs
        self.checks: list[Check] = self._check_all(request.requirements)
        notices = [
            *whose_notices({name: tally_notices(each, options) for name, each in tallies.items()}),
            *scope.notices,
            *scope.grouping.notices(options.group_by),
            *request.notices,
            *_cautions(request.runs, counted, options),
        ]
        for pair in self._against_first if request.fail_on_regression else ():
            self.checks.append(regression_check(pair))
            if all(check for check in self.checks if check.system == pair.b):
                notices += label_regressions(pair)
        tests = {"randomisation" if pair.limited_by is None else "runs" for pair in self.pairs}
        facts = {"test": "+".join([*sorted(tests), "holm"])}
        facts |= scope.grouping.facts(options.group_by)
        signature = shared_signature(request.plan, [*tallies.values()], **facts)
        super().__init__(signature, notices, run.display)

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.systems)} systems, {self.mode} F1>"

    @property
    def regressions(self) -> list[str]:
        """A sentence for each system that is significantly below the first one named.

        A difference that is undefined fails too.
        """
        return [str(check) for check in map(regression_check, self._against_first) if not check]

    def _check(self, requirement: Requirement) -> list[Check]:
        return [check for pair in self._against_first for check in check_system(requirement, pair)]

    def _content(self) -> dict[str, Any]:
        ranking = self._ranking
        examples = ranking.examples(self.pairs, self._limit) if self._in_detail else {}
        return {
            "mode": self.mode,
            "documents": self.documents,
            "systems": plain(self.systems),
            "pairs": [plain(self._pair_content(pair, examples)) for pair in self.pairs],
            "regressions": self.regressions,
            **({"checks": plain(self.checks)} if self.checks else {}),
            "resampling": resampling_content(ranking.scope.grouping.units, ranking.options),
            **plain(self._form.figures()),
        }

    def _pair_content(self, pair: SystemPair, examples: Mapping[Any, Any]) -> dict[str, Any]:
        """One pair's JSON. Its examples and tests by label are there only in detail."""
        names = ("a", "b", "difference", "interval", "p", "p_adjusted", "significant", "better")
        content = {name: getattr(pair, name) for name in names}
        content |= {"verdict": f"{verdict(pair)} {scope_of_verdict(pair)}".rstrip(), **pair.changes}
        if pair.limited_by is not None:
            content |= {"limited_by": pair.limited_by, "more_runs_needed": pair.more_runs_needed}
        if pair.slice_means:
            content["slice_means"] = pair.slice_means
        if self._in_detail:
            content["by_label"] = pair.by_label
            content["examples"] = {
                change: examples[pair._middle_runs, change] for change in CHANGES
            }
        else:
            changes = pair.label_differences.items()
            content["by_label"] = {label: {"difference": change} for label, change in changes}
        return content

    def _plot(self) -> str:
        return plot(self._ranking, self.signature)

    def _brief_blocks(self) -> list[Block]:
        is_brief = self._limit is None or len(self.pairs) == 1
        return self._blocks("screen" if is_brief else "print")

    def _page_blocks(self) -> list[Block]:
        return self._blocks("page")

    def _blocks(self, medium: Medium = "print") -> list[Block]:
        parts = ComparisonBlocks(self._ranking, medium, self._in_detail, self._limit)
        return [
            *parts.summary(),
            *parts.details(),
            *self._form.blocks(),
            *check_blocks(self.checks),
        ]

    def _views(self) -> list[View]:
        """The page's views: where systems differ, each run's errors, and the sections'."""
        from spanwise.examples.scores import Scoring, score_views
        from spanwise.measures.compare.view import difference_view

        ranking, display = self._ranking, self._display
        whole = self._documents.whole().once(ScoredBatch)
        slicers = [table.slicer for table in ranking.tables]
        shown = {table.slicer.name: shown_slices(table) for table in ranking.tables}
        scorings = []
        for run in (run for system in ranking.systems for run in ranking.runs[system]):
            alignment = whole.runs[run].alignment
            slices = sliced(slicers, alignment, ranking.options, display, shown)
            scorings.append(Scoring(alignment, run, *slices))
        return [
            difference_view(ranking.best_pairs_first, whole, display),
            *score_views(scorings, ranking.modes, display, share=0.6),
            *self._form.views({name: run.alignment.sides for name, run in whole.runs.items()}),
        ]


def _cautions(runs: Runs, counted: Counted, options: Options) -> Iterator[Notice]:
    """Notices of whatever undermines the tests."""
    has_drawn_p = sum(len(own) == 1 for own in runs.values()) > 1
    least_p = math.comb(len(runs), 2) / (options.resamples + 1)
    if has_drawn_p and not is_significant(least_p, options.confidence):
        summary = f"{how_many('resample')} {IS} too few to show a significant difference."
        yield Notice("few_resamples", options.resamples, summary, "Raise --resamples.")
    repeats = {
        system: len({b for a, b in combinations(own, 2) if (a, b) not in counted.differing})
        for system, own in runs.items()
    }
    yield Notice(
        "repeated_runs",
        sum(repeats.values()),
        f"{how_many('run')} {HAS} the same predictions as another run of the system: "
        f"{listing(system for system in runs if repeats[system])}.",
        "They make the system look steadier than it is. Give each run once.",
        level="warning",
    )
    gold_sizes = [
        sum(count for cell, count in tally.cells.items() if cell.gold is not None)
        for tally in counted.tallies.values()
    ]
    yield Notice(
        "gold_differs",
        max(gold_sizes) - min(gold_sizes),
        f"{how_many('gold entity counts', 'gold entities count')} for some systems and not "
        "for others.",
        "Check the predictions for regions that are marked unannotated.",
        level="warning",
    )
