"""Reading Python objects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.tagged import read_tags


def read_object(data: Any, options: ReadOptions, side: Side) -> Corpus:
    """Offsets come back as given."""
    items = data if isinstance(data, list) else list(data)
    first = next((item for item in items if len(item)), None)
    if isinstance(first, Mapping) or (
        isinstance(first, list) and isinstance(first[0], (Mapping, tuple))
    ):
        from spanwise.formats.records.record import RecordReader

        reader = RecordReader(options, side)
        for record in items:
            reader.add(record)
        return reader.build()
    if any(issubclass(kind, (str, bytes)) for kind in set(map(type, items))):
        raise InputError(
            "this is a flat list of strings", "Give a list of tag sequences: [[...], [...]]."
        )
    return read_tags(items, options)
