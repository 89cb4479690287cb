"""Holding each system against `--require` and `--fail-on-regression`. The first is the baseline."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from spanwise.align.scores import Interval
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.text import printable
from spanwise.measures.compare.ranking import RankedSystem, SystemPair
from spanwise.measures.compare.runs import Difference
from spanwise.render.figures import percent
from spanwise.run.requirements import Check, Requirement
from spanwise.sections.baseline import with_change, with_changes
from spanwise.sections.checks import Figures
from spanwise.sections.slices.means import SliceMean
from spanwise.stats.significance import is_significant

# The drops that a suggested check tolerates. The first that would have caught this one is shown.
_TOLERANCES = (0.02, 0.01, 0.001)


def check_systems(
    requirement: Requirement,
    systems: Sequence[RankedSystem],
    against_first: Sequence[SystemPair],
    options: Options,
) -> list[Check]:
    checks = []
    for pair in against_first:
        before, after = pair._scored
        first, ranked = (next(x for x in systems if x.name == name) for name in (pair.a, pair.b))
        modes = {**after.modes, next(iter(after.modes)): ranked.score}
        figures = Figures(
            with_changes(modes, plain(before.modes)),
            slices={
                field: {
                    name: with_change(x, plain(first.slices[field].get(name, {})))
                    for name, x in own.items()
                }
                for field, own in ranked.slices.items()
            },
            slice_means={
                field: _with_test(x, pair.slice_means[field])
                for field, x in ranked.slice_means.items()
            },
            labels_asked_for=options.labels or (),
            change_interval=partial(_change_interval, pair),
        )
        checks += [replace(each, system=pair.b) for each in figures.check(requirement)]
    return checks


def _with_test(mean: SliceMean, test: Difference) -> SliceMean:
    low, high = test.interval
    return replace(mean, change={"f1": test.difference, "low": low, "high": high})


def regression_check(pair: SystemPair, mode: str) -> Check:
    """A difference that is undefined fails too."""
    from spanwise.measures.compare.blocks import regression

    has_failed = pair.better == pair.a or math.isnan(pair.difference)
    reason = regression(pair, mode) if has_failed else ""
    return Check(f"no regression from {pair.a}", pair.difference, not has_failed, pair.b, reason)


def label_regressions(pair: SystemPair, confidence: float) -> Iterator[Notice]:
    """Warnings of the labels on which the second system is significantly worse."""
    before, after = pair._scored
    for label, each in pair.by_label.items():
        if each.difference < 0 and is_significant(each.p_adjusted, confidence):
            allowed = next((-drop for drop in _TOLERANCES if -each.difference > 1.01 * drop), 0)
            yield Notice(
                "label_regression",
                1,
                f"Labels on which {printable(pair.b)} is significantly worse than "
                f"{printable(pair.a)} ({printable(label)}, from F1 "
                f"{percent(before.f1_of(label))} to {percent(after.f1_of(label))})",
                "--fail-on-regression goes by the overall F1. To fail on this too, add --require "
                + printable(shlex.quote(f"{label}.f1.change>={allowed:g}")),
                level="warning",
            )


def _change_interval(pair: SystemPair, label: str | None) -> Interval:
    if label is None:
        return pair.interval
    return pair.by_label[label].interval if label in pair.by_label else (math.nan, math.nan)
