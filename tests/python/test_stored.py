"""Files whose bytes a job takes as they are stored, against the same samples from memory.

With PLANEFLOW_REQUIRE_GPU they run on a GPU.
"""

import os
import sys

import numpy as np
import planeflow as pf
from common import ROOT, Case, needs, noise

ON_GPU = "PLANEFLOW_REQUIRE_GPU" in os.environ
BACKEND = "cuda" if ON_GPU else "host"
CONFIGS = [{}, {"chunk_size": "200KiB", "pinned_budget": "256KiB"}]
PIPELINES = [pf.Pipeline(pf.Config(backend=BACKEND, profile=True, **c)) for c in CONFIGS]
CHAINS = [
    pf.FixLength(20_011),
    pf.Window(3000, 2500) | pf.Spectrogram(256, hop=64) | pf.Decibels(),
    (pf.Lowpass(900) | pf.Resample(4000) | pf.Spectrogram(256)).with_sample_rate(8000),
]


def counts(shape, bits, seed=0):
    return np.random.default_rng(seed).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)


class StoredCase(Case):  # CTest passes over it, as it has no tests.
    def check(self, signals, expected, reads=True, chains=CHAINS):
        self.assertEqual(len(signals), len(expected))
        for pipeline in PIPELINES:
            for chain in chains:
                made = chain(signals, stack=True, pipeline=pipeline)
                steps = pf.last_report().as_dict()
                self.assertEqual(("read" in steps, "fill" in steps), (reads, False))
                self.assertTrue(reads or "decode" in steps)
                wanted = chain(list(expected), stack=True, pipeline=pipeline)
                self.assert_close(made, wanted, 1e-4 if chain is CHAINS[1] else 1e-5)


class StoredArrays(StoredCase):
    def test_npy_files_of_each_type_and_order(self):
        path = self.folder() / "a.npy"
        for dtype in ["i1", "u1", "<i2", ">i2", ">u2", "i4", ">u4", "i8", "f2", "f4", ">f4", ">f8"]:
            values = (abs(noise(3, 20_011)) * 120).astype(dtype)
            for stored, axis in [(values, 1), (values.T.copy(), 0)]:
                with self.subTest(dtype=dtype, axis=axis):
                    np.save(path, stored)
                    self.check(
                        pf.read(path, time_axis=axis), values.astype(float), True, CHAINS[:2]
                    )

    def test_complex_samples_stay_pairs(self):
        path = self.folder() / "a.bin"
        stored = counts((20_011, 3, 2), 16).astype("<i2")
        stored.tofile(path)
        values = (stored @ [1, 1j]).T / 32768
        self.check(pf.read(path, raw="ci16", raw_channels=3), values, chains=CHAINS[:2])
        np.save(path.with_suffix(".npy"), values.astype(">c8"))
        self.check(pf.read(path.with_suffix(".npy")), values, chains=CHAINS[:2])

    def test_interleaved_channels_are_read_once_and_only_those_that_are_picked_are_kept(self):
        path = self.folder() / "a.bin"
        stored = counts((20_011, 40), 16).astype("<i2")
        stored.tofile(path)
        for picked in [range(40), [7], [1, 2, 3, 20, 39], range(5, 35)]:
            signals = pf.read(path, raw="int16", raw_channels=40, channels=list(picked))
            self.check(signals, stored.T[list(picked)] / 32768)
            CHAINS[0](signals, pipeline=PIPELINES[0])
            wanted = stored[:, list(picked)].nbytes
            self.assertLess(pf.last_report().read["bytes"], 1.4 * wanted + 1000)

    def test_a_bad_sample_among_interleaved_floats_is_named(self):
        path = self.folder() / "a.bin"
        values = noise(70_000, 5)
        values[61_234, 3] = np.inf
        values.tofile(path)
        signals = pf.read(path, raw="float32", raw_channels=5)
        for pipeline in PIPELINES:
            with self.assertRaisesRegex(pf.SignalError, "row 3: sample 61234 is infinite"):
                pf.Spectrogram(256)(signals, pipeline=pipeline)

    def test_a_window_here_and_there_does_not_read_all_channels_each_time(self):
        path = self.folder() / "a.bin"
        counts((50_000, 64), 16).astype("<i2").tofile(path)
        signals = pf.read(path, raw="int16", raw_channels=64)
        pf.FixLength(100)([signals[9], signals[3]], pipeline=PIPELINES[0])
        self.assertNotIn("read", pf.last_report().as_dict())

    @needs("h5py")
    def test_contiguous_hdf5_is_scaled_and_chunked_hdf5_is_decoded(self):
        import h5py

        path, stored = self.folder() / "a.h5", counts((20_011, 4), 16).astype("i2")
        for chunks in [None, (1000, 2)]:
            with h5py.File(path, "w") as file:
                data = file.create_dataset("x", data=stored, chunks=chunks)
                data.attrs.update(scale_factor=0.25, add_offset=3.0)
            self.check(pf.read(path, time_axis=0), stored.T * 0.25 + 3, chunks is None)


class StoredRecordings(StoredCase):
    def test_edf_and_bdf_with_short_and_long_records(self):
        sys.path.insert(0, str(ROOT / "tests/commands"))
        from edf_files import edf, physical

        for bits, per_record in [(16, 80), (16, 4000), (24, 80), (24, 4000)]:
            path = self.folder() / ("a.edf" if bits == 16 else "a.bdf")
            records = 24_000 // per_record
            rows = {f"C{n}": counts((records, per_record), bits, n) for n in range(5)}
            slow = {"Resp": counts((records, 3), bits)}
            path.write_bytes(edf(slow | rows, seconds=per_record / 8000, bits=bits))
            for picked in [list(rows), ["C1"], ["C0", "C4"]]:
                expected = [physical(rows[name], bits) for name in picked]
                self.check(pf.read(path, channels=picked), expected)

    def test_windows_of_many_channels_that_start_with_a_record_or_within_one(self):
        sys.path.insert(0, str(ROOT / "tests/commands"))
        from edf_files import edf, physical

        path = self.folder() / "a.edf"
        rows = {f"C{n}": counts((300, 80), 16, n) for n in range(70)}
        path.write_bytes(edf(rows, seconds=0.01, bits=16))
        steps = [(2400, 2400), (2400, 800), (2410, 2400), (2400, 2410), (160, 160)]
        chains = [pf.Window(length, hop) for length, hop in steps]
        for picked in [list(rows), list(rows)[3:30]]:
            expected = [physical(rows[name], 16) for name in picked] * 2
            self.check(pf.read(path, path, channels=picked), expected, chains=chains)

    @needs("soundfile")
    def test_audio_of_each_width_in_each_container(self):
        import soundfile

        kinds = [("wav", t) for t in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"]]
        kinds += [("aiff", "PCM_S8"), ("aiff", "PCM_16"), ("aiff", "PCM_24"), ("w64", "PCM_24")]
        kinds += [("caf", "FLOAT"), ("au", "PCM_16"), ("wav", "ULAW")]
        kinds += [("flac", "PCM_S8"), ("flac", "PCM_16"), ("flac", "PCM_24")]
        for suffix, subtype in kinds:
            for channels in [1, 3]:
                with self.subTest(suffix=suffix, subtype=subtype, channels=channels):
                    path = self.folder() / f"a.{suffix}"
                    soundfile.write(path, 0.9 * noise(20_011, channels), 8000, subtype)
                    expected = soundfile.read(path, dtype="float32", always_2d=True)[0].T
                    reads = ON_GPU if suffix == "flac" else subtype != "ULAW"
                    self.check(pf.read(path), expected, reads)

    @needs("soundfile")
    def test_one_job_takes_files_of_several_formats_and_lengths(self):
        import soundfile

        folder, expected = self.folder(), []
        kinds = ["wav PCM_16", "flac PCM_24", "wav FLOAT", "flac PCM_16", "aiff PCM_24"] * 3
        for number, kind in enumerate(kinds):
            path = folder / f"{number:02}.{kind.split()[0]}"
            samples = 0.9 * noise(9000 + 30_011 * number, 1 + number % 2, seed=number)
            soundfile.write(path, samples, 8000, kind.split()[1])
            expected += list(soundfile.read(path, dtype="float32", always_2d=True)[0].T)
        for pipeline in PIPELINES:
            for chain in CHAINS[1:]:
                made = chain(pf.read(folder), pipeline=pipeline)
                self.assertEqual("read" in pf.last_report().as_dict(), ON_GPU)
                for own, wanted in zip(made, chain(expected, pipeline=pipeline), strict=True):
                    self.assert_close(own, wanted, 1e-4)

    @needs("soundfile")
    def test_damaged_flac_gets_the_same_error_on_either_back_end(self):
        import soundfile

        path = self.folder() / "a.flac"
        soundfile.write(path, 0.5 * noise(200_000), 8000)
        damaged = bytearray(path.read_bytes())
        damaged[len(damaged) // 2] ^= 4
        path.write_bytes(damaged)
        messages = set()
        for pipeline in [pf.Pipeline(pf.Config(backend="host")), *PIPELINES]:
            with self.assertRaisesRegex(ValueError, "a.flac.*damaged") as caught:
                CHAINS[1](pf.read(path), pipeline=pipeline)
            messages.add(str(caught.exception))
        self.assertEqual(len(messages), 1, messages)

    def test_no_part_of_flac_streams_of_one_length_in_one_file_is_read(self):
        import soundfile

        path, streams = self.folder() / "a.flac", []
        # The size of the smallest frame decides how much is searched.
        for length in (300 * 4096, 300 * 4096 + 1):
            for loudness in (0.2, 1e-4):
                soundfile.write(path, loudness * noise(length), 8000)
                streams.append(path.read_bytes())
        window = pf.Window(1000)
        for first, second in [(0, 1), (1, 0), (2, 3), (3, 2)]:
            for pipeline in PIPELINES:
                path.write_bytes(streams[first])
                part = window(pf.read(path)[0], events=[900_000], pipeline=pipeline)
                self.assert_close(part[0], soundfile.read(path)[0][900_000:901_000], 0)
                path.write_bytes(streams[first] + streams[second])
                for start in (0, 900_000):
                    with self.assertRaisesRegex(ValueError, "a.flac holds several streams"):
                        window(pf.read(path)[0], events=[start], pipeline=pipeline)


@needs("soundfile")
class StoredJoinedChannels(StoredCase):
    def write(self, name, values, subtype="PCM_16"):
        import soundfile

        path = self.folder() / name
        soundfile.write(path, values, 8000, subtype)
        return path, soundfile.read(path, dtype="float32")[0].T

    def test_means_of_all_channels_or_of_some(self):
        for name, subtype in [("a.wav", "PCM_16"), ("a.wav", "PCM_U8"), ("a.flac", "PCM_24")]:
            for count, picked in [
                (2, [0, 1]),
                (7, [0, 1, 2, 3, 4, 5, 6]),
                (7, [2, 3]),
                (3, [0, 2]),
            ]:
                with self.subTest(name=name, subtype=subtype, picked=picked):
                    path, rows = self.write(name, 0.2 * noise(20_011, count), subtype)
                    is_stored = picked != [0, 2] and (ON_GPU or name == "a.wav")
                    means = pf.read(path, path, mono=True, channels=picked)
                    self.check(means, [rows[picked].mean(axis=0)] * 2, is_stored)

    def test_a_mean_that_cancels_is_refused_unless_only_a_part_does(self):
        for name in ("a.wav", "a.flac"):
            left = 0.2 * noise(200_000)
            left[:2000] *= 0.01
            right = -left
            right[:2000] = left[:2000]
            path, _ = self.write(name, np.stack([left, right], 1))
            for pipeline in PIPELINES:
                with self.assertRaisesRegex(ValueError, f"{name}: the channels cancel"):
                    CHAINS[1](pf.read(path, mono=True), pipeline=pipeline)
            right[:9000] = left[:9000]
            path, rows = self.write(name, np.stack([left, right], 1))
            is_stored = ON_GPU or name == "a.wav"
            self.check(pf.read(path, mono=True), [rows.mean(axis=0)], is_stored, CHAINS[1:2])

    def test_pairs_of_channels_as_complex_samples(self):
        for count, picked in [(2, [0, 1]), (3, [1, 2]), (9, [4, 5]), (3, [0, 2])]:
            path, rows = self.write("a.wav", 0.2 * noise(20_011, count))
            pairs = rows[picked[0]] + 1j * rows[picked[1]]
            signals = pf.read(path, iq=True, channels=picked)
            self.check(signals, [pairs], picked != [0, 2], CHAINS[1:2])
