"""`explain`: one data set's F1 under each convention that scorers disagree on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from spanwise.align.counts import f_score
from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT, FormCodes, Mode
from spanwise.align.scores import score_mode
from spanwise.align.table import LABEL, LABEL_BOUNDARY, NONE, Alignment, align
from spanwise.align.tally import Tally
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.json_values import Fields, plain
from spanwise.core.options import TRIMS, Options
from spanwise.core.options.functions import EvaluateKeywords, Unpack, only, public
from spanwise.core.span_texts import has_span_text
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import View
from spanwise.examples.values import Values
from spanwise.modes.named import MODES, modes_without_settings, plan_with_modes
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import apply_conventions, pair_up
from spanwise.prepare.versions import without_versions
from spanwise.render.blocks import Block, Paragraph, Row, Styled, Table
from spanwise.render.figures import change, percent
from spanwise.render.links import ScoreLinks
from spanwise.run.display import Display
from spanwise.run.measure import UNNAMED, Batch, Run, WholeMeasure
from spanwise.run.result import Result
from spanwise.run.runner import run_measure
from spanwise.tags.repair import illegal_rows

_ERRORS = ScoreLinks("strict").lowering("f1")
_NOTE = (
    "Each row changes one thing. Those of repair, attribution, labels, trim, nesting and mode are "
    "options of spanwise score. Where several spans overlap, nervaluate and FairEval pair them in "
    "their own ways, so their figures can differ from these."
)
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


class Explanation(Result):
    """Strict F1 as it was asked for, and the figure under each other convention."""

    _title = "spanwise explain"

    def __init__(self, batch: Batch, run: Run) -> None:
        plan, variants, display = batch.plan, _Variants(batch, run.display), run.display
        tally = plan.tally(batch.alignment)
        refuse_unlabelled(tally, STRICT)
        super().__init__(plan.sign(tally), tally_notices(tally, plan.options), display)
        self.f1: float = variants.f1
        self.used_by: tuple[str, ...] = variants.used_by
        """The scorers that compute `f1` in the same way."""
        found, self._alignment = list(variants), batch.alignment
        self.conventions: list[Convention] = [each for each in found if each._changes]
        """Those that change the figure."""
        self.unchanged: list[Convention] = [each for each in found if not each._changes]

    def _content(self) -> dict[str, Any]:
        keys = ("f1", "used_by", "conventions", "unchanged")
        return {key: plain(getattr(self, key)) for key in keys}

    def _views(self) -> list[View]:
        every = np.arange(len(self._alignment.gold))
        groups = Values.flags({_group(x): np.isin(every, x._rows) for x in self.conventions})
        return score_views([Scoring(self._alignment, groups=[groups])], [STRICT], self._display)

    def _blocks(self) -> list[Block]:
        """A table of the conventions that change the score, and the names of the others."""
        own: Row = {
            "Convention": Styled("strict, as scored", "strong"),
            "F1": _ERRORS.on(percent(self.f1), "strong"),
            "Change": "",
            "Used by": ", ".join(self.used_by),
        }
        rows = [own, *map(_row, self.conventions)]
        lead = "These conventions give another score." if rows[1:] else "No convention changes it."
        blocks: list[Block] = [
            Paragraph(_ERRORS.within(f"Strict F1 is {percent(self.f1)}. {lead}")),
            Table.of(rows, ("Convention", "Used by", "First documents")),
        ]
        topics = groupby(self.unchanged, key=lambda each: each.topic)
        if names := [f"{topic}: {', '.join(map(_with_users, group))}" for topic, group in topics]:
            blocks.append(Paragraph(f"No change from {'; '.join(names)}."))
        return [*blocks, Paragraph(Styled(_NOTE, "dim"))]


@public
def explain(gold: Any, pred: Any = None, **options: Unpack[EvaluateKeywords]) -> Explanation:
    """Score the same data under each convention that scorers disagree on, one at a time.

    It takes the inputs and options of `evaluate`, which give the score that the others are
    compared with. `beta` and the options for intervals have no effect, and are not in the
    signature.
    """
    Options.of(**options)  # A bad value is refused even where it would change nothing.
    checked = Options.of(**only("errors", options))
    plan = plan_with_modes(checked)
    # What is explained is the strict score, for which gold needs its places.
    plan = replace(plan, options=replace(plan.options, gold=checked.gold, pred=checked.pred))
    return run_measure(WholeMeasure(plan, Explanation), gold, {UNNAMED: pred})


def _row(convention: Convention) -> Row:
    """A convention's row. Its F1 opens the documents that it scores differently, or the errors."""
    link = ScoreLinks("strict").all.where(documents=_group(convention))
    link = link if convention.document_count else _ERRORS
    documents: list[str | Styled] = [", ".join(map(str, convention.documents))]
    if more := convention.document_count - len(convention.documents):
        documents += [" ", link.on(f"(+{more:,})", "dim")]
    return {
        "Convention": [Styled(f"{convention.topic}: ", "dim"), convention.name],
        "F1": link.on(percent(convention.f1), "strong"),
        "Change": change(convention.difference),
        "Used by": ", ".join(convention.used_by),
        "First documents": documents,
    }


def _group(convention: Convention) -> str:
    """The name of a convention's documents in a page's filter."""
    return f"scored differently by {convention.topic}: {convention.name}"


def _with_users(convention: Convention) -> str:
    users = ", ".join(convention.used_by)
    return f"{convention.name} ({users})" if users else convention.name


class _Variants:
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
            differs = _differ(f_score(counts), f_score(self._counts))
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
        if (bare := without_versions(paired.gold)) is not paired.gold:
            name = "no optional spans or alternatives"
            found["gold", name] = self._aligned(replace(paired, gold=bare))
        return found

    def _allowances(self) -> Iterator[Convention]:
        """The scores without each allowance: strict, and in the headline's mode."""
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
    """Add up a mode's four `Counts` for each document."""
    columns = mode.weigh(alignment)
    return np.stack([np.bincount(alignment.doc, c, len(alignment.gold)) for c in columns], axis=1)


def _f1(counts: Floats) -> float:
    return float(f_score(counts.sum(axis=0))) if len(counts) else math.nan


def _differ(one: Any, other: Any) -> Bools:
    return ~np.isclose(one, other, rtol=0, atol=1e-12, equal_nan=True)


def _in_one_vocabulary(sides: Sequence[Tagging], with_prefixes: bool) -> list[Ints]:
    """Each side's tags, or only their labels, as codes that both share. O is 0."""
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
