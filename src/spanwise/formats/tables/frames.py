"""Data frames as tables. Their libraries are known by their attributes, and never imported."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats.tables.table import Table


def table_of(data: Any) -> Table | None:
    """The rows of a pandas or Polars frame, of an Arrow table, or that Spark collected."""
    kind = type(data)
    if hasattr(kind, "collect_schema") and hasattr(kind, "collect"):
        return table_of(data.collect())
    if hasattr(kind, "to_dicts"):
        return Table.of(data.to_dicts())
    if hasattr(kind, "to_pylist") and hasattr(data, "schema"):
        return Table.of(arrow_rows(data))
    if hasattr(kind, "itertuples"):
        return _of_pandas(data)
    if isinstance(data, (list, tuple)) and data and hasattr(data[0], "asDict"):
        return Table.of(row.asDict(True) for row in data)
    return None


def _of_pandas(frame: Any) -> Table:
    """A named index is a column too."""
    index = frame.index.tolist()
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(drop=any(name in frame.columns for name in frame.index.names))
    names = list(frame.columns)
    if len(set(names)) < len(names):
        raise InputError("two columns have the same name", "Rename one.")
    rows = (dict(zip(names, row, strict=True)) for row in frame.itertuples(False, None))
    return replace(Table.of(rows), index=index)


def arrow_rows(table: Any) -> list[dict[str, Any]]:
    """The rows of an Arrow table or batch as dictionaries, and likewise its maps."""
    rows: list[dict[str, Any]] = table.to_pylist()
    for name in (field.name for field in table.schema if hasattr(field.type, "key_type")):
        for row in rows:
            row[name] = dict(row[name] or ())
    return rows
