"""Tables with signals in columns, and rows that must not come or go in silence."""

import numpy as np
from common import CommandTest, column, distances, noise

VALUES = np.round(noise(60, 3) * 1000) / 8


def logger(times, header="time,x,y,z", values=VALUES):
    rows = (",".join(map(str, [time, *row])) for time, row in zip(times, values, strict=False))
    return "\n".join([header, *rows, ""])


CLEAN = logger(np.arange(60) / 50)


class Columns(CommandTest):
    def test_a_loggers_table_is_never_read_sideways(self):
        self.write("a.csv", CLEAN)
        self.refused("gaf a.csv -o out.npy", "time, x, y, z", "--time-axis 0", "--channels")
        _, index = self.reads_as("a.csv --time-axis 0", VALUES.T)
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
            ("timestamp", 1_700_000_000_000 + steps * 10, 100),
            ("when", stamps, 4),
            ("when", [f"{stamp}+01:00".replace("T", " ") for stamp in stamps], 4),
            ("clock", [str(stamp)[11:] for stamp in stamps], 4),
            ("date", [f"{1 + day // 31}/{1 + day % 31}/2024" for day in steps], 1 / 86400),
        ]:
            with self.subTest(header=header, first=times[0]):
                self.write("a.csv", logger(times, f"{header},x,y,z"))
                self.refused("gaf a.csv -o out.npy", "--time-axis 0")
                messages, index = self.reads_as("a.csv --time-axis 0", VALUES.T)
                self.assertEqual(float(index[0]["sample_rate"]), rate)
                self.assertNotIn("warning", messages)

    def test_a_doubtful_clock_gets_a_warning(self):
        steps = np.arange(60)
        for times, warning in [
            ((steps + 9 * (steps > 30)) / 50, "uneven steps"),
            (steps % 40 / 50, "goes backwards at line 42"),
            (steps * 5, "no unit"),
        ]:
            self.write("a.csv", logger(times))
            self.assertIn(warning, self.reads_as("a.csv --time-axis 0", VALUES.T)[0])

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
        self.assertIn("--label-columns", self.call("gaf a.csv -o out.npy").stderr)
        for name in ("label", "Label", "3", "-1"):
            _, index = self.reads_as(f"a.csv --label-columns {name}", [[1.5, 2, 4], [3, 5, 9]])
            self.assertEqual([list(row.values())[-1] for row in index], ["+1", "-1"])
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

    def test_no_row_is_dropped_or_added_in_silence(self):
        for text, flags, line in [
            ("1,2,3,4\n1.5,6,7,8\n", "", 1),
            ("a,1.5,2,3\n#b,4,5,6\n", "--skip-columns 1", 2),
            ("1.5,2,3\n#4,5,6\n", "", 2),
            ("a,1.5,2,3\nb,4,5,6\nTotal,5.5,7,9\n", "--skip-columns 1", 3),
        ]:
            with self.subTest(text):
                self.write("a.csv", text)
                messages = self.call(f"gaf a.csv {flags} -o out.npy --force").stderr
                self.assertIn(f"warning: a.csv:{line}", messages)
        self.write("a.csv", "a,1.5,2,3\n#b,4,x,6\n")
        self.refused("gaf a.csv --skip-columns 1 -o new.npy", "a.csv:2", '"x"')
        self.write("a.csv", "?\n1\n2\n")
        self.refused("gaf a.csv -o new.npy", "a.csv:1", "missing")

    def test_the_limit_of_lines_above_a_table_is_named(self):
        self.write("d/a.csv", "words\n" * 1000 + "1.5,2,3\n4,5,6\n")
        self.reads_as("d", [[1.5, 2, 3], [4, 5, 6]])
        self.write("d/b.csv", "words\n" * 1001 + "1.5,2,3\n4,5,6\n")
        self.refused("gaf d -o out.npy", "b.csv", "limit of 1000 lines")
