"""Data frames as tables. Their libraries are known by their attributes, and never imported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats.tables.table import Table

_ROWS_AT_ONCE = 250


def table_of(data: Any) -> Table | None:
    """The rows of a pandas or Polars frame, of an Arrow table, or that Spark collected."""
    kind = type(data)
    if hasattr(kind, "collect_schema") and hasattr(kind, "collect"):
        return table_of(data.collect())
    if hasattr(kind, "to_dicts"):
        return Table.of(data.to_dicts())
    if hasattr(kind, "to_pylist") and hasattr(data, "schema"):
        return Table.of(ArrowRows(data))
    if hasattr(kind, "itertuples"):
        return _of_pandas(data)
    if isinstance(data, (list, tuple)) and data and hasattr(data[0], "asDict"):
        return Table.of(row.asDict(True) for row in data)
    return None


def _of_pandas(frame: Any) -> Table:
    """A pandas DataFrame as a table. A named index becomes a column too."""
    index = frame.index.tolist()
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(drop=any(name in frame.columns for name in frame.index.names))
    names = list(frame.columns)
    _refuse_same_names(names)
    rows = (dict(zip(names, row, strict=True)) for row in frame.itertuples(False, None))
    return replace(Table.of(rows), index=index)


class ArrowRows(Sequence[dict[str, Any]]):
    """The rows of an Arrow table as dictionaries, which are made only when they are looked at."""

    def __init__(self, arrow: Any) -> None:
        _refuse_same_names(arrow.column_names)
        self.arrow = arrow

    def __len__(self) -> int:
        return len(self.arrow)

    def __getitem__(self, row: Any) -> Any:
        return next(iter(ArrowRows(self.arrow[row : row + 1])))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = self.arrow.column_names
        for first in range(0, len(self), _ROWS_AT_ONCE):
            part = self.arrow[first : first + _ROWS_AT_ONCE]
            for cells in zip(*map(arrow_values, part.columns), strict=True):
                yield dict(zip(names, cells, strict=True))


def arrow_values(array: Any) -> list[Any]:
    """The values of an Arrow array, with its maps as dictionaries."""
    values: list[Any] = array.to_pylist()
    return [dict(each or ()) for each in values] if hasattr(array.type, "key_type") else values


def arrow_tables(parts: Iterable[Any], file: str | None, first: int = 0) -> Iterator[Table]:
    """The consecutive Arrow tables of one input. `first` is the number of rows before them."""
    for part in parts:
        yield Table(ArrowRows(part), [None] * len(part), file, first)
        first += len(part)


def _refuse_same_names(names: Sequence[Any]) -> None:
    if len(set(names)) < len(names):
        raise InputError("two columns have the same name", "Rename one.")
