"""Printing or writing a result, and ending with the right status."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import click

from spanwise.cli.process import CHECK_FAILED
from spanwise.cli.progress import clear_progress
from spanwise.core.exceptions import InputError
from spanwise.core.files import write_text
from spanwise.core.text import printable

if TYPE_CHECKING:
    from spanwise.core.notices import Notice
    from spanwise.run.requirements import Gated
    from spanwise.run.result import Result

FORMATS = ("text", "json", "markdown", "latex", "html")

_FORMAT_ALIASES = {"md": "markdown", "tex": "latex", "terminal": "text", "plain": "text"}
_FORMAT_OF_SUFFIX = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".tex": "latex",
    ".json": "json",
    ".csv": "csv",
    ".svg": "svg",
}


def show(result: Result, output_format: str, output: str | None = None) -> None:
    """Print the result, or write it to the file `output`."""
    output_format = implied_format(output_format, output)
    warnings_shown().update(dict.fromkeys(result.warnings))
    if output is not None and output != "-":
        write_text(output, _formatted(result, output_format), result._inputs)
        tell(f"Wrote {output}")
    elif output_format == "text" and sys.stdout.isatty():
        from spanwise.render.terminal import print_in_colour

        blocks = result._text_blocks()
        clear_progress()
        print_in_colour(blocks, sys.stdout)
    elif output_format == "text":
        text = _formatted(result, output_format)
        clear_progress()
        print(text, end="")
    else:
        print_data(_formatted(result, output_format))


def print_data(data: str | bytes) -> None:
    """Print what is meant for a file or a program. Text goes out as UTF-8 in any locale."""
    clear_progress()
    encoded = data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(encoded)
    else:
        sys.stdout.write(encoded.decode(errors="replace"))


def chosen_format(named: str | None, as_json: bool, formats: tuple[str, ...]) -> str:
    chosen = (named or ("json" if as_json else formats[0])).lower()
    chosen = _FORMAT_ALIASES.get(chosen, chosen)
    if chosen not in formats:
        raise InputError(
            f"there is no output format {named!r}", f"Choose one of {', '.join(formats)}."
        )
    if as_json and chosen != "json":
        raise InputError(f"--json contradicts --output-format {named}", "Give one of them.")
    return chosen


def implied_format(output_format: str, output: str | None) -> str:
    """A file's name decides, unless a format other than the default was asked for."""
    if output is None or output_format != "text":
        return output_format
    return _FORMAT_OF_SUFFIX.get(PurePath(output).suffix.lower(), "text")


def _formatted(result: Result, output_format: str) -> str:
    if output_format == "json":
        import json

        text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
    elif output_format == "text":
        text = str(result)
    elif hasattr(result, f"to_{output_format}"):
        text = getattr(result, f"to_{output_format}")()
    else:
        raise InputError(
            f"this result cannot be written as {output_format}",
            "Give --output a name in .json, .md, .tex, .html or .txt.",
        )
    return text.rstrip("\n") + "\n"


def tell(message: str) -> None:
    """A line for the person at the terminal that is no part of the result."""
    clear_progress()
    print(printable(message), file=sys.stderr)


def tell_notices(result: Result) -> None:
    """For output that has no room for them."""
    for notice in result.notices:
        tell(f"{'warning' if notice.level == 'warning' else 'notice'}: {notice}")
    warnings_shown().update(dict.fromkeys(result.warnings))


def warnings_shown() -> dict[Notice, None]:
    """The warnings of all that this command has put out, in order."""
    return click.get_current_context().meta.setdefault("warnings", {})


def failing_warnings() -> list[str] | None:
    """A line for each warning so far under --fail-on-warning, and None without that flag."""
    is_checked = click.get_current_context().meta.get("fails_on_warning")
    return [f"warning: {each}" for each in warnings_shown()] if is_checked else None


def void_junit(path: str) -> None:
    """Replace the checks that an earlier run wrote here with an error, until this run ends."""
    from spanwise.render.junit import is_own_report, unfinished_report

    if is_own_report(path):
        write_text(path, unfinished_report())


def conclude(result: Gated, junit: str | None) -> None:
    """Write the checks as JUnit XML if that was asked for, and fail if any of them did."""
    warnings = failing_warnings()
    if junit is not None:
        write_text(junit, result._junit(warnings), result._inputs)
        tell(f"Wrote {junit}")
    fail_on([*(str(check) for check in result.checks if not check.passed), *(warnings or ())])


def fail_on(failures: Sequence[str]) -> None:
    """Say which requested checks failed, and exit with status 1 if any did."""
    for failure in failures:
        tell(f"failed: {failure}")
    if failures:
        sys.exit(CHECK_FAILED)
