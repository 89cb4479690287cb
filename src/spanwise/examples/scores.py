"""The examples behind scores, as views for a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.reply_counts import OF_STRINGS
from spanwise.align.table import CORRECT, MISSED, NONE, OUTCOMES, SPURIOUS, Alignment
from spanwise.align.tally import Tally
from spanwise.core.arrays import Bools, Floats, Ints, count_rows, pack
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import NO_LABEL
from spanwise.examples.errors import ErrorTable, ItemErrors
from spanwise.examples.passages import Passages
from spanwise.examples.summaries import FrequentString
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
    "asked": "Errors {}",
}
"""How a page words the filter on each facet that has no menu."""
_NAMES = {
    "fault": {
        "text_changed": "on changed text",
        "not_in_text": "that are not in the text",
        "foreign_label": "with a label outside gold's",
    },
    "asked": {"yes": "that were asked for"},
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


def as_asked(view: View, asked_for: Ints, listed: Ints | None) -> View:
    """The view of a list of errors. If only some are `listed`, it holds and opens on those."""
    (examples,) = view.examples
    is_asked = np.isin(np.arange(len(examples.passages.of_row)), asked_for)
    facets = {**examples.facets, **_facets({"asked": Values.flags({"yes": is_asked})})}
    view = replace(view, examples=[replace(examples, facets=facets, only=listed)])
    return view if listed is None else replace(view, opens_with={"asked": "yes"})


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
        groups["wholly right"] = ~np.isin(
            np.arange(size), table.judgement.doc[table.judgement.is_faulty]
        )
        if describe := getattr(scoring.details.get(table.mode.name), "_facets", None):
            own = describe(table.mode, alignment, *table.items)
            values |= {key: Values.flags(each) for key, each in own.items()}
    else:
        values["lowers"] = Values.together(_lowered(x, _weights(x, alignment)) for x in modes)
        values["fault"] = Values.flags(dict(_faults(alignment)))
        values["detail"] = _frequent_values(alignment, scoring.frequent)
    right, *wrong = ((key, name.capitalize()) for key, name in table.kinds.items())
    causes = {"": "none"} | {name: name.replace("_", " ") for name in table.causes}
    facets = {
        "outcome": Facet("Outcome", Values.of([*table.kinds], table.kind), dict([*wrong, right])),
        "cause": Facet.of("Cause", causes, table.cause + 1),
        **_facets(values),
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


def _facets(values: Mapping[str, Values]) -> dict[str, Facet]:
    return {key: Facet(_TITLES[key], each, _NAMES.get(key, {})) for key, each in values.items()}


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
    texts = dict.fromkeys(each.text for some in frequent.values() for each in some)
    code, column = {text: at for at, text in enumerate(texts)}, np.full(len(alignment), NONE)
    for outcome, corpus, span_row in (
        (MISSED, alignment.gold, alignment.gold_row),
        (SPURIOUS, alignment.pred, alignment.pred_row),
    ):
        if frequent.get(OUTCOMES[outcome]):
            rows = np.flatnonzero(alignment.outcome == outcome)
            strings = span_texts(corpus, corpus.spans.take(span_row[rows]))
            column[rows] = [code.get(each, NONE) for each in strings]
    return Values.of([*texts], column)


def _most_confused(alignment: Alignment) -> Ints:
    """The codes of the labels that take part in the most errors."""
    wrong, size = alignment.outcome != CORRECT, len(alignment.labels) + 1
    sides = (alignment.gold_label, alignment.pred_label)
    errors = np.sum([np.bincount(each + 1, wrong, size)[1:] for each in sides], axis=0)
    return np.argsort(-errors, kind="stable")[:MOST_MATRIX_LABELS]


def _faults(alignment: Alignment) -> Iterator[tuple[str, Bools]]:
    """The rows with each fault of a reply or a text. Unlike causes, a row may have several."""
    pred = alignment.pred
    if pred.rewrites:
        yield "text_changed", alignment.on_changed_text & (alignment.outcome != CORRECT)
    if pred.replies is not None or any(each.code in OF_STRINGS for each in pred.notices):
        is_known = pred.spans.has_label([*alignment.gold.spans.label_counts(), NO_LABEL])
        yield "foreign_label", alignment.of_pred(is_known.astype(int)) == 0
        yield "not_in_text", alignment.of_pred(pred.spans.located.astype(int)) == 0


def _unseen(table: ErrorTable, tally: Tally, modes: Sequence[Mode], attribute: str) -> Unseen:
    """What the documents outside a sample hold. The tally knows their outcomes and labels."""
    if isinstance(table, ItemErrors):
        return Unseen({}, np.zeros(0, np.int64), tally.documents)
    alignment = table.alignment
    labels = [*tally.labels()]
    code = {None: NONE} | {label: at for at, label in enumerate(labels)}
    cells = Counter(
        {(x.outcome, code[x.gold], code[x.predicted]): n for x, n in tally.cells.items()}
    )
    recoded = np.array([code.get(label, NONE) for label in (*alignment.labels, None)])
    kept, sizes = count_rows(
        alignment.outcome, recoded[alignment.gold_label], recoded[alignment.pred_label]
    )
    cells.subtract(
        dict(zip(zip(*(x.tolist() for x in kept), strict=True), sizes.tolist(), strict=True))
    )
    outcome, gold, pred = np.array([*cells], np.int64).reshape(-1, 3).T
    counted = np.where(outcome < MISSED, gold, pred) if attribute == "gold" else pred
    values = {"outcome": Values.of(OUTCOMES, outcome), "label": Values.of(labels, gold, pred)}
    values |= _label_values(labels, gold, pred, counted)
    known = [(mode, mode.by_outcome) for mode in modes if mode.by_outcome is not None]
    if len(known) == len(modes):
        values["lowers"] = Values.together(_lowered(mode, own[outcome]) for mode, own in known)
    return Unseen(values, np.array([*cells.values()], np.int64), tally.documents)
