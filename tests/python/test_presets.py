"""The presets against the feature extractors of their models, and their overrides."""

import os
import pickle
import subprocess

import numpy as np
import planeflow as pf
from common import COMMAND, SAMPLES, Case, needs, noise, pcm_of, write_wav

preset = pf.Spectrogram.preset
DB_IN_NATS = np.log(10) / 10


def clips(rate, longest):
    """Tones in swelling noise, loud and faint, one with a silence; and speech if it is there."""
    made = []
    for seed, (seconds, gain) in enumerate([(0.31, 1), (1.7, 3e-3), (3.3, 0.2), (longest, 1)]):
        times = np.arange(int(seconds * rate)) / rate
        clip = 0.3 * np.sin(2 * np.pi * 440 * times * (1 + times))
        clip += 0.1 * noise(len(times), seed=seed) * (0.05 + times / seconds)
        made.append((gain * clip).astype(np.float32))
    made[2][rate : 2 * rate] = 0
    if (SAMPLES / "jfk.wav").exists():
        made.append(pf.read(SAMPLES / "jfk.wav")[0].read()[: int(longest * rate)])
    return made


def planes_of(chain, signals, rate):
    """Left to choose, such small jobs stay on the host."""
    backend = "cuda" if "PLANEFLOW_REQUIRE_GPU" in os.environ else "host"
    return chain(signals, sample_rate=rate, pipeline=pf.Pipeline(pf.Config(backend=backend)))


def hifigan_log_mel(clip):
    import torch
    from transformers.audio_utils import mel_filter_bank

    bands = mel_filter_bank(513, 80, 0, 8000, 22050, norm="slaney", mel_scale="slaney")
    padded = torch.from_numpy(np.pad(clip.astype(float), 384, "reflect"))
    window = torch.hann_window(1024, dtype=torch.float64)
    bins = torch.stft(padded, 1024, 256, window=window, center=False, return_complex=True).numpy()
    return np.log(np.maximum(bands.T @ np.sqrt(np.abs(bins) ** 2 + 1e-9), 1e-5))


@needs("torch", "transformers")
class References(Case):
    def assert_same_levels(self, ours, theirs, per_db, is_loud=None):
        """Within 0.01 dB down to 60 dB below the peak, and within 1 dB everywhere."""
        self.assertEqual(ours.shape, theirs.shape)
        errors = np.abs(ours - theirs) / per_db
        is_loud = theirs > theirs.max() - 60 * per_db if is_loud is None else is_loud
        self.assertLess(errors[is_loud].max(), 0.01)
        self.assertLess(errors.max(), 1)

    def test_ast_pads_its_logarithms_and_then_scales_them(self):
        from transformers import ASTFeatureExtractor

        signals = clips(16000, 10.25)
        others = {"columns": 128, "mels": 64, "rescale": (1 / 11, 6.8 / 11)}
        for overrides, extractor in [
            ({}, ASTFeatureExtractor()),
            (others, ASTFeatureExtractor(max_length=128, num_mel_bins=64, mean=-6.8, std=5.5)),
        ]:
            theirs = extractor(signals, sampling_rate=16000).input_values
            planes = planes_of(preset("ast", **overrides), signals, 16000)
            for ours, wanted in zip(planes, theirs, strict=True):
                self.assert_same_levels(ours, wanted.T, DB_IN_NATS / (2 * extractor.std))

    def test_clap_repeats_a_short_clip(self):
        from transformers import ClapFeatureExtractor

        for overrides, theirs, seconds in [
            ({}, {}, 10),
            ({"fmin": 50, "length": "4s"}, {"frequency_min": 50, "max_length_s": 4}, 4),
        ]:
            extractor = ClapFeatureExtractor(truncation="rand_trunc", **theirs)
            signals = clips(48000, seconds)
            planes = planes_of(preset("clap", **overrides), signals, 48000)
            for ours, signal in zip(planes, signals, strict=True):
                wanted = extractor(signal, sampling_rate=48000).input_features[0][0]
                self.assert_same_levels(ours, wanted.T, 1)

    def test_parakeet_normalises_each_row_without_its_padding(self):
        from transformers import ParakeetFeatureExtractor

        signals = clips(16000, 5)
        for mels in (80, 128):
            theirs = ParakeetFeatureExtractor(mels)(
                signals, sampling_rate=16000, return_tensors="pt"
            )
            alone = planes_of(preset("parakeet", mels=mels), signals, 16000)
            padded = planes_of(preset("parakeet", mels=mels, length="5s"), signals, 16000)
            logs = planes_of(preset("parakeet", mels=mels, normalize=None), signals, 16000)
            for at, log in enumerate(logs):
                wanted = theirs.input_features[at].numpy().T[:, :-1]
                frames = int(theirs.attention_mask[at].sum())
                per_db = DB_IN_NATS / log.std(axis=1, keepdims=True)
                is_loud = log > log.max() - 60 * DB_IN_NATS
                for ours in (alone[at], padded[at][:, :frames]):
                    self.assert_same_levels(ours, wanted[:, :frames], per_db, is_loud)
                np.testing.assert_array_equal(padded[at][:, frames:], wanted[:, frames:])

    def test_hifigan_adds_to_each_power_under_its_root(self):
        signals = clips(22050, 4)
        for ours, signal in zip(planes_of(preset("hifigan"), signals, 22050), signals, strict=True):
            self.assert_same_levels(ours, hifigan_log_mel(signal), DB_IN_NATS / 2)


class Lengths(Case):
    def test_a_batch_counts_the_columns_that_each_clip_alone_gives(self):
        signals = [noise(16000), noise(5555)]
        for chain, lengths in [
            (preset("ast", sample_rate=16000, mels=40), [98, 33]),
            (preset("parakeet", sample_rate=16000, length="2s"), [100, 34]),
        ]:
            (batch,) = pf.batches(signals, chain, 2, shuffle=False, like="numpy")
            self.assertEqual(batch.lengths.tolist(), lengths)


class Overrides(Case):
    def test_they_give_the_recipe_and_the_planes_of_the_same_flags(self):
        folder = self.folder()
        samples = write_wav(folder / "a.wav", noise(20000), 16000)
        for name, overrides, flags in [
            ("whisper", {"length": "2s", "db_range": None}, "--length 2s --db-range none"),
            ("whisper-v3", {"window": "1s", "pad_last": True}, "--window 1s --pad-last"),
            (
                "torchaudio",
                {"mels": 40, "log": True, "log_add": 1e-6},
                "--mels 40 --log --log-add 1e-6",
            ),
            (
                "kaldi",
                {"remove_dc": False, "normalize": "plane"},
                "--remove-dc=false --normalize plane",
            ),
            ("ast", {"mels": 64, "rescale": (0.1, 0.5)}, "--mels 64 --rescale 0.1:0.5"),
            ("clap", {"repeat": False, "resize": (8, 9)}, "--repeat=false --resize 8x9"),
            (
                "parakeet",
                {"preemphasis": 0.9, "normalize": None},
                "--preemphasis 0.9 --normalize none",
            ),
            (
                "hifigan",
                {"log": False, "db": True, "notch": [50, 100]},
                "--log=false --db --notch 50,100",
            ),
        ]:
            with self.subTest(name):
                words = f"spectrogram a.wav --preset {name} {flags} -o a.npy --save-recipe a.toml"
                words += " --force --backend host"
                subprocess.run(
                    [COMMAND, *words.split()], cwd=folder, check=True, capture_output=True
                )
                chain = preset(name, **overrides)
                saved = pf.Chain.load(folder / "a.toml")
                self.assertEqual(
                    saved.with_sample_rate(16000), preset(name, sample_rate=16000, **overrides)
                )
                self.assertEqual(pickle.loads(pickle.dumps(chain)), chain)
                planes = chain(samples, sample_rate=16000)
                self.assert_close(np.load(folder / "a.npy").reshape(planes.shape), planes)

    def test_integers_are_pcm_unless_an_override_says_otherwise(self):
        integers, floats = pcm_of(noise(3000), np.int16)
        chain = preset("hifigan", sample_rate=22050)
        self.assert_close(chain(integers), chain(floats))
        self.assert_close(
            preset("hifigan", sample_rate=22050, pcm=False)(integers), chain(floats * 32768)
        )

    def test_a_wrong_one_is_named(self):
        for overrides, words in [
            ({"n_mels": 40}, "n_mels.*mels"),
            ({"db_floor": 1}, "db_floor.*requires"),
            ({"hop": -1}, "hop"),
        ]:
            with self.assertRaisesRegex(ValueError, words):
                preset("ast", **overrides)

    def test_an_earlier_pickle_opens_with_a_value_that_had_no_effect(self):
        with self.assertRaisesRegex(ValueError, 'cycles has no effect without wavelet="morlet"'):
            pf.Cwt(cycles=9)
        self.assertEqual(pf._chain.restore([("cwt", {"cycles": 9.0})], None), pf.Cwt())
