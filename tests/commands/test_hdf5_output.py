"""-o OUT.h5"""

import itertools
import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
from common import CommandTest, command, distances, faulty, noise


class OneFile(CommandTest):
    def test_it_holds_the_planes_labels_axes_and_recipe(self):
        self.write_wav("a.wav", noise(2000))
        self.write("events.csv", "start,kind\n100,caf\u00e9\n700,=1+1\n")
        words = "spectrogram a.wav --window 512 --events events.csv --n-fft 64 --mels 8"
        for flags in ("", "--dtype float16", "--dtype uint8 --colormap magma"):
            wanted = self.planes(f"{words} {flags} --save-recipe r.toml --axes axes.json")
            self.call(f"{words} {flags} -o out.h5 --force --preview sheet.png")
            with h5py.File("out.h5") as file:
                self.assertEqual(file["planes"].dtype, wanted.dtype)
                self.assert_same(file["planes"][:], wanted)
                self.assertEqual(list(file["labels/kind"].asstr()), ["caf\u00e9", "=1+1"])
                self.assertEqual(list(file["index/source"].asstr()), ["a.wav", "a.wav"])
                self.assertEqual(list(file["index/start"]), [100, 700])
                self.assertEqual(file.attrs["recipe"], Path("r.toml").read_text())
                self.assertEqual(file.attrs["sample_rate"], 8000)
                rows = json.loads(Path("axes.json").read_text())["axes"][0]["rows"]
                self.assertEqual(list(file["axes/rows"]), rows["positions"])
                self.assertEqual(file["axes/rows"].attrs["unit"], "Hz")

    def test_it_is_whole_or_absent_after_a_kill_at_any_step(self):
        signals = noise(5, 30)
        np.save("in.npy", signals)
        for step in itertools.count(1):
            words = f"recurrence in.npy -o {step}.h5"
            done = subprocess.run(command(words), env=faulty(kill_at=step), capture_output=True)
            early = Path(f"{step}.h5").read_bytes() if Path(f"{step}.h5").exists() else None
            self.call(f"{words} --resume")
            self.assertIn(early, (None, Path(f"{step}.h5").read_bytes()))
            with h5py.File(f"{step}.h5") as file:
                self.assert_same(file["planes"][:], distances(signals))
            if done.returncode == 0:
                break
            self.assertEqual(done.returncode, -9, done.stderr)
        self.assertGreater(step, 3)

    def test_it_lists_skipped_files_and_is_never_taken_for_an_input(self):
        self.write("d/bad.wav", "no audio")
        np.save("d/a.npy", noise(30))
        for name in ("first", "second"):
            self.call(f"recurrence d --skip-bad -o d/{name}.h5")
        with h5py.File("d/second.h5") as file:
            self.assertEqual(len(file["planes"]), 1)
            self.assertEqual(list(file["skipped/source"].asstr()), ["d/bad.wav"])
