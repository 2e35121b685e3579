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

    def test_false_bands_get_a_warning_whose_precision_removes_it(self):
        np.save("tone.npy", np.sin(np.arange(512) / 3))
        words = "scalogram tone.npy --scales 2,512"
        advice = re.search(r"--precision \d+", self.warnings(words))[0]
        self.assertEqual(self.warnings(f"{words} {advice}"), "")

    def test_small_units_get_a_warning_and_overflow_an_error(self):
        np.save("volts.npy", noise(500) * 1e-7)
        for flags, cause in (("--dtype float16", "float16"), ("--db", "--db-floor")):
            words = f"spectrogram volts.npy --n-fft 32 {flags}"
            self.assertIn(cause, self.warnings(words))
            self.assertEqual(self.warnings(f"{words} --standardize"), "")
        np.save("large.npy", noise(500) * 1e4)
        self.refused("spectrogram large.npy --dtype float16 -o o.npy", "large.npy", "float16")

    def test_a_large_offset_gets_a_warning_and_standardize_removes_it_first(self):
        signal = np.sin(np.arange(100) / 3)
        np.save("offset.npy", 1e9 + signal)
        np.save("plain.npy", signal)
        self.assertRegex(self.warnings("recurrence offset.npy"), "offset.npy: .*--standardize")
        self.assertEqual(self.warnings("recurrence offset.npy --standardize"), "")
        got = np.load("result.npy")
        np.testing.assert_allclose(
            got, self.planes("recurrence plain.npy --standardize"), atol=1e-5
        )

    def test_empty_mel_bands_get_a_warning(self):
        self.write_wav("a.wav", noise(1000), 16000)
        self.assertIn("empty", self.warnings("spectrogram a.wav --mels 128 --n-fft 256"))
        self.assertEqual(self.warnings("spectrogram a.wav --mels 20 --n-fft 256"), "")

    def test_mixed_rates_get_a_warning_that_names_resample(self):
        self.write_wav("d/a.wav", noise(400), 8000)
        self.write_wav("d/b.wav", noise(400), 16000)
        words = "spectrogram d --n-fft 32 --length 200"
        self.assertIn("--resample", self.warnings(words))
        self.assertEqual(self.warnings(f"{words} --resample 8000"), "")
        self.refused(f"{words} --mels 4 -o o.npy", "d/b.wav", "--resample")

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
