"""From replies to spans, with an account of all that gave none.

Each reply is read from itself, its document's text and the label set.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.labels import label_key
from spanwise.core.messages import HAS, IS, how_many, plural, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.formats.builder import RawSpan, span_table
from spanwise.formats.records.replies.envelopes import Answer, Stop, find_answer, is_envelope
from spanwise.formats.records.replies.evidence import Evidence
from spanwise.formats.records.replies.forms import read_data, read_text
from spanwise.formats.records.replies.items import GROUPS, Items, as_strings, joined_tags
from spanwise.formats.records.replies.literals import CutOffError, data_runs

State = Literal["listed", "inline", "empty", "unreadable", "failed"]
_REPLIES, _ENTITIES = how_many("reply", "replies"), how_many("entity", "entities")
_SUMMARIES = {
    "invalid_reply": f"{_REPLIES} could not be read, and {HAS} no entities.",
    "reply_cut_off": f"{_REPLIES} {plural('was', 'were')} cut off.",
    "reply_refused": f"{_REPLIES} {plural('was a refusal', 'were refusals')}.",
    "reply_passed_over": f"Replies name a string of the text in {how_many('unread part')}.",
    "invalid_entities": f"{_ENTITIES} in replies {HAS} no string or no label, and {IS} spurious.",
    "faulty_tags": f"{how_many('inline tag')} {IS} not closed, opened or filled, and left out.",
    GROUPS: f"{how_many('list')} of groups of fields {IS} scored value by value.",
    "offsets_ignored": f"The model's offsets miss {_ENTITIES}, located by string instead.",
}
_HARMLESS = ("offsets_ignored", GROUPS)
_DUMPED_ENVELOPE = re.compile(r"""(role|choices|candidates|generated_text|[_a-z][rR]eason)["']:""")


class Reply(NamedTuple):
    """A model's answer for one document, and what became of it once it was read."""

    answer: Answer
    state: State = "unreadable"
    stop: Stop | None = None
    passed_over: tuple[str, ...] = ()
    """Its parts that name a string of the text, but gave no item."""

    @classmethod
    def of(cls, value: Any) -> Reply:
        answer = find_answer(value)
        return cls(answer, "unreadable" if answer.failure is None else "failed", answer.stop)

    @property
    def faults(self) -> list[str]:
        """Why the reply may give fewer entities than the model meant, as causes of errors."""
        unread = {"failed": "request_failed", "unreadable": "unreadable"}.get(self.state)
        passed_over = "passed_over" if self.passed_over else None
        return [each for each in (self.stop or unread, passed_over) if each]

    @property
    def text(self) -> str:
        """What the model wrote, or why it did not."""
        bodies = (each for each in self.answer.bodies if each is not None)
        written = (
            each if isinstance(each, str) else json.dumps(each, default=str, skipkeys=True)
            for each in bodies
        )
        return self.answer.failure or "\n".join(written)


def read_replies(
    corpus: Corpus, gold_texts: Sequence[str | None] | None = None, labels: Sequence[str] = ()
) -> Corpus:
    """Read a corpus's replies into spans, with notices. `gold_texts` has one a document."""
    if corpus.replies is None:
        return corpus
    known = frozenset(map(label_key, labels))
    texts = gold_texts or corpus.texts or [None] * len(corpus)
    replies, spans = list(corpus.replies), [list[RawSpan]()] * len(corpus)
    copies: dict[int, str] = {}
    flawed: defaultdict[str, list[int]] = defaultdict(list)
    for doc, reply in enumerate(replies):
        if reply is None or reply.state == "failed":
            continue
        replies[doc], items = _read(reply.answer, Evidence(texts[doc] or "", known))
        spans[doc] = items.spans
        if items.copy is not None and gold_texts is not None:
            copies[doc] = items.copy
        elif items.copy is not None and items.copy != texts[doc]:
            spans[doc] = as_strings(items.spans, items.copy)
        for code in items.flaws:
            flawed[code].append(doc)
    # Items without a label, such as @@…##, come from asking for one label at a time.
    unnamed = labels[0] if len(known) == 1 else NO_LABEL
    read = span_table(spans, corpus).renamed(lambda name: name or unnamed)
    if not all(replies):
        has_none = np.array([reply is None for reply in replies])
        read = Spans.concat([corpus.spans.take(has_none[corpus.spans.doc]), read])
        read = read.take(np.argsort(read.doc, kind="stable"))
    if copies:
        texts = [copies.get(doc, text) for doc, text in enumerate(texts)]
        is_copy = [True if doc in copies else None for doc in range(len(texts))]
        corpus = replace(corpus, texts=texts, text_is_copy=is_copy)
    corpus = replace(corpus, spans=read, replies=replies)
    notices = [notice for notice in corpus.notices if notice.code not in _SUMMARIES]
    notices += [_notice(code, docs, corpus) for code, docs in flawed.items()]
    return replace(corpus, notices=tuple(notices))


def _notice(code: str, docs: list[int], corpus: Corpus) -> Notice:
    """Count one kind of flaw. `docs` has a document for each time that it occurs."""
    where = corpus.where(docs[0])
    if code == "reply_passed_over":
        where = f"{quote(corpus.value('replies', docs[0]).passed_over[0])} at {where}"
    advice = "spanwise errors shows them." if "reply" in code else ""
    notice = Notice(code, len(docs), _SUMMARIES[code], advice, where)
    return notice if code in _HARMLESS else replace(notice, level="warning")


def names_entities(value: Any, text: str) -> bool:
    """Whether a value reads as a reply with an entity that stands in the text."""
    _, items = _read(find_answer(value), Evidence(text, ()))
    return bool(items.spans) and (items.copy is not None or items.count_in_text() > 0)


def _read(answer: Answer, evidence: Evidence) -> tuple[Reply, Items]:
    """Read one reply. The items' `flaws` have the code of each notice that it calls for."""
    found, stop = [], answer.stop
    for body in answer.bodies:
        try:
            if not isinstance(body, str):
                found.append(read_data(body, evidence))
            elif body[:1] == "{" and (inner := _saved_response(body)):
                return _read(inner, evidence)
            else:
                found.append(read_text(body, evidence))
        except CutOffError:
            stop = stop or "cut_off"
        except RecursionError:
            continue
    items = reduce(Items.extend, found) if found else Items(evidence)
    if not items.is_answer:
        items.spans, items.passed_over, items.flaws = [], [], ["invalid_reply"]
    elif items.copy is not None:
        # A list beside the tagged copy mostly says the same again.
        tagged = as_strings([span for span in items.spans if span.text is None], items.copy)
        said = {(span.text, label_key(span.label)) for span in tagged}
        items.spans = [x for x in items.spans if (x.text, label_key(x.label)) not in said]
    if any(x.unpairable or label_key(x.label) not in evidence.labels for x in items.spans):
        _settle_labels(items)
    if stop:
        items.flaws.append(f"reply_{stop}")
    passed_over = items.unread_lines()
    items.flaws += ["reply_passed_over"] * len(passed_over)
    return Reply(answer, _state(items), stop, passed_over), items


def _state(items: Items) -> State:
    """What became of a reply that gave these items."""
    if not items.is_answer:
        return "unreadable"
    if not items.spans:
        return "empty"
    return "listed" if items.copy is None else "inline"


def _saved_response(body: str) -> Answer | None:
    """The answer in a client's response that was saved as text, if this is one."""
    runs = data_runs(body, "") if _DUMPED_ENVELOPE.search(body) else []
    response = runs[0].values[0] if runs else None
    return find_answer(response) if is_envelope(response) else None


def _settle_labels(items: Items) -> None:
    """Join words with tags, drop labels that are names in the text, and count invalid items."""
    evidence = items.evidence
    spans = joined_tags(items.spans, evidence) if items.copy is None else items.spans
    items.spans = [
        span._replace(label=NO_LABEL) if evidence.is_name_in_text(span.label) else span
        for span in spans
    ]
    no_labels = (NO_LABEL,) if len(evidence.labels) == 1 else (NO_LABEL, "")
    items.flaws += ["invalid_entities" for x in items.spans if x.unpairable or x.label in no_labels]
