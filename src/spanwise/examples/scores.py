"""The examples behind scores, as views for a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.align.tally import Tally
from spanwise.core.arrays import Ints, pack, places_in
from spanwise.examples.errors import ErrorTable, label_values
from spanwise.examples.passages import Passages
from spanwise.examples.summaries import FrequentString, unpaired_strings
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.render.links import mode_link
from spanwise.run.display import Display

SPANS = "spans"
"""The name of the view of pairs of spans."""
MOST_MATRIX_LABELS = 30
_TITLES = {
    "gold": "Labelled {} in gold",
    "pred": "Predicted as {}",
    "counted": "Predictions that count under {}",
    "scored": "Scored under {}",
    "has": "With a {}",
    "lowers": "Errors that lower {}",
    "fault": "Predictions {}",
    "detail": "With {}",
    "gold_detail": "Gold has {}",
    "pred_detail": "The prediction has {}",
    "either_detail": "Either side has {}",
    "candidates": "Gold has {}",
    "slice": "In {}",
    "gold_slice": "Gold spans in {}",
    "pred_slice": "Predictions in {}",
}
"""How a page words the filter on each facet that has no menu."""
_FAULTS = {
    "text_changed": "on changed text",
    "not_in_text": "that are not in the text",
    "foreign_label": "with a label outside gold's",
}

Frequent = Mapping[str, Sequence[FrequentString]]


@dataclass(frozen=True, eq=False)
class Scoring:
    """One system's alignment, and what else its figures tell apart."""

    alignment: Alignment
    system: str = ""
    slices: Sequence[tuple[Values, Values]] = ()
    """For each slicer, the slices of each row's gold span and of its prediction."""
    groups: Sequence[Values] = ()
    """Of documents."""
    frequent: Frequent = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    """By mode, its further results as they are shown."""
    whole: Tally | None = None
    """The counts of all documents, if the alignment has only a sample of them."""


def view_name(mode: Mode) -> str:
    """The name of the view that holds a mode's errors."""
    return mode.name if mode.has_own_errors else SPANS


def score_views(
    scorings: Sequence[Scoring], modes: Sequence[Mode], display: Display, share: float = 1
) -> list[View]:
    """A view for each mode that has errors of its own, and one for all the others.

    The first mode's view comes first. A mode's further results may add one, through their `_view`.
    """
    by_view: dict[str, list[Mode]] = {}
    for mode in modes:
        by_view.setdefault(view_name(mode), []).append(mode)
    views = []
    for its_modes in by_view.values():
        tables = [(ErrorTable.of(each.alignment, its_modes[0]), each) for each in scorings]
        views.append(replace(error_view(tables, its_modes, display), share=share / len(by_view)))
    details = scorings[0].details
    if viewed := next((x for x in modes if hasattr(details.get(x.name), "_view")), None):
        views.append(details[viewed.name]._view(viewed, scorings[0].alignment, display))
    return views


def error_view(
    tables: Sequence[tuple[ErrorTable, Scoring]], modes: Sequence[Mode], display: Display
) -> View:
    """Make a view of each system's table, which knows the rows that lower each mode's figures."""
    table, _ = tables[0]
    view = View(
        SPANS,
        "Each system's errors" if len(tables) > 1 else "Errors of spans",
        [_examples(*each, modes, display) for each in tables],
        display,
        faults=[*table.kinds][1:],
        aliases=[mode_link(each.name).view for each in modes],
    )
    return table.adapted(view)


def _examples(
    table: ErrorTable, scoring: Scoring, modes: Sequence[Mode], display: Display
) -> Examples:
    """Give a table's rows every facet by which a figure of the scores selects."""
    alignment, attribute = table.alignment, display.options.attribute
    gold_label, pred_label, counted_label = table.labels(attribute)
    gold_slices, pred_slices = (
        Values.together(of_slicer[side].take(rows) for of_slicer in scoring.slices)
        for side, rows in enumerate(table.counted_at)
    )
    strings = _frequent_values(alignment, scoring.frequent)
    values = {
        **label_values(alignment.labels, gold_label, pred_label, counted_label),
        "slice": Values.together([gold_slices, pred_slices]),
        "gold_slice": gold_slices,
        "pred_slice": pred_slices,
        **table.facet_values(modes, scoring.details.get(table.mode.name), strings),
    }
    right, *wrong = ((key, name.capitalize()) for key, name in table.kinds.items())
    causes = {"": "none"} | {name: name.replace("_", " ") for name in table.causes}
    facets = {
        "outcome": Facet("Outcome", Values.of([*table.kinds], table.kind), dict([*wrong, right])),
        "cause": Facet.of("Cause", causes, table.cause + 1),
        **{
            key: Facet(_TITLES[key], x, _FAULTS if key == "fault" else {})
            for key, x in values.items()
        },
    }
    documents = Values.together([Values.flags(table.document_groups()), *scoring.groups])
    in_matrix = np.isin([gold_label, pred_label], _most_confused(alignment)).all(axis=0)
    return Examples(
        facets,
        Passages(alignment.sides, table.layers(display), table.note, documents),
        scoring.system,
        crossed=[np.where(in_matrix, pack(gold_label, pred_label), NONE)],
        unseen=table.unseen(scoring.whole, modes, attribute) if scoring.whole else None,
    )


def _frequent_values(alignment: Alignment, frequent: Frequent) -> Values:
    """Which of the frequent strings each missed or spurious span is."""
    texts = [*dict.fromkeys(each.text for some in frequent.values() for each in some)]
    column = np.full(len(alignment), NONE)
    if texts:
        for _, rows, strings in unpaired_strings(alignment, np.arange(len(alignment))):
            column[rows] = places_in(texts, strings)
    return Values.of(texts, column)


def _most_confused(alignment: Alignment) -> Ints:
    """The codes of the labels that take part in the most errors."""
    wrong, size = alignment.outcome != CORRECT, len(alignment.labels) + 1
    sides = (alignment.gold_label, alignment.pred_label)
    errors = np.sum([np.bincount(each + 1, wrong, size)[1:] for each in sides], axis=0)
    return np.argsort(-errors, kind="stable")[:MOST_MATRIX_LABELS]
