"""Reading records that each hold one document."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spanwise.core.corpus import Corpus, Side, Unit
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing, printable, quote
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.records import replies, values
from spanwise.formats.records.dialects import ANSWERS, BY_NAME, VERSION, VERSION_KEY, detect
from spanwise.formats.records.fields import Fields, fields_of, holds_entities, holds_tags
from spanwise.formats.records.layout import REPLY_KEYS, TAG_KEYS
from spanwise.formats.records.pipeline import is_one_token, merge_tokens
from spanwise.formats.records.spans import looks_like_span, read_span
from spanwise.formats.records.tokens import by_token_numbers, read_tokens

_NAME_THE_KEY = "--tag-column names the key to read."


class RecordReader:
    """Takes records one by one, and gives them up as consecutive chunks."""

    def __init__(
        self, options: ReadOptions, side: Side, file: str | None = None, position: int = 0
    ) -> None:
        self.options, self.side, self.file, self.position = options, side, file, position
        self._stated = BY_NAME.get((options.input_format or "").lower())
        self._dialect = self._stated
        self._unit: Unit | None = None
        self._provenance: dict[str, dict[str, None]] = {}
        self._details: dict[str, str] = {}
        self._fields: dict[tuple[Any, ...], Fields] = {}
        self._builder = CorpusBuilder("", options, file)
        self._line: int | None = None
        self._undetected = 0

    def __len__(self) -> int:
        return len(self._builder)

    def add(self, record: Any, line: int | None = None) -> None:
        self._line = line
        try:
            self._add(record if type(record) is dict else _as_record(record))
        except InputError as error:
            raise InputError(error.cause, error.remedy, error.where or self._where()) from None

    def build(self) -> Corpus:
        """The records added since the last call."""
        builder, self._builder = self._builder, CorpusBuilder("", self.options, self.file)
        builder.unit = self._unit or "char"
        builder.format = self._dialect.name if self._dialect else "jsonl"
        corpus = builder.build(self.position)
        self.position += len(corpus)
        provenance = {key: "+".join(found) for key, found in self._provenance.items()}
        return replace(corpus, provenance=provenance, details=dict(self._details))

    def _where(self) -> str:
        index = f"document index {self.position + len(self)}"
        if self.file is None:
            return index
        return f"{printable(self.file)}, {f'line {self._line}' if self._line else index}"

    def _note(self, code: str, summary: str, advice: str = "", count: int = 1) -> None:
        self._builder.notices.append(Notice(code, count, summary, advice, self._where()))

    def _add(self, record: Mapping[str, Any]) -> None:
        _check_version(record.get(VERSION_KEY, VERSION))
        if self._dialect is None and self._undetected < 100:
            self._dialect = detect(record)
            self._undetected += 1
        shape = (*record, *map(type, record.values()))
        fields = self._fields.get(shape)
        if fields is None:
            fields = fields_of(record, self.options, self.side, self._stated)
            if len(self._fields) < 1000:
                self._fields[shape] = fields
        text = values.string(record.get(fields.text), "the text")
        words, token_offsets = read_tokens(record.get(fields.words), text)
        key = self._entity_key(record, fields)
        found = values.plain(record.get(key))
        spans: list[RawSpan] = []
        tags = found if holds_tags(key, found, words) else None
        if tags is not None:
            if words is None and text is not None and len(text.split()) == len(tags):
                words = text.split()
            text = None
        elif key is not None:
            spans = self._spans(key, found, text, token_offsets)
            if words is not None and (text is None or "tokenized_text" in record):
                text, spans = None, _in_tokens(key, spans, self.options)
        elif "tokenized_text" in record:
            text = None
        self._settle_unit(text, words, tags, spans)
        if "provenance" in record and VERSION_KEY in record:
            self._add_provenance(record["provenance"])
        regions, annotator = (
            record.get("unannotated"),
            values.identifier(record.get(fields.annotator)),
        )
        self._builder.add(
            text,
            spans,
            words=words,
            token_offsets=token_offsets,
            tags=tags,
            unannotated=() if regions is None else values.stretches(regions, "an unannotated part"),
            id=values.identifier(record.get(fields.id)),
            meta=fields.meta_of(record),
            line=self._line,
            annotator=None if annotator is None else str(annotator),
            excluded=isinstance(answer := record.get("answer"), str) and answer in ANSWERS[1:],
        )

    def _settle_unit(self, text: Any, words: Any, tags: Any, spans: list[RawSpan]) -> None:
        in_tokens = text is None and (words is not None or tags is not None)
        if not in_tokens and text is None and not spans:
            return
        unit: Unit = "token" if in_tokens else "char"
        if unit != (self._unit or unit):
            has = {"token": "tokens or tags", "char": "text or character offsets"}
            raise InputError(
                f"this record has {has[unit]}, but earlier ones have {has[self._unit or unit]}",
                "Give all records one shape.",
            )
        self._unit = unit

    def _add_provenance(self, provenance: Any) -> None:
        if not isinstance(provenance, Mapping):
            raise InputError(f"the provenance is {values.describe(provenance)}", "Give an object.")
        for key, value in provenance.items():
            self._provenance.setdefault(str(key), {})[str(value)] = None

    def _entity_key(self, record: Mapping[str, Any], fields: Fields) -> Any:
        """The key to read. Whatever else looks like entities is refused or reported."""
        key = fields.entity_key(record)
        if self.options.tag_column:
            return key
        others = [other for other in fields.containers if other != key]
        if key is None or record[key] is None:
            self._check_nothing_is_missed(record, fields, others)
        elif others and not (self._dialect and self._dialect.name == "presidio"):
            for other in others:
                if holds_entities(other, record[other]):
                    summary = f"Records read from {quote(key)} that also hold {quote(other)}"
                    self._note("other_entities", summary, _NAME_THE_KEY)
        if key is not None:
            self._details.setdefault("entities", printable(str(key)))
        return key

    def _check_nothing_is_missed(
        self, record: Mapping[str, Any], fields: Fields, others: list[Any]
    ) -> None:
        for other in (*others, *fields.extras):
            if holds_entities(other, record[other], or_strings=True):
                raise InputError(
                    f"the entities seem to be under {quote(other)}, which is not a key read here",
                    f'Rename it to "spans", or name it with --tag-column {quote(other)}.',
                )
        if fields.text is None and fields.words is None and not fields.entities:
            raise InputError(
                "this record has no text, tokens or entities under a known key "
                f"(it has: {listing(map(quote, record)) or 'none'})",
                'Give each record "text" and "spans", or "tokens" and "tags".',
            )
        # Prodigy leaves the key out where nothing was marked.
        if not (self._dialect and self._dialect.name == "prodigy") and not any(
            values.canonical(key) in REPLY_KEYS for key in fields.entities
        ):
            summary = "Records with no list of entities, read as having none"
            self._note("entities_absent", summary, _NAME_THE_KEY)

    def _spans(self, key: Any, found: Any, text: str | None, tokens: Any) -> list[RawSpan]:
        is_reply = values.canonical(key) in REPLY_KEYS if type(found) is not list else False
        if key in ("choices", "messages") or (is_reply and isinstance(found, Mapping)):
            found = replies.reply_in(found)
        if isinstance(found, str) or (found is None and is_reply):
            return self._reply(found or "", text)
        if found is None:
            return []
        if key == "spans" and isinstance(found, Mapping) and self.options.span_group:
            found = found.get(self.options.span_group, [])
        items = replies.listed(found, text)
        if self._stated and self._stated.name == "llm":
            return self._guessed(items, text)
        if items and is_one_token(items[0]):
            summary = "Tagged subwords of a pipeline that did not aggregate, merged into entities"
            self._note("subwords_merged", summary, count=len(items))
            return merge_tokens(items, text)
        spans: list[RawSpan] = []
        for item in items:
            if isinstance(item, Mapping):
                if item.get("answer") in ANSWERS[1:]:
                    self._note("rejected_spans", "Spans that an annotator rejected, left out")
                    continue
                if item.get("entity_group") == "O":
                    continue
                if "token_start" in item and "start" not in item:
                    item = by_token_numbers(item, tokens, text)
            spans += read_span(item, self.options.tag_names)
        return spans

    def _reply(self, reply: str, text: str | None) -> list[RawSpan]:
        try:
            parsed = replies.parse_reply(reply)
        except ValueError:
            self._note("invalid_reply", "Replies that are no valid JSON, counted as no entities")
            return []
        try:
            return self._guessed(replies.listed(parsed, text), text)
        except InputError:
            summary = "Replies whose JSON is no list of labelled entities, counted as no entities"
            self._note("invalid_reply", summary)
            return []

    def _guessed(self, items: list[Any], text: str | None) -> list[RawSpan]:
        read = [replies.read_guessed(item, text) for item in items]
        if doubted := sum(set_aside for _, set_aside in read):
            summary = "Entities whose offsets a language model gave, located by their text instead"
            self._note("offsets_ignored", summary, count=doubted)
        return [span for spans, _ in read for span in spans]


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError(
            f'the format version, "{VERSION_KEY}", is {values.describe(version)}',
            f"Write {VERSION}, or leave the key out.",
        )
    if version > VERSION:
        raise InputError(
            f"this was written in version {version} of the format, and this spanwise reads up to "
            f"version {VERSION}",
            "Upgrade spanwise.",
        )


def _in_tokens(key: Any, spans: list[RawSpan], options: ReadOptions) -> list[RawSpan]:
    """GLiNER's ends are inclusive, which stating so must not correct a second time."""
    if key != "ner" or options.offsets == "inclusive":
        return spans
    return [span._replace(end=span.end + 1) if span.end >= 0 else span for span in spans]


def is_text_pair(item: Any) -> bool:
    """Whether this is (text, {"entities": [...]}) or (text, [...]), as spaCy's examples are."""
    return (
        isinstance(item, (list, tuple))
        and len(item) == 2
        and isinstance(item[0], str)
        and isinstance(item[1], (Mapping, list, tuple))
    )


def _as_record(item: Any) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if is_text_pair(item):
        text, marks = item
        return (
            {**marks, "text": text}
            if isinstance(marks, Mapping)
            else {"text": text, "spans": marks}
        )
    items = values.plain(item)
    if isinstance(items, list):
        is_tags = items and isinstance(items[0], (str, int)) and not looks_like_span(items)
        return {TAG_KEYS[1] if is_tags else "spans": items}
    raise InputError(
        f"this record is {values.describe(items)}",
        'Give each document as an object, such as {"text": ..., "spans": [...]}.',
    )
