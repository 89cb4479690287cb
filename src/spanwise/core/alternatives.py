"""The attributes by which a gold span allows more than one right answer.

They stay as they were written, so that every format that holds attributes holds them too. Their
offsets count as the span's own do, and `Spans.moved` moves them with it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np

OPTIONAL = "optional"
ALTERNATIVES = "alternatives"
ALTERNATIVE_TO = "alternative_to"
"""The attribute of an alternative that is scored in its span's stead, which names that span."""

Part = dict[str, Any]
"""One span of an alternative, with the keys of span JSONL. It has only those that it was given."""
Edges = tuple[int, int]


def is_optional(attributes: Mapping[str, Any] | None) -> bool:
    return str((attributes or {}).get(OPTIONAL)).strip().lower() in ("true", "yes", "1", "1.0")


def alternatives_of(attributes: Mapping[str, Any] | None) -> list[list[Part]]:
    """A span's alternatives, each as the list of its parts."""
    given = (attributes or {}).get(ALTERNATIVES)
    return [list(map(_part, _listed(each))) for each in _listed(given) if _listed(each)]


def _listed(value: Any) -> list[Any]:
    """The spans or alternatives in a value, which may also be a single one."""
    if isinstance(value, (list, tuple, np.ndarray)):
        return [value] if len(value) and isinstance(value[0], Integral) else list(value)
    return [] if value is None or value == "" else [value]


def _part(given: Any) -> Part:
    """A span given as an object, as [start, end, label], or as its text alone."""
    if isinstance(given, (list, tuple, np.ndarray)):
        given = dict(zip(("start", "end", "label"), given, strict=False))
    elif not isinstance(given, Mapping):
        given = {"text": given}
    # A table fills its gaps with nulls, and then makes floats of the offsets.
    return {
        key: int(value) if key in ("start", "end") and _is_whole(value) else value
        for key, value in given.items()
        if value is not None
    }


def _is_whole(value: Any) -> bool:
    """Whether a value is a whole number that a float holds exactly."""
    return (
        isinstance(value, (Integral, float)) and abs(float(value)) < 2**53 and not float(value) % 1
    )


def all_parts(attributes: Mapping[str, Any] | None) -> Iterator[Part]:
    """The parts of a span's alternatives, and of theirs."""
    for parts in alternatives_of(attributes):
        for part in parts:
            yield part
            yield from all_parts(part)


def with_parts(attributes: Mapping[str, Any], change: Callable[[Part], Part]) -> dict[str, Any]:
    """A span's attributes with a change made to each of `all_parts`."""
    changed = [
        [with_parts(change(part), change) for part in parts]
        for parts in alternatives_of(attributes)
    ]
    if not changed:
        return dict(attributes)
    return {**attributes, ALTERNATIVES: [each[0] if len(each) == 1 else each for each in changed]}


def pieces_of(part: Part) -> list[Edges]:
    """The stretches that a part covers; none if it has no offsets, or they are no whole numbers."""
    pieces = [*map(_part, _listed(part.get("fragments")))] or [part]
    edges: list[Any] = [(piece.get("start"), piece.get("end")) for piece in pieces]
    return edges if all(_is_whole(edge) for each in edges for edge in each) else []


def placed_at(part: Part, pieces: list[Edges]) -> Part:
    """The part with other offsets."""
    if not pieces:
        return part
    fragments = {"fragments": list(map(list, pieces))} if "fragments" in part else {}
    return {**part, "start": pieces[0][0], "end": pieces[-1][1], **fragments}


def find_near(string: str, text: str, start: int, end: int) -> Edges | None:
    """Where an alternative's string overlaps its span, whatever the whitespace within it.

    A place where it stands as whole words comes first.
    """
    pattern, reach = r"\s+".join(map(re.escape, string.split())), 2 * len(string)
    for search in (rf"(?<!\w){pattern}(?!\w)", pattern) if pattern else ():
        for found in re.compile(search).finditer(text, max(start - reach, 0), end + reach):
            if found.start() < end and start < found.end():
                return found.span()
    return None
