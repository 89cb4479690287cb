"""What listing errors, trimming and explaining cost beside a plain evaluation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import spanwise

from harness import Row, best_time, column_file


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    tokens = int(1_000_000 * scale)
    path = column_file(scratch, tokens)
    report = spanwise.evaluate(path)
    plain = best_time(lambda: spanwise.evaluate(path), 3)
    trims = "whitespace,punctuation,possessive,article"
    cases: dict[str, Callable[[], object]] = {
        "Score with all four trims": lambda: spanwise.evaluate(path, trim=trims),
        "Print errors, confusion and fixes": lambda: str(report.errors()),
        f"Export {len(report.errors()):,} errors as CSV": lambda: report.errors().to_csv(),
        "Explain": lambda: spanwise.explain(path),
    }
    for case, work in cases.items():
        seconds = best_time(work, 2)
        measured = f"{seconds:.2f} s against {plain:.2f} s for reading and scoring"
        yield Row(f"{case}, {tokens:,} tokens", measured, f"{seconds / plain:.1f}× the time")
