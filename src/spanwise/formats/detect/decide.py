"""Deciding among readings that have been tried, by the entities that each gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from spanwise.core.choices import Choice
from spanwise.core.corpus import Corpus
from spanwise.core.options import READ_OPTIONS, ReadOptions
from spanwise.core.text import squeezed

_ENOUGH_SPANS = 5_000
_LEAST_MET = 0.2
"""Two opinions on the same texts find at least this share of the same places."""


class Entities(NamedTuple):
    """What one reading of one side gives, in a form that compares across units."""

    size: int
    found: frozenset[tuple[int, object, str]]
    """The first entities, each as its document, its string or else its offsets, and its label."""
    places: tuple[int, ...]
    """Their starts, which tell mentions of one string apart."""

    @classmethod
    def of(cls, corpus: Corpus) -> Entities:
        spans = corpus.spans
        docs, starts, ends, labels = (
            column[:_ENOUGH_SPANS].tolist()
            for column in (spans.doc, spans.start, spans.end, spans.label)
        )
        strings = (squeezed(corpus.span_text(row) or "") for row in range(len(docs)))
        found = frozenset(
            (doc, string or (start, end), spans.labels[label].casefold())
            for doc, string, start, end, label in zip(
                docs, strings, starts, ends, labels, strict=True
            )
        )
        return cls(len(spans), found, tuple(sorted(starts)))

    def shares_labels(self, other: Entities) -> bool:
        return bool({each[2] for each in self.found} & {each[2] for each in other.found})

    def rivals(self, other: Entities) -> bool:
        """Whether these are two opinions. Levels and finer labels share next to nothing."""
        most = max(len(self.found), len(other.found))
        return self != other and len(self.found & other.found) >= max(most / 3, 1)

    def meets(self, other: Entities) -> bool:
        """Whether both mark many of the same places, under whatever labels."""
        own, theirs = ({each[:2] for each in side.found} for side in (self, other))
        return len(own & theirs) >= _LEAST_MET * min(len(own), len(theirs)) > 0


class Trial(NamedTuple):
    choice: Choice
    sides: tuple[Entities, ...] | None
    """Gold's entities and then any predicted ones; None if the choice was refused."""
    is_named_alike: bool = False
    """Whether both sides were read from columns with the same header."""

    def states(self, name: str, *values: str) -> bool:
        """Whether the choice gives this option, with one of the values if there are any."""
        return any(x.name == name and x.value in (values or [x.value]) for x in self.choice)


def distinct(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that worked, less those that repeat another. A copy of gold comes last."""
    working = {each.sides: each for each in reversed(trials) if each.sides}
    return sorted(working.values(), key=lambda each: (_is_copy(each), trials.index(each)))


def confirmed(trials: Sequence[Trial]) -> Choice | None:
    """The choice that the data confirms, if there is just one.

    A choice that was refused may be the right one with a fault in it, so nothing is decided then.
    But of lines and columns, only the right one can have the other side's sentences.
    """
    if not all(each.sides or each.states("input_format", "lines", "columns") for each in trials):
        return None
    left = distinct(trials)
    if len(left) == 1 < len(trials):
        return left[0].choice

    def is_dropped_as_copy(trial: Trial) -> bool:
        """Of two columns in gold, the one that the predictions equal is no less likely."""
        return _is_copy(trial) and trial.choice[0][:2] != ("gold", "tag_column")

    tests: tuple[Callable[[Trial, Entities, Entities], bool], ...] = (
        lambda trial, gold, pred: gold.shares_labels(pred) and not is_dropped_as_copy(trial),
        lambda trial, gold, pred: (
            trial.is_named_alike or (trial.states("offsets") and gold.meets(pred))
        ),
    )
    for test in tests:
        if len(left) > 1:
            left = [x for x in left if x.sides and test(x, x.sides[0], x.sides[-1])]
    if len(left) != 1 or not (sides := left[0].sides) or len(sides) < 2:
        return None
    return left[0].choice if len(trials) > 1 or sides[0].meets(sides[1]) else None


def _is_copy(trial: Trial) -> bool:
    return trial.sides is not None and trial.sides[0] in trial.sides[1:]


def with_settings(options: ReadOptions, settings: Choice) -> ReadOptions:
    """One side's options as they would be with these flags added."""
    for _, name, value in settings:
        part, _, path = value.partition("=")
        given = options.paths | {part: path} if name == "field" else value
        options = replace(options, **{name: READ_OPTIONS[name].check(given)})
    return options
