#!/usr/bin/env python3
"""Draws the docs' pictures with Matplotlib.

figures.py timeline OUT.png ONE_STREAM.json TWO_STREAMS.json    from two traces
figures.py sweep OUT.png RESULTS.json                           from planeflow-bench tuning
figures.py transforms OUT.png PLANEFLOW SIGNAL.npy              from planeflow's own planes
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

COLOURS = {
    "fill": "#56b4e9",
    "upload": "#0072b2",
    "kernel": "#009e73",
    "download": "#d55e00",
    "drain": "#e69f00",
}
TRANSFORMS = {
    "cwt": "--frequencies 0.02:0.45:128 --beta 60 --db --db-range 40",
    "spectrogram": "--n-fft 256 --hop 8 --db",
    "gaf": "--length 90",
    "recurrence": "--length 170 --dimension 3 --delay 4",
}


def timeline(*traces: str) -> None:
    """Eight milliseconds from the middle of each."""
    _, axes = plt.subplots(1, 2, figsize=(12, 3.6), layout="constrained")
    for axis, path, title in zip(axes, traces, ("one stream", "two streams"), strict=True):
        events = json.loads(Path(path).read_text())["traceEvents"]
        slices = [event for event in events if event["name"] in COLOURS]
        middle = slices[len(slices) // 2]["ts"]
        for event in slices:
            on_gpu = event["pid"] == 1
            row, height = (-4 * event["tid"], 3) if on_gpu else (-10 - event["tid"], 0.8)
            span = ((event["ts"] - middle) / 1000, event["dur"] / 1000)
            if -2 < span[0] < 8:
                axis.broken_barh([span], (row, height), color=COLOURS[event["name"]], lw=0)
        axis.set(title=title, xlim=(0, 8), ylim=(-27, 0), xlabel="ms")
        axis.set_yticks([-2.5, -6.5, -18], ["lane 0", "lane 1", "host threads"])
    for step, colour in COLOURS.items():
        axes[0].barh(1, 0, color=colour, label=step)
    plt.gcf().legend(loc="outside lower center", ncols=len(COLOURS), frameon=False)


def sweep(results: str) -> None:
    rates: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for name, timing in json.loads(Path(results).read_text())["timings"].items():
        if found := re.fullmatch(r"sweep: (.+): (\d+) MiB x (\d), all threads, auto", name):
            job, size, streams = found.groups()
            rates[job][streams][int(size)] = timing["bytes"] / timing["median_seconds"] / 1e9
    figure, axes = plt.subplots(1, len(rates), figsize=(12, 3.4), layout="constrained")
    for axis, (job, by_streams) in zip(axes, rates.items(), strict=True):
        for streams, points in sorted(by_streams.items()):
            axis.plot(*zip(*sorted(points.items()), strict=True), "o-", label=streams)
        axis.set(title=job, xscale="log", xlabel="chunk size, MiB", ylim=0)
        axis.set_xticks([1, 4, 16, 64, 256], ["1", "4", "16", "64", "256"])
        axis.minorticks_off()
    figure.supylabel("GB/s of output", fontsize="medium")
    axes[0].legend(title="streams", ncols=2)


def transforms(planeflow: str, signal: str) -> None:
    _, axes = plt.subplots(1, 4, figsize=(12, 2.7), layout="constrained", width_ratios=[8, 8, 5, 5])
    for axis, (name, flags) in zip(axes, TRANSFORMS.items(), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            output = f"{folder}/out.npy"
            subprocess.run([planeflow, name, signal, *flags.split(), "-o", output], check=True)
            axis.imshow(np.load(output)[0], origin="lower", aspect="auto")
        axis.set_title(name)
        axis.axis("off")


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[1] not in ("timeline", "sweep", "transforms"):
        sys.exit(__doc__)
    globals()[sys.argv[1]](*sys.argv[3:])
    plt.savefig(sys.argv[2], dpi=100)


if __name__ == "__main__":
    main()
