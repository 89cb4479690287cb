"""Joining two frames by the rules that `prepare.matching` applies on one machine."""

from __future__ import annotations

from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.formats import vocabulary
from spanwise.integrations.spark.frames import Frame, sql
from spanwise.prepare.matching import (
    id_missing_notice,
    ids_differ_notice,
    looks_like_id,
    paired_by_key_notice,
)


def pair_frames(gold: Frame, pred: Frame) -> tuple[Any, list[Notice]]:
    """Rows with a `gold` and a `pred` struct, one of which is null for a document left over."""
    ids, texts = _ids(gold, pred), _texts(gold, pred)
    by_position = (gold.position, pred.position)
    notices = []
    if _key_columns(gold, pred) and (not ids or any(map(_counts_rows, (gold, pred), ids))):
        for name, joined in _joins_by_key(gold, pred)[:1]:
            common, differing = (
                _matched(joined)
                .agg(
                    sql.count("*"), sql.count_if(texts[0] != texts[1] if texts else sql.lit(False))
                )
                .first()
            )
            if (
                2 * differing < common
                and not _matched(joined).where(gold.position != pred.position).isEmpty()
            ):
                return joined, [paired_by_key_notice(name, max(gold.size, pred.size))]
            if not ids and not texts:
                return joined, []
    if ids:
        by_id = _joined(gold, pred, *ids)
        differs = texts[0] != texts[1] if texts else sql.lit(False)
        common, differing = _matched(by_id).agg(sql.count("*"), sql.count_if(differs)).first()
        if common == gold.size == pred.size or (common and not differing):
            return by_id, []
        if not texts:
            raise InputError(
                "gold and the predictions share no id, and there is no text to pair them by",
                "Give both sides the same ids.",
            )
        notices.append(ids_differ_notice(max(gold.size, pred.size)))
    if not texts:
        if gold.size != pred.size:
            raise InputError(
                f"gold has {gold.size:,} documents against {pred.size:,} predicted, and there "
                "are neither unique ids nor texts to pair them by",
                "Give every document an id of its own.",
            )
        return _without_text(gold, pred)
    if gold.size == pred.size:
        in_order = _joined(gold, pred, *by_position)
        differing = in_order.where(texts[0] != texts[1])
        if differing.select(texts[0]).intersect(differing.select(texts[1])).isEmpty():
            return in_order, notices
    if any("answer" in frame.types for frame in (gold, pred)):
        raise InputError(
            "records that may have been rejected cannot be paired by their text on Spark",
            "Give both sides the same ids.",
        )
    return _joined(gold, pred, _repeat_key(gold, texts[0]), _repeat_key(pred, texts[1])), notices


def _key_columns(gold: Frame, pred: Frame) -> dict[str, list[Any]]:
    """Each side's other columns of strings or integers. A side that lacks one has its id there."""
    known = {*vocabulary.ID_KEYS, *vocabulary.TEXT_KEYS}
    names = [
        name
        for frame in (gold, pred)
        for name, kind in frame.types.items()
        if kind.simpleString() in ("string", "int", "bigint") and name.lower() not in known
    ]
    found = {
        name: [
            frame.column(name) if name in frame.types else frame.find(vocabulary.ID_KEYS)
            for frame in (gold, pred)
        ]
        for name in names
    }
    return {
        name: [each.cast("string") for each in own]
        for name, own in found.items()
        if all(each is not None for each in own)
    }


def _joins_by_key(gold: Frame, pred: Frame) -> list[tuple[str, Any]]:
    """The joins by each key that is an id, whatever it is called."""
    joins = {}
    for name, keys in _key_columns(gold, pred).items():
        if all(map(_is_unique, (gold, pred), keys)):
            joined = _joined(gold, pred, *keys)
            common = _matched(joined).count()
            if common == min(gold.size, pred.size) or (common and looks_like_id(name)):
                joins[name] = joined
    named = [each for each in joins.items() if looks_like_id(each[0])] or list(joins.items())
    orders = [_matched(each).select(gold.position, pred.position) for _, each in named]
    for (rival, _), order in zip(named[1:], orders[1:], strict=True):
        if not order.exceptAll(orders[0]).isEmpty():
            if _texts(gold, pred):
                return []
            raise InputError(
                f"the columns {printable(named[0][0])} and {printable(rival)} both look like ids, "
                "and pair the documents differently",
                "Rename the right one to id, and drop the other.",
            )
    return named


def _without_text(gold: Frame, pred: Frame) -> tuple[Any, list[Notice]]:
    """Pair rows by position, unless something that looks like an id contradicts it."""
    in_order = _joined(gold, pred, gold.position, pred.position)
    columns = {
        name: keys
        for name, keys in _key_columns(gold, pred).items()
        if looks_like_id(name) and name in gold.types and name in pred.types
    }
    own = [frame.find(vocabulary.ID_KEYS) for frame in (gold, pred)]
    if all(each is not None for each in own):
        columns = {"id": [each.cast("string") for each in own], **columns}
    for name, keys in columns.items():
        moved = _matched(_joined(gold, pred, *keys)).where(gold.position != pred.position)
        differing = in_order.where(~keys[0].eqNullSafe(keys[1]))
        if differing.isEmpty() or (
            moved.isEmpty() and differing.where(keys[0] != keys[1]).isEmpty()
        ):
            continue
        values = [
            frame.rows.select(key.alias("key"))
            for frame, key in zip((gold, pred), keys, strict=True)
        ]
        every = values[0].union(values[1]).dropna().distinct()
        if every.count() not in (gold.size, gold.size - 1) or any(
            each.distinct().count() < gold.size for each in values
        ):
            raise InputError(
                f"the {printable(name)} shows that the documents are not in the same order. It is "
                "repeated, missing or unmatched in some of them, and there is no text to "
                "pair them by",
                "Give every document an id of its own, or give both sides the text.",
            )
        gaps = [(every.exceptAll(each).first() or [""])[0] for each in values]
        filled = (sql.coalesce(key, sql.lit(gap)) for key, gap in zip(keys, gaps, strict=True))
        return _joined(gold, pred, *filled), [id_missing_notice(name)]
    return in_order, []


def _is_unique(frame: Frame, column: Any) -> bool:
    return frame.rows.agg(sql.count_distinct(column)).first()[0] == frame.size


def _counts_rows(frame: Frame, ids: Any) -> bool:
    return any(
        frame.rows.where(ids != (frame.position + first).cast("string")).isEmpty()
        for first in (0, 1)
    )


def _joined(gold: Frame, pred: Frame, gold_key: Any, pred_key: Any) -> Any:
    of_gold, of_pred = gold.rows.withColumn("key", gold_key), pred.rows.withColumn("key", pred_key)
    return of_gold.join(of_pred, "key", "full").drop("key")


def _matched(joined: Any) -> Any:
    return joined.where(sql.col("gold").isNotNull() & sql.col("pred").isNotNull())


def _ids(*frames: Frame) -> list[Any] | None:
    """Each side's id as text, if both have ids that are unique."""
    ids = []
    for frame in frames:
        column = frame.find(vocabulary.ID_KEYS)
        if column is None or not _is_unique(frame, column):
            return None
        ids.append(column.cast("string"))
    return ids


def _texts(*frames: Frame) -> list[Any] | None:
    """What each side's documents spell; without whitespace if a side has only tokens."""
    has_text = [frame.type_of(vocabulary.TEXT_KEYS) == "string" for frame in frames]
    texts = []
    for frame, is_text in zip(frames, has_text, strict=True):
        if is_text:
            texts.append(sql.coalesce(frame.find(vocabulary.TEXT_KEYS), sql.lit("")))
        elif frame.type_of(vocabulary.WORD_KEYS) == "array<string>":
            texts.append(sql.concat_ws("", frame.find(vocabulary.WORD_KEYS)))
        else:
            return None
    return texts if all(has_text) else [sql.regexp_replace(t, r"(?U)\s", "") for t in texts]


def _repeat_key(frame: Frame, text: Any) -> Any:
    """The text, and how many times it has occurred so far."""
    from pyspark.sql import Window

    repeat = sql.row_number().over(Window.partitionBy(text).orderBy(frame.position))
    return sql.struct(text.alias("text"), repeat.alias("repeat"))
