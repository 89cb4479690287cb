"""`spanwise audit`."""

from __future__ import annotations

from typing import Any

import spanwise
from spanwise.cli.commands import GOLD, TO_FILE, argument, command, flag
from spanwise.cli.output import show
from spanwise.cli.score import MODEL_FLAGS, MODEL_HELP, run_model
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.run.named_inputs import named_paths


@command(
    GOLD,
    argument(
        "systems",
        "[A B ...]",
        "Systems' predictions, or NAME=FILE. With none, gold's inconsistencies are ranked.",
        nargs=-1,
    ),
    flag("--train", "FILE", "Also weigh how this training data labels each string.", reads=True),
    flag(
        "--top",
        "N",
        "Show the scores if the top N are accepted. Default: those that score over 0.5.",
        type=int,
    ),
    flag(
        "--limit",
        "N",
        "Suspects to show. Default: 6; with --details 20; in HTML 200; in JSON all.",
        type=int,
    ),
    flag("--model", "MODEL", f"One more system. {MODEL_HELP}", "Running a model", reads=True),
    *MODEL_FLAGS,
    TO_FILE,
    options={*OPTIONS_OF["audit"], "tag_names"},
)
def audit(
    gold: str,
    systems: tuple[str, ...],
    model: str | None,
    output: str | None,
    output_format: str,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Rank the places where gold is probably wrong, with a correction for each.

    Example: spanwise audit gold.conll baseline.conll improved.conll --train train.conll
    """
    reference, predicted = run_model(model, gold, flags, options)
    named = named_paths(systems) | ({} if model is None else {model: predicted})
    show(spanwise.audit(reference, named, **flags, **options), output_format, output)
