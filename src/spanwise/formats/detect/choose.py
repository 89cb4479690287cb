"""Deciding which proposal to read, for one side or for both sides of one input."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

from spanwise.core.choices import Choice, Side, choice
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.messages import IN_SIDE, quote
from spanwise.core.notices import Notice, unused_option
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.detect import dialects, left_over
from spanwise.formats.detect.decide import Entities
from spanwise.formats.detect.dialects import FIELDS, OWN, Dialect
from spanwise.formats.detect.proposals import BY_SIDE, SOURCES, STATED, UNNAMED, Proposal, Sample
from spanwise.formats.detect.propose import propose

Read = Callable[[Proposal, Side], Entities | None]
"""What a proposal gives for the sample; None if the reader refuses it."""

_SIGN = {"gold": -1, "pred": 1}
_NEVER_FIELDS = ("spans", "entities")
_ONE_SIDE = (
    "a file given alone must hold both gold and predictions, and this seems to hold one side"
)


@dataclass(frozen=True)
class Reading:
    """How one side is to be read. A reader applies it, and decides nothing."""

    dialect: Dialect
    side: Side
    options: ReadOptions
    name: str = ""
    """Where the entities are, for people."""
    stated: Choice = ()
    notices: tuple[Notice, ...] = ()
    others: frozenset[str] = frozenset()
    """The keys that hold other entities, which are no metadata."""
    reported: tuple[str, ...] = ()
    """Those of them that could have been meant instead."""
    passed_over: tuple[Choice, ...] = ()
    """For predictions, the readings to offer if these turn out to be a copy of gold."""
    advice: str = ""
    """What to add to a reader's refusal, if nothing but its name spoke for this field."""
    idle: frozenset[str] = frozenset()
    is_table: bool = False
    """Whether the records are rows with cells, where an empty cell is no value."""


def decide(samples: Mapping[Side, Sample], is_lone: bool, read: Read) -> list[Reading]:
    """A reading for each side. With two sides, the input has to hold both."""
    read = cache(read)
    found = {side: propose(sample, is_lone) for side, sample in samples.items()}
    for side, proposals in found.items():
        left_over.refuse_idle_paths(samples[side], proposals)
    if len(samples) == 2:
        chosen = _both_sides(found["gold"], found["pred"], samples["gold"], read)
    else:
        chosen = [_one_side(found[side], sample, read) for side, sample in samples.items()]
    return [
        _reading(proposal, found[side], samples[side], read, len(samples) == 2)
        for side, proposal in zip(samples, chosen, strict=True)
    ]


def _one_side(proposals: Sequence[Proposal], sample: Sample, read: Read) -> Proposal:
    side = sample.side
    if _is_form(proposals, sample):
        return Proposal(FIELDS, options={"input_format": FIELDS.name})
    if not proposals:
        return left_over.without_entities(sample)
    first, *rivals = _likeliest(proposals, side, read)
    if rivals:
        names = [*dict.fromkeys(quote(each.name) for each in (first, *rivals))]
        cause = f"{listing(names)} each hold entities, and nothing shows which to read"
        if len(names) == 1:
            cause = f"the entities under {names[0]} can be read in several ways"
        # The other side tells by having a copy among them. A tool's columns are all its own.
        is_open = first.lean * _SIGN[side] <= int(side == "gold")
        kind = Doubt if is_open and "input_format" not in first.options else InputError
        raise kind(cause, choices=[each.choice(side) for each in (first, *rivals)])
    tools = dialects.named(sample.format)
    is_foreign = bool(tools) and tools[0] is not OWN and bool(tools[0].keys)
    if first.doubt or (first.rank == UNNAMED and (is_foreign or not first.is_confirmed)):
        cause = first.doubt or f"the entities seem to be under {quote(first.name)}"
        # Where values are scored, each key may just as well be a field.
        may_be_form = sample.options.as_values and first.name not in _NEVER_FIELDS
        as_form = [choice(side, input_format=FIELDS.name)] if may_be_form else []
        kind = InputError if first.is_confirmed or as_form else Doubt
        raise kind(cause, left_over.conversion(sample), choices=[*as_form, first.choice(side)])
    if first.rank != STATED and left_over.may_be_empty(first, proposals, sample):
        own = read(first, side)
        if own is not None and not own.size:
            others = [x for x in proposals if x.is_confirmed and x.lean * _SIGN[side] > -2]
            filled = [x for x in others if (found := read(x, side)) and found.size]
            left_over.refuse_entities_elsewhere(first, filled, proposals, sample)
    return first


def _is_form(proposals: Sequence[Proposal], sample: Sample) -> bool:
    """Whether each key is a field: as stated, or as the last resort where values are scored."""
    if not sample.records or any(each.name in _NEVER_FIELDS for each in proposals):
        return False
    has_entities = any(
        each.is_confirmed or each.rank == STATED or each.name in vocabulary.SURE_REPLY_KEYS
        for each in proposals
    ) or any(isinstance(item, (dict, list)) for each in sample.fields for item in each.flat)
    return sample.format == FIELDS.name or (sample.options.as_values and not has_entities)


def _likeliest(proposals: Sequence[Proposal], side: Side, read: Read) -> list[Proposal]:
    """The proposal to read for a side, and any that could just as well be meant."""
    sign = _SIGN[side]
    pool = [each for each in proposals if each.is_confirmed or each.rank != UNNAMED] or proposals
    pool = [each for each in pool if each.lean * sign > -2] or pool
    first, *others = sorted(pool, key=lambda x: (x.rank, not x.is_confirmed, -x.lean * sign))
    if not others:
        return [first]
    own = read(first, side)
    differing = {found: x for x in reversed(others) if (found := read(x, side)) and found != own}

    def is_rival(other: Proposal, found: Entities) -> bool:
        if first.rank == UNNAMED or other.name == first.name:
            return other.lean * sign >= min(first.lean * sign, 0)
        # Entities beside a reply were parsed from it, and gold keeps the usual key.
        is_parsed = other.source == "reply" != first.source
        if own is None or is_parsed or other.lean * sign < first.lean * sign:
            return False
        if side == "gold" and other.lean == first.lean and other.rank != BY_SIDE:
            return False
        is_sided = other.lean * sign > 0 and other.rank == UNNAMED
        return own.rivals(found) or (is_sided and found.size > 0)

    rivals = {found: x for found, x in reversed(differing.items()) if is_rival(x, found)}
    for found, other in rivals.items() if len(rivals) == 1 else ():
        if other.lean * sign > max(first.lean * sign, 0) and own and own.rivals(found):
            return [other]
    return [first, *rivals.values()]


def _both_sides(
    golds: Sequence[Proposal], preds: Sequence[Proposal], sample: Sample, read: Read
) -> list[Proposal]:
    if golds and preds and golds[0].dialect.rows in ("tasks", "tokens"):
        return [golds[0], preds[0]]  # Their readers tell the sides apart.
    if not golds and not preds:
        left_over.without_entities(sample)
    pairs = [(gold, pred) for gold, pred in product(golds, preds) if _are_apart(gold, pred)]
    if not pairs:
        raise InputError(_ONE_SIDE, "Give the predictions as a second file.")
    derived = _derived(golds, read)
    pairs = [pair for pair in pairs if derived.isdisjoint(x.name for x in pair)] or pairs
    of_gold = [*dict.fromkeys(gold for gold, _ in pairs)]
    of_gold = [x for x in of_gold if x.lean < 0] or [x for x in of_gold if x.lean == 0] or of_gold
    gold, *rivals = _likeliest(of_gold, "gold", read)
    of_pred = [pred for first, pred in pairs if first is gold]
    of_pred = [x for x in of_pred if x.lean == 2] or [x for x in of_pred if x.lean >= 0] or of_pred
    pred, *more = _likeliest(of_pred, "pred", read)
    is_told = gold.paths.get("documents") != pred.paths.get("documents")
    is_told &= "documents" in sample.stated
    first = -2 if is_told or (len(golds) == 1 and gold.rank == STATED) else gold.lean
    gap = (2 if is_told or (len(preds) == 1 and pred.rank == STATED) else pred.lean) - first
    if not (rivals or more) and _are_sides(gold, pred, gap, read):
        return [gold, pred]

    def meet(pair: tuple[Proposal, Proposal]) -> bool:
        first, second = read(pair[0], "gold"), read(pair[1], "pred")
        return bool(first and second and first.meets(second))

    pairs.sort(key=lambda pair: (not meet(pair), pair[0].lean - pair[1].lean))
    names = listing(dict.fromkeys(quote(each.name) for pair in pairs for each in pair))
    cause = f"{names} hold entities, and nothing shows which are gold and which the predictions"
    cause = cause if meet(pairs[0]) else pairs[0][0].doubt or pairs[0][1].doubt or _ONE_SIDE
    remedy = "Give the predictions as a second file." if cause == _ONE_SIDE else ""
    raise InputError(cause, remedy, choices=[a.choice("gold") + b.choice("pred") for a, b in pairs])


def _derived(proposals: Sequence[Proposal], read: Read) -> set[str]:
    """The fields that hold only what two others share, or what one has and another lacks."""
    if len(proposals) < 3:
        return set()
    found = {x.name: own.found for x in proposals if (own := read(x, "gold")) is not None}
    pairs = permutations(found.values(), 2)
    parts = {part for a, b in pairs for part in (a & b, a - b) if part not in (a, b)}
    named = {x.name for x in proposals if vocabulary.side_of(x.name) or 0 <= x.rank < UNNAMED}
    return {name for name in found if found[name] in parts} - named


def _are_apart(gold: Proposal, pred: Proposal) -> bool:
    """Whether two proposals read different entities, and not the same ones in two ways."""
    by_label = gold.dialect.rows == "spans" or gold.lean != pred.lean or gold.rank == STATED
    names = ("documents", *SOURCES, *["label"] * by_label)
    differ = any(gold.dialect.paths.get(name) != pred.dialect.paths.get(name) for name in names)
    return differ or (gold.source == "opinions" and pred.lean > gold.lean)


def _are_sides(gold: Proposal, pred: Proposal, gap: int, read: Read) -> bool:
    """Whether their entities, and names whose leanings are `gap` apart, show the two sides."""
    if gold.lean > 0 and gap < 2:
        return False  # Both are named like predictions.
    is_doubted = bool(gold.doubt or pred.doubt)
    if not is_doubted and (gap > 2 or (gap == 2 and UNNAMED not in (gold.rank, pred.rank))):
        return True
    first, second = read(gold, "gold"), read(pred, "pred")
    if gap <= 0 or first is None or second is None:
        return gap >= 2 and not is_doubted
    if pred.lean <= 0 and second.size and second.found < first.found:
        return False  # It may be the part of gold that was found.
    if gap >= 2:
        is_alike = first.shares_labels(second) or not second.size
        return first.meets(second) or (is_alike and not is_doubted)
    # One annotation may be there twice, as tags and as spans.
    is_other = pred.lean > 0 or (pred.rank == UNNAMED and pred.source == gold.source)
    return is_other and first != second and first.meets(second) and first.shares_labels(second)


def _reading(
    chosen: Proposal, proposals: Sequence[Proposal], sample: Sample, read: Read, has_both: bool
) -> Reading:
    side, sign = sample.side, _SIGN[sample.side]
    others = [each for each in proposals if not each.roots <= chosen.roots]
    is_open = not has_both and chosen.rank != STATED
    own = read(chosen, side) if is_open and others else None
    differing = {x: found for x in others if own and (found := read(x, side)) != own}
    is_own = chosen.lean * sign == 2 and chosen.source != "reply"
    reported = [
        each
        for each, found in differing.items()
        if each.is_confirmed and (found is None or found.size)
        if (each.lean * sign == 2 if is_own else side == "pred" or each.lean < 2)
    ]
    passed_over = [
        each.choice(side)
        for each, found in differing.items()
        if side == "pred" and not is_own
        if each.lean > 0 or (own and found and own.shares_labels(found) and own.meets(found))
    ]
    idle = left_over.idle_paths(sample, chosen)
    has_effect = len(idle) < len(sample.stated)
    whats = (f"--field {name}, whose path finds nothing{IN_SIDE[side]}" for name in idle)
    unused = {"field": not has_effect, "span_group": "span_group" not in chosen.options}
    return Reading(
        chosen.dialect,
        side,
        sample.options,
        chosen.name,
        chosen.choice(side),
        (*chosen.notices, *map(unused_option, whats if has_effect else ())),
        frozenset(root for each in others for root in each.roots) - chosen.roots,
        tuple(sorted({root for each in reported for root in each.roots} - chosen.roots)),
        tuple(passed_over),
        "" if chosen.is_confirmed else left_over.conversion(sample),
        frozenset(name for name in unused if unused[name]),
    )
