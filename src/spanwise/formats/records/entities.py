"""From the value that holds a record's entities to its spans: lists and replies."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import ReadOptions
from spanwise.core.spans import UNLOCATED
from spanwise.formats.builder import RawSpan
from spanwise.formats.records import forms, values
from spanwise.formats.records.fields import holds_spans
from spanwise.formats.records.groups import Body
from spanwise.formats.records.pipeline import (
    are_tags,
    groups_in,
    is_one_token,
    is_pipeline_output,
    merge_tokens,
)
from spanwise.formats.records.replies.envelopes import is_envelope
from spanwise.formats.records.replies.reading import Reply
from spanwise.formats.records.spans import (
    as_mapping,
    looks_like_span,
    read_span,
    refuse_hidden_position,
)
from spanwise.formats.records.values import Note, Places, by_token_numbers
from spanwise.formats.vocabulary import ANSWERS, REPLY_KEYS, WEAK_PRED_WORDS, canonical, span_keys


@dataclass
class EntityReader:
    options: ReadOptions
    note: Note
    translate: Callable[[list[Any]], list[Any]] = list
    """Brings spans into our own layout."""
    keys_seen: dict[Any, Any] = field(default_factory=dict)
    """The keys of the spans so far, for the account."""
    groups: set[str] = field(default_factory=set)
    """A pipeline's `entity_group`s, which together show whether they are tags."""
    has_numbered_labels: bool = False

    def reply(self, key: Any, found: Any, side: Side) -> Reply | None:
        """The value as a model's reply, if it is one. Its spans are read later."""
        if isinstance(found, str) and canonical(key) in WEAK_PRED_WORDS:
            raise InputError(
                f"{quote(key)} is {values.describe(found)}, not the predicted entities",
                'Give them as a list, or give a model\'s raw reply under "response".',
            )
        if found is not None and (self.options.input_format or "").lower() == "llm":
            return Reply.of(found)
        if type(found) is list and canonical(key) not in REPLY_KEYS:
            return None
        if canonical(key) in REPLY_KEYS:
            is_reply = not isinstance(found, list) or is_envelope(found)
            is_reply = is_reply and not holds_spans(found, are_unread=True)
        else:
            # Which way round an object of strings is meant, only gold can tell.
            is_object = isinstance(found, Mapping) and {*map(type, found.values())} == {str}
            is_object = is_object and not (
                self.options.as_values and forms.is_by_field(found, None)
            )
            is_reply = isinstance(found, str) or (
                is_object and side == "pred" and not looks_like_span(found)
            )
        return Reply.of(found) if is_reply else None

    def spans(self, found: Any, text: str | None, tokens: Places | None) -> list[RawSpan]:
        if found is None:
            return []
        as_values = self.options.as_values
        if _are_placed(found):
            items = found
        elif as_values and forms.is_by_field(found, text):
            items = list(forms.by_field(found))
        else:
            items = Body(text, as_values=as_values).listed(found)
        items = forms.as_strings(self.translate(items)) if as_values else self.translate(items)
        if items and self.options.tag_names:
            first = as_mapping(items[0])
            label = str(first.get(span_keys(tuple(first)).label))
            self.has_numbered_labels |= label.removeprefix("LABEL_").isdecimal()
        if items and is_pipeline_output(items[0]) and self._are_subwords(items):
            summary = "Tagged subwords of a pipeline that did not aggregate, merged into entities"
            self.note("subwords_merged", summary, count=len(items))
            self.keys_seen |= dict.fromkeys(items[0])
            return merge_tokens(items, text, self.options.tag_names)
        spans: list[RawSpan] = []
        for item in items:
            if type(item) is dict:
                self.keys_seen |= item
                if item.get("answer") in ANSWERS[1:]:
                    self.note("rejected_spans", "Spans that an annotator rejected, left out")
                    continue
                if item.get("entity_group") == "O":
                    continue
                if "token_start" in item and "start" not in item:
                    item = by_token_numbers(item, tokens, text)
            spans += read_span(item, self.options.tag_names)
            if spans[-1].start == UNLOCATED:
                refuse_hidden_position(item, spans[-1].text or "", text, as_values)
        return spans

    def _are_subwords(self, items: list[Any]) -> bool:
        if is_one_token(items[0]):
            return True
        self.groups.update(groups_in(items))
        return are_tags(frozenset(self.groups))


def _are_placed(found: Any) -> bool:
    """Whether this is the usual case: a flat list of spans that each have a start."""
    if type(found) is not list or not found:
        return False
    kind = type(found[0])
    key = span_keys(tuple(found[0])).start if kind is dict else 0
    return kind in (dict, list, tuple) and all(
        type(item) is kind and (key in item if kind is dict else item) and type(item[key]) is int
        for item in found
    )
