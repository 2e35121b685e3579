#!/usr/bin/env python3
"""Times planeflow in two builds on one GPU, and prints each row's old and new time side by side.

The builds take turns at each case, and the one that goes first changes from round to round. A row's
time is the median over the rounds. Rows marked * use no planeflow: they show the machine's drift.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

# The fewest runs behind a median. Only the slow rows of `main` have no larger number of their own.
RUNS = {"main": 1, "vector": 5, "frame": 5, "tiny": 5, "by-hand": 5}
# Slow, and the same in both builds.
RIVALS = "cudaMemcpyAsync each|packed by hand|launching an upload"
CONTROLS = re.compile("alone$|by hand|cudaMalloc| each$")
# Each run fits this kernel to the link's time. The rows of "equal steps" compare only if it agrees.
EQUAL_KERNEL = "vector: the equal kernel alone"

Times = dict[str, list[float]]


class Build:
    def __init__(self, folder: Path, skip: str) -> None:
        self.program = folder.resolve() / "planeflow-bench"
        self.skip = skip
        self.failed = False

    def measure(self, case: str, scale: float, times: Times) -> None:
        """Adds the seconds of each row of one run to `times`."""
        with tempfile.TemporaryDirectory() as folder:
            results = Path(folder, "results.json")
            flags = ["--runs", str(RUNS[case]), "--scale", str(scale), "--json", str(results)]
            run = subprocess.run(
                [self.program, case, *flags, "--skip", self.skip],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            if run.returncode != 0:
                self.failed = True
                print(f"{self.program} {case} ended with {run.returncode}:\n{run.stdout}")
            if results.exists():
                found = json.loads(results.read_text())
                for name, row in found.get("timings", {}).items():
                    times[name].append(row["median_seconds"])
                if (kernel := found["figures"].get(f"{EQUAL_KERNEL}, ms")) is not None:
                    times[EQUAL_KERNEL].append(kernel / 1e3)


def print_rows(old: Times, new: Times) -> None:
    for name in old:
        if name not in new:
            continue
        before, after = statistics.median(old[name]), statistics.median(new[name])
        label = name + " *" * bool(CONTROLS.search(name))
        rounds = " ".join(f"{b / a:.3f}" for a, b in zip(old[name], new[name], strict=False))
        print(
            f"{label:<48} {before * 1e3:10.4g} {after * 1e3:10.4g} {after / before:8.3f}  {rounds}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the folder of the old planeflow-bench")
    parser.add_argument("new", type=Path, help="the folder of the new one")
    parser.add_argument("--cases", nargs="+", choices=list(RUNS), default=list(RUNS))
    parser.add_argument("--rounds", type=int, default=2, help="runs of each build and case [2]")
    parser.add_argument("--scale", type=float, default=1, help="shrinks every job [1]")
    parser.add_argument("--skip", metavar="REGEX", help="leaves out the rows in which it is found")
    arguments = parser.parse_args()
    skip = f"{RIVALS}|{arguments.skip}" if arguments.skip else RIVALS
    old, new = Build(arguments.old, skip), Build(arguments.new, skip)
    for build in (old, new):
        if not build.program.exists():
            parser.error(f"{build.program} does not exist")

    print(f"{'':<48} {'old, ms':>10} {'new, ms':>10} {'new/old':>8}  in each round", flush=True)
    for case in arguments.cases:
        before: Times = defaultdict(list)
        after: Times = defaultdict(list)
        turns = [(old, before), (new, after)]
        for _ in range(arguments.rounds):
            for build, times in turns:
                build.measure(case, arguments.scale, times)
            turns.reverse()
        print_rows(before, after)
        sys.stdout.flush()
    return int(old.failed or new.failed)


if __name__ == "__main__":
    sys.exit(main())
