"""Taking reasoning, a repeated prompt and a chat template off a model's text."""

from __future__ import annotations

import re

from spanwise.formats.inline.parsing import GENERIC, STRUCTURE
from spanwise.formats.records.replies.evidence import ANSWER_WORDS, REASONING_WORDS, Evidence
from spanwise.formats.records.replies.literals import CutOffError

_MODEL_TURN = re.compile(
    r"<\|(?:im_start|start_header_id)\|>assistant|<\|assistant\|>|<start_of_turn>model|\[/INST\]"
    r"|<\|channel\|>final|assistantfinal|^assistant(?::|$)",
    re.M,
)
_SPECIAL_TOKEN = re.compile(r"<\|\w+\|>|<(?:eos|pad|end_of_turn)>|</s>\s*\Z")
_REASONING_TAG = re.compile(
    rf"[<\[◁]\|?(/|end_of_|end_)?(?:begin_of_|start_|\w+:)?({REASONING_WORDS})\|?[>\]▷]", re.I
)
_OPENING_TAG = re.compile(r"<([^\W\d][\w:-]{0,40})>([^<]*)")
_HEADING = re.compile(
    rf"^[#*\[ ]*(?:({REASONING_WORDS})|(answer|entities|output))[#*\] ]*(?::\**|$)"
    r"|\bfinal answer(?: is)?[* ]*(?::\**|$)",
    re.I | re.M,
)
_BEFORE_PROMPTED_TEXT = re.compile(r"""(?:^|[^"']:|<\w+>)[\s*"'“`]*\Z""")
_NEXT_PROMPT = re.compile(r"\n(?:Text|Sentence|Input): (\S+ .*[.?!])\W*$", re.M)


def without_reasoning(reply: str, evidence: Evidence) -> str:
    """The model's last turn, less its reasoning. Reasoning that never closes was cut off."""
    reply = _outside_reasoning_tags(_MODEL_TURN.split(reply)[-1], evidence)
    reply = _after_unknown_element(_SPECIAL_TOKEN.sub("", reply).strip(), evidence)
    return _after_answer_heading(reply, evidence)


def _outside_reasoning_tags(reply: str, evidence: Evidence) -> str:
    """The reply without what lies between tags such as <think> and </think>."""
    kept, start, is_open = "", 0, False
    for tag in _REASONING_TAG.finditer(reply):
        closes, name = tag[1], tag[2]
        if evidence.is_label(name) or tag[0] in evidence.text:
            continue
        if closes:
            if not is_open:  # A chat template opened the reasoning, before the reply began.
                kept = ""
            start, is_open = tag.end(), False
        elif not is_open and (not tag[0].startswith("[") or name.isupper()):
            kept, is_open = kept + reply[start : tag.start()], True
    if is_open or "<|channel|>analysis" in reply:
        raise CutOffError
    return kept + reply[start:]


def _after_answer_heading(reply: str, evidence: Evidence) -> str:
    """What follows "Final answer", or a heading such as "Answer" that comes after reasoning."""
    start, has_reasoned = 0, False
    for heading in _HEADING.finditer(reply):
        reasoning, answer = heading[1], heading[2]
        is_final_answer = not reasoning and not answer
        if reasoning and not evidence.is_label(reasoning):
            has_reasoned = True
        elif is_final_answer or (answer and has_reasoned):
            start, has_reasoned = heading.end(), False
    return reply[start:].strip() or reply


def _after_unknown_element(reply: str, evidence: Evidence) -> str:
    """What follows an opening element that is neither an entity nor a wrapper of the answer."""
    tag = _OPENING_TAG.match(reply)
    if not tag or evidence.is_label(tag[1]) or f"<{tag[1]}>" in evidence.text:
        return reply
    name, content = tag[1].lower(), tag[2]
    is_wrapper = name in STRUCTURE or name in GENERIC or re.fullmatch(ANSWER_WORDS, name)
    if is_wrapper or tag[1].isupper() or len(content.split()) < 3 or evidence.is_in_text(content):
        return reply
    _, *after = reply.split(f"</{tag[1]}>")
    if not after:
        raise CutOffError
    return after[0].strip() if len(after) == 1 and after[0].strip() else reply


def without_run_on(answer: str, evidence: Evidence) -> str:
    """The answer without the further examples that a model went on to make up."""
    prompt = _NEXT_PROMPT.search(answer)
    return answer[: prompt.start()] if prompt and not evidence.is_in_text(prompt[1]) else answer


def around_quoted_text(reply: str, evidence: Evidence) -> tuple[str, str, str] | None:
    """Where a reply quotes the text as a prompt does: the lines before, the cue, and the rest."""
    text = evidence.text.strip()
    if not text or text not in reply:
        return None
    before, _, after = reply.partition(text)
    earlier, _, cue = before.rpartition("\n")
    ends_line = not after.partition("\n")[0].strip("\"'”` ")
    is_quoted = _BEFORE_PROMPTED_TEXT.search(cue[-40:]) and (cue.strip() or ends_line)
    return (earlier, cue, after) if is_quoted and not evidence.is_label(cue.strip(":*- ")) else None
