"""The text and CSV forms of results, laid out as nervaluate lays them out."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from spanwise.compat.nervaluate._pairing import KINDS
from spanwise.compat.nervaluate.entities import Entity, EvaluationIndices, EvaluationResult

_HEADINGS = (*KINDS, "precision", "recall", "f1-score")
_counts, _scores = attrgetter(*KINDS), attrgetter("precision", "recall", "f1")
_BOLD, _CYAN, _WHITE = 1, 96, 97
_KIND_COLOURS = (92, 91, 93, 95, 94)


def as_csv(first_heading: str, rows: Mapping[str, EvaluationResult]) -> str:
    """The results as CSV, with each row's name under `first_heading`."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([first_heading, *map(str.title, _HEADINGS)])
    for name, result in rows.items():
        # A spreadsheet would run such a label as a formula.
        guard = "'" if str(name).startswith(tuple("=+-@\t\r")) else ""
        writer.writerow([f"{guard}{name}", *_counts(result), *_scores(result)])
    return text.getvalue()


def as_table(title: str, rows: Mapping[str, EvaluationResult], digits: int) -> str:
    """The results as a table of text, in order of name, with scores to `digits` decimals."""
    width = max(digits, *(len(str(name)) for name in [KINDS[0], *rows]))

    def line(name: str, cells: Iterable[object]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>11}" for cell in cells) + "\n"

    body = (
        line(name, [*_counts(rows[name]), *(f"{each:.{digits}f}" for each in _scores(rows[name]))])
        for name in sorted(rows, key=str)
    )
    return f"Scenario: {title}\n\n{line('', _HEADINGS)}\n{''.join(body)}"


class IndexReport:
    """Lists the entities behind each count."""

    def __init__(self, scenario: str, colors: bool) -> None:
        self._colors = colors
        self._scenario = f"'{self._paint(scenario, _CYAN)}'"

    def _paint(self, text: str, code: int = _BOLD) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colors else text

    def heading(self, label: str | None = None) -> str:
        if label is None:
            return f"\n{self._paint('Indices for error schema')} {self._scenario}:\n\n"
        first = f"{self._paint('Entity Type')}: {self._paint(label, _CYAN)}"
        return f"\n{first}\n{self._paint('Error Schema')}: {self._scenario}\n\n"

    def table(
        self,
        indices: EvaluationIndices,
        gold: Sequence[Sequence[Entity]],
        pred: Sequence[Sequence[Entity]],
    ) -> str:
        """`gold` and `pred` hold just the entities that the indices count."""
        lines = [self._paint(_row("Category", "Instance", "Entity", "Details".ljust(25)))]
        lines.append(self._paint("-" * 78, _WHITE))
        for kind, colour in zip(KINDS, _KIND_COLOURS, strict=True):
            name, side = self._paint(kind.title(), colour), gold if kind == "missed" else pred
            places = getattr(indices, f"{kind}_indices")
            rows = [_row(name, doc, at, _describe(side[doc][at])) for doc, at in places]
            lines += rows or [_row(name, "-", "-", "None")]
        return "\n".join(lines) + "\n"


def _row(kind: str, doc: object, position: object, details: str) -> str:
    return f"{kind:20} {doc!s:10} {position!s:8} {details:10}"


def _describe(entity: Entity) -> str:
    return f"Label={entity.label}, Start={entity.start}, End={entity.end}"
