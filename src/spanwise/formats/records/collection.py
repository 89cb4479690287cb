"""What a collection of records is: documents, parts of documents, or Label Studio's tasks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import ReadOptions
from spanwise.formats.records import labelstudio, layout
from spanwise.formats.records.labelstudio import Numbered
from spanwise.formats.records.pipeline import is_pipeline_output
from spanwise.formats.records.record import RecordReader
from spanwise.formats.records.rows import has_part_rows, read_rows
from spanwise.formats.records.shapes import is_text_pair
from spanwise.formats.records.spans import looks_like_span


def is_read_whole(first: Any, options: ReadOptions) -> bool:
    """Whether records like this one make sense only together."""
    return _is_export(first, options) or (
        isinstance(first, Mapping) and (has_part_rows(first, options) or is_pipeline_output(first))
    )


def _is_export(first: Any, options: ReadOptions) -> bool:
    is_stated = (options.input_format or "").lower() == "label-studio"
    has_data = isinstance(first, Mapping) and isinstance(first.get("data"), Mapping)
    return labelstudio.is_task(first) or (is_stated and has_data)


def read_collection(
    records: Numbered, options: ReadOptions, side: Side, file: str | None = None
) -> Corpus:
    first = records[0][1] if records else None
    if _is_export(first, options):
        return labelstudio.read_tasks(records, options, side, file)
    items = [record for _, record in records]
    if is_pipeline_output(first) or (not isinstance(first, Mapping) and looks_like_span(first)):
        records = [(records[0][0], items)]  # The spans of a single document.
    elif is_read_whole(first, options) and all(isinstance(item, Mapping) for item in items):
        lines = [line or 0 for line, _ in records]
        return read_rows(items, options, side, file, lines)
    reader = RecordReader(options, side, file)
    for line, record in records:
        reader.add(record, line)
    return reader.build()


def unwrapped(value: Any) -> list[Any] | None:
    """The records of an object such as {"documents": [...]}; None if it is a record itself."""
    if not isinstance(value, Mapping) or labelstudio.is_task(value):
        return None
    strings = (key for key, part in value.items() if isinstance(part, str))
    if layout.find_key(strings, layout.TEXT_KEYS) is not None:
        return None
    lists = [
        part
        for part in value.values()
        if isinstance(part, list) and any(map(_is_record, part[:20]))
    ]
    return lists[0] if len(lists) == 1 else None


def _is_record(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return is_text_pair(item) and isinstance(item[1], Mapping) and "entities" in item[1]
    return labelstudio.is_task(item) or (
        layout.find_key(item, (*layout.TEXT_KEYS, *layout.WORD_KEYS)) is not None
        and any(isinstance(item[key], list) for key in layout.entity_keys(item, "gold"))
        and not looks_like_span(item)
    )
