"""A section of a result, what asks for one, and the scores that it rests on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from spanwise.align.modes import Mode
from spanwise.align.scores import ModeScore, TokenScore
from spanwise.align.table import Alignment
from spanwise.align.tally import Tally
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.run.result import Result
from spanwise.stats.influence import UnitMoments
from spanwise.stats.intervals import modes_with_intervals
from spanwise.stats.units import Grouping

if TYPE_CHECKING:
    from spanwise.render.blocks import Block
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
        if self.has_intervals:
            return self
        units, confidence = self.grouping.units, self.plan.options.confidence
        modes = modes_with_intervals(self.modes, self.moments(), units, confidence)
        return replace(self, modes=modes, has_intervals=True)


@dataclass(frozen=True, eq=False)
class Section:
    """A part of a result. What people see of it is made only when it is shown."""

    figures: Mapping[str, Any] = field(default_factory=dict)
    """By their keys in the JSON, from which data frames are made too."""
    blocks: Callable[[], list[Block]] = list
    page_blocks: Callable[[], list[Block]] | None = None
    """What a page shows in place of `blocks`, if that differs."""
    headline: Callable[[], list[Block]] = list
    """What stands under the result's own headline."""
    views: Callable[[], Sequence[View]] = list
    """The examples that its figures open on a page."""
    slices: Callable[[], list[Any]] = list
    """The slices by which a page tells the result's own examples apart."""
    notices: Sequence[Notice] = ()

    @classmethod
    def joined(cls, sections: Sequence[Section]) -> Section:
        """One section with all that these have, in their order."""
        return cls(
            {key: value for each in sections for key, value in each.figures.items()},
            partial(_chained, [each.blocks for each in sections]),
            partial(_chained, [each.page_blocks or each.blocks for each in sections]),
            partial(_chained, [each.headline for each in sections]),
            partial(_chained, [each.views for each in sections]),
            partial(_chained, [each.slices for each in sections]),
            [notice for each in sections for notice in each.notices],
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON. A result within another has no signature or notices of its own."""
        return {
            key: each._content() if isinstance(each, Result) else plain(each)
            for key, each in self.figures.items()
        }


def _chained(parts: Sequence[Callable[[], Sequence[Any]]]) -> list[Any]:
    return [item for part in parts for item in part()]


class SectionRequest:
    """Asks for a section of a report. Subclasses give `section`, and whatever else they need."""

    needs_interval = False
    streams = True
    """Whether what it collects from several batches adds up."""
    slicers: Sequence[Any] = ()
    notices: Sequence[Notice] = ()
    """Those of its own inputs."""

    def prepare(self, batch: Batch) -> None:
        """Do what must be done before the batch is aligned."""

    def collect(self, batch: Batch) -> Any:
        """What the section needs of one batch. The sum over all batches is its `state`."""
        return None

    def amend(self, state: Any, scores: Scores) -> Scores:
        """The scores with what the section adds to them. All requests amend, in their order."""
        return scores

    def section(self, state: Any, scores: Scores) -> Section:
        """The section, given the scores as all requests have amended them."""
        raise NotImplementedError
