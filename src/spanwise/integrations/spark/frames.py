"""DataFrames and Parquet files as rows that know their place, whatever the partitions are."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any
from urllib.parse import unquote, urlparse

from spanwise.core.choices import Side
from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.load import sources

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
    name: Side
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
    """All the columns of a DataFrame as one struct."""
    if len(set(data.columns)) < len(data.columns):
        raise InputError("two columns have the same name", "Rename one.")
    return sql.struct(*(data["`" + name.replace("`", "``") + "`"] for name in data.columns))


def _placed(name: Side, position: Any, file: Any, index: Any) -> Any:
    """The struct column that `Frame.rows` describes, around the column `row`."""
    parts = {"row": sql.col("row"), "position": position, "file": file, "index": index}
    return sql.struct(*(column.alias(part) for part, column in parts.items())).alias(name)


def from_dataframe(cleanup: ExitStack, data: Any, name: Side) -> Frame:
    """Make a frame of a DataFrame, which stays persisted until `cleanup`."""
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
    counts = dict(kept.groupBy(partition).count().collect())
    firsts = [0, *accumulate(counts.get(index, 0) for index in range(max(counts, default=-1) + 1))]
    shifts = [first - (index << _ROW_BITS) for index, first in enumerate(firsts)]
    shift = sql.array(*(sql.lit(each).cast("long") for each in shifts))[partition.cast("int")]
    position = sql.col("number") + shift
    placed = _placed(name, position, sql.lit(None).cast("string"), position)
    return Frame(kept.select(placed), name, firsts[-1])


def from_parquet(spark: Any, path: str, name: Side) -> Frame:
    """Make a frame of a Parquet file or folder, which may be at an address such as s3a://."""
    local = [] if "://" in path else sources(path, ReadOptions())
    for source in local:
        is_packed = source.folder and source.folder.unpacked
        if source.is_stream or is_packed or not source.head.startswith(b"PAR1"):
            remedy = "Make one with spanwise convert, or leave out --spark."
            raise InputError(
                "--spark reads Parquet files, and this is none", remedy, source.where()
            )
    names = {os.path.abspath(source.name): source.name for source in local}
    # Merging keeps a column that only some of the files have.
    data = spark.read.option("mergeSchema", True).parquet(*(names or [path]))
    counts = dict(data.groupBy("_metadata.file_path").count().collect())
    addresses = files = sorted(counts)
    if local:  # These keep the order and the names that they have without Spark.
        found = {unquote(urlparse(address).path): address for address in counts}
        addresses = [found[each] for each in names if each in found]
        files = [names[each] for each in names if each in found]
    firsts = [0, *accumulate(map(counts.__getitem__, addresses))]
    places = list(zip(addresses, files, firsts, strict=False))
    table = spark.createDataFrame(places, "address string, file string, first long")
    rows = data.select(
        _all_columns(data).alias("row"),
        sql.col("_metadata.file_path").alias("address"),
        sql.col("_metadata.row_index").alias("index"),
    ).join(sql.broadcast(table), "address")
    placed = _placed(name, sql.col("first") + sql.col("index"), sql.col("file"), sql.col("index"))
    frame = Frame(rows.select(placed), name, firsts[-1], tuple(files))
    if not local:
        return frame
    schema = require("pyarrow.parquet", "spark", "Scoring on Spark").read_schema(local[0].path)
    return replace(frame, metadata=schema.metadata or {}, notices=local[0].notices)


@contextmanager
def own_session(master: str) -> Iterator[Any]:
    """A session for `--spark`. What fails in Spark while it lasts is reported as bad input."""
    import pyspark
    from py4j.protocol import Py4JError

    # PySpark warns of pandas versions, though only Arrow is used here.
    warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
    settings = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": sys.stderr.isatty()}
    if master.startswith("local"):
        # On one machine the workers use this very Python, and nothing listens beyond loopback.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_HOME", os.path.dirname(pyspark.__file__))
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings["spark.ui.enabled"] = False
    builder = pyspark.sql.SparkSession.builder.master(master).appName("spanwise")
    try:
        with builder.config(map=settings).getOrCreate() as spark:
            yield spark
    except (Py4JError, pyspark.errors.PySparkException) as error:
        lines = [line.strip(" :") for line in str(error).splitlines() if line.strip()]
        raise InputError(
            f"Spark failed ({' '.join(lines[:2])})",
            "Check the master, the paths, that Java 17 is installed, and that the executors can "
            "import spanwise.",
        ) from error
