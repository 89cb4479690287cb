"""What results of several inputs share: their names, their notices and one signature."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from spanwise.align.tally import Tally
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.labels import Spellings
from spanwise.core.notices import Notice
from spanwise.core.signature import per_side
from spanwise.formats.load import is_path
from spanwise.formats.vocabulary import ENTITY_KEYS, ID_KEYS, TEXT_KEYS, WORD_KEYS, find_key
from spanwise.prepare.sides import Schemes
from spanwise.run.plan import Plan

_TAG = re.compile(r"O|[BIESLUM]-.+")


def named_inputs(inputs: Any, noun: str) -> dict[str, Any]:
    """Two or more inputs by name, from a mapping or a list. `noun` says what they are."""
    if isinstance(inputs, Mapping):
        names, items = list(map(str, inputs)), list(inputs.values())
    else:
        items = [inputs] if is_one_input(inputs) else list(inputs)
        names = default_names(items)
    if len(items) < 2:
        raise InputError(
            f"at least two {noun} are needed",
            "Give each one's input; in Python, as a list or as a mapping from names.",
        )
    return dict(zip(distinct(names), items, strict=True))


def is_one_input(data: Any) -> bool:
    """Whether this is a path, a table or a list of documents, as against several inputs."""
    if isinstance(data, (list, tuple)):
        return any(map(_is_document, data))
    is_table = hasattr(data, "columns") or hasattr(data, "column_names")
    return is_path(data) or is_table or isinstance(data, Corpus) or not isinstance(data, Iterable)


def is_whole_input(item: Any) -> bool:
    """Whether this can only be a system's predictions, and not one document of them."""
    if is_path(item):
        return os.path.exists(item)
    if not isinstance(item, (list, tuple)):
        return isinstance(item, Corpus) or hasattr(item, "columns") or hasattr(item, "column_names")
    first = next((each for each in item if not isinstance(each, (list, tuple)) or each), None)
    if isinstance(first, Mapping):
        return any(isinstance(first.get(key), list) for key in ("spans", "entities", "tags"))
    return isinstance(first, (list, tuple)) and all(
        isinstance(tag, str) and _TAG.fullmatch(tag) for tag in first
    )


def default_names(inputs: Sequence[Any], otherwise: str = "") -> list[str]:
    """The shortest end of each path that tells it from the others. Objects are A, B, C."""
    paths = [_path_of(each) for each in inputs]
    endings = {path: _path_endings(path) for path in paths if path is not None}
    uses = Counter(name for names in endings.values() for name in set(names))

    def name_of(index: int, path: Path | None) -> str:
        if path is None:
            return otherwise or ascii_uppercase[index : index + 1] or str(index + 1)
        return next((name for name in endings[path] if uses[name] == 1), endings[path][-1])

    return [name_of(index, path) for index, path in enumerate(paths)]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that has been used before."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in taken or (number > 1 and candidate in names):
            number += 1
            candidate = f"{name} ({number})"
        taken[candidate] = None
    return list(taken)


def whose_notices(by_name: Mapping[str, Iterable[Notice]]) -> list[Notice]:
    """The inputs' notices: once if all cause it alike, and else with the input's name."""
    causers: dict[Notice, list[str]] = {}
    for name, notices in by_name.items():
        for notice in dict.fromkeys(notices):
            causers.setdefault(notice, []).append(name)
    return [
        notice if len(names) == len(by_name) > 1 else notice.about(", ".join(names))
        for notice, names in causers.items()
        # A rename has done its work if any one input has the label.
        if len(names) == len(by_name) or notice.code != "label_map_unused"
    ]


def shared_signature(plan: Plan, tallies: Sequence[Tally], **more: object) -> str:
    """One signature for several inputs. A fact that differs is listed for each in turn."""
    stated = []
    for tally in tallies:
        gold, pred = tally.schemes.names()
        stated.append({"unit": tally.unit, "gold_scheme": gold, "pred_scheme": pred, **tally.facts})
    facts: dict[str, object] = {}
    for key in dict.fromkeys(key for each in stated for key in each):
        values = [each.get(key) for each in stated]
        facts[key] = values[0] if len(set(values)) == 1 else [value or "none" for value in values]
    schemes = per_side("scheme", facts.pop("gold_scheme"), facts.pop("pred_scheme"))
    spellings = sum((tally.spellings for tally in tallies), Spellings())
    bare = replace(tallies[0], schemes=Schemes(), facts={}, spellings=spellings)
    return plan.sign(bare, **schemes, **facts, **more)


def _is_document(item: Any) -> bool:
    """Whether this is one sentence of tags or one record, and not a whole input."""
    if isinstance(item, Mapping):
        parts = (TEXT_KEYS, ID_KEYS, WORD_KEYS, ENTITY_KEYS)
        text, name, words, entities = (item.get(find_key(item, keys)) for keys in parts)
        first_word = words[0] if isinstance(words, list) and words else None
        is_columns = any(isinstance(each, list) for each in (text, name, first_word))
        return not is_columns and any(each is not None for each in (text, name, words, entities))
    return isinstance(item, (list, tuple)) and bool(item) and isinstance(item[0], (str, int))


def _path_of(item: Any) -> Path | None:
    """The absolute path of an input, or of the one file that a corpus was read from."""
    if isinstance(item, Corpus) and len(files := set(item.files or ())) == 1:
        item = files.pop()
    return Path(os.path.abspath(item)) if is_path(item) else None


def _path_endings(path: Path) -> list[str]:
    """Names for an input, shortest first: its stem, then ever more of the end of its path."""
    stem = path.name.removesuffix(".gz")
    if Path(stem).suffix[1:2].isalpha() and not path.is_dir():
        stem = Path(stem).stem
    longer = [Path(*path.parts[-count:]).as_posix() for count in range(1, len(path.parts) + 1)]
    return ["stdin" if stem == "-" else stem or str(path), *longer]


def named_paths(arguments: Sequence[str]) -> dict[str, str]:
    """Paths by name, from arguments that are each a path or NAME=PATH."""
    given = [_name_and_path(argument) for argument in arguments]
    defaults = iter(default_names([path for name, path in given if not name]))
    names = distinct([name or next(defaults) for name, _ in given])
    return {name: path for name, (_, path) in zip(names, given, strict=True)}


def _name_and_path(argument: str) -> tuple[str, str]:
    """Split NAME=PATH. The name is empty if the whole argument is a path."""
    name, _, path = argument.partition("=")
    is_named = (path == "-" or os.path.exists(path)) and not os.path.exists(argument)
    return (name, path) if is_named else ("", argument)
