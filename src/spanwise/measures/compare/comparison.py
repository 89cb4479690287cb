"""`compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import tally_notices
from spanwise.align.tally import Tally
from spanwise.core.json_values import plain
from spanwise.core.messages import HAS, IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.rewrites import TextChanges
from spanwise.core.text import listing
from spanwise.measures.compare.blocks import ComparisonBlocks, by_rank, scope_of_verdict
from spanwise.measures.compare.changes import CHANGES
from spanwise.measures.compare.counting import Counted, CountedRuns, RunPair, Wanted
from spanwise.measures.compare.dataset_blocks import SliceTableBlocks
from spanwise.measures.compare.datasets import SliceTable
from spanwise.measures.compare.gates import check_systems, label_regressions, regression_check
from spanwise.measures.compare.ranking import RankedSystem, SystemPair, compare_pairs, rank_systems
from spanwise.measures.compare.runs import ScoredSystem, scored_systems
from spanwise.measures.compare.systems import systems_of
from spanwise.modes.named import plan_with_modes
from spanwise.render.blocks import Block, Heading, Paragraph
from spanwise.render.blocks import runs as text_runs
from spanwise.run.measure import Batch, Measure, Run
from spanwise.run.named_inputs import shared_signature, whose_notices
from spanwise.run.plan import Plan
from spanwise.run.requirements import Check, Gated, Requirement, check_blocks
from spanwise.run.result import Plotted, ResultWithExamples
from spanwise.run.runner import run_measure
from spanwise.sections.replies import ReplySummary, replies_section, summarise_replies
from spanwise.sections.section import Section
from spanwise.sections.slices.section import sliced
from spanwise.sections.slices.slicers import Slicer, slicers_of
from spanwise.sections.text_changes import text_changes_section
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
    runs: Mapping[str, Sequence[str]]
    """For each system, the names of its runs."""
    notices: Sequence[Notice]
    slicers: Sequence[Slicer]
    requirements: Sequence[Requirement]
    fail_on_regression: bool
    limit: int | None

    always_fits = True

    @property
    def streams(self) -> bool:
        return self.plan.adds_up and not any(each.needs_whole_corpus for each in self.slicers)

    @property
    def in_detail(self) -> bool:
        """Whether every pair gets tests by label and examples, and not only the first."""
        return self.plan.options.details or len(self.runs) <= _SYSTEMS_IN_DETAIL

    @cached_property
    def _single_pairs(self) -> dict[int, RunPair]:
        """The runs of each pair of systems that have one run each, by its place among all pairs."""
        pairs = enumerate(combinations(self.runs.values(), 2))
        return {at: (a[0], b[0]) for at, (a, b) in pairs if len(a) == len(b) == 1}

    @cached_property
    def _wanted(self) -> Wanted:
        """What the result is sure to need, as far as that is known before any totals are."""
        has_gates = self.fail_on_regression or bool(self.requirements)
        with_labels = len(self.runs) - 1 if has_gates else 1
        pairs = self._single_pairs
        return Wanted(
            tallies=True,
            side_by_side=[
                *((*pair, False) for pair in pairs.values()),
                *(
                    (*pair, True)
                    for at, pair in pairs.items()
                    if self.in_detail or at < with_labels
                ),
            ],
            changes=[*pairs.values()],
            differing=[pair for own in self.runs.values() for pair in combinations(own, 2)],
        )

    def collect(self, batch: Batch, earlier: Counted | None) -> Counted:
        return self._wanted.count(batch)

    def grouping(self, state: Counted) -> Grouping:
        return state.scope.grouping

    def finish(self, state: Counted, run: Run) -> Comparison:
        likely = [(*pair, True) for pair in self._single_pairs.values()]
        return Comparison(self, CountedRuns(self._wanted.with_open_units(state), run, likely))


class Comparison(ResultWithExamples, Gated, Plotted):
    """The result of `compare`: the `systems`, best first, and their `pairs` in the order named."""

    _title = "Comparison of systems"
    _examples_in_print = 3

    def __init__(self, request: Comparing, counted: CountedRuns) -> None:
        plan, options = request.plan, request.plan.options
        scope, tallies, scored = (
            counted.scope,
            counted.tallies,
            scored_systems(request.runs, counted),
        )
        self._counted, self._request = counted, request
        self.mode: str = plan.modes[0].name
        self.text_changes: dict[str, TextChanges] = {
            name: tally.text_changes for name, tally in tallies.items()
        }
        self.replies: dict[str, ReplySummary | None] = {
            name: summarise_replies(tally) for name, tally in tallies.items()
        }
        self._sections = Section.joined(
            [
                replies_section(tallies, counted.sides_of, counted.display),
                text_changes_section(tallies),
            ]
        )
        self.documents: int = scope.documents
        self._tables = [SliceTable(slicer, scored) for slicer in request.slicers]
        self.systems: list[RankedSystem] = rank_systems(scored, self._tables, options)
        self.pairs: list[SystemPair] = compare_pairs(scored, self._tables, options)
        self._options, self._limit, self._units = options, request.limit, scope.grouping.units
        self._modes = [*scored[0].runs[0].modes.values()]
        self._in_detail = request.in_detail
        self._against_first = self.pairs[: len(scored) - 1]
        self.checks: list[Check] = self._check_all(request.requirements)
        notices = [
            *whose_notices({name: tally_notices(each, options) for name, each in tallies.items()}),
            *scope.notices,
            *scope.grouping.notices(options.group_by),
            *request.notices,
            *_cautions(scored, len(self.pairs), options),
        ]
        for pair in self._against_first if request.fail_on_regression else ():
            self.checks.append(regression_check(pair, self.mode))
            if all(check for check in self.checks if check.system == pair.b):
                notices += label_regressions(pair, options.confidence)
        tests = {"randomisation" if pair.limited_by is None else "runs" for pair in self.pairs}
        test = "+".join([*sorted(tests), "holm"])
        facts = scope.grouping.facts(options.group_by)
        super().__init__(
            shared_signature(plan, [*tallies.values()], test=test, **facts),
            notices,
            counted.display,
        )

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.systems)} systems, {self.mode} F1>"

    @property
    def regressions(self) -> list[str]:
        """A sentence for each system that is significantly below the first one named.

        A difference that is undefined fails too.
        """
        checks = (regression_check(pair, self.mode) for pair in self._against_first)
        return [str(check) for check in checks if not check]

    def _check(self, requirement: Requirement) -> list[Check]:
        return check_systems(requirement, self.systems, self._against_first, self._options)

    def _find_examples(self, pairs: Sequence[SystemPair], limit: int | None) -> None:
        self._counted.find_examples((pair._middle_runs for pair in pairs), CHANGES, limit)

    def _content(self) -> dict[str, Any]:
        self._find_examples(self.pairs if self._in_detail else [], self._limit)
        return {
            "mode": self.mode,
            "documents": self.documents,
            "systems": plain(self.systems),
            "pairs": [self._pair_content(pair) for pair in self.pairs],
            "regressions": self.regressions,
            **({"checks": plain(self.checks)} if self.checks else {}),
            "resampling": resampling_content(self._units, self._options),
            **self._sections.to_dict(),
        }

    def _pair_content(self, pair: SystemPair) -> dict[str, Any]:
        names = ("a", "b", "difference", "interval", "p", "p_adjusted", "significant", "better")
        content = {name: getattr(pair, name) for name in names}
        said = f"{self._parts.verdict(pair)} {scope_of_verdict(pair)}"
        content |= {"verdict": said.rstrip(), **pair.changes}
        if pair.limited_by is not None:
            content |= {"limited_by": pair.limited_by, "more_runs_needed": pair.more_runs_needed}
        if pair.slice_means:
            content["slice_means"] = pair.slice_means
        if self._in_detail:
            content["by_label"] = pair.by_label
            content["examples"] = {change: pair.examples(change, self._limit) for change in CHANGES}
        else:
            changes = pair.label_differences.items()
            content["by_label"] = {label: {"difference": change} for label, change in changes}
        figures: dict[str, Any] = plain(content)
        return figures

    @cached_property
    def _parts(self) -> ComparisonBlocks:
        runs, mode = self._request.runs, self._modes[0]
        return ComparisonBlocks(
            self.systems,
            self.pairs,
            mode,
            runs,
            self._options,
            self._in_detail,
            self._counted.tallies,
        )

    def _plot(self) -> str:
        return self._parts.plot(self.signature)

    def _brief_blocks(self) -> list[Block]:
        if self._limit is not None and len(self.pairs) > 1:
            return self._blocks()
        examples = 1 if self._limit is None else self._limit
        self._find_examples(self.pairs if len(self.pairs) == 1 else [], examples)
        return self._completed(self._parts.in_brief(self.documents, self._units, examples))

    def _blocks_with(self, examples: int) -> list[Block]:
        self._find_examples(self.pairs if self._in_detail else self.pairs[:1], examples)
        return self._completed(self._parts.in_print(self.documents, self._units, examples))

    @cached_property
    def _by_slice(self) -> list[SliceTableBlocks]:
        links = partial(self._parts.links, mode=self._modes[0].by_row.name)
        undecided = [{x.a, x.b} for x in self.pairs if self._parts.labels_decide(x)]
        return [
            SliceTableBlocks(x, self.systems, links, self._options.confidence, undecided)
            for x in self._tables
        ]

    def _completed(self, blocks: list[Block]) -> list[Block]:
        """The blocks with the tables by slice before their first heading, and the sections last."""
        headline, first = (
            blocks[0],
            next(at for at, x in enumerate(blocks) if isinstance(x, Heading)),
        )
        assert isinstance(headline, Paragraph)
        said = [*text_runs(headline.text)]
        for sentence in filter(None, (each.disagreement() for each in self._by_slice)):
            said += text_runs([" ", *sentence])
        return [
            Paragraph([*said]),
            *blocks[1:first],
            *(block for each in self._by_slice for block in each.blocks()),
            *blocks[first:],
            *self._sections.blocks(),
            *check_blocks(self.checks, self._parts.check_link),
        ]

    def _page_blocks(self) -> list[Block]:
        _ = self._counted.whole  # The viewer needs them all, and then no figure takes a pass.
        return self._completed(self._parts.on_page(self.documents, self._units))

    def _views(self) -> list[View]:
        from spanwise.examples.scores import Scoring, score_views
        from spanwise.measures.compare.view import difference_view

        names = [run for each in self.systems for run in self._request.runs[each.name]]
        shown, scorings = {x.table.slicer.name: x.shown for x in self._by_slice}, []
        for name in names:
            alignment = self._counted.whole.runs[name].alignment
            slices = sliced(self._request.slicers, alignment, self._options, self._display, shown)
            scorings.append(Scoring(alignment, name, *slices))
        pairs, whole = by_rank(self.pairs, self.systems), self._counted.whole
        return [
            difference_view(pairs, whole.scope.shared, whole.by_token, self._display),
            *score_views(scorings, self._modes, self._display, share=0.6),
            *self._sections.views(),
        ]


def _cautions(scored: Sequence[ScoredSystem], pairs: int, options: Options) -> list[Notice]:
    gold_sizes = [_gold_size(run.tally) for each in scored for run in each.runs]
    is_drawn = sum(len(each.runs) == 1 for each in scored) > 1
    least_p = is_drawn * pairs / (options.resamples + 1)
    repeats = {each.name: count for each in scored if (count := _repeated_runs(each))}
    return [
        Notice(
            "few_resamples",
            options.resamples * (not is_significant(least_p, options.confidence)),
            f"{how_many('resample')} {IS} too few to show a significant difference.",
            "Raise --resamples.",
        ),
        Notice(
            "repeated_runs",
            sum(repeats.values()),
            f"{how_many('run')} {HAS} the same predictions as another run of the system: "
            f"{listing(repeats)}.",
            "They make the system look steadier than it is. Give each run once.",
            level="warning",
        ),
        Notice(
            "gold_differs",
            max(gold_sizes) - min(gold_sizes),
            f"{how_many('gold entity counts', 'gold entities count')} for some systems and not "
            "for others.",
            "Check the predictions for regions that are marked unannotated.",
            level="warning",
        ),
    ]


def _gold_size(tally: Tally) -> int:
    return sum(count for cell, count in tally.cells.items() if cell.gold is not None)


def _repeated_runs(system: ScoredSystem) -> int:
    pairs = combinations((run.name for run in system.runs), 2)
    return len({b for a, b in pairs if (a, b) not in system.counted.differing})
