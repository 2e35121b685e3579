import pickle
import subprocess
import sys

import numpy as np
import planeflow as pf
from common import ROOT, Case, distances, needs, noise, write_wav

plot = pf.Recurrence()


def labels_of(batches):
    return [label for batch in batches for label in batch.labels.tolist()]


class Files(Case):
    def setUp(self):
        self.clips = self.folder()
        self.samples = [
            write_wav(self.clips / name, noise(length, seed=length), rate)
            for name, length, rate in (
                ("cat/a.wav", 90, 800),
                ("dog/b.wav", 250, 1600),
                ("dog/c.wav", 70, 800),
            )
        ]

    def test_read_gives_the_signals(self):
        signals = pf.read(self.clips)
        described = [(each.name, each.length, each.sample_rate) for each in signals]
        self.assertEqual(described, [("cat/a", 90, 800), ("dog/b", 250, 1600), ("dog/c", 70, 800)])
        for signal, samples in zip(pickle.loads(pickle.dumps(signals)), self.samples, strict=True):
            np.testing.assert_array_equal(signal.read(), samples)
        self.assertEqual(len(pf.read(self.clips, exclude="dog/*")), 1)

    def test_a_chain_takes_each_files_rate(self):
        chain, signals = pf.Resample(400) | plot, pf.read(self.clips)
        for planes in (chain(signals), chain(signals[:]), [chain(each) for each in signals]):
            for plane, signal in zip(planes, signals, strict=True):
                self.assert_close(plane, chain(signal.read(), sample_rate=signal.sample_rate))
        with self.assertRaisesRegex(ValueError, "1600 Hz"):
            chain(signals, sample_rate=800)

    def test_any_choice_of_signals_serves(self):
        chain, signals = pf.FixLength(9) | plot, pf.read(self.clips, exclude="*b.wav")
        expected = distances([self.samples[number][:9] for number in (2, 0, 2)])
        for last in (signals[1], pf.read(self.clips / "dog/c.wav")[0], self.samples[2]):
            self.assert_close(chain([signals[1], signals[0], last], stack=True), expected)

    def test_complex_signals_give_planes_apart_from_real_ones(self):
        (noise(8) * 1j).astype("<c8").tofile(self.clips / "radio.sigmf-data")
        meta = '{"global": {"core:datatype": "cf32_le"}, "captures": [], "annotations": []}'
        (self.clips / "radio.sigmf-meta").write_text(meta)
        with self.assertWarnsRegex(pf.PlaneWarning, "several kinds"):
            signals = pf.read(self.clips)
        self.assert_close(signals[3].read(), noise(8) * 1j)
        self.assert_close(plot(signals[0]), distances(self.samples[0]))
        self.assert_close(pf.Wigner()(signals[3]), pf.Wigner()(noise(8) * 1j))
        with self.assertRaisesRegex(ValueError, "radio.* complex"):
            plot(signals)

    def test_a_bad_file_is_named(self):
        (self.clips / "bad.wav").write_bytes(b"RIFF\xff")
        with self.assertRaisesRegex(ValueError, "bad.wav"):
            pf.read(self.clips)
        with self.assertWarnsRegex(pf.PlaneWarning, "bad.wav"):
            self.assertEqual(len(pf.read(self.clips, skip_bad=True)), 3)
        with self.assertRaises(FileNotFoundError):
            pf.read(self.clips / "none.wav")

    def test_folders_are_classes(self):
        chain = pf.Resample(400) | pf.Window(20) | plot
        batches = pf.batches(self.clips, chain, size=4, labels="folder")
        self.assertEqual(
            (batches.classes, labels_of(batches)), (["cat", "dog"], [0, 0, 1, 1, 1, 1])
        )
        planes = np.concatenate([batch.planes for batch in batches])
        self.assert_close(planes, chain(pf.read(self.clips), stack=True))

    @needs("soundfile")
    def test_shuffled_windows_of_lossy_files_are_exactly_those_in_order(self):
        import soundfile

        folder = self.folder()
        # More files than stay decoded without a reason, and some of several blocks.
        for number, kind in enumerate(["mp3", "ogg", "opus"] * 14):
            samples = noise(300_000 if number < 3 else 8000, 1 + number % 2, seed=number) / 4
            how = {"format": "OGG", "subtype": "OPUS"} if kind == "opus" else {}
            soundfile.write(folder / f"{number}.{kind}", samples, 8000, **how)
        chain = pf.Window(500) | pf.Spectrogram(64, hop=64, coefficients="complex")
        paths = sorted(folder.iterdir())
        expected = np.concatenate([batch.planes for batch in pf.batches(paths, chain, 64)])
        shuffled = pf.batches(paths, chain, 64, labels=range(len(expected)), shuffle=True)
        for _ in range(2):
            for planes, numbers in shuffled:
                np.testing.assert_array_equal(planes, expected[numbers])

    def test_a_column_gives_labels(self):
        table = self.clips / "rows.csv"
        table.write_text("".join(f"{label},1,{i},3,8\n" for i, label in enumerate("bab")))
        signals = pf.read(table, skip_columns=1, time_axis=1)
        self.assertEqual(labels_of(pf.batches(signals, plot, 2, labels="column")), [1, 0, 1])
        self.assertEqual(labels_of(pf.batches(signals, plot, 2, labels=lambda s: s.row)), [0, 1, 2])


class Batches(Case):
    signals = noise(23, 6)

    def batches(self, size=4, **options):
        return pf.batches(self.signals, plot, size, labels=range(23), **options)

    def test_each_plane_comes_once_with_its_label(self):
        batches = list(self.batches(shuffle=True))
        self.assertEqual([len(batch.planes) for batch in batches], [4, 4, 4, 4, 4, 3])
        self.assertEqual(sorted(labels_of(batches)), list(range(23)))
        for planes, labels in batches:
            self.assert_close(planes, distances(self.signals[labels]))
        self.assertIsNone(next(iter(pf.batches(self.signals, plot, 4))).labels)

    def test_the_order_follows_the_seed_and_the_epoch(self):
        batches, resumed = self.batches(shuffle=True), self.batches(shuffle=True)
        first, second = labels_of(batches), labels_of(batches)
        resumed.epoch = 1
        self.assertEqual(labels_of(resumed), second)
        self.assertNotEqual(first, second)
        self.assertNotEqual(first, labels_of(self.batches(shuffle=True, seed=1)))

    def test_shards_are_equal_and_cover_all(self):
        for ranks in (1, 2, 5, 30):
            for drop_last in (False, True):
                options = {"shuffle": True, "drop_last": drop_last}
                shards = [self.batches(shard=(rank, ranks), **options) for rank in range(ranks)]
                self.assertEqual({len(list(shard)) for shard in shards}, {len(shards[0])})
                seen = [label for shard in shards for label in labels_of(shard)]
                expected = 23 // ranks // 4 * 4 * ranks if drop_last else 23
                self.assertEqual(len(set(seen)), expected)
                self.assertLess(len(seen) - expected, 1 if drop_last else ranks)

    def test_a_bad_sample_is_raised_at_its_batch(self):
        signals = self.signals.copy()
        signals[9, 1] = np.inf
        epoch = iter(pf.batches(signals, plot, 4))
        next(epoch), next(epoch)
        with self.assertRaisesRegex(pf.SignalError, "signal 9"):
            next(epoch)

    def test_wrong_calls_are_refused_at_once(self):
        for words, call in (
            ("FixLength", lambda: pf.batches([noise(4), noise(5)], plot, 2)),
            ("23 signals", lambda: pf.batches(self.signals, plot, 2, labels=[1])),
            ("no signals", lambda: pf.batches([], plot, 2)),
            ("long enough", lambda: pf.batches(self.signals, pf.Window(9) | plot, 2)),
            ("sample_rate=", lambda: pf.batches(self.signals, pf.Resample(9) | plot, 2)),
            ("at least 1", lambda: self.batches(0)),
            ("rank", lambda: self.batches(shard=(2, 2))),
        ):
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                call()

    def test_a_program_may_end_in_the_middle_of_an_epoch(self):
        program = """
            import numpy as np, planeflow as pf
            epoch = iter(pf.batches(np.ones((999, 500)), pf.Recurrence(), 20))
            print(next(epoch).planes.shape)
        """
        self.assertEqual(self.output_of(program), "(20, 500, 500)")


@needs("torch")
class Training(Case):
    def test_a_forked_data_loader_calls_a_chain(self):
        import torch

        signals = torch.from_numpy(noise(8, 300))
        expected = plot(signals)
        loader = torch.utils.data.DataLoader(
            signals,
            2,
            num_workers=2,
            multiprocessing_context="fork",
            timeout=60,
            collate_fn=lambda rows: plot(rows, stack=True),
        )
        self.assert_close(torch.cat(list(loader)), expected)

    def test_the_example_learns(self):
        example = ROOT / "python/examples/train_classifier.py"
        printed = subprocess.check_output([sys.executable, example], text=True)
        self.assertGreater(float(printed.split()[-1]), 0.9, printed)
