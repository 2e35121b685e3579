"""Padded and cropped batches on a GPU are those of the host."""

import numpy as np
import planeflow as pf
from common import Case, needs
from test_gpu import HOST, needs_gpu
from test_training_batches import clips

STFT = pf.Spectrogram(n_fft=64, hop=16)


@needs_gpu
@needs("torch")
class BatchesOnGpu(Case):
    def assert_as_on_host(self, signals, chain, size, tolerance=1e-4, **options):
        options |= {"shuffle": True, "labels": range(len(signals))}
        made = pf.batches(signals, chain, size, like="torch", device="cuda", ahead=4, **options)
        expected = pf.batches(signals, chain, size, pipeline=HOST, **options)
        for own, other in zip(made, expected, strict=True):
            self.assertTrue(own.planes.is_cuda and own.lengths.is_cuda)
            self.assert_close(own.planes.cpu(), other.planes, tolerance)
            np.testing.assert_array_equal(own.lengths.cpu(), other.lengths)
            np.testing.assert_array_equal(own.labels.cpu(), own.index)

    def test_each_type_is_padded_also_beyond_one_launch(self):
        self.assert_as_on_host(clips(400), STFT, 300, pad=True)
        self.assert_as_on_host(clips(40, 100, 9000), pf.Chain(), 8, pad=64)
        self.assert_as_on_host(clips(40), STFT, 8, 2e-3, pad=True, dtype="float16")
        self.assert_as_on_host(clips(40), STFT, 8, 5e-3, pad=True, dtype="uint8")
        self.assert_as_on_host(
            clips(40), pf.Spectrogram(64, hop=16, coefficients="complex"), 8, pad=True
        )

    def test_bfloat16_is_complete_when_the_loop_gets_it(self):
        options = {"pad": True, "like": "torch", "device": "cuda"}
        exact = pf.batches(clips(40), STFT, 8, **options)
        rounded = pf.batches(clips(40), STFT, 8, dtype="bfloat16", **options)
        for own, other in zip(rounded, exact, strict=True):
            self.assertTrue(own.planes.equal(other.planes.bfloat16()))

    @needs("soundfile")
    def test_files_are_cropped(self):
        import soundfile

        for kind, channels in (("wav", 1), ("flac", 1), ("wav", 2), ("flac", 2)):
            folder = self.folder()
            for number, samples in enumerate(clips(20, 2000, 60_000, (channels,))):
                soundfile.write(folder / f"{number}.{kind}", samples.T / 2, 44100)
            for chain, pad in ((STFT, False), (pf.Resample(16000) | STFT, True)):
                with self.subTest(kind=kind, channels=channels, pad=pad):
                    self.assert_as_on_host(pf.read(folder), chain, 8, crop="0.3s", pad=pad)
