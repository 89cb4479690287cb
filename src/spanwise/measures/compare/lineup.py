"""Bringing several systems to the same documents, so that they can be compared."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.notices import Notice, merge_notices
from spanwise.prepare.matching import NOBODY, TEXT_OUTVOTES_IDS, Numbers, match_documents
from spanwise.prepare.sides import Sides
from spanwise.prepare.units import as_text, in_one_unit
from spanwise.run.measure import Batch
from spanwise.stats.units import Grouping


@dataclass(frozen=True)
class Extent:
    """How much was lined up, and what that took."""

    documents: int
    grouping: Grouping
    noticed: tuple[Notice, ...]
    converted: frozenset[str]
    """The systems that were given as tags and are measured in characters."""

    def __add__(self, other: Extent) -> Extent:
        parts = [each.converted for each in (self, other) if each.documents] or [self.converted]
        return Extent(
            self.documents + other.documents,
            self.grouping + other.grouping,
            merge_notices(self.noticed + other.noticed),
            parts[0] & parts[-1],
        )

    @property
    def units(self) -> int:
        return self.grouping.units

    @property
    def notices(self) -> list[Notice]:
        summary = "Systems given as tags, measured in characters as the others are"
        return [*self.noticed, Notice("measured_in_characters", len(self.converted), summary)]


@dataclass(frozen=True, eq=False)
class Lineup:
    """Every system paired with the same gold documents, in gold's order.

    Under `unpaired="empty"`, a system's documents that gold lacks come after those.
    """

    paired: dict[str, Sides]
    numbers: dict[str, Ints]
    """For each system, a number for each document that is the same in all systems."""
    unit_of: Ints
    """For each such number, the unit that is resampled."""
    extent: Extent
    shared: int
    """How many documents are gold's."""


def line_up(batch: Batch, one_unit: bool) -> Lineup:
    """`one_unit` says that scores depend on whether spans are measured in tokens or characters."""
    gold, options, found = batch.gold, batch.plan.options, {}
    for name in batch.systems:
        whole, pairing = batch.paired(name), batch.pairings[name]
        extra = np.full(len(pairing.pred_only), NOBODY)
        found[name] = whole, np.concatenate([pairing.gold, pairing.gold_only, extra])
    covered = [origin[origin != NOBODY] for _, origin in found.values()]
    common, anywhere = reduce(np.intersect1d, covered), reduce(np.union1d, covered)
    if len(anywhere) and not len(common):
        raise InputError(
            "no gold document has predictions from every system",
            "Run the systems on the same documents, or compare fewer of them at a time.",
        )
    dropped = np.setdiff1d(anywhere, common)
    summary = "Documents that some systems lack, left out for all of them"
    example = gold.where(dropped[0]) if len(dropped) else ""
    notices = [Notice("not_in_every_system", len(dropped), summary, "", example)]

    paired, extras = {}, {}
    for name, (whole, origin) in found.items():
        shared, extra = np.flatnonzero(np.isin(origin, common)), np.flatnonzero(origin == NOBODY)
        paired[name] = _take_documents(whole, np.append(shared[np.argsort(origin[shared])], extra))
        extras[name] = whole.pred.take(extra)
    later = _extra_numbers(list(extras.values()))
    numbers = {
        name: np.append(np.arange(len(common)), len(common) + own)
        for name, own in zip(extras, later, strict=True)
    }
    in_all = [_take_documents(each, np.arange(len(common))) for each in paired.values()]
    sides = (in_all[0].gold, *(each.pred for each in in_all))
    units = batch.units(*sides)
    if units.is_open.any():
        raise InputError("a group of documents may go on in the next batch", "Read them whole.")
    extra = np.unique(np.concatenate(later))
    unit_of = np.append(units.number, len(units) + extra)

    in_tokens = [name for name, each in paired.items() if each.gold.unit == "token"]
    converted = in_tokens if one_unit and len(in_tokens) < len(paired) else []
    for name in converted:
        with errors_about(name):
            sides_in_text = in_one_unit(as_text(paired[name].gold), paired[name].pred, options)
        paired[name] = replace(paired[name], gold=sides_in_text[0], pred=sides_in_text[1])
    grouping = units.grouping + Grouping(extra=len(extra))
    extent = Extent(len(unit_of), grouping, tuple(notices), frozenset(converted))
    return Lineup(paired, numbers, unit_of, extent, len(common))


def _take_documents(paired: Sides, docs: Ints) -> Sides:
    dropped = np.setdiff1d(np.arange(len(paired.gold)), docs)
    left_out = (*paired.left_out, paired.gold.take(dropped), paired.pred.take(dropped))
    return Sides.of(paired.gold.take(docs), paired.pred.take(docs), paired.schemes, left_out)


def _extra_numbers(extras: list[Corpus]) -> Numbers:
    """Numbers for the documents that gold lacks, equal where two systems have the same one."""
    if all(each.has_text or not each for each in extras) or all(
        each.ids or not each for each in extras
    ):
        return match_documents(extras, TEXT_OUTVOTES_IDS)[0]
    bounds = bounds_of(list(map(len, extras)))
    return [np.arange(start, end) for start, end in pairwise(bounds)]
