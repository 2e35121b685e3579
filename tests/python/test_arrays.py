import array

import numpy as np
import planeflow as pf
from common import Case, distances, needs, noise

plot = pf.Recurrence()


class Arrays(Case):
    def test_any_real_type_stands_for_its_value(self):
        values = np.random.default_rng(0).integers(-100, 100, (3, 9))
        for code in "?bBhHiIlLefdg":
            for order in "<>":
                with self.subTest(order + code):
                    signals = (abs(values) if code.isupper() else values).astype(order + code)
                    self.assert_close(plot(signals), distances(signals))

    def test_packed_float32_gives_what_other_arrays_give_call_after_call(self):
        chains = [plot, pf.Window(8, 3) | plot, pf.FixLength(12) | plot]
        chains.append((pf.Resample(50) | plot).with_sample_rate(100))
        for chain in chains:
            for seed, shape in enumerate([(2, 20), (2, 20), (40,), (20, 9), (3, 200), (3, 200)]):
                with self.subTest(chain=chain, seed=seed):
                    signals = noise(*shape, seed=seed)
                    signals.flags.writeable = False
                    planes = chain(signals)
                    self.assertTrue(planes.flags.writeable)
                    self.assert_close(planes, chain(signals.astype(">f4")))

    def test_a_repeated_call_warns_and_refuses_again(self):
        crowded = pf.Spectrogram(16, mels=40, sample_rate=8000)
        for _ in range(2):
            with self.assertWarnsRegex(pf.PlaneWarning, "n_fft") as caught:
                crowded(noise(64))
            self.assertEqual(caught.filename, __file__)
        windows = pf.Window(8) | plot
        windows(noise(8))
        for _ in range(2):
            self.assertRaisesRegex(ValueError, "long enough", windows, noise(7))

    def test_wide_integers_keep_their_digits_for_standardize(self):
        small = np.array([1, 5, 2, 9])
        chain = pf.Standardize() | plot
        self.assert_close(chain(small + 2**30), chain(small))

    def test_any_strides_and_leading_axes(self):
        random = np.random.default_rng(1)
        for _ in range(200):
            shape = random.integers(1, 7, random.integers(1, 5))
            signals = noise(*shape).astype(random.choice(["f4", "f8", ">f4"]))
            signals = signals.transpose(random.permutation(len(shape)))
            signals = signals[tuple(slice(None, None, random.choice([1, 2, -1])) for _ in shape)]
            self.assert_close(plot(signals), distances(signals))

    def test_odd_memory(self):
        signal = noise(9)
        unaligned = np.frombuffer(b"x" + signal.tobytes(), np.float32, offset=1)
        field = np.rec.fromarrays([np.zeros(9, "i1"), signal])["f1"]
        for given in (unaligned, field, array.array("f", signal), signal.tolist(), list(signal)):
            self.assert_close(plot(given), distances(signal))
        self.assert_close(plot(np.broadcast_to(signal, (2, 9))), distances([signal] * 2))
        self.assertEqual(plot(noise(2, 0, 5)).shape, (2, 0, 5, 5))
        self.assertEqual(plot([]), [])

    def test_a_long_strided_signal_is_read_in_parts(self):
        signal = noise(200_000)[::-2]
        chain = pf.Spectrogram(64)
        small = pf.Pipeline(pf.Config(chunk_size="8 KiB"))
        self.assert_close(chain(signal, pipeline=small), chain(signal.copy()))

    def test_a_list_gives_a_list_or_a_stack(self):
        signals = [noise(5), noise(2, 9).astype(float), noise(14)[::2]]
        for plane, signal in zip(plot(signals), signals, strict=True):
            self.assert_close(plane, distances(signal))
        fixed = pf.FixLength(6) | plot
        expected = distances([np.append(signals[0], 0), signals[2][:6]])
        self.assert_close(fixed(signals[::2], stack=True), expected)
        self.assert_close(fixed(signals[::2], out=np.empty((2, 6, 6), "f")), expected)
        with self.assertRaisesRegex(ValueError, r"\(5, 5\) and of \(7, 7\)"):
            plot(signals[::2], stack=True)
        with self.assertRaisesRegex(pf.SignalError, "signal 1"):
            plot([noise(3), noise(0)])

    def test_windows_are_an_axis(self):
        chain = pf.Window(4, 2) | plot
        signals = noise(3, 9)
        windows = np.lib.stride_tricks.sliding_window_view(signals, 4, axis=-1)[:, ::2]
        self.assert_close(chain(signals), distances(windows))
        self.assertEqual(chain(noise(4)).shape, (1, 4, 4))
        ragged = [signals[0], noise(3), signals[1, :6]]
        with self.assertWarnsRegex(pf.PlaneWarning, "signal 1"):
            self.assertEqual([len(planes) for planes in chain(ragged)], [3, 0, 2])
            self.assert_close(chain(ragged, stack=True), distances([*windows[0], *windows[1, :2]]))

    def test_a_call_owes_nothing_to_the_one_before(self):
        chain = pf.Resample(8) | pf.FixLength(6) | pf.Standardize() | plot
        for rate, shape in [(8, (6,)), (8, (2, 6)), (8, (9,)), (4, (6,)), (8, (6,)), (8, (3,))]:
            signals = noise(*shape)
            alone = pf.Chain.from_recipe(chain.recipe())([signals, noise(7)], sample_rate=rate)[0]
            self.assert_close(chain(signals, sample_rate=rate), alone)

    def test_memory_maps_in_and_out(self):
        folder = self.folder()
        np.save(folder / "in.npy", np.asfortranarray(noise(5, 8)))
        out = np.lib.format.open_memmap(folder / "out.npy", "w+", np.float32, (5, 8, 8))
        self.assertIs(plot(np.load(folder / "in.npy", mmap_mode="r"), out=out), out)
        out.flush()
        self.assert_close(np.load(folder / "out.npy"), distances(noise(5, 8)))

    def test_out_may_have_gaps_and_any_plane_type(self):
        signals = noise(3, 6)
        whole = np.full((3, 2, 6, 6), 7, np.float32)
        plot(signals, out=whole[:, 1])
        self.assert_close(whole, np.stack([np.full((3, 6, 6), 7), distances(signals)], 1))
        self.assert_close(plot(signals, out=np.empty((3, 6, 6), ">f4")), distances(signals))
        self.assert_close(plot(signals, out=np.empty((3, 6, 6), "f2")), distances(signals), 1e-3)
        levels = plot(signals, dtype=np.uint8)
        self.assertEqual((levels.dtype, levels.min(), levels.max()), (np.uint8, 0, 255))

    def test_complex_samples_give_all_bins_in_every_layout(self):
        chain = pf.Spectrogram(8, hop=8, framing="uncentered", window_kind="rectangular", power=1)
        signals = (noise(3, 32) + 1j * noise(3, 32)[::-1]).astype(np.complex64)
        spectra = np.fft.fftshift(np.fft.fft(signals.reshape(3, 4, 8)), axes=2)
        expected = np.abs(spectra).transpose(0, 2, 1)
        self.assertEqual((chain.shape(32), chain.shape(32, is_complex=True)), ((5, 4), (8, 4)))
        for kind in ("c8", ">c8", "c16", ">c16", np.clongdouble):
            for order in "CF":
                self.assert_close(chain(np.asarray(signals, kind, order=order)), expected)
        windows = pf.Window(16) | chain
        self.assert_close(windows(signals)[:, 1], expected[..., 2:])
        self.assert_close(next(iter(pf.batches(signals, chain, 3))).planes, expected)

    def test_what_cannot_be_right_is_refused(self):
        signal, out = noise(4), np.zeros((4, 4), np.float32)
        for kind, words, given, options in (
            (ValueError, "takes no complex", signal * 1j, {}),
            (TypeError, "all real, or all complex", [signal, signal * 1j], {}),
            (TypeError, "must be numbers", ["a", "b"], {}),
            (TypeError, "must be numbers", None, {}),
            (TypeError, "pf.read", "clip.wav", {}),
            (TypeError, "int16", signal, {"pcm": True}),
            (TypeError, "float64", signal, {"dtype": float}),
            (TypeError, "float64", signal, {"out": out.astype(float)}),
            (TypeError, "list", signal, {"out": out.tolist()}),
            (TypeError, "do not apply", signal, {"out": out, "dtype": "uint8"}),
            (ValueError, "single number", 3.0, {}),
            (ValueError, "masked", np.ma.masked_less(signal, 0), {}),
            (ValueError, r"\(4, 4\)", signal, {"out": out.reshape(2, 8)}),
            (ValueError, "read-only", signal, {"out": np.broadcast_to(signal, (4, 4))}),
            (ValueError, "overlaps", out[:, 0], {"out": out}),
            (ValueError, "like=", signal, {"device": "cuda"}),
            (ValueError, "cuda:N", signal, {"device": "mps"}),
            (ValueError, "allowed", signal, {"like": "tensorflow"}),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                plot(given, **options)


@needs("torch")
class Tensors(Case):
    def test_a_tensor_gives_a_tensor(self):
        import torch

        signals = torch.from_numpy(noise(8, 3)).T
        for given in (
            signals,
            signals.bfloat16(),
            (signals * 99).int(),
            (signals * 1j).conj().imag,
        ):
            planes = plot(given)
            self.assertEqual(planes.dtype, torch.float32)
            self.assert_close(planes, distances(given.float().resolve_neg()))
        self.assertIsInstance(plot([signals[0], signals[1, :3]])[1], torch.Tensor)
        self.assertEqual(plot(signals, dtype=torch.float16).dtype, torch.float16)

    def test_like_and_out_choose_the_library(self):
        import torch

        self.assertIsInstance(plot(noise(4), like="torch"), torch.Tensor)
        self.assertIsInstance(plot(noise(4), like=torch.nn.Linear(1, 1).weight), torch.Tensor)
        self.assertIsInstance(plot(torch.ones(4), like="numpy"), np.ndarray)
        for out in (torch.empty(4, 4), torch.empty(4, 8)[:, ::2]):
            self.assertIs(plot(noise(4), out=out), out)
            self.assert_close(out, distances(noise(4)))
        with self.assertRaises(TypeError):
            plot(noise(4), out=torch.empty(4, 4, dtype=torch.float64))
        with self.assertRaisesRegex(ValueError, "one library"):
            plot([noise(4), torch.ones(4)])

    def test_a_gradient_is_refused(self):
        import torch

        with self.assertRaisesRegex(ValueError, "requires a gradient"):
            plot(torch.ones(4, requires_grad=True))
        with self.assertRaisesRegex(ValueError, "requires a gradient"):
            plot(noise(4), out=torch.ones(4, 4, requires_grad=True))
        with self.assertRaisesRegex(ValueError, "gradient"):
            torch.func.jvp(plot, (torch.ones(4),), (torch.ones(4),))

    def test_autograd_sees_that_out_has_changed(self):
        import torch

        out = torch.ones(4, 4)
        for write in (
            lambda: plot(noise(4), out=out),
            lambda: pf.map(abs, noise(4, 4), out=out, like="numpy"),
        ):
            loss = (torch.ones(4, requires_grad=True) * out).sum()
            write()
            self.assertRaisesRegex(RuntimeError, "inplace", loss.backward)
        with torch.inference_mode():
            self.assert_close(plot(noise(4), out=torch.ones(4, 4)), distances(noise(4)))

    def test_a_trace_is_refused(self):
        import torch
        from torch.fx.experimental.proxy_tensor import make_fx

        for function in (lambda x: plot(x), lambda x: pf.map(abs, x, out=x * 0, device="cpu")):
            with self.assertRaisesRegex(RuntimeError, "cannot be traced"):
                torch.jit.trace(function, torch.ones(4))
            with self.assertRaisesRegex(RuntimeError, "cannot be traced"):
                make_fx(function)(torch.ones(4))


@needs("jax")
class JaxArrays(Case):
    def test_a_jax_array_gives_one(self):
        import jax

        signals = jax.device_put(noise(2, 300), jax.devices("cpu")[0])
        first, second = plot(signals), plot(signals.astype("bfloat16"))
        self.assertIsInstance(first, jax.Array)
        self.assert_close(first, distances(signals))
        self.assert_close(second, distances(signals.astype("bfloat16")))
        with self.assertRaisesRegex(TypeError, "never change"):
            plot(signals, out=first)
        with self.assertRaisesRegex(TypeError, "jax.jit"):
            jax.jit(plot)(signals)
