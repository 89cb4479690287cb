"""From tags, CoNLL text and span dicts to entities, for both generations of the interface."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from itertools import chain, pairwise
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from spanwise.compat._sequences import Coded, WrongTypeError, as_rows
from spanwise.compat._warnings import warn
from spanwise.compat.nervaluate.entities import Entity
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OFFSET
from spanwise.core.messages import quote
from spanwise.core.text import listing
from spanwise.tags.decode import decode, parse_codes
from spanwise.tags.parsing import has_affix, is_outside

Made = TypeVar("Made")


def guess_loader(true: list[list[Any]], pred: list[list[Any]]) -> str:
    return "dict" if isinstance(next(chain(*true, *pred), {}), Mapping) else "list"


def conll_lines(text: Any, name: str) -> list[str]:
    """The tag of each line, which is its second field; an empty string for a blank line."""
    if not isinstance(text, str):
        raise InputError(
            f"the conll loader takes one string, not {type(text).__name__}",
            "Choose the list or dict loader.",
            name,
        )
    tags = []
    for number, line in enumerate(re.split(r"\r?\n", text), 1):
        tag = line.partition("\t")[2].partition("\t")[0].strip()
        if not tag and line.strip():
            raise InputError(
                f"{quote(line)} has no tag in its second field",
                "Write a token, a tab and a tag on each line.",
                f"{name}, line {number}",
            )
        tags.append(tag)
    return tags


def from_tags(
    data: Any, name: str, make: Callable[[str, int, int], Made], skip_strays: bool = False
) -> list[list[Made]]:
    """Each sentence's entities, built by `make` from a label, a start and an inclusive end.

    `skip_strays` reads a mark such as `[PAD]` among prefixed tags as O, and not as an error.
    """
    coded = Coded.of(**{name: as_rows(data, name)})
    written = coded.written
    if skip_strays and any(map(has_affix, written)):
        strays = [text for text in written if not (has_affix(text) or is_outside(text))]
        if strays:
            warn(f"Tags of {name} that have no prefix are read as O: {listing(map(quote, strays))}")
        written = ["O" if text in strays else text for text in written]
    spans = decode(parse_codes(coded.codes, written, coded.where_row), coded.bounds)
    labels = map(spans.labels.__getitem__, spans.label.tolist())
    made = list(map(make, labels, spans.start.tolist(), (spans.end - 1).tolist()))
    edges = np.searchsorted(spans.doc, np.arange(len(coded.bounds))).tolist()
    return [made[first:stop] for first, stop in pairwise(edges)]


def from_dicts(data: Any, name: str) -> list[list[Entity]]:
    return [
        [_entity(span, name, doc, index) for index, span in enumerate(spans)]
        for doc, spans in enumerate(as_rows(data, name))
    ]


def _entity(span: Any, name: str, doc: int, index: int) -> Entity:
    """Check a span dict and make it an entity. The other arguments name its place in an error."""
    if not isinstance(span, Mapping) or not span.keys() >= {"label", "start", "end"}:
        fault = f"{quote(span)} is not a dict with label, start and end"
    elif not (isinstance(span["label"], str) or hasattr(span["label"], "__index__")):
        fault = f"the label {quote(span['label'])} is not a string"
    elif not all(isinstance(span[edge], (int, Integral)) for edge in ("start", "end")):
        fault = "start and end are not both integers"
    elif not 0 <= span["start"] <= span["end"] < OFFSET:
        fault = f"no span can run from {span['start']} to {span['end']}"
    else:
        return Entity(span["label"], int(span["start"]), int(span["end"]))
    remedy = "Write it like {'label': 'PER', 'start': 2, 'end': 4}, with the end included."
    raise InputError(fault, remedy, f"{name}[{doc}][{index}]")


def listed_tags(tags: Any) -> list[Any]:
    """The types to score, each once and in the order given."""
    if isinstance(tags, str) or not isinstance(tags, Collection):
        cause = f"a list is expected, not {type(tags).__name__}"
        raise WrongTypeError(cause, "List the types to score.", "tags")
    return list(dict.fromkeys(tags))


def warn_of_misspelt_tags(tags: list[Any], *sides: list[list[Entity]]) -> None:
    """Warn if `tags` lists types with prefixes, or none of the types that the entities have."""
    labels = {entity.label for side in sides for entities in side for entity in entities}
    left_out = labels.difference(tags)
    prefixed = [tag for tag in tags if has_affix(str(tag)) and str(tag)[2:] in left_out]
    if prefixed or (labels and left_out == labels):
        warn(
            f"tags= lists {listing(map(quote, prefixed or tags)) or 'nothing'}, but the entities' "
            f"types are {listing(sorted(map(quote, left_out)))}, so those are not scored. "
            "List types, without prefixes."
        )
