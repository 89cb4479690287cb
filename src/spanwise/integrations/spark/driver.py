"""What runs on the driver: planning the passes, and adding up what comes back."""

from __future__ import annotations

import pickle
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
from spanwise.integrations.spark.pairing import pair_frames
from spanwise.run.measure import Documents, Fold, Measure, Outcome
from spanwise.run.result import with_reading

_UNKNOWN_PARTITIONS = 200


def run_on_frames(measure: Measure[Any, Outcome], gold: Frame, pred: Frame | None) -> Outcome:
    """Take the frames' rows through a measure.

    The measure's state must be a dataclass with a `tally`.
    """
    options = measure.plan.options
    for slicer in getattr(measure, "slicers", ()):
        if slicer.needs_whole_corpus:
            raise InputError(
                f"slicing by {slicer.name} needs the whole corpus at once, which executors lack",
                "Leave out Spark, or slice by a field that holds the bucket.",
            )
    if options.gold.annotator or options.pred.annotator:
        raise InputError("--annotator does not apply on Spark", "Filter the DataFrame instead.")
    if pred is not None and {"id", "documents"} & {*options.gold.paths, *options.pred.paths}:
        raise InputError(
            "Spark joins the two sides by their columns, before --field is read",
            'Give each document a row, and select its id as a column "id".',
        )
    if pred is None:
        first = gold.rows.limit(SAMPLE_ROWS).collect()
        sample = Table.of(
            (row[0]["row"].asDict(True) for row in first), file=next(iter(gold.files), None)
        )
        (of_gold, of_pred), notices = options_of_sides(
            sample, {"gold": options.gold, "pred": options.pred}
        )
        readings = (
            Reading("gold", of_gold, gold.metadata),
            Reading("gold", of_pred, gold.metadata),
        )
        rows, notices = gold.rows, [*[*notices] * (len(gold.files) or 1), *gold.notices]
    else:
        readings = (
            Reading("gold", options.gold, gold.metadata),
            Reading("pred", options.pred, pred.metadata),
        )
        rows, notices = pair_frames(gold, pred)
        notices += gold.notices + pred.notices
    for frame in filter(None, (gold, pred)):
        _refuse_several_opinions(frame)

    rows = _arranged(rows, gold, pred)
    job = Job(measure.for_partitions(max(1, _partitions(rows))), readings)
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
    total = _with_notices(_added_up(measure, parts), parts, notices)
    documents = Documents(measure.plan, take_pass=take_pass if total.documents else None)
    container = choice(None, input_format="parquet" if gold.files else None)
    return with_reading(total.finish(measure, documents), container + total.reading)


def _refuse_several_opinions(frame: Frame) -> None:
    who = frame.find(vocabulary.ANNOTATOR_KEYS)
    names = (vocabulary.ID_KEYS, vocabulary.TEXT_KEYS, vocabulary.WORD_KEYS)
    document = next((column for column in map(frame.find, names) if column is not None), None)
    if who is None or document is None:
        return
    opinions = frame.rows.groupBy(document).agg(sql.count_distinct(who).alias("opinions"))
    if not opinions.where("opinions > 1").isEmpty():
        raise InputError(
            "several annotators labelled the same document", "Filter the rows down to one of them."
        )


def _arranged(rows: Any, gold: Frame, pred: Frame | None) -> Any:
    """Rows in the input's order within each partition."""
    order = (
        gold.position if pred is None else sql.coalesce(gold.position, pred.position + gold.size)
    )
    rows = rows.withColumn("order", order)
    return rows if pred is None else rows.repartitionByRange("order").sortWithinPartitions("order")


def _partitions(rows: Any) -> int:
    """The number of partitions, or a guess under Spark Connect, which cannot tell."""
    return rows.rdd.getNumPartitions() if hasattr(rows, "_jdf") else _UNKNOWN_PARTITIONS


def _run(rows: Any, job: Job, step: executor.Step) -> list[Part]:
    results = rows.mapInArrow(partial(executor.run, job, step), "part binary").collect()
    parts: list[Part] = sorted((pickle.loads(row.part) for row in results), key=lambda p: p.first)
    for part in parts:
        if part.error is not None:
            raise part.error
    return parts


def _added_up(measure: Measure[Any, Any], parts: list[Part]) -> Fold[Any]:
    total: Fold[Any] = Fold()
    for fold in (fold for part in parts for fold in part.folds.values()):
        total.merge(measure, fold)
    return total


def _with_notices(total: Fold[Any], parts: list[Part], own_notices: list[Notice]) -> Fold[Any]:
    """Add the driver's notices, and give each other notice the example that comes first."""
    if total.state is not None:
        found = sorted(
            (each for part in parts for each in part.notices.values()), key=lambda n: -n[0]
        )
        earliest, tally = {notice.kind: notice.example for _, notice in found}, total.state.tally
        notices = [replace(each, example=earliest[each.kind]) for each in tally.notices]
        for notice in notices:
            if notice.code == "offsets_corrected":
                raise notice.as_error(
                    "Executors see only part of the data, so state it with --offsets."
                )
        total.state = replace(
            total.state, tally=replace(tally, notices=merge_notices(notices + own_notices))
        )
    return total
