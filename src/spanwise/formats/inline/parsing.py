"""The one parser of inline tags, for files and for language models' replies.

A scanner finds what may be markup, and `parse_inline` decides which of it is.
"""

from __future__ import annotations

import html
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from spanwise.formats.builder import RawSpan
from spanwise.formats.vocabulary import attribute_name, canonical, find_key

Style = Literal["angle", "square", "link", "at"]
"""`<PER>…</PER>`, `[PER]…[/PER]`, `[…](PER)` and `@@…##`."""
Meaning = tuple[str, dict[str, Any]]
"""A label and its attributes."""

# Every repeat ends at the next mark's first character or is bounded, so scanning is linear.
_NAME = r"[^\W\d][\w.:-]{0,79}"
_PHRASE = r"[^\W\d][\w.:/&' -]{0,79}"
_START = {"angle": "<", "square": r"\[", "link": r"[\[\]]", "at": "@@|#{2,}"}
ESCAPE = r"&(?i:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-f]{1,6});"
TAG = re.compile(rf'<(?P<closes>/ ?)?(?P<name>{_NAME})(?![\w.:-])(?P<rest>(?:"[^"<]*"|[^<>"])*)>')
_IEER = re.compile(r"([be])_(ename|timex|numex)", re.I)  # As in <b_enamex>…<e_enamex>.
_ATTRIBUTE = re.compile(rf"""\s*({_NAME})?\s*=\s*(?:"([^"]*)"|'([^']*)'|“([^”]*)”|([^\s"']+))""")
_SQUARE = re.compile(rf"\[(/)?({_PHRASE})\]")
_CLOSED = re.compile(rf"</ ?({_PHRASE})>|\[/({_PHRASE})\]")
LINK = re.compile(r"\]( ?)\(([^\[\]():\n]{1,80})(?::([^\[\]()\n]+))?\)")
_LINK_JSON = re.compile(r"\](\{[^{}]*\}|\[\s*\{[^\[\]]*\])")
_NO_LABEL = re.compile(
    r"[\W\d]|$|(https?|ftp|file|mailto|tel)$|www\.|.*([/#?=]|\.(html?|md|pdf|png|jpg)$)"
)
_AT_BEFORE = re.compile(r"([^\W\d][\w-]{0,40}) ?[:|] ?")
_AT_AFTER = re.compile(r"\(([\w -]{1,40})\)|\[([\w -]{1,40})\]|[:|/]?([A-Za-z](?:[\w-]{0,40}\w)?)")
_LABEL_ATTRIBUTES = (
    *("label", "entity_type", "entity_label", "data_entity", "data_label", "data_type"),
    *("type", "category", "class", "tag", "entity"),
)
UNLABELLED = {"entity", "ent", "e", "ne", "named_entity", "enamex", "mark", "mention"}
GENERIC = {
    *(*UNLABELLED, "timex", "timex3", "numex", "pnamex", "span", "phi", "rs", "name"),
    *("annotation", "tag", "term", "category"),
}
"""Elements that say nothing of a label, which an attribute then gives."""
_NAMED_IN_TEI = {"pers_name", "place_name", "org_name", "geog_name", "role_name", "date", "time"}
STRUCTURE = frozenset(
    "html body div span p br hr b i u em strong sub sup code pre ul ol li h1 h2 h3 h4 s "  # noqa: SIM905
    "root doc document text sentence sent paragraph output input answer result response "
    "tagged_text annotated_text".split()
)
"""Elements that lay a text out or wrap it. They are no entities, unless they are known labels."""
_CONTEXT = 8


@dataclass(slots=True, eq=False)
class Mark:
    """One piece of possible markup. Marks pair if they have the same `style` and `name`."""

    start: int
    end: int
    style: Style | Literal["escape"]
    role: Literal["open", "close", "alone"]
    name: str = ""
    meanings: tuple[Meaning, ...] = ()
    is_structure: bool = False
    is_evident: bool = False
    """Whether it is surely markup, even without a partner."""
    is_damaged: bool = False
    replacement: str = ""
    partner: Mark | None = None


class Scanner:
    """The marks of one string. `labels` and `structure` are in lower case."""

    def __init__(self, text: str, labels: Collection[str], structure: Collection[str]) -> None:
        self.text, self.labels, self.structure = text, labels, structure
        closed = _CLOSED.findall(text) if "/" in text else ()
        self.closed_angles = {name.strip().casefold() for name, _ in closed}
        self.closed_squares = {name.casefold() for _, name in closed}

    def marks(self, styles: Collection[Style], unescape: bool) -> Iterator[Mark]:
        """All that may be markup in these styles. `unescape` adds `&amp;` and the like."""
        starts = [_START[style] for style in sorted(styles)] + ([ESCAPE] if unescape else [])
        reached = 0
        for found in re.finditer("|".join(starts) or "(?!)", self.text):
            for mark in self._marks_at(found, styles) if found.start() >= reached else ():
                reached = mark.end
                yield mark

    def _marks_at(self, found: re.Match[str], styles: Collection[Style]) -> Sequence[Mark]:
        """The marks that begin with the character that was `found`, if any."""
        at, first = found.start(), found[0][0]
        if first in "#@":
            return self._at_ends(at, found.end()) if first == "#" else [self._at_start(at)]
        if first == "&":
            return [Mark(at, found.end(), "escape", "alone", replacement=_unescaped(found))]
        if first == "<":
            mark = self._angle(at)
        elif not (mark := self._square(at) if "square" in styles else None) and "link" in styles:
            mark = self._link_end(at) if first == "]" else Mark(at, at + 1, "link", "open")
        return [mark] if mark else []

    def _is_label(self, name: str) -> bool:
        return name.casefold() in self.labels

    def _angle(self, at: int) -> Mark | None:
        """The mark that starts with < here, if any. A known name may have spaces in it."""
        if not (found := TAG.match(self.text, at)):
            return None
        name, rest = found["name"], found["rest"].rstrip()
        mark = partial(Mark, at, found.end(), "angle")
        if found["closes"]:
            name = (name + rest).casefold()
            closing = mark("close", name, is_structure=self._is_structure(name), is_evident=True)
            return closing if name in self.closed_angles else None
        if opennlp := self._opennlp(at, found.end(), name + rest):
            return opennlp
        ieer = _IEER.match(name)
        if ieer and ieer[1] in "eE":
            return mark("close", f"<{ieer[2].lower()}", is_evident=True)
        role: Any = "alone" if rest.endswith("/") else "open"
        rest = rest.removesuffix("/").rstrip()
        name, rest = (name + rest, "") if self._is_known(name + rest) else (name, rest)
        if (attributes := _attributes(rest)) is None:
            return None
        label = self._label_of(name[2:] if ieer else name, attributes)
        name = f"<{ieer[2].lower()}" if ieer else name
        is_evident = bool(attributes) or label != name or self._is_known(name)
        return mark(role, name.casefold(), ((label or "", attributes),), label is None, is_evident)

    def _is_structure(self, name: str) -> bool:
        return name.casefold() in self.structure and not self._is_label(name)

    def _is_known(self, name: str) -> bool:
        """Whether an element's name is a label, or is closed somewhere."""
        return name.casefold() in self.closed_angles or self._is_label(name)

    def _opennlp(self, at: int, end: int, body: str) -> Mark | None:
        """`<START:person>` or `<END>`, with the space on its inner side."""
        name, _, label = body.partition(":")
        if name == "START" and "start" not in self.closed_angles:
            end += self.text.startswith(" ", end)
            return Mark(at, end, "angle", "open", "<start", ((label, {}),), is_evident=body != name)
        if body == "END" and "end" not in self.closed_angles:
            return Mark(at - self.text.endswith(" ", 0, at), end, "angle", "close", "<start")
        return None

    def _label_of(self, name: str, attributes: dict[str, Any]) -> str | None:
        """An element's label, taken out of `attributes` if it is there; None for structure."""
        kind, key = canonical(name), find_key(attributes, _LABEL_ATTRIBUTES)
        key = "" if "" in attributes else key
        value = "" if key is None else attributes[key].strip()
        if value and canonical(key) == "class" and not self._is_label(value):
            classes = [each for each in value.split() if each.casefold() not in UNLABELLED]
            value = next(filter(self._is_label, classes), " ".join(classes))
        is_structure = self._is_structure(name)
        names_label = self._is_label(name) or name.isupper() or kind in _NAMED_IN_TEI
        if value and (
            self._is_label(value)
            or (kind in GENERIC and not self._is_label(name))
            or not (names_label or is_structure)
        ):
            del attributes[key]
            return value
        if is_structure:
            return None
        return "" if kind in UNLABELLED and not self._is_label(name) else name

    def _square(self, at: int) -> Mark | None:
        """`[/PER]`, or `[PER]` if that is a label or is closed somewhere."""
        if not (found := _SQUARE.match(self.text, at)):
            return None
        name, end = found[2].casefold(), found.end()
        if found[1]:
            return Mark(at, end, "square", "close", name, is_evident=True)
        is_label = name in self.labels and not self._link_end(end - 1).is_evident
        opening = Mark(at, end, "square", "open", name, ((found[2], {}),), is_evident=True)
        return opening if is_label or name in self.closed_squares else None

    def _link_end(self, at: int) -> Mark:
        """A closing bracket, with what Rasa or Markdown write after it."""
        mark = partial(Mark, at, style="link", role="close")
        if found := LINK.match(self.text, at):
            space, label, value = found[1], found[2].strip(), found[3]
            if self._is_label(label) or not (space or _NO_LABEL.match(label)):
                meaning = (label, {"value": value} if value else {})
                return mark(found.end(), meanings=(meaning,), is_evident=True)
        if (found := _LINK_JSON.match(self.text, at)) and re.search("entity|label|type", found[1]):
            meanings = _json_meanings(found[1])
            return mark(found.end(), meanings=meanings, is_evident=True, is_damaged=not meanings)
        return mark(at + 1)

    def _looks_like_label(self, name: str) -> bool:
        return self._is_label(name) if self.labels else name.isupper() and len(name) > 1

    def _at_start(self, at: int) -> Mark:
        found = _AT_BEFORE.match(self.text, at + 2)
        if found and self._looks_like_label(found[1]):
            return Mark(at, found.end(), "at", "open", "", ((found[1], {}),))
        return Mark(at, at + 2, "at", "open")

    def _at_ends(self, at: int, end: int) -> list[Mark]:
        """The closing marks in a run of #. An odd one belongs to the text, as in @@C###."""
        marks = [Mark(i, i + 2, "at", "close") for i in range(at + (end - at) % 2, end, 2)]
        found = _AT_AFTER.match(self.text, end)
        if found and self._looks_like_label(label := found[found.lastindex or 0]):
            marks[-1].end, marks[-1].meanings = found.end(), ((label, {}),)
        return marks


def _unescaped(escape: re.Match[str]) -> str:
    return html.unescape(escape[0].lower())


def _attributes(written: str) -> dict[str, Any] | None:
    """A tag's attributes, or None if these are none. In `<category="Disease">`, one has no name."""
    rest, at, attributes = " ".join(written.split()), 0, {}
    while at < len(rest):
        pair = _ATTRIBUTE.match(rest, at)
        if not pair:
            return None
        value = re.sub(ESCAPE, _unescaped, pair[pair.lastindex or 0])
        attributes[attribute_name(pair[1] or "")] = value
        at = pair.end()
    return attributes


def _json_meanings(written: str) -> tuple[Meaning, ...]:
    """Rasa's `{"entity": "city", "role": "to"}`, or a list of those; none if it is damaged."""
    try:
        value = json.loads(written)
    except ValueError:
        return ()
    meanings = []
    for each in value if isinstance(value, list) else [value]:
        key = find_key(each, ("entity", "label", "type")) if isinstance(each, dict) else None
        if key is None or not isinstance(each[key], str):
            return ()
        others = {attribute_name(name): each[name] for name in each if name != key}
        meanings.append((each[key], others))
    return tuple(meanings)


class Fault(NamedTuple):
    """Markup that is not well formed. It is gone from the text, and gives no span.

    Its kind is "unclosed", "stray" (it closes nothing), "empty" (it marks no text) or "damaged"
    (its attributes cannot be read).
    """

    kind: str
    markup: str
    line: int


class Element(NamedTuple):
    """A stretch of the bare text that an element of the structure held, by its lower-case name."""

    name: str
    start: int
    end: int
    attributes: dict[str, Any]
    line: int


class Parsed(NamedTuple):
    text: str
    spans: list[RawSpan]
    """In the order of their opening marks. One without a label has the label ""."""
    faults: list[Fault]
    elements: list[Element]
    styles: Counter[Style]
    """How many spans were written in each style."""


def parse_inline(
    marked: str,
    *,
    known_text: str | None = None,
    labels: Collection[str] = (),
    styles: Collection[Style] = get_args(Style),
    structure: Collection[str] = STRUCTURE,
    unescape: bool = False,
    first_line: int = 0,
) -> Parsed:
    """Take the markup out of a text, in linear time.

    Markup that `known_text` holds stays text. `labels` tell a tag from text where its form does
    not, but other labels are read too, as they are spelt. `unescape` reads `&amp;` and the like.
    Lines count from `first_line`, and are all 0 without it. Whitespace just inside a pair of marks
    stays in the text and out of the span.
    """
    known = {label.casefold() for label in labels}
    marks = list(Scanner(marked, known, structure).marks(styles, unescape))
    if marks and known_text is not None:
        held = list(Scanner(known_text, known, structure).marks(styles, unescape))
        marks = _without_held(marked, marks, known_text, held) if held else marks
    _pair(marks)
    has_at_pairs = any(mark.style == "at" and mark.partner for mark in marks)
    marks = [m for m in marks if _is_markup(m, marked, known_text is not None, has_at_pairs)]
    return _read(marked, marks, first_line)


def _without_held(marked: str, marks: list[Mark], known: str, held: list[Mark]) -> list[Mark]:
    """The marks that the known text does not hold.

    Where it holds only some of one spelling, the characters around them say which.
    """
    written, wanted = _surroundings(marked, marks), _surroundings(known, held)
    counts = Counter(each[0] for each in written.values())
    held_counts = Counter(each[0] for each in wanted.values())
    text = {mark for mark, each in written.items() if counts[each[0]] <= held_counts[each[0]]}
    for sides in ((0, 1, 2), (0, 1), (0, 2)):  # Both sides agree, or else one does.
        waiting = defaultdict(list)
        for mark, each in wanted.items():
            waiting[tuple(each[side] for side in sides)].append(mark)
        for mark, each in written.items():
            if mark not in text and (found := waiting.get(tuple(each[side] for side in sides))):
                text.add(mark)
                del wanted[found.pop()]
    for mark in text:
        if mark.style == "link":  # Its bracket still has to be balanced.
            mark.meanings, mark.is_evident, mark.is_damaged = (), False, False
    return [mark for mark in marks if mark not in text or mark.style == "link"]


def _surroundings(marked: str, marks: Sequence[Mark]) -> dict[Mark, tuple[str, str, str]]:
    """Each mark's spelling, and the text before and after it."""
    bare, offsets = _without(marked, marks)
    return {
        mark: (
            marked[mark.start : mark.end],
            bare[max(at - _CONTEXT, 0) : at],
            bare[at : at + _CONTEXT],
        )
        for mark, at in offsets.items()
    }


def _without(marked: str, marks: Sequence[Mark]) -> tuple[str, dict[Mark, int]]:
    """The text without these marks, and where in it each of them stood."""
    parts, offsets, length, reached = [], {}, 0, 0
    for mark in marks:
        parts += [marked[reached : mark.start], mark.replacement]
        offsets[mark] = length + mark.start - reached
        length, reached = offsets[mark] + len(mark.replacement), mark.end
    return "".join([*parts, marked[reached:]]), offsets


def _pair(marks: Sequence[Mark]) -> None:
    """Make each closing mark the partner of the latest open one of its style and name."""
    waiting: defaultdict[tuple[str, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        if mark.role == "open":
            waiting[mark.style, mark.name].append(mark)
        elif mark.role == "close" and (opened := waiting.get((mark.style, mark.name))):
            opener = opened.pop()
            # Brackets with no label after them are the text's own.
            if mark.style != "link" or mark.is_evident:
                mark.partner, opener.partner = opener, mark


def _is_markup(mark: Mark, marked: str, is_text_known: bool, has_at_pairs: bool) -> bool:
    """Whether a mark is no text. One without a partner may be, as `<unk>` and `[1]` are."""
    if mark.partner or mark.is_evident or mark.is_structure or mark.style == "escape":
        return True
    if mark.style == "at" and mark.role == "close":
        return has_at_pairs and marked[mark.start - 1 : mark.start].isalnum()
    return mark.style != "link" and (is_text_known or (mark.style == "at" and has_at_pairs))


def _read(marked: str, marks: Sequence[Mark], first_line: int) -> Parsed:
    """The text without these marks, and the spans, elements and faults that they make."""
    text, offsets = _without(marked, marks)
    parsed = Parsed(text, [], [], [], Counter())
    edges = _inner_edges(text, offsets)
    line, counted = first_line, 0
    for mark, at in offsets.items():
        if first_line:
            line, counted = line + marked.count("\n", counted, mark.start), mark.start
        partner, fault = mark.partner, None
        if mark.style == "escape" or (partner and mark.role == "close"):
            continue
        if mark.is_structure:
            if mark.role != "close":
                end = offsets[partner] if partner else at
                parsed.elements.append(Element(mark.name, at, end, mark.meanings[0][1], line))
        elif partner is None:
            fault = {"open": "unclosed", "close": "stray", "alone": "empty"}[mark.role]
        elif partner.is_damaged or edges[mark] >= edges[partner]:
            fault = "damaged" if partner.is_damaged else "empty"
        else:
            for label, attributes in mark.meanings or partner.meanings or (("", {}),):
                span = RawSpan(edges[mark], edges[partner], label, line=line)
                parsed.spans.append(span._replace(attributes=attributes) if attributes else span)
                parsed.styles[mark.style] += 1
        if fault:
            shown = partner if partner and mark.style == "link" else mark
            parsed.faults.append(Fault(fault, marked[shown.start : shown.end].strip(), line))
    return parsed


def _inner_edges(text: str, offsets: dict[Mark, int]) -> dict[Mark, int]:
    """Each mark's place, moved inwards past whitespace. No stretch is walked twice."""
    edges, edge = {}, 0
    for mark, at in offsets.items():
        if mark.role == "open":
            edge = max(edge, at)
            while edge < len(text) and text[edge].isspace():
                edge += 1
            edges[mark] = edge
    edge = len(text)
    for mark, at in reversed(offsets.items()):
        if mark.role == "close":
            edge = min(edge, at)
            while edge and text[edge - 1].isspace():
                edge -= 1
            edges[mark] = edge
    return edges
