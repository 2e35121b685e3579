"""What `pf.batches` has for real training: padding, buckets, crops, and resuming."""

import io
import itertools
import json
import pickle

import numpy as np
import planeflow as pf
from common import Case, needs, noise, write_wav

MELS = pf.Spectrogram(n_fft=64, hop=16, mels=8, sample_rate=8000) | pf.Decibels()
SAME = pf.Chain()


def clips(count, shortest=100, longest=900, channels=()):
    lengths = np.random.default_rng(count).integers(shortest, longest, count)
    return [noise(*channels, length, seed=number) for number, length in enumerate(lengths)]


def indices(batches):
    return [batch.index.tolist() for batch in batches]


class Padding(Case):
    def assert_padded(self, signals, chain, axis=-1, multiple=1, **options):
        """Each example has its own planes, and then zeros."""
        stacks = {"stack_channels": True} if signals[0].ndim > 1 else {}
        expected = chain(signals, **stacks, **options)
        batches = pf.batches(signals, chain, 4, pad=multiple, shuffle=True, **stacks, **options)
        for batch in batches:
            widths = [expected[number].shape[axis] for number in batch.index]
            self.assertEqual(batch.lengths.tolist(), widths)
            self.assertEqual(batch.planes.shape[axis], -(-max(widths) // multiple) * multiple)
            for plane, number, width in zip(batch.planes, batch.index, widths, strict=True):
                own, rest = np.split(plane, [width], axis)
                np.testing.assert_array_equal(own, expected[number])
                self.assertFalse(rest.any())
        self.assertEqual(sorted(sum(indices(batches), [])), list(range(len(signals))))

    def test_each_kind_of_plane_keeps_its_values_and_gets_zeros(self):
        stft = pf.Spectrogram(n_fft=32, hop=16, coefficients="complex")
        for dtype in ("float32", "float16", "uint8"):
            self.assert_padded(clips(10), MELS, dtype=dtype)
        self.assert_padded(clips(10), MELS, multiple=16)
        self.assert_padded(clips(10), SAME)
        self.assert_padded(clips(10), stft)
        self.assert_padded(clips(10), stft, -2, dtype="float32")
        self.assert_padded(clips(10), MELS | pf.Colormap("viridis"), -2)
        self.assert_padded(clips(10, channels=(3,)), MELS)

    def test_memory_that_is_used_again_gets_zeros_too(self):
        self.assert_padded(clips(40, 40_000, 50_000), SAME)

    def test_lengths_leave_out_what_the_chain_pads(self):
        def lengths(chain, **options):
            return next(iter(pf.batches([noise(100), noise(250)], chain, 9, **options))).lengths

        self.assertEqual(lengths(pf.FixLength(200)).tolist(), [100, 200])
        self.assertEqual(lengths(pf.FixLength(160) | MELS).tolist(), [7, 11])
        self.assertEqual(lengths(pf.Window(80, pad_last=True)).tolist(), [80, 20, 80, 80, 80, 10])
        self.assertEqual(lengths(pf.Window(80, pad_last=True), events=[90]).tolist(), [10, 80])
        for chain in (pf.FixLength(400) | pf.Resample(4), pf.Resample(4) | pf.FixLength(200)):
            self.assertEqual(lengths(chain, sample_rate=8).tolist(), [50, 125])

    def test_planes_with_other_rows_are_refused(self):
        with self.assertRaisesRegex(ValueError, "differ in their rows"):
            pf.batches([noise(4), noise(5)], pf.Recurrence(), 2, pad=True)
        with self.assertRaisesRegex(ValueError, "pad=True"):
            pf.batches(clips(3), MELS, 2)

    @needs("torch")
    def test_bfloat16_is_rounded_from_float32(self):
        (exact,), (rounded,) = (
            pf.batches(clips(3), MELS, 3, pad=True, like="torch", dtype=dtype)
            for dtype in ("float32", "bfloat16")
        )
        self.assertTrue(rounded.planes.equal(exact.planes.bfloat16()))
        self.assertEqual(rounded.planes.element_size(), 2)

    def test_a_batch_is_still_a_pair(self):
        (batch,) = pf.batches(clips(3), MELS, 3, labels=[5, 6, 7], pad=True)
        planes, labels = copy = pickle.loads(pickle.dumps(batch))
        self.assertEqual((planes.shape, labels.tolist()), (batch.planes.shape, [5, 6, 7]))
        self.assertEqual(copy.index.tolist(), [0, 1, 2])
        self.assertIsInstance(batch, pf.Batch)

    def test_index_is_a_position_in_what_was_given(self):
        def index(signals, **options):
            return indices(pf.batches(signals, SAME, 9, **options))[0]

        folder, array = self.folder(), noise(3, 2, 50)
        for number, channels in enumerate(array):
            np.save(folder / f"{number}.npy", channels)
        self.assertEqual(index(pf.read(folder, stack_channels=True)), [0, 2, 4])
        self.assertEqual(index(pf.read(folder)), [0, 1, 2, 3, 4, 5])
        for signals in (array, list(array)):
            self.assertEqual(index(signals, stack_channels=True), [0, 1, 2])
            self.assertEqual(index(signals, stack_channels=False), [0, 0, 1, 1, 2, 2])
        self.assertEqual(index(array[0, 0]), [0])

    @needs("transformers", "torch")
    def test_lengths_give_whispers_attention_mask(self):
        import torch
        from transformers import WhisperFeatureExtractor

        signals = [noise(length) for length in (1, 159, 160, 161, 31_999, 479_841, 480_000)]
        expected = WhisperFeatureExtractor()(
            signals, sampling_rate=16000, return_attention_mask=True, return_tensors="pt"
        )
        whisper = pf.Spectrogram.preset("whisper")
        for pad in (False, True):
            (batch,) = pf.batches(signals, whisper, 9, pad=pad, sample_rate=16000, like="torch")
            mask = torch.arange(3000) < batch.lengths[:, None]
            np.testing.assert_array_equal(mask, expected.attention_mask)
            self.assert_close(batch.planes, expected.input_features, 1e-4)


class Buckets(Case):
    signals = clips(403, 100, 2000)

    def batches(self, **options):
        return pf.batches(self.signals, SAME, 8, pad=True, bucket=True, **options)

    def test_little_is_padding_and_each_epoch_has_other_batches(self):
        batches = self.batches(shuffle=True)
        made = list(batches)
        self.assertEqual(sorted(sum(indices(made), [])), list(range(403)))
        own, all_ = sum(x.lengths.sum() for x in made), sum(x.planes.size for x in made)
        self.assertGreater(own / all_, 0.93)
        widths = [batch.planes.shape[1] for batch in made]
        self.assertLess(abs(np.corrcoef(widths, range(len(widths)))[0, 1]), 0.5)
        again = set(map(frozenset, indices(made))) & set(map(frozenset, indices(batches)))
        self.assertLess(len(again), 10)

    def test_without_shuffle_the_longest_come_first(self):
        lengths = np.concatenate([batch.lengths for batch in self.batches()])
        self.assertEqual(lengths.tolist(), sorted(map(len, self.signals), reverse=True))

    def test_ranks_get_like_lengths_and_no_example_is_always_dropped(self):
        ranks = [self.batches(shuffle=True, drop_last=True, shard=(rank, 3)) for rank in range(3)]
        seen = []
        for step in [*zip(*ranks, strict=True), *zip(*ranks, strict=True)]:
            widths = [batch.planes.shape[1] for batch in step]
            self.assertLess(max(widths) - min(widths), 250)
            seen += sum(indices(step), [])
        self.assertEqual(len(set(seen[:384])), 384)
        self.assertGreater(len(set(seen)), 398)


class Crops(Case):
    def assert_cropped(self, signals, samples, chain, crop, count, **options):
        """Each example is what the chain makes of that part alone."""
        batches = pf.batches(signals, chain, 4, crop=crop, shuffle=True, **options)
        for batch in itertools.chain(batches, batches):
            for plane, number, start in zip(
                batch.planes, batch.index, batch.crop_starts, strict=True
            ):
                own, rate = samples[number]
                self.assertLessEqual(start, max(own.shape[-1] - count(rate), 0))
                part = own[..., start : start + count(rate)]
                filled = chain if options.get("pad") else pf.FixLength(crop) | chain
                expected = filled(part, sample_rate=rate)
                self.assert_close(plane[..., : expected.shape[-1]], expected, 2e-5)

    def test_a_crop_of_an_array_is_the_chain_of_that_part(self):
        spectrogram = pf.Spectrogram(n_fft=32, hop=8, edge="reflect")
        for channels, pad, chain in itertools.product(
            ((), (2,)),
            (False, True),
            (SAME, spectrogram, pf.Highpass(500) | pf.Resample(3000) | pf.Standardize()),
        ):
            signals = clips(9, channels=channels)
            options = {"pad": pad, "sample_rate": 8000, "stack_channels": bool(channels)}
            with self.subTest(chain=chain, **options):
                samples = [(each, 8000) for each in signals]
                self.assert_cropped(signals, samples, chain, 400, lambda _: 400, **options)

    @needs("soundfile")
    def test_a_crop_of_a_file_is_the_chain_of_that_part_at_its_own_rate(self):
        import soundfile

        chain = pf.Resample(4000) | pf.Spectrogram(n_fft=32, hop=8)
        for kind, channels in itertools.product(("wav", "flac"), (1, 2)):
            folder = self.folder()
            for number, samples in enumerate(clips(5, 1000, 20_000, (channels,))):
                soundfile.write(folder / f"{number}.{kind}", samples.T, (8000, 12000)[number % 2])
            signals = pf.read(folder)
            samples = [(each.read(), each.sample_rate) for each in signals]
            self.assert_cropped(signals, samples, chain, "0.25s", lambda rate: int(rate) // 4)

    def test_only_the_crop_is_read(self):
        class Counting(io.RawIOBase):
            def __init__(self, data):
                self.data, self.count = io.BytesIO(data), 0
                self.seek, self.tell, self.seekable = self.data.seek, self.data.tell, lambda: True

            def read(self, count):
                self.count += count
                return self.data.read(count)

        write_wav(path := self.folder() / "a.wav", noise(2_000_000), 8000)
        signals = pf.read(file := Counting(path.read_bytes()))
        file.count = 0
        (batch,) = pf.batches(signals, pf.Spectrogram.preset("whisper"), 1, crop="1s")
        self.assertEqual(batch.lengths.tolist(), [100])
        self.assertLess(file.count, 20_000)

    def test_starts_follow_the_seed_and_the_epoch_alone_and_reach_both_ends(self):
        def starts(epoch=0, **options):
            batches = pf.batches(noise(200, 43), SAME, options.pop("size", 7), crop=40, **options)
            batches.epoch = epoch
            return {n: s for x in batches for n, s in zip(x.index, x.crop_starts, strict=True)}

        first = starts()
        self.assertEqual(set(first.values()), {0, 1, 2, 3})
        self.assertEqual(starts(size=3, shuffle=True, shard=(0, 2)) | first, first)
        self.assertEqual(first | starts(size=3, shuffle=True, shard=(1, 2)), first)
        self.assertNotIn(first, (starts(1), starts(seed=1)))

    def test_wrong_crops_are_refused(self):
        for words, chain, options in (
            ("crop is 2.5", SAME, {"crop": 2.5}),
            ("crop is 0", SAME, {"crop": 0}),
            ("crop is 'long'", SAME, {"crop": "long"}),
            ("sample_rate", SAME, {"crop": "1s"}),
            ("sample_rate", SAME, {"crop": "1s", "pad": True}),
            ("events", pf.Window(5), {"crop": 9, "events": [0]}),
        ):
            with self.subTest(options), self.assertRaisesRegex((TypeError, ValueError), words):
                pf.batches(noise(3, 50), chain, 2, **options)


class Resuming(Case):
    def batches(self, size=4):
        return pf.batches(clips(18), SAME, size, pad=True, bucket=True, crop=500, shuffle=True)

    def test_a_state_from_any_step_goes_on_with_the_same_batches(self):
        whole, made = self.batches(), []
        states = [whole.state_dict()]
        for batch in itertools.chain.from_iterable([whole] * 2):
            made.append(batch.planes.tolist())
            states.append(json.loads(json.dumps(whole.state_dict())))
        for done, state in enumerate(states):
            resumed, rest = self.batches(), []
            resumed.load_state_dict(state)
            self.assertEqual(resumed.state_dict(), state)
            for epoch in range(resumed.epoch, 2):
                resumed.epoch = epoch
                rest += [batch.planes.tolist() for batch in resumed]
            self.assertEqual(rest, made[done:])

    def test_the_middle_of_an_epoch_does_not_fit_other_batches(self):
        first, other = self.batches(), self.batches(5)
        next(iter(first))
        with self.assertRaisesRegex(ValueError, "size = 4.* 5"):
            other.load_state_dict(first.state_dict())
        list(first)
        other.load_state_dict(first.state_dict())
        self.assertEqual(other.epoch, 2)
