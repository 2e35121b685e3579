"""Large, untidy folders, and `inspect`."""

import os

import numpy as np
from common import CommandTest, column, noise


class UntidyFolders(CommandTest):
    def test_patterns_pick_files_and_notes_never_become_signals(self):
        a, b = (
            self.write_wav(f"d/{name}.wav", noise(50, seed=len(name)))[0] for name in ("a", "old/b")
        )
        self.write("d/a.txt", "0.1\t0.5\t1\n0.6\t0.9\t0\n")
        self.refused("gaf d -o out.npy", "a.txt", "--include '*.wav'")
        self.reads_as("d --include *.wav", [a, b])
        self.reads_as("d --exclude old,*.txt", [a])
        self.reads_as("d --include old/*", [b])
        os.rename("d/a.txt", "d/scores.txt")
        self.refused("gaf d -o out/", "scores.txt", "--include '*.wav'")

    def test_planeflows_own_array_is_passed_over_and_ones_own_trials_are_never_replaced(self):
        trials = noise(2, 3, 20)
        self.write("d/readme.md", "")
        np.save("d/trials.npy", trials)
        self.call("gaf d -o d/planes.npy")
        self.reads_as("d", trials.reshape(6, 20))
        self.refused("gaf d -o d/trials.npy --force", "both an input and an output", status=2)

    def test_skip_bad_lists_each_file_with_its_cause(self):
        signals = noise(2, 50)
        self.write("d/b.wav", "no audio")
        self.write("d/e.csv", "1.5,2,3\n4,x,6\n")
        np.save("d/a.npy", signals[0])
        np.save("d/c.npy", [1, np.nan, 3])
        np.save("d/d.npy", signals[1])
        self.refused("gaf d -o out.npy", "b.wav", "--skip-bad")
        messages, index = self.reads_as("d --skip-bad", signals)
        self.assertIn("skipped 3 bad files", messages)
        self.assertEqual(column(index, "source")[2:], ["d/b.wav", "d/c.npy", "d/e.csv"])
        for row, cause in zip(index[2:], ["as audio", "NaN", "not a number"], strict=True):
            self.assertIn(cause, row["skipped"])
            self.assertIn(row["skipped"], messages)
        self.refused("gaf d/b.wav --skip-bad -o out.npy", "leaves no input")

    def test_skip_bad_leaves_out_a_file_without_the_rate_that_is_needed(self):
        self.write_wav("d/a.wav", noise(4000))
        np.save("d/b.npy", noise(4000))
        done = self.call("spectrogram d --mels 8 --skip-bad -o out.npy")
        self.assertIn("d/b.npy carries no sample rate", done.stderr)
        self.assert_same(np.load("out.npy"), self.planes("spectrogram d/a.wav --mels 8"))

    def test_a_known_format_without_a_reader_is_named_with_the_way_round(self):
        for name, data, parts in [
            (
                "r.hea",
                "r 1 360 650000\nr.dat 212 200 11 1024 995 -22131 0 MLII\n",
                ["WFDB", "rdrecord"],
            ),
            ("r.dat", b"\xe3\x33\xf3\0" * 9, ["WFDB"]),
            ("a.ts", "@problemName a\n@data\n1,2,3:1\n", ["sktime", "numpy.save"]),
            ("a.m4a", b"\0\0\0\x20ftypM4A ", ["M4A", "ffmpeg"]),
            ("a.parquet", b"PAR1\x15\0", ["Parquet", "read_parquet"]),
        ]:
            self.write(f"d/{name}", data)
            self.refused(f"gaf d/{name} -o out.npy", name, *parts)
        self.refused("gaf d -o out.npy", "found no input", "M4A")
        sound = self.write_wav("d/a.wav", noise(9))
        self.refused("gaf d -o out.npy", "d/r.dat", "WFDB", "--exclude")
        self.assertIn("skipped 2 bad files", self.reads_as("d --skip-bad", sound)[0])
        self.assertIn("Parquet", self.reads_as("d --exclude r.*", sound)[0])

    def test_inspect_shows_what_would_be_read_and_goes_on_after_a_bad_file(self):
        self.write_wav("d/a.wav", noise(2, 4000))
        self.write("d/b.wav", "no audio")
        self.write("d/c.csv", "time (s),x\n0.0,1\n0.5,3\n1.0,2\n")
        self.write("d/readme.md", "")
        np.save("d/tall.npy", noise(40, 2))
        before = self.files()
        shown = self.call("inspect d", 1).stdout
        for part in [
            "d/a.wav: 2 signals\n  0 to 1: 4000 samples at 8000 Hz, 0.5 s\n",
            '0 "x": 3 samples at 2 Hz, 1.5 s\n    rate from: the column "time (s)"',
            '  passed over: column "time (s)"',
            "as with --time-axis 0",
            "passed over: d/readme.md",
            "bad: cannot read d/b.wav as audio",
            "5 signals in 3 files; 1 passed over, 1 bad\n",
        ]:
            self.assertIn(part, shown)
        self.assertEqual(self.files(), before)
        self.call("inspect d --exclude b.wav")
