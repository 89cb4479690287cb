"""How often gold's entry is among a linker's candidates, and how early."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from operator import and_
from typing import Any

import numpy as np

from spanwise.align.items import Judgement
from spanwise.align.table import Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Ints, objects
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

    @property
    def is_ranking(self) -> bool:
        """ELEVANT, for one, writes its candidates sorted by id."""
        return not (self.all_alphabetical and self.choice_not_first)

    def hits(self) -> dict[int, int]:
        """For some k up to the longest list, how many have gold's entry among the first k."""
        cuts = [k for k in _CUTS if k < self.longest and self.is_ranking] + [self.longest]
        return {k: sum(n for rank, n in self.counts.items() if 0 < rank <= k) for k in cuts if k}


def candidate_ranks(
    alignment: Alignment, judgement: Judgement, found: Bools, prefix_rule: str
) -> tuple[Ints, Ranks]:
    """For each item, the rank of its entry among its prediction's candidates, or 0; and their sum.

    `found` says which items are gold's, with an entry and with a prediction in their place.
    """
    ranks, listed = (
        np.zeros(len(found), np.int64),
        objects(alignment.pred.spans.attribute("candidates")),
    )
    items = np.flatnonzero(found)
    listed = listed[judgement.items.span[judgement.rival[items]] - len(alignment.gold.spans)]
    counts: Counter[int] = Counter()
    longest, all_alphabetical, choice_not_first = 0, True, False
    for item, written in zip(items.tolist(), listed.tolist(), strict=True):
        if written is not None:
            ids, chosen = _ranked(written), judgement.value_of(judgement.rival[item])
            parts = [_rank(part, ids, prefix_rule) for part in judgement.value_of(item).split("|")]
            ranks[item] = rank = max(parts) if all(parts) else 0
            counts[rank] += 1
            longest = max(longest, len(ids))
            all_alphabetical = all_alphabetical and ids == sorted(ids)
            choice_not_first = choice_not_first or (len(ids) >= _LONG_ENOUGH and chosen in ids[1:])
    return ranks, Ranks(counts, longest, all_alphabetical, choice_not_first)


def _rank(gold: str, ids: list[str], prefix_rule: str) -> int:
    """Where an id stands among others, from 1: as written, or else with another prefix; or 0."""
    if gold in ids:
        return ids.index(gold) + 1
    rest = split_prefix(gold)[1]
    for rank, each in enumerate(ids if prefix_rule != "keep" else (), 1):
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
