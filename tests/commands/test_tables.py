import numpy as np
from common import CommandTest, column, distances, noise, read_index

ROWS = [[1.5, -2, 3.25, 40], [0.5, 6, -7e-3, 8]]
CLEAN = "1.5,-2,3.25,40\n0.5,6,-7e-3,8\n"


class Tables(CommandTest):
    def test_a_table_as_people_save_it_gives_the_clean_files_planes(self):
        for text in [
            CLEAN,
            CLEAN.strip(),
            "\ufeff" + CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r"),
            CLEAN.replace(",", ";"),
            CLEAN.replace(",", ";").replace(".", ","),
            CLEAN.replace(",", "\t"),
            CLEAN.replace(",", " , "),
            "  " + CLEAN.replace(",", "   "),
            CLEAN.replace("\n", ",\n\n,,,\n"),
            "t1,t2,t3,t4\n" + CLEAN,
            "Export of 2024-01-02, sensor 3\n\nx 1,x 2,x 3,x 4\n" + CLEAN,
            "10Hz,20Hz,5%,95%\n" + CLEAN,
            "sep=;\n" + CLEAN.replace(",", ";"),
            "# 0,1,2,3\n" + CLEAN + "# the end\n",
            '"+1.5","-2","3.25","40"\n"0.5","6","-7E-3","8"\n',
        ]:
            with self.subTest(text):
                self.write("in.csv", text)
                self.assert_same(self.planes("recurrence in.csv"), distances(ROWS))

    def test_a_single_column_is_one_signal(self):
        for text, flags in [
            ("value\n\n1.5\n\n-2\n\n3.25\n\n40\n\n", ""),
            (
                "date;t\n2024-01-01;1,5\n2024-01-02;-2\n2024-01-03;3,25\n2024-01-04;40\n",
                "--skip-columns 1",
            ),
            ("\u6e29\u5ea61\n1.5\n-2\n3.25\n40\n", ""),
            ("\u00b0C at 2 m\n1.5\n-2\n3.25\n40\n", ""),
            ("Wert\n01,50\n-2\n3,25\n40,00\n", ""),
            ("# 50 Hz\n1.5\n-2\n3.25\n40\n", ""),
            ("1.5\n-2\n3.25\n40\nNaN\nnan\n", "--trim-nan"),
        ]:
            self.write("in.txt", text)
            self.assert_same(self.planes(f"recurrence in.txt {flags}"), distances(ROWS[0]))

    def test_no_row_is_lost_to_its_label_and_no_title_is_taken_for_a_row(self):
        first, second = CLEAN.splitlines()
        for top in ["a\tb", "a &amp; b", '"a,b"', "Sensor 3\n\nlabel,a,b,c,d\nwalk"]:
            with self.subTest(top):
                self.write("in.csv", f"{top},{first}\nrun,{second}\n")
                self.assert_same(self.planes("recurrence in.csv --skip-columns 1"), distances(ROWS))
        self.write("in.csv", f'"a\nb",{first}\nrun,{second}\n')
        self.refused("recurrence in.csv -o o.npy --skip-columns 1", "in.csv:1", "line break")

    def test_rows_of_the_ucr_archive_have_labels_and_nan_padding(self):
        self.write("Coffee_TRAIN", "1\t0.5\t1.5\t2.5\n-1\t3\t5\tNaN\n")
        self.call("recurrence Coffee_TRAIN -o out/ --skip-columns 1 --trim-nan --index index.csv")
        self.assert_same(np.load("out/Coffee_TRAIN_1.npy"), distances([3, 5])[0])
        self.assertEqual(column(read_index("index.csv"), "label_1"), ["1", "-1"])

    def test_what_is_wrong_or_ambiguous_is_refused_with_file_and_line(self):
        for text, parts in [
            ("1.5,2.x,3,4\n" + CLEAN, ["in.csv:1", '"2.x"']),
            (CLEAN + "\n1,2,three,4\n", ["in.csv:4", "column 2"]),
            (CLEAN + "1,,3,4\n", ["in.csv, line 3", "missing"]),
            ("walk,1.5,2,3\nrun,4,5,6\n", ["in.csv:1", "--skip-columns 1"]),
            ("0,1,2,3\n" + CLEAN, ["in.csv:1", "header"]),
            (",a,b,c\n0,1.5,2,3\n1,4,5,6\n", ["in.csv:1", "--skip-columns 1"]),
            (",0,1,2\n0,1.5,2,3\n1,4,5,6\n", ["in.csv:1", "--skip-columns 1"]),
            ("1,5\n2,25\n3\n", ["in.csv:1", "decimal comma"]),
            ("1,500;2;3\n4;5,250;6\n", ["in.csv:1", "thousands"]),
            ("1\n2\n1 234\n", ["in.csv:3", "2 cells"]),
            ("1\nNaN\n3\n", ["in.csv:2", "NaN"]),
            ("1.5,2,3\n4,5,6,7\n", ["line 2", "--length"]),
            ("v\nn/a\n2\n3\n", ["in.csv:2", "missing"]),
            ("v\n#DIV/0!\n2\n3\n", ["in.csv:2", "#DIV/0!"]),
            ("v\nabout 1.5\n2\n3\n", ["in.csv:2", "about 1.5"]),
            ("\u22121.5\n2\n3\n", ["in.csv:1", "\u22121.5"]),
            ("\uff11.\uff15\n2\n3\n", ["in.csv:1", "not a number"]),
            ("v\n1.5\u00a0\n2\n3\n", ["in.csv:2", "not a number"]),
            ("$1.50\n2\n3\n", ["in.csv:1", "$1.50"]),
            ("15 V\n2\n3\n", ["in.csv:1", "15 V", "--skip-rows 1"]),
            ("\u22121,\u22122,\u22123,\u22124\n" + CLEAN, ["in.csv:1", "\u22121"]),
            ("a,b,c,d\n(1.5),(2),3.25,40\n" + CLEAN, ["in.csv:2", "(1.5)"]),
            ("$1.50,$2,$3,$4\n" + CLEAN, ["in.csv:1", "$1.50"]),
            ("1.5V,2V,3V,4\n" + CLEAN, ["in.csv:1", "1.5V"]),
            ("-\n2\n3\n", ["in.csv:1", "--skip-rows 1"]),
            ("only words\n", ["in.csv", "no row of numbers"]),
            ("", ["in.csv", "no row of numbers"]),
            (CLEAN.encode("utf-16"), ["in.csv", "UTF-8"]),
        ]:
            with self.subTest(text):
                self.write("in.csv", text)
                self.refused("recurrence in.csv -o out.npy", *parts)

    def test_a_label_an_id_or_a_total_never_becomes_samples(self):
        values = np.round(noise(12, 6), 3)
        rows = [",".join(map(str, row)) for row in values]
        names = ",".join(f"s{i}" for i in range(6))
        last = [f"{row},{i % 3}" for i, row in enumerate(rows)]
        first = [f"{i},{row}" for i, row in enumerate(rows)]
        total = ",".join(f"{value:.3f}" for value in values.sum(0, dtype=float))
        for lines, advice in [
            ([f"{names},label", *last], "--label-columns 6"),
            ([f"{names},y", *last], "--label-columns 6"),
            (last, "--label-columns -1"),
            ([f"subject,{names}", *first], "--skip-columns 1"),
            (first, "--skip-columns 1"),
            (["1,2,3,4,5,6", *rows], "--skip-rows"),
            (["400,402,404,406,408,410", *rows], "--skip-rows"),
            (["12", *rows], "--skip-rows 1"),
        ]:
            with self.subTest(lines[0]):
                self.write("in.csv", "\n".join(lines))
                self.refused("gaf in.csv -o o.npy", "in.csv", advice)
                self.reads_as(f"in.csv {advice}" + " 1" * (advice == "--skip-rows"), values)
        self.write("in.csv", "\n".join(["0,1,2,3,4,5,kind", *last]))
        self.refused("gaf in.csv -o o.npy", "--label-columns 6")
        self.reads_as("in.csv --label-columns kind", values)
        for line in (f"Gesamt,{total}", f"Mean,{rows[0]}", f"#b,{rows[0]}"):
            with self.subTest(line):
                self.write("in.csv", "".join(f"a,{row}\n" for row in rows) + line)
                self.refused("gaf in.csv --skip-columns 1 -o o.npy", "in.csv:13", "--skip-rows 0")
                self.assertEqual(len(self.planes("gaf in.csv --skip-columns 1 --skip-rows 0")), 13)
        self.write("in.csv", "1.5,2,3\n#4,5,6\n")
        self.refused("gaf in.csv -o o.npy", "in.csv:2", '"# "')

    def test_a_start_time_and_a_rate_never_become_samples(self):
        for width in (1, 3):
            values = np.round(noise(40, width), 3)
            np.savetxt("in.csv", [[1.6e9] * width, [64] * width, *values], "%.3f", ", ")
            self.refused("gaf in.csv --time-axis 0 -o o.npy", "in.csv:1", "--skip-rows")
            self.reads_as("in.csv --time-axis 0 --skip-rows 2", values.T)

    def test_a_table_with_nuls_is_a_bad_file(self):
        self.write("d/a.csv", CLEAN)
        for text in (CLEAN, CLEAN[:-3], "", CLEAN * 3000):
            self.write("d/b.csv", text + "\0" * 300)
            self.refused("gaf d -o o.npy --time-axis 1", "b.csv", "NUL", "--skip-bad")

    def test_windows_of_a_long_row_are_its_parts(self):
        values = np.round(noise(2, 3000) * 1000) / 8
        self.write("in.csv", "".join(f"a,{','.join(map(str, row))},b\n" for row in values))
        words = "in.csv --skip-columns 1 --label-columns -1 --window 1000"
        self.reads_as(words, values.reshape(6, 1000))
