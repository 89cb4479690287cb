"""The rows of a table, and their cells, which may spell a number or a list as text."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.messages import place
from spanwise.formats.records import values
from spanwise.formats.tables.json_values import is_too_deep

_INTEGER = re.compile(r"\s*([+-]?\d{1,30})(\.0*)?\s*", re.A)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NUMPY_ITEM = re.compile(rf"{_QUOTED}|-?\d+", re.S)
_NUMPY_SCALAR = re.compile(rf"({_QUOTED})|np\.\w+\(([^()]*)\)", re.S)


def cell(value: Any) -> Any:
    """None for an empty cell."""
    value = values.plain(value)
    is_empty = values.is_missing(value) or (isinstance(value, str) and not value.strip())
    return None if is_empty else value


def integer(value: Any) -> Any:
    """A data frame turns integers into floats in a column with gaps. Others come back as given."""
    if isinstance(value, str) and (match := _INTEGER.fullmatch(value)):
        return int(match[1])
    return int(value) if isinstance(value, float) and value.is_integer() else value


def name(value: Any) -> Any:
    """An id or label, without the padding or the ".0" that a spreadsheet gave it."""
    return re.sub(r"^(\d+)\.0$", r"\1", value.strip()) if isinstance(value, str) else value


def number(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value.replace(",", "."))
    return value


def structure(value: Any) -> Any:
    """The list or object that a cell spells as JSON, Python or NumPy prints it; else the cell."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("[", "{") or is_too_deep(value):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    source = value.strip()
    # NumPy prints no commas, and Python would read ['a' 'b'] as one string.
    if "".join(_NUMPY_ITEM.sub("", source).split()) == "[]":
        source = f"[{','.join(_NUMPY_ITEM.findall(source))}]"
    source = _NUMPY_SCALAR.sub(lambda match: match[1] or match[2], source)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        return ast.literal_eval(source)
    return value


class Row(NamedTuple):
    cells: Mapping[Any, Any]
    line: int | None
    number: int

    def get(self, column: Any) -> Any:
        """None for an empty cell, or a column that is not there."""
        return None if column is None else cell(self.cells.get(column))


@dataclass(frozen=True)
class RowTable:
    rows: list[Row]
    file: str | None

    @property
    def columns(self) -> list[Any]:
        return list(self.rows[0].cells)

    def sample(self) -> dict[Any, Any]:
        """Each column's first value, looking past empty cells."""
        found = {}
        for column in self.columns:
            filled = (value for row in self.rows[:1000] if (value := row.get(column)) is not None)
            found[column] = next(filled, None)
        return found

    def where(self, row: Row) -> str:
        if self.file and row.line:
            return place(self.file, row.line)
        return (
            f"{place(self.file)}, row index {row.number}"
            if self.file
            else f"row index {row.number}"
        )

    @contextmanager
    def errors_at(self, row: Row) -> Iterator[None]:
        """Give this row's place to errors that have none."""
        try:
            yield
        except InputError as error:
            raise InputError(error.cause, error.remedy, error.where or self.where(row)) from None
