"""The commands that check gold: `agree`, `audit` and `review`."""

from __future__ import annotations

import os
from typing import Any

import spanwise
from spanwise.cli import flags
from spanwise.cli.commands import command
from spanwise.cli.flags import LIMIT, OUTPUT, TO_FILE, Argument, Flag
from spanwise.cli.output import Output
from spanwise.core.exceptions import InputError
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.run.named_inputs import named_paths

_ITEMS = "Items"


@command(
    Argument(
        "annotators",
        "A B [C ...]",
        "Each annotator's file or folder, or NAME=FILE. Or one export that names its "
        "annotators, or one folder with a subfolder for each.",
        nargs=-1,
        required=True,
    ),
    Flag("--pred", "FILE", "A model's predictions, to score against each annotator.", reads=True),
    Flag("--majority", "FILE", "Write the majority vote here, in the format of the file's name."),
    flags.verdicts_flag("Let these verdicts of a review settle disagreements in the majority."),
    LIMIT,
    TO_FILE,
    options=OPTIONS_OF["agree"],
)
def agree(out: Output, annotators: tuple[str, ...], **keywords: Any) -> None:
    """Measure how far annotators agree, and show where they do not.

    Example: spanwise agree ana.jsonl ben.jsonl cy.jsonl --pred model.jsonl
    """
    majority = keywords.get("majority")
    if majority and out.path and os.path.realpath(majority) == os.path.realpath(out.path):
        raise InputError("--majority and --output name the same file", "Give each its own.")
    if "verdicts" in keywords and not majority:
        raise InputError("--verdicts change only the majority", "Add --majority FILE.")
    given = named_paths(annotators) if len(annotators) > 1 else annotators[0]
    result = spanwise.agree(given, **keywords)
    if majority is not None:
        out.tell(f"Wrote {majority}")
    out.show(result)


@command(
    flags.GOLD,
    Argument(
        "systems",
        "[A B ...]",
        "Systems' predictions, or NAME=FILE. With none, gold's inconsistencies are ranked.",
        nargs=-1,
    ),
    Flag("--train", "FILE", "Also weigh how this training data labels each string.", reads=True),
    Flag("--top", "N", "Show the scores with the top N accepted. Default: all over 0.5.", type=int),
    LIMIT,
    *flags.model_flags("One more system."),
    TO_FILE,
    options={*OPTIONS_OF["audit"], "tag_names"},
)
def audit(out: Output, gold: str, systems: tuple[str, ...] = (), **keywords: Any) -> None:
    """Rank the places where gold is probably wrong, with a correction for each.

    Example: spanwise audit gold.conll baseline.conll improved.conll --train train.conll
    """
    reference, predicted = flags.run_model(gold, keywords)
    out.show(spanwise.audit(reference, named_paths(systems) | predicted, **keywords))


@command(
    Argument(
        "gold",
        "GOLD",
        "The reference labels. Or predictions alone, to judge their precision. Or the first "
        "annotator.",
    ),
    Argument(
        "others",
        "[PRED ...]",
        "One system's predictions; for --suspects any number; or the other annotators.",
        nargs=-1,
    ),
    Flag("--sample", "N", "Draw N pairs at random. Default: 300.", _ITEMS, type=int),
    Flag("--suspects", "N", "Take the top N suspects of audit instead.", _ITEMS, type=int),
    Flag("--disagreements", None, "Take the disagreements of agree instead.", _ITEMS),
    Flag("--train", "FILE", "Training data, as evidence for the suspects.", _ITEMS, reads=True),
    flags.verdicts_flag("Continue a review from these verdicts.", _ITEMS),
    *flags.model_flags("For --suspects:"),
    flags.output_flag("A page or a CSV file. Default: review.html.", default="review.html"),
    Flag("--to", "NAME", "Write html, csv, json or label-studio, whatever the name.", OUTPUT),
    Flag("--reveal", None, "Show which side each version comes from, and the evidence.", OUTPUT),
    options=OPTIONS_OF["review"],
)
def review(out: Output, gold: str, output: str, to: str | None = None, **keywords: Any) -> None:
    """Draw items for a person to judge, as a page or a spreadsheet.

    Example: spanwise review gold.conll pred.conll --sample 300 -o review.html
    """
    from spanwise.measures.review.reviewing import form_for

    if "model" in keywords and "suspects" not in keywords:
        raise InputError(
            "verdicts on a sample need the predictions again later",
            "Write them to a file with spanwise predict, and give that.",
        )
    if output == "review.html" and to is not None and to.lower() != "html":
        output = "review.csv" if to.lower() == "csv" else "review.json"
    form, others = form_for(output, to), keywords.pop("others", ())
    if output == "-" and out.format != "text":
        raise InputError("standard output takes the items, and nothing else", "Leave out --json.")
    reference, predicted = flags.run_model(gold, keywords)
    inputs: list[Any] = [gold, *others]
    if keywords["disagreements"] and others:
        inputs = [named_paths(inputs)]
    elif "suspects" in keywords:
        inputs = [reference, named_paths(others) | predicted]
    if output == "-":
        result = spanwise.review(*inputs, **keywords)
        out.print_data(result._written_as(form, None))
        out.tell_notices(result)
    else:
        out.show(spanwise.review(*inputs, output=output, to=form, **keywords))
