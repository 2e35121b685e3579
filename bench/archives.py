"""Times 8 hours at 96 kHz to the millidecade levels of each minute, against what bounds the job and
against soundfile and SciPy with a process on each core.

It runs in build/bin/bench/, below `files-alone`. Its files go into TMPDIR, 5.5 GB at a time.
planeflow's time includes reading their headers. `wav` and `flac` need a GPU.
"""

import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import planeflow as pf
import soundfile
from input_files import RATE, alone, hydrophone
from python_package import main, seconds
from scipy import signal

LEVELS = pf.Welch("1s", average="1min") | pf.Bands("millidecade") | pf.Decibels()


def levels_by_scipy(path: Path) -> Any:
    """A minute at a time, in float32, which is quicker than SciPy's usual float64."""
    steps = 10 ** (np.arange(2638, 1000 * np.log10(RATE / 2)) / 1000)
    edges = np.r_[np.arange(435) - 0.5, steps, RATE / 2]
    limits = np.arange(RATE // 2 + 2) - 0.5
    columns = []
    for minute in soundfile.blocks(path, 60 * RATE, dtype="float32"):
        _, density = signal.welch(minute, RATE, nperseg=RATE)
        areas = np.interp(edges, limits, np.r_[0, np.cumsum(density, dtype=float)])
        columns.append(np.diff(areas) / np.diff(edges))
    return 10 * np.log10(np.stack(columns, 1))


def levels(files: list[Path], pipeline: pf.Pipeline) -> Any:
    return LEVELS(pf.read(files[0].parent), stack=True, pipeline=pipeline)


def require_same_levels(ours: Any, theirs: Any) -> None:
    if not abs(ours - theirs).max() <= 0.01:
        sys.exit("the results differ")


def against_upload(share: float) -> str:
    with hydrophone(share, ".wav") as files:
        ours = partial(levels, files, pf.Pipeline(pf.Config(backend="cuda")))
        require_same_levels(ours()[-1], levels_by_scipy(files[-1]))
        [own], job = seconds(ours), pf.last_report().wall_seconds
        limit = alone("upload", files)
    return (
        f"{own * 1e3:.0f} ms, of which the job takes {job * 1e3:.0f}; {own / limit:.2f} of reading "
        f"and uploading alone, {limit * 1e3:.0f} ms"
    )


def against_scipy(suffix: str, backend: Literal["cuda", "host"], share: float) -> str:
    """The rival's processes are started outside the clock, and before CUDA is."""
    cores, times = len(os.sched_getaffinity(0)), []
    with multiprocessing.Pool(cores) as pool, hydrophone(share, suffix) as files:
        for _ in range(3):
            began = time.perf_counter()
            theirs = pool.map(levels_by_scipy, files, 1)
            times.append(time.perf_counter() - began)
        ours = partial(levels, files, pf.Pipeline(pf.Config(backend=backend)))
        require_same_levels(ours(), np.stack(theirs))
        [own], other = seconds(ours, runs=3), statistics.median(times)
    return f"{own * 1e3:.0f} ms against {other * 1e3:.0f} on {cores} cores: {other / own:.1f} times"


CASES: dict[str, Callable[[float], str]] = {
    "flac": partial(against_scipy, ".flac", "cuda"),
    "wav": against_upload,
    "host": partial(against_scipy, ".wav", "host"),
}

if __name__ == "__main__":
    main(__doc__, CASES)
