"""The arguments and options that commands share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from spanwise.cli.progress import progress_bar
from spanwise.core import options as declared
from spanwise.core.exceptions import InputError
from spanwise.core.options import READ_OPTIONS, SHARED_OPTIONS, Declaration, Options, flag

Gold = Annotated[
    str,
    typer.Argument(
        metavar="GOLD", help="The reference labels: a file, a folder, or - for standard input."
    ),
]
Pred = Annotated[
    str | None,
    typer.Argument(metavar="PRED", help="The predictions. Leave out if GOLD holds both sides."),
]

PAIRING = (declared.CONVENTIONS, declared.PREDICTIONS, declared.READING, declared.PRIVACY)
SCORING = (declared.MODES, declared.CERTAINTY, *PAIRING)
FORMATS = ("text", "json", "markdown", "latex", "html")

_FORMAT_ALIASES = {"md": "markdown", "tex": "latex", "terminal": "text", "plain": "text"}
_READING_PANEL = "Reading (for one side alone: --gold-NAME, --pred-NAME)"
_DEFAULTS = Options()


def command(
    *shared: str, formats: tuple[str, ...] = FORMATS, per_side: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add shared options, by group or by name, to a command.

    The command's `options` parameter receives those that were given, under their Python names.
    Its `output_format` parameter, if it has one, receives one of `formats`.
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(function, eval_str=True).parameters
        added = list(_shared_parameters(shared, per_side))
        parameters = [
            each for name, each in own.items() if name not in ("options", "output_format")
        ]
        parameters += _format_parameters(formats) if "output_format" in own else []
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters + added]

        @functools.wraps(function)
        def run(**arguments: Any) -> None:
            given = {each.name: arguments.pop(each.name) for each in added}
            if "options" in own:
                arguments["options"] = {
                    k: v for k, v in given.items() if v not in (None, False, [])
                }
            if "output_format" in own:
                chosen = arguments["output_format"], arguments.pop("as_json")
                arguments["output_format"] = _output_format(*chosen, formats)
            with progress_bar():
                function(**arguments)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _parameter(name: str, kind: Any, option: Any, default: Any = None) -> inspect.Parameter:
    annotation = Annotated[kind, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _shared_parameters(wanted: tuple[str, ...], per_side: bool) -> Iterator[inspect.Parameter]:
    for choice in wanted:
        for name, each in {**SHARED_OPTIONS, **READ_OPTIONS}.items():
            if choice in (name, each.group):
                both = per_side and name in READ_OPTIONS
                yield _declared(name, each, _READING_PANEL if both else each.group)
                for side in ("gold", "pred") if both else ():
                    yield _declared(f"{side}_{name}", each, None)


def _declared(name: str, declaration: Declaration, panel: str | None) -> inspect.Parameter:
    default = getattr(_DEFAULTS, name, None)
    is_switch = default is False
    text = declaration.help + (" Repeatable." if declaration.repeatable else "")
    # Long lists of choices would squeeze the help text into a narrow column.
    metavar = declaration.metavar
    if "|" in metavar:
        text, metavar = f"{text} One of {metavar.replace('|', ', ')}.", "NAME"
    if default or name == "seed":
        text += f" Default: {default}."
    option = typer.Option(
        flag(name),
        help=text,
        metavar=metavar or None,
        rich_help_panel=panel,
        hidden=not panel,
        show_default=False,
    )
    kind = bool if is_switch else list[str] | None if declaration.repeatable else str | None
    return _parameter(name, kind, option, False if is_switch else None)


def _format_parameters(formats: tuple[str, ...]) -> list[inspect.Parameter]:
    named = typer.Option(
        "--output-format",
        metavar="NAME",
        help=f"One of {', '.join(formats)}.",
        rich_help_panel="Output",
    )
    short = typer.Option("--json", help="Short for --output-format json.", rich_help_panel="Output")
    return [
        _parameter("output_format", str | None, named),
        _parameter("as_json", bool, short, False),
    ]


def _output_format(named: str | None, as_json: bool, formats: tuple[str, ...]) -> str:
    chosen = (named or ("json" if as_json else formats[0])).lower()
    chosen = _FORMAT_ALIASES.get(chosen, chosen)
    if chosen not in formats:
        raise InputError(
            f"there is no output format {named!r}", f"Choose one of {', '.join(formats)}."
        )
    if as_json and chosen != "json":
        raise InputError(f"--json contradicts --output-format {named}", "Give one of them.")
    return chosen
