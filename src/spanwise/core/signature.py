"""The one line that names every convention that can move a number."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from spanwise.core.options import READ_OPTIONS, SHARED_OPTIONS, Options
from spanwise.core.text import printable
from spanwise.core.version import VERSION

_ALWAYS = ("repair", "attribute", "nested", "seed")
_DEFAULTS = Options()


def sign(options: Options, facts: Mapping[str, object]) -> str:
    """The signature of a run. `facts` are what only the run knows, such as its unit."""
    parts: dict[str, object] = {"spanwise": VERSION, **facts}
    for name, declared in READ_OPTIONS.items():
        if declared.signed:
            parts |= per_side(name, getattr(options.gold, name), getattr(options.pred, name))
    for name, declared in SHARED_OPTIONS.items():
        value = getattr(options, name)
        changed = value != getattr(_DEFAULTS, name) and value != {}
        if declared.signed and (changed or name in _ALWAYS):
            parts.setdefault(name, value)
    return "|".join(f"{name.replace('_', '-')}:{_spelt(value)}" for name, value in parts.items())


def parts_of(signature: str) -> dict[str, str]:
    """A signature's values by name, as they are spelt in it."""
    parts = (part.partition(":") for part in re.split(r"(?<!\\)\|", signature))
    return {name: value for name, _, value in parts}


def per_side(name: str, gold: object, pred: object) -> dict[str, object]:
    """One entry where the sides agree, else one for each side that has a value."""
    entries = {name: gold} if gold == pred else {f"gold_{name}": gold, f"pred_{name}": pred}
    return {key: value for key, value in entries.items() if value is not None}


def _spelt(value: Any) -> str:
    """A value of any type as a signature writes it."""
    if hasattr(value, "signature"):
        return str(value.signature)
    if isinstance(value, Mapping):
        return ",".join(f"{_spelt(key)}={_spelt(value[key])}" for key in sorted(value))
    if isinstance(value, (list, tuple)):
        return ",".join(map(_spelt, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    return escaped(str(os.fspath(value) if isinstance(value, os.PathLike) else value))


def escaped(text: str) -> str:
    """A text for a signature: on one line, and with the signature's own separators escaped."""
    return printable(text).replace("|", "\\|").replace(",", "\\,")
