"""The items in a model's text, in whichever form: data, inline tags, lines or a plain copy."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from spanwise.core.labels import label_key
from spanwise.core.text import squeezed
from spanwise.formats.builder import RawSpan
from spanwise.formats.inline.parsing import STRUCTURE, parse_inline
from spanwise.formats.records.replies.data import DataItems
from spanwise.formats.records.replies.evidence import Evidence, is_usual_label, names_aside
from spanwise.formats.records.replies.items import Items, as_strings, joined_tags
from spanwise.formats.records.replies.lines import plain_lines, read_lines
from spanwise.formats.records.replies.literals import JSON, CutOffError, data_runs
from spanwise.formats.records.replies.preambles import (
    around_quoted_text,
    without_reasoning,
    without_run_on,
)

_FENCE = re.compile(r"^```[\w-]*[ \t]*\n?|```$", re.M)
_XML_PART = re.compile(r"<(\w+)>([^<>]*)</\1>|</?\w+>")
_TAG_MARK = re.compile(r"[<\[@]")
_LABEL_OR_BOLD = re.compile(r"[(\[]\w+[)\]]|\*\*")
_ASIDE = re.compile(r"\b(?:example|format\b|schema|draft|exclu|not includ|omit|ignor)", re.I)
_REVISION = re.compile(r"\b(?:wait|actually|correct(?:ed|ion)|revised|updated|final)\b", re.I)
_WRAPPERS = STRUCTURE | {"entities", "named_entities", "ner"}
_RUN_LENGTH = 4
_LEAST_SHARED = 0.5
"""A copy of the text repeats this share of its runs of `_RUN_LENGTH` characters."""


class _Part(NamedTuple):
    """A stretch of a reply: prose that is yet to be read, or a block and the prose before it."""

    prose: str
    block: Items | None = None
    is_aside: bool = False
    """Whether the block is only spoken of, as an example or inside a sentence."""


class _Merit(NamedTuple):
    """What speaks for a block of data being the answer, the strongest sign first."""

    is_answer: bool = False
    is_about_this_text: bool = False
    is_more_than_mentioned: bool = False
    """It has items, or is an empty list that stands alone."""


def read_data(value: Any, evidence: Evidence) -> Items:
    """The items of a list, an object or another parsed value."""
    return DataItems(evidence, read_text).read(value)


def read_text(reply: str, evidence: Evidence) -> Items:
    """The items of a model's text, less its reasoning and any prompt that it repeats."""
    if items := _read_usual_reply(reply, evidence):
        return items
    answer = without_reasoning(reply, evidence)
    if not (quoted := around_quoted_text(answer, evidence)):
        return _read_any_form(answer, evidence)
    # Before the text, a prompt has instructions, or examples with the same cue, and no answer.
    before, cue, after = quoted
    if cue.strip() and cue not in before and _is_about_the_text(before, evidence):
        return _read_any_form(before + after, evidence)
    if (items := _read_any_form(after, evidence)).is_answer:
        return items
    # What seemed a prompt is the answer, unless it is an example about another text.
    whole = _read_any_form(answer, evidence)
    return whole if whole.copy is not None or whole.count_in_text() else items


def _read_usual_reply(reply: str, evidence: Evidence) -> Items | None:
    """The items of a reply that is only JSON, or only lines such as `PER: Ada`, as most are."""
    bare = reply.removeprefix("```json").strip("`\n ")
    if bare[:1] in ("[", "{", '"'):
        try:
            value, end = JSON.raw_decode(bare)
        except ValueError:
            return None
        return read_data(value, evidence) if end == len(bare) else None
    items = Items(evidence)
    items.spans, items.is_answer = plain_lines(bare, evidence), True
    return items if items.spans else None


def _is_about_the_text(part: str, evidence: Evidence) -> bool:
    """Whether a part of a reply has items, and most of them stand in the text."""
    with suppress(CutOffError):
        items = _read_any_form(part, evidence)
        return items.is_answer and 2 * items.count_in_text() > len(items.spans)
    return False


def _read_any_form(answer: str, evidence: Evidence) -> Items:
    """The items of the first form that gives any, and of whatever stands beside them."""
    answer = without_run_on(answer, evidence)
    data, parts, around = _last_data(answer, evidence)
    data.passed_over += around
    if data.is_answer and any(span.label for span in data.spans):
        return _with_other_parts(data, parts)
    if data.is_answer and not data.spans:  # Only what stands around empty data can say more.
        answer = "".join(around)
    if (items := _read_tags_or_lines(answer, evidence)).is_answer:
        return items
    return data if data.is_answer else _read_copy(answer, evidence)


def _last_data(answer: str, evidence: Evidence) -> tuple[Items, list[_Part], list[str]]:
    """Find the last block of data that is about this text.

    Return its items, all the parts of the answer, and the text before and after that block.
    """
    best, best_merit, around = Items(evidence), _Merit(), ["", answer]
    parts, done = [], 0
    for values, start, end in data_runs(answer, evidence.text):
        line_start = answer[max(start - 80, 0) : start].rpartition("\n")[2]
        if evidence.is_label(line_start.strip("-*[]:= ")):
            continue  # A line such as PER: ["Ada", "Bo"].
        block = read_data(values if len(values) > 1 else values[0], evidence)
        stands_alone = _stands_alone(answer, start, end)
        # A template has strings that the text lacks, and "give [] if there are none" is no answer.
        is_about_this_text = block.count_in_text() > 0 if block.spans else stands_alone
        merit = _Merit(block.is_answer, is_about_this_text, is_about_this_text or bool(block.spans))
        if merit >= best_merit:
            best, best_merit, around = block, merit, [answer[:start], answer[end:]]
        prose, done = answer[done:start], end
        is_aside = not stands_alone or bool(_ASIDE.search(prose))
        parts += [_Part(prose), _Part(prose, block, is_aside)]
    return best, [*parts, _Part(answer[done:])], around


def _stands_alone(answer: str, start: int, end: int) -> bool:
    """Whether a stretch ends its line, and has at most a colon or a tag just before it."""
    before = answer[max(start - 9, 0) : start].rstrip(" `")[-1:]
    after = answer[end : end + 9].lstrip(" `.")[:1]
    return before in ("", "\n", ":", "=", ">") and after in ("", "\n", "<")


def _read_tags_or_lines(answer: str, evidence: Evidence) -> Items:
    """The items of inline tags and of the lines beside them, or else of lines alone."""
    tagged = _read_tags(answer, evidence) if _TAG_MARK.search(answer) else None
    if tagged is None or not tagged.is_answer:
        return _read_lines(answer, evidence)
    runs = groupby(answer.splitlines(), lambda line: bool(_TAG_MARK.search(line)))
    parts = [_Part("", tagged) if has_tags else _Part("\n".join(run)) for has_tags, run in runs]
    return _with_other_parts(tagged, parts)


def _read_tags(answer: str, evidence: Evidence) -> Items:
    """The items that inline tags mark, at their places if the answer is a copy of the text."""
    parsed = parse_inline(
        answer, known_text=evidence.text or None, labels=evidence.labels, structure=_WRAPPERS
    )
    unknown = {span.label.lower() for span in parsed.spans if not evidence.is_label(span.label)}
    if "label" in unknown or "type" in unknown:
        # <text>Ada</text><type>PER</type> are a span's parts, as lines may have them too.
        lines = _XML_PART.sub(lambda part: f"{part[1]}: {part[2]}\n" if part[1] else "", answer)
        return _read_lines(lines, evidence)
    items = Items(evidence)
    if parsed.spans and _is_copy(parsed.text, evidence.text):
        items.copy, items.spans = parsed.text, parsed.spans
    else:
        items.spans = as_strings(parsed.spans, parsed.text)
    items.is_answer = bool(items.spans)
    items.flaws += ["faulty_tags" for fault in parsed.faults if fault.kind != "crossing"]
    return items


def _read_lines(answer: str, evidence: Evidence) -> Items:
    """The items of lines or a table. They are no answer if they may just as well be prose."""
    values, rest = read_lines(_FENCE.sub("", answer), evidence)
    items = DataItems(evidence, read_text)
    for value in values:
        items.read(value, is_listed=True)
    items.passed_over += rest
    # Prose has colons too, so lines need a label of the set, or a string that may be a name.
    has_label = any(evidence.is_label(span.label) for span in items.spans)
    has_name = not all((span.text or "").islower() for span in items.spans)
    if items.spans and not (has_label or has_name or items.count_in_text()):
        items.is_answer = False
    # A label after a word of running text does not say where its entity starts.
    if len(items.spans) > 1 and evidence.is_whole_text(_LABEL_OR_BOLD.sub("", answer)):
        items.is_answer = all((span.text or "")[:1].isupper() for span in items.spans)
    return items


def _read_copy(answer: str, evidence: Evidence) -> Items:
    """Read a copy of the text without any tag as the answer that there are no entities."""
    items, text = Items(evidence), evidence.text
    bare = parse_inline(_FENCE.sub("", answer), known_text=text or None).text.strip()
    added = Counter(re.findall(r"\w+|[{}\[\]<>*/|]", bare)) - Counter(re.findall(r"\w+|\S", text))
    has_unknown_marks = any(evidence.is_label(word) or not word.isalnum() for word in added)
    copy = "\n".join(line for line in bare.splitlines() if line.strip() and _is_copy(text, line))
    items.passed_over.append(bare.replace(copy, ""))
    if not has_unknown_marks and _is_copy(copy, text) and not items.unread_lines():
        items.copy, items.is_answer = bare, True
    return items


def _is_copy(copy: str, text: str) -> bool:
    """Whether `copy` repeats most of `text`, whatever the case, spacing and marks."""
    if text in copy:
        return bool(text)
    text, copy = (re.sub(r"[\W_]+", "", each.casefold()) or squeezed(each) for each in (text, copy))
    length = min(_RUN_LENGTH, len(text))
    runs = _runs_of(text, length)
    return len(runs & _runs_of(copy, length)) >= _LEAST_SHARED * len(runs)


def _runs_of(text: str, length: int) -> set[str]:
    """Every run of so many characters in a text."""
    return {text[at : at + length] for at in range(len(text) - length + 1)}


def _with_other_parts(answer: Items, parts: list[_Part]) -> Items:
    """Add to the answer the further items in the parts around it, but not those of its drafts.

    An earlier part is a draft if the answer repeats one of its strings, or is said to revise it.
    """
    evidence, is_before_answer = answer.evidence, True
    listed = _by_string_and_label(answer)
    strings = {string for string, _ in listed}
    further: dict[tuple[str, str], RawSpan] = {}
    for part in parts:
        if part.block is answer:
            is_before_answer = False
            continue
        if part.is_aside or not (part.block or part.prose.strip()):
            continue
        items = part.block or _read_prose(part.prose, evidence)
        named = _by_string_and_label(items) if items.is_answer else {}
        announces_revision = part.block is None and _REVISION.search(part.prose)
        is_repeated = any(string in strings for string, _ in named)
        if is_before_answer and (announces_revision or is_repeated):
            further.clear()
        else:
            further |= {key: x for key, x in named.items() if _is_further_item(x, part, evidence)}
    for (string, label), span in further.items():
        # "Oslo: city" only explains an item that the answer has.
        only_explains = string in strings and label not in evidence.labels
        if span.label and (string, label) not in listed and not only_explains:
            answer.spans.append(span)
    return answer


def _read_prose(prose: str, evidence: Evidence) -> Items:
    """The items in prose beside an answer, up to any aside, and less what quotes the text."""
    prose = _ASIDE.split(prose)[0]
    prose = prose.replace(evidence.text, "") if " " in evidence.text else prose
    unquoted = (line for line in prose.splitlines() if not evidence.is_in_text(line))
    items = _read_tags_or_lines("\n".join(unquoted), evidence)
    items.spans = joined_tags(items.spans, evidence)
    return items


def _by_string_and_label(items: Items) -> dict[tuple[str, str], RawSpan]:
    """The items as strings, by their string and their label's key."""
    text = items.copy or items.evidence.text
    spans = (as_strings([span], text)[0] if span.text is None else span for span in items.spans)
    return {(span.text or "", label_key(span.label)): span for span in spans}


def _is_further_item(span: RawSpan, part: _Part, evidence: Evidence) -> bool:
    """Whether something beside the answer is an item, as "PER: 3" and "PER: People" are not."""
    string, label = span.text or "", span.label
    if not evidence.is_in_text(string):
        is_of_other_text = part.block is not None and string in part.prose
        return evidence.is_label(label) and _is_like_name(string, evidence) and not is_of_other_text
    if part.block is not None or evidence.is_label(label):
        return True
    is_quoted = re.search(f"[:-] +{re.escape(string)}", evidence.text)
    if is_quoted or evidence.is_in_text(label) or names_aside(label):
        return False
    # A label outside the set is in capitals, or has a line to itself with its string.
    lines = (line for line in part.prose.splitlines() if string in line and label in line)
    rests = (line.replace(string, "").replace(label, "") for line in lines)
    return label.isupper() or any(not re.search(r"[^\W\d]", rest) for rest in rests)


def _is_like_name(string: str, evidence: Evidence) -> bool:
    """Whether a string starts with a letter, and none of its words is in lower case or a label."""
    return string[:1].isalpha() and not any(
        word.islower() or evidence.is_label(word) or is_usual_label(word.removesuffix("s"))
        for word in string.split()
    )
