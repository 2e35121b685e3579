"""Generated files for the benchmarks that start from files, and the time to read those alone."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

POOL = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
#: Of `hydrophone`, in Hz.
RATE = 96_000


def voice(length: int, bits: int = 16) -> Any:
    """Tones that swell and fade, over noise. FLAC packs it about as tightly as it does speech."""
    random = np.random.default_rng(0)
    at = np.arange(min(length, 1 << 21))
    tones = sum(np.sin(at * 0.05 * k + 9 * np.sin(at / 900)) / k for k in range(1, 9))
    wave = 0.2 * np.sin(at / 3000) ** 2 * tones + 0.002 * random.standard_normal(len(at))
    return np.resize((wave * 2 ** (15 if bits == 16 else 31)).astype(f"i{bits // 12 * 2}"), length)


@contextmanager
def copies(count: float, suffix: str, write: Callable[[Path], object]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number:05}{suffix}") for number in range(max(int(count), 1))]
        write(files[0])
        list(POOL.map(partial(shutil.copy, files[0]), files[1:]))
        yield files


def alone(kind: str, files: Sequence[Path]) -> float:
    program = Path(__file__).resolve().parents[1] / "files-alone"
    return float(subprocess.check_output([program, kind, *files]))


@contextmanager
def hydrophone(share: float, suffix: str, bits: int = 16) -> Iterator[list[Path]]:
    """16 recordings of half an hour at 96 kHz, or at 24 bits of a quarter."""
    samples = voice(max(int((30 if bits == 16 else 15) * share), 1) * 60 * RATE, bits)
    write = partial(soundfile.write, data=samples, samplerate=RATE, subtype=f"PCM_{bits}")
    with copies(16, suffix, write) as files:
        yield files
