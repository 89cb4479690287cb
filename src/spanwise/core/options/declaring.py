"""The kinds of value that options take, and how each is checked and brought to one form.

A check raises ValueError with what it expects.
"""

import codecs
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

from spanwise.core.exceptions import InputError
from spanwise.core.labels import EVERY_LABEL, LabelMap
from spanwise.core.options.keywords import Names as Names

Check = Callable[[Any], Any]
FIELD_NAMES = (
    *("documents", "id", "text", "tokens", "spans", "tags", "reply"),
    *("start", "end", "length", "label", "string", "score", "kb_id"),
)
TRIMS = ("whitespace", "punctuation", "possessive", "article")
STEPS = ("case", "accents", "punctuation", "article", "number", "date")


class Kind(NamedTuple):
    """A kind of value: its name in help, its check, and whether its flag may be repeated."""

    metavar: str
    check: Check
    repeatable: bool = False


def true_or_false(value: Any) -> bool:
    """Check a switch. NumPy's booleans, 0 and 1 pass, but a string such as "false" does not."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def one_of(keyword_type: Any) -> Kind:
    """The values of an optional `Literal` type, in any case."""
    choices = get_args(get_args(keyword_type)[0])

    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value.lower()

    return Kind("|".join(choices), check)


def _number(metavar: str, expected: str, is_in_range: Check, convert: Check = float) -> Kind:
    """A number in a range. With `int` to `convert` it, it has to be a whole one."""
    accepted = (str, Integral if convert is int else Real)

    def check(value: Any) -> float:
        with suppress(ValueError):
            is_number = isinstance(value, accepted) and not isinstance(value, bool)
            if is_number and is_in_range(convert(value)):
                return convert(value)
        raise ValueError(f"a {'whole ' if convert is int else ''}number {expected}")

    return Kind(metavar, check)


def names_in(value: Any) -> tuple[str, ...]:
    """The names in a list, or in a string with commas. There must be at least one."""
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
    """A mapping, or one or more strings of the form NAME=VALUE, as a dict."""
    if isinstance(value, Mapping):
        return dict(value)
    assigned: dict[str, Any] = {}
    for item in [value] if isinstance(value, str) else names_in(value) if value else ():
        name, _, target = (part.strip() for part in item.partition("="))
        is_one_pair = name and target and "=" not in target
        if not is_one_pair or assigned.setdefault(name, target) != target:
            raise ValueError("NAME=VALUE, one pair at a time and each name once")
    return assigned


def path_or_function(value: Any) -> Any:
    if not (callable(value) or isinstance(value, (str, os.PathLike))):
        raise ValueError("a path or a function")
    return value


def tag_names(value: Any) -> tuple[str, ...]:
    """Tags in the order of their ids, from names, a mapping of ids or an object with `names`."""
    if isinstance(value, Mapping):
        by_id = {str(key): name for key, name in value.items()}
        if set(by_id) != set(map(str, range(len(by_id)))):
            raise ValueError("a list of tags, or a mapping from the ids 0, 1, 2... to tags")
        value = [by_id[str(index)] for index in range(len(by_id))]
    return names_in(getattr(value, "names", value))


def _columns(value: Any) -> tuple[str | int, ...]:
    """One or more columns, each as a header name or a number from 1."""
    items = names_in(value) if isinstance(value, str) else value
    columns = tuple(
        int(item) if str(item).lstrip("-").isdecimal() else item
        for item in (items if isinstance(items, (list, tuple)) else [items])
    )
    if not all(isinstance(each, str) or (isinstance(each, int) and each > 0) for each in columns):
        raise ValueError("a header name, or a number from 1")
    return columns


def _fields(value: Any) -> tuple[str, ...]:
    """Check the paths of --field, each as NAME=PATH. A path may hold commas and equals signs."""
    if isinstance(value, Mapping):
        value = [f"{name}={path}" if isinstance(path, str) else "" for name, path in value.items()]
    paths: dict[str, str] = {}
    for item in [value] if isinstance(value, str) else names_in(value) if value else ():
        name, _, path = (part.strip() for part in item.partition("="))
        if name not in FIELD_NAMES or not path or paths.setdefault(name, path) != path:
            raise ValueError(f"NAME=PATH, with each NAME once and among {', '.join(FIELD_NAMES)}")
    if "end" in paths and "length" in paths:
        raise ValueError("either end or length")
    return tuple(f"{name}={paths[name]}" for name in FIELD_NAMES if name in paths)


def encoding(value: Any) -> str:
    """Python's own name for a text encoding."""
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except (LookupError, TypeError):
        raise ValueError("the name of a text encoding, such as utf-8 or cp1252") from None


def sorted_names(value: Any) -> tuple[str, ...]:
    return tuple(sorted(set(names_in(value))))


def trims(value: Any) -> tuple[str, ...]:
    """The chosen kinds of trimming, in the order of `TRIMS`."""
    chosen = {name.lower() for name in names_in(value)} if value else set()
    if not chosen <= set(TRIMS):
        raise ValueError(f"one of {', '.join(TRIMS)}")
    return tuple(name for name in TRIMS if name in chosen)


def protected_values(value: Any) -> dict[str, tuple[str, ...]]:
    """Assignments of the form KEY=A,B, as the sorted values of each key."""
    try:
        return {key: sorted_names(values) for key, values in assignments(value).items()}
    except ValueError:
        raise ValueError("KEY=A,B, such as label=PERSON,EMAIL, and each KEY once") from None


def whole_words(value: Any) -> tuple[str, ...]:
    """Distinct words, sorted and in lower case. Each must begin with a letter or digit."""
    words = sorted_names(value)
    if not all(word[:1].isalnum() for word in words):
        raise ValueError("whole words, such as mr,mrs")
    return tuple(sorted({word.lower() for word in words}))


def _label_map(value: Any) -> LabelMap:
    """Check pairs of labels. The files among them are read later, once the encoding is known."""
    if isinstance(value, LabelMap):
        return value
    pairs: dict[str, str] = {}
    files = []
    items: Iterable[Any] = [value] if isinstance(value, Mapping) else _one_or_many(value)
    for item in items:
        is_name = isinstance(item, str) and ("=" not in item or os.path.isfile(item))
        if isinstance(item, os.PathLike) or (is_name and os.path.exists(item)):
            files.append(os.fspath(item))
        elif is_name:
            raise ValueError("NAME=VALUE, or the path of a CSV or JSON file that exists")
        else:
            for old, new in assignments(item).items():
                if not all(isinstance(label, str) and label for label in (old, new)):
                    raise ValueError("a mapping from labels to labels")
                if pairs.setdefault(old, new) != new:
                    raise ValueError("NAME=VALUE, one pair at a time and each name once")
    if "O" in pairs.values():
        raise ValueError("a label in place of O; --labels is what leaves labels out")
    return LabelMap(pairs, files)


def modes(value: Any) -> tuple[Any, ...]:
    """One or more modes, each a name, a function or an object with a name."""
    if isinstance(value, str):
        return names_in(value)
    given = tuple(value) if isinstance(value, Iterable) and not callable(value) else (value,)
    if not all(isinstance(mode, str) or callable(mode) or hasattr(mode, "name") for mode in given):
        raise ValueError("the name of a mode, a function, or a list of those")
    return given


def attribute_keys(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for each in names_in(value) for key in names_in(each)))


def _one_or_many(value: Any) -> Iterable[Any]:
    """The items of a collection. A string, or anything else that is single, is one item."""
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else value


def normalizing_steps(value: Any) -> dict[str, tuple[Any, ...]] | None:
    """Each label's steps. In a string, LABEL= holds for the steps that follow it."""
    expected = f"{', '.join(STEPS)} or MODULE:FUNCTION, for all labels or after LABEL="
    steps: dict[str, dict[Any, None]] = {}
    by_label = value if isinstance(value, Mapping) else {EVERY_LABEL: value}
    for owner, given in by_label.items():
        for item in _one_or_many(given):
            label = owner
            for step in names_in(item) if isinstance(item, str) else [item]:
                if isinstance(step, str) and "=" in step:
                    label, _, step = (part.strip() for part in step.rpartition("="))
                is_named = isinstance(step, str) and (step in STEPS or ":" in step)
                is_step = is_named or callable(step)
                if not (is_step and label and isinstance(label, str)):
                    raise ValueError(expected)
                steps.setdefault(label, {})[step] = None
    # Functions keep their order and come first. The order of the other steps is fixed.
    in_order = {
        label: tuple(sorted(given, key=lambda step: STEPS.index(step) if step in STEPS else -1))
        for label, given in steps.items()
    }
    return in_order or None


SWITCH = Kind("", true_or_false)
NAME = Kind("NAME", str)
RATIO = _number("RATIO", "from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE_RATIO = _number("RATIO", "above 0, at most 1", lambda value: 0 < value <= 1)
POSITIVE = _number("NUMBER", "above 0", lambda value: 0 < value < 1e100)
LEVEL = _number("LEVEL", "from 0.5 up to, but not including, 1", lambda value: 0.5 <= value < 1)
RESAMPLES = _number("N", "from 1 to 10000000", lambda value: 1 <= value <= 10**7, int)
SEED = _number("N", "of 0 or more", lambda value: value >= 0, int)
COLUMNS = Kind("COLUMN", _columns)
COLUMN = Kind("COLUMN", lambda value: _columns([value])[0])
FIELD_PATHS = Kind("NAME=PATH", _fields, repeatable=True)
LABEL_PAIRS = Kind("FROM=TO", _label_map, repeatable=True)
