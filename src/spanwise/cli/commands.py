"""The list of commands, and how one is declared.

To add a command, write a function under `@command(...)` and name it in `COMMANDS` and `MOST_USED`.
To add a flag of its own, add a `Flag(...)` to `@command`; its value arrives as a keyword. Shared
options need no line here.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection
from importlib import import_module
from itertools import pairwise
from typing import Any

import click

from spanwise.cli.flags import ARGUMENTS, JSON, JUNIT, OUTPUT, TO_FILE, Argument, Flag, shared_flag
from spanwise.cli.output import FORMATS, Output, chosen_format, implied_format
from spanwise.core.exceptions import InputError
from spanwise.core.files import note_input, recording_inputs, refuse_input, refuse_read_only
from spanwise.core.options import DECLARED, SHARED_OPTIONS
from spanwise.core.progress import listening
from spanwise.core.version import VERSION

# Under each heading of --help: a command, and the module of `spanwise.cli` that defines it.
COMMANDS = {
    "Score": {"score": "score", "errors": "score", "explain": "score", "report": "score"},
    "Compare": {"compare": "systems", "agree": "gold"},
    "Check gold": {"audit": "gold", "review": "gold"},
    "Thresholds and personal data": {"threshold": "systems", "pii": "systems"},
    "Data and models": {"check": "data", "convert": "data", "predict": "data"},
    "Stand in for other scorers": {"conlleval": "data"},
}
# The flags that each command's --help shows.
MOST_USED = {
    "score": "--labels --label-map --mode --by --require --json --output",
    "errors": "--kind --show-label --limit --document --output",
    "explain": "--labels --label-map --output",
    "report": "--output --compare --by --train --mask",
    "compare": "--by --runs --fail-on-regression --group-by --output",
    "agree": "--majority --pred --limit --output",
    "audit": "--train --limit --output",
    "review": "--sample --suspects --disagreements --output",
    "threshold": "--recall --coverage --beta --output",
    "pii": "--redacted --threshold --require --mask --output",
    "check": "--input-format --field --ignore --limit",
    "convert": "--to --scheme --nested --verdicts",
    "predict": "--output --device --decode",
    "conlleval": "--delimiter --raw",
}
_MODULE_OF = {name: module for group in COMMANDS.values() for name, module in group.items()}
_WIDEST_FLAG = 26
_CHECKING = ("require", "fail_on_regression", "fail_on_warning")
_HELP_ALL = Flag("--help-all", None, "Show every option.", OUTPUT, expose_value=False)


class Command(click.Command):
    """A command whose --help shows the most used options, and --help-all all of them by group."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Handle --help-all and mark any --junit file as unfinished, then parse as Click does."""
        if "--help-all" in args:
            ctx.meta["shows_all"], args = True, ["--help"]
        if JUNIT in self.params and {*ctx.help_option_names}.isdisjoint(args):
            # Not even a usage error may leave an earlier run's checks standing.
            paths = [path for name, path in pairwise(args) if name == "--junit"]
            paths += [each.partition("=")[2] for each in args if each.startswith("--junit=")]
            for path in paths:
                from spanwise.render.junit import mark_unfinished

                mark_unfinished(path)
        return super().parse_args(ctx, args)

    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Left to `format_options`, since only some versions of Click list arguments."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the arguments and the most used options, or with --help-all every group."""
        most_used, shows_all = self.most_used(), ctx.meta.get("shows_all")
        groups = {ARGUMENTS: [], "Most used": most_used}
        for each in [*self.get_params(ctx), _HELP_ALL]:
            is_further = shows_all and each not in most_used and not getattr(each, "hidden", False)
            if is_further or isinstance(each, Argument):
                groups.setdefault(getattr(each, "group", OUTPUT), []).append(each)
        for title, members in groups.items():
            with formatter.section(title):
                rows = [(spelling(each), getattr(each, "help", "")) for each in members]
                formatter.write_dl(rows, _WIDEST_FLAG)
        if not shows_all:
            formatter.write(f"\nFor every option: {ctx.command_path} --help-all\n")

    def most_used(self) -> list[click.Parameter]:
        by_name = {name: each for each in self.params for name in each.opts}
        return [by_name[name] for name in MOST_USED[str(self.name)].split()]


def spelling(parameter: click.Parameter) -> str:
    """A flag with its other names and its value, or an argument, as help shows it."""
    names = parameter.opts + parameter.secondary_opts if isinstance(parameter, click.Option) else []
    return f"{', '.join(names)} {parameter.metavar or ''}".strip()


def command(
    *own: Argument | Flag, options: Collection[str] = (), formats: tuple[str, ...] = FORMATS
) -> Callable[[Callable[..., None]], Command]:
    """Make a function a command, with its `own` parameters and a flag for each shared option.

    The function is called with an `Output`, and a keyword for each parameter that has a value.
    The `Output` takes those of --output-format (one of `formats`), `TO_FILE` and `JUNIT`.
    """
    parameters: list[click.Parameter] = [*own]
    if formats:
        parameters += [
            Flag("--output-format", "NAME", f"One of {', '.join(formats)}.", OUTPUT),
            JSON,
        ]
    parameters += [
        shared_flag(name, "gold_field" in options)
        for name in SHARED_OPTIONS | DECLARED
        if name in options
    ]

    def decorate(function: Callable[..., None]) -> Command:
        def run(**values: Any) -> None:
            """Call the command with an `Output` and the options given; exit if a check failed."""
            given = {name: value for name, value in values.items() if value not in (None, ())}
            with recording_inputs():
                _refuse_outputs_early(own, given)
                # Unlike in Python, the result is printed before a warning fails the run.
                out = Output(given.pop("junit", None), given.pop("fail_on_warning", False))
                if formats:
                    named = given.pop("output_format", None)
                    out.format = chosen_format(named, given.pop("as_json"), formats)
                if TO_FILE in own and (path := given.pop("output", "-")) != "-":
                    out.path = path
                    out.format = implied_format(path) if out.format == "text" else out.format
                try:
                    with listening(out.show_progress):
                        function(out, **given)
                finally:
                    out.clear_progress()
            out.exit_if_failed()

        text = inspect.getdoc(function)
        return Command(function.__name__, callback=run, params=parameters, help=text)

    return decorate


def _refuse_outputs_early(own: tuple[Argument | Flag, ...], given: dict[str, Any]) -> None:
    """Spare a long run the outputs that plainly cannot be written. Writing checks them again."""
    for value in (given.get(str(each.name), ()) for each in own if each.reads):
        for path in filter(None, value if isinstance(value, tuple) else [value]):
            note_input(path)
    outputs = [given[name] for name in ("output", "junit") if given.get(name, "-") != "-"]
    for output in outputs:
        refuse_input(output)
        refuse_read_only(output)
    if given.get("junit") == "-" or len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise InputError("--junit needs a file of its own", "Give it a name such as checks.xml.")
    if "junit" in given and not any(map(given.get, _CHECKING)):
        raise InputError("--junit has no checks to write", "Add one, such as --require 'f1>=0.9'.")


class _Program(click.Group):
    """Loads only the command that runs, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            ctx.fail(f"No such command {cmd_name!r}. Choose one of {', '.join(_MODULE_OF)}.")
        return load_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            with formatter.section(title):
                helps = {name.ljust(9): str(load_command(name).help) for name in names}
                formatter.write_dl([(name, text.split("\n")[0]) for name, text in helps.items()])


def load_command(name: str) -> Command:
    return getattr(import_module(f"spanwise.cli.{_MODULE_OF[name]}"), name)


@click.group(
    "spanwise",
    cls=_Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(VERSION, message="spanwise %(version)s", help="Show the version.")
def program() -> None:
    """Evaluate named-entity recognition: the score, how sure it is, and the errors behind it.

    Start with: spanwise score GOLD PRED

    Exit status: 0 done, 1 a requested check failed, 2 bad input or usage, 3 an internal error.
    """
