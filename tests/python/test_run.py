"""`pf.run`, in this process and on executors."""

import contextlib
import io
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import planeflow as pf
from common import ROOT, needs, noise, write_wav
from local_s3 import local_s3
from stores import CHAIN, WORDS, StoreCase, contents

sys.path.append(str(ROOT / "bench"))
from local_clusters import dask_cluster, ray_cluster  # noqa: E402


def dying_once(marker):
    """`CHAIN`, but the third task on a worker that uses it kills its process."""
    home, plain = os.getpid(), CHAIN

    class Dying(pf.Chain):
        def __init__(self):
            pass

        def __reduce__(self):
            return Dying, ()

        @property
        def _native(self):
            for task in range(3 if os.getpid() != home else 0):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(f"{marker}{task}")
                    if task == 2:
                        os.kill(os.getpid(), signal.SIGKILL)
                    break
            return plain._native

    return Dying()


class RunInProcess(StoreCase):
    def test_each_output_is_that_of_the_command(self):
        for output, flags, keywords in (
            ("out.npy", "--dtype float16", {"dtype": np.float16}),
            ("out.zarr", "", {}),
            ("out/", "--format png", {"format": "png"}),
        ):
            with self.subTest(output):
                for folder in "ab":
                    Path(folder).mkdir(exist_ok=True)
                self.call(f"{WORDS} {flags} -o a/{output} --axes a/axes.json --force")
                summary = pf.run(
                    CHAIN,
                    pf.read("clips"),
                    f"b/{output}",
                    axes="b/axes.json",
                    force=True,
                    **keywords,
                )
                self.assertEqual(contents("a"), contents("b"))
                self.assertEqual((summary.planes, summary.made, summary.is_whole), (12, 12, True))

    def test_it_finishes_the_shards_of_the_command(self):
        self.call(f"{WORDS} -o out.zarr --shard 0/3")
        self.assertFalse(pf.run(CHAIN, "clips", "out.zarr", shard=(2, 3)).is_whole)
        summary = pf.run(CHAIN, "clips", "out.zarr", resume=True)
        self.assertEqual((summary.made, summary.resumed), (4, 8))
        self.assert_as_one_run("out.zarr")

    def test_errors_and_warnings_are_pythons(self):
        write_wav(Path("clips/short.wav"), noise(100), 8000)
        with self.assertWarnsRegex(pf.PlaneWarning, "short.wav"):
            pf.run(CHAIN, "clips", "out.zarr")
        with self.assertRaisesRegex(OSError, "resume=True"), self.assertWarns(pf.PlaneWarning):
            pf.run(CHAIN, "clips", "out.zarr")
        before = contents(".")
        for output, keywords in (
            ("new.zarr", {"shard": (2, 2)}),
            ("new.zarr", {"shard": (-1, 2)}),
            ("new.zarr", {"shards": 2}),
            ("new.zarr", {"dtype": "int32"}),
            ("new.npy", {"executor": ThreadPoolExecutor()}),
            ("new.zarr", {"index": "memory://bucket/index.csv"}),
            ("unheard-of://bucket/new.zarr", {}),
        ):
            with self.subTest(keywords), self.assertRaises(ValueError):
                pf.run(CHAIN, "clips", output, **keywords)
        with self.assertRaisesRegex(TypeError, "executor"):
            pf.run(CHAIN, "clips", "new.zarr", executor=4)
        self.assertEqual(contents("."), before)

    def test_an_exception_from_progress_stops_the_run(self):
        def interrupt(share):
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt):
            pf.run(CHAIN, "clips", "out.zarr", progress=interrupt)
        self.assertFalse(Path("out.zarr").exists())

    def test_a_shard_cannot_write_into_the_store_of_a_later_job(self):
        np.save("rows.npy", noise(64, 8192))
        calls = []

        def replace_the_store(share):
            calls.append(share)
            if len(calls) == 2:
                os.rename("out.zarr", "old.zarr")
                self.call(f"{WORDS} -o out.zarr")

        slow = pf.Cwt(pf.geometric(0.001, 0.4, 64), sample_rate=1) | pf.Resize(8, 8)
        with self.assertRaisesRegex(OSError, "begun again"):
            pf.run(slow, "rows.npy", "out.zarr", progress=replace_the_store)
        self.assert_as_one_run("out.zarr")

    def test_the_bar_is_drawn_and_wiped(self):
        with contextlib.redirect_stderr(io.StringIO()) as shown, ThreadPoolExecutor(1) as pool:
            pf.run(CHAIN, "clips", "out.zarr", executor=pool, shards=2, progress=True)
        self.assertIn(" 50%", shown.getvalue())
        self.assertRegex(shown.getvalue(), r"\r +\r$")


class RunOnExecutors(StoreCase):
    def test_threads_and_processes_give_the_store_of_one_run(self):
        starts = map(multiprocessing.get_context, ("fork", "spawn"))
        for executor in (ThreadPoolExecutor(3), *(ProcessPoolExecutor(2, x) for x in starts)):
            with executor:
                summary = pf.run(
                    CHAIN, "clips", "out.zarr", executor=executor, force=True, index="i.csv"
                )
            self.assertEqual((summary.made, summary.resumed, summary.is_whole), (12, 0, True))
            self.assertIn("12 of 64 shards", repr(summary))
            self.assertEqual(len(Path("i.csv").read_text().splitlines()), 13)
            self.assert_as_one_run("out.zarr")

    def test_a_bad_file_costs_only_its_shard(self):
        os.mkdir("rows")
        for number in range(4):
            np.save(f"rows/{number}.npy", noise(32) * (np.nan if number == 1 else 1))
        with ThreadPoolExecutor(2) as pool:
            with self.assertRaisesRegex(RuntimeError, r"1 of 4 shards.*1\.npy") as raised:
                pf.run(pf.Gaf(), "rows", "out.zarr", executor=pool, shards=4)
            self.assertIsInstance(raised.exception.__cause__, ValueError)
            np.save("rows/1.npy", noise(32))
            with self.assertWarnsRegex(pf.PlaneWarning, "changed input"):
                summary = pf.run(pf.Gaf(), "rows", "out.zarr", executor=pool, resume=True)
        self.assertEqual((summary.made, summary.resumed, summary.is_whole), (1, 3, True))


@needs("s3fs", "moto", "flask")
class RunIntoAnObjectStore(StoreCase):
    def setUp(self):
        import fsspec

        super().setUp()
        self.options = self.enterContext(local_s3())
        self.s3 = fsspec.filesystem("s3", use_listings_cache=False, **self.options)
        self.bucket = "s3://bucket"
        self.s3.mkdir(self.bucket)

    def run_into(self, name, **keywords):
        url = f"{self.bucket}/{name}"
        return pf.run(CHAIN, "clips", url, storage_options=self.options, **keywords)

    def test_a_failed_write_names_the_object_and_shards_finish_the_store(self):
        write = self.s3.pipe_file

        def refuse_one(path, *rest, **keywords):
            if path.endswith("c.7.0.0"):
                raise PermissionError("Access Denied")
            write(path, *rest, **keywords)

        with (
            mock.patch("fsspec.url_to_fs", return_value=(self.s3, f"{self.bucket[5:]}/out.zarr")),
            mock.patch.object(self.s3, "pipe_file", refuse_one),
            self.assertRaisesRegex(OSError, r"s3://.*c\.7\.0\.0: .*Denied.*are kept"),
        ):
            self.run_into("out.zarr")
        with ThreadPoolExecutor(2) as pool:
            summary = self.run_into("out.zarr", executor=pool, resume=True, preview="sheet.png")
        self.assertGreater(summary.resumed, 0)
        self.s3.get(f"{self.bucket}/out.zarr/", "copy.zarr/", recursive=True)
        self.assert_as_one_run("copy.zarr")
        self.assertTrue(Path("sheet.png").exists())

    def test_other_objects_are_never_replaced(self):
        objects = {f"{self.bucket}/{key}": b"mine" for key in ("a.zarr", "b.zarr/zarr.json")}
        self.s3.pipe(objects)
        for name in ("a.zarr", "b.zarr"):
            with self.assertRaisesRegex(OSError, "not a store"):
                self.run_into(name, force=True)
        self.assertEqual(list(self.s3.cat(self.s3.find(self.bucket)).values()), [b"mine"] * 2)


class WithDeadWorker:
    def assert_survives_a_dead_worker(self, executor):
        chain = dying_once(os.path.abspath("task"))
        pf.run(chain, pf.read("clips"), "out.zarr", executor=executor, shards=6)
        self.assertTrue(Path("task2").exists())
        self.assert_as_one_run("out.zarr")


@needs("distributed")
class RunOnDask(WithDeadWorker, StoreCase):
    def test_a_dead_workers_shard_is_made_by_another(self):
        with dask_cluster() as client:
            self.assert_survives_a_dead_worker(client)


@needs("ray")
class RunOnRay(WithDeadWorker, StoreCase):
    def test_a_dead_workers_shard_is_made_by_another(self):
        with ray_cluster() as ray:
            self.assert_survives_a_dead_worker(ray)
            pf.run(CHAIN, "clips", "out.zarr", executor=ray.remote(num_cpus=2), force=True)
            self.assert_as_one_run("out.zarr")
