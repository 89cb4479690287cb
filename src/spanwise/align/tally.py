"""The counts of spans and of tokens, in a form that adds up over batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from operator import contains
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.counts import Counts
from spanwise.align.modes import Mode
from spanwise.align.reply_counts import ReplyCounts
from spanwise.align.table import CORRECT, NONE, OUTCOMES, Alignment
from spanwise.core.adding import Additive, former
from spanwise.core.arrays import Ints, count_rows
from spanwise.core.corpus import joined_facts
from spanwise.core.exceptions import InputError
from spanwise.core.labels import Spellings, with_keys
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.rewrites import TextChanges
from spanwise.core.tokens import Tagging
from spanwise.prepare.sides import Schemes


@dataclass(frozen=True)
class TokenTally(Additive):
    count: int = 0
    agreeing: int = 0
    by_label: dict[str, Counts] = field(default_factory=dict)


def count_tokens(gold: Tagging, pred: Tagging) -> TokenTally:
    rows = np.flatnonzero((gold.codes | pred.codes) != 0)
    (gold_codes, pred_codes), counts = count_rows(gold.codes.take(rows), pred.codes.take(rows))
    totals: dict[str, list[int]] = {}
    agreeing = len(gold.codes) - len(rows)
    for g, p, count in zip(gold_codes.tolist(), pred_codes.tolist(), counts.tolist(), strict=True):
        tags = (gold.vocabulary[g], pred.vocabulary[p])
        same = tags[0] == tags[1]
        agreeing += count * same
        for side, tag in enumerate(tags):
            if tag.label:
                total = totals.setdefault(tag.label, [0, 0, 0, 0])
                total[side] += count
                total[side + 2] += count * same
    by_label = {label: Counts(*total) for label, total in totals.items()}
    return TokenTally(len(gold.codes), agreeing, by_label)


def _unplaced(alignment: Alignment) -> int:
    gold, pred = alignment.gold, alignment.pred
    sides = [gold] if gold.has_text else [gold, pred]
    # A faulty prediction has no place either, but it is no string.
    return sum(
        int(np.count_nonzero(x.spans.column("stated_text")[~x.spans.located])) for x in sides
    )


def _with_ids(alignment: Alignment) -> dict[str, int]:
    sides = {"gold": alignment.gold.spans.attributes, "pred": alignment.pred.spans.attributes}
    return {
        side: sum(map(contains, filter(None, attributes.tolist()), repeat("kb_id")))
        for side, attributes in sides.items()
        if attributes is not None
    }


class Cell(NamedTuple):
    """An outcome with the labels of its two spans, None for a span that is not there."""

    outcome: int
    gold: str | None
    predicted: str | None


@dataclass(frozen=True, eq=False)
class CellColumns:
    """Cells as arrays. A label is its index in `labels`, and a span that is not there has -1."""

    labels: Sequence[str]
    outcome: Ints
    gold: Ints
    predicted: Ints
    count: Ints

    @classmethod
    def of(cls, cells: Mapping[Cell, int]) -> CellColumns:
        labels = sorted({label for cell in cells for label in cell[1:] if label is not None})
        code = {None: NONE} | {label: index for index, label in enumerate(labels)}
        rows = [(each[0], code[each[1]], code[each[2]], count) for each, count in cells.items()]
        return cls(labels, *np.array(rows, np.int64).reshape(-1, 4).T)

    def attributed(self, attribute: str) -> Ints:
        """The label that the prediction counts under."""
        is_paired = (self.gold != NONE) & (self.predicted != NONE)
        return np.where(is_paired & (attribute == "gold"), self.gold, self.predicted)

    def per_label(self, owner: Ints, weight: Any = 1) -> list[Any]:
        """Each label's weighted count of the cells that it owns."""
        values = self.count * weight
        totals = np.zeros(len(self.labels) + 1, values.dtype)
        np.add.at(totals, owner, values)
        return list(totals[:-1].tolist())


def _joined_facts(*facts: Mapping[str, str]) -> dict[str, str]:
    return joined_facts(facts)


@dataclass(frozen=True)
class Tally(Additive, unit=former, schemes=Schemes.merge, facts=_joined_facts):
    """The counts of an alignment, from which every score follows."""

    documents: int = 0
    unit: str | None = None
    schemes: Schemes = field(default_factory=Schemes)
    cells: Mapping[Cell, int] = field(default_factory=dict)
    credits: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Per mode and label, for the modes that `cells` cannot answer."""
    details: Mapping[str, Any] = field(default_factory=dict)
    tokens: TokenTally | None = None
    notices: tuple[Notice, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    edition: int | None = None
    """The digest of gold, which adds up over batches."""
    text_changes: TextChanges = field(default_factory=TextChanges)
    replies: ReplyCounts = field(default_factory=ReplyCounts)
    unplaced: int = 0
    """Values that have no place, and whose lack of one is no error of the predictions."""
    ids_not_compared: Mapping[str, int] = field(default_factory=dict)
    """By side, the spans with a `kb_id`, unless some mode compares those."""
    spellings: Spellings = field(default_factory=Spellings)

    @classmethod
    def of(cls, alignment: Alignment, modes: Sequence[Mode], attribute: str) -> Tally:
        sides = alignment.sides
        names = (*alignment.labels, None)
        columns, counts = count_rows(alignment.outcome, alignment.gold_label, alignment.pred_label)
        rows = zip(*(each.tolist() for each in (*columns, counts)), strict=True)
        others = [mode for mode in modes if mode.by_outcome is None]
        return cls(
            documents=len(sides.gold),
            unit=sides.gold.unit,
            schemes=sides.schemes,
            cells={Cell(outcome, names[g], names[p]): count for outcome, g, p, count in rows},
            credits={mode.name: mode.count(alignment, attribute) for mode in others},
            details={m.name: detail for m in others if (detail := m.detail(alignment)) is not None},
            tokens=None if sides.tags is None else count_tokens(*sides.tags),
            notices=sides.notices,
            facts=sides.facts,
            spellings=sides.spellings,
            unplaced=_unplaced(alignment),
            ids_not_compared={} if any(m.compares_ids for m in modes) else _with_ids(alignment),
            edition=sides.gold.edition,
            text_changes=TextChanges.of(
                sides.pred.rewrites,
                int(np.count_nonzero(alignment.outcome[alignment.on_changed_text] != CORRECT)),
            ),
        )

    def __add__(self, other: Tally) -> Tally:
        """A batch without documents has no say in the unit, the tokens or what is absent."""
        parts = [part for part in (self, other) if part.documents] or [other]
        if parts[0].unit != parts[-1].unit:
            raise InputError(
                f"one batch counts offsets in {self.unit}s and another in {other.unit}s",
                "Give every batch as tags on the same tokens, or every batch as spans.",
            )
        events = [each for each in self.notices + other.notices if not each.of_absence]
        absent = [
            each for each in parts[0].notices if each.of_absence and each in parts[-1].notices
        ]
        total = super().__add__(other)
        tokens = total.tokens if all(part.tokens for part in parts) else None
        notices = merge_notices([*events, *absent])
        return replace(total, unit=parts[0].unit, tokens=tokens, notices=notices)

    def respelt(self, names: Mapping[str, str]) -> Tally:
        """The tally with some labels under other spellings."""
        tokens = self.tokens
        return replace(
            self,
            cells={
                Cell(outcome, gold and names.get(gold, gold), pred and names.get(pred, pred)): count
                for (outcome, gold, pred), count in self.cells.items()
            },
            credits={mode: with_keys(each, names) for mode, each in self.credits.items()},
            details={
                mode: each.respelt(names) if hasattr(each, "respelt") else each
                for mode, each in self.details.items()
            },
            tokens=tokens and replace(tokens, by_label=with_keys(tokens.by_label, names)),
            spellings=replace(
                self.spellings, used=frozenset(names.get(x, x) for x in self.spellings.used)
            ),
        )

    def outcomes(self) -> dict[str, int]:
        totals = dict.fromkeys(OUTCOMES, 0)
        for cell, count in self.cells.items():
            totals[OUTCOMES[cell.outcome]] += count
        return totals

    def labels(self) -> list[str]:
        return list(self.columns.labels)

    @cached_property
    def columns(self) -> CellColumns:
        return CellColumns.of(self.cells)

    def by_label(self, mode: Mode, attribute: str) -> dict[str, Counts]:
        if mode.by_outcome is None:
            credits = self.credits.get(mode.name, {})
            return {label: credits.get(label, Counts()).counts for label in self.labels()}
        cells = self.columns
        owners = (cells.gold, cells.attributed(attribute)) * 2
        totals = map(cells.per_label, owners, mode.by_outcome[cells.outcome].T)
        return dict(zip(cells.labels, map(Counts, *totals), strict=True))
