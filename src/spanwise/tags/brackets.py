"""Entities written as brackets, as OntoNotes and CorefUD do, or by number, as NameTag does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, owners
from spanwise.core.exceptions import InputError
from spanwise.core.limits import TANGLED_SPANS
from spanwise.core.messages import quote
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.tags.decode import Locator
from spanwise.tags.parsing import has_affix

_NOTHING = ("O", "*", "_", "-", "")
_BRACKET = re.compile(r"\((?P<opens>[^()*|]+)\*?(?P<at_once>\))?|\*?(?P<closes>[^()*|]*)\)|\|")
_NUMBERED = re.compile(r"(.+?)_(\d+)(?:-|$)")
_PART = re.compile(r"\[(\d{1,4})/(\d{1,4})\]")
_ID = re.compile(r"[a-z]?\d+(\.\w+)?")
# The names that `# global.Entity` gives to the parts of a bracket, and ours for them.
_PARTS = {"eid": "entity_id", "GRP": "entity_id", "etype": "label", "entity": "label"}
_PARTS |= {"identity": "kb_id"}


def is_bracket(cell: str) -> bool:
    """Whether a cell opens or closes entities, and does nothing else."""
    is_possible = len(cell) > 1 and (cell[0] == "(" or cell[-1] == ")") and not has_affix(cell)
    return is_possible and bool(_pieces(_BRACKET, cell))


def bracket_labels(cell: str) -> list[str]:
    return [match["opens"] for match in _pieces(_BRACKET, cell) if match["opens"]]


def is_numbered(cell: str) -> bool:
    """Whether a cell lists entities by label and number, as `P_1-pf_2` does."""
    return not re.match("[BIESLU]-", cell) and bool(_pieces(_NUMBERED, cell))


def _pieces(pattern: re.Pattern[str], cell: str) -> list[re.Match[str]]:
    """The matches that make up a cell from end to end; none if it holds anything else."""
    found, at = [], 0
    while match := pattern.match(cell, at):
        found.append(match)
        at = match.end()
    return found if at == len(cell) else []


@dataclass
class _Entity:
    doc: int
    label: str
    pieces: list[tuple[int, int]]
    """Token rows."""
    attributes: dict[str, Any] = field(default_factory=dict)


def bracketed_spans(
    codes: Ints, cells: Sequence[str], bounds: Ints, where: Locator, parts: Sequence[str] = ()
) -> Spans:
    """The entities in a column of brackets. `parts` names a bracket's parts, if the file does."""
    entities: list[_Entity] = []
    unclosed: list[tuple[str, _Entity]] = []
    for doc, row, brackets in _filled(codes, cells, bounds, where, _BRACKET):
        if unclosed and (unclosed[0][1].doc != doc or len(unclosed) > TANGLED_SPANS):
            break
        for bracket in brackets:
            if text := bracket["opens"]:
                described = _described(text, parts)
                label = described.pop("label", NO_LABEL)
                entities.append(_Entity(doc, label, [(row, row + 1)], described))
                if not bracket["at_once"]:
                    unclosed.append((text, entities[-1]))
            elif bracket["closes"] is not None:
                if not (entity := _close(unclosed, bracket["closes"])):
                    cause = f"{quote(bracket.string)} closes an entity that is not open"
                    raise InputError(cause, "Add its opening bracket.", where(row))
                entity.pieces = [(entity.pieces[0][0], row + 1)]
    for text, entity in unclosed:
        cause = f"the bracket {quote('(' + text)} is not closed in its sentence"
        if len(unclosed) > TANGLED_SPANS:
            cause += f", or before {TANGLED_SPANS:,} more open"
        raise InputError(cause, "Close it on the entity's last word.", where(entity.pieces[0][0]))
    return _as_spans(_with_parts_joined(entities), bounds)


def _described(text: str, parts: Sequence[str]) -> dict[str, Any]:
    """The label and attributes in an opening bracket, such as PER or e1-person-2."""
    values = text.split("-")
    if not parts:
        is_id = [bool(_ID.fullmatch(_PART.sub("", value))) for value in values[:2]]
        if True not in is_id or (len(values) == 1 and not text.isdecimal()):
            return {"label": text}
        parts = ("eid", "etype") if is_id[0] else ("etype", "eid")
    values = text.split("-", len(parts) - 1) if parts[-1] == "identity" else values
    named = zip(parts, values, strict=False)
    return {_PARTS.get(name, name): value for name, value in named if value}


def _close(unclosed: list[tuple[str, _Entity]], name: str) -> _Entity | None:
    """The latest entity that a closing bracket can mean."""
    for at in reversed(range(len(unclosed))):
        text, entity = unclosed[at]
        if name in ("", text, entity.attributes.get("entity_id")) or text.startswith(f"{name}-"):
            return unclosed.pop(at)[1]
    return None


def _with_parts_joined(entities: list[_Entity]) -> list[_Entity]:
    """Join the parts of each discontinuous mention, which CorefUD writes e1[1/2] and e1[2/2]."""
    whole = []
    begun: dict[tuple[int, str], _Entity] = {}
    for entity in entities:
        if part := _PART.search(entity.attributes.get("entity_id", "")):
            name = entity.attributes["entity_id"] = part.string[: part.start()]
            if part[1] != "1" and (entity.doc, name) in begun:
                begun[entity.doc, name].pieces += entity.pieces
                continue
            begun[entity.doc, name] = entity
        whole.append(entity)
    return whole


def numbered_spans(codes: Ints, cells: Sequence[str], bounds: Ints, where: Locator) -> Spans:
    """The entities in a column such as PER_1: neighbours with one label and number."""
    entities: list[_Entity] = []
    latest: dict[str, _Entity] = {}
    for doc, row, found in _filled(codes, cells, bounds, where, _NUMBERED):
        for each in found:
            entity = latest.get(name := each[0].rstrip("-"))
            if entity and entity.doc == doc and entity.pieces[0][1] >= row:
                entity.pieces = [(entity.pieces[0][0], row + 1)]
            else:
                latest[name] = _Entity(doc, each[1], [(row, row + 1)])
                entities.append(latest[name])
    return _as_spans(entities, bounds)


def _filled(
    codes: Ints, cells: Sequence[str], bounds: Ints, where: Locator, pattern: re.Pattern[str]
) -> Iterator[tuple[int, int, list[re.Match[str]]]]:
    """The document, the row and the pieces of each cell that says something."""
    parsed = [_pieces(pattern, cell) for cell in cells]
    rows = np.flatnonzero(np.array([cell not in _NOTHING for cell in cells]).take(codes))
    for doc, row, code in np.column_stack([owners(bounds, rows), rows, codes[rows]]).tolist():
        if not parsed[code]:
            others = "brackets" if pattern is _BRACKET else "numbered entities such as PER_1"
            cause = f"{quote(cells[code])} stands among {others}"
            raise InputError(cause, "Write it as they are.", where(row))
        yield doc, row, parsed[code]


def _as_spans(entities: list[_Entity], bounds: Ints) -> Spans:
    """The entities as sorted spans, with token positions counted from their document's start."""
    origins = bounds[[entity.doc for entity in entities]].tolist()
    pieces = [
        tuple((start - origin, end - origin) for start, end in entity.pieces)
        for entity, origin in zip(entities, origins, strict=True)
    ]
    fragments = [each if len(each) > 1 else None for each in pieces]
    attributes = [entity.attributes or None for entity in entities]
    return Spans.of(
        [entity.doc for entity in entities],
        [each[0][0] for each in pieces],
        [each[-1][1] for each in pieces],
        [entity.label for entity in entities],
        fragments=fragments if any(fragments) else None,
        attributes=attributes if any(attributes) else None,
    ).sorted()
