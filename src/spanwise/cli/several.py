"""Naming the inputs of commands that take several."""

from __future__ import annotations

import os
from collections.abc import Sequence

from spanwise.api.several import default_names, distinct


def named_paths(arguments: Sequence[str]) -> dict[str, str]:
    """Each argument is a path, or NAME=PATH."""
    given = [_split(argument) for argument in arguments]
    defaults = iter(default_names([path for name, path in given if not name]))
    names = distinct([name or next(defaults) for name, _ in given])
    return {name: path for name, (_, path) in zip(names, given, strict=True)}


def _split(argument: str) -> tuple[str, str]:
    name, _, path = argument.partition("=")
    is_named = (path == "-" or os.path.exists(path)) and not os.path.exists(argument)
    return (name, path) if is_named else ("", argument)
