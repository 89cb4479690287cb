"""What runs on the executors: Arrow batches in, one small result for each partition out."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.adding import Additive, former
from spanwise.core.arrays import Ints, run_starts
from spanwise.core.choices import SIDES
from spanwise.core.corpus import Corpus, Side
from spanwise.core.edition import with_edition
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options, ReadOptions
from spanwise.core.text import listing
from spanwise.formats.offsets import settle_offsets
from spanwise.formats.records.parquet import pc, read_arrow
from spanwise.formats.tables.parquet import pa
from spanwise.prepare.labels import map_labels
from spanwise.prepare.matching import NOBODY
from spanwise.prepare.pairing import Pairing, pair_documents
from spanwise.prepare.units import as_text
from spanwise.run.display import private_errors
from spanwise.run.measure import UNNAMED, Batch, Fold, Measure
from spanwise.tags.detect import Evidence
from spanwise.tags.schemes import scheme_named


@dataclass(frozen=True)
class Reading:
    """How to read one side, and what the survey of all partitions settled about it."""

    column: str
    options: ReadOptions
    metadata: Mapping[bytes, bytes]
    scheme: str | None = None
    blank: Corpus | None = None
    """No documents, in this side's unit: what a batch without any of its rows stands for."""


@dataclass(frozen=True)
class Job:
    measure: Measure[Any, Any]
    readings: Sequence[Reading]
    in_characters: bool = False

    @property
    def schemes(self) -> tuple[str | None, ...]:
        return tuple(reading.scheme for reading in self.readings)

    def surveyed(self, surveys: Sequence[Survey]) -> Job:
        """The job with each side's scheme and labels settled by these surveys."""
        schemes: list[Any] = []
        for side, reading, survey in zip(SIDES, self.readings, surveys, strict=True):
            stated, evidence = reading.options.scheme, survey.evidence
            scheme = scheme_named(stated) if stated else evidence.best(*schemes)
            if scheme is None:
                cause = (
                    f"the {side} tags mix several schemes ({listing(sorted(evidence.prefixes))})"
                )
                raise InputError(cause, "Write them all in one.")
            schemes.append(scheme if stated or evidence else None)
        chosen = schemes[0] or schemes[1], schemes[1] or schemes[0]
        gold, pred = (
            replace(reading, scheme=scheme and scheme.name, blank=survey.blank)
            for reading, survey, scheme in zip(self.readings, surveys, chosen, strict=True)
        )
        labels = {side: survey.labels for side, survey in zip(SIDES, surveys, strict=True)}
        plan = self.measure.plan.knowing_labels(labels)
        options = replace(plan.options, label_set=tuple(surveys[0].labels_as_read))
        measure = self.measure.under(replace(plan, options=options))
        return replace(self, measure=measure, readings=(gold, pred))


@dataclass
class Survey(Additive, blank=former):
    """What has to be known of a whole side before any part of it is scored."""

    evidence: Evidence = field(default_factory=Evidence)
    labels: Counter[str] = field(default_factory=Counter)
    blank: Corpus | None = None
    labels_as_read: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, corpus: Corpus, side: Side, docs: list[Ints], options: Options) -> Survey:
        """Survey some of a side's documents, of which those in `docs` are scored."""
        scored, blank = corpus.take(np.concatenate(docs)), corpus.take(np.zeros(0, np.int64))
        if blank.tokens is not None and blank.has_words:  # Words may hold on to a file's bytes.
            blank = replace(blank, tokens=replace(blank.tokens, words=[]))
        return cls(
            Evidence.of(scored),
            Counter(map_labels(scored, options, side).spans.label_counts()),
            replace(blank, notices=()) if len(corpus) else None,
            Counter(corpus.spans.label_counts()),
        )


@dataclass
class Part:
    """A partition's result. Positions let the driver put things in the input's own order."""

    first: float = np.inf
    surveys: list[Survey] = field(default_factory=lambda: [Survey(), Survey()])
    folds: dict[str, Fold[Any]] = field(default_factory=dict)
    """By unit, which differs between batches if only some are tokenised alike."""
    examples: dict[tuple[str, str], tuple[int, str]] = field(default_factory=dict)
    """For each kind of notice, the position of its first example, and that example."""
    error: InputError | None = None
    assumed: tuple[str | None, ...] | None = None
    """The schemes that `survey_and_tally` has tallied in."""
    is_tallied: bool = True
    """False once it has given up, so that the rows have to be tallied in a second pass."""


class Rows(NamedTuple):
    """Some rows as both sides' documents, and the position of the first in the input."""

    gold: Corpus
    pred: Corpus
    pairing: Pairing
    position: int


Step = Callable[[Job, Part, Rows], None]


def run(job: Job, step: Step, batches: Iterable[Any]) -> Iterator[Any]:
    """Take one partition's batches through a step.

    Bad input goes back as a result: Spark would retry the task, and wrap the message.
    """
    part = Part()
    for table in _pieces(batches):
        position = pc.min(table["order"]).as_py()
        part.first = min(part.first, position)
        try:
            with private_errors(job.measure.plan.options):
                step(job, part, _read_both(job, table, position))
        except InputError as error:
            part = Part(position, error=error)
            break
    yield pa.record_batch([pa.array([pickle.dumps(part)], pa.binary())], ["part"])


def survey_and_tally(job: Job, part: Part, rows: Rows) -> None:
    """Tally in the schemes that the partition's first rows show. They nearly always hold for all
    rows, and then the data need cross from the JVM only once."""
    options, (gold, pred, pairing, position) = job.measure.plan.options, rows
    part.surveys[0] += Survey.of(gold, "gold", [pairing.gold, pairing.gold_only], options)
    part.surveys[1] += Survey.of(pred, "pred", [pairing.pred, pairing.pred_only], options)
    needs_all_labels = options.rules or options.validate or pred.replies
    has_both_sides = len(gold) and len(pred)  # A side without rows needs its unit.
    if needs_all_labels or not part.is_tallied or not has_both_sides:
        part.is_tallied = False
        return
    try:
        part.assumed = part.assumed or job.surveyed(part.surveys).schemes
        gold, pred = replace(gold, scheme=part.assumed[0]), replace(pred, scheme=part.assumed[1])
        tally(job, part, Rows(gold, pred, pairing, position))
    except InputError:
        part.is_tallied = False  # The second pass raises it again, unless the guess was at fault.


def tally(job: Job, part: Part, rows: Rows) -> None:
    """Add the rows to the partition's fold."""
    gold = as_text(with_edition(rows.gold)) if job.in_characters else rows.gold
    batch = Batch(job.measure.plan, gold, {UNNAMED: rows.pred}, pairings={UNNAMED: rows.pairing})
    part.folds.setdefault(batch.paired().gold.unit, Fold()).add(job.measure, batch)
    for notice in (notice for each in batch.prepared for notice in each.notices):
        if rows.position < part.examples.get(notice.kind, (np.inf,))[0]:
            part.examples[notice.kind] = (rows.position, notice.example)


def _pieces(batches: Iterable[Any]) -> Iterator[Any]:
    """The batches, recut to hold runs of one file's rows in the input's order."""
    for rows in batches:
        table = pa.Table.from_batches([rows])
        files = pc.struct_field(table.column(0), "file").combine_chunks().fill_null("")
        cuts = run_starts(files.dictionary_encode().indices.to_numpy())
        cuts[1:] |= np.diff(table["order"].to_numpy()) < 0
        edges = [*np.flatnonzero(cuts).tolist(), len(table)]
        yield from (table[start:stop] for start, stop in pairwise(edges))


def _read_both(job: Job, table: Any, position: int) -> Rows:
    """Both sides of some rows, paired as the rows have them."""
    present = [table[each.column].is_valid().to_numpy() for each in job.readings]
    gold, pred = (
        _read(table[reading.column].combine_chunks().drop_null(), reading, side)
        for reading, side in zip(job.readings, SIDES, strict=True)
    )
    partner = np.where(present[1], np.cumsum(present[1]) - 1, NOBODY)[present[0]]
    pairing = pair_documents(gold, pred, job.measure.plan.options.unpaired, partner)
    return Rows(gold, pred, pairing, position)


def _read(placed: Any, reading: Reading, side: Side) -> Corpus:
    """One side's rows as a corpus. `placed` holds each row with its file and its index there."""
    if not len(placed) and reading.blank is not None:
        return replace(reading.blank, scheme=reading.scheme)
    rows, _, files, indices = placed.flatten()
    table = pa.Table.from_struct_array(rows).replace_schema_metadata(dict(reading.metadata))
    try:
        [[corpus]] = read_arrow([table], {side: reading.options})
    except InputError:
        # The batch does not know where its rows came from, so each is read again at its place.
        # The sound row before it shows the reader what the columns hold.
        for row in range(len(table)):
            before = min(row, 1)
            place = files[row].as_py(), indices[row].as_py() - before
            list(read_arrow([table[row - before : row + 1]], {side: reading.options}, *place))
        raise
    if len(corpus) != len(table):
        raise InputError(
            f"these {len(table):,} rows hold {len(corpus):,} documents, and Spark needs one a row",
            "Explode or filter the DataFrame first, or use spanwise.evaluate.",
        )
    names = None if files.null_count == len(files) else files.to_pylist()
    corpus = replace(
        corpus, positions=indices.to_numpy(), files=names, scheme=reading.scheme, side=side
    )
    return settle_offsets(corpus, reading.options.offsets)
