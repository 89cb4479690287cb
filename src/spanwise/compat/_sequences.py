"""Checking and coding the nested lists of tags that the peers take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, owners
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.tags.decode import code_sequences


class WrongTypeError(InputError, TypeError):
    """Bad input for which a peer raises `TypeError`, so that its handlers still apply."""


def is_sequence(value: object) -> bool:
    unordered_or_text = isinstance(value, (str, bytes, Mapping, Set))
    return isinstance(value, Iterable) and not unordered_or_text and getattr(value, "ndim", 1) > 0


def as_list(values: Any, name: str) -> list[Any]:
    """Any sequence as a list. `name` is what an error calls the input."""
    if not is_sequence(values):
        raise WrongTypeError(
            f"a list is expected, not {type(values).__name__}",
            "Give a list for each sentence.",
            name,
        )
    if isinstance(values, list):
        return values
    return values.tolist() if hasattr(values, "tolist") else list(values)


def as_rows(values: Any, name: str) -> list[list[Any]]:
    """A list of lists, from any sequence of sequences."""
    rows = as_list(values, name)
    if set(map(type, rows)) <= {list}:
        return rows
    return [as_list(row, f"{name}[{index}]") for index, row in enumerate(rows)]


def check_counts(gold: Sequence[Any], pred: Sequence[Any]) -> None:
    if len(gold) != len(pred):
        raise InputError(
            f"gold has {len(gold)} sentences and the predictions have {len(pred)}",
            "Give both sides the same sentences.",
        )


def check_lengths(gold: Sequence[Any], pred: Sequence[Any]) -> None:
    """Refuse sides that differ in their number of sentences, or of tags in a sentence."""
    check_counts(gold, pred)
    if list(map(len, gold)) != list(map(len, pred)):
        index = next(index for index, row in enumerate(gold) if len(row) != len(pred[index]))
        raise InputError(
            f"gold has {len(gold[index])} tags and the predictions have {len(pred[index])}",
            "Give one tag for each token; check for truncation and padding.",
            f"sentence index {index}",
        )


@dataclass(frozen=True, eq=False)
class Coded:
    """The tags of one or more equally long sides end to end, as codes into `written`."""

    codes: Ints
    written: list[str]
    bounds: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, **sides: list[list[Any]]) -> Coded:
        """Number the distinct tags of all sides together. Refuse blanks and non-strings."""
        rows: list[list[Any]] = []
        for side in sides.values():
            rows += side
        try:
            coded = cls(*code_sequences(rows), tuple(sides))
        except TypeError as error:
            raise WrongTypeError(
                f"a tag is not a string ({error})", "Give a list of strings for each sentence."
            ) from error
        for code, tag in enumerate(coded.written):
            if not isinstance(tag, str):
                raise WrongTypeError(
                    f"the tag {quote(tag)} is not a string",
                    "Turn tag ids into their names, and leave padding out.",
                    coded.where(code),
                )
            if not tag.strip():
                raise InputError("a tag is empty", "Use O for no entity.", coded.where(code))
        return coded

    def where(self, code: int) -> str:
        """The place at which a tag first occurs."""
        return self.where_row(int(np.argmax(self.codes == code)))

    def where_row(self, row: int) -> str:
        sequence = int(owners(self.bounds, row))
        side, sentence = divmod(sequence, (len(self.bounds) - 1) // len(self.names))
        return f"{self.names[side]}[{sentence}][{row - self.bounds[sequence]}]"
