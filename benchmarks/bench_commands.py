"""The commands and modes on span JSONL, against `json.loads` on the files that they read."""

from __future__ import annotations

import contextlib
import io
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from spanwise.cli.app import main

from harness import SPANWISE, Row, in_turns, parsing, run_command
from inputs import labelled_files, linked_files


def _run(*arguments: object) -> None:
    """Run a command in this process, which leaves start-up out."""
    sink = io.StringIO()
    with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            assert not stop.code, sink.getvalue()[:2000]


def _against_parsing(case: str, command: str, paths: list[Path], *flags: object) -> Row:
    """Files among the flags count towards the floor too."""
    inputs = [each for each in (*paths, *flags) if isinstance(each, Path)]
    return in_turns(
        case, partial(_run, command, *paths, *flags), "`json.loads`", parsing(*inputs), 3
    )


def _commands(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(20_000 * scale))
    paths = labelled_files(scratch, documents, 10)
    for command in ("score", "errors", "explain", "threshold", "pii", "check"):
        yield _against_parsing(f"`{command}`, {documents:,} documents", command, paths[:2])
    yield _against_parsing("`errors` as CSV", "errors", paths[:2], "--output-format", "csv")
    for command in ("compare", "agree", "audit"):
        yield _against_parsing(f"`{command}`, three files", command, paths)
    paths = labelled_files(scratch, documents, 10_000)[:2]
    for command in ("score", "threshold"):
        yield _against_parsing(f"`{command}`, 10,000 labels", command, paths)


def _modes(scale: float, scratch: Path) -> Iterator[Row]:
    mentions = max(1_000, int(300_000 * scale))
    paths = linked_files(scratch, mentions)
    for flags in ("--mode set", "--mode kb", "--mode kb_set", "--same state"):
        yield _against_parsing(
            f"`score {flags}`, {mentions:,} spans", "score", paths, *flags.split()
        )


def _pages(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(5_000 * scale))
    *paths, other = labelled_files(scratch, documents, 10)
    output = f"--output={scratch / 'report.html'}"
    yield _against_parsing(f"`report`, {documents:,} documents", "report", paths, output)
    flags = ("--pii", "--compare", other, output)
    yield _against_parsing("`report --pii --compare`", "report", paths, *flags)


def _chain(scale: float, scratch: Path) -> Iterator[Row]:
    """Each prediction overlaps two gold spans, so the whole document is one problem of matching."""
    count, paths = (
        int(200_000 * scale),
        [scratch / "chain-gold.jsonl", scratch / "chain-pred.jsonl"],
    )
    for path, shift in zip(paths, (0, 4), strict=True):
        starts = range(shift, 8 * count + shift, 8)
        spans = [{"start": start, "end": start + 7, "label": "X"} for start in starts]
        path.write_text(json.dumps({"text": "abc " * (2 * count + 1), "spans": spans}) + "\n")
    yield _against_parsing(f"`score`, a chain of {count:,} overlapping spans", "score", paths)


def _memory(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(50_000 * scale))
    few, many = (labelled_files(scratch, count, 10) for count in (documents, 10 * documents))
    for command, files in (("score", 2), ("compare", 3), ("pii", 2), ("threshold", 2)):
        small, large = (
            run_command([*SPANWISE, command, *paths[:files]], 1).megabytes for paths in (few, many)
        )
        yield Row(
            f"Peak memory of `{command}`, {10 * documents:,} documents",
            f"{large:.0f} MB against {small:.0f} MB for a tenth of them",
            f"{large / small:.2f}× the memory",
        )


CASES = {
    "commands": _commands,
    "modes": _modes,
    "pages": _pages,
    "chain": _chain,
    "memory": _memory,
}
