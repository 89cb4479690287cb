"""From replies to spans.

A reader keeps each reply, and reads it as far as that can be done without gold. Once the documents
are paired, the replies are read again with gold's labels and texts.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.spans import NO_LABEL, UNLOCATED, Spans
from spanwise.core.text import squeezed
from spanwise.formats.builder import RawSpan, span_table
from spanwise.formats.inline.parsing import Parsed, parse_inline
from spanwise.formats.records.forms import as_strings
from spanwise.formats.records.replies.bodies import Body, read_generated, way_round
from spanwise.formats.records.replies.envelopes import Answer, answer_in, as_data
from spanwise.formats.records.replies.json_in_text import (
    BrokenJsonError,
    json_values,
    without_reasoning,
)
from spanwise.formats.records.replies.lines import labelled_lines

State = Literal["listed", "inline", "unreadable", "failed"]
_NOTICES = {
    "invalid_reply": "Replies that could not be read, counted as no entities",
    "reply_cut_off": "Replies that were cut off",
    "invalid_entities": "Entities in replies that lack a text or a label, left out",
    "faulty_tags": "Inline tags that are not closed, opened or filled, left out",
    "offsets_ignored": "Entities whose offsets a language model gave, located by text instead",
    "replies_not_json": "Replies read as inline tags or as lines",
    "reply_asides": "Keys in replies that hold no entities, passed over",
    "inline_as_strings": "Replies with inline tags that are no copy of the text, read as strings",
    "way_round_guessed": "Replies that use none of gold's labels, so that which of key and value "
    "is the label was guessed",
}
_NOTES = ("offsets_ignored", "reply_asides", "replies_not_json")
_PROVISIONAL = ("way_round_guessed", "replies_not_json")
"""These readings depend on gold's labels, of which a batch may hold only some."""
_RUN_LENGTH = 4
_LEAST_SHARED = 0.5
"""How much of gold's text a reply must repeat to be a copy of it."""


@dataclass(frozen=True)
class Reply:
    answer: Answer
    state: State = "unreadable"
    is_cut_off: bool = False
    as_values: bool = False

    @classmethod
    def of(cls, value: Any, as_values: bool = False) -> Reply:
        return cls(answer_in(value) or Answer((as_data(value),)), as_values=as_values)

    @property
    def fault(self) -> str | None:
        """Why the reply may give fewer entities than the model meant, as a cause of errors."""
        if self.state == "failed":
            return "request_failed"
        return (
            "cut_off" if self.is_cut_off else "unreadable" if self.state == "unreadable" else None
        )

    @property
    def text(self) -> str:
        """What the model wrote, or why it did not."""
        bodies = (
            each if isinstance(each, str) else json.dumps(each, default=str)
            for each in self.answer.bodies
        )
        return self.answer.failure or "\n".join(bodies)


def read_replies(
    corpus: Corpus, gold_texts: Sequence[str | None] | None = None, labels: Sequence[str] = ()
) -> Corpus:
    """The corpus with the spans of its replies. `gold_texts` has one for each document."""
    if corpus.replies is None:
        return corpus
    known, texts = (
        frozenset(map(str.casefold, labels)),
        gold_texts or corpus.texts or [None] * len(corpus),
    )
    readers = {
        doc: _Reader(reply, Body(texts[doc], known, as_values=reply.as_values))
        for doc, reply in enumerate(corpus.replies)
        if reply
    }
    votes = sum((each.body.evidence(each.values) for each in readers.values()), np.zeros(3, int))
    for reader in readers.values():
        reader.body.keys_are_labels = way_round(votes)
        reader.read(may_echo=gold_texts is not None)
    if any(reader.state == "inline" and reader.spans for reader in readers.values()):
        for reader in readers.values():
            reader.accept_copy_without_tags(gold_texts is not None)
    notices = [
        _notice(code, len(found), found[0], corpus.where(doc))
        for doc, reader in readers.items()
        for code, found in reader.findings().items()
        if found
    ]
    if known and not votes[0] and votes.any():
        notices.append(_notice("way_round_guessed", 1, "", corpus.where(0)))
    has_reply = np.isin(corpus.spans.doc, list(readers))
    read = span_table(
        [readers[doc].spans if doc in readers else [] for doc in range(len(corpus))], corpus
    )
    # Marks without a label, such as @@…##, come from asking for one label at a time.
    unnamed = labels[0] if len(labels) == 1 else NO_LABEL
    spans = Spans.concat(
        [corpus.spans.take(~has_reply), read.renamed(lambda name: name or unnamed)]
    )
    echoes = {doc: reader.echo for doc, reader in readers.items() if reader.echo is not None}
    if echoes:
        corpus = replace(
            corpus,
            texts=[echoes.get(doc, text) for doc, text in enumerate(texts)],
            echoes=[doc in echoes or None for doc in range(len(corpus))],
        )
    return replace(
        corpus,
        spans=spans.take(np.argsort(spans.doc, kind="stable")),
        replies=[reply and readers[doc].reply() for doc, reply in enumerate(corpus.replies or ())],
        notices=(
            *(each for each in corpus.notices if each.code not in _NOTICES),
            *merge_notices(notices),
        ),
    )


def _notice(code: str, count: int, example: str, where: str) -> Notice:
    advice = "spanwise errors shows them." if code in ("invalid_reply", "reply_cut_off") else ""
    example = f"{quote(example)} at {where}" if example else where
    return Notice(
        code,
        count,
        _NOTICES[code],
        advice,
        example,
        is_provisional=code in _PROVISIONAL,
        level="note" if code in _NOTES else "warning",
    )


class _Reader:
    """One reply, on its way to spans."""

    def __init__(self, reply: Reply, body: Body) -> None:
        self.answer, self.body = reply.answer, body
        self.state: State = "unreadable" if reply.answer.failure is None else "failed"
        self.is_cut_off = reply.answer.is_cut_off
        self.spans: list[RawSpan] = []
        self.echo: str | None = None
        """The reply less its tags, if it is a copy of the text."""
        self.values: list[Any] = []
        self._prose: str | None = None
        self._found: defaultdict[str, list[str]] = defaultdict(list)
        for each in self.answer.bodies:
            self._parse(each)

    def _parse(self, given: Any) -> None:
        if not isinstance(given, str):
            self.values += [] if given is None else [given]
            return
        self._prose = without_reasoning(given).strip()
        try:
            found = json_values(self._prose, self.body.text)
        except BrokenJsonError as error:
            self.is_cut_off |= error.is_cut_off
            self._found["invalid_entities"] += [""] * (len(self.answer.bodies) > 1)
        else:
            self.values += found

    def reply(self) -> Reply:
        return Reply(self.answer, self.state, self.is_cut_off, self.body.as_values)

    def findings(self) -> dict[str, list[str]]:
        """By the code of its notice, an example of each thing found."""
        whole = {"invalid_reply": self.state == "unreadable", "reply_cut_off": self.is_cut_off}
        return {
            **self._found,
            "reply_asides": self.body.asides,
            **{code: [""] * holds for code, holds in whole.items()},
        }

    def read(self, may_echo: bool) -> None:
        if self.state == "failed":
            return
        strings = [
            part
            for value in self.values
            if isinstance(value, Mapping)
            for part in value.values()
            if isinstance(part, str) and part != self.body.text
        ]
        # The tagged text may be the reply itself, or a field of its JSON.
        for marked in strings if any(self.values) else filter(None, [self._prose]):
            parsed = parse_inline(marked, known_text=self.body.text, labels=self.body.labels)
            if parsed.spans and (not any(self.values) or self._is_copy(parsed.text)):
                self._read_tags(parsed, may_echo)
                return
        with suppress(InputError, BrokenJsonError):
            items = [item for value in self.values for item in self.body.listed(value)]
            if self.values:
                self._read_items(items)
        if self.state == "unreadable" and (
            items := labelled_lines(self._prose or "", self.body.labels, self.body.text)
        ):
            self._found["replies_not_json"].append("")
            self._read_items(items)
        if (
            self.state == "unreadable"
            and self._prose
            and self.body.text
            and squeezed(self._prose) == squeezed(self.body.text)
        ):
            self.accept_copy_without_tags(may_echo)

    def accept_copy_without_tags(self, may_echo: bool) -> None:
        """Among replies with inline tags, a bare copy of the text says that it has no entities."""
        if self.state == "unreadable" and self._prose and not any(self.values):
            parsed = parse_inline(self._prose, known_text=self.body.text, labels=self.body.labels)
            if self.body.text is None or self._is_copy(parsed.text):
                self._read_tags(parsed, may_echo)

    def _is_copy(self, bare: str) -> bool:
        """By runs of letters, so that case, spacing and marks make no difference."""
        text, copy = (
            re.sub(r"[\W_]+", "", each.casefold()) or squeezed(each)
            for each in (self.body.text or "", bare)
        )
        size = min(_RUN_LENGTH, len(text))
        runs, copied = (
            {each[at : at + size] for at in range(len(each) - size + 1)} for each in (text, copy)
        )
        return bool(text) and len(runs & copied) >= _LEAST_SHARED * len(runs)

    def _read_tags(self, parsed: Parsed, may_echo: bool) -> None:
        self.state = "inline"
        self._found["replies_not_json"].append("")
        self._found["faulty_tags"] += [
            each.markup for each in parsed.faults if each.kind != "crossing"
        ]
        if may_echo and self._is_copy(parsed.text):
            self.echo, self.spans = parsed.text, parsed.spans
        elif not may_echo and parsed.text == self.body.text:
            self.spans = parsed.spans
        elif parsed.spans:
            self._found["inline_as_strings"].append("")
            self.spans = [
                each._replace(
                    start=UNLOCATED, end=UNLOCATED, text=parsed.text[each.start : each.end]
                )
                for each in parsed.spans
            ]

    def _read_items(self, items: list[Any]) -> None:
        """Malformed entities are counted and left out, unless all are."""
        read, items = [], as_strings(items) if self.body.as_values else items
        for item in items:
            with suppress(InputError):
                read.append(read_generated(item, self.body.text))
        if read or not items:
            self.state, self.spans = "listed", [span for spans, _ in read for span in spans]
            self._found["invalid_entities"] += [""] * (len(items) - len(read))
            self._found["offsets_ignored"] += [""] * sum(is_ignored for _, is_ignored in read)
