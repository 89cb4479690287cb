"""The section of judged scores: its tables, and the judged pairs as views for a page."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from spanwise.align.modes import STRICT
from spanwise.align.scores import Score
from spanwise.align.table import NONE, OUTCOMES, Alignment
from spanwise.core.arrays import Objects, bounds_of, places_in
from spanwise.core.notices import Notice
from spanwise.examples.passages import Layer, Note, Passages, pair_layers
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.render.blocks import Block, Caption, Heading, Paragraph, Styled, Table, Text, sentence
from spanwise.render.figures import between, counted, level, percent
from spanwise.render.links import Link, ScoreLinks
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display
from spanwise.run.measure import Batch
from spanwise.sections.judged.estimate import (
    NO_ENTITY,
    NOT_FOUND,
    Judged,
    Judgement,
    Rulings,
    judge,
)
from spanwise.sections.section import Scores, Section
from spanwise.verdicts.corrections import FAVOURS_MODELS, Corrected
from spanwise.verdicts.verdicts import Verdicts

_FIGURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}

VERDICTS, CORRECTIONS, CORRECTED = Link("verdicts"), Link("corrections"), "corrected"
_DECIDED = VERDICTS.where(ruling=("overturned", "upheld"))

_RULINGS = {
    "overturned": "Overturned",
    "upheld": "Upheld",
    "unsure": "Unsure",
    "open": "Not judged",
}


@dataclass(frozen=True)
class Judging(Section):
    """The scores that verdicts give. One may be on any pair, so all are read at once."""

    verdicts: Verdicts
    name = "judged"
    streams = False

    def collect(self, batch: Batch) -> Judgement:
        display = Display(batch.plan.options, batch.marked_strings)
        return judge(self.verdicts, batch.gold, batch.alignment, batch.alignment_units, display)

    def amend(self, scores: Scores) -> Scores:
        scores.require_spans("scoring with verdicts")
        return scores

    def figures(self, scores: Scores) -> dict[str, Judged]:
        return {"judged": scores.collected[self.name].judged}

    def notices(self, scores: Scores) -> list[Notice]:
        return [*scores.collected[self.name].notices]

    def blocks(self, scores: Scores, on_page: bool) -> list[Block]:
        judged, strict = scores.collected[self.name].judged, scores.modes["strict"]
        progress = counted(judged.items, "item")
        if judged.judged < judged.items:
            progress = f"{judged.judged:,} of {progress}"
        heading = Heading(f"Judged, from {progress}")
        if judged.corrected is not None:
            return [heading, *_corrected_blocks(judged.corrected, strict)]
        estimate = _estimate_blocks(judged, strict, scores.plan.options.confidence)
        return [heading, *estimate, *_near_miss_blocks(judged)]

    def views(self, scores: Scores) -> list[View]:
        """The judged pairs of a sample, or else gold's corrections and the errors that remain."""
        judgement, display = scores.collected[self.name], scores.display
        if judgement.corrected is not None:
            corrected, realigned = judgement.corrected
            return _corrected_views(judgement.alignment, corrected, realigned, display)
        examples = _judged_pairs(judgement.alignment, judgement.rulings)
        with_verdict = ["overturned", "upheld", "unsure"]
        return [
            View(VERDICTS.view, "Verdicts", [examples], display, with_verdict, "verdict", share=0.3)
        ]


def _near_miss_name(cause: str) -> str:
    return OUTCOME_NAMES.get(cause, cause.replace("_", " "))


def _lowering(figure: str) -> Link:
    """The link to the judged pairs that lower "precision", "recall" or "f1"."""
    return _DECIDED.where(lowers="F1" if figure == "f1" else figure)


def _strict_cell(score: Score, figure: str) -> Text:
    """A strict figure, with its link to the errors that lower it."""
    return ScoreLinks("strict").lowering(figure).on(percent(getattr(score, figure)))


def _corrected_blocks(after: Mapping[str, float], strict: Score) -> list[Block]:
    """The strict scores before and after the corrections of gold."""
    links, changes = ScoreLinks("strict", view=CORRECTED), after["changes"]
    rows = [
        [title, _strict_cell(strict, name), links.lowering(name).on(percent(after[name]))]
        for name, title in _FIGURES.items()
    ]
    remark = sentence(
        "Suspects are no random sample, so these verdicts give no estimate. They correct gold in "
        "{}. {}",
        CORRECTIONS.count(changes, counted(changes, "place")),
        Styled(FAVOURS_MODELS, "warn"),
    )
    return [Table(["", "Strict", "On corrected gold"], rows), Paragraph(remark)]


def _estimate_blocks(judged: Judged, strict: Score, confidence: float) -> list[Block]:
    """The judged scores beside the strict ones, and what the verdicts made of each outcome."""
    intervals = (judged.precision_interval, judged.recall_interval, judged.interval)
    rows = [
        [
            title,
            _strict_cell(strict, name),
            _lowering(name).on(Styled(percent(getattr(judged, name)), "strong")),
            Styled(between(interval), "dim"),
        ]
        for (name, title), interval in zip(_FIGURES.items(), intervals, strict=True)
    ]
    outcomes: list[list[Text]] = [
        [
            OUTCOME_NAMES[name],
            VERDICTS.where(outcome=name).count(counts["pairs"]),
            _DECIDED.where(outcome=name).count(counts["judged"]),
            VERDICTS.where(outcome=name, ruling="overturned").count(counts["overturned"]),
        ]
        for name, counts in judged.outcomes.items()
    ]
    caveat = (
        "The intervals allow for other documents and other items. Entities that both gold and "
        "the predictions missed cannot be seen, so true recall may be lower."
    )
    return [
        Table(["", "Strict", "Judged", f"{level(confidence)} interval"], rows),
        Paragraph(Styled(caveat, "dim")),
        Table(["Outcome", "Pairs", "Judged", "Overturned"], outcomes),
    ]


def precision_blocks(judged: Judged, predictions: int, confidence: float) -> list[Block]:
    """Show the judged precision, which is all that can be said of predictions without gold."""
    figure = Styled(f"Judged precision {percent(judged.precision)}", "strong")
    every = VERDICTS.where(has="prediction").count(predictions, counted(predictions, "prediction"))
    headline = sentence(
        "{} ({} interval {}), from {} of {}.",
        _lowering("precision").within(figure),
        level(confidence),
        between(judged.precision_interval),
        _DECIDED.count(judged.judged),
        every,
    )
    remark = "There is no gold, so missed entities cannot be seen, and there is no recall or F1."
    return [Paragraph(headline), Paragraph(Styled(remark, "dim"))]


def _near_miss_blocks(judged: Judged) -> list[Block]:
    """How many near misses the judge accepted, by cause."""
    by_cause = judged.near_misses
    if not by_cause:
        return []
    rows: list[list[Text]] = []
    for cause in sorted(by_cause, key=lambda cause: -by_cause[cause]["judged"]):
        counts, of_cause = by_cause[cause], _DECIDED.where(near=cause)
        rows.append(
            [
                _near_miss_name(cause),
                of_cause.count(counts["judged"]),
                of_cause.where(ruling="overturned").count(counts["accepted"]),
                of_cause.where(verdict="both").count(counts["either"]),
            ]
        )
    of_all = _DECIDED.where(near=[*by_cause])
    summary = sentence(
        "Near misses accepted: {} of {} judged.",
        of_all.where(ruling="overturned").count(sum(x["accepted"] for x in by_cause.values())),
        of_all.count(sum(counts["judged"] for counts in by_cause.values())),
    )
    return [Caption(summary), Table(["Cause", "Judged", "Accepted", "Either would do"], rows)]


def _judged_pairs(alignment: Alignment, rulings: Rulings) -> Examples:
    """Make every pair into an example for the page, with what its verdict made of it."""
    choice, fate, is_overturned, near_miss = rulings
    # The first condition that holds, in the order of `_RULINGS`.
    ruling = np.select([is_overturned, fate != NONE, choice == "unsure"], [0, 1, 2], default=3)

    def values(column: Objects) -> Values:
        """A column of strings as a facet's values. An empty string is no value."""
        names = [name for name in dict.fromkeys(column) if name]
        return Values.of(names, places_in(names, column.tolist()))

    def describe(row: int) -> Note:
        outcome, said = OUTCOME_NAMES[OUTCOMES[alignment.outcome[row]]], choice[row]
        title = f"{outcome}: {[*_RULINGS.values()][ruling[row]].lower()}"
        return Note(title, f"verdict: {said}" if said else "", is_right=not said)

    has_prediction = alignment.pred_row != NONE
    precision, recall = has_prediction & np.isin(fate, (NOT_FOUND, NO_ENTITY)), fate == NOT_FOUND
    lowers = {"precision": precision, "recall": recall, "F1": precision | recall}
    facets = {
        "ruling": Facet.of("Ruling", _RULINGS, ruling),
        "verdict": Facet("Verdict", values(choice), is_menu=True),
        "outcome": Facet.of("Outcome", OUTCOME_NAMES, alignment.outcome),
        "near": Facet(
            "Near miss", values(near_miss), {x: _near_miss_name(x) for x in near_miss if x}
        ),
        "lowers": Facet("Pairs that lower the judged {}", Values.flags(lowers)),
        "has": Facet("With a {}", Values.flags({"prediction": has_prediction})),
    }
    layers = pair_layers(alignment.gold, alignment.pred, alignment.gold_row, alignment.pred_row)
    return Examples(facets, Passages(alignment.sides, layers, describe))


def _corrected_views(
    before: Alignment, corrected: Corrected, after: Alignment, display: Display
) -> list[View]:
    """Make two views: the corrections of gold, and the errors that remain after them."""
    edits = corrected._edits
    bounds = pairwise(bounds_of([len(each.added) for each in edits]).tolist())
    added = before.gold.with_spans(corrected._added)
    layers = [
        Layer.of_lists("gold", "Gold", before.gold, [each.removed for each in edits]),
        Layer.of_lists("pred", "Instead", added, [range(start, end) for start, end in bounds]),
    ]
    examples = Examples(
        {"change": Facet.of("Change", {"corrected": "Corrected"}, np.zeros(len(edits), np.int64))},
        Passages(
            before.sides, layers, lambda at: Note("Corrected", "" if edits[at].added else "removed")
        ),
    )
    title, key = "Corrections of gold", ("Before above", "After below")
    (errors,) = score_views([Scoring(after)], [STRICT], display, share=0.3)
    return [
        View(
            CORRECTIONS.view,
            title,
            [examples],
            display,
            ["corrected"],
            "correction",
            share=0.2,
            key=key,
        ),
        replace(errors, name=CORRECTED, title="Errors on corrected gold", aliases=()),
    ]
