"""Runs the built programs as a user would. PLANEFLOW_BIN names their folder."""

import csv
import os
import resource
import struct
import subprocess
import tempfile
import unittest
import wave
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PLANEFLOW_BIN", ROOT / "build/bin")).resolve()
# Left to choose, such small jobs stay on the host.
BACKEND = "cuda" if "PLANEFLOW_REQUIRE_GPU" in os.environ else "auto"


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def distances(signals):
    """What `recurrence` gives with its defaults."""
    signals = np.atleast_2d(signals).astype(np.float32)
    return np.abs(signals[:, :, None] - signals[:, None, :])


def read_png(path):
    """The pixels of an image with 8 bits a channel, whose rows all have PNG's Sub filter."""
    data = Path(path).read_bytes()
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    width, height, depth = struct.unpack(">IIB", data[16:25])
    packed, at = b"", 8
    while at < len(data):
        size, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    lines = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    assert depth == 8 and (width == 1 or (lines[:, 0] == 1).all())
    pixels = np.cumsum(lines[:, 1:].reshape(height, width, -1), axis=1, dtype=np.uint8)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def read_index(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(index, name):
    return [row[name] for row in index]


def command(words):
    return [BIN / "planeflow", *(words.split() if isinstance(words, str) else words)]


def faulty(**faults):
    """An environment in which the system misbehaves as faults.cpp describes."""
    return {
        **os.environ,
        "LD_PRELOAD": str(BIN / "libtest_faults.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        **{f"FAULT_{name.upper()}": str(value) for name, value in faults.items()},
    }


class CommandTest(unittest.TestCase):
    """Each test has an empty working folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def call(self, words, status=0, launcher=(), **options):
        done = subprocess.run(
            [*launcher, *command(words)], capture_output=True, text=True, timeout=100, **options
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def planes(self, words):
        if BACKEND != "auto" and "--backend" not in words:
            words += f" --backend {BACKEND}"
        self.call(f"{words} -o result.npy --force")
        return np.load("result.npy")

    def refused(self, words, *parts, status=1, **options):
        """The command fails with a message that has all the parts, and changes no file."""
        before = self.files()
        message = self.call(words, status, **options).stderr
        for part in parts:
            self.assertIn(part, message)
        self.assertEqual(self.files(), before)

    def refused_at_once(self, words, *parts, status=1):
        """The same within 512 MiB and 10 s of processor time."""

        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
            resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

        words += " -o out.npy --backend host --host-threads 2"
        self.refused(words, *parts, status=status, preexec_fn=cap)

    def reads_as(self, words, signals, tolerance=0):
        """The inputs give just these signals, as a linear transform shows that keeps signs.

        Returns the messages and the index. The tolerance is a share of each plane's peak.
        """
        words = words.split() if isinstance(words, str) else words
        linear = "scalogram --scales 1,4 --wavelet gaus1 --coefficients real --force".split()
        with tempfile.TemporaryDirectory() as folder:
            names = [f"{folder}/{number}.npy" for number in range(len(signals))]
            for name, signal in zip(names, signals, strict=True):
                np.save(name, np.asarray(signal, np.float32))
            self.call([*linear, *names, "-o", f"{folder}/wanted/"])
            done = self.call(
                [*linear, *words, "-o", f"{folder}/got/", "--index", f"{folder}/i.csv"]
            )
            index = read_index(f"{folder}/i.csv")
            outputs = [row["output"] for row in index if row["plane"]]
            self.assertEqual(len(outputs), len(signals))
            for number, output in enumerate(outputs):
                got, wanted = (
                    np.load(f"{folder}/got/{output}"),
                    np.load(f"{folder}/wanted/{number}.npy"),
                )
                self.assertEqual(got.shape, wanted.shape)
                np.testing.assert_allclose(got, wanted, 0, (tolerance + 2e-6) * abs(wanted).max())
        return done.stderr, index

    def files(self, folder="."):
        return {
            str(path.relative_to(folder)): path.is_file() and path.stat().st_mtime_ns
            for path in Path(folder).rglob("*")
        }

    def write(self, name, data):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)

    def write_wav(self, name, channels, rate=8000):
        """Returns the channels as they read back."""
        samples = np.round(np.atleast_2d(channels) * 32767).astype("<i2")
        self.write(name, b"")
        with wave.open(name, "wb") as file:
            file.setparams((len(samples), 2, rate, 0, "NONE", ""))
            file.writeframes(samples.T.tobytes())
        return samples.astype(np.float32) / 32768

    def write_float_wav(self, name, samples, rate=8000):
        data = np.asarray(samples, "<f4").tobytes()
        header = struct.pack("<4sI4s4sI", b"RIFF", 36 + len(data), b"WAVE", b"fmt ", 16)
        header += struct.pack("<HHIIHH4sI", 3, 1, rate, 4 * rate, 4, 32, b"data", len(data))
        self.write(name, header + data)

    def assert_same(self, got, expected):
        self.assertEqual(got.shape, expected.shape)
        np.testing.assert_array_equal(got, expected)
