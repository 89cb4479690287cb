"""`agree`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.tally import Tally
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.files import PathLike, refuse_input
from spanwise.core.json_values import plain
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.spans import Spans
from spanwise.core.text import in_prose, listing, printable
from spanwise.formats.load import load, load_annotators, refuse_stdin_twice
from spanwise.measures.agree import blocks as render
from spanwise.measures.agree.figures import (
    AgreementScore,
    Annotator,
    AnnotatorPair,
    Averager,
    Matches,
    ModelMatches,
    ModelStanding,
    describe_annotators,
    match_model,
    mean_content,
    model_standing,
)
from spanwise.measures.agree.study import Study, gather_study
from spanwise.measures.agree.votes import Disagreement, Disputes, Votes
from spanwise.prepare.sides import Schemes
from spanwise.render.scores import details_note, few_units_note, footnotes
from spanwise.run.display import private_errors, refuse_to_hide
from spanwise.run.measure import UNNAMED, Batch, Run, WholeMeasure
from spanwise.run.named_inputs import (
    default_names,
    distinct,
    is_one_input,
    named_inputs,
    shared_signature,
    whose_notices,
)
from spanwise.run.plan import Plan
from spanwise.run.result import ResultWithExamples
from spanwise.run.runner import run_measure
from spanwise.stats.intervals import resampling_content
from spanwise.stats.units import Grouping, Units
from spanwise.verdicts.reading import read_verdicts

if TYPE_CHECKING:
    from spanwise.render.blocks import Block
    from spanwise.render.html.viewer import View

_EXAMPLES_ON_SCREEN, _PAIRS_ON_SCREEN = 2, 6


@public
def agree(
    annotators: Any,
    *more: Any,
    pred: Any = None,
    majority: PathLike | None = None,
    verdicts: PathLike | Sequence[PathLike] | None = None,
    limit: int | None = None,
    **options: Unpack[EvaluateKeywords],
) -> Agreement:
    """Measure how far annotators agree, as span F1 on the documents that each pair shares.

    `annotators` is a mapping from names to inputs, a list of inputs, the first of several given as
    arguments, one export that names its annotators, or one folder with a subfolder for each.
    `pred` is a model's predictions, to score against each annotator. `majority` is a file to
    write the majority vote to. `verdicts` is the file of a `review` of the disagreements, and
    overrules the vote. `limit` is how many disagreements to show. The other options are those of
    `evaluate`, except the modes.
    """
    plan = Plan.of(Options.of(**options))
    check_limit(limit)
    if plan.refine is not None and pred is None:
        raise InputError(
            "--threshold, --validate and --rules apply to a model, and none is given",
            "Add --pred, or leave them out.",
        )
    annotators = [annotators, *more] if more else annotators
    named = (
        {UNNAMED: annotators}
        if is_one_input(annotators)
        else named_inputs(annotators, "annotators")
    )
    refuse_stdin_twice(*named.values(), pred)
    measure = WholeMeasure(plan, partial(Agreement, pred, limit), _read_annotators)
    agreement = run_measure(measure, None, named)
    with private_errors(plan.options):
        if verdicts is not None:
            votes = agreement._votes
            answers = read_verdicts(verdicts, plan.options.encoding)
            votes.settled = Disputes(votes).settled_by(answers)
            if majority is None:
                agreement.notices += [each for each in votes.settled.notices if each.count]
        if majority is not None:
            agreement._write_majority(majority)
    return agreement


class Agreement(ResultWithExamples):
    """The result of `agree`: F1 for all `pairs` of `annotators`, and for a `model` against them."""

    _title = "Agreement between annotators"
    _examples_in_print = 5

    def __init__(self, pred: Any, limit: int | None, batch: Batch, run: Run) -> None:
        plan, order = batch.plan, list(batch.systems)
        options = self._options = plan.options
        study, model = gather_study(batch.systems, options), None
        if pred is not None:
            model = (default_names([pred], "model")[0], load(pred, options.pred, "pred"))
        matches = {
            (a.name, b.name): Matches.between(a, b)
            for a, b in combinations(study.members, 2)
            if (a.covers & b.covers).any()
        }
        if not matches:
            raise InputError(
                "no two annotators have a document in common",
                "Documents are matched by id, or else by text. Check that those agree.",
            )
        shared = study.coverage > 1
        grouping = batch.units(study.documents.take(np.flatnonzero(shared))).grouping
        group_by = "none" if grouping.in_single_document else options.group_by
        unit_of = Units.of(group_by, study.documents).number
        self._study, self._votes, self._limit = study, Votes(study), limit
        self._averager = Averager(unit_of, len(np.unique(unit_of[shared])), options)
        self._matches = list(matches.values())
        against = model and match_model(study, model[1], options, plan.refine)
        batch.prepared += [each.sides for each in (*study.members, against) if each]
        *names, model_name = distinct(
            [*map(run.display.without_mentions, order), model[0] if model else ""]
        )
        shown = self._shown = dict(zip(order, names, strict=True))

        self.documents: int = int(shared.sum())
        self.mean: AgreementScore = self._averager.score(self._matches)
        described = describe_annotators(study.members, matches, self._averager)
        self.annotators: list[Annotator] = [
            replace(described[name], name=shown[name]) for name in order
        ]
        self.pairs: list[AnnotatorPair] = [
            AnnotatorPair.of(shown[a], shown[b], found, self._averager)
            for a, b in combinations(order, 2)
            if (found := matches.get((a, b)) or matches.get((b, a)))
        ]
        self.pairs_without_documents: list[tuple[str, str]] = [
            (shown[a], shown[b])
            for a, b in combinations(order, 2)
            if (a, b) not in matches and (b, a) not in matches
        ]
        self._model_alignments = {shown[n]: against.alignments[n] for n in order} if against else {}
        self.model: ModelStanding | None = None
        by_name = {shown[name]: notices for name, notices in study.notices_by_name().items()}
        notices = [*whose_notices(by_name), *study.notices, *self._cautions()]
        notices += grouping.notices(options.group_by)
        if against:
            found_by = against.by_annotator
            pairs = [
                AnnotatorPair.of(shown[n], model_name, found_by[n], self._averager) for n in order
            ]
            self.model = model_standing(pairs, [*found_by.values()], self._matches, self._averager)
            notices += whose_notices({model_name: against.notices})
        super().__init__(_sign(plan, study, against, grouping), notices, run.display)

    def __repr__(self) -> str:
        return f"<Agreement: mean F1 {self.mean_f1:.4f}, {len(self.annotators)} annotators>"

    @property
    def mean_f1(self) -> float:
        """The mean of the pairs' strict F1. `mean` has its interval, and the lenient figures."""
        return self.mean.f1

    @cached_property
    def by_label(self) -> dict[str, AgreementScore]:
        """Each label's mean over the pairs in which someone uses it."""
        return self._averager.by_label(self._matches)

    def disagreements(self, limit: int | None = None) -> list[Disagreement]:
        """The places where annotators differ, in reading order, each with everyone's version."""
        places = self._votes.disputes[:limit]
        return [self._votes.describe(rows, self._display, self._shown) for rows in places]

    def majority(self) -> Corpus:
        """All documents, with each span that more than half of its document's annotators marked.

        Where most marked a name but no version has a majority, the place is unannotated.
        """
        return self._votes.majority()

    def _write_majority(self, path: PathLike) -> None:
        """Write the majority in the format that the name implies, or else as span JSONL."""
        from spanwise.formats.writers.targets import suffix_of, target_named
        from spanwise.measures.convert.conversion import convert

        refuse_input(path, self._inputs)
        refuse_to_hide(self._options, "the majority's file")
        suffix = suffix_of(path)[1:]
        to = suffix if target_named(suffix) else "jsonl"
        try:
            self.notices += convert(self.majority(), path, to=to).notices
        except InputError as error:
            if to == "jsonl" or isinstance(error.__cause__, OSError):
                raise
            # The remedies of a format that cannot hold the spans are options of convert.
            remedy = "Write the majority to a .jsonl file, which holds everything."
            if self.majority().unannotated:
                remedy += " Or settle the open places with spanwise review --disagreements."
            raise InputError(error.cause, remedy, error.where) from error

    def _cautions(self) -> list[Notice]:
        """Notices of documents, pairs and labels that the agreement cannot cover."""
        alone = np.flatnonzero(self._study.coverage == 1)
        apart = [" and ".join(pair) for pair in self.pairs_without_documents]
        return [
            Notice(
                "one_annotator",
                len(alone),
                f"The agreement leaves out {how_many('document')} that only one annotator has.",
                "",
                self._study.documents.where(alone[0]) if len(alone) else "",
            ),
            Notice(
                "no_shared_documents",
                len(apart),
                f"The mean leaves out {how_many('pair', 'pairs')} with no document in common: "
                f"{listing(apart, 4)}.",
            ),
            *(
                Notice(
                    "label_never_used",
                    len(each.unused_labels),
                    f"{printable(each.name)} never uses {how_many('label')} that others "
                    f"use: {in_prose(each.unused_labels)}.",
                    "Check that all had the same guidelines, or use --labels or --label-map.",
                )
                for each in self.annotators
            ),
        ]

    def _content(self) -> dict[str, Any]:
        content = {
            **mean_content(self.mean),
            "documents": self.documents,
            "by_label": {label: mean_content(each) for label, each in self.by_label.items()},
            "annotators": self.annotators,
            "pairs": self.pairs,
            "pairs_without_documents": self.pairs_without_documents,
            "model": self.model,
            "majority": self._votes.counts(),
            "disagreement_count": len(self._votes.disputes),
            "disagreements": self.disagreements(self._limit),
            "resampling": resampling_content(self._averager.units, self._options),
        }
        figures: dict[str, Any] = plain(content)
        return figures

    def _page_blocks(self) -> list[Block]:
        return self._blocks_with(0, on_page=True)

    def _views(self) -> list[View]:
        members = {self._shown[each.name]: each for each in self._study.members}
        covers, display = np.array([each.covers for each in members.values()]), self._display
        return [
            render.pair_view(self.pairs, members, self._votes.sides, display),
            *render.vote_views(self._votes, [*members], covers, display),
            *([render.model_view(self._model_alignments, display)] if self.model else []),
        ]

    def _brief_blocks(self) -> list[Block]:
        examples = _EXAMPLES_ON_SCREEN if self._limit is None else self._limit
        has_pairs = len(self.pairs) <= _PAIRS_ON_SCREEN
        note = [] if has_pairs else [details_note("each pair's agreement")]
        return self._blocks_with(examples, has_pairs=has_pairs) + note

    def _blocks_with(
        self, examples: int, on_page: bool = False, has_pairs: bool = True
    ) -> list[Block]:
        confidence = self._options.confidence
        places = self.disagreements(examples)
        return [
            render.headline(self.mean, len(self.annotators), self.documents, confidence),
            *footnotes(few_units_note(self._averager.units, self._options)),
            *(render.pair_blocks(self.pairs, confidence, on_page) if has_pairs else ()),
            *render.label_blocks(self.by_label, self._votes.label_sizes(), self.model, confidence),
            *render.annotator_blocks(self.annotators, confidence),
            *render.model_blocks(self.model, self.mean, confidence, on_page),
            *render.disagreement_blocks(places, len(self._votes.disputes), self._votes.counts()),
        ]


def _sign(plan: Plan, study: Study, model: ModelMatches | None, grouping: Grouping) -> str:
    scheme, facts = (model.sides.schemes.pred, model.sides.facts) if model else (None, {})
    tallies = [
        Tally(
            unit=study.documents.unit,
            schemes=Schemes(each.sides.schemes.gold, scheme),
            facts={**each.sides.facts, **facts},
        )
        for each in study.members
    ]
    return shared_signature(plan, tallies, lenient="type", **grouping.facts(plan.options.group_by))


def _read_annotators(plan: Plan, _gold: None, inputs: Mapping[str, Any]) -> Batch:
    """Nobody is gold, so each annotator is one of the batch's systems."""
    reading, work = plan.options.gold, dict[str, Corpus]()
    for name, given in inputs.items():
        with errors_about(name):
            work |= (
                load_annotators(given, reading) if name == UNNAMED else {name: load(given, reading)}
            )
    if len(work) < 2:
        raise InputError(
            f"there is only one annotator ({listing(work)})", "Give the work of at least two."
        )
    return Batch(plan, Corpus(np.arange(0), Spans.empty()), work)
