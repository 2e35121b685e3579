"""Whole commands, timed from outside. Usage: FOLDER RUNS CASE PLANEFLOW SCALE"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rival import Floats

MAIN_JOB = ["--scales", "2:2048:206", "--precision", "12"]
LIBROSA_LOOP = """
import sys, pathlib, librosa, numpy
out = pathlib.Path(sys.argv[2])
out.mkdir()
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.wav")):
    signal, rate = librosa.load(path, sr=None)
    numpy.save(out / path.stem, librosa.feature.melspectrogram(y=signal, sr=rate))
"""
PYWT_LOOP = """
import sys, pathlib, wave, numpy, pywt, PIL.Image
out = pathlib.Path(sys.argv[2])
out.mkdir()
with wave.open(sys.argv[1]) as file:
    signal = numpy.frombuffer(file.readframes(file.getnframes()), "<i2") / numpy.float32(32768)
signal = signal.astype(sys.argv[3])
scales = numpy.geomspace(2, 64, 224)
for start in range(0, len(signal) - 4095, 4096):
    plane = abs(pywt.cwt(signal[start : start + 4096], scales, "cmor1.5-1.0", method="fft")[0])
    plane = 20 * numpy.log10(numpy.maximum(plane, max(1e-5, 1e-4 * plane.max())))
    small = numpy.asarray(PIL.Image.fromarray(plane).resize((224, 224), PIL.Image.BILINEAR))
    levels = numpy.rint((small.clip(-50, 0) + 50) * (255 / 50)).astype(numpy.uint8)
    PIL.Image.fromarray(levels).save(out / f"recording_at{start}.png")
"""


def run(command: Sequence[str | Path]) -> float:
    """Returns the program's peak memory in GiB. `wait4` would count this process's too."""
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        peak = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+)", status):
                peak = int(found[1])
            time.sleep(0.005)
        if process.returncode != 0:
            messages.seek(0)
            sys.exit(messages.read().decode())
    return peak / 2**20


def require_close(got: Floats, expected: Floats) -> None:
    if not np.abs(got - expected).max() <= 1e-4 * np.abs(expected).max():
        sys.exit("the outputs differ")


def noise(*shape: int) -> Floats:
    return np.random.default_rng(0).random(shape, np.float32) - np.float32(0.5)


def write_wavs(folder: Path, count: int) -> None:
    folder.mkdir()
    samples = (noise(count + 16000) * 32767).astype("<i2")
    for number in range(count):
        with wave.open(str(folder / f"{number:06}.wav"), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(samples[number : number + 16000].tobytes())


def write_recording(seconds: int, rate: int) -> None:
    """recording.wav, which repeats a little over a second of noise."""
    samples = (noise(rate + 7) * 32767).astype("<i2")
    with wave.open("recording.wav", "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for start in range(0, seconds * rate, len(samples)):
            file.writeframesraw(samples[: seconds * rate - start].tobytes())


@dataclass
class Cases:
    runs: int
    planeflow: str
    scale: float
    results: list[dict[str, object]] = field(default_factory=list)

    def scaled(self, count: int) -> int:
        return max(2, int(count * self.scale))

    def time(self, size: int, contenders: dict[str, tuple[str, Callable[[], object]]]) -> None:
        """Each contender has an output, which goes before its turn, and an action."""
        seconds: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(self.runs):
            for name, (output, action) in contenders.items():
                shutil.rmtree(output, ignore_errors=True)
                Path(output).unlink(missing_ok=True)
                os.sync()
                began = time.perf_counter()
                action()
                seconds[name].append(time.perf_counter() - began)
                print(f"  {name}: {seconds[name][-1]:.1f} s", file=sys.stderr)
        self.results += [{"name": n, "bytes": size, "seconds": s} for n, s in seconds.items()]

    def wav(self) -> None:
        count = self.scaled(10_000)
        write_wavs(Path("wavs"), count)
        ours = [self.planeflow, "spectrogram", "wavs", "--mels", "128", "-o", "ours/"]
        theirs = [sys.executable, "-c", LIBROSA_LOOP, "wavs", "theirs"]
        self.time(
            count * 128 * 32 * 4,
            {
                "wav: planeflow": ("ours", lambda: run(ours)),
                "wav: librosa": ("theirs", lambda: run(theirs)),
            },
        )
        for path in Path("theirs").iterdir():
            require_close(np.load("ours" / Path(path.name)), np.load(path))

    def file(self) -> None:
        count = self.scaled(556)
        np.save("in.npy", noise(count, 65536))
        np.save("last.npy", noise(count, 65536)[-1])
        run(
            [
                self.planeflow,
                "scalogram",
                "last.npy",
                *MAIN_JOB,
                "-o",
                "one.npy",
                "--backend",
                "host",
            ]
        )
        plane = np.load("one.npy")[0]
        peaks = []

        def from_memory() -> None:
            with open("out.npy", "wb", buffering=0) as file:
                for _ in range(count):
                    file.write(plane.data)
                os.fsync(file.fileno())

        def ours() -> None:
            peaks.append(run([self.planeflow, "scalogram", "in.npy", *MAIN_JOB, "-o", "out.npy"]))

        contenders = {
            "file: from memory": ("out.npy", from_memory),
            "file: planeflow": ("out.npy", ours),
        }
        self.time(count * plane.nbytes, dict(contenders))
        require_close(np.load("out.npy", mmap_mode="r")[-1], plane)
        os.remove("out.npy")
        self.results.append({"name": "file: GiB of memory", "value": max(peaks)})

    def ranks(self) -> None:
        count = self.scaled(200)
        np.save("in.npy", noise(count, 65536))
        job = ["scalogram", "in.npy", *MAIN_JOB, "--dtype", "float16"]
        self.one_rank_and_two("ranks", job, count * 206 * 65536 * 2)

    def ranks_small(self) -> None:
        """A job whose output is too small for the disk to matter."""
        count = self.scaled(100)
        np.save("in.npy", noise(count, 20100))
        job = ["recurrence", "in.npy", "--dimension", "20001"]
        self.one_rank_and_two("ranks_small", job, count * 100 * 100 * 4)

    def one_rank_and_two(self, name: str, words: list[str], size: int) -> None:
        launcher = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,vader"
        launcher += " --mca oob_tcp_if_include lo -n 2"
        job = [self.planeflow, *words, "--backend", "host", "--host-threads", "1", "-o"]
        self.time(
            size,
            {
                f"{name}: 1": ("1.npy", lambda: run([*job, "1.npy"])),
                f"{name}: 2": ("2.npy", lambda: run([*launcher.split(), *job, "2.npy"])),
            },
        )
        run(["cmp", "1.npy", "2.npy"])

    def hours(self) -> None:
        """Peak memory varies little, so each length runs once."""
        job = "spectrogram recording.wav --mels 128 --backend host -o out.npy"
        for hours in (1, 10):
            seconds = self.scaled(3600) * hours
            write_recording(seconds, 16000)
            peak = run([self.planeflow, *job.split()])
            plane = np.load("out.npy", mmap_mode="r")[0]
            if plane.shape != (128, seconds * 16000 // 512 + 1) or not plane[:, -1].all():
                sys.exit("frames are missing")
            self.results.append({"name": f"hours: {hours}, MiB of memory", "value": 1024 * peak})
            os.remove("out.npy")

    def png(self) -> None:
        from PIL import Image

        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        seconds = self.scaled(600)
        write_recording(seconds, 8000)
        job = "scalogram recording.wav --window 4096 --scales 2:64:224 --db --resize 224x224"
        job += " --range=-50:0 --format png --backend host -o ours/"
        theirs = [sys.executable, "-c", PYWT_LOOP, "recording.wav"]
        self.time(
            seconds * 8000 // 4096 * 224 * 224,
            {
                "png: planeflow": ("ours", lambda: run([self.planeflow, *job.split()])),
                "png: pywt": ("theirs", lambda: run([*theirs, "theirs", "float32"])),
            },
        )
        # PyWavelets is quicker in float32, but then a few pixels are some levels from its own
        # result in float64. So the first windows are also checked against that.
        write_recording(min(seconds, 10), 8000)
        run([*theirs, "exact", "float64"])
        for folder, measure, limit in (("theirs", np.mean, 0.01), ("exact", np.max, 1)):
            for path in Path(folder).iterdir():
                got, right = (np.array(Image.open(p), int) for p in (Path("ours", path.name), path))
                if measure(np.abs(got - right)) > limit:
                    sys.exit("the images differ")


def main() -> None:
    folder, runs, case, planeflow, scale = sys.argv[1:]
    own = Path(folder, case).absolute()
    own.mkdir()
    os.chdir(own)
    cases = Cases(int(runs), planeflow, float(scale))
    getattr(cases, case)()
    shutil.rmtree(own)
    print(json.dumps(cases.results))


if __name__ == "__main__":
    main()
