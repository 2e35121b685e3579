#!/usr/bin/env python3
"""Times the host's FFTs of every size in two builds of the command, on two cores.

Sizes, hops and lengths are drawn from a seed. The builds take turns at each job, and must give the
same planes. A job's time is the median of its rounds. CPU time is that outside the kernel, so it
leaves out the writing of the planes, and whatever else runs on the cores.
"""

import argparse
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Random = np.random.Generator
LARGEST_SIZE = 2**18


@dataclass
class Job:
    kind: str
    flags: str
    signals: int
    length: int


def any_size(random: Random, least: float = 32, most: float = LARGEST_SIZE) -> int:
    return round(math.exp(random.uniform(math.log(least), math.log(most))))


def smooth_size(random: Random) -> int:
    """The next one without a prime factor above 7."""
    size = any_size(random)
    while pow(2 * 3 * 5 * 7, size.bit_length(), size) != 0:
        size += 1
    return size


def power_of_two(random: Random) -> int:
    return 1 << int(random.integers(5, LARGEST_SIZE.bit_length()))


def is_usual_frame(size: int) -> bool:
    """Such spectrograms have a benchmark of their own, in `planeflow-bench`."""
    return size % 16 == 0 and size <= 65_536 and pow(2 * 3 * 5, size.bit_length(), size) == 0


def spectrogram(kind: str, random: Random, size: int, values: int) -> Job:
    hop = int(random.integers(math.ceil(size / 8), size // 2 + 1))
    length = any_size(random, 2 * size, max(2 * size, min(200 * size, values * hop / size)))
    signals = round(values / ((1 + length // hop) * size))
    return Job(kind, f"spectrogram --n-fft {size} --hop {hop}", max(signals, 1), length)


def wigner(kind: str, random: Random, size: int, values: int) -> Job:
    length = any_size(random, 32, max(32, min(4 * size, values / size)))
    return Job(kind, f"wigner --bins {size}", max(round(values / size / length), 1), length)


def ambiguity(kind: str, random: Random, size: int, values: int) -> Job:
    delays = any_size(random, 8, max(8, min(size - 1, values / size / 2)))
    signals = round(values / size / (2 * delays + 1))
    return Job(kind, f"ambiguity --max-delay {delays}", max(signals, 1), size)


KINDS: dict[str, Callable[[str, Random, int, int], Job]] = {
    "spectrogram": spectrogram,
    "complex spectrogram": spectrogram,
    "wigner": wigner,
    "ambiguity": ambiguity,
}


def draw_jobs(random: Random, count: int, values: int) -> Iterator[Job]:
    """Most sizes have a large prime factor, so the others get turns of their own."""
    for kind, make in KINDS.items():
        for number in range(count):
            draw = (any_size, smooth_size, power_of_two)[number % 3]
            size = draw(random)
            while kind == "spectrogram" and is_usual_frame(size):
                size = smooth_size(random)
            yield make(kind, random, size, values)


def run(program: Path, job: Job, folder: Path, output: Path) -> tuple[float, float]:
    """The seconds of CPU time, and those on the clock."""
    output.unlink(missing_ok=True)
    transform, *flags = job.flags.split()
    words = [transform, str(folder / "in.npy"), *flags, "--time-axis", "1", "--backend", "host"]
    used = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    began = time.perf_counter()
    ran = subprocess.run([program, *words, "-o", output], capture_output=True, text=True)
    if ran.returncode != 0:
        sys.exit(ran.stderr)
    seconds = time.perf_counter() - began
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - used, seconds


def measure(programs: list[Path], job: Job, rounds: int, folder: Path) -> list[list[float]]:
    """For each program, the medians of what `run` gives."""
    is_complex = job.kind.startswith("complex")
    shape = (job.signals, job.length * (2 if is_complex else 1))
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    np.save(folder / "in.npy", noise.view(np.complex64) if is_complex else noise)
    outputs = [folder / f"{number}.npy" for number in range(len(programs))]
    times: list[list[tuple[float, float]]] = [[] for _ in programs]
    turns = list(range(len(programs)))
    for _ in range(rounds):
        for turn in turns:
            times[turn].append(run(programs[turn], job, folder, outputs[turn]))
        turns.reverse()
    old, new = (np.load(output, mmap_mode="r").reshape(-1)[::101] for output in outputs)
    if old.shape != new.shape or not np.abs(old - new).max() <= 1e-5 * np.abs(old).max():
        sys.exit(f"the builds give different planes for {job}")
    return [[statistics.median(column) for column in zip(*each, strict=True)] for each in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the old planeflow command")
    parser.add_argument("new", type=Path, help="the new one")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=12, help="of each kind [12]")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each build and job [3]")
    parser.add_argument("--log2-values", type=int, default=28, help="in a job's planes [28]")
    parser.add_argument("--folder", default="/dev/shm", help="for the files [/dev/shm]")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    programs = [arguments.old.resolve(), arguments.new.resolve()]
    random = np.random.default_rng(arguments.seed)

    print(f"{'':<72} {'old, CPU s':>10} {'new/old':>8} {'on the clock':>12}")
    ratios: dict[str, list[tuple[float, float]]] = {kind: [] for kind in [*KINDS, "all"]}
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        for job in draw_jobs(random, arguments.jobs, 2**arguments.log2_values):
            old, new = measure(programs, job, arguments.rounds, Path(folder))
            cpu, clock = new[0] / old[0], new[1] / old[1]
            ratios[job.kind].append((cpu, clock))
            ratios["all"].append((cpu, clock))
            name = f"{job.kind} {job.flags.partition(' ')[2]} of {job.signals} x {job.length}"
            print(f"{name:<72} {old[0]:10.3f} {cpu:8.2f} {clock:12.2f}", flush=True)
    for kind, rows in ratios.items():
        for word, summary in (("median", np.median), ("worst", np.max)):
            cpu, clock = summary(rows, axis=0)
            print(f"{kind + ', ' + word:<83} {cpu:8.2f} {clock:12.2f}")


if __name__ == "__main__":
    main()
