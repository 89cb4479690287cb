"""The result of `choose_thresholds`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from spanwise.align.table import Alignment
from spanwise.core.arrays import Bools
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, write_text
from spanwise.core.notices import Notice
from spanwise.measures.threshold.calibration import Calibration, ScoreBins
from spanwise.measures.threshold.choosing import Choice, Objective, OperatingPoint
from spanwise.measures.threshold.curves import Outcomes, PrecisionRecall, Sweep
from spanwise.prepare.filters.thresholds import Thresholds, file_text
from spanwise.run.display import Display, private_errors
from spanwise.run.result import Plotted

if TYPE_CHECKING:
    from spanwise.render.blocks import Block
    from spanwise.render.html.viewer import View


class Whole(Protocol):
    """All documents, with all their predictions."""

    alignment: Alignment
    outcomes: Outcomes

    def found(self, thresholds: Thresholds) -> Bools: ...


class ThresholdChoice(Plotted):
    """A threshold for each label, the figures that they give together, and the curves.

    Pass it as `threshold=` to any function that reads predictions.
    """

    _title = "Thresholds"

    def __init__(
        self,
        objective: Objective,
        choice: Choice,
        bins: ScoreBins,
        signature: str,
        notices: Iterable[Notice],
        display: Display,
        whole: Callable[[], Whole | None],
    ) -> None:
        super().__init__(signature, [*notices, *choice.notices], display)
        self._choice, self._objective = choice, objective
        self.thresholds: dict[str, float] = dict(choice.thresholds.least)
        self.overall: OperatingPoint = choice.overall
        self.by_label: Mapping[str, OperatingPoint] = choice.by_label
        self.curves: Mapping[str, PrecisionRecall] = choice.curves
        self._bins, self._whole = bins, whole
        self.calibration: Calibration | None = bins.calibration
        """Of all predictions, before any threshold. None unless the scores run from 0 to 1."""
        self.met: bool | None = choice.overall.met
        """Whether every label in gold meets the target; None if there is no target."""

    def __repr__(self) -> str:
        return f"<ThresholdChoice: {self._choice.thresholds.signature}>"

    @cached_property
    def curve(self) -> PrecisionRecall:
        """The micro-averaged curve, for one threshold that all labels share."""
        return PrecisionRecall.of(Sweep.joined(list(self._choice.sweeps.values())))

    @property
    def shortfalls(self) -> list[str]:
        """Why the target is out of reach, for each label where it is."""
        from spanwise.measures.threshold.blocks import shortfalls

        return shortfalls(self._choice, self._objective)

    def save(self, path: PathLike) -> None:
        """Write the file that `--threshold` takes."""
        if os.fspath(path).lower().endswith((".html", ".md", ".tex", ".svg")):
            raise InputError(
                "a thresholds file is JSON",
                "Name it .json. For a page, use --output-format or to_html.",
                os.fspath(path),
            )
        about = {
            "objective": self._objective.to_dict(),
            "unmet": [label for label, point in self.by_label.items() if point.met is False],
            "signature": self.signature,
        }
        write_text(path, file_text(self.thresholds, about), self._inputs)

    def _content(self) -> dict[str, Any]:
        return {
            "objective": self._objective.to_dict(),
            "thresholds": dict(self.thresholds),
            "met": self.met,
            "shortfalls": self.shortfalls,
            "overall": self.overall.to_dict(),
            "by_label": {label: point.to_dict() for label, point in self.by_label.items()},
            "calibration": self.calibration and self.calibration.to_dict(),
            "curves": {label: curve.to_dict() for label, curve in self.curves.items()},
        }

    def _blocks(self) -> list[Block]:
        from spanwise.measures.threshold.blocks import choice_blocks

        return choice_blocks(self._choice, self._objective) + self._bins.blocks()

    def _brief_blocks(self) -> list[Block]:
        from spanwise.measures.threshold.blocks import choice_blocks
        from spanwise.render.scores import details_note

        calibration = self._bins.blocks()
        note = [details_note("calibration by score and by label")] if calibration[2:] else []
        return [*choice_blocks(self._choice, self._objective, True), *calibration[1:2], *note]

    def _plot(self) -> str:
        from spanwise.measures.threshold.blocks import curve_blocks
        from spanwise.render.svg import curve_plot

        return curve_plot(curve_blocks(self.curves, self.by_label), self.signature)

    def _views(self) -> list[View]:
        from spanwise.measures.threshold.blocks import curve_blocks, score_view

        thresholds = self._choice.thresholds
        with private_errors(self._display.options):
            if (whole := self._whole()) is None:
                return []
            curves, found = curve_blocks(self.curves, self.by_label), whole.found(thresholds)
            chosen = thresholds, found
            return [score_view(whole.alignment, whole.outcomes, curves, self._display, chosen)]
