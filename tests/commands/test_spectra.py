"""`welch`, `--average`, `--bands` and `--gain` on the command line."""

import json
from pathlib import Path

import numpy as np
from common import CommandTest, noise

SPECTRA = "welch noise.npy --sample-rate 1000 --segment 1s --average 10s"


class Spectra(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("noise.npy", noise(1, 30_000))

    def axes(self, words):
        self.planes(f"{words} --axes axes.json")
        return json.loads(Path("axes.json").read_text())["axes"]

    def test_white_noise_has_its_power_spread_over_half_the_rate(self):
        levels = self.planes(f"{SPECTRA} --gain 100 --db --bands octave")
        self.assertEqual(levels.shape, (1, 8, 3))
        np.testing.assert_allclose(levels[0, -1], 100 + 10 * np.log10(1 / 3 / 500), 0, 0.5)

    def test_average_is_a_step_of_the_other_transforms(self):
        frames = "spectrogram noise.npy --n-fft 100 --hop 100 --framing uncentered"
        expected = self.planes(frames).reshape(1, 51, 30, 10).mean(-1)
        np.testing.assert_allclose(self.planes(f"{frames} --average 1000"), expected, 1e-5)

    def test_a_plane_that_comes_a_column_at_a_time_is_written_whole(self):
        np.save("noise.npy", noise(3, 90_000))
        narrow = self.planes(f"{SPECTRA} --chunk-size 64KiB --stack-channels")
        np.testing.assert_allclose(narrow[0], self.planes(SPECTRA), 1e-5)

    def test_a_file_of_gains_goes_into_the_recipe(self):
        hz, db = [10, 100.5, 400], [170, 171.5, 165]
        expected = self.planes(f"{SPECTRA} --db") + np.interp(np.arange(501), hz, db)[:, None]
        for text in (
            "Frequency (Hz),Gain (dB)\n10,170\n100.5,171.5\n400,165\n",
            "10\t170\r\n100.5\t171.5\r\n400\t165",
        ):
            Path("gains.csv").write_text(text)
            levels = self.planes(f"{SPECTRA} --db --gain gains.csv --save-recipe levels.toml")
            np.testing.assert_allclose(levels, expected, 1e-6)
        Path("gains.csv").unlink()
        np.testing.assert_array_equal(self.planes("run noise.npy --recipe levels.toml"), levels)
        listed = self.planes(f"{SPECTRA} --db --gain 170,171.5,165 --gain-hz 10,100.5,400")
        np.testing.assert_array_equal(listed, levels)

    def test_a_bad_file_of_gains_is_refused(self):
        for text, words in (
            ("hz,db,phase\n1,2,3\n4,5,6\n", "two columns"),
            ("hz,db\n10,1\n30,2\n20,3\n", "20 follows 30"),
            ("hz,db\n10,1\n20,\n30,3\n", "--gain"),
        ):
            Path("gains.csv").write_text(text)
            self.refused(f"{SPECTRA} --gain gains.csv -o out.npy", words, status=2)

    def test_each_tuning_of_a_radio_has_absolute_frequencies(self):
        np.exp(0.5j * np.pi * np.arange(4096)).astype("<c8").tofile("radio.sigmf-data")
        captures = [
            {"core:sample_start": 0, "core:frequency": 1e8},
            {"core:sample_start": 2048, "core:frequency": 2e8},
        ]
        stated = {"core:datatype": "cf32_le", "core:sample_rate": 6400, "core:version": "1.0.0"}
        Path("radio.sigmf-meta").write_text(json.dumps({"global": stated, "captures": captures}))
        axes = self.axes("welch radio.sigmf-meta --segment 64")
        peaks = np.load("result.npy")[..., 0].argmax(1)
        found = [
            each["rows"]["first"] + peak * each["rows"]["step"]
            for each, peak in zip(axes, peaks, strict=True)
        ]
        self.assertEqual(found, [1e8 + 1600, 2e8 + 1600])
