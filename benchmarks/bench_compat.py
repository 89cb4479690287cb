"""The drop-in interfaces beside the scorers that they stand in for."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seqeval import metrics as seqeval
from seqeval.scheme import IOB2

from spanwise.compat.nervaluate import Evaluator
from spanwise.compat.seqeval import metrics

from harness import LABELS, SPANWISE, Row, best_time, column_file, faster, run_command, tag_lists

STRICT = {"mode": "strict", "scheme": IOB2}


def _against_seqeval(
    name: str, size: str, sides: tuple, target: float | None, repeats: int, **options: object
) -> Row:
    ours, theirs = (
        partial(getattr(module, name), *sides, zero_division=0, **options)
        for module in (metrics, seqeval)
    )
    case = f"Drop-in {'strict ' * bool(options)}`{name}`, {size}"
    return faster(case, best_time(ours, 5 * repeats), "seqeval", best_time(theirs, repeats), target)


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    tokens = int(10**6 * scale)
    sides, size = tag_lists(tokens), f"{tokens:,} tokens"
    yield _against_seqeval("classification_report", size, sides, 60, 2)
    yield _against_seqeval("f1_score", size, sides, 15, 2)
    yield _against_seqeval("f1_score", size, sides, None, 1, **STRICT)
    batch = tuple(side[:32] for side in sides)
    for name in ("classification_report", "f1_score"):
        yield _against_seqeval(name, "32 sentences", batch, 1, 5)

    if sys.version_info >= (3, 11):
        import nervaluate

        ours = best_time(lambda: Evaluator(*sides, LABELS).evaluate(), 3)
        theirs = best_time(lambda: nervaluate.Evaluator(*sides, LABELS).evaluate(), 1)
        yield faster(f"Drop-in nervaluate `Evaluator`, {size}", ours, "nervaluate", theirs, None)

    path = column_file(scratch, tokens)
    theirs, _ = run_command([sys.executable, "-m", "conlleval", path], 1)
    ours, _ = run_command([*SPANWISE, "conlleval", path])
    yield faster(f"`spanwise conlleval`, {size}", ours, "conlleval from PyPI", theirs, None)
    seconds, peak = run_command([*SPANWISE, "conlleval", column_file(scratch, 10 * tokens)])
    case = f"`spanwise conlleval`, {10 * tokens:,} tokens"
    yield Row(
        case, f"{seconds:.2f} s, {peak:.0f} MB", f"{10 * tokens / seconds:,.0f} tokens a second"
    )
