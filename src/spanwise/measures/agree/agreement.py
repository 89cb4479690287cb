"""`agree`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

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
from spanwise.examples.table import View
from spanwise.formats.load import load, load_annotators, refuse_stdin_twice
from spanwise.measures.agree import blocks as render
from spanwise.measures.agree import figures
from spanwise.measures.agree.figures import (
    AgreementScore,
    Annotator,
    AnnotatorPair,
    Matches,
    ModelStanding,
)
from spanwise.measures.agree.study import Model, Study, align_model, gather_study
from spanwise.measures.agree.votes import Disagreement, Votes
from spanwise.prepare.sides import Schemes
from spanwise.render.blocks import Block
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
from spanwise.run.result import Result
from spanwise.run.runner import run_measure
from spanwise.run.trials import can_be_read_again, offering, offering_shared_flags
from spanwise.stats.intervals import resampling_content
from spanwise.stats.significance import is_significant
from spanwise.stats.units import Grouping, Units
from spanwise.verdicts.reading import read_verdicts

_EXAMPLES_ON_SCREEN, _EXAMPLES_IN_PRINT, _PAIRS_ON_SCREEN = 2, 5, 6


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
    is_one = is_one_input(annotators)
    named = {UNNAMED: annotators} if is_one else named_inputs(annotators, "annotators")
    refuse_stdin_twice(*named.values(), pred)
    measure = WholeMeasure(plan, partial(Agreement, pred, limit), _read_annotators)
    agreement = run_measure(measure, None, named)
    with private_errors(plan.options):
        if verdicts is not None:
            agreement._votes.settle(read_verdicts(verdicts, plan.options.encoding))
            if majority is None:
                agreement.notices += [each for each in agreement._votes.kept.notices if each.count]
        if majority is not None:
            agreement._write_majority(majority)
    return agreement


class Agreement(Result):
    """The result of `agree`: F1 for all `pairs` of `annotators`, and for a `model` against them."""

    _title = "Agreement between annotators"

    def __init__(self, pred: Any, limit: int | None, batch: Batch, run: Run) -> None:
        options, confidence = batch.plan.options, batch.plan.options.confidence
        study, model = gather_study(batch.systems, options), None
        if pred is not None:
            model = align_model(study, _read_model(pred, options), options, batch.plan.refine)
        # Names can be masked only once all entities are known.
        batch.prepared += [each.sides for each in (*study.members, model) if each]
        given = map(run.display.without_mentions, batch.systems)
        *names, model_name = distinct([*given, default_names([pred], "model")[0]])
        shown = dict(zip(batch.systems, names, strict=True))
        study = replace(study, members=[replace(x, name=shown[x.name]) for x in study.members])

        shared = np.flatnonzero(study.coverage > 1)
        if not len(shared):
            raise InputError(
                "no two annotators have a document in common",
                "Documents are matched by id, or else by text. Check that those agree.",
            )
        grouping = batch.units(study.documents.take(shared)).grouping
        group_by = "none" if grouping.in_single_document else options.group_by
        unit_of = Units.of(group_by, study.documents).number
        self._votes, self._limit, self._units = Votes(study), limit, len(np.unique(unit_of[shared]))
        # A test needs so many units that their all pointing one way would be more than chance.
        can_test = is_significant(2.0 ** (1 - self._units), confidence)
        matches = self._matches = {
            frozenset((a.name, b.name)): Matches.of(study.alignment(a, b), unit_of, common)
            for a, b in combinations(study.members, 2)
            if len(common := np.flatnonzero(a.covers & b.covers))
        }

        self.documents: int = len(shared)
        self.mean: AgreementScore = figures.mean_score(matches.values(), confidence)
        annotators = figures.describe_annotators(study.members, matches, confidence, can_test)
        self.annotators: list[Annotator] = sorted(annotators, key=lambda x: names.index(x.name))
        self.pairs: list[AnnotatorPair] = []
        self.pairs_without_documents: list[tuple[str, str]] = []
        for pair in combinations(names, 2):
            if found := matches.get(frozenset(pair)):
                self.pairs.append(AnnotatorPair.of(*pair, found, confidence))
            else:
                self.pairs_without_documents.append(pair)
        self.model: ModelStanding | None = None
        notices = [*self._cautions(), *grouping.notices(options.group_by)]
        if model:
            against = dict(zip((x.name for x in study.members), model.against, strict=True))
            self._model_alignments, pairs = {}, []
            for name in names:
                alignment, docs = against[name]
                self._model_alignments[name] = alignment
                found = Matches.of(alignment, unit_of[docs], np.arange(len(docs)))
                pairs.append(AnnotatorPair.of(name, model_name, found, confidence))
            self.model = figures.model_standing(pairs, matches.values(), confidence, can_test)
            notices += whose_notices({model_name: model.notices})
        super().__init__(_sign(batch.plan, study, model, grouping), notices, run.display)

    def __repr__(self) -> str:
        return f"<Agreement: mean F1 {self.mean_f1:.4f}, {len(self.annotators)} annotators>"

    @property
    def mean_f1(self) -> float:
        """The mean of the pairs' strict F1. `mean` has its interval, and the lenient figures."""
        return self.mean.f1

    @cached_property
    def by_label(self) -> dict[str, AgreementScore]:
        """Each label's mean over the pairs in which someone uses it."""
        return figures.means_by_label(self._matches.values(), self._display.options.confidence)

    def disagreements(self, limit: int | None = None) -> list[Disagreement]:
        """The places where annotators differ, in reading order, each with everyone's version."""
        return [self._votes.describe(rows, self._display) for rows in self._votes.disputes[:limit]]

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
        refuse_to_hide(self._display.options, "the majority's file")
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
        """Notices of each one's work, and of what the agreement cannot cover."""
        study, apart = self._votes.study, [" and ".join(x) for x in self.pairs_without_documents]
        own = {x.name: [n.worded_for("annotators") for n in x.sides.notices] for x in study.members}
        alone = f"The agreement leaves out {how_many('document')} that only one annotator has."
        return [
            *whose_notices(own),
            *study.notices,
            Notice.of_rows("one_annotator", alone, study.documents.where, study.coverage == 1),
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
            **figures.mean_content(self.mean),
            "documents": self.documents,
            "by_label": {label: figures.mean_content(x) for label, x in self.by_label.items()},
            "annotators": self.annotators,
            "pairs": self.pairs,
            "pairs_without_documents": self.pairs_without_documents,
            "model": self.model,
            "majority": self._votes.counts(),
            "disagreement_count": len(self._votes.disputes),
            "disagreements": self.disagreements(self._limit),
            "resampling": resampling_content(self._units, self._display.options),
        }
        return plain(content)

    def _blocks(self) -> list[Block]:
        return self._tables(_EXAMPLES_IN_PRINT if self._limit is None else self._limit)

    def _page_blocks(self) -> list[Block]:
        return self._tables(0, on_page=True)

    def _brief_blocks(self) -> list[Block]:
        examples = _EXAMPLES_ON_SCREEN if self._limit is None else self._limit
        if len(self.pairs) <= _PAIRS_ON_SCREEN:
            return self._tables(examples)
        return [*self._tables(examples, has_pairs=False), details_note("each pair's agreement")]

    def _tables(self, examples: int, on_page: bool = False, has_pairs: bool = True) -> list[Block]:
        """The headline, then pairs, labels, annotators, any model, and some disagreements."""
        options, confidence = self._display.options, self._display.options.confidence
        return [
            render.headline(self.mean, len(self.annotators), self.documents, confidence),
            *footnotes(few_units_note(self._units, options)),
            *(render.pair_blocks(self.pairs, confidence, on_page) if has_pairs else ()),
            *render.label_blocks(self.by_label, self._votes, self.model, confidence),
            *render.annotator_blocks(self.annotators, confidence),
            *(render.model_blocks(self.model, self.mean, confidence) if self.model else ()),
            *render.disagreement_blocks(self._votes, self.disagreements(examples)),
        ]

    def _views(self) -> list[View]:
        return [
            render.pair_view(self.pairs, self._votes, self._display),
            render.vote_view(self._votes, self._display),
            *([render.model_view(self._model_alignments, self._display)] if self.model else []),
        ]


def _sign(plan: Plan, study: Study, model: Model | None, grouping: Grouping) -> str:
    """The signature, with how each annotator and the model were read."""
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
    """Read everyone's work. Nobody is gold, so each annotator is one of the batch's systems."""

    def read(name: str, options: Options) -> dict[str, Corpus]:
        with errors_about(name):
            if name == UNNAMED:
                return load_annotators(inputs[name], options.gold)
            return {name: load(inputs[name], options.gold)}

    def attempt(name: str, options: Options) -> list[Corpus]:
        # A flag that mends one input is offered only if the others can be read with it too.
        everyone = {each: read(each, options) for each in inputs}
        return [*everyone[name].values()][:1]

    work: dict[str, Corpus] = {}
    for name in inputs:
        with offering_shared_flags(partial(attempt, name), plan.options, *inputs.values()):
            work |= read(name, plan.options)
    if len(work) < 2:
        raise InputError(
            f"there is only one annotator ({listing(work)})", "Give the work of at least two."
        )
    return Batch(plan, Corpus(np.arange(0), Spans.empty()), work)


def _read_model(pred: Any, options: Options) -> Corpus:
    """Read the model's predictions. A refusal offers the flags with which they can be read."""

    def attempt(tried: Options) -> list[Corpus]:
        return [load(pred, tried.pred, "pred")]

    with offering(attempt, options, partial(can_be_read_again, pred)):
        return attempt(options)[0]
