"""From the value that holds a record's entities to its spans."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import RawSpan
from spanwise.formats.records import replies, values
from spanwise.formats.records.dialects import ANSWERS
from spanwise.formats.records.layout import REPLY_KEYS
from spanwise.formats.records.pipeline import is_one_token, merge_tokens
from spanwise.formats.records.spans import read_span
from spanwise.formats.records.tokens import Places, by_token_numbers


class Note(Protocol):
    def __call__(self, code: str, summary: str, advice: str = "", count: int = 1) -> None: ...


@dataclass(frozen=True)
class EntityReader:
    options: ReadOptions
    note: Note

    def spans(self, key: Any, found: Any, text: str | None, tokens: Places | None) -> list[RawSpan]:
        is_reply = values.canonical(key) in REPLY_KEYS
        if is_reply:
            found = replies.reply_in(found)
        if isinstance(found, str) or (is_reply and (found is None or isinstance(found, Mapping))):
            return self._reply(found, text)
        if found is None:
            return []
        items = replies.listed(found, text)
        if (self.options.input_format or "").lower() == "llm":
            return self._guessed(items, text)
        if items and is_one_token(items[0]):
            summary = "Tagged subwords of a pipeline that did not aggregate, merged into entities"
            self.note("subwords_merged", summary, count=len(items))
            return merge_tokens(items, text)
        spans: list[RawSpan] = []
        for item in items:
            if type(item) is dict:
                if item.get("answer") in ANSWERS[1:]:
                    self.note("rejected_spans", "Spans that an annotator rejected, left out")
                    continue
                if item.get("entity_group") == "O":
                    continue
                if "token_start" in item and "start" not in item:
                    item = by_token_numbers(item, tokens, text)
            spans += read_span(item, self.options.tag_names)
        return spans

    def _reply(self, reply: Any, text: str | None) -> list[RawSpan]:
        try:
            parsed = reply if isinstance(reply, Mapping) else replies.parse_reply(reply or "")
        except ValueError:
            self.note("invalid_reply", "Replies that are no valid JSON, counted as no entities")
            return []
        try:
            return self._guessed(replies.listed(parsed, text), text)
        except InputError:
            summary = "Replies whose JSON is no list of labelled entities, counted as no entities"
            self.note("invalid_reply", summary)
            return []

    def _guessed(self, items: list[Any], text: str | None) -> list[RawSpan]:
        """One malformed entity does not cost a model the others."""
        read, faults = [], []
        for item in items:
            try:
                read.append(replies.read_guessed(item, text))
            except InputError as fault:
                faults.append(fault)
        if faults and not read:
            raise faults[0]
        if faults:
            summary = "Entities in replies that lack a text or a label, left out"
            self.note("invalid_entities", summary, count=len(faults))
        if doubted := sum(set_aside for _, set_aside in read):
            summary = "Entities whose offsets a language model gave, located by their text instead"
            self.note("offsets_ignored", summary, count=doubted)
        return [span for spans, _ in read for span in spans]
