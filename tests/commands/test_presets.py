"""--preset, and the warnings of the transforms."""

import sys
from pathlib import Path

import numpy as np
from common import ROOT, CommandTest, noise

sys.path.append(str(ROOT / "tests/reference"))
import formulas  # noqa: E402


class Presets(CommandTest):
    def test_whisper_stops_at_a_long_recording_which_flags_cut_or_use_whole(self):
        x = self.write_wav("long.wav", noise(500000) * np.linspace(0, 1, 500000), 16000)[0]
        words = "spectrogram long.wav --preset whisper -o cut.npy"
        self.refused(words, "long.wav", "--length 30s", "--window 30s", "--pad-last")
        self.call(f"{words} --length 30s")
        words = "spectrogram long.wav --preset whisper --window 30s --pad-last -o all.npy"
        self.assertNotIn("--pad-last", self.call(words).stderr)
        wanted = [formulas.whisper(part.astype(float), 80) for part in (x[:480000], x[480000:])]
        np.testing.assert_allclose(np.load("all.npy"), wanted, rtol=0, atol=1e-3)
        np.testing.assert_allclose(np.load("cut.npy"), wanted[:1], rtol=0, atol=1e-3)

    def test_a_preset_pads_each_shorter_window_to_its_length(self):
        self.write_wav("a.wav", noise(3000), 16000)
        planes = self.planes("spectrogram a.wav --preset whisper --hop 16000 --window 1000")
        self.assertEqual(planes.shape, (3, 80, 30))

    def test_flags_change_the_parameters_and_steps_of_a_preset(self):
        x = self.write_wav("a.wav", noise(3000), 16000)[0].astype(float)
        kaldi = "spectrogram a.wav --preset kaldi"
        self.assertEqual(self.planes(f"{kaldi} --mels 40").shape, (1, 40, 17))
        self.assertEqual(self.planes(f"{kaldi} --length 560").shape, (1, 80, 2))
        loud = self.planes(f"{kaldi} --db-floor 1.110223e-16 --db-reference 9.313226e-10")
        np.testing.assert_allclose(loud[0], formulas.kaldi_fbank(x * 32768), rtol=0, atol=1e-2)
        self.assertFalse(
            np.array_equal(self.planes(f"{kaldi} --remove-dc=false"), self.planes(kaldi))
        )

    def test_preemphasis_is_the_step_of_a_preset_that_has_one(self):
        self.write_wav("a.wav", noise(3000), 16000)
        words = "spectrogram a.wav --preset parakeet"
        plain = self.planes(f"{words} --preemphasis none --save-recipe a.toml")
        self.assertNotIn('"preemphasis"', Path("a.toml").read_text())
        self.assert_same(self.planes(f"{words} --preemphasis 0"), plain)
        self.assertFalse(np.allclose(self.planes(words), plain, atol=0.01))

    def test_ast_and_clap_stop_at_a_long_clip_which_flags_cut_or_use_whole(self):
        x = self.write_wav("long.wav", noise(176000), 16000)[0]
        self.write_wav("end.wav", x[160000:] * 32768 / 32767, 16000)
        ast = "spectrogram long.wav --preset ast"
        self.refused(f"{ast} -o o.npy", "long.wav", "--columns 1024", "--window", "--pad-last")
        cut, parts = (
            self.planes(f"{ast} --columns 1024"),
            self.planes(f"{ast} --window 10s --pad-last"),
        )
        np.testing.assert_allclose(parts[0, :, :998], cut[0, :, :998], rtol=0, atol=1e-4)
        np.testing.assert_allclose(
            parts[1:], self.planes("spectrogram end.wav --preset ast"), rtol=0, atol=1e-4
        )
        clap = "spectrogram long.wav --preset clap --resample none --fmax 8000"
        self.refused(f"{clap} -o o.npy", "long.wav", "--length 10s", "--window 10s")
        self.assertIn("only the first", self.call(f"{clap} --length 10s -o o.npy").stderr)
        # The hop goes 20 times into each of the windows, which are repeated.
        windows = self.planes(f"{clap} --window 9600")
        np.testing.assert_allclose(windows[:, :, 5:25], windows[:, :, 25:45], rtol=0, atol=1e-3)

    def test_flags_that_would_have_no_effect_or_leave_nothing_are_refused(self):
        self.write_wav("a.wav", noise(3000))
        self.refused("cwt a.wav --cycles 6 -o o.npy", "cycles", "--wavelet morlet", status=2)
        words = "filter a.wav --sample-rate 8000 --highpass 400 --lowpass 300 -o o.npy"
        self.refused(words, "highpass", "lowpass", "--notch", status=2)

    def test_an_unknown_preset_and_a_flag_without_its_step_are_refused(self):
        self.write_wav("a.wav", noise(3000))
        self.refused("spectrogram a.wav --preset wisper -o o.npy", "whisper-v3", status=2)
        words = "spectrogram a.wav --preset torchaudio --db-range 60 -o o.npy"
        self.refused(words, "--db-range requires --db", status=2)


class Warnings(CommandTest):
    def test_false_bands_and_empty_mel_bands_are_told_once(self):
        np.save("in.npy", noise(3, 300))
        for words, part in (
            ("scalogram --scales 2,2048 --precision 12", "--precision 20"),
            ("spectrogram --mels 128 --n-fft 256 --sample-rate 22050", "mel bands are empty"),
        ):
            self.assertEqual(self.call(f"{words} in.npy -o o.npy --force").stderr.count(part), 1)
        self.assertNotIn("false", self.call("scalogram --scales 1..64 in.npy -o p.npy").stderr)
