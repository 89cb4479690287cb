"""DataFrames with each row's place in the whole, so that no result depends on the partitions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.notices import Notice
from spanwise.formats import vocabulary

sql = require("pyspark.sql.functions", "spark", "Scoring on Spark")

# Spark's increasing ids hold the partition above this many bits, and the row within it below.
_ROW_BITS = 33


@dataclass(frozen=True)
class Frame:
    """One input as a DataFrame.

    `rows` has one struct column for an input: the user's `row`, its `position` in the whole
    input, and its `file` and `index` in that file.
    """

    rows: Any
    name: str
    size: int
    files: tuple[str, ...] = ()
    metadata: Mapping[bytes, bytes] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()

    @property
    def types(self) -> dict[str, Any]:
        return {each.name: each.dataType for each in self.rows.schema[0].dataType["row"].dataType}

    @property
    def position(self) -> Any:
        return sql.col(self.name)["position"]

    def column(self, key: str) -> Any:
        return sql.col(self.name)["row"][key]

    def find(self, names: Sequence[str]) -> Any:
        """The column that has one of these names, or None."""
        key = vocabulary.find_key(self.types, names)
        return None if key is None else self.column(key)

    def type_of(self, names: Sequence[str]) -> str:
        key = vocabulary.find_key(self.types, names)
        return "" if key is None else self.types[key].simpleString()


def _all_columns(data: Any) -> Any:
    if len(set(data.columns)) < len(data.columns):
        raise InputError("two columns have the same name", "Rename one.")
    return sql.struct(*(data["`" + name.replace("`", "``") + "`"] for name in data.columns))


def _placed(name: str, position: Any, file: Any, index: Any) -> Any:
    parts = {"row": sql.col("row"), "position": position, "file": file, "index": index}
    return sql.struct(*(column.alias(part) for part, column in parts.items())).alias(name)


def from_dataframe(data: Any, name: str, cleanup: ExitStack) -> Frame:
    if not hasattr(data, "mapInArrow"):
        raise InputError(
            f"{name} is a {type(data).__name__}, not a Spark DataFrame",
            "For local data, use spanwise.evaluate.",
        )
    # Kept, so that every pass sees the same rows, and a model in the query runs only once.
    kept = data.select(
        _all_columns(data).alias("row"), sql.monotonically_increasing_id().alias("number")
    ).persist()
    cleanup.callback(kept.unpersist)
    partition = sql.shiftright("number", _ROW_BITS)
    counts = sorted(map(tuple, kept.groupBy(partition).count().collect()))
    firsts = [0, *accumulate(count for _, count in counts)]
    shifts = [0] * (counts[-1][0] + 1 if counts else 1)
    for (index, _), first in zip(counts, firsts, strict=False):
        shifts[index] = first - (index << _ROW_BITS)
    shift = sql.array(*(sql.lit(each).cast("long") for each in shifts))[partition.cast("int")]
    position = sql.col("number") + shift
    placed = _placed(name, position, sql.lit(None).cast("string"), position)
    return Frame(kept.select(placed), name, firsts[-1])


def from_parquet(data: Any, name: str, files: Sequence[tuple[str, str, int]]) -> Frame:
    """Make a frame of Parquet files.

    `files` gives, in order, each file's address as Spark has it, its name, and its rows.
    """
    firsts = [0, *accumulate(rows for _, _, rows in files)]
    places = data.sparkSession.createDataFrame(
        [(address, file, first) for (address, file, _), first in zip(files, firsts, strict=False)],
        "address string, file string, first long",
    )
    rows = data.select(
        _all_columns(data).alias("row"),
        sql.col("_metadata.file_path").alias("address"),
        sql.col("_metadata.row_index").alias("index"),
    ).join(sql.broadcast(places), "address")
    index = sql.col("index")
    placed = _placed(name, sql.col("first") + index, sql.col("file"), index)
    return Frame(rows.select(placed), name, firsts[-1], tuple(file for _, file, _ in files))
