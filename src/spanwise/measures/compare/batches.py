"""One batch of documents, scored for every run of every system on the same documents."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import pairwise

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.table import CORRECT, NONE, Alignment, align
from spanwise.core.adding import Additive
from spanwise.core.arrays import Floats, Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.spans import Spans
from spanwise.examples.errors import ErrorTable
from spanwise.prepare.matching import NOBODY, Numbers, match_documents
from spanwise.prepare.sides import Sides
from spanwise.prepare.units import as_text, in_one_unit
from spanwise.prepare.versions import as_annotated
from spanwise.run.measure import Batch
from spanwise.stats.units import Grouping, Units

# A place that all runs share is a token's number times this, plus characters from its edge.
_PLACES_PER_TOKEN = 2**24


@dataclass(frozen=True)
class Scope(Additive):
    """Which documents the systems were compared on."""

    documents: int
    grouping: Grouping
    dropped: tuple[Notice, ...]
    converted: frozenset[str]
    """The systems that were given as tags, and in some batch measured in characters."""
    unconverted: frozenset[str]
    """Those for which some batch did not need that."""

    @property
    def notices(self) -> list[Notice]:
        """Notices of the documents that were left out, and of systems that changed their unit."""
        summary = (
            f"{how_many('system')} given as tags {IS} measured in characters, as the others are."
        )
        converted = Notice(
            "measured_in_characters", len(self.converted - self.unconverted), summary
        )
        return [*self.dropped, converted]


class ScoredBatch:
    """Each run's alignment with the gold documents that all runs have, in gold's order.

    Those are the first `shared` documents. Under `unpaired="empty"`, any that gold lacks follow.
    """

    def __init__(self, batch: Batch) -> None:
        plan = batch.plan
        paired, extras, self.shared, dropped = _on_common_documents(batch)
        first, later = np.arange(self.shared), _extra_numbers(extras)
        sides = [next(iter(paired.values())).gold, *(each.pred for each in paired.values())]
        units = batch.units(*(corpus.take(first) for corpus in sides))
        self.units = units.with_extra(len(np.unique(np.concatenate(later))))

        # Where lengths matter and some system counts characters, all do.
        has_lengths = plan.options.trim or any(mode.measures_length for mode in plan.modes)
        in_tokens = {name for name, each in paired.items() if each.gold.unit == "token"}
        converted = frozenset(in_tokens if has_lengths and len(in_tokens) < len(paired) else ())
        documents = len(self.units.number)
        unconverted = frozenset(paired if documents else ()) - converted
        self.scope = Scope(
            documents, self.units.grouping, merge_notices([dropped]), converted, unconverted
        )

        self.runs: dict[str, ScoredRun] = {}
        by_token = batch.gold.unit == "token"
        for (name, each), extra in zip(paired.items(), later, strict=True):
            with errors_about(name):
                if name in converted:
                    gold, pred = in_one_unit(as_text(each.gold), each.pred, plan.options)[:2]
                    each = replace(each, gold=gold, pred=pred)
                alignment = align(batch.prepare(each))
            numbers = np.append(first, self.shared + extra)
            self.runs[name] = ScoredRun(alignment, plan.modes[0], numbers, by_token)

    def units_of(self, run: str) -> Units:
        """The units, with a number for each of this run's documents."""
        return replace(self.units, number=self.units.number[self.runs[run].numbers])


@dataclass(frozen=True, eq=False)
class ScoredRun:
    """One run's alignment, with the `gold` and `pred` spans in terms that all runs share.

    If gold was given as tokens, runs may differ in unit and in how they space the text. Their spans
    are then placed `by_token` of gold's.
    """

    alignment: Alignment
    mode: Mode
    numbers: Ints
    """For each document, a number that is the same in all runs."""
    by_token: bool

    @cached_property
    def gold(self) -> Spans:
        return self._in_shared_terms(self.alignment.gold)

    @cached_property
    def pred(self) -> Spans:
        return _told_apart(self._in_shared_terms(self.alignment.pred), self.alignment.pred)

    @cached_property
    def credit(self) -> Floats:
        """What each row's gold span earns."""
        if self.mode.adds_up:
            return self.mode.weigh(self.alignment).gold_credit
        return (self.alignment.outcome == CORRECT).astype(float)

    @cached_property
    def errors(self) -> ErrorTable:
        return ErrorTable.of(self.alignment, self.mode)

    def differs(self, other: ScoredRun) -> bool:
        """Whether the two predict anything differently."""
        if len(self.pred) != len(other.pred) or self.credit.sum() != other.credit.sum():
            return True
        return bool((same_rows(self.pred, other.pred) == NONE).any())

    def pred_on(self, gold: Corpus) -> Spans:
        """The predictions on another system's text. For a gold that was given as tokens."""
        own, tokens = self.alignment.pred.spans, gold.tokens
        is_alike = gold.unit == self.alignment.gold.unit and gold.texts == self.alignment.gold.texts
        if is_alike or tokens is None or tokens.start is None or tokens.end is None:
            return own
        starts, ends = tokens.start, tokens.end

        def placed(doc: Ints, places: Ints, edges: Ints, past: int) -> Ints:
            number = np.rint(places / _PLACES_PER_TOKEN).astype(np.int64)
            doc = doc.clip(None, len(gold) - 1)
            token = tokens.bounds[doc] + number - past
            is_inside = token < tokens.bounds[doc + 1]
            token = np.minimum(token, tokens.bounds[doc + 1] - 1)
            shift = np.where(is_inside, places - number * _PLACES_PER_TOKEN, 0)
            return np.maximum(np.append(edges, 0)[token] + shift, 0)

        def move(rows: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
            doc = own.doc[rows]
            return placed(doc, start, starts, 0), placed(doc, end, ends, 1)

        shared = self.pred.bare().moved(move)
        return replace(own, start=shared.start, end=shared.end, fragments=shared.fragments)

    def _in_shared_terms(self, corpus: Corpus) -> Spans:
        """A side's spans, with document numbers and places that mean the same in all runs."""
        spans = as_annotated(corpus.spans)
        if self.by_token:
            spans = spans.moved(partial(_token_places, self.alignment.gold, spans.doc))
        return replace(spans.bare(), doc=self.numbers[spans.doc])


def _origins(batch: Batch, run: str) -> Ints:
    """For each of a run's paired documents, which of gold's it is, or `NOBODY`."""
    batch.paired(run)
    pairing = batch.pairings[run]
    extra = np.full(len(pairing.pred_only), NOBODY)
    return np.concatenate([pairing.gold, pairing.gold_only, extra])


def _on_common_documents(batch: Batch) -> tuple[dict[str, Sides], list[Corpus], int, Notice]:
    """Pair each run with the gold documents that every run has, and then with those gold lacks.

    Also returns each run's documents that gold lacks, the number of those in common, and a notice
    of any that only some runs have.
    """
    origins = {name: _origins(batch, name) for name in batch.systems}
    covered = [origin[origin != NOBODY] for origin in origins.values()]
    common, anywhere = reduce(np.intersect1d, covered), reduce(np.union1d, covered)
    if len(anywhere) and not len(common):
        raise InputError(
            "no gold document has predictions from every system",
            "Run the systems on the same documents, or compare fewer of them at a time.",
        )
    paired, extras = {}, []
    for name, origin in origins.items():
        own, extra = np.flatnonzero(np.isin(origin, common)), np.flatnonzero(origin == NOBODY)
        in_order = np.append(own[np.argsort(origin[own])], extra)
        paired[name] = _take_documents(batch.paired(name), in_order)
        extras.append(batch.paired(name).pred.take(extra))
    summary = f"{how_many('document')} that some systems lack {IS} left out for all of them."
    dropped = np.setdiff1d(anywhere, common)
    notice = Notice.of_rows("not_in_every_system", summary, batch.gold.where, dropped)
    return paired, extras, len(common), notice


def _take_documents(paired: Sides, docs: Ints) -> Sides:
    """Keep only these documents. The others count as left out, so that masking still sees them."""
    dropped = np.setdiff1d(np.arange(len(paired.gold)), docs)
    left_out = (*paired.left_out, paired.gold.take(dropped), paired.pred.take(dropped))
    return Sides.of(paired.gold.take(docs), paired.pred.take(docs), paired.schemes, left_out)


def _extra_numbers(extras: list[Corpus]) -> Numbers:
    """Numbers for the documents that gold lacks, equal where two systems have the same one."""
    given = [each for each in extras if each]
    if all(each.has_text for each in given) or all(each.ids for each in given):
        return match_documents(extras, among_annotators=True)[0]
    bounds = bounds_of(list(map(len, extras)))
    return [np.arange(start, end) for start, end in pairwise(bounds)]


def same_rows(left: Spans, right: Spans) -> Ints:
    """For each span on the left, the row of the identical one on the right, or `NONE`."""
    keys = Spans.concat([left, right]).identity()
    distinct, code = np.unique(keys, return_inverse=True)
    row = np.full(len(distinct), NONE)
    row[code[len(left) :]] = np.arange(len(right))
    return row[code[: len(left)]]


def _told_apart(spans: Spans, corpus: Corpus) -> Spans:
    """Add their text to the labels of strings that have no place, whose offsets are all alike."""
    lost = np.flatnonzero(~corpus.spans.located).tolist()
    if not lost:
        return spans
    names = [spans.labels[code] for code in spans.label.tolist()]
    for row in lost:
        names[row] += f"\n{corpus.span_text(row)}"
    return Spans.of(spans.doc, spans.start, spans.end, names, fragments=spans.fragments)


def _token_places(
    gold: Corpus, docs: Ints, rows: Ints, start: Ints, end: Ints
) -> tuple[Ints, Ints]:
    """Some spans' edges, each as a token of gold and a distance from that token's own edge."""
    doc = docs[rows]
    tokens = gold.tokens
    if gold.unit == "token" or tokens is None or tokens.start is None or tokens.end is None:
        return start.astype(np.int64) * _PLACES_PER_TOKEN, end.astype(np.int64) * _PLACES_PER_TOKEN
    stride = int(max(tokens.end.max(initial=0), end.max(initial=0))) + 1
    origin = np.repeat(np.arange(len(gold)) * stride, tokens.counts)
    places = []
    for edge, token_edges, past in ((start, tokens.start, 0), (end, tokens.end, 1)):
        on_axis, wanted = np.append(origin + token_edges, len(gold) * stride), doc * stride + edge
        token = np.minimum(np.searchsorted(on_axis, wanted), len(tokens))
        number = token - tokens.bounds[doc] + past
        places.append(number * _PLACES_PER_TOKEN + wanted - on_axis[token])
    return places[0], places[1]
