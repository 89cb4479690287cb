"""What other packages add through the entry points `spanwise.formats`, `.modes`, `.validators`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from spanwise.core.exceptions import InputError


def installed(group: str) -> Mapping[str, Callable[[], Any]]:
    """Each plug-in's name in the group `spanwise.GROUP`, with a function that loads it."""
    if not _any_declared():
        return {}
    return {name: partial(_load, group, name) for name in _entry_points(group)}


@cache
def _any_declared() -> bool:
    """Whether any package may add a plug-in. This is far quicker than importlib.metadata."""
    for entry in sys.path:
        try:
            names = os.listdir(entry or ".")
        except NotADirectoryError:
            return True  # An archive, which only importlib.metadata can look into.
        except OSError:
            continue
        for name in names:
            if name.lower().endswith((".dist-info", "egg-info")):
                try:
                    with open(os.path.join(entry, name, "entry_points.txt"), "rb", 0) as file:
                        if b"[spanwise." in file.read():
                            return True
                except OSError:
                    continue
    return False


@cache
def _entry_points(group: str) -> dict[str, list[Any]]:
    from importlib.metadata import entry_points

    by_name: dict[str, list[Any]] = {}
    for point in sorted(entry_points(group=f"spanwise.{group}"), key=lambda each: each.name):
        by_name.setdefault(point.name, []).append(point)
    return by_name


@cache
def _load(group: str, name: str) -> Any:
    points = _entry_points(group)[name]
    packages = " and ".join(point.dist.name for point in points)
    if len({point.value for point in points}) > 1:
        raise InputError(
            f"the packages {packages} each add {name!r} to spanwise.{group}",
            "Uninstall all but one of them.",
        )
    try:
        return points[0].load()
    except Exception as error:
        raise InputError(
            f"the plug-in {name!r} in spanwise.{group} cannot be loaded "
            f"({type(error).__name__}: {error})",
            f"Repair the package {packages}, or remove it with: pip uninstall {packages}",
        ) from error
