"""Tables with signals in columns, and rows that must not come or go in silence."""

import re

import numpy as np
from common import CommandTest, column, distances, noise

VALUES = np.round(noise(60, 3) * 1000) / 8


def logger(times, header="time (s),x,y,z", values=VALUES):
    rows = (",".join(map(str, [time, *row])) for time, row in zip(times, values, strict=False))
    return "\n".join([header, *rows, ""])


CLEAN = logger(np.arange(60) / 50)


class Columns(CommandTest):
    def test_a_loggers_table_is_never_read_sideways(self):
        self.write("a.csv", CLEAN)
        self.write("b.csv", CLEAN.replace("x,y,z", "s0,s1,s2"))
        self.refused("gaf b.csv -o out.npy", "s0, s1, s2", "--time-axis 0", "--channels")
        _, index = self.reads_as("a.csv", VALUES.T)
        self.assertEqual(column(index, "channel"), ["x", "y", "z"])
        self.assertEqual(set(column(index, "sample_rate")), {"50"})
        self.reads_as("a.csv --channels z,0", VALUES.T[[0, 2]])
        self.refused("gaf a.csv --channels w -o out.npy", '0 "x", 1 "y", 2 "z"')
        self.assertEqual(len(self.planes("gaf a.csv --time-axis 1")), 60)
        np.savetxt("bare.txt", VALUES)
        self.refused("gaf bare.txt -o out.npy", "--time-axis 0", "--time-axis 1")

    def test_a_time_column_of_any_kind_gives_the_rate(self):
        steps = np.arange(60)
        stamps = np.datetime64("2024-02-29T23:59:50") + steps * np.timedelta64(250, "ms")
        for header, times, rate in [
            ("Time (ms)", steps * 4, 250),
            ("timestamp_ms", 1_700_000_000_000 + steps * 10, 100),
            ("when", stamps, 4),
            ("when", [f"{stamp}+01:00".replace("T", " ") for stamp in stamps], 4),
            ("when", [f"29 Feb 2024 11:59:{step:02} PM" for step in steps], 1),
            ("when", [f"1.3.24 10:{step:02}" for step in steps], 1 / 60),
            ("day,clock", [str(stamp).replace("T", ",") for stamp in stamps], 4),
            ("clock", [str(stamp)[11:] for stamp in stamps], 4),
            ("date", [f"{1 + day // 31}/{1 + day % 31}/2024" for day in steps], 1 / 86400),
        ]:
            with self.subTest(header=header, first=times[0]):
                self.write("a.csv", logger(times, f"{header},x,y,z"))
                messages, index = self.reads_as("a.csv", VALUES.T)
                self.assertEqual(float(index[0]["sample_rate"]), rate)
                self.assertNotIn("warning", messages)

    def test_numbers_without_a_unit_give_no_rate(self):
        steps = np.arange(60)
        for times, unit, rate in [
            (steps * 2.5, "ms", 400),
            (np.round(45293 + steps / 86400, 10), "d", 1),
            (1_700_000_000 + steps * 10_000, "us", 100),
            ([f"00:{step:02}" for step in steps], "s", 1),
        ]:
            with self.subTest(unit):
                self.write("a.csv", logger(times, "time,x,y,z"))
                self.refused("gaf a.csv --channels x --window 1s -o o.npy", "--time-unit", status=2)
                _, index = self.reads_as(f"a.csv --time-unit {unit}", VALUES.T)
                self.assertEqual(float(index[0]["sample_rate"]), rate)
        self.write("a.csv", logger([*range(150), *range(150, 450, 2)], "t,x", noise(300, 1)))
        self.refused("gaf a.csv --channels x --sample-rate 9 -o o.npy", "its rate", "--time-unit")
        self.write("a.csv", CLEAN)
        self.refused("gaf a.csv --time-unit ms -o o.npy", "another unit")
        self.write("a.csv", logger([f"1/{day}/2024" for day in range(1, 9)]))
        self.refused("gaf a.csv --channels x --window 1s -o o.npy", "month first", status=2)

    def test_each_unbroken_run_is_a_recording(self):
        values = np.round(noise(600, 1) * 1000) / 8
        jitter = noise(300) / 1000
        slow, fast = np.arange(300) / 100, np.arange(300) / 200
        for name, times, rates in [
            ("gap", [*slow, *(3600 + slow)], [100, 100]),
            ("jitter", [*(slow + jitter), *(3600 + slow - jitter)], [100, 100]),
            ("restart", [*slow, *slow], [100, 100]),
            ("faster", [*slow, *(3 + fast)], [100, 200]),
            ("slower after a pause", [*fast, *(9 + slow)], [200, 100]),
            ("far slower", [*fast, *(1.5 + 100 * slow)], [200, 1]),
        ]:
            for order in (1, -1):
                with self.subTest(name, order=order):
                    self.write("a.csv", logger(times[::order], "time (s),x", values[::order]))
                    shown = self.call("inspect a.csv --channels x").stdout
                    self.assertEqual(list(map(int, re.findall(r"(\d+) Hz", shown)))[-1], rates[1])
                    for half, rate in enumerate(rates):
                        self.assertIn(f"300 samples at {rate} Hz", shown)
                        self.write("e.csv", f"start\n{300 * half + 10}\n")
                        if rates[0] == rates[1]:
                            words = "a.csv --channels x --window 280 --events e.csv"
                            self.reads_as(words, values[300 * half + 10 :][:280].T)

    def test_rows_that_are_not_even_samples_stop(self):
        steps = np.arange(60)
        for times, cause in [
            (steps // 2 + steps % 2 / 10, "uneven steps"),
            (steps // 2 + steps % 2 / 1000, "uneven steps"),
            (steps // 5, "stands still"),
            (np.where(steps == 40, 38.5, steps), "a.csv:42"),
            ([*steps[:59], "End"], "a.csv:61"),
        ]:
            with self.subTest(cause):
                self.write("a.csv", logger(times))
                self.refused("gaf a.csv --channels x -o o.npy", cause, "--time-column none")
                self.reads_as("a.csv --time-column none --channels x,y,z", VALUES.T)

    def test_a_first_column_that_rises_evenly_may_be_the_time(self):
        times = np.arange(60) / 50
        self.write("a.csv", logger(times, "x-axis,1,2,3\nsecond,Volt,Volt,Volt"))
        self.refused("gaf a.csv --time-axis 0 -o o.npy", '"x-axis"', "--time-column none")
        _, index = self.reads_as("a.csv --time-column x-axis", VALUES.T)
        self.assertEqual(column(index, "channel"), ["1", "2", "3"])
        self.assertEqual(column(index, "sample_rate"), ["50"] * 3)
        self.reads_as("a.csv --time-column none", [times, *VALUES.T])
        notes = ["Length,60,", "Source,CH1,", *[",,"] * 58]
        self.write("a.csv", logger([f"{a},{b}" for a, b in zip(notes, times, strict=True)], ""))
        self.refused("gaf a.csv --time-axis 0 -o o.npy", "--time-column 3")
        self.reads_as("a.csv --time-column 3", VALUES.T)
        self.write("a.csv", logger(times, "t,x (mV),ramp", np.c_[VALUES[:, 0], times]))
        self.reads_as("a.csv --time-axis 0", [VALUES[:, 0], times])

    def test_settings_above_the_header_are_passed_over(self):
        for top in ['"Points =",60,\nInverted,NO,NO,NO\n', "Rate,50,50,50\n**End**,,,\n"]:
            self.write("a.csv", top + logger(np.arange(60) / 50, "Time (s),U (V),U (V),U (V)"))
            _, index = self.reads_as("a.csv --time-axis 0", VALUES.T)
            self.assertEqual(column(index, "sample_rate"), ["50"] * 3)
        self.write("a.csv", "Samples,60,60,60\n" + logger([""] * 60, "X,a,b,c,Comment"))
        self.assertEqual(
            column(self.reads_as("a.csv --time-axis 0", VALUES.T)[1], "channel")[0], "a"
        )

    def test_a_tall_table_of_any_width_stops(self):
        for rows, columns in [(100, 12), (2000, 20)]:
            np.savetxt("a.txt", noise(rows, columns), "%.3f")
            self.refused("gaf a.txt -o o.npy", "--time-axis 0")
        values = np.round(noise(300, 16), 2)
        lines = [[i % 256, *row, *[0.5] * (3 * (i % 10 == 8))] for i, row in enumerate(values)]
        self.write("a.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
        self.refused("gaf a.csv --length 16 -o o.npy", "--time-axis 0")
        self.assertIn("--channels", self.call("gaf a.csv --time-axis 0 -o o.npy", 1).stderr)
        self.reads_as("a.csv --channels 0,15", values.T[[0, 15]])

    def test_a_column_of_numbers_is_never_dropped_as_text(self):
        values = 1500.25 + np.arange(60) ** 2
        self.write("a.csv", logger(range(60), "t,p,kind", [[f'"{v:,}"', "on"] for v in values]))
        self.reads_as("a.csv --time-axis 0", [values])
        self.write("a.csv", logger(range(60), "t,p,x", [[f"${v}", v] for v in values]))
        self.refused("gaf a.csv --time-axis 0 -o o.npy", "a.csv:2", "$1500.25")

    def test_a_column_of_labels_is_no_signal(self):
        for header in ("t,x,y,z,class", "t,ch1,ch2,ch3,state"):
            self.write("a.csv", logger(range(60), header, [[*row, 1] for row in VALUES]))
            self.refused("gaf a.csv --time-axis 0 -o o.npy", "--label-columns 4")
            self.reads_as("a.csv --time-axis 0 --label-columns 4", VALUES.T)

    def test_windows_of_a_wide_table_are_its_parts(self):
        values = np.round(noise(1200, 300) * 1000) / 8
        np.savetxt("a.txt", values)
        planes = self.planes("recurrence a.txt --time-axis 0 --window 4 --step 290")
        windows = [own[at : at + 4] for own in values.T for at in range(0, 1200, 290)]
        self.assert_same(planes, distances(windows))

    def test_a_loggers_table_as_people_save_it_gives_the_clean_files_planes(self):
        for text in [
            "\ufeff" + CLEAN.replace("\n", "\r\n"),
            CLEAN.replace(",", ";").replace(".", ","),
            CLEAN.replace(",", "\t"),
            CLEAN.replace("\n", ",\n"),
            CLEAN.replace("\n", "\n\n"),
            "Logger 7\nSerial,1234\n\n" + CLEAN,
            CLEAN.replace("z\n", "z\ns,g,g,g\n"),
            CLEAN.replace("z\n", "z\n,V,A,\n"),
            CLEAN.replace("z\n", "z\n-,V,A,W\n"),
            CLEAN.upper(),
            "# " + CLEAN,
            '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
        ]:
            with self.subTest(text[:60]):
                self.write("a.csv", text)
                self.assert_same(
                    self.planes("recurrence a.csv --channels x,y,z"), distances(VALUES.T)
                )

    def test_a_long_table_is_read_in_parts(self):
        values = np.round(noise(5000, 3) * 1000)
        self.write("a.csv", logger(np.arange(5000) / 50, values=values))
        windows = [values[start : start + 100, 1] for start in range(0, 4901, 1000)]
        self.reads_as("a.csv --channels y --window 2s --step 1000", windows)

    def test_a_label_may_be_in_any_column(self):
        self.write("a.csv", "s0,s1,s2,label\n1.5,2,4,+1\n3,5,9,-1\n")
        self.refused("gaf a.csv -o out.npy", "--label-columns 3")
        for name in ("label", "Label", "3", "-1"):
            _, index = self.reads_as(f"a.csv --label-columns {name}", [[1.5, 2, 4], [3, 5, 9]])
            self.assertEqual([row.get(name, row.get("label_1")) for row in index], ["+1", "-1"])
        np.save("a.npy", [[1.5, 7, 2, 4], [3, 8, 5, 9]])
        _, index = self.reads_as("a.npy --label-columns 1", [[1.5, 2, 4], [3, 5, 9]])
        self.assertEqual(column(index, "label_1"), ["7", "8"])

    def test_a_missing_value_never_shifts_the_later_ones(self):
        for gap in ('""', "", "NA"):
            self.write("a.csv", f"v\n1\n2\n{gap}\n6\n7\n")
            self.refused("gaf a.csv -o out.npy", "a.csv:4", "--fill-gaps")
            self.reads_as("a.csv --fill-gaps", [[1, 2, 4, 6, 7]])
        self.write("a.csv", "time,x,y\n0.0,,1\n0.5,2,\n1.0,,\n1.5,6,7\n2.0,,9\n")
        self.reads_as("a.csv --time-axis 0 --fill-gaps", [[2, 2, 4, 6, 6], [1, 3, 5, 7, 9]])
        line = np.arange(1000.0)
        np.save("a.npy", np.where((line > 10) & (line < 900), np.nan, line))
        self.reads_as("a.npy --fill-gaps --window 250", line.reshape(4, 250))

    def test_no_row_is_dropped_in_silence(self):
        self.write("a.csv", "a,1.5,2,3\n#b,4,x,6\n")
        self.refused("gaf a.csv --skip-columns 1 -o new.npy", "a.csv:2", "comment")
        self.write("a.csv", "?\n1\n2\n")
        self.refused("gaf a.csv -o new.npy", "a.csv:1", "missing")

    def test_the_limit_of_lines_above_a_table_is_named(self):
        self.write("d/a.csv", "words\n" * 1000 + "1.5,2,3\n4,5,6\n")
        self.reads_as("d", [[1.5, 2, 3], [4, 5, 6]])
        self.write("d/b.csv", "words\n" * 1001 + "1.5,2,3\n4,5,6\n")
        self.refused("gaf d -o out.npy", "b.csv", "limit of 1000 lines")
