"""Finding the parts of a span among the keys or positions of some items, and checking them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.text import SPACED_LETTER
from spanwise.formats.detect.paths import literal, path_of
from spanwise.formats.detect.profile import Field, share
from spanwise.formats.detect.span_items import TOKEN_WORDS, Items, sides_among
from spanwise.formats.vocabulary import (
    attribute_name,
    leaning,
)
from spanwise.tags.placeholders import may_mean_outside

SPAN_PARTS = ("start", "end", "length", "label", "string", "score", "kb_id")
_OFFSETS = {"start", "end", "length"}

# Words in a column's name that hint at what it holds.
_START = ("start", "starts", "begin", "beg", "from", "first", "offset", "lo", "s", "b", "st")
_END = ("end", "ends", "stop", "to", "last", "hi", "e")
_LENGTH = ("len", "length", "size")
_LABEL = (
    *("label", "labels", "lbl", "lab", "type", "types", "typ", "class", "cls", "kind"),
    *("cat", "category", "tag", "tags", "ner", "group"),
)
_STRING = ("text", "txt", "string", "str", "mention", "mentions", "surface", "word", "span", "name")
_SCORE = ("score", "scores", "conf", "confidence", "prob", "probability", "p")
_PIXELS = (
    *("box", "boxes", "bbox", "bboxes", "bounding", "polygon", "rect", "width", "height", "top"),
)
_COUNTERS = ("id", "ids", "count", "rank", "page", "order", "line", "unnamed")
_NOT_LABELS = ("attributes", "alternatives", "id", "source", "annotator", "model", "answer")

_NO_LABEL = ("missed", "missing", "spurious", "extra", "fp", "fn", "not found", "not_found")
"""What a table with a mention a row says in place of the label that one side lacks."""
MOST_SPANS = 0.7
"""The share of spans that must pass a check. Predictions cut words and invent strings."""
_SLACK = 8
"""By how many characters another way of counting may move a span."""
_MOST_NUMBERS = 6


class Fit(IntEnum):
    """How well two numbers serve as each span's offsets."""

    NONE = 0
    IN_ORDER = 1
    """The start is never after the end, and there is no text to tell more."""
    IN_TOKENS = 2
    """They are small enough to count the document's tokens."""
    BETWEEN_WORDS = 3
    AT_TOKENS = 4
    """They count as many tokens as the span's own string has words."""
    AT_STRINGS = 5
    """The span's own string stands there, or is as long as that."""


class Placed(NamedTuple):
    """A span that has offsets, with its own string and its document's text and tokens."""

    start: int
    end: int
    string: str
    text: str | None
    size: int | None

    def has_its_string(self) -> bool:
        """Whether the string is as long as the span, and stands about there."""
        text, string = self.text, self.string.casefold()
        near = string if text is None else text[max(self.start - _SLACK, 0) : self.end + _SLACK]
        return len(string) - (self.end - self.start) in (0, 1) and string in near.casefold()

    def is_between_words(self, more: int) -> bool:
        """Whether, with `more` added to its end, it cuts no word and has no space at an edge."""
        text, start, end = self.text or "", self.start, self.end + more
        edges = (text[at - 1 : at + 1] for at in (start, end) if 0 < at < len(text))
        cuts = any(x.isalnum() and (x.isascii() or re.match(SPACED_LETTER, x)) for x in edges)
        return start < end <= len(text) and not cuts and text[start:end] == text[start:end].strip()


@dataclass(frozen=True, eq=False)
class SpanLayout:
    """One way to read items as spans: the column of each part."""

    items: Items
    parts: Mapping[str, Field]

    def with_parts(self, **parts: Field) -> SpanLayout:
        return SpanLayout(self.items, {**self.parts, **parts})

    @cached_property
    def placed(self) -> list[Placed]:
        """The items that have a start and an end under this layout, with their texts."""
        parts, items = self.parts, self.items
        other = parts.get("end") or parts.get("length")
        if other is None or other.numbers is None or (starts := parts["start"].numbers) is None:
            return []
        strings = parts["string"].values if "string" in parts else [None] * len(starts)
        rows = zip(starts, other.numbers, strings, items.texts, items.sizes, strict=True)
        return [
            Placed(start, end if "end" in parts else start + end, str(string or ""), text, size)
            for start, end, string, text, size in rows
            if start is not None and end is not None
        ]

    @cached_property
    def fit(self) -> Fit:
        """How well the offsets suit the data, as the best kind of `Fit` that most spans have."""
        spans, spelt = self.placed, [each for each in self.placed if each.string]
        if share(each.start <= each.end for each in spans) < 0.95:
            return Fit.NONE
        if share(each.has_its_string() for each in spelt) >= MOST_SPANS:
            return Fit.AT_STRINGS
        may_be_tokens = share(x.end <= x.size for x in spans if x.size is not None) >= 0.95
        as_many = (len(x.string.split()) - (x.end - x.start) in (0, 1) for x in spelt)
        if may_be_tokens and share(as_many) >= MOST_SPANS:
            return Fit.AT_TOKENS
        if any(
            share(each.is_between_words(more) for each in spans) >= MOST_SPANS for more in (0, 1)
        ):
            return Fit.BETWEEN_WORDS
        if may_be_tokens:
            return Fit.IN_TOKENS
        return Fit.NONE if any(each.text is not None for each in spans) else Fit.IN_ORDER

    def clashes(self, document: str | None = None) -> int:
        """How many spans cannot lie in one text with the last that has their start.

        They spell another string or, with none, repeat it. The column `document` parts the texts.
        """
        if "start" not in self.parts:
            return 0
        other = self.parts.get("end") or self.parts.get("length")
        owner = next((each for each in self.items.columns if each.path == document), None)
        columns = (owner, self.parts["start"], other, *map(self.parts.get, ("label", "string")))
        blank = [""] * len(self.items.values)
        rows = zip(*(map(str, each.values) if each else blank for each in columns), strict=True)
        seen: dict[tuple[str, str], tuple[str, str, str]] = {}
        count = 0
        for own, start, end, label, string in rows:
            if last := seen.get((own, start)):
                differs = not (string.startswith(last[2]) or last[2].startswith(string))
                count += differs or (not string and last[:2] == (end, label))
            seen[own, start] = end, label, string
        return count

    @property
    def is_named_so(self) -> bool:
        """Whether the names of its offsets hint at a start and an end."""
        end = self.parts.get("end")
        return end is not None and end.hints(*_END) and self.parts["start"].hints(*_START)

    @property
    def is_named_for_tokens(self) -> bool:
        return "start" in self.parts and self.parts["start"].hints(*TOKEN_WORDS)

    @property
    def is_run(self) -> bool:
        """Whether each span lists the indices of its tokens."""
        return "end" in self.parts and self.parts["end"].path.endswith("[-1]")

    @property
    def in_tokens(self) -> bool:
        """Whether the offsets seem to count tokens, by their values or by their names."""
        return self.fit in (Fit.IN_TOKENS, Fit.AT_TOKENS) or self.is_named_for_tokens or self.is_run

    @property
    def is_usual(self) -> bool:
        """Whether the spans are objects that count characters under the usual names."""
        is_pipelines = self.items.usual.get("label") == "entity_group"
        return self.items.has_keys and not (self.paths or self.in_tokens or is_pipelines)

    @property
    def has_label(self) -> bool:
        return "label" in self.parts or (self.items.has_keys and "label" in self.items.usual)

    @property
    def merit(self) -> tuple[Fit, bool, int]:
        """How well its offsets fit, whether they count characters, and how many are named so."""
        length = self.parts.get("length")
        if length and self.fit < Fit.AT_TOKENS and not length.hints(*_LENGTH):
            is_shown = self.fit == Fit.BETWEEN_WORDS and len(length.filled) > 2
            return self.fit if is_shown else Fit.NONE, is_shown, -1
        other = length.hints(*_LENGTH) if length else self.parts["end"].hints(*_END)
        return self.fit, not self.in_tokens, self.parts["start"].hints(*_START) + other

    @cached_property
    def support(self) -> float:
        """How far the spans show that the texts are theirs, from 0 to 1."""
        string = self.parts.get("string")
        if string and (found := self.items.in_text(string)) >= 0.5:
            pairs = zip(string.values, self.items.texts, strict=True)
            exact = share(str(each) in (text or "") for each, text in pairs)
            is_placed = "start" not in self.parts or self.fit >= Fit.AT_TOKENS
            return found - (found - exact) / 100 if is_placed else 0  # Spelling breaks a tie.
        by_fit = {Fit.BETWEEN_WORDS: 1, Fit.IN_TOKENS: 0.5}.get(self.fit, 0)
        return by_fit if len(self.items.values) > 1 else by_fit / 2

    @cached_property
    def paths(self) -> dict[str, str]:
        """The paths that the reader needs. It finds parts with the usual names or order itself."""
        items, paths = self.items, {part: column.path for part, column in self.parts.items()}
        needed = {part for part in paths if paths[part] != items.usual.get(part)} | {*items.fixed}
        if not items.has_keys:
            return paths if needed else {}
        if needed & _OFFSETS:
            needed |= _OFFSETS
        # A string under an unusual name is worth reading only if it tells how offsets count.
        if "start" in items.given and "string" not in items.fixed and not self.in_tokens:
            same = share(not x.text or x.text[x.start : x.end] == x.string for x in self.placed)
            needed -= {"string"} if same > 0.5 else set()
        return {part: path for part, path in paths.items() if part in needed}

    @cached_property
    def is_confirmed(self) -> bool:
        """Whether the data or the names show where the spans lie, and what their labels are."""
        is_named = "fragments" in self.parts or {"start", "label"} <= {*self.items.given}
        return is_named or (self._is_label_sure() and self._is_place_sure())

    def _is_label_sure(self) -> bool:
        """Whether the labels are usual ones, or recur and are mostly not in the text.

        Where no label was found, whether the items can do without one.
        """
        items, label = self.items, self.parts.get("label")
        if label is None:
            return self.has_label or not items.has_keys or "start" in items.given
        recurs = label is items.given.get("label") or label.variety < 1 or not items.has_keys
        return label.has_usual_labels or (recurs and items.in_text(label) < 0.9)

    def _is_place_sure(self) -> bool:
        """Whether names or data confirm the offsets, or without offsets the strings."""
        items, start = self.items, self.parts.get("start")
        if start is None:
            is_named = {"string", "label"} <= {*items.given} and not any(items.texts)
            return is_named or items.in_text(self.parts["string"]) >= 0.5
        fit, _, named = self.merit
        if "start" in items.given or named == 2 or self.is_run or fit >= Fit.BETWEEN_WORDS:
            return True
        # Numbers that merely fit must be the only two.
        is_usual = start.path == items.usual.get("start") or start.hints("span", "range", "offsets")
        is_only_pair = sum(each.numbers is not None for each in items.columns) == 2
        return is_only_pair and (fit == Fit.IN_TOKENS or (is_usual and fit > Fit.NONE))

    def doubt(self, name: str = "") -> str:
        """Why spans in this layout are not read, if the data does not confirm it."""
        if [*self.paths] == ["label"]:
            return f"a span has no label, unless that is under {quote(self.paths['label'])}"
        spans = f"the spans in {quote(name)}" if name else "each row's span"
        return f"the data does not confirm where the parts of {spans} are"

    @cached_property
    def condition(self) -> str:
        """Which of the items are meant. With a column of labels for each side, those with one."""
        label = self.parts.get("label")
        if self.items.condition or label is None or not leaning(label.path):
            return self.items.condition
        names = sorted({each for each in label.filled if isinstance(each, str)})
        blanks = [x for x in names if may_mean_outside(x) or x.strip("<>()[]").lower() in _NO_LABEL]
        return " && ".join([label.path, *(f"{label.path} != {literal(x)}" for x in blanks)])

    @property
    def leaning(self) -> int:
        """The side that the items or the label's name suggest. Scores that vary hint at a model."""
        by_name = leaning(self.parts["label"].path) if "label" in self.parts else 0
        has_scores = "score" in self.parts and len({*map(str, self.parts["score"].filled)}) > 1
        return self.items.leaning or by_name or int(has_scores)


def span_layouts(items: Items, may_split: bool) -> list[SpanLayout]:
    """The readings of these items that the data allows. They `may_split` into the two sides."""
    if (start := items.fixed.get("start")) and _are_pixels(start):
        raise InputError(
            f"{quote(start.path)} is a place on a page, not an offset into a text",
            "To score each document's strings by label, leave the offsets out and use --mode set.",
        )
    fragments, has_label = items.usual.get("fragments"), "label" in items.usual
    if fragments in ("fragments", "offsets") and has_label and "start" not in items.given:
        return [SpanLayout(items, {"fragments": Field.at(fragments, items.values), **items.fixed})]
    placed = (layout for side in sides_among(items, may_split) for layout in _placements(side))
    labelled = (layout for each in placed for layout in _labellings(each))
    return [_with_score(each).with_parts(**each.items.fixed) for each in labelled]


def _placements(items: Items) -> list[SpanLayout]:
    """The columns that say where each span is: offsets, its string, or both."""
    given = items.given
    named = given["string"] if "string" in given and given["string"].strings else None
    strings = [x for x in items.columns if x.strings and x.has_letters and x is not named]
    strings = [each for each in (named, *strings) if each and each is not given.get("label")]
    shares = {each: items.in_text(each) for each in strings}
    in_text = [each for each in strings if shares[each] >= 0.5]
    # A short label may also occur in the text, but labels recur.
    likely = sorted(in_text, key=lambda x: (x is not named, -round(shares[x], 1), -x.variety))
    has_string_beside_label = len(strings) > (0 if "label" in given else 1)
    if not any(items.texts) and has_string_beside_label:
        likely = sorted(strings, key=lambda x: (x is not named, x.has_usual_labels, -x.variety))

    def with_string(offsets: SpanLayout) -> SpanLayout:
        spelt = (offsets.with_parts(string=each) for each in likely[:2])
        is_range = named and offsets.parts["start"].path.startswith(f"numbers({named.path})")
        plain = offsets.with_parts(string=named) if named and not is_range else offsets
        return next((each for each in spelt if each.fit >= Fit.AT_TOKENS), plain)

    layouts = [with_string(SpanLayout(items, pair)) for pair in _pairs_of_numbers(items)]
    if "start" in given and layouts and (len(layouts) == 1 or "string" in given):
        return layouts[:1]
    best = max((each.merit for each in layouts), default=(Fit.NONE, False, 0))
    fit, _, is_named = best
    # Any two small numbers fit as tokens or lie in order, so strings come before those.
    is_weak = fit <= Fit.IN_TOKENS and not is_named and items.has_keys and in_text
    if fit > Fit.NONE and not is_weak:
        tied = [each for each in layouts if each.merit == best]
        return ([each for each in tied if "end" in each.parts] or tied)[:2]
    usual = [x for x in layouts if all(items.usual.get(k) == x.parts[k].path for k in x.parts)]
    usual = usual or [x for x in layouts if x.is_named_so]
    if usual and not in_text and all(each.start < each.end for each in usual[0].placed):
        return usual[:1]  # They may be counted in another way.
    return [SpanLayout(items, {"string": each}) for each in (likely or strings)[:1]]


def _pairs_of_numbers(items: Items) -> Iterator[dict[str, Field]]:
    """The columns that may be a start and an end, or a start and a length."""
    given, string = items.given, items.given.get("string")
    if "start" in given and given.keys() & {"end", "length"}:
        yield {part: given[part] for part in given if part in _OFFSETS}
        return
    numbers = [x for x in items.columns if x.numbers and x is not string]
    if string and not string.hints("span") and share(items.texts) < 0.5:
        # Without a text, a value such as "1,50" cannot show that it is a range.
        numbers = [x for x in numbers if not x.path.startswith(f"numbers({string.path})")]
    numbers = [each for each in numbers if not (_are_pixels(each) or _is_counter(each))]
    for start, other in permutations(numbers[:_MOST_NUMBERS], 2):
        for part in ("end", "length"):
            if given.get("start", start) is start and given.get(part, other) is other:
                yield {"start": start, part: other}


def _are_pixels(column: Field) -> bool:
    return column.hints(*_PIXELS) or bool(re.fullmatch(r"(.*_)?[xy](\d|_?min|_?max)?", column.name))


def _is_counter(column: Field) -> bool:
    is_named_so = column.hints(*_COUNTERS) or column.name.endswith("_index") or not column.name
    return is_named_so and not column.hints(*_START, *_END, *TOKEN_WORDS)


def _labellings(layout: SpanLayout) -> list[SpanLayout]:
    """The layout with each column that could be the label."""
    items, has_offsets = layout.items, "start" in layout.parts
    named, usual = items.given.get("label"), items.usual.get("label")
    # In an unknown layout, a `type` that never varies may say what kind of item it is.
    is_constant = named and len({*map(str, named.filled)}) == 1
    has_rival = any(each.has_usual_labels for each in items.columns if each is not named)
    if named and not (is_constant and has_rival and has_offsets and "start" not in items.given):
        return [layout.with_parts(label=named)]
    has_lists = not named and items.has_keys and usual and any(map(path_of(usual), items.values))
    if has_lists and not any(leaning(each.path) for each in items.columns):
        return [layout]  # The reader takes a list of labels as it is.
    free = [
        each
        for each in items.columns
        if each not in (named, *layout.parts.values())
        and (each.are_labels or (each.numbers and each.hints(*_LABEL)))
        and (not each.hints(*_NOT_LABELS) or (each.hints("label") and not each.is_nested))
        and not each.path.startswith("_")
        and attribute_name(each.name) not in ("kb_id", "entity_id")
    ]

    def likelihood(column: Field) -> tuple[bool, ...]:
        """The signs that a column holds the labels, the strongest first."""
        return (
            not has_offsets or items.in_text(column) < 0.9,
            leaning(column.path) != 0,
            column.hints(*_LABEL),
            column.path == usual and column.variety < 1,
            column.has_usual_labels,
            not column.hints(*_STRING),
        )

    best = max(map(likelihood, free), default=None)
    labelled = [layout.with_parts(label=each) for each in free if likelihood(each) == best]
    return labelled[:3] or ([layout] if has_offsets else [])


def _with_score(layout: SpanLayout) -> SpanLayout:
    """The layout with a column of numbers from 0 to 1, which needs a telling name if it has one."""
    items = layout.items
    free = (x for x in items.columns if x.holds(float) and x not in layout.parts.values())
    scores = [x for x in free if all(0 <= n <= 1 for n in x.filled if isinstance(n, float))]
    scores = [each for each in scores if each.hints(*_SCORE) or not items.has_keys]
    scores.sort(key=lambda each: each.path != items.usual.get("score"))
    return layout.with_parts(score=scores[0]) if scores else layout
