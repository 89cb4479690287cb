"""JMESPath, with the functions that layouts need beyond its own."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import accumulate, zip_longest
from pathlib import PurePosixPath
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions

from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL
from spanwise.core.exceptions import InputError
from spanwise.core.kb_ids import ids_in
from spanwise.core.messages import quote
from spanwise.formats.tables import cells
from spanwise.formats.vocabulary import folded

# In these kinds of expression, only the first part starts from the value itself.
_CHAINED = (
    *("subexpression", "index_expression", "pipe", "flatten"),
    *("projection", "value_projection", "filter_projection"),
)


def _rows(table: Any) -> Any:
    """An object of columns as rows. A column is a list, or an object by row."""
    if isinstance(table.get("columns"), list) and "data" in table:
        return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    columns = {name: part for name, part in table.items() if isinstance(part, (list, dict))}
    sizes = Counter(map(len, columns.values()))
    size = max(sizes, key=lambda size: (sizes[size], size))
    first = next(part for part in columns.values() if len(part) == size)
    columns = {
        k: part for k, part in columns.items() if len(part) == size and type(part) is type(first)
    }
    has_ids = isinstance(first, dict) and [*first] != [*map(str, range(size))]
    return [
        ({"id": row} if has_ids else {}) | {name: part[row] for name, part in columns.items()}
        for row in (first if isinstance(first, dict) else range(size))
    ]


def _leaves(value: Any) -> Any:
    """{"a": {"b": [1, 2]}} as [["a", "b", 1], ["a", "b", 2]]."""
    if isinstance(value, dict):
        return [[key, *rest] for key in value for rest in _leaves(value[key])]
    return [] if value is None else [[each] for each in _listed(value)]


def _unnest(owners: Any, key: str) -> Any:
    """An object for each item under the owners' `key`, which also has its owner's keys."""
    return [
        {name: part for name, part in owner.items() if name != key}
        | (item if isinstance(item, dict) else {key: item})
        for owner in _listed(owners)
        for item in _listed(owner[key])
    ]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _grouped(items: Any, key: str) -> Any:
    """[value, items] for each value of `key`."""
    groups = defaultdict(list)
    for item in items:
        groups[item.get(key)].append(item)
    return list(map(list, groups.items()))


def _scored(spans: Any, scores: Any) -> Any:
    """The spans, each with its number from a parallel list."""
    if not isinstance(spans, list) or not isinstance(scores, list):
        return spans
    return [span | {"score": score} for span, score in zip(spans, scores, strict=True)]


def _tagged(words: Any) -> Any:
    """Words such as Ivo/B-PER, in a list or between spaces, as [word, tag] pairs."""
    words = words.split() if isinstance(words, str) else words
    return [word.rsplit(max("/|", key=word.rfind), 1) for word in words]


def _runs(indices: Any) -> Any:
    """Indices as half-open runs of neighbours: [2, 3, 5] gives [[2, 4], [5, 6]]."""
    given = set(indices)
    starts = sorted(at for at in given if at - 1 not in given)
    ends = sorted(at + 1 for at in given if at + 1 not in given)
    return list(map(list, zip(starts, ends, strict=True))) or None


def _end_to_end(chunks: Any) -> Any:
    """Objects with a `text`, each with its `start` and `end` when the texts are joined."""
    ends = zip(chunks, accumulate(len(chunk["text"]) for chunk in chunks), strict=True)
    return [chunk | {"start": end - len(chunk["text"]), "end": end} for chunk, end in ends]


def _in_sentences(lists: Any, sentences: Any) -> Any:
    """Each sentence's spans as one list, once it is clear that they count across sentences."""
    for spans, words, end in zip(lists, sentences, accumulate(map(len, sentences)), strict=True):
        if outside := [span for span in spans if not end - len(words) <= span[0] < end]:
            raise InputError(
                f"the span at token {quote(outside[0][0])} lies outside its sentence",
                "Count tokens from the start of the document, as DyGIE does.",
            )
    return [span for spans in lists for span in spans]


def _spacy_spans(spans: Any) -> Any:
    """spaCy's spans with `id` renamed to `entity_id`, and without blank ids and labels."""
    return [
        {
            "entity_id" if key == "id" and "entity_id" not in span else key: part
            for key, part in span.items()
            if part != "" or key not in ("kb_id", "id", "label")
        }
        for span in spans
    ]


def _elevant_spans(labels: Any) -> Any:
    """ELEVANT's labels that have no parent. A label's children are together one alternative."""
    children = dict(_grouped(labels, "parent"))

    def allowances(label: dict[str, Any]) -> dict[str, Any]:
        """Whether an ELEVANT label is optional, and the alternative that its children make."""
        own = children.pop(label["id"], ()) if label.get("id") is not None else ()
        is_optional = (
            label.get("optional")
            or label.get("desc")
            or {"QUANTITY", "DATETIME"} & set(str(label.get("type")).split("|"))
            or (label.get("parent") is not None and not ids_in(label.get("entity_id")))
        )
        parts = [
            dict(zip(("start", "end"), child["span"], strict=True))
            | {"kb_id": child.get("entity_id") or "NIL", **allowances(child)}
            for child in own
        ]
        return ({OPTIONAL: True} if is_optional else {}) | ({ALTERNATIVES: [parts]} if own else {})

    return [
        {key: value for key, value in label.items() if key != "children"} | allowances(label)
        for label in children.get(None, ())
    ]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "object": dict,  # Arrow gives a map as pairs.
    "items": lambda parts: [{"key": key, "value": value} for key, value in parts.items()],
    "zip": lambda *lists: list(map(list, zip_longest(*(each or () for each in lists)))),
    "split": lambda cell, mark: [x.strip() for x in str(cell).split(mark) if x.strip()],
    "folded": folded,
    "joined": lambda *parts: "/".join(cells.name(cells.text(part)) for part in parts),
    "stem": lambda file: PurePosixPath(file).stem,
    "numbers": lambda written: list(map(int, re.findall("[0-9]+", str(written)))),
    "minus_one": lambda number: int(float(number)) - 1,
    **{
        function.__name__.removeprefix("_"): function
        for function in (
            *(_rows, _leaves, _unnest, _grouped, _scored, _runs, _end_to_end, _in_sentences),
            *(_tagged, _spacy_spans, _elevant_spans),
        )
    },
}


class _WithOurFunctions(Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        """Ours give null if their first argument is null."""
        if function_name not in _FUNCTIONS:
            return super().call_function(function_name, resolved_args)
        return None if resolved_args[0] is None else _FUNCTIONS[function_name](*resolved_args)


_OPTIONS = jmespath.Options(custom_functions=_WithOurFunctions())


@lru_cache(maxsize=256)
def compiled(path: str) -> tuple[Callable[[Any], Any], tuple[str, ...]]:
    """The path's search, and the keys that it starts from; "" stands for all."""
    try:
        parsed = jmespath.compile(path)
    except (JMESPathError, RecursionError):
        raise InputError(
            f"the path {quote(path)} is neither a key of this record nor JMESPath",
            'Write it like result.entities[], with an unusual key in double quotes: "my key".',
        ) from None
    return partial(parsed.search, options=_OPTIONS), tuple(dict.fromkeys(_roots(parsed.parsed)))


def _roots(node: Any) -> Iterator[str]:
    """The keys that a parsed JMESPath expression starts from; "" for the whole value."""
    if node["type"] == "field":
        yield node["value"]
    elif node["type"] in ("identity", "current"):
        yield ""
    elif node["type"] not in ("expref", "slice"):
        for child in node["children"][: 1 if node["type"] in _CHAINED else None]:
            yield from _roots(child)
