"""`evaluate_pii`, and the measure behind it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.table import Alignment
from spanwise.core.arrays import places_in
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import PiiKeywords, Unpack, public
from spanwise.core.spans import Spans
from spanwise.formats.load import (
    chunks_of_both,
    is_path,
    load_opinions,
    refuse_stdin_twice,
    sources,
)
from spanwise.measures.pii.annotators import document_numbers, with_every_opinion
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.findings import Findings, Listing, Source
from spanwise.measures.pii.report import LeakRequest, LeakState, PiiReport
from spanwise.measures.pii.rule_comparison import RuleAlignments
from spanwise.measures.pii.tally import Exposures
from spanwise.prepare.pairing import pair_documents
from spanwise.prepare.units import in_characters
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import UNNAMED, Batch, Measure, Run, WholeMeasure
from spanwise.run.named_inputs import distinct, is_whole_input, named_inputs, shared_signature
from spanwise.run.plan import Plan
from spanwise.run.reading import making_alike
from spanwise.run.requirements import Requirement
from spanwise.run.runner import run_measure
from spanwise.stats.units import Grouping

if TYPE_CHECKING:
    from spanwise.measures.pii.detectors import DetectorComparison
    from spanwise.sections.slices.slicers import Slicer

KEPT_FINDINGS = 200
MOST_MARKED = 20_000
"""Beyond this many distinct entities, a second pass looks for them in what will be shown."""
_MOST_SEARCHED = 2**19


@dataclass(frozen=True)
class Leaking(LeakRequest, Measure[LeakState, PiiReport]):
    """The measure behind `evaluate_pii`, on one machine and on Spark."""

    most_listed: int | None = KEPT_FINDINGS
    most_marked: int | None = MOST_MARKED
    keeps_marked = False

    @classmethod
    def of(
        cls, options: Options, by: Any, require: str | Sequence[str] | None, limit: int | None
    ) -> Leaking:
        check_limit(limit)
        slicers: tuple[Slicer, ...] = ()
        if by is not None:
            from spanwise.sections.slices.slicers import slicers_of

            slicers = slicers_of(by)
        listed = KEPT_FINDINGS if limit is None else limit
        plan, requirements = Plan.of(options), Requirement.all_of(require)
        return cls(plan, slicers, requirements, limit, _is_redacted(options), listed, MOST_MARKED)

    @property
    def streams(self) -> bool:
        return not any(slicer.needs_whole_corpus for slicer in self.slicers)

    def for_partitions(self, count: int) -> Leaking:
        return replace(self, most_marked=MOST_MARKED // count)

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        """Unlike other measures, this takes gold that several annotators labelled."""
        reading = self.plan.options.gold
        if reading.annotator or reading.tag_names or any(s is None for s in systems.values()):
            return super().read(gold, systems)
        refuse_stdin_twice(gold, *systems.values())
        gold = load_opinions(gold, reading, making_alike(self.plan.options, "gold"))
        if len(np.unique(document_numbers(gold))) == len(gold):
            return super().read(gold, systems)
        predictions = super().read(replace(gold, annotators=None), systems).systems
        return Batch(self.plan, gold, predictions)

    def collect(self, batch: Batch, earlier: LeakState | None) -> LeakState:
        return self.count(*_completed(batch), earlier)

    def count(self, batch: Batch, at_best: Spans | None, earlier: LeakState | None) -> LeakState:
        """The state of a batch that has predictions for each of gold's records."""
        options = self.plan.options
        rules = RuleAlignments(batch) if options.rules or options.validate else None
        alignment = rules.own if rules else batch.alignment
        exposures = Exposures(alignment, options, batch.units, at_best)
        found = {
            "leaks": Source(alignment.sides, alignment.gold.spans.take(exposures.leaks), exposures)
        }
        if _is_redacted(options):
            from spanwise.measures.pii.redacted import found_elsewhere

            moved = found_elsewhere(alignment.sides, exposures.exposed > 0)
            found["elsewhere"] = Source(alignment.sides, alignment.gold.spans.take(moved))
        listings = {
            name: Listing(len(source.spans), None, (), source)
            if batch.is_whole
            else Listing.of(source, self.most_listed, earlier.listings[name] if earlier else None)
            for name, source in (found | (rules.sources() if rules else {})).items()
        }
        marked = None
        if options.hides_text and not batch.is_whole and not (earlier and earlier.marked is None):
            marked = self._if_few(frozenset(batch.marked_strings()))
        systems = rules.tallies() if rules else {}
        tally = self.plan.tally(alignment)
        leaks = exposures.tally(self.slicers)
        if options.labels:
            leaks = replace(leaks, **_of_other_labels(batch, alignment))
        return LeakState(tally, leaks, systems, listings, marked)

    def grouping(self, state: LeakState) -> Grouping:
        return state.leaks.grouping

    def merge(self, first: LeakState, second: LeakState) -> LeakState:
        total, are_kept = first + second, None not in (first.marked, second.marked)
        return replace(
            total, marked=self._if_few(total.marked or frozenset()) if are_kept else None
        )

    def renumbered(self, state: LeakState, before: int) -> LeakState:
        return replace(state, listings={k: v.after(before) for k, v in state.listings.items()})

    def finish(self, state: LeakState, run: Run) -> PiiReport:
        findings = Findings(state.listings, run.display)
        if run.documents.take_pass is not None:
            read_again = partial(self._all_findings, run) if run.documents.fit else None
            read_whole = partial(self._whole_findings, run) if run.documents.fit else None
            findings = Findings(state.listings, self._display(state, run), read_again, read_whole)
        return PiiReport(self, state, findings)

    def _if_few(self, marked: frozenset[str]) -> frozenset[str] | None:
        return marked if self.most_marked is None or len(marked) <= self.most_marked else None

    def _all_findings(self, run: Run) -> Findings:
        unlimited = replace(self, slicers=(), most_listed=None, most_marked=None)
        state = run.documents.fold(partial(unlimited.collect, earlier=None))
        return Findings(state.listings, self._display(state, run))

    def _whole_findings(self, run: Run) -> Findings:
        batch = run.documents.whole()
        listings = run.documents.fold(partial(self.collect, earlier=None)).listings
        return Findings(listings, Display(self.plan.options, batch.marked_strings))

    def _display(self, state: LeakState, run: Run) -> Display:
        """For documents that came in batches."""
        marked: Iterable[str] | None = state.marked
        if marked is None and self.plan.options.hides_text:
            texts = [text for listing in state.listings.values() for text in listing.texts()]
            texts += [name for counts in state.leaks.slices.values() for name in counts.gold]
            texts += [each.message for each in (*state.tally.notices, *state.leaks.notices)]
            shown = "\n".join(dict.fromkeys(texts))
            search = partial(_mentioned, shown if len(shown) <= _MOST_SEARCHED else None)
            marked = run.documents.fold(search)
        return Display(self.plan.options, partial(tuple, marked or ()))


@public
def evaluate_pii(
    gold: Any,
    pred: Any = None,
    *more: Any,
    redacted: Any = None,
    by: Any = None,
    require: str | Sequence[str] | None = None,
    limit: int | None = None,
    mask: bool = True,
    jobs: int = 1,
    in_memory: bool = False,
    **options: Unpack[PiiKeywords],
) -> Any:
    """Judge a detector of personal data by what would leak if its predictions were redacted.

    Parameters
    ----------
    gold, pred : path, list or Corpus
        As in `evaluate`, but predictions need no labels, and gold may hold the work of several
        annotators. With `rules=True`, `pred` may be left out, to judge the rules alone.
        To compare detectors, give `more` predictions, or a mapping from names to predictions.
    redacted : path or list
        In place of `pred`, the redactor's output: a file or folder of texts, or a list of strings,
        of records or of Presidio's anonymizer results. Several files, or a mapping from names to
        outputs, are compared.
    by : str, function or list of those
        Slice the leaks, as `evaluate` slices scores.
    require : str or list of str
        Checks such as "CREDIT_CARD.coverage>=0.99". Their verdicts are in `report.checks`.
    limit : int
        List only this many leaks.
    mask : bool
        Show only the shape of entities.
    jobs : int
        How many processes share a folder of shards.
    in_memory : bool
        Read the files whole. Large ones are otherwise streamed.
    **options
        `protect` says which gold spans are secret, and `forgive` which words may stay. `group_by`
        names the unit that bounds allow for, by default the document. The rest are shared.

    Returns
    -------
    PiiReport, or DetectorComparison for several detectors

    Examples
    --------
    >>> text = "Ann met Bob. Ann left."
    >>> spans = [{"start": at, "end": at + 3, "label": "PER"} for at in (0, 8, 13)]
    >>> gold, pred = [{"text": text, "spans": spans}], [{"text": text, "spans": spans[:2]}]
    >>> report = evaluate_pii(gold, pred)
    >>> report.overall.covered, report.entities.protected
    (2, 1)
    """
    given = Options.of(mask=mask is None or mask, **options)
    if redacted is not None and (pred is not None or more):
        raise InputError("--redacted takes the place of the predictions", "Leave one of them out.")
    systems = named_inputs([pred, *more], "detectors") if more else _by_name(redacted, pred)
    if redacted is not None:
        from spanwise.measures.pii.redacted import redacted_inputs

        with private_errors(given):
            systems, given = redacted_inputs(systems, given)
    measure = Leaking.of(given, by, require, limit)
    if len(systems) > 1:
        several = WholeMeasure(
            measure.plan, partial(_compared, measure), lambda _, *inputs: measure.read(*inputs)
        )
        return run_measure(several, gold, systems)
    checked, [pred] = measure.plan.options, systems.values()
    with private_errors(checked):
        is_alone = pred is None and checked.rules and not _holds_both_sides(gold, checked)
    systems = {} if is_alone else {UNNAMED: pred}
    try:
        return run_measure(measure, gold, systems, jobs=jobs, in_memory=in_memory)
    except InputError as error:
        from spanwise.measures.pii.redacted import is_only_text

        if redacted is not None or not is_only_text(pred, checked):
            raise
        remedy = f"{error.remedy.wrapped} If this is a redactor's output, give it as --redacted."
        raise type(error)(error.cause, remedy, error.where) from None


def _by_name(redacted: Any, pred: Any) -> dict[str, Any]:
    """The one input, or those in a list or a mapping whose items can only be whole inputs."""
    given = pred if redacted is None else redacted

    def is_input(item: Any) -> bool:
        is_texts = redacted is not None and isinstance(item, (list, tuple))
        return is_texts or isinstance(item, os.PathLike) or is_whole_input(item)

    items = [*given.values()] if isinstance(given, Mapping) else given
    if isinstance(items, (list, tuple)) and items and all(map(is_input, items)):
        return named_inputs(given, "detectors") if len(items) > 1 else {UNNAMED: items[0]}
    return {UNNAMED: given}


def _compared(measure: Leaking, batch: Batch, run: Run) -> DetectorComparison:
    """Judge each detector of a batch as if it were the only one, and then all of them together."""
    from spanwise.measures.pii.detectors import UNION, DetectorComparison

    plan, batches, states = measure.plan, {}, {}
    for name, pred in batch.systems.items():
        with errors_about(name):
            batches[name], at_best = _completed(Batch(plan, batch.gold, {UNNAMED: pred}))
            states[name] = measure.count(batches[name], at_best, None)
    # What any one detector marks is masked in the leaks of all.
    batch.prepared = [sides for each in batches.values() for sides in each.prepared]

    def report(name: str, state: LeakState, request: Leaking = measure) -> PiiReport:
        return PiiReport(request, state, Findings(state.listings, run.display), name)

    union = None
    if not _is_redacted(plan.options):
        state = measure.count(_united([*batches.values()]), None, None)
        union = report(distinct([*states, UNION])[-1], state, replace(measure, requirements=()))
    facts = next(iter(states.values())).leaks.grouping.facts(plan.options.group_by)
    tallies = [each.tally for each in states.values()]
    signature = shared_signature(plan, tallies, test="randomisation+holm", **facts)
    return DetectorComparison([report(*each) for each in states.items()], union, signature)


def _united(batches: Sequence[Batch]) -> Batch:
    """One batch whose predictions are those of all these, on the documents of the first."""
    plan, paired = batches[0].plan, [each.paired() for each in batches]
    if any(each.gold.unit == "char" for each in paired):
        paired = [in_characters(each, plan.options) for each in paired]
    # Documents that gold lacks come last, and hold no secret.
    sizes = [
        len(x.gold) - len(own.pairings[UNNAMED].pred_only)
        for x, own in zip(paired, batches, strict=True)
    ]
    gold, tables = replace(paired[0].gold.part(0, sizes[0]), tagging=None, notices=()), []
    for sides, size in zip(paired, sizes, strict=True):
        spans = sides.pred.spans.take(sides.pred.spans.located & (sides.pred.spans.doc < size))
        doc = places_in(gold.positions.tolist(), sides.gold.positions.tolist())[spans.doc]
        tables.append(replace(spans.bare(), doc=doc, score=spans.score).take(doc >= 0))
    return _predicting(Batch(plan, gold, {}), Spans.concat(tables).sorted())


def _predicting(batch: Batch, spans: Spans, *notices: Notice) -> Batch:
    """The batch with these spans on gold's own documents as its predictions."""
    gold, unpaired = batch.gold, batch.plan.options.unpaired
    nothing: dict[str, Any] = {"tagging": None, "unannotated": None, "provenance": {}}
    batch.systems = {UNNAMED: replace(gold, spans=spans, notices=notices, **nothing)}
    batch.pairings[UNNAMED] = pair_documents(gold, batch.pred, unpaired, np.arange(len(gold)))
    return batch


def _of_other_labels(batch: Batch, alignment: Alignment) -> dict[str, Any]:
    """How many secrets `--labels` leaves out, and how many of those leak."""
    plan = replace(batch.plan, options=replace(batch.plan.options, labels=None))
    sides = batch.prepare(batch.paired(), plan)
    coverage, gold = Coverage(sides, plan.options), sides.gold.spans
    is_other = ~gold.has_label(alignment.gold.spans.label_counts())
    leaks = (coverage.wanted.left_by(coverage.redactions) > 0) | ~gold.located
    return {"others": int(is_other.sum()), "others_leaked": int((is_other & leaks).sum())}


def _holds_both_sides(source: Any, options: Options) -> bool:
    # A pipe can be read only once, so it is taken to hold gold alone.
    if not (is_path(source) and (os.path.isfile(source) or os.path.isdir(source))):
        return False
    try:
        next(chunks_of_both(sources(source, options.gold)[0], options), None)
    except InputError:
        return False
    return True


def _is_redacted(options: Options) -> bool:
    return options.pred.input_format == "redacted"


def _completed(batch: Batch) -> tuple[Batch, Spans | None]:
    """The batch with predictions for each record of gold, and what redacted texts may hide."""
    if _is_redacted(batch.plan.options):
        from spanwise.measures.pii.redacted import with_redactions

        return with_redactions(batch)
    if batch.systems:
        return with_every_opinion(batch) if batch.is_whole else batch, None
    summary = f"{how_many('document has', 'documents have')} no predictions but the rules'."
    return _predicting(batch, Spans.empty(), Notice("rules_alone", len(batch.gold), summary)), None


def _mentioned(shown: str | None, batch: Batch) -> dict[str, int]:
    """The parts of `shown` that mention the batch's entities; without it, all those entities."""
    from spanwise.run.mentions import Mentions

    options, batch = batch.plan.options, _completed(batch)[0]
    if options.rules or options.validate:
        RuleAlignments(batch)
    else:
        batch.prepare(batch.paired())
    marked = batch.marked_strings()
    if shown is not None:
        marked = {shown[start:end] for start, end in Mentions(marked).within(shown)}
    return dict.fromkeys(marked, 1)
