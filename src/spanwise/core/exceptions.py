"""The one exception that bad input raises."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be scored as it stands. The message reads "where: cause. remedy"."""

    # Users' text in any part goes through `text.quote`, so that masking can find it.

    def __init__(self, cause: str, remedy: str = "", where: str = "") -> None:
        super().__init__(cause, remedy, where)
        self.cause = cause
        self.remedy = remedy
        self.where = where

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        return f"{place}{self.cause.rstrip('.')}. {self.remedy}".rstrip()


class MissingExtraError(InputError, ImportError):
    """An optional dependency is needed and not installed."""


@contextmanager
def errors_at(where: str) -> Iterator[None]:
    """Give this place to errors that have none."""
    try:
        yield
    except InputError as error:
        raise type(error)(error.cause, error.remedy, error.where or where) from None
