"""Checking that no entities are left over and no stated path is idle, and what to say if so."""

from __future__ import annotations

import json
from collections.abc import Sequence

from spanwise.core.choices import choice
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.messages import IN_SIDE, quote
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.detect import checks, dialects
from spanwise.formats.detect.guessing import usual_parts
from spanwise.formats.detect.paths import NOTHING, as_json, finds_nothing, path_of, shows
from spanwise.formats.detect.proposals import SOURCES, Proposal, Sample
from spanwise.formats.detect.shapes import holds_spans, items_of
from spanwise.formats.detect.span_layouts import SPAN_PARTS

_NEEDED = (*SOURCES, "start", "end", "length", "label")
"""Reading on without one of these paths would give a score for other spans than were meant."""
_NO_ENTITIES = {
    *(*vocabulary.TOOL_KEYS, *vocabulary.META_KEYS, *vocabulary.ID_KEYS),
    *(*vocabulary.ANNOTATOR_KEYS, "answer"),
}
_RECORD_WIDTH = 300


def conversion(sample: Sample) -> str:
    """The first record, beside the line of span JSONL to convert it to."""
    records = sample.inside(sample.stated.get("documents")).records
    shown = json.dumps(as_json(records[0]), ensure_ascii=False, default=str) if records else ""
    return (
        f"The first record is {quote(shown, _RECORD_WIDTH)}. Convert each to a line such as "
        '{"text": "Ivo left", "spans": [{"start": 0, "end": 3, "label": "PER"}]}.'
    )


def without_entities(sample: Sample) -> Proposal:
    """Texts alone have no entities. Records with anything else that may hold some are refused."""
    paths = usual_parts(sample, sample.stated)
    may_be_spelt = sample.side == "pred" or sample.is_sheet
    unread = [
        each
        for each in sample.fields
        if each.path not in paths.values() and not each.path.startswith("_")
        if _NO_ENTITIES.isdisjoint(path_of(each.path).roots)
        if each.flat or (each.strings and may_be_spelt) or any(map(holds_spans, each.filled))
    ]
    if not sample.records or (paths and not unread):
        tool = dialects.detect(sample.records, sample.format) or dialects.OWN
        return Proposal(tool.with_paths(**sample.stated, **paths))
    cause = "no key holds entities in a form that can be read"
    cause += f", and these were not read: {listing(quote(x.path) for x in unread)}" * bool(unread)
    remedy = f"{conversion(sample)} If each key is a field, use --mode set --input-format fields."
    texts = sample.at(paths.get("text", NOTHING)).strings or [None] * len(sample.records)
    firsts = ([x[0] if x and isinstance(x, list) else x for x in each.values] for each in unread)
    if any(checks.stand_in(each, texts) >= 0.5 for each in firsts):
        raise Doubt(cause, remedy, choices=[choice(sample.side, input_format=dialects.FIELDS.name)])
    raise InputError(cause, remedy)


def may_be_empty(chosen: Proposal, proposals: Sequence[Proposal], sample: Sample) -> bool:
    """Whether it takes a reading of the sample to know that a proposal finds any entity."""
    paths = chosen.dialect.paths
    if chosen.dialect.rows != "documents" or chosen.source is None:
        return False
    if chosen.source != "spans":
        return chosen.source == "opinions" or len(proposals) > 1
    return not any(sample.inside(paths.get("documents")).at(paths["spans"]).values)


def refuse_entities_elsewhere(
    chosen: Proposal, filled: Sequence[Proposal], proposals: Sequence[Proposal], sample: Sample
) -> None:
    """Refuse a side without any entity, if `filled` proposals or other keys seem to hold some."""
    is_named = chosen.lean == (2 if sample.side == "pred" else -2) and chosen.source != "reply"
    if filled and not is_named:
        raise InputError(
            f"there is no entity under {quote(chosen.name)}, but {quote(filled[0].name)} seems to "
            "hold some",
            choices=[each.choice(sample.side) for each in (*filled, chosen)],
        )
    records = sample.inside(chosen.dialect.paths.get("documents")).records
    known = {root for each in proposals if each is not chosen for root in each.roots}
    rest = ({key: each[key] for key in each if key not in known} for each in records)
    # Where annotators are told apart, what is left over may be a draft.
    is_left_over = chosen.source != "opinions" and any(map(holds_spans, rest))
    if is_left_over or any(shows(each, chosen.dialect.signs, None) for each in records):
        raise InputError(
            f"there is no entity in {quote(chosen.name)}, though the records mark some in "
            "another way",
            "Have the tool write its entities there, or say where they are with --field.",
        )


def idle_paths(sample: Sample, proposal: Proposal | None) -> list[str]:
    """The names of the user's paths that find nothing."""
    if not sample.stated:
        return []
    paths = proposal.dialect.paths if proposal else {}
    inner = sample.inside(paths.get("documents"))

    def is_idle(name: str, path: str) -> bool:
        if name in SOURCES or name == "documents":
            return proposal is None and name != "documents"
        if name not in SPAN_PARTS or "spans" not in paths or {*path_of(path).roots} & {*inner.keys}:
            return name not in SPAN_PARTS and not inner.at(path).filled
        lists = (items_of(each) or () for each in inner.at(paths["spans"]).filled)
        items = [item for each in lists for item in each]
        return bool(items) and all(path_of(path)(item) is None for item in items)

    return [name for name, path in inner.stated.items() if is_idle(name, path)]


def refuse_idle_paths(sample: Sample, proposals: Sequence[Proposal]) -> None:
    if not sample.records or sample.format == dialects.FIELDS.name:
        return
    idle = [idle_paths(sample, each) for each in proposals] or [idle_paths(sample, None)]
    for name in _NEEDED:
        if all(name in each for each in idle):
            raise finds_nothing(name, sample.stated[name], f"any record{IN_SIDE[sample.side]}")
