"""fCWT with a signal on each of two cores. Usage: FOLDER RUNS JOB LIBRARY STRIDE

It gets measured FFTW plans, and its clock stops at complex coefficients without their magnitudes.
"""

import json
import multiprocessing
import os
import sys
import time

import fcwt
import numpy as np
from rival import SCALES

CORES = sorted(os.sched_getaffinity(0))[:2]
# The height of fCWT's Morlet wavelet in frequency. planeflow's is 2.
HEIGHT = np.sqrt(2 * np.pi) * np.pi**-0.25
# fCWT holds the interpreter's lock, so each core has a process.
PROCESSES = multiprocessing.get_context("fork")
START = PROCESSES.Barrier(len(CORES))


def run_share(share: int, stride: int) -> tuple[float, float]:
    """Transforms one core's signals, checks them, and returns when it began and ended."""
    os.sched_setaffinity(0, [CORES[share]])
    signals, expected = np.load("signals.npy"), np.load("expected.npy")
    own = np.array_split(np.arange(len(signals)), len(CORES))[share]
    length = signals.shape[1]
    wavelet = fcwt.Morlet(1.0)
    scales = fcwt.Scales(wavelet, fcwt.FCWT_LOGSCALES, 1, 1 / SCALES[-1], 0.5, len(SCALES))
    transform = fcwt.FCWT(wavelet, 1, True, False)
    transform.cwt(signals[0], scales, np.empty((len(SCALES), length), np.complex64))
    START.wait()
    began = time.perf_counter()
    planes = np.empty((len(own), len(SCALES), length), np.complex64)
    for plane, index in zip(planes, own, strict=True):
        transform.cwt(signals[index], scales, plane)
    ended = time.perf_counter()

    # fCWT wraps a signal around, cuts a wavelet off at half the rate, and reads it from a table.
    shape = (len(signals), len(SCALES), length)
    signal, row, column = np.unravel_index(np.arange(len(expected)) * stride, shape)
    inside = np.minimum(column, length - column) > 6 * SCALES[row]
    alike = np.isin(signal, own) & (SCALES[row] >= 4) & inside
    got = np.abs(planes[signal[alike] - own[0], row[alike], column[alike]]) * 2 / HEIGHT / length
    if not np.abs(got - expected[alike]).max() <= 1e-3 * expected.max():
        raise ValueError("fCWT gave a wrong result")
    return began, ended


def measure_plans(length: int) -> None:
    """Leaves them in the working folder. It runs in a process of its own, which it silences."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    fcwt.FCWT(fcwt.Morlet(1.0), 1, True, False).create_FFT_optimization_plan(length, "FFTW_MEASURE")


def main() -> None:
    folder, runs, job, library, stride = sys.argv[1:]
    os.chdir(folder)
    count, length = np.load("signals.npy").shape
    with PROCESSES.Pool(1) as planner:
        planner.apply(measure_plans, [length])
    seconds = []
    with PROCESSES.Pool(len(CORES)) as pool:
        for _ in range(int(runs)):
            spans = pool.starmap(run_share, [(i, int(stride)) for i in range(len(CORES))], 1)
            seconds.append(max(end for _, end in spans) - min(start for start, _ in spans))
    size = count * len(SCALES) * length * 4
    print(json.dumps([{"name": f"{job}: {library}", "bytes": size, "seconds": seconds}]))


if __name__ == "__main__":
    main()
