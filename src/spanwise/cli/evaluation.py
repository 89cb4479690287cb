"""What `score` and `report` share: their options, and the way from those to a report."""

from __future__ import annotations

import os
from typing import Annotated

import typer

_SLICES, _SCALE = "Slices and checks", "Scale"

By = Annotated[
    list[str] | None,
    typer.Option(
        "--by",
        metavar="FIELD",
        help="Slice by meta.FIELD, file, entity_length, document_length, casing, nesting_depth or "
        "MODULE:FUNCTION. Repeatable.",
        rich_help_panel=_SLICES,
    ),
]
Train = Annotated[
    str | None,
    typer.Option(
        "--train",
        metavar="FILE",
        help="Split recall by what this training data held.",
        rich_help_panel=_SLICES,
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option(
        "--require",
        metavar="CHECK",
        help="Exit with 1 unless this holds: 'f1>=0.9', 'PER.recall>=0.95'. Repeatable.",
        rich_help_panel=_SLICES,
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        metavar="N",
        min=1,
        help="Processes for a folder of shards. Default: one for each core.",
        rich_help_panel=_SCALE,
    ),
]
InMemory = Annotated[
    bool,
    typer.Option(
        "--in-memory", help="Read the files whole, however large.", rich_help_panel=_SCALE
    ),
]
Spark = Annotated[
    str | None,
    typer.Option(
        "--spark",
        metavar="MASTER",
        help="Score Parquet paths on this Spark master.",
        rich_help_panel=_SCALE,
    ),
]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
