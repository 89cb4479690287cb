"""`--spark`: a session of our own, on Parquet paths."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.options import ReadOptions
from spanwise.formats.load import sources
from spanwise.integrations.spark.frames import Frame, from_parquet
from spanwise.run.measure import Measure, Outcome


class ParquetPath(NamedTuple):
    """A file or folder that stands for a DataFrame, with the master on which to read it."""

    master: str
    path: str


def run_on_paths(
    measure: Measure[Any, Outcome], master: str, gold: str, pred: str | None
) -> Outcome:
    """Start a session, take the Parquet files through the measure, and stop it."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    from spanwise.integrations.spark.driver import run_on_frames

    # PySpark warns of pandas versions, though only Arrow is used here.
    warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
    files = {path: _local_files(path) for path in filter(None, (gold, pred))}
    try:
        spark = start_session(master)
        try:
            of_gold = _frame(spark, gold, "gold", files[gold])
            of_pred = None if pred is None else _frame(spark, pred, "pred", files[pred])
            return run_on_frames(measure, of_gold, of_pred)
        finally:
            spark.stop()
    except (Py4JError, PySparkException) as error:
        lines = [line.strip(" :") for line in str(error).splitlines() if line.strip()]
        raise InputError(
            f"Spark failed ({' '.join(lines[:2])})",
            "Check the master, the paths, that Java 17 is installed, and that the executors can "
            "import spanwise.",
        ) from error


def start_session(master: str) -> Any:
    import pyspark
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master(master).appName("spanwise")
    builder = builder.config("spark.log.level", "OFF").config(
        "spark.ui.showConsoleProgress", sys.stderr.isatty()
    )
    if master.startswith("local"):
        # On one machine the workers use this very Python, and nothing listens beyond loopback.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_HOME", os.path.dirname(pyspark.__file__))
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.ui.enabled", False)
    return builder.getOrCreate()


def _local_files(path: str) -> Sequence[Any] | None:
    """The files that scoring without Spark would read; None for an address such as s3a://."""
    if "://" in path:
        return None
    found = sources(path, ReadOptions())
    for source in found:
        is_packed = source.folder and source.folder.unpacked
        if source.is_stream or is_packed or not source.head.startswith(b"PAR1"):
            raise InputError(
                "--spark reads Parquet files, and this is none",
                "Make one with spanwise convert, or leave out --spark.",
                source.where(),
            )
    return found


def _frame(spark: Any, path: str, name: str, local: Sequence[Any] | None) -> Frame:
    # Merging keeps a column that only some of the files have.
    reader = spark.read.option("mergeSchema", True)
    data = reader.parquet(*([os.path.abspath(each.name) for each in local] if local else [path]))
    counts = sorted(map(tuple, data.groupBy("_metadata.file_path").count().collect()))
    if not local:
        return from_parquet(data, name, [(address, address, rows) for address, rows in counts])
    place = {os.path.abspath(each.name): index for index, each in enumerate(local)}
    placed = sorted(
        (place[unquote(urlparse(address).path)], address, rows) for address, rows in counts
    )
    frame = from_parquet(
        data, name, [(address, local[at].name, rows) for at, address, rows in placed]
    )
    schema = require("pyarrow.parquet", "spark", "Scoring on Spark").read_schema(local[0].path)
    return replace(frame, metadata=schema.metadata or {}, notices=local[0].notices)
