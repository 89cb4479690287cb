"""Batches as a training loop has them: padded arrays, tensors or ragged lists."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwise.core.arrays import Ints, bounds_of, owners
from spanwise.core.exceptions import InputError


def as_array(values: Any) -> Any:
    """A tensor, on any device, as a NumPy array; a list or anything else as it is."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        narrow = values.is_floating_point() and values.element_size() < 4
        return (values.float() if narrow else values).numpy()
    is_array = hasattr(values, "__array__") and not hasattr(values, "columns")
    return np.asarray(values) if is_array else values


def is_sequence(value: Any) -> bool:
    is_scalar = getattr(value, "ndim", 1) == 0 or isinstance(value, (str, bytes, Mapping))
    return isinstance(value, Sized) and not is_scalar


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences end to end. `values` has a row for each position, and may have columns."""

    values: NDArray[Any]
    bounds: Ints
    name: str

    @classmethod
    def of(cls, data: Any, name: str) -> Sequences:
        """Lay an array, a tensor or a list of sequences end to end. Messages call it `name`."""
        data = as_array(data)
        if isinstance(data, np.ndarray) and data.ndim >= 2:
            count, length, *rest = data.shape
            return cls(data.reshape(count * length, *rest), np.arange(count + 1) * length, name)
        rows: list[Any] = list(map(as_array, data)) if is_sequence(data) else [None]
        if not all(map(is_sequence, rows)):
            raise InputError(f"{name}: this is not a batch", "Give one sequence for each text.")
        filled = [row for row in rows if len(row)]
        try:
            if filled and isinstance(filled[0], np.ndarray):
                values = np.concatenate(filled)
            else:
                values = np.array(list(chain.from_iterable(filled)), None if filled else np.int64)
        except ValueError:
            raise InputError(
                f"{name}: the positions differ in shape", "Give each the same number of values."
            ) from None
        return cls(values, bounds_of(list(map(len, rows))), name)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def where(self, row: int) -> str:
        doc = int(owners(self.bounds, row))
        return f"sequence index {doc}, position {row - self.bounds[doc]}"

    def integers(self, remedy: str) -> Ints:
        """The values, which must be whole numbers, one a position."""
        values = self.values
        if values.ndim == 1 and values.dtype.kind in "iu":
            return values.astype(np.int64, copy=False)
        if values.ndim == 1 and values.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                whole = values.astype(np.int64)
            if (whole == values).all():
                return whole
        raise InputError(f"{self.name}: each position should hold one whole number", remedy)

    def logits(self, tags: int) -> NDArray[Any]:
        """The values, which must be a score for each tag."""
        values = self.values if len(self.values) else np.zeros((0, tags))
        if values.ndim != 2 or values.dtype.kind not in "iuf":
            raise InputError(
                f"{self.name}: each position should hold a score for each tag",
                "Give the logits, shaped sequences by positions by tags.",
            )
        if values.shape[1] != tags:
            raise InputError(
                f"{self.name}: a position has {values.shape[1]} scores, against {tags} tag names",
                "Give the model's own tag names, such as model.config.id2label.",
            )
        return values

    def refuse_nan(self, rows: Ints) -> None:
        """Stop if the logits in these rows are not all numbers."""
        if len(rows) and (faulty := np.isnan(self.values).any(axis=1)[rows]).any():
            raise InputError(
                "a score is NaN",
                "Mask the position, or check whether training diverged.",
                self.where(rows[np.argmax(faulty)]),
            )

    def match(self, other: Sequences, remedy: str) -> None:
        """Stop unless both have the same sequences and positions."""
        if len(self) != len(other):
            raise InputError(
                f"there are {len(self):,} sequences of {self.name} against {len(other):,} of "
                f"{other.name}",
                "Give one for each, in the same order.",
            )
        ours, theirs = np.diff(self.bounds), np.diff(other.bounds)
        if (uneven := np.flatnonzero(ours != theirs)).size:
            doc = uneven[0]
            raise InputError(
                f"there are {ours[doc]} positions of {self.name} against {theirs[doc]} of "
                f"{other.name}",
                remedy,
                f"sequence index {doc}",
            )


def split(values: list[Any], bounds: Ints) -> list[Any]:
    return [values[start:end] for start, end in pairwise(bounds.tolist())]
