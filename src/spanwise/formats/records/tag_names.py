"""The names of integer tags, as Hugging Face datasets store them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spanwise.core.files import note_input
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.source import Source

_MOST_LEVELS = 12


def class_names(features: Any, column: Any) -> tuple[str, ...] | None:
    """A column's names, from features as JSON or as objects.

    A column of predictions that has none takes those of the only column with tags for names.
    """
    if not isinstance(features, Mapping):
        return None
    named = {key: names for key, feature in features.items() if (names := _names(feature))}
    if column in named:
        return named[column]
    others = {names for key, names in named.items() if vocabulary.names_entities(key)}
    return others.pop() if len(others) == 1 and vocabulary.side_of(column) else None


def _names(feature: Any, depth: int = 0) -> tuple[str, ...] | None:
    """The names of a `ClassLabel` at any depth of lists and structs."""

    def part(name: str) -> Any:
        return feature.get(name) if isinstance(feature, Mapping) else getattr(feature, name, None)

    names = part("names")
    if isinstance(names, list) and names and all(isinstance(name, str) for name in names):
        return tuple(names)
    inner = feature[0] if isinstance(feature, list) and feature else part("feature")
    if depth > _MOST_LEVELS or inner is not None or not isinstance(feature, Mapping):
        return None if inner is None or depth > _MOST_LEVELS else _names(inner, depth + 1)
    named = {key: found for key in feature if (found := _names(feature[key], depth + 1))}
    # Beside its label, a span may have other classes, such as an assertion.
    key = vocabulary.find_key(named, (*vocabulary.LABEL_KEYS, *vocabulary.ENTITY_KEYS))
    has_label = vocabulary.span_keys(tuple(feature)).label is not None
    only = next(iter(named.values())) if len(named) == 1 and not has_label else None
    return named.get(key, only)


def _along(features: Any, keys: list[str]) -> Any:
    """The feature that a path's keys lead to, through any lists."""
    for key in keys:
        for _ in range(_MOST_LEVELS):
            if isinstance(features, Mapping) and key in features:
                features = features[key]
                break
            inner = features[0] if isinstance(features, list) and features else None
            features = inner or (
                features.get("feature")
                if isinstance(features, Mapping)
                else getattr(features, "feature", None)
            )
    return features


def with_class_names(options: ReadOptions, features: Any, paths: Mapping[str, str]) -> ReadOptions:
    """The options with names for the numbers that these paths lead to, unless stated."""
    if options.tag_names or not features:
        return options
    path = paths.get("spans") or paths.get("tags") or paths.get("label") or ""
    steps = re.findall(r"[^\W\d]\w*", f"{path} {paths.get('label', '')}")
    names = _names(_along(features, steps)) if len(steps) > 1 else None
    return replace(options, tag_names=names or class_names(features, path.strip('"')))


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
    """JSON rows have no metadata, but a dataset keeps its description in their folder."""
    beside = (source.path.parent / f"dataset_info{ending}.json" for ending in ("", "s"))
    description = None if source.is_stream else next(filter(os.path.isfile, beside), None)
    if description is None:
        return None
    note_input(description)
    try:
        return features_in(description.read_bytes())
    except OSError:
        return None
