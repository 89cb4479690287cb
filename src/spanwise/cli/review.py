"""`spanwise review`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import spanwise
from spanwise.cli.commands import OUTPUT, argument, command, flag, output_flag, verdicts_flag
from spanwise.cli.output import print_data, show, tell_notices
from spanwise.cli.score import MODEL_FLAGS, MODEL_HELP, run_model
from spanwise.core.exceptions import InputError
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.measures.review.reviewing import FORMS, SAMPLE, form_for
from spanwise.run.named_inputs import named_paths

_ITEMS = "Items"


@command(
    argument(
        "gold",
        "GOLD",
        "The reference labels. Or predictions alone, to judge their precision. Or the first "
        "annotator.",
    ),
    argument(
        "others",
        "[PRED ...]",
        "One system's predictions; for --suspects any number; or the other annotators.",
        nargs=-1,
    ),
    flag("--sample", "N", f"Draw N pairs at random. Default: {SAMPLE}.", _ITEMS, type=int),
    flag("--suspects", "N", "Take the top N suspects of audit instead.", _ITEMS, type=int),
    flag("--disagreements", None, "Take the disagreements of agree instead.", _ITEMS),
    flag("--train", "FILE", "Training data, as evidence for the suspects.", _ITEMS, reads=True),
    verdicts_flag("Continue a review from these verdicts.", _ITEMS),
    flag("--model", "MODEL", f"For --suspects: {MODEL_HELP}", "Running a model", reads=True),
    *MODEL_FLAGS,
    output_flag("A page or a CSV file. Default: review.html.", default="review.html"),
    flag(
        "--to",
        "NAME",
        f"The format to write, whatever the file is called: {', '.join(FORMS)}.",
        OUTPUT,
    ),
    flag("--reveal", None, "Show which side each version comes from, and the evidence.", OUTPUT),
    options=OPTIONS_OF["review"],
)
def review(
    gold: str,
    others: tuple[str, ...],
    model: str | None,
    output: str,
    to: str | None,
    output_format: str,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Draw items for a person to judge, as a page or a spreadsheet.

    Example: spanwise review gold.conll pred.conll --sample 300 -o review.html
    """
    if model is not None and flags["suspects"] is None:
        raise InputError(
            "verdicts on a sample need the predictions again later",
            "Write them to a file with spanwise predict, and give that.",
        )
    if output == "review.html" and to is not None and to.lower() != "html":
        output = "review.csv" if to.lower() == "csv" else "review.json"
    form = form_for(output, to)
    if output == "-" and output_format != "text":
        raise InputError("standard output takes the items, and nothing else", "Leave out --json.")
    reference, predicted = run_model(model, gold, flags, options)
    inputs: list[Any] = [gold, *others]
    if flags["disagreements"] and others:
        inputs = [named_paths(inputs)]
    elif flags["suspects"] is not None:
        inputs = [reference, named_paths(others) | ({} if model is None else {model: predicted})]
    draw: Callable[..., spanwise.Review] = partial(spanwise.review, **flags, **options)
    if output == "-":
        result = draw(*inputs)
        print_data(result._written_as(form, None))
        tell_notices(result)
    else:
        show(draw(*inputs, output=output, to=form), output_format)
