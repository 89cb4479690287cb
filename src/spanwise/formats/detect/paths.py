"""Looking into records: marks, which recognise a layout, and paths, which take values from it.

JMESPath is loaded only for a path that is more than a chain of keys.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.tables.cells import structure
from spanwise.formats.vocabulary import NESTED_ATTRIBUTES, TEXT_KEYS

NOTHING = "`null`"
"""The path of a part that is not to be looked for."""
_GLANCE = 3
"""How many items of a list are enough to recognise it."""
_KEY = r'(?:[A-Za-z_]\w*|"(?:[^"\\]|\\.)*")'
_STEP = rf"{_KEY}|\[(?:-?\d+|\*)\]"
_CHAIN = re.compile(rf"(?!\.)(?:(?:^|\.){_KEY}|\[(?:-?\d+|\*)\])+", re.A)
_BARE_KEY = re.compile(r"[\w#$-]+( [\w#$-]+)*")
_SCALARS = (str, int, float, bool, type(None))


def as_json(value: Any) -> Any:
    """Rows, arrays and libraries' objects as the lists and objects of JSON."""
    if type(value) in (str, int):
        return value
    value = _outer(value)
    if isinstance(value, Mapping):
        return {key: as_json(part) for key, part in value.items()}
    return list(map(as_json, value)) if isinstance(value, list) else value


def _outer(value: Any) -> Any:
    """Any object as a dict, a list or a scalar, at its outer level only. NaN becomes None."""
    if type(value) is dict or type(value) in _SCALARS:
        return None if value != value else value
    if type(value) is not list:
        if hasattr(value, "start_char") and hasattr(value, "label_"):
            parts = {
                "start": value.start_char,
                "end": value.end_char,
                "label": value.label_ or None,
            }
            return parts | {NESTED_ATTRIBUTES: spacy_attributes(value)}
        if isinstance(value, Span):
            return vars(value) | {"label": value.label or None}
        for method in ("asDict", "_asdict", "model_dump", "tolist", "to_list", "as_py"):
            if hasattr(value, method):
                value = getattr(value, method)()
                break
        else:
            if not isinstance(value, (str, tuple, Mapping)) and getattr(value, "__dict__", None):
                return vars(value)
    if not isinstance(value, (list, tuple, set, frozenset)):
        return value
    return value if type(value) is list else list(value)


def spacy_attributes(span: Any) -> dict[str, Any]:
    """The ids of a spaCy span, which has an empty string where there is none."""
    ids = {"kb_id": getattr(span, "kb_id_", ""), "entity_id": getattr(span, "id_", "")}
    return {name: value for name, value in ids.items() if value}


def _keyed(value: Any) -> Mapping[Any, Any]:
    """An object, also from the pairs in which Arrow gives a map. Any other value has no keys."""
    if type(value) is dict or isinstance(value, Mapping):
        return value
    is_map = isinstance(value, list) and all(
        type(x) is tuple and len(x) == 2 and type(x[0]) is str for x in value
    )
    return dict(value) if is_map else {}


class _Condition(NamedTuple):
    steps: tuple[str, ...]
    pattern: re.Pattern[str] | None
    is_negated: bool


@lru_cache(maxsize=256)
def _alternatives(marks: str) -> list[list[_Condition]]:
    """Parse marks such as "a b | c" into the conditions of each alternative."""

    def condition(text: str) -> _Condition:
        steps, _, pattern = text.removeprefix("!").partition("=")
        compiled = re.compile(pattern, re.S) if pattern else None
        return _Condition(tuple(steps.split("/")), compiled, text.startswith("!"))

    return [list(map(condition, each.split())) for each in marks.split(" | ") if each]


def shows(record: Any, marks: str, most: int | None = _GLANCE) -> bool:
    """Whether the record meets all conditions of one alternative in "a b | c".

    A condition such as `spans/[]/label=PER|LOC` is steps and perhaps a pattern for the value. A
    step is a key, `[]` for an item of a list, or `*` or `$` for any key, which an ending may
    follow. A `!` negates it. `most` limits how many items of each list are tried.
    """

    def holds(condition: _Condition) -> bool:
        return (next(_found(record, condition, most), None) is None) == condition.is_negated

    return any(all(map(holds, conditions)) for conditions in _alternatives(marks))


def chosen_keys(record: Any, marks: str) -> list[str]:
    """What `$` can stand for in this record."""
    keys: dict[str, None] = {}
    for group in _alternatives(marks):
        found = [[*_found(record, each, _GLANCE)] for each in group if "$" in "".join(each.steps)]
        keys |= {key: None for key in (found or [[]])[0] if all(key in each for each in found)}
    return list(keys)


def _found(value: Any, condition: _Condition, most: int | None, at: int = 0) -> Iterator[str]:
    """For each way to meet the condition, what `$` stands for, or else ""."""
    steps, pattern, _ = condition
    if at == len(steps):
        is_single = isinstance(value, (str, int))
        if pattern is None or (is_single and pattern.fullmatch(str(value))):
            yield ""
        return
    step, value = steps[at], value if type(value) is dict else _outer(structure(value))
    if step == "[]":
        for item in value[:most] if isinstance(value, list) else ():
            yield from _found(item, condition, most, at + 1)
    elif not (value := _keyed(value)):
        return
    elif step[0] in "*$":
        for key, part in islice(value.items(), 200):
            if str(key).endswith(step[1:]):
                for inner in _found(part, condition, most, at + 1):
                    yield str(key).removesuffix(step[1:]) if step[0] == "$" else inner
    elif step in value:
        yield from _found(value[step], condition, most, at + 1)


@dataclass(frozen=True)
class Path:
    """A JMESPath expression. Written out, a key such as `note id` is one too."""

    text: str
    roots: tuple[str, ...]
    """The keys that it starts from; "" stands for all."""
    search: Callable[[Any], Any]
    """What it finds in a value, or None."""

    def __call__(self, value: Any) -> Any:
        return self.search(value)


@lru_cache(maxsize=1024)
def path_of(text: str) -> Path:
    """Compile a path. Plain keys and indices are walked here, without the path library."""
    if text in (NOTHING, "@"):
        return Path(text, (), lambda value: None if text == NOTHING else value)
    if _BARE_KEY.fullmatch(text) or _CHAIN.fullmatch(text):
        written = [json.dumps(text)] if _BARE_KEY.fullmatch(text) else re.findall(_STEP, text)
        steps = tuple(map(_step, written))
        return Path(text, tuple(x for x in steps[:1] if isinstance(x, str)), partial(_walk, steps))
    from spanwise.formats.detect.path_functions import compiled

    search, roots = compiled(text)
    return Path(text, roots, partial(_searched, text, search, roots))


def is_key(path: str) -> bool:
    """Whether a path is a single key."""
    return bool(_BARE_KEY.fullmatch(path) or re.fullmatch(_KEY, path))


def has_filter(path: str) -> bool:
    """Whether a path chooses among some items, as `spans[?model == 'crf']` does."""
    return "[?" in path


def _step(written: str) -> str | int | None:
    """A key, an index, or None for each item of a list."""
    if written[0] == "[":
        return None if written == "[*]" else int(written[1:-1])
    return str(json.loads(written)) if written[0] == '"' else written


def _walk(steps: Sequence[str | int | None], value: Any) -> Any:
    """The value that the steps lead to, or None. A step is a key, an index, or None for all."""
    for at, step in enumerate(steps):
        if type(value) is not dict and type(value) is not list:
            value = _outer(structure(value))
        if isinstance(step, str):
            value = _keyed(value).get(step)
        elif not isinstance(value, list):
            return None
        elif step is None:
            return [_walk(steps[at + 1 :], item) for item in value]
        else:
            value = value[step] if -len(value) <= step < len(value) else None
    return value


def _searched(text: str, search: Callable[[Any], Any], roots: Sequence[str], value: Any) -> Any:
    """What a compiled path finds in a value. None for nothing, or a condition that fails."""
    if isinstance(value, Mapping) and roots and "" not in roots:
        value = {
            x: value[x] if x in TEXT_KEYS else structure(value[x]) for x in roots if x in value
        }
    try:
        found = search(as_json(value))
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise InputError(
            f"the path {quote(text)} does not fit this record ({quote(error)})",
            "Give all records one shape, or mend the path.",
        ) from None
    return None if found is False else found


def finds_nothing(name: str, path: str, where: str) -> InputError:
    return InputError(
        f"the path {quote(path)} for {name} finds nothing in {where}",
        "Check the path. --gold-field and --pred-field give one for one side alone.",
    )


def step_to(key: Any) -> str:
    """A key as JMESPath writes it."""
    return (
        key
        if re.fullmatch(r"[A-Za-z_]\w*", str(key), re.A)
        else json.dumps(str(key), ensure_ascii=False)
    )


def comparison(path: str, test: str, name: Any) -> str:
    """The condition that a value is "==" or "!=" to a `folded` name, in any spelling."""
    return f"{f'folded({path})' if isinstance(name, str) else path} {test} {literal(name)}"


def literal(value: str | int) -> str:
    """A value as JMESPath writes it."""
    return f"'{value}'" if isinstance(value, str) and "'" not in value else f"`{json.dumps(value)}`"
