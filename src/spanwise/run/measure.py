"""What every feature is to the runner: something that collects, merges and finishes.

A measure that `streams` gets its documents in batches, on any number of cores. Any other gets them
all in one batch, and never has to merge.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from spanwise.align.table import Alignment, align
from spanwise.core.adding import add
from spanwise.core.arrays import Ints
from spanwise.core.choices import Choice, common_reading
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import errors_about
from spanwise.core.labels import Spellings
from spanwise.prepare.as_written import as_written
from spanwise.prepare.pairing import Pairing, pair_documents
from spanwise.prepare.sides import Schemes, Sides
from spanwise.prepare.steps import apply_conventions, pair_up
from spanwise.prepare.units import in_characters
from spanwise.run.display import Display, marked_strings, private_errors, without_text_in_labels
from spanwise.run.plan import Plan
from spanwise.run.reading import read_sides
from spanwise.stats.units import Grouping, Units

State = TypeVar("State")
Outcome = TypeVar("Outcome")
Made = TypeVar("Made")
AnyMeasure = TypeVar("AnyMeasure", bound="Measure[Any, Any]")

UNNAMED = ""
"""The name of the system, for a measure that takes only one."""


@dataclass(eq=False)
class Batch:
    """Some documents as they were read: gold, and each system's predictions for them."""

    plan: Plan
    gold: Corpus
    systems: Mapping[str, Corpus]
    is_whole: bool = True
    """Whether these are all the documents."""
    can_be_read_again: bool = False
    """Whether a result can get all the documents later, so that it need keep no examples."""
    earlier: Mapping[str, Schemes] = field(default_factory=dict)
    """By system, the tag schemes that past batches fixed."""
    pairings: dict[str, Pairing] = field(default_factory=dict)
    """By system. Spark gives these, as it has joined the documents already."""
    prepared: list[Sides | Corpus] = field(default_factory=list)
    """All that was made of the inputs, whose spans masking has to hide."""
    schemes: dict[str, Schemes] = field(default_factory=dict)
    _paired: dict[str, Sides] = field(default_factory=dict)
    _made: dict[Any, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        """Bring back rejected records, and apply the option `as_written` if it is set."""
        # Predictions for a rejected record are left out with it, so pairing has to see it.
        self.gold = self.gold.with_rejected or self.gold
        self.systems = {name: each.with_rejected or each for name, each in self.systems.items()}
        if (options := self.plan.options).as_written:
            self.gold = as_written(self.gold, options.gold.input_format)
            self.systems = {
                name: as_written(each, options.pred.input_format).replaced(notices=each.notices)
                for name, each in self.systems.items()
            }

    @property
    def pred(self) -> Corpus:
        return self.systems[UNNAMED]

    @property
    def reading(self) -> Choice:
        """How the inputs were read, as far as all the systems agree."""
        return self.gold.reading + common_reading(
            system.reading for system in self.systems.values()
        )

    def paired(self, name: str = UNNAMED) -> Sides:
        """Gold and one system on the same documents, before any convention."""
        if name not in self._paired:
            with errors_about(name):
                sides = self._paired[name] = self._pair(name)
            self.pairings[name] = self.pairings[name].without(sides.skipped)
            self.schemes[name] = sides.schemes
        return self._paired[name]

    def _pair(self, name: str) -> Sides:
        """Pair gold with one system, and hide the labels that are text."""
        gold, pred, options = self.gold, self.systems[name], self.plan.options
        if name not in self.pairings:
            self.pairings[name] = pair_documents(
                gold, pred, options.unpaired, align_text=options.align_text
            )
        sides = pair_up(gold, pred, options, self.earlier.get(name), self.pairings[name])
        if options.hides_text:
            gold, pred = without_text_in_labels(options, sides.gold, sides.pred)
            sides = replace(sides, gold=gold, pred=pred)
        if options.align_text and not (self.is_whole or self.can_be_read_again):
            # Batches merge only in one unit, and another's texts may have changed.
            return in_characters(sides, options)
        return sides

    def prepare(self, paired: Sides, plan: Plan | None = None) -> Sides:
        """Apply the conventions of the batch's plan, or of another."""
        plan = plan or self.plan
        sides = apply_conventions(paired, plan.options, plan.refine, plan.modes[0], self.is_whole)
        self.prepared.append(sides)
        return sides

    @cached_property
    def alignment(self) -> Alignment:
        return align(self.prepare(self.paired()))

    @cached_property
    def alignment_units(self) -> Units:
        return self.units(self.alignment.gold, self.alignment.pred)

    def once(self, make: Callable[..., Made], *arguments: Hashable) -> Made:
        """Call `make(batch, *arguments)`, and keep the result for later calls."""
        if (make, arguments) not in self._made:
            self._made[make, arguments] = make(self, *arguments)
        made: Made = self._made[make, arguments]
        return made

    def units(self, *sides: Corpus, document: Ints | None = None) -> Units:
        """The independent units of these paired documents; see `Units.of`."""
        layout = None if self.is_whole else self.plan.layout
        return Units.of(self.plan.options.group_by, *sides, layout=layout, document=document)

    @property
    def spellings(self) -> Spellings:
        """How all that was prepared spells its labels."""
        sides = (each for each in self.prepared if isinstance(each, Sides))
        return sum((each.spellings for each in sides), Spellings())

    def marked_strings(self) -> set[str]:
        return marked_strings(self.prepared or [self.gold, *self.systems.values()])


class Measure(Generic[State, Outcome]):
    """One feature as the runner sees it.

    Subclasses give `plan`, `collect` and `finish`. One that runs on several cores is pickled.
    """

    plan: Plan
    keeps_marked = True
    """Whether the runner keeps every entity's text for masking, which takes memory that grows."""
    always_fits = False
    """Whether inputs that cannot be streamed are read whole at any size, and never refused."""

    @property
    def streams(self) -> bool:
        return False

    def for_partitions(self, count: int) -> Measure[State, Outcome]:
        """The measure for one of so many partitions, whose states all have to fit on a driver."""
        return self

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        """All the documents at once."""
        return Batch(self.plan, *read_sides(gold, systems, self.plan.options))

    def collect(self, batch: Batch, earlier: State | None) -> State:
        """What one batch adds. `earlier` tells how much there is already, and stays unchanged."""
        raise NotImplementedError

    def merge(self, first: State, second: State) -> State:
        total: State = add(first, second)
        return total

    def renumbered(self, state: State, before: int) -> State:
        """The state of documents that were numbered from 0, though `before` others precede them."""
        return state

    def grouping(self, state: State) -> Grouping | None:
        """The units that the state's intervals and bounds rest on, if it has any."""
        return None

    def under(self: AnyMeasure, plan: Plan) -> AnyMeasure:
        """The same measure with another plan."""
        return replace(self, plan=plan)  # type: ignore[type-var]

    def finish(self, state: State, run: Run) -> Outcome:
        raise NotImplementedError


@dataclass(frozen=True)
class WholeMeasure(Measure[Batch, Outcome]):
    """A measure that needs all the documents at once, and so is only a function of one batch."""

    plan: Plan
    result: Callable[[Batch, Run], Outcome]
    reader: Callable[[Plan, Any, Mapping[str, Any]], Batch] | None = None
    """For inputs that are not read as gold and predictions are."""

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        return self.reader(self.plan, gold, systems) if self.reader else super().read(gold, systems)

    def collect(self, batch: Batch, earlier: Batch | None) -> Batch:
        return batch

    def finish(self, state: Batch, run: Run) -> Outcome:
        return self.result(state, run)


@dataclass(frozen=True)
class _Sum(Measure[Any, None]):
    """Adds up what a function makes of each batch."""

    plan: Plan
    of_batch: Callable[[Batch], Any]
    keeps_marked = False

    def collect(self, batch: Batch, earlier: Any) -> Any:
        return self.of_batch(batch)


@dataclass(eq=False)
class Documents:
    """A run's documents, for whatever its result needs beyond the measure's state.

    They are in memory, or can be read again in some ways. An `Evaluator` has none of these.
    """

    plan: Plan
    in_memory: Batch | None = None
    take_pass: Callable[[Measure[Any, Any]], Fold[Any]] | None = None
    """Takes all batches through a measure, on any number of cores."""
    read_whole: Callable[[], Batch] | None = None
    read_batches: Callable[[], Iterator[Batch]] | None = None

    @property
    def fit(self) -> bool:
        """Whether they can be had as a `whole`, and as `batches`."""
        return self.in_memory is not None or self.read_whole is not None

    def whole(self) -> Batch:
        """All of them as one batch, which from then on stays in memory."""
        if self.in_memory is None:
            assert self.read_whole is not None
            with private_errors(self.plan.options):
                self.in_memory = self.read_whole()
        return self.in_memory

    def batches(self) -> Iterator[Batch]:
        """Batches in reading order, for a search that may end early."""
        if self.in_memory is not None:
            return iter([self.in_memory])
        assert self.read_batches is not None
        return self.read_batches()

    def fold(self, of_batch: Callable[[Batch], Made]) -> Made:
        """The sum of what a function makes of each batch."""
        with private_errors(self.plan.options):
            if self.in_memory is not None:
                return of_batch(self.in_memory)
            assert self.take_pass is not None
            return cast(Made, self.take_pass(_Sum(self.plan, of_batch)).state)


@dataclass(frozen=True)
class Run:
    """What a result needs of the run that made it, beside the measure's state."""

    display: Display
    documents: Documents


@dataclass(eq=False)
class Fold(Generic[State]):
    """A measure's state over the batches so far, and what the runner keeps beside it."""

    state: State | None = None
    documents: int = 0
    schemes: dict[str, Schemes] = field(default_factory=dict)
    marked: set[str] = field(default_factory=set)
    """Every entity's text, kept only if text is to be hidden."""
    spellings: Spellings = field(default_factory=Spellings)
    reading: Choice = ()
    annotators: set[tuple[int, Any]] = field(default_factory=set)
    """For streamed files, each side's number with each of its annotators."""

    def add(self, measure: Measure[State, Any], batch: Batch, renumber: bool = False) -> None:
        """Collect one more batch. A batch that raises leaves the fold as it was."""
        batch.is_whole, batch.earlier = False, self.schemes
        state = measure.collect(batch, self.state)
        is_kept = measure.keeps_marked and measure.plan.options.hides_text
        marked = batch.marked_strings() if is_kept else set()
        fold = Fold(state, len(batch.gold), batch.schemes, marked, batch.spellings, batch.reading)
        self.merge(measure, fold, renumber)

    def merge(
        self, measure: Measure[State, Any], other: Fold[State], renumber: bool = False
    ) -> None:
        """Add another fold's batches.

        With `renumber`, the other's documents were numbered from 0 again.
        """
        if other.state is None:
            return
        state = measure.renumbered(other.state, self.documents) if renumber else other.state
        state = state if self.state is None else measure.merge(self.state, state)
        self.schemes = self.schemes | {
            name: self.schemes.get(name, Schemes()).merge(each)
            for name, each in other.schemes.items()
        }
        self.state, self.documents = state, self.documents + other.documents
        self.marked |= other.marked
        self.annotators |= other.annotators
        self.spellings += other.spellings
        self.reading = common_reading([self.reading, other.reading])

    def corrected_plan(self, measure: Measure[State, Any]) -> Plan | None:
        """The plan with which to go over the batches again, if together they contradict this one.

        They may have spelt or hidden a label in several ways, or hold groups in another layout.
        """
        plan = measure.plan
        if self.spellings.disagree or self.spellings.hidden_names() != plan.options.hidden_labels:
            plan = plan.spelling_as(self.spellings)
        grouping = None if self.state is None else measure.grouping(self.state)
        if grouping and (layout := grouping.corrected_layout(plan.options.group_by)):
            plan = replace(plan, layout=layout)
        return None if plan is measure.plan else plan

    def finish(self, measure: Measure[State, Outcome], documents: Documents) -> Outcome:
        """The measure's result for all batches so far, or for an empty one if there were none."""
        options = measure.plan.options
        with private_errors(options):
            state = self.state
            if state is None:
                nothing = measure.read([], {UNNAMED: []})
                nothing.is_whole = False
                state = measure.collect(nothing, None)
            return measure.finish(state, Run(Display(options, self.marked.copy), documents))
