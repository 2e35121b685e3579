"""Arrays: which axis is time, and the files that hold several under names."""

import io
import itertools
import os
import struct
import tempfile
import unittest
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
from common import CommandTest, column, distances, noise


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def matrix(name, value, stored="f8", shape=None):
    """A MATLAB v5 variable: a dict is a struct, a list a cell, and an array of class double."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, dict):
        kind, dims = 2, (1, 1)
        body = struct.pack("<HHi", 5, 4, 32)
        body += element(1, b"".join(key.encode().ljust(32, b"\0") for key in value))
        body += b"".join(matrix("", each) for each in value.values())
    elif isinstance(value, list):
        kind, dims, body = 1, (1, len(value)), b"".join(matrix("", each) for each in value)
    else:
        value = np.atleast_2d(value)
        kind, dims = 6, shape or value.shape
        body = element({"f8": 9, "u1": 2}[stored], value.astype(stored).tobytes("F"))
    head = element(6, struct.pack("<II", kind, 0)) + element(5, np.array(dims, "<i4").tobytes())
    return element(14, head + element(1, name.encode()) + body)


def matlab_object(name, kind):
    """Such as a string or a table, whose contents lie in a nameless variable."""
    head = element(6, struct.pack("<II", 17, 0))
    head += b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    return element(14, head + matrix("", np.arange(6)))


def mat_file(*variables, compressed=False):
    if compressed:
        variables = [struct.pack("<II", 15, len(z)) + z for z in map(zlib.compress, variables)]
    return b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + b"".join(variables)


class TimeAxis(CommandTest):
    def test_a_column_is_one_signal_and_a_tall_array_needs_a_flag(self):
        tall = noise(400, 2)
        np.save("column.npy", tall[:, :1])
        self.reads_as("column.npy", tall.T[:1])
        np.save("tall.npy", tall)
        self.refused("gaf tall.npy -o out.npy", "(400, 2)", "--time-axis 0", "--time-axis 1")
        self.reads_as("tall.npy --time-axis 0", tall.T)
        self.reads_as("tall.npy --channels 1", tall.T[1:])
        self.assert_same(self.planes("recurrence tall.npy --time-axis 1"), distances(tall))
        self.refused("gaf tall.npy --time-axis 2 -o out.npy", "has 2 axes")

    def test_every_array_that_may_run_the_other_way_stops_and_the_advice_reads_it(self):
        for shape, axis in [((96, 12), 0), ((4000, 40), 0), ((3, 200, 12), 1), ((200, 3, 12), 0)]:
            array = noise(*shape)
            np.save("a.npy", array)
            self.refused("gaf a.npy -o out.npy", "a.npy", f"--time-axis {axis}")
            planes = self.planes(f"recurrence a.npy --time-axis {axis} --length 20")
            signals = np.moveaxis(array, axis, -1).reshape(-1, shape[axis])
            self.assert_same(planes, distances(signals[:, :20]))
        np.savez("a.npz", x=noise(200, 12), y=noise(200, 2, 1))
        for flags in ("x", "x --channels 1", "x --skip-columns 1", "x --label-columns 0", "y"):
            self.refused(f"gaf a.npz --variable {flags} -o out.npy", "--time-axis 0")
        np.save("a.npy", noise(95, 12))
        self.assertEqual(self.planes("gaf a.npy").shape, (95, 12, 12))

    def test_three_axes_are_trials_channels_and_samples_however_they_are_stored(self):
        trials = noise(3, 5, 40)
        for axis in range(3):
            array = np.moveaxis(trials, 2, axis)
            np.save("c.npy", np.ascontiguousarray(array))
            np.save("f.npy", np.asfortranarray(array))
            np.savez_compressed("a.npz", x=array)
            self.write("a.mat", mat_file(matrix("x", array)))
            with h5py.File("a.h5", "w") as file:
                file.create_dataset("x", data=array, chunks=(2, 3, 3), compression="gzip")
            planes = self.planes(f"recurrence c.npy f.npy a.npz a.mat a.h5 --time-axis {axis}")
            self.assert_same(planes, np.tile(distances(trials.reshape(15, 40)), (5, 1, 1)))
        self.reads_as("c.npy --channels 1", trials[:, 1])
        self.reads_as("c.npy --mono", trials.mean(axis=1))

    @unittest.skipUnless(os.access("/dev/shm", os.W_OK), "no folder that lies in memory")
    def test_a_temporary_folder_in_memory_gets_no_decoded_samples(self):
        np.savez_compressed("a.npz", np.zeros(5_000_000, "f4"))
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            os.utime(folder, (0, 0))
            words = "recurrence a.npz --window 9 --step 2000000 -o out.npy"
            self.call(words, env=os.environ | {"TMPDIR": folder})
            self.assertEqual(os.stat(folder).st_mtime, 0)
        self.assertEqual(np.load("out.npy").shape, (3, 9, 9))

    def test_long_interleaved_signals_pass_through_a_temporary_file(self):
        columns = noise(800_000, 6)
        np.save("rows.npy", columns.T.copy())
        np.savez_compressed("columns.npz", np.round(columns * 4))
        np.save("columns.npy", columns)
        flags = "--window 50 --step 199000"
        wanted = self.planes(f"recurrence rows.npy {flags}")
        self.assert_same(self.planes(f"recurrence columns.npy --time-axis 0 {flags}"), wanted)
        np.save("rows.npy", np.round(columns.T * 4))
        wanted = self.planes(f"recurrence rows.npy {flags}")
        self.assert_same(self.planes(f"recurrence columns.npz --time-axis 0 {flags}"), wanted)


class Variables(CommandTest):
    def test_several_arrays_are_listed_and_picked_by_name_or_pattern(self):
        a, b, c = noise(30), noise(2, 40, seed=1), noise(50, seed=2)
        arrays = {"X1_DE": a, "X2_DE": b, "X2_FE": c, "fs": 250}
        np.savez("a.npz", **arrays, note="text")
        self.write("a.mat", mat_file(*itertools.starmap(matrix, arrays.items())))
        with h5py.File("a.h5", "w") as file:
            file.update(arrays | {"note": "text"})
        for name in ("a.npz", "a.mat", "a.h5"):
            with self.subTest(name):
                self.refused(f"gaf {name} -o out.npy", "--variable", "X2_DE (2 x 40)", "X2_FE")
                self.refused(f"gaf {name} --variable Y -o out.npy", "matches nothing", "X2_FE")
                _, index = self.reads_as(f"{name} --variable X2_FE,X*_DE", [c, a, *b])
                self.assertEqual(column(index, "channel"), ["X2_FE", "X1_DE", "X2_DE", "X2_DE"])
                self.assertEqual(set(column(index, "sample_rate")), {"250"})
                self.assertIn('"X2_FE": 50 samples at 250 Hz', self.call(f"inspect {name}").stdout)

    def test_fields_of_structs_and_cells_with_the_rate_beside_them(self):
        gs, other = noise(60, 1), noise(20, seed=1)
        variables = matrix("bearing", {"gs": gs, "sr": 48828, "rate": 25}), matrix("c", [other, gs])
        for compressed in (False, True):
            self.write("a.mat", mat_file(*variables, compressed=compressed))
            _, index = self.reads_as("a.mat --variable bearing.gs,c{1}", [gs[:, 0], other])
            self.assertEqual(column(index, "sample_rate"), ["48828", ""])

    def test_a_rate_counts_only_beside_its_array(self):
        signal = noise(30)
        self.write("a.mat", mat_file(matrix("s", {"x": signal}), matrix("fs", 500)))
        with h5py.File("a.h5", "w") as file:
            file["unit/zone/x"], file["unit/fs"] = signal, 500
            file["unit"].attrs["SamplingRate"] = 5e8
        for name in ("a.mat", "a.h5"):
            self.assertIn("no rate", self.call(f"inspect {name}").stdout)

    def test_matlabs_objects_are_named_and_the_numbers_beside_them_are_read(self):
        signal, contents = noise(30), matrix("", np.zeros(99))
        fields = {"name": matlab_object("", "string"), "x": signal, "fs": 100}
        for compressed in (False, True):
            variables = matlab_object("log", "table"), matrix("s", fields), contents
            self.write("a.mat", mat_file(*variables, compressed=compressed))
            messages, index = self.reads_as("a.mat", [signal])
            self.assertEqual(column(index, "sample_rate"), ["100"])
            self.assertIn("log (a MATLAB table)", messages)
            self.assertIn("s.name (a MATLAB string)", self.call("inspect a.mat").stdout)
        self.write("d/a.mat", mat_file(matlab_object("log", "timetable"), contents))
        np.save("d/b.npy", signal)
        self.refused("gaf d -o out.npy", "a.mat", "log (a MATLAB timetable)", "table2array")

    def test_matlabs_version_4_in_both_byte_orders(self):
        rows = np.round(noise(2, 40) * 100)
        for order, code, kind in [("<", 0, "f8"), (">", 1030, "i2")]:
            data = struct.pack(f"{order}5i", code, 2, 40, 0, 2) + b"x\0"
            data += rows.astype(order + kind).tobytes("F")
            self.write("a.mat", data)
            self.reads_as("a.mat", rows)
        self.write("a.mat", data[:-1])
        self.refused("gaf a.mat -o out.npy", "a.mat", "cut short")

    def test_thousands_of_variables_keep_the_files_order(self):
        rows = noise(3000, 20)
        variables = [matrix(f"x{number}", row) for number, row in enumerate(rows)]
        self.write("a.mat", mat_file(*variables, compressed=True))
        self.assert_same(self.planes("recurrence a.mat --variable x*"), distances(rows))

    def test_a_double_array_that_is_stored_as_bytes_keeps_its_values(self):
        self.write("a.mat", mat_file(matrix("x", np.arange(200, 250), "u1")))
        self.reads_as("a.mat", [np.arange(200, 250)])

    def test_a_large_matlab_array_is_read_in_parts(self):
        signal = np.random.default_rng(0).integers(0, 256, 2_200_000)
        self.write("a.mat", mat_file(matrix("x", signal, "u1")))
        windows = [signal[start : start + 40] for start in (0, 10**6, 2 * 10**6)]
        self.reads_as("a.mat --window 40 --step 1000000", windows)

    def test_matlabs_hdf5_has_its_axes_reversed(self):
        rows = noise(3, 50)
        with h5py.File("a.mat", "w", userblock_size=512) as file:
            file["s/x"], file["s/Fs"] = rows.T, [[100.0]]
            file["name"] = np.ones((9, 1), "u2")
            file["name"].attrs["MATLAB_class"] = np.bytes_("char")
            members = [file.create_dataset(f"#refs#/{i}", data=rows[i, :, None]) for i in (0, 1)]
            for name in ("c", "runs/x"):
                file[name] = np.array([each.ref for each in members], h5py.ref_dtype)
            file["c"].attrs["MATLAB_class"] = np.bytes_("cell")
        with open("a.mat", "r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
        first = self.reads_as("a.mat --variable s", rows)[1][0]
        self.reads_as("a.mat --variable c{2},runs(1).x", rows[[1, 0]])
        self.assertEqual((first["channel"], first["sample_rate"]), ("s.x", "100"))

    def test_hdf5_types_records_and_rates_in_attributes(self):
        values = np.round(noise(64) * 100)
        with h5py.File("a.h5", "w") as file:
            for kind in (">i2", "f2", ">f8", "i8"):
                file[f"types/{np.dtype(kind).name}"] = values.astype(kind)
            file["types"].attrs["sampling_rate"] = 500
            file["table"] = np.rec.fromarrays([-values, values], names="a,b")
            file["table"].attrs["Xspacing"] = 0.25
            file["z"] = values * 1j
        _, index = self.reads_as("a.h5 --variable types,table.b", [values] * 5)
        self.assertEqual(column(index, "sample_rate"), ["500"] * 4 + ["4"])
        self.refused("gaf a.h5 --variable z -o out.npy", "complex")

    def test_strain_whose_square_underflows_stops_with_a_way_round(self):
        signal = noise(4096).astype(np.float64)
        with h5py.File("a.h5", "w") as file:
            file["strain"] = signal * 1e-21
        np.save("a.npy", signal)
        self.refused("spectrogram a.h5 -o out.npy", "a.h5", "--standardize")
        got, wanted = self.planes("spectrogram a.h5 a.npy --standardize")
        np.testing.assert_allclose(got, wanted, 0, 1e-5 * wanted.max())

    def test_a_header_that_claims_more_than_its_file_holds_is_refused_at_once(self):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            header, {"descr": "<f8", "fortran_order": False, "shape": (4 * 10**9,)}
        )
        with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as file:
            file.writestr("x.npy", header.getvalue() + bytes(800))
        self.refused_at_once("spectrogram a.npz", "a.npz", "cut short")
        for compressed in (False, True):
            variable = matrix("x", noise(9), shape=(1, 2 * 10**9))
            self.write("a.mat", mat_file(variable, compressed=compressed))
            self.refused_at_once("spectrogram a.mat", "a.mat", "claims more")
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", (4 * 10**9,), "f8", chunks=(100,))[:100] = 1
        self.refused_at_once("spectrogram a.h5", "a.h5", "claims")

    def test_a_file_that_is_cut_or_damaged_is_refused(self):
        np.savez_compressed("a.npz", x=noise(5000))
        self.write("a.mat", mat_file(matrix("x", noise(5000)), compressed=True))
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=noise(5000), compression="gzip")
        for name in ("a.npz", "a.mat", "a.h5"):
            with self.subTest(name):
                data = Path(name).read_bytes()
                self.write(name, data[:-3000])
                self.refused_at_once(f"spectrogram {name}", name, "cut short")
                self.write(name, data[:-3000] + bytes(8) + data[-2992:])
                self.refused_at_once(f"spectrogram {name}", f"cannot read {name}")

    def test_a_matlab_array_with_fewer_numbers_than_its_shape_is_refused(self):
        for compressed in (False, True):
            variables = matrix("x", noise(50), shape=(1, 60)), matrix("y", noise(90))
            self.write("a.mat", mat_file(*variables, compressed=compressed))
            self.refused("gaf a.mat --variable x -o out.npy", "a.mat")
