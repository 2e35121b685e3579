import traceback

import numpy as np
import planeflow as pf
from common import Case, needs, noise


class MapCases:
    """For each library and device. `xp` is the function's library, and `options` choose it."""

    def map(self, *arguments, **options):
        return pf.map(*arguments, **{"max_items": 7, **self.options, **options})

    def test_the_function_is_the_stage(self):
        signals, out = noise(50, 16), np.full((50, 9), np.nan, np.complex64)
        self.assertIs(self.map(lambda x: self.xp.fft.rfft(x), signals, out=out), out)
        self.assert_close(out, np.fft.rfft(signals))
        self.assertGreaterEqual(pf.last_report().chunks, 8)

    def test_several_arrays_of_any_stride(self):
        a, b = noise(3, 40).T, np.arange(40, dtype=">i4")
        outs = np.empty((40, 6), "f4")[:, ::2], np.empty(40, bool)
        self.map(lambda x, y: (x * y[:, None], y > 9), a, b, out=outs)
        self.assert_close(outs[0], a * b[:, None])
        np.testing.assert_array_equal(outs[1], b > 9)

    def test_a_halo_is_the_padding_of_numpy(self):
        signal = noise(30, 2)
        for edge, mode in {
            "zeros": "constant",
            "nearest": "edge",
            "reflect": "",
            "wrap": "",
        }.items():
            padded = np.pad(signal, [(2, 1), (0, 0)], mode or edge)
            out = np.empty_like(signal)
            self.map(lambda x: x[:-3] - 2 * x[3:], signal, out=out, halo=(2, 1), edge=edge)
            self.assert_close(out, padded[:-3] - 2 * padded[3:])

    def test_per_gives_an_item_for_each_group_and_out_decides_on_the_last_partial_one(self):
        for count in (2, 30, 31, 35):
            signal = noise(count, 2)
            whole = count // 3 * 3
            means, kept = np.empty((count // 3, 2), "f4"), np.empty_like(signal[::3])
            self.map(lambda x: x.reshape(-1, 3, 2).mean(1), signal, out=means, per=3)
            np.testing.assert_allclose(means, signal[:whole].reshape(-1, 3, 2).mean(1), atol=1e-6)
            self.map(lambda x: x[::3], signal, out=kept, per=3)
            np.testing.assert_array_equal(kept, signal[::3])
            self.map(lambda x: x[3::3], signal, out=means, per=3, halo=(0, 1))
            padded = np.pad(signal, [(0, 1), (0, 0)])
            np.testing.assert_array_equal(means, padded[3 : whole + 1 : 3])

    def test_each_out_may_have_a_per_of_its_own(self):
        signal = noise(25)
        outs = np.empty(25, "f4"), np.empty(13, "f4"), np.empty(8, "f4")
        self.map(lambda x: (x, x[::2], x[2::3]), signal, out=outs, per=(1, 2, 3))
        for out, expected in zip(outs, (signal, signal[::2], signal[2::3]), strict=True):
            np.testing.assert_array_equal(out, expected)

    def test_a_per_that_does_not_suit_is_refused(self):
        signal, out = noise(25), np.empty(3, "f4")
        for message, options in {
            "makes 8 or 9": {"per": 3},
            "from 1 up": {"per": 0},
            "one for each out": {"per": (10, 10)},
            "max_items is 7": {"per": 10},
            "reduction": {"per": 10, "reduce": "sum"},
        }.items():
            self.assertRaisesRegex(ValueError, message, self.map, abs, signal, out=out, **options)

    def test_reductions(self):
        data = noise(60, 3) + 2
        gram = self.map(
            lambda x: (x[:, :, None] * x[:, None]).sum(0), data, out=np.ones((3, 3)), reduce="sum"
        )
        self.assert_close(gram, data.T @ data)
        least = self.map(lambda x: x.min(), data, out=np.zeros((), "f4"), reduce="min")
        most = self.map(lambda x: x.max(), -np.arange(5, 60), out=np.zeros((), int), reduce="max")
        self.assertEqual((least, most), (data.min(), -5))
        data[20] = np.nan
        self.assertTrue(np.isnan(self.map(lambda x: x.max(), data, out=least, reduce="max")))

    def test_an_exception_comes_through_with_its_traceback(self):
        def broken(chunk):
            raise KeyError("mine")

        try:
            self.map(broken, noise(50), out=np.empty(50))
        except KeyError as error:
            self.assertEqual(traceback.extract_tb(error.__traceback__)[-1].name, "broken")
        else:
            self.fail("no exception")
        self.assert_close(self.map(abs, noise(50), out=np.empty(50)), abs(noise(50)))

    def test_a_result_that_does_not_fit_is_refused(self):
        for kind, function in (
            (ValueError, lambda x: x[:1]),
            (TypeError, lambda x: x * 1j),
            (TypeError, lambda x: None),
            (TypeError, lambda x: (x, x)),
        ):
            with self.assertRaises(kind):
                self.map(function, noise(50), out=np.empty(50))


class MapOfNumPy(MapCases, Case):
    xp, options = np, {"like": "numpy"}

    def test_wrong_calls_are_refused(self):
        signal, out = noise(8), np.empty(8, "f4")
        for kind, words, options in (
            (ValueError, "first axis", {"out": np.empty(9)}),
            (ValueError, "overlaps", {"out": signal}),
            (ValueError, "negative", {"halo": -1}),
            (ValueError, "reflect", {"edge": "mirror"}),
            (ValueError, "sum", {"reduce": "mean"}),
            (ValueError, "cupy", {"like": "jax"}),
            (TypeError, "int64", {"reduce": "sum", "out": np.empty((), "i1")}),
            (TypeError, "object", {"out": np.empty(8, object)}),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                self.map(abs, signal, **{"out": out, **options})
        with self.assertRaisesRegex(ValueError, "read-only"):
            self.map(lambda x: np.negative(x, out=x), signal, out=out)
        with self.assertRaisesRegex(ValueError, "its own pipeline"):
            self.map(pf.Gaf(2), noise(8, 4), out=np.empty((8, 2, 2)))

    def test_no_items_are_no_work(self):
        self.assertEqual(self.map(np.sum, noise(0), out=np.ones(()), reduce="sum"), 0)
        self.assertEqual(self.map(abs, noise(0, 3), out=np.ones((0, 3))).shape, (0, 3))

    def test_ctrl_c_ends_it(self):
        program = """
            import os, signal, time
            import numpy as np, planeflow as pf
            signal.signal(signal.SIGINT, signal.default_int_handler)
            def slow(x):
                if x[0] == 0:
                    os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.01)
                return x
            try:
                pf.map(slow, np.arange(1e6), out=np.empty(10**6), like="numpy", max_items=1)
            except KeyboardInterrupt:
                print("ended")
        """
        self.assertEqual(self.output_of(program), "ended")


@needs("torch")
class MapOfTorch(MapCases, Case):
    options = {"like": "torch", "device": "cpu"}

    def setUp(self):
        import torch

        self.xp = torch

    def test_a_float_keeps_its_digits(self):
        self.assertEqual(self.map(lambda x: 0.1, noise(3), out=np.empty(()), reduce="sum"), 0.1)

    def test_a_model_is_a_function(self):
        model, data = self.xp.nn.Linear(4, 2), self.xp.from_numpy(noise(30, 4))
        out = pf.map(model, data, out=self.xp.empty(30, 2), device="cpu")
        self.assert_close(out, model(data).detach())

    def test_the_function_has_the_callers_autocast(self):
        torch, seen = self.xp, set()

        def product(chunk):
            seen.add((chunk @ chunk.T).dtype)
            return chunk

        with torch.autocast("cpu", torch.bfloat16):
            self.map(product, noise(30, 4), out=np.empty((30, 4)))
        self.assertEqual(seen, {torch.bfloat16})
        seen.clear()
        self.map(product, noise(30, 4), out=np.empty((30, 4)))
        self.assertEqual(seen, {torch.float32})
