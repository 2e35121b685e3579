"""Calls that only enqueue, in PyTorch and in CuPy. Skipped without a GPU, as test_gpu.py is."""

import importlib
import itertools
import threading
from contextlib import contextmanager

import numpy as np
import planeflow as pf
from common import Case, distances, needs, noise
from test_gpu import GPU, HOST, needs_gpu
from test_gpu_streams import STALL

# About half a second, which no call that only enqueues takes.
LONG_STALL = 1_000_000_000
plot = pf.Recurrence()
LOW_PRECISION = pf.Scalogram([2, 500], precision=12)


def chains(variant):
    """Each kind of table and of scratch. No two variants share their tables."""
    rows = pf.geometric(100 + variant, 3000, 12)
    return [
        chain.with_sample_rate(16000)
        for chain in (
            pf.Spectrogram(400, hop=160, mels=30 + variant) | pf.Decibels(),
            pf.Spectrogram(65536, hop=2000, win_length=3000 + variant),
            pf.Spectrogram(64 + variant, coefficients="complex"),
            pf.Cwt(rows) | pf.Decibels() | pf.Resize(8, 16),
            pf.Scalogram([2 + variant, 9, 5000], precision=22),
            pf.Highpass(1 + variant / 8) | pf.Reference("median") | pf.Resample(8000 + variant),
            pf.Window(200, 150) | pf.Standardize() | pf.Gaf(20),
            pf.Window(100) | pf.Wigner(),
            pf.Welch(256 + variant),
        )
    ]


class EnqueueCases:
    """For each library. `stall` fills the current stream, and `captured` gives a graph's replay."""

    def setUp(self):
        self.xp = importlib.import_module(self.like)

    def assert_planes(self, planes, chain, signals):
        self.assert_close(self.down(planes), chain(signals, pipeline=HOST), 2e-3)

    def test_a_call_follows_its_stream_and_waits_for_none(self):
        signals, wanted = self.up(noise(3, 6000, seed=1)), self.up(noise(3, 6000))
        for chain in chains(0):
            chain(signals)
        with self.side_stream() as is_done:
            # The allocator may wait when it first serves a stream.
            [chain(signals) for chain in chains(0)]
            signals[:] = signals + 0
            self.stall()
            signals[:] = wanted
            results = [chain(signals) for chain in chains(0)]
            self.assertFalse(is_done())
            self.assertRaisesRegex(RuntimeError, "only enqueued", pf.last_report)
        for chain, planes in zip(chains(0), results, strict=True):
            with self.subTest(chain):
                self.assert_planes(planes, chain, noise(3, 6000))

    def test_a_graph_holds_a_call_with_or_without_one_before(self):
        for variant, is_warm in ((1, True), (2, False)):
            for chain in chains(variant):
                with self.subTest(chain, is_warm=is_warm):
                    signals = self.up(noise(3, 6000, seed=1))
                    if is_warm:
                        chain(signals)
                    replay, planes = self.captured(lambda: chain(signals))  # noqa: B023
                    signals[:] = self.up(noise(3, 6000))
                    replay()
                    self.assert_planes(planes, chain, noise(3, 6000))

    def test_a_graph_holds_the_padding_of_a_list(self):
        chain, clips = chains(0)[0], [noise(length, seed=length) for length in (900, 5000, 161)]
        inputs = [self.up(clip * 0) for clip in clips]
        replay, (planes, lengths) = self.captured(lambda: chain(inputs, pad=True))
        for own, clip in zip(inputs, clips, strict=True):
            own[:] = self.up(clip)
        replay()
        self.assert_close(self.down(planes), chain(clips, pad=True, pipeline=HOST).planes, 2e-3)
        self.assertEqual(self.down(lengths).tolist(), [6, 32, 2])

    def test_any_list_is_padded_as_on_the_host(self):
        frames, clips = pf.Spectrogram(64, hop=16), [noise(n, seed=n) for n in (99, 700, 64)]
        for chain, options in (
            (frames, {"dtype": "float16"}),
            (pf.Spectrogram(64, coefficients="complex"), {}),
            (pf.Window(64, pad_last=True) | frames, {}),
            (pf.Resample(8000), {"sample_rate": 16000}),
            (pf.Spectrogram.preset("whisper"), {"sample_rate": 16000}),
        ):
            with self.subTest(chain):
                planes, lengths = chain(list(map(self.up, clips)), pad=True, **options)
                expected = chain(clips, pad=True, pipeline=HOST, **options)
                self.assert_close(self.down(planes), expected.planes, 2e-3)
                self.assertEqual(self.down(lengths).tolist(), expected.lengths.tolist())
        self.assertRaisesRegex(ValueError, "rows", plot, list(map(self.up, clips)), pad=True)

    def test_a_graph_keeps_its_tables_while_others_come_and_go(self):
        chain, signals = pf.Spectrogram(90, hop=7), self.up(noise(2, 500))
        replay, planes = self.captured(lambda: chain(signals))
        for size in range(100, 240):
            pf.Spectrogram(size)(signals)
        replay()
        self.assert_planes(planes, chain, noise(2, 500))

    def test_a_graph_keeps_its_wavelets_while_other_lengths_ask_for_more(self):
        chain, signals = pf.Cwt(pf.geometric(0.004, 0.4, 150)), self.up(noise(2, 3000))
        replay, planes = self.captured(lambda: chain(signals))
        for length in (4096, 2000, 1200, 700, 400, 200, 90, 30):
            chain(self.up(noise(2, length)))
        planes[:] = 0
        replay()
        self.assert_planes(planes, chain, noise(2, 3000))

    def test_lists_types_and_out(self):
        chain = chains(0)[0]
        clips = [noise(length, seed=length) for length in (900, 5000, 161, 5000, 40_000)]
        for some in (clips, [clips[0], noise(2, 700)], [clip.astype("f8") for clip in clips]):
            for planes, clip in zip(chain(list(map(self.up, some))), some, strict=True):
                self.assert_planes(planes, chain, clip)
        channels = noise(3, 99)
        planes = pf.Reference("mean")([self.up(row) for row in channels], stack=True)
        self.assert_close(self.down(planes), channels - channels.mean(0))
        for dtype, tolerance in (("float16", 2e-3), ("uint8", 5e-3)):
            expected = chain(clips[1], dtype=dtype, pipeline=HOST).astype("f4")
            out = self.up(np.zeros(expected.shape[::-1], dtype)).T
            chain(self.up(clips[1]), out=out)
            self.assert_close(self.down(out).astype("f4"), expected, tolerance)

    def test_out_must_not_overlap_the_signals(self):
        memory = self.up(noise(8, 8))
        self.assertRaisesRegex(ValueError, "overlaps", plot, memory[7], out=memory)

    def test_an_overflow_and_nan_show_in_the_values(self):
        signals = noise(2, 64)
        planes = self.down(plot(self.up(signals * 1e6), dtype="float16"))
        self.assertTrue(np.isinf(planes).any())
        signals[1, 5] = np.nan
        for chain in (plot, pf.Gaf(), pf.Mtf()):
            planes = self.down(chain(self.up(signals)))
            self.assertEqual(np.isnan(planes).any(axis=(1, 2)).tolist(), [False, True])

    def test_a_plane_that_would_take_gibibytes_of_scratch_is_made_in_tiles(self):
        chain = plot | pf.Resize(2, 2)
        planes = chain(self.up(np.repeat(np.float32([0, 1]), 20_000)))
        self.assertEqual(pf.last_report().backend, "cuda")
        self.assert_close(self.down(planes), chain(np.repeat([0, 1], 200)), 1e-3)

    def test_threads_on_streams_of_their_own_share_a_chain(self):
        results = {}

        def work(seed):
            with self.side_stream():
                signals = self.up(noise(3, 6000, seed=seed))
                results[seed] = [[chain(signals) for chain in chains(3)] for _ in range(3)][-1]

        threads = [threading.Thread(target=work, args=(seed,)) for seed in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        for seed in range(3):
            for chain, planes in zip(chains(3), results[seed], strict=True):
                self.assert_planes(planes, chain, noise(3, 6000, seed=seed))


@needs_gpu
@needs("torch")
class TorchEnqueuesOnGpu(EnqueueCases, Case):
    like = "torch"

    def up(self, array):
        return self.xp.from_numpy(array).cuda()

    def down(self, array):
        return array.cpu().numpy()

    def stall(self):
        self.xp.cuda._sleep(LONG_STALL)

    @contextmanager
    def side_stream(self):
        stream = self.xp.cuda.Stream()
        stream.wait_stream(self.xp.cuda.current_stream())
        with self.xp.cuda.stream(stream):
            yield stream.query
        stream.synchronize()

    def captured(self, call):
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            result = call()
        return graph.replay, result

    def test_all_memory_of_a_repeated_call_is_the_allocators(self):
        cuda, chain, signals = self.xp.cuda, chains(0)[3], self.up(noise(64, 6000))
        chain(signals)
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        size = chain(signals).nbytes
        self.assertGreater(cuda.max_memory_allocated() - before, 2 * size)
        self.assertEqual(cuda.memory_allocated(), before)

    def test_a_repeated_call_still_sees_what_differs_in_its_tensor(self):
        chain, signals = pf.Spectrogram(64), self.up(noise(2, 200))
        for own in (signals, signals, self.up(noise(200, 2)).T, signals.half(), signals.double()):
            self.assert_planes(chain(own), chain, self.down(own))
        rounded = chain(signals).bfloat16()
        self.assertTrue(self.xp.equal(chain(signals, dtype="bfloat16"), rounded))
        self.assertRaisesRegex(ValueError, "gradient", chain, signals.clone().requires_grad_())
        with self.assertRaisesRegex(RuntimeError, "cannot be traced"):
            self.xp.jit.trace(lambda x: chain(x), signals)
        for _ in range(2):
            with self.assertWarns(pf.PlaneWarning):
                LOW_PRECISION(signals)

    def test_few_frames_give_the_planes_of_many(self):
        signals = self.up(noise(600, 3000) + 0.2)
        for chain in (
            pf.Spectrogram(400, hop=160, mels=80, edge="reflect", sample_rate=16000),
            pf.Spectrogram(34, hop=20),
            pf.Spectrogram(2048, hop=100, mels=128, sample_rate=16000) | pf.Decibels(),
            pf.Spectrogram(19 * 23, hop=100),
            pf.Spectrogram.preset("kaldi").with_sample_rate(16000),
        ):
            expected = self.down(chain(signals, pipeline=GPU))
            for count in (1, 20, 40, 80, 160, 320, 600):
                with self.subTest(chain, count=count):
                    self.assert_close(self.down(chain(signals[:count])), expected[:count])

    def test_a_gradient_late_in_a_list_is_refused(self):
        clips = [self.up(noise(99)), self.up(noise(50)).requires_grad_()]
        self.assertRaisesRegex(ValueError, "gradient", plot, clips)
        self.assertRaisesRegex(ValueError, "gradient", pf.Spectrogram(8), clips, pad=True)

    def test_batches_come_while_the_default_stream_is_busy(self):
        signals = noise(96, 64)
        for device in ("cuda", "cpu"):
            options = {"like": "torch", "device": device, "labels": range(96), "pipeline": GPU}
            batches = pf.batches(signals, plot, 8, **options)
            for _ in range(2):
                list(batches)
            self.stall()
            is_done = self.xp.cuda.current_stream().record_event().query
            made = list(itertools.islice(batches, 3))
            self.assertFalse(is_done())
            self.assert_close(
                self.xp.cat([each.planes for each in made]).cpu(), distances(signals[:24])
            )

    def test_a_loader_that_starts_during_a_capture_does_not_spoil_it(self):
        torch, signals, made = self.xp, noise(200, 300), []
        ones = torch.ones(4, device="cuda")
        options = {"like": "torch", "device": "cuda", "labels": range(200)}
        batches = pf.batches(signals, plot, 40, pipeline=pf.Pipeline(GPU.config), **options)
        loop = threading.Thread(target=lambda: made.extend(each.planes for each in batches))

        def call():
            doubled = ones * 2
            loop.start()
            loop.join()
            return doubled + 1

        replay, result = self.captured(call)
        replay()
        self.assertEqual(result.tolist(), [3] * 4)
        self.assert_close(torch.cat(made).cpu(), distances(signals))


@needs_gpu
@needs("cupy")
class CuPyEnqueuesOnGpu(EnqueueCases, Case):
    like = "cupy"

    def up(self, array):
        return self.xp.asarray(array)

    def down(self, array):
        return array.get()

    def stall(self):
        self.xp.RawKernel(STALL, "stall")((1,), (1,), (np.int64(LONG_STALL),))

    @contextmanager
    def side_stream(self):
        self.xp.cuda.get_current_stream().synchronize()
        with self.xp.cuda.Stream(non_blocking=True) as stream:
            yield lambda: stream.done
        stream.synchronize()

    def captured(self, call):
        # The pool of a stream keeps the graph's scratch.
        stream = self.stream = self.xp.cuda.Stream(non_blocking=True)
        with stream:
            stream.begin_capture()
            try:
                result = call()
            finally:
                graph = stream.end_capture()
        return graph.launch, result
