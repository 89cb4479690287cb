"""ELEVANT's tree of labels as spans that are optional or have alternatives."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL
from spanwise.core.kb_ids import ids_in

_OPTIONAL_TYPES = {"QUANTITY", "DATETIME"}


def spans_of(labels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The labels that have no parent. A label's children are together one alternative to it."""
    children = defaultdict(list)
    for label in labels:
        children[label.get("parent")].append(label)

    def allowances(label: dict[str, Any]) -> dict[str, Any]:
        own = children.pop(label["id"], ()) if label.get("id") is not None else ()
        is_optional = (
            label.get("optional")
            or label.get("desc")
            or _OPTIONAL_TYPES & set(str(label.get("type")).split("|"))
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
        for label in children[None]
    ]
