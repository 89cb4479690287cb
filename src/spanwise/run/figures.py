"""The figures in a result's JSON: as a table for a data frame, or flat for an experiment tracker.

Whatever a result or one of its sections adds to the JSON thus appears in both.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from spanwise.core.exceptions import MissingExtraError

# What MLflow refuses in a name, which is more than other trackers do. A slash joins the parts.
_UNSAFE = re.compile(r"[^\w.\- ]|^\.+$")
# MLflow takes 250 characters, and a key has at most two names of the user's.
_LONGEST_PART = 90
_NO_FIGURES = ("schema", "notices", "resampling")
_BY_USERS_VALUES = ("entries", "confusion", "by_value")
"""Parts of a mode's detail that grow with the data."""
_DIMENSIONS = {
    **dict.fromkeys(("modes", "other_modes"), ("mode",)),
    **dict.fromkeys(("by_label", "labels"), ("label",)),
    **dict.fromkeys(("systems", "annotators", "pairs"), ("system",)),
    "slices": ("field", "slice"),
    "slice_means": ("field",),
}
"""The keys whose members are named in columns of the table, and not in the figure's name."""
_FIGURE_OF_NUMBERS = {"other_modes": "f1", "labels": "spans"}
_NOT_IN_TABLE = (*_NO_FIGURES, "checks", "curves", "thresholds", "objective", "confidence")
_INTERVAL_OF = {
    "interval": ("f1", "mean_f1", "coverage", "difference"),
    "lenient_interval": ("lenient_f1", "mean_lenient_f1"),
    "lower_bound": ("coverage", "recall"),
}
"""The figure that each belongs to: the first of these that stands beside it."""
_MAY_BE_UNDEFINED = ("precision", "recall", "f1", "fbeta", "coverage", "difference", "p")

Column = tuple[str, type, list[Any]]
"""A name, a type and the values."""


class Figure(NamedTuple):
    """One row of the table. None stands for all labels, or for what does not apply."""

    mode: str | None = None
    system: str | None = None
    field: str | None = None
    slice: str | None = None
    figure: str = ""
    label: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None


def figure_columns(content: Mapping[str, Any]) -> Iterator[Column]:
    """The table of a result's figures. Columns that apply to none of them are left out."""
    figures = {key: value for key, value in content.items() if key not in _NOT_IN_TABLE}
    rows = dict.fromkeys(_rows(figures, Figure(mode=content.get("mode"))))  # JSON repeats some.
    for name in Figure._fields:
        values = [getattr(row, name) for row in rows]
        is_optional = name in ("mode", "system", "field", "slice")
        if not is_optional or any(value is not None for value in values):
            yield name, float if name in ("value", "low", "high") else str, values


def _rows(figures: Mapping[str, Any], where: Figure) -> Iterator[Figure]:
    """A row for each number in one JSON object and in those within it."""
    for key, value in figures.items():
        inner = where._replace(figure=f"{where.figure}{key}.")
        if _is_number(value) or (value is None and key in _MAY_BE_UNDEFINED):
            low, high = _interval(figures, key)
            number = None if value is None else float(value)
            yield where._replace(figure=f"{where.figure}{key}", value=number, low=low, high=high)
        elif key in _DIMENSIONS:
            yield from _rows_by(_DIMENSIONS[key], key, value, where)
        elif not key.endswith("interval") and key not in _BY_USERS_VALUES:
            members = {str(name): each for name, each in _members(value, key)}
            yield from _rows(members, where if key == "overall" else inner)


def _rows_by(columns: tuple[str, ...], key: str, members: Any, where: Figure) -> Iterator[Figure]:
    """The rows of each member, with its name in the first of `columns`."""
    column, *inner_columns = columns
    for name, member in _members(members, key):
        named: dict[str, Any] = {column: str(name)}
        if inner_columns:
            yield from _rows_by(tuple(inner_columns), key, member, where._replace(**named))
        elif isinstance(member, Mapping):
            yield from _rows(member, where._replace(**named))
        else:
            yield from _rows({_FIGURE_OF_NUMBERS.get(key, key): member}, where._replace(**named))


def _interval(figures: Mapping[str, Any], name: str) -> Any:
    """The low and high end that a JSON object gives for one of its figures."""
    for key, candidates in {f"{name}_interval": (name,), **_INTERVAL_OF}.items():
        owner = next((figure for figure in candidates if figure in figures), None)
        if owner == name and figures.get(key) is not None:
            return (figures[key], None) if key == "lower_bound" else figures[key]
    return None, None


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def data_frame(library: str, columns: Iterable[Column]) -> Any:
    """A data frame of "pandas" or "polars"."""
    try:
        module = import_module(library)
    except ImportError as error:
        raise MissingExtraError(
            f"to_{library} needs {library}, which could not be imported ({error})",
            f"Install it with pip install {library}.",
        ) from error
    if library == "polars":
        return module.DataFrame([module.Series(name, x, dtype=kind) for name, kind, x in columns])
    types = {str: "object", int: "Int64", float: "float64", bool: "boolean"}
    return module.DataFrame(
        {name: module.Series(x, dtype=types[kind]) for name, kind, x in columns}
    )


def flat_figures(content: Mapping[str, Any], prefix: str) -> dict[str, float]:
    """Each figure under its path in the JSON, spelt so that any tracker takes it."""
    rest = {key: value for key, value in content.items() if key not in _NO_FIGURES}
    if "checks" in rest:
        rest["checks"] = {"failed": sum(not check["passed"] for check in rest["checks"])}
    # A mode's figures stand directly under its name.
    modes = rest.pop("modes") if isinstance(rest.get("modes"), Mapping) else {}
    return dict(_figures([*modes.items(), *rest.items()], prefix))


def _figures(
    members: Iterable[tuple[object, Any]], prefix: str, in_detail: bool = False
) -> Iterator[tuple[str, float]]:
    """Every number among some JSON members, at any depth, under a safe and distinct path.

    `in_detail` says that the members lie under "detail", where some keys hold users' values.
    """
    taken = set()
    for key, value in members:
        name = safe = _UNSAFE.sub("_", str(key))[:_LONGEST_PART] or "_"
        number = 1
        while name in taken:
            number += 1
            name = f"{safe}_{number}"
        taken.add(name)
        if _is_number(value):
            yield prefix + name, float(value)
        if not (in_detail and key in _BY_USERS_VALUES):
            inner = _members(value, str(key))
            yield from _figures(inner, f"{prefix}{name}/", in_detail or key == "detail")


def _members(value: Any, key: str) -> Iterator[tuple[object, Any]]:
    """The named parts of a JSON value. Examples and the points of curves have no names."""
    if isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list) and key.endswith("interval"):
        yield from zip(("low", "high"), value, strict=False)
    elif isinstance(value, list) and key == "runs":
        yield from enumerate(value, 1)
    elif isinstance(value, list):
        for item in (each for each in value if isinstance(each, Mapping)):
            if "name" in item:
                yield item["name"], item
            elif "a" in item and "b" in item:
                yield f"{item['a']} vs {item['b']}", item
