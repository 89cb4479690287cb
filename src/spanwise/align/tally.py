"""The counts of spans, tokens and replies, in a form that adds up over batches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from operator import contains
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.counts import Counts
from spanwise.align.modes import Mode
from spanwise.align.table import CORRECT, MISSED, NONE, OUTCOMES, Alignment, identical_rows
from spanwise.core.adding import Additive, former
from spanwise.core.arrays import Ints, count_rows, objects
from spanwise.core.corpus import Corpus, joined_facts
from spanwise.core.exceptions import InputError
from spanwise.core.labels import Spellings, with_keys
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.core.rewrites import TextChanges
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import UNLOCATED, Spans
from spanwise.core.tokens import Tagging
from spanwise.prepare.conventions import choose_nested, merge_duplicates
from spanwise.prepare.sides import Schemes, Sides

OF_STRINGS = ("strings_located", "ungrounded")
"""The notices which show that predictions were given as strings."""


@dataclass(frozen=True)
class TokenTally(Additive):
    count: int = 0
    agreeing: int = 0
    by_label: dict[str, Counts] = field(default_factory=dict)


def _count_tokens(gold: Tagging, pred: Tagging) -> TokenTally:
    """Count the tokens whose tags agree, overall and for each label."""
    rows = np.flatnonzero((gold.codes | pred.codes) != 0)
    (gold_codes, pred_codes), counts = count_rows(gold.codes.take(rows), pred.codes.take(rows))
    in_gold, in_pred, right = Counter[str](), Counter[str](), Counter[str]()
    for gold_code, pred_code, count in zip(
        gold_codes.tolist(), pred_codes.tolist(), counts.tolist(), strict=True
    ):
        gold_tag, pred_tag = gold.vocabulary[gold_code], pred.vocabulary[pred_code]
        in_gold[gold_tag.label] += count
        in_pred[pred_tag.label] += count
        if gold_tag == pred_tag:
            right[gold_tag.label] += count
    by_label = {
        label: Counts(in_gold[label], in_pred[label], right[label], right[label])
        for label in in_gold + in_pred
        if label
    }
    outside_on_both = len(gold.codes) - len(rows)
    return TokenTally(len(gold.codes), outside_on_both + right.total(), by_label)


def _unplaced(alignment: Alignment) -> int:
    """Count the strings that have no offsets: gold's, and without a text the predictions' too."""
    sides = [alignment.gold] if alignment.gold.has_text else [alignment.gold, alignment.pred]
    # A faulty prediction has no place either, but it is no string.
    strings = (side.spans.column("stated_text")[~side.spans.located] for side in sides)
    return int(sum(map(np.count_nonzero, strings)))


def _with_ids(alignment: Alignment) -> dict[str, int]:
    """By side, how many spans have a `kb_id`."""
    sides = {"gold": alignment.gold.spans.attributes, "pred": alignment.pred.spans.attributes}
    return {
        side: sum(map(contains, filter(None, attributes.tolist()), repeat("kb_id")))
        for side, attributes in sides.items()
        if attributes is not None
    }


@dataclass(frozen=True)
class ReplyCounts(Additive):
    """How the replies of some documents fared. The counts of batches add up."""

    states: Mapping[str, int] = field(default_factory=dict)
    """The replies in each state, and those that were "cut_off", "refused", "passed_over" in part,
    or unreadable because they were "blank"."""
    ceiling: Counts = field(default_factory=Counts)
    """The strict counts of a perfect list of each document's distinct strings."""
    ceiling_documents: int = 0
    has_strings: bool = False

    @classmethod
    def of(cls, sides: Sides, options: Options) -> ReplyCounts:
        """Count the states of a batch's replies, and the best score that strings could get."""
        replies = [each for each in sides.pred.replies or () if each is not None]
        states: Counter[str] = Counter(each.state for each in replies)
        for reply in replies:
            if reply.stop:
                states[reply.stop] += 1
            if reply.passed_over:
                states["passed_over"] += 1
            if reply.state == "unreadable" and not reply.text.strip():
                states["blank"] += 1
        has_strings = any(each.code in OF_STRINGS for each in sides.pred.notices)
        # A batch in which nothing was found does not show what kind of predictions it has.
        is_silent = not (sides.is_whole or len(sides.redactions) or sides.pred.tagging)
        may_be_strings = has_strings or is_silent
        if not may_be_strings or sides.gold.unit != "char" or sides.gold.texts is None:
            return cls(states, has_strings=has_strings)
        return cls(states, _ceiling(sides.gold, options), len(sides.gold), has_strings)

    def refuse_unreadable(self, notices: Iterable[Notice], rule: str | None) -> None:
        """Stop if most replies that say anything cannot be read, or at any if `rule` is "error"."""
        notice = next((each for each in notices if each.code == "invalid_reply"), None)
        if notice is None or rule == "empty":
            return
        if rule == "error":
            raise notice.as_error("--unreadable empty scores them as having no entities.")
        states = Counter(self.states)
        read, unread = states["listed"] + states["inline"], states["unreadable"] - states["blank"]
        if unread > read or not (read or states["empty"]):
            how_many = f"only {read:,}" if read else "none"
            replies = f"{read + unread:,} replies that are not empty"
            raise InputError(
                f"{how_many} of the {replies if unread else 'replies'} could be read as entities, "
                "in JSON, inline tags, a table or lines such as PER: name",
                "Check that this is the model's answer. --unreadable empty scores the others as "
                "having no entities, and spanwise errors then lists them.",
                notice.example,
            )


def _ceiling(gold: Corpus, options: Options) -> Counts:
    """The strict counts of a list of each document's distinct gold strings."""
    from spanwise.prepare.grounding import locate_strings

    spans = gold.spans
    rows = zip(spans.doc.tolist(), spans.label.tolist(), span_texts(gold, spans), strict=True)
    distinct = [(doc, label, text) for doc, label, text in dict.fromkeys(rows) if text.strip()]
    if not distinct:
        return Counts(len(spans))
    doc, label, text = zip(*distinct, strict=True)
    nowhere = np.full(len(doc), UNLOCATED)
    listed = Spans(
        np.array(doc), nowhere, nowhere, np.array(label), spans.labels, stated_text=objects(text)
    )
    located = locate_strings(
        gold.with_spans(listed), options.occurrences, "pred", locate=options.locate
    )
    found = choose_nested(merge_duplicates(located, "pred"), options.nested, "pred").spans
    correct = int(np.count_nonzero(identical_rows(spans, found) != NONE))
    return Counts(len(spans), len(found), correct, correct)


class Cell(NamedTuple):
    """An outcome with the labels of its two spans, None for a span that is not there."""

    outcome: int
    gold: str | None
    predicted: str | None


@dataclass(frozen=True)
class Tally(Additive, unit=former, schemes=Schemes.merge, facts=joined_facts):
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
        """Count an alignment's outcomes by label, and what each of the modes credits."""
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
            tokens=None if sides.tags is None else _count_tokens(*sides.tags),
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
        """The tally of two batches together, which must count offsets in the same unit.

        A batch without documents has no say in the unit, the tokens or what is absent.
        """
        parts = [part for part in (self, other) if part.documents] or [other]
        if parts[0].unit != parts[-1].unit:
            raise InputError(
                f"one batch counts offsets in {self.unit}s and another in {other.unit}s",
                "Give every batch as tags on the same tokens, or every batch as spans.",
            )
        events = [notice for notice in self.notices + other.notices if not notice.of_absence]
        # Something is absent only if both batches lack it.
        absent = [x for x in parts[0].notices if x.of_absence and x in parts[-1].notices]
        total = super().__add__(other)
        tokens = total.tokens if all(part.tokens for part in parts) else None
        notices = merge_notices([*events, *absent])
        return replace(total, unit=parts[0].unit, tokens=tokens, notices=notices)

    def respelt(self, names: Mapping[str, str]) -> Tally:
        """The tally with some labels under other spellings."""
        tokens = self.tokens
        cells = {
            Cell(outcome, gold, pred): Cell(
                outcome, gold and names.get(gold, gold), pred and names.get(pred, pred)
            )
            for outcome, gold, pred in self.cells
        }
        return replace(
            self,
            cells=with_keys(self.cells, cells),
            credits={mode: with_keys(each, names) for mode, each in self.credits.items()},
            details={
                mode: each.respelt(names) if hasattr(each, "respelt") else each
                for mode, each in self.details.items()
            },
            tokens=tokens and replace(tokens, by_label=with_keys(tokens.by_label, names)),
            spellings=self.spellings.renamed(names),
        )

    def outcomes(self) -> dict[str, int]:
        totals = dict.fromkeys(OUTCOMES, 0)
        for cell, count in self.cells.items():
            totals[OUTCOMES[cell.outcome]] += count
        return totals

    def labels(self) -> list[str]:
        labels = (label for cell in self.cells for label in (cell.gold, cell.predicted))
        return sorted({label for label in labels if label is not None})

    @cached_property
    def _outcome_tables(self) -> tuple[list[str], Ints, Ints]:
        """The labels, and for each side a table that counts its spans by label and outcome."""
        labels = self.labels()
        code = {None: NONE} | {label: at for at, label in enumerate(labels)}
        gold, predicted = np.zeros((2, len(labels) + 1, len(OUTCOMES)), np.int64)
        for cell, count in self.cells.items():
            gold[code[cell.gold], cell.outcome] += count
            predicted[code[cell.predicted], cell.outcome] += count
        return labels, gold[:NONE], predicted[:NONE]

    def outcomes_by_label(self, attribute: str) -> tuple[list[str], Ints, Ints]:
        """The `_outcome_tables`, with each prediction under the label that `attribute` gives it."""
        labels, gold, predicted = self._outcome_tables
        if attribute == "gold":
            predicted = np.hstack([gold[:, :MISSED], predicted[:, MISSED:]])
        return labels, gold, predicted

    def by_label(self, mode: Mode, attribute: str) -> dict[str, Counts]:
        """Each label's counts in a mode. `attribute` says whose label a pair counts under."""
        labels, gold, predicted = self.outcomes_by_label(attribute)
        if (weights := mode.by_outcome) is None:
            credits = self.credits.get(mode.name, {})
            return {label: credits.get(label, Counts()).counts for label in labels}
        gold_weight, predicted_weight, gold_credit, predicted_credit = weights.T
        totals = (
            gold @ gold_weight,
            predicted @ predicted_weight,
            gold @ gold_credit,
            predicted @ predicted_credit,
        )
        return dict(zip(labels, map(Counts, *(column.tolist() for column in totals)), strict=True))
