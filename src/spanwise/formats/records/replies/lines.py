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
_BETWEEN_STRINGS = r", +(?:and )?|,(?!\d)|[，、；]|\] *\["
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
    spans = [
        RawSpan(UNLOCATED, UNLOCATED, label, None, string)
        for label, string in _PLAIN_LINE.findall(reply)
        if _is_plain_item(label, string, evidence)
    ]
    return spans if len(spans) > reply.count("\n") else []


def _is_plain_item(label: str, string: str, evidence: Evidence) -> bool:
    """Whether the line `label: string` can only be one entity."""
    if not evidence.is_label(label):  # Then the text has to confirm the string.
        if not label.isupper() or label in evidence.text:
            return False
        if _is_part(label) or names_answer(label) or names_aside(label):
            return False
        return f" {string} " in f" {evidence.text} "
    if string in evidence.text:
        return True
    is_like_name = string.isalpha() and string.istitle()
    return is_like_name and not (evidence.means_nothing(string) or evidence.is_label_or_tag(string))


def read_lines(reply: str, evidence: Evidence) -> tuple[list[Any], list[str]]:
    """Turn what the lines say of entities into data. Also return the parts that say nothing."""
    reader = _LineReader(evidence)
    lines = [line.strip() for line in reply.replace("**", "").splitlines() if line.strip()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        reader.read(line, following)
    return _as_data(reader.entries, evidence), reader.passed_over


class _LineReader:
    """Reads lines in order, and remembers the heading or the table that they stand under."""

    def __init__(self, evidence: Evidence) -> None:
        self.entries: list[Any] = []
        """What the lines say, as data or as `_Said`."""
        self.passed_over: list[str] = []
        self._evidence = evidence
        self._heading = ""
        self._header: list[str] = []

    def read(self, whole_line: str, following: str) -> None:
        """Read one line as tagged words, as "none", as part of a table, or else as text."""
        bullet = _BULLET.match(whole_line)
        line = whole_line[bullet.end() :] if bullet else whole_line
        if tagged := _tagged_words(whole_line, self._evidence):
            self.entries += tagged
        elif _SAYS_NONE.fullmatch(line):
            self.entries.append({})
        elif not self._read_table_line(line, following):
            self._read_text_line(line, whole_line, has_bullet=bullet is not None)

    def _read_table_line(self, line: str, following: str) -> bool:
        """Read a table's header, rule or row. Return False if the line is none of those."""
        cells = [cell.strip(_MARKUP) for cell in re.split("[|\t]", line.strip("|"))]
        has_label_cell = len(cells) > 2 and any(map(self._evidence.is_label_or_tag, cells))
        if len(cells) == 1 and (self._header or not self.entries):  # CSV opens with its header.
            cells = line.split(",")
        if len(cells) == 1:
            return False
        if _RULE.fullmatch(following) or all(map(_is_part, cells)):
            self._header = cells
            return True
        is_row = line.startswith("|") or len(cells) == len(self._header) or has_label_cell
        if is_row and not _RULE.fullmatch(line):
            self.entries += _table_row(self._header, cells, self._evidence)
        return is_row

    def _read_text_line(self, line: str, whole_line: str, has_bullet: bool) -> None:
        """Read a line, less its bullet, as a listed string, a heading, or labels with strings."""
        evidence, heading = self._evidence, self._heading
        title = line.strip("#:： ")
        is_title = title != line and ":" not in title and not line.endswith("#")
        is_listed = has_bullet or (heading and not evidence.is_label(title))
        if is_listed and _is_string(line, evidence):
            self.entries.append(_Said(heading, [line]) if heading else line)
        elif evidence.is_label(title):
            self._heading = title
            self.entries.append({title: []})
        elif is_title:
            self._heading = title if _is_heading(title) else ""
            if not self._heading:
                self.passed_over.append(whole_line)
        else:
            parts = list(_said_in(line, evidence))
            is_under_heading = heading and has_bullet
            if is_under_heading and not any(_outranks(x.label, heading, evidence) for x in parts):
                parts = [_Said(heading, _strings_in(line, evidence))]
            for said in parts:
                if said.label is None:
                    self.passed_over += said.strings
                else:
                    self.entries.append(said)


def _outranks(label: str | None, heading: str, evidence: Evidence) -> bool:
    """Whether a bullet's own label counts, and not its heading, as "- May (DATE)" under "Also:"."""
    if not label:
        return False
    if evidence.is_label(label):
        return True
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
    keys = span_keys((name,))
    return any((keys.start, keys.end, keys.label, keys.text, keys.score))


def _as_data(entries: list[Any], evidence: Evidence) -> list[Any]:
    """Turn each `_Said` into an object. `text: Ada` and `label: PER` make one together."""

    def is_part(entry: Any) -> bool:
        key = entry.label if isinstance(entry, _Said) else None
        return key is not None and _is_part(key) and not evidence.is_label(key)

    objects: list[Any] = []
    for are_parts, run in groupby(entries, is_part):
        if are_parts:
            pairs = [(key, value) for key, values in run for value in values]
            renamed = [(_PART_NAMES.get(canonical(key), key), value) for key, value in pairs]
            has_string_and_label = {"text", "label"} <= {key for key, _ in renamed}
            objects.append(as_objects(renamed if has_string_and_label else pairs))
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
    pairs = [match.groups() for match in map(_TAGGED_WORD.fullmatch, words) if match]
    are_most_tagged = 2 * sum(evidence.is_label_or_tag(tag) for _, tag in pairs) > len(words)
    return [{"text": word, "label": tag} for word, tag in pairs] if are_most_tagged else []


def _table_row(header: list[str], cells: list[str], evidence: Evidence) -> list[Any]:
    """Read a row whose header has labels, or a span's parts, or else other names or none."""
    keys = span_keys(tuple(header))
    if any(map(evidence.is_label, header)) and not any(map(evidence.is_label, cells)):
        columns = zip(header, cells, strict=False)
        return [_Said(label, _strings_in(cell, evidence)) for label, cell in columns]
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
    if is_introduced and any(said.label for said in _said_in(value.strip(), evidence)):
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
        said = _label_and_strings(part, evidence)
        yield said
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
    """Rewrite `[PER] ` as `; PER: `, if it opens its line or holds a label of the set."""
    is_label = evidence.is_label(bracket[1]) or not bracket.start()
    return f"; {bracket[1]}: " if is_label else bracket[0]


def _parts(line: str, evidence: Evidence) -> Iterator[str]:
    """Cut a line wherever it repeats its pattern, but never inside a string of the text."""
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
    if cuts and (said := _label_first(cuts, evidence) or _label_last(cuts, evidence)):
        return said
    if evidence.is_in_text(part):
        return _Said(None, [part])
    said = None
    if cuts:
        said = _foreign_label_last(part, cuts, evidence) or _by_separator(part, cuts[0], evidence)
    return said or _by_space(part, evidence) or _Said(None, [part])


def _label_first(cuts: list[_Cut], evidence: Evidence) -> _Said | None:
    """Read `PER: Ada, Bo` with a label of the set, or `Entity 1: Ada` with the name of a part."""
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
    """Read `Ada (PER)` or `Ada - a person (PER)`, with a label of the set."""
    head = cuts[0].before.strip(_MARKUP)
    for cut in (cut for cut in cuts if evidence.is_label_or_tag(cut.cell)):
        string = _unquoted(cut.before, evidence)
        if not evidence.is_in_text(string) and cuts[0].is_strong and evidence.is_in_text(head):
            string = head
        if evidence.is_in_text(string) or (string and not is_sentence(string)):
            return _Said(cut.cell, [string])
    return None


def _foreign_label_last(part: str, cuts: list[_Cut], evidence: Evidence) -> _Said | None:
    """Read `Oslo (city)`, where a string of the text shows that a label follows."""
    for cut in reversed(cuts):
        string, label = _unquoted(cut.before, evidence), cut.cell
        is_apart = cut.is_strong or (part.endswith(label) and " " not in label)
        is_label = is_apart and may_be_label(label) and not evidence.is_name_in_text(label)
        if is_label and evidence.is_in_text(string):
            return _Said(label, [string])
    return None


def _by_separator(part: str, cut: _Cut, evidence: Evidence) -> _Said | None:
    """Divide by the separator alone: a label stands before a colon, and after any other mark."""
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
    """Read `Ada PER` or `PER Ada`, on two of three signs: known label, capitals, known string."""
    (before, _, last), (first, _, after) = part.rpartition(" "), part.partition(" ")
    for label, string in ((last, before), (first, after)):
        is_capitals = label.isupper() and label.isidentifier() and len(label) > 1
        is_in_text = evidence.is_in_text(string)
        signs = evidence.is_label_or_tag(label) + is_capitals + is_in_text
        if signs >= 2 and string and (is_in_text or not is_sentence(string)):
            return _Said(label, [string])
    return None


def _strings_in(listing: str, evidence: Evidence) -> list[str]:
    """Split a listing at quotes, commas or semicolons, unless the text has them as one."""
    whole = _unquoted(listing, evidence)
    if evidence.is_in_text(whole):
        return [whole]
    if re.match(r"""\[? ?["'“]""", listing.strip()):
        return ["".join(each) for each in _QUOTED.findall(listing)]
    listing = _REMARK.sub(lambda m: m[0] if evidence.is_in_text(m[0]) else "", listing.strip())
    has_semicolons = ";" in listing.rstrip(";")
    *strings, last = re.split("; *" if has_semicolons else _BETWEEN_STRINGS, listing)
    last = _unquoted(last, evidence)
    around_and = last.rsplit(" and ", 1)
    is_two_strings = not evidence.is_in_text(last) and evidence.is_in_text(around_and[0])
    strings += around_and if is_two_strings else [last]
    return list(filter(None, (_unquoted(string, evidence) for string in strings)))


def _unquoted(string: str, evidence: Evidence) -> str:
    """Strip the marks around a string, and a final full stop that is no abbreviation's."""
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
