"""The pinned command lines, and a way to run them. PLANEFLOW_COMMAND names the program."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

INPUTS = Path(__file__).resolve().parents[1] / "stored/inputs"
STORED = INPUTS.parent / "a94b0bf"
COMMAND = os.environ["PLANEFLOW_COMMAND"]
INPUT_TIME = 1_700_000_000

# Each gives five planes, which stored/planes/NAME.npy holds.
CASES = {
    "scalogram": "scalogram rows.npy --scales 2,4.5,8",
    "scalogram-spelt-out": "scalogram rows.npy --scales 2.0,4.50,8e0 --wavelet cmor1.5-1.0"
    " --precision 12 --dtype float32 --skip-columns 0",
    "scalogram-flags": "scalogram rows.npy --scales 1:9:3 --wavelet mexh --precision 10",
    "scalogram-float16": "scalogram rows.npy --scales=2:7:4 --wavelet=cgau2 --dtype float16",
    "spectrogram": "spectrogram rows.npy --dtype uint8",
    "spectrogram-spelt-out": "spectrogram rows.npy --n-fft 2048 --hop 512 --power 2 --dtype uint8",
    "spectrogram-magnitude": "spectrogram rows.npy --n-fft 8 --hop 6 --power 1",
    "spectrogram-db": "spectrogram rows.npy --n-fft 9 --hop 6 --db",
    "spectrogram-unused-rate": "spectrogram rows.npy --n-fft 8 --hop 6 --sample-rate 100",
    "mels-db": "spectrogram rows.npy --n-fft 16 --hop 8 --mels 3 --sample-rate 8000 --db",
    "mels-rate-of-files": "spectrogram clips --n-fft 16 --hop 8 --mels 3",
    "mels-rate-repeated": "spectrogram clips --n-fft 16 --hop 8 --mels 3 --sample-rate 8e3",
    "gaf": "gaf rows.npy --length 7",
    "gaf-spelt-out": "gaf rows.npy --size 6 --method summation",
    "gaf-difference": "gaf rows.npy --size 7 --method difference",
    "gaf-mono": "gaf clips solo.wav duo.wav --mono --size 5 --dtype uint8",
    "recurrence": "recurrence table.csv --skip-columns 1 --trim-nan --length 10",
    "recurrence-spelt-out": "recurrence rows.npy --dimension 1 --delay 1 --length 6",
    "recurrence-threshold": "recurrence rows.npy --dimension 3 --delay 8 --threshold 1.25",
}


def copy_inputs(folder):
    shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
    for path in Path(folder).rglob("*"):
        os.utime(path, (INPUT_TIME, INPUT_TIME))


def output_names(case):
    """The files of a case's planes in an output folder, in the planes' order."""
    if "--mono" in CASES[case]:
        return ["a.npy", "b.npy", "more/c.npy", "solo.npy", "duo.npy"]
    if "clips" in CASES[case]:
        return ["a_0.npy", "a_1.npy", "b.npy", "more/c_0.npy", "more/c_1.npy"]
    return [f"{Path(CASES[case].split()[1]).stem}_{row}.npy" for row in range(5)]


class ReleasedTest(unittest.TestCase):
    """Each test starts in a folder that holds only the inputs."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        copy_inputs(".")

    def call(self, words, status=0, launcher=()):
        done = subprocess.run(
            [*launcher, COMMAND, *words.split()], capture_output=True, text=True, timeout=200
        )
        self.assertEqual(done.returncode, status, f"{words}\n{done.stderr}")
        return done

    def planes(self, words):
        self.call(f"{words} -o result.npy --force")
        return np.load("result.npy")

    def read_folder(self, folder, case):
        found = [str(path.relative_to(folder)) for path in Path(folder).rglob("*.npy")]
        self.assertCountEqual(found, output_names(case))
        return np.stack([np.load(Path(folder, name)) for name in output_names(case)])

    def assert_planes(self, got, case, chosen=slice(None)):
        """Twice the documented tolerance and more, since both sides may be off by it."""
        expected = np.load(STORED / "planes" / f"{case}.npy")
        self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
        self.assertTrue(got.flags.c_contiguous)
        share = 2e-3 if "--db" in CASES[case] or got.dtype == np.float16 else 3e-5
        peak = max(float(np.abs(expected).max()), "scalogram" in case)
        np.testing.assert_allclose(
            got[chosen].astype(float),
            expected[chosen].astype(float),
            rtol=0,
            atol=1 if got.dtype == np.uint8 else share * peak,
        )
