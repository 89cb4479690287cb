"""How arguments and flags are declared, and those that several commands have."""

from __future__ import annotations

import os
from typing import Any

import click

import spanwise
from spanwise.core import options as shared
from spanwise.core.exceptions import InputError
from spanwise.core.options.functions import only

ARGUMENTS, OUTPUT, SLICES = "Arguments", "Output", "Slices and checks"
_OWN, _SCALE, _MODEL = "More options", "Scale", "Running a model"
_DEFAULTS = shared.Options()


class Argument(click.Argument):
    """A positional argument. What it names is protected from the run's outputs, if it `reads`."""

    group = ARGUMENTS

    def __init__(self, name: str, metavar: str, help: str, reads: bool = True, **more: Any) -> None:
        super().__init__([name], metavar=metavar, **more)
        self.help, self.reads = help, reads


class Flag(click.Option):
    """A flag such as "--limit" or "--output -o". With no `metavar` it is a switch.

    `group` is its heading under --help-all, and `reads` is as for an `Argument`.
    """

    def __init__(
        self, names: str, metavar: str | None, help: str, group: str = _OWN, **more: Any
    ) -> None:
        self.group, self.reads = group, more.pop("reads", False)
        help += " Repeatable." if more.get("multiple") else ""
        more = more if metavar else {"is_flag": True, "default": False, **more}
        super().__init__(names.split(), metavar=metavar, help=help, **more)


def shared_flag(name: str, is_sided: bool) -> Flag:
    """The flag of a shared option. `is_sided` says that the command has it for each side too."""
    declared, default = shared.DECLARED[name], getattr(_DEFAULTS, name, None)
    text, metavar, group = declared.help, declared.metavar, declared.group
    if "|" in metavar:  # A long list of choices would squeeze the help into a narrow column.
        text, metavar = f"{text} One of {metavar.replace('|', ', ')}.", "NAME"
    if metavar and default not in (None, ()):
        text += f" Default: {default}."
    if is_sided and group == shared.READING:
        group += " (for one side alone: --gold-NAME, --pred-NAME)"
    is_hidden = name not in shared.SHARED_OPTIONS and name not in shared.READ_OPTIONS
    settings = {"multiple": declared.repeatable, "default": None, "hidden": is_hidden}
    return Flag(shared.flag(name), metavar or None, text, group, **settings)


def output_flag(help: str, **more: Any) -> Flag:
    return Flag("--output -o", "FILE", help, OUTPUT, **more)


def verdicts_flag(help: str, group: str = _OWN) -> Flag:
    return Flag("--verdicts", "FILE", help, group, reads=True, multiple=True)


def require_flag(holds: str) -> Flag:
    """The flag --require. `holds` ends its help, with examples that suit the command."""
    return Flag(
        "--require", "CHECK", f"Exit with 1 unless this holds{holds}", SLICES, multiple=True
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


GOLD = Argument("gold", "GOLD", "The reference labels: a file, a folder, or - for standard input.")
PRED = Argument(
    "pred", "[PRED]", "The predictions. Leave out if GOLD holds both sides.", required=False
)
TO_FILE = output_flag(
    "Write the result here. A name such as x.html, x.md or x.json implies the format."
)
JSON = Flag("--json as_json", None, "Short for --output-format json.", OUTPUT)
JUNIT = Flag("--junit", "FILE", "Also write the checks here, as JUnit XML.", OUTPUT)
LIMIT = Flag(
    "--limit", "N", "List the first N. Default: a few, more with --details, all in JSON.", type=int
)
BY = Flag(
    "--by",
    "FIELD",
    "Slice by meta.FIELD, span.KEY, file, entity_length, document_length, casing, "
    "nesting_depth or MODULE:FUNCTION.",
    SLICES,
    multiple=True,
)
JOBS = Flag(
    "--jobs",
    "N",
    "Processes for a folder of shards. Default: one for each core.",
    _SCALE,
    type=click.IntRange(1),
    default=_cores,
)
IN_MEMORY = Flag("--in-memory", None, "Read the files whole, however large.", _SCALE)
SPARK = Flag("--spark", "MASTER", "Score Parquet paths on this Spark master.", _SCALE)

MODEL_HELP = "A Hugging Face token classifier, by hub name or folder, or spacy:NAME."
MODEL_SETTINGS = (
    Flag("--device", "NAME", "Such as cpu, cuda:1 or mps. Default: cuda if there is one.", _MODEL),
    Flag("--decode", "NAME", "argmax (the default), or viterbi for the best legal tags.", _MODEL),
    Flag(
        "--subword", "NAME", "Which pieces tag a word: first (the default), average, max.", _MODEL
    ),
    Flag("--batch-size", "N", "How many texts to run at once. Default: 16.", _MODEL, type=int),
)


def model_flags(purpose: str) -> list[Flag]:
    """--model and its settings, which `run_model` acts on."""
    return [
        Flag("--model", "MODEL", f"{purpose} {MODEL_HELP}", _MODEL, reads=True),
        *MODEL_SETTINGS,
    ]


def run_model(gold: Any, keywords: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Take `model_flags` out of the keywords, and run the model if there is one.

    Returns gold, and the model's predictions under its name.
    """
    names = [str(each.name) for each in MODEL_SETTINGS if each.name in keywords]
    settings, model = {name: keywords.pop(name) for name in names}, keywords.pop("model", None)
    if model is None and names:
        cause = f"{shared.flag(names[0])} applies to a model"
        raise InputError(cause, "Add --model, or leave it out.")
    if model is None:
        return gold, {}
    from spanwise.formats.load import load
    from spanwise.run.display import private_errors

    options = shared.Options.of(**only("evaluate", keywords))
    with private_errors(options):
        gold = load(gold, options.gold)
    return gold, {model: spanwise.predict(model, gold, **settings, **only("predict", keywords))}


def run_on_spark(function: str, master: str, gold: str, jobs: int, **keywords: Any) -> Any:
    """Call the function of this name in `integrations.spark` on Parquet paths."""
    from spanwise.integrations import spark

    of_models = ("model", *(str(each.name) for each in MODEL_SETTINGS))
    for name in ("train", "verdicts", "redacted", "in_memory", *of_models):
        if keywords.pop(name, None):
            raise InputError(f"--spark does not go with {shared.flag(name)}", "Leave one out.")
    if isinstance(keywords.get("pred"), dict):
        raise InputError("--spark takes one detector", "Run each on its own.")
    return getattr(spark, function)(spark.ParquetPath(master, gold), **keywords)
