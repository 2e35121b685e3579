#!/usr/bin/env python3
"""Writes the signals of docs/gallery.md into a folder. Usage: FOLDER [PLANEFLOW PICTURES]

With the last two, it also runs the page's commands there, and draws their planes with Matplotlib.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PAGE = Path(__file__).resolve().parents[1] / "docs/gallery.md"


def signals() -> dict[str, NDArray[Any]]:
    """All are at 1,000 samples a second, but for `vowels` at 8,000."""
    random = np.random.default_rng(0)
    time = np.arange(2000) / 1000

    def tone(hertz: Any, rate: int = 1000) -> NDArray[Any]:
        return np.asarray(np.exp(2j * np.pi * np.cumsum(hertz) / rate))

    since = time % 0.25
    knocks = np.exp(-60 * since) * np.sin(2 * np.pi * 220 * since)
    vibrato = sum(tone(base * (1 + 0.1 * np.sin(9 * time))).real for base in (60, 150))
    hops = tone(np.repeat(random.permutation(np.arange(-450, 451, 100)), 200))
    short = np.arange(256)
    chirp = np.hanning(256) * tone(np.linspace(50, 450, 256)).real
    barker = np.repeat([1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1], 10).astype(complex)
    pitch = 120 + 30 * np.sin(np.arange(16000) / 2000)
    formant = np.repeat([700, 300, 500, 900], 4000)
    vowels = sum(
        np.exp(-(((k * pitch - formant) / 200) ** 2)) * tone(k * pitch, 8000).real
        for k in range(1, 20)
    )
    return {
        "knocks": knocks + 0.3 * np.sin(2 * np.pi * 25 * time),
        "vibrato": np.asarray(vibrato),
        "hops": hops + 0.02 * random.standard_normal(2000),
        "chirp": chirp,
        "barker": barker,
        "vowels": vowels + 0.001 * random.standard_normal(16000),
        "seasons": np.sin(short / 8) + short / 100,
        "switch": np.where(short < 128, np.sin(short / 4), 0.6 * random.standard_normal(256)),
        "hum": 0.3 * tone(np.linspace(180, 220, 600_000)).real + random.standard_normal(600_000),
    }


def draw(folder: Path, picture: Path) -> None:
    import matplotlib.pyplot as plt

    plane = np.load(folder / "plane.npy")[0]
    axes = json.loads((folder / "axes.json").read_text())["axes"][0]
    figure, panel = plt.subplots(figsize=(6, 2.8), layout="constrained")
    figure.colorbar(panel.imshow(plane, origin="lower", aspect="auto"))
    for side, axis in ((panel.yaxis, axes["rows"]), (panel.xaxis, axes["columns"])):
        even = axis.get("first", 0) + axis.get("step", 1) * np.arange(axis["count"])
        positions = np.array(axis.get("positions", even))
        ticks = np.linspace(0, len(positions) - 1, 5).round().astype(int)
        side.set_ticks(ticks, [f"{position:.3g}" for position in positions[ticks]])
        side.set_label_text(f"{axis['name']} ({axis['unit']})" if axis["unit"] else axis["name"])
    figure.savefig(picture, dpi=80)


def main() -> None:
    if len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, signal in signals().items():
        np.save(folder / f"{name}.npy", signal)
    if len(sys.argv) == 2:
        return
    for words, picture in re.findall(
        r"^planeflow (.+)\n```\s+!\[.*\]\(images/(.+)\)", PAGE.read_text(), re.M
    ):
        command = [
            str(Path(sys.argv[2]).resolve()),
            *words.split(),
            "--axes",
            "axes.json",
            "--force",
        ]
        subprocess.run(command, cwd=folder, check=True)
        draw(folder, Path(sys.argv[3], picture))


if __name__ == "__main__":
    main()
