"""Users' own code: functions named as MODULE:FUNCTION, and what packages add by entry points."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.files import note_input
from spanwise.core.messages import quote


class ImportedFunction:
    """A function given as text. Another process imports it anew, from wherever this one did.

    What it raises is bad input: a traceback would end with the status of a failed check.
    """

    def __init__(self, reference: str) -> None:
        self._reference, self.__wrapped__ = reference, import_function(reference)
        self.__name__ = reference.rpartition(":")[2]

    def __call__(self, *arguments: Any) -> Any:
        """Call the user's function, and turn what it raises into an error that names its line."""
        try:
            return self.__wrapped__(*arguments)
        except Exception as error:
            import traceback

            own = traceback.extract_tb(error.__traceback__)[1:2]
            raise InputError(
                f"{self._reference} raised {type(error).__name__}: {quote(error)}",
                "Mend the function." if own else "Check the arguments that it takes.",
                f"{own[0].filename}, line {own[0].lineno}" if own else "",
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedFunction, (self._reference,)


def import_function(reference: str) -> Any:
    """The function that "module:name" or "path.py:name" refers to.

    For a module, the working folder is searched last.
    """
    module, _, name = reference.rpartition(":")
    file = Path(module).resolve() if module.endswith(".py") else None
    search_path = sys.path[:]
    sys.path[:] = [str(file.parent), *sys.path] if file else [*sys.path, os.getcwd()]
    try:
        found = import_module(file.stem if file else module)
        if file and Path(getattr(found, "__file__", None) or "").resolve() != file:
            raise ImportError(f"{file.stem} is the name of another module")
        function = getattr(found, name)
    except Exception as error:
        raise InputError(
            f"{reference!r} cannot be imported ({error})",
            "Write MODULE:FUNCTION for a module that is installed or in the working folder, "
            "or FILE.py:FUNCTION.",
        ) from error
    finally:
        sys.path[:] = search_path
    for owner in (found, sys.modules.get(getattr(function, "__module__", None) or "")):
        if source := getattr(owner, "__file__", None):
            note_input(source)
    if not callable(function):
        raise InputError(f"{reference!r} is not a function", "Write MODULE:FUNCTION.")
    return function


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
        for name in (name for name in names if name.lower().endswith((".dist-info", "egg-info"))):
            with (
                suppress(OSError),
                open(os.path.join(entry, name, "entry_points.txt"), "rb") as file,
            ):
                if b"[spanwise." in file.read():
                    return True
    return False


@cache
def _entry_points(group: str) -> dict[str, list[Any]]:
    """The installed entry points of one of spanwise's groups, by name."""
    from importlib.metadata import entry_points

    by_name: dict[str, list[Any]] = {}
    for point in sorted(entry_points(group=f"spanwise.{group}"), key=lambda each: each.name):
        by_name.setdefault(point.name, []).append(point)
    return by_name


@cache
def _load(group: str, name: str) -> Any:
    """Import a plug-in. Two packages that give different things the same name are an error."""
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
