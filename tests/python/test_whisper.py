import unittest

import planeflow as pf
from common import SAMPLES, Case, needs

MODEL = "openai/whisper-tiny"


@needs("torch", "transformers")
@unittest.skipUnless((SAMPLES / "jfk.wav").exists(), f"needs {SAMPLES / 'jfk.wav'}")
class Whisper(Case):
    def test_it_hears_the_same_words_as_through_its_own_features(self):
        import transformers

        try:
            processor = transformers.WhisperProcessor.from_pretrained(MODEL)
            model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL)
        except OSError as error:
            self.skipTest(f"{MODEL} cannot be had: {error}")

        def words(features):
            tokens = model.generate(features, language="en", task="transcribe")
            return processor.batch_decode(tokens, skip_special_tokens=True)[0]

        clips = pf.read(SAMPLES / "jfk.wav")
        ours = pf.Spectrogram.preset("whisper")(clips, stack=True, like="torch")
        theirs = processor(clips[0].read(), sampling_rate=16000, return_tensors="pt").input_features
        self.assertLess((ours - theirs).abs().max(), 1e-3)
        integers = (clips[0].read()[None] * 32768).astype("int16")
        self.assert_close(pf.Spectrogram.preset("whisper")(integers, sample_rate=16000), ours)
        heard = words(ours)
        self.assertEqual(heard, words(theirs))
        self.assertIn("ask not what your country can do for you", heard)
