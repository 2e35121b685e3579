"""The planes of many files on one timeline. With PLANEFLOW_REQUIRE_GPU they are made on a GPU."""

import json
import pickle
import struct
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import planeflow as pf
from common import SAMPLES, needs, noise
from timelines import (
    BACKEND,
    FORMAT,
    MIDNIGHT,
    RATE,
    TimelineCase,
    in_columns,
    mean_without_gaps,
    stretches,
    welch_by_scipy,
    write_archive,
    write_audio,
)

WELCH = pf.Welch("1s", average="10s")
HYDROPHONE = SAMPLES.parent / "archives/hydrophone"


@needs("scipy", "xarray", "soundfile")
class TimelineColumns(TimelineCase):
    def test_a_column_is_the_mean_of_its_segments_that_touch_no_gap(self):
        small = pf.Pipeline(pf.Config(backend=BACKEND, chunk_size="16KiB"))
        for suffix in (".wav", ".flac"):
            for channels in (1, 3):
                laid, signals = self.archive(channels=channels, suffix=suffix)
                expected = np.stack([welch_by_scipy(own, 1000, 10_000) for own in laid])
                self.assert_close_with_gaps(self.planes(WELCH, signals), expected)
                self.assert_close_with_gaps(WELCH(signals, stack=True, pipeline=small), expected)
                self.assert_close_with_gaps(
                    WELCH(signals[-1], pipeline=self.pipeline), expected[-1]
                )

    def test_files_cross_the_link_as_they_are_stored_also_at_their_joins(self):
        for suffix in (".wav", ".flac") if BACKEND == "cuda" else (".wav",):
            self.planes(WELCH, self.archive(channels=2, suffix=suffix)[1])
            self.assertIn("read", pf.last_report().as_dict())
            self.assertEqual(pf.last_report().backend, BACKEND)

    def test_random_archives_give_scipys_columns_and_their_effort(self):
        chance = np.random.default_rng(0)
        for _ in range(12):
            starts = np.cumsum(chance.integers(1, 9, 14))
            lengths = np.diff(starts) + chance.choice([-0.9, -0.001, 0, 0, 0.001, 0.05], 13)
            laid, signals = self.archive(
                files=list(zip(starts[:-1].tolist(), lengths, strict=True))
            )
            segment, span = int(chance.integers(50, 900)), int(chance.choice([1000, 2500, 20_000]))
            [made] = pf.Welch(segment, average=span)(signals, like="xarray", pipeline=self.pipeline)
            first = starts[0] * RATE // span
            self.assert_close_with_gaps(
                made.values, welch_by_scipy(laid[0], segment, span)[:, first:]
            )
            effort = np.isfinite(in_columns(laid[0], span)).sum(1)[first:] / RATE
            np.testing.assert_allclose(made.effort, effort, 0, 1e-9)
            steps = np.arange(first, first + len(effort)) * np.timedelta64(span, "ms")
            np.testing.assert_array_equal(made.time, np.datetime64(MIDNIGHT) + steps)

    def test_a_column_with_a_gap_inside_takes_the_same_steps_as_any_other(self):
        laid, signals = self.archive()
        levels = 10 * np.log10(welch_by_scipy(laid[0], 1000, 10_000))[1:] + 100
        chain = WELCH | pf.Decibels() | pf.Gain(100)
        self.assert_close_with_gaps(self.planes(chain, signals)[0, 1:], levels)
        self.assert_close_with_gaps(
            self.planes(chain, signals, dtype="float16")[0, 1:], levels, 1e-3
        )
        scaled = self.planes(chain | pf.Range(20, 80), signals, dtype="uint8")[0, 1:]
        np.testing.assert_allclose(
            scaled, np.nan_to_num((levels - 20) * 255 / 60).clip(0, 255), 0, 0.51
        )
        bands = self.planes(WELCH | pf.Bands("millidecade"), signals)[0]
        self.assert_close_with_gaps(bands[:434], self.planes(WELCH, signals)[0, :434])

    def test_filters_run_across_joins_and_end_at_gaps(self):
        laid, signals = self.archive(channels=2)
        for steps, factor in ((pf.Highpass(20), 1), (pf.Reference("mean") | pf.Resample(500), 2)):
            filtered = np.full((2, -(-laid.shape[1] // factor)), np.nan)
            for own in stretches(laid):
                alone = steps(laid[:, own].astype(np.float32), sample_rate=RATE)
                filtered[:, own.start // factor :][:, : alone.shape[1]] = alone
            self.assert_close_with_gaps(self.planes(steps, signals), filtered[:, 7000 // factor :])
            rate = RATE // factor
            expected = np.stack([welch_by_scipy(own, rate, 10 * rate, rate) for own in filtered])
            self.assert_close_with_gaps(self.planes(steps | WELCH, signals), expected)

    def test_frames_and_wavelets_that_touch_a_gap_are_left_out(self):
        laid, signals = self.archive()
        cases = [
            (pf.Spectrogram(256, hop=100, mels=20), 128, 128),
            (pf.Spectrogram(256, hop=100, framing="uncentered"), 0, 256),
            (pf.Spectrogram(256, hop=100, coefficients="complex"), 128, 128),
        ]
        gaps = np.pad(np.isnan(laid[0]), 1000, constant_values=True)
        padded = np.pad(np.nan_to_num(laid[0]), (0, 1000)).astype(np.float32)
        count = -(-laid.shape[1] // 100)
        for chain, before, after in cases:
            frames = chain(padded, sample_rate=RATE)[:, :count].copy()
            for column in range(count):
                if gaps[1000 + 100 * column - before : 1000 + 100 * column + after].any():
                    frames[:, column] = np.nan
            self.assert_close_with_gaps(self.planes(chain, signals)[0], frames[:, 70:])
            if np.isrealobj(frames):
                means = [mean_without_gaps(frames[:, at : at + 100]) for at in range(0, count, 100)]
                averaged = self.planes(chain | pf.Average("10s"), signals)[0]
                self.assert_close_with_gaps(averaged, np.stack(means, 1))
        chain = pf.Cwt(frequencies=[20, 50, 200], hop=10)
        made = self.planes(chain, signals)[0]
        whole = chain(padded, sample_rate=RATE)[:, 700:][:, : made.shape[1]]
        self.assert_close_with_gaps(made, np.where(np.isnan(made), np.nan, whole), 1e-4)
        self.assertTrue(np.isfinite(made[:, 100:5500]).all() and np.isnan(made[:, 0]).all())

    def test_frames_start_again_with_each_column_that_is_no_multiple_of_the_hop(self):
        laid, signals = self.archive(files=[(0, 12), (12, 9)])
        frames = pf.Spectrogram(64, hop=48, framing="uncentered")
        made = self.planes(frames | pf.Average("1s"), signals)[0]
        starts = range(0, 20_000, 1000)
        expected = [frames(laid[0, at : at + 20 * 48 + 64]).mean(1) for at in starts]
        self.assert_close(made[:, :20], np.stack(expected, 1))

    def test_columns_stay_on_the_clock_at_a_rate_that_gives_them_no_whole_length(self):
        folder, rate = self.folder(), 99.97
        np.save(folder / "20210610_000003.npy", noise(6000))
        np.save(folder / "20210710_000000.npy", noise(1000, seed=1))
        signals = pf.read(folder, time_from_name=FORMAT)
        [made] = pf.Welch(16, average="10s")(signals, sample_rate=rate, like="xarray")
        self.assertEqual(made.time[0], np.datetime64(MIDNIGHT))
        self.assertEqual(set(np.diff(made.time).tolist()), {10**10})
        self.assertAlmostEqual(float(made.effort.sum()), 7000 / rate)
        self.assert_close(
            made[:, 30 * 8640], pf.Welch(16)(noise(1000, seed=1), sample_rate=rate)[:, 0]
        )

    def test_complex_samples_give_both_sides(self):
        from scipy import signal

        folder = self.folder()
        samples = (noise(4000) + 1j * noise(4000, seed=1)).astype(np.complex64)
        np.save(folder / "20210610_000000.npy", samples[:1000])
        np.save(folder / "20210610_000001.npy", samples[1000:])
        signals = pf.read(folder, time_from_name=FORMAT)
        made = self.planes(pf.Welch(64, average="2s"), signals, sample_rate=RATE)
        spectra = signal.welch(samples.reshape(2, -1), RATE, nperseg=64, return_onesided=False)[1]
        self.assert_close(made[0], np.fft.fftshift(spectra.T, 0))

    def test_a_timeline_may_pass_2_to_the_32_samples(self):
        folder, rate = self.folder(), 256_000
        pcm = (noise(1, 3 * rate) * 9000).astype("<i2")
        for name in ("20210101_000000", "20210101_000003", "20211231_235957"):
            write_audio(folder / f"{name}.wav", pcm, rate)
        [signal] = pf.read(folder, time_from_name=FORMAT)
        self.assertEqual(signal.length, 365 * 86_400 * rate)
        made = pf.Welch(64, average="1h")(signal, like="xarray", pipeline=self.pipeline)
        self.assertEqual(made.shape, (33, 8760))
        self.assertEqual(made.dropna("time").effort.values.tolist(), [6, 3])
        self.assert_close(made[:, -1], pf.Welch(64)(pcm[0] / 32768, sample_rate=rate)[:, 0])

    def test_the_hydrophone_gives_scipys_levels(self):
        import soundfile

        if not HYDROPHONE.exists():
            self.skipTest("needs the sample recordings")
        (first, rate), (second, _) = map(soundfile.read, sorted(HYDROPHONE.iterdir()))
        self.assertEqual(len(first) - 300 * rate, 137)
        laid = np.r_[np.full(55 * rate, np.nan), first[: 300 * rate], second]
        chain = pf.Welch("1s", average="1min") | pf.Decibels() | pf.Gain(177.9)
        signals = pf.read(HYDROPHONE, time_from_name="%y%m%d%H%M%S")
        [made] = chain(signals, like="xarray", pipeline=self.pipeline)
        self.assertEqual(made.sizes["time"], 11)
        self.assertEqual(made.time[0], np.datetime64("2021-06-10T03:36"))
        self.assertEqual(made.effort[:10].values.tolist(), [5] + [60] * 9)
        expected = 10 * np.log10(welch_by_scipy(laid, rate, 60 * rate, rate)) + 177.9
        self.assertLess(abs(made - expected).max(), 0.01)


class TimelineInputs(TimelineCase):
    def start_of(self, name, form, **options):
        folder = self.folder()
        write_audio(folder / name, np.zeros((1, 10), "<i2"))
        return pf.read(folder, time_from_name=form, **options)[0].start_time

    def refused(self, *parts):
        return self.assertRaisesRegex(ValueError, ".*".join(parts))

    def test_dates_as_recorders_spell_them(self):
        for name, form in {
            "67416073.210610033655.wav": "%y%m%d%H%M%S",
            "20219999_999999-20210610_033655.WAV": FORMAT,
            "AMAR613.20210610T033655Z.wav": "%Y%m%dT%H%M%S%z",
            "20210610T053655+0200.wav": "%Y%m%dT%H%M%S%z",
            "site 2021-06-10 03:36:55.wav": "%F %T",
            "10JUN2021-03h36m55.wav": "%d%b%Y-%Hh%Mm%S",
            "XX.2021.161.033655.wav": "%Y.%j.%H%M%S",
            "unit9_20210610_033655_001.wav": f"_{FORMAT}_",
            "100%_1623296215.wav": "%%_%s",
            "2021/06/20210610-033655.wav": "%Y/%m/%Y%m%d-%H%M%S",
        }.items():
            self.assertEqual(self.start_of(name, form), datetime(2021, 6, 10, 3, 36, 55), name)
        exact = datetime(1999, 12, 31, 23, 59, 58, 250_000)
        self.assertEqual(self.start_of("991231235958.250.wav", "%y%m%d%H%M%S.%3f"), exact)
        self.assertEqual(self.start_of("991231235958250000.wav", "%y%m%d%H%M%S%f"), exact)

    def test_a_name_without_one_date_is_refused(self):
        for name in (
            "a.wav",
            "120210610_033655.wav",
            "20210610_0336551.wav",
            "20210229_033655.wav",
        ):
            with self.refused(name, "no date"):
                self.start_of(name, FORMAT)
        with self.refused("more than once", "2021-06-10 03:00:00 and 2021-06-10 04:00:00"):
            self.start_of("20210610_030000-20210610_040000.wav", FORMAT)
        for form in ("%H%M%S", "%Y%m%d%Q", "%Y%m%d%", "%Y%m%d%M", "YYYYMMDD"):
            with self.refused("time_from_name"):
                self.start_of("20210610.wav", form)

    def test_zones_give_the_times_of_pythons_zoneinfo(self):
        chance = np.random.default_rng(0)
        zones = ["Europe/Dublin", "Australia/Lord_Howe", "America/Nuuk", "America/Santiago"]
        zones += chance.choice(sorted(available_timezones() - {"localtime"}), 40).tolist()
        for zone in zones:
            for year in (1975, 2021, 2060):
                shown = datetime(year, 1, 1, 12) + timedelta(int(chance.integers(365)))
                expected = shown.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)
                found = self.start_of(f"{shown:{FORMAT}}.wav", FORMAT, time_zone=zone)
                self.assertEqual(found, expected, zone)
        for zone, hours in {"UTC": 0, "+02:00": 2, "UTC-8": -8, "-0330": -3.5}.items():
            found = self.start_of("20210610_000000.wav", FORMAT, time_zone=zone)
            self.assertEqual(found, MIDNIGHT - timedelta(hours=hours))

    def test_a_time_that_a_zone_has_twice_or_never_is_refused(self):
        for day, how in {"20211031": "twice", "20210328": "never", "20601031": "twice"}.items():
            with self.refused(day, how):
                self.start_of(f"{day}_023000.wav", FORMAT, time_zone="Europe/Berlin")
        for zone in (
            "Berlin",
            "Europe",
            "../../../etc/passwd",
            "+25:00",
            "zone.tab",
            "leapseconds",
        ):
            with self.refused("time_zone is"):
                self.start_of("20210610_000000.wav", FORMAT, time_zone=zone)
        with self.refused("time_zone.* needs"):
            self.start_of("20210610_000000.wav", "", time_zone="UTC")

    def test_join_takes_the_start_that_each_file_states(self):
        laid, by_name = self.archive()
        with self.refused("states no start"):
            pf.read(self.path, join=True)
        for path in self.path.iterdir():
            start = datetime.strptime(path.stem[6:], FORMAT) + timedelta(hours=2)
            samples = (start.hour * 3600 + start.minute * 60 + start.second) * RATE
            stated = bytes(320) + f"{start:%Y-%m-%d%H:%M:%S}".encode() + struct.pack("<Q", samples)
            body = (
                b"WAVEbext"
                + struct.pack("<I", 602)
                + stated.ljust(602, b"\0")
                + path.read_bytes()[12:]
            )
            path.with_name(f"{path.stem[-3:]}.bwf.wav").write_bytes(
                b"RIFF" + struct.pack("<I", len(body)) + body
            )
        joined = pf.read(self.path, join=True, time_zone="Europe/Paris", include="*.bwf.wav")
        self.assertEqual(joined[0].start_time, MIDNIGHT + timedelta(seconds=7))
        np.testing.assert_array_equal(self.planes(WELCH, joined), self.planes(WELCH, by_name))

    def test_a_zone_that_a_file_states_comes_first(self):
        folder = self.folder()
        for name, hour, zone in (("a", 2, ""), ("b", 0, "Z"), ("c", 5, "+05:00")):
            rows = [f"2021-06-10T0{hour}:00:0{second}{zone},{second}.5" for second in range(9)]
            (folder / f"{name}.csv").write_text("\n".join(["time,x", *rows]))
        noise(64).tofile(folder / "d.sigmf-data")
        stated = {"core:datatype": "cf32_le", "core:sample_rate": 400, "core:version": "1.0.0"}
        captures = [{"core:sample_start": 0, "core:datetime": "2021-06-10T00:00:00Z"}]
        (folder / "d.sigmf-meta").write_text(json.dumps({"global": stated, "captures": captures}))
        for name in ("a.csv", "b.csv", "c.csv", "d.sigmf-meta"):
            [signal] = pf.read(folder / name, join=True, time_zone="+02:00")
            self.assertEqual(signal.start_time, MIDNIGHT, name)

    def test_files_that_overlap_or_differ_are_refused_by_name(self):
        self.archive(files=[(0, 11.999), (10, 5)])
        with self.refused("000000.wav", "000010.wav", "overlap by 2 s"):
            self.archive(files=[(0, 12), (10, 5)])
        with self.refused("overlap by 1 s, which is all of one"):
            self.archive(files=[(0, 1), (0, 1)])
        for options, cause in (({"rate": 2000}, "2000 Hz"), ({"channels": 2}, "1 channel")):
            self.archive(files=[(0, 5)])
            write_archive(self.path, files=[(10, 5)], **options)
            with self.refused(cause) as raised:
                pf.read(self.path, time_from_name=FORMAT)
            self.assertIn("000010.wav", str(raised.exception))

    def test_a_timeline_beyond_its_limit_is_refused_and_a_long_gap_is_named(self):
        folder = self.folder()
        for year in (2018, 2021):
            write_audio(folder / f"{year}0101_000000.wav", np.zeros((1, 10), "<i2"), 256_000)
        with self.assertWarnsRegex(UserWarning, "over a year.*20180101.*20210101"):
            pf.read(folder, time_from_name=FORMAT)
        write_audio(folder / "19700101_000000.wav", np.zeros((1, 10), "<i2"), 256_000)
        with self.refused("19700101", r"2\^48"):
            pf.read(folder, time_from_name=FORMAT)

    def test_a_chain_that_needs_a_whole_signal_or_plane_is_refused(self):
        _, signals = self.archive()
        for chain, cause in (
            (pf.Welch("1s"), "average="),
            (pf.Window("1s") | pf.Spectrogram(), "Window"),
            (pf.FixLength(500, repeat=True) | pf.Spectrogram(64), "FixLength"),
            (WELCH | pf.Normalize("rows"), "normalize"),
            (pf.Standardize() | WELCH, "Standardize"),
            (pf.Spectrogram() | pf.Decibels(), r"Decibels\(range=None\)"),
            (WELCH | pf.Resize(64, 64), "resize"),
            (pf.Cwt(), "frequencies"),
            (pf.Synchrosqueeze(frequencies=[10, 20, 40]), "whole signal"),
            (pf.Gaf(), "whole signal"),
            (pf.Welch("1min", average="1min"), "every column would be a gap"),
        ):
            with self.refused(cause):
                chain(signals)
        with self.refused("Range"):
            WELCH(signals, dtype="uint8")

    def test_a_bad_sample_is_named_with_its_file_and_time_or_its_file_becomes_a_gap(self):
        folder, samples = self.folder(), noise(3, 20_000)
        samples[1, 15_000] = np.nan
        for number, own in enumerate(samples):
            np.save(folder / f"20210610_0000{20 * number:02}.npy", own)
        with self.refused("000020.npy", "00:00:30", "NaN"):
            self.planes(WELCH, pf.read(folder, time_from_name=FORMAT), sample_rate=RATE)
        with self.assertWarnsRegex(UserWarning, "000020.npy is skipped"):
            signals = pf.read(folder, time_from_name=FORMAT, skip_bad=True)
        made = self.planes(WELCH, signals, sample_rate=RATE)
        self.assertEqual(np.isnan(made[0, 0]).tolist(), [False, False, True, True, False, False])

    def test_pad_is_refused_since_two_channels_would_pass_for_planes_and_lengths(self):
        _, signals = self.archive(channels=2)
        with self.assertRaisesRegex(TypeError, "pad does not apply to a timeline"):
            WELCH(signals, pad=True)

    def test_its_signals_are_its_channels(self):
        laid, signals = self.archive(files=[(5, 10.5), (15, 3)], channels=2)
        self.assertEqual([signal.length for signal in signals], [13_000] * 2)
        np.testing.assert_array_equal(signals[1].read(), laid[1, 5000:])
        copy = pickle.loads(pickle.dumps(signals))
        np.testing.assert_array_equal(WELCH(copy), WELCH(signals))
        [example] = WELCH(pf.read(self.path, time_from_name=FORMAT, stack_channels=True))
        np.testing.assert_array_equal(example, WELCH(signals))
        with self.refused("gap of 1.5 s"):
            self.archive()[1][0].read()
