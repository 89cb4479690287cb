"""The one parser of inline tags, for files and for language models' replies."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, get_args

from spanwise.formats.builder import RawSpan
from spanwise.formats.inline.marks import Mark, Scanner, Style

STRUCTURE = frozenset(
    "html body div span p br hr b i u em strong sub sup code pre ul ol li h1 h2 h3 h4 s "  # noqa: SIM905
    "root doc document text sentence sent paragraph output input answer result response "
    "tagged_text annotated_text".split()
)
"""Elements that lay a text out or wrap it. They are no entities, unless they are known labels."""
_CONTEXT = 8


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
