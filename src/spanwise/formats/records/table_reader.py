"""From the rows of any container to corpora: the first rows decide how all are read."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import place, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.columns.reader import read_token_table
from spanwise.formats.columns.token_tables import has_token_rows
from spanwise.formats.detect.choose import Reading, decide
from spanwise.formats.detect.decide import Entities, with_settings
from spanwise.formats.detect.proposals import Proposal, Sample, is_enough, sampled
from spanwise.formats.detect.shapes import as_record, documents_in, looks_like_span
from spanwise.formats.offsets import correct_offsets
from spanwise.formats.records import fast_path, labelstudio
from spanwise.formats.records.documents import read_documents
from spanwise.formats.records.forms import read_forms
from spanwise.formats.records.pipeline import is_pipeline_output
from spanwise.formats.records.replies.envelopes import as_reply_record, is_envelope
from spanwise.formats.records.replies.reading import names_entities, read_replies
from spanwise.formats.records.span_rows import read_span_rows
from spanwise.formats.records.tag_names import with_class_names
from spanwise.formats.tables.table import Table

_MOST_IN_WRAPPER = 2_000

Sides = Mapping[Side, ReadOptions]
"""The options of the side to read, or of both if the input is to hold both."""


def read_table(table: Table, sides: Sides, features: Any = None) -> Sequence[Corpus]:
    """Each side's corpus from a sheet or a data frame. Offsets come back as given."""
    return table.described_sides(TableReader(sides, "table", features).read(table))


def options_of_sides(table: Table, sides: Sides) -> tuple[list[ReadOptions], Sequence[Notice]]:
    """Options that state how to read each side of these rows, and notices of what was decided."""
    reader = TableReader(sides, "parquet")
    reader.decide(table)
    stated = [with_settings(each.options, each.stated) for each in reader.readings]
    return stated, reader.notices(reader.readings[0], table)


class TableReader:
    """Takes the consecutive tables of one input, and gives each side's chunks as soon as it can.

    `format` names a container that has columns. `features` describe a Hugging Face dataset.
    """

    def __init__(
        self,
        sides: Sides,
        format: str = "",
        features: Any = None,
        first: int = 0,
        before_whole: Callable[[], None] = lambda: None,
    ) -> None:
        self.sides, self.format, self.features = sides, format, features
        self.readings: Sequence[Reading] = ()
        self._before_whole = before_whole
        self._waiting: list[Table] = []
        self._positions = dict.fromkeys(sides, first)
        self._plain_key: str | None = None
        self._is_bare = self._has_envelopes = self._is_one_document = self._has_begun = False

    def plain_keys(self) -> Sequence[str]:
        """The keys under which the fast path may read spans next, without changing the reading."""
        if len(self.sides) > 1 or self._waiting:
            return ()
        [options] = self.sides.values()
        keys = fast_path.keys_of_options(options)
        if self.readings:
            dialect = self.readings[0].dialect
            is_plain = fast_path.is_plain(dialect) and not self._needs_all
            return [key for key in keys if is_plain and key == dialect.paths.get("spans")]
        if "pred" in self.sides and keys and not options.field:
            keys = [*keys, fast_path.REPLY_KEY]
        return [self._plain_key] if self._plain_key else keys

    def follow(self, chunk: Corpus) -> Corpus:
        """Take into the sequence a chunk that the fast path read."""
        [(side, position)] = self._positions.items()
        self._plain_key, self._has_begun = chunk.details["entities"], True
        self._positions[side] += len(chunk)
        stated = choice(side, field=fast_path.field_of(self._plain_key))
        return replace(chunk, positions=chunk.positions + position, reading=stated)

    def read(self, table: Table) -> Sequence[Corpus]:
        """Each side's corpus, where these are all the rows."""
        [corpora] = [*self.add(table), *self.finish(table.file)]
        return corpora

    def add(self, table: Table, is_bare: bool = False) -> Iterator[Sequence[Corpus]]:
        """`is_bare` says that a whole array was taken as one row."""
        self._waiting.append(table)
        self._is_bare = is_bare
        if not self.readings:
            if not is_enough([*chain.from_iterable(each.rows for each in self._waiting)]):
                return
            self.decide(_joined(self._waiting))
        if not self._needs_all:
            yield from self._read_waiting()

    def finish(self, file: str | None) -> Iterator[Sequence[Corpus]]:
        if not (self._waiting or self._has_begun):
            self._waiting.append(Table.of([], file=file))
        if self._waiting and not self.readings:
            rows = _joined(self._waiting).rows
            is_lone = len(rows) == 1 and not (self._has_begun or self.format)
            if is_lone and self._is_bare and _lists_records(rows[0]):
                self._waiting, is_lone = [Table.of(rows[0], file=file)], False
            self.decide(_joined(self._waiting), is_lone)
        if self._waiting and self._needs_all:
            self._waiting = [_joined(self._waiting)]
        yield from self._read_waiting()

    @property
    def _needs_all(self) -> bool:
        """Whether a later row may belong to a document that has been read."""
        dialects = [each.dialect for each in self.readings]
        return self._is_one_document or any(
            x.rows != "documents" or {"same", "order"} & {*x.paths} for x in dialects
        )

    def decide(self, table: Table, is_lone: bool = False) -> None:
        """Settle the readings from the input's first rows. `is_lone` says that it has only one."""
        has_lines = table.rows and (self.format or table.lines[0])
        where = table.where(0) if has_lines else place(table.file or "")
        paths = {x for options in self.sides.values() for x in options.field or ()}
        first = table.rows[0] if table.rows else None
        is_stated = {x.partition("=")[0] for x in paths} & {"spans", "documents"}
        self._is_one_document = not (self.format or is_stated) and _is_of_one_document(first)
        self._has_envelopes = any(
            _is_envelope_line(row) and paths <= {f"reply={key}" for key in as_reply_record(row)}
            for row in table.rows[:100]
        )
        rows = table.rows if self._is_one_document else sampled(table.rows)
        rows = self._prepared(replace(table, rows=rows)).rows
        rows = [*map(_beginning, rows)] if is_lone and not _has_text(first) else rows
        read = partial(self._entities, Table.of(rows, file=table.file))
        with errors_at(where):
            records = [x if type(x) is dict else as_record(x) or {} for x in rows]
            is_sheet = self.format == "table" and table.file is not None
            facts = _is_reply, _has_token_rows, len(self.sides) == 2, is_sheet
            stated = {side: self._stated(options) for side, options in self.sides.items()}
            samples = {side: Sample(records, stated[side], side, *facts) for side in stated}
            readings = decide(samples, is_lone and isinstance(first, Mapping), read)
        self.readings = [self._completed(each) for each in readings]
        if self._needs_all:
            self._before_whole()

    def _stated(self, options: ReadOptions) -> ReadOptions:
        """Records after those that the fast path read have their spans under the same key."""
        key = self._plain_key
        return replace(options, field=(fast_path.field_of(key),)) if key else options

    def _completed(self, reading: Reading) -> Reading:
        named = tuple(each for each in reading.stated if each.name == "tag_names")
        options = with_class_names(
            with_settings(reading.options, named), self.features, reading.dialect.paths
        )
        return replace(reading, options=options, is_table=bool(self.format))

    def _prepared(self, table: Table) -> Table:
        rows = table.rows
        if self._is_one_document:
            return replace(table, rows=[{"spans": list(rows)}], lines=table.lines[:1])
        if self._has_envelopes:
            rows = [as_reply_record(each) if type(each) is dict else each for each in rows]
        elif self.format and rows:
            names = labelstudio.as_exported(list(rows[0]))
            if names != list(rows[0]):
                rows = [dict(zip(names, row.values(), strict=False)) for row in rows]
        return replace(table, rows=rows)

    def _entities(self, table: Table, proposal: Proposal, side: Side) -> Entities | None:
        """What a proposal gives for the sample."""
        options = self.sides[side]
        with suppress(InputError):
            reading = Reading(proposal.dialect, side, options, stated=proposal.choice(side))
            corpus = _read(table, self._completed(reading), 0)
            corpus = read_replies(corpus) if side == "pred" else corpus
            return Entities.of(correct_offsets(corpus, options.offsets))._replace(places=())
        return None

    def _read_waiting(self) -> Iterator[Sequence[Corpus]]:
        tables, self._waiting = self._waiting, []
        for table in map(self._prepared, tables):
            yield self.described(self._read_sides(table), table)

    def _read_sides(self, table: Table) -> Sequence[Corpus]:
        dialect = self.readings[0].dialect
        if dialect.rows == "tokens":
            return read_token_table(_inner(table, self.readings[0]), self.sides)
        if dialect.rows == "tasks":
            return labelstudio.read_sides(_inner(table, self.readings[0]), self.sides)
        return [_read(table, each, self._positions[each.side]) for each in self.readings]

    def described(self, corpora: Sequence[Corpus], table: Table) -> list[Corpus]:
        """Each side's next chunk, with what was decided about it."""
        found = []
        for corpus, reading in zip(corpora, self.readings, strict=True):
            dialect = reading.dialect
            notices = () if self._has_begun else self.notices(reading, table)
            is_own = dialect.rows in ("tasks", "fields") and self.format != "parquet"
            is_told = self.format == "table" or dialect.rows != "documents"
            layout = _LAYOUTS.get(dialect.rows) if is_told else None
            details = {"layout": layout} if layout else {}
            found.append(
                replace(
                    corpus.noting(*notices),
                    format=corpus.format if is_own else self.format or corpus.format,
                    details={**corpus.details, **details},
                    reading=reading.stated + corpus.reading,
                    passed_over=reading.passed_over,
                    idle=corpus.idle | reading.idle,
                )
            )
            self._positions[reading.side] += len(corpus)
        self._has_begun = True
        return found

    def notices(self, reading: Reading, table: Table) -> list[Notice]:
        """What was decided about a side, placed at the start of the table."""
        where = table.where(0) if self.format and table.rows else place(table.file or "")
        return [replace(each, example=each.example or where) for each in self._decided(reading)]

    def _decided(self, reading: Reading) -> Sequence[Notice]:
        gold, pred = self.readings[0], self.readings[-1]
        is_stated = all(x.options.tag_column or x.options.field for x in self.readings)
        is_tools = "input_format" in {each.name for each in (*gold.stated, *pred.stated)}
        if reading is pred or is_stated or is_tools or gold.name == pred.name:
            return reading.notices
        summary = f"Gold is read from {quote(gold.name)}, predictions from {quote(pred.name)}."
        return [*reading.notices, Notice("columns_read", 1, summary)]


_LAYOUTS = {
    "documents": "a document a row",
    "spans": "a span a row",
    "tokens": "a token a row",
    "fields": "a document a row, and a field a column",
}


@contextmanager
def _without_collection() -> Iterator[None]:
    """Rows make many objects and no cycles, and looking for those would add half to the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def _read(table: Table, reading: Reading, position: int) -> Corpus:
    if reading.dialect.rows == "spans":
        return read_span_rows(_inner(table, reading), reading)
    if reading.dialect.rows == "fields":
        return read_forms(_inner(table, reading), reading)
    return read_documents(table, reading, position)


def _inner(table: Table, reading: Reading) -> Table:
    """The rows inside a wrapper, where the reading has a path to them."""
    if path := reading.dialect.paths.get("documents"):
        found = (documents_in(value, path) for value in table.rows)
        table = Table.of(chain.from_iterable(found), file=table.file)
    for row, value in enumerate(table.rows):
        if not isinstance(value, Mapping):
            raise InputError(
                "this row is no object, as earlier ones are", "Remove it.", table.where(row)
            )
    return table


def _joined(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    rows = [row for table in tables for row in table.rows]
    lines = [line for table in tables for line in table.lines]
    return replace(tables[0], rows=rows, lines=lines)


def _beginning(value: Any, depth: int = 4) -> Any:
    """A wrapper with only the first of its documents, which are enough to judge it by."""
    if not depth or type(value) is not dict:
        is_long = type(value) is list and len(value) > _MOST_IN_WRAPPER
        return value[:_MOST_IN_WRAPPER] if is_long else value
    return {key: _beginning(value[key], depth - 1) for key in islice(value, _MOST_IN_WRAPPER)}


def _has_text(record: Any) -> bool:
    return isinstance(record, Mapping) and isinstance(record.get("text"), str)


def _is_of_one_document(first: Any) -> bool:
    """Whether the rows are the spans of a single document, as a pipeline returns them."""
    if not isinstance(first, Mapping):
        return looks_like_span(first)
    return is_pipeline_output(first) and not vocabulary.find_key(first, vocabulary.SPAN_OWNER_KEYS)


def _lists_records(items: list[Any]) -> bool:
    """Whether a file's only array has the documents, and is not itself one."""
    are_sequences = all(type(x) is list and len(x) > 3 and {*map(type, x)} == {str} for x in items)
    return are_sequences or all(isinstance(each, Mapping) for each in items)


def _is_envelope_line(row: Any) -> bool:
    """Whether a row is a line of a batch file, or a bare response."""
    return (
        type(row) is dict
        and (not row.get("error") or not {"custom_id", "key", "modelInput"}.isdisjoint(row))
        and as_reply_record(row) is not row
    )


def _is_reply(value: Any, text: str | None) -> bool:
    return is_envelope(value) or (isinstance(value, str) and names_entities(value, text or value))


def _has_token_rows(records: Sequence[Any], options: ReadOptions) -> bool:
    return has_token_rows(Table.of(records), options)
