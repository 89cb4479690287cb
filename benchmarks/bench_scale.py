"""Scoring shards on one machine and on Spark, by the wall clock, against merely reading them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import SPANWISE, Row, best_time, ratio, run_command
from inputs import TAG_NAMES, column_file, tag_ids

SHARDS = 4


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    tokens = int(scale * 50_000_000)
    columns, parquet = scratch / "column-shards", scratch / "parquet-shards"
    columns.mkdir()
    parquet.mkdir()
    for shard in range(SHARDS):
        column_file(columns, tokens // SHARDS, shard)
        write_parquet(parquet / f"{shard}.parquet", tokens // SHARDS, shard)
    floors = {
        columns: ("`bytes.split`", best_time(partial(_split_fields, columns), 1)),
        parquet: ("PyArrow's `iter_batches`", best_time(partial(_read_batches, parquet), 1)),
    }
    for name, folder, *flags in (
        ("columns, `--jobs 1`", columns, "--jobs", 1),
        ("columns, `--jobs 2`", columns, "--jobs", 2),
        ("Parquet, `--jobs 1`", parquet, "--jobs", 1),
        ("Parquet, `--jobs 2`", parquet, "--jobs", 2),
        ("Parquet, two Spark executors", parquet, "--spark", "local-cluster[2,1,1024]"),
    ):
        usage = run_command([*SPANWISE, "score", folder, *flags], 1)
        case = f"{tokens:,} tokens as {name}, in {usage.megabytes:.0f} MB"
        yield ratio(case, usage.wall_seconds, *floors[folder])


def _split_fields(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            while block := file.read(2**20):
                block.split()


def _read_batches(folder: Path) -> None:
    for path in folder.iterdir():
        for _ in pq.ParquetFile(path).iter_batches(use_threads=False):
            pass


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
