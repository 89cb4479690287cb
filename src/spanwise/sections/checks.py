"""Holding scores against `--require`, and the examples behind each check."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from spanwise.align.scores import Interval, ModeScore, Score, TokenScore
from spanwise.core.text import listing, printable
from spanwise.modes.named import MODES
from spanwise.render.links import Link, ScoreLinks, slice_name
from spanwise.run.requirements import EVERY, Check, Requirement

if TYPE_CHECKING:
    from spanwise.sections.slices.means import SliceMean

_RATIOS = ("precision", "recall", "f1", "fbeta", "accuracy")
_COUNTS = ("gold", "predicted", "tp", "fp", "fn")
_OF_DETAILS = ("accuracy", "document_accuracy", "mention_recall")
FIGURES = (*_RATIOS, *_COUNTS)
_AVERAGES = ("macro", "weighted")
_INTERVALS = {"f1": "interval", "precision": "precision_interval", "recall": "recall_interval"}
_LOWERED = {"fp": "precision", "fn": "recall"}
_LISTED = 40
"""How many names a refusal offers."""


class _Target(NamedTuple):
    """A score that a requirement names, with the links to its examples."""

    score: Score | None
    """None for a label that was asked for and does not occur."""
    whole: Score
    """The score of all labels together, in that mode or of the tokens."""
    links: ScoreLinks


@dataclass(frozen=True)
class Figures:
    """All that a requirement may name. The first of `modes` is the headline.

    A requirement reads [MODE.][LABEL.]FIGURE, SLICER=SLICE.FIGURE or [SLICER.]mean.FIGURE.
    """

    modes: Mapping[str, ModeScore]
    tokens: TokenScore | None = None
    slices: Mapping[str, Mapping[str, Score]] = field(default_factory=dict)
    slice_means: Mapping[str, SliceMean] = field(default_factory=dict)
    labels_asked_for: Collection[str] = ()
    system: str | None = None
    """In a comparison, the run whose errors the figures open."""
    change_interval: Callable[[str | None], Interval] | None = None
    """In a comparison, that of the change in the headline's F1, for a label or for None."""
    change_link: Link | None = None
    """In a comparison, the examples that a change opens."""

    def check(self, requirement: Requirement) -> list[Check]:
        """Check a requirement: once, or for each label or slice that its `*` stands for."""
        mode, headline = next(iter(self.modes.items()))
        overall = ScoreLinks(mode, system=self.system)
        if names_mean(requirement, headline.by_label):
            check = check_mean(requirement, self.slice_means)
            return [replace(check, _link=self._link(requirement, overall))]
        checks, is_ratio = [], requirement.base not in _COUNTS
        for name, target in self._targets(requirement, overall).items():
            value = self._value(requirement, target)
            # Where gold has nothing, recall is undefined through no fault of the predictions.
            has_gold = target.score is not None and target.score.gold > 0
            if name is not None and math.isnan(value) and not has_gold:
                continue
            named = requirement if name is None else requirement.naming(name)
            link = self._link(requirement, target.links)
            checks.append(replace(named.check(value, is_ratio), _link=link))
        return checks or [requirement.check(math.nan, is_ratio)]

    def _link(self, requirement: Requirement, links: ScoreLinks) -> Link:
        """The link to the examples behind the figure that a requirement names."""
        figure = requirement.base
        if self.change_link and "change" in requirement.parts:
            return self.change_link.where(label=links.label)
        if figure in ("gold", "tp"):
            return links.gold
        if figure == "predicted":
            return links.predicted
        return links.lowering(_LOWERED.get(figure, figure))

    def _targets(self, requirement: Requirement, links: ScoreLinks) -> dict[str | None, _Target]:
        """Find the scores that a requirement names, or refuse it.

        One score has the key None. Those that a `*` stands for are under their own names.
        """
        wholes: dict[str, ModeScore | TokenScore] = {**self.modes}
        wholes |= {"tokens": self.tokens} if self.tokens else {}
        whole, scope = wholes[links.mode], requirement.scope
        prefix, _, rest = scope.partition(".")
        if prefix in wholes and scope not in whole.by_label:  # A label may have a dot in it.
            whole, scope = wholes[prefix], rest
            links = replace(links, mode="strict" if prefix == "tokens" else prefix)

        def of_label(label: str) -> _Target:
            return _Target(whole.by_label.get(label), whole, replace(links, label=label))

        if scope == EVERY:
            return {label: of_label(label) for label in whole.by_label}
        if scope in whole.by_label or scope in self.labels_asked_for:
            return {None: of_label(scope)}
        if scope in ("", "micro"):
            return {None: _Target(whole, whole, links)}
        if scope in _AVERAGES and isinstance(whole, ModeScore):
            return {None: _Target(getattr(whole, scope), whole, links)}
        if "=" in scope:
            return self._slices(requirement, whole, links)
        if prefix in MODES and prefix not in self.modes:
            # The headline is named too, or the new mode would take its place.
            remedy = f"Add --mode {links.mode} --mode {prefix}."
            if "strict" not in self.modes:
                remedy = f"The values have no place in a text. Choose from {listing(self.modes)}."
            raise requirement.refusal("names a mode that is not scored", remedy)
        raise requirement.unknown("label", listing([*whole.by_label, *_AVERAGES, *wholes], _LISTED))

    def _slices(
        self, requirement: Requirement, whole: Score, links: ScoreLinks
    ) -> dict[str | None, _Target]:
        """Find the slices that a requirement names, with the same keys as `_targets`."""
        wanted, _, name = requirement.scope.partition("=")
        short = {key.removeprefix("meta."): key for key in self.slices}
        slicer = wanted if wanted in self.slices else short.get(wanted.removeprefix("meta."))
        if slicer is None:
            flag = "--train FILE" if wanted in ("training", "ambiguity") else f"--by {wanted}"
            raise requirement.refusal("names a slice that is not scored", f"Add {printable(flag)}.")
        targets: dict[str | None, _Target] = {
            key: _Target(score, whole, replace(links, slice=slice_name(slicer, key)))
            for key, score in self.slices[slicer].items()
        }
        if name != EVERY and name not in targets:
            raise requirement.unknown("slice", listing(targets, _LISTED))
        return targets if name == EVERY else {None: targets[name]}

    def _value(self, requirement: Requirement, target: _Target) -> float:
        """Look up what a requirement bounds: a ratio, a count, a change or an interval's end."""
        score, figure, parts = target.score, requirement.base, requirement.parts
        if figure == "fbeta" and target.whole.fbeta is None:
            raise requirement.refusal("needs a beta", "Add --beta.")
        detail = getattr(score, "detail", None)
        of_detail = [name for name in _OF_DETAILS if hasattr(detail, name)]
        if figure in of_detail and not parts:
            return getattr(detail, figure)
        of_score = [x for x in FIGURES if getattr(score or target.whole, x, None) is not None]
        if figure not in of_score:
            raise requirement.unknown("figure", listing(of_score + of_detail, _LISTED))
        if "change" in parts:
            return self._change(requirement, target)
        if score is None:  # The label does not occur.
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
        """Look up a figure's change from the baseline, or an end of that change's interval."""
        headline, figure = next(iter(self.modes.values())), requirement.base
        score, whole, links = target
        if headline.change is None:
            raise requirement.refusal(
                "needs a baseline", "Add --baseline FILE, with the JSON of an earlier report."
            )
        names_an_end = requirement.parts != ("change",)
        if names_an_end:
            is_total_or_label = score is whole or links.label is not None
            is_tested = figure == "f1" and whole is headline and is_total_or_label
            if self.change_interval is None or not is_tested:
                raise requirement.refusal(
                    "names a change that has no interval",
                    "spanwise compare gives one for the f1 of its first mode, and of each label.",
                )
            return _end(self.change_interval(links.label), requirement)
        if whole.change is None or (figure == "fbeta" and "fbeta" not in whole.change):
            raise requirement.refusal(
                "names a figure that the baseline lacks",
                "Store a new baseline, with the options that are given here.",
            )
        changes = score.change if score and score.change else {}
        return changes.get(figure, math.nan)


def _end(interval: Interval, requirement: Requirement) -> float:
    """The end of an interval that a requirement names, with its ".low" or ".high"."""
    low, high = interval
    return high if requirement.parts[-1] == "high" else low


def names_mean(requirement: Requirement, labels: Collection[str]) -> bool:
    """Whether a requirement is on the mean of a field's slices, and not on a label of that name."""
    scope = requirement.scope
    return scope.rpartition(".")[2] == "mean" and "=" not in scope and scope not in labels


def check_mean(requirement: Requirement, means: Mapping[str, SliceMean]) -> Check:
    """Hold a `SliceMean` against a requirement. A lone field need not be named."""
    wanted = requirement.scope.removesuffix("mean").removesuffix(".").removeprefix("meta.")
    named = [mean for name, mean in means.items() if wanted in ("", name.removeprefix("meta."))]
    if len(named) != 1:
        remedy = f"Add --by {printable(wanted) or 'FIELD'}, with a field of the documents."
        if named:
            example = f"{printable(next(iter(means)))}.mean.{requirement.figure}"
            remedy = f"Name its field, as in {example}."
        raise requirement.refusal("names no one mean of slices", remedy)
    figures = _figures_of_mean(named[0])
    if requirement.figure not in figures:
        raise requirement.unknown("figure", listing(figures, _LISTED))
    return requirement.check(figures[requirement.figure])


def _figures_of_mean(mean: SliceMean) -> dict[str, float]:
    """A mean's figures under the names that a requirement gives them, such as "gap.high"."""
    name, change = mean.figure, mean.change or {}
    figures = {name: mean.value}
    figures[f"{name}.low"], figures[f"{name}.high"] = mean.interval
    figures["gap"] = mean.gap
    figures["gap.low"], figures["gap.high"] = mean.gap_interval
    for key, value in change.items():
        figures[f"{name}.change" if key == name else f"{name}.change.{key}"] = value
    return figures
