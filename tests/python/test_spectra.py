"""Welch's method, and the steps after it, against SciPy and NumPy, however the job is cut.

With PLANEFLOW_REQUIRE_GPU they run on a GPU, from the host and from its own memory.
"""

import os
import pickle
import unittest

import numpy as np
import planeflow as pf
from common import SAMPLES, Case, needs, noise, pcm_of

ON_GPU = "PLANEFLOW_REQUIRE_GPU" in os.environ
BACKEND = "cuda" if ON_GPU else "host"
PIPELINES = [pf.Pipeline(pf.Config(backend=BACKEND, chunk_size=size)) for size in ("auto", "64KiB")]
ARCHIVES = SAMPLES.parent / "archives"


def welch(signal, segment, average=None, rate=1, **options):
    from scipy import signal as scipy_signal

    wide = signal.astype(np.result_type(signal, float))
    span, is_real = average or wide.shape[-1], np.isrealobj(wide)
    columns = [
        scipy_signal.welch(
            wide[..., first : first + span],
            rate,
            nperseg=segment,
            return_onesided=is_real,
            **options,
        )[1]
        for first in range(0, wide.shape[-1] - segment + 1, span)
    ]
    plane = np.stack(columns, -1)
    return plane if is_real else np.fft.fftshift(plane, -2)


def run_means(plane, hop, span):
    runs = np.arange(plane.shape[-1]) * hop // span
    wide = plane.astype(np.result_type(plane, float))
    return np.stack([wide[..., runs == run].mean(-1) for run in range(runs[-1] + 1)], -1)


def band_means(plane, spacing, edges):
    """By the integral of the steps that the bins make."""
    limits = (np.arange(len(plane) + 1) - 0.5) * spacing
    areas = np.pad(np.cumsum(plane.astype(float), 0) * spacing, ((1, 0), (0, 0)))
    at_edges = np.stack([np.interp(edges, limits, column) for column in areas.T], -1)
    return np.diff(at_edges, axis=0) / np.diff(edges)[:, None]


def tone_in_noise(*shape):
    return (np.sin(0.3 * np.arange(shape[-1])) + 0.01 * noise(*shape) + 3).astype(np.float32)


class SpectrumCase(Case):  # CTest passes over it, as it has no tests.
    def results(self, chain, signals, **options):
        for pipeline in PIPELINES:
            yield chain(signals, pipeline=pipeline, **options)
            self.assertEqual(pf.last_report().backend, BACKEND)
            if ON_GPU:
                import torch

                given = torch.from_numpy(np.ascontiguousarray(signals)).cuda()
                yield chain(given, pipeline=pipeline, **options).cpu().numpy()

    def check(self, chain, signals, expected, **options):
        for result in self.results(chain, signals, **options):
            self.assert_close(result, expected)

    def assert_levels(self, levels, powers):
        """They are within 0.01 dB, where they lie within 80 dB of their column's peak."""
        self.assertEqual(levels.shape, powers.shape)
        counts = powers > 1e-8 * powers.max(-2, keepdims=True)
        np.testing.assert_allclose(levels[counts], 10 * np.log10(powers[counts]), 0, 0.01)

    def check_levels(self, chain, signals, powers, **options):
        for result in self.results(chain, signals, **options):
            self.assert_levels(10 * np.log10(np.maximum(result, 1e-38)), powers)


@needs("scipy")
class Welch(SpectrumCase):
    def test_the_defaults_are_scipys(self):
        signals = tone_in_noise(3, 5000)
        self.check_levels(pf.Welch(), signals, welch(signals, 256))

    def test_each_span_is_a_column_and_a_last_one_needs_a_segment(self):
        for count, length, segment, average in (
            (1, 40_000, 64, 200),
            (1, 40_063, 64, 200),
            (1, 40_064, 64, 200),
            (40, 2_600, 100, 1000),
            (2, 30_000, 255, 255),
            (2, 30_000, 1009, 7000),
            (2, 500, 3, 50),
        ):
            with self.subTest(length=length, segment=segment):
                signals = noise(count, length) + 0.5
                chain = pf.Welch(segment, average=average)
                self.check(chain, signals, welch(signals, segment, average))

    def test_segments_of_a_second_at_96_khz(self):
        signal = tone_in_noise(96_000 * 25)
        chain = pf.Welch("1s", average="10s", sample_rate=96_000)
        self.check_levels(chain, signal, welch(signal, 96_000, 960_000, 96_000))

    def test_each_option_is_scipys(self):
        signals = noise(2, 9000) + 0.25
        for ours, theirs in (
            ({"overlap": 0}, {"noverlap": 0}),
            ({"overlap": "90ms"}, {"noverlap": 90}),
            ({"window_kind": "hamming"}, {"window": "hamming"}),
            ({"window_kind": "blackman"}, {"window": "blackman"}),
            ({"window_kind": "rectangular"}, {"window": "boxcar"}),
            ({"detrend": "none"}, {"detrend": False}),
            ({"scaling": "spectrum"}, {"scaling": "spectrum"}),
        ):
            with self.subTest(**ours):
                chain = pf.Welch(100, average=4000, sample_rate=1000, **ours)
                self.check(chain, signals, welch(signals, 100, 4000, 1000, **theirs))

    def test_complex_samples_give_both_sides(self):
        signals = noise(2, 90_000) + 1j * noise(2, 90_000, seed=1) + np.complex64(20 - 7j)
        for segment, average, detrend in ((256, 1000, 1), (99, None, 1), (1000, 40_000, 0)):
            with self.subTest(segment=segment):
                chain = pf.Welch(segment, average=average, detrend=("none", "constant")[detrend])
                expected = welch(signals, segment, average, detrend=(False, "constant")[detrend])
                self.check(chain, signals, expected)

    def test_signals_of_different_lengths(self):
        signals = [noise(length) for length in (300, 4000, 2345, 200_000)]
        for pipeline in PIPELINES:
            planes = pf.Welch(128, average=1000)(signals, pipeline=pipeline)
            for plane, signal in zip(planes, signals, strict=True):
                self.assert_close(plane, welch(signal, 128, 1000))

    def test_a_large_offset_costs_no_digits(self):
        wave = 0.01 * np.sin(0.3 * np.arange(200_000)) + 1e-4 * noise(200_000)
        for signal in (1e7 + wave, (1000 + wave).astype(np.float32), 1e7 - 1e6j + wave):
            for average in (None, 5000):
                expected = welch(signal - signal[0], 256, average)
                self.check_levels(pf.Welch(average=average), signal, expected)

    def test_each_segment_of_float64_loses_its_own_offset_before_it_is_rounded(self):
        offsets = np.repeat([1e7, 0, -3e6, 1e7 + 5], 5100)
        for wave in (0.01 * noise(2, 20_400), 0.01j * noise(2, 20_400)):
            signals = offsets + wave
            expected = welch(signals - offsets, 255, 5100)
            self.check_levels(pf.Welch(255, average=5100), signals, expected)
            windows = np.moveaxis(expected, -1, 1)[..., None]
            self.check_levels(pf.Window(5100) | pf.Welch(255), signals, windows)

    def test_a_long_column_is_made_in_parts_under_any_steps(self):
        signals = tone_in_noise(2, 700_000)
        powers = welch(signals, 512, 300_000)
        chain = pf.Welch(512, average=300_000)
        self.check_levels(chain, signals, powers)
        self.assertGreater(pf.last_report().chunks, 20)
        for levels in self.results(chain | pf.Decibels("max"), signals):
            self.assert_levels(levels, powers / powers.max((1, 2), keepdims=True))
        deviations = signals.std(1, dtype=float)[:, None, None]
        self.check_levels(pf.Standardize() | chain, signals, powers / deviations**2)
        filtered = pf.Lowpass(0.2)(signals, sample_rate=1)
        self.check(pf.Lowpass(0.2) | chain, signals, welch(filtered, 512, 300_000), sample_rate=1)

    def test_channels_that_are_mixed_or_interleaved_are_summed_in_parts_too(self):
        integers, signals = pcm_of(noise(3, 300_000), np.int16)
        self.check(
            pf.Reference("mean") | pf.Welch(), signals, welch(signals - signals.mean(0), 256)
        )
        path = self.folder() / "channels.bin"
        integers.T.tofile(path)
        for pipeline in PIPELINES:
            stored = pf.read(path, raw="int16", raw_channels=3)
            planes = pf.Welch()(stored, pcm=True, stack=True, pipeline=pipeline)
            self.assert_close(planes, welch(signals, 256))

    def test_the_axes_have_frequencies_and_each_spans_start(self):
        chain = pf.Welch("1s", average="1min", sample_rate=8)
        rows, columns = chain.axes(8 * 150)
        self.assertEqual((rows.name, rows.unit, columns.unit), ("frequency", "Hz", "s"))
        self.assertEqual(rows.positions.tolist(), [0, 1, 2, 3, 4])
        self.assertEqual(columns.positions.tolist(), [0, 60, 120])
        tuned = chain.axes(8, is_complex=True, center_frequency=100)
        self.assertEqual(tuned.rows.positions.tolist(), list(range(96, 104)))

    @needs("soundfile")
    @unittest.skipUnless(ARCHIVES.exists(), "needs the sample archives")
    def test_a_hydrophones_levels_are_scipys(self):
        import soundfile

        chain = pf.Welch("1s", average="1min") | pf.Decibels()
        files = sorted((ARCHIVES / "hydrophone").iterdir())
        for pipeline in PIPELINES:
            planes = chain(pf.read(ARCHIVES / "hydrophone"), pipeline=pipeline)
            for plane, path in zip(planes, files, strict=True):
                samples, rate = soundfile.read(path)
                self.assert_levels(plane, welch(samples, rate, 60 * rate, rate))


class Average(SpectrumCase):
    def test_it_is_the_mean_of_each_run_of_a_spectrograms_columns(self):
        signals = noise(3, 150_000)
        for frames, span in (
            (pf.Spectrogram(256, hop=64), 64),
            (pf.Spectrogram(256, hop=64), 640),
            (pf.Spectrogram(256, hop=64, edge="reflect", power=1), 1000),
            (pf.Spectrogram(400, hop=64, mels=20, sample_rate=8000), 70_000),
            (pf.Spectrogram(16, hop=64, coefficients="complex"), 333),
            (pf.Window(4096, context=256) | pf.Spectrogram(256, hop=64), 1024),
        ):
            with self.subTest(frames=frames, span=span):
                self.check(frames | pf.Average(span), signals, run_means(frames(signals), 64, span))

    def test_a_run_may_have_very_many_columns(self):
        frames, signal = pf.Spectrogram(8, hop=1), noise(2_500_000)
        self.check(frames | pf.Average(2_400_000), signal, run_means(frames(signal), 1, 2_400_000))

    def test_it_takes_wavelets_and_complex_samples(self):
        wavelets, signals = pf.Cwt([0.01, 0.1, 0.3]), noise(2, 60_000)
        self.check(wavelets | pf.Average(700), signals, run_means(wavelets(signals), 1, 700))
        frames, signals = pf.Spectrogram(64, hop=32), signals + 1j * signals[::-1]
        self.check(frames | pf.Average(500), signals, run_means(frames(signals), 32, 500))

    def test_its_columns_lie_at_their_runs_starts(self):
        chain = pf.Spectrogram(8, hop=4, sample_rate=100) | pf.Average("0.5s")
        np.testing.assert_allclose(chain.axes(170).columns.positions, [0, 0.5, 1, 1.5])


class Bands(SpectrumCase):
    def check_bands(self, kind, rate, segment, edges, centres):
        spectra, signal = pf.Welch(segment, average=segment, sample_rate=rate), noise(40 * segment)
        chain = spectra | pf.Bands(kind)
        for part in (signal, signal[: 2 * segment]):
            self.check(chain, part, band_means(spectra(part), rate / segment, edges))
        np.testing.assert_allclose(chain.axes(segment).rows.positions, centres)

    def test_third_octaves_and_octaves_are_as_wide_as_a_bin_and_whole(self):
        thirds, octaves = np.arange(10, 37), np.arange(6, 37, 3)
        self.check_bands(
            "third-octave", 8000, 4000, 10 ** ((thirds - 0.5) / 10), 10 ** (thirds[:-1] / 10)
        )
        self.check_bands(
            "octave", 8000, 4000, 10 ** ((octaves - 1.5) / 10), 10 ** (octaves[:-1] / 10)
        )

    def test_millidecades_follow_bands_of_1_hz_and_end_at_half_the_rate(self):
        steps = np.arange(2638, 3177)
        edges = np.r_[np.arange(435) - 0.5, 10 ** (steps / 1000), 1500]
        centres = np.r_[np.arange(435), np.minimum(10 ** ((steps + 0.5) / 1000), 1500)]
        self.check_bands("millidecade", 3000, 3000, edges, centres)

    @unittest.skipUnless(ARCHIVES.exists(), "needs the sample archives")
    def test_millidecades_meet_mantas_table(self):
        table = np.load(ARCHIVES / "millidecade.npz")
        rate = 2 * (len(table["density"]) - 1)
        powers = table["density"].astype(float) * rate
        powers[1:-1] /= 2
        phases = np.exp(2j * np.pi * noise(len(powers)).astype(float))
        phases[[0, -1]] = 1
        signal = np.fft.irfft(np.sqrt(powers * rate) * phases)
        spectrum = pf.Welch("1s", window_kind="rectangular", detrend="none", sample_rate=rate)
        chain = spectrum | pf.Bands("millidecade")
        np.testing.assert_allclose(chain.axes(rate).rows.positions, table["bands"][:, 1], 1e-8)
        for means in self.results(chain, signal):
            np.testing.assert_allclose(means[:, 0], table["mean"], 1e-4)


class Levels(SpectrumCase):
    def test_a_density_has_no_range_unless_it_is_given_one(self):
        signal = np.r_[noise(1000), 1e-6 * noise(1000), np.zeros(1000, np.float32)]
        spectra = pf.Welch(100, average=1000)
        expected = 10 * np.log10(np.maximum(spectra(signal).astype(float), 1e-38))
        self.assertEqual(expected[:, 2].max(), -380)
        self.check(spectra | pf.Decibels(), signal, expected)
        self.check(spectra | pf.Decibels(range=80), signal, expected.clip(expected.max() - 80))
        self.check(spectra | pf.Decibels(), signal * 0, np.full_like(expected, -380))

    def test_other_planes_keep_their_range_of_80(self):
        for transform in (pf.Spectrogram(), pf.Welch(scaling="spectrum")):
            self.assertEqual(transform | pf.Decibels(), transform | pf.Decibels(range=80))

    def test_the_levels_of_very_small_signals_do_not_underflow(self):
        signal, chain = noise(300_000), pf.Welch() | pf.Decibels()
        for pipeline in PIPELINES:
            self.assert_close(chain(signal * 1e-21, pipeline=pipeline), chain(signal) - 420)

    def test_a_gain_is_added_to_decibels_and_multiplies_powers_and_magnitudes(self):
        signals, spectra = noise(2, 40_000), pf.Welch(64, average=200, sample_rate=64)
        levels, magnitudes = spectra | pf.Decibels(), pf.Spectrogram(64, power=1)
        self.check(levels | pf.Gain(177.9), signals, levels(signals) + 177.9)
        self.check(spectra | pf.Gain(20), signals, spectra(signals) * 100)
        self.check(magnitudes | pf.Gain(20), signals, magnitudes(signals) * 10)

    def test_a_table_of_gains_is_interpolated_at_each_rows_frequency(self):
        hz, db, signals = [3, 10.5, 20], [170, 150.5, 160], noise(2, 40_000)
        spectra = pf.Welch(64, average=200, sample_rate=64)
        for levels in (spectra | pf.Decibels(), spectra | pf.Bands("octave") | pf.Decibels()):
            gains = np.interp(levels.axes(40_000).rows.positions, hz, db)
            self.check(levels | pf.Gain(db, hz), signals, levels(signals) + gains[:, None])

    def test_a_recipe_and_a_pickle_hold_all_of_it(self):
        steps = pf.Bands("millidecade") | pf.Decibels() | pf.Gain([1, 2.5], [10, 20])
        for chain in (pf.Welch("1s") | steps, pf.Spectrogram() | pf.Average("1min"), steps):
            self.assertEqual(pf.Chain.from_recipe(chain.recipe()), chain)
            self.assertEqual(pickle.loads(pickle.dumps(chain)), chain)
        self.assertIn('range = "none"', (pf.Welch("1s") | steps).recipe())

    def test_bad_parameters_are_refused_before_any_work(self):
        spectra, frames = pf.Welch(sample_rate=8000), pf.Spectrogram(sample_rate=8000)
        octaves, table = pf.Bands("octave"), pf.Gain([1, 2], [10, 20])
        for words, make in (
            ("segment", lambda: pf.Welch(1)),
            ("overlap.*below", lambda: pf.Welch(64, overlap=64)),
            ("holds no", lambda: pf.Welch(64, average=63)),
            ("holds no", lambda: spectra.shape(255)),
            ("sample_rate", lambda: pf.Welch("1s").shape(1000)),
            ("sample_rate", lambda: (pf.Welch() | octaves).shape(1000)),
            ("512 apart", lambda: frames | pf.Average(511)),
            ("before any logarithm", lambda: frames | pf.Decibels() | pf.Average(1024)),
            ("welch has a parameter", lambda: spectra | pf.Average(1024)),
            ("no transform", lambda: pf.Average(4).shape(1000)),
            ("before any logarithm", lambda: spectra | pf.Decibels() | octaves),
            ("bins of 1 Hz", lambda: spectra | pf.Bands("millidecade")),
            ("bins of an FFT", lambda: pf.Spectrogram(mels=40, sample_rate=8000) | octaves),
            ("no band", lambda: pf.Welch(2, sample_rate=8000) | octaves),
            ("complex", lambda: (spectra | octaves).shape(1000, is_complex=True)),
            ("must rise", lambda: pf.Gain([1, 2], [10, 10])),
            ("for each gain", lambda: pf.Gain([1, 2], [10])),
            ("one gain", lambda: spectra | pf.Gain([1, 2])),
            ("frequencies", lambda: pf.Gaf(sample_rate=8000) | table),
            ("any length", lambda: pf.Cwt(sample_rate=8000) | table),
        ):
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                make()
