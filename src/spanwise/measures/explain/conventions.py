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
from spanwise.core.options import TRIMS
from spanwise.core.span_texts import has_span_text
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.modes.named import MODES, modes_without_settings
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import apply_conventions, pair_up
from spanwise.prepare.versions import without_versions
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.tags.repair import illegal_rows

_FIRST_DOCUMENTS = 3
_NO_ROWS = np.zeros(0, np.int64)

# For each repair rule its scorers, with the schemes that each of them decodes correctly.
_REPAIRS: dict[str, dict[str, tuple[str, ...]]] = {
    "conlleval": {
        "conlleval": ("IO", "IOB1", "IOB2", "IOE1", "IOE2"),
        "seqeval": ("IO", "IOB1", "IOB2", "IOE1", "IOE2", "IOBES"),
        "nervaluate": ("IO", "IOB1", "IOB2"),
    },
    "discard": {"seqeval strict": ("IOB2", "IOE2", "IOBES", "BILOU"), "SeqScore": ("IOB2",)},
    "penalize": {},
}
# The well-known scorers that use each other convention, by its topic and name.
_USERS = {
    ("token", "accuracy"): ("conlleval", "seqeval"),
    ("token", "F1 of tags"): ("scikit-learn",),
    ("average", "macro"): ("seqeval",),
    ("average", "weighted"): ("seqeval",),
    ("attribution", "gold (macro)"): ("nervaluate 0.1.8",),
    ("labels", "gold's only"): ("nervaluate's tags",),
    ("nesting", "outermost"): ("scorers of one tag column",),
    ("mode", "exact"): ("nervaluate exact",),
    ("mode", "partial"): ("nervaluate partial",),
    ("mode", "type"): ("nervaluate ent_type",),
    ("mode", "fair"): ("FairEval",),
    ("mode", "surface"): ("WNUT-17",),
}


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


class Variants:
    """The conventions, each of which departs from the run's options in one respect.

    `f1` is strict F1 under those options, and `used_by` has the scorers that compute it alike.
    """

    def __init__(self, batch: Batch, display: Display) -> None:
        self._batch, self._display, self._options = batch, display, batch.plan.options
        self._alignment, self._paired = batch.alignment, batch.paired()
        self._counts = _per_document(self._alignment)
        use = self._paired.schemes.gold
        self._illegal_gold = illegal_rows(self._paired.gold, use.scheme) if use else _NO_ROWS
        self.f1 = _f1(self._counts)
        options = self._options
        is_plain = not (options.trim or self._without_allowances) and options.nested == "all"
        # Data that passes the rule "error" has nothing to repair.
        rule = "conlleval" if options.repair == "error" else options.repair
        self.used_by = self._users_of_repair(rule) if is_plain else ()

    def __iter__(self) -> Iterator[Convention]:
        yield from self._tokens()
        yield from self._repairs()
        yield from self._averages()
        yield from self._spans_scored()
        yield from self._allowances()
        yield from self._modes()

    def _aligned(self, paired: Sides, **changed: Any) -> Alignment:
        options, plan = replace(self._options, **changed), self._batch.plan
        return align(apply_conventions(paired, options, plan.refine, plan.modes[0]))

    def _users_of_repair(self, rule: str, in_gold_too: bool = False) -> tuple[str, ...]:
        """Who scores strictly under this rule. Only nervaluate takes spans without tags."""
        schemes = self._paired.schemes.names()
        if None in schemes:
            return ("nervaluate",) if rule == "conlleval" else ()
        if rule == "discard" and len(self._illegal_gold) and not in_gold_too:
            return ()
        return tuple(name for name, known in _REPAIRS[rule].items() if {*schemes} <= {*known})

    def _variant(self, topic: str, name: str, option: str | None, counts: Floats) -> Convention:
        """Make a variant from `counts`: a row for each document, or one row for all."""
        documents = _NO_ROWS
        if len(counts) == len(self._counts):
            documents = np.flatnonzero(_differ(counts, self._counts).any(axis=1))
            # Tokens weigh nearly every document differently; name those that also score so.
            differs = _differ(ratios(counts)[2], ratios(self._counts)[2])
            if topic == "token" and differs.any():
                documents = np.flatnonzero(differs)
        return self._convention(topic, name, option, _f1(counts), documents)

    def _convention(
        self, topic: str, name: str, option: str | None, f1: float, rows: Ints
    ) -> Convention:
        """Describe a score. `rows` are the documents that it scores differently."""
        gold, users = self._alignment.gold, _USERS.get((topic, name), ())
        first = tuple(self._display.document(gold, doc) for doc in rows[:_FIRST_DOCUMENTS].tolist())
        changes = bool(_differ(f1, self.f1))
        return Convention(
            topic, name, option, users, f1, f1 - self.f1, first, len(rows), rows, changes
        )

    def _tokens(self) -> Iterator[Convention]:
        """The scores that count tokens instead of entities."""
        sides = self._alignment.sides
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
        yield self._variant("token", "accuracy", None, counts(every, every, gold == pred))
        for name, with_prefixes in (("F1 of tags", True), ("F1 of labels", False)):
            gold, pred = _in_one_vocabulary(sides.tags, with_prefixes)
            tagged = counts(gold != 0, pred != 0, (gold == pred) & (gold != 0))
            yield self._variant("token", name, None, tagged)

    def _repairs(self) -> Iterator[Convention]:
        """The scores under each other way of reading illegal tags."""
        if self._paired.schemes.names() == (None, None):
            return
        for rule in _REPAIRS:
            paired = self._paired
            if rule != self._options.repair:
                changed = replace(self._options, repair=rule)
                paired = pair_up(self._batch.gold, self._batch.pred, changed)
                counts = _per_document(self._aligned(paired))
                variant = self._variant("repair", rule, f"--repair {rule}", counts)
                yield replace(variant, used_by=self._users_of_repair(rule))
            if rule == "discard" and len(self._illegal_gold):
                spans = paired.gold.spans
                legal = spans.take(np.setdiff1d(np.arange(len(spans)), self._illegal_gold))
                both = self._aligned(replace(paired, gold=paired.gold.with_spans(legal)))
                variant = self._variant("repair", "discard, in gold too", None, _per_document(both))
                yield replace(variant, used_by=self._users_of_repair(rule, in_gold_too=True))

    def _averages(self) -> Iterator[Convention]:
        """The averages over labels."""
        alignment, tally = self._alignment, Tally.of(self._alignment, [STRICT], "own")
        own, by_gold = (score_mode(tally, STRICT, each, None) for each in ("own", "gold"))
        for name, f1 in (("macro", own.macro.f1), ("weighted", own.weighted.f1)):
            yield self._convention("average", name, "--attribute own", f1, _NO_ROWS)
        mislabelled = np.unique(alignment.doc[np.isin(alignment.outcome, (LABEL, LABEL_BOUNDARY))])
        described = ("attribution", "gold (macro)", "--attribute gold")
        convention = self._convention(*described, by_gold.macro.f1, mislabelled)
        yield replace(convention, _changes=bool(_differ(by_gold.macro.f1, own.macro.f1)))

    def _spans_scored(self) -> Iterator[Convention]:
        """The conventions that drop spans or move their edges."""

        def variant(topic: str, name: str, option: str | None, **changed: Any) -> Convention:
            counts = _per_document(self._aligned(self._paired, **changed))
            return self._variant(topic, name, option, counts)

        labels = tuple(self._alignment.gold.spans.label_counts())
        if labels and set(self._alignment.pred.spans.label_counts()) - set(labels):
            yield variant("labels", "gold's only", f"--labels {','.join(labels)}", labels=labels)
        if self._options.trim:
            yield variant("trim", "none", None, trim=())
        trims = {**{kind: (kind,) for kind in TRIMS}, "all four": TRIMS}
        for name, trim in trims.items():
            if trim != self._options.trim and has_span_text(self._paired.gold):
                yield variant("trim", name, f"--trim {','.join(trim)}", trim=trim)
        for nested in ("all", "outermost", "innermost"):
            if nested != self._options.nested:
                yield variant("nesting", nested, f"--nested {nested}", nested=nested)

    @cached_property
    def _without_allowances(self) -> dict[tuple[str, str], Alignment]:
        """By topic and name, the alignment without each allowance that is made for the system."""
        paired, found = self._paired, {}
        if self._alignment.sides.spellings.respellings():
            found["labels", "spellings kept apart"] = self._aligned(paired, spellings=None)
        if self._options.hierarchy:
            found["labels", "no hierarchy"] = self._aligned(paired, hierarchy=None)
        if (plain := without_versions(paired.gold)) is not paired.gold:
            name = "no optional spans or alternatives"
            found["gold", name] = self._aligned(replace(paired, gold=plain))
        return found

    def _allowances(self) -> Iterator[Convention]:
        for (topic, name), alignment in self._without_allowances.items():
            yield self._variant(topic, name, None, _per_document(alignment))
            if (mode := self._batch.plan.modes[0]).name != STRICT.name and mode.adds_up:
                counts = _per_document(alignment, mode)
                yield self._variant(topic, f"{name}, in the {mode.name} mode", None, counts)

    def _modes(self) -> Iterator[Convention]:
        """The scores in each other mode."""
        alignment, asked = self._alignment, {mode.name: mode for mode in self._batch.plan.modes}
        for name, mode in (modes_without_settings(self._options) | asked).items():
            if name == STRICT.name or (mode.needs_text and not has_span_text(alignment.gold)):
                continue
            option = f"--mode {name}" if name in MODES else None
            if mode.adds_up:
                yield self._variant("mode", name, option, _per_document(alignment, mode))
            else:
                codes = mode.code_forms(alignment)
                gold, predicted, correct = (len(np.setdiff1d(each, NONE)) for each in codes[:3])
                f1 = _f1(np.array([[gold, predicted, correct, correct]]))
                yield self._convention("mode", name, option, f1, _repeating(alignment, codes))


def _per_document(alignment: Alignment, mode: Mode = STRICT) -> Floats:
    """Documents by the four `Counts`."""
    columns = mode.weigh(alignment)
    return np.stack([np.bincount(alignment.doc, c, len(alignment.gold)) for c in columns], axis=1)


def _f1(counts: Floats) -> float:
    return float(ratios(counts.sum(axis=0))[2]) if len(counts) else math.nan


def _differ(one: Any, other: Any) -> Bools:
    return ~np.isclose(one, other, rtol=0, atol=1e-12, equal_nan=True)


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
