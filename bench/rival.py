"""What the Python rivals share: planeflow-bench's inputs, its check, and the way to report."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
# Given the signals, does all that stays outside the clock, and returns what is timed.
Rival = Callable[[Floats], Callable[[], Any]]

SCALES = np.geomspace(2, 2048, 206)
N_FFT, HOP, MELS, RATE = 2048, 512, 128, 22050


def sample_of_array(planes: Floats, stride: int) -> tuple[Floats, int]:
    """Every so-manyth value, and the number of all."""
    return planes.flat[::stride], planes.size


def is_close(sample: Floats, expected: Floats) -> bool:
    return bool(np.abs(sample - expected).max() <= 1e-4 * np.abs(expected).max())


def serve(
    rivals: Mapping[tuple[str, str], Rival],
    before_run: Callable[[str], None] = lambda job: None,
    sample_of: Callable[[Any, int], tuple[Floats, int]] = sample_of_array,
    is_right: Callable[[Floats, Floats], bool] = is_close,
) -> None:
    """Times the rival that the arguments name: FOLDER RUNS JOB LIBRARY STRIDE."""
    folder, runs, job, library, stride = sys.argv[1:]
    expected = np.load(Path(folder, "expected.npy"))
    run = rivals[job, library](np.load(Path(folder, "signals.npy")))
    seconds = []
    for _ in range(int(runs)):
        before_run(job)
        began = time.perf_counter()
        planes = run()
        seconds.append(time.perf_counter() - began)
        sample, count = sample_of(planes, int(stride))
        if not is_right(sample, expected):
            sys.exit(f"{library} gave a wrong result")
        del planes
    print(json.dumps([{"name": f"{job}: {library}", "bytes": count * 4, "seconds": seconds}]))
