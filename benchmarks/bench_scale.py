"""Throughput by the wall clock, and peak memory as the input grows: on one machine and on Spark."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import SPANWISE, Row, run_command
from inputs import TAG_NAMES, column_file, tag_ids

SHARDS = 4


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    for millions in (10, 100):
        tokens = int(scale * millions * 10**6)
        columns, parquet = scratch / f"columns-{millions}", scratch / f"parquet-{millions}"
        columns.mkdir()
        parquet.mkdir()
        for shard in range(SHARDS):
            column_file(columns, tokens // SHARDS, shard)
            write_parquet(parquet / f"{shard}.parquet", tokens // SHARDS, shard)
        for workers in (1, 2):
            cluster = f"local-cluster[{workers},1,1024]"
            runs = {
                f"column shards, `--jobs {workers}`": (columns, "--jobs", workers),
                f"Parquet shards, `--jobs {workers}`": (parquet, "--jobs", workers),
                f"Parquet shards, Spark, {workers} executor(s)": (parquet, "--spark", cluster),
            }
            for name, arguments in runs.items():
                on_spark = "--spark" in arguments
                _, seconds, megabytes = run_command(
                    [*SPANWISE, "score", *arguments], 1 if on_spark else 2
                )
                process = "Python driver" if on_spark else "largest process"
                memory = f"{megabytes:.0f} MB in the {process}"
                speed = f"{tokens / seconds / 10**6:.2f}M tokens a second"
                yield Row(f"{millions}M tokens, {name}", f"{seconds:.1f} s, {memory}", speed)


def write_parquet(path: Path, tokens: int, seed: int) -> None:
    names = pa.array(TAG_NAMES)
    schema = pa.schema({side: pa.list_(pa.string()) for side in ("gold", "pred")})
    with pq.ParquetWriter(path, schema) as writer:
        for part, done in enumerate(range(0, tokens, 10**6)):
            *sides, bounds = tag_ids.__wrapped__(min(10**6, tokens - done), 1000 * seed + part)
            lists = [
                pa.ListArray.from_arrays(bounds.astype(np.int32), names.take(ids)) for ids in sides
            ]
            writer.write_table(pa.table(lists, schema=schema))
