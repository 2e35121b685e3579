import csv
import json
import os
import unittest
import wave
from pathlib import Path

import numpy as np
from released import CASES, STORED, ReleasedTest, output_names

MPIRUN = os.environ.get("PLANEFLOW_MPIRUN", "").split()


def distances(signals):
    """What `recurrence` gives with its defaults."""
    signals = np.atleast_2d(signals).astype(np.float32)
    return np.abs(signals[:, :, None] - signals[:, None, :])


def read_json(path):
    return json.loads(Path(path).read_text())


def read_index(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


class Planes(ReleasedTest):
    def test_each_command_line_gives_its_stored_planes(self):
        for case, words in CASES.items():
            with self.subTest(words):
                self.assert_planes(self.planes(words), case)

    def test_each_family_of_wavelets_gives_its_stored_planes(self):
        for wavelet, expected in read_json(STORED / "wavelets.json").items():
            with self.subTest(wavelet):
                planes = self.planes(f"scalogram rows.npy --scales 3 --wavelet {wavelet}")
                np.testing.assert_allclose(planes[0, 0, ::6], expected, rtol=0, atol=5e-5)


class Inputs(ReleasedTest):
    def assert_reads(self, words, signals):
        np.testing.assert_allclose(
            self.planes(f"recurrence {words}"), distances(signals), atol=1e-6
        )

    def test_arrays_of_any_real_type_and_order_are_read(self):
        signals = np.arange(24).reshape(3, 8) ** 2 % 23
        for array in (signals[0], signals.astype(">f8"), np.asfortranarray(signals, np.int16)):
            np.save("in.npy", array)
            self.assert_reads("in.npy", array)
        self.assert_reads("in.npy --skip-columns 2", signals[:, 2:])
        self.assert_reads("in.npy --length 10", np.pad(signals, ((0, 0), (0, 2))))

    def test_tables_are_read_with_any_separator(self):
        for name, text in {
            "a.csv": "\ufeff1.5,2,4,8\r\n3,1,0,7\r\n",
            "b.tsv": "# a comment\n1.5\t2\t4\t8\n3\t1\t0\t7\n",
            "c.txt": "1.5 2 4 8\n3 1 0 7",
            "d.csv": "1,5;2;4;8\n3;1;0;7\n",
        }.items():
            Path(name).write_bytes(text.encode())
            self.assert_reads(name, [[1.5, 2, 4, 8], [3, 1, 0, 7]])
        Path("column.txt").write_text("1\n3\n2\n")
        self.assert_reads("column.txt", [1, 3, 2])

    def test_each_channel_of_a_recording_is_a_signal(self):
        with wave.open("duo.wav") as file:
            channels = np.frombuffer(file.readframes(40), "<i2").reshape(40, 2).T / 32768
        self.assert_reads("duo.wav", channels)
        self.assert_reads("duo.wav --mono", channels.mean(axis=0))
        self.assert_reads("duo.flac", channels)


class Outputs(ReleasedTest):
    def test_a_folder_has_a_file_for_each_plane_and_the_index_names_them(self):
        for case in ("mels-rate-of-files", "gaf-mono", "recurrence"):
            self.call(f"{CASES[case]} --output {case}/ --index {case}.csv")
            self.assert_planes(self.read_folder(case, case), case)
            self.assertEqual(
                [row["output"] for row in read_index(f"{case}.csv")], output_names(case)
            )

    def test_planes_in_a_folder_may_differ_in_size(self):
        self.call("recurrence table.csv --skip-columns 1 --trim-nan -o out/")
        self.assertEqual(np.load("out/table_3.npy").shape, (7, 7))

    def test_the_index_gives_each_planes_source_length_and_labels(self):
        self.call(f"{CASES['recurrence']} -o out.npy --index index.csv")
        columns = ("plane", "source", "row", "length", "label_1")
        rows = [[row[column] for column in columns] for row in read_index("index.csv")]
        self.assertEqual(len(rows), 5)
        self.assertEqual(rows[3], ["3", "table.csv", "3", "7", "kind-d"])

    def test_the_preview_report_and_trace_have_their_formats(self):
        extras = "--preview sheet.png --report report.json --trace trace.json"
        done = self.call(f"{CASES['gaf-difference']} -o out.npy --backend host {extras}")
        self.assertEqual(done.stdout, "")
        self.assertEqual(Path("sheet.png").read_bytes()[:8], b"\x89PNG\r\n\x1a\n")

        report = read_json("report.json")
        self.assertEqual((report["format_version"], report["backend"]), (1, "host"))
        self.assertEqual((report["items"], report["output_bytes"]), (5, 5 * 7 * 7 * 4))
        for key in "chunks lanes host_threads chunk_bytes input_bytes wall_seconds".split():
            self.assertGreater(report[key], 0, key)
        for key in ("name", "backend_reason", "bottleneck", "advice"):
            self.assertIsInstance(report[key], str)
        self.assertIsInstance(report["modes"], list)
        for key in ("busy_seconds", "total_seconds", "bytes", "bytes_per_second"):
            self.assertGreater(report["kernel"][key], 0, key)

        slices = [event for event in read_json("trace.json")["traceEvents"] if event["ph"] == "X"]
        self.assertTrue(slices)
        for event in slices:
            self.assertLessEqual({"name", "pid", "tid", "ts", "dur", "args"}, set(event))


class Settings(ReleasedTest):
    def test_no_setting_changes_the_planes(self):
        for flags in (
            "--backend host --devices 0,1 --streams 3 --chunk-size 100 --host-threads 3 --profile",
            "--backend auto --devices auto --chunk-size auto --host-threads auto --transfer auto",
            "--devices all --pinned-budget 8MiB --device-budget 1gb --transfer staged",
            "--device-budget auto --transfer registered --profile=false",
            "--chunk-size 1.5MB --transfer zero-copy --profile=true",
        ):
            self.assert_planes(self.planes(f"{CASES['gaf']} {flags}"), "gaf")

    def test_stored_configs_open_and_flags_override_them(self):
        for name in ("example", "written", "saved", "saved-defaults", "tuned"):
            Path("c.toml").write_bytes((STORED / f"{name}.toml").read_bytes())
            self.assert_planes(self.planes(f"{CASES['gaf']} --config c.toml"), "gaf")
        Path("c.toml").write_text('backend = "cuda"\n')
        self.planes(f"{CASES['gaf']} --config c.toml --backend host --report report.json")
        self.assertEqual(read_json("report.json")["backend"], "host")

    def test_tune_writes_a_config_for_each_transform(self):
        for case in ("scalogram-flags", "mels-db", "gaf-mono", "recurrence"):
            self.call(f"tune {CASES[case]} -o c.toml --time-limit 0.1 --force --backend host")
            self.assert_planes(self.planes(f"{CASES[case]} --config c.toml"), case)

    def test_probe_gives_its_keys(self):
        probe = json.loads(self.call("probe --json --host-threads 2").stdout)
        self.assertEqual((probe["format_version"], probe["host"]["threads"]), (1, 2))
        self.assertIsInstance(probe["host"]["huge_pages"], str)
        rates = "copy_one_thread copy first_touch_small_pages first_touch drain"
        for key in (*rates.split(), "drain_into_fresh_memory"):
            self.assertGreater(probe["host"]["bytes_per_second"][key], 0)
        self.assertIn("context_seconds" if probe["gpus"] else "why_no_gpu", probe)
        rates = """pinned_upload pinned_download pinned_each_way pageable_upload pageable_download
            pageable_each_way best_job_into_reused_memory best_job_into_fresh_memory
            best_job_each_way_pageable"""
        for gpu in probe["gpus"]:
            self.assertLessEqual({"number", "name", "memory_bytes", "copy_engines"}, set(gpu))
            self.assertLessEqual(set(rates.split()), set(gpu["bytes_per_second"]))


class Statuses(ReleasedTest):
    def test_version_and_help_go_to_standard_output(self):
        self.assertRegex(self.call("--version").stdout, r"^planeflow \d+\.\d+\.\d+")
        self.assertIn("scalogram", self.call("--help").stdout)
        self.assertIn("--n-fft", self.call("spectrogram -h").stdout)

    def test_wrong_usage_gives_2(self):
        for words in (
            "",
            "gaf rows.npy",
            "gaf rows.npy -o out.npy --no-such-flag",
            "gaf rows.npy -o out.npy --method neither",
            "gaf rows.npy -o out.npy --streams 0",
            "scalogram rows.npy -o out.npy --scales 0,1",
            "spectrogram rows.npy -o out.npy --n-fft 16 --mels 3",
        ):
            self.assertNotEqual(self.call(words, 2).stderr, "")
            self.assertFalse(Path("out.npy").exists())

    def test_bad_input_gives_1_and_no_output(self):
        np.save("infinite.npy", [1, np.inf, 2])
        for name in ("absent.npy", "infinite.npy"):
            self.assertIn(name, self.call(f"gaf {name} -o out.npy", 1).stderr)
            self.assertFalse(Path("out.npy").exists())

    def test_only_force_replaces_an_output(self):
        Path("out.npy").write_text("precious")
        self.call(f"{CASES['gaf']} -o out.npy", 1)
        self.assertEqual(Path("out.npy").read_text(), "precious")
        self.call(f"{CASES['gaf']} -o out.npy --force")
        self.assert_planes(np.load("out.npy"), "gaf")


@unittest.skipUnless(MPIRUN, "this build has no MPI")
class Ranks(ReleasedTest):
    def test_ranks_write_one_output_of_either_kind(self):
        self.call(f"{CASES['scalogram']} -o out.npy", launcher=MPIRUN)
        self.assert_planes(np.load("out.npy"), "scalogram")
        self.call(f"{CASES['gaf-mono']} -o out/", launcher=MPIRUN)
        self.assert_planes(self.read_folder("out", "gaf-mono"), "gaf-mono")
