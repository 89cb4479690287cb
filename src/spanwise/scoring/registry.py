"""The modes by name, and which of them an evaluation uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.options import Options
from spanwise.scoring import modes
from spanwise.scoring.modes import FunctionMode, Mode


def _link(options: Options) -> Mode:
    from spanwise.scoring.link import link_mode

    return link_mode(options)


MODES: dict[str, Callable[[Options], Mode]] = {
    "strict": lambda _: modes.STRICT,
    "exact": lambda _: modes.EXACT,
    "partial": lambda _: modes.PARTIAL,
    "type": lambda _: modes.TYPE,
    "overlap": lambda options: modes.OverlapMode(options.min_overlap),
    "soft": lambda _: modes.SoftMode(),
    "fair": lambda _: modes.FAIR,
    "surface": lambda _: modes.SurfaceMode(),
    "link": _link,
}


def modes_of(options: Options) -> tuple[Mode, ...]:
    """The headline mode, the others asked for, then the rest of the four that are always there."""
    wanted = [*options.mode, *(["link"] if options.link is not None else [])]
    wanted += [mode.name for mode in modes.SEMEVAL_MODES]
    chosen: dict[str, Mode] = {}
    for item in dict.fromkeys(wanted):
        mode = MODES[item](options) if item in MODES else _own_mode(item)
        if mode.name in chosen or (item not in MODES and mode.name in MODES):
            raise InputError(f"two modes are called {mode.name}", "Rename your function.")
        chosen[mode.name] = mode
    return tuple(chosen.values())


def _own_mode(item: Any) -> Mode:
    if isinstance(item, str) and ":" not in item:
        raise InputError(
            f"there is no mode {item!r}", f"Choose one of {', '.join(MODES)}, or MODULE:FUNCTION."
        )
    function = import_function(item) if isinstance(item, str) else item
    name = getattr(function, "__name__", type(function).__name__)
    return FunctionMode("custom" if name == "<lambda>" else name, function)


def import_function(reference: str) -> Any:
    """The function that "module:name" refers to. The working folder is searched last."""
    module, _, name = reference.rpartition(":")
    sys.path.append(os.getcwd())
    try:
        function = getattr(import_module(module.removesuffix(".py").replace(os.sep, ".")), name)
    except (ImportError, AttributeError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{reference!r} cannot be imported ({error})",
            "Write MODULE:FUNCTION, for a module that is installed or in the working folder.",
        ) from error
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(os.getcwd()))
    if not callable(function):
        raise InputError(f"{reference!r} is not a function", "Write MODULE:FUNCTION.")
    return function
