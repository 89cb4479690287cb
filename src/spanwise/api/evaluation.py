"""`evaluate` and `read`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spanwise.api.report import Origin, Report
from spanwise.api.summary import Plan
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.options import READ_OPTIONS, Options
from spanwise.formats.load import is_path, load
from spanwise.prepare.pairing import without_excluded


def evaluate(
    gold: Any,
    pred: Any = None,
    *,
    intervals: bool = False,
    by: Any = None,
    train: Any = None,
    require: str | Sequence[str] | None = None,
    jobs: int = 1,
    in_memory: bool = False,
    **options: Any,
) -> Report:
    """Score predictions against gold.

    Each side is a path, a list of tag sequences, a list of span records, a `Corpus`, or any other
    object that `read` takes. Leave out `pred` for a file that holds both sides.

    `by` slices the scores by a field or a function, or by several; `train` slices them by what the
    training data held. `require` takes checks such as "PER.recall>=0.95", whose verdicts are in
    `report.checks`. Large files are streamed unless `in_memory` is set, and a folder's shards go to
    `jobs` processes. `options` are the command line's shared options: `labels`, `label_map`,
    `scheme`, `repair`, `mode` and the rest.
    """
    plan = Plan.of(options, by, train, require)
    paths = plan.pipeline.paths(gold, pred, train)
    report = None
    if not in_memory and is_path(gold) and (pred is None or is_path(pred)):
        from spanwise.api.streaming import stream_if_large

        report = stream_if_large(plan, gold, pred, paths, intervals, jobs)
    if report is None:
        report = _evaluate_whole(plan, *plan.pipeline.load(gold, pred), paths, intervals)
    return report.with_intervals() if intervals else report


def _evaluate_whole(
    plan: Plan, gold: Corpus, pred: Corpus, paths: tuple[object, ...], intervals: bool
) -> Report:
    options, rules = plan.pipeline.options, None
    if options.rules or options.validate:
        from spanwise.api.rules import compare_rules

        rules = compare_rules(plan.pipeline, gold, pred)
    alignment = rules._alignment if rules and options.rules else plan.pipeline.align(gold, pred)
    report = Report(plan, plan.summarise(alignment, intervals), Origin(paths, alignment))
    report.rules = rules
    return report


def read(source: Any, *, side: str = "gold", **options: Any) -> Corpus:
    """Read a file, a folder or a Python object as a corpus. The format is detected.

    `options` are those that describe one input: `input_format`, `tag_column`, `offsets` and so on.
    `side="pred"` takes the predictions from an export that also holds annotations.
    """
    if misplaced := sorted(set(options) - set(READ_OPTIONS)):
        raise TypeError(f"read takes {', '.join(READ_OPTIONS)}, but not {misplaced[0]}")
    if side not in ("gold", "pred"):
        raise InputError(f"there is no side {side!r}", "Choose gold or pred.")
    reading = Options.of(**options).gold
    whole = load(source, reading, "gold" if side == "gold" else "pred")
    whole = replace(whole, scheme=reading.scheme) if reading.scheme else whole
    corpus = without_excluded(whole)
    if corpus is not whole:
        object.__setattr__(corpus, "with_rejected", whole)
    return corpus
