"""Entities that a model wrote as lines or as a table: `PER: Ada, Bo`, `Ada (PER)`, `Ada B-PER`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from spanwise.core.spans import UNLOCATED
from spanwise.formats.builder import RawSpan
from spanwise.formats.records.replies.evidence import (
    ANSWER_WORDS,
    Evidence,
    is_sentence,
    may_be_label,
    names_answer,
    names_aside,
)
from spanwise.formats.records.replies.literals import as_objects
from spanwise.formats.vocabulary import LABEL_KEYS, STRING_KEYS, canonical, span_keys

_PLAIN_LINE = re.compile(r"^(\w+): (\w+(?: \w+)*)$", re.M)
_BULLET = re.compile(r"(?:[-*•+]|\d+[.)])\s+|•")
_STRONG = r"[:：|\t(（\[→]|=>?|-{1,3}>|(?<=\s)[-–—]+(?=\s)|[–—]"
"""Separators that show a label by themselves, as a comma or a slash does not."""
_SEPARATOR = re.compile(rf"({_STRONG})|[,;，/)）\]<>]")
_BRACKETED = re.compile(r"[(\[{<]([^()\[\]{}<>]+)[)\]}>]")
_LABEL_IN_BRACKETS = re.compile(r"\[([^\W\d][\w -]*)\] *[:=-]? *(?=\S)")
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


class _Said(NamedTuple):
    """A label with its strings. Without a label, the strings are parts that gave no item."""

    label: str | None
    strings: list[str]


class _Cut(NamedTuple):
    """A part of a line, divided at one of its separators."""

    before: str
    mark: str
    is_strong: bool
    after: str
    cell: str
    """What follows up to the next separator, without markup."""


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
            is_item = (
                label.isupper()
                and not (_is_part(label) or names_answer(label) or names_aside(label))
                and label not in evidence.text
                and f" {string} " in f" {evidence.text} "
            )
        if is_item:
            spans.append(RawSpan(UNLOCATED, UNLOCATED, label, None, string))
    return spans if len(spans) > reply.count("\n") else []


def read_lines(reply: str, evidence: Evidence) -> tuple[list[Any], list[str]]:
    """What the lines say of entities, as data; and the parts that say nothing of them."""
    found: list[Any] = []
    rest: list[str] = []
    heading, header = "", list[str]()
    lines = [line.strip() for line in reply.replace("**", "").splitlines() if line.strip()]
    for whole, following in zip(lines, [*lines[1:], ""], strict=False):
        bullet = _BULLET.match(whole)
        line = whole[bullet.end() :] if bullet else whole
        cells = [each.strip(_MARKUP) for each in re.split("[|\t]", line.strip("|"))]
        is_row = len(cells) > 2 and any(map(evidence.is_label_or_tag, cells))
        if len(cells) == 1 and (header or not found):  # CSV has to open with its header.
            cells = line.split(",")
        name = line.strip("#:： ")
        is_titled = name != line and ":" not in name and not line.endswith("#")
        is_listed = bullet or (heading and not evidence.is_label(name))
        if tagged := _tagged_words(whole, evidence):
            found += tagged
        elif _SAYS_NONE.fullmatch(line):
            found.append({})
        elif len(cells) > 1 and (_RULE.fullmatch(following) or all(map(_is_part, cells))):
            header = cells
        elif len(cells) > 1 and (line[0] == "|" or len(cells) == len(header) or is_row):
            found += [] if _RULE.fullmatch(line) else _table_row(header, cells, evidence)
        elif is_listed and _is_string(line, evidence):
            found.append(_Said(heading, [line]) if heading else line)
        elif evidence.is_label(name):
            heading = name
            found.append({name: []})
        elif is_titled:
            heading = name if _is_heading(name) else ""
            rest += [] if heading else [whole]
        else:
            said = list(_said_in(line, evidence))
            if heading and bullet and not any(_outranks(x.label, heading, evidence) for x in said):
                said = [_Said(heading, _strings_in(line, evidence))]
            found += [each for each in said if each.label is not None]
            rest += [part for each in said if each.label is None for part in each.strings]
    return _as_data(found, evidence), rest


def _outranks(label: str | None, heading: str, evidence: Evidence) -> bool:
    """Whether a bullet's own label counts, and not its heading, as "- May (DATE)" under "Also:"."""
    if not label or evidence.is_label(label):
        return bool(label)
    is_heading_a_label = evidence.is_label(heading) or heading.isupper()
    return label.isupper() and not (is_heading_a_label or evidence.is_in_text(label))


def _is_string(line: str, evidence: Evidence) -> bool:
    """Whether a whole line is one string of the text, and has no label after it."""
    _, *cells = (each.strip() for each in re.split(r"[():]", line))
    return evidence.is_in_text(line) and not any(map(evidence.is_label, cells))


def _is_heading(name: str) -> bool:
    """Whether a title may be the label of the lines below it, as "Entities found" is not."""
    return may_be_label(name) and not re.search(ANSWER_WORDS + r"(_|$)", canonical(name))


@lru_cache(maxsize=4096)
def _is_part(name: str) -> bool:
    """Whether a name is that of a span's string, label, offset or score."""
    return any(span_keys((name,))[:5])


def _as_data(found: list[Any], evidence: Evidence) -> list[Any]:
    """Each `_Said` as an object. Those such as `text: Ada` and `label: PER` make one together."""

    def is_part(each: Any) -> bool:
        key = each.label if isinstance(each, _Said) else None
        return key is not None and _is_part(key) and not evidence.is_label(key)

    objects: list[Any] = []
    for are_parts, run in groupby(found, is_part):
        if are_parts:
            pairs = [(key, each) for key, values in run for each in values]
            named = [(_PART_NAMES.get(canonical(key), key), each) for key, each in pairs]
            objects.append(as_objects(named if {"text", "label"} <= {*dict(named)} else pairs))
        else:
            objects += [{x.label: x.strings} if isinstance(x, _Said) else x for x in run]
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
    """A row under a header of labels, of a span's parts, or of other names or none."""
    keys = span_keys(tuple(header))
    if any(map(evidence.is_label, header)) and not any(map(evidence.is_label, cells)):
        return [_Said(key, _strings_in(x, evidence)) for key, x in zip(header, cells, strict=False)]
    if keys.text and keys.label:
        row = dict(zip(header, cells, strict=False))
        return [row | {keys.text: _strings_in(row.get(keys.text, ""), evidence)}]
    is_numbered = len(cells) > 2 and cells[0].isdecimal()
    string, label = evidence.string_and_label(cells[1:] if is_numbered else cells)
    return [{"text": _strings_in(string, evidence), "label": label}]


def _said_in(line: str, evidence: Evidence) -> Iterator[_Said]:
    """Each label of a line with its strings, and each part that has none."""
    key, _, value = line.partition(":")
    is_introduced = names_answer(key) and not evidence.is_label(key)
    if is_introduced and any(each.label for each in _said_in(value.strip(), evidence)):
        line = value.strip()  # As in "Entities: PER: Ada".
    if (names := _TWO_NAMES.match(line)) and not evidence.is_in_text(names[1]):
        line = max(names.groups(), key=evidence.is_label) + line[names.end() :]
    bracketed = [_in_brackets(each, evidence) for each in _BRACKETED.findall(line)]
    if any(
        label and evidence.is_label(label) and any(map(evidence.is_in_text, strings))
        for label, strings in bracketed
    ):  # As in "(Ada, PER), (Orm, LOC)".
        yield from bracketed
        yield _Said(None, [_BRACKETED.sub(",", line)])
        return
    if line.startswith("["):
        line = _LABEL_IN_BRACKETS.sub(lambda bracket: _as_key(bracket, evidence), line)
    for part in _parts(line.strip("; "), evidence):
        yield (said := _label_and_strings(part, evidence))
        if said.label and not part.startswith(said.label):
            yield from _after_label(said, part.rpartition(said.label)[2], evidence)


def _after_label(said: _Said, rest: str, evidence: Evidence) -> list[_Said]:
    """What follows a label: further labels for the same strings, or else a remark."""
    names = [name for name in re.split(r" *(?:[,;/|)\]]|\bor\b) *", rest.strip(" .")) if name]
    if names and all(map(evidence.is_label, names)):
        return [_Said(name, said.strings) for name in names]
    return [_Said(None, [rest])]


def _in_brackets(content: str, evidence: Evidence) -> _Said:
    """The label and strings in a bracket. In `[Date May]`, the text alone shows the string."""
    said = _label_and_strings(content, evidence)
    if said.label is None and not evidence.is_in_text(content):
        (first, _, after), (before, _, last) = content.partition(" "), content.rpartition(" ")
        for label, string in ((first, after), (last, before)):
            if label.istitle() and may_be_label(label) and evidence.is_in_text(string):
                return _Said(label, [string])
    return said


def _as_key(bracket: re.Match[str], evidence: Evidence) -> str:
    """`[PER] ` as `; PER: `, if it opens its line or holds a label of the set."""
    is_label = evidence.is_label(bracket[1]) or not bracket.start()
    return f"; {bracket[1]}: " if is_label else bracket[0]


def _parts(line: str, evidence: Evidence) -> Iterator[str]:
    """A line cut wherever it repeats its pattern, but never inside a string of the text."""
    first = re.search(_STRONG, line)
    if first is None:  # Ada, PER; Orm, LOC
        pattern = "(?P<last>); (?P<next>)"
    elif first[0] in "(（[":  # Ada (PER), Orm (LOC)
        pattern = r"(?P<last>\w{0,40}[)）\]]) ?(?:,? ?and |[,;，])(?P<next>)"
    else:  # PER: Ada; LOC: Orm
        pattern = rf"(?P<last>)[,;|，；](?=(?P<next>[^,;|，；]{{1,80}}?{re.escape(first[0])}))"
    start = 0
    for cut in re.compile(pattern).finditer(line, first.end() if first else 0):
        if not evidence.is_in_text(cut["last"] + cut["next"]):
            yield line[start : cut.end("last")].strip()
            start = cut.end()
    yield line[start:].strip()


def _label_and_strings(part: str, evidence: Evidence) -> _Said:
    """Divide a part of a line by the first rule that applies, the surest first."""
    marks = list(_SEPARATOR.finditer(part))[:_MOST_SEPARATORS]
    ends = [*(each.start() for each in marks[1:]), len(part)]
    cuts = []
    for mark, end in zip(marks, ends, strict=False):
        cell = part[mark.end() : end].strip(_MARKUP + ".;")
        cuts.append(_Cut(part[: mark.start()], mark[0], bool(mark[1]), part[mark.end() :], cell))
    said = (_label_first(cuts, evidence) or _label_last(cuts, evidence)) if cuts else None
    if cuts and not said and not evidence.is_in_text(part):
        said = _foreign_label_last(part, cuts, evidence) or _by_separator(part, cuts[0], evidence)
    return said or _by_space(part, evidence) or _Said(None, [part])


def _label_first(cuts: list[_Cut], evidence: Evidence) -> _Said | None:
    """`PER: Ada, Bo` with a label of the set, or `Entity 1: Ada` with the name of a span's part."""
    first, head = cuts[0], cuts[0].before.strip(_MARKUP)
    if not evidence.is_label(head):
        name = head.rstrip("#0123456789 ")
        is_part = _is_part(name) and first.mark in ":="
        return _Said(name, [_unquoted(first.after, evidence)]) if is_part else None
    if evidence.is_label(first.cell) and evidence.is_in_text(head):
        return None  # The string happens to be spelt like a label.
    listing = first.after.rstrip(")") if first.mark == "(" else first.after
    return _Said(head, _strings_in(listing, evidence))


def _label_last(cuts: list[_Cut], evidence: Evidence) -> _Said | None:
    """`Ada (PER)` or `Ada - a person (PER)`, with a label of the set."""
    head = cuts[0].before.strip(_MARKUP)
    for cut in (each for each in cuts if evidence.is_label_or_tag(each.cell)):
        string = _unquoted(cut.before, evidence)
        if not evidence.is_in_text(string) and cuts[0].is_strong and evidence.is_in_text(head):
            string = head
        if evidence.is_in_text(string) or (string and not is_sentence(string)):
            return _Said(cut.cell, [string])
    return None


def _foreign_label_last(part: str, cuts: list[_Cut], evidence: Evidence) -> _Said | None:
    """`Oslo (city)`, where a string of the text shows that a label follows."""
    for cut in reversed(cuts):
        string, label = _unquoted(cut.before, evidence), cut.cell
        is_apart = cut.is_strong or (part.endswith(label) and " " not in label)
        is_label = is_apart and may_be_label(label) and not evidence.is_name_in_text(label)
        if is_label and evidence.is_in_text(string):
            return _Said(label, [string])
    return None


def _by_separator(part: str, cut: _Cut, evidence: Evidence) -> _Said | None:
    """Where nothing confirms a side, the label stands before a colon and after other marks."""
    head = cut.before.strip(_MARKUP)
    if not (cut.is_strong and (strings := _strings_in(cut.after, evidence))):
        return None
    if names_aside(head) and not any(map(evidence.is_in_text, strings)):
        return _Said(None, [part])
    if cut.mark in ":：=" and may_be_label(head):
        return _Said(head, strings)
    if may_be_label(cut.cell) and head and not is_sentence(head):
        return _Said(cut.cell, [head])
    return None


def _by_space(part: str, evidence: Evidence) -> _Said | None:
    """`Ada PER` or `PER Ada`, given two of three signs: a known label, capitals, a known string."""
    if evidence.is_in_text(part):
        return None
    (before, _, last), (first, _, after) = part.rpartition(" "), part.partition(" ")
    for label, string in ((last, before), (first, after)):
        is_capitals = label.isupper() and label.isidentifier() and len(label) > 1
        is_in_text = evidence.is_in_text(string)
        signs = evidence.is_label_or_tag(label) + is_capitals + is_in_text
        if signs >= 2 and string and (is_in_text or not is_sentence(string)):
            return _Said(label, [string])
    return None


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
    # The stop is the string's own if the text has it too, and the sentence goes on after it.
    is_short = len(string.split()[-1]) <= len("Mrs.")
    goes_on = r"\s*\S" if is_short else r"\s*[^\sA-Z]"
    if not re.search(re.escape(string) + goes_on, evidence.text):
        return string[:-1].strip(_MARKUP)
    return string
