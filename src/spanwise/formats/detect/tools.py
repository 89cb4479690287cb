"""Proposing readings of the records of a tool whose dialect says where its spans are."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from spanwise.core.choices import Side, choice
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing, printable
from spanwise.formats import vocabulary
from spanwise.formats.detect.dialects import ENTITY_PATHS, OWN, Dialect
from spanwise.formats.detect.guessing import guess, usual_parts
from spanwise.formats.detect.paths import NOTHING, chosen_keys, path_of, shows, step_to
from spanwise.formats.detect.profile import Field
from spanwise.formats.detect.proposals import GOLD, PRED, SURE, Naming, Proposal, Sample
from spanwise.formats.detect.shapes import holds_spans

NEVER_ANNOTATED = f"No annotation at all counts as no entities in {how_many('predicted document')}."
_SIDES = ("spans", "opinions", "predictions")
_RECORD_PARTS = ("documents", "id", "text", "tokens", "annotator", "unannotated", "same")


def of_tool(sample: Sample, tool: Dialect, known: Mapping[str, str]) -> list[Proposal]:
    """A tool's own sides, and any plain entities beside them.

    A tool that runs over labelled data often leaves the labels in its records.
    """
    known = {k: x for k, x in usual_parts(sample, known).items() if k not in tool.paths} | {**known}
    has_groups = "groups" in tool.paths
    own = [_span_group(sample, tool, known)] if has_groups else _sides(sample, tool, known)
    own_keys = {key for each in own for key in each.keys}
    stated = next((sample.stated[name] for name in ENTITY_PATHS if name in sample.stated), None)
    if stated is None and own[0].is_stated:
        return own
    shared = {name: path for name, path in tool.paths.items() if name in _RECORD_PARTS}

    def plain() -> list[Proposal]:
        found = guess(sample, {**shared, **known})
        return [replace(each, dialect=replace(each.dialect, name=tool.name)) for each in found]

    if stated := stated or sample.column("tag_column"):
        keys = path_of(stated).roots[:1]
        parts = ({key: each[key] for key in keys if key in each} for each in sample.records)
        if own_keys.isdisjoint(keys) and not any(shows(each, tool.marks) for each in parts):
            return plain()
        paths = {name: path for name, path in tool.paths.items() if name not in _SIDES}
        dialect = replace(tool, paths={**paths, **known, "spans": stated}, absent="unknown")
        return [Proposal(dialect, stated, 0, Naming.STATED, options={"input_format": tool.name})]
    names = {x for x in sample.keys if x in OWN.keys or vocabulary.side_of(x)} - own_keys
    added = _added_spans(sample, tool) - names - own_keys
    found = plain() if names or added else []
    beside = [each for each in found if each.name in names]
    if "predictions" in tool.paths or has_groups or not beside:
        unnamed = [each for each in found if each.name in added]
        return own + [each for each in beside if abs(each.leaning) == SURE] + unnamed
    side = PRED if tool.side == "pred" else GOLD
    own = [replace(each, leaning=side) for each in own]
    return own + [replace(each, leaning=each.leaning or -side) for each in beside]


def _added_spans(sample: Sample, tool: Dialect) -> set[str]:
    """The keys that hold spans and are not the tool's, where a script may save predictions."""
    if sample.side == "gold" and not sample.has_both:
        return set()
    known = {*tool.keys_of(*tool.paths), *re.findall(r"\w+", tool.marks), *vocabulary.TOOL_KEYS}
    known |= {*vocabulary.WORD_KEYS, *vocabulary.META_KEYS}
    others = (key for key in sample.keys if key not in known)
    return {key for key in others if any(map(holds_spans, sample.at(step_to(key)).filled))}


def _sides(sample: Sample, tool: Dialect, known: Mapping[str, str]) -> list[Proposal]:
    """A proposal for each of a tool's sides that is filled, and each key that `$` can stand for."""
    options, sides = sample.options, [name for name in _SIDES if name in tool.paths]
    keys = [*dict.fromkeys(key for each in sample.records for key in chosen_keys(each, tool.marks))]
    naming, found = Naming.USUAL if len(keys) < 2 else Naming.NONE, []
    given = str(options.tag_column[0]) if options.tag_column and "$" in tool.marks else None
    if given is not None and (given in keys or given not in sample.keys):
        keys, naming = [given], Naming.STATED
    # A person's name on the predicted side asks for that person's work.
    is_person = sample.side == "pred" and options.annotator is not None and len(sides) > 1
    expected = sides[-1] if sample.side == "pred" and not is_person else sides[0]
    for key in keys or ["$"]:
        paths = {name: x.replace('"$', json.dumps(key)[:-1]) for name, x in tool.paths.items()}
        replaced = (*sides, "end") if "length" in known else sides
        rest = {name: path for name, path in paths.items() if name not in replaced}
        filled = [side for side in sides if _is_filled(sample.at(paths[side]), side)]
        for side in (filled[:1] if is_person else filled) or [expected]:
            is_model, path = side == "predictions", paths[side]
            own = {"spans": path, "annotator": NOTHING} if is_model else {side: path}
            absent = "left out" if is_model and tool.absent == "unannotated" else tool.absent
            absent = "empty" if "$" in path else absent
            leaning = PRED if is_model or is_person else GOLD
            if len(sides) == 1:
                leaning = vocabulary.leaning(key) if vocabulary.side_of(key) else 0
            names = [x for x in path_of(path).roots if x not in ("", "status", "sentences")]
            proposal = Proposal(
                replace(tool, paths={**rest, **known, **own}, absent=absent),
                (names or [path])[0],
                leaning,
                naming,
                options={"input_format": tool.name, "tag_column": key if keys else None},
                notices=tuple(_side_notices(sample, is_model, is_person)),
            )
            found.append(proposal)
    return found


def _is_filled(field: Field, side: str) -> bool:
    """An empty list of spans is an answer, but an empty list of opinions is none."""
    return any(field.filled) if side == "opinions" else bool(field.filled)


def _side_notices(sample: Sample, is_model: bool, is_person: bool) -> Iterator[Notice]:
    """Warn if a model's spans are read as gold, or say that a person's are the predictions."""
    if is_model and sample.side == "gold":
        summary = "There are no annotations, so the predictions are read as gold."
        yield Notice("side_chosen", 1, summary, level="warning")
    elif is_person:
        summary = "The export has both annotations and predictions, and its annotations are scored."
        yield Notice("side_chosen", 1, summary, "--gold-annotator names a person for gold alone.")


def _span_group(sample: Sample, tool: Dialect, known: Mapping[str, str]) -> Proposal:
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
    return Proposal(
        replace(tool, paths=paths, absent=tool.absent if "tokens" in paths else "unknown"),
        path if name is None else f"span group {printable(name)}",
        naming=Naming.USUAL,
        options={"input_format": tool.name, "span_group": name},
        notices=tuple(notices),
    )


def only_group(filled: Sequence[str], has_entities: bool, side: Side) -> str | None:
    """The group to read where none was named: the only one, if no document has entities."""
    if has_entities or not filled:
        return None
    if len(filled) > 1:
        raise InputError(
            f"there are no entities but several span groups ({listing(map(quote, filled))})",
            choices=[choice(side, span_group=name) for name in filled],
        )
    return filled[0]


def only_group_notice(name: str, count: int, where: str) -> Notice:
    summary = (
        f"For want of entities, the span group {quote(name)} is read in {how_many('document')}."
    )
    return Notice("span_group_read", count, summary, "", where)


def no_such_group(name: str | None, names: Iterable[str], where: str) -> InputError:
    others = listing(map(quote, names))
    return InputError(
        f"no document has the span group {quote(name)}" + (f", only {others}" if others else ""),
        "Check --span-group; --gold-span-group and --pred-span-group name one for one side.",
        where,
    )
