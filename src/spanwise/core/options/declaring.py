"""How an option is declared, and the checks that several options share."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

from spanwise.core.exceptions import InputError

Names = str | Iterable[str]
"""Several names, or one string of them joined by commas."""
PathOrFunction = str | os.PathLike[str] | Callable[..., Any]


class Declaration(NamedTuple):
    """How an option is checked and shown. `check` raises ValueError with what it expects."""

    group: str
    help: str
    check: Callable[[Any], Any]
    metavar: str = ""
    repeatable: bool = False
    signed: bool = True


def option(default: Any, group: str, help: str, check: Callable[[Any], Any], **more: Any) -> Any:
    return field(default=default, metadata={"declared": Declaration(group, help, check, **more)})


def choice(default: str | None, group: str, help: str, literal: Any) -> Any:
    """An option whose values are those of a `Literal` type."""
    choices = get_args(literal)
    return option(default, group, help, one_of(choices), metavar="|".join(choices))


def switch(group: str, help: str, **more: Any) -> Any:
    return option(False, group, help, true_or_false, **more)


def true_or_false(value: Any) -> bool:
    """Not `bool`, which makes "false" true. NumPy's booleans, 0 and 1 pass."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value.lower()

    return check


def number(expected: str, allowed: Callable[[float], bool], whole: bool = False) -> Any:
    def check(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, (str, Integral if whole else Real)):
            raise ValueError(expected)
        try:
            number = int(value) if whole else float(value)  # type: ignore[arg-type]
        except ValueError:
            raise ValueError(expected) from None
        if not allowed(number):
            raise ValueError(expected)
        return number

    return check


def names_in(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    names = tuple(value) if isinstance(value, Iterable) else ()
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError("one or more names")
    return tuple(map(str, names))


def checked_label_set(value: Any) -> tuple[str, ...]:
    try:
        return names_in(value)
    except ValueError:
        remedy = 'Give the labels of all gold, as in ["PER", "LOC"].'
        raise InputError(f"label_set cannot be {value!r}", remedy) from None


def assignments(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    assigned: dict[str, Any] = {}
    for item in [value] if isinstance(value, str) else names_in(value) if value else ():
        name, _, target = (part.strip() for part in item.partition("="))
        if not name or not target or "=" in target or assigned.setdefault(name, target) != target:
            raise ValueError("NAME=VALUE, one pair at a time and each name once")
    return assigned


def path_or_function(value: Any) -> Any:
    if not (callable(value) or isinstance(value, (str, os.PathLike))):
        raise ValueError("a path or a function")
    return value


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}", f"Give one of {', '.join(choices)}.")


def check_limit(limit: object) -> None:
    """`limit` is how many examples a result should list, or None for its default."""
    is_count = isinstance(limit, Integral) and not isinstance(limit, bool) and int(limit) >= 0
    if limit is not None and not is_count:
        raise InputError(f"--limit cannot be {limit!r}", "Give a whole number, 0 or more.")
