"""What the commands that take several inputs share."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from spanwise.api.result import Result
from spanwise.api.several import default_names, distinct
from spanwise.cli.output import formatted, show, tell
from spanwise.core.files import write_text

Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the result here. A name in .html, .md, .tex or .json implies that format.",
        rich_help_panel="Output",
    ),
]

_FORMAT_OF_SUFFIX = {".html": "html", ".md": "markdown", ".tex": "latex", ".json": "json"}


def named_paths(arguments: Sequence[str]) -> dict[str, str]:
    """Each argument is a path, or NAME=PATH."""
    given = [_split(argument) for argument in arguments]
    defaults = iter(default_names([path for name, path in given if not name]))
    names = distinct([name or next(defaults) for name, _ in given])
    return {name: path for name, (_, path) in zip(names, given, strict=True)}


def deliver(result: Result, output_format: str, output: str | None) -> None:
    """Print the result, or write it to a file."""
    if output is None or output == "-":
        show(result, output_format)
        return
    if output_format == "text":
        output_format = _FORMAT_OF_SUFFIX.get(Path(output).suffix.lower(), "text")
    write_text(output, formatted(result, output_format), result._inputs)
    tell(f"Wrote {output}")


def _split(argument: str) -> tuple[str, str]:
    name, _, path = argument.partition("=")
    is_named = (path == "-" or os.path.exists(path)) and not os.path.exists(argument)
    return (name, path) if is_named else ("", argument)
