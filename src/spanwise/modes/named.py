"""The modes by name, and which of them an evaluation uses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import Any

from spanwise.align import modes
from spanwise.align.modes import FunctionMode, Mode
from spanwise.align.scores import ModeScore
from spanwise.align.tally import Tally
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options, flag
from spanwise.core.plugins import ImportedFunction, installed
from spanwise.render.blocks import Block, Heading
from spanwise.run.display import Display, private_errors
from spanwise.run.plan import Plan

_LINKING = ("kb", "kb_set", "link")
MODES = (
    *("strict", "exact", "partial", "type", "overlap", "soft", "fair", "surface"),
    *("similar", "set", "attributes", *_LINKING),
)
_ALIASES = {"ent_type": "type", "kb-set": "kb_set"}
_NEEDS = {
    "normalize": ("set",),
    "nil": ("kb",),
    "kb_prefixes": _LINKING,
    "date_order": ("set",),
    "decimal_mark": ("set",),
}
"""Each option, and the modes without any of which it would do nothing."""


def plan_with_modes(options: Options) -> Plan:
    """The plan of a measure that takes `mode`."""
    with private_errors(options):
        chosen = _modes_of(options)
        if not chosen[0].needs_places:
            gold, pred = (replace(side, as_values=True) for side in (options.gold, options.pred))
            options = replace(options, gold=gold, pred=pred)
        return replace(Plan.of(options), modes=chosen)


def scored_modes(plan: Plan, tally: Tally) -> list[Mode]:
    """The plan's modes, less those that compare spans where the values have no place."""
    kept = [mode for mode in plan.modes if not (tally.unplaced and mode.needs_places)]
    for mode in kept:
        mode.refuse(tally.details.get(mode.name))
    return kept


def modes_without_settings(options: Options) -> dict[str, Mode]:
    """The modes that can score any spans, with nothing more from the user."""
    overlap = modes.OverlapMode(options.min_overlap)
    every = (*modes.SEMEVAL_MODES, overlap, modes.SoftMode(), modes.FAIR, modes.SurfaceMode())
    return {mode.name: mode for mode in every}


def _modes_of(options: Options) -> tuple[Mode, ...]:
    """The headline mode, the others asked for, then the rest of the four that are always there."""
    if options.fuzzy is not None and options.link is None:
        raise InputError("--fuzzy has no names to match", "Give a catalogue with --link.")
    wanted = list(map(_canonical, options.mode))
    if options.link is not None:
        wanted.append("link")
    if options.same:
        wanted.append("attributes")
    _refuse_idle_options(options, wanted)
    wanted += [mode.name for mode in modes.SEMEVAL_MODES]
    if options.min_overlap != Options.min_overlap:
        wanted.append("overlap")
    if options.max_edits is not None and "set" not in wanted:
        wanted.append("similar")
    built_in, chosen = _built_in_modes(options, wanted), dict[str, Mode]()
    for index, item in enumerate(wanted):
        if item not in wanted[:index]:
            mode = built_in[item] if item in MODES else _own_mode(item, {*chosen, *MODES})
            chosen[mode.name] = mode
    return tuple(chosen.values())


def _built_in_modes(options: Options, wanted: list[Any]) -> dict[str, Mode]:
    """The modes by name. Those that have a module of their own are loaded only if wanted."""
    made, edits = modes_without_settings(options), options.max_edits
    made["similar"] = modes.SimilarMode() if edits is None else modes.SimilarMode(edits)
    if any(name in wanted for name in _LINKING):
        from spanwise.modes.link.mode import linking_modes

        made |= linking_modes(options, "link" in wanted)
    if "set" in wanted:
        from spanwise.modes.values.mode import SetMode

        made["set"] = SetMode.of(options)
    if "attributes" in wanted:
        from spanwise.modes.attributes import AttributesMode

        made["attributes"] = AttributesMode.of(options)
    return made


def _refuse_idle_options(options: Options, wanted: list[Any]) -> None:
    """Stop at an option that only a mode which is not `wanted` would use."""
    for name, needed in _NEEDS.items():
        holders = [options] if hasattr(options, name) else [options.gold, options.pred]
        is_given = any(getattr(each, name) != getattr(type(each), name) for each in holders)
        if is_given and not any(mode in wanted for mode in needed):
            raise InputError(
                f"{flag(name)} is for the {needed[0]} mode", f"Add --mode {needed[0]}."
            )


def _canonical(item: Any) -> Any:
    """A mode as it was given, with a built-in one under its own name."""
    if not isinstance(item, str) or ":" in item:
        return item
    name = _ALIASES.get(item.lower(), item.lower())
    if name in MODES:
        return name
    if item not in installed("modes"):
        names = ", ".join([*MODES, *installed("modes")])
        raise InputError(
            f"there is no mode {item!r}",
            f"Choose one of {names}, or MODULE:FUNCTION. Repeat --mode for several.",
        )
    return item


def _own_mode(item: Any, taken: set[str]) -> Mode:
    """Make a mode from a `Mode`, its class, a function of a `Pair`, or the name of any of those."""
    if isinstance(item, str) and ":" not in item:
        found = installed("modes")[item]()
        item = found if isinstance(found, (Mode, type)) else FunctionMode(item, found)
    item = item() if isinstance(item, type) and issubclass(item, Mode) else item
    if not isinstance(item, Mode):
        function = ImportedFunction(item) if isinstance(item, str) else item
        named = getattr(function, "func", function)  # What functools.partial wraps.
        name = getattr(named, "__name__", type(named).__name__)
        if name == "<lambda>":
            names = (f"custom_{number}" if number > 1 else "custom" for number in count(1))
            name = next(each for each in names if each not in taken)
        item = FunctionMode(name, function)
    if item.name in taken:
        raise InputError(f"two modes are called {item.name}", "Rename your mode or function.")
    return item


def detail_blocks(scores: Iterable[ModeScore]) -> list[Block]:
    """The modes' further results. Of sections with one heading, the first is shown."""
    sections: dict[Block, list[Block]] = {}
    section: list[Block] = []
    for block in (block for s in scores if s.detail is not None for block in s.detail._blocks()):
        if isinstance(block, Heading):
            section = []
            sections.setdefault(block, section)
        section.append(block)
    return [block for each in sections.values() for block in each]


def shown_score(score: ModeScore, display: Display) -> ModeScore:
    """The score, with the text in its detail as it may be shown."""
    return replace(score, detail=score.detail and replace(score.detail, _display=display))
