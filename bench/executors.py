"""Times `pf.run` into a Zarr store on 2 Dask workers and 2 Ray workers, against one process.

All three use the same cores, and each worker gets half. The clusters are started off the clock.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import planeflow as pf
from local_clusters import dask_cluster, ray_cluster

RATE = 16000
FILES = 128
CHAIN = (
    pf.Window("4s") | pf.Cwt(pf.geometric(20, 7000, 224)) | pf.Decibels() | pf.Resize(224, 224)
).with_sample_rate(RATE)


def write_inputs(folder: Path, windows: int) -> None:
    folder.mkdir(exist_ok=True)
    for number in range(FILES):
        samples = np.random.default_rng(number).random(4 * RATE * windows, np.float32) - 0.5
        np.save(folder / f"{number:03}.npy", samples)


def seconds_of(folder: Path, executor: Any = None) -> float:
    """The first run leaves the store that each later one has to equal."""
    cores = len(os.sched_getaffinity(0))
    config = pf.Config(backend="host", host_threads=max(cores // 2, 1) if executor else cores)
    store, first = folder / "out.zarr", folder / "first.zarr"
    began = time.perf_counter()
    pf.run(CHAIN, folder / "in", store, executor=executor, config=config, progress=False)
    seconds = time.perf_counter() - began
    if not first.exists():
        store.rename(first)
        return seconds
    for chunk in (first / "planes").iterdir():
        if chunk.read_bytes() != (store / "planes" / chunk.name).read_bytes():
            sys.exit(f"the stores differ in {chunk.name}")
    shutil.rmtree(store)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="about how long one job takes")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder / "in", 1)
        write_inputs(folder / "in", max(round(arguments.seconds / seconds_of(folder)), 1))
        shutil.rmtree(folder / "first.zarr")
        times: dict[str, list[float]] = {"one process": [], "Dask": [], "Ray": []}
        for _ in range(arguments.runs):
            times["one process"].append(seconds_of(folder))
            for label, cluster in (("Dask", dask_cluster), ("Ray", ray_cluster)):
                with cluster() as executor:
                    times[label].append(seconds_of(folder, executor))
    alone = statistics.median(times["one process"])
    for label, own in times.items():
        median = statistics.median(own)
        print(f"{label}: {median:.1f} s, {median / alone:.2f} of one process's time")


if __name__ == "__main__":
    main()
