"""The exception that bad input raises, and its kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from spanwise.core.choices import Choice, as_typed, flags_of
from spanwise.core.messages import Message, Roles
from spanwise.core.text import printable


class InputError(ValueError):
    """Input that cannot be scored as it stands. The message reads "where: cause. remedy".

    `readings` holds up to three lists of flags. Each was tried, and reads the input.
    """

    # Users' text in any part goes through `messages.quote`, so that masking can hide it.
    # A reader names no flag in its remedy, but gives `choices`, which `run/trials.py` tries.
    _public = ("cause", "remedy", "where", "readings")

    def __init__(
        self, cause: str, remedy: str = "", where: str = "", choices: Iterable[Choice] = ()
    ) -> None:
        self.cause: Message = Message(cause)
        self.remedy: Message = Message(remedy)
        self.where: Message = Message(where)
        self.choices: Sequence[Choice] = tuple(choices)
        self.readings: list[list[str]] = []
        super().__init__(self.cause, self.remedy, self.where)

    def _with_messages(self, change: Callable[[Message], Message]) -> InputError:
        """A copy of the error, with `change` applied to its cause, remedy and place."""
        cause, remedy, where = map(change, (self.cause, self.remedy, self.where))
        changed = type(self)(cause, remedy, where, self.choices)
        changed.readings = self.readings
        return changed

    def _at(self, where: str) -> InputError:
        """A copy of the error with another place."""
        placed = self._with_messages(Message)
        placed.where = Message(where)
        return placed

    def __str__(self) -> str:
        where = f"{self.where}: " if self.where else ""
        stop = "" if self.cause.endswith("?") else "."
        untried = " or ".join(as_typed(flags_of(each)) for each in self.choices[:3])
        hint = f"It may help to add {untried}" if untried else ""
        parts = (f"{where}{self.cause.rstrip('.')}{stop}", self.remedy, hint)
        return " ".join(filter(None, parts))


class Doubt(InputError):
    """A refusal that the other side may settle, by confirming just one of its choices."""


class OptionError(InputError, TypeError):
    """An option that does not exist, or does not apply to the function that was given it."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is needed and not installed."""


@contextmanager
def errors_at(where: str) -> Iterator[None]:
    """Give this place to errors that have none."""
    try:
        yield
    except InputError as error:
        raise error._at(error.where or where) from None


@contextmanager
def errors_worded_for(roles: Roles) -> Iterator[None]:
    """Word errors for inputs that are not gold and predictions."""
    try:
        yield
    except InputError as error:
        raise error._with_messages(lambda message: message.worded_for(roles)) from None


@contextmanager
def errors_about(name: str) -> Iterator[None]:
    """Say which of several inputs an error is about, unless its file is called that."""
    try:
        yield
    except InputError as error:
        file = error.where.place
        file_has_name = file and len(name) > 1 and name in file.given + file.found
        if not name or file_has_name:
            raise
        where = printable(name) + (f": {error.where.wrapped}" if error.where else "")
        raise error._at(where) from None
