#!/usr/bin/env python3
"""Writes generated signals: chirps, tones and bursts in noise. Usage: OUT.npy COUNT LENGTH"""

import sys

import numpy as np


def main() -> None:
    path, count, length = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    random = np.random.default_rng(0)
    time = np.linspace(0, 1, length)
    signals = np.empty((count, length), np.float32)
    for signal in signals:
        # Periods in samples, from 4 to a sixteenth of the signal.
        first, last, tone, burst = (
            4 * (length / 64) ** random.uniform(0, 1, 4) * [1, 1, 0.5, 0.5] + 1
        )
        period = first * (last / first) ** time * (1 + 0.2 * np.sin(random.uniform(10, 40) * time))
        envelope = np.exp(-(((time - random.uniform(0.2, 0.8)) / 0.07) ** 2))
        parts = [(period, 1.0), (np.full(length, tone), 0.4), (np.full(length, burst), envelope)]
        waves = [gain * np.sin(np.cumsum(2 * np.pi / each)) * each**-0.5 for each, gain in parts]
        signal[:] = np.sum(waves, axis=0) + 0.002 * random.standard_normal(length)
    np.save(path, signals)


if __name__ == "__main__":
    main()
