"""From the rows of any container to corpora: the first rows decide how all are read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import place, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.columns.reader import read_token_table
from spanwise.formats.columns.token_tables import has_token_rows
from spanwise.formats.detect.decide import decide
from spanwise.formats.detect.entities import Entities
from spanwise.formats.detect.profile import are_tags, is_tag
from spanwise.formats.detect.proposals import Proposal, Sample, of_later_sides, sampled
from spanwise.formats.detect.reading import Reading, with_settings
from spanwise.formats.detect.shapes import as_record, documents_in, looks_like_span
from spanwise.formats.offsets import correct_offsets
from spanwise.formats.opinions import SystemColumn, may_pool_systems, refuse_pooled_spans
from spanwise.formats.records import fast_path, labelstudio
from spanwise.formats.records.documents import read_documents
from spanwise.formats.records.replies.envelopes import as_reply_record, is_envelope
from spanwise.formats.records.replies.reading import names_entities, read_replies
from spanwise.formats.records.row_checks import check_rows, refuse_later_key
from spanwise.formats.records.rows import read_forms, read_span_rows
from spanwise.formats.records.spans import is_pipeline_output
from spanwise.formats.records.tag_names import features_beside, with_class_names
from spanwise.formats.source import Source
from spanwise.formats.tables.json_values import json_tables
from spanwise.formats.tables.table import Table, without_collection
from spanwise.formats.vocabulary import SPAN_OWNER_KEYS, SYSTEM_HEADER, VERSION_KEY, find_key, named

Sides = Mapping[Side, ReadOptions]
"""The options of the side to read, or of both if the input is to hold both."""
FastPath = Callable[[Table, Reading, int], Corpus]
"""Reads rows whose first document has this position, or raises `fast_path.UnusualError`."""

_MOST_IN_WRAPPER = 2_000
_LAYOUTS = {
    "documents": "a document a row",
    "spans": "a span a row",
    "tokens": "a token a row",
    "fields": "a document a row, and a field a column",
}


def read_sides(source: Source, sides: Sides) -> Iterator[Sequence[Corpus]]:
    """Each side's corpus for one chunk of a JSON file after another."""
    has_paths = any({"documents", "spans"} & {*each.paths} for each in sides.values())
    tables = json_tables(source, _is_nested if has_paths else _is_record)
    features = features_beside(source)
    return read_tables(tables, sides, "", features, before_whole=source.require_whole)


def read_table(
    table: Table, sides: Sides, features: Any = None, container: str = "table"
) -> Sequence[Corpus]:
    """Each side's corpus from a sheet, a data frame or a list. Offsets come back as given."""
    [corpora] = read_tables([table], sides, container, features)
    return table.described_sides(corpora)


def read_tables(
    tables: Iterable[Table],
    sides: Sides,
    container: str,
    features: Any = None,
    read_fast: FastPath = fast_path.read_columns,
    before_whole: Callable[[], None] = lambda: None,
) -> Iterator[Sequence[Corpus]]:
    """Each side's corpus for one table of an input after another. There is at least one table.

    `container` is "table", "parquet", or "" for JSON and lists, which have no columns. `features`
    describe a Hugging Face dataset. `before_whole` is called before all rows are held at once.
    """
    sample, tables = _with_sample(iter(tables), sides)
    decision = _decide(sample, sides, container, features)
    if decision.needs_all_rows:
        before_whole()
        tables = iter([_joined(list(tables))])
    positions, notices = [sample.first] * len(sides), decision.notices
    systems: dict[str, SystemColumn] = {}
    while True:
        with without_collection():
            corpora = next((decision.read(each, positions, read_fast) for each in tables), None)
        if corpora is None:
            return
        if may_pool_systems(sides):
            carried = corpora[-1].account.carried
            for key in (carried[at] for at in named(carried, SYSTEM_HEADER)):
                systems.setdefault(key, SystemColumn(key, sides)).check_documents(corpora[-1])
        yield [corpus.noting(*own) for corpus, own in zip(corpora, notices, strict=True)]
        positions = [at + len(corpus) for at, corpus in zip(positions, corpora, strict=True)]
        notices = [[] for _ in sides]


def options_of_sides(table: Table, sides: Sides) -> tuple[list[ReadOptions], Sequence[Notice]]:
    """Options that state how to read each side of these rows, and notices of what was decided."""
    decision = _decide(table, sides, "parquet")
    return [with_settings(x.options, x.stated) for x in decision.readings], decision.notices[0]


@without_collection()
def _with_sample(tables: Iterator[Table], sides: Sides) -> tuple[Table, Iterator[Table]]:
    """A sample of the first rows that any filter of the user's keeps, and all the tables again."""
    opening: list[Table] = []

    def rows() -> Iterator[Any]:
        for table in opening:
            yield from table.rows
        for table in tables:
            opening.append(table)
            yield from table.rows

    paths = dict.fromkeys(options.paths.get("documents", "") for options in sides.values())
    sample = []
    if all(path.startswith("[?") for path in paths):
        for path in paths:
            sample += sampled(row for row in rows() if documents_in(row, path))
    if not sample:
        sample = sampled(rows())
        sample += of_later_sides(sample, opening[-1].rows)
    return replace(opening[0], rows=sample), chain(iter(opening), tables)


def _joined(tables: Sequence[Table]) -> Table:
    rows = [row for table in tables for row in table.rows]
    return replace(tables[0], rows=rows, lines=[line for table in tables for line in table.lines])


@dataclass(frozen=True)
class _Decision:
    """How an input is read."""

    container: str
    regroup: Callable[[list[Any]], list[Any]] | None
    """Makes records of all the rows together, if these are no records by themselves."""
    has_envelopes: bool
    """Whether the rows are an API's responses, or the lines of its batch file."""
    keys: Collection[Any] = ()
    """Those of the records that the readings were decided on."""
    readings: Sequence[Reading] = ()
    notices: Sequence[Sequence[Notice]] = ()
    """For each side, what was decided about it."""

    @property
    def needs_all_rows(self) -> bool:
        """Whether a later row may belong to a document that has been read."""
        return bool(self.regroup) or any(each.dialect.joins_rows for each in self.readings)

    def records(self, table: Table) -> Table:
        """The rows as the records that readings apply to."""
        rows = list(table.rows)
        if self.regroup:
            rows = self.regroup(rows)
            return replace(table, rows=rows, lines=[table.lines[0]] * len(rows))
        if self.has_envelopes:
            rows = [as_reply_record(each) if type(each) is dict else each for each in rows]
        elif self.container and (names := labelstudio.as_exported(table.names)) != table.names:
            rows = [dict(zip(names, row.values(), strict=False)) for row in rows]
        return replace(table, rows=rows)

    def read(self, table: Table, positions: Sequence[int], read_fast: FastPath) -> list[Corpus]:
        """Each side's corpus, whose first document has that side's position."""
        placed = list(zip(self.readings, positions, strict=True))
        try:
            fast_path.require(not (self.needs_all_rows or self.has_envelopes))
            corpora: Sequence[Corpus] = [read_fast(table, *each) for each in placed]
        except fast_path.UnusualError:
            table, first = self.records(table), self.readings[0]
            if first.dialect.rows == "tokens":
                sides = {each.side: each.options for each in self.readings}
                corpora = read_token_table(_unwrapped(table, first), sides)
            elif first.dialect.rows == "tasks":
                corpora = labelstudio.read_sides(_unwrapped(table, first), self.readings)
            else:
                are_spans = all(each.dialect.rows == "spans" for each in self.readings)
                notices = check_rows(_unwrapped(table, first), self.readings) if are_spans else []
                own, *others = (_read(table, *each) for each in placed)
                corpora = [own.noting(*notices), *others]
        for corpus, reading in zip(corpora, self.readings, strict=True):
            refuse_later_key(table, corpus, reading, self.keys)
            # What we wrote ourselves has to open, whatever it holds.
            if (path := reading.dialect.paths.get("spans")) and VERSION_KEY not in self.keys:
                refuse_pooled_spans(corpus, reading.side, path)
        return list(map(self._described, corpora, self.readings))

    def _described(self, corpus: Corpus, reading: Reading) -> Corpus:
        """The corpus with what was decided about it."""
        rows = reading.dialect.rows
        keeps_format = rows in ("tasks", "fields") and self.container != "parquet"
        has_layout = rows in _LAYOUTS and (self.container == "table" or rows != "documents")
        return corpus.replaced(
            format=corpus.format if keeps_format else self.container or corpus.format,
            details={**corpus.details, "layout": _LAYOUTS[rows]} if has_layout else corpus.details,
            reading=reading.stated + corpus.reading,
            passed_over=reading.passed_over,
            idle=corpus.idle | reading.idle,
        )


def _read(table: Table, reading: Reading, position: int) -> Corpus:
    """One side's corpus from rows that are spans, forms or documents."""
    if reading.dialect.rows == "spans":
        return read_span_rows(_unwrapped(table, reading), reading)
    if reading.dialect.rows == "fields":
        return read_forms(_unwrapped(table, reading), reading)
    return read_documents(table, reading, position)


def _unwrapped(table: Table, reading: Reading) -> Table:
    """The rows inside a wrapper, where the reading has a path to them. All must be objects."""
    if path := reading.dialect.paths.get("documents"):
        found = (documents_in(value, path) for value in table.rows)
        table = Table.of(chain.from_iterable(found), file=table.file)
    for row, value in enumerate(table.rows):
        if not isinstance(value, Mapping):
            raise InputError(
                "this row is no object, as earlier ones are", "Remove it.", table.where(row)
            )
    return table


def _decide(sample: Table, sides: Sides, container: str, features: Any = None) -> _Decision:
    """Settle the readings from the input's first rows."""
    first = sample.rows[0] if sample.rows else None
    stated = {path for options in sides.values() for path in options.field or ()}
    has_paths = any({"spans", "documents"} & {*options.paths} for options in sides.values())
    decision = _Decision(
        container,
        regroup=None if container or has_paths else _regrouping(sample.rows),
        has_envelopes=any(_is_envelope_line(row, stated) for row in sample.rows[:100]),
    )
    rows = decision.records(sample).rows
    is_lone = len(sample) == 1 and not container and isinstance(first, Mapping)
    if is_lone and not isinstance(rows[0].get("text"), str):
        rows = [_beginning(rows[0])]

    def completed(reading: Reading) -> Reading:
        names = tuple(each for each in reading.stated if each.name == "tag_names")
        options = with_class_names(with_settings(reading.options, names), features, reading.dialect)
        return replace(reading, options=options, is_table=bool(container))

    def entities(proposal: Proposal, side: Side) -> Entities | None:
        """What a proposal gives for the sample, or None if the reader refuses it."""
        reading = Reading(proposal.dialect, side, sides[side], stated=proposal.choice(side))
        with suppress(InputError):
            corpus = _read(Table.of(rows, file=sample.file), completed(reading), 0)
            corpus = read_replies(corpus) if side == "pred" else corpus
            return Entities.of(correct_offsets(corpus, sides[side].offsets))._replace(places=())
        return None

    start = place(sample.file or "")
    first_row = sample.where(0) if sample.rows and (container or sample.lines[0]) else start
    with errors_at(first_row):
        sample_of = partial(
            Sample,
            [row if type(row) is dict else as_record(row) or {} for row in rows],
            is_reply=_is_reply,
            has_token_rows=lambda records, options: has_token_rows(Table.of(records), options),
            has_both=len(sides) == 2,
            is_sheet=container == "table" and sample.file is not None,
            is_lone=is_lone,
        )
        samples = [sample_of(options, side) for side, options in sides.items()]
        readings = decide(samples, entities)
    where = first_row if container else start
    notices = [[replace(x, example=x.example or where) for x in own] for own in _notices(readings)]
    keys = {*samples[0].keys}
    return replace(decision, keys=keys, readings=list(map(completed, readings)), notices=notices)


def _notices(readings: Sequence[Reading]) -> list[list[Notice]]:
    """Each side's notices. Gold's also say where the two sides were found, if that was a guess."""
    gold, pred, notices = readings[0], readings[-1], [[*each.notices] for each in readings]
    is_stated = all(each.options.tag_column or each.options.field for each in readings)
    is_from_tool = any(each.name == "input_format" for each in (*gold.stated, *pred.stated))
    if gold.name != pred.name and not (is_stated or is_from_tool):
        summary = f"Gold is read from {quote(gold.name)}, predictions from {quote(pred.name)}."
        notices[0].append(Notice("columns_read", 1, summary))
    return notices


def _beginning(value: Any, depth: int = 4) -> Any:
    """A wrapper with only the first of its documents, which are enough to judge it by."""
    if depth and type(value) is dict:
        return {key: _beginning(value[key], depth - 1) for key in islice(value, _MOST_IN_WRAPPER)}
    return value[:_MOST_IN_WRAPPER] if type(value) is list else value


def _regrouping(rows: Sequence[Any]) -> Callable[[list[Any]], list[Any]] | None:
    """How to make records of one document's spans, or of columns such as [y_true, y_pred]."""
    first: Any = rows[0] if rows else None
    if isinstance(first, Mapping):
        is_span = is_pipeline_output(first) and not find_key(first, SPAN_OWNER_KEYS)
    else:
        is_span = looks_like_span(first)
    if is_span:
        return lambda spans: [{"spans": spans}]
    if len(rows) == 2 and all(type(row) is list and len(row) == len(first) > 4 for row in rows):
        are_tags = (type(each) is list and all(map(is_tag, each)) for each in chain(*rows))
        return (lambda columns: [*map(list, zip(*columns, strict=True))]) if all(are_tags) else None
    return None


def _is_envelope_line(row: Any, stated: set[str]) -> bool:
    """Whether a row is a line of a batch file or a bare response, and `--field` says no other."""
    if type(row) is not dict or (record := as_reply_record(row)) is row:
        return False
    is_request = not row.get("error") or not {"custom_id", "key", "modelInput"}.isdisjoint(row)
    return is_request and stated <= {f"reply={key}" for key in record}


def _is_reply(value: Any, text: str | None) -> bool:
    return is_envelope(value) or (isinstance(value, str) and names_entities(value, text or value))


def _is_nested(item: Any) -> bool:
    return isinstance(item, (dict, list))


def _is_record(item: Any) -> bool:
    """Whether an array's item is a document, and not a span or a tag of one."""
    if isinstance(item, list) and item and all(isinstance(part, str) for part in item):
        return are_tags(item) or "O" in item[:-1]
    return _is_nested(item) and not looks_like_span(item)
