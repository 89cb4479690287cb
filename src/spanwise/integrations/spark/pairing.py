"""Joining two frames: the facts that the rules of `prepare.matcher` ask for, found by Spark."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.formats.vocabulary import ID_KEYS, TEXT_KEYS, WORD_KEYS
from spanwise.integrations.spark.frames import Frame, sql
from spanwise.prepare.matcher import IDS, Key, Matcher, Mismatch

_GIVE_IDS = "Give both sides the same ids, one for each document."


class _Counts(NamedTuple):
    """How many pairs a key gives, and how many of them agree in text and in position."""

    pairs: int
    same_text: int
    same_position: int


class Join(Matcher[Any]):
    """Pairs two frames as rows of a `gold` and a `pred` struct. A missing document is null."""

    def __init__(self, gold: Frame, pred: Frame) -> None:
        self._frames = self._gold, self._pred = gold, pred
        self._columns = list(map(_key_columns, self._frames))
        self._texts = _texts(self._frames)
        self.sizes, self.has_text = (gold.size, pred.size), bool(self._texts)
        self._counted: dict[Key, _Counts] = {}
        self._unique: dict[Key, bool] = {}

    def _values(self, key: Key) -> list[Any]:
        """Each side's column for a key, or None if it lacks that."""
        return [columns.get(name) for columns, name in zip(self._columns, key, strict=True)]

    def _joined_on(self, gold_values: Any, pred_values: Any) -> Any:
        gold = self._gold.rows.withColumn("key", gold_values)
        return gold.join(self._pred.rows.withColumn("key", pred_values), "key", "full").drop("key")

    def _pairs(self, key: Key) -> Any:
        return self.by_key(key).where(sql.col("gold").isNotNull() & sql.col("pred").isNotNull())

    def _counts(self, key: Key) -> _Counts:
        if key not in self._counted:
            same_text = self._texts[0] == self._texts[1] if self._texts else sql.lit(False)
            agreeing = map(sql.count_if, (same_text, self._gold.position == self._pred.position))
            self._counted[key] = _Counts(*self._pairs(key).agg(sql.count("*"), *agreeing).first())
        return self._counted[key]

    @cached_property
    def _in_order(self) -> Any:
        return self._joined_on(self._gold.position, self._pred.position)

    def column_names(self) -> list[dict[str, Any]]:
        return self._columns

    def has_metadata(self) -> bool:
        return any(columns.keys() - {IDS} for columns in self._columns)

    def is_unique(self, key: Key) -> bool:
        if key not in self._unique:
            self._unique[key] = all(
                values is not None
                and frame.rows.agg(sql.count_distinct(values)).first()[0] == frame.size
                for frame, values in zip(self._frames, self._values(key), strict=True)
            )
        return self._unique[key]

    def ids_count_rows(self) -> bool:
        return any(
            frame.rows.where(ids != (frame.position + first).cast("string")).isEmpty()
            for frame, ids in zip(self._frames, self._values(self.ids), strict=True)
            for first in (0, 1)
        )

    def count_shared(self, key: Key) -> int:
        return self._counts(key).pairs

    def count_same_text(self, key: Key) -> int:
        return self._counts(key).same_text

    def is_in_order(self, key: Key) -> bool:
        return self._counts(key).same_position == max(self.sizes)

    def pair_alike(self, key: Key, other: Key) -> bool:
        positions = self._gold.position, self._pred.position
        pairs, others = (self._pairs(each).select(*positions) for each in (key, other))
        is_as_many = self.count_shared(key) == self.count_shared(other)
        return is_as_many and bool(pairs.exceptAll(others).isEmpty())

    def mismatch(self, key: Key) -> Mismatch | None:
        gold, pred = self._values(key)
        differing = self._in_order.where(~gold.eqNullSafe(pred)).orderBy(self._gold.position)
        if differing.isEmpty():
            return None
        first = differing.where(gold != pred).select(gold, pred).first()
        # A value against none shows nothing, unless the other side has that value elsewhere.
        if first is None and self._counts(key).same_position < self._counts(key).pairs:
            first = differing.select(gold, pred).first()
        return None if first is None else Mismatch(*first)

    def by_key(self, key: Key) -> Any:
        return self._joined_on(*self._values(key))

    def by_key_with_gap(self, key: Key) -> Any:
        size, columns = max(self.sizes), self._values(key)
        sides = [
            frame.rows.select(values.alias("key"))
            for frame, values in zip(self._frames, columns, strict=True)
        ]
        every = sides[0].union(sides[1]).dropna().distinct()
        are_distinct = all(side.distinct().count() == size for side in sides)
        if not are_distinct or every.count() not in (size - 1, size):
            return None
        left_over = [sql.lit((every.exceptAll(side).first() or [""])[0]) for side in sides]
        return self._joined_on(*map(sql.coalesce, columns, left_over))

    def by_text(self) -> Any:
        from pyspark.sql import Window

        of_gold, of_pred = self._texts
        if self._gold.size == self._pred.size:
            differing = self._in_order.where(of_gold != of_pred)
            if differing.select(of_gold).intersect(differing.select(of_pred)).isEmpty():
                return self._in_order
        if "answer" in self._gold.types | self._pred.types:
            cause = "records that may have been rejected cannot be paired by their text on Spark"
            raise InputError(cause, _GIVE_IDS)
        keys = []
        for frame, text in zip(self._frames, self._texts, strict=True):
            copy = sql.row_number().over(Window.partitionBy(text).orderBy(frame.position))
            keys.append(sql.struct(text.alias("text"), copy.alias("copy")))
        return self._joined_on(*keys)

    def by_position(self) -> Any:
        if self._gold.size != self._pred.size:
            sizes = f"gold has {self._gold.size:,} documents against {self._pred.size:,} predicted"
            raise InputError(f"{sizes}, and there is no id or text to pair them by", _GIVE_IDS)
        return self._in_order

    def as_id(self, name: str) -> str:
        return f".withColumnRenamed({name!r}, 'id')"


def _key_columns(frame: Frame) -> dict[str, Any]:
    """A frame's ids and its other columns of strings or integers, by name and cast to strings."""
    columns = {IDS: frame.find(ID_KEYS)}
    for name, kind in frame.types.items():
        is_key = kind.simpleString() in ("string", "int", "bigint")
        if is_key and name.lower() not in (*ID_KEYS, *TEXT_KEYS):
            columns[name] = frame.column(name)
    return {name: values.cast("string") for name, values in columns.items() if values is not None}


def _texts(frames: Sequence[Frame]) -> list[Any]:
    """What each frame's documents spell, without whitespace if a frame has only tokens.

    The list is empty if a frame has neither texts nor tokens.
    """
    texts = []
    for frame in frames:
        if frame.type_of(TEXT_KEYS) == "string":
            texts.append(sql.coalesce(frame.find(TEXT_KEYS), sql.lit("")))
        elif frame.type_of(WORD_KEYS) == "array<string>":
            texts.append(sql.concat_ws("", frame.find(WORD_KEYS)))
        else:
            return []
    if all(frame.type_of(TEXT_KEYS) == "string" for frame in frames):
        return texts
    return [sql.regexp_replace(text, r"(?U)\s", "") for text in texts]
