"""`spanwise compare` and `spanwise agree`."""

from __future__ import annotations

import os
from typing import Any

import spanwise
from spanwise.cli.commands import (
    BY,
    GOLD,
    JUNIT,
    SCALE_FLAGS,
    TO_FILE,
    argument,
    command,
    cores,
    flag,
    verdicts_flag,
)
from spanwise.cli.output import conclude, implied_format, show, tell
from spanwise.core.exceptions import InputError
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.run.named_inputs import named_paths


@command(
    GOLD,
    argument(
        "systems",
        "A B [C ...]",
        "Each system's predictions. Write NAME=FILE or NAME=GLOB to choose what one is called.",
        nargs=-1,
        required=True,
    ),
    BY,
    flag("--runs", None, "Take the files that have one NAME= as training runs of one system."),
    flag(
        "--require",
        "CHECK",
        "Exit with 1 unless this holds of every system after the first, which is the baseline: "
        "'*.f1.change>=-0.02'. Repeatable.",
        multiple=True,
    ),
    flag(
        "--fail-on-regression",
        None,
        "Exit with status 1 if a system is significantly below the first one named.",
    ),
    flag(
        "--limit",
        "N",
        "Examples of each change. Default: with --details 3; in HTML as many as fit; in JSON all.",
        type=int,
    ),
    TO_FILE,
    JUNIT,
    *SCALE_FLAGS,
    options=OPTIONS_OF["evaluate"],
)
def compare(
    systems: tuple[str, ...],
    junit: str | None,
    output: str | None,
    output_format: str,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Rank systems, test whether their differences are real, and show what changed.

    Example: spanwise compare gold.conll baseline.conll improved.conll --fail-on-regression
    """
    from spanwise.measures.compare.systems import Arguments

    flags["jobs"] = flags["jobs"] or cores()
    flags["in_memory"] |= implied_format(output_format, output) == "html"
    result = spanwise.compare(systems=Arguments.parse(systems), **flags, **options)
    show(result, output_format, output)
    if output not in (None, "-") or output_format != "text":
        # The person who reads a build's log should not have to open the result to learn of these.
        for each in result.warnings:
            if each.code in ("label_regression", "repeated_name"):
                tell(f"warning: {each}")
    conclude(result, junit)


@command(
    argument(
        "annotators",
        "A B [C ...]",
        "Each annotator's file or folder, or NAME=FILE. Or one export that names its "
        "annotators, or one folder with a subfolder for each.",
        nargs=-1,
        required=True,
    ),
    flag("--pred", "FILE", "A model's predictions, to score against each annotator.", reads=True),
    flag(
        "--majority", "FILE", "Write the majority vote here, in the format that the name implies."
    ),
    verdicts_flag("Let these verdicts of a review settle disagreements in the majority."),
    flag(
        "--limit",
        "N",
        "Disagreements to show. Default: 2; with --details 5; in HTML as many as fit; in JSON all.",
        type=int,
    ),
    TO_FILE,
    options=OPTIONS_OF["agree"],
)
def agree(
    annotators: tuple[str, ...],
    majority: str | None,
    output: str | None,
    output_format: str,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Measure how far annotators agree, and show where they do not.

    Example: spanwise agree ana.jsonl ben.jsonl cy.jsonl --pred model.jsonl
    """
    if majority and output and os.path.realpath(majority) == os.path.realpath(output):
        raise InputError("--majority and --output name the same file", "Give each its own.")
    if flags["verdicts"] and not majority:
        raise InputError("--verdicts change only the majority", "Add --majority FILE.")
    given = named_paths(annotators) if len(annotators) > 1 else annotators[0]
    result = spanwise.agree(given, majority=majority, **flags, **options)
    if majority is not None:
        tell(f"Wrote {majority}")
    show(result, output_format, output)
