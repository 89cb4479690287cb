"""`explain`: why does my number differ from theirs?"""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.core.json_values import plain
from spanwise.core.options import Options
from spanwise.core.options.functions import EvaluateKeywords, Unpack, only, public
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import View
from spanwise.examples.values import Values
from spanwise.measures.explain.conventions import Convention, Variants
from spanwise.modes.named import plan_with_modes
from spanwise.render.blocks import Block, Paragraph, Row, Styled, Table
from spanwise.render.figures import change, percent
from spanwise.render.links import ScoreLinks
from spanwise.run.measure import UNNAMED, Batch, Run, WholeMeasure
from spanwise.run.result import Result
from spanwise.run.runner import run_measure

_ERRORS = ScoreLinks("strict").lowering("f1")
_NOTE = (
    "Each row changes one thing. Those of repair, attribution, labels, trim, nesting and mode are "
    "options of spanwise score. Where several spans overlap, nervaluate and FairEval pair them in "
    "their own ways, so their figures can differ from these."
)


class Explanation(Result):
    """Strict F1 as it was asked for, and the figure under each other convention."""

    _title = "spanwise explain"

    def __init__(self, batch: Batch, run: Run) -> None:
        plan, variants, display = batch.plan, Variants(batch, run.display), run.display
        tally = plan.tally(batch.alignment)
        refuse_unlabelled(tally, STRICT)
        super().__init__(plan.sign(tally), tally_notices(tally, plan.options), display)
        self.f1: float = variants.f1
        self.used_by: tuple[str, ...] = variants.used_by
        """The scorers that compute `f1` in the same way."""
        found, self._alignment = list(variants), batch.alignment
        self.conventions: list[Convention] = [each for each in found if each._changes]
        """Those that change the figure."""
        self.unchanged: list[Convention] = [each for each in found if not each._changes]

    def _content(self) -> dict[str, Any]:
        keys = ("f1", "used_by", "conventions", "unchanged")
        return {key: plain(getattr(self, key)) for key in keys}

    def _views(self) -> list[View]:
        every = np.arange(len(self._alignment.gold))
        groups = Values.flags({_group(x): np.isin(every, x._rows) for x in self.conventions})
        return score_views([Scoring(self._alignment, groups=[groups])], [STRICT], self._display)

    def _blocks(self) -> list[Block]:
        """A table of the conventions that change the score, and the names of the others."""
        own: Row = {
            "Convention": Styled("strict, as scored", "strong"),
            "F1": _ERRORS.on(percent(self.f1), "strong"),
            "Change": "",
            "Used by": ", ".join(self.used_by),
        }
        rows = [own, *map(_row, self.conventions)]
        lead = "These conventions give another score." if rows[1:] else "No convention changes it."
        blocks: list[Block] = [
            Paragraph(_ERRORS.within(f"Strict F1 is {percent(self.f1)}. {lead}")),
            Table.of(rows, ("Convention", "Used by", "First documents")),
        ]
        topics = groupby(self.unchanged, key=lambda each: each.topic)
        if names := [f"{topic}: {', '.join(map(_with_users, group))}" for topic, group in topics]:
            blocks.append(Paragraph(f"No change from {'; '.join(names)}."))
        return [*blocks, Paragraph(Styled(_NOTE, "dim"))]


@public
def explain(gold: Any, pred: Any = None, **options: Unpack[EvaluateKeywords]) -> Explanation:
    """Score the same data under each convention that scorers disagree on, one at a time.

    It takes the inputs and options of `evaluate`, which give the score that the others are
    compared with. `beta` and the options for intervals have no effect, and are not in the
    signature.
    """
    Options.of(**options)  # A bad value is refused even where it would change nothing.
    checked = Options.of(**only("errors", options))
    plan = plan_with_modes(checked)
    # What is explained is the strict score, for which gold needs its places.
    plan = replace(plan, options=replace(plan.options, gold=checked.gold, pred=checked.pred))
    return run_measure(WholeMeasure(plan, Explanation), gold, {UNNAMED: pred})


def _row(convention: Convention) -> Row:
    """Its figure opens the documents that it scores differently, or if it has none the errors."""
    link = ScoreLinks("strict").all.where(documents=_group(convention))
    link = link if convention.document_count else _ERRORS
    documents: list[str | Styled] = [", ".join(map(str, convention.documents))]
    if more := convention.document_count - len(convention.documents):
        documents += [" ", link.on(f"(+{more:,})", "dim")]
    return {
        "Convention": [Styled(f"{convention.topic}: ", "dim"), convention.name],
        "F1": link.on(percent(convention.f1), "strong"),
        "Change": change(convention.difference),
        "Used by": ", ".join(convention.used_by),
        "First documents": documents,
    }


def _group(convention: Convention) -> str:
    return f"scored differently by {convention.topic}: {convention.name}"


def _with_users(convention: Convention) -> str:
    users = ", ".join(convention.used_by)
    return f"{convention.name} ({users})" if users else convention.name
