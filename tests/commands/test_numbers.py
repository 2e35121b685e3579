"""Planes that would mislead, and jobs that could take too much memory."""

import os
import re
import subprocess
import sys
import unittest

import numpy as np
from common import BIN, CommandTest, command, noise

IS_SANITIZED = re.search(rb"__[at]san_init", (BIN / "planeflow").read_bytes())


class Numbers(CommandTest):
    def warnings(self, words):
        lines = self.call(f"{words} -o result.npy --force").stderr.splitlines()
        return "\n".join(line for line in lines if line.startswith("planeflow: warning: "))

    def test_false_bands_stop_and_each_precision_that_is_named_gives_planes(self):
        np.save("tone.npy", np.sin(np.arange(512) / 3))
        words = "scalogram tone.npy --scales 2,512"
        clean, usual = re.findall(r"--precision \d+", self.call(f"{words} -o o.npy", 1).stderr)
        self.assertEqual(self.warnings(f"{words} {clean}"), "")
        self.assertEqual(usual, "--precision 12")
        self.assertIn("false bands", self.warnings(f"{words} {usual}"))

    def test_small_units_shift_decibels_and_stop_where_a_plane_would_be_lost(self):
        for name, unit in {"plain": 1, "volts": 1e-7, "strain": 1e-21, "large": 1e4}.items():
            np.save(f"{name}.npy", noise(500).astype(float) * unit)
            got = self.planes(f"spectrogram {name}.npy --n-fft 32 --hop 8 --db")
            plain = self.planes("spectrogram plain.npy --n-fft 32 --hop 8 --db")
            np.testing.assert_allclose(got - 20 * np.log10(unit), plain, rtol=0, atol=0.02)
        for name, flags, advice in (
            ("volts", "--dtype float16", "--dtype float32"),
            ("large", "--dtype float16", "--dtype float32"),
            ("strain", "", "--standardize"),
            ("volts", "--db --db-range none", "--db-floor"),
            ("volts", "--mels 4 --mfcc 2 --sample-rate 100", "--mfcc-floor"),
        ):
            words = f"spectrogram {name}.npy --n-fft 32 {flags}"
            self.refused(f"{words} -o o.npy", advice)
            self.assertEqual(self.warnings(f"{words} --standardize"), "")

    def test_a_large_offset_is_removed_or_stops_the_run(self):
        signal = np.sin(np.arange(100) / 3)
        np.save("offset.npy", 1e9 + signal)
        np.save("plain.npy", signal)
        for words in ("recurrence", "gaf", "spectrogram --n-fft 16 --power 1 --standardize"):
            got = self.planes(f"{words} offset.npy")
            np.testing.assert_allclose(got, self.planes(f"{words} plain.npy"), atol=1e-3)
        self.refused("spectrogram offset.npy -o o.npy", "offset.npy", "--standardize")

    def test_a_recipe_keeps_the_rows_that_unequal_signals_have_shared(self):
        self.write_wav("d/a.wav", noise(300))
        self.write_wav("d/b.wav", noise(3000))
        both = self.planes("cwt d --resize 8x8 --save-recipe r.toml")
        np.testing.assert_allclose(self.planes("run --recipe r.toml d/a.wav"), both[:1], atol=1e-6)

    def test_a_table_without_a_rate_among_arrays_may_be_labels_and_stops_the_run(self):
        self.write("d/labels.csv", "1\n0\n1\n")
        np.save("d/a.npy", noise(3))
        self.refused("gaf d -o o.npy", "labels.csv", "--include")
        self.assertEqual(len(self.planes("gaf d --include *.npy")), 1)

    def test_empty_mel_bands_get_a_warning(self):
        self.write_wav("a.wav", noise(1000), 16000)
        self.assertIn("empty", self.warnings("spectrogram a.wav --mels 128 --n-fft 256"))
        self.assertEqual(self.warnings("spectrogram a.wav --mels 20 --n-fft 256"), "")

    def test_a_thresholded_plot_of_all_ones_is_white(self):
        np.save("in.npy", [[1, 1, 1], [0, 0, 5]])
        got = self.planes("recurrence in.npy --threshold 0.5 --dtype uint8")
        self.assertEqual(got[:, 0].tolist(), [[255, 255, 255], [255, 255, 0]])

    def test_every_transform_refuses_a_sample_past_the_limit(self):
        np.save("in.npy", np.append(noise(99), 1.1e30))
        for words in ("gaf", "recurrence", "spectrogram", "scalogram --scales 2", "cwt"):
            self.refused(f"{words} in.npy -o o.npy", "sample 99", "overflow")

    def test_the_help_says_that_scales_are_geometric_and_two_dots_give_whole_ones(self):
        self.assertRegex(self.call("scalogram --help").stdout, r"(?s)geometric.*MIN\.\.MAX")
        np.save("in.npy", noise(50))
        expected = self.planes("scalogram in.npy --scales 1,2,3,4")
        self.assert_same(self.planes("scalogram in.npy --scales 1..4"), expected)


@unittest.skipIf(IS_SANITIZED, "a sanitizer keeps memory that has been freed")
class Memory(CommandTest):
    def peak(self, words):
        """In KiB. A child starts with its parent's peak, so a small process stands between."""
        probe = "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); "
        probe += "_, status, used = os.wait4(child, 0); print(used.ru_maxrss); assert status == 0"
        job = command(f"{words} -o o.npy --backend host --host-threads 2 --chunk-size 256KiB")
        peak = int(
            subprocess.check_output(
                [sys.executable, "-S", "-c", probe, *job], stderr=subprocess.DEVNULL
            )
        )
        os.remove("o.npy")
        return peak

    def test_memory_does_not_grow_with_a_recording(self):
        self.write_wav("short.wav", noise(1 << 19))
        self.write_wav("long.wav", noise(10 << 19))
        for flags in ("", "--db --preview sheet.png --force", "--window 1s"):
            words = f"spectrogram --n-fft 256 --hop 256 --mels 16 {flags}"
            self.assertLess(self.peak(f"{words} long.wav"), 1.1 * self.peak(f"{words} short.wav"))

    def test_uint8_takes_no_more_memory_than_float32(self):
        np.save("in.npy", noise(3000))
        as_float = self.peak("recurrence in.npy")
        self.assertLess(self.peak("recurrence in.npy --dtype uint8"), 1.2 * as_float)
