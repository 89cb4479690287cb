"""Reading records that each hold one document, as a `Reading` says."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import run_starts
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Unit
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many, place, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED, common_axis
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.detect.dialects import ENTITY_PATHS, OWN
from spanwise.formats.detect.paths import Path, path_of, shows, step_to
from spanwise.formats.detect.profile import tags_in, words_in
from spanwise.formats.detect.reading import Reading
from spanwise.formats.detect.shapes import as_record, documents_in, holds_spans, items_of
from spanwise.formats.detect.tools import NEVER_ANNOTATED
from spanwise.formats.records import values
from spanwise.formats.records.replies.reading import Reply, read_replies
from spanwise.formats.records.spans import (
    SpanPaths,
    as_strings,
    merge_tokens,
    read_span,
    refuse_hidden_position,
)
from spanwise.formats.tables.cells import cell, is_missing, plain, structure
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import ANSWERS, OWN_KEYS, RELATION_KEYS, TOOL_KEYS, VERSION_KEY
from spanwise.tags.tagset import IGNORED

_RECORD_PARTS = ("id", "text", "tokens", "annotator", "unannotated")
_RECORDS_ARE = how_many("record is", "records are")
_NOTICES = {
    "entities_absent": f"For want of a list of entities, {_RECORDS_ARE} read as having none.",
    "unannotated_tasks": f"Annotated by nobody, {_RECORDS_ARE} left out.",
    "rejected_spans": f"Rejected or deleted, {how_many('span is', 'spans are')} left out.",
    "subwords_merged": f"Entities are joined from {how_many('tagged subword')}.",
}
_WARNINGS = ("entities_absent", "partly_read", "other_entities")
_FAILURE_KEYS = ("error", "Error", "ErrorCode", "errorCode", "__type", "exception")
_PAGE_KEYS = ("PaginationToken", "NextToken", "nextPageToken", "next_page_token")
_MOST_SHAPES = 1000

Record = Mapping[str, Any]


class Keys(NamedTuple):
    """What becomes of the keys of records that have the same ones."""

    parts: dict[str, Path]
    """Where the id, the text and the like are."""
    meta: Any
    """The key of the object of metadata, if there is one."""
    further: tuple[Any, ...]
    """Keys that join the metadata if they have single values."""
    unscored: tuple[Any, ...]
    """Keys that hold relations, a tool's own data, or entities that are not read."""
    used: tuple[Any, ...]
    may_fail: bool
    """Whether one of them can say that the request failed, or that its answer is incomplete."""

    def meta_and_unscored(
        self, record: Record, is_table: bool
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """A record's metadata, and its other parts by name.

        Of those, relations keep their value for `convert`. The rest are unread, and have None.
        """
        meta: dict[str, Any] = {}
        unscored: dict[str, Any] = {}
        for key in self.further:
            value = cell(record[key]) if is_table else plain(record[key])
            if isinstance(value, (list, Mapping)):
                if value and not str(key).startswith("_"):
                    unscored[str(key)] = None
            elif not is_missing(value):
                meta[str(key)] = value
        for key in self.unscored:
            if (value := cell(record[key])) not in (None, [], {}):
                unscored[str(key)] = structure(value) if key in RELATION_KEYS else None
        if self.meta is not None and (given := structure(cell(record[self.meta]))) is not None:
            meta |= given if isinstance(given, Mapping) else {self.meta: given}
        return meta, unscored

    def account(self, names: Sequence[Any], nested: Collection[str]) -> Account:
        """`nested` are the keys that have held lists or objects."""
        further = (key for key in self.further if key not in nested)
        relations = (key for key in RELATION_KEYS if key in names)
        return Account.of(self.used, (self.meta, *further, *relations), names)


def read_documents(table: Table, reading: Reading, position: int = 0) -> Corpus:
    """The documents in these rows. `position` is the number of those in earlier rows."""
    documents = _Documents(table, reading, position)
    path = reading.dialect.paths.get("documents")
    rows: Iterable[int] = range(len(table))
    if order := documents.paths.get("order"):
        rows = sorted(
            rows, key=lambda row: [(type(x).__name__, x) for x in order(table.rows[row]) or ()]
        )
    for row in rows:
        documents.row, value = row, table.rows[row]
        try:
            if path and isinstance(value, Mapping) and (used := {*path_of(path).roots} & {*value}):
                documents.builder.account |= Account.of(used, (), value)
            for each in documents_in(value, path) if path else [value]:
                documents.add(each if type(each) is dict else _record(each))
        except InputError as error:
            remedy = f"{error.remedy.wrapped} {reading.advice}".strip()
            where = error.where or documents.where()
            raise InputError(error.cause, remedy, where, error.choices) from None
    return documents.corpus()


def read_records(table: Table, reading: Reading) -> Corpus:
    """Rows that a reader has turned into records of span JSONL."""
    dialect = replace(OWN, name=reading.dialect.name, paths={"spans": "spans"})
    return read_documents(table, replace(reading, dialect=dialect))


def _provenance_of(record: Record) -> dict[str, str]:
    """What made the spans, if the record is marked as ours."""
    if record.get(VERSION_KEY) is None:
        return {}
    values.check_version(record[VERSION_KEY])
    if not isinstance(provenance := record.get("provenance") or {}, Mapping):
        raise InputError(f"the provenance is {values.describe(provenance)}", "Give an object.")
    return {str(key): str(value) for key, value in provenance.items()}


def _record(value: Any) -> Record:
    if (record := as_record(value)) is None:
        raise InputError(
            f"this record is {values.describe(plain(value))}",
            'Give each document as an object, such as {"text": ..., "spans": [...]}.',
        )
    return record


class _Documents:
    """The documents of one table, as they are collected."""

    def __init__(self, table: Table, reading: Reading, position: int) -> None:
        self.table, self.reading, self.position, self.row = table, reading, position, 0
        self.dialect = dialect = reading.dialect
        self.paths = {name: path_of(path) for name, path in dialect.paths.items()}
        self.holds = dialect.holds
        self.span_paths = SpanPaths(dialect)
        self.builder = CorpusBuilder(dialect.name, reading.options, table.file)
        self.unit: Unit | None = None
        self.shapes: dict[tuple[Any, ...], Keys] = {}
        self.nested: dict[Any, Any] = {}
        self.span_keys: dict[Any, Any] = {}
        self.same: dict[int, Any] = {}
        self.rows: list[int] = []
        self.provenance: dict[str, dict[str, None]] = {}
        self.has_numbers = False

    def where(self) -> str:
        """The place of the record that is being read, for a message."""
        table, row = self.table, self.row
        index = f"document index {self.position + len(self.builder)}"
        if self.reading.is_table:
            return table.where(row)
        line = table.lines[row]
        is_shared = "documents" in self.paths or (row and table.lines[row - 1] == line)
        where = place(table.file, line) if table.file else ""
        return where if line and not is_shared else f"{where}, {index}".removeprefix(", ")

    def note(self, code: str, summary: str = "", count: int = 1, advice: str = "") -> None:
        notice = Notice(code, count, summary or _NOTICES[code], advice, self.where())
        notice = replace(notice, level="warning") if code in _WARNINGS else notice
        self.builder.notices.append(notice)

    def add(self, record: Record) -> None:
        """Add a record as a document, or as one for each annotator if it holds several."""
        keys = self._keys_of(record)
        parts = {name: path(record) for name, path in keys.parts.items()}
        found = self.paths[self.holds](record) if self.holds else None
        if type(found) is not list and (self.holds != "reply" or found != ""):
            found = cell(found)
        for key, value in _provenance_of(record).items():
            self.provenance.setdefault(key, {})[value] = None
        for key in self.reading.reported:
            if cell(record.get(key)) not in (None, [], {}, "[]"):
                name = quote(self.reading.name)
                summary = f"{_RECORDS_ARE} read from {name}, and not from {quote(key)} beside it."
                self.note("other_entities", summary, advice="--tag-column names the key to read.")
        if why := self._checked(record) or (keys.may_fail and self._failure(record, found)):
            if self.reading.side == "gold":
                cause = f"this request failed ({quote(why)})"
                raise InputError(cause, "Send it again, or remove it.")
            self._add(record, keys, parts, None, reply=Reply.of({"error": why}))
        elif self.holds == "opinions" and found:
            for who, own, *_ in found:
                self._add(record, keys, parts | {"annotator": who}, own)
        elif (found is not None and self.holds != "opinions") or self.holds == "reply":
            self._add(record, keys, parts, found)
        else:
            self._add_without_entities(record, keys, parts)

    def _checked(self, record: Record) -> str | None:
        """Apply the dialect's checks. What comes back says why the record is a failed request."""
        for check in self.dialect.checks:
            if shows(record, check.marks, None):
                if check.remedy:
                    raise InputError(check.says, check.remedy)
                if check.fails:
                    return check.says
                self.note("partly_read", check.says)
        return None

    def _failure(self, record: Record, found: Any) -> Any:
        """Why a request failed or its answer is incomplete, which is never "no entities"."""
        if any(cell(record.get(key)) for key in _PAGE_KEYS):
            return "the answer goes on in another page"
        is_empty = found is None or (not found and self.reading.side == "pred")
        whys = (cell(record.get(key)) for key in _FAILURE_KEYS if is_empty)
        return next((why for why in whys if why and isinstance(why, (str, dict))), None)

    def _add_without_entities(self, record: Record, keys: Keys, parts: dict[str, Any]) -> None:
        """Add a record that lacks the key for entities, as its dialect says to."""
        absent = self.dialect.absent
        if absent == "left out":  # Pairing reports it.
            return
        if absent == "unannotated":
            self.note("unannotated_tasks")
        elif absent == "missing" and self.reading.side == "gold":
            text = parts.get("text")
            parts = parts | {"unannotated": [[0, len(text)]] if text else None}
        elif absent == "missing":  # Leaving out what a model never marked would hide its misses.
            self.note("entities_absent", NEVER_ANNOTATED)
        else:
            self._refuse_entities_elsewhere(record, keys, parts)
            words = [cell(parts[name]) for name in ("tokens", "text") if name in parts]
            if self.holds == "tags" and (any(words) or not words):  # An empty text needs none.
                raise InputError(
                    f"the column {quote(self.reading.name)} is null",
                    "Give a tag for each token, or leave the row out.",
                )
            if absent == "unknown":
                self.note("entities_absent")
        self._add(record, keys, parts, None, excluded=absent == "unannotated")

    def _refuse_entities_elsewhere(self, record: Record, keys: Keys, parts: Record) -> None:
        """Refuse a record that lacks its entities while another key may hold them."""
        roots = self.paths[self.holds].roots if self.holds else ()
        if any(root in record for root in roots):
            return
        is_unknown = self.dialect.absent == "unknown"
        for key in (*keys.further, *keys.unscored):
            value = plain(structure(record[key]))
            is_nested = is_unknown and isinstance(value, (list, dict)) and value
            if (is_nested or holds_spans(value)) and key not in TOOL_KEYS:
                cause = f"the entities seem to be under {quote(key)}"
                if roots:
                    cause += f", but in other records under {quote(self.reading.name)}"
                raise InputError(cause, "Give all records the same keys.")
        if is_unknown and parts.get("text") is None and parts.get("tokens") is None:
            raise InputError(
                "this record has no text, tokens or entities under the keys of earlier ones "
                f"(it has: {listing(map(quote, record)) or 'none'})",
                "Give all records the same keys, or leave out those that are no documents.",
                choices=[
                    choice(None, field=f"documents=[?{step_to(x)} != null]") for x in roots[:1]
                ],
            )

    def _add(
        self,
        record: Record,
        keys: Keys,
        parts: Record,
        found: Any,
        reply: Reply | None = None,
        excluded: bool = False,
    ) -> None:
        """Build one document from a record.

        `parts` holds its text, tokens, id and the like, and `found` its spans, tags or reply.
        """
        text = parts.get("text")
        if type(text) is not str and text is not None:
            text = values.string(cell(text), "the text")
        words = token_offsets = tags = None
        if parts.get("tokens") is not None:
            words, token_offsets = values.read_tokens(words_in(cell(parts["tokens"])), text)
        spans: Sequence[RawSpan] = ()
        if self.holds == "reply":
            reply = reply or Reply.of(found)
        elif self.holds == "tags" and reply is None:
            tags = self._tags(found)
            if words is None and text is not None and len(text.split()) == len(tags):
                words = text.split()
            text = None if words is None else text
        elif found is not None:
            spans = self._spans(found, record, text)
        if tags is not None or (text is None and words is not None):
            self._settle_unit("token")
        elif text is not None or spans:
            self._settle_unit("char")
        if "same" in self.paths and (same := self.paths["same"](record)) is not None:
            self.same[len(self.builder)] = same
        regions, annotator = cell(parts.get("unannotated")), parts.get("annotator")
        regions = values.stretches(structure(regions), "an unannotated part") if regions else ()
        is_rejected = type(answer := record.get("answer")) is str and answer in ANSWERS[1:]
        annotator = annotator if annotator is None else values.identifier(cell(annotator))
        meta, unscored = keys.meta_and_unscored(record, self.reading.is_table)
        self.nested |= unscored
        self.rows.append(self.row)
        self.builder.add(
            text,
            spans,
            words=words,
            token_offsets=token_offsets,
            tags=tags,
            unannotated=regions,
            id=values.identifier(cell(parts["id"])) if "id" in parts else None,
            meta=meta,
            line=self.table.lines[self.row],
            annotator=None if annotator is None else str(annotator),
            excluded=excluded or is_rejected,
            unscored=unscored,
            reply=reply,
        )

    def _tags(self, found: Any) -> list[Any]:
        """A record's tags as a list. If it has none, every word is O."""
        tags = [] if found is None else tags_in(found)
        if not isinstance(tags, list):
            raise InputError(
                f"{quote(self.reading.name)} is {values.describe(tags)}", "Give a list of tags."
            )
        if None in tags or (IGNORED in tags and str in map(type, tags)):
            # As an empty tag, a null stands for O where no tag is O.
            return ["" if tag is None else str(tag) if tag == IGNORED else tag for tag in tags]
        self.has_numbers |= bool(tags) and values.whole_number(tags[0]) is not None
        return tags

    def _spans(self, found: Any, record: Record, text: str | None) -> list[RawSpan]:
        """The spans in `found`, the value under a record's key for entities."""
        if self.reading.is_table and type(found) is dict and text:
            found = {label: values.strings_in(each, text) for label, each in found.items()}
        if (items := items_of(found)) is None:
            raise InputError(
                f"{quote(self.reading.name)} is {values.describe(found)}", "Give a list of spans."
            )
        names, kept = self.reading.options.tag_names, list(filter(self._stands, items))
        items = self.span_paths.applied(kept, record) if self.span_paths else kept
        if items and self.dialect.joins_tags:
            self.note("subwords_merged", count=len(items))
            self.has_numbers = True
            return merge_tokens(items, text, names)
        spans: list[RawSpan] = []
        for item in as_strings(items):
            try:
                spans += read_span(item, names, self.dialect.inclusive)
            except InputError:
                if not self.reading.options.skip_faulty:
                    raise
                spans.append(RawSpan(0, 0, ""))  # It is counted with the other faulty spans.
            if spans[-1].start == UNLOCATED:
                refuse_hidden_position(item, spans[-1].text or "", text)
        self.has_numbers |= bool(names and spans) and spans[0].label in (names or ())
        return spans

    def _stands(self, item: Any) -> bool:
        """Whether a span was not taken back by its annotator. Its keys are noted on the way."""
        if type(item) is dict:
            self.span_keys |= item
            if any(item.get(key) in marks for key, marks in self.dialect.deleted.items()):
                self.note("rejected_spans")
                return False
        return True

    def _settle_unit(self, unit: Unit) -> None:
        """Note whether the records count tokens or characters, and refuse a mixture."""
        if unit != (self.unit or unit):
            has = {"token": "tokens or tags", "char": "text or character offsets"}
            raise InputError(
                f"this record has {has[unit]}, but earlier ones have {has[self.unit or unit]}",
                "Give all records one shape.",
            )
        self.unit = unit

    def _keys_of(self, record: Record) -> Keys:
        names = tuple(record)
        if (keys := self.shapes.get(names)) is None:
            keys = keys_of(names, self.reading)
            if len(self.shapes) < _MOST_SHAPES:
                self.shapes[names] = keys
        return keys

    def corpus(self) -> Corpus:
        """The corpus of all the records that were added."""
        reading, dialect, table = self.reading, self.dialect, self.table
        self.builder.unit = self.unit or "char"
        corpus = self.builder.build(self.position)
        if table.index is not None:
            corpus = replace(corpus, index=[table.index[row] for row in self.rows])
        if reading.side == "gold":
            corpus = read_replies(corpus)
        if self.same:
            corpus = _merge_repeats(corpus, self.same, dialect.repeats_are_passes)
        accounts = (keys.account(names, self.nested) for names, keys in self.shapes.items())
        in_spans = self.span_paths.account(reading.name, self.span_keys)
        return replace(
            corpus,
            details=reading.details,
            counting=reading.counting,
            account=reduce(or_, accounts, self.builder.account) | in_spans,
            idle=corpus.idle if self.has_numbers else corpus.idle | {"tag_names"},
            provenance={key: "+".join(found) for key, found in self.provenance.items()},
        )


def keys_of(names: tuple[Any, ...], reading: Reading) -> Keys:
    """What becomes of these keys of a record. A part without a path is found by its usual names."""
    paths = {name: path_of(path) for name, path in reading.dialect.paths.items()}
    taken = reading.dialect.keys_of(*ENTITY_PATHS, "text", "tokens")
    free = [key for key in names if key not in taken]
    usual = {
        "id": vocabulary.find_key(names, vocabulary.ID_KEYS),
        "annotator": vocabulary.find_key(free, vocabulary.ANNOTATOR_KEYS),
        **{name: name for name in ("text", "tokens", "unannotated") if name in free},
    }
    parts = {name: path_of(step_to(key)) for name, key in usual.items() if key is not None}
    parts |= {name: paths[name] for name in _RECORD_PARTS if name in paths}
    meta = vocabulary.find_key(names, vocabulary.META_KEYS)
    roots = [root for path in parts.values() for root in path.roots]
    roots += reading.dialect.keys_of(*ENTITY_PATHS, "same")
    used = [key for key in (*roots, *OWN_KEYS, "answer") if key in names and key != meta]
    rest = [key for key in free if key not in (*used, meta)]
    unscored = [key for key in rest if key in TOOL_KEYS or key in reading.others]
    further = [key for key in rest if key not in unscored]
    # A `doc_id` may name a group of records rather than one.
    further += [key for key in [usual["id"]] if key in free and vocabulary.canonical(key) != "id"]
    return Keys(
        parts,
        meta,
        tuple(further),
        tuple(x for x in unscored if not str(x).startswith("_")),
        tuple(used),
        not {*_FAILURE_KEYS, *_PAGE_KEYS}.isdisjoint(names),
    )


def _merge_repeats(corpus: Corpus, same: Mapping[int, Any], are_passes: bool) -> Corpus:
    """One document for the records that agree in `same`, in their text and in their annotator.

    `are_passes` says that each record is a pass over the text, so that they must not conflict.
    """
    if len({*map(str, same.values())}) == len(same):
        return corpus
    firsts: dict[tuple[Any, ...], int] = {}
    owner = np.arange(len(corpus))
    for doc, name in same.items():
        if doc < len(corpus) and not corpus.value("excluded", doc):
            key = (str(name), corpus.text(doc), corpus.value("annotators", doc))
            owner[doc] = firsts.setdefault(key, doc)
    later = np.flatnonzero(owner != np.arange(len(corpus)))
    if not len(later):
        return corpus
    spans = replace(corpus.spans, doc=owner[corpus.spans.doc])
    order = np.argsort(spans.identity(), kind="stable")
    is_new = run_starts(spans.identity()[order])
    counts = np.diff(np.append(np.flatnonzero(is_new), len(order)))
    if are_passes and (counts == np.bincount(owner)[spans.doc[order[is_new]]]).all():
        return corpus  # No record adds anything, so the texts merely recur.
    order = order[is_new | ~spans.located[order]]
    spans, record = spans.take(order), corpus.spans.doc[order]
    [(start, end)] = common_axis(spans)
    clashes = (start[1:] < end[:-1]) & (record[1:] != record[:-1])
    if are_passes and clashes.any():
        docs = record[np.argmax(clashes) :][:2]
        raise InputError(
            f"this text was annotated twice, here and at {corpus.where(docs.min())}, with "
            "spans that contradict each other",
            "Remove the outdated record, or settle the two with Prodigy's review recipe.",
            corpus.where(docs.max()),
        )
    summary = f"The spans of {how_many('record')} join those of an earlier one with the same text."
    notice = Notice("records_merged", len(later), summary, "", corpus.where(later[0]))
    merged = corpus.with_spans(spans, notice).take(np.flatnonzero(owner == np.arange(len(corpus))))
    return replace(merged, positions=corpus.positions[: len(merged)])
