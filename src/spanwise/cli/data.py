"""`spanwise check`, `convert`, `predict` and `conlleval`."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path
from typing import IO, Any

import click

import spanwise
from spanwise.cli import flags
from spanwise.cli.commands import command
from spanwise.cli.flags import OUTPUT, Argument, Flag
from spanwise.cli.output import CHECK_FAILED, FORMATS, Output
from spanwise.core.exceptions import InputError
from spanwise.core.options import READING, Options
from spanwise.core.options.functions import OPTIONS_OF, only
from spanwise.formats.plain_text import load_documents
from spanwise.formats.writers.targets import TARGETS, target_named
from spanwise.measures.check.problems import KINDS
from spanwise.measures.convert.perturb import PERTURBATIONS

_ANY_INPUT = "A file, a folder, or - for standard input."
_WRITING = "Writing"
_CHUNK_BYTES = 1 << 20


@command(
    Argument("file", "FILE", _ANY_INPUT),
    Argument("pred", "[PRED]", "Predictions, to check as well and against FILE.", required=False),
    Flag("--ignore", "A,B", f"Pass over these problems: {', '.join(KINDS)}.", multiple=True),
    Flag("--limit", "N", "Print only the first N problems of each kind.", type=int),
    flags.TO_FILE,
    options=OPTIONS_OF["check"],
)
def check(out: Output, file: str, **keywords: Any) -> None:
    """Show what a file holds, and list its problems. Exits with 1 if there are any.

    Example: spanwise check gold.conll pred.conll --ignore inconsistent_label
    """
    report = spanwise.check(file, **keywords)
    out.show(report)
    if not report.ok:
        sys.exit(CHECK_FAILED)


@command(
    Argument("source", "IN", _ANY_INPUT),
    Argument(
        "target",
        "OUT",
        "A name ending in .conll, .csv, .conllu, .jsonl, .json, .parquet or .spacy; a "
        "folder for brat; or - for standard output.",
        reads=False,
    ),
    Flag("--to", "NAME", f"The format, whatever OUT is called: {', '.join(TARGETS)}.", _WRITING),
    Flag("--scheme", "NAME", "The tag scheme to write. Default: IOB2.", _WRITING),
    Flag("--levels", None, "Write nested spans as further tag columns.", _WRITING),
    Flag("--lossy", None, "Write what the format can hold, and count what is lost.", _WRITING),
    flags.verdicts_flag("Correct the spans by the verdicts of a review.", _WRITING),
    Flag(
        "--perturb",
        "A,B",
        f"Roughen the text, by --seed: {', '.join(sorted(PERTURBATIONS))}.",
        _WRITING,
        multiple=True,
    ),
    Flag(
        "--output-format shown_as",
        "NAME",
        f"How to print the summary: {', '.join(FORMATS)}. Any other name counts as --to.",
        OUTPUT,
    ),
    flags.JSON,
    Flag("--input-scheme", "NAME", "The tag scheme of IN, instead of detecting it.", READING),
    Flag("--side", "NAME", "Which side to take from an export: gold (default) or pred.", READING),
    # It reads one input, so it has no flags for one side.
    options={name for name in OPTIONS_OF["convert"] if not name.startswith(("gold_", "pred_"))},
    formats=(),
)
def convert(out: Output, target: str, as_json: bool, **keywords: Any) -> None:
    """Write a file in another format or tag scheme, without losing a span.

    Example: spanwise convert gold.jsonl gold.conll --scheme BILOU --nested outermost
    """
    named = keywords.pop("shown_as", "json" if as_json else "text").lower()
    if named not in FORMATS:
        if "to" in keywords:
            raise InputError(f"--to contradicts --output-format {named}", "Give one of them.")
        keywords["to"], named = named, "json" if as_json else "text"
    out.format = named
    if target != "-":
        out.show(spanwise.convert(target=target, **keywords))
        return
    if out.format != "text" or "to" not in keywords or target_named(keywords["to"]) == "brat":
        raise InputError(
            "standard output takes one file of a stated format, and nothing else",
            "Name a format other than brat with --to, and leave out --json.",
        )
    import tempfile

    with tempfile.TemporaryDirectory(prefix="spanwise-") as scratch:
        result = spanwise.convert(target=Path(scratch, "converted"), **keywords)
        with open(result.path, "rb") as written:
            while chunk := written.read(_CHUNK_BYTES):
                out.print_data(chunk)
    out.tell_notices(result)


@command(
    Argument("model", "MODEL", flags.MODEL_HELP),
    Argument("gold", "GOLD", "Gold, or plain text: a document a line, or a folder of them."),
    flags.output_flag("The JSONL file to write.", required=True),
    *flags.MODEL_SETTINGS,
    options=OPTIONS_OF["predict"] - {"mask", "no_text"},  # What it writes holds the text.
)
def predict(out: Output, gold: str, output: str, **keywords: Any) -> None:
    """Run a model over gold or plain text, and write its entities with their confidences.

    Example: spanwise predict dslim/bert-base-NER gold.conll -o pred.jsonl
    """
    from spanwise.training.prediction import Prediction

    checked = Options.of(**only("predict", keywords))
    reference = load_documents(gold, checked.gold)
    pred = spanwise.predict(gold=reference, output=output, **keywords)
    out.show(Prediction(reference, pred, output, checked))


@command(
    Argument(
        "file",
        "[FILE]",
        "Lines that end in a gold and a predicted tag. Default: standard input.",
        reads=False,
        type=click.File("rb"),
        default="-",
    ),
    Flag(
        "-d --delimiter",
        "PATTERN",
        "What separates fields: a character or a regular expression. Default: a space.",
        default=" ",
    ),
    Flag("-r --raw", None, "Labels have no prefix; each token is one phrase."),
    Flag("-o --outside", "TAG", "The tag that means no phrase. Default: O.", default="O"),
    Flag("-l --latex", None, "Print LaTeX table rows."),
    formats=(),
)
def conlleval(
    out: Output, file: IO[bytes], delimiter: str, raw: bool, outside: str, latex: bool
) -> None:
    """Print what conlleval.pl prints.

    Example: spanwise conlleval < output.txt
    """
    from spanwise.compat.conlleval import report

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        printed = report(file, delimiter, raw, outside, latex)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        out.tell(f"warning: {message}")
    out.print_data(printed)
