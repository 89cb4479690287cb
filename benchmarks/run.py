"""Run benchmarks beside the peers, and print one Markdown table.

    python benchmarks/run.py [NAME ...] [--scale 0.01]

Each bench_NAME.py has `measure(scale, scratch)`, which yields rows. `scale` shrinks every input.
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
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    print("| Case | Measured | Result | Target | Met |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.names or known:
            for row in import_module(f"bench_{name}").measure(arguments.scale, Path(scratch)):
                met = {None: "", True: "yes", False: "**no**"}[row.met]
                cells = (row.case, row.measured, row.result, row.target, met)
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
