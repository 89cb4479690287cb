"""Printing a result, and ending with the right status."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import typer

from spanwise.api.result import Result
from spanwise.cli.progress import clear_progress
from spanwise.core.text import printable

CHECK_FAILED = 1


def show(result: Result, output_format: str) -> None:
    if output_format == "text" and sys.stdout.isatty():
        from spanwise.render.terminal import print_in_colour

        blocks = result._page()
        clear_progress()
        print_in_colour(blocks, sys.stdout)
        return
    text = formatted(result, output_format)
    clear_progress()
    print(text, end="")


def formatted(result: Result, output_format: str) -> str:
    if output_format == "json":
        import json

        text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
    else:
        text = str(result) if output_format == "text" else getattr(result, f"to_{output_format}")()
    return text.rstrip("\n") + "\n"


def tell(message: str) -> None:
    """A line for the person at the terminal that is no part of the result."""
    clear_progress()
    print(printable(message), file=sys.stderr)


def fail_on(failures: Sequence[str]) -> None:
    """Say which requested checks failed, and exit with status 1 if any did."""
    for failure in failures:
        tell(f"failed: {failure}")
    if failures:
        raise typer.Exit(CHECK_FAILED)
