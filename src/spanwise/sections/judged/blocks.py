"""The judged scores for people: their tables, and the judged pairs as views for a page."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from spanwise.align.modes import STRICT
from spanwise.align.scores import Score
from spanwise.align.table import NONE, OUTCOMES, Alignment
from spanwise.core.arrays import bounds_of
from spanwise.examples.passages import Layer, Note, Passages, pair_layers
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.render.blocks import Block, Caption, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import between, counted, level, percent
from spanwise.render.links import Link, ScoreLinks
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display
from spanwise.sections.judged.estimate import FOUND, NOT_FOUND, Judged, JudgedRows, Ruling
from spanwise.verdicts.corrections import FAVOURS_MODELS, Corrected

_FIGURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}

VERDICTS, CORRECTIONS, CORRECTED = Link("verdicts"), Link("corrections"), "corrected"
_DECIDED = VERDICTS.where(ruling=("overturned", "upheld"))

_RULINGS = {
    "overturned": "Overturned",
    "upheld": "Upheld",
    "unsure": "Unsure",
    "open": "Not judged",
}


def near_miss_name(cause: str) -> str:
    return OUTCOME_NAMES.get(cause, cause.replace("_", " "))


def _lowering(figure: str) -> Link:
    return _DECIDED.where(lowers="F1" if figure == "f1" else figure)


def _strict(score: Score, figure: str) -> Text:
    return ScoreLinks("strict").lowering(figure).on(percent(getattr(score, figure)))


def judged_headline(judged: Judged, confidence: float) -> list[Block]:
    """The line under the strict headline, if the verdicts give an estimate."""
    if judged.corrected is not None:
        return []
    line = _lowering("f1").within(Styled(f"Judged F1 {percent(judged.f1)}", "strong"))
    line.append(f" ({level(confidence)} interval {between(judged.interval)})")
    for figure in ("precision", "recall"):
        line += [f", {figure} ", _lowering(figure).on(percent(getattr(judged, figure)))]
    return [Paragraph(line)]


def judged_blocks(judged: Judged, strict: Score, confidence: float) -> list[Block]:
    """The section of a report that sets the verdicts beside the strict scores."""
    heading = Heading(f"Judged, from {_progress(judged)}")
    if judged.corrected is not None:
        after, links = judged.corrected, ScoreLinks("strict", view=CORRECTED)
        rows: list[list[Text]] = [
            [title, _strict(strict, name), links.lowering(name).on(percent(after[name]))]
            for name, title in _FIGURES.items()
        ]
        remark: list[str | Styled] = [
            "Suspects are no random sample, so these verdicts give no estimate. They correct gold ",
            *("in ", CORRECTIONS.count(after["changes"], counted(after["changes"], "place")), ". "),
        ]
        return [
            heading,
            Table(["", "Strict", "On corrected gold"], rows),
            Paragraph([*remark, Styled(FAVOURS_MODELS, "warn")]),
        ]
    intervals = (judged.precision_interval, judged.recall_interval, judged.interval)
    rows = [
        [
            title,
            _strict(strict, name),
            _lowering(name).on(Styled(percent(getattr(judged, name)), "strong")),
            Styled(between(interval), "dim"),
        ]
        for (name, title), interval in zip(_FIGURES.items(), intervals, strict=True)
    ]
    outcomes: list[list[Text]] = [
        [
            OUTCOME_NAMES[name],
            VERDICTS.where(outcome=name).count(each["pairs"]),
            _DECIDED.where(outcome=name).count(each["judged"]),
            VERDICTS.where(outcome=name, ruling="overturned").count(each["overturned"]),
        ]
        for name, each in judged.outcomes.items()
    ]
    caveat = (
        "The intervals allow for other documents and other items. Entities that both gold and "
        "the predictions missed cannot be seen, so true recall may be lower."
    )
    return [
        heading,
        Table(["", "Strict", "Judged", f"{level(confidence)} interval"], rows),
        Paragraph(Styled(caveat, "dim")),
        Table(["Outcome", "Pairs", "Judged", "Overturned"], outcomes),
        *_near_miss_blocks(judged),
    ]


def precision_blocks(judged: Judged, predictions: int, confidence: float) -> list[Block]:
    """All that can be said of predictions that have no gold."""
    headline: Text = [
        *_lowering("precision").within(
            Styled(f"Judged precision {percent(judged.precision)}", "strong")
        ),
        f" ({level(confidence)} interval {between(judged.precision_interval)}), from ",
        *(_DECIDED.count(judged.judged), " of "),
        *(
            VERDICTS.where(has="prediction").count(predictions, counted(predictions, "prediction")),
            ".",
        ),
    ]
    remark = "There is no gold, so missed entities cannot be seen, and there is no recall or F1."
    return [Paragraph(headline), Paragraph(Styled(remark, "dim"))]


def _progress(judged: Judged) -> str:
    if judged.judged == judged.items:
        return counted(judged.items, "item")
    return f"{judged.judged:,} of {counted(judged.items, 'item')}"


def _near_miss_blocks(judged: Judged) -> list[Block]:
    near = judged.near_misses
    if not near:
        return []
    accepted, total = (sum(each[key] for each in near.values()) for key in ("accepted", "judged"))
    rows: list[list[Text]] = []
    for cause, each in sorted(near.items(), key=lambda item: -item[1]["judged"]):
        own = _DECIDED.where(near=near_miss_name(cause))
        rows.append(
            [
                near_miss_name(cause),
                own.count(each["judged"]),
                own.where(ruling="overturned").count(each["accepted"]),
                own.where(verdict="both").count(each["either"]),
            ]
        )
    every = _DECIDED.where(near=[*map(near_miss_name, near)])
    summary: Text = [
        *("Near misses accepted: ", every.where(ruling="overturned").count(accepted)),
        *(" of ", every.count(total), " judged."),
    ]
    return [Caption(summary), Table(["Cause", "Judged", "Accepted", "Either would do"], rows)]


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
