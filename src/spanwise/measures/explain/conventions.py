"""One data set's F1 under the conventions that scorers disagree on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from spanwise.align.counts import ratios
from spanwise.align.modes import STRICT, FormCodes, Mode
from spanwise.align.scores import score_mode
from spanwise.align.table import LABEL, LABEL_BOUNDARY, NONE, Alignment, align
from spanwise.align.tally import Tally
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.json_values import Fields
from spanwise.core.options import TRIMS, Options
from spanwise.core.span_texts import has_span_text
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.measures.explain import scorers
from spanwise.modes.named import MODES, modes_without_settings
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import apply_conventions, pair_up
from spanwise.prepare.versions import without_versions
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.tags.repair import illegal_rows

_FIRST_DOCUMENTS = 3

_REPAIRS = ("conlleval", "discard", "penalize")


@dataclass(frozen=True)
class Convention(Fields):
    """`f1` is the figure under this convention, and `difference` its distance from strict F1."""

    topic: str
    name: str
    option: str | None
    """What selects it in `spanwise score`, if anything has to and can."""
    used_by: tuple[str, ...]
    f1: float
    difference: float
    documents: tuple[str | int, ...]
    """The first of the `document_count` documents that it scores differently."""
    document_count: int
    _rows: Ints = field(repr=False, compare=False)
    """All those documents, as rows of the corpus."""
    _changes: bool = field(repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Variants:
    """The conventions, each of which departs from `options` in one respect."""

    batch: Batch
    display: Display

    @property
    def plan(self) -> Plan:
        return self.batch.plan

    @property
    def options(self) -> Options:
        return self.plan.options

    @property
    def alignment(self) -> Alignment:
        return self.batch.alignment

    @cached_property
    def used_by(self) -> tuple[str, ...]:
        """Who scores as `options` say."""
        options = self.options
        is_plain = not (options.trim or self._without_allowances) and options.nested == "all"
        # Data that passes the rule "error" has nothing to repair.
        rule = "conlleval" if options.repair == "error" else options.repair
        return self._users_of_repair(rule) if is_plain else ()

    def __iter__(self) -> Iterator[Convention]:
        yield from self._tokens()
        yield from self._repairs()
        yield from self._averages()
        yield from self._spans_scored()
        yield from self._allowances()
        yield from self._modes()

    @cached_property
    def _paired(self) -> Sides:
        return self.batch.paired()

    @cached_property
    def _counts(self) -> Floats:
        return _per_document(self.alignment, STRICT)

    @cached_property
    def _illegal_gold(self) -> Ints:
        use = self._paired.schemes.gold
        return illegal_rows(self._paired.gold, use.scheme) if use else np.zeros(0, np.int64)

    def _aligned(self, paired: Sides, **changed: Any) -> Alignment:
        return align(apply_conventions(paired, replace(self.options, **changed), self.plan.refine))

    def _users_of_repair(self, rule: str) -> tuple[str, ...]:
        if rule == "discard" and len(self._illegal_gold):
            return ()
        return scorers.of_repair(rule, self._paired.schemes.names())

    def _variant(
        self, topic: str, name: str, option: str | None, used_by: tuple[str, ...], counts: Floats
    ) -> Convention:
        """Make a variant from `counts`: a row for each document, or one row for all."""
        f1, documents = _f1(counts), np.zeros(0, np.int64)
        if len(counts) == len(self._counts):
            documents = np.flatnonzero(_differ(counts, self._counts).any(axis=1))
            # Tokens weigh nearly every document differently; name those that also score so.
            differs = _differ(ratios(counts)[2], ratios(self._counts)[2])
            if topic == "token" and differs.any():
                documents = np.flatnonzero(differs)
        return self._convention(topic, name, option, used_by, f1, documents)

    def _convention(
        self,
        topic: str,
        name: str,
        option: str | None,
        used_by: tuple[str, ...],
        f1: float,
        rows: Ints,
    ) -> Convention:
        """Describe a score. `rows` are the documents that it scores differently."""
        strict, gold = _f1(self._counts), self.alignment.gold
        first = tuple(self.display.document(gold, doc) for doc in rows[:_FIRST_DOCUMENTS].tolist())
        changes = bool(_differ(f1, strict))
        return Convention(
            topic, name, option, used_by, f1, f1 - strict, first, len(rows), rows, changes
        )

    def _tokens(self) -> Iterator[Convention]:
        """The scores that count tokens instead of entities."""
        sides = self.alignment.sides
        if sides.tags is None:
            return
        size = len(sides.tags[0].codes)
        # Where unannotated tokens were left out, the tags no longer line up with documents.
        bounds = (c.tokens.bounds for c in (sides.gold, sides.pred) if c.tokens is not None)
        edges = next((each for each in bounds if each[-1] == size), np.array([0, size]))

        def counts(*columns: Bools) -> Floats:
            running = (np.append(0, np.cumsum(column))[edges] for column in (*columns, columns[-1]))
            return np.diff(np.stack(list(running), axis=1), axis=0)

        gold, pred = _in_one_vocabulary(sides.tags, with_prefixes=True)
        every = np.ones(size, bool)
        accuracy = counts(every, every, gold == pred)
        yield self._variant("token", "accuracy", None, scorers.TOKEN_ACCURACY, accuracy)
        for name, users, with_prefixes in (
            ("F1 of tags", scorers.TOKEN_F1, True),
            ("F1 of labels", (), False),
        ):
            gold, pred = _in_one_vocabulary(sides.tags, with_prefixes)
            tagged = counts(gold != 0, pred != 0, (gold == pred) & (gold != 0))
            yield self._variant("token", name, None, users, tagged)

    def _repairs(self) -> Iterator[Convention]:
        """The scores under each other way of reading illegal tags."""
        if self._paired.schemes.names() == (None, None):
            return
        for rule in _REPAIRS:
            paired = self._paired
            if rule != self.options.repair:
                changed = replace(self.options, repair=rule)
                paired = pair_up(self.batch.gold, self.batch.pred, changed)
                counts = _per_document(self._aligned(paired), STRICT)
                users = self._users_of_repair(rule)
                yield self._variant("repair", rule, f"--repair {rule}", users, counts)
            if rule == "discard" and len(self._illegal_gold):
                spans = paired.gold.spans
                legal = spans.take(np.setdiff1d(np.arange(len(spans)), self._illegal_gold))
                both = self._aligned(replace(paired, gold=paired.gold.with_spans(legal)))
                users = scorers.of_repair(rule, paired.schemes.names())
                counts = _per_document(both, STRICT)
                yield self._variant("repair", "discard, in gold too", None, users, counts)

    def _averages(self) -> Iterator[Convention]:
        """The averages over labels."""
        alignment, no_documents = self.alignment, np.zeros(0, np.int64)
        tally = Tally.of(alignment, [STRICT], "own")
        own, by_gold = (score_mode(tally, STRICT, each, None) for each in ("own", "gold"))
        for name, f1 in (("macro", own.macro.f1), ("weighted", own.weighted.f1)):
            yield self._convention(
                "average", name, "--attribute own", scorers.AVERAGES, f1, no_documents
            )
        mislabelled = np.unique(alignment.doc[np.isin(alignment.outcome, (LABEL, LABEL_BOUNDARY))])
        described = ("attribution", "gold (macro)", "--attribute gold", scorers.GOLD_ATTRIBUTION)
        convention = self._convention(*described, by_gold.macro.f1, mislabelled)
        yield replace(convention, _changes=bool(_differ(by_gold.macro.f1, own.macro.f1)))

    def _spans_scored(self) -> Iterator[Convention]:
        """The conventions that drop spans or move their edges."""
        options, paired = self.options, self._paired

        def counts(**changed: Any) -> Floats:
            return _per_document(self._aligned(paired, **changed), STRICT)

        labels = tuple(self.alignment.gold.spans.label_counts())
        if labels and set(self.alignment.pred.spans.label_counts()) - set(labels):
            option, users = f"--labels {','.join(labels)}", scorers.LISTED_LABELS
            yield self._variant("labels", "gold's only", option, users, counts(labels=labels))
        if options.trim:
            yield self._variant("trim", "none", None, (), counts(trim=()))
        if has_span_text(paired.gold):
            for trim in (*((kind,) for kind in TRIMS), TRIMS):
                if trim != options.trim:
                    name = "all four" if trim == TRIMS else trim[0]
                    option = f"--trim {','.join(trim)}"
                    yield self._variant("trim", name, option, (), counts(trim=trim))
        for nested, users in scorers.NESTING.items():
            if nested != options.nested:
                option = f"--nested {nested}"
                yield self._variant("nesting", nested, option, users, counts(nested=nested))

    @cached_property
    def _without_allowances(self) -> dict[tuple[str, str], Alignment]:
        """By topic and name, the alignment without each allowance that is made for the system."""
        paired, found = self._paired, {}
        if self.alignment.sides.spellings.respellings():
            found["labels", "spellings kept apart"] = self._aligned(paired, spellings=None)
        if self.options.hierarchy:
            found["labels", "no hierarchy"] = self._aligned(paired, hierarchy=None)
        if (plain := without_versions(paired.gold)) is not paired.gold:
            name = "no optional spans or alternatives"
            found["gold", name] = self._aligned(replace(paired, gold=plain))
        return found

    def _allowances(self) -> Iterator[Convention]:
        for (topic, name), alignment in self._without_allowances.items():
            yield self._variant(topic, name, None, (), _per_document(alignment, STRICT))
            if (mode := self.plan.modes[0]).name != STRICT.name and mode.adds_up:
                counts = _per_document(alignment, mode)
                yield self._variant(topic, f"{name}, in the {mode.name} mode", None, (), counts)

    def _modes(self) -> Iterator[Convention]:
        """The scores in each other mode."""
        modes = {**modes_without_settings(self.options), **{m.name: m for m in self.plan.modes}}
        for name, mode in modes.items():
            if name == STRICT.name or (mode.needs_text and not has_span_text(self.alignment.gold)):
                continue
            option = f"--mode {name}" if name in MODES else None
            described = ("mode", name, option, scorers.MODES.get(name, ()))
            if mode.adds_up:
                yield self._variant(*described, _per_document(self.alignment, mode))
            else:
                codes = mode.code_forms(self.alignment)
                gold, predicted, correct = (
                    np.count_nonzero(np.bincount(each[each != NONE])) for each in codes[:3]
                )
                f1 = _f1(np.array([[gold, predicted, correct, correct]]))
                yield self._convention(*described, f1, _repeating(self.alignment, codes))


def _per_document(alignment: Alignment, mode: Mode) -> Floats:
    """Documents by the four `Counts`."""
    columns = mode.weigh(alignment)
    return np.stack([np.bincount(alignment.doc, c, len(alignment.gold)) for c in columns], axis=1)


def _f1(counts: Floats) -> float:
    return float(ratios(counts.sum(axis=0))[2]) if len(counts) else math.nan


def _differ(one: Any, other: Any) -> Bools:
    differ: Bools = ~np.isclose(one, other, rtol=0, atol=1e-12, equal_nan=True)
    return differ


def _in_one_vocabulary(sides: Sequence[Tagging], with_prefixes: bool) -> list[Ints]:
    tags = [
        [tag if with_prefixes or tag == OUTSIDE else Tag("I", tag.label) for tag in each.vocabulary]
        for each in sides
    ]
    vocabulary = tuple(dict.fromkeys(tag for each in tags for tag in each))
    return [side.recoded(own, vocabulary).codes for side, own in zip(sides, tags, strict=True)]


def _repeating(alignment: Alignment, codes: FormCodes) -> Ints:
    """The documents in which a form of either side occurs for the second time or later."""
    order = alignment.in_reading_order(np.arange(len(alignment)))
    repeats = np.zeros(len(order), bool)
    for forms in (codes.gold[order], codes.predicted[order]):
        again = forms != NONE
        again[np.unique(forms, return_index=True)[1]] = False
        repeats |= again
    return np.unique(alignment.doc[order[repeats]])
