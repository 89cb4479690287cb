"""How often gold's entry is among a linker's candidates, and how early."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from operator import and_
from typing import Any

from spanwise.core.adding import Additive
from spanwise.core.attributes import value_text
from spanwise.core.kb_ids import split_prefix
from spanwise.formats.vocabulary import attribute_name, canonical

_CUTS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
_LONG_ENOUGH = 5
"""A ranking of this many is hardly ever in alphabetical order by chance."""


@dataclass(frozen=True)
class Ranks(Additive, longest=max, all_alphabetical=and_):
    """Where gold's entry ranks among the candidates, for the mentions that were found."""

    counts: Counter[int] = field(default_factory=Counter)
    """By the rank of gold's entry, from 1. Under 0, those whose list lacks it."""
    longest: int = 0
    all_alphabetical: bool = True
    choice_not_first: bool = False

    @classmethod
    def of(cls, mentions: Iterable[tuple[str, str, Any]], drops_prefixes: bool) -> Ranks:
        """Each mention is gold's id, the predicted one, and the candidates as written."""
        counts: Counter[int] = Counter()
        longest, all_alphabetical, choice_not_first = 0, True, False
        for gold, chosen, written in mentions:
            ids = _ranked(written)
            counts[_rank_of_all(gold, ids, drops_prefixes)] += 1
            longest = max(longest, len(ids))
            all_alphabetical = all_alphabetical and ids == sorted(ids)
            choice_not_first = choice_not_first or (len(ids) >= _LONG_ENOUGH and chosen in ids[1:])
        return cls(counts, longest, all_alphabetical, choice_not_first)

    @property
    def is_ranking(self) -> bool:
        """ELEVANT, for one, writes its candidates sorted by id."""
        return not (self.all_alphabetical and self.choice_not_first)

    def hits(self) -> dict[int, int]:
        """For some k up to the longest list, how many have gold's entry among the first k."""
        cuts = [k for k in _CUTS if k < self.longest and self.is_ranking] + [self.longest]
        return {k: sum(n for rank, n in self.counts.items() if 0 < rank <= k) for k in cuts if k}


def rank_among(gold: str, written: Any, drops_prefixes: bool) -> int:
    """The rank of gold's entry among the candidates as written, or 0 if they lack it."""
    return _rank_of_all(gold, _ranked(written), drops_prefixes)


def _rank_of_all(gold: str, ids: list[str], drops_prefixes: bool) -> int:
    ranks = [_rank(part, ids, drops_prefixes) for part in gold.split("|")]
    return max(ranks) if all(ranks) else 0


def _rank(gold: str, ids: list[str], drops_prefixes: bool) -> int:
    with suppress(ValueError):
        return ids.index(gold) + 1
    rest = split_prefix(gold)[1]
    for rank, each in enumerate(ids if drops_prefixes else (), 1):
        if each.endswith(rest) and split_prefix(each)[1] == rest:
            return rank
    return 0


def _ranked(written: Any) -> list[str]:
    """Ids, objects with an id and perhaps a score, pairs of the two, or scores by id."""
    if isinstance(written, Mapping):
        written = list(written.items())
    listed = written if isinstance(written, (list, tuple)) else str(written).split("|")
    if set(map(type, listed)) <= {str}:
        return list(listed)
    pairs = list(map(_id_and_score, listed))
    if all(isinstance(score, Real) for _, score in pairs):
        pairs.sort(key=lambda pair: -pair[1])
    return [value_text(id_) or "" for id_, _ in pairs]


def _id_and_score(candidate: Any) -> tuple[Any, Any]:
    if isinstance(candidate, Mapping):
        named = {canonical(attribute_name(key)): value for key, value in candidate.items()}
        ids = (named.get(key) for key in ("kb_id", "id", "entity_id", "entity"))
        scores = (named.get(key) for key in ("score", "confidence", "probability"))
        id_, score = (next((x for x in each if x is not None), None) for each in (ids, scores))
        return id_, score
    if isinstance(candidate, (list, tuple)) and candidate:
        return candidate[0], candidate[1] if len(candidate) > 1 else None
    return candidate, None
