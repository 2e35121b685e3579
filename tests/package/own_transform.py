"""Kills the built example of apps/examples/own_transform, resumes it, and checks its planes.

Usage, in an empty folder: own_transform.py PROGRAM
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

COUNT, LAGS, FRAME, FRAMES = 100, 128, 512, 100

signals = np.random.default_rng(0).uniform(-1, 1, (COUNT, FRAMES * FRAME)).astype(np.float32)
Path("in").mkdir()
for number, signal in enumerate(signals):
    np.save(f"in/{number}.npy", signal)

# On one core the run lasts long enough to be killed, whatever the machine.
core = str(min(os.sched_getaffinity(0)))
command = [sys.argv[1], "in/", "out/"]
with subprocess.Popen(["taskset", "-c", core, *command]) as first:
    while not list(Path("out").glob(".partial/done-*")):
        assert first.poll() is None, "the run ended before it recorded a plane"
        time.sleep(0.005)
    first.kill()
assert not list(Path("out").glob("*.npy"))

summary = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
print(summary, end="")
assert 0 < int(re.search(r"(\d+) resumed", summary)[1]) < COUNT
for number, signal in enumerate(signals):
    padded = np.pad(signal, (0, LAGS))
    products = signal * np.lib.stride_tricks.sliding_window_view(padded, len(signal))[:LAGS]
    expected = products.reshape(LAGS, FRAMES, FRAME).sum(axis=2)
    np.testing.assert_allclose(np.load(f"out/{number}.npy"), expected, rtol=0, atol=1e-3)
