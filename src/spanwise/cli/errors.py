"""`spanwise errors` and `spanwise explain`."""

from __future__ import annotations

from typing import Any

import spanwise
from spanwise.cli.commands import GOLD, PRED, TO_FILE, command, flag
from spanwise.cli.output import FORMATS, implied_format, show, tell_notices
from spanwise.core.exceptions import InputError
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.examples.causes import CAUSES
from spanwise.examples.descriptions import KINDS
from spanwise.examples.error_list import PRINTED
from spanwise.run.runner import fit_in_memory

_CHOOSING = "Choosing errors"


@command(
    GOLD,
    PRED,
    flag(
        "--kind",
        "A,B",
        f"Only these kinds: {', '.join(KINDS)}. With values, ids or attributes: wrong, missed, "
        "invented.",
        _CHOOSING,
        multiple=True,
    ),
    flag(
        "--cause",
        "A,B",
        f"Only errors from: {', '.join(CAUSES)}. In the kb mode: mention, entry, nil.",
        _CHOOSING,
        multiple=True,
    ),
    flag(
        "--show-label",
        "A,B",
        "Only errors with these labels on either side. All labels are still paired.",
        _CHOOSING,
        multiple=True,
    ),
    flag(
        "--limit",
        "N",
        f"List the first N. Default: a few; with --details {PRINTED}; in JSON and CSV all.",
        _CHOOSING,
        type=int,
    ),
    flag(
        "--document",
        "ID",
        "Show this document's tokens and tags instead: its id, or its index from 0.",
        _CHOOSING,
    ),
    TO_FILE,
    options=OPTIONS_OF["errors"],
    formats=(*FORMATS, "csv"),
)
def errors(
    gold: str,
    pred: str | None,
    kind: tuple[str, ...],
    cause: tuple[str, ...],
    show_label: tuple[str, ...],
    limit: int | None,
    document: str | None,
    output: str | None,
    output_format: str,
    options: dict[str, Any],
) -> None:
    """List the errors in their context, and rank what to fix first.

    Example: spanwise errors gold.conll pred.conll --kind boundary --show-label PER
    """
    is_csv = implied_format(output_format, output) == "csv"
    lists_errors = kind or cause or show_label or limit is not None or is_csv
    if document is not None and lists_errors:
        raise InputError(
            "--document shows a table of tokens, not a list of errors",
            "Leave out --kind, --cause, --show-label, --limit and CSV output.",
        )
    # The errors need the whole alignment, so streaming first would read the files twice.
    report = spanwise.evaluate(gold, pred, in_memory=fit_in_memory(gold, pred), **options)
    if document is not None:
        show(report.token_table(document), output_format, output)
        return
    found = report.errors(kind or None, show_label or None, cause or None, next(iter(report.modes)))
    show(found if limit is None else found.limit(limit), output_format, output)
    if is_csv:
        tell_notices(found)


@command(GOLD, PRED, TO_FILE, options=OPTIONS_OF["errors"] - {"details"})
def explain(output: str | None, output_format: str, options: dict[str, Any], **flags: Any) -> None:
    """Show why another scorer gives another number: this data's F1 under each convention.

    Example: spanwise explain gold.conll pred.conll
    """
    show(spanwise.explain(**flags, **options), output_format, output)
