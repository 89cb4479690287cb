"""The `spanwise` program: finds the command, and turns bad input into a message and a status."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from spanwise.core.exceptions import InputError
from spanwise.core.text import printable
from spanwise.core.version import VERSION

BAD_INPUT = 2

# Each is a function of that name in a module of that name, under its heading in --help.
COMMANDS = {
    "score": "Score",
    "errors": "Score",
    "explain": "Score",
    "report": "Score",
    "compare": "Compare",
    "agree": "Compare",
    "threshold": "Thresholds and personal data",
    "pii": "Thresholds and personal data",
    "check": "Data and models",
    "convert": "Data and models",
    "predict": "Data and models",
    "conlleval": "Stand in for other scorers",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"spanwise {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Evaluate named-entity recognition: the score, how sure it is, and the errors behind it.

    Start with: spanwise score GOLD PRED

    Exit status: 0 done, 1 a requested check failed, 2 bad input or usage.
    """


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        function = getattr(import_module(f"spanwise.cli.{name}"), name)
        app.command(name, rich_help_panel=COMMANDS[name])(function)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Loading only the command that runs keeps start-up short.
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        build_app(names)(arguments, prog_name="spanwise")
    except (InputError, OSError) as error:
        # A full disk must not end with status 1, which says that a check failed.
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
