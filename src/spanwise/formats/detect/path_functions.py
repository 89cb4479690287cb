"""JMESPath, with the functions that layouts need beyond its own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import accumulate, zip_longest
from pathlib import PurePosixPath
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.detect import elevant

_LIST: Any = {"types": ["array", "null"]}
_LISTS: Any = {**_LIST, "variadic": True}
_OBJECT: Any = {"types": ["object", "null"]}
_STRING: Any = {"types": ["string"]}
_ANY: Any = {"types": []}
# In these kinds of expression, only the first part starts from the value itself.
_CHAINED = (
    *("subexpression", "index_expression", "pipe", "flatten"),
    *("projection", "value_projection", "filter_projection"),
)


class _Functions(functions.Functions):
    """Each gives null for null."""

    @functions.signature(_OBJECT)
    def _func_items(self, value: Any) -> Any:
        """{"a": 1} as [{"key": "a", "value": 1}]."""
        return None if value is None else [{"key": k, "value": v} for k, v in value.items()]

    @functions.signature(_ANY)
    def _func_object(self, value: Any) -> Any:
        """[["a", 1]], as Arrow gives a map, as {"a": 1}."""
        return None if value is None else dict(value)

    @functions.signature(_OBJECT)
    def _func_rows(self, table: Any) -> Any:
        """An object of columns as rows. A column is a list, or an object by row."""
        if isinstance(table.get("columns"), list) and "data" in table:
            return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
        columns = {name: part for name, part in table.items() if isinstance(part, (list, dict))}
        sizes = Counter(map(len, columns.values()))
        size = max(sizes, key=lambda size: (sizes[size], size))
        columns = {name: part for name, part in columns.items() if len(part) == size}
        first = next(iter(columns.values()))
        names = first if isinstance(first, dict) else range(size)
        columns = {name: part for name, part in columns.items() if type(part) is type(first)}
        has_ids = isinstance(first, dict) and [*first] != [*map(str, range(size))]
        return [
            ({"id": row} if has_ids else {}) | {name: part[row] for name, part in columns.items()}
            for row in names
        ]

    @functions.signature(_STRING)
    def _func_stem(self, name: str) -> str:
        """A file's name without its folder and suffix."""
        return PurePosixPath(name).stem

    @functions.signature(_LIST)
    def _func_spacy_spans(self, spans: Any) -> Any:
        """spaCy's `id` is the entity's, and it writes "" where there is no id or label."""
        return spans and [
            {
                "entity_id" if key == "id" and "entity_id" not in span else key: part
                for key, part in span.items()
                if part != "" or key not in ("kb_id", "id", "label")
            }
            for span in spans
        ]

    @functions.signature(_ANY)
    def _func_leaves(self, value: Any) -> Any:
        """{"a": {"b": [1, 2]}} as [["a", "b", 1], ["a", "b", 2]]."""
        if isinstance(value, dict):
            return [[key, *rest] for key in value for rest in self._func_leaves(value[key]) or ()]
        return None if value is None else [[each] for each in _listed(value)]

    @functions.signature(_LISTS)
    def _func_zip(self, *lists: Any) -> Any:
        """Parallel lists as rows. One that is too short gives nulls."""
        return lists[0] and list(map(list, zip_longest(*(each or () for each in lists))))

    @functions.signature(_ANY, _STRING)
    def _func_unnest(self, owners: Any, key: str) -> Any:
        """An object for each item under the owners' `key`, which also has its owner's keys."""
        return owners and [
            {name: part for name, part in owner.items() if name != key}
            | (item if isinstance(item, dict) else {key: item})
            for owner in _listed(owners)
            for item in _listed(owner[key])
        ]

    @functions.signature(_ANY)
    def _func_numbers(self, value: Any) -> Any:
        """ "3;5" as [3, 5]."""
        return None if value is None else list(map(int, re.findall("[0-9]+", str(value))))

    @functions.signature(_LIST, _STRING)
    def _func_grouped(self, items: Any, key: str) -> Any:
        """[value, items] for each value of `key`."""
        groups: dict[Any, list[Any]] = {}
        for item in items or ():
            groups.setdefault(item.get(key), []).append(item)
        return list(map(list, groups.items()))

    @functions.signature(_ANY, _ANY)
    def _func_scored(self, spans: Any, scores: Any) -> Any:
        """The spans, each with its number from a parallel list."""
        if not isinstance(spans, list) or not isinstance(scores, list):
            return spans
        return [span | {"score": score} for span, score in zip(spans, scores, strict=True)]

    @functions.signature(_LIST)
    def _func_runs(self, indices: Any) -> Any:
        """[2, 3, 5] as [[2, 4], [5, 6]]."""
        given = set(indices or ())
        starts = sorted(at for at in given if at - 1 not in given)
        ends = sorted(at + 1 for at in given if at + 1 not in given)
        return list(map(list, zip(starts, ends, strict=True))) or None

    @functions.signature(_LIST)
    def _func_end_to_end(self, chunks: Any) -> Any:
        """Objects with a `text`, each with its `start` and `end` when the texts are joined."""
        ends = accumulate(len(chunk["text"]) for chunk in chunks or ())
        return chunks and [
            chunk | {"start": end - len(chunk["text"]), "end": end}
            for chunk, end in zip(chunks, ends, strict=True)
        ]

    @functions.signature(_LIST, _LIST)
    def _func_in_sentences(self, lists: Any, sentences: Any) -> Any:
        """Each sentence's spans as one list, once it is clear that they count across sentences."""
        ends = accumulate(map(len, sentences))
        for spans, words, end in zip(lists or (), sentences, ends, strict=lists is not None):
            if outside := [span for span in spans if not end - len(words) <= span[0] < end]:
                raise InputError(
                    f"the span at token {quote(outside[0][0])} lies outside its sentence",
                    "Count tokens from the start of the document, as DyGIE does.",
                )
        return lists and [span for spans in lists for span in spans]

    @functions.signature(_LIST)
    def _func_elevant_spans(self, labels: Any) -> Any:
        return labels and elevant.spans_of(labels)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


_OPTIONS = jmespath.Options(custom_functions=_Functions())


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
    if node["type"] == "field":
        yield node["value"]
    elif node["type"] in ("identity", "current"):
        yield ""
    elif node["type"] not in ("expref", "slice"):
        for child in node["children"][: 1 if node["type"] in _CHAINED else None]:
            yield from _roots(child)
