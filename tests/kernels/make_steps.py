"""Makes steps.json, the expected results of the steps, with Pillow, librosa, soxr and Matplotlib.

    pip install pillow librosa soxr matplotlib && python tests/kernels/make_steps.py

A case is a recipe's links and the length of a signal. Of a large result, only every `step`-th
element is kept.
"""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import librosa
import matplotlib
import numpy as np
from PIL import Image

MOST_KEPT = 150

# The links, the signal's length, its sample rate, and the library's result.
Case = tuple[str, int, float, np.ndarray]


def signal(length: int) -> np.ndarray:
    """As `reference_signal` in steps_test.cpp: noise with all frequencies, on a slow swing."""
    i = np.arange(length, dtype=np.uint64)
    noise = (i * i * 2654435761 % 2**32 >> 16).astype(np.float64) / 65536
    return (noise - 0.5 + np.sin(i / 50)).astype(np.float32)


def distances(length: int) -> np.ndarray:
    x = signal(length).astype(np.float64)
    return np.abs(x[:, None] - x[None, :]).astype(np.float32)


def powers(length: int) -> np.ndarray:
    return np.abs(librosa.stft(signal(length).astype(np.float64), n_fft=64, hop_length=8)) ** 2


def resized(plane: np.ndarray, rows: int, columns: int) -> np.ndarray:
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize((columns, rows), Image.Resampling.BILINEAR))


def resize_cases() -> Iterator[Case]:
    for length, rows, columns in (
        (1, 3, 2),
        (7, 20, 31),
        (50, 50, 49),
        (97, 1, 1),
        (300, 224, 224),
        (301, 400, 7),
        (640, 9, 1000),
    ):
        links = f"recurrence | resize rows={rows} columns={columns}"
        yield links, length, 1, resized(distances(length), rows, columns)
    links = "spectrogram n_fft=64 hop=8 | resize rows=40 columns=11"
    yield links, 20000, 1, resized(powers(20000), 40, 11)


def decibel_cases() -> Iterator[Case]:
    power = "spectrogram n_fft=64 hop=8 | db"
    yield power, 900, 1, librosa.power_to_db(powers(900))
    yield (
        f"{power} reference=max range=30",
        900,
        1,
        librosa.power_to_db(powers(900), ref=np.max, top_db=30),
    )
    expected = librosa.power_to_db(powers(900), ref=7, amin=0.5, top_db=None)
    yield f"{power} reference=7 floor=0.5 range=none", 900, 1, expected
    yield "recurrence | db", 12, 1, librosa.amplitude_to_db(distances(12))
    yield "recurrence | db range=none", 12, 1, librosa.amplitude_to_db(distances(12), top_db=None)
    expected = librosa.amplitude_to_db(distances(12), ref=0.25, amin=0.1)
    yield "recurrence | db reference=0.25 floor=0.1", 12, 1, expected


def color_cases() -> Iterator[Case]:
    plane = distances(40)
    for name in ("viridis", "magma", "turbo", "jet", "gray"):
        levels = np.rint(np.clip((plane - 0.25) / 0.75, 0, 1) * 255).astype(int)
        colors = matplotlib.colormaps[name](levels)[..., :3] * 255
        yield f"recurrence | range min=0.25 max=1 | colormap name={name}", 40, 1, colors
    levels = np.rint(plane / plane.max() * 255).astype(int)
    yield (
        "recurrence | colormap name=turbo",
        40,
        1,
        matplotlib.colormaps["turbo"](levels)[..., :3] * 255,
    )


def resample_cases() -> Iterator[Case]:
    for length, rate, hz in (
        (1, 44100, 16000),
        (1001, 44100, 16000),
        (400001, 44100, 16000),
        (300000, 48000, 16000),
        (150000, 8000, 22050),
        (290001, 16000, 16001),
        (700000, 48000, 100),
        (280000, 173.61, 100),
    ):
        expected = librosa.resample(signal(length), orig_sr=rate, target_sr=hz, res_type="soxr_hq")
        yield f"resample hz={hz} | spectrogram", length, rate, expected


def as_json(links: str, length: int, rate: float, result: np.ndarray) -> str:
    step = -(-result.size // MOST_KEPT)
    while result.ndim > 1 and np.gcd(step, result.size) > 1:
        step += 1
    # From the end, where lengths and edges go wrong.
    kept = [float(f"{value:.7g}") for value in result.ravel()[::-step]]
    case = {"links": links, "length": length, "rate": rate, "size": result.size}
    case |= {"peak": float(np.abs(result).max()), "step": step, "from_end": kept}
    return json.dumps(case, separators=(",", ":"))


def main() -> None:
    versions = {name: version(name) for name in ("pillow", "librosa", "soxr", "matplotlib")}
    parts = [f'"made_with": {json.dumps(versions)}']
    for name, cases in (
        ("resize", resize_cases()),
        ("db", decibel_cases()),
        ("colormap", color_cases()),
        ("resample", resample_cases()),
    ):
        parts.append(f'"{name}": [\n' + ",\n".join(as_json(*case) for case in cases) + "]")
    (Path(__file__).parent / "steps.json").write_text("{" + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    main()
