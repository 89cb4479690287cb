"""One batch of documents, scored for every run of every system on the same documents."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from spanwise.align.table import CORRECT, Alignment, align
from spanwise.core.adding import Additive
from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.measures.compare.changes import Entities
from spanwise.prepare.matching import NOBODY, TEXT_OUTVOTES_IDS, Numbers, match_documents
from spanwise.prepare.sides import Sides
from spanwise.prepare.units import as_text, in_one_unit
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.stats.distinct import FormTables
from spanwise.stats.influence import UnitCounts
from spanwise.stats.units import Grouping, Units


class ScoredBatch:
    """Each run's alignment with the gold documents that all runs have."""

    def __init__(self, batch: Batch) -> None:
        plan, self.by_token = batch.plan, batch.gold.unit == "token"
        one_unit = any(mode.measures_length for mode in plan.modes) or bool(plan.options.trim)
        paired, numbers, self.units, self.scope = _on_shared_documents(batch, one_unit)
        self.runs: dict[str, ScoredInBatch] = {}
        for name, sides in paired.items():
            with errors_about(name):
                alignment = align(batch.prepare(sides))
            self.runs[name] = ScoredInBatch(
                alignment, numbers[name], self.units, plan, self.by_token
            )


@dataclass(eq=False)
class ScoredInBatch:
    """One run's alignment, and its counts in the mode that is compared."""

    alignment: Alignment
    numbers: Ints
    """For each document, a number that is the same in all runs."""
    units: Units
    plan: Plan
    by_token: bool

    @cached_property
    def counts(self) -> UnitCounts:
        """Each unit's counts, coded as 0 for all labels together and then label by label."""
        alignment, mode = self.alignment, self.plan.modes[0]
        if not mode.adds_up:
            return self.forms.counts().followed_by(self.forms.counts(alignment.labels))
        weights, codes = (
            mode.weigh(alignment),
            mode.labels_of(alignment, self.plan.options.attribute),
        )
        by_label = UnitCounts.of(weights, self._unit_of_row, codes, len(alignment.labels))
        return UnitCounts.of(weights, self._unit_of_row).followed_by(by_label)

    @cached_property
    def forms(self) -> FormTables:
        """The units that hold each form, for a mode whose counts do not add up."""
        codes = self.plan.modes[0].code_forms(self.alignment)
        return FormTables.of(codes, self._unit_of_row, len(self.units))

    @cached_property
    def entities(self) -> Entities:
        alignment, mode = self.alignment, self.plan.modes[0]
        is_correct = alignment.outcome == CORRECT
        credit = mode.weigh(alignment).gold_credit if mode.adds_up else is_correct.astype(float)
        return Entities.of(alignment, credit, self.numbers, self.by_token, mode)

    @cached_property
    def _unit_of_row(self) -> Ints:
        return self.units.number[self.numbers].take(self.alignment.doc)


@dataclass(frozen=True)
class Scope(Additive):
    """Which documents the systems were compared on."""

    documents: int
    shared: int
    """How many of them are gold's. Under `unpaired="empty"`, those that gold lacks follow."""
    grouping: Grouping
    dropped: tuple[Notice, ...]
    converted: frozenset[str]
    """The systems that were given as tags, and in some batch measured in characters."""
    unconverted: frozenset[str]
    """Those for which some batch did not need that."""

    @property
    def notices(self) -> list[Notice]:
        summary = (
            f"{how_many('system')} given as tags {IS} measured in characters, as the others are."
        )
        converted = Notice(
            "measured_in_characters", len(self.converted - self.unconverted), summary
        )
        return [*self.dropped, converted]


def _on_shared_documents(
    batch: Batch, one_unit: bool
) -> tuple[dict[str, Sides], dict[str, Ints], Units, Scope]:
    """Pair every run with the same gold documents, in gold's order, and number the documents.

    `one_unit` says that scores depend on whether spans are measured in tokens or characters.
    """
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
    summary = f"{how_many('document')} that some systems lack {IS} left out for all of them."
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
    units = batch.units(*sides).with_extra(len(np.unique(np.concatenate(later))))

    in_tokens = [name for name, each in paired.items() if each.gold.unit == "token"]
    converted = in_tokens if one_unit and len(in_tokens) < len(paired) else []
    for name in converted:
        with errors_about(name):
            sides_in_text = in_one_unit(as_text(paired[name].gold), paired[name].pred, options)
        paired[name] = replace(paired[name], gold=sides_in_text[0], pred=sides_in_text[1])
    kept = frozenset(paired if len(units.number) else ()) - {*converted}
    scope = Scope(
        len(units.number),
        len(common),
        units.grouping,
        merge_notices(notices),
        frozenset(converted),
        kept,
    )
    return paired, numbers, units, scope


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
