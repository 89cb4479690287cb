"""The examples behind scores, as views for a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.table import CORRECT, MISSED, NONE, OUTCOMES, Alignment
from spanwise.align.tally import Tally
from spanwise.core.arrays import Floats, Ints, pack, places_in
from spanwise.examples.causes import text_faults
from spanwise.examples.errors import ErrorTable, ItemErrors
from spanwise.examples.passages import Passages
from spanwise.examples.summaries import FrequentString, unpaired_strings
from spanwise.examples.table import Examples, Facet, Unseen, View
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


def score_views(
    scorings: Sequence[Scoring], modes: Sequence[Mode], display: Display, share: float = 1
) -> list[View]:
    """A view for each mode that has errors of its own, and one for all the others.

    The first mode's view comes first. A mode's further results may add one, through their `_view`.
    """
    by_view: dict[str, list[Mode]] = {}
    for mode in modes:
        by_view.setdefault(mode.name if mode.has_own_errors else SPANS, []).append(mode)
    views = []
    for own in by_view.values():
        tables = [(ErrorTable.of(each.alignment, own[0]), each) for each in scorings]
        views.append(replace(error_view(tables, own, display), share=share / len(by_view)))
    details = scorings[0].details
    if viewed := next((x for x in modes if hasattr(details.get(x.name), "_view")), None):
        views.append(details[viewed.name]._view(viewed, scorings[0].alignment, display))
    return views


def error_view(
    tables: Sequence[tuple[ErrorTable, Scoring]], modes: Sequence[Mode], display: Display
) -> View:
    """Make a view of each system's table, which knows the rows that lower each mode's figures."""
    (table, _), mode = tables[0], modes[0]
    view = View(
        SPANS,
        "Each system's errors" if len(tables) > 1 else "Errors of spans",
        [_examples(*each, modes, display) for each in tables],
        display,
        faults=[*table.kinds][1:],
        aliases=[mode_link(each.name).view for each in modes],
    )
    if isinstance(table, ItemErrors):
        note = "Each value is marked where it first occurs." if table.mode.counts_documents else ""
        title = f"Errors in the {mode.name} mode"
        return replace(view, name=mode.name, title=title, note=note, has_places=mode.needs_places)
    is_lenient = len(mode.outcomes_charged) < len(view.faults)
    return replace(view, opens_with={"lowers": f"{mode.name} F1"}) if is_lenient else view


def _examples(
    table: ErrorTable, scoring: Scoring, modes: Sequence[Mode], display: Display
) -> Examples:
    """Give a table's rows every facet by which a figure of the scores selects."""
    alignment, attribute = table.alignment, display.options.attribute
    labels, size = table.labels(attribute), len(alignment.gold)
    gold, pred = (
        Values.together(each[side].take(rows) for each in scoring.slices)
        for side, rows in enumerate(table.counted_at)
    )
    values = {
        **_label_values(alignment.labels, *labels),
        "slice": Values.together([gold, pred]),
        "gold_slice": gold,
        "pred_slice": pred,
    }
    groups = {"all": np.ones(size, bool)}
    if rewrites := alignment.pred.rewrites:
        groups["aligned"] = np.array([each is not None for each in rewrites], bool)
        groups["changed"] = np.array([bool(each and each.text is not None) for each in rewrites])
    if isinstance(table, ItemErrors):
        values["lowers"] = _lowered(table.mode, table.weights())
        faulty = table.judgement.doc[table.judgement.is_faulty]
        groups["wholly right"] = ~np.isin(np.arange(size), faulty)
        if describe := getattr(scoring.details.get(table.mode.name), "_facets", None):
            own = describe(table.mode, alignment, *table.items)
            values |= {key: Values.flags(each) for key, each in own.items()}
    else:
        values["lowers"] = Values.together(_lowered(x, _weights(x, alignment)) for x in modes)
        values["fault"] = Values.flags(text_faults(alignment))
        values["detail"] = _frequent_values(alignment, scoring.frequent)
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
    documents = Values.together([Values.flags(groups), *scoring.groups])
    in_matrix = np.isin(labels[:2], _most_confused(alignment)).all(axis=0)
    return Examples(
        facets,
        Passages(alignment.sides, table.layers(display), table.note, documents),
        scoring.system,
        crossed=[np.where(in_matrix, pack(*labels[:2]), NONE)],
        unseen=_unseen(table, scoring.whole, modes, attribute) if scoring.whole else None,
    )


def _label_values(
    labels: Sequence[str], gold: Ints, pred: Ints, counted: Ints
) -> dict[str, Values]:
    """The facets of labels. `counted` is the label that each prediction counts under."""
    return {
        "gold": Values.of(labels, gold),
        "pred": Values.of(labels, pred),
        "counted": Values.of(labels, counted),
        "scored": Values.of(labels, gold, counted),
        "has": Values.flags({"gold span": gold != NONE, "prediction": pred != NONE}),
    }


def _weights(mode: Mode, alignment: Alignment) -> Floats:
    """Rows by the four counts. A mode of distinct forms credits each mention of a right one."""
    if mode.adds_up:
        return np.column_stack(mode.weigh(alignment))
    forms = mode.code_forms(alignment)
    right, every = np.append(forms.correct, NONE), np.ones(len(alignment))
    return np.column_stack(
        [every, every, np.isin(forms.gold, right), np.isin(forms.predicted, right)]
    )


def _lowered(mode: Mode, weights: Floats) -> Values:
    """Which figures each row lowers: those in which it gets less credit than it weighs."""
    recall, precision = (weights[:, 2:] < weights[:, :2]).T
    figures = {"recall": recall, "precision": precision, "F1": recall | precision}
    return Values.flags({f"{mode.name} {name}": each for name, each in figures.items()})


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


def _unseen(table: ErrorTable, tally: Tally, modes: Sequence[Mode], attribute: str) -> Unseen:
    """What the documents outside a sample hold. The tally knows their outcomes and labels."""
    if isinstance(table, ItemErrors):
        return Unseen({}, np.zeros(0, np.int64), tally.documents)
    counts = Counter(tally.cells)
    counts.subtract(Tally.of(table.alignment, (), attribute).cells)
    labels = tally.labels()
    outcome = np.array([cell.outcome for cell in counts], np.int64)
    gold, pred = (places_in(labels, [cell[side] for cell in counts]) for side in (1, 2))
    counted = np.where(outcome < MISSED, gold, pred) if attribute == "gold" else pred
    values = _label_values(labels, gold, pred, counted)
    values |= {"outcome": Values.of(OUTCOMES, outcome), "label": Values.of(labels, gold, pred)}
    lowered = [_lowered(x, x.by_outcome[outcome]) for x in modes if x.by_outcome is not None]
    if len(lowered) == len(modes):
        values["lowers"] = Values.together(lowered)
    return Unseen(values, np.array([*counts.values()], np.int64), tally.documents)
