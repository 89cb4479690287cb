"""The judged scores, for people."""

from __future__ import annotations

from spanwise.align.scores import Score
from spanwise.measures.verdicts.corrections import FAVOURS_MODELS
from spanwise.measures.verdicts.judged import Judged
from spanwise.render.blocks import Block, Caption, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import between, counted, level, percent
from spanwise.render.links import Link, ScoreLinks
from spanwise.render.scores import OUTCOME_NAMES

_FIGURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}

VERDICTS, CORRECTIONS, CORRECTED = Link("verdicts"), Link("corrections"), "corrected"
_DECIDED = VERDICTS.where(ruling=("overturned", "upheld"))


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
