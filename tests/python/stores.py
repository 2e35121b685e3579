"""What the tests of Zarr outputs share."""

import os
import shutil
import subprocess
import unittest
import warnings
from pathlib import Path

import planeflow as pf
from common import COMMAND, Case, noise, write_wav

WORDS = "spectrogram clips --window 512 --n-fft 64 --hop 32 --db"
CHAIN = pf.Window(512) | pf.Spectrogram(n_fft=64, hop=32) | pf.Decibels()
FAULTS = COMMAND.parent / "libtest_faults.so"

needs_faults = unittest.skipUnless(FAULTS.exists(), "needs the tests' build")
needs_mpi = unittest.skipUnless(
    shutil.which("mpirun") and list(COMMAND.parent.parent.glob("*/libplaneflow-mpi.so")),
    "needs MPI",
)


def killed_at(step):
    """The environment of a process that has no locks, and dies before this rename or removal."""
    faults = {"LD_PRELOAD": str(FAULTS), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return os.environ | faults | {"FAULT_FLOCK": "1", "FAULT_KILL_AT": str(step)}


def mpirun(ranks):
    options = "--oversubscribe --allow-run-as-root --mca pml ob1"
    return f"mpirun -n {ranks} {options} --mca btl self,vader --mca oob_tcp_if_include lo".split()


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


def opened(store):
    """xarray must have nothing to warn of."""
    import xarray

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return xarray.open_zarr(store, chunks=None).load()


class StoreCase(Case):
    """Each test works in a folder whose clips give 12 planes, each in a chunk of its own."""

    def setUp(self):
        folder = self.folder()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)
        for number in range(4):
            write_wav(Path(f"clips/{number}.wav"), noise(1536, seed=number), 8000)

    def call(self, words, status=0, launcher=(), **options):
        words = words.split() if isinstance(words, str) else words
        done = subprocess.run(
            [*launcher, COMMAND, *words], capture_output=True, text=True, timeout=100, **options
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def refused(self, words, *parts, status=1):
        """The command fails with a message that has all the parts, and changes no file."""
        before = contents(".")
        message = self.call(words, status).stderr
        for part in parts:
            self.assertIn(part, message)
        self.assertEqual(contents("."), before)

    def assert_as_one_run(self, store):
        self.call(f"{WORDS} -o single.zarr --force")
        self.assertEqual(contents(store), contents("single.zarr"))
