"""A section of a report, and the scores that it rests on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

from spanwise.align.modes import Mode
from spanwise.align.scores import ModeScore, Score, TokenScore
from spanwise.align.table import Alignment
from spanwise.align.tally import Tally
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.render.blocks import Block, Range, Row
from spanwise.render.links import ScoreLinks
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.stats.influence import UnitMoments
from spanwise.stats.intervals import modes_with_intervals
from spanwise.stats.units import Grouping

if TYPE_CHECKING:
    from spanwise.render.html.viewer import View


@dataclass(frozen=True, eq=False)
class Scores:
    """One system's scores, and what they were made from. The first of `modes` is the headline."""

    plan: Plan
    display: Display
    signature: str
    tally: Tally
    grouping: Grouping
    gold_digests: Mapping[str, str]
    modes: dict[str, ModeScore]
    tokens: TokenScore | None
    moments: Callable[[], UnitMoments]
    alignment: Callable[[], Alignment]
    """This and `moments` may read the files again."""
    is_sample: bool
    """Whether the `alignment` covers only some of the documents."""
    sections: Sequence[Section]
    collected: Mapping[str, Any]
    """What each section has collected from all batches, under its `name`."""
    slices: dict[str, dict[str, Any]] = field(default_factory=dict)
    slice_means: dict[str, Any] = field(default_factory=dict)
    has_intervals: bool = False

    @property
    def headline(self) -> tuple[str, ModeScore]:
        """The name and the score of the first mode."""
        return next(iter(self.modes.items()))

    @property
    def scored_modes(self) -> list[Mode]:
        return [mode for mode in self.plan.modes if mode.name in self.modes]

    @property
    def units(self) -> int | None:
        """How many units the intervals rest on, if there are intervals."""
        return self.grouping.units if self.has_intervals else None

    def with_intervals(self) -> Scores:
        """The same scores with their intervals."""
        if self.has_intervals:
            return self
        units, confidence = self.grouping.units, self.plan.options.confidence
        modes = modes_with_intervals(self.modes, self.moments(), units, confidence)
        return replace(self, modes=modes, has_intervals=True)

    def require_spans(self, purpose: str, every_error: bool = False) -> None:
        """Stop if the values have no offsets, or if only a sample is kept of `every_error`."""
        if self.tally.unplaced:
            raise InputError(
                f"{purpose} needs spans, and these values have no place in a text",
                "List the errors instead, which gives each value as expected against got.",
            )
        if every_error and self.is_sample:
            raise InputError(
                f"{purpose} needs every error, and this report keeps only a sample",
                "Use spanwise.evaluate, with in_memory=True for large files.",
            )

    def cells(self, score: Score, links: ScoreLinks) -> Row:
        """A score's columns in a table of labels, modes or slices."""
        cells = links.cells(score, self.plan.options.confidence, self.plan.options.beta)
        return {**cells, "F1 and its interval": Range(score.f1, score.interval)}


class Section:
    """A part of a report that an option asks for. Subclasses override only what they need."""

    name: ClassVar[str]
    needs_interval = False
    streams = True
    """Whether what it collects from several batches adds up."""
    slicers: Sequence[Any] = ()

    def prepare(self, batch: Batch) -> None:
        """Do what must be done before the batch is aligned."""

    def collect(self, batch: Batch) -> Any:
        """What the section needs of one batch."""
        return None

    def amend(self, scores: Scores) -> Scores:
        """The scores with what the section adds. All amend them before any of what follows."""
        return scores

    def figures(self, scores: Scores) -> Mapping[str, Any]:
        """Its keys in the JSON, from which data frames are made too."""
        return {}

    def notices(self, scores: Scores) -> Sequence[Notice]:
        return ()

    def blocks(self, scores: Scores, on_page: bool) -> list[Block]:
        """What people see of it."""
        return []

    def views(self, scores: Scores) -> Sequence[View]:
        """The examples that its figures open on a page."""
        return ()
