"""Figures that lead to their examples. Only a page follows them; other formats print the text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import overload

from spanwise.align.modes import Mode
from spanwise.align.scores import Score
from spanwise.render.blocks import Curve, Reliability, Styled, Text, runs
from spanwise.render.figures import UNDEFINED, amount

Wanted = str | Sequence[str] | None
_NOTHING_BEHIND = ("", "0", UNDEFINED)
# A ratio, a difference, a p-value or an interval that is no part of a name or a requirement.
_DECIMAL = r"((?<![\w.,:/#=<>+-])[-+<]?\d+\.\d+(?: to [-+]?\d+\.\d+)?(?![\w-]|\.\w|% (?:int|conf)))"


@dataclass(frozen=True, eq=False)
class Link:
    """The examples of a view that have, in each facet named, one of the values given."""

    view: str
    steps: tuple[Mapping[str, Wanted], ...] = ()
    """What `where` was given. Every cell of a table has a link, and only a page looks into it."""

    def where(self, **facets: Wanted) -> Link:
        """A narrower link. A facet given as None stays open."""
        return Link(self.view, (*self.steps, facets))

    @property
    def facets(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        last = {key: x for step in self.steps for key, x in step.items() if x is not None}
        return tuple((key, (x,) if isinstance(x, str) else tuple(x)) for key, x in last.items())

    @overload
    def on(self, text: str | Styled) -> Styled: ...
    @overload
    def on(self, text: Text) -> Text: ...
    def on(self, text: Text) -> Text:
        """A figure that these examples explain, such as a ratio that they lower."""
        if isinstance(text, list):
            return [self._linked(run, False) for run in runs(text)]
        return self._linked(Styled(text, "") if isinstance(text, str) else text, False)

    def within(self, text: Text) -> list[str | Styled]:
        """A sentence in which these examples explain each decimal figure that has no link yet."""
        parts: list[str | Styled] = []
        for run in runs(text):
            if type(run) is not Styled:
                parts.append(run)
                continue
            for at, piece in enumerate(re.split(_DECIMAL, run.text)):
                own = Styled(piece, run.style)
                parts += [self.on(own) if at % 2 else own] * bool(piece)
        return parts

    def count(self, count: float, text: str | Styled | None = None) -> Styled:
        """A figure that is the number of these examples. `text` is how it is written."""
        (run,) = runs(amount(count) if text is None else text)
        return self._linked(run, True) if count else run

    def _linked(self, run: Styled, is_count: bool) -> Styled:
        if run.text in _NOTHING_BEHIND:
            return run
        linked = Linked(*run)
        linked.link, linked.is_count = self, is_count
        return linked


class Linked(Styled):
    link: Link
    is_count: bool


@dataclass(frozen=True, kw_only=True)
class LinkedCurve(Curve):
    link: Link
    """Each point narrows it by the facet "threshold"."""


@dataclass(frozen=True, kw_only=True)
class LinkedReliability(Reliability):
    link: Link
    links: Sequence[Link]
    """One for each point."""


@dataclass(frozen=True)
class ScoreLinks:
    """The links of a score: of all spans, of one label or slice, or of one system of several."""

    mode: str
    label: str | None = None
    slice: str | None = None
    system: str | None = None
    view: str | None = None
    """The view's own name, for a link that is not among blocks."""

    @cached_property
    def all(self) -> Link:
        return (Link(self.view) if self.view else mode_link(self.mode)).where(system=self.system)

    @property
    def gold(self) -> Link:
        return self.all.where(gold=self.label, gold_slice=self.slice, has=self._whole("gold span"))

    @property
    def predicted(self) -> Link:
        return self.all.where(
            counted=self.label, pred_slice=self.slice, has=self._whole("prediction")
        )

    @property
    def documents(self) -> Link:
        return self.all.where(documents=self.slice or "all")

    def sizes(self, score: Score, are_counts: bool) -> list[Text]:
        """The cells of the gold and predicted entities. See `counts_examples`."""
        sides = ((self.gold, score.gold), (self.predicted, score.predicted))
        return [link.count(size) if are_counts else link.on(amount(size)) for link, size in sides]

    def _whole(self, side: str) -> str | None:
        return side if self.label is None and self.slice is None else None

    def lowering(self, figure: str) -> Link:
        """The examples that lower "precision", "recall", or else an F score."""
        if figure == "precision":
            own = self.all.where(counted=self.label, pred_slice=self.slice)
        elif figure == "recall":
            own = self.all.where(gold=self.label, gold_slice=self.slice)
        else:
            own, figure = self.all.where(scored=self.label, slice=self.slice), "F1"
        return own.where(lowers=f"{self.mode} {figure}")


def mode_link(mode: str) -> Link:
    """To whichever view holds what a mode counts."""
    return Link(f"mode.{mode}")


def counts_examples(mode: Mode) -> bool:
    """Whether each example adds just one to the mode's gold and predicted entities."""
    if mode.by_outcome is not None:
        return bool(mode.by_outcome[:, :2].sum() == 2 * (len(mode.by_outcome) - 1))
    return mode.has_own_errors or (mode.adds_up and not mode.compares_ids)


def slice_name(slicer: str, value: str) -> str:
    return f"{slicer}: {value}"
