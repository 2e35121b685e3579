"""Signals whose planes would not be comparable stop a run, and a flag then gives the right ones."""

import h5py
import numpy as np
from common import CommandTest, column, distances, noise, read_index

FRAMES = "--n-fft 16 --hop 8"


def write_edf(name, channels):
    """One record of a second. A channel is a name, a unit, the full scale and 16-bit counts."""
    fields = [("0", 8), ("", 160), ("02.01.20", 8), ("03.04.05", 8)]
    fields += [(256 * (len(channels) + 1), 8), ("", 44), (1, 8), (1, 8), (len(channels), 4)]
    rows = [
        (label, "", unit, -top, top, -32767, 32767, "", len(counts), "")
        for label, unit, top, counts in channels
    ]
    for place, size in enumerate([16, 80, 8, 8, 8, 8, 8, 80, 8, 32]):
        fields += [(row[place], size) for row in rows]
    with open(name, "wb") as file:
        for value, size in fields:
            file.write((value if isinstance(value, bytes) else str(value).encode()).ljust(size))
        for *_, counts in channels:
            file.write(np.asarray(counts, "<i2").tobytes())


def counts(length, seed=0):
    return np.round(noise(length, seed=seed) * 30000).astype(np.int16)


class Rates(CommandTest):
    def test_two_rates_share_no_array_but_each_plane_is_right_in_a_folder(self):
        self.write_wav("d/a.wav", noise(64), 8000)
        self.write_wav("d/b.wav", noise(64, seed=1), 4000)
        for output in ("out.npy", "out.h5"):
            self.refused(f"gaf d -o {output}", "a.wav", "b.wav", "--resample 4000")
        self.refused("cwt d --frequencies 0.1,0.4 -o out/", "a.wav", "b.wav")
        self.assertEqual(self.planes("gaf d --resample 4000 --length 20").shape, (2, 20, 20))
        self.call(f"spectrogram d {FRAMES} -o out/")
        self.assert_same(np.load("out/b.npy"), self.planes(f"spectrogram d/b.wav {FRAMES}")[0])

    def test_a_file_without_a_rate_does_not_turn_hz_into_cycles_per_sample(self):
        np.savez("a.npz", x=noise(200), fs=4)
        np.savez("b.npz", x=noise(200))
        cwt = "cwt --frequencies 0.2,0.4"
        for words in (f"{cwt} -o out.npy", f"{cwt} -o out/", f"spectrogram {FRAMES} -o out.npy"):
            self.refused(f"{words} a.npz b.npz", "b.npz", "--sample-rate")
        both = self.planes(f"{cwt} a.npz b.npz --sample-rate 4")
        self.assert_same(both[1], self.planes(f"{cwt} a.npz")[0])
        self.assertEqual(len(self.planes("gaf a.npz b.npz")), 2)

    def write_log(self, name, rate):
        rows = "".join(f"{n / rate:.9f},{x}\n" for n, x in enumerate(noise(2000)))
        self.write(name, f"time (s),x\n{rows}")

    def test_measured_rates_are_one_if_they_are_very_near_or_near_the_given_one(self):
        for name, rate in [("a.csv", 100), ("b.csv", 100.03), ("c.csv", 98)]:
            self.write_log(name, rate)
        words = f"spectrogram {FRAMES} --mels 2 --time-axis 0 a.csv"
        self.assert_same(*self.planes(f"{words} b.csv"))
        self.refused(f"{words} c.csv -o out.npy", "c.csv", "--sample-rate")
        self.assert_same(*self.planes(f"{words} c.csv --sample-rate 100"))
        self.refused(f"{words} --sample-rate 110 -o out.npy", "a.csv", "100 Hz")

    def test_events_count_on_the_logs_clock_under_a_given_rate_too(self):
        self.write_log("a.csv", 98)
        self.write("e.csv", "seconds\n10.0\n")
        self.planes(
            "gaf a.csv --time-axis 0 --sample-rate 100 --window 8 --events e.csv --index i.csv"
        )
        (row,) = read_index("i.csv")
        self.assertEqual(row["start"], "980")
        self.assertAlmostEqual(float(row["start_seconds"]), 10)


class Units(CommandTest):
    def test_one_quantity_in_two_units_stops_and_the_flag_converts(self):
        stored = counts(64)
        microvolts = stored / 32767 * 2000
        write_edf("a.edf", [("C3", "mV", 2, stored), ("Skin", "degC", 40, stored)])
        for unit in ("uV", "\u00b5V", "\u03bcV", b"\xb5V", "uv"):
            with self.subTest(unit):
                write_edf("b.edf", [("C4", unit, 2000, stored)])
                self.refused("recurrence a.edf b.edf -o out/", "a.edf", "b.edf", "--unit mV")
        wanted = [microvolts, stored / 32767 * 40, microvolts]
        for unit in ("uV", "\u00b5V", "\u03bcV"):
            _, index = self.reads_as(f"a.edf b.edf --unit {unit}", wanted, 1e-6)
            self.assertEqual(column(index, "unit"), [unit, "degC", unit])
        self.assertEqual(len(self.planes("recurrence a.edf b.edf --standardize")), 3)
        self.refused("gaf b.edf --unit Pa -o out.npy", "b.edf", "--unit")

    def test_a_channel_in_units_that_no_prefix_converts_stops_and_other_spellings_do_not(self):
        for name, unit in [("a", "m/s^2"), ("b", "m/s2"), ("c", "g")]:
            write_edf(f"{name}.edf", [("x", unit, 2, counts(9))])
        self.assertEqual(len(self.planes("recurrence a.edf b.edf")), 2)
        self.refused("recurrence a.edf c.edf -o out.npy", "m/s^2", "in g", "--standardize")

    def test_a_mean_needs_one_unit(self):
        a, b = counts(64), counts(64, seed=1)
        write_edf("a.edf", [("C3", "mV", 2, a), ("C4", "uV", 2000, b)])
        self.refused("gaf a.edf --mono -o out.npy", "one unit", "--unit mV")
        self.reads_as("a.edf --mono --unit mV", [a / 32767 + b / 32767], 1e-6)

    def test_inspect_and_both_indexes_show_what_a_file_states(self):
        write_edf("a.edf", [("C3", "mV", 32767 * 2, counts(64))])
        shown = self.call("inspect a.edf").stdout
        for part in ("unit: mV", "start time: 2020-01-02T03:04:05", "rate from: ", "scale: 2"):
            self.assertIn(part, shown)
        self.write("e.csv", "start,unit\n32,ward 7\n")
        self.call("gaf a.edf --resample 32 --window 4 --events e.csv -o o.h5 --index i.csv")
        (row,) = read_index("i.csv")
        names = ("start", "start_seconds", "unit", "signal_unit", "scale")
        self.assertEqual([row[name] for name in names], ["16", "0.5", "ward 7", "mV", "2"])
        with h5py.File("o.h5") as file:
            self.assertEqual(list(file["index/unit"].asstr()), ["mV"])
            self.assertEqual(file["index/start_time"].asstr()[0], row["start_time"])
            self.assertEqual([file["index/start_seconds"][0], file["index/scale"][0]], [0.5, 2])


class Integers(CommandTest):
    def test_pcm_beside_plain_integers_stops_and_the_flag_scales_them(self):
        (sound,) = self.write_wav("d/a.wav", noise(50))
        stored = (sound * 32768).astype(np.int16)
        np.save("d/b.npy", stored)
        self.refused("recurrence d -o out.npy", "a.wav", "b.npy", "--pcm")
        self.assert_same(self.planes("recurrence d --pcm"), distances([sound, sound]))
        self.reads_as("d/b.npy", [stored])
        np.save("wide.npy", stored.astype(np.int32) << 16)
        np.save("bytes.npy", ((stored >> 8) + 128).astype(np.uint8))
        self.reads_as("wide.npy bytes.npy --pcm", [sound, (stored >> 8) / 128])

    def test_a_preset_takes_integers_as_pcm_but_not_int64(self):
        (sound,) = self.write_wav("a.wav", noise(800), 16000)
        words = "spectrogram --preset kaldi --sample-rate 16000"
        np.save("b.npy", (sound * 32768).astype(np.int16))
        self.assert_same(self.planes(f"{words} b.npy"), self.planes(f"{words} a.wav"))
        np.save("b.npy", (sound * 32768).astype(np.int64))
        self.refused(f"{words} b.npy -o out.npy", "b.npy", "int64", "--pcm=false")


class Means(CommandTest):
    def test_channels_that_cancel_make_a_bad_file_wherever_the_sound_starts(self):
        for silence in (0, 3000):
            sound = np.r_[np.zeros(silence), noise(300) / 2]
            left = self.write_wav("d/a.wav", [sound, -0.97 * sound])[0]
            good = self.write_wav("d/b.wav", [sound, -0.9 * sound])
            self.refused("gaf d/a.wav --size 4 --mono -o out.npy", "a.wav", "--channels 0")
            messages, _ = self.reads_as("d --mono --skip-bad", [good.mean(0)])
            self.assertIn("cancel", messages)
            self.reads_as("d/a.wav --mono --channels 0", [left])

    def test_a_stretch_that_cancels_does_not_condemn_the_recording(self):
        sound = noise(4000) / 2
        both = self.write_wav("a.wav", [sound, np.r_[-sound[:2000], sound[2000:]]])
        self.reads_as("a.wav --mono --window 2000", both.mean(0).reshape(2, 2000))


class Windows(CommandTest):
    def test_the_summary_gives_the_share_that_lies_in_no_window(self):
        self.write_wav("a.wav", noise(100), 100)
        for flags, share in [
            ("--window 51", "49.0%"),
            ("--window 0.3s --resample 200", "10.0%"),
            ("--window 10 --step 40", "70.0%"),
            ("--window 40 --step 25 --length 95", "5.3%"),
        ]:
            self.assertIn(share, self.call(f"gaf a.wav {flags} -o o.npy --force").stderr)
        for flags in ("--window 50 --step 25", "--window 51 --pad-last"):
            self.assertNotIn("%", self.call(f"gaf a.wav {flags} -o o.npy --force").stderr)

    def test_warnings_of_a_kind_share_a_line_which_a_failed_run_prints_too(self):
        for length in range(1, 31):
            np.save(f"{length:02}.npy", noise(length))
        np.save("z.npy", np.full(40, np.nan))
        lines = self.call("gaf . --window 40 -o out/", 1).stderr.splitlines()
        self.assertEqual(len(lines), 2)
        for part in ("01.npy", "--pad-last", "29 more", "02.npy"):
            self.assertIn(part, lines[0])

    def test_windows_in_a_long_gap_lie_on_one_line(self):
        signal = np.full(3000, np.nan)
        known = [100, 1500, 1501, 2800]
        signal[known] = [3, -5, 9, 1]
        np.save("a.npy", signal)
        filled = np.interp(np.arange(3000), known, signal[known]).reshape(-1, 50)
        got = self.planes("recurrence a.npy --fill-gaps --window 50")
        np.testing.assert_allclose(got, distances(filled), atol=2e-6)
