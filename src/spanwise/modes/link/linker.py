"""The entries that each side's spans name: by their own ids, or by looking their strings up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spanwise.align.items import both_sides, where_either
from spanwise.align.table import Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Ints, bounds_of, count_rows, ranges
from spanwise.core.attributes import coded, coded_texts, readings, values_of
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.kb_ids import NIL, Prefixes, ids_in, unify_spellings
from spanwise.core.messages import IN_SIDE, IS, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.modes.link.resolving import Resolution, Resolver
from spanwise.modes.values.strings import coded_strings

SIDES: tuple[Side, Side] = ("gold", "pred")
NO_ENTRY = 0
"""The code of a mention that names no entry."""

_DOUBTS: dict[Literal["ambiguous", "fuzzy"], str] = {
    "ambiguous": "linked to nothing, since several catalogue entries fit equally well",
    "fuzzy": "linked to the nearest name by --fuzzy",
}


@dataclass(frozen=True)
class Usage(Additive):
    """How some documents name entries. Batches merge only if together they would be read alike."""

    with_spans: frozenset[Side] = frozenset()
    with_ids: frozenset[Side] = frozenset()
    looked_up: frozenset[Side] = frozenset()
    prefixes: Prefixes = frozenset()
    dropped: frozenset[str] = frozenset()
    """The prefixes that were dropped because only one side had them."""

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
    attributes: list[Mapping[str, Any] | None]
    counts: tuple[Counter[str], Counter[str]]
    """How often each side writes each id."""
    originals: Mapping[str, Hashable]
    """The ids that a link function gave as something other than text."""
    usage: Usage
    notices: tuple[Notice, ...]


@dataclass(frozen=True, eq=False)
class Linker:
    """What the link, kb and kb_set modes share, so that a catalogue is read and asked once."""

    resolver: Resolver | None
    prefix_rule: str
    known: Usage = field(default_factory=Usage)
    _resolved: dict[str, Resolution] = field(default_factory=dict, repr=False)
    _parsed: dict[str | None, tuple[str, ...]] = field(default_factory=dict, repr=False)

    def knowing(self, usage: Usage) -> Linker:
        return replace(self, known=usage)

    def mentions(self, alignment: Alignment) -> Mentions:
        known = _MENTIONS.setdefault(alignment, {})
        if self not in known:
            known[self] = self._mentions(alignment)
        return known[self]

    def _mentions(self, alignment: Alignment) -> Mentions:
        corpora = (alignment.gold, alignment.pred)
        (gold_rows, gold), (pred_rows, pred) = (readings(side.spans) for side in corpora)
        span = np.concatenate([gold_rows, pred_rows + len(alignment.gold.spans)])
        is_predicted = np.arange(len(span)) >= len(gold)
        written, texts = coded_texts(values_of(gold + pred, "kb_id"))
        self._parsed.update((text, ids_in(text)) for text in texts if text not in self._parsed)
        named = list(map(self._parsed.__getitem__, texts))

        has_id = written != (texts.index(None) if None in texts else -1)
        rows_of = dict(zip(SIDES, (~is_predicted, is_predicted), strict=True))
        with_spans = frozenset(side for side in SIDES if rows_of[side].any())
        with_ids = self.known.with_ids | {side for side in SIDES if has_id[rows_of[side]].any()}
        looked_up = with_spans - with_ids if self.resolver else frozenset()
        notices: list[Notice] = []
        originals: dict[str, Hashable] = {}
        if looked_up:
            string, strings = coded_strings(alignment, "--link")
            for side, corpus in zip(SIDES, corpora, strict=True):
                if side in looked_up:
                    used, code = np.unique(string[span[rows_of[side]]], return_inverse=True)
                    mentioned = [strings[at] for at in used.tolist()]
                    found = self._resolve(mentioned)
                    written[rows_of[side]] = len(named) + code
                    named += [() if each.entry is None else (str(each.entry),) for each in found]
                    originals |= {str(e): e for e, _ in found if not isinstance(e, str | None)}
                    own_rows = gold_rows if side == "gold" else pred_rows
                    notices += _doubts(corpus, side, own_rows, code, mentioned, found)

        sizes = np.fromiter(map(len, named), np.int64, len(named))
        flat, ids = coded([NIL, *chain.from_iterable(named)])
        part_of = np.repeat(np.arange(len(span)), sizes[written])
        spelt = flat[1:][ranges(bounds_of(sizes)[written], sizes[written])]
        owner = span[part_of]
        part, prefixes, dropped = unify_spellings(
            spelt,
            ids,
            both_sides(alignment).doc[owner],
            is_predicted[part_of],
            self.known.prefixes,
            self.prefix_rule,
        )
        notices += _respelt(alignment, owner, spelt, part, ids)
        counts = _counts(owner, spelt, ids, len(alignment.gold.spans))
        usage = Usage(with_spans, with_ids, looked_up, prefixes, dropped)
        entry = _entries(len(span), part_of, part, ids)
        columns = (span, entry, part_of, part, ids, gold + pred)
        return Mentions(*columns, counts, originals, usage, merge_notices(notices))

    def _resolve(self, strings: list[str]) -> list[Resolution]:
        """Each string is resolved once, and then remembered."""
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


def _counts(
    span: Ints, code: Ints, ids: list[str], gold_spans: int
) -> tuple[Counter[str], Counter[str]]:
    if (span[1:] == span[:-1]).any():
        (span, code), _ = count_rows(span, code)
    counters = []
    for rows in (span < gold_spans, span >= gold_spans):
        counts = np.bincount(code[rows])
        used = np.flatnonzero(counts)
        names = map(ids.__getitem__, used.tolist())
        counters.append(Counter(dict(zip(names, counts[used].tolist(), strict=True))))
    return counters[0], counters[1]


def _doubts(
    corpus: Corpus, side: Side, rows: Ints, code: Ints, strings: list[str], found: list[Resolution]
) -> Iterator[Notice]:
    for doubt, fate in _DOUBTS.items():
        at = np.flatnonzero(np.array([each.doubt == doubt for each in found])[code])
        if len(at):
            first = f"{quote(strings[code[at[0]]])} at {corpus.where_span(rows[at[0]])}"
            yield Notice(
                f"link_{doubt}",
                len(at),
                f"{how_many('span')}{IN_SIDE[side]} {IS} {fate}.",
                "",
                first,
            )


def _respelt(
    alignment: Alignment, span: Ints, before: Ints, after: Ints, ids: list[str]
) -> Iterator[Notice]:
    if len(rows := np.flatnonzero(before != after)):
        written, other = ids[before[rows[0]]], ids[after[rows[0]]]
        where = where_either(alignment, span[rows[0]])
        yield Notice(
            "kb_prefix_dropped",
            len(rows),
            f"{how_many('id')} {IS} equal to another once a prefix or URL stem is dropped.",
            "--kb-prefixes keep compares them as written.",
            f"{quote(written)} as {quote(other)} at {where}",
        )


_MENTIONS: WeakKeyDictionary[Alignment, dict[Linker, Mentions]] = WeakKeyDictionary()
