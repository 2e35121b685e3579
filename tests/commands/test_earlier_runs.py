"""--resume on what version 2 of the record left. tests/released has real runs of that time."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
from common import CommandTest, noise

IN_TURN = "--backend host --host-threads 1 --chunk-size 1"
RECORD = Path("out.npy.partial/record.json")
DECIBELS = "spectrogram d --n-fft 8 --hop 4 --db"


def edit_record(change):
    record = json.loads(RECORD.read_text())
    change(record)
    RECORD.write_text(json.dumps(record))


def as_version_2(record):
    record["format_version"] = 2
    del record["migrated"]
    record["parameters"].pop("--db-floor", None)
    for entry in record["inputs"]:
        del entry["signals"], entry["reading"]


class EarlierRuns(CommandTest):
    def setUp(self):
        super().setUp()
        os.mkdir("d")
        np.save("d/a.npy", noise(30) * 1e-6)

    def stop_at_a_bad_file(self, words):
        np.save("d/z.npy", np.full(30, np.nan))
        done = self.call(f"{words} -o out.npy --resume {IN_TURN}", 1)
        self.assertIn("--resume goes on", done.stderr)
        os.remove("d/z.npy")

    def test_it_keeps_its_defaults_through_a_second_stop_and_after_its_end(self):
        self.stop_at_a_bad_file(f"{DECIBELS} --db-floor 1e-10")
        edit_record(as_version_2)
        self.refused(f"{DECIBELS} --db-floor 1e-20 -o out.npy --resume", "--db-floor was")
        np.save("d/b.npy", noise(30, seed=1) * 1e-6)
        self.stop_at_a_bad_file(DECIBELS)
        self.assertEqual(json.loads(RECORD.read_text())["format_version"], 3)
        np.save("d/c.npy", noise(30, seed=2) * 1e-6)
        self.assertIn("2 resumed", self.call(f"{DECIBELS} -o out.npy --resume").stderr)
        self.assert_same(np.load("out.npy"), self.planes(f"{DECIBELS} --db-floor 1e-10"))
        self.assertIn("already", self.call(f"{DECIBELS} -o out.npy --resume").stderr)

    def test_it_finishes_with_the_mix_of_rates_that_it_began_with(self):
        self.write_wav("d/b.wav", noise(30), 8000)
        self.stop_at_a_bad_file("gaf d")
        edit_record(as_version_2)
        self.write_wav("d/c.wav", noise(30), 4000)
        self.assertIn("a new run would stop", self.call("gaf d -o out.npy --resume").stderr)
        self.assertEqual(len(np.load("out.npy")), 3)

    def test_a_log_that_is_now_reversed_is_refused_and_an_ordinary_one_is_not(self):
        rising = np.arange(30)
        for times, cause in [(rising[::-1], "reversed"), (rising, "")]:
            rows = "".join(f"{t}.0,{x}\n" for t, x in zip(times, noise(30), strict=True))
            self.write("d/log.csv", f"time (s),x\n{rows}")
            self.stop_at_a_bad_file("gaf d --time-axis 0")
            edit_record(as_version_2)
            done = self.call("gaf d --time-axis 0 -o out.npy --resume", 1 if cause else 0)
            self.assertIn(cause or "2 resumed", done.stderr)
            shutil.rmtree(RECORD.parent, ignore_errors=True)

    def test_a_recording_that_was_cut_at_its_headers_count_is_refused(self):
        self.write_wav("d/b.wav", noise(30))
        with open("d/b.wav", "ab") as file:
            file.write((noise(500) * 9000).astype("<i2").tobytes())
        self.stop_at_a_bad_file("gaf d --size 8")
        edit_record(as_version_2)
        self.refused("gaf d --size 8 -o out.npy --resume", "b.wav is now read differently")

    def test_an_input_that_is_now_read_differently_is_refused_and_the_work_is_kept(self):
        def planes(record):
            as_version_2(record)
            record["inputs"][0]["planes"] = 2

        def shape(record):
            as_version_2(record)
            with next(Path().glob("*.partial/planes-*")).open("wb") as file:
                np.save(file, np.zeros((2, 31, 31), np.float32))

        def reading(record):
            record["inputs"][0]["reading"] = "0" * 16

        self.stop_at_a_bad_file("gaf d")
        original = RECORD.read_text()
        for change in (planes, reading, shape):
            RECORD.write_text(original)
            edit_record(change)
            self.refused("gaf d -o out.npy --resume", "now read differently")
