"""`spanwise threshold` and `spanwise pii`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import spanwise
from spanwise.cli.commands import (
    BY,
    GOLD,
    JUNIT,
    PRED,
    SCALE_FLAGS,
    SLICES,
    SPARK,
    TO_FILE,
    argument,
    command,
    cores,
    flag,
    output_flag,
)
from spanwise.cli.output import conclude, fail_on, implied_format, show, tell
from spanwise.core.exceptions import InputError
from spanwise.core.options import PRIVACY
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.measures.pii.rule_comparison import PRINTED

_AIM = "What to choose for (by default, the best F1 or --beta)"


@command(
    GOLD,
    PRED,
    flag(
        "--recall",
        "RATIO",
        "The recall that each label's lower bound must reach.",
        _AIM,
        type=float,
    ),
    flag(
        "--coverage",
        None,
        "Apply --recall to coverage by any label, instead of strict recall.",
        _AIM,
    ),
    flag("--no-bound", None, "Reach --recall on this sample, with no margin for new data.", _AIM),
    flag("--miss-cost", "COST", "The cost of a missed entity. Default: 1.", _AIM, type=float),
    flag(
        "--false-alarm-cost",
        "COST",
        "The cost of a wrong prediction. Default: 1.",
        _AIM,
        type=float,
    ),
    *SCALE_FLAGS,
    output_flag(
        "Write the thresholds to this file, which --threshold takes, or the curves to NAME.svg."
    ),
    options=OPTIONS_OF["choose_thresholds"],
)
def threshold(
    no_bound: bool, output: str | None, output_format: str, options: dict[str, Any], **flags: Any
) -> None:
    """Choose a score threshold for each label. Exits with 1 if a target is out of reach.

    Example: spanwise threshold gold.jsonl pred.jsonl --recall 0.95 -o thresholds.json
    """
    flags["jobs"] = flags["jobs"] or cores()
    choice = spanwise.choose_thresholds(bound=not no_bound, **flags, **options)
    if output is not None:
        (choice.to_svg if implied_format("text", output) == "svg" else choice.save)(output)
        tell(f"Wrote {output}")
    show(choice, output_format)
    fail_on(choice.shortfalls)


@command(
    GOLD,
    argument(
        "pred",
        "[PRED ...]",
        "The predictions; of several detectors, each a FILE or NAME=FILE. Leave out if GOLD holds "
        "both sides, or to judge --rules alone.",
        nargs=-1,
    ),
    flag(
        "--redacted",
        "FILE",
        "In place of PRED, the redacted texts: as records, a text a line, or a folder. "
        "Repeat it to compare redactors.",
        reads=True,
        multiple=True,
    ),
    BY,
    flag(
        "--require",
        "CHECK",
        "Exit with 1 unless this holds, as in 'CREDIT_CARD.coverage>=0.99'. Repeatable.",
        SLICES,
        multiple=True,
    ),
    flag(
        "--limit",
        "N",
        f"List the first N. Default: 5, with --details {PRINTED}, and all in JSON.",
        type=int,
    ),
    flag(
        "--mask/--no-mask",
        None,
        "Show the shape of entities only, which is the default.",
        PRIVACY,
        default=True,
    ),
    *SCALE_FLAGS,
    SPARK,
    TO_FILE,
    JUNIT,
    options=OPTIONS_OF["evaluate_pii"],
)
def pii(
    spark: str | None,
    junit: str | None,
    jobs: int | None,
    in_memory: bool,
    output: str | None,
    output_format: str,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Judge a detector of personal data by what would leak after redaction.

    Example: spanwise pii gold.jsonl pred.jsonl --threshold 0.5 --require 'coverage>=0.99'
    """
    from spanwise.run.named_inputs import named_paths

    for name in ("pred", "redacted"):
        paths = named_paths(flags[name])
        flags[name] = (
            {k: Path(x) for k, x in paths.items()}
            if len(paths) > 1
            else next(iter(paths.values()), None)
        )
    if spark and isinstance(flags["pred"], dict):
        raise InputError("--spark takes one detector", "Run each on its own.")
    if spark and in_memory:
        raise InputError("--spark does not go with --in-memory", "Leave one out.")
    if spark:
        from spanwise.integrations.spark import evaluate_pii
        from spanwise.integrations.spark.session import ParquetPath

        if flags.pop("redacted") is not None:
            raise InputError(
                "--spark does not go with --redacted", "Use --jobs on a folder of shards."
            )
        report = evaluate_pii(ParquetPath(spark, flags.pop("gold")), **flags, **options)
    else:
        report = spanwise.evaluate_pii(
            jobs=jobs or cores(), in_memory=in_memory, **flags, **options
        )
    show(report, output_format, output)
    conclude(report, junit)
