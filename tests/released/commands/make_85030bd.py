"""Makes stored/85030bd with the planeflow of that commit."""

import json
import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np
from cases_85030bd import CASES, HDF5_OUTPUT, STORED, UNFINISHED, command_line
from released import COMMAND, INPUTS, copy_inputs
from unfinished import kill_at, snapshot


def make_inputs():
    rows = np.load(INPUTS / "rows.npy")
    np.save(INPUTS / "small.npy", rows * np.float32(1e-5))
    np.save(INPUTS / "tiny.npy", rows * np.float32(2e-8))
    np.save(INPUTS / "counts.npy", (rows * 30000).astype(np.int16))
    with wave.open(str(INPUTS / "long.wav"), "wb") as file:
        file.setparams((1, 2, 50, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(1).integers(-3000, 3000, 50 * 31, "<i2").tobytes())


def call(words, folder):
    subprocess.run([COMMAND, *words.split()], cwd=folder, check=True)


def make_unfinished(case, output):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        copy_inputs(folder)
        inputs = set(folder.rglob("*"))
        kill_at("partial", f"{command_line(case)} -o {output}", folder, 1)
        return {"case": case, "output": output, "files": snapshot(folder, inputs)}


def main():
    make_inputs()
    (STORED / "recipes").mkdir(parents=True, exist_ok=True)
    planes = {}
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            outputs = f"-o {folder}/{case}.npy --save-recipe {STORED}/recipes/{case}.toml"
            call(f"{command_line(case)} {outputs} --force", INPUTS)
            planes[case] = np.load(f"{folder}/{case}.npy")
        for case in (case for case, output in UNFINISHED if "png" in output):
            call(f"{command_line(case)} -o {folder}/{case}.npy --dtype uint8 --force", INPUTS)
            planes[f"{case} uint8"] = np.load(f"{folder}/{case}.npy")
    np.savez_compressed(STORED / "planes.npz", **planes)
    call(f"{HDF5_OUTPUT} -o {STORED}/output.h5 --axes {STORED}/axes.json --force", INPUTS)
    runs = [make_unfinished(*run) for run in UNFINISHED]
    (STORED / "unfinished.json").write_text(json.dumps(runs, indent=1) + "\n")


if __name__ == "__main__":
    main()
