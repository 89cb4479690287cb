"""The list of commands, and how one is declared.

To add a command, write a function under `@command(...)` and name it in `COMMANDS` and `MOST_USED`.
To add a flag of its own, add a `flag(...)` to `@command`; its value arrives as a keyword. Shared
options need no line here.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

import click

from spanwise.cli.output import FORMATS, chosen_format, fail_on, failing_warnings, void_junit
from spanwise.cli.progress import progress_bar
from spanwise.core import options as shared
from spanwise.core.exceptions import InputError
from spanwise.core.files import note_input, recording_inputs, refuse_input, refuse_read_only
from spanwise.core.version import VERSION

# Under each heading of --help: a command, and the module of `spanwise.cli` that defines it.
COMMANDS = {
    "Score": {"score": "score", "errors": "errors", "explain": "errors", "report": "score"},
    "Compare": {"compare": "compare", "agree": "compare"},
    "Check gold": {"audit": "audit", "review": "review"},
    "Thresholds and personal data": {"threshold": "threshold", "pii": "threshold"},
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

OUTPUT = "Output"
_ARGUMENTS, _LEADING, _OWN = "Arguments", "Most used", "More options"
_PER_SIDE = f"{shared.READING} (for one side alone: --gold-NAME, --pred-NAME)"
_GROUP_ORDER = (
    shared.MODES,
    shared.CERTAINTY,
    shared.CONVENTIONS,
    shared.PREDICTIONS,
    shared.READING,
    shared.PRIVACY,
)
_WIDEST_FLAG = 26


class Argument(click.Argument):
    group = _ARGUMENTS
    help: str
    reads: bool


class Flag(click.Option):
    group: str
    reads: bool


def argument(name: str, metavar: str, help: str, reads: bool = True, **settings: Any) -> Argument:
    """A positional argument. What one that `reads` names is protected before the run begins."""
    made = Argument([name], metavar=metavar, **settings)
    made.help, made.reads = help, reads
    return made


def flag(
    names: str,
    metavar: str | None,
    help: str,
    group: str = _OWN,
    reads: bool = False,
    **settings: Any,
) -> Flag:
    """A flag such as "--limit" or "--output -o". With no `metavar` it is a switch."""
    if metavar is None:
        settings = {"is_flag": True, "default": False, **settings}
    made = Flag(names.split(), metavar=metavar, help=help, **settings)
    made.group, made.reads = group, reads
    return made


def output_flag(help: str, **settings: Any) -> Flag:
    return flag("--output -o", "FILE", help, OUTPUT, **settings)


def verdicts_flag(help: str, group: str = _OWN) -> Flag:
    """Its value is None unless it was given."""
    settings = {"multiple": True, "callback": lambda _context, _flag, paths: paths or None}
    return flag("--verdicts", "FILE", f"{help} Repeatable.", group, True, **settings)


GOLD = argument("gold", "GOLD", "The reference labels: a file, a folder, or - for standard input.")
PRED = argument(
    "pred", "[PRED]", "The predictions. Leave out if GOLD holds both sides.", required=False
)
TO_FILE = output_flag(
    "Write the result here. A name such as x.html, x.md or x.json implies the format."
)
SLICES, _SCALE = "Slices and checks", "Scale"
BY = flag(
    "--by",
    "FIELD",
    "Slice by meta.FIELD, span.KEY, file, entity_length, document_length, casing, "
    "nesting_depth or MODULE:FUNCTION. Repeatable.",
    SLICES,
    multiple=True,
)
SCALE_FLAGS = (
    flag(
        "--jobs",
        "N",
        "Processes for a folder of shards. Default: one for each core.",
        _SCALE,
        type=click.IntRange(1),
    ),
    flag("--in-memory", None, "Read the files whole, however large.", _SCALE),
)
SPARK = flag("--spark", "MASTER", "Score Parquet paths on this Spark master.", _SCALE)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


JUNIT = flag("--junit", "FILE", "Also write the checks here, as JUnit XML.", OUTPUT)


def _print_all_help(ctx: click.Context, _flag: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta["shows_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


_HELP_ALL = flag(
    "--help-all",
    None,
    "Show every option.",
    OUTPUT,
    is_eager=True,
    expose_value=False,
    callback=_print_all_help,
)


class Command(click.Command):
    """A command whose --help shows the most used options, and --help-all all of them by group."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Void an earlier --junit file first, so that not even a usage error leaves it standing."""
        words = [word for each in args for word in each.split("=", each.startswith("--junit="))]
        if JUNIT in self.params and not {*ctx.help_option_names, "--help-all"} & {*args}:
            for name, path in pairwise(words):
                if name == "--junit":
                    void_junit(path)
        return super().parse_args(ctx, args)

    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Left to `format_options`, since only some versions of Click list arguments."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = {_ARGUMENTS: [], _LEADING: self.most_used()}
        for each in self.get_params(ctx):
            if not getattr(each, "hidden", False) and each not in groups[_LEADING]:
                groups.setdefault(getattr(each, "group", OUTPUT), []).append(each)
        shows_all = ctx.meta.get("shows_all")
        for title in groups if shows_all else (_ARGUMENTS, _LEADING):
            with formatter.section(title):
                rows = [(spelling(each), getattr(each, "help", "")) for each in groups[title]]
                formatter.write_dl(rows, _WIDEST_FLAG)
        if not shows_all:
            formatter.write_paragraph()
            formatter.write_text(f"For every option: {ctx.command_path} --help-all")

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), _HELP_ALL]

    def most_used(self) -> list[click.Parameter]:
        by_name = {name: each for each in self.params for name in each.opts}
        return [by_name[name] for name in MOST_USED[str(self.name)].split()]


def spelling(parameter: click.Parameter) -> str:
    if isinstance(parameter, click.Argument):
        return str(parameter.metavar)
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return f"{names} {parameter.metavar or ''}".rstrip()


def command(
    *own: Argument | Flag,
    options: Collection[str] = (),
    formats: tuple[str, ...] = FORMATS,
) -> Callable[[Callable[..., None]], Command]:
    """Make a function a command. It is called with a keyword for each of its `own` parameters.

    Each of the shared `options` becomes a flag, and those that were given arrive together as
    `options`. Unless `formats` is empty, one of them arrives as `output_format`.
    """
    parameters = [*own, *_format_flags(formats), *_shared_flags(options)]

    def decorate(function: Callable[..., None]) -> Command:
        def run(**given: Any) -> None:
            if options:
                values = {name: given.pop(name) for name in options}
                given["options"] = {k: v for k, v in values.items() if v not in (None, False, ())}
            if formats:
                named, as_json = given["output_format"], given.pop("as_json")
                given["output_format"] = chosen_format(named, as_json, formats)
            # Unlike in Python, the result is printed before the run fails.
            fails_on_warning = given.get("options", {}).pop("fail_on_warning", False)
            click.get_current_context().meta["fails_on_warning"] = fails_on_warning
            with recording_inputs(), progress_bar():
                _refuse_output_early(own, given)
                function(**given)
            fail_on(failing_warnings() or [])

        text = inspect.getdoc(function)
        return Command(function.__name__, callback=run, params=[*parameters], help=text)

    return decorate


def _refuse_output_early(own: Iterable[Argument | Flag], given: dict[str, Any]) -> None:
    """Writing checks against all that was read. This spares a long run the obvious cases."""
    for value in (given[str(each.name)] for each in own if each.reads):
        for path in filter(None, value if isinstance(value, tuple) else [value]):
            note_input(path)
    outputs = [given[name] for name in ("output", "junit") if given.get(name) not in (None, "-")]
    for output in outputs:
        refuse_input(output)
        refuse_read_only(output)
    if given.get("junit") is None:
        return
    if given["junit"] == "-" or len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise InputError("--junit needs a file of its own", "Give it a name such as checks.xml.")
    if not (given["require"] or given.get("fail_on_regression") or failing_warnings() is not None):
        raise InputError("--junit has no checks to write", "Add one, such as --require 'f1>=0.9'.")


def _format_flags(formats: tuple[str, ...]) -> Iterator[Flag]:
    if formats:
        yield flag("--output-format", "NAME", f"One of {', '.join(formats)}.", OUTPUT)
        yield flag("--json as_json", None, "Short for --output-format json.", OUTPUT)


def _shared_flags(names: Collection[str]) -> Iterator[Flag]:
    declared = [(name, each) for name, each in shared.DECLARED.items() if name in names]
    order = list(dict.fromkeys([*_GROUP_ORDER, *(each.group for _, each in declared)]))
    for name, each in sorted(declared, key=lambda item: order.index(item[1].group)):
        default = getattr(shared.Options, name, None)
        text, metavar = each.help + " Repeatable." * each.repeatable, each.metavar
        # Long lists of choices would squeeze the help text into a narrow column.
        if "|" in metavar:
            text, metavar = f"{text} One of {metavar.replace('|', ', ')}.", "NAME"
        if default is not False and default not in (None, ()):
            text += f" Default: {default}."
        yield flag(
            shared.flag(name),
            None if default is False else metavar or None,
            text,
            _PER_SIDE if f"gold_{name}" in names else each.group,
            multiple=each.repeatable,
            default=None,
            hidden=name not in shared.SHARED_OPTIONS and name not in shared.READ_OPTIONS,
        )


class _Program(click.Group):
    """Loads only the command that runs, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            from difflib import get_close_matches

            close = get_close_matches(cmd_name, _MODULE_OF, 1)
            ctx.fail(
                f"No such command {cmd_name!r}." + "".join(f" Did you mean {x!r}?" for x in close)
            )
        return load_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            with formatter.section(title):
                summaries = (str(load_command(name).help).partition("\n\n")[0] for name in names)
                formatter.write_dl(
                    [(name.ljust(9), text) for name, text in zip(names, summaries, strict=True)]
                )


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
