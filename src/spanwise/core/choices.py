"""Readings: values of the reading options, as a reader detects them or a refusal offers them."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from spanwise.core.text import printable

Side = Literal["gold", "pred"]
SIDES: tuple[Side, Side] = ("gold", "pred")


class Setting(NamedTuple):
    """One reading option of one side, with its value as it is typed on the command line."""

    side: Side
    name: str
    value: str


Choice = tuple[Setting, ...]
"""One way to read the inputs. Choices are joined with +."""


def choice(side: Side | None, **values: object) -> Choice:
    """These options for one side, or with None for both. A list repeats its option."""
    return tuple(
        Setting(each, name, str(value))
        for each in (SIDES if side is None else [side])
        for name, given in values.items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None
    )


def common_reading(parts: Iterable[Choice]) -> Choice:
    """The settings on which all parts agree that speak of their side."""
    readings = list(dict.fromkeys(parts))

    def is_disputed(setting: Setting) -> bool:
        of_its_side = (x for x in readings if any(other.side == setting.side for other in x))
        return any(setting not in reading for reading in of_its_side)

    settings = dict.fromkeys(setting for reading in readings for setting in reading)
    return tuple(setting for setting in settings if not is_disputed(setting))


def flags_of(chosen: Choice, names_sides: bool = True) -> list[str]:
    """The settings as arguments of a command. What both sides share is given once."""
    flags: dict[tuple[str, str], None] = {}
    for side, name, value in chosen:
        is_shared = {*choice(None, **{name: value})} <= {*chosen}
        prefix = f"{side}-" if names_sides and not is_shared else ""
        flags[f"--{prefix}{name.replace('_', '-')}", value] = None
    return [argument for flag in flags for argument in flag]


def as_typed(flags: Sequence[str]) -> str:
    """The flags on one line, ready to be pasted into a shell."""
    return printable(" ".join(map(_quoted, flags)))


def _quoted(argument: str) -> str:
    """Quote an argument for a shell: in double quotes, if that is safe and spares escapes."""
    is_plainer = "'" in argument and set(argument).isdisjoint('"$`!\\')
    return f'"{argument}"' if is_plainer else shlex.quote(argument)
