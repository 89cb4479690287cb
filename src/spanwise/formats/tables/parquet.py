"""Opening a Parquet file, and unpacking it a few megabytes at a time."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.limits import DOCUMENT_BYTES, UNPACKED_BYTES
from spanwise.core.messages import quote
from spanwise.core.progress import report_progress
from spanwise.core.text import printable
from spanwise.formats.source import BLOCK_BYTES, Source

_MOST_ROWS = 20_000

pa = require("pyarrow", "parquet", "Reading and writing Parquet")
pq = require("pyarrow.parquet", "parquet", "Reading and writing Parquet")


def batches(source: Source) -> Iterator[Any]:
    """All of the file's rows as one or more Arrow tables, each with the file's metadata."""
    with _opened(source) as file:
        rows, schema = file.metadata.num_rows, file.schema_arrow
        size = _unpacked_size(file.metadata, source)
        batch_rows = max(1, min(_MOST_ROWS, BLOCK_BYTES * rows // max(size, 1)))
        done = 0
        for batch in file.iter_batches(batch_rows, use_threads=False):
            done += len(batch)
            report_progress(f"Reading {printable(source.name)}", done, rows)
            batch.validate(full=True)
            yield pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata)
        if not done:
            yield schema.empty_table()


def damaged(error: Exception, where: str) -> InputError:
    return InputError(
        f"this is no Parquet data that can be read ({quote(error)})",
        "The file may be damaged or cut off: write or copy it again.",
        where,
    )


def _unpacked_size(metadata: Any, source: Source) -> int:
    """Refuses oversized rows by what the file says of itself, before any is unpacked."""
    first = total = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        columns = list(map(group.column, range(group.num_columns)))
        size = max(group.total_byte_size, sum(each.num_values for each in columns))
        stored = sum(each.total_compressed_size for each in columns)
        # An average hides one huge row among many, but a small file holds that only by repetition.
        if size > min(DOCUMENT_BYTES * max(group.num_rows, 1), max(UNPACKED_BYTES, 20 * stored)):
            raise InputError(
                f"the rows from here unpack to {size >> 20:,} MB, and one document may take "
                f"{DOCUMENT_BYTES >> 20} MB",
                "Split long documents, and write the file with smaller row groups.",
                f"{source.where()}, row index {first}",
            )
        first, total = first + group.num_rows, total + group.total_byte_size
    return total


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    """Open a Parquet file. Any error while it is read then names the file."""
    with source.open() as stream:
        # Parquet is read from its end, which a gzip stream cannot seek to cheaply.
        source.require_whole()
        data = stream if isinstance(stream, io.BufferedReader) else io.BytesIO(stream.read())
        try:
            yield pq.ParquetFile(data, buffer_size=BLOCK_BYTES, pre_buffer=False)
        except InputError as error:
            raise InputError(error.cause, error.remedy, error.where or source.where()) from None
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise damaged(error, source.where()) from error
