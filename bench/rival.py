"""What the Python rivals share: planeflow-bench's inputs, its check, and the way to report."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
# Given the signals, does all that stays outside the clock, and returns what is timed.
Rival = Callable[[Floats], Callable[[], Floats]]

SCALES = np.geomspace(2, 2048, 206)
N_FFT, HOP, MELS, RATE = 2048, 512, 128, 22050


def serve(
    rivals: Mapping[tuple[str, str], Rival], before_run: Callable[[str], None] = lambda job: None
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
        sample = planes.flat[:: int(stride)]
        if not np.abs(sample - expected).max() <= 1e-4 * np.abs(expected).max():
            sys.exit(f"{library} gave a wrong result")
        size = planes.size * 4
        del planes
    print(json.dumps([{"name": f"{job}: {library}", "bytes": size, "seconds": seconds}]))
