"""A chain's call under `pad`."""

import numpy as np
import planeflow as pf
from common import Case, needs, noise

chain = pf.Spectrogram(64, hop=16)
CLIPS = [noise(length, seed=length) for length in (99, 700, 16, 333)]


class PaddedCalls(Case):
    def assert_padded(self, padded, expected, columns, time_axis=1):
        self.assertEqual(padded.lengths.tolist(), [each.shape[time_axis] for each in expected])
        for plane, own in zip(np.asarray(padded.planes), expected, strict=True):
            widths = [(0, 0)] * own.ndim
            widths[time_axis] = (0, columns - own.shape[time_axis])
            np.testing.assert_array_equal(plane, np.pad(own, widths))

    def test_zeros_follow_each_signals_own_plane(self):
        complex_frames = pf.Spectrogram(64, hop=16, coefficients="complex")
        for own, dtype in (
            (chain | pf.Decibels(), None),
            (chain, "float16"),
            (chain | pf.Colormap("viridis"), "uint8"),
            (complex_frames, None),
            (complex_frames, "float32"),
        ):
            with self.subTest(chain=own, dtype=dtype):
                self.assert_padded(own(CLIPS, pad=True, dtype=dtype), own(CLIPS, dtype=dtype), 44)
        self.assert_padded(chain(CLIPS, pad=32), chain(CLIPS), 64)
        self.assert_padded(pf.Chain()(CLIPS, pad=True), CLIPS, 700, time_axis=0)

    def test_lengths_have_the_axes_before_the_plane(self):
        planes, lengths = chain([noise(2, 99), noise(2, 160)], pad=True)
        self.assertEqual((planes.shape, lengths.tolist()), ((2, 2, 33, 11), [[7, 7], [11, 11]]))
        planes, lengths = (pf.Window(64, pad_last=True) | chain)([noise(99), noise(64)], pad=True)
        self.assertEqual((planes.shape, lengths.tolist()), ((3, 33, 5), [5, 3, 5]))
        planes, lengths = chain(noise(99), pad=8)
        self.assertEqual((planes.shape, lengths.tolist()), ((33, 8), 7))

    @needs("torch")
    def test_tensors_give_tensors(self):
        import torch

        padded = chain(list(map(torch.from_numpy, CLIPS)), pad=True)
        self.assertEqual(padded.lengths.dtype, torch.int64)
        self.assert_padded(padded, chain(CLIPS), 44)
        rounded = chain(CLIPS, pad=True, like="torch", dtype=torch.bfloat16).planes
        self.assertTrue(torch.equal(rounded, padded.planes.bfloat16()))

    def test_what_cannot_be_padded_is_named(self):
        self.assertRaisesRegex(ValueError, "rows", pf.Gaf(), CLIPS, pad=True)
        self.assertRaisesRegex(ValueError, "empty", chain, [], pad=True)
        self.assertRaisesRegex(ValueError, "negative", chain, CLIPS, pad=-1)
        self.assertRaisesRegex(
            ValueError, "Resample", chain, CLIPS[:2], pad=True, sample_rate=[8, 9]
        )
        self.assertRaisesRegex(TypeError, "out", chain, CLIPS, pad=True, out=np.empty(4))
