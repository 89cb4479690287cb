"""Run benchmarks beside the peers, and print one Markdown table.

    python benchmarks/run.py [NAME[:CASE,...] ...] [--scale 0.01]

Each bench_NAME.py has `measure(scale, scratch)`, which yields rows, or a dictionary `CASES` of such
functions, which can be run in part. `scale` shrinks every input.
"""

from __future__ import annotations

import argparse
import tempfile
from importlib import import_module
from pathlib import Path


def main() -> None:
    known = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description="Run benchmarks beside the peers.")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; all by default")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="shrink every input by this factor"
    )
    arguments = parser.parse_args()
    chosen = []
    for name, _, cases in (each.partition(":") for each in arguments.names or known):
        if name not in known:
            parser.error(f"there is no benchmark {name}")
        module = import_module(f"bench_{name}")
        offered = getattr(module, "CASES", None) or {name: module.measure}
        if cases and not offered.keys() >= set(cases.split(",")):
            parser.error(f"the cases of {name} are: {', '.join(offered)}")
        chosen += [offered[case] for case in (cases.split(",") if cases else offered)]
    print("| Case | Measured | Result |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for measure in chosen:
            for row in measure(arguments.scale, Path(scratch)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
