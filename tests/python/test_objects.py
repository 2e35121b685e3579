"""Inputs that are no local files: bytes, file objects, tars, URLs and Parquet."""

import gzip
import io
import itertools
import os
import pickle
import subprocess
import tarfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import planeflow as pf
from common import COMMAND, SAMPLES, Case, needs, noise, write_wav
from local_s3 import local_s3

CHAIN = pf.Spectrogram(n_fft=64, hop=32)


def write_tar(path, members, form=tarfile.PAX_FORMAT):
    with tarfile.open(path, "w", format=form) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


class ClipsCase(Case):  # CTest passes over it, as it has no tests.
    def setUp(self):
        self.root = self.folder()
        self.names = ["no/a.wav", "no/b.wav", "yes/a.wav"]
        self.samples = [
            write_wav(self.root / "clips" / name, noise(1000, seed=seed), 8000)
            for seed, name in enumerate(self.names)
        ]
        self.clips = {name: (self.root / "clips" / name).read_bytes() for name in self.names}

    def assert_clips(self, signals):
        np.testing.assert_array_equal([signal.read() for signal in signals], self.samples)
        np.testing.assert_array_equal(CHAIN(signals), CHAIN(pf.read(self.root / "clips")))


class BytesAndFileObjects(ClipsCase):
    def test_bytes_file_objects_and_paths_keep_their_order(self):
        first, _, last = self.clips.values()
        with open(self.root / "clips/yes/a.wav", "rb") as file:
            signals = pf.read(first, self.root / "clips/no/b.wav", file)
            self.assert_clips(signals)
            self.assertEqual([signal.name for signal in signals], ["input_0", "b", "a"])
            with self.assertRaisesRegex(TypeError, "a.wav is an open file"):
                pickle.dumps(signals)
        with self.assertRaisesRegex(OSError, "a.wav.*closed"):
            CHAIN(signals)
        zipped = gzip.open(io.BytesIO(gzip.compress(self.clips["no/b.wav"])))
        self.assert_clips(pf.read([io.BytesIO(first), zipped, bytearray(last)]))

    def test_an_open_file_that_is_written_over_is_refused(self):
        with open(path := self.root / "clips/no/a.wav", "rb") as file:
            os.utime(path, ns=(0, 0))
            signals = pf.read(file)
            path.write_bytes(self.clips["no/b.wav"])
            with self.assertRaisesRegex(OSError, "a.wav.*has changed"):
                signals[0].read()

    def test_a_dict_names_its_bytes_and_can_be_pickled(self):
        signals = pickle.loads(pickle.dumps(pf.read(self.clips)))
        self.assert_clips(signals)
        self.assertEqual(pf.batches(signals, CHAIN, 3, labels="folder").classes, ["no", "yes"])

    def test_a_run_resumes_only_from_the_same_bytes(self):
        first, second, _ = self.clips.values()
        pf.run(CHAIN, pf.read(first), out := self.root / "out.npy")
        self.assertEqual(pf.run(CHAIN, pf.read(first), out, resume=True).resumed, 1)
        with self.assertRaisesRegex((ValueError, OSError), "out.npy"):
            pf.run(CHAIN, pf.read(second), out, resume=True)

    def test_bytes_of_no_known_format_and_text_files_are_refused(self):
        with self.assertRaisesRegex(ValueError, "input_0.*raw="):
            pf.read(bytes(range(256)))
        self.assertEqual(list(pf.read(b"\0\x40\0\x80", raw="int16")[0].read()), [0.5, -1])
        with self.assertRaisesRegex(TypeError, '"rb"'):
            pf.read(io.StringIO("1,2,3"))

    def test_a_file_object_that_fails_is_named_and_tried_again_by_each_library(self):
        class Failing(io.RawIOBase):
            def __init__(self, path):
                self.name, self.data, self.fails = path.name, io.BytesIO(path.read_bytes()), False
                self.seek, self.tell, self.seekable = self.data.seek, self.data.tell, lambda: True

            def read(self, count):
                if self.fails and self.data.tell() + count > 5000:
                    raise self.fails
                return self.data.read(count)

        np.savez(self.root / "a.npz", noise(50_000))
        others = [SAMPLES / name for name in ("jfk.wav", "jfk.mp3", "robin.ogg")]
        for path in [self.root / "a.npz", *filter(Path.exists, others)]:
            signals = pf.read(file := Failing(path))
            expected = pf.read(path)[0].read()
            if path.suffix == ".npz":
                # From now on the archive stays open, and has to outlast the failures.
                signals[0].read()
            file.fails = KeyboardInterrupt()
            with self.assertRaises(KeyboardInterrupt):
                signals[0].read()
            file.fails = ConnectionError("the cable is cut")
            with self.assertRaisesRegex(OSError, f"{path.name}.*the cable is cut"):
                CHAIN(signals)
            file.fails = False
            np.testing.assert_array_equal(signals[0].read(), expected)

    @unittest.skipUnless(SAMPLES.is_dir(), "needs the sample files")
    def test_each_format_reads_from_memory_and_from_a_tar_as_from_its_file(self):
        names = "annotated_two_rates.edf bearing_v5.mat ecg.npz eeg.bdf imu.csv jfk.mp3 jfk.wav"
        names = [*names.split(), "pluck.aiff", "robin.ogg", "speech.opus", "sigmf_logo.sigmf-meta"]
        members = {name: (SAMPLES / name).read_bytes() for name in names}
        members["sigmf_logo.sigmf-data"] = (SAMPLES / "sigmf_logo.sigmf-data").read_bytes()
        archive = write_tar(self.root / "all.tar", members)
        for name in names:
            expected = pf.read(SAMPLES / name)
            found = [pf.read(archive, include=name)]
            found += [] if "sigmf" in name else [pf.read(members[name])]
            for signals in found:
                for own, other in zip(signals, expected, strict=True):
                    self.assertEqual(own.sample_rate, other.sample_rate)
                    np.testing.assert_array_equal(own.read(), other.read(), name)
        with self.assertRaisesRegex(ValueError, "input_0.h5: HDF5.*local files"):
            pf.read((SAMPLES / "gw150914.hdf5").read_bytes())


class Tars(ClipsCase):
    def test_each_form_of_tar_is_read_as_the_folder_that_it_holds(self):
        deep = "long" * 30
        members = {f"./{deep}/{name}": data for name, data in reversed(self.clips.items())}
        members |= {f"{deep}/no/a.txt": b"hello", f"{deep}/no/._a.wav": b"fork"}
        for form in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            signals = pf.read(write_tar(self.root / "shard.tar", members, form))
            self.assert_clips(signals)
            self.assertEqual(signals[2].name, f"shard/{deep}/yes/a")
            self.assertEqual(len(signals.passed_over), 2)
        self.assert_clips(pf.read((self.root / "shard.tar").read_bytes()))

    def test_a_tar_in_a_folder_is_read_only_if_include_names_it(self):
        write_tar(self.root / "clips/copy.tar", self.clips)
        with self.assertWarnsRegex(pf.PlaneWarning, r"copy.tar.*\*.tar"):
            self.assertEqual(len(pf.read(self.root / "clips")), 3)
        signals = pf.read(self.root / "clips", include="*.tar", exclude="yes")
        self.assertEqual([signal.name for signal in signals], ["copy/no/a", "copy/no/b"])

    def test_a_tar_that_is_cut_or_has_changed_is_a_bad_file(self):
        whole = write_tar(self.root / "whole.tar", self.clips)
        for size in (700, 2560):
            (cut := self.root / "cut.tar").write_bytes(whole.read_bytes()[:size])
            with self.assertRaisesRegex(ValueError, "cut.tar.*cut short"):
                pf.read(cut)
        with self.assertWarns(pf.PlaneWarning):
            signals = pf.read(cut, whole, skip_bad=True)
        self.assertEqual((len(signals), list(signals.skipped)), (3, [cut]))
        os.utime(whole, ns=(0, 0))
        with self.assertRaisesRegex(ValueError, "whole.tar.*has changed"):
            CHAIN(signals)

    @needs("soundfile")
    def test_flac_in_a_tar_gives_the_planes_of_its_file(self):
        import soundfile

        soundfile.write(path := self.root / "a.flac", noise(200_000, 2), 8000)
        archive = write_tar(
            self.root / "a.tar", {"first.txt": b"text", "a.flac": path.read_bytes()}
        )
        chain = pf.Window(8000) | CHAIN
        np.testing.assert_array_equal(chain(pf.read(archive)), chain(pf.read(path)))

    def test_the_command_writes_only_below_its_output_whatever_members_are_called(self):
        names = ["../../up.wav", f"{self.root}/absolute.wav", "plain.wav"]
        write_tar(self.root / "in.tar", dict(zip(names, self.clips.values(), strict=True)))
        before = set(self.root.rglob("*"))
        words = [COMMAND, "gaf", "in.tar", "--length", "16", "-o", "out/"]
        subprocess.run(words, cwd=self.root, check=True, capture_output=True, timeout=100)
        made = {path for path in set(self.root.rglob("*")) - before if path.suffix == ".npy"}
        self.assertEqual(len(made), 3)
        self.assertTrue(all(path.is_relative_to(self.root / "out/in") for path in made))


@needs("fsspec")
class Ranges(Case):
    def setUp(self):
        import fsspec

        self.system = fsspec.filesystem("memory")
        self.addCleanup(self.system.store.clear)
        self.fetch = self.enterContext(
            mock.patch.object(self.system, "cat_file", wraps=self.system.cat_file)
        )

    def put(self, name, samples):
        with self.system.open(name, "wb") as file:
            np.save(file, samples)

    def fetched(self):
        return sum(call.kwargs["end"] - call.kwargs["start"] for call in self.fetch.call_args_list)

    def test_opening_fetches_a_header_and_a_job_each_byte_once(self):
        samples = noise(2, 5_000_000)
        for number, own in enumerate(samples):
            self.put(f"/long/{number}.npy", own)
        self.put("/long/unwanted.npy", samples[0])
        signals = pf.read("memory://long/", exclude="unwanted*")
        self.assertLess(self.fetched(), 200_000)
        np.testing.assert_array_equal(pf.Window(100_000)(signals, stack=True).ravel(), samples.flat)
        self.assertLess(self.fetched(), samples.nbytes * 1.05)

    def test_a_failure_is_retried_and_one_that_lasts_names_the_object(self):
        self.put("/a.npy", samples := noise(400_000))
        signals = pf.read("memory://a.npy")
        self.fetch.side_effect = TimeoutError("no answer")
        with self.assertRaisesRegex(OSError, "memory:///a.npy.*no answer"):
            signals[0].read()
        self.fetch.side_effect = [TimeoutError(), *[mock.DEFAULT] * 9]
        np.testing.assert_array_equal(signals[0].read(), samples)

    def test_an_object_that_has_been_replaced_is_refused_whatever_its_size(self):
        for length, url in itertools.product((300_000, 400_000, 500_000), ("in/a.npy", "in/")):
            self.put("/in/a.npy", noise(400_000))
            signals = pf.read(f"memory://{url}")
            self.put("/in/a.npy", noise(length, seed=1))
            with self.assertRaisesRegex(OSError, "a.npy.*has changed"):
                signals[0].read()

    def test_without_a_version_the_bytes_that_come_twice_show_a_change(self):
        self.put("/a.npy", samples := noise(400_000))
        info = {"size": self.system.size("/a.npy"), "type": "file"}
        with mock.patch.object(self.system, "info", return_value=info):
            kept, replaced = pf.read("memory://a.npy"), pf.read("memory://a.npy")
            np.testing.assert_array_equal(kept[0].read(), samples)
            self.put("/a.npy", noise(400_000, seed=1))
            with self.assertRaisesRegex(OSError, "a.npy.*has changed"):
                replaced[0].read()

    def test_a_small_object_gives_the_contents_that_were_opened_or_an_error(self):
        self.put("/a.npy", samples := noise(1000))
        copy = pickle.dumps(signals := pf.read("memory://a.npy"))
        self.put("/a.npy", noise(1000, seed=1))
        np.testing.assert_array_equal(signals[0].read(), samples)
        with self.assertRaisesRegex(OSError, "a.npy.*has changed"):
            pickle.loads(copy)


@needs("s3fs", "moto", "flask", "flask_cors")
class ObjectStore(ClipsCase):
    def test_folders_patterns_lists_and_tars_are_read_from_s3(self):
        import fsspec

        options = self.enterContext(local_s3())
        system = fsspec.filesystem("s3", **options)
        system.mkdir("bucket")
        system.pipe({f"bucket/clips/{name}": data for name, data in self.clips.items()})
        system.pipe("bucket/shard.tar", write_tar(self.root / "a.tar", self.clips).read_bytes())
        listed = [f"s3://bucket/clips/{name}" for name in self.names]
        for urls in ("s3://bucket/shard.tar", "s3://bucket/clips/*/*.wav", listed):
            self.assert_clips(pf.read(urls, storage_options=options))
        signals = pf.read("s3://bucket/clips/", storage_options=options)
        self.assertEqual([signal.location for signal in signals], listed)
        self.assertEqual(signals[2].name, "yes/a")
        self.assert_clips(pickle.loads(copy := pickle.dumps(signals)))
        system.pipe(listed[1], self.clips["no/a.wav"])
        with self.assertRaisesRegex(OSError, f"{listed[1]}.*has changed"):
            pickle.loads(copy)
        system.rm(listed[1])
        with self.assertRaisesRegex(OSError, f"{listed[1]}: FileNotFoundError"):
            pickle.loads(copy)
        with self.assertRaisesRegex(FileNotFoundError, "s3://bucket/none"):
            pf.read("s3://bucket/none/", storage_options=options)
        system.pipe("bucket/long/a.bin", bytes(2 << 20))
        kept, replaced = (
            pf.read("s3://bucket/long/a.bin", raw="int16", storage_options=options) for _ in "12"
        )
        self.assertFalse(kept[0].read().any())
        system.pipe("bucket/long/a.bin", b"\1" * (2 << 20))
        with self.assertRaisesRegex(OSError, "a.bin.*has changed"):
            replaced[0].read()


@needs("pyarrow")
class Parquet(ClipsCase):
    def write(self, name, cells):
        import pyarrow.parquet

        audio = [{"path": "../x.wav", "bytes": cell} for cell in cells]
        table = pyarrow.table({"id": range(len(cells)), "audio": audio, "plain": cells})
        pyarrow.parquet.write_table(table, self.root / name, row_group_size=2)
        return self.root / name

    def test_a_column_gives_its_rows_in_their_order(self):
        path = self.write("train.parquet", list(self.clips.values()))
        for given, column in ((path, "audio"), (self.root, "plain"), (path.read_bytes(), "audio")):
            self.assert_clips(signals := pf.read(given, audio_column=column))
            self.assert_clips(pickle.loads(pickle.dumps(signals)))
        self.assertEqual(pf.read(path, audio_column="audio")[2].name, "train_2")

    def test_a_wrong_column_and_an_empty_cell_are_named(self):
        path = self.write("a.parquet", [self.clips["no/a.wav"], None])
        for column, message in (("x", "id, audio, plain"), ("id", "int64"), ("audio", "a_1")):
            with self.assertRaisesRegex(ValueError, message):
                pf.read(path, audio_column=column)
        with self.assertRaisesRegex(ValueError, "audio_column"):
            pf.read(path)
        with self.assertRaisesRegex(ValueError, "a.wav as Parquet"):
            pf.read(self.root / "clips/no/a.wav", audio_column="audio")
