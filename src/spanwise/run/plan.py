"""Checked options, and the modes and prediction filters that they call for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from spanwise.align.label_advice import fairness_facts
from spanwise.align.modes import SEMEVAL_MODES, Mode
from spanwise.align.table import Alignment
from spanwise.align.tally import ReplyCounts, Tally
from spanwise.core.edition import short_digest
from spanwise.core.labels import Spellings
from spanwise.core.options import Options
from spanwise.core.signature import per_side, sign
from spanwise.prepare.labels import with_maps_read
from spanwise.prepare.steps import Refinement
from spanwise.run.display import private_errors
from spanwise.stats.units import Layout


@dataclass(frozen=True)
class Plan:
    """What a run is to do: its options, its modes with the headline first, and any filter."""

    options: Options
    modes: tuple[Mode, ...] = SEMEVAL_MODES
    refine: Refinement | None = None
    layout: Layout = "adjacent"
    """How groups are taken to lie in the input, where it comes in batches."""

    @classmethod
    def of(cls, options: Options) -> Plan:
        """The plan for some options, with their label maps read and their filters built."""
        with private_errors(options):
            options = with_maps_read(options)
        has_rules = options.validate or options.rules or options.validator
        if options.threshold is None and not has_rules:
            return cls(options)
        from spanwise.prepare.filters.refine import refinement

        with private_errors(options):
            options, refine = refinement(options)
        return cls(options, refine=refine)

    @property
    def adds_up(self) -> bool:
        """Whether any batches' counts, and their intervals, add up to those of all documents."""
        # Only a whole reading tells apart the ids that several files use.
        needs_all = self.options.group_by == "id" or self.has_rules
        return not needs_all and all(mode.adds_up for mode in self.modes)

    @property
    def has_rules(self) -> bool:
        return self.options.rules or self.options.validate

    def knowing_labels(self, counts: Mapping[Any, Mapping[str, int]]) -> Plan:
        """The plan whose rules name finds after each side's labels, which a batch may lack."""
        if not self.has_rules:
            return self
        refiner: Any = self.refine
        rules = replace(refiner.rules, label_counts=(counts["gold"], counts.get("pred", {})))
        return replace(self, refine=replace(refiner, rules=rules))

    def spelling_as(self, spellings: Spellings) -> Plan:
        """The plan under which all batches and systems spell and hide these labels alike."""
        names, hidden = (*spellings.gold, *spellings.pred), spellings.hidden_names()
        return replace(self, options=replace(self.options, spellings=names, hidden_labels=hidden))

    def tally(self, alignment: Alignment) -> Tally:
        tally = Tally.of(alignment, self.modes, self.options.attribute)
        return replace(tally, replies=ReplyCounts.of(alignment.sides, self.options))

    def sign(self, tally: Tally, **more: object) -> str:
        """The signature of a run: its options, what the tally shows, and any `more` facts."""
        facts: dict[str, object] = {}
        if tally.edition is not None:
            facts["gold"] = short_digest(tally.edition)
        facts["unit"] = tally.unit or "none"
        facts |= per_side("scheme", *tally.schemes.names())
        for mode in self.modes:
            facts |= mode.facts()
        return sign(self.options, {**facts, **tally.facts, **fairness_facts(tally), **more})
