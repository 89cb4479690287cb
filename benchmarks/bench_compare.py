"""Comparing seven systems, against what seqeval takes merely to score them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from seqeval.metrics import classification_report

import spanwise

from harness import TAG_NAMES, Row, best_time, corpora, tag_ids, within

WNUT_TOKENS = 23_394


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    folder, resamples = corpora(), max(100, int(10_000 * scale))
    if folder is None:
        name, (gold, *systems) = "made-up", _made_up(scratch, max(500, int(WNUT_TOKENS * scale)))
    else:
        name, gold = "WNUT-17", folder / "wnut17/emerging.test.annotated"
        systems = sorted((folder / "wnut17/submissions").iterdir())

    def seven_reports() -> None:
        reference = _tags(gold)
        for system in systems:
            classification_report(reference, _tags(system), zero_division=0)

    ours = best_time(lambda: str(spanwise.compare(gold, systems, resamples=resamples)), 3)
    case = f"compare, all 21 pairs of 7 {name} systems, {resamples:,} resamples, from files"
    yield within(case, ours, "7 seqeval reports", best_time(seven_reports, 3), 3)


def _tags(path: Path) -> list[list[str]]:
    sentences: list[list[str]] = [[]]
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line.strip():
            sentences[-1].append(line.split()[-1])
        else:
            sentences.append([])
    return [sentence for sentence in sentences if sentence]


def _made_up(scratch: Path, tokens: int) -> list[Path]:
    """Gold, then seven systems that replace ever more of its tags."""
    gold, _, bounds = tag_ids(tokens)
    rng, paths = np.random.default_rng(0), []
    for index in range(8):
        ids = np.where(rng.random(tokens) < 0.01 * index, rng.permutation(gold), gold)
        lines = np.array([f"word {tag}\n" for tag in TAG_NAMES], object)[ids]
        lines[bounds[1:] - 1] += "\n"
        paths.append(scratch / f"system-{index}.txt")
        paths[-1].write_text("".join(lines))
    return paths
