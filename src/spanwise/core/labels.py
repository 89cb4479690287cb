"""Maps between labels, and the spellings of one label."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TypeVar
from unicodedata import normalize

from spanwise.core.adding import Additive, add

Key = TypeVar("Key")
Value = TypeVar("Value")
EVERY_LABEL = "*"


@lru_cache(maxsize=2**16)
def label_key(label: str) -> str:
    """What the spellings of one label share: it has no case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]", "", normalize("NFKC", label)).casefold() or label


def first_spellings(labels: Iterable[str]) -> dict[str, str]:
    """The first spelling of each label, by its `label_key`."""
    return {label_key(label): label for label in reversed([*labels])}


def of_any_spelling(by_label: Mapping[str, Value], label: str, default: Value) -> Value:
    """What a mapping has for a label, or else for another spelling of it."""
    name = label if label in by_label else first_spellings(by_label).get(label_key(label))
    return default if name is None else by_label[name]


def with_keys(values: Mapping[Key, Value], names: Mapping[Key, Key]) -> dict[Key, Value]:
    """A mapping with some of its keys renamed. Values that come to share a key are added up."""
    renamed: dict[Key, Value] = {}
    for old, value in values.items():
        new = names.get(old, old)
        renamed[new] = add(renamed[new], value) if new in renamed else value
    return renamed


class LabelMap(dict[str, str]):
    """Pairs of labels, as for --label-map. In the first of a pair, `*` stands for any text."""

    def __init__(self, pairs: Mapping[str, str], files: Sequence[str] = ()) -> None:
        super().__init__(sorted(pairs.items()))
        self.files = tuple(files)
        """Files with more pairs, which are yet to be read."""
        self.typed = tuple(self)
        """The entries that came from no file, and so are expected to match something."""

    def entry_for(self, label: str) -> str | None:
        """The label's own entry, or else the pattern that fits it and spells out most of it."""
        if label in self:
            return label
        return next((entry for entry, pattern in self._patterns if pattern.fullmatch(label)), None)

    def find(self, label: str) -> str | None:
        """What the label is paired with, if anything."""
        entry = self.entry_for(label)
        return None if entry is None else self[entry]

    def ancestors(self, label: str) -> list[str]:
        """For a hierarchy: the label and those that it descends from, nearest first."""
        line, keys = [label], [label_key(label)]
        while (parent := self.by_key.find(keys[-1])) and label_key(parent) not in keys:
            line.append(parent)
            keys.append(label_key(parent))
        return line

    @cached_property
    def by_key(self) -> LabelMap:
        """The same pairs, with the first of each as its `label_key`."""
        return LabelMap({label_key(old): new for old, new in self.items()})

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        """Each entry that has a *, with its regular expression. The most specific comes first."""
        entries = sorted(
            (each for each in self if "*" in each), key=lambda entry: entry.count("*") - len(entry)
        )
        return [
            (entry, re.compile(".*".join(map(re.escape, entry.split("*"))), re.S))
            for entry in entries
        ]


def hidden_name(number: int) -> str:
    """What output calls a label that masking hides."""
    return f"(hidden {number})"


@dataclass(frozen=True)
class Spellings(Additive):
    """How many spans of each side have each spelling of a label, in the order of first use."""

    gold: Mapping[str, int] = field(default_factory=dict)
    pred: Mapping[str, int] = field(default_factory=dict)
    used: frozenset[str] = frozenset()
    """The spellings under which the spans were counted."""
    hidden: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False)
    """The `label_key` of each label that masking hid, with the name that it was counted under."""

    def respellings(self, known: Iterable[str] = ()) -> dict[str, str]:
        """Each later spelling of a label, with its first. Those `known` come before gold's."""
        labels = {**self.gold, **self.pred}
        first = first_spellings([*known, *labels])
        return {each: new for each in labels if (new := first[label_key(each)]) != each}

    def hidden_names(self) -> dict[str, str]:
        """By `label_key`, the names of the labels that stay hidden when all batches are together.

        A label that any batch could show is no text, and is shown in all.
        """
        keys = {key for key, _ in self.hidden} - set(map(label_key, [*self.gold, *self.pred]))
        return {key: hidden_name(number) for number, key in enumerate(sorted(keys), 1)}

    def renames_for(self, part: Spellings) -> dict[str, str]:
        """How to rename the labels of `part` of these batches, so that all parts agree."""
        names = first_spellings([*self.gold, *self.pred]) | self.hidden_names()
        renames = self.respellings() | {old: names[key] for key, old in part.hidden}
        return {old: new for old, new in renames.items() if old != new}

    def renamed(self, names: Mapping[str, str]) -> Spellings:
        """The same, once the spans are counted under other names."""
        return replace(
            self,
            used=frozenset(names.get(name, name) for name in self.used),
            hidden=frozenset((key, names.get(name, name)) for key, name in self.hidden),
        )

    @property
    def disagree(self) -> bool:
        """Whether batches counted a label under other names than all of them together would."""
        has_several_spellings = len(first_spellings(self.used)) < len(self.used)
        return has_several_spellings or self.hidden != set(self.hidden_names().items())
