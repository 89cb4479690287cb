"""`spanwise conlleval`."""

from __future__ import annotations

import sys
import warnings
from typing import Annotated

import typer

from spanwise.cli.output import tell
from spanwise.cli.progress import clear_progress
from spanwise.cli.shared import command
from spanwise.compat.conlleval import report


@command()
def conlleval(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(
            metavar="FILE",
            help="Lines that end in a gold and a predicted tag. Default: standard input.",
            show_default=False,
        ),
    ] = "-",  # type: ignore[assignment]
    delimiter: Annotated[
        str,
        typer.Option(
            "-d",
            "--delimiter",
            metavar="PATTERN",
            help="What separates fields: a character or a regular expression. Default: a space.",
            show_default=False,
        ),
    ] = " ",
    raw: Annotated[
        bool, typer.Option("-r", "--raw", help="Labels have no prefix; each token is one phrase.")
    ] = False,
    outside: Annotated[
        str, typer.Option("-o", "--outside", metavar="TAG", help="The tag that means no phrase.")
    ] = "O",
    latex: Annotated[bool, typer.Option("-l", "--latex", help="Print LaTeX table rows.")] = False,
) -> None:
    """Print what conlleval.pl prints.

    Example: spanwise conlleval < output.txt
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        printed = report(file, delimiter, raw, outside, latex)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell(f"warning: {message}")
    clear_progress()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(printed)
    else:
        sys.stdout.write(printed.decode(errors="replace"))
