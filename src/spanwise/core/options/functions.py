"""Which options each public function takes, and the decorator that holds callers to that."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from spanwise.core import options
from spanwise.core.exceptions import InputError, OptionError
from spanwise.core.files import recording_inputs
from spanwise.core.options import DECLARED, READ_OPTIONS, unknown_option
from spanwise.core.options.declaring import true_or_false
from spanwise.core.options.keywords import SharedKeywords, TagNames

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
else:
    from typing_extensions import Unpack as Unpack

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


class ConvertKeywords(SharedKeywords, total=False):
    """The shared options without `scheme`."""

    tag_names: TagNames | None
    mask: bool | None


class ModelKeywords(SharedKeywords, total=False):
    """The shared options without `tag_names`."""

    scheme: str | None
    mask: bool | None


class PiiKeywords(SharedKeywords, total=False):
    """The shared options without `mask`."""

    scheme: str | None
    tag_names: TagNames | None


class EvaluateKeywords(ConvertKeywords, ModelKeywords):
    """The shared options, as `evaluate` and the other functions take them."""


def _group(name: str) -> set[str]:
    return {option for option, declared in DECLARED.items() if declared.group == name}


# They are read for one side, but only a mode's values need them.
_NOTATIONS = {name for name in DECLARED if name.endswith(("date_order", "decimal_mark"))}
_READING = _group(options.READING) - _NOTATIONS
_PRIVACY = _group(options.PRIVACY)
_PAIRING = _READING | _PRIVACY | _group(options.CONVENTIONS) | _group(options.PREDICTIONS)
_MODES = _group(options.MODES) | _NOTATIONS
_CERTAINTY = _group(options.CERTAINTY)
_SCORING = _PAIRING | _MODES | _CERTAINTY
_SECRETS = _group(options.SECRETS) | {"confidence", "group_by"}

OPTIONS_OF: dict[str, set[str]] = {
    "evaluate": _SCORING | {"details"},
    "Evaluator": _SCORING | {"details"},
    "Scorer": _SCORING,
    "compare": _SCORING | {"details"},
    "compute_metrics": _SCORING - {"tag_names"},
    "explain": _SCORING,
    "errors": (_PAIRING | _MODES | {"details"}) - {"beta"},
    "agree": _PAIRING | _CERTAINTY | {"details"},
    "audit": (_PAIRING | {"details"}) - {"tag_names"},
    "review": _PAIRING | {"seed"},
    "choose_thresholds": (_PAIRING | _SECRETS | {"beta", "details"}) - {"threshold"},
    "evaluate_pii": (_PAIRING | _SECRETS | {"details"}) - {"mask"},
    "check": _PAIRING - _group(options.PREDICTIONS) - {"labels", "trim", "nested", "attribute"},
    "convert": (_PAIRING | {"seed"})
    - {"scheme", "attribute", "unpaired", "unreadable", "align_text"},
    "read": _READING & set(READ_OPTIONS),
    "predict": _READING | _PRIVACY | {"repair"},
}
"""The shared options that each public function takes, by its name."""


def only(function: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `given` options that the named function takes."""
    return {name: value for name, value in given.items() if name in OPTIONS_OF[function]}


def public(function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """Hold a function's callers to its annotations, and record the files that a call reads.

    A keyword must be a parameter or among its `OPTIONS_OF`, and a `bool` must be one.
    Its module needs `from __future__ import annotations`.
    """
    title = function.__qualname__.removesuffix(".__init__")
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    taken = {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]}
    taken |= OPTIONS_OF[title] if "options" in function.__annotations__ else set()
    switches = {
        name for name, kind in function.__annotations__.items() if kind in ("bool", "bool | None")
    }

    @wraps(function)
    def checked(*arguments: _Arguments.args, **given: _Arguments.kwargs) -> _Returned:
        for name in [name for name in given if name not in taken]:
            if name not in DECLARED:
                raise unknown_option(name)
            if given.pop(name) is not None:
                raise OptionError(f"the option {name!r} does not apply to {title}", "Leave it out.")
        for name, value in (*zip(positional, arguments, strict=False), *given.items()):
            if name in switches and value is not None:
                try:
                    true_or_false(value)
                except ValueError as expected:
                    raise InputError(f"{name} cannot be {value!r}", f"Give {expected}.") from None
        with recording_inputs():
            return function(*arguments, **given)

    return checked
