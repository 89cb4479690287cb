"""The one table of examples, and the views in which a page lets readers select from it.

A page holds all the examples of a small corpus, and a sample of a large one. Either way it knows
the true count of each kind, so that a figure and the examples that it opens agree.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, pack
from spanwise.core.text import printable
from spanwise.examples.passages import Excerpts, Mark, Passage, Passages
from spanwise.examples.values import NO_VALUES, Values, numbered, turns_of
from spanwise.run.display import Display, private_errors

MOST_PASSAGES = 10_000
MOST_BYTES = 4_000_000
MOST_KINDS = 40_000
_EXAMPLE_BYTES = 100
_ROOM_FOR_FIGURES = 3
"""A sample may be this many times its size, if an example for each figure takes that."""
_SUCCESS_RARITY = 4
"""A sample keeps this many examples of each kind of fault for one of each kind of success."""

Kind = tuple[tuple[str, ...], ...]
"""What some examples have in common: their scope, then their values in each facet."""


class Facet(NamedTuple):
    """A property to filter by, with each example's values."""

    title: str
    """A filter reads "title: value", or has its value in place of a "{}" in the title."""
    values: Values
    names: Mapping[str, str] = {}
    """What to call the values, in the order to offer them. Others go by their own names."""
    is_menu: bool = False
    """Without a menu, only a figure sets this filter."""
    is_range: bool = False
    """Whether its values come from `range_value`, and a filter is a number that lies in one."""

    @classmethod
    def of(cls, title: str, names: Mapping[str, str], codes: Ints) -> Facet:
        """Make a facet with one value for each example: an index into `names`, or -1."""
        return cls(title, Values.of([*names], codes), names)


def range_value(above: float, up_to: float) -> str:
    """The numbers above one and up to another, as the page's script reads them."""
    return f"{json.dumps(above)} {json.dumps(up_to)}"


class Unseen(NamedTuple):
    """Examples whose documents are gone, by kind. Only these facets are known of them."""

    values: Mapping[str, Values]
    counts: Ints
    documents: int
    """How many documents there are, with those that were kept."""


@dataclass(frozen=True, eq=False)
class Examples:
    """The examples of one system or pair, as columns. Only those that a page keeps are described.

    The first facet has a button for each value; an example without one is only drawn. A facet
    "label" follows from the spans.
    """

    facets: Mapping[str, Facet]
    passages: Passages | Excerpts
    scope: str = ""
    """Whose they are, where a view has several systems or pairs."""
    scope_remark: str = ""
    key: tuple[str, str] | None = None
    """What is drawn above the text and below it, if that depends on the scope."""
    crossed: Sequence[Ints] = ()
    """Keys of further figures, such as a matrix's cells, of which each value needs an example."""
    only: Ints | None = None
    """The examples whose passages the page may hold. By default it may hold any passage."""
    unseen: Unseen | None = None

    def all_facets(self) -> dict[str, Facet]:
        """The facets, with that of labels after the first."""
        lead, *others = self.facets.items()
        label = ("label", Facet("Label", self.passages.labels, is_menu=True))
        return dict([lead, *([label] if self.passages.labels.columns else []), *others])


@dataclass(frozen=True, eq=False)
class View:
    """Examples of one sort: a tab of a page's viewer."""

    name: str
    title: str
    examples: Sequence[Examples]
    display: Display
    faults: Sequence[str]
    """The first facet's values that are shown at first."""
    noun: str = "error"
    """What an example with one of the `faults` is called."""
    share: float = 1
    """How much of a page's room its sample takes."""
    opens_with: Mapping[str, str] = field(default_factory=dict)
    """Filters on other facets that are set at first."""
    scope: tuple[str, str] = ("system", "System")
    """The key and the title of the menu of scopes."""
    key: tuple[str, str] = ("Gold above", "Predicted below")
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call the first facet's values while several scopes are shown together."""
    names_sides: bool = False
    """Whether a tag says whose span it is."""
    has_places: bool = True
    """Whether a span ought to have a place in the text."""
    note: str = ""
    aliases: Sequence[str] = ()
    """Other names by which links may ask for the view."""
    limit: int | None = None
    """The most examples of each fault to mark in each scope."""

    def limited(self, limit: int | None) -> View:
        """The view with a limit, unless its result has chosen the passages already."""
        is_chosen = any(each.only is not None for each in self.examples)
        return self if is_chosen else replace(self, limit=limit)

    def embedded(self) -> dict[str, Any]:
        """Sample the examples, read their passages, and pack all for the page's script."""
        limit = self.limit
        facets = {k: facet for each in self.examples for k, facet in each.all_facets().items()}
        tables = [_Sorted(each, [*facets], self.faults, limit) for each in self.examples]
        chosen = _within_budget(tables, self.share, self.display.options.seed)
        with private_errors(self.display.options):
            read = [[*x.read(own, self.display)] for x, own in zip(tables, chosen, strict=True)]
        kinds, sizes = Counter[Kind](), Counter[tuple[str, str]]()
        for table in tables:
            kinds.update(table.counts())
            sizes.update(table.group_sizes())
        unknown = {k for x in self.examples if x.unseen for k in facets if k not in x.unseen.values}
        if len(kinds) > MOST_KINDS:
            sliced = {key for key in facets if key.endswith("slice")}
            kinds, unknown = _without(kinds, [*facets], sliced, read), unknown | sliced
        scopes = {x.scope: x.scope + x.scope_remark for x in self.examples if x.scope}
        lead, *others = (_facet(k, x, k not in unknown) for k, x in facets.items())
        note = self.note
        if limit:
            note += f" --limit keeps {limit:,} of each kind, and the others are not marked."
        menu = Facet(self.scope[1], NO_VALUES, scopes, is_menu=True)
        return {
            "name": self.name,
            "aliases": self.aliases,
            "title": printable(self.title),
            "facets": [lead | ({"names": _pairs(self.names)} if self.names else {}), *others],
            "scope": _facet(self.scope[0], menu) if scopes else None,
            "scopeWords": [
                [printable(x.scope), x.key or self.key, _pairs(x.facets[lead["key"]].names)]
                for x in self.examples
            ],
            "faults": self.faults,
            "opensWith": _pairs(self.opens_with),
            "noun": self.noun,
            "key": self.key,
            "namesSides": self.names_sides,
            "note": note.lstrip(),
            "hasPlaces": self.has_places,
            "documents": sum(each.documents for each in tables),
            "isAbridged": any(each.passages.is_abridged for each in self.examples),
            "groups": [[*map(printable, key), count] for key, count in sizes.items()],
            **_packed(kinds, [each for own in read for each in own]),
        }


class _Held(NamedTuple):
    """A passage that the page holds, with the kind of each of its examples."""

    passage: Passage
    kinds: list[Kind]
    document: int
    groups: tuple[str, ...]
    scope: str


class _Sorted:
    """One scope's examples, sorted into kinds: those that are alike in every facet."""

    def __init__(
        self, examples: Examples, keys: Sequence[str], faults: Sequence[str], limit: int | None
    ) -> None:
        self._examples, self._keys = examples, keys
        passages, facets = examples.passages, examples.all_facets()
        self._values = {key: facets[key].values if key in facets else NO_VALUES for key in keys}
        size, lead = len(passages.of_row), self._values[keys[0]]
        self._columns = [column for each in self._values.values() for column in each.columns]
        self._kind = numbered(self._columns, size)
        _, self._first = np.unique(self._kind, return_index=True)
        self._kinds = self._named(self._values, self._first)
        self._is_fault, self._is_marked = lead.has_any(faults, size), np.ones(size, bool)
        only = examples.only
        if limit is not None:
            in_reading_order = np.argsort(passages.of_row, kind="stable")
            turn = turns_of(numbered(lead.columns, size), in_reading_order)
            self._is_marked = ~self._is_fault | (turn < limit)
            only = np.flatnonzero(self._is_fault & self._is_marked)
        held = np.bincount(passages.of_row, minlength=len(passages.doc))
        self.sizes = passages.sizes() + _EXAMPLE_BYTES * (1 + held)
        self.allowed = np.full(len(passages.doc), only is None)
        if only is not None:
            self.allowed[passages.of_row[only]] = True
        listed = len(np.unique(passages.identity[passages.doc]))
        self.documents = examples.unseen.documents if examples.unseen else listed

    def _named(self, values: Mapping[str, Values], rows: Ints) -> list[Kind]:
        named = (values.get(key, NO_VALUES).named(rows) for key in self._keys)
        return [((self._examples.scope,), *each) for each in zip(*named, strict=True)]

    def counts(self) -> Counter[Kind]:
        """The true count of each kind."""
        counts = Counter[Kind]()
        for kind, size in zip(self._kinds, np.bincount(self._kind).tolist(), strict=True):
            counts[kind] += size
        if unseen := self._examples.unseen:
            rows = np.flatnonzero(unseen.counts > 0)
            for kind, row in zip(self._named(unseen.values, rows), rows, strict=True):
                counts[kind] += unseen.counts.item(row)
        return counts

    def group_sizes(self) -> Counter[tuple[str, str]]:
        """By scope and name, how many documents each group has."""
        passages, scope = self._examples.passages, self._examples.scope
        groups, sizes = passages.groups, Counter[tuple[str, str]]()
        if self._examples.unseen:
            return Counter({(scope, "all"): self.documents} if groups.names else {})
        for column in groups.columns:
            once = column[np.unique(pack(column + 1, passages.identity), return_index=True)[1]]
            for code, count in enumerate(np.bincount(once[once >= 0]).tolist()):
                sizes[scope, groups.names[code]] += count
        return +sizes

    def turns(self, rng: np.random.Generator) -> Ints:
        """When a sample takes each passage. Turns 0 and 1 give every figure an example."""
        kind, first, passages = self._kind, self._first, self._examples.passages
        # A figure selects by the first facet and by what is lowered, and by one more at most.
        main = [self._values[self._keys[0]], self._values.get("lowers", NO_VALUES)]
        outcome = numbered(Values.together(main).take(first).columns, len(first))
        within, shuffled = turns_of(kind, rng.permutation(len(kind))), rng.permutation(len(first))
        turn = (2 + within) * np.where(self._is_fault, 1, _SUCCESS_RARITY)

        def one_example_each(key_of_kind: Ints) -> Bools:
            is_chosen = turns_of(key_of_kind, shuffled) == 0
            return is_chosen[kind] & (within == 0)

        for column in (*self._columns, *self._examples.crossed):
            turn[one_example_each(numbered([outcome, column[first]], len(first)))] = 1
        turn[one_example_each(outcome)] = 0
        turns = np.full(len(passages.doc), turn.max(initial=1) + 1)
        np.minimum.at(turns, passages.of_row, turn)
        for column in passages.groups.columns:
            group = column[passages.doc]
            opens_group = (turns_of(group, np.argsort(turns, kind="stable")) == 0) & (group >= 0)
            turns[opens_group] = np.minimum(turns[opens_group], 1)
        return turns

    def read(self, chosen: Ints, display: Display) -> Iterable[_Held]:
        """The chosen passages, with the examples that the limit leaves marked."""
        passages = self._examples.passages
        docs = passages.doc[chosen]
        about = zip(passages.identity[docs].tolist(), passages.groups.named(docs), strict=True)
        for passage, (doc, groups) in zip(passages.read(chosen, display), about, strict=True):
            marked = [
                (at, title, marks) for at, title, marks in passage.examples if self._is_marked[at]
            ]
            kinds = [self._kinds[self._kind[at]] for at, _, _ in marked]
            yield _Held(passage._replace(examples=marked), kinds, doc, groups, self._examples.scope)


def _within_budget(tables: Sequence[_Sorted], share: float, seed: int) -> list[Ints]:
    """Choose the passages of each table that the page has room for, at random if not all."""
    sizes = np.concatenate([np.zeros(0, np.int64), *(each.sizes for each in tables)])
    most, room = int(MOST_PASSAGES * share), MOST_BYTES * share
    allowed = np.concatenate([np.zeros(0, bool), *(each.allowed for each in tables)])
    chosen = np.flatnonzero(allowed)
    if len(chosen) > most or sizes[chosen].sum() > room:
        rng = np.random.default_rng(seed)
        turns = np.concatenate([each.turns(rng) for each in tables])
        order = np.lexsort((rng.random(len(turns)), turns))
        order = order[allowed[order]]
        fitting, utmost = np.searchsorted(np.cumsum(sizes[order]), [room, _ROOM_FOR_FIGURES * room])
        needed = min(np.count_nonzero(turns[order] <= 1), utmost)
        chosen = np.sort(order[: max(min(most, fitting), needed)])
    bounds = bounds_of([len(each.sizes) for each in tables])
    parts = np.split(chosen, np.searchsorted(chosen, bounds[1:-1]))
    return [part - start for part, start in zip(parts, bounds[:-1], strict=False)]


def _without(
    kinds: Counter[Kind], keys: Sequence[str], dropped: set[str], read: Sequence[Sequence[_Held]]
) -> Counter[Kind]:
    """Fewer kinds: those without an example on the page lose their values in some facets."""
    held, merged = {kind for own in read for each in own for kind in each.kinds}, Counter[Kind]()
    for kind, count in kinds.items():
        coarse = (() if key in dropped else own for key, own in zip(("", *keys), kind, strict=True))
        merged[kind if kind in held else tuple(coarse)] += count
    return merged


class _Numbers(dict[Any, int]):
    """Gives each new key the next number, so that the page holds each value once."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


def _packed(kinds: Counter[Kind], held: Sequence[_Held]) -> dict[str, Any]:
    """Pack the kinds and passages into lists for the page's script, with each value only once."""
    sets, styles, words = _Numbers(), _Numbers(), _Numbers()
    number = {kind: at for at, kind in enumerate(kinds)}
    has_one_file = len({x.passage.where[0] for x in held if len(x.passage.where) > 1}) == 1

    def packed_mark(mark: Mark) -> list[Any]:
        """A mark's style by number and its places, then any of the fields that few marks have."""
        side, who, label, note, is_right, pieces, place, *rare = mark
        row = [styles[side, who, label, note, is_right], pieces, place]
        if rare.count(None) == len(rare):
            return row
        named = zip(Mark._fields[-len(rare) :], rare, strict=True)
        return [*row, {name: value for name, value in named if value is not None}]

    passages = [
        [
            printable(passage.name),
            [words[part] for part in (passage.where[-1:] if has_one_file else passage.where)],
            passage.text,
            [
                [number[kind], words[title], *map(packed_mark, marks)]
                for kind, (_, title, marks) in zip(its_kinds, passage.examples, strict=True)
            ],
            document,
            words[passage.unit],
            [int(flag) for flag in (passage.has_text, *passage.cut)],
            sets[groups],
            words[scope],
            *([passage.own] if passage.own else []),
        ]
        for passage, its_kinds, document, groups, scope in held
    ]
    return {
        "passages": passages,
        "kinds": [[count, *map(sets.__getitem__, kind)] for kind, count in kinds.items()],
        "sets": [[*map(printable, each)] for each in sets],
        "styles": [[printable(x) if isinstance(x, str) else x for x in each] for each in styles],
        "words": [*map(printable, words)],
    }


def _facet(key: str, facet: Facet, is_counted: bool = True) -> dict[str, Any]:
    """A facet as the page's script reads it.

    `is_counted` says whether the kinds tell it also of the examples that the page lacks.
    """
    return {
        "key": key,
        "title": facet.title,
        "names": _pairs(facet.names),
        "isMenu": facet.is_menu,
        "isCounted": is_counted,
        "isRange": facet.is_range,
    }


def _pairs(names: Mapping[str, str]) -> list[list[str]]:
    return [[*map(printable, each)] for each in names.items()]
