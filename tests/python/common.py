"""What the tests of the Python package share. They import whichever `planeflow` Python finds."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
import wave
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = Path(os.environ.get("PLANEFLOW_SAMPLES", ROOT.parent / "shared/data/formats"))
COMMAND = Path(os.environ.get("PLANEFLOW_BIN", Path(sys.executable).parent), "planeflow")


def needs(*modules):
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def distances(signals):
    """What `Recurrence()` gives."""
    signals = np.asarray(signals).astype(np.float32)
    return np.abs(signals[..., :, None] - signals[..., None, :])


def pcm_of(signals, dtype):
    """Returns the integers, and the floats that they stand for."""
    limits = np.iinfo(dtype)
    half = 2.0 ** (limits.bits - 1)
    steps = np.floor(signals.astype(float) * 0.9 * half)
    return (steps + (half if limits.min == 0 else 0)).astype(dtype), steps / half


def write_wav(path, samples, rate):
    """Returns the samples as they will be read."""
    pcm = (samples * 32767).astype("<i2")
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm.tobytes())
    return pcm.astype(np.float32) / 32768


class Case(unittest.TestCase):
    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def assert_close(self, actual, expected, tolerance=1e-5):
        actual, expected = np.asarray(actual), np.asarray(expected)
        self.assertEqual(actual.shape, expected.shape)
        bound = tolerance * np.abs(expected).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)

    def output_of(self, program):
        """Runs it in a process of its own, where a hang is a failure."""
        command = [sys.executable, "-c", textwrap.dedent(program)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()
