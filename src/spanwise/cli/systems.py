"""The commands that choose among systems and their settings: `compare`, `threshold` and `pii`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import spanwise
from spanwise.cli import flags
from spanwise.cli.commands import command
from spanwise.cli.flags import BY, GOLD, IN_MEMORY, JOBS, JUNIT, LIMIT, TO_FILE, Argument, Flag
from spanwise.cli.output import Output, implied_format
from spanwise.core.options import PRIVACY
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.run.named_inputs import named_paths

_AIM = "What to choose for (by default, the best F1 or --beta)"


@command(
    GOLD,
    Argument(
        "systems",
        "A B [C ...]",
        "Each system's predictions. Write NAME=FILE or NAME=GLOB to choose what one is called.",
        nargs=-1,
        required=True,
    ),
    BY,
    Flag("--runs", None, "Take the files that have one NAME= as training runs of one system."),
    flags.require_flag(
        " of every system after the first, which is the baseline: '*.f1.change>=-0.02'."
    ),
    Flag("--fail-on-regression", None, "Exit with 1 if a system is significantly below the first."),
    LIMIT,
    TO_FILE,
    JUNIT,
    JOBS,
    IN_MEMORY,
    options=OPTIONS_OF["compare"],
)
def compare(out: Output, systems: tuple[str, ...], **keywords: Any) -> None:
    """Rank systems, test whether their differences are real, and show what changed.

    Example: spanwise compare gold.conll baseline.conll improved.conll --fail-on-regression
    """
    from spanwise.measures.compare.systems import Arguments

    keywords["in_memory"] |= out.format == "html"
    result = spanwise.compare(systems=Arguments.parse(systems), **keywords)
    out.show(result)
    if out.path is not None or out.format != "text":
        # The person who reads a build's log should not have to open the result to learn of these.
        for each in result.warnings:
            if each.code in ("label_regression", "repeated_name"):
                out.tell(f"warning: {each}")
    out.record_checks(result)


@command(
    GOLD,
    flags.PRED,
    Flag("--recall", "RATIO", "The recall that each label's bound must reach.", _AIM, type=float),
    Flag("--coverage", None, "Apply --recall to coverage by any label, not strict recall.", _AIM),
    Flag("--no-bound", None, "Reach --recall on this sample, with no margin for new data.", _AIM),
    Flag("--miss-cost", "COST", "The cost of a missed entity. Default: 1.", _AIM, type=float),
    Flag("--false-alarm-cost", "COST", "The cost of a false alarm. Default: 1.", _AIM, type=float),
    JOBS,
    IN_MEMORY,
    flags.output_flag(
        "Write the thresholds to this file, which --threshold takes, or the curves to NAME.svg."
    ),
    options=OPTIONS_OF["choose_thresholds"],
)
def threshold(out: Output, no_bound: bool, output: str | None = None, **keywords: Any) -> None:
    """Choose a score threshold for each label. Exits with 1 if a target is out of reach.

    Example: spanwise threshold gold.jsonl pred.jsonl --recall 0.95 -o thresholds.json
    """
    choice = spanwise.choose_thresholds(bound=not no_bound, **keywords)
    if output is not None:
        write = choice.to_svg if implied_format(output) == "svg" else choice.save
        write(output)
        out.tell(f"Wrote {output}")
    out.show(choice)
    out.failures += choice.shortfalls


@command(
    GOLD,
    Argument(
        "pred",
        "[PRED ...]",
        "The predictions; of several detectors, each a FILE or NAME=FILE. Leave out if GOLD holds "
        "both sides, or to judge --rules alone.",
        nargs=-1,
    ),
    Flag(
        "--redacted",
        "FILE",
        "In place of PRED, a redactor's texts: as records, a text a line, or a folder.",
        reads=True,
        multiple=True,
    ),
    BY,
    flags.require_flag(", as in 'CREDIT_CARD.coverage>=0.99'."),
    LIMIT,
    Flag(
        "--mask/--no-mask", None, "Show only entities' shapes, the default.", PRIVACY, default=True
    ),
    JOBS,
    IN_MEMORY,
    flags.SPARK,
    TO_FILE,
    JUNIT,
    options=OPTIONS_OF["evaluate_pii"],
)
def pii(out: Output, spark: str | None = None, **keywords: Any) -> None:
    """Judge a detector of personal data by what would leak after redaction.

    Example: spanwise pii gold.jsonl pred.jsonl --threshold 0.5 --require 'coverage>=0.99'
    """
    for key in {"pred", "redacted"} & set(keywords):
        paths = named_paths(keywords[key])
        several = {name: Path(path) for name, path in paths.items()}
        keywords[key] = several if len(paths) > 1 else next(iter(paths.values()))
    if spark:
        report = flags.run_on_spark("evaluate_pii", spark, **keywords)
    else:
        report = spanwise.evaluate_pii(**keywords)
    out.show(report)
    out.record_checks(report)
