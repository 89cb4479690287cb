"""The modes by name, and which of them an evaluation uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from typing import Any, Protocol

from spanwise.align import modes
from spanwise.align.modes import FunctionMode, Mode
from spanwise.align.scores import ModeScore
from spanwise.align.tally import Tally
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options, flag
from spanwise.core.plugins import installed
from spanwise.core.user_functions import ImportedFunction
from spanwise.render.blocks import Block, Heading
from spanwise.run.display import Display, private_errors
from spanwise.run.plan import Plan


class ModeDetail(Protocol):
    """What a mode finds beside its score. The details of two batches add."""

    @property
    def notices(self) -> tuple[Notice, ...]: ...
    def __add__(self, other: Any) -> ModeDetail: ...
    def _shown(self, display: Display) -> ModeDetail: ...
    def _blocks(self) -> list[Block]: ...
    def to_dict(self) -> dict[str, Any]: ...


_LINKING = ("kb", "kb_set", "link")


def _linking(options: Options, wanted: list[str]) -> dict[str, Mode]:
    from spanwise.modes.link.mode import linking_modes

    return linking_modes(options, wanted)


def _set(options: Options) -> Mode:
    from spanwise.modes.values.mode import SetMode

    return SetMode.of(options)


def _attributes(options: Options) -> Mode:
    from spanwise.modes.attributes import AttributesMode

    return AttributesMode.of(options)


def _similar(options: Options) -> Mode:
    from spanwise.align.similar import SimilarMode

    return SimilarMode() if options.max_edits is None else SimilarMode(options.max_edits)


_WITHOUT_SETTINGS: dict[str, Callable[[Options], Mode]] = {
    "strict": lambda _: modes.STRICT,
    "exact": lambda _: modes.EXACT,
    "partial": lambda _: modes.PARTIAL,
    "type": lambda _: modes.TYPE,
    "overlap": lambda options: modes.OverlapMode(options.min_overlap),
    "soft": lambda _: modes.SoftMode(),
    "fair": lambda _: modes.FAIR,
    "surface": lambda _: modes.SurfaceMode(),
}
_ALONE = {**_WITHOUT_SETTINGS, "similar": _similar, "set": _set, "attributes": _attributes}
MODES = (*_ALONE, *_LINKING)
_ALIASES = {"ent_type": "type", "kb-set": "kb_set"}
# Each option, and the modes without any of which it would do nothing.
_NEEDS = {"normalize": ("set",), "nil": ("kb",), "kb_prefixes": _LINKING}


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
    return {name: make(options) for name, make in _WITHOUT_SETTINGS.items()}


def _modes_of(options: Options) -> tuple[Mode, ...]:
    """The headline mode, the others asked for, then the rest of the four that are always there."""
    if options.fuzzy is not None and options.link is None:
        raise InputError("--fuzzy has no names to match", "Give a catalogue with --link.")
    wanted = [*map(_canonical, options.mode), *(["link"] if options.link is not None else [])]
    wanted += ["attributes"] if options.same else []
    _refuse_idle_options(options, wanted)
    linking = [name for name in _LINKING if name in wanted]
    made = _linking(options, linking) if linking else {}
    wanted += [mode.name for mode in modes.SEMEVAL_MODES]
    wanted += ["overlap"] if options.min_overlap != Options().min_overlap else []
    wanted += ["similar"] if options.max_edits is not None and "set" not in wanted else []
    chosen: dict[str, Mode] = {}
    for index, item in enumerate(wanted):
        if item not in wanted[:index]:
            if isinstance(item, str) and item in MODES:
                mode = made.get(item) or _ALONE[item](options)
            else:
                mode = _own_mode(item, {*chosen, *MODES})
            chosen[mode.name] = mode
    return tuple(chosen.values())


def _refuse_idle_options(options: Options, wanted: list[Any]) -> None:
    idle = [
        (name, needed[0])
        for name, needed in _NEEDS.items()
        if getattr(options, name) != getattr(Options, name) and not any(n in wanted for n in needed)
    ]
    for name in ("date_order", "decimal_mark"):
        if "set" not in wanted and (getattr(options.gold, name) or getattr(options.pred, name)):
            idle.append((name, "set"))
    for name, mode in idle:
        raise InputError(f"{flag(name)} is for the {mode} mode", f"Add --mode {mode}.")


def _canonical(item: Any) -> Any:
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
    """From a `Mode`, its class, a function of a `Pair`, or the name of any of those."""
    if isinstance(item, str) and ":" not in item:
        found = installed("modes")[item]()
        item = found if isinstance(found, (Mode, type)) else FunctionMode(item, found)
    item = item() if isinstance(item, type) and issubclass(item, Mode) else item
    if isinstance(item, Mode):
        if item.name in taken:
            raise InputError(f"two modes are called {item.name}", "Rename your mode.")
        return item
    function = ImportedFunction(item) if isinstance(item, str) else item
    named = getattr(function, "func", function)  # What functools.partial wraps.
    name = getattr(named, "__name__", type(named).__name__)
    if name == "<lambda>":
        names = (f"custom_{number}" if number > 1 else "custom" for number in count(1))
        name = next(each for each in names if each not in taken)
    if name in taken:
        raise InputError(f"two modes are called {name}", "Rename your function.")
    return FunctionMode(name, function)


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
    return score if score.detail is None else replace(score, detail=score.detail._shown(display))
