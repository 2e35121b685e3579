import json
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from common import BACKEND, BIN, CommandTest, noise, read_png
from test_ranks import mpirun

CHAIN = (
    "spectrogram --n-fft 64 --hop 16 --mels 8 --resample 6000 --window 0.05s --step 200"
    " --standardize --db --resize 90x100"
)
HAS_MPI = (BIN / "libplaneflow-mpi.so").exists() and shutil.which("mpirun")


class Recipes(CommandTest):
    def setUp(self):
        super().setUp()
        self.write_wav("a.wav", noise(2000))

    def test_a_recipe_gives_the_same_planes_from_the_command_line_and_a_program(self):
        for chain in (CHAIN, "cwt --frequencies 200:2000:5", "gaf --size 9"):
            expected = self.planes(f"{chain} a.wav --save-recipe r.toml")
            self.assert_same(self.planes("run --recipe r.toml a.wav"), expected)
            printed = subprocess.check_output([BIN / "apply_recipe", "r.toml", "a.wav", BACKEND])
            self.assert_same(np.frombuffer(printed, np.float32), expected.ravel())

    def test_a_recipe_keeps_the_rate_of_its_files_unless_it_resamples(self):
        self.write_wav("fast.wav", noise(2000), 16000)
        self.planes("spectrogram a.wav --n-fft 64 --mels 8 --save-recipe r.toml")
        self.refused("run --recipe r.toml fast.wav -o o.npy", "8000", "16000", "recipe")
        self.planes(f"{CHAIN} a.wav --save-recipe r.toml")
        expected = self.planes(f"{CHAIN} fast.wav")
        self.assert_same(self.planes("run --recipe r.toml fast.wav"), expected)

    def test_a_bad_recipe_is_refused_with_its_line(self):
        self.write("r.toml", 'format_version = 1\n[[chain]]\nlink = "gaf"\nsise = 3\n')
        self.refused("run --recipe r.toml a.wav -o o.npy", "r.toml", "line 4", "sise")
        self.refused("run --recipe absent.toml a.wav -o o.npy", "absent.toml")
        self.refused("run a.wav -o o.npy", "--recipe", status=2)
        self.refused("run --recipe r.toml a.wav -o o.npy --db", "--db", status=2)

    def test_the_recipe_and_the_axes_are_written_like_any_output(self):
        self.planes("gaf a.wav --size 4 --save-recipe r.toml")
        np.save("bad.npy", [1, np.nan, 2, 3])
        for flag in ("--save-recipe", "--axes"):
            self.refused(f"gaf a.wav -o o.npy {flag} r.toml", "r.toml", "--force")
            self.refused(f"gaf bad.npy -o o.npy {flag} new", "NaN")
            for read in ("a.wav", "r.toml"):
                words = f"run --recipe r.toml a.wav -o o.npy --force {flag} {read}"
                self.refused(words, "both an input and an output", status=2)

    def test_tune_takes_a_recipe_and_replaces_neither_it_nor_the_events(self):
        self.write("e.csv", "start\n3\n")
        self.planes("gaf a.wav --window 8 --save-recipe r.toml")
        words = "tune run --recipe r.toml a.wav --events e.csv --time-limit 0.1 --force -o"
        self.assertIn("Tuned for gaf", self.call(f"{words} tuned.toml").stderr)
        for read in ("r.toml", "e.csv"):
            self.refused(f"{words} {read}", "both an input and an output", status=2)

    def test_the_axes_are_in_hertz_and_seconds_for_each_length(self):
        self.write_wav("b.wav", noise(1000))
        self.call("spectrogram a.wav b.wav --n-fft 64 --hop 16 -o out/ --axes axes.json")
        found = json.loads(Path("axes.json").read_text())
        self.assertEqual((found["format_version"], found["sample_rate"]), (1, 8000))
        self.assertEqual([each["columns"]["count"] for each in found["axes"]], [126, 63])
        rows, columns = found["axes"][0]["rows"], found["axes"][0]["columns"]
        self.assertEqual([rows[key] for key in ("unit", "first", "step")], ["Hz", 0, 125])
        self.assertEqual([columns[key] for key in ("unit", "first", "step")], ["s", 0, 0.002])
        self.planes("cwt a.wav --frequencies 250,500,2000 --axes axes.json")
        rows = json.loads(Path("axes.json").read_text())["axes"][0]["rows"]
        self.assertEqual(rows["positions"], [250, 500, 2000])

    def test_16_bit_audio_is_moved_as_16_bits_and_gives_the_same_planes(self):
        np.save("same.npy", self.write_wav("two.wav", noise(2, 500)))
        for flags in ("", "--window 100 --standardize"):
            words = f"spectrogram --n-fft 32 --hop 8 {flags} --report r.json"
            results = []
            for name, width in (("two.wav", 2), ("same.npy", 4)):
                results.append(self.planes(f"{words} {name}"))
                moved = json.loads(Path("r.json").read_text())["input_bytes"]
                self.assertAlmostEqual(moved, 1000 * width, delta=100)
            self.assert_same(*results)

    def interrupt_and_resume(self, launcher=()):
        self.write_wav("d/a.wav", noise(4000))
        self.write_wav("d/b.wav", noise(5000, seed=1), 11025)
        self.write_float_wav("d/c.wav", np.append(noise(999), np.nan))
        self.write("e.csv", "file,seconds,kind\na,0.1,x\nb,0.2,y\na,0,y\nc,0.07,x\n")
        pictures = CHAIN.replace("--step 200", "--events e.csv --format png --group-by kind")
        jobs = {"out.npy": f"{CHAIN} d --pad-last", "out/": f"{pictures} d --pad-last"}
        in_order = "--backend host --chunk-size 4KiB --host-threads 1"
        for output, job in jobs.items():
            done = self.call(f"{job} -o {output} {in_order}", 1, launcher)
            self.assertIn("--resume goes on", done.stderr)
        self.write_float_wav("d/c.wav", noise(1000))
        for output, job in jobs.items():
            done = self.call(f"{job} -o {output} --resume", launcher=launcher)
            self.assertIn("resumed", done.stderr)
            self.call(f"{job} -o clean-{output}")
        np.testing.assert_allclose(np.load("out.npy"), np.load("clean-out.npy"), atol=1e-3)
        self.assertEqual(self.files("out").keys(), self.files("clean-out").keys())
        self.assertEqual(len(list(Path("out").rglob("*.png"))), 4)
        for path in Path("out").rglob("*.png"):
            expected = read_png("clean-out" / path.relative_to("out")).astype(int)
            np.testing.assert_allclose(read_png(path), expected, atol=1)

    def test_a_chain_with_windows_resampling_and_a_resize_resumes(self):
        self.interrupt_and_resume()

    @unittest.skipUnless(HAS_MPI, "no MPI")
    def test_ranks_share_and_resume_such_a_chain(self):
        self.interrupt_and_resume(mpirun(2))
