"""Which inputs are which system's runs."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, place
from spanwise.core.notices import Notice, unused_option
from spanwise.core.text import counting_order, listing, printable
from spanwise.formats.load import is_path
from spanwise.run.named_inputs import default_names, distinct, is_one_input, is_whole_input


class Arguments(list[tuple[str, Any]]):
    """Inputs with their names, which may repeat as on the command line. "" is no name."""

    @classmethod
    def parse(cls, arguments: Iterable[str]) -> Arguments:
        """Split each argument into its name, if it starts with NAME=, and a path or a glob."""
        parsed = cls()
        for argument in arguments:
            name, _, path = argument.partition("=")
            is_found = path == "-" or os.path.exists(path) or glob.has_magic(path)
            is_named = is_found and not (os.path.exists(argument) or glob.glob(argument))
            parsed.append((name, path) if is_named else ("", argument))
        return parsed


class Systems(NamedTuple):
    inputs: dict[str, Any]
    """Every run, under a name of its own."""
    runs: dict[str, list[str]]
    """For each system, the names of its runs."""
    notices: list[Notice]


def systems_of(given: Any, runs: bool | None) -> Systems:
    """Name the inputs, and group them into systems.

    With `runs` None, only a name that plainly maps to several inputs is taken to have runs.
    """
    if isinstance(given, Mapping):
        pairs = [
            (str(name), each) for name, value in given.items() for each in _runs(name, value, runs)
        ]
        runs = len(pairs) > len(given) if runs is None else runs
    elif isinstance(given, Arguments):
        pairs = given
    else:
        pairs = [("", each) for each in ([given] if is_one_input(given) else given)]
    pairs = [(name, each) for name, item in pairs for each in _expanded(item)]
    uses = Counter(name for name, _ in pairs if name)
    repeated = [name for name, count in uses.items() if count > 1]
    if len(pairs) - (uses.total() - len(uses) if runs else 0) < 2:
        raise InputError(
            "at least two systems are needed",
            "Give each one's input; in Python, as a list or as a mapping from names.",
        )
    names, grouped = _names(pairs, repeated), dict[str, list[str]]()
    for (name, _), own in zip(pairs, names, strict=True):
        grouped.setdefault(name if runs and name in repeated else own, []).append(own)
    notices = []
    if repeated and not runs:
        summary = (
            f"{how_many('name')} {IS} given to several inputs, each ranked on its own: "
            f"{listing(repeated)}."
        )
        advice = "Add --runs to take them as training runs of one system."
        notices.append(Notice("repeated_name", len(repeated), summary, advice, level="warning"))
    elif runs and not repeated:
        advice = "Give each run of a system the same NAME=, or write NAME=GLOB."
        notices.append(unused_option("--runs, as no system has two runs", advice, "warning"))
    return Systems(dict(zip(names, (each for _, each in pairs), strict=True)), grouped, notices)


def _names(pairs: list[tuple[str, Any]], repeated: list[str]) -> list[str]:
    """A name for each input. None takes a repeated name, which stands for several."""
    defaults = {
        name: iter(_own_names([item for each, item in pairs if each == name], name))
        for name in ("", *repeated)
    }
    names = [next(defaults[name]) if name in defaults else name for name, _ in pairs]
    return distinct([*repeated, *names])[len(repeated) :]


def _own_names(inputs: list[Any], system: str) -> list[str]:
    """Name some inputs: as systems, or as the runs of `system` if that is not empty."""
    if not system:
        return default_names(inputs)
    are_files = all(map(is_path, inputs))
    own = default_names(inputs) if are_files else [f"run {n + 1}" for n in range(len(inputs))]
    return [f"{system} ({name})" for name in own]


def _runs(name: object, value: Any, runs: bool | None) -> list[Any]:
    """The runs of the system `name`: the items of its value, or else that value as its one run."""
    if not isinstance(value, (list, tuple)):
        return [value]
    if runs and not value:
        raise InputError(f"{printable(str(name))} has no runs", "Give a list of predictions.")
    is_several = bool(value) and all(map(is_whole_input, value))
    return list(value) if is_several or (runs and not is_one_input(value)) else [value]


def _expanded(item: Any) -> list[Any]:
    """The files that a pattern matches, in counting order. Anything else stands for itself."""
    if not is_path(item) or os.path.exists(item) or not glob.has_magic(os.fspath(item)):
        return [item]
    found = sorted(glob.glob(os.path.expanduser(item), recursive=True), key=counting_order)
    if not found:
        raise InputError("no file matches this pattern", "Check the path.", place(os.fspath(item)))
    return found
