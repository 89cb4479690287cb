"""`explain`: why does my number differ from theirs?"""

from __future__ import annotations

from typing import Any

from spanwise.analysis.display import Display
from spanwise.analysis.explanation.conventions import Variants
from spanwise.analysis.explanation.variants import Convention
from spanwise.api.pipeline import private_errors
from spanwise.api.report import Origin, Report
from spanwise.api.result import Result
from spanwise.api.summary import Plan
from spanwise.render.blocks import Block
from spanwise.render.explanation import explanation_blocks
from spanwise.scoring.scores import plain


class Explanation(Result):
    """Strict F1 as it was asked for, and the figure under each other convention."""

    _title = "spanwise explain"

    def __init__(self, report: Report, variants: Variants) -> None:
        options = report._pipeline.options
        super().__init__(report.signature, report.notices, options)
        self._inputs = report._inputs
        self.f1 = report.f1
        self.used_by = variants.used_by
        """The scorers that compute `f1` in the same way."""
        display = Display(options, variants.alignment.sides)
        self.conventions: list[Convention] = []
        """Those that change the figure."""
        self.unchanged: list[Convention] = []
        for variant in variants:
            described = variant.described(self.f1, variants.alignment.gold, display)
            (self.conventions if variant.changes else self.unchanged).append(described)

    def _content(self) -> dict[str, Any]:
        keys = ("f1", "used_by", "conventions", "unchanged")
        return {key: plain(getattr(self, key)) for key in keys}

    def _blocks(self) -> list[Block]:
        return explanation_blocks(self.f1, self.used_by, self.conventions, self.unchanged)


def explain(gold: Any, pred: Any = None, **options: Any) -> Explanation:
    """Score the same data under each convention that scorers disagree on, one at a time.

    It takes the inputs and options of `evaluate`; they set the figure that the others depart from.
    """
    plan = Plan.of(options)
    pipeline = plan.pipeline
    variants = Variants(
        *pipeline.load(gold, pred), pipeline.options, pipeline.modes, pipeline.refine
    )
    with private_errors(pipeline.options):
        origin = Origin(pipeline.paths(gold, pred), variants.alignment)
        return Explanation(
            Report(plan, plan.summarise(variants.alignment, False), origin), variants
        )
