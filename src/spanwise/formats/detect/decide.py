"""Deciding which proposal to read, for one side or for both sides of one input."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import permutations, product

from spanwise.core.choices import Choice, Side, choice
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.messages import IN_SIDE, quote
from spanwise.core.notices import unused_option
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.detect import dialects
from spanwise.formats.detect.dialects import ENTITY_PATHS, FIELDS, OWN
from spanwise.formats.detect.entities import Entities
from spanwise.formats.detect.guessing import usual_parts
from spanwise.formats.detect.paths import NOTHING, as_json, finds_nothing, path_of, shows
from spanwise.formats.detect.profile import fields_of, share_in_text
from spanwise.formats.detect.proposals import GOLD, PRED, SURE, Naming, Proposal, Sample
from spanwise.formats.detect.propose import is_by_id, propose
from spanwise.formats.detect.reading import Reading
from spanwise.formats.detect.shapes import holds_spans, refuse_groups
from spanwise.formats.detect.span_layouts import SPAN_PARTS

Read = Callable[[Proposal, Side], Entities | None]
"""What a proposal gives for the sample; None if the reader refuses it."""
Differing = Mapping[Proposal, Entities | None]
"""The proposals that give other entities than the chosen one, with those entities."""

_NO_ENTITIES = {
    *(*vocabulary.TOOL_KEYS, *vocabulary.META_KEYS, *vocabulary.ID_KEYS),
    *(*vocabulary.ANNOTATOR_KEYS, "answer"),
}


def decide(samples: Sequence[Sample], read: Read) -> list[Reading]:
    """A reading for each side. With gold's sample and then the other's, the input holds both."""
    read, found = cache(read), list(map(propose, samples))
    for sample, proposals in zip(samples, found, strict=True):
        paths = [name for name in ENTITY_PATHS if name in sample.stated]
        if paths and sample.records and not proposals and sample.format != FIELDS.name:
            where = f"any record{IN_SIDE[sample.side]}"
            raise finds_nothing(paths[0], sample.stated[paths[0]], where)
    if len(samples) == 2:
        chosen = _both_sides(found[0], found[1], samples[0], read)
    else:
        chosen = [_one_side(found[0], samples[0], read)]
    return [_reading(*each, read) for each in zip(chosen, found, samples, strict=True)]


def _one_side(proposals: Sequence[Proposal], sample: Sample, read: Read) -> Proposal:
    """The likeliest proposal for one side's entities. If in doubt, refuse and offer choices."""
    side = sample.side
    if _is_form(proposals, sample):
        form = Proposal(FIELDS, options={"input_format": FIELDS.name})
        is_wrapped = sample.is_lone and is_by_id(sample.records[0])
        return form.with_paths(documents="@") if is_wrapped else form
    if not proposals:
        return _without_entities(sample)
    first, *rivals = _likeliest(proposals, side, read)
    if rivals:
        names = [*dict.fromkeys(quote(each.name) for each in (first, *rivals))]
        cause = f"{listing(names)} each hold entities, and nothing shows which to read"
        if len(names) == 1:
            cause = f"the entities under {names[0]} can be read in several ways"
        # The other side tells by having a copy among them. A tool's columns are all its own.
        is_open = first.suits(side) < (SURE if side == "gold" else 1)
        kind = Doubt if is_open and "input_format" not in first.options else InputError
        raise kind(cause, choices=[each.choice(side) for each in (first, *rivals)])
    is_tool_stated = any(tool.keys and tool is not OWN for tool in dialects.named(sample.format))
    if first.doubt or (first.naming == Naming.NONE and (is_tool_stated or not first.is_confirmed)):
        cause = first.doubt or f"the entities seem to be under {quote(first.name)}"
        # Where values are scored, each key may just as well be a field.
        may_be_form = sample.options.as_values and first.name not in OWN.keys
        as_form = [choice(side, input_format=FIELDS.name)] if may_be_form else []
        kind = InputError if first.is_confirmed or as_form else Doubt
        raise kind(cause, _conversion(sample), choices=[*as_form, first.choice(side)])
    if not first.is_stated:
        _refuse_entities_elsewhere(first, proposals, sample, read)
    return first


def _is_form(proposals: Sequence[Proposal], sample: Sample) -> bool:
    """Whether each key is a field: as stated, or as the last resort where values are scored."""
    if not sample.records or any(each.name in OWN.keys for each in proposals):
        return False
    has_entities = any(
        each.is_confirmed or each.is_stated or each.name in vocabulary.SURE_REPLY_KEYS
        for each in proposals
    ) or any(isinstance(item, (dict, list)) for each in sample.fields for item in each.flat)
    return sample.format == FIELDS.name or (sample.options.as_values and not has_entities)


def _preferring(
    proposals: Sequence[Proposal], *tests: Callable[[Proposal], bool]
) -> list[Proposal]:
    """The proposals that pass the first test that any passes, or else all."""
    return next((found for test in tests if (found := [*filter(test, proposals)])), [*proposals])


def _likeliest(proposals: Sequence[Proposal], side: Side, read: Read) -> list[Proposal]:
    """The proposal to read for a side, and any that could just as well be meant."""
    first, *others = _ranked(proposals, side)
    entities = read(first, side) if others else None
    differing: dict[Entities, Proposal] = {}
    for other in others:
        if (found := read(other, side)) and found != entities:
            differing.setdefault(found, other)
    rivals = {
        found: other
        for found, other in differing.items()
        if _is_rival(first, entities, other, found, side)
    }
    if len(rivals) == 1:  # A second opinion whose name suits the side better is the one.
        [(found, other)] = rivals.items()
        if other.suits(side) > max(first.suits(side), 0) and entities and entities.rivals(found):
            return [other]
    return [first, *rivals.values()]


def _ranked(proposals: Sequence[Proposal], side: Side) -> list[Proposal]:
    """The proposals that data or names speak for, best first, less the other side's."""
    pool = _preferring(proposals, lambda each: each.is_confirmed or each.naming != Naming.NONE)
    sure = (each for each in pool if each.is_confirmed or each.name in vocabulary.SURE_REPLY_KEYS)
    # Beside a name that is plainly this side's, a mere hint at the other side rules a field out.
    least = 0 if any(each.suits(side) == SURE for each in sure) else 1 - SURE
    pool = _preferring(pool, lambda each: each.suits(side) >= least)
    return sorted(pool, key=lambda x: (x.naming, x.rarity, not x.is_confirmed, -x.suits(side)))


def _is_rival(
    first: Proposal, in_first: Entities | None, other: Proposal, in_other: Entities, side: Side
) -> bool:
    """Whether `other` could be meant as well as the best proposal, given the entities of each."""
    if first.naming == Naming.NONE or other.name == first.name:
        return other.suits(side) >= min(first.suits(side), 0)
    if in_first is None or other.suits(side) < first.suits(side):
        return False
    if other.holds == "reply" and first.holds != "reply":
        return False  # The first was parsed from that reply.
    if side == "gold" and other.leaning == first.leaning and other.naming >= Naming.USUAL:
        return False  # Gold keeps the key with the more usual name.
    is_hinted = other.suits(side) > 0 and other.naming == Naming.NONE
    return in_first.rivals(in_other) or (is_hinted and in_other.size > 0)


def _both_sides(
    golds: Sequence[Proposal], preds: Sequence[Proposal], sample: Sample, read: Read
) -> list[Proposal]:
    """The proposals for gold and for the predictions, where one input holds both.

    If neither names nor data show which is which, refuse and offer the choices.
    """
    if golds and preds and golds[0].dialect.rows in ("tasks", "tokens"):
        return [golds[0], preds[0]]  # Their readers tell the sides apart.
    if not golds and not preds:
        _without_entities(sample)
    pairs = [(gold, pred) for gold, pred in product(golds, preds) if _are_apart(gold, pred)]
    if not pairs:
        raise _lacks_a_side(sample)
    derived = _derived(golds, read)
    pairs = [pair for pair in pairs if derived.isdisjoint(x.name for x in pair)] or pairs
    for_gold = [*dict.fromkeys(gold for gold, _ in pairs)]
    for_gold = _preferring(for_gold, lambda x: x.leaning < 0, lambda x: x.leaning == 0)
    gold, *gold_rivals = _likeliest(for_gold, "gold", read)
    for_pred = [pred for partner, pred in pairs if partner is gold]
    for_pred = _preferring(for_pred, lambda x: x.leaning == PRED, lambda x: x.leaning >= 0)
    pred, *pred_rivals = _likeliest(for_pred, "pred", read)
    # What the user has stated is as good as a name.
    are_parted = gold.paths.get("documents") != pred.paths.get("documents")
    are_stated = "documents" in sample.stated and are_parted
    low = GOLD if are_stated or (len(golds) == 1 and gold.is_stated) else gold.leaning
    high = PRED if are_stated or (len(preds) == 1 and pred.is_stated) else pred.leaning
    if gold_rivals or pred_rivals or not _are_sides(gold, pred, high - low, read):
        raise _sides_unknown(pairs, sample, read)
    return [gold, pred]


def _lacks_a_side(sample: Sample, choices: Sequence[Choice] = ()) -> InputError:
    """The refusal of an input in which only one side was found. It names any that was not read."""
    inner = (
        x for each in sample.fields if dict in map(type, each.flat) for x in fields_of(each.flat)
    )
    named = {vocabulary.leaning(each.path): each for each in (*inner, *sample.fields)}
    if GOLD not in named or PRED not in named:
        cause = f"{vocabulary.NEEDS_BOTH}, and this seems to hold one side"
        return InputError(cause, vocabulary.SECOND_FILE, choices=choices)
    names = " and ".join(quote(named[side].path) for side in (GOLD, PRED))
    cause = f"{names} seem to be the two sides, but hold no labelled entities that can be read"
    are_ids = named[GOLD].numbers and named[PRED].numbers
    remedy = "If they are tags' ids, give --tag-names." if are_ids else _conversion(sample)
    return InputError(cause, remedy, choices=choices)


def _sides_unknown(
    pairs: Sequence[tuple[Proposal, Proposal]], sample: Sample, read: Read
) -> InputError:
    """The refusal that offers these pairs as gold and predictions, the likeliest first."""

    def meet(gold: Proposal, pred: Proposal) -> bool:
        in_gold, in_pred = read(gold, "gold"), read(pred, "pred")
        return bool(in_gold and in_pred and in_gold.meets(in_pred))

    pairs = sorted(pairs, key=lambda pair: (not meet(*pair), pair[0].leaning - pair[1].leaning))
    choices = [gold.choice("gold") + pred.choice("pred") for gold, pred in pairs]
    gold, pred = pairs[0]
    if meet(gold, pred):
        names = listing(dict.fromkeys(quote(each.name) for pair in pairs for each in pair))
        cause = f"{names} hold entities, and nothing shows which are gold and which the predictions"
        return InputError(cause, choices=choices)
    if doubt := gold.doubt or pred.doubt:
        return InputError(doubt, choices=choices)
    return _lacks_a_side(sample, choices)


def _derived(proposals: Sequence[Proposal], read: Read) -> set[str]:
    """The fields that hold only what two others share, or what one has and another lacks."""
    if len(proposals) < 3:
        return set()
    found = {x.name: own.found for x in proposals if (own := read(x, "gold")) is not None}
    pairs = permutations(found.values(), 2)
    parts = {part for a, b in pairs for part in (a & b, a - b) if part not in (a, b)}
    named = {x.name for x in proposals if vocabulary.side_of(x.name) or x.naming == Naming.USUAL}
    return {name for name in found if found[name] in parts} - named


def _are_apart(gold: Proposal, pred: Proposal) -> bool:
    """Whether two proposals read different entities, and not the same ones in two ways."""
    names = ["documents", *ENTITY_PATHS]
    if gold.dialect.rows == "spans" or gold.leaning != pred.leaning or gold.is_stated:
        names.append("label")
    differ = any(gold.dialect.paths.get(name) != pred.dialect.paths.get(name) for name in names)
    return differ or (gold.holds == "opinions" and pred.leaning > gold.leaning)


def _are_sides(gold: Proposal, pred: Proposal, gap: int, read: Read) -> bool:
    """Whether their entities, and names whose leanings are `gap` apart, show the two sides."""
    if gap <= 0 or (gap < SURE and gold.leaning > 0):
        return False
    is_named = gap >= SURE and not (gold.doubt or pred.doubt)
    if is_named and (gap > SURE or Naming.NONE not in (gold.naming, pred.naming)):
        return True
    in_gold, in_pred = read(gold, "gold"), read(pred, "pred")
    if in_gold is None or in_pred is None:
        return is_named  # The reader will say what is wrong.
    if pred.leaning <= 0 and in_pred.size and in_pred.found < in_gold.found:
        return False  # It may be the part of gold that was found.
    if pred.holds == "reply" and gold.leaning >= 0 and in_gold.found <= in_pred.found:
        return False  # Gold may have been parsed from the reply.
    if gap >= SURE:
        is_alike = in_gold.shares_labels(in_pred) or not in_pred.size
        return in_gold.meets(in_pred) or (is_named and is_alike)
    # One annotation may be there twice, as tags and as spans.
    is_other = pred.leaning > 0 or (pred.naming == Naming.NONE and pred.holds == gold.holds)
    return is_other and in_gold != in_pred and in_gold.is_like(in_pred)


def _reading(
    chosen: Proposal, proposals: Sequence[Proposal], sample: Sample, read: Read
) -> Reading:
    """The chosen proposal, with what is to be said of the others and of the user's options."""
    side = sample.side
    others = [each for each in proposals if not each.keys <= chosen.keys]
    is_form = chosen.dialect.rows == "fields"  # Then every key is read.
    is_guess = not (sample.has_both or chosen.is_stated or is_form)
    entities = read(chosen, side) if is_guess and others else None
    differing = {x: found for x in others if entities and (found := read(x, side)) != entities}
    may_copy_gold = is_guess and side == "pred" and not _is_named_for(chosen, side)
    idle_paths, idle_options = _idle_paths(sample, chosen), {"span_group"} - {*chosen.options}
    if len(idle_paths) == len(sample.stated):  # Pairing says so, if the other side agrees.
        idle_paths, idle_options = [], idle_options | {"field"}
    unused = (f"--field {name}, whose path finds nothing{IN_SIDE[side]}" for name in idle_paths)
    return Reading(
        chosen.dialect,
        side,
        sample.options,
        name=chosen.name,
        stated=chosen.choice(side),
        notices=(*chosen.notices, *map(unused_option, unused)),
        others=frozenset(key for each in others for key in each.keys) - chosen.keys,
        reported=_keys_to_report(chosen, differing, side),
        passed_over=_other_readings(chosen, differing, sample) if may_copy_gold else (),
        advice="" if chosen.is_confirmed else _conversion(sample),
        idle=frozenset(idle_options),
    )


def _keys_to_report(chosen: Proposal, differing: Differing, side: Side) -> tuple[str, ...]:
    """The keys that hold other entities than the chosen ones, and could have been meant."""

    def could_be_meant(other: Proposal) -> bool:
        if _is_named_for(chosen, side):
            return other.suits(side) == SURE
        return side == "pred" or other.leaning < PRED

    filled = (other for other, found in differing.items() if found is None or found.size)
    meant = (other for other in filled if other.is_confirmed and could_be_meant(other))
    return tuple(sorted({key for other in meant for key in other.keys - chosen.keys}))


def _other_readings(chosen: Proposal, differing: Differing, sample: Sample) -> tuple[Choice, ...]:
    """The readings to offer if the chosen predictions turn out to be a copy of gold."""
    choices = tuple(
        other.choice("pred")
        for other, found in differing.items()
        if other.leaning > 0
        or (other.leaning == 0 and found and (other.is_confirmed or found.size))
    )
    if not choices and _has_other_predictions(chosen, sample):
        return (choice("pred", tag_column=chosen.name),)
    return choices


def _has_other_predictions(chosen: Proposal, sample: Sample) -> bool:
    """Whether a key that is not read holds lists, and is named as predictions are."""
    fields = sample.inside(chosen.dialect.paths.get("documents")).fields
    others = (each for each in fields if chosen.keys.isdisjoint(path_of(each.path).roots))
    return any(each.flat and vocabulary.leaning(each.path) > 0 for each in others)


def _is_named_for(proposal: Proposal, side: Side) -> bool:
    return proposal.suits(side) == SURE and proposal.holds != "reply"


def _conversion(sample: Sample) -> str:
    """The first record, beside the line of span JSONL to convert it to."""
    records = sample.inside(sample.stated.get("documents")).records
    shown = json.dumps(as_json(records[0]), ensure_ascii=False, default=str) if records else ""
    return (
        f"The first record is {quote(shown, width=300)}. Convert each to a line such as "
        '{"text": "Ivo left", "spans": [{"start": 0, "end": 3, "label": "PER"}]}.'
    )


def _without_entities(sample: Sample) -> Proposal:
    """The proposal to read texts alone. Refused if any other key may hold entities."""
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
        tool = dialects.detect(sample.records, sample.format) or OWN
        return Proposal(tool.with_paths(**{**sample.stated, **paths}))
    for each in unread if sample.options.as_values else ():
        for items in each.lists or ():
            refuse_groups(each.path.strip('"'), items)
    cause = "no key holds entities in a form that can be read"
    if unread:
        cause += f", and these were not read: {listing(quote(each.path) for each in unread)}"
    remedy = f"{_conversion(sample)} If each key is a field, use --mode set --input-format fields."
    texts = sample.at(paths.get("text", NOTHING)).strings or [None] * len(sample.records)
    firsts = ([x[0] if x and isinstance(x, list) else x for x in each.values] for each in unread)
    if any(share_in_text(each, texts) >= 0.5 for each in firsts):
        raise Doubt(cause, remedy, choices=[choice(sample.side, input_format=FIELDS.name)])
    raise InputError(cause, remedy)


def _refuse_entities_elsewhere(
    chosen: Proposal, proposals: Sequence[Proposal], sample: Sample, read: Read
) -> None:
    """Refuse a side without any entity, if other proposals or other keys seem to hold some."""
    side, inner = sample.side, sample.inside(chosen.dialect.paths.get("documents"))
    if chosen.holds == "spans":  # It need not be read if it plainly has some.
        may_be_empty = not any(inner.at(chosen.dialect.paths["spans"]).values)
    else:
        may_be_empty = chosen.holds == "opinions" or len(proposals) > 1
    own = read(chosen, side) if may_be_empty and chosen.dialect.rows == "documents" else None
    if own is None or own.size:
        return
    others = (each for each in proposals if each.is_confirmed and each.suits(side) > -SURE)
    filled = [each for each in others if (found := read(each, side)) and found.size]
    if filled and not _is_named_for(chosen, side):
        raise InputError(
            f"there is no entity under {quote(chosen.name)}, but {quote(filled[0].name)} seems to "
            "hold some",
            choices=[each.choice(side) for each in (*filled, chosen)],
        )
    known = {key for each in proposals if each is not chosen for key in each.keys}
    rest = ({key: each[key] for key in each if key not in known} for each in inner.records)
    # Where annotators are told apart, what is left over may be a draft.
    is_left_over = chosen.holds != "opinions" and any(map(holds_spans, rest))
    if is_left_over or any(shows(each, chosen.dialect.signs, None) for each in inner.records):
        raise InputError(
            f"there is no entity in {quote(chosen.name)}, though the records mark some in "
            "another way",
            "Have the tool write its entities there, or say where they are with --field.",
        )


def _idle_paths(sample: Sample, chosen: Proposal) -> list[str]:
    """The names of the user's paths that find nothing."""
    if not sample.stated:
        return []
    inner, layout = sample.inside(chosen.dialect.paths.get("documents")), chosen.layout
    of_records = (name for name in inner.stated if name in ("id", "text", "tokens"))
    idle: list[str] = [name for name in of_records if not inner.at(inner.stated[name]).filled]
    if layout and chosen.dialect.rows == "documents":
        idle += [x for x in SPAN_PARTS if x in inner.stated and x not in layout.items.fixed]
    return idle
