"""The entries that each side's spans name: by their own ids, or by looking their strings up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from operator import or_
from typing import NamedTuple

import numpy as np

from spanwise.align.items import both_sides, span_strings, where_either, with_duplicates
from spanwise.align.table import Alignment, once_per_alignment
from spanwise.core.adding import Additive, former
from spanwise.core.arrays import Bools, Ints, bounds_of, count_rows, objects, ranges
from spanwise.core.attributes import coded, coded_texts, values_of
from spanwise.core.choices import SIDES, Side
from spanwise.core.exceptions import InputError
from spanwise.core.kb_ids import NIL, Prefixes, ids_in, unify_spellings
from spanwise.core.messages import IN_SIDE, IS, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.modes.link.resolving import Resolution, Resolver

NO_ENTRY = 0
"""The code of a mention that names no entry."""

_ids_in = lru_cache(2**17)(ids_in)  # Batches mention the same entries again and again.
_DOUBTS = {
    "ambiguous": "linked to nothing, since several catalogue entries fit equally well",
    "fuzzy": "linked to the nearest name by --fuzzy",
}


@dataclass(frozen=True)
class Usage(Additive, names=or_, numbers=or_, prefix_rule=former, catalogue_notices=former):
    """Which entries some documents mention, and how they name them.

    Batches merge only if together they would be read alike.
    """

    gold: Counter[str] = field(default_factory=Counter)
    """How often gold writes each id."""
    predicted: Counter[str] = field(default_factory=Counter)
    names: Mapping[str, str | None] = field(default_factory=dict)
    numbers: Mapping[str, int] = field(default_factory=dict)
    """The ids that a link function gave as integers."""
    with_spans: frozenset[Side] = frozenset()
    with_ids: frozenset[Side] = frozenset()
    looked_up: frozenset[Side] = frozenset()
    prefixes: Prefixes = frozenset()
    dropped: frozenset[str] = frozenset()
    """The prefixes that were dropped because only one side had them."""
    prefix_rule: str = "auto"
    notices: tuple[Notice, ...] = ()
    catalogue_notices: tuple[Notice, ...] = ()
    """These are the same in every batch, so they do not add."""

    @property
    def without_ids(self) -> list[Side]:
        """The sides whose spans neither have ids nor were looked up."""
        return sorted(self.with_spans - self.with_ids - self.looked_up)

    def __add__(self, other: Usage) -> Usage:
        both = super().__add__(other)
        for side in sorted(both.with_ids & both.looked_up):
            raise InputError(
                f"some spans{IN_SIDE[side]} have ids, but a batch without any was looked up",
                'Give each span without an entry the id "NIL", or score the data in one piece.',
            )
        for prefix in sorted(both.dropped):
            if all((side, prefix) in both.prefixes for side in SIDES):
                raise InputError(
                    f"the id prefix {quote(prefix)} was dropped from a batch in which one side "
                    "lacked it, but both sides use it",
                    "Say whether prefixes count, with --kb-prefixes keep or --kb-prefixes drop.",
                )
        return both


class Mentions(NamedTuple):
    """A row for each span of both sides and for each of its duplicates, gold's first."""

    span: Ints
    entry: Ints
    """An index into `ids`. A composite has one code of its own."""
    part_of: Ints
    part: Ints
    """Each single id that a row names; `part_of` is that row."""
    ids: list[str]
    usage: Usage


@dataclass(frozen=True, eq=False)
class Linker:
    """What the link, kb and kb_set modes share, so that a catalogue is read and asked once."""

    resolver: Resolver | None
    prefix_rule: str
    known: Usage = field(default_factory=Usage)
    _resolved: dict[str, Resolution] = field(default_factory=dict, repr=False)

    @once_per_alignment
    def mentions(self, alignment: Alignment) -> Mentions:
        """The entries that each span names. A side without any id has its strings looked up."""
        span, attributes = with_duplicates(alignment)
        is_predicted = span >= len(alignment.gold.spans)
        rows_of = dict(zip(SIDES, (~is_predicted, is_predicted), strict=True))
        # `written` indexes `named`, which has the ids in each distinct kb_id or string.
        written, texts = coded_texts(values_of(attributes, "kb_id"))
        named, has_id = list(map(_ids_in, texts)), objects(texts).astype(bool)[written]
        with_spans = frozenset(side for side in SIDES if rows_of[side].any())
        with_ids = self.known.with_ids | {side for side in SIDES if has_id[rows_of[side]].any()}
        looked_up = with_spans - with_ids if self.resolver else frozenset()
        notices: list[Notice] = []
        numbers: dict[str, int] = {}
        strings = span_strings(alignment, "--link") if looked_up else objects([])

        def with_string(row: int) -> str:
            return f"{quote(strings[row])} at {where_either(alignment, row)}"

        for side in sorted(looked_up):
            own = span[rows_of[side]]
            code, distinct = coded(strings[own].tolist())
            found = self.resolve(distinct)
            written[rows_of[side]] = len(named) + code
            named += [() if entry is None else (str(entry),) for entry, _ in found]
            numbers |= {str(entry): entry for entry, _ in found if isinstance(entry, int)}
            doubts = objects([doubt for _, doubt in found])[code]
            for doubt, fate in _DOUBTS.items():
                summary, rows = f"{how_many('span')}{IN_SIDE[side]} {IS} {fate}.", doubts == doubt
                notices.append(Notice.of_rows(f"link_{doubt}", summary, with_string, own[rows]))

        sizes = np.fromiter(map(len, named), np.int64, len(named))
        flat, ids = coded([NIL, *chain.from_iterable(named)])
        part_of = np.repeat(np.arange(len(span)), sizes[written])
        spelt, owner = flat[1:][ranges(bounds_of(sizes)[written], sizes[written])], span[part_of]
        doc = both_sides(alignment).doc[owner]
        part, prefixes, dropped = unify_spellings(
            spelt, ids, doc, is_predicted[part_of], self.known.prefixes, self.prefix_rule
        )
        notices.append(_prefix_notice(alignment, owner, spelt, part, ids))
        gold, predicted = _counts(owner, spelt, ids, len(alignment.gold.spans))
        names = {id_: self.resolver.name(id_) for id_ in gold + predicted} if self.resolver else {}
        usage = Usage(
            *(gold, predicted, names, numbers, with_spans, with_ids, looked_up, prefixes, dropped),
            prefix_rule=self.prefix_rule,
            notices=merge_notices(notices),
            catalogue_notices=self.resolver.notices if self.resolver else (),
        )
        return Mentions(span, _entries(len(span), part_of, part, ids), part_of, part, ids, usage)

    def resolve(self, strings: list[str]) -> list[Resolution]:
        """Look the strings up. Each is resolved once, and then remembered."""
        assert self.resolver is not None
        new = [each for each in strings if each not in self._resolved]
        self._resolved.update(zip(new, self.resolver.resolve_all(new), strict=True))
        return list(map(self._resolved.__getitem__, strings))


def _entries(size: int, part_of: Ints, part: Ints, ids: list[str]) -> Ints:
    """One code for each row. Each distinct composite is added to `ids`."""
    entry = np.full(size, NO_ENTRY)
    entry[part_of] = part
    is_shared: Bools = np.bincount(part_of, minlength=size)[part_of] > 1
    parts: dict[int, set[int]] = {}
    for row, code in zip(part_of[is_shared].tolist(), part[is_shared].tolist(), strict=True):
        parts.setdefault(row, set()).add(code)
    codes: dict[frozenset[int], int] = {}
    for row, members in parts.items():
        if len(members) > 1:
            entry[row] = codes.setdefault(frozenset(members), len(ids) + len(codes))
    ids += ["|".join(sorted(ids[code] for code in members)) for members in codes]
    return entry


def _counts(span: Ints, code: Ints, ids: list[str], gold_spans: int) -> list[Counter[str]]:
    """How many spans of each side write each id."""
    (span, code), _ = count_rows(span, code)
    written = objects(ids)[code]
    return [Counter(written[rows].tolist()) for rows in (span < gold_spans, span >= gold_spans)]


def _prefix_notice(
    alignment: Alignment, span: Ints, before: Ints, after: Ints, ids: list[str]
) -> Notice:
    """Count the ids whose code changed from `before` to `after` when prefixes were dropped."""

    def example(at: int) -> str:
        where = where_either(alignment, span[at])
        return f"{quote(ids[before[at]])} as {quote(ids[after[at]])} at {where}"

    summary = f"{how_many('id')} {IS} equal to another once a prefix or URL stem is dropped."
    advice = "--kb-prefixes keep compares them as written."
    return Notice.of_rows("kb_prefix_dropped", summary, example, before != after, advice)
