"""`pf.read`, and chains on what it gives."""

import datetime
import json
import os
import pickle

import numpy as np
import planeflow as pf
from common import Case, distances, noise, write_wav

plot = pf.Recurrence()


def write_log(path, rate, samples, header="time (s),pressure (Pa)"):
    rows = (f"{5 + i / rate:.6f},{float(sample)!r}\n" for i, sample in enumerate(samples))
    path.write_text(f"{header}\n{''.join(rows)}")
    return path


def write_edf(path, unit, full_scale, counts):
    """One channel, and one record of a second."""
    fields = [(0, 8), ("X", 80), ("X", 80), ("02.01.26", 8), ("03.04.05", 8), (512, 8), ("", 44)]
    fields += [(1, 8), (1, 8), (1, 4), ("C3", 16), ("", 80), (unit, 8), (-full_scale, 8)]
    fields += [(full_scale, 8), (-1000, 8), (1000, 8), ("", 80), (len(counts), 8), ("", 32)]
    header = "".join(str(value).ljust(width) for value, width in fields)
    path.write_bytes(header.encode() + counts.astype("<i2").tobytes())
    return path


class Reading(Case):
    def setUp(self):
        self.files = self.folder()

    def test_paths_may_come_as_lists_and_keep_their_order(self):
        paths = [self.files / f"{name}.npy" for name in "bca"]
        for path in paths:
            np.save(path, noise(20))
        for given in ([paths], [paths[0], paths[1:]], [iter(paths)], [np.array(paths, str)]):
            self.assertEqual([signal.file for signal in pf.read(*given)], paths)
        with self.assertRaisesRegex(TypeError, "entry 1 is the int 7"):
            pf.read([paths[0], 7])

    def test_a_folder_gives_its_files_by_name_through_links_and_passes_over_pipes(self):
        (self.files / "sub.d").mkdir()
        for name in ["b.x.npy", "B.npy", "sub.d/c.npy", ".hidden.npy"]:
            np.save(self.files / name, noise(20))
        os.mkfifo(self.files / "pipe.npy")
        for link, target in [("a.npy", "B.npy"), ("linked", "sub.d"), ("to_pipe.npy", "pipe.npy")]:
            os.symlink(target, self.files / link)
        signals = pf.read(self.files)
        self.assertEqual([each.name for each in signals], ["B", "a", "b.x", "linked/c", "sub.d/c"])
        self.assertEqual(
            [each.name for each in signals.passed_over], [".hidden.npy", "pipe.npy", "to_pipe.npy"]
        )

    def test_a_pipe_is_refused_even_if_it_takes_a_files_place_later(self):
        np.save(path := self.files / "a.npy", noise(20))
        source = pf.read(path)._native.source(pf.Chain()._native, [0])
        path.unlink()
        os.mkfifo(path)
        with self.assertRaisesRegex(ValueError, "a.npy has changed"):
            pf._core.read_samples(source, np.empty(20, source.dtype()))
        with self.assertRaisesRegex(OSError, "a.npy: it is not a regular file"):
            pf.read(path)

    def test_a_variable_is_named_as_the_message_says(self):
        np.savez(path := self.files / "two.npz", left=noise(20), right=noise(20, seed=1))
        with self.assertRaisesRegex(ValueError, "two.npz.* variables?="):
            pf.read(path)
        for keyword in ("variable", "variables"):
            self.assert_close(pf.read(path, **{keyword: "right"})[0].read(), noise(20, seed=1))

    def test_a_table_takes_its_keywords(self):
        path = write_log(self.files / "scope.csv", 0.4, noise(50), "1.5,2\nx,volts")
        (signal,) = pf.read(path, skip_rows=1, time_column="x", time_unit="ms")
        self.assertAlmostEqual(signal.sample_rate, 400)
        self.assertAlmostEqual(signal.start_seconds, 0.005)
        self.assertIn("x", signal.rate_source)
        self.assert_close(signal.read(), noise(50))

    def test_a_signal_has_what_its_file_states(self):
        (signal,) = pf.read(write_edf(self.files / "eeg.edf", "uV", 500, np.arange(50)))
        self.assertEqual((signal.channel, signal.unit, signal.scale), ("C3", "uV", 0.5))
        self.assertEqual(signal.start_time, datetime.datetime(2026, 1, 2, 3, 4, 5))
        noise(40).astype("<c8").tofile(self.files / "radio.sigmf-data")
        captures = [{"core:sample_start": at, "core:frequency": at + 1e6} for at in (0, 30)]
        described = {"core:datatype": "cf32_le", "core:sample_rate": 10}
        meta = {"global": described, "captures": captures, "annotations": []}
        (self.files / "radio.sigmf-meta").write_text(json.dumps(meta))
        runs = pf.read(self.files / "radio.sigmf-meta")
        self.assertEqual(
            [(each.recording, each.length, each.center_frequency) for each in runs],
            [(0, 30, 1e6), (1, 10, 1e6 + 30)],
        )

    def test_one_quantity_in_two_units_stops_until_it_is_converted(self):
        counts = (noise(50) * 999).astype(int)
        first = write_edf(self.files / "a.edf", "uV", 500, counts)
        second = write_edf(self.files / "b.edf", "mV", 0.5, counts)
        for signals in (pf.read(self.files), [*pf.read(first), *pf.read(second)]):
            with self.assertRaisesRegex(ValueError, "unit="):
                plot(signals)
        self.assert_close(plot(pf.read(self.files, unit="uV")), distances([counts / 2] * 2))

    def test_float64_is_kept_until_standardize(self):
        np.save(self.files / "offset.npy", 1e9 + noise(30).astype(float))
        signals, chain = pf.read(self.files), pf.Standardize() | plot
        for given in (signals[0], signals[0].read(), [signals[0], pf.read(self.files)[0]]):
            self.assert_close(np.reshape(chain(given), (-1, 30, 30))[0], chain(noise(30)))
        self.assert_close(next(iter(pf.batches(self.files, chain, 1))).planes[0], chain(noise(30)))

    def test_integers_in_a_file_are_pcm_as_in_an_array(self):
        floats = write_wav(self.files / "a.wav", noise(30), 100)
        np.save(self.files / "b.npy", (floats * 32768).astype(np.int16))
        signals = pf.read(self.files, include=["*.wav", "*.npy"])
        with self.assertRaisesRegex(ValueError, "b.npy.* pcm=True"):
            plot(signals)
        for planes in (plot(signals, pcm=True), plot.with_pcm()([signals[1], floats])):
            self.assert_close(planes, distances([floats] * 2))
        self.assert_close(signals[1].read(), floats * 32768)

    def test_a_rewritten_file_is_an_error(self):
        write_wav(path := self.files / "a.wav", noise(30), 100)
        signals = pf.read(path)
        batches, pickled = pf.batches(signals, plot, 1), pickle.dumps(signals[0])
        write_wav(path, noise(30, seed=1), 200)
        os.utime(path, (1, 1))
        for use in (
            signals[0].read,
            lambda: plot(signals),
            lambda: list(batches),
            lambda: pickle.loads(pickled),
        ):
            with self.assertRaisesRegex(ValueError, "a.wav.* has changed"):
                use()

    def test_a_given_rate_stands_for_a_measured_one_near_it(self):
        signals = pf.read(write_log(self.files / "log.csv", 99.8, noise(200)), time_axis=0)
        chain = pf.Chain.from_recipe(pf.Cwt([5, 20], sample_rate=100).recipe())
        self.assert_close(chain(signals[0]), chain(noise(200)))
        self.assert_close(next(iter(pf.batches(signals, chain, 1))).planes[0], chain(noise(200)))
        with self.assertRaisesRegex(ValueError, "log.csv"):
            pf.Cwt([5, 20])(signals, sample_rate=200)

    def test_files_of_two_rates_give_a_list_but_share_no_array(self):
        rates, chain = {"a.wav": 100, "b.wav": 200}, pf.Cwt([5, 20])
        for name, rate in rates.items():
            samples = write_wav(self.files / name, noise(200), rate)
        expected = [chain(samples, sample_rate=rate) for rate in rates.values()]
        self.assert_close(chain(pf.read(self.files)), expected)
        with self.assertRaisesRegex(ValueError, r"a.wav.*b.wav.*Resample\(100\)"):
            chain(pf.read(self.files), stack=True)

    def test_a_signal_without_a_rate_does_not_turn_hz_into_cycles(self):
        write_wav(self.files / "a.wav", noise(200), 2)
        np.save(self.files / "b.npy", noise(200))
        signals = pf.read(self.files, include=["*.wav", "*.npy"])
        for given in (signals, [signals[0], noise(200)]):
            with self.assertRaisesRegex(ValueError, "sample_rate="):
                pf.Cwt([0.1, 0.2])(given)

    def test_a_log_that_ends_in_nuls_is_a_bad_file(self):
        write_log(self.files / "day0.csv", 10, noise(50))
        bad = write_log(self.files / "day1.csv", 10, noise(50))
        bad.write_bytes(bad.read_bytes() + bytes(500))
        (self.files / "photo.jpg").write_bytes(b"\xff\xd8")
        with self.assertRaisesRegex(ValueError, "day1.csv.* skip_bad=True"):
            pf.read(self.files, time_axis=0)
        with self.assertWarnsRegex(pf.PlaneWarning, "day1.csv is skipped"):
            signals = pf.read(self.files, time_axis=0, skip_bad=True)
        self.assertEqual(list(signals.skipped), [bad])
        self.assertEqual(signals.passed_over, [self.files / "photo.jpg"])

    def test_a_bad_sample_names_its_file(self):
        np.save(self.files / "a.npy", noise(40))
        np.save(self.files / "b.npy", np.append(noise(39), np.inf))
        with self.assertRaisesRegex(pf.SignalError, "signal 1: .*b.npy"):
            (pf.Window(20) | plot)(pf.read(self.files))
