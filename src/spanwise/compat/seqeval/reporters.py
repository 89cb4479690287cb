"""The two forms of a classification report, built a row at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

_COLUMNS = ("precision", "recall", "f1-score", "support")


class Reporter(ABC):
    def __init__(self, *args: Any, **kwargs: Any) -> None:  # noqa: B027
        """Any arguments are allowed, so that one call can build either kind."""

    @abstractmethod
    def write(
        self, row_name: str, precision: float, recall: float, f1: float, support: int
    ) -> None:
        """Add a row."""

    @abstractmethod
    def report(self) -> Any:
        """The rows so far."""


class DictReporter(Reporter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.report_dict: dict[str, dict[str, float]] = {}

    def write(
        self, row_name: str, precision: float, recall: float, f1: float, support: int
    ) -> None:
        values = precision, recall, f1, support
        self.report_dict[row_name] = dict(zip(_COLUMNS, values, strict=True))

    def write_blank(self) -> None:
        """A dict has no blank rows."""

    def report(self) -> dict[str, dict[str, float]]:
        return self.report_dict


class StringReporter(Reporter):
    def __init__(self, *args: Any, width: int = 10, digits: int = 4, **kwargs: Any) -> None:
        self.width, self.digits = width, digits
        self.buffer: list[str] = []

    def _line(self, name: str, cells: Iterable[str]) -> str:
        return f"{name:>{self.width}} " + "".join(f" {cell:>9}" for cell in cells)

    def write(
        self, row_name: str, precision: float, recall: float, f1: float, support: int
    ) -> None:
        scores = [f"{score:.{self.digits}f}" for score in (precision, recall, f1)]
        self.buffer.append(self._line(row_name, [*scores, str(support)]))

    def write_blank(self) -> None:
        self.buffer.append("")

    def write_header(self) -> str:
        return self._line("", _COLUMNS) + "\n\n"

    def report(self) -> str:
        return self.write_header() + "\n".join(self.buffer)
