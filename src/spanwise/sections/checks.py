"""Holding scores against `--require`, and the examples behind each check."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from spanwise.align.scores import Interval, ModeScore, Score, TokenScore
from spanwise.core.text import listing, printable
from spanwise.modes.named import MODES
from spanwise.render.links import Link, ScoreLinks, slice_name
from spanwise.run.requirements import EVERY, Check, Requirement

_RATIOS = ("precision", "recall", "f1", "fbeta", "accuracy")
_COUNTS = ("gold", "predicted", "tp", "fp", "fn")
_OF_DETAILS = ("accuracy", "document_accuracy", "mention_recall")
FIGURES = (*_RATIOS, *_COUNTS)
_AVERAGES = ("macro", "weighted")
_INTERVALS = {"f1": "interval", "precision": "precision_interval", "recall": "recall_interval"}
_LOWERED = {"fp": "precision", "fn": "recall"}


class _Target(NamedTuple):
    """A score that a requirement names, and the mode or tokens that it belongs to."""

    score: Score | None
    """None for a label that was asked for and does not occur."""
    family: Score
    label: str | None = None


@dataclass(frozen=True)
class Figures:
    """All that a requirement may name. The first of `modes` is the headline.

    A requirement reads [MODE.][LABEL.]FIGURE, SLICER=SLICE.FIGURE or [SLICER.]mean.FIGURE.
    """

    modes: Mapping[str, ModeScore]
    tokens: TokenScore | None = None
    slices: Mapping[str, Mapping[str, Score]] = field(default_factory=dict)
    labels_asked_for: Collection[str] = ()
    change_interval: Callable[[str | None], Interval] | None = None
    """Of the headline's F1 for a label, where the baseline's own predictions are at hand."""
    slice_means: Mapping[str, Any] = field(default_factory=dict)

    def check(self, requirement: Requirement) -> list[Check]:
        """One check, or one for each label or slice that a `*` stands for."""
        if names_mean(requirement, next(iter(self.modes.values())).by_label):
            return [check_mean(requirement, self.slice_means)]
        targets = self._targets(requirement)
        is_ratio = requirement.base not in _COUNTS
        values = {name: self._value(requirement, each) for name, each in targets.items()}
        if None in values:
            return [requirement.check(values[None], is_ratio)]
        # Where gold has nothing, recall is undefined through no fault of the predictions.
        checks = [
            requirement.naming(str(name)).check(values[name], is_ratio)
            for name, (score, *_) in targets.items()
            if (score and score.gold) or not math.isnan(values[name])
        ]
        return checks or [requirement.check(math.nan, is_ratio)]

    def _targets(self, requirement: Requirement) -> dict[str | None, _Target]:
        """Under None, or under each name that takes the place of `*`."""
        families: dict[str, ModeScore | TokenScore] = {**self.modes}
        families |= {"tokens": self.tokens} if self.tokens else {}
        family, scope = next(iter(families.values())), requirement.scope
        first, _, rest = scope.partition(".")
        if scope not in family.by_label and first in families:
            family, scope = families[first], rest
        if scope == EVERY:
            return {name: _Target(each, family, name) for name, each in family.by_label.items()}
        if scope in family.by_label or scope in self.labels_asked_for:
            return {None: _Target(family.by_label.get(scope), family, scope)}
        if scope in ("", "micro"):
            return {None: _Target(family, family)}
        if scope in _AVERAGES and isinstance(family, ModeScore):
            return {None: _Target(getattr(family, scope), family)}
        if "=" in scope:
            return self._slices(requirement, family)
        if first in MODES and first not in self.modes:
            # The headline is named too, or the new mode would take its place.
            remedy = f"Add --mode {next(iter(self.modes))} --mode {first}."
            if "strict" not in self.modes:
                remedy = (
                    f"The values have no place in a text, so choose from {listing(self.modes)}."
                )
            raise requirement.refusal("names a mode that is not scored", remedy)
        raise requirement.unknown("label", listing([*family.by_label, *_AVERAGES, *families], 40))

    def _slices(self, requirement: Requirement, family: Score) -> dict[str | None, _Target]:
        slicer, _, name = requirement.scope.partition("=")
        short = {key.removeprefix("meta."): each for key, each in self.slices.items()}
        slices = self.slices.get(slicer, short.get(slicer.removeprefix("meta.")))
        if slices is None:
            flag = "--train FILE" if slicer in ("training", "ambiguity") else f"--by {slicer}"
            remedy = f"Add {printable(flag)}."
            raise requirement.refusal("names a slice that is not scored", remedy)
        if name == EVERY:
            return {key: _Target(each, family) for key, each in slices.items()}
        if name not in slices:
            raise requirement.unknown("slice", listing(slices, 40))
        return {None: _Target(slices[name], family)}

    def _value(self, requirement: Requirement, target: _Target) -> float:
        score, figure, parts = target.score, requirement.base, requirement.parts
        like = score or target.family
        if figure == "fbeta" and target.family.fbeta is None:
            raise requirement.refusal("needs a beta", "Add --beta.")
        known = [name for name in FIGURES if getattr(like, name, None) is not None]
        details = [name for name in _OF_DETAILS if hasattr(getattr(score, "detail", None), name)]
        if figure in details and not parts:
            return getattr(cast(ModeScore, score).detail, figure)
        if figure not in known:
            raise requirement.unknown("figure", listing(known + details, 20))
        if "change" in parts:
            return self._change(requirement, target)
        if score is None:
            return 0 if figure in _COUNTS and not parts else math.nan
        if not parts:
            return float(getattr(score, figure)) if figure in _RATIOS else getattr(score, figure)
        interval: Interval | None = getattr(score, _INTERVALS.get(figure, ""), None)
        if interval is None:
            raise requirement.refusal(
                "names a figure that has no interval",
                "Precision, recall and f1 have one: overall, for a label and for a slice. Averages "
                "have none. If the mode is not the headline, name it first with --mode.",
            )
        return interval[parts == ("high",)]

    def _change(self, requirement: Requirement, target: _Target) -> float:
        headline, (score, family, label) = next(iter(self.modes.values())), target
        if headline.change is None:
            raise requirement.refusal(
                "needs a baseline", "Add --baseline FILE, with the JSON of an earlier report."
            )
        if requirement.parts != ("change",):
            is_tested = family is headline and (score is family or label is not None)
            if self.change_interval is None or requirement.base != "f1" or not is_tested:
                raise requirement.refusal(
                    "names a change that has no interval",
                    "spanwise compare gives one for the f1 of its first mode, and of each label.",
                )
            return self.change_interval(label)[requirement.parts[-1] == "high"]
        if family.change is None or (requirement.base == "fbeta" and "fbeta" not in family.change):
            raise requirement.refusal(
                "names a figure that the baseline lacks",
                "Store a new baseline, with the options that are given here.",
            )
        return (score.change or {}).get(requirement.base, math.nan) if score else math.nan


def names_mean(requirement: Requirement, labels: Collection[str]) -> bool:
    """Whether a requirement is on the mean of a field's slices, and not on a label of that name."""
    scope = requirement.scope
    return scope.rpartition(".")[2] == "mean" and "=" not in scope and scope not in labels


def check_mean(requirement: Requirement, means: Mapping[str, Any]) -> Check:
    """Hold a `SliceMean` against a requirement. A lone field need not be named."""
    wanted = requirement.scope.removesuffix("mean").removesuffix(".").removeprefix("meta.")
    found = [mean for name, mean in means.items() if wanted in ("", name.removeprefix("meta."))]
    if len(found) != 1:
        remedy = f"Add --by {printable(wanted) or 'FIELD'}, with a field of the documents."
        if found:
            remedy = (
                f"Name its field, as in {printable(next(iter(means)))}.mean.{requirement.figure}."
            )
        raise requirement.refusal("names no one mean of slices", remedy)
    [mean], known = found, dict[str, float]()
    for name, value, (low, high) in (
        (mean.figure, mean.value, mean.interval),
        ("gap", mean.gap, mean.gap_interval),
    ):
        known |= {name: value, f"{name}.low": low, f"{name}.high": high}
    for name, value in (mean.change or {}).items():
        known[f"{mean.figure}.change" + ("" if name == mean.figure else f".{name}")] = value
    if requirement.figure not in known:
        raise requirement.unknown("figure", listing(known, 20))
    return requirement.check(known[requirement.figure])


def check_link(
    check: Check,
    modes: Mapping[str, ModeScore],
    slices: Mapping[str, Mapping[str, Score]] | None = None,
) -> Link:
    """The first of `modes` is the headline."""
    requirement, (mode, headline) = Requirement.parse(check.requirement), next(iter(modes.items()))
    scope, figure = requirement.scope, requirement.base
    first, _, rest = scope.partition(".")
    if scope not in headline.by_label and first in (*modes, "tokens"):
        mode, scope = "strict" if first == "tokens" else first, rest
    label = scope if scope in modes.get(mode, headline).by_label else None
    slicer, _, value = scope.partition("=")
    named = (
        slice_name(name, value)
        for name, each in (slices or {}).items()
        if name.removeprefix("meta.") == slicer.removeprefix("meta.") and value in each
    )
    links = ScoreLinks(mode, label, next(named, None))
    if figure in ("gold", "tp"):
        return links.gold
    return (
        links.predicted if figure == "predicted" else links.lowering(_LOWERED.get(figure, figure))
    )
