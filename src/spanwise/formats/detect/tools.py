"""Proposing readings of the records of a tool whose dialect says where its spans are."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.formats import vocabulary
from spanwise.formats.detect.dialects import Dialect
from spanwise.formats.detect.guessing import guess, usual_parts
from spanwise.formats.detect.paths import NOTHING, chosen_keys, path_of, shows, step_to
from spanwise.formats.detect.proposals import SOURCES, STATED, UNNAMED, Proposal, Sample
from spanwise.formats.detect.span_groups import no_such_group, only_group, only_group_notice

_SIDES = ("spans", "opinions", "predictions")
_RECORD_PARTS = ("documents", "id", "text", "tokens", "annotator", "unannotated", "same")


def of_tool(sample: Sample, tool: Dialect, known: Mapping[str, str]) -> list[Proposal]:
    """A tool's own sides, and any plain entities beside them.

    A tool that runs over labelled data often leaves the labels in its records.
    """
    known = {k: x for k, x in usual_parts(sample, known).items() if k not in tool.paths} | {**known}
    own = list((_span_group if "groups" in tool.paths else _sides)(sample, tool, known))
    roots = {root for each in own for root in each.roots}
    stated = next((sample.stated[name] for name in SOURCES if name in sample.stated), None)
    if stated is None and any(
        each.options.get("tag_column") and each.rank == STATED for each in own
    ):
        return own
    if stated := stated or sample.column("tag_column"):
        keys = path_of(stated).roots[:1]
        parts = ({key: each[key] for key in keys if key in each} for each in sample.records)
        if roots.intersection(keys) or any(shows(each, tool.marks) for each in parts):
            paths = {name: path for name, path in tool.paths.items() if name not in _SIDES}
            dialect = replace(tool, paths={**paths, **known, "spans": stated}, absent="unknown")
            return [Proposal(dialect, stated, rank=STATED, options={"input_format": tool.name})]
    names = {x for x in sample.keys if x in ("spans", "entities") or vocabulary.side_of(x)} - roots
    if not (stated or names):
        return own
    shared = {name: path for name, path in tool.paths.items() if name in _RECORD_PARTS}
    plain = [
        replace(each, dialect=replace(each.dialect, name=tool.name))
        for each in guess(sample, {**shared, **known})
        if stated or each.name in names
    ]
    if stated:
        return plain
    if "predictions" in tool.paths or "groups" in tool.paths or not plain:
        return own + [each for each in plain if abs(each.lean) == 2]
    lean = 2 if tool.side == "pred" else -2
    return [replace(x, lean=lean) for x in own] + [replace(x, lean=x.lean or -lean) for x in plain]


def _sides(sample: Sample, tool: Dialect, known: Mapping[str, str]) -> Iterator[Proposal]:
    """A proposal for each of a tool's sides that is filled, and each key that `$` can stand for."""
    options, sources = sample.options, [name for name in _SIDES if name in tool.paths]
    found = (key for each in sample.records for key in chosen_keys(each, tool.marks))
    keys: list[str | None] = [*dict.fromkeys(found)]
    given = str(options.tag_column[0]) if options.tag_column and "$" in tool.marks else None
    is_stated = given is not None and (given in keys or given not in sample.keys)
    # A person's name on the predicted side asks for that person's work.
    is_person = sample.side == "pred" and options.annotator is not None and len(sources) > 1
    expected = sources[-1:] if sample.side == "pred" and not is_person else sources[:1]
    for key in [given] if is_stated else keys or [None]:
        spelt = json.dumps(key or "$")[1:-1]
        paths = {name: path.replace('"$', f'"{spelt}') for name, path in tool.paths.items()}
        rest = {
            k: x
            for k, x in paths.items()
            if k not in sources and not (k == "end" and "length" in known)
        }
        filled = [
            x for x in sources if any(own or x != "opinions" for own in sample.at(paths[x]).filled)
        ]
        for source in filled[: 1 if is_person else None] or expected:
            is_model, path = source == "predictions", paths[source]
            own = {"spans": path, "annotator": NOTHING} if is_model else {source: path}
            absent = "left out" if is_model and tool.absent == "unannotated" else tool.absent
            absent = "empty" if key is None and "$" in path else absent
            roots = [x for x in path_of(path).roots if x not in ("", "status", "sentences")]
            lean = 2 if is_model or is_person else -2
            if len(sources) == 1:
                lean = vocabulary.leaning(key) if vocabulary.side_of(key) else 0
            yield Proposal(
                replace(tool, paths={**rest, **known, **own}, absent=absent),
                (roots or [path])[0],
                lean,
                STATED if is_stated else 0 if len(keys) < 2 else UNNAMED,
                options={"input_format": tool.name, "tag_column": key},
                notices=tuple(_side_notices(sample, is_model, is_person)),
            )


def _side_notices(sample: Sample, is_model: bool, is_person: bool) -> Iterator[Notice]:
    if is_model and sample.side == "gold":
        summary = "There are no annotations, so the predictions are read as gold."
        yield Notice("side_chosen", 1, summary, level="warning")
    elif is_person:
        summary = "The export has both annotations and predictions, and its annotations are scored."
        yield Notice("side_chosen", 1, summary, "--gold-annotator names a person for gold alone.")


def _span_group(sample: Sample, tool: Dialect, known: Mapping[str, str]) -> Iterator[Proposal]:
    """The entities, or the group of spans that is named, or else the only one."""
    groups = [each for each in sample.at(tool.paths["groups"]).filled if isinstance(each, dict)]
    names = [*dict.fromkeys(name for each in groups for name in each)]
    name, notices = sample.options.span_group, []
    if name is not None and name not in names:
        raise no_such_group(name, names, "")
    if name is None and not sample.options.tag_column:
        filled = [each for each in names if any(own.get(each) for own in groups)]
        name = only_group(filled, any(sample.at(tool.paths["spans"]).values), sample.side)
        notices = [only_group_notice(name, len(sample.records), "")] if name else []
    path = tool.paths["spans"] if name is None else f"{tool.paths['groups']}.{step_to(name)}"
    has_ids = shows(sample.at(path).values, r"[]/[]/kb_id | []/[]/id=\D.*", None)
    paths = {**known, "spans": f"spacy_spans({path})" if has_ids else path}
    yield Proposal(
        replace(tool, paths=paths, absent=tool.absent if "tokens" in paths else "unknown"),
        path if name is None else f"span group {printable(name)}",
        rank=0,
        options={"input_format": tool.name, "span_group": name},
        notices=tuple(notices),
    )
