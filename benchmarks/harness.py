"""What the benchmarks share: a seeded corpus, clocks, and the row that each one reports."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

LABELS = ("LOC", "MISC", "ORG", "PER")
TAG_NAMES = ("O", *(f"{prefix}-{label}" for label in LABELS for prefix in "BI"))
SPANWISE = (sys.executable, "-m", "spanwise")


@dataclass(frozen=True)
class Row:
    """One measurement. `met` is None where there is no target."""

    case: str
    measured: str
    result: str
    target: str = ""
    met: bool | None = None


def faster(case: str, ours: float, peer: str, theirs: float, target: float | None) -> Row:
    """`target` is how many times faster than the peer spanwise should be."""
    measured = f"{_duration(ours)} against {_duration(theirs)} for {peer}"
    goal = ("", None) if target is None else (f"{target:g}× faster", theirs / ours >= target)
    return Row(case, measured, f"{theirs / ours:.1f}× faster", *goal)


def within(case: str, ours: float, baseline: str, theirs: float, target: float) -> Row:
    """`target` is how many times the baseline's time spanwise may take."""
    measured = f"{_duration(ours)} against {_duration(theirs)} for {baseline}"
    ratio = ours / theirs
    return Row(case, measured, f"{ratio:.2f}× the time", f"at most {target:g}×", ratio <= target)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The least wall-clock time of several runs."""
    times = []
    for _ in range(repeats):
        gc.collect()
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


# A forked child starts with its parent's peak memory, so a small process has to launch the command.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(command: Sequence[object], repeats: int = 3) -> tuple[float, float]:
    """A whole process's least wall-clock seconds, and its greatest peak memory in MB."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    runs = [subprocess.check_output(launch, text=True).split() for _ in range(repeats)]
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return min(float(run[0]) for run in runs), max(int(run[1]) for run in runs) / per_megabyte


@cache
def tag_ids(tokens: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gold ids, predicted ids and sentence bounds.

    Sentences have about 20 tokens, a sixth of tokens lie in entities, and 3% of the predicted tags
    are replaced by another tag.
    """
    rng = np.random.default_rng(seed)
    bounds = np.cumsum(np.append(0, rng.integers(5, 36, tokens // 5 + 1)))
    bounds = np.append(bounds[bounds < tokens], tokens)
    gold = np.where(rng.random(tokens) < 0.11, 1 + 2 * rng.integers(0, 4, tokens), 0)
    may_continue = (gold == 0) & (rng.random(tokens) < 0.42)
    may_continue[bounds[:-1]] = False
    for _ in range(3):
        rows = np.flatnonzero(may_continue[1:] & (gold[1:] == 0) & (gold[:-1] > 0)) + 1
        gold[rows] = gold[rows - 1] + gold[rows - 1] % 2
    corrupted = rng.random(tokens) < 0.03
    pred = (gold + corrupted * rng.integers(1, len(TAG_NAMES), tokens)) % len(TAG_NAMES)
    return gold, pred, bounds


def tag_lists(tokens: int) -> tuple[list[list[str]], list[list[str]]]:
    *sides, bounds = tag_ids(tokens)
    gold, pred = (
        [row.tolist() for row in np.split(np.array(TAG_NAMES, object)[ids], bounds[1:-1])]
        for ids in sides
    )
    return gold, pred


def column_file(folder: Path, tokens: int, seed: int = 0) -> Path:
    """A file of token, gold and predicted tag, written a million tokens at a time."""
    path = folder / f"columns-{tokens}-{seed}.txt"
    if path.exists():
        return path
    words = np.array([f"w{'o' * (index % 5)}{index} " for index in range(1000)], object)
    pairs = np.array([[f"{gold} {pred}\n" for pred in TAG_NAMES] for gold in TAG_NAMES], object)
    with path.open("w") as file:
        for part, done in enumerate(range(0, tokens, 10**6)):
            gold, pred, bounds = tag_ids.__wrapped__(min(10**6, tokens - done), 1000 * seed + part)
            lines = np.random.default_rng(part).choice(words, len(gold)) + pairs[gold, pred]
            lines[bounds[1:] - 1] += "\n"
            file.write("".join(lines))
    return path


def corpora() -> Path | None:
    folder = os.environ.get("SPANWISE_CORPORA")
    return Path(folder) if folder else None
