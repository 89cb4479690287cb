"""Trying the choices that a refusal gives, to offer those that work or to take the only one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from spanwise.core.choices import Choice, as_typed, flags_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.text import may_be_text
from spanwise.formats.detect.entities import Entities
from spanwise.formats.detect.reading import with_settings
from spanwise.formats.load import is_path

Attempt = Callable[[Options], Sequence[Corpus]]
"""Reads the inputs under some options. It gives gold and any predictions, paired, or raises."""

_MOST_OFFERED, _MOST_TRIED = 3, 16
_CONVERT_IT = (
    "No flag reads both this input and the others, so first bring it to span JSONL with "
    "spanwise convert."
)


class _Trial(NamedTuple):
    choice: Choice
    sides: tuple[Entities, ...] = ()
    """Gold's entities and then any predicted ones; none if the choice was refused."""
    is_named_alike: bool = False
    """Whether both sides were read from columns with the same header."""

    @property
    def is_copy(self) -> bool:
        return self.sides[0] in self.sides[1:]

    def states(self, name: str, *values: str) -> bool:
        """Whether the choice gives this option, with one of the values if there are any."""
        return any(
            setting.name == name and (not values or setting.value in values)
            for setting in self.choice
        )


def _distinct(trials: Sequence[_Trial]) -> list[_Trial]:
    """The trials that worked, less those that repeat another. A copy of gold comes last."""
    working: dict[object, _Trial] = {}
    for trial in trials:
        working.setdefault(trial.sides, trial)
    return sorted(
        (each for each in working.values() if each.sides), key=lambda trial: trial.is_copy
    )


def _confirmed(trials: Sequence[_Trial]) -> Choice | None:
    """The choice that the data confirms, if there is just one.

    A choice that was refused may be the right one with a fault in it, so nothing is decided then.
    But of lines and columns, only the right one can have the other side's sentences.
    """
    if not all(each.sides or each.states("input_format", "lines", "columns") for each in trials):
        return None
    left = _distinct(trials)
    if len(left) == 1 and len(trials) > 1:
        return left[0].choice
    if len(left) > 1:
        left = [each for each in left if each.sides[0].shares_labels(each.sides[-1])]
        # Of two columns in gold, the one that the predictions equal is no less likely.
        left = [
            each
            for each in left
            if not each.is_copy or each.choice[0][:2] == ("gold", "tag_column")
        ]
    if len(left) > 1:
        met = [each for each in left if each.sides[0].meets(each.sides[-1])]
        left = [
            each for each in left if each.is_named_alike or (each.states("offsets") and each in met)
        ]
    if len(left) != 1 or len(sides := left[0].sides) < 2:
        return None
    return left[0].choice if len(trials) > 1 or sides[0].meets(sides[1]) else None


def with_choice(options: Options, chosen: Choice) -> Options:
    """The options as they would be with these flags added."""
    for setting in chosen:
        stated = with_settings(options.reading(setting.side), (setting,))
        changed: dict[str, Any] = {setting.side: stated}
        options = replace(options, **changed)
    return options


def try_choices(refusal: InputError, attempt: Attempt, options: Options) -> list[_Trial]:
    """Try each choice. One that meets a further refusal is tried with each choice of that."""
    waiting, trials = list(refusal.choices), list[_Trial]()
    for _ in range(_MOST_TRIED):
        if not waiting:
            break
        chosen = waiting.pop(0)
        try:
            sides = attempt(with_choice(options, chosen))
        except InputError as error:
            further = [chosen + each for each in error.choices if not _overrules(each, chosen)]
            waiting = further + waiting
            if not (further and isinstance(error, Doubt)):
                trials.append(_Trial(chosen))
        else:
            trials.append(_Trial(chosen, tuple(map(Entities.of, sides)), _is_named_alike(sides)))
    return trials + [_Trial(chosen) for chosen in waiting]


def _is_named_alike(sides: Sequence[Corpus]) -> bool:
    is_headed = sides[0].details.get("header", "none") != "none"
    return is_headed and len(sides) > 1 and sides[0].account.used == sides[-1].account.used


def _overrules(later: Choice, earlier: Choice) -> bool:
    """Whether the later choice adds nothing, or gives an option another value."""
    names = [
        {(side, value.partition("=")[0] if name == "field" else name) for side, name, value in each}
        for each in ({*later} - {*earlier}, earlier)
    ]
    return not names[0] or bool(names[0] & names[1])


@contextmanager
def offering(
    attempt: Attempt,
    options: Options,
    can_try: Callable[[], bool] = lambda: True,
    names_sides: bool = True,
    otherwise: str = "",
) -> Iterator[None]:
    """Turn a refusal's choices into tried readings. `otherwise` is the remedy if none works."""
    try:
        yield
    except InputError as error:
        if not (error.choices and can_try()):
            raise
        tried = try_choices(error, attempt, options)
        if options.hides_text:
            tried = [
                each for each in tried if not any(may_be_text(value) for *_, value in each.choice)
            ]
        working = _distinct(tried)[:_MOST_OFFERED]
        readings = [flags_of(each.choice, names_sides) for each in working]
        offers = [
            f"{as_typed(flags)} ({_counts(each.sides)})"
            for flags, each in zip(readings, working, strict=True)
        ]
        offer = f" To read it, add {', or '.join(offers)}." if offers else f" {otherwise}"
        refusal = InputError(error.cause, f"{error.remedy.wrapped}{offer}".strip(), error.where)
        refusal.readings = readings
        raise refusal from None


def offering_shared_flags(
    attempt: Attempt, options: Options, *inputs: Any
) -> AbstractContextManager[None]:
    """`offering` for one of several inputs that the same flags apply to. `attempt` reads all."""
    return offering(attempt, options, partial(can_be_read_again, *inputs), otherwise=_CONVERT_IT)


def _counts(sides: Sequence[Entities]) -> str:
    if len(sides) == 1:
        return f"{sides[0].size:,} {'entity' if sides[0].size == 1 else 'entities'}"
    return f"entities: {sides[0].size:,} in gold, {sides[1].size:,} predicted"


def can_be_read_again(*inputs: Any) -> bool:
    """Whether none of these is a pipe or a generator, which the first reading has used up."""
    return all(
        os.path.isfile(each) or os.path.isdir(each)
        if is_path(each)
        else not isinstance(each, Iterator)
        for each in inputs
    )


def read_whole(measure: Any, gold: Any, systems: Mapping[str, Any]) -> Any:
    """A batch of all the documents. A doubt that the other side settles is no refusal."""
    options = measure.plan.options
    try:
        return measure.read(gold, systems)
    except Doubt as doubt:
        if not can_be_read_again(gold, *systems.values()):
            raise
        if gold is not None and len(systems) > 1:  # Each system's file has its own layout.
            alone = {
                name: read_whole(measure, gold, {name: system}) for name, system in systems.items()
            }
            preds = {name: batch.systems[name] for name, batch in alone.items()}
            return replace(next(iter(alone.values())), systems=preds)
        chosen = _confirmed(try_choices(doubt, partial(_paired, measure, gold, systems), options))
        if chosen is None:
            raise
        summary = f"The input is read as with {as_typed(flags_of(chosen))}, since only that fits."
        code = "tag_column_chosen" if chosen[0].name == "tag_column" else "reading_chosen"
        notice = Notice(code, 1, summary, "", doubt.where, level="warning")
    batch = _under(measure, with_choice(options, chosen)).read(gold, systems)
    if chosen[0].side == "pred" and batch.systems:
        noted = {name: pred.noting(notice) for name, pred in batch.systems.items()}
        return replace(batch, plan=measure.plan, systems=noted)
    return replace(batch, plan=measure.plan, gold=batch.gold.noting(notice))


def offering_readings(
    measure: Any, gold: Any, systems: Mapping[str, Any], fits: Callable[[], bool]
) -> AbstractContextManager[None]:
    """`offering` for the inputs of a measure. `fits` says whether they can be read whole."""
    return offering(
        partial(_paired, measure, gold, systems),
        measure.plan.options,
        lambda: can_be_read_again(gold, *systems.values()) and fits(),
    )


def _under(measure: Any, options: Options) -> Any:
    return replace(measure, plan=replace(measure.plan, options=options))


def _paired(measure: Any, gold: Any, systems: Mapping[str, Any], options: Options) -> list[Corpus]:
    batch = _under(measure, options).read(gold, systems)
    pairs = [batch.prepare(batch.paired(name)) for name in batch.systems]
    return [pairs[0].gold, *(each.pred for each in pairs)] if pairs else [batch.gold]
