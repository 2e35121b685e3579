"""Streams, graphs and autocast on a GPU. Skipped without one, as test_gpu.py is."""

import ctypes
import gc
import importlib
import warnings

import numpy as np
import planeflow as pf
from common import Case, distances, needs, noise
from test_gpu import GPU, needs_gpu

plot = pf.Recurrence()
# About 20 ms, in which several batches are made.
STALL_CYCLES = 40_000_000
STALL = """
extern "C" __global__ void stall(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}
"""


@needs_gpu
@needs("torch")
class TorchStreamsOnGpu(Case):
    def setUp(self):
        self.torch = importlib.import_module("torch")

    def copied_late(self, arrays):
        """Each is dropped while its copy still waits on a side stream."""
        torch, copies = self.torch, []
        side = torch.cuda.Stream()
        for array in arrays:
            with torch.cuda.stream(side):
                torch.cuda._sleep(STALL_CYCLES)
                copies.append(torch.as_tensor(array).to("cuda", non_blocking=True))
        side.synchronize()
        return torch.cat(copies).cpu().numpy()

    def test_a_host_batch_outlasts_a_copy_that_does_not_block(self):
        signals = noise(96, 256)
        for like in ("torch", "numpy"):
            batches = pf.batches(signals, plot, 4, like=like)
            self.assert_close(self.copied_late(each.planes for each in batches), distances(signals))

    def test_a_recycled_result_outlasts_a_copy_that_does_not_block(self):
        signals = noise(24, 4, 256)
        pipeline = pf.Pipeline(pf.Config(backend="cuda"), pool=pf.HostPool(1 << 30))
        planes = self.copied_late(plot(each, pipeline=pipeline) for each in signals)
        self.assertGreater(pipeline.pool.pinned_bytes, 0)
        self.assert_close(planes, distances(signals.reshape(96, 256)))

    def test_a_device_batch_outlasts_the_work_of_the_loops_stream(self):
        torch, signals, copies = self.torch, noise(96, 256), []
        with torch.cuda.stream(torch.cuda.Stream()):
            for planes, _ in pf.batches(signals, plot, 4, like="torch", device="cuda"):
                torch.cuda._sleep(STALL_CYCLES)
                copies.append(planes.clone())
            self.assert_close(torch.cat(copies).cpu(), distances(signals))

    def test_the_capture_of_a_job_is_refused_and_the_pipeline_goes_on(self):
        torch = self.torch
        signals = torch.from_numpy(noise(3, 64)).cuda()
        for call in (
            lambda: plot(signals, pipeline=GPU),
            lambda: pf.map(abs, signals, out=torch.empty_like(signals)),
        ):
            call()
            with warnings.catch_warnings(), self.assertRaisesRegex(RuntimeError, "cannot capture"):
                warnings.simplefilter("ignore")
                with torch.cuda.graph(torch.cuda.CUDAGraph()):
                    call()
            self.assert_close(plot(signals, pipeline=GPU).cpu(), distances(noise(3, 64)))

    def test_a_capture_that_python_cannot_see_leaves_the_pipeline_working(self):
        program = """
            import numpy as np, planeflow as pf, torch
            gpu = pf.Pipeline(pf.Config(backend="cuda"))
            call = lambda: pf.Recurrence()(np.array([0, 3]), pipeline=gpu).tolist()
            call()
            try:
                with torch.cuda.graph(torch.cuda.CUDAGraph()):
                    call()
            except RuntimeError:
                pass
            print(call())
        """
        self.assertEqual(self.output_of(program), "[[0.0, 3.0], [3.0, 0.0]]")

    def test_the_streams_that_a_function_has_seen_outlive_their_pipeline(self):
        torch, driver, seen = self.torch, ctypes.CDLL("libcuda.so.1"), set()

        def note(chunk):
            stream, number = torch.cuda.current_stream().cuda_stream, ctypes.c_ulonglong()
            driver.cuStreamGetId(ctypes.c_void_p(stream), ctypes.byref(number))
            seen.add((stream, number.value))
            return chunk + 1

        for _ in range(5):
            options = {
                "like": "torch",
                "pipeline": pf.Pipeline(pf.Config(backend="cuda", streams=2)),
            }
            pf.map(note, noise(64), out=np.empty(64, "f4"), max_items=8, **options)
            del options
            gc.collect()
        self.assertEqual(len(seen), 2)
        for stream, _ in seen:
            torch.cuda.ExternalStream(stream).synchronize()

    def test_expandable_segments_can_be_freed_after_the_pipeline(self):
        program = """
            import gc, os
            os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
            import planeflow as pf, torch
            data, own = torch.ones(64, 1 << 18), pf.Pipeline(pf.Config(backend="cuda"))
            out = pf.map(lambda x: x + x, data, out=torch.empty_like(data), pipeline=own)
            del own
            gc.collect()
            torch.cuda.empty_cache()
            print(out.min().item(), torch.cuda.memory_reserved())
        """
        self.assertEqual(self.output_of(program), "2.0 0")

    def test_a_function_may_keep_a_table_from_its_first_call(self):
        torch, tables = self.torch, []

        def scale(chunk):
            if not tables:
                tables.append(torch.zeros(1, device="cuda"))
                torch.cuda._sleep(STALL_CYCLES)
                tables[0].fill_(2)
            return chunk * tables[0]

        for _ in range(2):
            out = pf.map(scale, noise(64), out=np.empty(64, "f4"), like="torch", max_items=8)
            self.assert_close(out, 2 * noise(64))
            tables.clear()


@needs_gpu
@needs("torch", "torchvision")
class AutocastOnGpu(Case):
    def test_a_resnet_gives_its_own_rows_with_autocast_inside_or_around(self):
        import torch
        import torchvision

        torch.manual_seed(0)
        model = torchvision.models.resnet18().cuda().eval()
        images = torch.randn(256, 3, 224, 224)
        with torch.no_grad(), torch.autocast("cuda"):
            expected = model(images.cuda()).float().cpu().repeat(16, 1)
        images = images.repeat(16, 1, 1, 1)
        types = set()

        def plain(chunk):
            logits = model(chunk)
            types.add(logits.dtype)
            return logits

        def inside(chunk):
            with torch.autocast("cuda"):
                return plain(chunk)

        decorated = torch.autocast("cuda", cache_enabled=True)(plain)
        for function in (inside, decorated, plain) * 3:
            types.clear()
            with self.subTest(function), torch.autocast("cuda", enabled=function is plain):
                out = pf.map(function, images, out=torch.empty(4096, 1000))
                errors = (out - expected).abs().amax(1) / expected.abs().max()
                self.assertEqual(int((~(errors < 1e-2)).sum()), 0)
                self.assertEqual(types, {torch.float16})


@needs_gpu
@needs("cupy")
class CuPyStreamsOnGpu(Case):
    def test_a_batch_outlasts_the_work_of_any_stream(self):
        import cupy

        signals, copies = noise(96, 256), []
        stall, side = cupy.RawKernel(STALL, "stall"), cupy.cuda.Stream(non_blocking=True)
        for batch in pf.batches(signals, plot, 4, labels=range(96), like="cupy"):
            with side:
                stall((1,), (1,), (np.int64(STALL_CYCLES),))
                copies.append([array.copy() for array in batch])
        side.synchronize()
        planes, labels = (cupy.concatenate(each).get() for each in zip(*copies, strict=True))
        self.assert_close(planes, distances(signals))
        self.assertEqual(labels.tolist(), list(range(96)))

    def test_the_capture_of_a_job_is_refused_and_the_pipeline_goes_on(self):
        import cupy

        signals = cupy.asarray(noise(3, 64))
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                self.assertRaisesRegex(RuntimeError, "cannot capture", plot, signals, pipeline=GPU)
            finally:
                stream.end_capture()
        self.assert_close(plot(signals, pipeline=GPU).get(), distances(noise(3, 64)))
