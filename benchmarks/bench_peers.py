"""Scoring beside seqeval, nervaluate and conlleval, and the interfaces that stand in for them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nervaluate
import seqeval.metrics

import spanwise
import spanwise.compat.nervaluate
import spanwise.compat.seqeval.metrics

from harness import SPANWISE, Row, best_time, in_turns, ratio, run_command
from inputs import LABELS, column_file, tag_lists, tagged_files

EXAMPLES = Path(__file__).parents[1] / "examples"


def _lists(scale: float, scratch: Path) -> Iterator[Row]:
    tokens = int(10**6 * scale)
    sides, size = tag_lists(tokens), f"{tokens:,} tokens as lists"
    evaluate, drop_in = partial(spanwise.evaluate, *sides), spanwise.compat.seqeval.metrics
    report = partial(seqeval.metrics.classification_report, *sides)
    yield in_turns(f"`evaluate`, {size}", evaluate, "seqeval's `classification_report`", report, 3)
    ours, peer = (
        lambda module=module: module.Evaluator(*sides, LABELS).evaluate()
        for module in (spanwise.compat.nervaluate, nervaluate)
    )
    yield in_turns(f"`evaluate`, {size}", evaluate, "nervaluate", peer, 3)
    yield in_turns(f"Drop-in `Evaluator`, {size}", ours, "nervaluate", peer, 2)
    for name, case, given, repeats in (
        ("classification_report", size, sides, 2),
        ("f1_score", size, sides, 3),
        ("f1_score", "32 sentences", [side[:32] for side in sides], 10),
    ):
        ours, peer = (partial(getattr(each, name), *given) for each in (drop_in, seqeval.metrics))
        yield in_turns(f"Drop-in `{name}`, {case}", ours, "seqeval", peer, repeats)


def _columns(scale: float, scratch: Path) -> Iterator[Row]:
    tokens = int(10**7 * scale)
    path = column_file(scratch, tokens)
    peer = run_command([sys.executable, "-m", "conlleval", path], 2)
    for command in ("score", "conlleval"):
        ours = run_command([*SPANWISE, command, path])
        case = f"`spanwise {command}`, a file of {tokens:,} tokens, in {ours.megabytes:.0f} MB"
        yield ratio(case, ours.seconds, "conlleval", peer.seconds)


def _start_up(scale: float, scratch: Path) -> Iterator[Row]:
    ours = run_command(
        [*SPANWISE, "score", EXAMPLES / "gold.conll", EXAMPLES / "baseline.conll"], 15
    )
    floor = run_command([sys.executable, "-c", "import numpy"], 15)
    yield ratio("`spanwise score`, a small file", ours.seconds, "`import numpy`", floor.seconds)


def _systems(scale: float, scratch: Path) -> Iterator[Row]:
    """Every pair is tested, where seqeval merely scores each system or pair of annotators."""
    documents = max(100, int(3_000 * scale))
    gold, *others = tagged_files(scratch, documents, 50)
    report = best_time(lambda: seqeval.metrics.classification_report(_tags(gold), _tags(others[0])))
    for count in (3, 50):
        ours = best_time(lambda count=count: str(spanwise.compare(gold, others[:count])), 1)
        case = f"`compare`, {count} systems, {documents:,} documents"
        yield ratio(case, ours, "a seqeval report on each", count * report)
    ours = best_time(lambda: str(spanwise.agree(others[:30])), 1)
    case = f"`agree`, 30 annotators, {documents:,} documents"
    yield ratio(case, ours, "a seqeval report on each pair", 30 * 29 / 2 * report)


def _tags(path: Path) -> list[list[str]]:
    sentences: list[list[str]] = [[]]
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line.strip():
            sentences[-1].append(line.split()[-1])
        else:
            sentences.append([])
    return [sentence for sentence in sentences if sentence]


CASES = {"lists": _lists, "columns": _columns, "start-up": _start_up, "systems": _systems}
