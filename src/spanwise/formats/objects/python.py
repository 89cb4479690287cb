"""Reading Python objects. Other libraries' types are known by their attributes, not imported."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.documents import Document
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, SIDE_NAMES, quote
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.records.replies.envelopes import as_data
from spanwise.formats.records.tag_names import class_names
from spanwise.formats.tables.cells import cell, structure
from spanwise.formats.tables.frames import table_of
from spanwise.formats.tables.table import Table
from spanwise.tags.padded import as_array
from spanwise.tags.tagged import read_tags

# The reader of records loads on use, since scoring tags needs NumPy alone.
if TYPE_CHECKING:
    from spanwise.formats.records.table_reader import Sides

_CLOSING_TAG = re.compile(r"</\w+>|\[/\w+\]|\]\(\w+\)|@@.*##")
_TAG_TYPES = (str, int, np.integer)


def read_object(data: Any, sides: Sides) -> Sequence[Corpus]:
    """Each side's corpus, with offsets as given. The argument is never changed."""
    if (corpora := _read_frame(data, sides)) is not None:
        return corpora
    if type(data) not in (list, tuple):
        names = class_names({"tags": getattr(data, "features", None)}, "tags")
        sides = {x: replace(each, tag_names=each.tag_names or names) for x, each in sides.items()}
        index = data.index.tolist() if hasattr(type(data), "iloc") else None
        corpora = read_object(_items(data, next(iter(sides))), sides)
        return [replace(x, index=index) if len(x) == len(index or ()) else x for x in corpora]
    first = next((item for item in data if not isinstance(item, Sized) or len(item)), ())
    if isinstance(first, str) and first.lstrip()[:1] == "[":
        # A column of lists comes back from CSV as strings.
        lists = [structure(cell(item)) for item in data]
        if all(isinstance(each, list) for each in lists):
            return read_object(lists, sides)
    options, *others = sides.values()
    if _is_tag_sequence(first) and not any(
        issubclass(kind, (str, bytes, Mapping, set)) for kind in set(map(type, data))
    ):
        if others:
            raise InputError("there are no predictions", "Pass them as the second argument.")
        return [read_tags(data, options)]
    return _read_others(list(data), first, sides)


def _is_tag_sequence(item: Any) -> bool:
    """Whether an item is one sentence's tags or their ids."""
    if isinstance(item, np.ndarray):
        return item.ndim == 1 and (item.dtype.kind != "O" or isinstance(item[0], _TAG_TYPES))
    if not isinstance(item, (list, tuple)):
        return False
    if not item or item[0] is None or isinstance(item[0], float):
        return True
    # A (start, end, label) tuple or a (text, entities) pair also opens with a string or number.
    kinds = {isinstance(part, str) for part in item[:5] if part is not None and part == part}
    return isinstance(item[0], _TAG_TYPES) and (len(kinds) == 1 or len(item) > 5 or item[0] == "O")


def _items(data: Any, side: Side) -> list[Any]:
    """The documents of any Python input as a list. One document gives a list of one."""
    if hasattr(data, "get_docs"):
        from spacy.vocab import Vocab

        return list(data.get_docs(Vocab()))
    is_one_document = isinstance(data, (Mapping, Document)) or hasattr(data, "ents")
    if is_one_document or hasattr(data, "model_dump"):
        return [data]
    data = as_array(data)
    if not isinstance(data, Iterable) or isinstance(data, (bytes, set)) or hasattr(data, "read"):
        raise InputError(
            f"{SIDE_NAMES[side]} cannot be read from an object of type {type(data).__name__}",
            "Give a path, a list of tag sequences or a list of documents.",
        )
    listing = (getattr(data, name, None) for name in ("to_pylist", "to_list", "tolist"))
    items = next(filter(None, listing), lambda: list(data))()
    return items if isinstance(items, list) else [items]


def _read_others(items: list[Any], first: Any, sides: Sides) -> Sequence[Corpus]:
    """Read items that are not plain tag sequences: spaCy objects, replies or records.

    The usual mistakes, a flat list of tags or a list of batches, are refused.
    """
    from spanwise.formats.objects.spacy_docs import is_doc, read_docs
    from spanwise.formats.records.table_reader import read_table

    side, halves = next(iter(sides)), {"gold": "reference", "pred": "predicted"}
    if hasattr(first, "reference") and hasattr(first, "predicted"):
        return [
            read_docs([getattr(item, halves[each], item) for item in items], options, each)
            for each, options in sides.items()
        ]
    if is_doc(first) or (items and is_doc(items[0])):
        if len(sides) > 1:
            raise InputError("there are no predictions", "Pass them as the second argument.")
        return [read_docs(items, sides[side], side)]
    if any(hasattr(item, "model_dump") for item in items):
        items = [
            _from_model(item) if hasattr(item, "model_dump") or item is None else item
            for item in items
        ]
        first = items[0]
    if side == "pred" and all(isinstance(x, str) for x in items) and any(map(_is_reply, items)):
        items = [{"response": reply} for reply in items]
        first = items[0]
    is_mixed = _is_tag_sequence(first) and any(isinstance(item, (str, bytes)) for item in items)
    if isinstance(first, (str, bytes)) or is_mixed:
        remedy = "Give a list of tag sequences: [[...], [...]]."
        if side == "pred":
            remedy += """ Give a language model's replies as [{"response": reply}, ...]."""
        raise InputError("this is a flat list of strings", remedy)
    if _holds_tag_sequences(first):
        raise InputError(
            f"the tags{IN_SIDE[side]} are nested three deep, as in batches of sequences",
            "Give one list of tag sequences: [each for batch in batches for each in batch].",
        )
    if isinstance(first, Iterable) and not isinstance(first, (list, tuple, Mapping, np.ndarray)):
        return read_object([_as_list(item) for item in items], sides)
    return read_table(Table.of(items), sides, container="")


def _holds_tag_sequences(item: Any) -> bool:
    """Whether an item is a list of tag sequences.

    Two tags would otherwise pass for an entity's string and its label.
    """
    rows = item if isinstance(item, (list, tuple, np.ndarray)) else ()
    return bool(len(rows)) and all(
        isinstance(row, (list, tuple, np.ndarray)) and len(row) and all(map(is_tag, row))
        for row in rows
    )


def _is_reply(text: str) -> bool:
    """Whether a string may be a language model's raw reply, as no tag or label could."""
    return (
        text.strip() == "[]"
        or ('"' in text and ("[" in text or "{" in text))
        or bool(_CLOSING_TAG.search(text))
    )


def _from_model(item: Any) -> Any:
    """A Pydantic object as a record, if it has a text or an id and entities; else a reply."""
    data = as_data(item) or {}
    has = partial(vocabulary.find_key, data if isinstance(data, Mapping) else ())
    if (has(vocabulary.SPAN_KEYS) and has(("text", "id"))) or has(("custom_id", "response")):
        return data
    return {"response": None if item is None else data}


def _as_list(item: Any) -> Any:
    """A generator, tensor, series or set of spans as a list."""
    item = as_array(item)
    if isinstance(item, (str, bytes, Mapping)) or not isinstance(item, Iterable):
        return item
    if isinstance(item, (set, frozenset)) and any(isinstance(each, _TAG_TYPES) for each in item):
        raise InputError("a set of tags has no order", "Give each sequence as a list.")
    return item.tolist() if isinstance(item, np.ndarray) else list(item)


def _read_frame(data: Any, sides: Sides) -> Sequence[Corpus] | None:
    """Read a data frame, an Arrow table or a Hugging Face dataset. None for anything else."""
    if isinstance(data, Mapping) and data and all(hasattr(x, "with_format") for x in data.values()):
        raise InputError(
            f"this dataset has several splits ({listing(map(quote, data))})",
            'Choose one, as in dataset["test"].',
        )
    if hasattr(type(data), "with_format") and hasattr(data, "features"):
        if hasattr(data, "num_rows"):
            corpora = _read_arrow(data.with_format("arrow")[:], sides, data.features)
        else:
            corpora = _read_table(Table.of(data.with_format(None)), sides, data.features)
        return [replace(each, format="huggingface") for each in corpora]
    if hasattr(type(data), "to_pylist") and hasattr(data, "schema"):
        return _read_arrow(data, sides)
    table = table_of(data)
    return None if table is None else _read_table(table, sides)


def _read_table(table: Table, sides: Sides, features: Any = None) -> Sequence[Corpus]:
    from spanwise.formats.records.table_reader import read_table

    return read_table(table, sides, features)


def _read_arrow(table: Any, sides: Sides, features: Any = None) -> Sequence[Corpus]:
    from spanwise.formats.records.parquet import read_arrow

    [corpora] = read_arrow([table], sides, features=features)
    return corpora
