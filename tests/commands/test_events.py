import os
from pathlib import Path

import numpy as np
from common import CommandTest, distances, noise

JOB = "recurrence a.wav --window 8 --events e.csv"


class Events(CommandTest):
    def setUp(self):
        super().setUp()
        self.signal = self.write_wav("a.wav", noise(4000), 1000)[0]

    def windows(self, *starts):
        return distances([self.signal[start : start + 8] for start in starts])

    def index(self):
        return Path("i.csv").read_text().splitlines()

    def test_windows_start_at_the_events_and_carry_their_labels(self):
        self.write("e.csv", 'start,kind,length\n1500,"a, ""b""",1\n20,=c\n')
        self.assert_same(self.planes(f"{JOB} --index i.csv"), self.windows(1500, 20))
        self.assertEqual(
            self.index(),
            [
                "plane,source,row,length,start,kind,event_length,sample_rate",
                '0,a.wav,0,4000,1500,"a, ""b""",1,1000',
                "1,a.wav,0,4000,20,'=c,,1000",
            ],
        )

    def test_a_table_as_people_save_it_gives_the_same_windows(self):
        for text in [
            "1500\n20",
            "1.5s,x\n0.02 s,y\n",
            "Start (s)\n1,5\n0,02\n",
            "\ufeffMy events;\r\n;\r\nKind;Seconds\r\nx;1,5\r\n\r\ny;0,02\r\n",
            "onset\tduration\ttrial_type\n1.500\tn/a\tgo\n0.020\t1\tstop\n",
            ",start\n0,1500.0\n1,20.0\n",
            "1.5e+03\n2.0e+01\n",
            "# seconds kind\n1.5e+00 1\n2.0e-02 2\n",
            "Start of each trial\nkind,start\nonset,1500\nstart,20\n",
            "# start at the door\nsample kind\n1500 x\n# skipped\n20 y\n",
            '"kind","start"\r"#1","1500"\r#2,20\r',
        ]:
            with self.subTest(text):
                self.write("e.csv", text)
                self.assert_same(self.planes(JOB), self.windows(1500, 20))

    def test_an_unclear_table_is_refused_with_its_line(self):
        for text, *parts in [
            ("time,kind\n1,x\n", "e.csv:2", '"seconds"'),
            ("time\n1\n", "e.csv:2", '"seconds"'),
            ("start\n1\n2.5\n", "e.csv:3", "whole number"),
            ("start;kind\n1.500;x\n", "e.csv:2", "without marks"),
            ("seconds;kind\n1,500;x\n", "e.csv:2", "thousands"),
            ("1.000000\t2.000000\tx\n", "e.csv:1", "seconds"),
            ("1,5\n", "e.csv:1", "header"),
            ("start,kind\n#DIV/0!,x\n1,y\n", "e.csv:2", "#DIV/0!"),
            ("#N/A\n1\n", "e.csv:1", "#N/A"),
            ("start\n-1\n", "e.csv:2", "from 0"),
            ("start,kind\n,x\n", "e.csv:2", "not a number"),
            ("seconds,kind\n1,5,x\n", "e.csv:2", "3 cells"),
            ('start,kind\n1,"x\ny"\n', "e.csv:2", "line break"),
            ("start,start\n1,2\n", "e.csv:1", "two columns"),
            ("start,channel\n1,1\n", "e.csv:2", "no row or channel 1"),
            ("start,file\n1,b.wav\n", "e.csv:2", "b.wav", "not among the inputs"),
            ("start\n", "no event"),
            ("start\n1\n".encode("utf-16"), "UTF-8"),
            ("start\n4000\n", "a.wav", "4000", "outside"),
            ("start\n3995\n", "a.wav", "3995", "--pad-last"),
        ]:
            with self.subTest(text):
                self.write("e.csv", text)
                self.refused(f"{JOB} -o o.npy", *parts)

    def test_events_need_a_window_and_no_step_and_a_rate_for_seconds(self):
        self.write("e.csv", "seconds\n1\n")
        np.save("a.npy", self.signal)
        self.refused("gaf a.wav --events e.csv -o o.npy", "--window", status=2)
        self.refused(f"{JOB} --step 4 -o o.npy", "--step", status=2)
        words = JOB.replace("a.wav", "a.npy")
        self.refused(f"{words} -o o.npy", "--sample-rate", status=2)
        self.assert_same(self.planes(f"{words} --sample-rate 100"), self.windows(100))
        self.refused(f"{JOB} -o o.npy --index e.csv --force", "both an input", status=2)

    def test_one_table_serves_many_recordings_and_may_lie_among_them(self):
        one = self.write_wav("d/x/r.wav", noise(50, seed=1))
        two = self.write_wav("d/y/r.wav", noise(2, 50, seed=2))
        self.write("d/e.csv", "file,start\ny\\r.wav,3\nx/r,7\ngone.wav,1\n")
        words = "recurrence d --window 8 --events d/e.csv"
        self.assertIn('"gone.wav" is not among', self.call(f"{words} -o o.npy").stderr)
        self.assert_same(np.load("o.npy"), distances([one[0, 7:15], *two[:, 3:11]]))
        self.write("d/e.csv", "file,channel,start\ny/r,1,3\n")
        self.assert_same(self.planes(words), distances(two[1, 3:11]))
        self.write("d/e.csv", "file,start\nr.wav,3\n")
        self.refused(f"{words} -o p.npy", "d/x/r.wav or d/y/r.wav")
        self.write("d/e.csv", "start\n3\n")
        self.refused(f"{words} -o p.npy", 'column "file"')

    def test_starts_are_in_the_files_samples_and_the_index_counts_after_resampling(self):
        self.write("e.csv", "start\n100\n")
        got = self.planes(f"{JOB} --resample 500 --index i.csv")
        self.assertEqual(self.index()[1], "0,a.wav,0,4000,50,1000")
        every = self.planes("recurrence a.wav --resample 500 --window 8 --step 50")
        self.assert_same(got[0], every[1])

    def test_a_run_does_not_resume_with_other_events(self):
        np.save("good.npy", self.signal)
        np.save("bad.npy", [np.nan] * 50)
        self.write("e.csv", "file,start\ngood,1\ngood,2\nbad,0\n")
        flags = "--window 8 --events e.csv -o o.npy --resume"
        # One thread of the host has finished the good windows when it comes to the bad one.
        flags += " --backend host --chunk-size 1 --host-threads 1"
        self.call(f"recurrence good.npy bad.npy {flags}", 1)
        os.remove("bad.npy")
        self.write("e.csv", "file,start\ngood,1\ngood,3\nbad,0\n")
        self.refused(f"recurrence good.npy {flags}", "--events was 3 events")
        self.write("e.csv", "file;start\r\ngood;1\r\ngood;2\r\nbad;0\r\n")
        self.assertIn("resumed", self.call(f"recurrence good.npy {flags}").stderr)
        self.assert_same(np.load("o.npy"), self.windows(1, 2))
