from pathlib import Path

import numpy as np
from common import CommandTest, distances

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
        self.refused("recurrence in.csv -o o.npy --skip-columns 1", "in.csv:2", "line break")

    def test_rows_of_the_ucr_archive_have_labels_and_nan_padding(self):
        self.write("Coffee_TRAIN", "1\t0.5\t1.5\t2.5\n-1\t3\t5\tNaN\n")
        self.call("recurrence Coffee_TRAIN -o out/ --skip-columns 1 --trim-nan --index index.csv")
        self.assert_same(np.load("out/Coffee_TRAIN_1.npy"), distances([3, 5])[0])
        self.assertTrue(Path("index.csv").read_text().endswith("Coffee_TRAIN,1,2,-1\n"))

    def test_what_is_wrong_or_ambiguous_is_refused_with_file_and_line(self):
        for text, parts in [
            ("1.5,2.x,3,4\n" + CLEAN, ["in.csv:1", '"2.x"']),
            (CLEAN + "\n1,2,three,4\n", ["in.csv:4", "column 3"]),
            (CLEAN + "1,,3,4\n", ["in.csv, line 3", "missing"]),
            ("walk,1,2,3\nrun,4,5,6\n", ["in.csv:1", "--skip-columns 1"]),
            ("0,1,2,3\n" + CLEAN, ["in.csv:1", "header"]),
            (",a,b,c\n0,1.5,2,3\n1,4,5,6\n", ["in.csv:1", "--skip-columns 1"]),
            (",0,1,2\n0,1.5,2,3\n1,4,5,6\n", ["in.csv:1", "--skip-columns 1"]),
            ("1,5\n2,25\n3\n", ["in.csv:1", "decimal comma"]),
            ("1,500;2;3\n4;5,250;6\n", ["in.csv:1", "thousands"]),
            ("1\n2\n1 234\n", ["in.csv:3", "single column"]),
            ("1\nNaN\n3\n", ["in.csv:2", "NaN"]),
            ("1,2,3\n4,5,6,7\n", ["line 2", "--length"]),
            ("v\nn/a\n2\n3\n", ["in.csv:2", "missing"]),
            ("v\n#DIV/0!\n2\n3\n", ["in.csv:2", "#DIV/0!"]),
            ("v\nabout 1.5\n2\n3\n", ["in.csv:2", "about 1.5"]),
            ("\u22121.5\n2\n3\n", ["in.csv:1", "\u22121.5"]),
            ("\uff11.\uff15\n2\n3\n", ["in.csv:1", "not a number"]),
            ("v\n1.5\u00a0\n2\n3\n", ["in.csv:2", "not a number"]),
            ("$1.50\n2\n3\n", ["in.csv:1", "$1.50"]),
            ("15 V\n2\n3\n", ["in.csv:1", "15 V", 'start it with "# "']),
            ("\u22121,\u22122,\u22123,\u22124\n" + CLEAN, ["in.csv:1", "\u22121"]),
            ("a,b,c,d\n(1.5),(2),3.25,40\n" + CLEAN, ["in.csv:2", "(1.5)"]),
            ("$1.50,$2,$3,$4\n" + CLEAN, ["in.csv:1", "$1.50"]),
            ("1.5V,2V,3V,4\n" + CLEAN, ["in.csv:1", "1.5V"]),
            ("only words\n", ["in.csv", "no row of numbers"]),
            ("", ["in.csv", "no row of numbers"]),
            (CLEAN.encode("utf-16"), ["in.csv", "UTF-8"]),
        ]:
            with self.subTest(text):
                self.write("in.csv", text)
                self.refused("recurrence in.csv -o out.npy", *parts)
