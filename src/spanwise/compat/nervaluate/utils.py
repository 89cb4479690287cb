"""Helpers that turn tags into dicts with `label`, `start` and an inclusive `end`."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import Any

from spanwise.compat.nervaluate._reading import conll_lines, from_tags


def _span_dict(label: str, start: int, end: int) -> dict[str, Any]:
    return {"label": label, "start": start, "end": end}


def collect_named_entities(tokens: Iterable[str]) -> list[dict[str, Any]]:
    """The entities in one list of tags."""
    return list_to_spans([tokens])[0]


def list_to_spans(doc: Iterable[Iterable[str]]) -> list[list[dict[str, Any]]]:
    """The entities in each of several lists of tags."""
    return from_tags(doc, "the input", _span_dict, skip_strays=True)


def conll_to_spans(doc: str) -> list[list[dict[str, Any]]]:
    """The entities in each sentence of tab-separated text that has tags in its second column."""
    return list_to_spans(split_list(conll_lines(doc, "the input")))


def split_list(token: Iterable[Any], split_chars: Container[Any] | None = None) -> list[list[Any]]:
    """The stretches that the separators end, and any rest. By default "" separates."""
    parts: list[list[Any]] = [[]]
    for item in token:
        if item in ([""] if split_chars is None else split_chars):
            parts.append([])
        else:
            parts[-1].append(item)
    return parts if parts[-1] else parts[:-1]


def find_overlap(true_range: Iterable[int], pred_range: Iterable[int]) -> set[int]:
    """The positions that two ranges share."""
    return {*true_range} & {*pred_range}


def clean_entities(ent: Mapping[str, Any]) -> dict[str, Any]:
    """An entity's dict without its other keys."""
    return {key: ent[key] for key in ("start", "end", "label")}
