"""Skipped without a GPU, unless PLANEFLOW_REQUIRE_GPU is set."""

import importlib
import os
import unittest

import numpy as np
import planeflow as pf
import test_map
from common import Case, distances, needs, noise, pcm_of

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
needs_gpu = unittest.skipUnless(
    os.environ.get("PLANEFLOW_REQUIRE_GPU") or pf.Pipeline().backend == "cuda", "needs a GPU"
)
HOST = pf.Pipeline(pf.Config(backend="host"))
GPU = pf.Pipeline(pf.Config(backend="cuda"))
plot = pf.Recurrence()


@needs_gpu
class OnGpu(Case):
    def test_recycled_results_are_pinned_and_a_forked_child_can_read_them(self):
        pipeline = pf.Pipeline(pf.Config(backend="cuda"), pool=pf.HostPool(1 << 30))
        plot(noise(4, 999), pipeline=pipeline)
        planes = plot(noise(4, 999), pipeline=pipeline)
        self.assertEqual(pf.last_report().modes[1], "pinned")
        self.assert_close(planes, distances(noise(4, 999)))
        if (child := os.fork()) == 0:
            try:
                os._exit(0 if np.array_equal(planes, plot(noise(4, 999))) else 1)
            finally:
                os._exit(2)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_cufft_is_loaded_when_it_is_needed(self):
        chain, gpu = pf.Spectrogram(65536, hop=500), pf.Pipeline(pf.Config(backend="cuda"))
        self.assert_close(chain(noise(3, 999), pipeline=gpu), chain(noise(3, 999), pipeline=HOST))


class DeviceCases:
    """For each library. `up` and `down` copy to the GPU and back."""

    def setUp(self):
        self.xp = importlib.import_module(self.like)

    def test_device_data_stays_on_the_device(self):
        signals = self.up(noise(3, 64))
        for planes in (plot(signals), plot(signals, pipeline=GPU)):
            self.assertIs(type(planes), type(signals))
            self.assert_close(self.down(planes), distances(noise(3, 64)))
        self.assertEqual(pf.last_report().modes, ["in-place", "in-place"])

    def test_any_type_stride_and_list(self):
        whole = (noise(9, 4) * 99).astype(np.int32)
        self.assert_close(self.down(plot(self.up(whole).T)), distances(whole.T))
        for length, plane in zip((5, 8), plot([self.up(noise(5)), self.up(noise(8))]), strict=True):
            self.assert_close(self.down(plane), distances(noise(length)))

    def test_a_list_is_padded_as_on_the_host(self):
        chain, clips = pf.Spectrogram(64, hop=16), [noise(n, seed=n) for n in (99, 700, 16, 333)]
        expected = chain(clips, pad=8, pipeline=HOST)
        for padded in (
            chain(list(map(self.up, clips)), pad=8),
            chain(clips, pad=8, like=self.like, device="cuda"),
        ):
            self.assert_close(self.down(padded.planes), expected.planes, 1e-4)
            self.assertEqual(self.down(padded.lengths).tolist(), expected.lengths.tolist())

    def test_like_and_device_move_the_result(self):
        planes = plot(noise(3, 64), like=self.like, device="cuda")
        self.assert_close(self.down(planes), distances(noise(3, 64)))
        self.assert_close(plot(self.up(noise(3, 64)), device="cpu"), distances(noise(3, 64)))
        with self.assertRaisesRegex(ValueError, "runs on the host"):
            plot(self.up(noise(8)), pipeline=HOST)

    def test_steps_on_the_signal(self):
        whisper = pf.Spectrogram.preset("whisper").with_sample_rate(16000)
        windows = (pf.Window(300, 200, pad_last=True) | pf.Standardize() | plot).with_pcm()
        offset = 0.5 + noise(2, 8000) / 9
        for chain in (whisper, windows):
            for signals in (offset, pcm_of(offset, "i2")[0]):
                expected = chain(signals, pipeline=HOST)
                self.assert_close(self.down(chain(self.up(signals))), expected, 1e-3)

    def test_an_axis_names_time(self):
        stereo = noise(200, 2)
        with self.assertRaisesRegex(ValueError, "axis=0"):
            plot(self.up(stereo))
        self.assert_close(self.down(plot(self.up(stereo), axis=0)), distances(stereo.T))

    def test_a_preset_takes_integers_as_pcm(self):
        preset = pf.Spectrogram.preset("whisper").with_sample_rate(16000)
        for dtype in ("i1", "u1", "i2", "u2", "i4", "u4"):
            with self.subTest(dtype):
                integers, floats = pcm_of(noise(2, 8000), dtype)
                expected = preset(floats, pipeline=HOST)
                self.assert_close(self.down(preset(self.up(integers))), expected, 1e-3)

    def test_a_long_clip_is_cut_or_windowed_before_a_preset(self):
        preset, clip = pf.Spectrogram.preset("whisper"), noise(500_000)
        with self.assertRaisesRegex(ValueError, "FixLength"):
            preset(self.up(clip), sample_rate=16000)
        for step in (pf.FixLength("30s"), pf.Window("30s", pad_last=True)):
            chain = (step | preset).with_sample_rate(16000)
            self.assert_close(self.down(chain(self.up(clip))), chain(clip, pipeline=HOST), 1e-3)

    def test_a_sample_that_is_not_finite_gives_nan_and_no_silence(self):
        decibels = pf.Spectrogram(64, hop=64, framing="uncentered") | pf.Decibels()
        for bad in (np.nan, np.inf):
            for chain in (decibels, pf.Standardize() | decibels):
                with self.subTest(bad=bad, chain=chain):
                    signals = noise(3, 640)
                    expected = chain(signals, pipeline=HOST)
                    signals[1, 100] = bad
                    planes = self.down(chain(self.up(signals)))
                    self.assertTrue(np.isnan(planes[1, :, 1]).all())
                    self.assert_close(planes[::2], expected[::2], 1e-3)
                    with self.assertRaisesRegex(pf.SignalError, "signal 1"):
                        chain(self.up(signals), dtype="uint8", pipeline=GPU)

    def test_batches(self):
        signals = noise(40, 32)
        options = {"labels": range(40), "shuffle": True, "like": self.like, "device": "cuda"}
        batches = list(pf.batches(signals, plot, 8, **options))
        self.assertEqual(len(batches), 5)
        for planes, labels in batches:
            self.assert_close(self.down(planes), distances(signals[self.down(labels)]))


@needs_gpu
@needs("torch")
class TorchOnGpu(DeviceCases, Case):
    like = "torch"

    def up(self, array):
        return self.xp.from_numpy(array).cuda()

    def down(self, array):
        self.assertTrue(array.is_cuda)
        return array.cpu().numpy()

    def test_out_and_a_trace_are_seen_as_on_the_host(self):
        out = plot(self.up(noise(8)))
        loss = (self.xp.ones(8, device="cuda", requires_grad=True) * out).sum()
        plot(self.up(noise(8, seed=1)), out=out)
        self.assertRaisesRegex(RuntimeError, "inplace", loss.backward)
        with self.assertRaisesRegex(RuntimeError, "cannot be traced"):
            self.xp.jit.trace(lambda x: plot(x), self.up(noise(8)))

    def test_a_job_waits_for_the_current_stream(self):
        wanted, signals = self.up(noise(64)), self.up(noise(64, seed=1))
        out = plot(signals)
        with self.xp.cuda.stream(self.xp.cuda.Stream()):
            self.xp.cuda._sleep(200_000_000)
            plot(signals.copy_(wanted), out=out, pipeline=GPU)
        self.assert_close(self.down(out), distances(noise(64)))


@needs_gpu
@needs("cupy")
class CuPyOnGpu(DeviceCases, Case):
    like = "cupy"

    def up(self, array):
        return self.xp.asarray(array)

    def down(self, array):
        return array.get()


@needs_gpu
@needs("jax")
class JaxOnGpu(DeviceCases, Case):
    like = "jax"

    def up(self, array):
        return self.xp.device_put(array, self.xp.devices("gpu")[0])

    def down(self, array):
        self.assertEqual(array.device.platform, "gpu")
        return np.asarray(array)

    def test_integers_that_it_would_round_are_refused(self):
        with self.assertRaisesRegex(ValueError, "jax_enable_x64"):
            (pf.Standardize() | plot)(self.up(np.arange(8, dtype="i4") + 2**30))


@needs_gpu
@needs("cupy")
class MapOfCuPyOnGpu(test_map.MapCases, Case):
    options = {}

    def setUp(self):
        self.xp = importlib.import_module("cupy")

    def test_the_chunks_stream_is_current(self):
        streams = set()

        def note(chunk):
            streams.add(self.xp.cuda.get_current_stream().ptr)
            return chunk

        out = self.map(note, self.xp.arange(99), out=self.xp.empty(99))
        self.assert_close(out.get(), np.arange(99))
        self.assertNotIn(0, streams)


@needs_gpu
@needs("torch")
class MapOfTorchOnGpu(test_map.MapCases, Case):
    options = {"like": "torch"}

    def setUp(self):
        self.xp = importlib.import_module("torch")
