"""Chains as modules of PyTorch, on the CPU. test_gpu_torch.py runs the same cases on a GPU."""

import copy
import importlib
import io
import pickle
import random
import warnings

import numpy as np
import planeflow as pf
from common import Case, needs, noise

HOST = pf.Pipeline(pf.Config(backend="host"))
log_mel = pf.Spectrogram(400, hop=160, mels=40) | pf.Decibels()
#: Each way in which a shape follows the length.
CHAINS = [
    log_mel,
    pf.Spectrogram(64, hop=24, framing="uncentered", coefficients="complex"),
    pf.Spectrogram.preset("kaldi"),
    pf.Spectrogram.preset("whisper"),
    pf.Resample(22050) | pf.Spectrogram(256, hop=100) | pf.Average(300),
    pf.Resample(44100),
    pf.Window(1000, 300) | pf.Standardize() | pf.Gaf(8),
    pf.Window(3000, pad_last=True) | pf.Spectrogram(64),
    pf.Highpass(300),
    pf.Cwt([500, 1000]) | pf.Resize(4, 8) | pf.Colormap("viridis"),
    pf.Welch(128),
    pf.Recurrence(dimension=3, delay=2),
]


class ModuleCases:
    device = "cpu"
    #: Inductor needs a C++ compiler and half a minute for the CPU.
    backend = "aot_eager"

    def setUp(self):
        self.torch = importlib.import_module("torch")
        self.torch.compiler.reset()
        self.front = log_mel.torch(sample_rate=16000)

    def tensor(self, *shape, seed=0):
        return self.torch.from_numpy(noise(*shape, seed=seed)).to(self.device)

    def compiled(self, function, **options):
        return self.torch.compile(function, backend=self.backend, **options)

    def assert_planes(self, planes, signals, chain=log_mel, **options):
        self.assertEqual(planes.device, signals.device)
        options = {"sample_rate": 16000, "pipeline": HOST} | options
        self.assert_close(planes.cpu(), chain(signals.detach().cpu().numpy(), **options), 1e-3)

    def test_it_is_a_layer_of_a_model_that_learns(self):
        model = self.torch.nn.Sequential(self.front, self.torch.nn.Conv1d(40, 2, 3))
        model.to(self.device)(self.tensor(3, 4000)).sum().backward()
        self.assertEqual(list(model.state_dict()), ["1.weight", "1.bias"])
        self.assertGreater(model[1].weight.grad.abs().min(), 0)
        self.assert_planes(self.front(self.tensor(3, 4000)), self.tensor(3, 4000))
        self.assertIn("Spectrogram(n_fft=400", repr(model))

    def test_one_compilation_serves_every_length(self):
        torch = self.torch
        for function in (self.front, lambda x: log_mel(x, sample_rate=16000)):
            flat = self.compiled(
                lambda x, f=function: (f(x) + 1).flatten(1), fullgraph=True, dynamic=True
            )
            flat(self.tensor(3, 4000))
            with torch._dynamo.config.patch(error_on_recompile=True):
                for count, length in ((2, 4159), (5, 4160), (4, 70_001)):
                    signals = self.tensor(count, length)
                    self.assert_planes(flat(signals).view(count, 40, -1) - 1, signals)
            torch.compiler.reset()

    def test_compiled_code_follows_the_chain_that_it_is_given(self):
        call = self.compiled(lambda chain, x: chain(x, sample_rate=16000), fullgraph=True)
        for chain in (log_mel, pf.Spectrogram(400, hop=160, mels=40, fmax=4000) | pf.Decibels()):
            self.assert_planes(call(chain, self.tensor(2, 900)), self.tensor(2, 900), chain)

    def test_what_the_operator_lacks_breaks_the_graph_and_is_right(self):
        signals, chain = self.tensor(2, 900), log_mel.with_sample_rate(16000)
        for function in (
            lambda x: chain(list(x), stack=True),
            lambda x: chain(x, out=x.new_empty(2, 40, 6)),
            lambda x: chain(x, like=x),
            lambda x: (pf.Spectrogram(400, hop=160, mels=40) | pf.Decibels())(x, sample_rate=16000),
        ):
            self.assert_planes(self.compiled(function)(signals), signals)

    def test_an_exported_program_takes_any_length_after_it_is_loaded(self):
        torch, file = self.torch, io.BytesIO()
        sizes = [{0: torch.export.Dim("count"), 1: torch.export.Dim.DYNAMIC}]
        for strict in (False, True):
            program = torch.export.export(
                self.front, (self.tensor(3, 4000),), dynamic_shapes=sizes, strict=strict
            )
            self.assert_planes(program.module()(self.tensor(2, 999)), self.tensor(2, 999))
        torch.export.save(program, file)
        loaded = torch.export.load(io.BytesIO(file.getvalue())).module()
        self.assert_planes(loaded(self.tensor(5, 7001)), self.tensor(5, 7001))

    def test_a_copy_gives_the_same_planes(self):
        chain = pf.Resample(8000) | pf.Spectrogram.preset("torchaudio")
        front = chain.torch(sample_rate=16000)
        signals = (self.tensor(2, 3000) * 9999).short()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            traced = self.torch.jit.trace(front, signals[:1] * 0)
        for other in (pickle.loads(pickle.dumps(front)), copy.deepcopy(front), traced):
            self.assert_planes(other(signals), signals, chain)

    def test_bfloat16_is_float32_rounded(self):
        torch, signals = self.torch, self.tensor(2, 900)
        front = log_mel.torch(sample_rate=16000, dtype=torch.bfloat16)
        expected = self.front(signals).bfloat16()
        for planes in (
            front(signals),
            self.compiled(front, fullgraph=True)(signals),
            front.chain(signals, dtype="bfloat16"),
            front.chain(signals, out=torch.zeros_like(expected)),
            torch.stack(front.chain(list(signals), dtype=torch.bfloat16)),
        ):
            torch.testing.assert_close(planes, expected, rtol=0, atol=0)
        self.assertRaisesRegex(TypeError, 'like="torch"', front.chain, noise(900), dtype="bfloat16")

    def test_a_gradient_is_refused_unless_none_is_recorded(self):
        signals = self.tensor(2, 900).requires_grad_()
        exported = self.torch.export.export(self.front, (signals.detach(),)).module()
        for function in (self.front, self.front.chain, self.compiled(self.front), exported):
            self.assertRaisesRegex(ValueError, "requires a gradient", function, signals)
            with self.torch.no_grad():
                self.assert_planes(function(signals), signals)

    def test_the_operator_describes_its_results_rightly(self):
        torch = self.torch
        self.front(self.tensor(900))
        stereo, windows = self.tensor(2, 900), pf.Window(300) | pf.Spectrogram(64)
        for chain, signals, dtype, axis, stacks in (
            (log_mel, stereo.T, torch.float16, 0, False),
            (log_mel, stereo[:0], torch.uint8, None, False),
            (windows, stereo[None], None, None, True),
            (windows, stereo[0], None, None, True),
            (windows, torch.complex(stereo, stereo), None, None, False),
            (CHAINS[1], stereo, None, None, False),
            (CHAINS[1], stereo, torch.bfloat16, None, False),
        ):
            with self.subTest(chain=chain, dtype=dtype):
                arguments = (signals, chain.recipe(), 16000.0, dtype, axis, stacks, None)
                torch.library.opcheck(torch.ops.planeflow.planes.default, arguments)

    def test_what_cannot_work_is_named(self):
        self.assertRaisesRegex(ValueError, "sample_rate=", log_mel.torch)
        self.assertRaisesRegex(TypeError, "float64", pf.Gaf().torch, dtype=self.torch.float64)
        self.assertRaisesRegex(TypeError, "one tensor", self.front, [self.tensor(900)])
        self.assertRaisesRegex(ValueError, "axis=0", self.front, self.tensor(900, 2))


@needs("torch")
class TorchModules(ModuleCases, Case):
    def test_symbolic_shapes_are_those_of_a_call(self):
        from torch._subclasses import FakeTensorMode
        from torch.fx.experimental.symbolic_shapes import ShapeEnv

        choose = random.Random(1).randrange
        for chain in (each.with_sample_rate(16000) for each in CHAINS):
            with self.subTest(chain):
                mode = FakeTensorMode(shape_env=ShapeEnv())
                signals = mode.from_tensor(self.torch.empty(5000))
                with mode:
                    shape = chain.torch()(signals).shape
                symbol = signals.shape[0].node.expr
                self.assertTrue(symbol.is_Symbol)
                for length in (1000, 3000, 3001, *(choose(1000, 480_000) for _ in range(30))):
                    count = (chain.count(length),) * any(
                        isinstance(link, pf.Window) for link in chain.links
                    )
                    sizes = [
                        size if isinstance(size, int) else size.node.expr.subs(symbol, length)
                        for size in shape
                    ]
                    self.assertEqual(tuple(sizes), count + chain.shape(length))

    def test_rows_that_follow_no_formula_are_compiled_for_each_length(self):
        chain = pf.Cwt()
        front = self.compiled(chain.torch(), fullgraph=True, dynamic=True)
        for length in (200, 900):
            self.assert_planes(front(self.tensor(length)), self.tensor(length), chain)

    def test_another_process_loads_a_pickle_and_an_exported_program(self):
        folder = self.folder()
        self.torch.save(self.front, folder / "front.pt")
        program = self.torch.export.export(self.front, (self.tensor(900),))
        self.torch.export.save(program, folder / "front.pt2")
        np.save(folder / "planes.npy", self.front(self.torch.ones(900)))
        program = f"""
            import sys, numpy, planeflow
            assert "torch" not in sys.modules
            import torch
            first = torch.load("{folder}/front.pt", weights_only=False)
            second = torch.export.load("{folder}/front.pt2").module()
            expected = numpy.load("{folder}/planes.npy")
            print([numpy.array_equal(each(torch.ones(900)), expected) for each in (first, second)])
        """
        self.assertEqual(self.output_of(program), "[True, True]")
