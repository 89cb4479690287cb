"""Proposing where the parts of a span are, among the keys or positions of some items."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.detect import checks
from spanwise.formats.detect.checks import Fit, Place, Placed
from spanwise.formats.detect.paths import literal, path_of, step_to
from spanwise.formats.detect.profile import Field, fields_of
from spanwise.formats.detect.shapes import usual_order
from spanwise.formats.vocabulary import USUAL_LABELS, attribute_name, leaning, outcome_of, span_keys
from spanwise.tags.placeholders import may_mean_outside

SPAN_PARTS = ("start", "end", "length", "label", "string", "score", "kb_id")

_START = ("start", "starts", "begin", "beg", "from", "first", "offset", "lo", "s", "b", "st")
_END = ("end", "ends", "stop", "to", "last", "hi", "e")
_LENGTH = ("len", "length", "size")
_LABEL = (
    *("label", "labels", "lbl", "lab", "type", "types", "typ", "class", "cls", "kind"),
    *("cat", "category", "tag", "tags", "ner", "group"),
)
_STRING = ("text", "txt", "string", "str", "mention", "mentions", "surface", "word", "span", "name")
_SCORE = ("score", "scores", "conf", "confidence", "prob", "probability", "p")
_TOKEN = ("token", "tokens", "tok", "word", "words")
_PIXELS = (
    *("box", "boxes", "bbox", "bboxes", "bounding", "polygon", "rect", "width", "height", "top"),
)
_COUNTERS = ("id", "ids", "count", "rank", "page", "order", "line", "unnamed")
_WHOSE = ("source", "set", "side", "who", "by", "system", "model", "origin", "run")
_NOT_LABELS = ("attributes", "alternatives", "id", "source", "annotator", "model", "answer")
_RANGE = re.compile(r"(?!\d{1,3},\d{3}$)[\[(]?\d{1,9} ?[,;: -] ?\d{1,9}[\])]?")
_INDICES = re.compile(r"\d{1,9}( \d{1,9})*")
_NO_LABEL = ("missed", "missing", "spurious", "extra", "fp", "fn", "not found", "not_found")
"""What a table with a mention a row says in place of the label that one side lacks."""
_MOST_NUMBERS = 6


@dataclass(frozen=True, eq=False)
class Items:
    """A sample of what may be spans, each with the text and the number of tokens around it."""

    values: Sequence[Any]
    columns: Sequence[Field]
    texts: Sequence[str | None]
    sizes: Sequence[int | None]
    has_both: bool
    """Whether gold and the predictions are both expected among these items."""

    @cached_property
    def usual(self) -> dict[str, str]:
        """Where a span's parts are taken from if no path says."""
        objects = (each for each in self.values if isinstance(each, Mapping))
        if keys := tuple(dict.fromkeys(key for each in objects for key in each)):
            found = span_keys(keys)
            end = "length" if found.end_is_length else "end"
            parts = {"start": found.start, end: found.end, "label": found.label}
            parts |= {"string": found.text, "score": found.score, "fragments": found.fragments}
            return {part: step_to(key) for part, key in parts.items() if key is not None}
        first = next((each for each in self.values if isinstance(each, list)), [])
        names = ("string" if name == "text" else name for name in usual_order(first))
        return {name: f"[{at}]" for at, name in enumerate(names) if name != "name"}

    @cached_property
    def has_keys(self) -> bool:
        return any(isinstance(each, Mapping) for each in self.values)

    def column(self, path: str) -> Field:
        known = next((each for each in self.columns if each.path == path), None)
        return known or Field(path, list(map(path_of(path), self.values)))

    def where(self, is_kept: Sequence[object], columns: Sequence[Field]) -> Items:
        """Some of the items, with some of their columns."""

        def kept(values: Sequence[Any]) -> list[Any]:
            return [value for value, keep in zip(values, is_kept, strict=True) if keep]

        columns = [Field(each.path, kept(each.stored)) for each in columns]
        return Items(kept(self.values), columns, kept(self.texts), kept(self.sizes), self.has_both)


def columns_of(items: Sequence[Any]) -> list[Field]:
    """The single values in some items, also those in a pair, a range or a list of indices."""
    columns = []
    for each in fields_of(items):
        sizes = {len(value) for value in each.lists or () if value}
        if each.lists is None:
            columns += [each, *(Field(x, list(map(path_of(x), items))) for x in _edges(each))]
        elif each.are_words and each.hints(*_TOKEN):
            joined = f"join(' ', {each.path} || `[]`)"
            columns.append(Field(joined, list(map(path_of(joined), items))))
        elif sizes in ({1}, {2}):
            is_own = dict not in map(type, each.flat) or {*map(len, each.lists)} == {1}
            columns += fields_of(each.lists, each.path) if is_own else []
        elif all(map(_is_run, each.lists)):
            edges = [f"{each.path}[0]", f"{each.path}[-1]"]
            columns += [Field(x, list(map(path_of(x), items))) for x in edges]
    return columns


def _edges(column: Field) -> list[str]:
    """Paths to the ends of a range such as "3-5", or of a run of indices such as "3 4 5"."""
    values = list(map(str, column.filled))
    if column.strings and all(map(_RANGE.fullmatch, values)):
        last = 1
    elif column.strings and all(_INDICES.fullmatch(x) for x in values):
        runs = [[*map(int, each.split())] for each in values]
        last = -1 if all(map(_is_run, runs)) and max(map(len, runs)) > 2 else 0
    else:
        return []
    return [f"numbers({column.path})[{at}]" for at in (0, last) if last]


def _is_run(numbers: list[Any]) -> bool:
    is_whole = bool(numbers) and type(numbers[0]) is int
    return is_whole and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


@dataclass(frozen=True)
class SpanLayout:
    """One way to read items as spans."""

    paths: Mapping[str, str]
    """By part. Empty where the usual names or the usual order say it all."""
    placed: Placed
    is_confirmed: bool = False
    places: Sequence[Place] = ()
    sizes: Sequence[int | None] = ()
    condition: str = ""
    """Which of the items are meant, as a JMESPath filter."""
    lean: int = 0
    parts: Mapping[str, Field] = field(default_factory=dict)
    """The column of each part, with a path or without."""
    support: float = 0
    """How far the spans show that the texts are theirs, from 0 to 1."""

    @property
    def names_tokens(self) -> bool:
        return "start" in self.parts and self.parts["start"].hints(*_TOKEN)

    @property
    def exceeds_tokens(self) -> bool:
        """Whether some span would end after its document's last token."""
        pairs = zip(self.places, self.sizes, strict=True)
        return any(size is not None and end > size for (_, end), size in pairs)

    def doubt(self, name: str = "") -> str:
        """Why spans in this layout are not read, if the data does not confirm it."""
        if [*self.paths] == ["label"]:
            return f"a span has no label, unless that is under {quote(self.paths['label'])}"
        spans = f"the spans in {quote(name)}" if name else "each row's span"
        return f"the data does not confirm where the parts of {spans} are"


def span_layouts(items: Items, stated: Mapping[str, str]) -> list[SpanLayout]:
    """The readings of these items that the data allows. `stated` paths are taken as they are."""
    fixed = {part: items.column(path) for part, path in stated.items() if part in SPAN_PARTS}
    fixed = {part: column for part, column in fixed.items() if column.filled}
    if "start" in fixed and _are_pixels(fixed["start"]):
        raise InputError(
            f"{quote(fixed['start'].path)} is a place on a page, not an offset into a text",
            "To score each document's strings by label, leave the offsets out and use --mode set.",
        )
    return [
        replace(layout, condition=condition or layout.condition, lean=lean or layout.lean)
        for own, condition, lean in _by_side(items, fixed)
        for layout in _layouts(own, {part: own.column(x.path) for part, x in fixed.items()})
    ]


def _by_side(items: Items, fixed: Mapping[str, Field]) -> list[tuple[Items, str, int]]:
    """Items may hold both sides: each says whose it is or how it fared, or has columns for each."""
    leans = [leaning(each.path) for each in items.columns]
    for at, column in enumerate(items.columns):
        others = [0, *leans[:at], *leans[at + 1 :]]
        if not min(others) < 0 < max(others) and (names := column.sides(items.has_both)):
            return [_whose(items, column, "==", *each) for each in names.items()]
    if "label" not in fixed and min(leans, default=0) < 0 < max(leans, default=0):
        return [(_leaning(items, lean), "", lean) for lean in (min(leans), max(leans))]
    for column in (x for x in items.columns if items.has_both and x.are_labels):
        names = dict.fromkeys(column.filled, 0)
        by_outcome = {outcome_of(name): name for name in names}
        if {*by_outcome} == {"tp", "fp", "fn"} and len(names) == 3:
            sides = ((by_outcome["fp"], -2), (by_outcome["fn"], 2))
            return [_whose(items, column, "!=", *each) for each in sides]
        if len(names) == 2 and column.hints(*_WHOSE):
            return [_whose(items, column, "==", name, leaning(name)) for name in names]
    return [(items, "", 0)]


def _whose(items: Items, column: Field, test: str, name: Any, lean: int) -> tuple[Items, str, int]:
    is_kept = [(each == name) == (test == "==") for each in column.values]
    others = [each for each in items.columns if each is not column]
    return items.where(is_kept, others), f"{column.path} {test} {literal(name)}", lean


def _leaning(items: Items, lean: int) -> Items:
    """The items with one side's columns first, and without the other's."""
    columns = [each for each in items.columns if leaning(each.path) * lean >= 0]
    return replace(items, columns=sorted(columns, key=lambda each: leaning(each.path) == 0))


def _layouts(items: Items, fixed: dict[str, Field]) -> Iterator[SpanLayout]:
    known = {each.path: each for each in items.columns}
    named = {part: known[path] for part, path in items.usual.items() if path in known}
    named = {k: v for k, v in named.items() if items.has_keys and v not in fixed.values()}
    if {"end", "length"} & {*fixed}:
        named = {part: x for part, x in named.items() if part not in ("end", "length")}
    given = named | fixed
    has_fragments = items.has_keys and items.usual.get("fragments") in ("fragments", "offsets")
    if has_fragments and "start" not in given and "label" in items.usual:
        yield SpanLayout({part: x.path for part, x in fixed.items()}, Placed(Fit.IN_ORDER), True)
        return
    for parts, placed in _placements(items, given):
        places, sizes = _places(items, parts)
        for labelled, is_sure in _labellings(items, parts, given):
            labelled = _with_score(items, labelled) | fixed
            paths = {part: column.path for part, column in labelled.items()}
            if items.has_keys:  # An offset needs its fellow, and the rest are found as usual.
                own = {part for part in paths if paths[part] != items.usual.get(part)} | {*fixed}
                own |= {"start", "end", "length"} if own & {"start", "end", "length"} else set()
                if "start" in given and "string" not in fixed and not placed.in_tokens:
                    own -= {"string"} if _adds_nothing(items, labelled) else set()
                paths = {part: paths[part] for part in paths if part in own}
            elif paths.items() <= items.usual.items() and not fixed:
                paths = {}
            is_sure = is_sure and _is_placed_surely(items, labelled, placed, given)
            label = None if {"start", "label"} <= {*given} else labelled.get("label")
            if label and not _has_usual_labels(label):
                is_sure &= checks.stand_in(label.values, items.texts) < 0.9
            condition, lean = _labelled_only(labelled, items), _leaning_of(labelled)
            support = _support(items, labelled, placed)
            yield SpanLayout(
                paths, placed, is_sure, places, sizes, condition, lean, labelled, support
            )


def _adds_nothing(items: Items, parts: Mapping[str, Field]) -> bool:
    """Whether the spans' strings are just what the offsets cover, or cannot tell how they count."""
    rows = _rows(items, parts)
    return checks.share(not text or text[slice(*at)] == own for at, text, _, own in rows) > 0.5


def _support(items: Items, parts: Mapping[str, Field], placed: Placed) -> float:
    if "string" in parts and (found := checks.stand_in(parts["string"].values, items.texts)) >= 0.5:
        pairs = zip(parts["string"].values, items.texts, strict=True)
        exact = checks.share(str(string) in (text or "") for string, text in pairs)
        is_placed = "start" not in parts or placed.fit == Fit.AT_STRINGS
        return (found - (found - exact) / 100) * is_placed  # The text's own spelling breaks a tie.
    by_fit = {Fit.BETWEEN_WORDS: 1, Fit.IN_TOKENS: 0.5}.get(placed.fit, 0)
    return by_fit if len(items.values) > 1 else by_fit / 2


def _placements(items: Items, given: dict[str, Field]) -> list[tuple[dict[str, Field], Placed]]:
    """The columns that say where each span is: offsets, its string, or both."""
    strings = [each for each in items.columns if each.strings and each is not given.get("label")]
    string = given.get("string") if given.get("string") in strings else None
    strings = [each for each in strings if each is string or each.has_letters]
    shares = {each: checks.stand_in(each.values, items.texts) for each in strings}
    in_text = [each for each in strings if shares[each] >= 0.5]
    # A short label may also occur in the text, but labels recur.
    in_text.sort(key=lambda each: (each is not string, -round(shares[each], 1), -each.variety))
    guesses = in_text
    if not any(items.texts) and len(strings) + ("label" in given) > 1:
        guesses = sorted(strings, key=lambda x: (x is not string, _has_usual_labels(x), -x.variety))
    pairs: list[dict[str, Field]]
    if "start" in given and given.keys() & {"end", "length"}:
        pairs = [{part: given[part] for part in ("start", "end", "length") if part in given}]
    else:
        pairs = list(_pairs_of_numbers(items, given))
    judged = []
    for pair in pairs:
        options = (pair | {"string": each} for each in guesses[:2])
        fitted = ((parts, _fit(items, parts)) for parts in options)
        fits = (each for each in fitted if each[1].fit == Fit.AT_STRINGS)
        own = pair | {"string": string} if string else pair
        judged.append(next(fits, None) or (own, _fit(items, pair)))
    if "start" in given and judged and (len(judged) == 1 or "string" in given):
        return judged[:1]
    best = max((_rank(*each) for each in judged), default=(Fit.NONE,))
    # Any two small numbers fit as tokens or lie in order, so strings come before those.
    is_weak = best[0] <= Fit.IN_TOKENS and not any(best[2:]) and items.has_keys and in_text
    if best[0] > Fit.NONE and not is_weak:
        tied = [each for each in judged if _rank(*each) == best]
        return ([each for each in tied if "end" in each[0]] or tied)[:2]
    usual = [x for x, _ in judged if all(items.usual.get(k) == x[k].path for k in x)]
    if usual and not in_text and all(a < b for a, b in _places(items, usual[0])[0]):
        return [(usual[0], Placed(Fit.NONE))]  # They may be counted in another way.
    string = next(iter(in_text), string or next(iter(guesses or strings), None))
    return [({"string": string}, Placed(Fit.NONE))] if string else []


def _pairs_of_numbers(items: Items, given: Mapping[str, Field]) -> Iterator[dict[str, Field]]:
    string = given.get("string")
    numbers = [each for each in items.columns if each.numbers]
    if string and not string.hints("span") and checks.share(items.texts) < 0.5:
        # Without a text, a value such as "1,50" cannot show that it is a range.
        numbers = [x for x in numbers if not x.path.startswith(f"numbers({string.path})")]
    numbers = [x for x in numbers if not (x is string or _are_pixels(x) or _is_counter(x))]
    for start, other in permutations(numbers[:_MOST_NUMBERS], 2):
        for part in ("end", "length"):
            if given.get("start", start) is start and given.get(part, other) is other:
                yield {"start": start, part: other}


def _are_pixels(column: Field) -> bool:
    return column.hints(*_PIXELS) or bool(re.fullmatch(r"(.*_)?[xy](\d|_?min|_?max)?", column.name))


def _is_counter(column: Field) -> bool:
    is_named_so = column.hints(*_COUNTERS) or column.name.endswith("_index") or not column.name
    return is_named_so and not column.hints(*_START, *_END, *_TOKEN)


def _places(items: Items, parts: Mapping[str, Field]) -> tuple[list[Place], list[int | None]]:
    rows = _rows(items, parts)
    return [row[0] for row in rows], [row[2] for row in rows]


def _rows(items: Items, parts: Mapping[str, Field]) -> list[tuple[Place, Any, Any, Any]]:
    """For each span that has offsets: those, its text, its document's size and its string."""
    other = parts.get("end") or parts.get("length")
    if other is None or other.numbers is None or (starts := parts["start"].numbers) is None:
        return []
    strings = parts["string"].values if "string" in parts else [None] * len(starts)
    return [
        ((start, end if "end" in parts else start + end), text, size, string)
        for start, end, text, size, string in zip(
            starts, other.numbers, items.texts, items.sizes, strings, strict=True
        )
        if start is not None and end is not None
    ]


def _fit(items: Items, parts: Mapping[str, Field]) -> Placed:
    if not (rows := _rows(items, parts)):
        return Placed(Fit.NONE)
    places, texts, sizes, strings = zip(*rows, strict=True)
    placed = checks.fit_of(places, texts, sizes, strings if "string" in parts else None)
    is_named_so = parts["start"].hints(*_TOKEN) or "[-1]" in parts.get("end", parts["start"]).path
    return placed._replace(in_tokens=True) if is_named_so else placed


def _rank(parts: Mapping[str, Field], placed: Placed) -> tuple[Any, ...]:
    """How well offsets fit. Characters come before tokens, and telling names before others."""
    if "length" in parts and placed.fit < Fit.AT_STRINGS and not parts["length"].hints(*_LENGTH):
        is_shown = placed.fit == Fit.BETWEEN_WORDS and len(parts["length"].filled) > 2
        return (placed.fit, True, -1) if is_shown else (Fit.NONE,)
    other = parts["end"].hints(*_END) if "end" in parts else parts["length"].hints(*_LENGTH)
    return placed.fit, not placed.in_tokens, parts["start"].hints(*_START) + other


def _is_placed_surely(
    items: Items, parts: Mapping[str, Field], placed: Placed, given: Mapping[str, Field]
) -> bool:
    if "start" not in parts:
        is_named = "string" in given and "label" in given and not any(items.texts)
        return is_named or checks.stand_in(parts["string"].values, items.texts) >= 0.5
    is_named = "start" in given or _rank(parts, placed)[2:] == (2,)
    is_named |= "end" in parts and parts["end"].path.endswith("[-1]")  # A run of indices.
    is_only_pair = sum(each.numbers is not None for each in items.columns) == 2
    is_usual = not items.has_keys and items.usual.get("start") == parts["start"].path
    is_likely = placed.fit == Fit.IN_TOKENS or (is_usual and placed.fit > Fit.NONE)
    return is_named or placed.fit >= Fit.BETWEEN_WORDS or (is_only_pair and is_likely)


def _labellings(
    items: Items, parts: dict[str, Field], given: Mapping[str, Field]
) -> list[tuple[dict[str, Field], bool]]:
    """The parts with each column that could be the label, and whether that is sure."""
    # In an unknown layout, a constant `type` may say what kind of item it is.
    label = given.get("label")
    is_unknown = "start" in parts and "start" not in given
    is_kind = label is not None and is_unknown and len({*map(str, label.filled)}) == 1
    if label and not (is_kind and any(map(_has_usual_labels, items.columns))):
        return [(parts | {"label": label}, True)]
    is_listed = any(x.get(items.usual.get("label")) for x in items.values if type(x) is dict)
    if not label and is_listed and not any(leaning(each.path) for each in items.columns):
        return [(parts, True)]  # A list of labels, which is read as usual.
    free = [
        each
        for each in items.columns
        if each not in parts.values()
        and (each.are_labels or (each.numbers and each.hints(*_LABEL)))
        and not each.hints(*_NOT_LABELS)
        and attribute_name(each.name) not in ("kb_id", "entity_id")
    ]
    if "start" in parts and len(free) > 1:  # The span's own string, where offsets do not show it.
        free = [x for x in free if checks.stand_in(x.values, items.texts) < 0.9] or free
    for is_likelier in (
        lambda each: leaning(each.path) != 0,
        lambda each: each.hints(*_LABEL) and (not is_kind or _has_usual_labels(each)),
        lambda each: each.path == items.usual.get("label") and each.variety < 1,
        _has_usual_labels,
        lambda each: not each.hints(*_STRING),
    ):
        free = list(filter(is_likelier, free)) or free
    if not free:
        return [(parts, not items.has_keys or "start" in given)] if "start" in parts else []
    return [
        (parts | {"label": each}, each.variety < 1 or _has_usual_labels(each) or not items.has_keys)
        for each in free[:3]
    ]


def _has_usual_labels(column: Field) -> bool:
    return any(str(each).upper() in USUAL_LABELS for each in column.filled)


def _with_score(items: Items, parts: dict[str, Field]) -> dict[str, Field]:
    free = [] if items.has_keys else [x for x in items.columns if x not in parts.values()]
    shares = [x for x in items.columns if x.holds(float) and (x.hints(*_SCORE) or x in free)]
    shares = [x for x in shares if all(0 <= n <= 1 for n in x.filled if isinstance(n, float))]
    usual = [each for each in shares if each.path == items.usual.get("score")]
    return parts | {"score": (usual or shares)[0]} if shares else parts


def _labelled_only(parts: Mapping[str, Field], items: Items) -> str:
    """Where each side has a column of labels, an item without one is no span of that side."""
    label = parts.get("label")
    if label is None or not leaning(label.path):
        return ""
    names = sorted({each for each in label.filled if isinstance(each, str)})
    blanks = [x for x in names if may_mean_outside(x) or x.strip("<>()[]").lower() in _NO_LABEL]
    blanks = [f"{label.path} != {literal(each)}" for each in blanks]
    return " && ".join([label.path, *blanks])


def _leaning_of(parts: Mapping[str, Field]) -> int:
    """The side that the label's name suggests. Scores that vary suggest predictions."""
    has_scores = "score" in parts and len({*map(str, parts["score"].filled)}) > 1
    return (leaning(parts["label"].path) if "label" in parts else 0) or int(has_scores)
