"""xarray in and out, and Dask arrays."""

import json

import numpy as np
import planeflow as pf
from common import Case, needs, noise, write_wav

SPECTROGRAM = pf.Spectrogram(n_fft=64, hop=32)
START = np.datetime64("2026-03-01T12:00:00", "ns")


def after_start(seconds):
    return START + np.rint(np.asarray(seconds) * 1e9).astype("timedelta64[ns]")


def recording(samples, rate=1000):
    import xarray

    times = after_start(np.arange(len(samples)) / rate)
    coords = {"time": times, "sensor": ["a", "b", "c"], "depth": ("sensor", [5, 10, 20])}
    return xarray.DataArray(samples, coords, ("time", "sensor"))


@needs("xarray", "dask")
class Xarray(Case):
    def test_a_radios_frequencies_are_absolute(self):
        meta = self.folder() / "a.sigmf-meta"
        stated = {"core:datatype": "cf32_le", "core:sample_rate": 8000}
        capture = {"core:sample_start": 0, "core:frequency": 1e8}
        meta.write_text(json.dumps({"global": stated, "captures": [capture]}))
        noise(128).tofile(meta.with_suffix(".sigmf-data"))
        [made] = pf.Spectrogram(8, hop=4)(pf.read(meta), like="xarray")
        self.assertEqual(sorted(made.frequency.values - 1e8), list(range(-4000, 4000, 1000)))

    def test_a_data_array_gives_its_rate_dates_and_labels_to_the_planes(self):
        samples = noise(4410, 3)
        planes = SPECTROGRAM(recording(samples, 44100), like="xarray")
        chain = SPECTROGRAM.with_sample_rate(44100)
        self.assertEqual(planes.dims, ("sensor", "frequency", "time"))
        np.testing.assert_array_equal(planes, chain(samples, axis=0))
        rows, columns = chain.axes(4410)
        np.testing.assert_array_equal(planes.frequency, rows.positions)
        np.testing.assert_array_equal(planes.time, after_start(columns.positions))
        self.assertEqual(planes.frequency.units, "Hz")
        self.assertEqual(planes.sel(sensor="b").depth, 10)
        self.assertEqual(pf.Chain.from_recipe(planes.recipe), chain)

    def test_without_like_a_data_array_gives_numpy(self):
        self.assertIsInstance(SPECTROGRAM(recording(noise(500, 3)), axis=0), np.ndarray)

    def test_windows_have_their_starts_also_after_resampling_and_at_events(self):
        array = recording(noise(2000, 3))
        chain = pf.Resample(500) | pf.Window("0.5s") | SPECTROGRAM
        planes = chain(array, like="xarray")
        self.assertEqual(planes.dims, ("sensor", "window", "frequency", "time"))
        np.testing.assert_array_equal(planes.window, after_start([0, 0.5, 1, 1.5]))
        self.assertEqual((planes.time.units, planes.frequency[-1]), ("s", 250))
        planes = chain(array, like="xarray", stack_channels=True, events=["0.2s", "1.2s"])
        self.assertEqual(planes.dims, ("window", "sensor", "frequency", "time"))
        np.testing.assert_array_equal(planes.window, after_start([0.2, 1.2]))

    def test_each_kind_of_result_has_a_name_for_each_axis(self):
        array = recording(noise(200, 3)).rename(time="t")
        complex_planes = pf.Spectrogram(n_fft=64, coefficients="complex")
        for chain, dtype, dims in (
            (pf.Lowpass(100), None, ("time",)),
            (pf.Gaf(), None, ("row_time", "time")),
            (complex_planes, None, ("frequency", "time")),
            (complex_planes, "float32", ("frequency", "time", "part")),
            (
                SPECTROGRAM | pf.Range(0, 1) | pf.Colormap("gray"),
                None,
                ("frequency", "time", "color"),
            ),
        ):
            self.assertEqual(chain(array, like="xarray", dtype=dtype).dims, ("sensor", *dims))
        plain = SPECTROGRAM(noise(2, 200), like="xarray")
        self.assertEqual((plain.dims[0], plain.time.units), ("dim_0", "samples"))

    def test_times_with_a_gap_or_of_another_rate_are_refused(self):
        array = recording(noise(500, 3))
        with self.assertRaisesRegex(ValueError, "even steps"):
            SPECTROGRAM(array.drop_isel(time=250), like="xarray")
        with self.assertRaisesRegex(ValueError, "2000 Hz.*1000 Hz"):
            SPECTROGRAM(array, like="xarray", sample_rate=2000)
        with self.assertRaisesRegex(ValueError, "rename"):
            SPECTROGRAM(array.rename(sensor="frequency"), like="xarray")

    def test_files_give_their_names_and_each_its_own_rate(self):
        folder = self.folder()
        for name, rate in (("a", 8000), ("b", 8000), ("c", 4000)):
            write_wav(folder / f"{name}.wav", noise(800, seed=ord(name)), rate)
        signals = pf.read(folder)
        each = SPECTROGRAM(signals, like="xarray")
        self.assertEqual([planes.frequency[-1] for planes in each], [4000, 4000, 2000])
        stack = SPECTROGRAM(signals[:2], like="xarray", stack=True)
        np.testing.assert_array_equal(stack.sel(signal="b"), each[1])
        windows = (pf.Window(400) | SPECTROGRAM)(signals[:2], like="xarray", stack=True)
        self.assertEqual(list(windows.signal), ["a", "a", "b", "b"])
        self.assertEqual(list(windows.window), [0, 0.05, 0, 0.05])

    def test_a_dask_array_is_read_only_when_its_planes_are_computed(self):
        import dask.array

        samples, blocks = noise(2000, 3), []
        lazy = dask.array.from_array(samples, (500, 1)).map_blocks(
            lambda block: blocks.append(block.shape) or block, meta=samples[:0]
        )
        for chain, keywords in (
            (SPECTROGRAM, {"dtype": "float16"}),
            (pf.Reference("median") | pf.Window(500) | SPECTROGRAM, {}),
            (pf.Window(500) | SPECTROGRAM, {"stack_channels": True, "events": [3, 700]}),
        ):
            blocks.clear()
            labelled = chain(recording(lazy), like="xarray", **keywords)
            bare = chain(lazy.rechunk((-1, 1)), axis=0, sample_rate=1000, **keywords)
            self.assertEqual(blocks, [])
            expected = chain(recording(samples), like="xarray", **keywords)
            self.assertEqual((bare.shape, bare.dtype), (expected.shape, expected.dtype))
            self.assertTrue(labelled.compute().identical(expected))
            np.testing.assert_array_equal(bare.compute(), expected)

    def test_importing_planeflow_imports_no_extra(self):
        program = """
            import sys, planeflow
            print({"xarray", "dask", "fsspec", "pyarrow"} & set(sys.modules))"""
        self.assertEqual(self.output_of(program), "set()")
