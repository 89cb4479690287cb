"""Joining two frames by the rules that `prepare.matching` applies on one machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.formats.vocabulary import ID_KEYS, TEXT_KEYS, WORD_KEYS
from spanwise.integrations.spark.frames import Frame, sql
from spanwise.prepare import matching

Keys = Sequence[Any]
"""A column of gold, and the column of the predictions that it is joined with."""

_GIVE_IDS = "Give both sides the same ids, one for each document."


@dataclass(frozen=True)
class Join:
    """Gold and the predictions, and the columns by which they might be joined."""

    gold: Frame
    pred: Frame

    def rows(self) -> tuple[Any, list[Notice]]:
        """Rows with a `gold` and a `pred` struct, one of which is null for a document left over.

        They pair by another key if that is what names them; else by id, by text or by position.
        """
        gold, pred, texts, notices = self.gold, self.pred, self._texts, []
        size, ids = max(gold.size, pred.size), self._columns.get("id")
        ids = ids if ids and self._are_unique(ids) else None
        if (name := self._other_id(ids)) is not None:
            by_key = self._by(self._columns[name])
            common, differing, moved = self._compared(by_key)
            if moved and 2 * differing < common:
                return by_key, [matching.paired_by_key_notice(name, size)]
            if not ids and not texts:
                return by_key, []
        if ids:
            common, differing, _ = self._compared(self._by(ids))
            if common == gold.size == pred.size or (common and not differing):
                return self._by(ids), []
            notices.append(matching.ids_differ_notice(size))
        if texts:
            return self._by_text(texts), notices
        if ids or gold.size != pred.size:
            sizes = f"gold has {gold.size:,} documents against {pred.size:,} predicted"
            raise InputError(f"{sizes}, and no shared id or text to pair them by", _GIVE_IDS)
        return self._by_position()

    def _by(self, keys: Keys) -> Any:
        of_gold, of_pred = (frame.rows.withColumn("key", key) for frame, key in self._each(keys))
        return of_gold.join(of_pred, "key", "full").drop("key")

    def _each(self, keys: Keys) -> list[tuple[Frame, Any]]:
        return [(self.gold, keys[0]), (self.pred, keys[1])]

    def _are_unique(self, keys: Keys) -> bool:
        sides = self._each(keys)
        return all(
            side.rows.agg(sql.count_distinct(key)).first()[0] == side.size for side, key in sides
        )

    def _compared(self, joined: Any) -> tuple[int, int, int]:
        """How many pairs there are, and how many of them differ in text and in position."""
        differs = self._texts[0] != self._texts[1] if self._texts else sql.lit(False)
        moved = self.gold.position != self.pred.position
        return _pairs(joined).agg(sql.count("*"), *map(sql.count_if, (differs, moved))).first()

    @cached_property
    def _columns(self) -> dict[str, Keys]:
        """The ids as text, and likewise the other columns of strings or integers, by name.

        A side that lacks such a column has its id there.
        """
        frames, found = (self.gold, self.pred), {}
        ids = found["id"] = [frame.find(ID_KEYS) for frame in frames]
        for name, kind in (*self.gold.types.items(), *self.pred.types.items()):
            is_key = kind.simpleString() in ("string", "int", "bigint")
            if is_key and name.lower() not in (*ID_KEYS, *TEXT_KEYS):
                found[name] = [
                    side.column(name) if name in side.types else id_
                    for side, id_ in self._each(ids)
                ]
        return {
            name: [key.cast("string") for key in keys]
            for name, keys in found.items()
            if all(key is not None for key in keys)
        }

    @cached_property
    def _texts(self) -> Keys | None:
        """What each side's documents spell; without whitespace if a side has only tokens."""
        texts, frames = [], (self.gold, self.pred)
        for frame in frames:
            if frame.type_of(TEXT_KEYS) == "string":
                texts.append(sql.coalesce(frame.find(TEXT_KEYS), sql.lit("")))
            elif frame.type_of(WORD_KEYS) == "array<string>":
                texts.append(sql.concat_ws("", frame.find(WORD_KEYS)))
            else:
                return None
        if all(frame.type_of(TEXT_KEYS) == "string" for frame in frames):
            return texts
        return [sql.regexp_replace(text, r"(?U)\s", "") for text in texts]

    def _other_id(self, ids: Keys | None) -> str | None:
        """The column that is an id by another name, unless the `ids` do more than count rows."""
        others = {name: keys for name, keys in self._columns.items() if name != "id"}
        if not others or (ids and not any(_counts_rows(*each) for each in self._each(ids))):
            return None
        names, fewest = [], min(self.gold.size, self.pred.size)
        for name in (name for name, keys in others.items() if self._are_unique(keys)):
            common = _pairs(self._by(others[name])).count()
            if common == fewest or (common and matching.looks_like_id(name)):
                names.append(name)
        names = list(filter(matching.looks_like_id, names)) or names
        positions = self.gold.position, self.pred.position
        orders = {name: _pairs(self._by(others[name])).select(*positions) for name in names}
        rivals = [
            name for name in names[1:] if not orders[name].exceptAll(orders[names[0]]).isEmpty()
        ]
        if rivals and not self._texts:
            raise InputError(
                f"the columns {printable(names[0])} and {printable(rivals[0])} both look like ids, "
                "and pair the documents differently",
                "Rename the right one to id, and drop the other.",
            )
        return names[0] if names and not rivals else None

    def _by_text(self, texts: Keys) -> Any:
        """Pair the nth copies of each text; or by position, if no text that differs has moved."""
        from pyspark.sql import Window

        if self.gold.size == self.pred.size:
            in_order = self._by([self.gold.position, self.pred.position])
            differing = in_order.where(texts[0] != texts[1])
            if differing.select(texts[0]).intersect(differing.select(texts[1])).isEmpty():
                return in_order
        if "answer" in self.gold.types | self.pred.types:
            cause = "records that may have been rejected cannot be paired by their text on Spark"
            raise InputError(cause, _GIVE_IDS)
        keys = []
        for frame, text in self._each(texts):
            copy = sql.row_number().over(Window.partitionBy(text).orderBy(frame.position))
            keys.append(sql.struct(text.alias("text"), copy.alias("copy")))
        return self._by(keys)

    def _by_position(self) -> tuple[Any, list[Notice]]:
        """Pair by position, unless something that looks like an id contradicts it."""
        in_order, size = self._by([self.gold.position, self.pred.position]), self.gold.size
        in_both = {"id", *(self.gold.types.keys() & self.pred.types.keys())}
        for name, keys in self._columns.items():
            if name not in in_both or not matching.looks_like_id(name):
                continue
            if in_order.where(~keys[0].eqNullSafe(keys[1])).isEmpty():
                continue
            _, _, moved = self._compared(self._by(keys))
            if not moved and in_order.where(keys[0] != keys[1]).isEmpty():
                continue
            values = [frame.rows.select(key.alias("key")) for frame, key in self._each(keys)]
            every = values[0].union(values[1]).dropna().distinct()
            is_repeated = any(each.distinct().count() < size for each in values)
            if is_repeated or every.count() not in (size, size - 1):
                raise InputError(
                    f"the {printable(name)} shows that the documents are not in the same order, "
                    "and cannot pair them all. Nor is there text to pair them by",
                    _GIVE_IDS,
                )
            # A side lacks just one id, and takes the one that is left over.
            gaps = [(every.exceptAll(each).first() or [""])[0] for each in values]
            filled = [sql.coalesce(key, sql.lit(gap)) for key, gap in zip(keys, gaps, strict=True)]
            return self._by(filled), [matching.id_missing_notice(name)]
        return in_order, []


def _pairs(joined: Any) -> Any:
    return joined.where(sql.col("gold").isNotNull() & sql.col("pred").isNotNull())


def _counts_rows(frame: Frame, ids: Any) -> bool:
    """Whether the ids only number the rows, from 0 or from 1."""
    numbers = ((frame.position + first).cast("string") for first in (0, 1))
    return any(frame.rows.where(ids != each).isEmpty() for each in numbers)
