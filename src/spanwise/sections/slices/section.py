"""The section of slices: its tables, and the slices of a page's examples."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.scores import Interval, Score
from spanwise.align.table import Alignment
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.examples.values import Values
from spanwise.formats.load import load
from spanwise.prepare.steps import alone
from spanwise.render.blocks import (
    Block,
    Heading,
    Range,
    Row,
    Style,
    Styled,
    Table,
    Text,
    interval_cell,
)
from spanwise.render.figures import percent
from spanwise.render.links import ScoreLinks, change_cell, counts_examples, slice_name
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import Batch
from spanwise.sections.section import Scores, Section, SectionRequest
from spanwise.sections.slices.means import SliceMean, mean_blocks
from spanwise.sections.slices.slicers import (
    AMBIGUITY,
    TRAINING,
    Slicer,
    slicers_of,
    training_slicers,
)
from spanwise.sections.slices.tally import SliceScore, SliceTally, slice_codes
from spanwise.stats.intervals import FEW_ENTITIES

_MOST_ROWS = 30
_MOST_CALLED_OUT = 3
_TRAINING_NAMES = {
    "seen": "seen in training",
    "seen_other_label": "seen under another label",
    "unseen": "unseen",
    "several_labels": "of all these, labelled in several ways in gold",
}

Slices = Mapping[str, SliceScore]


@dataclass(frozen=True)
class Slicing(SectionRequest):
    """Asks for the headline score in each slice of the documents or spans."""

    slicers: Sequence[Slicer]
    notices: Sequence[Notice] = ()

    @classmethod
    def of(cls, by: Any, train: Any, options: Options) -> Slicing:
        """From `--by`, and with the two slicers that the data of `--train` gives."""
        slicers = slicers_of(by)
        if train is None:
            return cls(slicers)
        with private_errors(options):
            corpus = alone(load(train, options.gold), options)
        added = training_slicers(corpus)
        if clash := {each.name for each in added} & {each.name for each in slicers}:
            name = clash.pop()
            raise InputError(f"--by {name} clashes with --train", f"Write --by meta.{name}.")
        hide = Display.of(options, corpus).message
        notices = [
            replace(each.about("Training data"), code=f"train_{each.code}").with_messages(hide)
            for each in corpus.notices
        ]
        return cls(slicers + added, notices)

    def collect(self, batch: Batch) -> dict[str, SliceTally]:
        scored = (
            batch.alignment,
            batch.alignment_units,
            batch.plan.modes[0].by_row,
            batch.plan.options,
        )
        return {slicer.name: SliceTally.of(slicer, *scored)[0] for slicer in self.slicers}

    def amend(self, state: Mapping[str, SliceTally], scores: Scores) -> Scores:
        mode, options = scores.plan.modes[0].by_row, scores.plan.options
        how = mode, scores.modes[mode.name], options, scores.has_intervals, scores.display
        slices = {each.name: state[each.name].scores(each, *how) for each in self.slicers}
        means = {
            each.name: slice_mean(each, state[each.name], slices[each.name], options.confidence)
            for each in self.slicers
            if each.of_documents
        }
        return replace(scores, slices=slices, slice_means=means)

    def section(self, state: Mapping[str, SliceTally], scores: Scores) -> Section:
        on_page = partial(self._of_examples, scores)
        means = {"slice_means": scores.slice_means} if scores.slice_means else {}
        return Section({"slices": scores.slices, **means}, partial(_blocks, scores), slices=on_page)

    def _of_examples(self, scores: Scores) -> list[Any]:
        """For the slices that have a row, which each example and each document is in."""
        shown = {name: _most_telling(each) for name, each in scores.slices.items()}
        how = scores.plan.options, scores.display, shown, scores.is_sample
        return [sliced(self.slicers, scores.alignment(), *how)]


def slice_mean(slicer: Slicer, tally: SliceTally, scores: Slices, confidence: float) -> SliceMean:
    """The mean F1 of the `scores` that the tally gave."""
    intervals = partial(tally.f1_intervals, tally.names(slicer))
    figures = {name: score.f1 for name, score in scores.items()}
    return SliceMean.of(figures, intervals, confidence, tally.overlap)


def _blocks(own: Scores) -> list[Block]:
    """A table for each way of slicing. The two that need training data share one."""
    slices, rule, options = own.slices, own.plan.modes[0].by_row, own.plan.options
    total, confidence, beta = own.modes[rule.name], options.confidence, options.beta
    blocks: list[Block] = []
    has_training = AMBIGUITY in slices and TRAINING in slices
    for name, scores in slices.items():
        if has_training and name == TRAINING:
            several = {"several_labels": slices[AMBIGUITY]["several_labels"]}
            blocks += _training({**scores, **several}, rule, confidence)
        elif not (has_training and name == AMBIGUITY):
            blocks += _table(name, scores, rule, total, confidence, beta)
        if name in own.slice_means:
            link = ScoreLinks(rule.name).lowering("f1")
            blocks += mean_blocks(own.slice_means[name], confidence, link)
    return blocks


def _most_telling(scores: Slices) -> set[str]:
    by_need = sorted(scores, key=lambda value: (not scores[value].weak, -scores[value].gold))
    return set(by_need[:_MOST_ROWS])


def _table(
    name: str, scores: Slices, mode: Mode, total: Score, confidence: float, beta: float | None
) -> list[Block]:
    kept = _most_telling(scores)
    shown = {value: score for value, score in scores.items() if value in kept}
    rows: list[Row] = []
    for value, score in shown.items():
        links, documents = ScoreLinks(mode.name, slice=slice_name(name, value)), score.documents
        gold, predicted = links.sizes(score, counts_examples(mode))
        rows.append(
            {
                "Slice": flagged(value, score.gold),
                **links.cells(score, confidence, beta),
                "Gold": gold,
                "Predicted": predicted,
                "Documents": None if documents is None else links.documents.count(documents),
                "F1 and its interval": _range(score.f1, score.interval, score),
            }
        )
    blocks: list[Block] = [Heading(f"By {name} ({mode.name})"), Table.of(rows)]
    worst = _call_out(name, scores, mode.name, total)
    notes: list[Text] = [worst] if worst else []
    if len(shown) < len(scores):
        notes.append(f"{len(scores) - len(shown):,} smaller slices are left out; JSON has all.")
    notes += few_note(score.gold for score in shown.values())
    return blocks + footnotes(notes)


def _call_out(name: str, scores: Slices, mode: str, total: Score) -> list[str | Styled]:
    """The weak slices. Failing those, the lowest, with one large enough to judge preferred."""
    below = [value for value, score in scores.items() if score.gold and score.f1 < total.f1]
    below.sort(key=lambda value: (scores[value].gold < FEW_ENTITIES, scores[value].f1))
    weak = [value for value in below if scores[value].weak][:_MOST_CALLED_OUT]
    style: Style = "bad" if weak else ""
    listed: list[str | Styled] = []
    for value in weak or below[:1]:
        link = ScoreLinks(mode, slice=slice_name(name, value)).lowering("f1")
        listed += [Styled(f"{'; ' * bool(listed)}{value} (F1 ", style)]
        listed += [link.on(Styled(percent(scores[value].f1), style)), Styled(")", style)]
    if weak:
        lead = Styled(f"Worst, and clearly below the overall {percent(total.f1)}: ", style)
        return [*ScoreLinks(mode).lowering("f1").within(lead), *listed, Styled(".", style)]
    if not below:
        return []
    worst, caveat = scores[below[0]], ", but within chance of the overall score"
    if worst.gold < FEW_ENTITIES:
        caveat = ", but too small to judge"
    elif worst.interval is None or math.isnan(worst.interval[1]):
        caveat = ""
    return ["Worst: ", *listed, f"{caveat}."]


def _range(value: float, interval: Interval | None, score: Score) -> Range | None:
    return Range(value, interval) if interval and score.gold else None


def _training(scores: Slices, mode: Mode, confidence: float) -> list[Block]:
    """Recall on the entities that the training data has, and on those that it lacks."""
    rows: list[Row] = []
    for name, score in scores.items():
        slicer = AMBIGUITY if name == "several_labels" else TRAINING
        links = ScoreLinks(mode.name, slice=slice_name(slicer, name))
        rows.append(
            {
                "Entities": flagged(_TRAINING_NAMES[name], score.gold or FEW_ENTITIES),
                "Gold": links.sizes(score, counts_examples(mode))[0],
                "Recall": links.lowering("recall").on(percent(score.recall), "strong"),
                "Change": None if score.change is None else change_cell(score, "recall"),
                **interval_cell(score.recall_interval, confidence),
                "Recall and its interval": _range(score.recall, score.recall_interval, score),
            }
        )
    notes = few_note(score.gold for score in scores.values() if score.gold)
    if not scores["seen"].gold:
        notes.insert(0, "No gold entity occurs in the training data under its label.")
    return [Heading(f"Against the training data ({mode.name})"), Table.of(rows), *footnotes(notes)]


def sliced(
    slicers: Sequence[Slicer],
    alignment: Alignment,
    options: Options,
    display: Display,
    shown: Mapping[str, Collection[str]],
    is_sample: bool = False,
) -> tuple[list[tuple[Values, Values]], list[Values]]:
    """For each slicer those of each row's two spans, and for some those of each document.

    Only the slices that are `shown` are told apart. Of a sample, those are left out whose names
    depend on the other documents.
    """
    of_rows, of_documents = [], []
    for slicer in slicers:
        if is_sample and (slicer.needs_whole_corpus or (options.hides_text and slicer.is_field)):
            continue
        codes = slice_codes(slicer, alignment, options, display)
        names = [slice_name(slicer.name, name) for name in codes.names]
        own = shown.get(slicer.name, ())
        kept = np.array([at if name in own else -1 for at, name in enumerate(codes.names)] + [-1])
        of_rows.append(
            (Values.of(names, kept[codes.gold]), Values.of(names, kept[codes.predicted]))
        )
        if codes.documents is not None:
            of_documents.append(Values.of(names, kept[codes.documents]))
    return of_rows, of_documents
