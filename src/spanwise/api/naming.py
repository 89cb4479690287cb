"""Names for several inputs, and for the notices that each of them causes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.formats.load import is_path


def named_inputs(inputs: Any, noun: str) -> dict[str, Any]:
    """From a mapping of names to inputs, or a list of inputs. `noun` says what they are."""
    if isinstance(inputs, Mapping):
        names, items = list(map(str, inputs)), list(inputs.values())
    else:
        items = list(inputs) if isinstance(inputs, Iterable) and _is_list(inputs) else [inputs]
        names = default_names(items)
    if len(items) < 2 or any(map(_is_document, items)):
        raise InputError(
            f"at least two {noun} are needed",
            "Give a list of them, or a mapping from their names to them.",
        )
    return dict(zip(distinct(names), items, strict=True))


def default_names(inputs: Sequence[Any]) -> list[str]:
    """The shortest end of each path that tells it from the others; A, B, C for objects."""
    paths = [_path_of(each) for each in inputs]
    choices = {path: _path_endings(path) for path in paths if path is not None}
    uses = Counter(name for endings in choices.values() for name in set(endings))
    return [
        (ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1))
        if path is None
        else next((name for name in choices[path] if uses[name] == 1), choices[path][-1])
        for index, path in enumerate(paths)
    ]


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


def refuse_repeated_stdin(inputs: Iterable[Any]) -> None:
    if sum(is_path(each) and each == "-" for each in inputs) > 1:
        raise InputError("standard input can be only one of the inputs", "Give files for the rest.")


def whose_notices(by_name: Mapping[str, Iterable[Notice]]) -> list[Notice]:
    """A notice that all inputs cause alike appears once. The others name their input."""
    causers: dict[Notice, list[str]] = {}
    for name, notices in by_name.items():
        for notice in dict.fromkeys(notices):
            causers.setdefault(notice, []).append(name)
    return [
        notice
        if len(names) == len(by_name) > 1
        else replace(notice, summary=f"{printable(', '.join(names))}: {notice.summary}")
        for notice, names in causers.items()
    ]


def _is_list(inputs: Any) -> bool:
    return not (is_path(inputs) or isinstance(inputs, Corpus) or hasattr(inputs, "columns"))


def _is_document(item: Any) -> bool:
    """Whether this is one sentence of tags or one record, as when a lone input is taken apart."""
    if isinstance(item, Mapping):
        return isinstance(item.get("text"), str)
    return isinstance(item, (list, tuple)) and bool(item) and isinstance(item[0], (str, int))


def _path_of(item: Any) -> Path | None:
    if isinstance(item, Corpus) and len(files := set(item.files or ())) == 1:
        item = files.pop()
    return Path(os.path.abspath(item)) if is_path(item) else None


def _path_endings(path: Path) -> list[str]:
    stem = path.name.removesuffix(".gz")
    if Path(stem).suffix[1:2].isalpha() and not path.is_dir():
        stem = Path(stem).stem
    longer = [Path(*path.parts[-count:]).as_posix() for count in range(1, len(path.parts) + 1)]
    return ["stdin" if stem == "-" else stem or str(path), *longer]
