"""Whole commands on each kind of input, at a usual size and at ten times that.

Usage: FOLDER RUNS CASE PLANEFLOW SCALE
"""

import json
import os
import shutil
import statistics
import struct
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from commands import Cases, noise, run, write_wavs

# Writes the input of some size, and gives the command's words and the number of its planes.
Job = Callable[[int], tuple[str, int]]


def wav_files(count: int) -> tuple[str, int]:
    write_wavs(Path("wavs"), count)
    return "spectrogram wavs --mels 32", count


def array_rows(count: int) -> tuple[str, int]:
    np.save("rows.npy", noise(count, 64))
    return "gaf rows.npy --time-axis 1 --size 16", count


def table_rows(count: int) -> tuple[str, int]:
    np.savetxt("rows.csv", noise(count, 64), "%.4f", ",")
    return "gaf rows.csv --time-axis 1 --size 16", count


def windows_of_columns(count: int) -> tuple[str, int]:
    header = ",".join(f"sensor{column}" for column in range(count))
    np.savetxt("wide.csv", noise(20_000, count), "%.4f", ",", header=header, comments="")
    return "gaf wide.csv --time-axis 0 --window 100 --size 8", 200 * count


def windows_of_a_row(length: int) -> tuple[str, int]:
    np.savetxt("row.csv", noise(1, length), "%.4f", ",")
    return "gaf row.csv --window 100 --size 8", length // 100


def events_of_files(count: int) -> tuple[str, int]:
    """All files have one name."""
    for number in range(count):
        os.makedirs(f"subjects/{number}")
        np.save(f"subjects/{number}/data.npy", noise(200))
    rows = "".join(f"{number}/data.npy,50\n" for number in range(count))
    Path("events.csv").write_text(f"file,sample\n{rows}")
    return "gaf subjects --window 100 --size 8 --events events.csv", count


def matlab_variables(count: int) -> tuple[str, int]:
    def element(kind: int, data: bytes) -> bytes:
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    head = element(6, struct.pack("<II", 6, 0)) + element(5, struct.pack("<ii", 1, 200))
    samples = element(9, noise(200).astype("<f8").tobytes())
    names = (element(1, f"x{number}".encode()) for number in range(count))
    variables = b"".join(element(14, head + name + samples) for name in names)
    Path("many.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + variables)
    return "gaf many.mat --variable * --size 8", count


def windows_of_a_gap(length: int) -> tuple[str, int]:
    np.save("gap.npy", np.concatenate([noise(100), np.full(length, np.nan, "f4"), noise(100)]))
    return "gaf gap.npy --fill-gaps --window 100 --size 8", (length + 200) // 100


JOBS: dict[str, tuple[Job, int]] = {
    "WAV files": (wav_files, 10_000),
    "rows of an array": (array_rows, 100_000),
    "rows of a table": (table_rows, 100_000),
    "columns of a table, in windows": (windows_of_columns, 300),
    "samples of a table's row, in windows": (windows_of_a_row, 500_000),
    "files of one name, with events": (events_of_files, 4_000),
    "MATLAB variables": (matlab_variables, 3_000),
    "missing samples, filled and in windows": (windows_of_a_gap, 2_000_000),
}


class Growth(Cases):
    def seconds(self, name: str, job: Job, size: int) -> float:
        os.mkdir("input")
        os.chdir("input")
        words, planes = job(size)
        command = [self.planeflow, *words.split(), "--backend", "host", "-o", "out.npy"]
        peaks = []
        row = f"growth: {size} {name}"
        self.time(0, {row: ("out.npy", lambda: peaks.append(run(command)))})
        seconds = self.results[-1]["seconds"]
        assert isinstance(seconds, list)
        if len(np.load("out.npy", mmap_mode="r")) != planes:
            sys.exit("planes are missing")
        self.results.append({"name": f"{row}, MiB of memory", "value": 1024 * max(peaks)})
        os.chdir("..")
        shutil.rmtree("input")
        return float(statistics.median(seconds))

    def grow(self, name: str) -> None:
        job, size = JOBS[name]
        small, large = (self.seconds(name, job, self.scaled(size) * factor) for factor in (1, 10))
        ratio = {"name": f"growth: ten times the {name}, times as long", "value": large / small}
        self.results.append(ratio)


def main() -> None:
    folder, runs, _, planeflow, scale = sys.argv[1:]
    cases = Growth(int(runs), os.path.abspath(planeflow), float(scale))
    os.chdir(folder)
    for name in JOBS:
        cases.grow(name)
    print(json.dumps(cases.results))


if __name__ == "__main__":
    main()
