"""The readers, as whole commands on two cores. Usage: FOLDER RUNS CASE PLANEFLOW SCALE

CASE is mp3, opus, edf, hdf5 or csv. A rival is the usual Python reader followed by librosa, as a
plain loop and as a pool of two processes. Unlike planeflow, it does not wait for the disk.
"""

import json
import os
import shutil
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import check_output

import numpy as np
from commands import Cases, noise, require_close, run

CHANNELS = 64
# Each format's text defines `names`, and `plane(name)`.
RIVAL = """
import multiprocessing, os, sys
if sys.argv[1] == "pool":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import librosa, numpy
{}
def save(number):
    numpy.save(f"{{sys.argv[1]}}/{{number}}.npy", plane(names[number]))
os.mkdir(sys.argv[1])
if sys.argv[1] == "warm":
    save(0)
elif sys.argv[1] == "loop":
    list(map(save, range(len(names))))
else:
    # The first plane loads what librosa imports lazily, once for both processes.
    save(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(save, range(1, len(names)))
"""
CLIPS = """
names = sorted(os.listdir("clips"))
def plane(name):
    return librosa.feature.melspectrogram(y=librosa.load(f"clips/{name}", sr=16000)[0], sr=16000)
"""
EDF = f"""
import pyedflib
names = range({CHANNELS})
def plane(channel):
    with pyedflib.EdfReader("in.edf") as file:
        return abs(librosa.stft(file.readSignal(channel).astype("f4"))) ** 2
"""
HDF5 = f"""
import h5py
names = range({CHANNELS})
def plane(channel):
    with h5py.File("in.h5") as file:
        return abs(librosa.stft(file["signals"][channel])) ** 2
"""


def write_clips(count: int, extension: str, rate: int) -> list[Path]:
    """Five seconds of a tone in noise each. Only ten are encoded, and the others are copies."""
    import soundfile

    os.mkdir("clips")
    paths = [Path(f"clips/{number:06}.{extension}") for number in range(count)]
    kind = {"format": "OGG", "subtype": "OPUS"} if extension == "opus" else {}
    for number, path in enumerate(paths[:10]):
        tone = np.sin(np.arange(5 * rate) * (number + 1) / 20)
        soundfile.write(path, 0.3 * tone + 0.1 * noise(5 * rate), rate, **kind)
    for number, path in enumerate(paths[10:]):
        shutil.copyfile(paths[number % 10], path)
    return paths


def write_edf(records: int) -> None:
    """in.edf, in records of one second at 512 Hz."""
    fields = [("0", 8), ("", 160), ("01.01.20", 8), ("00.00.00", 8), (256 * (CHANNELS + 1), 8)]
    fields += [("", 44), (records, 8), (1, 8), (CHANNELS, 4)]
    fields += [(f"EEG {channel}", 16) for channel in range(CHANNELS)]
    for field in [("", 80), ("uV", 8), (-500, 8), (500, 8), (-32768, 8), (32767, 8), ("", 80)]:
        fields += [field] * CHANNELS
    fields += [(512, 8)] * CHANNELS + [("", 32 * CHANNELS)]
    samples = (noise(101, CHANNELS, 512) * 65535).astype("<i2")
    with open("in.edf", "wb") as file:
        file.write("".join(str(value).ljust(width) for value, width in fields).encode())
        for first in range(0, records, len(samples)):
            file.write(samples[: records - first].tobytes())


class Readers(Cases):
    def median(self, name: str) -> float:
        (seconds,) = (row["seconds"] for row in self.results if row["name"] == name)
        assert isinstance(seconds, list)
        return float(statistics.median(seconds))

    def figure(self, name: str, value: float) -> None:
        self.results.append({"name": name, "value": value})

    def race(self, name: str, words: str, rival: str) -> None:
        """Each output is checked and removed before the next, so none waits for another's pages."""
        peaks = []
        ours = [self.planeflow, "spectrogram", *words.split(), "--backend", "host", "-o", "out.npy"]
        self.time(0, {f"{name}: planeflow": ("out.npy", lambda: peaks.append(run(ours)))})
        last = len(np.load("out.npy", mmap_mode="r")) - 1
        plane = np.array(np.load("out.npy", mmap_mode="r")[last])
        os.remove("out.npy")

        def write_alone() -> None:
            with open("bytes", "wb", buffering=0) as file:
                for _ in range(last + 1):
                    file.write(plane.data)
                os.fsync(file.fileno())

        self.time((last + 1) * plane.nbytes, {f"{name}: writing alone": ("bytes", write_alone)})
        os.remove("bytes")
        self.figure(f"{name}: MiB of memory", 1024 * max(peaks))
        # librosa's first run on a machine compiles its functions.
        run([sys.executable, "-c", RIVAL.format(rival), "warm"])
        for form in ("loop", "pool"):
            theirs = [sys.executable, "-c", RIVAL.format(rival), form]
            self.time(0, {f"{name}: {form}": (form, runner(theirs))})
            require_close(plane, np.load(f"{form}/{last}.npy"))
            shutil.rmtree(form)
            ratio = self.median(f"{name}: {form}") / self.median(f"{name}: planeflow")
            self.figure(f"{name}: times faster than Python's {form}", ratio)

    def clips(self, name: str, rate: int) -> None:
        import soundfile

        paths = write_clips(self.scaled(1000), name, rate)

        def decode() -> None:
            with ThreadPoolExecutor(2) as pool:
                sum(pool.map(lambda path: len(soundfile.read(path, dtype="float32")[0]), paths))

        self.race(name, "clips --resample 16000 --mels 128", CLIPS)
        self.time(0, {f"{name}: decoding alone": ("none", decode)})
        share = self.median(f"{name}: decoding alone") / self.median(f"{name}: planeflow")
        self.figure(f"{name}: share of the rate of decoding alone", share)

    def mp3(self) -> None:
        self.clips("mp3", 44100)

    def opus(self) -> None:
        self.clips("opus", 48000)

    def edf(self) -> None:
        write_edf(self.scaled(10**9 // (CHANNELS * 512 * 2)))
        self.race("edf", "in.edf", EDF)

    def hdf5(self) -> None:
        import h5py

        length = self.scaled(10**9 // (CHANNELS * 4))
        samples = noise(length + CHANNELS)
        with h5py.File("in.h5", "w") as file:
            signals = file.create_dataset("signals", (CHANNELS, length), "f4")
            for channel in range(CHANNELS):
                signals[channel] = samples[channel : channel + length]
        self.race("hdf5", "in.h5", HDF5)

    def csv(self) -> None:
        seconds = self.scaled(10_000)
        rows = [f".{n:03},{x:.6f},{y:.6f},{z:.6f}\n" for n, (x, y, z) in enumerate(noise(1000, 3))]
        with open("in.csv", "w") as file:
            file.write("time (s),x,y,z\n")
            for second in range(seconds):
                file.write(str(second).join(["", *rows]))
        ours = [self.planeflow, "inspect", "in.csv", "--time-axis", "0"]
        theirs = [sys.executable, "-c", "import pandas; pandas.read_csv('in.csv')"]
        if f"{1000 * seconds} samples at 1000 Hz" not in check_output(ours, text=True):
            sys.exit("rows are missing")
        contenders = {"csv: planeflow": ours, "csv: pandas": theirs}
        size = os.path.getsize("in.csv")
        self.time(size, {name: ("none", runner(words)) for name, words in contenders.items()})
        ratio = self.median("csv: pandas") / self.median("csv: planeflow")
        self.figure("csv: times faster than pandas", ratio)


def runner(command: list[str]) -> Callable[[], object]:
    return lambda: run(command)


def main() -> None:
    folder, runs, case, planeflow, scale = sys.argv[1:]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    cases = Readers(int(runs), os.path.abspath(planeflow), float(scale))
    own = Path(folder, case).absolute()
    own.mkdir()
    os.chdir(own)
    getattr(cases, case)()
    shutil.rmtree(own)
    print(json.dumps(cases.results))


if __name__ == "__main__":
    main()
