"""Holding scores against `--require`, and the examples behind each check."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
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
    links: ScoreLinks


@dataclass(frozen=True)
class Figures:
    """All that a requirement may name. The first of `modes` is the headline.

    A requirement reads [MODE.][LABEL.]FIGURE, SLICER=SLICE.FIGURE or [SLICER.]mean.FIGURE.
    """

    modes: Mapping[str, ModeScore]
    tokens: TokenScore | None = None
    slices: Mapping[str, Mapping[str, Score]] = field(default_factory=dict)
    slice_means: Mapping[str, Any] = field(default_factory=dict)
    labels_asked_for: Collection[str] = ()
    system: str | None = None
    """In a comparison, the run whose errors the figures open."""
    change_interval: Callable[[str | None], Interval] | None = None
    """In a comparison, that of the change in the headline's F1, for a label or for None."""
    change_link: Link | None = None
    """In a comparison, the examples that a change opens."""

    def check(self, requirement: Requirement) -> list[Check]:
        """One check, or one for each label or slice that a `*` stands for."""
        mode, headline = next(iter(self.modes.items()))
        overall = ScoreLinks(mode, system=self.system)
        if names_mean(requirement, headline.by_label):
            check = check_mean(requirement, self.slice_means)
            return [replace(check, _link=self._link(requirement, overall))]
        checks, is_ratio = [], requirement.base not in _COUNTS
        for name, target in self._targets(requirement, overall).items():
            value = self._value(requirement, target)
            # Where gold has nothing, recall is undefined through no fault of the predictions.
            if name is None or (target.score and target.score.gold) or not math.isnan(value):
                named = requirement if name is None else requirement.naming(name)
                link = self._link(requirement, target.links)
                checks.append(replace(named.check(value, is_ratio), _link=link))
        return checks or [requirement.check(math.nan, is_ratio)]

    def _link(self, requirement: Requirement, links: ScoreLinks) -> Link:
        """The examples behind the figure that a requirement names."""
        figure = requirement.base
        if self.change_link and "change" in requirement.parts:
            return self.change_link.where(label=links.label)
        counted = {"gold": links.gold, "tp": links.gold, "predicted": links.predicted}
        return counted.get(figure) or links.lowering(_LOWERED.get(figure, figure))

    def _targets(self, requirement: Requirement, links: ScoreLinks) -> dict[str | None, _Target]:
        """The scores that are named: under None, or under each name that `*` stands for."""
        families: dict[str, ModeScore | TokenScore] = {**self.modes}
        families |= {"tokens": self.tokens} if self.tokens else {}
        family, scope = families[links.mode], requirement.scope
        first, _, rest = scope.partition(".")
        if scope not in family.by_label and first in families:
            family, scope = families[first], rest
            links = replace(links, mode="strict" if first == "tokens" else first)

        def of_label(label: str) -> _Target:
            return _Target(family.by_label.get(label), family, replace(links, label=label))

        if scope == EVERY:
            return {label: of_label(label) for label in family.by_label}
        if scope in family.by_label or scope in self.labels_asked_for:
            return {None: of_label(scope)}
        if scope in ("", "micro"):
            return {None: _Target(family, family, links)}
        if scope in _AVERAGES and isinstance(family, ModeScore):
            return {None: _Target(getattr(family, scope), family, links)}
        if "=" in scope:
            return self._slices(requirement, family, links)
        if first in MODES and first not in self.modes:
            # The headline is named too, or the new mode would take its place.
            remedy = f"Add --mode {links.mode} --mode {first}."
            if "strict" not in self.modes:
                remedy = f"The values have no place in a text. Choose from {listing(self.modes)}."
            raise requirement.refusal("names a mode that is not scored", remedy)
        raise requirement.unknown("label", listing([*family.by_label, *_AVERAGES, *families], 40))

    def _slices(
        self, requirement: Requirement, family: Score, links: ScoreLinks
    ) -> dict[str | None, _Target]:
        """The slices that a requirement names: one under the key None, or all by name."""
        wanted, _, name = requirement.scope.partition("=")
        short = {key.removeprefix("meta."): key for key in self.slices}
        slicer = wanted if wanted in self.slices else short.get(wanted.removeprefix("meta."))
        if slicer is None:
            flag = "--train FILE" if wanted in ("training", "ambiguity") else f"--by {wanted}"
            raise requirement.refusal("names a slice that is not scored", f"Add {printable(flag)}.")
        targets: dict[str | None, _Target] = {
            key: _Target(score, family, replace(links, slice=slice_name(slicer, key)))
            for key, score in self.slices[slicer].items()
        }
        if name != EVERY and name not in targets:
            raise requirement.unknown("slice", listing(targets, 40))
        return targets if name == EVERY else {None: targets[name]}

    def _value(self, requirement: Requirement, target: _Target) -> float:
        """The figure that a requirement bounds: a score, a count, a change or an interval's end."""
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
        return _end(interval, requirement)

    def _change(self, requirement: Requirement, target: _Target) -> float:
        """A figure's change from the baseline, or an end of that change's interval."""
        headline, (score, family, links) = next(iter(self.modes.values())), target
        if headline.change is None:
            raise requirement.refusal(
                "needs a baseline", "Add --baseline FILE, with the JSON of an earlier report."
            )
        if requirement.parts != ("change",):
            is_tested = family is headline and (score is family or links.label is not None)
            if self.change_interval is None or requirement.base != "f1" or not is_tested:
                raise requirement.refusal(
                    "names a change that has no interval",
                    "spanwise compare gives one for the f1 of its first mode, and of each label.",
                )
            return _end(self.change_interval(links.label), requirement)
        if family.change is None or (requirement.base == "fbeta" and "fbeta" not in family.change):
            raise requirement.refusal(
                "names a figure that the baseline lacks",
                "Store a new baseline, with the options that are given here.",
            )
        return (score.change or {}).get(requirement.base, math.nan) if score else math.nan


def _end(interval: Interval, requirement: Requirement) -> float:
    return interval[1] if requirement.parts[-1] == "high" else interval[0]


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
            example = f"{printable(next(iter(means)))}.mean.{requirement.figure}"
            remedy = f"Name its field, as in {example}."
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
