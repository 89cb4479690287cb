"""`evaluate_pii`, and the measure behind it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import PiiKeywords, Unpack, public
from spanwise.core.spans import Spans
from spanwise.formats.load import (
    is_path,
    load_opinions,
    refuse_stdin_twice,
    sources,
)
from spanwise.formats.registry import chunks
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.detectors import UNION, DetectorComparison
from spanwise.measures.pii.findings import Findings, Listing, Source
from spanwise.measures.pii.leaks import Exposures, is_redacted
from spanwise.measures.pii.predictions import (
    Completed,
    document_numbers,
    predicting,
    united,
    with_every_opinion,
)
from spanwise.measures.pii.report import LeakRequest, LeakState, PiiReport
from spanwise.measures.pii.rule_comparison import RuleSystems
from spanwise.prepare.redacted.placeholders import Numbering
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import UNNAMED, Batch, Measure, Run, WholeMeasure
from spanwise.run.named_inputs import distinct, is_whole_input, named_inputs, shared_signature
from spanwise.run.plan import Plan
from spanwise.run.reading import making_alike
from spanwise.run.requirements import Requirement
from spanwise.run.runner import run_measure
from spanwise.sections.slices.slicers import slicers_of
from spanwise.stats.units import Grouping

KEPT_FINDINGS = 200
MOST_MARKED = 20_000
"""Beyond this many distinct entities, a second pass looks for them in what will be shown."""
_MOST_SEARCHED = 2**19


@dataclass(frozen=True)
class Leaking(LeakRequest, Measure[LeakState, PiiReport]):
    """The measure behind `evaluate_pii`, on one machine and on Spark."""

    most_listed: int | None = KEPT_FINDINGS
    most_marked: int | None = MOST_MARKED
    numberings: Mapping[str, Numbering] = field(default_factory=dict)
    """What all redacted texts show of their placeholders' numbers, once a pass has found that."""
    keeps_marked = False

    @classmethod
    def of(
        cls, options: Options, by: Any, require: str | Sequence[str] | None, limit: int | None
    ) -> Leaking:
        """Check the arguments of `evaluate_pii`, and make the measure that they ask for."""
        check_limit(limit)
        slicers = () if by is None else slicers_of(by)
        listed = KEPT_FINDINGS if limit is None else limit
        plan, requirements = Plan.of(options), Requirement.all_of(require)
        return cls(plan, slicers, requirements, limit, listed, MOST_MARKED)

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
        """Count a batch's leaks, and keep what the report will list of them."""
        completed = self.completed(batch)
        state = self.count(completed)
        if batch.is_whole:
            return state
        # Of a batch among several, only what will be shown is kept.
        listings = {
            name: each.kept(self.most_listed, earlier.listings[name].total if earlier else 0)
            for name, each in state.listings.items()
        }
        marked = None
        if self.plan.options.hides_text and not (earlier and earlier.marked is None):
            marked = self._if_few(frozenset(completed.batch.marked_strings()))
        return replace(state, listings=listings, exposures={}, marked=marked)

    def completed(self, batch: Batch) -> Completed:
        """The batch with predictions for each record of gold."""
        if is_redacted(self.plan.options):
            from spanwise.measures.pii.redacted import with_redactions

            return with_redactions(batch, self.numberings)
        if batch.systems:
            return Completed(with_every_opinion(batch) if batch.is_whole else batch)
        summary = f"{how_many('document has', 'documents have')} no predictions but the rules'."
        notice = Notice("rules_alone", len(batch.gold), summary)
        return Completed(predicting(batch, Spans.empty(), notice))

    def count(self, completed: Completed) -> LeakState:
        """The state of one batch, which holds on to its documents."""
        batch, at_best, numberings = completed
        rules = RuleSystems(batch) if self.plan.has_rules else None
        own = rules.own if rules else Exposures(batch, batch.alignment, at_best)
        sides, leaks = own.alignment.sides, own.tally(self.slicers)
        listings = {"leaks": Listing.whole(Source(sides, sides.gold.spans, own.leaks, own))}
        if at_best is not None:
            from spanwise.measures.pii.redacted import found_elsewhere

            moved = found_elsewhere(sides, own.leaks)
            listings["elsewhere"] = Listing.whole(Source(sides, sides.gold.spans, moved))
        if self.plan.options.labels:
            leaks = replace(leaks, others=_of_other_labels(batch, sides.gold.spans))
        return LeakState(
            tally=self.plan.tally(own.alignment),
            leaks=leaks,
            systems=rules.tallies() if rules else {},
            listings=listings | (rules.listings() if rules else {}),
            exposures={UNNAMED: own} | (rules.exposures if rules else {}),
            numberings=numberings,
        )

    def grouping(self, state: LeakState) -> Grouping:
        return state.leaks.grouping

    def merge(self, first: LeakState, second: LeakState) -> LeakState:
        """Add two states. The entities' texts are dropped once they are too many to keep."""
        total = first + second
        are_kept = first.marked is not None and second.marked is not None
        return replace(total, marked=self._if_few(total.marked) if are_kept else None)

    def renumbered(self, state: LeakState, before: int) -> LeakState:
        return replace(state, listings={k: v.after(before) for k, v in state.listings.items()})

    def finish(self, state: LeakState, run: Run) -> PiiReport:
        """The report on all batches, after a second pass if numbered placeholders need one."""
        documents = run.documents
        if documents.take_pass is None:
            return PiiReport(self, state, Findings(state.listings, run.display, state.exposures))
        if state.numberings and not self.numberings:
            # Each batch judged its placeholders' numbers alone, and all together know better.
            informed = replace(self, numberings=state.numberings)
            return informed.finish(documents.take_pass(informed).state or state, run)
        findings = Findings(state.listings, self._display(state, run))
        if documents.fit:
            findings.read_again = partial(self._listed_in_full, run)
            findings.read_whole = partial(self._whole_findings, run)
        return PiiReport(self, state, findings)

    def _if_few(self, marked: frozenset[str] | None) -> frozenset[str] | None:
        """The entities' texts, unless they are too many to keep."""
        return marked if self.most_marked is None or len(marked or ()) <= self.most_marked else None

    def _listed_in_full(self, run: Run) -> Findings:
        """Stream the documents again, and keep every finding."""
        unlimited = replace(self, slicers=(), most_listed=None, most_marked=None)
        assert run.documents.take_pass is not None
        with private_errors(self.plan.options):
            state: Any = run.documents.take_pass(unlimited).state
        return Findings(state.listings, self._display(state, run))

    def _whole_findings(self, run: Run) -> Findings:
        """Read the documents whole, as a page needs them."""
        display = Display(self.plan.options, run.documents.whole().marked_strings)
        state = run.documents.fold(partial(self.collect, earlier=None))
        return Findings(state.listings, display, state.exposures)

    def _display(self, state: LeakState, run: Run) -> Display:
        """What masks the findings of documents that came in batches."""
        marked = state.marked
        if marked is None and self.plan.options.hides_text:
            texts = [text for listing in state.listings.values() for text in listing.texts()]
            texts += [name for counts in state.leaks.slices.values() for name in counts.gold]
            texts += [each.message for each in (*state.tally.notices, *state.leaks.notices)]
            shown = "\n".join(dict.fromkeys(texts))
            search = partial(self._mentioned, shown if len(shown) <= _MOST_SEARCHED else None)
            marked = run.documents.fold(search)
        return Display(self.plan.options, partial(tuple, marked or ()))

    def _mentioned(self, shown: str | None, batch: Batch) -> frozenset[str]:
        """The parts of `shown` that mention the batch's entities; without it, those entities."""
        from spanwise.run.mentions import Mentions

        batch = self.completed(batch).batch
        if self.plan.has_rules:
            RuleSystems(batch)
        else:
            batch.prepare(batch.paired())
        marked = batch.marked_strings()
        if shown is not None:
            marked = {shown[start:end] for start, end in Mentions(marked).within(shown)}
        return frozenset(marked)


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
    plan, batches, states = measure.plan, [], {}
    for name, pred in batch.systems.items():
        with errors_about(name):
            completed = measure.completed(Batch(plan, batch.gold, {UNNAMED: pred}))
            states[name] = measure.count(completed)
            batches.append(completed.batch)
    # What any one detector marks is masked in the leaks of all.
    batch.prepared = [sides for each in batches for sides in each.prepared]

    def report(name: str, state: LeakState, request: Leaking = measure) -> PiiReport:
        findings = Findings(state.listings, run.display, state.exposures)
        return PiiReport(request, state, findings, name)

    union = None
    if not is_redacted(plan.options):
        state = measure.count(Completed(united(batches)))
        union = report(distinct([*states, UNION])[-1], state, replace(measure, requirements=()))
    facts = next(iter(states.values())).leaks.grouping.facts(plan.options.group_by)
    tallies = [each.tally for each in states.values()]
    signature = shared_signature(plan, tallies, test="randomisation+holm", **facts)
    return DetectorComparison([report(*each) for each in states.items()], union, signature)


def _of_other_labels(batch: Batch, scored: Spans) -> dict[str, int]:
    """How many secrets `--labels` leaves out, and how many of those leak."""
    plan = replace(batch.plan, options=replace(batch.plan.options, labels=None))
    sides = batch.prepare(batch.paired(), plan)
    coverage = Coverage(sides, plan.options)
    is_other = ~sides.gold.spans.has_label(scored.label_counts())
    exposed = coverage.exposed(coverage.redactions)[is_other]
    return {"gold": len(exposed), "leaked": int(np.count_nonzero(exposed))}


def _holds_both_sides(source: Any, options: Options) -> bool:
    """Whether a file has predictions too. A pipe can be read only once, and is taken not to."""
    if not (is_path(source) and (os.path.isfile(source) or os.path.isdir(source))):
        return False
    try:
        first = sources(source, options.gold)[0]
        next(chunks(first, {"gold": options.gold, "pred": options.pred}), None)
    except InputError:
        return False
    return True
