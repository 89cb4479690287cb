"""Reading Python objects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder
from spanwise.formats.tagged import read_tags


def read_object(data: Any, options: ReadOptions, side: Side) -> Corpus:
    """Offsets come back as given."""
    items = data if isinstance(data, list) else list(data)
    if items and isinstance(items[0], Mapping):
        from spanwise.formats.records.spans import add_record

        builder = CorpusBuilder("spans", options)
        for index, record in enumerate(items):
            add_record(builder, record, None, f"document index {index}")
        return builder.build()
    if any(issubclass(kind, (str, bytes)) for kind in set(map(type, items))):
        raise InputError(
            "this is a flat list of strings", "Give a list of tag sequences: [[...], [...]]."
        )
    return read_tags(items, options)
