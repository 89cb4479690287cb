"""The section of slices: its tables, and the slices of a page's examples."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.scores import Score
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
    Styled,
    Table,
    Text,
    interval_cell,
    sentence,
    separated,
)
from spanwise.render.figures import percent
from spanwise.render.links import ScoreLinks, change_cell, counts_examples, slice_name
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import Batch
from spanwise.sections.section import Scores, Section
from spanwise.sections.slices.means import SliceMean, mean_blocks
from spanwise.sections.slices.slicers import Slicer, slicers_of, training_slicers
from spanwise.sections.slices.tally import (
    SliceScore,
    SliceTally,
    shown_names,
    slice_codes,
    with_weakness,
)
from spanwise.stats.influence import F1, intervals_of
from spanwise.stats.intervals import FEW_ENTITIES, with_intervals

_MOST_ROWS = 30
_MOST_CALLED_OUT = 3
_TRAINING_NAMES = {
    "seen": "seen in training",
    "seen_other_label": "seen under another label",
    "one_label": "one label in gold",
    "several_labels": "several labels in gold",
}

Slices = Mapping[str, SliceScore]


@dataclass(frozen=True)
class Slicing(Section):
    """The headline score in each slice of the documents or spans."""

    slicers: Sequence[Slicer]
    of_training: Sequence[Notice] = ()
    name = "slices"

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
        units, mode, options = batch.alignment_units, batch.plan.modes[0].by_row, batch.plan.options
        return {
            slicer.name: SliceTally.of(slicer, batch.alignment, units, mode, options)[0]
            for slicer in self.slicers
        }

    def amend(self, scores: Scores) -> Scores:
        tallies = scores.collected[self.name]
        slices, means = {}, {}
        for slicer in self.slicers:
            slices[slicer.name], mean = _scored(slicer, tallies[slicer.name], scores)
            if mean is not None:
                means[slicer.name] = mean
        return replace(scores, slices=slices, slice_means=means)

    def figures(self, scores: Scores) -> dict[str, Any]:
        means = {"slice_means": scores.slice_means} if scores.slice_means else {}
        return {"slices": scores.slices, **means}

    def notices(self, scores: Scores) -> Sequence[Notice]:
        return self.of_training

    def blocks(self, scores: Scores, on_page: bool) -> list[Block]:
        return [block for slicer in self.slicers for block in _table(slicer, scores)]


def _scored(
    slicer: Slicer, tally: SliceTally, scores: Scores
) -> tuple[dict[str, SliceScore], SliceMean | None]:
    """Each slice's score under the name that may be shown, and for documents the mean of those."""
    mode, options, names = scores.plan.modes[0].by_row, scores.plan.options, tally.names(slicer)
    moments, units = tally.moments.of_names(names), tally.units_of(names)
    own = [*tally.scores(slicer, mode, options.beta).values()]
    if scores.has_intervals:
        own = with_intervals(own, moments, units, options.confidence)
        own = [with_weakness(each, scores.modes[mode.name]) for each in own]
    slices = dict(zip(shown_names(names, slicer, scores.display).values(), own, strict=True))
    if not slicer.of_documents:
        return slices, None
    intervals = partial(intervals_of, moments, units, F1)
    f1 = {name: score.f1 for name, score in slices.items()}
    return slices, SliceMean.of(f1, intervals, options.confidence, tally.overlap)


def _are_documents(slices: Slices) -> bool:
    """Whether each slice is a single document, as under `--by id`."""
    return all(score.documents == 1 for score in slices.values())


def slices_with_rows(slices: Slices) -> list[str]:
    """The slices that get a row: the worst documents in turn, or else the weak and the largest."""
    if _are_documents(slices):
        f1 = {name: math.inf if math.isnan(x.f1) else x.f1 for name, x in slices.items()}
        return sorted(slices, key=lambda name: (f1[name], -slices[name].gold))[:_MOST_ROWS]
    by_need = sorted(slices, key=lambda name: (not slices[name].weak, -slices[name].gold))
    kept = set(by_need[:_MOST_ROWS])
    return [name for name in slices if name in kept]


def _table(slicer: Slicer, scores: Scores) -> list[Block]:
    """One slicer's table and its notes. Those of `--train` split recall, and the others F1."""
    slices, mode = scores.slices[slicer.name], scores.plan.modes[0].by_row
    confidence, shown = scores.plan.options.confidence, slices_with_rows(slices)
    rows: list[Row] = []
    for name in shown:
        score, links = slices[name], ScoreLinks(mode.name, slice=slice_name(slicer.name, name))
        gold, predicted = links.sizes(score, counts_examples(mode))
        if slicer.splits_recall:
            cells: Row = {
                "Gold": gold,
                "Recall": links.lowering("recall").on(percent(score.recall), "strong"),
                "Change": None if score.change is None else change_cell(score, "recall"),
                **interval_cell(score.recall_interval, confidence),
                "Recall and its interval": Range(score.recall, score.recall_interval),
            }
        else:
            cells = {
                **scores.cells(score, links),
                "Gold": gold,
                "Predicted": predicted,
                "Documents": links.documents.count(score.documents) if score.documents else None,
            }
        title = _TRAINING_NAMES.get(name, name) if slicer.splits_recall else name
        rows.append({"Slice": flagged(title, score.gold), **cells})
    notes: list[Text] = []
    if not slicer.splits_recall:
        notes += _worst(slicer.name, slices, mode.name, scores.modes[mode.name])
    elif "seen" in slices and not slices["seen"].gold:
        notes.append("No gold entity occurs in the training data under its label.")
    if left_out := len(slices) - len(shown):
        which = "better documents" if _are_documents(slices) else "smaller slices"
        notes.append(f"{left_out:,} {which} are left out; JSON has all.")
    notes += few_note(slices[name].gold for name in shown)
    blocks = [Heading(f"By {slicer.name} ({mode.name})"), Table.of(rows), *footnotes(notes)]
    if mean := scores.slice_means.get(slicer.name):
        blocks += mean_blocks(mean, confidence, ScoreLinks(mode.name).lowering("f1"))
    return blocks


def _worst(slicer: str, slices: Slices, mode: str, total: Score) -> list[Text]:
    """A note of the weak slices. Failing those, of the lowest that is below the total, if any is.

    One that is large enough to judge is preferred.
    """
    below = [name for name, score in slices.items() if score.gold and score.f1 < total.f1]
    below.sort(key=lambda name: (slices[name].gold < FEW_ENTITIES, slices[name].f1))
    if not below:
        return []
    weak, worst = [name for name in below if slices[name].weak], slices[below[0]]
    lead, caveat = Styled("Worst: "), ""
    if weak:
        lead = Styled(f"Worst, and clearly below the overall {percent(total.f1)}: ", "bad")
    elif worst.gold < FEW_ENTITIES:
        caveat = ", but too small to judge"
    elif worst.interval and not math.isnan(worst.interval[1]):
        caveat = ", but within chance of the overall score"
    listed = []
    for name in weak[:_MOST_CALLED_OUT] or below[:1]:
        link = ScoreLinks(mode, slice=slice_name(slicer, name)).lowering("f1")
        listed.append(sentence("{} (F1 {})", name, link.on(percent(slices[name].f1))))
    return [[*ScoreLinks(mode).lowering("f1").within(lead), *separated("; ", listed), f"{caveat}."]]


def sliced(
    slicers: Sequence[Slicer],
    alignment: Alignment,
    options: Options,
    display: Display,
    shown: Mapping[str, Collection[str]],
    is_sample: bool = False,
) -> tuple[list[tuple[Values, Values]], list[Values]]:
    """Find the slices of an alignment's rows and documents, for a page's filters.

    The first list has, for each slicer, the slices of each row's gold span and prediction. The
    second has each document's slice, for the slicers of documents. Only the slices that are `shown`
    are told apart. A sample leaves out the slicers whose names depend on the other documents.
    """
    of_rows, of_documents = [], []
    for slicer in slicers:
        if is_sample and (slicer.needs_whole_corpus or (options.hides_text and slicer.is_field)):
            continue
        codes = slice_codes(slicer, alignment, options, display)
        names = [slice_name(slicer.name, name) for name in codes.names]
        has_row = shown.get(slicer.name, ())
        kept = np.array([at if x in has_row else -1 for at, x in enumerate(codes.names)] + [-1])
        of_rows.append(
            (Values.of(names, kept[codes.gold]), Values.of(names, kept[codes.predicted]))
        )
        if codes.documents is not None:
            of_documents.append(Values.of(names, kept[codes.documents]))
    return of_rows, of_documents
