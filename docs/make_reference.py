"""Write the command reference and the Python reference from the code."""

from __future__ import annotations

import dataclasses
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, is_typeddict

import spanwise
from spanwise.cli.commands import COMMANDS, load_command, spelling
from spanwise.core.options import DECLARED, READ_OPTIONS, SHARED_OPTIONS, Options, flag

DOCS = Path(__file__).parent
WIDEST_CALL = 88
HEADER = "<!-- Written by docs/make_reference.py. -->"


def commands() -> dict[str, Any]:
    return {name: load_command(name) for group in COMMANDS.values() for name in group}


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def command_reference() -> Iterator[str]:
    yield f"""# Command reference

{HEADER}

Results go to standard output; progress and errors go to standard error. Plain text is in the
encoding of the locale, and every other format is UTF-8.
[Output](output.md) lists the keys of the JSON.

A file is written whole or not at all, and never in place of anything that the run reads.

| Exit status | Meaning |
|---|---|
| 0 | The command finished, and all of its output was written. |
| 1 | A requested check failed. |
| 2 | The input or the usage is bad, the output could not be written, or memory ran out. |
| 3 | An internal error stopped the run. |
| 129, 130, 143 | SIGHUP, Ctrl-C or SIGTERM stopped the run, and its drafts were removed. |
| 141 | The reader of standard output closed it early, as `head` does. |
"""
    shared = {**SHARED_OPTIONS, **READ_OPTIONS}
    for name, command in commands().items():
        text = re.sub(r"Example: (.*)", r"```sh\n\1\n```", inspect.cleandoc(command.help))
        leading = ", ".join(f"`{max(each.opts, key=len)}`" for each in command.most_used())
        yield f"## {name}\n\n{text}\n\nMost used: {leading}.\n\n| Argument | Meaning |\n|---|---|"
        common = [each for each in command.params if _is_shared(each)]
        for each in command.params:
            if each not in common:
                yield _row(f"`{spelling(each)}`", each.help or "")
        taken = {each.name for each in common}
        listed = []
        for group in dict.fromkeys(each.group for each in shared.values()):
            members = [key for key, each in shared.items() if each.group == group]
            link = f"[{group.lower()}](#{group.lower().replace(' ', '-')})"
            some = [f"`{flag(key)}`" for key in members if key in taken]
            listed += [link] if len(some) == len(members) else some
        yield f"\nShared options: {', '.join(listed)}.\n" if listed else ""
    yield """## Shared options

In Python each is a keyword argument with `_` for `-`. A list can stand for a repeated or
comma-joined value, and a mapping for `NAME=VALUE`. Each reading option can be given for one side
alone, as `--gold-NAME` or `--pred-NAME`."""
    for group in dict.fromkeys(each.group for each in shared.values()):
        yield f"\n### {group}\n\n| Option | Meaning | Default |\n|---|---|---|"
        for name, each in shared.items():
            if each.group == group:
                default = getattr(Options(), name, None)
                shown = "" if default is False or default in (None, ()) else f"`{default}`"
                text = each.help + " Repeatable." * each.repeatable
                metavar = each.metavar
                if "|" in metavar:
                    text, metavar = f"{text} One of {metavar.replace('|', ', ')}.", "NAME"
                yield _row(f"`{f'{flag(name)} {metavar}'.strip()}`", text, shown)


def _is_shared(parameter: Any) -> bool:
    declared = DECLARED.get(parameter.name)
    return declared is not None and (parameter.help or "").startswith(declared.help)


def call_of(function: Any) -> str:
    """A signature without annotations or `self`."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for name, each in signature.parameters.items()
        if name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def _spelt(annotation: Any) -> str:
    annotation = getattr(annotation, "__forward_arg__", annotation)
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    # Versions of Python differ in how they print a union.
    text = re.sub(r"^(?:typing\.)?Optional\[(.*)\]$", r"\1 | None", text)
    return re.sub(r"\b(spanwise|typing|collections)(\.[a-z_]+)*\.", "", text)


def typed_call(name: str, function: Any, widest: int = sys.maxsize) -> str:
    """A signature with its annotations, on several lines if it is wider than `widest`."""
    signature = inspect.signature(function)
    parts: list[str] = []
    for each in signature.parameters.values():
        if each.name in ("self", "cls"):
            continue
        if each.kind is each.KEYWORD_ONLY and not any(part[0] == "*" for part in parts):
            parts.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        kind = "" if each.annotation is each.empty else f": {_spelt(each.annotation)}"
        default = "" if each.default is each.empty else f" = {each.default!r}"
        parts.append(f"{stars}{each.name}{kind}{default}")
    returns = signature.return_annotation
    is_plain = returns is signature.empty or inspect.isclass(function)
    end = ")" if is_plain else f") -> {_spelt(returns)}"
    line = f"{name}({', '.join(parts)}{end}"
    if len(line) <= widest:
        return line
    return "\n".join([f"{name}(", *(f"    {part}," for part in parts), end])


def _code(name: str, function: Any) -> str:
    return f"```python\n{typed_call(f'spanwise.{name}', function, WIDEST_CALL)}\n```\n"


def attribute_type(owner: type, name: str, member: Any) -> str | None:
    """From the property, the class, the assignment, or the constructor's argument of that name."""
    if getter := getattr(member, "fget", None) or getattr(member, "func", None):
        return _spelt(getter.__annotations__["return"])
    for base in owner.__mro__:
        if not base.__module__.startswith("spanwise"):
            continue
        if declared := inspect.get_annotations(base).get(name):
            return _spelt(declared)
        source = inspect.getsource(base)
        if assigned := re.search(rf"\bself\.{name}: ([^=\n]+) = ", source):
            # A `Message` is a string, and its parts are not public.
            return "str" if assigned[1] == "Message" else assigned[1]
        if re.search(rf"\bself\.{name} = {name}\n", source):
            return _spelt(base.__init__.__annotations__[name])
        if isinstance(default := vars(base).get(name), (bool, str)):
            return type(default).__name__
    return None


def _fields(owner: type) -> list[str]:
    names = (
        [each.name for each in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
    )
    names += [*getattr(owner, "_fields", ()), *getattr(owner, "_public", ())]
    for base in owner.__mro__:
        if base.__module__.startswith("spanwise"):
            assigned = r"\bself\.([a-z]\w*)(?=(?::[^=\n]+|(?:, self\.\w+)+)? = )"
            names += re.findall(assigned, inspect.getsource(base))
    return names


def members_of(owner: type) -> dict[str, Any]:
    """The public attributes and methods, with None for a plain attribute."""
    members: dict[str, Any] = dict.fromkeys(_fields(owner))
    for base in owner.__mro__:
        if base.__module__.startswith("spanwise"):
            for name, value in vars(base).items():
                if inspect.isfunction(value) or isinstance(value, (property, cached_property)):
                    members[name] = members.get(name) or value
    public = getattr(owner, "_public", members)
    return {name: value for name, value in members.items() if name in public and name[0] != "_"}


def is_built_by_users(owner: type) -> bool:
    return owner.__name__ in ("Evaluator", "Span", "Validator", "Format", "CorpusBuilder")


def python_reference() -> Iterator[str]:
    from spanwise.integrations import spark

    yield f"""# Python reference

{HEADER}

The names on this page, and those of [`spanwise.compat`](switching.md), are the public interface;
the rest of the package may change. `**options` are the [shared options](commands.md#shared-options)
that the function's command has. They are typed, so an editor lists them and a type checker rejects
a wrong name or choice. A switch takes `True` or `False`, and refuses a string.

Bad input raises `InputError`, a `ValueError`. An option that does not exist or does not apply
raises `OptionError`, which is both an `InputError` and a `TypeError`. The library never prints,
changes its arguments, or touches the network unless asked to load a model.

Gold or predictions typed `Any` are a path, or a [Python object](json-formats.md#python-objects)
that spanwise reads. `PathLike` is a string or a path. `Ints`, `Floats` and `Bools` are NumPy
arrays, and an `Interval` is a pair of a low and a high end.

## Functions"""
    named = {name: getattr(spanwise, name) for name in sorted(spanwise.__all__)}
    functions = {name: each for name, each in named.items() if inspect.isfunction(each)}
    for each in (spark.evaluate, spark.evaluate_pii):
        functions[f"integrations.spark.{each.__name__}"] = each
    for name, function in functions.items():
        yield f"\n### {name}\n\n{_code(name, function)}"
        yield inspect.getdoc(function) or ""
    yield """
## Results and other classes

The result of `evaluate`, `compare` and the like also has the members of [`Result`](#result)."""
    from spanwise.run.result import Result

    common = members_of(Result)
    for name, owner in named.items():
        if not inspect.isclass(owner):
            continue
        if is_typeddict(owner):
            yield f"\n### {name}\n\n{inspect.getdoc(owner)} It is a `TypedDict`."
            continue
        yield f"\n### {name}\n"
        if is_built_by_users(owner):
            yield _code(name, owner)
        yield f"{inspect.getdoc(owner)}\n"
        members = members_of(owner)
        if issubclass(owner, Result) and owner is not Result:
            members = {k: v for k, v in members.items() if common.get(k, ...) is not v}
        parent = owner.__mro__[1]
        if parent is not Result and named.get(parent.__name__) is parent:
            yield f"It has the members of [`{parent.__name__}`](#{parent.__name__.lower()}).\n"
            inherited = members_of(parent)
            members = {k: v for k, v in members.items() if inherited.get(k, ...) is not v}
        described = {key: value for key, value in members.items() if value and value.__doc__}
        rest = [_mention(owner, *each) for each in members.items() if each[0] not in described]
        yield from (f"- {each}" for each in rest)
        for key, value in described.items():
            yield f"- {_mention(owner, key, value)}: {' '.join(value.__doc__.split())}"

    yield "\n## Types of the options\n"
    keywords: dict[str, Any] = {}
    for owner in filter(is_typeddict, named.values()):
        keywords = {**owner.__annotations__, **keywords}
    for name in sorted({*SHARED_OPTIONS, *READ_OPTIONS} & set(keywords)):
        yield f"- `{name}: {_spelt(keywords[name])}`"


def _mention(owner: type, name: str, member: Any) -> str:
    if inspect.isfunction(member):
        return f"`{typed_call(name, member)}`"
    kind = attribute_type(owner, name, member)
    if kind is None:
        raise SystemExit(f"{owner.__name__}.{name} is public, so it needs a type annotation")
    return f"`{name}: {kind}`"


def pages() -> dict[Path, str]:
    writers = {"commands.md": command_reference, "python.md": python_reference}
    texts = {name: re.sub(r"\n{3,}", "\n\n", "\n".join(write())) for name, write in writers.items()}
    return {DOCS / name: text.rstrip() + "\n" for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
