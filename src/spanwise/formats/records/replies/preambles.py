"""Taking reasoning, a repeated prompt and a chat template off a model's text."""

from __future__ import annotations

import re

from spanwise.formats.inline.parsing import GENERIC, STRUCTURE
from spanwise.formats.records.replies.evidence import REASONING_WORDS, Evidence, names_answer
from spanwise.formats.records.replies.literals import CutOffError

_MODEL_TURN = re.compile(
    r"<\|(?:im_start|start_header_id)\|>assistant|<\|assistant\|>|<start_of_turn>model|\[/INST\]"
    r"|<\|channel\|>final|assistantfinal|^assistant(?::|$)",
    re.M,
)
_SPECIAL_TOKEN = re.compile(r"<\|\w+\|>|<(?:eos|pad|end_of_turn)>|</s>\s*\Z")
_REASONING_TAG = re.compile(
    r"(?P<bracket>[<\[◁])\|?(?P<closes>/|end_of_|end_)?(?:begin_of_|start_|\w+:)?"
    rf"(?P<name>{REASONING_WORDS})\|?[>\]▷]",
    re.I,
)
_OPENING_TAG = re.compile(r"<([^\W\d][\w:-]{0,40})>([^<]*)")
_TAG_AT_EDGE = re.compile(r"(?:^|(?<=>)) *<(\w{1,40})>", re.M)
_ELEMENT = re.compile(r"<(\w{1,40})>[^<]*</\1>")
_SHORT_NAME = re.compile(r"[^\s:\[{]*( [^\sa-z:\[{][^\s:]*)?")
"""One word, or two of which the last has a capital. It may be an entity that the text lacks."""
_HEADING = re.compile(
    rf"^[#*\[ ]*(?:(?P<reasoning>{REASONING_WORDS})|answer|entities|output)[#*\] ]*(?::\**|$)"
    r"|\b(?P<final>final) answer(?: is)?[* ]*(?::\**|$)",
    re.I | re.M,
)
_BEFORE_PROMPTED_TEXT = re.compile(r"""(?:^|[^"']:|<\w+>)[\s*"'“`]*\Z""")
_NEXT_PROMPT = re.compile(r"\n(?:Text|Sentence|Input): (\S+ .*[.?!])\W*$", re.M)


def without_reasoning(reply: str, evidence: Evidence) -> str:
    """The model's last turn, less its reasoning. Reasoning that never closes was cut off."""
    turn = _MODEL_TURN.split(reply)[-1]
    answer = _SPECIAL_TOKEN.sub("", _outside_reasoning_tags(turn, evidence)).strip()
    answer = _inside_answer_tags(answer, evidence)
    while (rest := _after_unknown_element(answer, evidence)) != answer:
        answer = rest
    return _after_headings(answer, evidence)


def _inside_answer_tags(reply: str, evidence: Evidence) -> str:
    """The reply with tags such as `<answer>` as line breaks, and without the elements before them.

    Those are reasoning, whatever they are called, unless they are labels.
    """
    wrappers = [
        tag
        for tag in _TAG_AT_EDGE.finditer(reply)
        if names_answer(tag[1]) and not (evidence.is_label(tag[1]) or tag[0] in evidence.text)
        if not tag[1].isupper() or tag[1] == "ANSWER"
    ]
    if not wrappers:
        return reply
    before, rest = reply[: wrappers[0].start()], reply[wrappers[0].start() :]
    before = _ELEMENT.sub(lambda each: each[0] if evidence.is_label(each[1]) else "", before)
    names = "|".join(re.escape(tag[1]) for tag in wrappers)
    return (before + re.sub(rf" *</?(?:{names})> *", "\n", rest)).strip()


def _outside_reasoning_tags(reply: str, evidence: Evidence) -> str:
    """The reply less all between tags such as `<think>` and `</think>`."""
    kept, start, is_open = "", 0, False
    for tag in _REASONING_TAG.finditer(reply):
        if evidence.is_label(tag["name"]) or tag[0] in evidence.text:
            continue
        if tag["closes"]:
            if not is_open:  # A chat template opened the reasoning, before the reply began.
                kept = ""
            start, is_open = tag.end(), False
        elif not is_open and (tag["bracket"] != "[" or tag["name"].isupper()):  # Not [reason].
            kept, is_open = kept + reply[start : tag.start()], True
    if is_open or "<|channel|>analysis" in reply:
        raise CutOffError
    return kept + reply[start:]


def _after_unknown_element(reply: str, evidence: Evidence) -> str:
    """Drop an element that opens the reply, unless it is an entity or the answer's wrapper."""
    if not (tag := _OPENING_TAG.match(reply)):
        return reply
    name, content = tag.groups()
    is_wrapper = name.lower() in (*STRUCTURE, *GENERIC) or names_answer(name)
    is_label = evidence.is_label(name) or name.isupper()
    is_string = _SHORT_NAME.fullmatch(content.strip()) or evidence.is_in_text(content)
    if is_wrapper or is_label or is_string or f"<{name}>" in evidence.text:
        return reply
    _, *after = reply.split(f"</{name}>")
    if not after:
        raise CutOffError
    return after[0].strip() if len(after) == 1 and after[0].strip() else reply


def _after_headings(reply: str, evidence: Evidence) -> str:
    """What follows "Final answer:", or an "Answer:" that comes after "Reasoning:"."""
    start, has_reasoned = 0, False
    for heading in _HEADING.finditer(reply):
        if heading["reasoning"]:
            has_reasoned = has_reasoned or not evidence.is_label(heading["reasoning"])
        elif has_reasoned or heading["final"] or _opens_with_answer(heading, evidence):
            start, has_reasoned = heading.end(), False
    return reply[start:].strip() or reply


def _opens_with_answer(heading: re.Match[str], evidence: Evidence) -> bool:
    """Whether this is "Answer:" at the very start. With a single label, strings may follow it."""
    is_answer = not heading.start() and "answer" in heading[0].lower()
    return is_answer and len(evidence.labels) > 1 and not evidence.is_label("answer")


def without_run_on(answer: str, evidence: Evidence) -> str:
    """The answer without the further examples that a model went on to make up."""
    prompt = _NEXT_PROMPT.search(answer)
    return answer[: prompt.start()] if prompt and not evidence.is_in_text(prompt[1]) else answer


def around_quoted_text(reply: str, evidence: Evidence) -> tuple[str, str, str] | None:
    """Split a reply where it quotes the text as a prompt does, as in `Text: Ada left`.

    Return the earlier lines, the cue before the text on its line, and what follows the text.
    """
    text = evidence.text.strip()
    if not text or text not in reply:
        return None
    before, _, after = reply.partition(text)
    earlier, _, cue = before.rpartition("\n")
    ends_line = not after.partition("\n")[0].strip("\"'”` ")
    is_quoted = _BEFORE_PROMPTED_TEXT.search(cue[-40:]) and (cue.strip() or ends_line)
    return (earlier, cue, after) if is_quoted and not evidence.is_label(cue.strip(":*- ")) else None
