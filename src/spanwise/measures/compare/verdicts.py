"""What a comparison concludes of a pair: its verdict in words, and the checks of a build.

Checks hold the pair's second system against its first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from spanwise.align.label_advice import f1_lost_to_labels, label_advice
from spanwise.align.scores import Interval
from spanwise.align.tally import Tally
from spanwise.core.choices import as_typed
from spanwise.core.json_values import plain
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.measures.compare.ranking import SystemPair
from spanwise.render.figures import between, counted, level, p_value, percent
from spanwise.run.requirements import Check, Requirement
from spanwise.sections.baseline import with_change, with_changes
from spanwise.sections.checks import Figures
from spanwise.stats.differences import Difference
from spanwise.stats.significance import is_significant

NOT_RECIPES = "not of their recipes; --runs compares those."
_LEAST_LOSS = 0.01
# The drops that a suggested check tolerates. The first that would have caught this one is shown.
_TOLERANCES = (0.02, 0.01, 0.001)


def leading(pair: SystemPair, test: SystemPair | Difference) -> tuple[str, str, Difference]:
    """The system that is ahead in one of a pair's tests, the other, and the former's lead."""
    low, high = test.interval
    if test.difference > 0:
        return pair.b, pair.a, Difference(test.difference, (low, high), test.p, test.p_adjusted)
    # Unlike negating, subtracting from 0 never gives -0.
    lead = Difference(0 - test.difference, (0 - high, 0 - low), test.p, test.p_adjusted)
    return pair.a, pair.b, lead


def verdict(pair: SystemPair) -> str:
    """Which of two systems is better, by how much and how surely, as a sentence."""
    if reason := labels_decide(pair):
        return reason
    if math.isnan(pair.difference):
        return f"{pair.a} and {pair.b} cannot be compared: an F1 is undefined."
    if pair.difference == 0:
        return f"{pair.a} and {pair.b} have the same F1 ({_evidence(pair)})."
    ahead, behind, lead = leading(pair, pair)
    sure = f"{level(pair._ranking.options.confidence)} interval {between(lead.interval, True)}; "
    if math.isnan(lead.interval[0]):
        sure = ""
    figures = f"{percent(lead.difference)} F1 points ({sure}{_evidence(pair)})"
    if pair.significant:
        return f"{ahead} is significantly better than {behind}, by {figures}."
    return f"{ahead} leads {behind} by {figures}: not significant, so it may be chance."


def labels_decide(pair: SystemPair) -> str:
    """Why there is no verdict, if labels that are unlike gold's make most of the difference."""
    ranking, (ahead, behind, lead) = pair._ranking, leading(pair, pair)
    tallies = {name: ranking.tallies[ranking.runs[name][0]] for name in (behind, ahead)}
    losses = {name: _lost_to_labels(tally) for name, tally in tallies.items()}
    name = max(losses, key=lambda name: losses[name].points)
    loss, cause = losses[name]
    gap = losses[behind].points - losses[ahead].points if pair.difference else loss
    makes_most_of_lead = gap > max(lead.difference / 2, _LEAST_LOSS)
    if not (ranking.mode.uses_labels and makes_most_of_lead):
        return ""
    return (
        f"No verdict: the labels decide this. {name} loses about {percent(loss, 0)} F1 points "
        f"{cause}. {label_advice(tallies[name])} For personal data, spanwise pii ranks detectors "
        "whatever their labels."
    )


class _Loss(NamedTuple):
    points: float
    cause: str


def _lost_to_labels(tally: Tally) -> _Loss:
    """The strict F1 that a system loses by having another set of labels than gold, and how."""
    gold = [(cell.gold, count) for cell, count in tally.cells.items() if cell.gold]
    pred = [(cell.predicted, count) for cell, count in tally.cells.items() if cell.predicted]
    used = {label for label, _ in pred}
    if len(used) == 1 and used <= {label for label, _ in gold}:
        spans = sum(count for _, count in (*gold, *pred))
        return _Loss(2 * tally.outcomes()["label"] / spans, "by giving all its spans one label")
    return _Loss(f1_lost_to_labels(tally), "to labels that gold never uses")


def scope_of_verdict(pair: SystemPair) -> str:
    """What the verdict speaks of and, with runs, what would make it surer."""
    if math.isnan(pair.difference):
        return ""
    if pair.limited_by is None:
        return f"This speaks of these two models, {NOT_RECIPES}"
    other = "documents" if pair.limited_by == "runs" else "runs"
    said = [f"The {pair.limited_by} limit the certainty more than the {other} do."]
    if pair.more_runs_needed:
        more = counted(pair.more_runs_needed, "more run")
        said.append(f"About {more} of each would settle a difference of this size.")
    elif pair.more_runs_needed is None and pair.difference:
        said.append("No number of runs would settle a difference this small on these documents.")
    for single, several in ((pair.a, pair.b), (pair.b, pair.a)):
        if len(pair._ranking.runs[single]) == 1:
            said.append(f"{single} has one run, so it is taken to vary as {several} does.")
    return " ".join(said)


def _evidence(pair: SystemPair) -> str:
    """The pair's p-value in words, such as "adjusted p = 0.012"."""
    shown = p_value(pair.p_adjusted)
    stated = f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"
    return stated if pair.p_adjusted == pair.p else f"adjusted {stated}"


def check_system(requirement: Requirement, pair: SystemPair) -> list[Check]:
    """Hold the second system against a `--require`, with the first as its baseline."""
    ranking = pair._ranking
    before, after = ranking.systems[pair.a], ranking.systems[pair.b]
    old = {mode.name: ranking.score(pair.a, mode) for mode in ranking.modes}
    new = {mode.name: ranking.score(pair.b, mode) for mode in ranking.modes}
    slices = {}
    for field, scores in after.slices.items():
        stored = plain(before.slices[field])
        slices[field] = {name: with_change(scores[name], stored.get(name, {})) for name in scores}
    means = {}
    for field, test in pair.slice_means.items():
        change = {"f1": test.difference, "low": test.interval[0], "high": test.interval[1]}
        means[field] = replace(after.slice_means[field], change=change)

    def change_interval(label: str | None) -> Interval:
        test = pair if label is None else pair.by_label.get(label)
        return test.interval if test else (math.nan, math.nan)

    figures = Figures(
        with_changes({**new, ranking.mode.name: after.score}, plain(old)),
        slices=slices,
        slice_means=means,
        labels_asked_for=ranking.options.labels or (),
        system=ranking.middle_runs[pair.b],
        change_interval=change_interval,
        change_link=pair._link,
    )
    return [replace(check, system=pair.b) for check in figures.check(requirement)]


def regression_check(pair: SystemPair) -> Check:
    """The check of `--fail-on-regression`. A difference that is undefined fails too."""
    mode, fault = pair._ranking.mode.name, ""
    if math.isnan(pair.difference):
        fault = f"{pair.b} cannot be checked against {pair.a}: a {mode} F1 is undefined"
    elif pair.better == pair.a:
        gap = f"{percent(-pair.difference)} points of {mode} F1"
        fault = f"regression: {pair.b} is {gap} below {pair.a} ({_evidence(pair)})"
    name = f"no regression from {pair.a}"
    return Check(name, pair.difference, not fault, pair.b, fault, pair._link)


def label_regressions(pair: SystemPair) -> Iterator[Notice]:
    """Warnings of the labels on which the second system is significantly worse."""
    before, after = (pair._ranking.by_label.scores[name] for name in (pair.a, pair.b))
    confidence = pair._ranking.options.confidence
    for label, test in pair.by_label.items():
        if test.difference < 0 and is_significant(test.p_adjusted, confidence):
            allowed = next((-drop for drop in _TOLERANCES if -test.difference > 1.01 * drop), 0)
            yield Notice(
                "label_regression",
                1,
                f"{printable(pair.b)} is significantly worse than {printable(pair.a)} on "
                f"{how_many('label')}: {printable(label)} falls from F1 "
                f"{percent(before[label].f1)} to {percent(after[label].f1)}.",
                "--fail-on-regression goes by the overall F1. To fail on this too, add "
                + as_typed(["--require", f"{label}.f1.change>={allowed:g}"]),
                level="warning",
            )
