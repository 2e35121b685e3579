"""Makes the stored signals, planes and unfinished runs with the planeflow of commit a94b0bf."""

import json
import subprocess
import tempfile
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from released import CASES, COMMAND, INPUTS, STORED, copy_inputs
from unfinished import kill_at, snapshot


def make_inputs(folder):
    random = np.random.default_rng(0)
    (folder / "clips/more").mkdir(parents=True, exist_ok=True)
    np.save(folder / "rows.npy", random.uniform(-1, 1, (5, 24)).astype(np.float32))
    for name, channels in {
        "clips/a": 2,
        "clips/b": 1,
        "clips/more/c": 2,
        "solo": 1,
        "duo": 2,
    }.items():
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((channels, 2, 8000, 0, "NONE", ""))
            file.writeframes(random.integers(-30000, 30000, 40 * channels, "<i2").tobytes())
    lines = []
    for label, length in zip("abcde", (12, 9, 12, 7, 11), strict=True):
        values = [str(value / 8) for value in random.integers(-40, 40, length)]
        lines.append(",".join([f"kind-{label}", *values, *["NaN"] * (12 - length)]) + "\n")
    (folder / "table.csv").write_text("".join(lines))


def make_wavelets():
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for wavelet in "mexh morl gaus1 gaus8 cgau1 cgau8 cmor1-2 shan1.5-1.0 fbsp2-1-0.5".split():
            words = f"scalogram rows.npy --scales 3 --wavelet {wavelet} --force -o {folder}/a.npy"
            subprocess.run([COMMAND, *words.split()], cwd=INPUTS, check=True)
            rows[wavelet] = np.load(f"{folder}/a.npy")[0, 0, ::6].tolist()
    (STORED / "wavelets.json").write_text(json.dumps(rows, indent=1) + "\n")


def make_unfinished(case, output, state):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        copy_inputs(folder)
        inputs = set(folder.rglob("*"))
        words = f"{CASES[case]} -o {output}"
        kill_at(state, words, folder, 1)
        if state == "killed-twice":
            kill_at(state, f"{words} --resume", folder, 2)
        run = {"case": case, "output": output, "state": state, "files": snapshot(folder, inputs)}
    kind = "array" if output == "out.npy" else "folder"
    path = STORED / "unfinished" / f"{case}.{kind}.{state}.json"
    path.write_text(json.dumps(run, indent=1) + "\n")


def main():
    make_inputs(INPUTS)
    make_wavelets()
    for name in ("planes", "unfinished"):
        (STORED / name).mkdir(exist_ok=True)
    for case, words in CASES.items():
        output = STORED / "planes" / f"{case}.npy"
        command = [COMMAND, *words.split(), "-o", output, "--force"]
        subprocess.run(command, cwd=INPUTS, check=True)
    outputs = ("out.npy", "out/")
    runs = [(case, outputs[number % 2], "partial") for number, case in enumerate(CASES)]
    for output in outputs:
        runs += [("mels-rate-of-files", output, state) for state in ("whole", "moved")]
        runs += [("recurrence", output, "partial"), ("gaf-difference", output, "killed-twice")]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: make_unfinished(*run), dict.fromkeys(runs)))


if __name__ == "__main__":
    main()
