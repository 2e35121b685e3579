"""The steps on the signal against SciPy and libsoxr, however the job is cut.

With PLANEFLOW_REQUIRE_GPU they run on a GPU, from the host and from its own memory.
"""

import os
import unittest
import warnings

import numpy as np
import planeflow as pf
from common import ROOT, Case, distances, needs, noise, write_wav

ON_GPU = "PLANEFLOW_REQUIRE_GPU" in os.environ
BACKEND = "cuda" if ON_GPU else "host"
PIPELINES = [pf.Pipeline(pf.Config(backend=BACKEND, chunk_size=size)) for size in ("auto", "96KiB")]


def zero_phase(sections, signals, reach=40_000):
    from scipy import signal

    ends = [(0, 0)] * (signals.ndim - 1) + [(reach, reach)]
    wide = signals.astype(np.result_type(signals, float))
    extended = np.pad(wide, ends, "reflect", reflect_type="odd")
    return signal.sosfiltfilt(sections, extended, padlen=0)[..., reach:-reach]


def butter(kind, hz, rate, signals, order=4):
    from scipy import signal

    return zero_phase(signal.butter(order, hz, kind, fs=rate, output="sos"), signals)


def resampled(signals, rate, new_rate):
    import soxr

    length = int(np.ceil(signals.shape[-1] * new_rate / rate))
    rows = [soxr.resample(row, rate, new_rate, "HQ") for row in signals.astype(np.float32)]
    return np.array([np.pad(row, (0, max(length - len(row), 0)))[:length] for row in rows])


class StepCase(Case):  # CTest passes over it, as it has no tests.
    def check(self, chain, signals, expected, tolerance=1e-5, **options):
        for pipeline in PIPELINES:
            self.assert_close(chain(signals, pipeline=pipeline, **options), expected, tolerance)
            self.assertEqual(pf.last_report().backend, BACKEND)
            if ON_GPU:
                import torch

                given = torch.from_numpy(np.ascontiguousarray(signals)).cuda()
                made = chain(given, pipeline=pipeline, **options)
                self.assert_close(made.cpu().numpy(), expected, tolerance)


@needs("scipy")
class Filters(StepCase):
    def test_each_filter_is_scipys_up_to_the_ends(self):
        for length in (1, 2, 40, 5000, 70_001):
            x = noise(3, length) + 0.25
            with self.subTest(length=length):
                low = butter("lowpass", 6000, 30000, x)
                self.check(pf.Lowpass(6000), x, low, sample_rate=30000)
                if length > 2:
                    high = butter("highpass", 300, 30000, x, 7)
                    self.check(pf.Highpass(300, 7), x, high, sample_rate=30000)

    def test_filters_in_a_row_equal_one_after_another(self):
        from scipy import signal

        x = noise(2, 60_000)
        expected = x
        for hz in (50, 100):
            expected = zero_phase(signal.tf2sos(*signal.iirnotch(hz, 20, 500)), expected)
        expected = butter("lowpass", 35, 500, butter("highpass", 0.3, 500, expected))
        chain = pf.Notch([50, 100], 20) | pf.Highpass(0.3) | pf.Lowpass(35)
        self.check(chain, x, expected, sample_rate=500)

    def test_taps_are_centred_as_in_mode_same(self):
        from scipy import signal

        x = noise(2, 30_000)
        for count in (1, 2, 5, 64, 801, 9000):
            taps = noise(count, seed=count).astype(float)
            extended = np.pad(
                x.astype(float), [(0, 0), (count, count)], "reflect", reflect_type="odd"
            )
            expected = signal.fftconvolve(extended, taps[None], "same")[:, count:-count]
            with self.subTest(count=count):
                self.check(pf.Fir(taps), x, expected)

    def test_complex_pcm_and_wide_samples(self):
        x = noise(2, 20_000)
        pairs = (x[:1] + 1j * x[1:]).astype(np.complex64)
        chain = pf.Lowpass(100).with_sample_rate(1000)
        self.check(chain, pairs, butter("lowpass", 100, 1000, pairs))
        pcm = (x * 30000).astype(np.int16)
        self.check(chain, pcm, butter("lowpass", 100, 1000, pcm / 32768), pcm=True)
        self.check(chain, pcm, butter("lowpass", 100, 1000, pcm))

    def test_an_offset_is_removed_before_it_swamps_the_digits(self):
        x = noise(2, 30_000).astype(float)
        expected = butter("highpass", 5, 1000, x)
        self.check(pf.Highpass(5), x * 1e-3 + 1e6, expected * 1e-3, sample_rate=1000)
        if (path := ROOT.parent / "shared/data/faults/offset.npy").exists():
            x = np.load(path)
            expected = butter("highpass", 5, 1000, x - x.mean(-1, keepdims=True))
            self.check(pf.Highpass(5), x, expected, sample_rate=1000)

    def test_windows_and_transforms_see_the_filtered_recording(self):
        x = noise(3, 20_000)
        filtered = butter("highpass", 20, 1000, x).astype(np.float32)
        rest = pf.Window(2000, 300) | pf.Standardize() | pf.Spectrogram(128, hop=50)
        self.check(pf.Highpass(20) | rest, x, rest(filtered), sample_rate=1000)
        rest = pf.Cwt("10:200:12", sample_rate=1000)
        self.check(pf.Highpass(20) | rest, x, rest(filtered))

    def test_bad_parameters_are_refused_before_any_work(self):
        for chain, part in (
            (lambda: pf.Lowpass(600), "half"),
            (lambda: pf.Notch([50, 500]), "half"),
            (lambda: pf.Highpass(1e-5), "reach"),
            (lambda: pf.Highpass(0), "hz"),
            (lambda: pf.Fir([]), "taps"),
        ):
            with self.assertRaisesRegex(ValueError, part):
                chain().with_sample_rate(1000)
        with self.assertRaisesRegex(ValueError, "sample_rate"):
            pf.Lowpass(10)(noise(100))

    def test_a_bad_sample_is_named(self):
        x = noise(3, 9000)
        x[2, 8000] = np.nan
        for chain in (pf.Lowpass(100), pf.Reference("median"), pf.Resample(500)):
            for pipeline in PIPELINES:
                with self.assertRaisesRegex(pf.SignalError, "signal 2: .*8000.*NaN"):
                    chain(x, sample_rate=1000, pipeline=pipeline)


@needs("soxr")
class Resampling(StepCase):
    def test_it_is_libsoxrs_up_to_the_ends(self):
        pairs = (44100, 16000), (48000, 16000), (8000, 22050), (1000, 100), (256, 512), (997.3, 250)
        for rate, new_rate in pairs:
            for length in (50, 30_011):
                x = noise(2, length)
                with self.subTest(rate=rate, new_rate=new_rate, length=length):
                    expected = resampled(x, rate, new_rate)
                    self.check(pf.Resample(new_rate), x, expected, 2e-5, sample_rate=rate)

    def test_whispers_features_of_other_rates(self):
        pcm = (noise(3, 100_000) * 20000).astype(np.int16)
        whisper = pf.Spectrogram.preset("whisper")
        expected = whisper(resampled(pcm / 32768, 44100, 16000), sample_rate=16000)
        self.check(whisper, pcm, expected, 1e-4, sample_rate=44100)


class Channels(StepCase):
    def test_the_reference_is_taken_along_the_axis_before_time(self):
        for channels in (2, 3, 8, 33, 384, 1100):
            x = noise(2, channels, 3001)
            x[0, :, :500] = np.round(x[0, :, :500] * 3)
            with self.subTest(channels=channels):
                self.check(pf.Reference("mean"), x, x - x.mean(1, keepdims=True, dtype=float))
                self.check(pf.Reference("median"), x, x - np.median(x, 1, keepdims=True))

    def test_one_channel_has_no_reference(self):
        with self.assertRaisesRegex(ValueError, "only channel"):
            pf.Reference("mean")(noise(100))

    def test_stacked_windows_keep_their_channels(self):
        x = noise(2, 3, 40_000)
        chain = pf.Reference("mean") | pf.Window(16, 4000) | pf.Recurrence()
        windows = np.lib.stride_tricks.sliding_window_view(x - x.mean(1, keepdims=True), 16, -1)
        expected = distances(windows[:, :, ::4000])
        self.check(chain, x, expected)
        self.check(chain, x, expected.swapaxes(1, 2), stack_channels=True)

    def test_batches_keep_an_examples_channels_unless_each_has_a_label(self):
        x = noise(5, 3, 8)
        fed = pf.batches(x, pf.Recurrence(), 2, labels=range(5), shuffle=True)
        self.assertEqual(fed.shape, (3, 8, 8))
        for planes, labels in fed:
            self.assert_close(planes, distances(x[labels]))
        self.assertEqual(pf.batches(x, pf.Recurrence(), 2, labels=range(15)).shape, (8, 8))

    def test_files_give_an_example_for_each_recording(self):
        folder, x = self.folder(), noise(2, 2, 300)
        np.save(folder / "trials.npy", x)
        stacked = pf.Reference("mean")(pf.read(folder, stack_channels=True), stack=True)
        self.assert_close(stacked, x - x.mean(1, keepdims=True))
        pairs = pf.FixLength(300)(pf.read(folder, iq=True), stack=True)
        self.assert_close(pairs, x[:, 0] + 1j * x[:, 1])


class Epochs(StepCase):
    def test_overlapping_windows_and_padding(self):
        x = noise(2, 50_003)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 97)]), 1000, -1)
        self.check(pf.Window(1000, 100, pad_last=True), x, windows[:, ::100])
        self.check(pf.FixLength(60_000), x, np.pad(x, [(0, 0), (0, 9997)]))

    def test_events_with_an_offset(self):
        x = noise(2, 5000)
        chain = pf.Window("0.1s", offset="-20ms").with_sample_rate(1000)
        expected = np.stack([x[:, at - 20 : at + 80] for at in (4000, 20, 1500)], 1)
        self.check(chain, x, expected, events=[4000, 20, "1.5s"])
        self.assertAlmostEqual((chain | pf.Cwt([50])).axes(5000).columns.positions[20], 0)
        with self.assertRaisesRegex(ValueError, "outside"):
            chain(x, events=[5])
        with self.assertRaisesRegex(TypeError, "for seconds"):
            chain(x, events=[1.5])

    def test_context_gives_the_columns_of_the_whole_recording(self):
        x = noise(2, 6000)
        for transform, hop in ((pf.Cwt("40:200:6"), 1), (pf.Spectrogram(128, hop=50), 50)):
            whole = transform(x, sample_rate=1000)
            chain = pf.Window(1000, context=500) | transform
            columns = chain.with_sample_rate(1000).shape(6000)[1]
            starts = range(0, 6000 // hop, 1000 // hop)
            expected = np.stack([whole[..., at : at + columns] for at in starts], 1)
            self.check(chain, x, expected, 1e-4, sample_rate=1000)

    def test_each_window_of_a_file_gets_its_events_label(self):
        folder = self.folder()
        x = [write_wav(folder / f"{name}.wav", noise(800, seed=ord(name)), 100) for name in "ab"]
        (folder / "a.csv").write_text("seconds,call\n1,owl\n2,wind\n5,fox\n")
        (folder / "b.csv").write_text("seconds,call\n3,fox\n")
        signals = pf.read(folder, events="{stem}.csv", select=["owl", "fox"])
        chain = pf.Window(8) | pf.Recurrence()
        epochs = [(each.signal.name, each.start, each.labels) for each in signals.epochs(chain)]
        calls = [{"call": name} for name in ("owl", "fox", "fox")]
        self.assertEqual(epochs, list(zip("aab", (1, 5, 3), calls, strict=True)))
        fed = pf.batches(signals, chain, 9, labels="event")
        ((planes, labels),) = fed
        self.assert_close(planes, distances([x[0][100:108], x[0][500:508], x[1][300:308]]))
        self.assertEqual([fed.classes[label] for label in labels], ["owl", "fox", "fox"])

    def test_batches_take_a_label_for_each_window(self):
        x = noise(2, 24)
        ((planes, labels),) = pf.batches(x, pf.Window(8), 9, labels=range(6), shuffle=True)
        self.assert_close(planes, x.reshape(6, 8)[labels])
        with self.assertRaisesRegex(ValueError, "2 signals and 6 windows"):
            pf.batches(x, pf.Window(8), 9, labels=range(5))


class Composition(StepCase):
    def test_any_chain_equals_its_links_one_after_another(self):
        random = np.random.default_rng(int(os.environ.get("PLANEFLOW_SEED", 0)))
        for _ in range(40):
            a, b, c = map(int, random.integers(20, 900, 3))
            steps = [
                pf.Highpass(a / 100),
                pf.Lowpass(60, 1 + a % 6),
                pf.Fir(noise(1 + b % 40, seed=b) + 0.3),
                pf.Reference(["mean", "median"][c % 2]),
                pf.Resample([200, 441, 1000, 1300][a % 4]),
                pf.FixLength(900 + 5 * c),
                pf.Window(200 + b // 2, 60 + c, pad_last=a % 2 == 0),
            ]
            links = [steps[at] for at in random.permutation(len(steps))[: random.integers(1, 6)]]
            links += [pf.Standardize(center_first=False)] * (c % 3 == 0)
            links += [[], [pf.Spectrogram(64, hop=23)], [pf.Cwt([9, 40], hop=1 + c % 9)]][b % 3]
            expected, rate, channels = (x := noise(3, 4000 + a * b // 40) + 0.5), 1000, 0
            for link in links:
                if isinstance(link, pf.Reference):
                    given = np.moveaxis(expected, channels, -2)
                    expected = np.moveaxis(link(given, axis=-1), -2, channels)
                else:
                    expected = link(expected, sample_rate=rate, axis=-1)
                rate = link.parameters["hz"] if isinstance(link, pf.Resample) else rate
            with self.subTest(chain := pf.Chain(*links)):
                self.check(chain, x, expected, 5e-5, sample_rate=1000)


class Coefficients(StepCase):
    def test_a_complex_spectrogram_is_the_stft(self):
        x = noise(2, 30_000)
        for size in (64, 400, 1000, 2048):
            frames = np.lib.stride_tricks.sliding_window_view(
                np.pad(x, [(0, 0), (size // 2,) * 2]), size, -1
            )
            expected = np.fft.rfft(frames[:, ::100] * np.hanning(size + 1)[:-1]).swapaxes(1, 2)
            chain = pf.Spectrogram(
                f"{size}ms", hop="0.1s", coefficients="complex", sample_rate=1000
            )
            self.check(chain, x, expected)
        self.assertEqual(chain(x).dtype, np.complex64)
        self.assertEqual(chain(x, dtype="float32").shape, (2, *chain.shape(30_000), 2))

    def test_a_hop_gives_every_nth_column(self):
        x = noise(2, 20_001)
        for kind in ("magnitude", "complex"):
            whole = pf.Cwt("5:400:9", coefficients=kind, sample_rate=1000)(x)
            for hop in (2, 7, 64):
                chain = pf.Cwt("5:400:9", hop=hop, coefficients=kind, sample_rate=1000)
                self.check(chain, x, whole[..., ::hop], 2e-5)

    def test_each_row_has_its_own_cycles(self):
        x = noise(4000)
        with warnings.catch_warnings(action="ignore"):
            rows = [
                pf.Cwt([hz], wavelet="morlet", cycles=n, sample_rate=1000)(x)
                for hz, n in ((20, 3), (90, 9))
            ]
        chain = pf.Cwt([20, 90], wavelet="morlet", cycles=[3, 9], sample_rate=1000)
        self.check(chain, x, np.concatenate(rows), 2e-5)


if __name__ == "__main__":
    unittest.main()
