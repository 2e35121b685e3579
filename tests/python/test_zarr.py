"""OUT.zarr from the command, as xarray reads it, and its shards."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import planeflow as pf
from common import COMMAND, needs, noise, write_wav
from stores import (
    CHAIN,
    WORDS,
    StoreCase,
    contents,
    killed_at,
    mpirun,
    needs_faults,
    needs_mpi,
    opened,
)


@needs("xarray", "zarr")
class ZarrLayout(StoreCase):
    def same_as_npy(self, words):
        shutil.rmtree("out.zarr", ignore_errors=True)
        self.call(f"{words} -o out.zarr")
        self.call(f"{words} -o out.npy --force")
        data, expected = opened("out.zarr"), np.load("out.npy")
        self.assertEqual(data.planes.dtype, expected.dtype)
        np.testing.assert_array_equal(data.planes.values, expected)
        return data

    def test_xarray_gets_axes_units_sources_and_the_recipe(self):
        data = self.same_as_npy(WORDS)
        self.assertEqual(list(data.data_vars), ["planes"])
        self.assertEqual(data.planes.dims, ("plane", "frequency", "time"))
        np.testing.assert_array_equal(data.frequency, np.arange(33) * 125)
        np.testing.assert_allclose(data.time, np.arange(17) * 32 / 8000)
        self.assertEqual(
            [x.units for x in (data.planes, data.frequency, data.time)], ["dB", "Hz", "s"]
        )
        self.assertEqual(data.source[4], os.path.abspath("clips/1.wav"))
        self.assertEqual((data.start[4], data.start_seconds[4]), (512, 0.064))
        self.assertEqual(pf.Chain.from_recipe(data.recipe), CHAIN.with_sample_rate(8000))
        self.assertEqual((data.planeflow_format_version, data.sample_rate), (1, 8000))

    def test_each_tuning_of_a_radio_has_absolute_frequencies(self):
        noise(2 * 4096).tofile("radio.sigmf-data")
        captures = [{"core:sample_start": 2048 * i, "core:frequency": 1e8 + i} for i in range(2)]
        stated = {"core:datatype": "cf32_le", "core:sample_rate": 400, "core:version": "1.0.0"}
        Path("radio.sigmf-meta").write_text(json.dumps({"global": stated, "captures": captures}))
        data = self.same_as_npy("welch radio.sigmf-meta --segment 4 --average 1s --db")
        expected = np.add.outer([1e8, 1e8 + 1], [-200, -100, 0, 100])
        np.testing.assert_array_equal(data.plane_frequency, expected)

    def test_every_kind_of_result_has_its_type_and_dimensions(self):
        np.save("rows.npy", noise(131, 256))
        wavelets = "cwt rows.npy --sample-rate 100 --frequencies 5:40:4"
        for words, dimensions in {
            "gaf rows.npy --length 16 --dtype float16": "row_time time",
            "filter rows.npy --standardize": "time",
            "filter rows.npy --window 64 --stack-channels": "channel time",
            f"{wavelets} --dtype uint8": "frequency time",
            f"{wavelets} --colormap viridis --dtype uint8": "frequency time color",
            f"{wavelets} --coefficients complex": "frequency time part",
            f"{wavelets} --coefficients complex --dtype complex64": "frequency time",
        }.items():
            with self.subTest(words):
                self.assertEqual(
                    self.same_as_npy(words).planes.dims, ("plane", *dimensions.split())
                )

    def test_large_planes_are_cut_along_each_axis(self):
        np.save("two.npy", noise(2, 1301))
        data = self.same_as_npy("recurrence two.npy --stack-channels")
        self.assertEqual(data.planes.encoding["chunks"], (1, 1, 651, 651))
        np.save("long.npy", noise(2, 600_001))
        data = self.same_as_npy("filter long.npy --standardize")
        self.assertEqual(data.planes.encoding["chunks"], (1, 300_001))

    def test_positions_that_depend_on_the_length_are_given_for_each_plane(self):
        write_wav(Path("clips/4.wav"), noise(3072), 8000)
        data = self.same_as_npy("spectrogram clips --n-fft 64 --hop 32 --resize 8x8")
        self.assertEqual(data.plane_time.dims, ("plane", "time"))
        self.assertAlmostEqual(float(data.plane_time[4, -1] / data.plane_time[0, -1]), 2, 1)

    def test_labels_stay_text_whatever_their_names(self):
        names = ["kind", "../up", "time", "zarr.json", "two words", "planes"]
        rows = [
            ",".join(["start", *names]).encode(),
            b'0,"a""\\n",1,x,x,x,x',
            b"512,\xc3\xa9,2,y,y,y,y",
        ]
        Path("events.csv").write_bytes(b"\n".join(rows))
        data = self.same_as_npy(f"{WORDS.replace('clips', 'clips/0.wav')} --events events.csv")
        labels = {x.long_name: x for x in data.coords.values() if "long_name" in x.attrs}
        self.assertCountEqual(labels, names)
        self.assertEqual(list(data.kind.values), ['a"\\n', "é"])
        self.assertEqual(list(labels["../up"].values), ["1", "2"])
        self.assertFalse(Path("up").exists())

    def test_a_start_that_the_file_states_gives_each_plane_a_date(self):
        noise(2048).tofile("radio.sigmf-data")
        stated = {"core:datatype": "cf32_le", "core:sample_rate": 1000, "core:version": "1.0.0"}
        capture = {"core:sample_start": 0, "core:datetime": "2026-03-01T12:00:00Z"}
        meta = {"global": stated, "captures": [capture], "annotations": []}
        Path("radio.sigmf-meta").write_text(json.dumps(meta))
        data = self.same_as_npy("spectrogram radio.sigmf-meta --window 512 --n-fft 64 --hop 32")
        self.assertEqual(data.start_time[1], np.datetime64("2026-03-01T12:00:00.512"))

    @needs("h5netcdf", "h5py")
    def test_xarray_writes_it_as_netcdf(self):
        import xarray

        Path("clips/bad.wav").write_bytes(b"RIFF")
        data = self.same_as_npy(f"{WORDS} --skip-bad")
        self.assertEqual(list(data.skipped.values), [os.path.abspath("clips/bad.wav")])
        data.to_netcdf("out.nc")
        with xarray.open_dataset("out.nc") as copy:
            xarray.testing.assert_identical(copy, data)


class ZarrOutputs(StoreCase):
    def test_version_1_has_these_files(self):
        self.call(f"{WORDS} -o out.zarr")
        arrays = "frequency length row source start start_seconds time".split()
        files = [f"{name}/{file}" for name in arrays for file in ("c.0", "zarr.json")]
        files += [f"planes/c.{plane}.0.0" for plane in range(12)]
        files += ["planes/planeflow.json", "planes/zarr.json", "zarr.json"]
        self.assertCountEqual(contents("out.zarr"), [*arrays, "planes", *files])
        root = json.loads(Path("out.zarr/zarr.json").read_text())
        for name, metadata in root["consolidated_metadata"]["metadata"].items():
            self.assertEqual(metadata, json.loads(Path(f"out.zarr/{name}/zarr.json").read_text()))
        manifest = json.loads(Path("out.zarr/planes/planeflow.json").read_text())
        self.assertEqual(len(manifest.pop("record")["inputs"]), 4)
        grid = {
            "shape": [12, 33, 17],
            "chunk_shape": [1, 33, 17],
            "element_bytes": 4,
            "slab_axis": 0,
        }
        self.assertEqual(manifest, {"format_version": 1, **grid})

    def test_a_store_keeps_the_chunks_with_which_it_was_begun(self):
        self.call(f"{WORDS} -o out.zarr --shard 12/13")
        path = Path("out.zarr/planes/planeflow.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"chunk_shape": [5, 20, 9]}))
        self.call(f"{WORDS} -o out.zarr --resume --preview a.png")
        self.assertEqual(len(list(Path("out.zarr/planes").glob("c.*"))), 3 * 2 * 2)
        self.call(f"{WORDS} -o out.npy --preview b.png")
        self.assertEqual(Path("a.png").read_bytes(), Path("b.png").read_bytes())

    def test_the_extras_are_those_of_an_array(self):
        for name in ("a.npy", "b.zarr"):
            extras = (f"--{x} {name}.{x}" for x in ("index", "preview", "axes", "save-recipe"))
            self.call(f"{WORDS} -o {name} {' '.join(extras)}")
        for extra in ("index", "preview", "axes", "save-recipe"):
            self.assertEqual(*(Path(f"{x}.{extra}").read_bytes() for x in ("a.npy", "b.zarr")))
        self.refused(f"{WORDS} -o c.zarr --index a.npy.index", "exists", "--force")
        self.refused(f"{WORDS} -o b.zarr --force --index b.zarr/zarr.json", "lies in", status=2)
        self.refused(f"{WORDS} -o c.zarr --force --index clips/0.wav", "an input", status=2)

    def test_resume_makes_only_the_absent_chunks(self):
        self.call(f"{WORDS} -o clips/out.zarr/")
        self.refused(f"{WORDS} -o clips/out.zarr", "exists", "--resume")
        kept = os.stat("clips/out.zarr/planes/c.0.0.0").st_ino
        os.remove("clips/out.zarr/planes/c.5.0.0")
        self.assertIn("11 resumed", self.call(f"{WORDS} -o clips/out.zarr --resume").stderr)
        self.assertEqual(os.stat("clips/out.zarr/planes/c.0.0.0").st_ino, kept)
        self.assertNotIn("resumed", self.call(f"{WORDS} -o clips/out.zarr --force").stderr)
        self.assert_as_one_run("clips/out.zarr")

    def test_what_is_not_this_jobs_store_is_never_replaced(self):
        Path("file.zarr").write_text("mine")
        Path("folder.zarr/planes").mkdir(parents=True)
        Path("folder.zarr/planes/c.0.0.0").write_text("mine")
        self.call(f"{WORDS} -o other.zarr --dtype float16")
        for flag in ("", "--force", "--resume", "--shard 0/2"):
            self.refused(f"{WORDS} -o file.zarr {flag}", "not a store")
            self.refused(f"{WORDS} -o folder.zarr {flag}", "not a store")
            self.refused(f"{WORDS} -o other.zarr {flag}", "another job", "--dtype was float16")

    def test_a_damaged_or_newer_manifest_is_refused(self):
        self.call(f"{WORDS} -o out.zarr --shard 0/2")
        path = Path("out.zarr/planes/planeflow.json")
        manifest = json.loads(path.read_text())
        for change, part in (({"format_version": 2}, "version 2"), ({"chunk_shape": [0]}, "fit")):
            path.write_text(json.dumps(manifest | change))
            self.refused(f"{WORDS} -o out.zarr --force", part)
        path.write_text("{")
        self.refused("inspect out.zarr", "damaged")

    def test_a_failure_before_the_first_chunk_leaves_nothing(self):
        np.save("tiny.npy", noise(3, 512) * 1e-9)
        self.refused("spectrogram tiny.npy --n-fft 64 --db --db-range none -o out.zarr", "floor")
        np.save("nan.npy", np.full(64, np.nan, np.float32))
        self.refused("gaf nan.npy -o out.zarr", "nan.npy", "NaN")

    def test_a_mended_input_costs_only_its_own_planes(self):
        self.call(f"{WORDS} -o out.zarr --shard 0/2")
        write_wav(Path("clips/1.wav"), noise(1536, seed=9), 8000)
        self.refused(f"{WORDS} -o out.zarr --shard 1/2", "1.wav has changed", "without --shard")
        self.assertIn("3 resumed", self.call(f"{WORDS} -o out.zarr --resume").stderr)
        self.assert_as_one_run("out.zarr")
        write_wav(Path("clips/1.wav"), noise(1536), 8000)
        self.refused(f"{WORDS} -o out.zarr --resume", "1.wav has changed", "--force")

    @needs_mpi
    def test_ranks_share_a_store(self):
        self.assertIn("1 more rank", self.call(f"{WORDS} -o out.zarr", launcher=mpirun(2)).stderr)
        self.assert_as_one_run("out.zarr")


class ZarrShards(StoreCase):
    def test_the_metadata_comes_last_and_inspect_names_what_is_missing(self):
        for shard in (4, 1):
            message = self.call(f"{WORDS} -o out.zarr --index i.csv --shard {shard}/6").stderr
        self.assertIn("lacks 8 chunks", message)
        self.assertEqual([*Path().rglob("zarr.json"), *Path().glob("i.csv")], [])
        text = self.call("inspect out.zarr", status=1).stdout
        self.assertIn("8 chunks, with the planes 0-1,4-7,10-11", text)
        self.assertIn("shards of 6: 0,2-3,5", text)
        for shard in (5, 0, 3, 2, 4):
            self.call(f"{WORDS} -o out.zarr --index i.csv --shard {shard}/6")
        self.assertIn("whole", self.call("inspect out.zarr").stdout)
        self.assertEqual(len(Path("i.csv").read_text().splitlines()), 13)
        self.assert_as_one_run("out.zarr")

    def test_shards_that_start_together_and_twice_give_the_store_of_one_run(self):
        words = [COMMAND, *f"{WORDS} -o out.zarr --index i.csv --shard".split()]
        for count in (3, 14):
            shutil.rmtree("out.zarr", ignore_errors=True)
            Path("i.csv").unlink(missing_ok=True)
            running = [
                subprocess.Popen([*words, f"{shard % count}/{count}"], stderr=subprocess.PIPE)
                for shard in range(max(count, 9))
            ]
            for process in running:
                message = process.communicate(timeout=100)[1]
                self.assertEqual(process.returncode, 0, message)
            self.assert_as_one_run("out.zarr")

    @needs_faults
    def test_shards_in_any_order_with_kills_give_the_store_of_one_run(self):
        chance, waiting, kills = random.Random(0), [0, 1, 2], 0
        while waiting:
            shard = chance.choice(waiting)
            killer = killed_at(1 + kills)
            done = self.call(f"{WORDS} -o out.zarr --shard {shard}/3", None, env=killer)
            self.assertIn(done.returncode, (0, -9), done.stderr)
            if Path("out.zarr/zarr.json").exists():
                self.assertEqual(len(list(Path("out.zarr/planes").glob("c.*"))), 12)
            if done.returncode == 0:
                waiting.remove(shard)
            else:
                kills += 1
        self.assertGreater(kills, 10)
        self.assert_as_one_run("out.zarr")

    @needs("xarray", "zarr")
    def test_a_filter_runs_across_the_edges_of_shards(self):
        np.save("long.npy", noise(100_000))
        words = "filter long.npy --sample-rate 8000 --highpass 50 --window 1000"
        for shard in range(3):
            self.call(f"{words} -o out.zarr --shard {shard}/3")
        self.call(f"{words} -o out.npy")
        self.assert_close(opened("out.zarr").planes, np.load("out.npy"), 2e-6)

    def test_another_recipe_or_other_inputs_are_refused(self):
        self.call(f"{WORDS} -o out.zarr --shard 0/2")
        shard = "-o out.zarr --shard 1/2"
        self.refused(f"{WORDS} --standardize {shard}", "another job", "--standardize")
        self.refused(f"{WORDS} --exclude 3.wav {shard}", "another job", "3.wav was an input")
        write_wav(Path("clips/4.wav"), noise(512), 8000)
        self.refused(f"{WORDS} {shard}", "another job", "4.wav was not")

    def test_a_wrong_shard_is_a_wrong_command_line(self):
        for shard in ("2/2", "0/0", "1", "-1/2", "a/b", "0/2/3", "/2"):
            self.refused(f"{WORDS} -o out.zarr --shard={shard}", "--shard", status=2)
        self.refused(f"{WORDS} -o out.npy --shard 0/2", ".zarr", status=2)
