"""What runs on the driver: planning the passes, and adding up what comes back."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from spanwise.core.choices import choice
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice, merge_notices
from spanwise.formats import vocabulary
from spanwise.formats.records.parquet import SAMPLE_ROWS
from spanwise.formats.records.table_reader import options_of_sides
from spanwise.formats.tables.table import Table
from spanwise.integrations.spark import executor
from spanwise.integrations.spark.executor import Job, Part, Reading, Survey
from spanwise.integrations.spark.frames import Frame, sql
from spanwise.integrations.spark.pairing import Join
from spanwise.run.measure import Documents, Fold, Measure, Outcome
from spanwise.run.result import with_reading

_USUAL_PARTITIONS = 200


def run_on_frames(measure: Measure[Any, Outcome], gold: Frame, pred: Frame | None) -> Outcome:
    """Take the frames' rows through a measure.

    The measure's state must be a dataclass with a `tally`.
    """
    options = measure.plan.options
    _refuse_unsupported(measure, [gold] if pred is None else [gold, pred])
    if pred is None:
        first = (row[0]["row"].asDict(True) for row in gold.rows.limit(SAMPLE_ROWS).collect())
        sample = Table.of(first, file=next(iter(gold.files), None))
        stated, decided = options_of_sides(sample, {"gold": options.gold, "pred": options.pred})
        readings = [Reading("gold", each, gold.metadata) for each in stated]
        notices = [*decided] * (len(gold.files) or 1) + [*gold.notices]
        rows = gold.rows.withColumn("order", gold.position)
    else:
        readings = [
            Reading(side.name, options.reading(side.name), side.metadata) for side in (gold, pred)
        ]
        rows, notices = Join(gold, pred).match()
        notices += gold.notices + pred.notices
        rows = rows.withColumn("order", sql.coalesce(gold.position, pred.position + gold.size))
        rows = rows.repartitionByRange("order").sortWithinPartitions("order")

    # Spark Connect cannot tell the number of partitions.
    partitions = rows.rdd.getNumPartitions() if hasattr(rows, "_jdf") else _USUAL_PARTITIONS
    job = Job(measure.for_partitions(max(1, partitions)), readings)
    parts = _run(rows, job, executor.survey_and_tally)
    job = job.surveyed([sum((part.surveys[side] for part in parts), Survey()) for side in (0, 1)])
    if not all(part.is_tallied and part.assumed in (None, job.schemes) for part in parts):
        parts = _run(rows, job, executor.tally)
    if len({unit for part in parts for unit, fold in part.folds.items() if fold.documents}) > 1:
        job = replace(job, in_characters=True)
        parts = _run(rows, job, executor.tally)
    if plan := _added_up(measure, parts).corrected_plan(job.measure):
        job = replace(job, measure=job.measure.under(plan))
        parts = _run(rows, job, executor.tally)

    def take_pass(other: Measure[Any, Any]) -> Fold[Any]:
        return _added_up(other, _run(rows, replace(job, measure=other), executor.tally))

    measure = measure.under(job.measure.plan)
    total = _added_up(measure, parts)
    if total.state is not None:
        tally = total.state.tally
        merged = merge_notices([*_with_first_examples(tally.notices, parts), *notices])
        total.state = replace(total.state, tally=replace(tally, notices=merged))
    documents = Documents(measure.plan, take_pass=take_pass if total.documents else None)
    container = choice(None, input_format="parquet" if gold.files else None)
    return with_reading(total.finish(measure, documents), container + total.reading)


def _refuse_unsupported(measure: Measure[Any, Any], frames: list[Frame]) -> None:
    """Stop at what needs all the documents in one place."""
    options = measure.plan.options
    for slicer in getattr(measure, "slicers", ()):
        if slicer.needs_whole_corpus:
            raise InputError(
                f"slicing by {slicer.name} needs the whole corpus at once, which executors lack",
                "Leave out Spark, or slice by a field that holds the bucket.",
            )
    if len(frames) > 1 and {"id", "documents"} & {*options.gold.paths, *options.pred.paths}:
        raise InputError(
            "Spark joins the two sides by their columns, before --field is read",
            'Give each document a row, and select its id as a column "id".',
        )
    if options.gold.annotator or options.pred.annotator or any(map(_has_several_opinions, frames)):
        raise InputError(
            "Spark cannot choose among several annotators of a document",
            "Filter the rows down to one of them, and leave out --annotator.",
        )


def _has_several_opinions(frame: Frame) -> bool:
    """Whether any document has rows by more than one annotator."""
    who = frame.find(vocabulary.ANNOTATOR_KEYS)
    names = (vocabulary.ID_KEYS, vocabulary.TEXT_KEYS, vocabulary.WORD_KEYS)
    document = next((column for column in map(frame.find, names) if column is not None), None)
    if who is None or document is None:
        return False
    opinions = frame.rows.groupBy(document).agg(sql.count_distinct(who).alias("opinions"))
    return not opinions.where("opinions > 1").isEmpty()


def _run(rows: Any, job: Job, step: executor.Step) -> list[Part]:
    """Run a step on every partition. Return their results in order, or raise the first error."""
    results = rows.mapInArrow(partial(executor.run, job, step), "part binary").collect()
    parts: list[Part] = sorted(
        (pickle.loads(row.part) for row in results), key=lambda part: part.first
    )
    for part in parts:
        if part.error is not None:
            raise part.error
    return parts


def _added_up(measure: Measure[Any, Any], parts: list[Part]) -> Fold[Any]:
    """Merge the partitions' folds, in order."""
    total: Fold[Any] = Fold()
    for fold in (fold for part in parts for fold in part.folds.values()):
        total.merge(measure, fold)
    return total


def _with_first_examples(notices: Iterable[Notice], parts: list[Part]) -> Iterator[Notice]:
    """Each notice with the example that comes first in the input. One of a guess is an error."""
    for notice in notices:
        _, example = min(
            part.examples[notice.kind] for part in parts if notice.kind in part.examples
        )
        notice = replace(notice, example=example)
        if notice.code == "offsets_corrected":
            raise notice.as_error(
                "Executors see only part of the data, so state it with --offsets."
            )
        yield notice
