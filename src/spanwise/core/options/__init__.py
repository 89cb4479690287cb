"""The shared options, for Python, the command line and the signature.

To add one, give it a field (its default, check and help) and a line in the `...Keywords` class of
the same module (the types that callers may pass). Its group decides which functions take it, in
`functions.py`, and the flags of the commands follow from that.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from spanwise.core.exceptions import InputError, OptionError
from spanwise.core.options.declaring import Declaration, check_choice, check_limit, flag
from spanwise.core.options.preparing import (
    CONVENTIONS,
    PREDICTIONS,
    PRIVACY,
    REPAIRS,
    TRIMS,
    Preparing,
)
from spanwise.core.options.reading import OFFSET_UNITS, READING, ReadOptions
from spanwise.core.options.scoring import CERTAINTY, MODES, Scoring

if TYPE_CHECKING:
    from spanwise.core.corpus import Side

__all__ = [
    "CERTAINTY",
    "CONVENTIONS",
    "DECLARED",
    "MODES",
    "OFFSET_UNITS",
    "PREDICTIONS",
    "PRIVACY",
    "READING",
    "READ_OPTIONS",
    "REPAIRS",
    "SHARED_OPTIONS",
    "TRIMS",
    "Declaration",
    "Options",
    "ReadOptions",
    "check_choice",
    "check_limit",
    "flag",
    "unknown_option",
]

_NOT_STATED = ReadOptions()


@dataclass(frozen=True)
class Options(Scoring, Preparing):
    """The options of an evaluation, checked and in canonical form. Build it with `Options.of`."""

    gold: ReadOptions = _NOT_STATED
    pred: ReadOptions = _NOT_STATED

    @classmethod
    def of(cls, **given: Any) -> Options:
        """Check keyword arguments. None means "not given"."""
        checked: dict[str, Any] = {}
        for name, value in given.items():
            if name not in DECLARED:
                raise unknown_option(name)
            if value is not None:
                try:
                    checked[name] = DECLARED[name].check(value)
                except ValueError as expected:
                    raise InputError(
                        f"{flag(name)} cannot be {value!r}", f"Give {expected}."
                    ) from None
        for name in ("gold_field", "pred_field"):
            # A side's own paths add to the shared ones.
            if own := checked.pop(name, ()):
                checked[name] = tuple(
                    {
                        each.partition("=")[0]: each for each in (*checked.get("field", ()), *own)
                    }.values()
                )
        checked["field"] = checked.get("field") or None
        sides: dict[str, Any] = {
            side: ReadOptions(
                as_values=False,
                **{name: checked.get(f"{side}_{name}", checked.get(name)) for name in READ_OPTIONS},
            )
            for side in ("gold", "pred")
        }
        return cls(**sides, **{name: checked[name] for name in SHARED_OPTIONS if name in checked})

    def reading(self, side: Side) -> ReadOptions:
        return self.gold if side == "gold" else self.pred

    def renamed(self, label: str, side: Side) -> str:
        """A label after its side's own map, and then the map for both sides."""
        for renames in (getattr(self, f"{side}_label_map"), self.label_map):
            label = (renames and renames.find(label)) or label
        return label

    @property
    def encoding(self) -> str | None:
        """The encoding of files that are neither side, such as a catalogue or a label map."""
        return self.gold.encoding if self.gold.encoding == self.pred.encoding else None

    @property
    def hides_text(self) -> bool:
        return self.mask or self.no_text


def _declarations(owner: Any) -> dict[str, Declaration]:
    return {each.name: each.metadata["declared"] for each in fields(owner) if each.metadata}


READ_OPTIONS = _declarations(ReadOptions)
SHARED_OPTIONS = _declarations(Options)
DECLARED = {
    **READ_OPTIONS,
    **{f"{side}_{name}": each for side in ("gold", "pred") for name, each in READ_OPTIONS.items()},
    **SHARED_OPTIONS,
}


def unknown_option(name: str) -> OptionError:
    from difflib import get_close_matches

    close = get_close_matches(name, DECLARED, 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    return OptionError(f"there is no option {name!r}{hint}")
