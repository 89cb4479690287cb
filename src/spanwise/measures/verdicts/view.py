"""The pairs that were judged, or the corrections that were made, as views for a page."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from spanwise.align.modes import STRICT
from spanwise.align.table import NONE, OUTCOMES, Alignment
from spanwise.core.arrays import bounds_of
from spanwise.examples.passages import Layer, Note, Passages, pair_layers
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.measures.verdicts.blocks import CORRECTED, CORRECTIONS, VERDICTS, near_miss_name
from spanwise.measures.verdicts.corrections import Corrected
from spanwise.measures.verdicts.judged import FOUND, NOT_FOUND, JudgedRows, Ruling
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display

_RULINGS = {
    "overturned": "Overturned",
    "upheld": "Upheld",
    "unsure": "Unsure",
    "open": "Not judged",
}


def verdict_views(judged_rows: JudgedRows, display: Display) -> list[View]:
    """The judged pairs of a sample, or else gold's corrections and the errors that remain."""
    if judged_rows.corrected is not None:
        return _corrected_views(judged_rows.alignment, *judged_rows.corrected, display)
    faults = [*_RULINGS][:-1]
    return [
        View(VERDICTS.view, "Verdicts", [_judged(judged_rows)], display, faults, "verdict", 0.3)
    ]


def _ruling_name(ruling: Ruling | None) -> str:
    if ruling is None or ruling.fate is None:
        return "open" if ruling is None else "unsure"
    return "overturned" if ruling.is_overturned else "upheld"


def _judged(judged_rows: JudgedRows) -> Examples:
    alignment, rulings = judged_rows.alignment, judged_rows.rulings
    has_prediction = alignment.pred_row != NONE

    def values(named: dict[int, str | None], default: str | None = None) -> Values:
        names = [each for each in dict.fromkeys([*named.values(), default]) if each]
        code = {name: at for at, name in enumerate(names)}
        column = np.full(len(alignment), code.get(default or "", NONE))
        column[[*named]] = [code.get(each or "", NONE) for each in named.values()]
        return Values.of(names, column)

    def describe(row: int) -> Note:
        ruling, outcome = rulings.get(row), OUTCOME_NAMES[OUTCOMES[alignment.outcome[row]]]
        title = f"{outcome}: {_RULINGS[_ruling_name(ruling)].lower()}"
        return Note(title, f"verdict: {ruling.choice}" if ruling else "", is_right=ruling is None)

    fate = np.full(len(alignment), NONE)
    fate[[*rulings]] = [NONE if each.fate is None else each.fate for each in rulings.values()]
    precision, recall = has_prediction & (fate > FOUND), fate == NOT_FOUND
    lowers = {"precision": precision, "recall": recall, "F1": precision | recall}
    ruled = values({row: _ruling_name(each) for row, each in rulings.items()}, "open")
    near = values({row: x.near_miss and near_miss_name(x.near_miss) for row, x in rulings.items()})
    facets = {
        "ruling": Facet("Ruling", ruled, _RULINGS),
        "verdict": Facet(
            "Verdict", values({k: x.choice for k, x in rulings.items()}), is_menu=True
        ),
        "outcome": Facet.of("Outcome", OUTCOME_NAMES, alignment.outcome),
        "near": Facet("Near miss", near),
        "lowers": Facet("Pairs that lower the judged {}", Values.flags(lowers)),
        "has": Facet("With a {}", Values.flags({"prediction": has_prediction})),
    }
    layers = pair_layers(alignment.gold, alignment.pred, alignment.gold_row, alignment.pred_row)
    return Examples(facets, Passages(alignment.sides, layers, describe))


def _corrected_views(
    before: Alignment, corrected: Corrected, after: Alignment, display: Display
) -> list[View]:
    edits = corrected._edits
    bounds = pairwise(bounds_of([len(each.added) for each in edits]).tolist())
    added = before.gold.with_spans(corrected._added)
    layers = [
        Layer.of_lists("gold", "Gold", before.gold, [each.removed for each in edits]),
        Layer.of_lists("pred", "Instead", added, [range(*own) for own in bounds]),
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
            CORRECTIONS.view, title, [examples], display, ["corrected"], "correction", 0.2, key=key
        ),
        replace(errors, name=CORRECTED, title="Errors on corrected gold", aliases=()),
    ]
