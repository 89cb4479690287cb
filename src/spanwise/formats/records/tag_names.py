"""The names of integer tags and labels, as Hugging Face datasets store them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spanwise.core.files import note_input
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.source import Source

if TYPE_CHECKING:
    from spanwise.formats.detect.dialects import Dialect

Names = tuple[str, ...]
_MOST_LEVELS = 12


def class_names(features: Any, path: str) -> Names | None:
    """The names of the numbers at a path, or of the labels of the spans there.

    A column of predictions that has none takes those of the only column with tags for names.
    """
    found, path = dict(_class_labels(features)), vocabulary.canonical(path)
    for key in ("", *vocabulary.LABEL_KEYS, *vocabulary.ENTITY_KEYS):
        if names := found.get(vocabulary.canonical(f"{path}.{key}")):
            return names
    others = {names for key, names in found.items() if vocabulary.names_entities(key)}
    return others.pop() if len(others) == 1 and vocabulary.side_of(path) else None


def _class_labels(feature: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Names]]:
    """Each `ClassLabel` in features as JSON or as objects: its path in snake case, and names."""
    parts = feature if isinstance(feature, Mapping) else getattr(feature, "__dict__", {})
    names = parts.get("names")
    inner = feature[0] if isinstance(feature, list) and feature else parts.get("feature")
    if isinstance(names, list) and names and all(isinstance(name, str) for name in names):
        yield vocabulary.canonical(path), tuple(names)
    elif depth < _MOST_LEVELS and inner is not None:
        yield from _class_labels(inner, path, depth + 1)
    elif depth < _MOST_LEVELS and isinstance(feature, Mapping):
        for key, part in feature.items():
            yield from _class_labels(part, f"{path}.{key}", depth + 1)


def with_class_names(options: ReadOptions, features: Any, dialect: Dialect) -> ReadOptions:
    """The options with names for the numbers that a dialect's paths lead to, unless stated."""
    if options.tag_names or not features:
        return options
    path = ".".join(dialect.paths.get(name, "") for name in ("spans", "tags", "label"))
    return replace(options, tag_names=class_names(features, path))


def features_in(metadata: bytes | None) -> Any:
    """The features in a dataset's description, or None."""
    try:
        info = json.loads(metadata or b"")
        info = info.get("info", info)
        # dataset_infos.json describes each configuration. Differing ones leave the choice open.
        found = [each.get("features") for each in ([info] if "features" in info else info.values())]
        return found[0] if found and found.count(found[0]) == len(found) else None
    except (ValueError, AttributeError, RecursionError):
        return None


def features_beside(source: Source) -> Any:
    """The features of JSON rows, from the description that a dataset keeps in their folder."""
    for name in () if source.is_stream else ("dataset_info.json", "dataset_infos.json"):
        if os.path.isfile(description := source.path.parent / name):
            note_input(description)
            with suppress(OSError):
                return features_in(description.read_bytes())
    return None
