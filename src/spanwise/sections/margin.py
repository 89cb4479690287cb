"""How many documents an interval of a given half-width takes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.render.blocks import Block, Heading, Paragraph, sentence
from spanwise.render.figures import counted, level
from spanwise.render.links import ScoreLinks
from spanwise.sections.section import Scores, Section
from spanwise.stats.estimates import data_needed
from spanwise.stats.influence import F1, estimates


@dataclass(frozen=True)
class Margin(Section):
    """Says how many documents would give F1's interval this half-width."""

    margin: float
    name = "margin"
    needs_interval = True

    @classmethod
    def of(cls, margin: Any) -> Margin:
        """Check the value of `--margin`, and make its section."""
        is_number = isinstance(margin, Real) and not isinstance(margin, bool)
        if not (is_number and 1e-4 <= float(margin) < 0.5):
            raise InputError(
                f"--margin cannot be {margin!r}",
                "Give a ratio from 0.0001 up to 0.5, such as 0.02 for two points of F1 either way.",
            )
        return cls(float(margin))

    def amend(self, scores: Scores) -> Scores:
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

    def figures(self, scores: Scores) -> dict[str, Any]:
        return {"margin": self.margin, "documents_needed": scores.headline[1].documents_needed}

    def blocks(self, scores: Scores, on_page: bool) -> list[Block]:
        """A sentence on all labels together. The table of labels has each one's figure."""
        mode, score = scores.headline
        heading = Heading(f"Documents needed (F1 within {100 * self.margin:g} points either way)")
        if score.documents_needed is None:
            return [heading, Paragraph("There is no interval here to work that out from.")]
        rough, every = float(f"{score.documents_needed:.2g}"), ScoreLinks(mode).documents
        text = sentence(
            "A {} interval that narrow takes about {} like these {}, if the scores stay as they "
            "are.",
            level(scores.plan.options.confidence),
            every.on(counted(rough, "document")),
            every.count(scores.tally.documents),
        )
        return [heading, Paragraph(text)]
