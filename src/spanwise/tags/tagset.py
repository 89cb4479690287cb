"""The tags that a model's outputs stand for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.text import listing
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.tags.decode import decode
from spanwise.tags.detect import ALWAYS_MARKED, Evidence
from spanwise.tags.parsing import has_affix, parse_tags
from spanwise.tags.placeholders import is_filler, prefixed_outsides
from spanwise.tags.schemes import BEGIN, END, ROLES, RUN_KINDS, SCHEMES, Scheme, scheme_named

IGNORED = -100
"""The label of a position that does not count, as PyTorch's losses spell it."""

NO_TAG = -1
"""An id that reads as O in every tag set, even one without O."""

_UNNAMED = re.compile(r"LABEL_\d+")
_SPARING = {marked: sparing for sparing, marked in ALWAYS_MARKED.items()}


def are_unnamed(names: tuple[str, ...]) -> bool:
    """Whether these are the names that transformers makes up for a model that was given none."""
    return bool(names) and all(map(_UNNAMED.fullmatch, names))


def refuse_unnamed(names: tuple[str, ...]) -> None:
    if are_unnamed(names):
        raise InputError(
            f"the {len(names)} tags have no names ({listing(names, 2)})",
            "Give the tags that the model is trained on, such as O, B-PER and I-PER, in order.",
        )


def filler_names(names: tuple[str, ...]) -> Bools:
    """Which names, such as [PAD] and X, are placeholders and not tags."""
    prefixed = any(has_affix(name) or name == "B" for name in names)
    return np.array([is_filler(name, prefixed) for name in names], bool)


@dataclass(frozen=True, eq=False)
class TagSet:
    """Tag names, parsed. A filler reads as O. Tables by id have one more entry, for `NO_TAG`."""

    names: tuple[str, ...]
    tags: tuple[Tag, ...]
    fillers: Bools
    stated: Scheme | None

    @staticmethod
    @lru_cache(32)
    def of(names: tuple[str, ...], scheme: str | None = None) -> TagSet:
        """Parse a model's tag names, which must all belong to one scheme."""
        refuse_unnamed(names)
        stated = scheme_named(scheme) if scheme else None
        fillers = filler_names(names)
        respelt = {"_", *prefixed_outsides(names)}
        written = [
            "O" if filler or name in respelt else name
            for name, filler in zip(names, fillers, strict=True)
        ]
        tags = parse_tags(written, lambda index: f"tag name index {index}", scheme)
        tagset = TagSet(names, (*tags, OUTSIDE), fillers, stated)
        evidence = Evidence(tagset.prefixes)
        if not (evidence.fits(stated) if stated else evidence.best()):
            raise InputError(
                f"the tag names ({listing(names)}) do not belong to "
                + (f"the scheme {stated}" if stated else "one scheme"),
                "Leave the scheme out, or name theirs." if stated else "Write them all in one.",
            )
        return tagset

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def prefixes(self) -> frozenset[str]:
        return frozenset(tag.prefix for tag in self.tags if tag != OUTSIDE)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({tag.label for tag in self.tags} - {""}))

    @cached_property
    def label(self) -> Ints:
        """Each id's index in `labels`; -1 for O."""
        return np.array([self.labels.index(tag.label) if tag.label else -1 for tag in self.tags])

    @cached_property
    def role(self) -> Ints:
        return np.array([ROLES.get(tag.prefix, 0) for tag in self.tags])

    @cached_property
    def with_role(self) -> Ints:
        """By id and role, the id with the same label in that role; `NO_TAG` if there is none."""
        by_label = np.full((len(self.labels) + 1, 4), NO_TAG)
        by_label[self.label, self.role] = np.arange(len(self.tags))
        table = by_label[self.label]
        table[self.label < 0] = np.flatnonzero(self.label < 0)[:, None]
        table[np.arange(len(self.tags)), self.role] = np.arange(len(self.tags))
        return table

    def continues(self, before: Ints, after: Ints) -> Bools:
        """Whether each tag in `after` goes on with the entity of its peer in `before`."""
        breaks = (self.role[before] & END) | (self.role[after] & BEGIN)
        return (self.label[before] == self.label[after]) & (self.label[after] >= 0) & (breaks == 0)

    def spelt(self, ids: Ints) -> list[str]:
        """The names of these ids, with O for a filler."""
        pairs = zip(self.names, self.fillers, strict=True)
        names = np.array([*("O" if filler else name for name, filler in pairs), "O"], object)
        return names[ids].tolist()

    def tagging(self, ids: Ints) -> Tagging:
        return Tagging(ids, self.tags).recoded(
            self.tags, tuple(dict.fromkeys([OUTSIDE, *self.tags]))
        )

    @cached_property
    def usual_scheme(self) -> Scheme:
        """The stated scheme, or the commonest that has these prefixes."""
        if self.stated:
            return self.stated
        if self.prefixes <= {"", "I"}:
            return SCHEMES["IO"]
        return next(filter(Evidence(self.prefixes).fits, SCHEMES.values()))

    def scheme_shown_by(self, ids: Ints, bounds: Ints) -> Scheme:
        """The scheme of these tags in use, which tell IOB1 from IOB2 where their names cannot."""
        if self.stated or self.usual_scheme.name not in _SPARING:
            return self.usual_scheme
        runs = np.bincount(decode(self.tagging(ids), bounds).column("run"), minlength=RUN_KINDS)
        best = Evidence(self.prefixes, tuple(runs.tolist())).best()
        return best if best and best.name == _SPARING[self.usual_scheme.name] else self.usual_scheme

    def certain_scheme(self) -> Scheme:
        """The usual scheme. Stops if assuming it would silently rule a whole label out."""
        scheme = self.usual_scheme
        if not self.stated and scheme.name in _SPARING:
            mark, other = scheme.prefixes.strip("I"), _SPARING[scheme.name]
            if unmarked := [name for name in self.labels if Tag(mark, name) not in self.tags]:
                raise InputError(
                    f"the tag names have no {mark}- for {listing(unmarked)}, so they may be "
                    f"{other} as well as {scheme}",
                    f"Give scheme='{other}', or scheme='{scheme}' to rule out what lacks {mark}-.",
                )
        return scheme
