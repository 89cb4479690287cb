"""From replies to spans. Each is read from itself, its document's text and the label set."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.labels import label_key
from spanwise.core.messages import HAS, IS, how_many, plural, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL, UNLOCATED, Spans
from spanwise.core.text import squeezed
from spanwise.formats.builder import RawSpan, span_table
from spanwise.formats.inline.parsing import STRUCTURE, parse_inline
from spanwise.formats.records.replies.envelopes import Answer, Stop, find_answer, is_envelope
from spanwise.formats.records.replies.evidence import (
    REASONING_WORDS,
    REMARK_WORDS,
    Evidence,
    is_common_word,
    is_named,
    is_usual_label,
)
from spanwise.formats.records.replies.items import GROUPS, Items, joined_tags
from spanwise.formats.records.replies.lines import plain_lines, read_lines
from spanwise.formats.records.replies.literals import JSON, CutOffError, data_runs
from spanwise.formats.records.replies.preambles import (
    around_quoted_text,
    without_reasoning,
    without_run_on,
)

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
_FENCE = re.compile(r"^```[\w-]*[ \t]*\n?|```$", re.M)
_DUMPED_ENVELOPE = re.compile(r"""(role|choices|candidates|generated_text|[_a-z][rR]eason)["']:""")
_XML_PART = re.compile(r"<(\w+)>([^<>]*)</\1>|</?\w+>")
_TAG_MARK = re.compile(r"[<\[@]")
_ASIDE = re.compile(r"\b(?:example|format\b|schema|draft|exclu|not includ|omit|ignor)", re.I)
_REVISION = re.compile(r"\b(?:wait|actually|correct(?:ed|ion)|revised|updated|final)\b", re.I)
_WRAPPERS = STRUCTURE | {"entities", "named_entities", "ner"}
_RUN_LENGTH = 4
_LEAST_SHARED = 0.5
"""How much of gold's text a reply must repeat to be a copy of it."""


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


class _Part(NamedTuple):
    """A stretch of an answer: prose that is yet to be read, or a block and the prose before it."""

    prose: str
    items: Items | None = None
    is_aside: bool = False
    """Whether the block is only spoken of, as an example or inside a sentence."""


def read_replies(
    corpus: Corpus, gold_texts: Sequence[str | None] | None = None, labels: Sequence[str] = ()
) -> Corpus:
    """The corpus with the spans of its replies. `gold_texts` has one for each document."""
    if corpus.replies is None:
        return corpus
    known = frozenset(map(label_key, labels))
    texts = gold_texts or corpus.texts or [None] * len(corpus)
    replies, spans = list(corpus.replies), [list[RawSpan]()] * len(corpus)
    echoes: dict[int, str] = {}
    flawed: defaultdict[str, list[int]] = defaultdict(list)
    for doc, reply in enumerate(replies):
        if reply is None or reply.state == "failed":
            continue
        replies[doc], items = _read(reply.answer, Evidence(texts[doc] or "", known))
        spans[doc] = items.spans
        if items.echo is not None and gold_texts is not None:
            echoes[doc] = items.echo
        elif items.echo is not None and items.echo != texts[doc]:
            spans[doc] = _as_strings(items.spans, items.echo)
        for code in items.flaws:
            flawed[code].append(doc)
    # Items without a label, such as @@…##, come from asking for one label at a time.
    unnamed = labels[0] if len(known) == 1 else NO_LABEL
    read = span_table(spans, corpus).renamed(lambda name: name or unnamed)
    if not all(replies):
        has_none = np.array([reply is None for reply in replies])
        read = Spans.concat([corpus.spans.take(has_none[corpus.spans.doc]), read])
        read = read.take(np.argsort(read.doc, kind="stable"))
    if echoes:
        own = [echoes.get(doc, text) for doc, text in enumerate(texts)]
        corpus = replace(
            corpus, texts=own, text_is_copy=[doc in echoes or None for doc in range(len(own))]
        )
    notices = [each for each in corpus.notices if each.code not in _SUMMARIES]
    for code, docs in flawed.items():
        where = corpus.where(docs[0])
        if code == "reply_passed_over":
            where = f"{quote(replies[docs[0]].passed_over[0])} at {where}"
        advice = "spanwise errors shows them." if "reply" in code else ""
        notice = Notice(code, len(docs), _SUMMARIES[code], advice, where)
        notices.append(notice if code in _HARMLESS else replace(notice, level="warning"))
    return replace(corpus, spans=read, replies=replies, notices=tuple(notices))


def names_entities(value: Any, text: str) -> bool:
    """Whether a value reads as a reply with an entity that stands in the text."""
    evidence = Evidence(text, ())
    items = _read(find_answer(value), evidence)[1]
    return bool(items.spans) and (items.echo is not None or _grounded(items) > 0)


def _read(answer: Answer, evidence: Evidence) -> tuple[Reply, Items]:
    """One reply's items, with the code of each notice that it calls for among their `flaws`."""
    found, stop = [], answer.stop
    for body in answer.bodies:
        try:
            if not isinstance(body, str):
                found.append(Items(evidence, _read_text).read(body))
            elif body[:1] == "{" and _DUMPED_ENVELOPE.search(body) and (inner := _dumped(body)):
                return _read(inner, evidence)
            else:
                found.append(_read_text(body, evidence))
        except CutOffError:
            stop = stop or "cut_off"
        except RecursionError:
            continue
    items = reduce(Items.extend, found) if found else Items(evidence, _read_text)
    if not items.is_answer:
        items.spans, items.passed_over, items.flaws = [], [], ["invalid_reply"]
    elif items.echo is not None:
        # A list beside the tagged copy mostly says the same again.
        tagged = _as_strings([each for each in items.spans if each.text is None], items.echo)
        said = {(each.text, label_key(each.label)) for each in tagged}
        items.spans = [x for x in items.spans if (x.text, label_key(x.label)) not in said]
    if any(x.unpairable or label_key(x.label) not in evidence.labels for x in items.spans):
        _settle_labels(items)
    passed_over = _naming_the_text(items) if items.passed_over else ()
    if stop:
        items.flaws.append(f"reply_{stop}")
    items.flaws += ["reply_passed_over"] * len(passed_over)
    state: State = "empty" if not items.spans else "listed" if items.echo is None else "inline"
    return Reply(answer, state if items.is_answer else "unreadable", stop, passed_over), items


def _settle_labels(items: Items) -> None:
    """Join words with tags, drop labels that are names in the text, and count invalid items."""
    evidence = items.evidence
    spans = joined_tags(items.spans, evidence) if items.echo is None else items.spans
    items.spans = [
        each._replace(label=NO_LABEL) if evidence.is_name_in_text(each.label) else each
        for each in spans
    ]
    no_labels = (NO_LABEL,) if len(evidence.labels) == 1 else (NO_LABEL, "")
    items.flaws += ["invalid_entities" for x in items.spans if x.unpairable or x.label in no_labels]


def _dumped(body: str) -> Answer | None:
    """The answer in a response that was saved as text."""
    [value, *_] = [each for run in data_runs(body, "") for each in run.values] or [None]
    return find_answer(value) if is_envelope(value) else None


def _read_plain(reply: str, evidence: Evidence) -> Items | None:
    """The items of a reply that is only JSON, or only lines such as `PER: Ada`, as most are."""
    items, bare = Items(evidence, _read_text), reply.removeprefix("```json").strip("`\n ")
    if bare[:1] in ("[", "{", '"'):
        try:
            value, end = JSON.raw_decode(bare)
        except ValueError:
            return None
        return items.read(value) if end == len(bare) else None
    items.spans, items.is_answer = plain_lines(bare, evidence), True
    return items if items.spans else None


def _read_text(reply: str, evidence: Evidence) -> Items:
    """The items of a model's text, less its reasoning and any prompt that it repeats."""
    if items := _read_plain(reply, evidence):
        return items
    answer = without_reasoning(reply, evidence)
    if not (quoted := around_quoted_text(answer, evidence)):
        return _read_any_form(answer, evidence)
    # Before the text, a prompt has instructions, or examples with the same cue, and no answer.
    before, cue, after = quoted
    if cue.strip() and cue not in before and _is_mostly_grounded(before, evidence):
        return _read_any_form(before + after, evidence)
    if (items := _read_any_form(after, evidence)).is_answer:
        return items
    # What seemed a prompt is the answer, unless it is an example about another text.
    whole = _read_any_form(answer, evidence)
    return whole if whole.echo is not None or _grounded(whole) else items


def _is_mostly_grounded(part: str, evidence: Evidence) -> bool:
    """Whether a part of a reply has items, and most of them stand in the text."""
    with suppress(CutOffError):
        items = _read_any_form(part, evidence)
        return items.is_answer and 2 * _grounded(items) > len(items.spans)
    return False


def _read_any_form(answer: str, evidence: Evidence) -> Items:
    """The items of data, inline tags or lines, and of whatever stands beside them."""
    answer = without_run_on(answer, evidence)
    data, parts = _read_data(answer, evidence)
    if data.is_answer and any(each.label for each in data.spans):
        return _with_other_parts(data, parts)
    if data.is_answer and not data.spans:  # Only what stands around empty data can say more.
        answer = "".join(data.passed_over[-2:])
    if (items := _read_tags_or_lines(answer, evidence)).is_answer:
        return items
    return data if data.is_answer else _read_copy(answer, evidence)


def _read_tags_or_lines(answer: str, evidence: Evidence) -> Items:
    if not (_TAG_MARK.search(answer) and (items := _read_tags(answer, evidence)).is_answer):
        return _read_lines(answer, evidence)
    others = []
    for has_tags, lines in groupby(answer.splitlines(), lambda x: bool(_TAG_MARK.search(x))):
        others.append(_Part("", items) if has_tags else _Part("\n".join(lines)))
    return _with_other_parts(items, others)


def _read_data(answer: str, evidence: Evidence) -> tuple[Items, list[_Part]]:
    """The items of the last data that is no template or aside, and all the answer's parts."""
    best, best_rank, edges = Items(evidence, _read_text), (False, 0), (0, 0)
    parts, at = [], 0
    for values, start, end in data_runs(answer, evidence.text):
        before = answer[max(start - 80, 0) : start].rpartition("\n")[2]
        if evidence.is_label(before.strip("-*[]:= ")):
            continue  # A line such as PER: ["Ada", "Bo"].
        items = Items(evidence, _read_text).read(values if values[1:] else values[0])
        stands_alone = _stands_alone(answer, start, end)
        is_final = _grounded(items) > 0 if items.spans else stands_alone
        if (rank := (items.is_answer, 2 if is_final else bool(items.spans))) >= best_rank:
            best, best_rank, edges = items, rank, (start, end)
        prose = answer[at:start]
        parts += [_Part(prose), _Part(prose, items, not stands_alone or bool(_ASIDE.search(prose)))]
        at = end
    best.passed_over += [answer[: edges[0]], answer[edges[1] :]]
    return best, [*parts, _Part(answer[at:])]


def _with_other_parts(answer: Items, parts: list[_Part]) -> Items:
    """The answer with the further items of the parts around it, less those of its drafts.

    An earlier part is a draft if the answer repeats one of its strings, or is said to revise it.
    """
    evidence, is_earlier = answer.evidence, True
    listed = _named(answer)
    strings = {string for string, _ in listed}
    further: dict[tuple[str, str], RawSpan] = {}
    for prose, data, is_aside in parts:
        is_earlier = is_earlier and data is not answer
        if data is answer or is_aside or not (data or prose.strip()):
            continue
        items = data or _read_prose(_ASIDE.split(prose)[0], evidence)
        named = _named(items) if items.is_answer else {}
        is_revised = data is None and _REVISION.search(prose)
        if is_earlier and (is_revised or any(string in strings for string, _ in named)):
            further.clear()
        else:
            further |= {k: x for k, x in named.items() if _is_item(x, prose, bool(data), evidence)}
    for key, span in further.items():
        # "Oslo: city" only explains an item that the answer has.
        only_explains = key[0] in strings and key[1] not in evidence.labels
        if span.label and key not in listed and not only_explains:
            answer.spans.append(span)
    return answer


def _read_prose(prose: str, evidence: Evidence) -> Items:
    prose = prose.replace(evidence.text, "") if " " in evidence.text else prose
    own = (line for line in prose.splitlines() if not evidence.is_in_text(line))
    items = _read_tags_or_lines("\n".join(own), evidence)
    items.spans = joined_tags(items.spans, evidence)
    return items


def _named(items: Items) -> dict[tuple[str, str], RawSpan]:
    """The items as strings, by their string and their label's key."""
    text = items.echo or items.evidence.text
    spans = (x if x.text is not None else _as_strings([x], text)[0] for x in items.spans)
    return {(each.text or "", label_key(each.label)): each for each in spans}


def _is_item(span: RawSpan, prose: str, is_data: bool, evidence: Evidence) -> bool:
    """Whether something beside the answer is an item, as "PER: 3" and "PER: People" are not.

    `prose` holds it or, if it is data, stands just before it.
    """
    string, label = span.text or "", span.label
    if not evidence.is_in_text(string):
        is_name = string[:1].isalpha() and not any(
            word.islower() or evidence.is_label(word) or is_usual_label(word.removesuffix("s"))
            for word in string.split()
        )
        is_of_example = is_data and string in prose
        return is_name and evidence.is_label(label) and not is_of_example
    if is_data or evidence.is_label(label):
        return True
    # A label outside the set is in capitals, or has a line to itself with its string.
    lines = (line for line in prose.splitlines() if string in line and label in line)
    rests = (line.replace(string, "").replace(label, "") for line in lines)
    is_bare = any(not re.search(r"[^\W\d]", rest) for rest in rests)
    is_remark = evidence.is_in_text(label) or is_named(label, REMARK_WORDS, REASONING_WORDS)
    is_copied = re.search(f"[:-] +{re.escape(string)}", evidence.text)
    return (label.isupper() or is_bare) and not (is_remark or is_copied)


def _stands_alone(answer: str, start: int, end: int) -> bool:
    """Whether a stretch ends its line, and has at most a colon or a tag just before it."""
    before = answer[max(start - 9, 0) : start].rstrip(" `")[-1:]
    after = answer[end : end + 9].lstrip(" `.")[:1]
    return before in ("", "\n", ":", "=", ">") and after in ("", "\n", "<")


def _grounded(items: Items) -> int:
    """How many of the items stand in the text."""
    return sum(x.start >= 0 or items.evidence.is_in_text(x.text or "") for x in items.spans)


def _read_tags(answer: str, evidence: Evidence) -> Items:
    """The items that inline tags mark, at their places if the answer is a copy of the text."""
    items = Items(evidence, _read_text)
    parsed = parse_inline(
        answer, known_text=evidence.text or None, labels=evidence.labels, structure=_WRAPPERS
    )
    strings = _as_strings(parsed.spans, parsed.text)
    if any(
        each.label.lower() in ("label", "type") and not evidence.is_label(each.label)
        for each in strings
    ):
        return _read_lines(
            _XML_PART.sub(lambda m: f"{m[1]}: {m[2]}\n" if m[1] else "", answer), evidence
        )
    if strings and _is_copy(parsed.text, evidence.text):
        items.echo, strings = parsed.text, parsed.spans
    items.spans, items.is_answer = strings, bool(strings)
    items.flaws += ["faulty_tags" for _ in parsed.faults]
    return items


def _read_lines(answer: str, evidence: Evidence) -> Items:
    values, rest = read_lines(_FENCE.sub("", answer), evidence)
    items = Items(evidence, _read_text)
    for value in values:
        items.read(value, "", True)
    items.passed_over += rest
    # Prose has colons too, so lines need a label of the set, or a string that may be a name.
    are_names = any(evidence.is_label(x.label) or not (x.text or "").islower() for x in items.spans)
    items.is_answer = items.is_answer and (not items.spans or are_names or _grounded(items) > 0)
    # A label after a word of running text does not say where its entity starts.
    if evidence.is_whole_text(re.sub(r"[(\[]\w+[)\]]|\*\*", "", answer)) and len(items.spans) > 1:
        items.is_answer = all((each.text or "")[:1].isupper() for each in items.spans)
    return items


def _read_copy(answer: str, evidence: Evidence) -> Items:
    """A copy of the text with no tag at all, which says that it has no entities."""
    items = Items(evidence, _read_text)
    text = evidence.text
    bare = parse_inline(_FENCE.sub("", answer), known_text=text or None).text.strip()
    added = Counter(re.findall(r"\w+|[{}\[\]<>*/|]", bare)) - Counter(re.findall(r"\w+|\S", text))
    has_marks = any(evidence.is_label(each) or not each.isalnum() for each in added)
    copy = "\n".join(line for line in bare.splitlines() if _is_copy(text, line) and line.strip())
    items.passed_over.append(bare.replace(copy, ""))
    if not has_marks and _is_copy(copy, text) and not _naming_the_text(items):
        items.echo, items.is_answer = bare, True
    return items


def _is_copy(copy: str, text: str) -> bool:
    """Whether `copy` repeats most of `text`, whatever the case, spacing and marks."""
    if text in copy:
        return bool(text)
    text, copy = (re.sub(r"[\W_]+", "", each.casefold()) or squeezed(each) for each in (text, copy))
    size = min(_RUN_LENGTH, len(text))
    runs, copied = ({x[at : at + size] for at in range(len(x) - size + 1)} for x in (text, copy))
    return len(runs & copied) >= _LEAST_SHARED * len(runs)


def _as_strings(spans: list[RawSpan], text: str) -> list[RawSpan]:
    return [
        x._replace(start=UNLOCATED, end=UNLOCATED, text=x.text or text[x.start : x.end])
        for x in spans
    ]


def _naming_the_text(items: Items) -> tuple[str, ...]:
    """The lines that were passed over, but name a string of the text that no item has."""
    evidence = items.evidence
    listed = Evidence("\n".join(each.text or "" for each in items.spans), ())

    def names_a_string(line: str) -> bool:
        phrases = re.split(r"[^\w\s'’-]|\s-\s|\B'|'\B", line)
        names = [
            word
            for word in re.findall(r"\w\w+", line)
            if word[0].isupper() and word in evidence.text
        ]
        return any(
            len(each) > 1
            and not is_common_word(each)
            and evidence.is_in_text(each)
            and not listed.is_in_text(each)
            for each in map(str.strip, phrases + names)
        )

    parts = (each.replace(evidence.text, "") if evidence.text else "" for each in items.passed_over)
    lines = (line.strip() for each in parts for line in each.splitlines())
    return tuple(filter(names_a_string, dict.fromkeys(lines))) if items.echo is None else ()
