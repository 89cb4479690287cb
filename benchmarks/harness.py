"""What the benchmarks share: the clocks, the floors, and the row that each one reports."""

from __future__ import annotations

import gc
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

SPANWISE = (sys.executable, "-m", "spanwise")
Work = Callable[[], object]


class Row(NamedTuple):
    case: str
    measured: str
    result: str


def ratio(case: str, ours: float, base: str, theirs: float) -> Row:
    """Our seconds beside those of `base`, which is a peer or a floor."""
    measured = f"{_duration(ours)} against {_duration(theirs)} for {base}"
    if ours < theirs:
        return Row(case, measured, f"{theirs / ours:.1f}× faster")
    return Row(case, measured, f"{ours / theirs:.1f}× the time")


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def in_turns(case: str, ours: Work, base: str, theirs: Work, repeats: int = 5) -> Row:
    """Time both by turns, so that a slow spell of the machine does not fall on one alone."""
    rounds = [(best_time(ours, 1), best_time(theirs, 1)) for _ in range(repeats)]
    own, others = map(min, zip(*rounds, strict=True))
    return ratio(case, own, base, others)


def best_time(work: Work, repeats: int = 3) -> float:
    """The least processor time of several runs."""
    times = []
    for _ in range(repeats):
        gc.collect()
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def parsing(*paths: Path) -> Work:
    """The floor for JSON Lines: `json.loads` on every line."""

    def parse() -> None:
        for path in paths:
            with path.open() as file:
                for line in file:
                    json.loads(line)

    return parse


class Usage(NamedTuple):
    """What a whole process used."""

    seconds: float
    wall_seconds: float
    megabytes: float


# A forked child starts with its parent's peak memory, so a small process has to launch the command.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.perf_counter() - began, used.ru_maxrss)
"""


def run_command(command: Sequence[object], repeats: int = 3) -> Usage:
    """The least processor and wall-clock time of several runs, and their greatest peak memory."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    runs = [map(float, subprocess.check_output(launch, text=True).split()) for _ in range(repeats)]
    seconds, wall_seconds, peaks = zip(*runs, strict=True)
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Usage(min(seconds), min(wall_seconds), max(peaks) / per_megabyte)


def corpora() -> Path | None:
    folder = os.environ.get("SPANWISE_CORPORA")
    return Path(folder) if folder else None
