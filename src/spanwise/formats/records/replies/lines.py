"""Entities that a model wrote as lines or as a table: `PER: Ada, Bo`, `Ada (PER)`, `Ada B-PER`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from spanwise.core.spans import UNLOCATED
from spanwise.formats.builder import RawSpan
from spanwise.formats.records.replies.evidence import (
    ANSWER_WORDS,
    REASONING_WORDS,
    REMARK_WORDS,
    Evidence,
    is_named,
    is_sentence,
    may_be_label,
)
from spanwise.formats.records.replies.literals import as_objects
from spanwise.formats.vocabulary import LABEL_KEYS, STRING_KEYS, canonical, span_keys

_PLAIN_LINE = re.compile(r"^(\w+): (\w+(?: \w+)*)$", re.M)
_BULLET = re.compile(r"(?:[-*•+]|\d+[.)])\s+|•")
_STRONG = r"[:：|\t(（\[→]|=>?|-{1,3}>|(?<=\s)[-–—]+(?=\s)|[–—]"
_SEPARATOR = re.compile(rf"({_STRONG})|[,;，/)）\]<>]")
_BRACKETED = re.compile(r"[(\[{<]([^()\[\]{}<>]+)[)\]}>]")
_TAGGED_WORD = re.compile(r"(.+)[/|]([\w-]+)")
_QUOTED = re.compile(r"""\"([^"]+)"|“([^”]+)”|(?<!\w)'(.{1,200}?)'(?= ?[,\]]|$)""")
_REMARK = re.compile(r" \([^()]*\)| [-–—] .*")
_RULE = re.compile(r"(?=.*\|)[|: -]*--[|: -]*")
_SAYS_NONE = re.compile(
    r"(\w+:)?\W*(none|null|n/a|nothing"
    r"|[\w ]{0,30}(\bno|(not|n't) (contain|have|mention|find) any) [\w ]{0,20}entit[^:]*)\W*",
    re.I,
)
_TWO_NAMES = re.compile(r"([\w ]+?) ?\(([\w ]+)\)(?=:)")
"""As in "People (PER): Ada"."""
_PART_NAMES = dict.fromkeys(LABEL_KEYS, "label") | dict.fromkeys(STRING_KEYS, "text")
_MARKUP = " \"'`“”*[]"
_MOST_SEPARATORS = 12


def plain_lines(reply: str, evidence: Evidence) -> list[RawSpan]:
    """The items of a reply whose every line is as plain as `PER: Ada`; otherwise none."""
    spans = []
    for label, string in _PLAIN_LINE.findall(reply):
        if evidence.is_label(label):
            is_item = string in evidence.text or (
                string.isalpha()
                and string.istitle()
                and not evidence.means_nothing(string)
                and not evidence.is_label_or_tag(string)
            )
        else:
            is_aside = _is_part(label) or is_named(
                label, ANSWER_WORDS, REMARK_WORDS, REASONING_WORDS
            )
            is_item = (
                label.isupper()
                and not (is_aside or label in evidence.text)
                and f" {string} " in f" {evidence.text} "
            )
        if is_item:
            spans.append(RawSpan(UNLOCATED, UNLOCATED, label, None, string))
    return spans if len(spans) > reply.count("\n") else []


def read_lines(reply: str, evidence: Evidence) -> tuple[list[Any], list[str]]:
    """The lines that give entities, as objects by key, and the lines that do not."""
    found: list[Any] = []
    rest: list[str] = []
    heading, header = "", list[str]()
    lines = [line.strip() for line in reply.replace("**", "").splitlines() if line.strip()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        bullet = _BULLET.match(line)
        bare = line[bullet.end() :] if bullet else line
        cells = [each.strip(_MARKUP) for each in re.split("[|\t]", bare.strip("|"))]
        is_row = len(cells) > 2 and any(map(evidence.is_label_or_tag, cells))
        cells = bare.split(",") if len(cells) == 1 and (header or not found) else cells
        name = bare.strip("#:： ")
        if tagged := _tagged_words(line, evidence):
            found += tagged
        elif _SAYS_NONE.fullmatch(bare):
            found.append({})
        elif len(cells) > 1 and (_RULE.fullmatch(following) or all(map(_is_part, cells))):
            header = cells
        elif len(cells) > 1 and (bare[0] == "|" or len(cells) == len(header) or is_row):
            found += _table_row(header, cells, evidence) if not _RULE.fullmatch(bare) else []
        elif (bullet or (heading and not evidence.is_label(name))) and _is_string(bare, evidence):
            found.append((heading, [bare]) if heading else bare)
        elif evidence.is_label(name) or (name != bare and ":" not in name and bare[-1] != "#"):
            heading = name if evidence.is_label(name) or _is_heading(name) else ""
            found += [{name: []}] if evidence.is_label(name) else []
            rest += [] if heading else [line]
        else:
            said = list(_said_in(bare, evidence))
            if heading and bullet and not any(_outranks(key, heading, evidence) for key, _ in said):
                said = [(heading, _strings_in(bare, evidence))]
            found += [each for each in said if each[0] is not None]
            rest += [value for key, value in said if key is None]
    return _gathered(found, evidence), rest


def _outranks(label: str | None, heading: str, evidence: Evidence) -> bool:
    """Whether a bullet's own label counts, and not its heading, as "- May (DATE)" under "Also:"."""
    if not label or evidence.is_label(label):
        return bool(label)
    is_label = evidence.is_label(heading) or heading.isupper()
    return label.isupper() and not (is_label or evidence.is_in_text(label))


def _is_string(line: str, evidence: Evidence) -> bool:
    """Whether a whole line is one string of the text, and has no label after it."""
    _, *cells = (each.strip() for each in re.split(r"[():]", line))
    return evidence.is_in_text(line) and not any(map(evidence.is_label, cells))


def _is_heading(name: str) -> bool:
    return may_be_label(name) and not re.search(ANSWER_WORDS + r"(_|$)", canonical(name))


@lru_cache(maxsize=4096)
def _is_part(name: str) -> bool:
    """Whether a name is that of a span's string, label, offset or score."""
    return any(span_keys((name,))[:5])


def _gathered(found: list[Any], evidence: Evidence) -> list[Any]:
    """Keys and values as objects. Those such as `text: Ada` and `label: PER` make one together."""

    def is_part(each: Any) -> bool:
        return isinstance(each, tuple) and _is_part(each[0]) and not evidence.is_label(each[0])

    objects: list[Any] = []
    for are_parts, run in groupby(found, is_part):
        if are_parts:
            pairs = [(key, each) for key, values in run for each in values]
            named = [(_PART_NAMES.get(canonical(key), key), each) for key, each in pairs]
            objects.append(as_objects(named if {"text", "label"} <= {*dict(named)} else pairs))
        else:
            objects += [dict([each]) if isinstance(each, tuple) else each for each in run]
    return objects


def _tagged_words(line: str, evidence: Evidence) -> list[Any]:
    """The words of `Ada B-PER`, `Ada/B-PER met/O` or `B-PER O`, each with its tag."""
    words = line.split("\t") if "\t" in line else line.split()
    if all(map(evidence.is_tag, words)) and len(words) == len(evidence.text.split()):
        return [words]
    if len(words) == 2 and evidence.is_tag(words[1]):
        return [{"text": words[0].removesuffix(":") or ":", "label": words[1]}]
    matches = list(filter(None, map(_TAGGED_WORD.fullmatch, words)))
    is_tagged = 2 * sum(evidence.is_label_or_tag(each[2]) for each in matches) > len(words)
    return [{"text": each[1], "label": each[2]} for each in matches] if is_tagged else []


def _table_row(header: list[str], cells: list[str], evidence: Evidence) -> list[Any]:
    keys = span_keys(tuple(header))
    if any(map(evidence.is_label, header)) and not any(map(evidence.is_label, cells)):
        return [(key, _strings_in(x, evidence)) for key, x in zip(header, cells, strict=False)]
    if keys.text and keys.label:
        row = dict(zip(header, cells, strict=False))
        return [row | {keys.text: _strings_in(row.get(keys.text, ""), evidence)}]
    is_numbered = len(cells) > 2 and cells[0].isdecimal()
    string, label = evidence.string_and_label(cells[1:] if is_numbered else cells)
    return [{"text": _strings_in(string, evidence), "label": label}]


def _said_in(line: str, evidence: Evidence) -> Iterator[tuple[Any, Any]]:
    """Each label of a line with its strings, and None with each part that has none."""
    key, _, value = line.partition(":")
    is_introduced = is_named(key, ANSWER_WORDS) and not evidence.is_label(key)
    if is_introduced and any(label for label, _ in _said_in(value.strip(), evidence)):
        line = value.strip()
    if (names := _TWO_NAMES.match(line)) and not evidence.is_in_text(names[1]):
        line = max(names.groups(), key=evidence.is_label) + line[names.end() :]
    bracketed = [_label_and_strings(each, evidence) for each in _BRACKETED.findall(line)]
    if any(a and evidence.is_label(a) and any(map(evidence.is_in_text, b)) for a, b in bracketed):
        yield from bracketed
        yield None, _BRACKETED.sub(",", line)
        return
    if line.startswith("["):  # As in "[PER] Ada".
        line = re.sub(r"\[([^\W\d][\w -]*)\] *[:=-]? *(?=\S)", lambda m: _as_key(m, evidence), line)
    for part in _parts(line.strip("; "), evidence):
        label, strings = _label_and_strings(part, evidence)
        yield label, strings
        if label and not part.startswith(label):  # What follows a label is a remark.
            yield None, part.rpartition(label)[2]


def _as_key(bracket: re.Match[str], evidence: Evidence) -> str:
    is_label = evidence.is_label(bracket[1]) or not bracket.start()
    return f"; {bracket[1]}: " if is_label else bracket[0]


def _parts(line: str, evidence: Evidence) -> Iterator[str]:
    """A line cut wherever it repeats its pattern, as in `PER: Ada; LOC: Orm` or `Ada (PER), …`."""
    first = re.search(_STRONG, line)
    if first is None:
        pattern = "(); ()"
    elif first[0] in "(（[":
        pattern = r"(\w{0,40}[)）\]]) ?(?:,? ?and |[,;，])()"
    else:
        pattern = rf"()[,;|，；](?=([^,;|，；]{{1,80}}?{re.escape(first[0])}))"
    start = 0
    for cut in re.compile(pattern).finditer(line, first.end() if first else 0):
        if not evidence.is_in_text(cut[1] + cut[2]):
            yield line[start : cut.end(1)].strip()
            start = cut.end()
    yield line[start:].strip()


def _label_and_strings(part: str, evidence: Evidence) -> tuple[Any, Any]:
    """The label and its strings, in either order; or None and the part itself."""
    cuts = list(_SEPARATOR.finditer(part))[:_MOST_SEPARATORS]
    ends = [*(each.start() for each in cuts[1:]), len(part)]
    cells = [
        (cut, part[cut.end() : end].strip(_MARKUP + ".;"))
        for cut, end in zip(cuts, ends, strict=False)
    ]
    head, tail = (part[: cuts[0].start()], part[cuts[0].end() :]) if cuts else ("", "")
    head = head.strip(_MARKUP)
    head = head.rstrip("#0123456789 ") if _is_part(head.rstrip("#0123456789 ")) else head
    if _is_part(head) and cuts[0][0] in ":=" and not evidence.is_label(head):
        return head, [_unquoted(tail, evidence)]
    is_string = cuts and evidence.is_label(cells[0][1]) and evidence.is_in_text(head)
    if evidence.is_label(head) and not is_string:
        return head, _strings_in(tail.rstrip(")") if cuts[0][0] == "(" else tail, evidence)
    for cut, label in cells:
        string = _unquoted(part[: cut.start()], evidence)
        if not evidence.is_in_text(string) and cuts[0][1] and evidence.is_in_text(head):
            string = head  # As in "Ada - a person (PER)".
        may_be_string = evidence.is_in_text(string) or (string and not is_sentence(string))
        if may_be_string and evidence.is_label_or_tag(label):
            return label, [string]
    if evidence.is_in_text(part):
        return None, part
    # A label outside the set needs a string of the text before it.
    for cut, label in reversed(cells):
        string = _unquoted(part[: cut.start()], evidence)
        is_apart = cut[1] or (part.endswith(label) and " " not in label)
        is_label = is_apart and may_be_label(label) and not evidence.is_name_in_text(label)
        if is_label and evidence.is_in_text(string):
            return label, [string]
    # The text confirms no split, so the separator says which side is the label.
    if cuts and cuts[0][1] and (strings := _strings_in(tail, evidence)):
        is_remark = is_named(head, REMARK_WORDS, REASONING_WORDS)
        if is_remark and not any(map(evidence.is_in_text, strings)):
            return None, part
        if cuts[0][0] in ":：=" and may_be_label(head):
            return head, strings
        if may_be_label(cells[0][1]) and head and not is_sentence(head):
            return cells[0][1], [head]
    # Only a space divides the two, as in "Ada PER".
    for label, string in (part.rpartition(" ")[::-2], part.partition(" ")[::2]):
        is_capitals = label.isupper() and label.isidentifier() and len(label) > 1
        signs = evidence.is_label_or_tag(label), is_capitals, evidence.is_in_text(string)
        if sum(signs) > 1 and string and (signs[2] or not is_sentence(string)):
            return label, [string]
    return None, part


def _strings_in(listing: str, evidence: Evidence) -> list[str]:
    """The strings between quotes, commas or semicolons, unless the text has them as one."""
    whole = _unquoted(listing, evidence)
    if evidence.is_in_text(whole):
        return [whole]
    if re.match(r"""\[? ?["'“]""", listing.strip()):
        return ["".join(each) for each in _QUOTED.findall(listing)]
    listing = _REMARK.sub(lambda m: m[0] if evidence.is_in_text(m[0]) else "", listing.strip())
    strings = re.split(
        "; *" if ";" in listing.rstrip(";") else r", +(?:and )?|,(?!\d)|[，、；]|\] *\[", listing
    )
    last = _unquoted(strings.pop(), evidence)
    pair = last.rsplit(" and ", 1)
    strings += pair if not evidence.is_in_text(last) and evidence.is_in_text(pair[0]) else [last]
    return list(filter(None, (_unquoted(each, evidence) for each in strings)))


def _unquoted(string: str, evidence: Evidence) -> str:
    """A string without the marks around it, and without a full stop that is no abbreviation's."""
    string = string.strip(" ;")
    if string[:1] in _MARKUP and (string[-1:] in _MARKUP or not evidence.is_in_text(string)):
        string = string.strip(_MARKUP)
    string = string if evidence.is_in_text(string) else string.strip(_MARKUP + ",")
    if not string.endswith(".") or "." in string[-4:-1]:
        return string
    is_short = len(string.split()[-1]) <= len("Mrs.")
    goes_on = r"\s*\S" if is_short else r"\s*[^\sA-Z]"
    if not re.search(re.escape(string) + goes_on, evidence.text):
        return string[:-1].strip(_MARKUP)
    return string
