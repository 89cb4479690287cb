"""Tables of slices."""

from __future__ import annotations

import math
from collections.abc import Mapping

from spanwise.align.modes import Mode
from spanwise.align.scores import Interval, Score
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
from spanwise.sections.slices.slicers import AMBIGUITY, TRAINING
from spanwise.sections.slices.tally import SliceScore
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


def slice_blocks(
    slices: Mapping[str, Slices], rule: Mode, total: Score, confidence: float, beta: float | None
) -> list[Block]:
    """A table for each way of slicing. The two that need training data share one."""
    blocks: list[Block] = []
    has_training = AMBIGUITY in slices and TRAINING in slices
    for name, scores in slices.items():
        if has_training and name == TRAINING:
            several = {"several_labels": slices[AMBIGUITY]["several_labels"]}
            blocks += _training({**scores, **several}, rule, confidence)
        elif not (has_training and name == AMBIGUITY):
            blocks += _table(name, scores, rule, total, confidence, beta)
    return blocks


def shown_slices(slices: Mapping[str, Slices]) -> dict[str, set[str]]:
    """By slicer, those that have a row."""
    return {name: _most_telling(scores) for name, scores in slices.items()}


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
