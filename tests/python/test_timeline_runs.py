"""A timeline from the command and from pf.run: its outputs, shards, ranks and resumed runs."""

import json
import multiprocessing
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import planeflow as pf
from common import needs, noise
from stores import StoreCase, contents, killed_at, mpirun, needs_faults, needs_mpi, opened
from timelines import FORMAT, MIDNIGHT, write_archive, write_audio

INPUTS = f"in --time-from-name {FORMAT}"
WORDS = f"welch {INPUTS} --segment 1s --average 10s --db"
CHAIN = pf.Welch("1s", average="10s") | pf.Decibels()


class ArchiveCase(StoreCase):  # CTest passes over it, as it has no tests.
    """The folder `in` gives two channels of 17 columns."""

    def setUp(self):
        super().setUp()
        write_archive(Path("in"), channels=2)

    def in_memory(self, chain=CHAIN, **options):
        return chain(pf.read("in", time_from_name=FORMAT), stack=True, **options)

    def assert_as_one_run(self, store):
        shutil.rmtree("single.zarr", ignore_errors=True)
        self.call(f"{WORDS} -o single.zarr")
        self.assertEqual(contents(store), contents("single.zarr"))


@needs("xarray", "zarr", "h5py", "matplotlib")
class TimelineOutputs(ArchiveCase):
    def test_xarray_gets_dates_and_effort(self):
        said = self.call(f"{WORDS} -o out.zarr").stderr
        self.assertIn("from 2021-06-10 00:00:07 to 2021-06-10 00:02:46 UTC, with 4 gaps", said)
        data, expected = opened("out.zarr"), self.in_memory(like="xarray")
        self.assertEqual(data.planes.dims, ("plane", "frequency", "time"))
        self.assertEqual(data.time[0], np.datetime64(MIDNIGHT))
        for name in ("time", "effort", "frequency"):
            np.testing.assert_array_equal(data.planes[name], expected[name])
        np.testing.assert_array_equal(data.planes, expected)
        self.assertEqual(data.effort.values[5:10].tolist(), [10, 7.7, 10, 2, 0])

    def test_every_kind_of_output_has_the_same_planes(self):
        import h5py

        frames = f"spectrogram {INPUTS} --n-fft 64 --hop 50"
        spectrogram = pf.Spectrogram(64, hop=50)
        painted = CHAIN | pf.Range(-80, -30) | pf.Colormap("viridis")
        for words, expected in {
            WORDS: self.in_memory(),
            f"{WORDS} --stack-channels --dtype float16": self.in_memory(dtype="float16")[None],
            f"{WORDS} --range=-80:-30 --colormap viridis --dtype uint8": self.in_memory(
                painted, dtype="uint8"
            ),
            frames: self.in_memory(spectrogram),
            f"{frames} --coefficients complex --dtype complex64": self.in_memory(
                pf.Spectrogram(64, hop=50, coefficients="complex")
            ),
            f"filter {INPUTS} --highpass 20": self.in_memory(pf.Highpass(20)),
        }.items():
            with self.subTest(words):
                shutil.rmtree("out.zarr", ignore_errors=True)
                for output in ("out.zarr", "out.npy", "out.h5", "out/"):
                    self.call(f"{words} -o {output} --force")
                each = np.stack([np.load(path) for path in sorted(Path("out").glob("*.npy"))])
                shutil.rmtree("out")
                with h5py.File("out.h5") as file:
                    made = [opened("out.zarr").planes, np.load("out.npy"), file["planes"][:], each]
                    np.testing.assert_array_equal(file["axes/effort"], opened("out.zarr").effort)
                for planes in made:
                    self.assertEqual((planes.dtype, planes.shape), (expected.dtype, expected.shape))
                    np.testing.assert_allclose(planes, expected, 1e-5, 1e-6)
        self.assertEqual(list(Path().glob("*.partial")), [])

    def test_a_chunk_has_some_rows_of_a_tall_plane(self):
        write_archive(Path("tall"), files=[(0, 1.5), (3, 1)], rate=1_100_000)
        self.call(f"welch tall --time-from-name {FORMAT} --segment 1s --average 1s -o out.zarr")
        planes = opened("out.zarr").planes
        self.assertEqual(planes.encoding["chunks"], (1, 275_001, 1))
        expected = pf.Welch("1s", average="1s")(pf.read("tall", time_from_name=FORMAT))
        np.testing.assert_array_equal(planes, expected)

    def test_the_axes_count_from_the_first_sample(self):
        self.call(f"{WORDS} -o out.npy --axes axes.json")
        [axes] = json.loads(Path("axes.json").read_text())["axes"]
        self.assertEqual(axes["start_time"], "2021-06-10T00:00:07.000000")
        self.assertEqual([axes["columns"][key] for key in ("first", "step", "count")], [-7, 10, 17])
        self.assertEqual(axes["effort"][:2], [3, 10])

    def test_the_preview_shows_gaps_in_grey(self):
        from matplotlib.image import imread

        for words in ("-o a.zarr", "-o a.npy", "--range=-80:-30 --dtype uint8 -o b.zarr"):
            self.call(f"{WORDS} {words} --preview sheet.png --force")
            row = np.round(255 * imread("sheet.png")[150, 60:-76, :3])
            middles = ((np.arange(17) + 0.5) * len(row) / 17).astype(int)
            is_grey = (row[middles] == 200).all(1)
            np.testing.assert_array_equal(is_grey, np.isnan(self.in_memory()[0, 0]))

    def test_inspect_lists_the_gaps(self):
        said = self.call(f"inspect {INPUTS}").stdout
        self.assertIn("gap: 1.5 s from 2021-06-10 00:01:03.5, between in/unit7_", said)
        self.assertIn("a timeline of 2 channels from", said)
        write_archive(Path("in/again"), files=[(9, 5)], channels=2)
        self.assertIn("overlap by 5 s", self.call(f"inspect {INPUTS}", 1).stdout)
        self.refused(f"{WORDS} -o out.zarr", "overlap by 5 s", "--include")

    def test_a_store_may_pass_2_to_the_32_samples(self):
        for name in ("20210101_000000", "20210131_235957"):
            write_audio(Path(f"month/{name}.wav"), (noise(1, 96_000) * 9000).astype("<i2"), 96_000)
        self.call(f"welch month --time-from-name {FORMAT} --segment 32 --average 6h -o out.zarr")
        data = opened("out.zarr")
        self.assertEqual((data.sizes["time"], data.dropna("time").sizes["time"]), (124, 2))
        self.assertGreater(data.length, 2**37)
        self.assertEqual(data.time[-1], np.datetime64("2021-01-31T18:00"))
        np.testing.assert_array_equal(data.planes[..., 0], data.planes[..., -1])


class TimelineShares(ArchiveCase):
    @needs_faults
    def test_shards_in_any_order_with_kills_give_the_store_of_one_run(self):
        chance, waiting, kills = random.Random(0), [0, 1, 2, 3], 0
        while waiting:
            shard = chance.choice(waiting)
            words = f"{WORDS} -o out.zarr --shard {shard}/4"
            done = self.call(words, None, env=killed_at(2 + 2 * kills))
            self.assertIn(done.returncode, (0, -9), done.stderr)
            if done.returncode == 0:
                waiting.remove(shard)
            else:
                kills += 1
        self.assertGreater(kills, 5)
        self.assert_as_one_run("out.zarr")

    def test_inspect_names_the_columns_and_shards_that_are_missing(self):
        said = self.call(f"{WORDS} -o out.zarr --shard 1/3").stderr
        self.assertIn("this shard has 6 columns", said)
        self.call(f"{WORDS} -o out.zarr --shard 99/100")
        said = self.call("inspect out.zarr", 1).stdout
        self.assertIn("with the columns 0-5,12-16", said)
        self.assertIn("shards of 3: 0,2", said)
        self.refused(
            f"{WORDS} --time-zone +01:00 -o out.zarr --resume", "another job", "--time-zone"
        )
        self.assertIn("6 columns resumed", self.call(f"{WORDS} -o out.zarr --resume").stderr)
        self.assert_as_one_run("out.zarr")

    @needs_faults
    def test_an_array_keeps_its_columns_through_a_kill(self):
        self.call(f"{WORDS} -o out.npy", -9, env=killed_at(25))
        self.refused(f"{WORDS} -o out.npy", "--resume")
        self.refused(f"{WORDS} --gain 3 -o out.npy --resume", "--gain was not given")
        self.assertRegex(
            self.call(f"{WORDS} -o out.npy --resume").stderr, r" s, .* columns resumed"
        )
        np.testing.assert_array_equal(np.load("out.npy"), self.in_memory())
        self.assertIn("all made already", self.call(f"{WORDS} -o out.npy --resume").stderr)

    def test_only_the_columns_of_a_mended_file_are_made_again(self):
        path = Path("in/unit7_20210610_000052.wav")
        self.call(f"{WORDS} -o out.zarr")
        write_audio(path, (noise(2, 8000) * 9000).astype("<i2"))
        self.refused(f"{WORDS} -o out.zarr --resume", path.name, "has changed")
        said = self.call(f"{WORDS} -o out.zarr --resume --force").stderr
        self.assertIn("15 columns resumed", said)
        self.assert_as_one_run("out.zarr")

    def test_a_bad_sample_keeps_the_columns_before_it(self):
        Path("rows").mkdir()
        samples = noise(2, 400_000)
        np.save("rows/20210610_000000.npy", samples[0])
        np.save("rows/20210610_000640.npy", np.r_[samples[1, :-1], np.inf].astype(np.float32))
        words = (
            f"welch rows --time-from-name {FORMAT} --sample-rate 1000 --segment 1s --average 10s"
        )
        words += " --backend host --host-threads 1 --chunk-size 64KiB -o out.npy"
        self.assertRegex(self.call(words, 1).stderr, "000640.npy.*infinite.*kept")
        np.save("rows/20210610_000640.npy", samples[1])
        self.assertIn("39 columns resumed", self.call(f"{words} --resume").stderr)
        expected = pf.Welch("1s", average="10s")(samples.ravel(), sample_rate=1000)
        self.assert_close(np.load("out.npy")[0], expected)

    @needs_mpi
    def test_ranks_share_one_plane(self):
        for output in ("out.zarr", "out.npy"):
            self.assertIn("2 more ranks", self.call(f"{WORDS} -o {output}", 0, mpirun(3)).stderr)
        self.assert_as_one_run("out.zarr")
        np.testing.assert_array_equal(np.load("out.npy"), self.in_memory())

    def test_an_executor_gives_the_store_of_one_run(self):
        signals = pf.read("in", time_from_name=FORMAT)
        first = pf.run(CHAIN, signals, "out.zarr", shard=(0, 4))
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            rest = pf.run(CHAIN, signals, "out.zarr", executor=pool, shards=4, resume=True)
        self.assertEqual((first.made, rest.resumed, rest.made, rest.planes), (5, 5, 12, 2))
        self.assertIn("by 3 of 4 shards; 5 columns resumed", repr(rest))
        self.assert_as_one_run("out.zarr")
