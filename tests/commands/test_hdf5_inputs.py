"""What HDF5, NetCDF-4 and NWB files state about their arrays, and what they leave out."""

import h5py
import numpy as np
from common import CommandTest, column, faulty, noise


def counts(*shape):
    return np.round(noise(*shape) * 1000).astype("i2")


def with_times(name, array, times, unit, axis=0, coordinate="when"):
    """As NetCDF-4 stores a variable and its coordinate."""
    with h5py.File(name, "w") as file:
        file["x"], file[coordinate] = array, times
        file[coordinate].attrs["units"] = unit
        file[coordinate].make_scale()
        file["x"].dims[axis].attach_scale(file[coordinate])


class Attributes(CommandTest):
    def test_cf_scales_count_and_each_kind_of_fill_value_is_missing(self):
        stored = counts(40)
        stored[9:12] = 10, -32767, 30
        filled = np.where(stored == -32767, 20, stored) * 0.01 + 3
        for marks, fill in [
            ({"_FillValue": np.int16(-32767)}, None),
            ({"missing_value": [5000, -32767]}, None),
            ({"valid_range": np.int16([-2000, 2000])}, None),
            ({}, -32767),
        ]:
            with self.subTest(marks), h5py.File("a.nc", "w") as file:
                data = file.create_dataset("p", data=stored, fillvalue=fill)
                data.attrs.update(marks, scale_factor=0.01, add_offset=3, units="hPa")
                file.close()
                self.refused("gaf a.nc -o out.npy", "a.nc", "10", "--fill-gaps")
                self.reads_as("a.nc --fill-gaps", [filled])
        self.assertIn("hPa", self.call("inspect a.nc").stdout)

    def test_a_fill_value_is_told_from_its_neighbours_and_unsigned_bytes_keep_their_values(self):
        with h5py.File("a.nc4", "w") as file:
            file["wide"] = np.int32([-(2**31) + 2, 0, 2**30, 5])
            file["wide"].attrs["_FillValue"] = np.int32(-(2**31) + 1)
            file["bytes"] = np.uint8([1, 200, 255, 100]).view("i1")
            file["bytes"].attrs.update(_Unsigned="true", _FillValue=np.int8(-1))
        self.reads_as("a.nc4 --variable wide", [[-(2**31), 0, 2**30, 5]])
        self.reads_as("a.nc4 --variable bytes --fill-gaps", [[1, 200, 150, 100]])

    def test_netcdf_3_is_named(self):
        self.write("a.nc", b"CDF\1" + bytes(28))
        self.refused("gaf a.nc -o out.npy", "a.nc", "NetCDF-3", "nccopy")

    def test_the_files_own_axes_count(self):
        columns = noise(30, 20)
        for key, names in [
            ("Dimensions", ["time", "locus"]),
            ("Dimensions", np.bytes_("Time, Locus")),
            ("DIMENSION_LABELS", ["samples", "channels"]),
            ("dims", ["time", "sample"]),
        ]:
            with h5py.File("a.h5", "w") as file:
                file["Raw[0]/x"] = columns
                file["Raw[0]/x"].attrs[key] = names
                file["Raw[0]"].attrs["OutputDataRate"] = 200
            if key != "dims":
                self.assertEqual(self.reads_as("a.h5", columns.T)[1][0]["sample_rate"], "200")
        self.refused("gaf a.h5 -o out.npy", "(time, sample)", "--time-axis 0")
        self.reads_as("a.h5 --time-axis 1", columns)

    def test_a_coordinate_gives_the_axis_the_rate_and_the_recordings(self):
        columns, even = noise(60, 3), np.arange(60) * 4.0
        with_times("a.nc", columns, even + 1500, "milliseconds since 2020-1-2 03:00:00")
        self.assertEqual(self.reads_as("a.nc", columns.T)[1][0]["sample_rate"], "250")
        self.assertRegex(self.call("inspect a.nc").stdout, r"2020-01-02.03:00:01\.5")
        with_times("a.nc", columns[:50], even, "ms")
        self.assertIn("50 samples at 250 Hz", self.call("inspect a.nc").stdout)
        with_times("a.nc", columns, even + 1000 * (even >= 100), "s")
        self.reads_as("a.nc", [*columns[:25].T, *columns[25:].T])
        with_times("a.nc", columns.T, -even - 1000 * (even >= 100), "s", axis=1)
        self.reads_as("a.nc", [*columns[:24:-1].T, *columns[24::-1].T])
        with_times("a.nc", columns, np.cumsum(np.tile([1, 1, 5], 20)), "s")
        self.refused("gaf a.nc -o out.npy", "a.nc", "uneven", "--time-column none")
        self.reads_as("a.nc --time-column none", columns.T)

    def test_a_coordinate_that_changes_its_rate_needs_a_unit(self):
        signal = counts(300)
        with_times("a.nc", signal, np.cumsum(np.repeat([4, 8], 150)), "", coordinate="time")
        for rate in ("", "--sample-rate 250"):
            self.refused(f"gaf a.nc {rate} -o out/", "a.nc", "changes its rate", "--time-unit")
        self.assertRegex(self.call("inspect a.nc --time-unit ms").stdout, "(?s)250 Hz.*125 Hz")
        with_times("a.nc", signal, np.r_[:200, 1000:1100], "", coordinate="time")
        self.reads_as("a.nc --sample-rate 250", [signal[:200], signal[200:]])

    def test_an_nwb_series_is_converted_and_runs_down_its_first_axis(self):
        stored = counts(40, 20)
        gains = np.arange(1.0, 21)
        wanted = (stored * 0.5 * gains + 7).T
        with h5py.File("a.nwb", "w") as file:
            file["session_start_time"] = "2020-01-01T12:00:00+02:00"
            file["general/electrodes/id"] = np.arange(20)
            series = file.create_group("acquisition/series")
            series.update(data=stored, channel_conversion=gains, starting_time=2.5)
            series["data"].attrs.update(conversion=0.5, offset=7, unit="volts")
            series["starting_time"].attrs["rate"] = 100
        self.assertEqual(self.reads_as("a.nwb", wanted)[1][0]["sample_rate"], "100")
        self.reads_as("a.nwb --channels 3 --window 10", wanted[3].reshape(4, 10))
        self.assertRegex(self.call("inspect a.nwb").stdout, r"2020-01-01.10:00:02\.5")
        with h5py.File("a.nwb", "a") as file:
            del file["acquisition/series/starting_time"]
            file["acquisition/series/timestamps"] = np.r_[0:30, 900:910] / 50
        _, index = self.reads_as("a.nwb --channels 3", [wanted[3, :30], wanted[3, 30:]])
        self.assertEqual(column(index, "sample_rate"), ["50", "50"])


class Storage(CommandTest):
    def test_chunks_that_were_never_written_are_missing(self):
        rows = counts(3, 50)
        with h5py.File("a.h5", "w") as file:
            data = file.create_dataset("x", (3, 50), "i2", chunks=(2, 15))
            data[:2, :30], data[2] = rows[:2, :30], rows[2]
        self.refused("gaf a.h5 -o out.npy", "a.h5", "missing", "--trim-nan")
        self.reads_as("a.h5 --trim-nan", [rows[0, :30], rows[1, :30], rows[2]])

    def test_lzf_is_read_without_a_plug_in(self):
        rows = np.tile(counts(2, 70), 30)
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=rows, compression="lzf", chunks=(1, 1000))
            file.create_dataset("y", data=rows, compression="lzf", shuffle=True, fletcher32=True)
            file.create_dataset("z", data=rows, compression="lzf", scaleoffset=0)
            self.assertLess(file["x"].id.get_storage_size(), rows.nbytes / 4)
        self.reads_as("a.h5 --variable x,y,z", [*rows] * 3)

    def test_a_soft_link_is_another_name_and_a_link_out_of_the_file_is_named(self):
        signal = noise(40)
        with h5py.File("a.h5", "w") as file:
            file["raw/a"], file["entry/fs"] = signal, 100
            for name, target in {"entry/data": "/raw/a", "view": "/raw", "raw/up": "/"}.items():
                file[name] = h5py.SoftLink(target)
        for flags in ("", "--variable entry/data", "--variable view/a", "--variable *"):
            self.reads_as(f"a.h5 {flags}", [signal])
        self.assertIn("100 Hz", self.call("inspect a.h5").stdout)
        for link, words in [
            (h5py.ExternalLink("a.h5", "/raw/a"), "/raw/a in the file a.h5"),
            (h5py.SoftLink("/gone"), "broken link to /gone"),
        ]:
            with h5py.File("b.h5", "w") as file:
                file["signal"], file["other"] = link, -signal
            for flags in ("", "--variable signal", "--variable *"):
                self.refused(f"gaf b.h5 {flags} -o out.npy", "b.h5", "signal", words)
            self.reads_as("b.h5 --variable other", [-signal])

    def test_a_file_is_not_read_while_its_writer_holds_it(self):
        with h5py.File("a.h5", "w") as file:
            file["x"] = noise(40)
            self.refused("gaf a.h5 -o out.npy", "a.h5", "open for writing")
        with h5py.File("a.h5"):
            self.reads_as("a.h5", [noise(40)])

    def test_a_file_system_without_locks_is_read(self):
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=noise(40), chunks=(10,))
        self.call("gaf a.h5 -o out.npy", env=faulty(flock=1))
        self.assert_same(np.load("out.npy"), self.planes("gaf a.h5"))
