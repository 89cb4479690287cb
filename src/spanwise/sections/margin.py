"""How many documents an interval of a given half-width takes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from spanwise.align.scores import ModeScore, Score
from spanwise.core.exceptions import InputError
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import UNDEFINED, amount, counted, level, percent
from spanwise.render.links import ScoreLinks
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.stats.estimates import data_needed
from spanwise.stats.influence import F1, UnitMoments, estimates


def checked_margin(margin: Any) -> float:
    if isinstance(margin, bool) or not isinstance(margin, Real) or not 1e-4 <= float(margin) < 0.5:
        raise InputError(
            f"--margin cannot be {margin!r}",
            "Give a ratio from 0.0001 up to 0.5, such as 0.02 for two points of F1 either way.",
        )
    return float(margin)


def with_documents_needed(
    modes: Mapping[str, ModeScore],
    moments: UnitMoments,
    units: int,
    documents: int,
    margin: float,
    confidence: float,
) -> dict[str, ModeScore]:
    """The modes, where the headline and each of its labels that gold has says what it needs."""
    mode, score = next(iter(modes.items()))
    labels = [label for label, each in score.by_label.items() if each.gold]
    own = moments.of_names([(mode, label) for label in (None, *labels)])
    factors = data_needed(estimates(own, units, F1), margin, confidence).tolist()
    overall, *needed = (
        None if math.isnan(factor) else max(2, math.ceil(factor * documents)) for factor in factors
    )
    by_label = {
        label: replace(score.by_label[label], documents_needed=count)
        for label, count in zip(labels, needed, strict=True)
    }
    score = replace(score, documents_needed=overall, by_label={**score.by_label, **by_label})
    return {**modes, mode: score}


def margin_blocks(
    mode: str, score: ModeScore, documents: int, margin: float, confidence: float
) -> list[Block]:
    heading = Heading(f"Documents needed (F1 within {100 * margin:g} points either way)")
    if score.documents_needed is None:
        return [heading, Paragraph("There is no interval here to work that out from.")]

    def row(name: Text, each: Score, label: str | None = None) -> list[Text]:
        assert each.interval is not None
        now, needed = percent((each.interval[1] - each.interval[0]) / 2, 1), each.documents_needed
        links = ScoreLinks(mode, label)
        lead = [name, links.gold.on(amount(each.gold)), links.lowering("f1").on(now)]
        if needed is None:
            return [*lead, UNDEFINED, UNDEFINED]
        more = amount(needed - documents) if needed > documents else Styled("none", "good")
        return [*lead, Styled(amount(needed), "strong"), more]

    labels = {label: each for label, each in score.by_label.items() if each.gold}
    rows = [row(flagged(label, each.gold), each, label) for label, each in labels.items()]
    rough, every = float(f"{score.documents_needed:.2g}"), ScoreLinks(mode).documents
    return [
        heading,
        Paragraph(
            [
                f"A {level(confidence)} interval that narrow takes about ",
                *(every.on(counted(rough, "document")), " like these "),
                *(every.count(documents), ", if the scores stay as they are."),
            ]
        ),
        Table(
            ["Label", "Gold", "Margin now", "Documents needed", "More"],
            [row(Styled("all (micro)", "strong"), score), *rows],
        ),
        *footnotes(few_note(each.gold for each in labels.values())),
    ]
