"""Times 8 hours at 96 kHz, as one timeline, to the millidecade levels of each minute: against what
bounds the job, and against soundfile and SciPy with a process on each core. `memory` compares the
command's peak for 1,000 files with that for 10.

The files last five minutes and start at second 55, so every fifth column lies in two of them. They
go into TMPDIR, 5.5 GB at a time. planeflow's time includes listing them and reading their headers.
It runs in build/bin/bench/, below `planeflow` and `files-alone`. `wav` and `flac` need a GPU.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Literal

import commands
import numpy as np
import planeflow as pf
import soundfile
from input_files import RATE, alone, copies, voice
from python_package import main, seconds
from scipy import signal

LEVELS = pf.Welch("1s", average="1min") | pf.Bands("millidecade") | pf.Decibels()
FORMAT = "%y%m%d%H%M%S"
START = datetime(2021, 6, 10, 3, 36, 55)
MINUTE, FILE = 60 * RATE, 300 * RATE


def name_of(number: int, suffix: str) -> str:
    return f"{START + timedelta(seconds=number * FILE // RATE):{FORMAT}}{suffix}"


@contextmanager
def archive(count: float, suffix: str) -> Iterator[list[Path]]:
    write = partial(soundfile.write, data=voice(FILE), samplerate=RATE)
    with copies(count, suffix, write) as files:
        yield [path.rename(path.with_name(name_of(at, suffix))) for at, path in enumerate(files)]


def level_by_scipy(files: list[Path], column: int) -> Any:
    """In float32, and as the mean of `spectrogram`, which is quicker than SciPy's `welch`."""
    start = column * MINUTE - START.second * RATE
    first, end = max(start, 0), min(start + MINUTE, len(files) * FILE)
    parts = [
        soundfile.read(
            files[at], start=max(first - at * FILE, 0), stop=end - at * FILE, dtype="float32"
        )[0]
        for at in range(first // FILE, (end - 1) // FILE + 1)
    ]
    samples = parts[0] if len(parts) == 1 else np.concatenate(parts)
    density = signal.spectrogram(samples, RATE, "hann", RATE, RATE // 2)[2].mean(1)
    steps = 10 ** (np.arange(2638, 1000 * np.log10(RATE / 2)) / 1000)
    edges = np.r_[np.arange(435) - 0.5, steps, RATE / 2]
    areas = np.interp(
        edges, np.arange(RATE // 2 + 2) - 0.5, np.r_[0, np.cumsum(density, dtype=float)]
    )
    return 10 * np.log10(np.diff(areas) / np.diff(edges))


def levels(files: list[Path], pipeline: pf.Pipeline) -> Any:
    return LEVELS(pf.read(files[0].parent, time_from_name=FORMAT)[0], pipeline=pipeline)


def require_same_levels(ours: Any, theirs: list[Any]) -> None:
    if not abs(ours - np.stack(theirs, 1)).max() <= 0.01:
        sys.exit("the results differ")


def against_upload(share: float) -> str:
    with archive(96 * share, ".wav") as files:
        ours = partial(levels, files, pf.Pipeline(pf.Config(backend="cuda")))
        # At either end, across the last join, and before it.
        checked = [0, *(5 * len(files) - back for back in (0, 4, 5))]
        require_same_levels(ours()[:, checked], [level_by_scipy(files, at) for at in checked])
        [own], job = seconds(ours), pf.last_report().wall_seconds
        limit = alone("upload", files)
    return (
        f"{own * 1e3:.0f} ms, of which the job takes {job * 1e3:.0f}; {own / limit:.2f} of reading "
        f"and uploading alone, {limit * 1e3:.0f} ms"
    )


def against_scipy(suffix: str, backend: Literal["cuda", "host"], share: float) -> str:
    """The rival runs once, since it takes many seconds. Its processes are started, and have made a
    column each, outside the clock and before CUDA is."""
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.Pool(cores) as pool, archive(96 * share, suffix) as files:
        column = partial(level_by_scipy, files)
        pool.map(column, [1] * cores, 1)
        began = time.perf_counter()
        theirs = pool.map(column, range(5 * len(files) + 1), 1)
        other = time.perf_counter() - began
        ours = partial(levels, files, pf.Pipeline(pf.Config(backend=backend)))
        require_same_levels(ours(), theirs)
        [own] = seconds(ours, runs=3)
    return f"{own * 1e3:.0f} ms against {other * 1e3:.0f} on {cores} cores: {other / own:.1f} times"


def peak_memory(backend: str, share: float) -> str:
    """The files are hard links to one, since they would take 58 GB."""
    flags = f"--time-from-name {FORMAT} --segment 1s --average 1min --bands millidecade --db"
    command = [str(Path(__file__).resolve().parents[1] / "planeflow"), "welch", *flags.split()]
    counts, peaks = (10, max(int(1000 * share), 10)), []
    for count in counts:
        with archive(1, ".wav") as [first]:
            for number in range(1, count):
                os.link(first, first.with_name(name_of(number, ".wav")))
            store = first.with_name("levels.zarr")
            peaks.append(
                1024 * commands.run([*command, first.parent, "--backend", backend, "-o", store])
            )
    return (
        f"{peaks[1]:.0f} MiB for {counts[1]} files, against {peaks[0]:.0f} for {counts[0]}: "
        f"{peaks[1] / peaks[0]:.2f} times"
    )


CASES: dict[str, Callable[[float], str]] = {
    "flac": partial(against_scipy, ".flac", "cuda"),
    "wav": against_upload,
    "host": partial(against_scipy, ".wav", "host"),
    "memory": partial(peak_memory, "host"),
    "gpu-memory": partial(peak_memory, "cuda"),
}

if __name__ == "__main__":
    main(__doc__, CASES)
