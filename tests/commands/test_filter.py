"""`planeflow filter`, channels that belong together, and epochs."""

import json
from pathlib import Path

import numpy as np
from common import CommandTest, column, distances, noise, read_index
from edf_files import edf, physical
from test_recordings import counts


def smoothed(signals):
    """What the taps 1/4, 1/2, 1/4 give. The odd extension keeps the ends."""
    result = signals.astype(float)
    result[..., 1:-1] = (result[..., :-2] + 2 * result[..., 1:-1] + result[..., 2:]) / 4
    return result


class Filter(CommandTest):
    def setUp(self):
        super().setUp()
        self.x = self.write_wav("a.wav", noise(4, 900))
        np.save("taps.npy", [0.25, 0.5, 0.25])

    def assert_close(self, got, expected):
        self.assertEqual(got.shape, expected.shape)
        np.testing.assert_allclose(got, expected, 0, 2e-6)

    def test_it_gives_an_array_of_signals_and_a_recipe_that_holds_the_taps(self):
        made = self.planes("filter a.wav --fir taps.npy --save-recipe r.toml")
        self.assert_close(made, smoothed(self.x))
        Path("taps.npy").unlink()
        self.assert_same(self.planes("run a.wav --recipe r.toml"), made)

    def test_without_a_step_it_gives_the_samples_as_they_are_read(self):
        self.assert_same(self.planes("filter a.wav --save-recipe r.toml"), self.x)
        self.assert_same(self.planes("run a.wav --recipe r.toml"), self.x)

    def test_one_order_serves_both_filters(self):
        self.planes(
            "filter a.wav --highpass 300 --lowpass 900 --filter-order 2 --save-recipe r.toml"
        )
        self.assertEqual(Path("r.toml").read_text().count("order = 2"), 2)
        self.refused("filter a.wav --notch 50 --filter-order 2 -o b.npy", "--highpass or", status=2)

    def test_what_cannot_be_done_is_refused(self):
        self.refused("filter a.wav --lowpass 5000 -o b.npy", "a.wav", "half")
        self.refused("filter a.wav --lowpass 50 -o b/ --format png", "transform", status=2)
        self.refused("filter a.wav --fir a.wav -o b.npy", "one row", status=2)
        self.refused("filter a.wav --fir taps.npy -o taps.npy --force", "taps.npy", status=2)

    def test_another_filter_is_another_job(self):
        self.call("filter a.wav --lowpass 500 -o b.npy")
        self.assertIn(
            "4 signals of 900", self.call("filter a.wav --lowpass 500 -o b.npy --resume").stderr
        )
        self.refused("filter a.wav --lowpass 600 -o b.npy --resume", "b.npy")

    def test_the_reference_is_of_each_recordings_picked_channels(self):
        other = self.write_wav("b.wav", noise(4, 900, seed=1))
        for wanted in ("1..3", "1-3", "1,2,3"):
            made = self.planes(f"filter a.wav b.wav --channels {wanted} --reference median")
            expected = [x[1:] - np.median(x[1:], 0) for x in (self.x, other)]
            self.assert_close(made, np.concatenate(expected))
        self.refused("filter a.wav --channels 2..4 --length 9 -o c.npy", "2..4", "0 to 3")
        self.refused("filter a.wav --channels 2 --reference mean -o c.npy", "only channel")

    def test_two_channels_are_one_complex_signal(self):
        made = self.planes("filter a.wav --channels 0,2 --iq --fir taps.npy")
        self.assertEqual(made.dtype, np.complex64)
        self.assert_close(made, smoothed(self.x[:1]) + 1j * smoothed(self.x[2:3]))
        self.refused("filter a.wav --iq --length 9 -o b.npy", "two channels", "--channels")

    def test_an_example_keeps_its_channels(self):
        words = "recurrence a.wav --stack-channels --window 6 --step 400"
        expected = np.stack([distances(self.x[:, at : at + 6]) for at in (0, 400, 800)])
        self.assert_same(self.planes(f"{words} --index i.csv --chunk-size 4KiB"), expected)
        self.assertEqual(column(read_index("i.csv"), "start"), ["0", "400", "800"])
        self.assertIn("3 examples of 4 channels x 6 x 6", self.call(f"{words} -o out/").stderr)
        self.assert_same(np.load("out/a_at400.npy"), expected[1])
        self.write_wav("b.wav", noise(3, 900))
        self.refused(f"{words} b.wav -o c.npy", "3 channels", "--channels")

    def test_a_bad_file_is_skipped_with_all_of_its_channels(self):
        bad = noise(3, 50)
        bad[1, 7] = np.nan
        np.save("bad.npy", bad)
        np.save("good.npy", good := noise(3, 50, seed=1))
        words = "filter bad.npy good.npy --stack-channels --reference mean"
        self.refused(f"{words} -o c.npy", "bad.npy, row 1", "7")
        self.assert_close(self.planes(f"{words} --skip-bad"), (good - good.mean(0))[None])


class Epochs(CommandTest):
    def setUp(self):
        super().setUp()
        self.a = self.write_wav("in/a.wav", noise(2, 800), 100)
        self.b = self.write_wav("in/b.wav", noise(2, 800, seed=1), 100)
        self.write("in/a.csv", "seconds,trial,kind\n0,1,go\n1,2,go\n2,3,stop\n7.95,4,go\n")
        self.write("in/b.csv", "seconds,trial,kind\n3,1,Go left\n")
        self.words = "filter in --events {stem}.csv --window 0.1s --stack-channels"

    def test_each_input_has_its_own_events_and_an_offset_may_leave_some_out(self):
        made = self.planes(f"{self.words} --offset -20ms --select go* --index i.csv --axes x.json")
        self.assert_same(made, np.stack([self.a[:, 98:108], self.b[:, 298:308]]))
        self.assertEqual(column(read_index("i.csv"), "kind"), ["go", "Go left"])
        columns = json.loads(Path("x.json").read_text())["axes"][0]["columns"]
        self.assertAlmostEqual(columns["first"], -0.02)
        self.refused(
            f"{self.words} --pad-last -o c.npy --index in/b.csv --force", "b.csv", status=2
        )

    def test_a_recording_may_have_no_events_but_needs_its_file(self):
        for text in ("", "seconds,trial,kind\n", "seconds,label_1\n"):
            self.write("in/a.csv", text)
            self.assert_same(self.planes(self.words), self.b[None, :, 300:310])
        self.write("in/a.csv", "about 2,1,go\n")
        self.refused(f"{self.words} -o c.npy", "a.csv", "events need a row each")
        Path("in/a.csv").unlink()
        self.refused(f"{self.words} -o c.npy", "a.wav has no file of events")

    def test_a_pattern_must_be_clear(self):
        self.refused(f"{self.words} --select run -o c.npy", '"run"', "among theirs")
        self.write("in/b.csv", "seconds,trial,kind\n3,1,3\n")
        self.refused(f"{self.words} --select 3 -o c.npy", "trial=3")
        self.assert_same(self.planes(f"{self.words} --select trial=3"), self.a[None, :, 200:210])

    def test_an_offset_needs_events(self):
        self.refused("filter in/a.wav --window 9 --offset 3 -o c.npy", "--events", status=2)

    def test_channels_of_other_rates_do_not_stack(self):
        stored = {"C3": counts(2, 8), "C4": counts(2, 8, seed=1), "Resp": counts(2, 2)}
        self.write("a.edf", edf(stored))
        words = "filter a.edf --stack-channels --window 1s"
        self.refused(f"{words} --resample 8 -o c.npy", "Resp", "--channels")
        made = self.planes(f"{words} --channels C? --index i.csv")
        np.testing.assert_allclose(
            made, physical(np.stack([stored["C3"], stored["C4"]], 1)).reshape(2, 2, 8), 0, 1e-4
        )
        self.assertEqual(column(read_index("i.csv"), "channel"), ["C3 | C4"] * 2)
