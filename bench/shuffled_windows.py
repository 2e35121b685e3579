"""Times `pf.batches` over the windows of long compressed files, shuffled and in order.

Each order gets files that have just been opened, and so pays for all its decoding. The figures are
CPU time on two cores, the kernel's included.
"""

import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import planeflow as pf
import soundfile
from python_package import main, noise

RATE = 16_000
FILES = 12
SECONDS = 600
CODECS = {"mp3": ("MP3", None), "ogg": ("OGG", "VORBIS"), "opus": ("OGG", "OPUS")}
CHAIN = pf.Window(RATE) | pf.Spectrogram(400, hop=160, mels=80)


def write_recordings(folder: Path, extension: str, count: int) -> None:
    """A rising tone in noise. Only one is encoded, and the others are copies."""
    container, codec = CODECS[extension]
    first = folder / f"0.{extension}"
    with soundfile.SoundFile(first, "w", RATE, 1, codec, format=container) as file:
        for second in range(SECONDS):
            tone = np.sin(np.arange(RATE) * (0.05 + second / SECONDS))
            file.write(0.3 * tone + 0.1 * noise(1, RATE)[0])
    for number in range(1, count):
        shutil.copyfile(first, folder / f"{number}.{extension}")


def two_epochs(folder: Path, shuffle: bool, seed: int) -> tuple[list[float], list[float]]:
    """The milliseconds to the first batch and for a plane of each epoch, and the planes' sums."""
    fed = pf.batches(folder, CHAIN, 64, shuffle=shuffle, seed=seed)
    costs: list[float] = []
    for _ in range(2):
        began = time.process_time()
        sums: list[float] = []
        for batch in fed:
            if not costs:
                costs.append((time.process_time() - began) * 1e3)
            sums += batch.planes.sum((1, 2)).tolist()
        costs.append((time.process_time() - began) * 1e3 / len(sums))
    return costs, sorted(sums)


def windows(extension: str, share: float) -> str:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    rows = []
    with tempfile.TemporaryDirectory() as name:
        write_recordings(Path(name), extension, max(round(FILES * share), 1))
        for seed in range(3):
            in_order, expected = two_epochs(Path(name), False, seed)
            shuffled, sums = two_epochs(Path(name), True, seed)
            if sums != expected:
                sys.exit("the planes differ")
            rows.append((in_order[1], *shuffled))
    plain, start, first, second = map(statistics.median, zip(*rows, strict=True))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{plain:.3f} ms a plane in order; shuffled, {first:.3f} in the first epoch "
        f"({first / plain:.2f} times) and {second:.3f} in the second; "
        f"the first batch after {start:.0f} ms; {memory:.0f} MiB at most"
    )


if __name__ == "__main__":
    main(__doc__, {extension: partial(windows, extension) for extension in CODECS})
