"""How many documents an interval of a given half-width takes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

from spanwise.align.scores import Score
from spanwise.core.exceptions import InputError
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import UNDEFINED, amount, counted, level, percent
from spanwise.render.links import ScoreLinks
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.sections.section import Scores, Section, SectionRequest
from spanwise.stats.estimates import data_needed
from spanwise.stats.influence import F1, estimates


@dataclass(frozen=True)
class Margin(SectionRequest):
    """Asks how many documents would give F1's interval this half-width."""

    margin: float
    needs_interval = True

    @classmethod
    def of(cls, margin: Any) -> Margin:
        is_number = isinstance(margin, Real) and not isinstance(margin, bool)
        if not (is_number and 1e-4 <= float(margin) < 0.5):
            raise InputError(
                f"--margin cannot be {margin!r}",
                "Give a ratio from 0.0001 up to 0.5, such as 0.02 for two points of F1 either way.",
            )
        return cls(float(margin))

    def amend(self, state: None, scores: Scores) -> Scores:
        """Give the headline, and each of its labels that gold has, its `documents_needed`."""
        mode, score = scores.headline
        labels = [label for label, each in score.by_label.items() if each.gold]
        moments = scores.moments().of_names([(mode, label) for label in (None, *labels)])
        estimate = estimates(moments, scores.grouping.units, F1)
        factors = data_needed(estimate, self.margin, scores.plan.options.confidence)
        overall, *needed = (
            None if math.isnan(each) else max(2, math.ceil(each * scores.tally.documents))
            for each in factors.tolist()
        )
        by_label = {
            label: replace(score.by_label[label], documents_needed=count)
            for label, count in zip(labels, needed, strict=True)
        }
        score = replace(score, documents_needed=overall, by_label={**score.by_label, **by_label})
        return replace(scores, modes={**scores.modes, mode: score})

    def section(self, state: None, scores: Scores) -> Section:
        figures = {"margin": self.margin, "documents_needed": scores.headline[1].documents_needed}
        return Section(figures, partial(_blocks, scores, self.margin))


def _blocks(scores: Scores, margin: float) -> list[Block]:
    mode, score = scores.with_intervals().headline
    documents, confidence = scores.tally.documents, scores.plan.options.confidence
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
