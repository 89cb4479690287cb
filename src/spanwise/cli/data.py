"""`spanwise check`, `convert`, `predict` and `conlleval`."""

from __future__ import annotations

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import IO, Any

import click

import spanwise
from spanwise.cli.commands import (
    OUTPUT,
    TO_FILE,
    argument,
    command,
    flag,
    output_flag,
    verdicts_flag,
)
from spanwise.cli.output import FORMATS, print_data, show, tell, tell_notices
from spanwise.cli.process import CHECK_FAILED
from spanwise.cli.score import MODEL_FLAGS, MODEL_HELP
from spanwise.core.exceptions import InputError
from spanwise.core.options import READING, Options
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.formats.plain_text import load_documents
from spanwise.formats.writers.targets import TARGETS, target_named
from spanwise.measures.check.problems import KINDS
from spanwise.measures.convert.perturb import PERTURBATIONS

_ANY_INPUT = "A file, a folder, or - for standard input."
_WRITING = "Writing"
_CHUNK_BYTES = 1 << 20


@command(
    argument("file", "FILE", _ANY_INPUT),
    argument("pred", "[PRED]", "Predictions, to check as well and against FILE.", required=False),
    flag(
        "--ignore", "A,B", f"Pass over these kinds of problem: {', '.join(KINDS)}.", multiple=True
    ),
    flag("--limit", "N", "Print only the first N problems of each kind.", type=int),
    TO_FILE,
    options=OPTIONS_OF["check"],
)
def check(
    file: str, output: str | None, output_format: str, options: dict[str, Any], **flags: Any
) -> None:
    """Show what a file holds, and list its problems. Exits with 1 if there are any.

    Example: spanwise check gold.conll pred.conll --ignore inconsistent_label
    """
    report = spanwise.check(file, **flags, **options)
    show(report, output_format, output)
    if not report.ok:
        sys.exit(CHECK_FAILED)


@command(
    argument("source", "IN", _ANY_INPUT),
    argument(
        "target",
        "OUT",
        "A name ending in .conll, .csv, .conllu, .jsonl, .json, .parquet or .spacy; a "
        "folder for brat; or - for standard output.",
        reads=False,
    ),
    flag(
        "--to",
        "NAME",
        f"The format to write, whatever OUT is called: {', '.join(TARGETS)}.",
        _WRITING,
    ),
    flag("--scheme", "NAME", "The tag scheme to write. Default: IOB2.", _WRITING),
    flag("--levels", None, "Write nested spans as further tag columns.", _WRITING),
    flag("--lossy", None, "Write what the format can hold, and count what is lost.", _WRITING),
    verdicts_flag("Correct the spans by the verdicts of a review.", _WRITING),
    flag(
        "--perturb",
        "A,B",
        f"Roughen the text, by --seed: {', '.join(sorted(PERTURBATIONS))}.",
        _WRITING,
        multiple=True,
    ),
    flag(
        "--output-format shown_as",
        "NAME",
        f"How to print the summary: {', '.join(FORMATS)}. Any other name counts as --to.",
        OUTPUT,
    ),
    flag("--json as_json", None, "Short for --output-format json.", OUTPUT),
    flag("--input-scheme", "NAME", "The tag scheme of IN, instead of detecting it.", READING),
    flag(
        "--side",
        "NAME",
        "Which side to take from an export: gold or pred. Default: gold.",
        READING,
        default="gold",
    ),
    # It reads one input, so it has no flags for one side.
    options={name for name in OPTIONS_OF["convert"] if not name.startswith(("gold_", "pred_"))},
    formats=(),
)
def convert(
    target: str,
    to: str | None,
    shown_as: str | None,
    as_json: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Write a file in another format or tag scheme, without losing a span.

    Example: spanwise convert gold.jsonl gold.conll --scheme BILOU --nested outermost
    """
    shown_as = (shown_as or ("json" if as_json else "text")).lower()
    if shown_as not in FORMATS:
        if to is not None:
            raise InputError(f"--to contradicts --output-format {shown_as}", "Give one of them.")
        to, shown_as = shown_as, "json" if as_json else "text"
    write = partial(spanwise.convert, to=to, **flags, **options)
    if target != "-":
        show(write(target=target), shown_as)
        return
    if shown_as != "text" or to is None or target_named(to) == "brat":
        raise InputError(
            "standard output takes one file of a stated format, and nothing else",
            "Name a format other than brat with --to, and leave out --json.",
        )
    import tempfile

    with tempfile.TemporaryDirectory(prefix="spanwise-") as scratch:
        result = write(target=Path(scratch, "converted"))
        with open(result.path, "rb") as written:
            while chunk := written.read(_CHUNK_BYTES):
                print_data(chunk)
    tell_notices(result)


@command(
    argument("model", "MODEL", MODEL_HELP),
    argument("gold", "GOLD", "Gold, or plain text: a document a line, or a folder of them."),
    output_flag("The JSONL file to write.", required=True),
    *MODEL_FLAGS,
    options=OPTIONS_OF["predict"] - {"mask", "no_text"},  # What it writes holds the text.
)
def predict(
    gold: str, output: str, output_format: str, options: dict[str, Any], **flags: Any
) -> None:
    """Run a model over gold or plain text, and write its entities with their confidences.

    Example: spanwise predict dslim/bert-base-NER gold.conll -o pred.jsonl
    """
    from spanwise.training.prediction import Prediction

    checked = Options.of(**options)
    reference = load_documents(gold, checked.gold)
    pred = spanwise.predict(gold=reference, output=output, **flags, **options)
    show(Prediction(reference, pred, output, checked), output_format)


@command(
    argument(
        "file",
        "[FILE]",
        "Lines that end in a gold and a predicted tag. Default: standard input.",
        reads=False,
        type=click.File("rb"),
        default="-",
    ),
    flag(
        "-d --delimiter",
        "PATTERN",
        "What separates fields: a character or a regular expression. Default: a space.",
        default=" ",
    ),
    flag("-r --raw", None, "Labels have no prefix; each token is one phrase."),
    flag("-o --outside", "TAG", "The tag that means no phrase. Default: O.", default="O"),
    flag("-l --latex", None, "Print LaTeX table rows."),
    formats=(),
)
def conlleval(file: IO[bytes], delimiter: str, raw: bool, outside: str, latex: bool) -> None:
    """Print what conlleval.pl prints.

    Example: spanwise conlleval < output.txt
    """
    from spanwise.compat.conlleval import report

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        printed = report(file, delimiter, raw, outside, latex)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell(f"warning: {message}")
    print_data(printed)
