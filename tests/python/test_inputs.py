"""What the arrays of a call stand for: which way time runs, what an integer is, and their rates."""

import copy
import pickle
from types import SimpleNamespace

import numpy as np
import planeflow as pf
from common import Case, distances, needs, noise, pcm_of, write_wav
from planeflow._spelling import with_keywords

plot = pf.Recurrence()
MELS = pf.Spectrogram.preset("kaldi").with_sample_rate(16000)


class TimeAxis(Case):
    def test_a_tall_array_stops_until_its_axis_is_named(self):
        for shape, axis in (((200, 2), 0), ((200, 1), 0), ((128, 16), 0), ((3, 100, 12), 1)):
            for signals in (noise(*shape), noise(*shape).astype(float)):
                with self.subTest(shape=shape, dtype=signals.dtype):
                    self.assert_close(plot(signals, axis=-1), distances(signals))
                    with self.assertRaisesRegex(ValueError, f"axis={axis}"):
                        plot(signals)
                    expected = distances(np.moveaxis(signals, axis, -1))
                    self.assert_close(plot(signals, axis=axis), expected)

    def test_other_arrays_keep_time_last(self):
        for shape in ((127, 16), (200, 17), (15, 2), (2, 30), (1,)):
            self.assert_close(plot(noise(*shape)), distances(noise(*shape)))
        with self.assertRaisesRegex(ValueError, r"axis is 2, .*\(4, 5\)"):
            plot(noise(4, 5), axis=2)

    def test_the_axis_counts_in_each_array_of_a_list(self):
        clips = [noise(40, 2), noise(50, 2)]
        with self.assertRaisesRegex(ValueError, "axis=0"):
            plot(clips)
        for planes, clip in zip(plot(clips, axis=0), clips, strict=True):
            self.assert_close(planes, distances(clip.T))

    def test_a_list_of_moments_stops(self):
        stereo = noise(40, 2)
        for given, axis in ((list(stereo), None), (stereo.tolist(), None), (list(stereo), 0)):
            with self.assertRaisesRegex(ValueError, "one array with axis=0"):
                plot(given, axis=axis)
        self.assert_close(plot(stereo.tolist(), axis=0), distances(stereo.T))
        self.assert_close(plot(list(stereo), axis=-1, stack=True), distances(stereo))

    def test_batches_take_an_axis_for_arrays_and_for_files(self):
        np.save(path := self.folder() / "stereo.npy", stereo := noise(200, 2))
        for given in (stereo, path):
            with self.assertRaisesRegex(ValueError, "axis=0"):
                pf.batches(given, plot, 2)
            (batch,) = pf.batches(given, plot, 2, axis=0)
            self.assert_close(batch.planes, distances(stereo.T))
        with self.assertRaisesRegex(TypeError, "time_axis="):
            plot(pf.read(path, time_axis=0), axis=0)

    def test_an_axis_that_is_named_time_must_be_the_last(self):
        class DataArray(SimpleNamespace):
            def __array__(self, dtype=None, copy=None):
                return noise(20, 30)

        with self.assertRaisesRegex(ValueError, "axis=0"):
            plot(DataArray(dims=("time", "channel")))
        self.assert_close(plot(DataArray(dims=("channel", "time"))), distances(noise(20, 30)))


@needs("pandas")
class DataFrames(Case):
    def test_a_frame_whose_rows_may_be_moments_stops(self):
        import pandas as pd

        for frame in (
            pd.DataFrame(noise(100, 3)),
            pd.DataFrame(noise(50, 20), columns=[f"sensor{i}" for i in range(20)]),
            pd.DataFrame(noise(20, 30), pd.date_range("2026-01-01", periods=20)),
        ):
            with self.assertRaisesRegex(ValueError, "DataFrame .* axis=0"):
                plot(frame)
            self.assert_close(plot(frame, axis=0), distances(frame.to_numpy().T))
            self.assert_close(plot(frame, axis=1), distances(frame))
        self.assert_close(plot(pd.DataFrame(noise(50, 20))), distances(noise(50, 20)))

    def test_columns_of_paths_arrays_rates_and_labels_serve_as_lists(self):
        import pandas as pd

        folder, signals = self.folder(), list(noise(2, 20))
        table = pd.DataFrame({"path": [str(folder / "b.npy"), str(folder / "a.npy")]})
        table = table.assign(signal=signals, rate=[10, 20], label=["owl", "cat"])
        for path, signal in zip(table.path, signals, strict=True):
            np.save(path, signal)
        self.assert_close(plot(pf.read(table.path), stack=True), distances(signals))
        self.assert_close(plot(table.signal, sample_rate=table.rate), distances(signals))
        ((planes, labels),) = pf.batches(table.path, plot, 2, labels=table.label)
        self.assert_close(planes, distances(signals))
        self.assertEqual(labels.tolist(), [1, 0])
        with self.assertRaisesRegex(TypeError, r"pf.read\(paths\)"):
            plot(table.path)
        with self.assertRaisesRegex(TypeError, "entry 1 is the float nan"):
            pf.read(table.path.where([True, False]))
        with self.assertRaisesRegex(ValueError, "a.npy has an empty label"):
            pf.batches(table.path, plot, 2, labels=pd.array(["owl", None], "string"))


class Integers(Case):
    def test_pcm_of_each_width_has_a_full_scale_of_one(self):
        for dtype in ("i1", "u1", "<i2", ">i2", "u2", "i4", ">i4", "u4"):
            with self.subTest(dtype):
                integers, floats = pcm_of(noise(2, 1000), dtype)
                self.assert_close(MELS(integers), MELS(floats), 1e-4)
                padded = pf.FixLength(30) | plot
                self.assert_close(padded(integers[:, :40:2], pcm=True), padded(floats[:, :40:2]))
                (batch,) = pf.batches(integers, MELS, 2)
                self.assert_close(batch.planes, MELS(floats), 1e-4)

    def test_the_keyword_overrules_the_chain(self):
        integers, _ = pcm_of(noise(1000), "i2")
        self.assert_close(MELS(integers, pcm=False), MELS(integers.astype("f4")))

    def test_64_bits_are_no_pcm(self):
        integers, _ = pcm_of(noise(1000), "i2")
        for given in (integers.astype("i8"), integers.tolist()):
            with self.assertRaisesRegex(TypeError, "int64 .* pcm=False"):
                MELS(given)
            self.assert_close(MELS(given, pcm=False), MELS(integers.astype("f4")))

    def test_a_mix_of_integers_and_floats_stops_unless_the_scale_is_settled(self):
        (short, floats), (long, _) = pcm_of(noise(20), "i2"), pcm_of(noise(20), "i4")
        with self.assertRaisesRegex(ValueError, "int16 .* pcm=True .* pcm=False"):
            plot([short, floats])
        self.assert_close(plot([short, floats], pcm=False), distances([short, floats]))
        self.assert_close(plot([short, floats, long], pcm=True), distances([floats] * 3), 1e-4)
        self.assert_close(plot.with_pcm()([floats, short]), distances([floats] * 2))
        self.assert_close(*(pf.Standardize() | plot)([short, floats]))

    def test_a_files_integers_do_not_pass_beside_the_pcm_of_another_read_or_beside_floats(self):
        folder, plot = self.folder(), pf.Recurrence()
        floats = write_wav(folder / "a.wav", noise(20), 8000)
        np.save(folder / "b.npy", (floats * 32768).astype("i2"))
        (audio,), (counts,) = pf.read(folder / "a.wav"), pf.read(folder / "b.npy")
        for other, message in ((audio, "a.wav holds PCM.*b.npy holds int16"), (floats, "int16")):
            mixed = [counts, other]
            with self.assertRaisesRegex(ValueError, f"{message}.*pcm=True"):
                plot(mixed)
            with self.assertRaisesRegex(ValueError, f"{message}.*pcm=True"):
                pf.batches(mixed, plot, 2)
            self.assert_close(plot(mixed, pcm=True), distances([floats] * 2))
            self.assert_close(*(pf.Standardize() | plot)(mixed))

    def test_a_chain_goes_on_taking_pcm(self):
        preset = pf.Spectrogram.preset("torchaudio")
        for chain in (
            pf.FixLength(800) | preset,
            preset | pf.Decibels(),
            preset.with_sample_rate(8000),
            pf.Chain(*MELS.links[:2]),
            pickle.loads(pickle.dumps(MELS)),
            copy.deepcopy(preset),
            pf.Chain.from_recipe(MELS.recipe()),
            eval(repr(MELS), vars(pf)),
        ):
            self.assertTrue(chain.takes_pcm, chain)
        self.assertFalse(plot.takes_pcm or preset.with_pcm(False).takes_pcm)


class Rates(Case):
    signals = [noise(400), noise(2, 500), noise(400, seed=1)]
    rates = [1000, 2000, 1000]

    def test_each_signal_of_a_list_may_have_its_own(self):
        for chain in (pf.Cwt([50, 100]), pf.Resample(100) | plot):
            planes = chain(self.signals, sample_rate=self.rates)
            for plane, signal, rate in zip(planes, self.signals, self.rates, strict=True):
                self.assert_close(plane, chain(signal, sample_rate=np.float32(rate)))

    def test_planes_of_two_rates_share_no_array(self):
        signals, chain = [noise(64), noise(64)], pf.Spectrogram(16, hop=8)
        with self.assertRaisesRegex(ValueError, r"Resample\(1000\)"):
            chain(signals, sample_rate=[1000, 2000], stack=True)
        with self.assertRaisesRegex(ValueError, r"Resample\(1000\)"):
            pf.batches(signals, chain, 2, sample_rate=[1000, 2000])

    def test_a_wrong_list_is_named(self):
        for kind, words, given, rates in (
            (ValueError, "2 rates.* has 3", self.signals, [1, 2]),
            (ValueError, "one array", noise(2, 9), [1, 2]),
            (TypeError, "must be a number", noise(9), "16k"),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                plot(given, sample_rate=rates)

    def test_a_bad_signal_keeps_its_number(self):
        signals = [*self.signals[:2], np.full(400, np.nan)]
        with self.assertRaisesRegex(pf.SignalError, "signal 3: "):
            (pf.Window(100) | plot)(signals, sample_rate=self.rates)


class Messages(Case):
    def test_parameters_are_spelled_as_keywords_and_steps(self):
        for given, spelled in {
            "`time_axis=0` or `time_unit=ms`": 'time_axis=0 or time_unit="ms"',
            "`skip_bad`, `pcm=false` or `sample_rate`": "skip_bad=True, pcm=False or sample_rate=",
            "`include=*.wav,*.csv`": 'include=["*.wav", "*.csv"]',
            "`sample_rate` is 100": "sample_rate is 100",
            "`time_column=none`": 'time_column="none"',
            "`Standardize` or `Resample=8000`": "Standardize() or Resample(8000)",
            "`Decibels.floor=1e-10`": "Decibels(floor=1e-10)",
            "`Decibels.range=none`": "Decibels(range=None)",
            "`Window=30s` with `Window.pad_last`": 'Window("30s", pad_last=True)',
            "`Resize=8x16`, `precision=12`": "Resize(8, 16), precision=12",
            "`h5clear -s`, `ls`, `Window.x` and `": "`h5clear -s`, `ls`, `Window.x` and `",
        }.items():
            self.assertEqual(with_keywords(given), spelled)
