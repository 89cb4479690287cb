"""Batches of tag ids or logits as a training loop has them: arrays, tensors or ragged lists."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwise.core.arrays import Ints, bounds_of, owners
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, ReadOptions
from spanwise.core.text import listing
from spanwise.tags.tagged import read_ids
from spanwise.tags.tagset import IGNORED, filler_names, refuse_unnamed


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


def read_padded(gold: Any, pred: Any, options: Options) -> tuple[Corpus, Corpus] | None:
    """Both sides without the positions where gold is -100; None unless both are numbers."""
    gold, pred = as_array(gold), as_array(pred)
    if not (_holds_numbers(gold) and _holds_numbers(pred)):
        return None
    gold_names, pred_names = options.gold.tag_names or (), options.pred.tag_names or ()
    refuse_unnamed(gold_names)
    refuse_unnamed(pred_names)
    counted = Counted.of(Sequences.of(gold, "gold"), gold_names)
    batch = Sequences.of(pred, "predictions")
    pred_ids = counted.predicted_ids(batch, pred_names)
    if batch.values.ndim > 1:
        batch.refuse_nan(counted.rows)
    return (
        read_ids(counted.ids, counted.bounds, options.gold).noting(*counted.notices),
        read_predicted(pred_ids, counted.bounds, options.pred),
    )


def _holds_numbers(data: Any) -> bool:
    """Whether the data is an array or nested lists of numbers, to judge by its first item."""
    if isinstance(data, np.ndarray) and data.dtype.kind != "O":
        return data.dtype.kind in "iuf"
    if not is_sequence(data) or hasattr(data, "columns"):
        return False
    if not is_sequence(item := next(iter(data), None)):
        return isinstance(item, Real)
    first = next(chain.from_iterable(map(as_array, filter(is_sequence, data))), None)
    if isinstance(first, (list, np.ndarray)):
        return all(isinstance(score, Real) for score in first)
    return isinstance(first, Real)


@dataclass(frozen=True, eq=False)
class Counted:
    """The positions of a padded batch that count, and gold's ids at them."""

    batch: Sequences
    rows: Ints
    ids: Ints
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, gold: Sequences, names: tuple[str, ...]) -> Counted:
        """Find the positions that count: all but -100 and fillers such as [PAD]."""
        values = gold.integers("Give tag ids, shaped sequences by positions.")
        rows = np.flatnonzero(values != IGNORED)
        ids = checked_ids(values.take(rows), rows, gold, names)
        fillers = filler_names(names)
        if not (fillers.any() and (filled := fillers[ids]).any()):
            return cls(gold, rows, ids, ())
        found = listing(np.array(names)[fillers])
        summary = f"Gold is {found} at {how_many('position')}, left out."
        notice = Notice.of_rows(
            "filler_in_gold", summary, gold.where, rows[filled], level="warning"
        )
        return cls(gold, rows[~filled], ids[~filled], (notice,))

    @property
    def bounds(self) -> Ints:
        return np.searchsorted(self.rows, self.batch.bounds)

    def match(self, pred: Sequences) -> None:
        self.batch.match(
            pred, "Pad both sides alike, with -100 in gold wherever a position does not count."
        )

    def predicted_ids(self, pred: Sequences, names: tuple[str, ...]) -> Ints:
        """The predicted ids at the positions that count, from ids or from logits."""
        self.match(pred)
        if pred.values.ndim > 1:
            return pred.logits(len(names))[self.rows].argmax(axis=1)
        values = pred.integers("Give tag ids, or logits shaped sequences by positions by tags.")
        return checked_ids(values.take(self.rows), self.rows, pred, names)


def checked_ids(ids: Ints, rows: Ints, batch: Sequences, names: tuple[str, ...]) -> Ints:
    """`ids`, taken from these rows of the batch, if each has a name."""
    if len(ids) and (ids.min() < 0 or ids.max() >= len(names)):
        at = int(np.argmax((ids < 0) | (ids >= len(names))))
        remedy = "Give the whole list as tag_names."
        if ids[at] < 0:
            remedy = "Only -100, and only in gold, leaves a position out; gold comes first."
        raise InputError(
            f"{batch.name}: the tag id {ids[at]} has no name among the {len(names)} tag names",
            remedy,
            batch.where(rows[at]),
        )
    return ids


def read_predicted(ids: Ints, bounds: Ints, options: ReadOptions) -> Corpus:
    """Predicted ids, among which a model may well have put a filler such as [PAD]."""
    names = options.tag_names or ()
    fillers = filler_names(names)
    if not fillers.any():
        return read_ids(ids, bounds, options)
    spelt = tuple("O" if filler else name for name, filler in zip(names, fillers, strict=True))
    corpus = read_ids(ids, bounds, replace(options, tag_names=spelt))
    return corpus.noting(filler_notice(ids, names))


def filler_notice(ids: Ints, names: tuple[str, ...]) -> Notice:
    fillers = filler_names(names)
    summary = f"{how_many('word')} predicted as {listing(np.array(names)[fillers])} {IS} read as O."
    return Notice("filler_in_pred", int(fillers[ids].sum()), summary, level="warning")
