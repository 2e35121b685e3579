"""Labels from a table of file names."""

import os
from pathlib import Path

from common import CommandTest, column, noise, read_index

JOB = "recurrence clips --labels t.csv"


class LabelTables(CommandTest):
    def setUp(self):
        super().setUp()
        os.makedirs("clips/more")
        for name in ("1", "2", "more/b c"):
            self.write_wav(f"clips/{name}.wav", noise(8), 1000)

    def labels(self, text, name="kind", words=JOB):
        self.write("t.csv", text)
        self.planes(f"{words} --index i.csv")
        return column(read_index("i.csv"), name)

    def test_a_table_as_people_save_it_gives_the_same_labels(self):
        whole = Path("clips").resolve()
        for text in [
            "file,kind\n2.wav,x\nother.wav,w\n1.wav,2\nb c.wav,z",
            "\ufeffMy clips, March;\r\n;\r\nkind;File Name;\r\n"
            "2;1.wav;\r\n\r\nx;2.wav;\r\nz;b c.wav;\r\n",
            "client\tpath\tkind\na,b;c\tother.wav\tw\nd\t1.wav\t2\n\t2.wav\tx\ne\tb c.wav\tz\n",
            ',kind,id\n0,"2","1"\n1,"x","2"\n2,"z","b c"\n',
            "fold,fname,kind\n2,1,2\n1,2,x\n1,b c,z\n",
            "Aufnahme | kind\nother | w\n1 | 2\n2 | x\nmore/b c | z\n",
            'file kind\n1.wav 2\n2.wav   x\n"b c.wav" z\n',
            f"# file, kind\r./clips/1.wav, 2\r{whole}/2.wav, x\rmore\\b c.wav, z\r1.wav, 2\r",
            '{"audio_filepath": "1.wav", "kind": 2}\n\n{"kind": "x", "audio_filepath": "2.wav"}\n'
            '{"audio_filepath": "more/b c.wav", "kind": "z", "tags": [1]}\n',
        ]:
            with self.subTest(text):
                self.assertEqual(self.labels(text), ["2", "x", "z"])

    def test_without_a_header_the_labels_are_numbered(self):
        for text in ("7.wav,w\n1.wav,2\n2.wav,x\nb c.wav,z\n", "2|1.wav\nx|2.wav\nz|b c.wav\n"):
            self.assertEqual(self.labels(text, "label_1"), ["2", "x", "z"])

    def test_transcripts_keep_their_quotes_commas_and_lines(self):
        texts = ['"No, he said', 'so; and "so"', 'the end"']
        for head, separator in (("path\tkind\n", "\t"), ("id|kind\n", "|"), ("id kind\n", " ")):
            rows = zip(("1", "2", '"b c"'), texts, strict=True)
            rows = [separator.join(row) for row in rows]
            rows[2] = rows[2].replace('"b c"', "b c") if separator != " " else rows[2]
            self.assertEqual(self.labels(head + "\n".join(rows)), texts)
        text = 'file,kind\n1,"a, ""b""\nc"\n2,=1\nb c,\n'
        self.assertEqual(self.labels(text), ['a, "b"\nc', "'=1", ""])

    def test_an_unclear_table_is_refused_with_its_cause(self):
        rest = "2.wav,x\nb c.wav,z\n"
        for text, *parts in [
            (f"file,kind\n{rest}", "1.wav has no row", "--labelled-only"),
            (f"file,kind\n1.WAV,y\n{rest}", "1.wav has no row", 'line 2 has "1.WAV"'),
            (f"file,kind\n1.wav,y\n{rest}1,w\n", "lines 2 and 5", "--events"),
            (f"file,kind\n1.wav,yes, no\n{rest}", "t.csv:2", "double quotes"),
            (f"1.wav,yes, no\n{rest}", "t.csv:2", "double quotes"),
            ("file,kind\n1.mp3,1\n2.mp3,2\n", "no row of t.csv names an input", "1.mp3"),
            ("noisy,clean\n1.wav,2.wav\n2.wav,1.wav\n", "columns 0 and 1", '"file"'),
            ("file,\n1.wav,\n", "no column of labels"),
            ("", "no row of t.csv"),
            ('{"file": "1.wav",\n"kind": 1}', "t.csv:1", "JSON"),
            ("1.wav," + "x," * 2000, "limit"),
        ]:
            with self.subTest(text[:80]):
                self.write("t.csv", text)
                self.refused(f"{JOB} -o out.npy", *parts)
        for encoding in ("utf-16", "latin-1"):
            Path("t.csv").write_text("file,kind\n1.wav,é\n", encoding)
            self.refused(f"{JOB} -o out.npy", "UTF-8")

    def test_a_name_that_fits_two_files_counts_from_the_tables_folder_or_is_refused(self):
        self.write_wav("clips/more/1.wav", noise(8), 1000)
        self.write("t.csv", "file,kind\n1.wav,x\n")
        self.refused(f"{JOB} -o out.npy", "t.csv:2", "clips/1.wav", "clips/more/1.wav")
        self.write("clips/more/t.csv", "file,kind\n1.wav,7\n")
        self.planes("recurrence clips --labels clips/more/t.csv --labelled-only --index i.csv")
        self.assertEqual(column(read_index("i.csv"), "source"), ["clips/more/1.wav"])

    def test_labelled_only_picks_the_files_and_warns_of_absent_ones(self):
        self.write("t.csv", "file,kind\n2.wav,x\nlost.wav,y\n")
        done = self.call(f"{JOB} --labelled-only --group-by kind -o out/")
        self.assertIn('t.csv:3: "lost.wav" is not among the inputs', done.stderr)
        self.assertEqual([str(path) for path in Path("out").rglob("*.npy")], ["out/x/2.npy"])
        self.refused("recurrence clips --labelled-only -o x.npy", "--labels", status=2)

    def test_the_table_is_never_written_over_and_other_labels_do_not_resume(self):
        text = "file,kind\n1,x\n2,y\nb c,z\n"
        self.write("t.csv", text)
        self.refused(f"{JOB} -o out.npy --index t.csv --force", "t.csv", status=2)
        self.call(f"{JOB} -o out.npy --index i.csv")
        self.write("t.csv", text + "other,w\n")
        self.call(f"{JOB} -o out.npy --index i.csv --resume")
        self.write("t.csv", text.replace("x", "w"))
        self.refused(f"{JOB} -o out.npy --index i.csv --resume", "out.npy")
