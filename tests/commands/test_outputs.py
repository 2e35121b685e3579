import csv
import json
import os
import pty
import resource
import subprocess
from pathlib import Path

import numpy as np
from common import ROOT, CommandTest, command, distances, noise, read_png


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Outputs(CommandTest):
    def setUp(self):
        super().setUp()
        self.signals = noise(5, 40)
        np.save("in.npy", self.signals)

    def test_each_transform_gives_its_librarys_plane(self):
        reference = ROOT / "tests/reference"
        signal, expected = np.load(reference / "signal.npy"), np.load(reference / "planes.npy")
        cases = json.loads((reference / "cases.json").read_text())["cases"]
        for case in [case for case in cases if case["gain"] == 1 and case["offset"] == 0][::9]:
            with self.subTest(case=case):
                one = signal[: case["length"]]
                is_real = case["flags"].pop("--iq", None) is None
                np.save("one.npy", one if is_real else one + 1j * one[::-1])
                flags = " ".join(f"{flag} {value}" for flag, value in case["flags"].items())
                planes = self.planes(f"{case['transform']} one.npy {flags}")
                self.assertEqual(planes.shape, (1, *case["shape"]))
                got = planes.ravel()[:: case["step"]]
                limit = 0.05 if "--db" in flags else 1e-5 * max(case["peak"], 1)
                self.assertLessEqual(
                    np.abs(got - expected[case["start"] :][: len(got)]).max(), limit
                )

    def test_the_summary_is_one_line_on_standard_error(self):
        done = self.call("recurrence in.npy -o out.npy")
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"\Aout.npy: 5 planes of 40 x 40 float32, 32 kB in .*\n\Z")
        self.assertEqual(set(self.files()), {"in.npy", "out.npy"})

    def test_a_terminal_gets_a_progress_bar(self):
        ours, theirs = pty.openpty()
        np.save("in.npy", noise(20, 500))
        subprocess.run(command("gaf in.npy -o out.npy"), stderr=theirs, check=True, timeout=60)
        self.assertRegex(os.read(ours, 65536).decode(), r"\r\[[# ]{40}\] +\d+%")

    def test_smaller_types(self):
        exact = distances(self.signals)
        self.assert_same(self.planes("recurrence in.npy --dtype float16"), exact.astype(np.float16))
        spread = self.planes("recurrence in.npy --dtype uint8")
        self.assertEqual(spread.dtype, np.uint8)
        self.assertLess(
            np.abs(spread - exact / exact.max((1, 2), keepdims=True) * 255).max(), 0.501
        )
        np.save("loud.npy", [[0, 1], [0, 1e5]])
        self.refused("recurrence loud.npy -o out.npy --dtype float16", "loud.npy, row 1", "float16")

    def test_an_earlier_output_needs_force_and_survives_a_failure(self):
        self.write("out.npy", "earlier")
        self.refused("gaf in.npy -o out.npy", "out.npy", "--force")
        self.refused("gaf in.npy -o new.npy --index out.npy", "out.npy", "--force")
        self.signals[4, 7] = np.nan
        np.save("bad.npy", self.signals)
        self.refused("gaf bad.npy -o out.npy --force --chunk-size 1", "bad.npy, row 4", "7 is NaN")
        self.refused("gaf bad.npy -o deep/folder/ --chunk-size 1", "NaN")
        self.refused("gaf in.npy -o out.npy --force", "out.npy", preexec_fn=limit_files_to(9000))
        self.call("gaf in.npy -o out.npy --force")
        self.assertEqual(np.load("out.npy").shape, (5, 40, 40))

    def test_a_bad_output_path_is_named(self):
        os.mkdir("folder.npy")
        self.refused("gaf in.npy -o absent/out.npy", "absent/out.npy", "No such file")
        self.refused("gaf in.npy -o folder.npy --force", "folder.npy", "Is a directory")
        self.refused("gaf in.npy -o in.npy/", "in.npy/")
        self.refused("gaf in.npy -o out.npy --preview absent/sheet.png", "absent/sheet.png")
        self.refused("gaf in.npy -o in.npy --force", "both an input and an output", status=2)
        self.refused("gaf in.npy -o out.npy --index ./out.npy", "two outputs", status=2)
        self.refused("gaf in.npy -o out.png", "must end in .npy", status=2)
        self.write("out.npy.partial/mine.txt", "not planeflow's")
        self.refused("gaf in.npy -o out.npy --force", "out.npy.partial", "in the way")

    def test_wrong_usage_has_status_two_and_names_the_flag(self):
        for words, part in [
            ("", "subcommand"),
            ("wavelet in.npy", "wavelet"),
            ("scalogram in.npy -o o.npy", "--scales"),
            ("scalogram in.npy -o o.npy --scales 2:8", "MIN:MAX:COUNT"),
            ("scalogram in.npy -o o.npy --scales 2,x", "--scales"),
            ("scalogram in.npy -o o.npy --scales 2 --wavelet db4", "db4"),
            ("spectrogram in.npy -o o.npy --mels 8", "--sample-rate"),
            ("spectrogram in.npy -o o.npy --hop -1", "--hop"),
            ("gaf in.npy -o o.npy --length 0", "--length"),
            ("gaf in.npy -o o.npy --streams 0", "--streams"),
            ("gaf in.npy -o o.npy --dtype int8", "--dtype"),
        ]:
            with self.subTest(words):
                self.refused(words, part, status=2)
        self.refused("gaf in.npy -o o.npy --size 41", "in.npy, row 0", "size is 41")

    def test_a_folder_mirrors_the_inputs(self):
        one = self.write_wav("in/a/one.wav", noise(30))
        two = self.write_wav("in/b/two.WAV", noise(2, 20))
        self.write("in/.hidden.wav", "junk")
        self.write("in/notes.md", "junk")
        self.write("in/README.txt", "Recorded in 2024.\nSee the notes.\n")
        os.symlink("..", "in/a/loop")
        for flags in ("", "--force"):
            done = self.call(f"recurrence in -o in/out/ --index in/out/index.csv {flags}")
            self.assertIn("passed over 3 hidden or unrelated files", done.stderr)
        names = {"a", "b", "a/one.npy", "b/two_0.npy", "b/two_1.npy", "index.csv"}
        self.assertEqual(set(self.files("in/out")), names)
        self.assert_same(np.load("in/out/a/one.npy"), distances(one)[0])
        self.assert_same(np.load("in/out/b/two_1.npy"), distances(two)[1])
        lines = Path("in/out/index.csv").read_text().splitlines()
        self.assertEqual(
            lines[::3],
            ["plane,output,source,row,length,sample_rate", "2,b/two_1.npy,in/b/two.WAV,1,20,8000"],
        )

    def test_steps_apply_in_their_own_order_and_a_windows_start_is_in_its_name(self):
        self.call("recurrence in.npy -o out/ --window 8 --step 6 --length 20 --index i.csv")
        self.assertEqual(len(self.files("out")), 15)
        self.assert_same(np.load("out/in_4_at12.npy"), distances(self.signals[4, 12:20])[0])
        lines = Path("i.csv").read_text().splitlines()
        self.assertEqual(
            lines[::15], ["plane,output,source,row,length,start", "14,in_4_at12.npy,in.npy,4,40,12"]
        )
        self.refused("recurrence in.npy -o o.npy --step 6", "--window", status=2)
        self.refused("recurrence in.npy -o o.npy --window 50", "long enough")
        self.assertEqual(self.planes("gaf in.npy --colormap jet --resize 4x6").shape, (5, 4, 6, 3))

    def test_clashes_are_refused_before_any_work(self):
        np.save("in_3.npy", noise(50))
        self.refused("gaf in.npy in_3.npy -o out/", "in.npy, row 3", "in_3.npy", "both")
        self.refused("gaf in.npy in_3.npy -o out.npy", "50 samples", "--length", "folder")

    def test_text_in_the_index_stays_text(self):
        labels = ["=1+1", '@a "b", c', "-1", "-x", "café"]
        with open("=in.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([label, 1.5, 2, 3] for label in labels)
        self.call("gaf =in.csv -o out.npy --skip-columns 1 --index index.csv --length 9")
        with open("index.csv", newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual(
            [row["label_1"] for row in rows], ["'=1+1", '\'@a "b", c', "-1", "'-x", "café"]
        )
        self.assertEqual(list(rows[4].values())[:4], ["4", "./=in.csv", "4", "3"])

    def test_the_preview_grows_lighter_with_the_value(self):
        np.save("ramp.npy", np.arange(700))
        self.call("recurrence ramp.npy -o out.npy --preview sheet.png")
        row = read_png("sheet.png")[32, 60:700]
        grey = (row @ [0.21, 0.72, 0.07])[::20]
        self.assertTrue((np.diff(grey) > 0).all(), grey)

    def test_the_preview_of_a_plane_of_zeros_and_ones_is_the_same_in_every_type(self):
        sheets = set()
        np.save("one.npy", self.signals[0])
        for dtype in ("float32", "float16", "uint8"):
            self.planes(f"recurrence one.npy --threshold 0.5 --dtype {dtype} --preview sheet.png")
            sheets.add(Path("sheet.png").read_bytes())
        self.assertEqual(len(sheets), 1)

    def test_the_index_gives_each_file_its_own_labels(self):
        self.write("a.csv", "walk,1.5,2,3\nrun,4,5,6\n")
        np.save("b.npy", [1, 2, 3])
        self.write("c.csv", "rest,1.5,2,3\n")
        self.planes("gaf a.csv b.npy c.csv --skip-columns 1 --index i.csv")
        labels = [line.split(",")[-1] for line in Path("i.csv").read_text().splitlines()]
        self.assertEqual(labels, ["label_1", "walk", "run", "", "rest"])

    def test_flags_override_the_config_file_and_the_report_shows_it(self):
        self.write("my.toml", 'backend = "host"\nhost_threads = 3\nchunk_size = "1 GB"\n')
        self.call(
            "gaf in.npy -o o.npy --config my.toml --chunk-size 14kB --report r.json --trace t.json"
        )
        report = json.loads(Path("r.json").read_text())
        self.assertEqual(
            [report[key] for key in ("backend", "host_threads", "chunks")], ["host", 3, 3]
        )
        events = json.loads(Path("t.json").read_text())["traceEvents"]
        self.assertEqual(sum(event["name"] == "kernel" for event in events), 3)
        self.write("my.toml", "\nstreems = 2")
        self.refused("gaf in.npy -o new.npy --config my.toml", "my.toml:2", "streems")

    def test_tune_writes_a_config_that_loads_with_its_trials_as_comments(self):
        os.rename("in.npy", "line\nbreak.npy")
        done = self.call(["tune", "gaf", "line\nbreak.npy", "-o", "my.toml", "--time-limit", "2"])
        self.assertIn("tried streams", done.stderr)
        self.assertIn("# tried streams", Path("my.toml").read_text())
        self.call(["gaf", "line\nbreak.npy", "-o", "out.npy", "--config", "my.toml"])
        np.save("out.npy", np.zeros((5, 4, 3, 2)))
        self.refused("tune gaf out.npy -o my.toml", "shape (5, 4, 3, 2)")

    def test_probe_gives_the_hosts_part_and_the_gpus_or_why_there_is_none(self):
        found = json.loads(self.call("probe --json").stdout)
        self.assertGreater(found["host"]["bytes_per_second"]["copy"], 0)
        self.assertNotEqual(bool(found["gpus"]), "why_no_gpu" in found)
        self.assertIn("No GPU: backend is host", self.call("probe --backend host").stdout)
        self.assertRegex(self.call("--version").stdout, r"planeflow \d+\.\d+\.\d+")
