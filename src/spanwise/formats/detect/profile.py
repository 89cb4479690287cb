"""What a field could be, judging by a sample of its values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any
from unicodedata import normalize

from spanwise.core.text import squeezed
from spanwise.formats.detect.paths import as_json, path_of, step_to
from spanwise.formats.tables.cells import cell, integer, plain, structure
from spanwise.formats.vocabulary import USUAL_LABELS, canonical, folded, leaning
from spanwise.tags.brackets import bracket_labels, is_bracket
from spanwise.tags.parsing import has_affix, is_outside, label_of
from spanwise.tags.placeholders import is_filler, may_mean_outside
from spanwise.tags.tagset import IGNORED

DENSE = 0.75
"""Syntax marks more of the tokens than this, and entities mark fewer."""
ENOUGH_TOKENS = 50

_PHRASES = {
    *("NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"),
    *("NC", "VC", "PC", "TOP", "ROOT", "S", "V", "ARG0", "ARG1", "ARG2"),
}
_NUMBER = re.compile(r"[\d.]+")
_LABEL = re.compile(r"[^\W\d][\w./&:-]{0,40}( [\w./&-]{1,20}){0,3}")
_TAGGED_WORD = re.compile(r".+[/|](O|[A-Z][A-Z_-]+|[BIES]-\w+)")
_FEW_LABELS, _ENOUGH_ITEMS, _MOST_KEYS, _DEPTH = 40, 200, 40, 3


def share(outcomes: Iterable[object]) -> float:
    """The share of some outcomes that are true, or 0 if there are none."""
    passed = list(map(bool, outcomes))
    return sum(passed) / max(len(passed), 1)


def share_in_text(strings: Sequence[Any], texts: Sequence[str | None]) -> float:
    """The share of the strings that occur in their text, whatever their case and spacing."""
    return share(
        str(string) in text or squeezed(str(string)).casefold() in squeezed(text).casefold()
        for string, text in zip(strings, texts, strict=True)
        if string and text is not None
    )


def is_tag(value: Any) -> bool:
    """Whether one value can be nothing but a tag. A bare label could be a word."""
    return isinstance(value, str) and (is_outside(value) or has_affix(value))


def _counted(values: Iterable[str]) -> Counter[str]:
    return Counter({value: n for value, n in Counter(values).items() if not is_filler(value)})


def are_tags(values: Iterable[str], is_named_so: bool = False) -> bool:
    """Whether these values of one field are tags, or entities in brackets."""
    counts = _counted(values)
    total, blank = counts.total(), sum(n for value, n in counts.items() if may_mean_outside(value))
    if opened := [label for x in counts if is_bracket(x) for label in bracket_labels(x)]:
        brackets = counts["*"] + sum(n for value, n in counts.items() if is_bracket(value))
        if 10 * (brackets + blank) > 9 * total and not all(map(_NUMBER.fullmatch, opened)):
            return True
    tagged = sum(n for x, n in counts.items() if is_tag(x) or x[:2] in ("O,", "O|"))
    if "O" in counts and (10 * tagged > total or is_named_so):
        return True
    return 2 * tagged > total - blank + counts["O"]


def is_syntax(values: Iterable[str]) -> bool:
    """Whether these tags are chunks, a parse, semantic roles or parts of speech."""
    counts = _counted(values)
    if brackets := {label for x in counts if is_bracket(x) for label in bracket_labels(x)}:
        return bool(brackets & _PHRASES) or all(map(_NUMBER.fullmatch, brackets))
    marked = Counter({value: n for value, n in counts.items() if not may_mean_outside(value)})
    phrases = sum(n for x, n in marked.items() if has_affix(x) and label_of(x) in _PHRASES)
    if phrases > 0.9 * marked.total() and any(len(label_of(value)) > 1 for value in marked):
        return True
    is_dense = marked.total() > DENSE * counts.total() and len(marked) >= 5
    is_bare = not any(map(has_affix, marked))
    return is_dense and (is_bare or (marked == counts and counts.total() >= ENOUGH_TOKENS))


def are_entities(tags: Collection[str], beside: Iterable[Collection[str]]) -> bool:
    """Whether these tags are no syntax. `beside` are the tags of the input's other fields.

    A poor system's tags may be as dense as syntax, but they have the labels of other entities.
    """
    if not is_syntax(tags):
        return True
    labels = {label_of(tag) for tag in set(tags) if has_affix(tag)}
    others = (tag for each in beside if not is_syntax(each) for tag in set(each))
    return any(has_affix(tag) and label_of(tag) in labels for tag in others)


def labels_are_tags(labels: Collection[str]) -> bool:
    """Whether the distinct labels of some spans are tags. E-MAIL among plain labels is none."""
    affixed = [label for label in labels if has_affix(label)]
    bare = set(map(label_of, affixed))
    return (
        any(re.fullmatch(r"LABEL_\d+|[BI][-_].+", label) for label in labels)
        or not bare.isdisjoint(labels)
        or len(affixed) > len(bare)
        or len(affixed) >= max(2, len(labels) / 2)
    )


def tags_in(value: Any) -> Any:
    """A document's tags as a list, also from one string with spaces or commas between them."""
    value = plain(structure(value))
    return re.findall(r"[^\s,;|]+", value) if isinstance(value, str) else value


def words_in(value: Any) -> Any:
    """A document's tokens as a list, also from one string with spaces between them."""
    value = plain(structure(value))
    return value.split() if isinstance(value, str) else value


@dataclass(frozen=True, eq=False)
class Field:
    """One key or column of some records, or of some spans, and its value in each."""

    path: str
    stored: list[Any]

    @classmethod
    def at(cls, path: str, owners: Sequence[Any]) -> Field:
        """What a path finds in each of some records or spans."""
        return cls(path, list(map(path_of(path), owners)))

    @cached_property
    def name(self) -> str:
        """The path's words in snake case."""
        return canonical(self.path)

    def hints(self, *words: str) -> bool:
        """Whether the name has one of these words."""
        return not {*re.findall("[a-z]+", self.name)}.isdisjoint(words)

    @cached_property
    def values(self) -> list[Any]:
        """As JSON would have them, with None for an empty cell."""
        return [as_json(structure(cell(each))) for each in self.stored]

    @cached_property
    def filled(self) -> list[Any]:
        return [each for each in self.values if each is not None]

    def holds(self, *kinds: type) -> bool:
        """Whether it has values, and nearly all are of these kinds."""
        return sum(isinstance(each, kinds) for each in self.filled) > 0.9 * len(self.filled)

    @cached_property
    def strings(self) -> list[str | None] | None:
        """The values as they are stored, if they are strings that spell nothing else."""
        if not self.holds(str):
            return None
        return [each if isinstance(each, str) else None for each in self.stored]

    @cached_property
    def numbers(self) -> list[int | None] | None:
        """The values, if they are whole numbers from 0."""
        found = [integer(each) for each in self.values]
        is_whole = all(each is None or (type(each) is int and each >= 0) for each in found)
        return found if is_whole and self.filled else None

    @cached_property
    def lists(self) -> list[list[Any]] | None:
        """The values, if they are lists."""
        if not self.holds(list):
            return None
        return [each if isinstance(each, list) else [] for each in self.values]

    @cached_property
    def tags(self) -> list[list[Any]] | None:
        """Each record's tags, if the values are sequences of tags."""
        if not self.holds(list, str):
            return None
        lists = [each if isinstance(each := tags_in(x), list) else [] for x in self.values]
        flat = [tag for each in lists for tag in each[:_ENOUGH_ITEMS] if tag != IGNORED]
        if not flat or not all(tag is None or isinstance(tag, str) for tag in flat):
            return None
        flat = [tag or "" for tag in flat]
        outside, count = Counter(flat).most_common(1)[0]
        is_sparse = may_mean_outside(outside) and len(flat) > count > len(flat) / 2
        is_tagged = is_sparse or are_tags(flat)
        if self.lists is None:  # A string may also be a single tag, or prose with an O in it.
            is_tagged = len(flat) > len(lists) and are_tags(flat) and len({*flat}) < len(flat)
            is_tagged = is_tagged and all(x.isupper() or is_tag(x) for x in flat if x.isalpha())
        return lists if is_tagged else None

    @cached_property
    def are_labels(self) -> bool:
        """Whether the values could be labels: a few short names."""
        names = {normalize("NFC", each.strip()) for each in self.filled if isinstance(each, str)}
        is_few = len(names) <= max(_FEW_LABELS, len(self.filled) / 3)
        return self.strings is not None and is_few and all(map(_LABEL.fullmatch, names))

    @cached_property
    def flat(self) -> list[Any]:
        """The items of its lists."""
        return [item for each in self.lists or () for item in each[:_ENOUGH_ITEMS]]

    @property
    def flat_tags(self) -> list[str]:
        return [str(tag) for each in self.tags or () for tag in each[:_ENOUGH_ITEMS]]

    @cached_property
    def across(self) -> list[Field]:
        """Where the values list objects, tuples or tagged words, the list of each part."""
        words = [word for each in self.strings or () for word in (each or "").split()] or self.flat
        if words and all(type(word) is str and _TAGGED_WORD.fullmatch(word) for word in words):
            pairs, path = Field.at("tagged(@)", self.values).stored, f"tagged({self.path})"
            return [Field(path + x, list(map(path_of(x), pairs))) for x in ("[*][0]", "[*][1]")]
        is_tuple = all(isinstance(x, list) and len(x) == len(self.flat[0]) for x in self.flat)
        first = self.flat[0] if self.flat else []
        if not (isinstance(first, dict) or (is_tuple and not all(map(is_tag, first)))):
            return []
        dot = "." if isinstance(first, dict) else ""
        paths = (f"[*]{dot}{each.path}" for each in fields_of(self.flat[:1]) if each.holds(str))
        return [Field(self.path + x, list(map(path_of(x), self.values))) for x in paths]

    def sides(self, are_expected: bool) -> dict[str | bool, int]:
        """Where the values say which side each row is, the leaning of each.

        A name such as `model` may also say who proposed a gold span, so it counts only where both
        sides `are_expected`.
        """
        spelt = {str(each).lower(): each for each in self.filled}
        if are_expected and {*spelt} == {"true", "false"} and (own := leaning(self.path)):
            return {folded(spelt["true"]): own, folded(spelt["false"]): -own}
        are_names = self.are_labels and "false" not in spelt
        strings = [each for each in self.filled if are_names and isinstance(each, str)]
        names: dict[str | bool, int] = {each: leaning(each) for each in map(folded, strings)}
        least, leans = 1 if are_expected else 2, [0, *names.values()]
        return names if len(names) <= 4 and min(leans) <= -least and max(leans) >= least else {}

    @property
    def has_usual_labels(self) -> bool:
        return any(str(each).upper() in USUAL_LABELS for each in self.filled)

    @property
    def has_strings(self) -> bool:
        """Whether any value is stored as a string, whatever that spells."""
        return any(isinstance(each, str) and each.strip() for each in self.stored)

    @property
    def has_letters(self) -> bool:
        return any(re.search(r"[^\W\d]", str(each)) for each in self.filled)

    @property
    def is_nested(self) -> bool:
        """Whether it lies inside another field."""
        return not re.fullmatch(r'\w+|"[^"]*"', self.path)

    @property
    def are_words(self) -> bool:
        """Whether the values could be each document's tokens."""
        return {*map(type, self.flat)} == {str} and not self.tags

    @property
    def length(self) -> int:
        """Of all its values together, as text."""
        return sum(map(len, map(str, self.filled)))

    @property
    def variety(self) -> float:
        """The share of the values that are distinct."""
        return len(set(map(str, self.filled))) / max(len(self.filled), 1)


def fields_of(owners: Sequence[Any], outer: str = "", depth: int = 0) -> list[Field]:
    """The fields of some objects, or the positions of some short lists, and those inside them."""
    if any(isinstance(each, Mapping) for each in owners):
        objects = [each if isinstance(each, Mapping) else {} for each in owners]
        keys = islice(dict.fromkeys(chain.from_iterable(objects)), _MOST_KEYS if depth else None)
        fields = [
            Field(f"{outer}.{step_to(key)}".lstrip("."), [each.get(key) for each in objects])
            for key in keys
        ]
    else:
        rows = [each if isinstance(each, list) else [] for each in owners]
        fields = [
            Field(f"{outer}[{at}]", [row[at] if at < len(row) else None for row in rows])
            for at in range(min(max(map(len, rows), default=0), _MOST_KEYS))
        ]
    nested = (each for each in fields if depth < _DEPTH and each.holds(dict))
    return fields + [x for each in nested for x in fields_of(each.values, each.path, depth + 1)]
