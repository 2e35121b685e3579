import os

import numpy as np
from common import CommandTest, column, distances, noise, read_index

JOB = "recurrence a.wav --window 8 --events e.csv"


class Events(CommandTest):
    def setUp(self):
        super().setUp()
        self.signal = self.write_wav("a.wav", noise(4000), 1000)[0]

    def windows(self, *starts):
        return distances([self.signal[start : start + 8] for start in starts])

    def test_windows_start_at_the_events_and_carry_their_labels(self):
        self.write("e.csv", 'start,kind,length\n1500,"a, ""b""",1\n20,=c\n')
        self.assert_same(self.planes(f"{JOB} --index i.csv"), self.windows(1500, 20))
        index = read_index("i.csv")
        self.assertEqual(column(index, "start"), ["1500", "20"])
        self.assertEqual(column(index, "kind"), ['a, "b"', "'=c"])
        self.assertEqual(column(index, "event_length"), ["1", ""])

    def test_a_table_as_people_save_it_gives_the_same_windows(self):
        for text in [
            "1500\n20",
            "1.5s,x\n0.02 s,y\n",
            "Start (s)\n1,5\n0,02\n",
            "\ufeffMy events;\r\n;\r\nKind;Seconds\r\nx;1,5\r\n\r\ny;0,02\r\n",
            "onset\tduration\ttrial_type\n1.500\tn/a\tgo\n0.020\t0.01\tstop\n",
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
            ("time,kind\n1,x\n", "e.csv:1", '"seconds"', "--time-unit"),
            ("when\n1\n", "e.csv:1", '"seconds"'),
            ("start\n1\n2.5\n", "e.csv:3", "whole number"),
            ("start;kind\n1.500;x\n", "e.csv:2", "without marks"),
            ("seconds;kind\n1,500;x\n", "e.csv:2", "thousands"),
            ("1.000000\t2.000000\tx\n", "e.csv:1", "seconds"),
            ("1,5\n", "e.csv:1", "header"),
            ("10\t11\tcall\n", "e.csv:1", "header"),
            ("seconds,end\n2,1\n", "e.csv:2", "before the start"),
            ("start,kind\n#DIV/0!,x\n1,y\n", "e.csv:2", "#DIV/0!"),
            ("#N/A\n1\n", "e.csv:1", "#N/A"),
            ("start\n-1\n", "e.csv:2", "from 0"),
            ("start,kind\n,x\n", "e.csv:2", "not a number"),
            ("seconds,kind\n1,5,x\n", "e.csv:2", "3 cells"),
            ('start,kind\n1,"x\ny"\n', "e.csv:2", "line break"),
            ("start,start\n1,2\n", "e.csv:1", "two columns"),
            ("start,channel\n1,1\n", "e.csv:2", "no row or channel 1"),
            ("start,file\n1,b.wav\n", "e.csv:2", "b.wav", "not among the inputs"),
            ("start\n", "no row"),
            ("start\n1\n".encode("utf-16"), "UTF-8"),
            ("start\n4000\n", "a.wav", "4000", "outside"),
            ("start\n3995\n", "a.wav", "3995", "--pad-last"),
        ]:
            with self.subTest(text):
                self.write("e.csv", text)
                self.refused(f"{JOB} -o o.npy", *parts)

    def test_events_need_a_window_and_a_rate_for_seconds(self):
        self.write("e.csv", "seconds\n1\n")
        np.save("a.npy", self.signal)
        self.refused("gaf a.wav --events e.csv -o o.npy", "--window", status=2)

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
        self.assertEqual(column(read_index("i.csv"), "start"), ["50"])
        every = self.planes("recurrence a.wav --resample 500 --window 8 --step 50")
        np.testing.assert_allclose(got[0], every[1], 0, 1e-6)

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


class Stretches(CommandTest):
    """Events with a duration or an end."""

    def setUp(self):
        super().setUp()
        self.signal = self.write_wav("a.wav", noise(4000), 1000)[0]

    def starts(self, table, flags="--window 0.5s", inputs="a.wav"):
        self.write("e.csv", table)
        self.planes(f"gaf {inputs} --events e.csv --size 4 --index i.csv {flags}")
        return [int(start) for start in column(read_index("i.csv"), "start")]

    def test_an_event_gives_a_window_at_every_step_and_at_least_one(self):
        for table in [
            "onset,duration\n1,1.7\n3,0.1\n",
            "seconds,end\n1,2.7\n3,3.1\n",
            "onset,offset\n1,2.7\n3,3.1\n",
            "Begin Time (s)\tEnd Time (s)\n1\t2.7\n3\t3.1\n",
            "start (ms),duration (s)\n1000,1.7\n3000,0.1\n",
            "start_sample,end\n1000,2700\n3000,3100\n",
            "start,end\n1s,2.7s\n3s,3.1s\n",
        ]:
            with self.subTest(table):
                self.assertEqual(self.starts(table), [1000, 1500, 2000, 3000])
        self.assertEqual(self.starts(table, "--window 0.5s --step 0.6s"), [1000, 1600, 2200, 3000])
        self.assertEqual(self.starts(table, "--window 0.5s --onsets-only"), [1000, 3000])
        self.assertEqual(self.starts(table, "--window 250 --resample 500"), [500, 750, 1000, 1500])

    def test_an_event_ends_with_its_recording(self):
        table = "onset,duration,kind\n2.7,30,x\n50,30,y\n"
        self.assertEqual(self.starts(table), [2700, 3200])
        self.assertEqual(self.starts(table, "--window 0.5s --pad-last"), [2700, 3200, 3700])
        messages = self.call("gaf a.wav --events e.csv --window 50 -o o.npy").stderr
        self.assertIn("1 such event left out", messages)

    def test_whole_numbers_that_may_be_times_or_samples_stop(self):
        table = "start,end,label\n1,2,call\n"
        self.write("e.csv", table)
        self.refused(f"{JOB} -o o.npy", "e.csv", "--time-unit s", "start_sample")
        self.assertEqual(self.starts(table, "--window 0.5s --time-unit s"), [1000, 1500])
        self.assertEqual(self.starts(table, "--window 0.5s --time-unit samples"), [1])
        self.write_wav("b.wav", noise(16000), 8000)
        self.assertEqual(self.starts("start,end\n4000,12000\n", inputs="b.wav"), [4000, 8000])

    def test_a_column_of_inputs_names_is_not_taken_for_a_label(self):
        for names in (["a.wav", "a.wav"], ["a", "b"], ["b.wav", "c.wav"]):
            self.write("e.csv", "clip,start\n" + "".join(f"{name},5\n" for name in names))
            self.refused(f"{JOB} -o o.npy", '"clip"', '"file"')
        self.assertEqual(self.starts("label,start\na,5\nb,6\n"), [5, 6])

    def test_a_run_of_onsets_does_not_resume_with_a_window_at_every_step(self):
        self.write("e.csv", "onset,duration\n1,0.016\n")
        self.call(f"{JOB} -o o.npy --onsets-only --resume")
        self.call(f"{JOB} -o o.npy --resume", 1)


class Clocks(CommandTest):
    def write_log(self, times, header="time (s)"):
        rows = (f"{time:.3f},{row}.5,{row * row % 7}\n" for row, time in enumerate(times))
        self.write("a.csv", f"{header},row,x\n" + "".join(rows))

    def cuts_at(self, table, rows, flags=""):
        self.write("e.csv", table)
        words = f"a.csv --channels row --window 10 --events e.csv {flags}"
        return self.reads_as(words, [np.arange(row, row + 10) + 0.5 for row in rows])

    def test_events_count_on_the_logs_clock(self):
        self.write_log(5 + np.arange(1000) / 100, "time")
        self.cuts_at("seconds\n7\n", [200], "--time-unit s")
        words = "gaf a.csv --channels row --window 10 --events e.csv -o o.npy"
        self.refused(words, "--time-unit", status=2)
        self.refused(f"{words} --sample-rate 100", "--time-unit", status=2)
        self.write("e.csv", "seconds\n2\n")
        self.refused(f"{words} --time-unit s", "outside", "from 5 s")

    def test_lost_rows_and_a_corrected_rate_do_not_move_an_event(self):
        self.write_log(np.delete(np.arange(1000), range(10, 400, 20)) / 100)
        self.cuts_at("seconds\n4.5\n", [430])
        self.cuts_at("seconds\n4.5\n", [430], "--sample-rate 100")

    def test_an_event_finds_its_recording(self):
        self.write_log([*np.arange(100) / 100, *(60 + np.arange(100) / 100)])
        messages, _ = self.cuts_at("seconds\n60.5\n30\n0.2\n", [20, 150])
        self.assertIn("at 30 s has no window", messages)
        self.cuts_at("onset,duration\n0.75,59.5\n", [75, 85, 105, 115])
        self.cuts_at("start\n150\n", [150])
        self.write_log([*np.arange(100) / 100] * 2)
        self.write("e.csv", "seconds\n0.5\n")
        self.refused("gaf a.csv --channels x --window 10 --events e.csv -o o.npy", "starts again")

    def write_edf(self, name, time, channels, notes=""):
        """One record of 8 s. A BDF file has 24 bits."""
        width = 3 if name.endswith(".bdf") else 2
        blocks = {
            label: np.asarray(values, "<i4")[:, None].view("u1")[:, :width].tobytes()
            for label, values in channels.items()
        }
        if notes:
            blocks["EDF Annotations"] = f"+0\x14\x14\0{notes}".encode().ljust(120, b"\0")
        count, top = len(blocks), 2 ** (8 * width - 1)
        fields = [("X X X X", 80), ("Startdate X X X X", 80), ("01.01.20", 8), (time, 8)]
        fields += [(256 * (count + 1), 8), ("EDF+C" if notes else "", 44), (1, 8), (8, 8)]
        fields += [(count, 4), *((label, 16) for label in blocks)]
        for field in [("", 80), ("", 8), *[(-top, 8), (top - 1, 8)] * 2, ("", 80)]:
            fields += [field] * count
        fields += [(len(block) // width, 8) for block in blocks.values()] + [("", 32)] * count
        header = "".join(str(text).ljust(size) for text, size in fields).encode()
        start = b"\xffBIOSEMI" if width == 3 else b"0       "
        self.write(name, start + header + b"".join(blocks.values()))

    def test_a_file_of_annotations_is_aligned_by_its_start_time(self):
        signal = np.round(noise(800) * 1000)
        self.write_edf("a.edf", "22.00.00", {"Fz": signal})
        self.write_edf("h.edf", "22.00.03", {}, "+1\x152\x14W\x14\0+30\x1530\x14N1\x14\0")
        _, index = self.reads_as("a.edf --window 1s --events h.edf", signal[400:600].reshape(2, -1))
        self.assertEqual(column(index, "annotation"), ["W", "W"])
        self.write_edf("h.edf", "23.00.00", {}, "+1\x152\x14W\x14\0")
        self.refused("gaf a.edf --window 1s --events h.edf -o o.npy", "h.edf", "3600 s after")

    def test_a_trigger_channel_gives_events(self):
        signal, status = np.round(noise(1024) * 1000), np.full(1024, 1 << 20)
        status[128:140] += 5
        status[300:] += 1 << 16
        status[512:520] += 200
        self.write_edf("a.bdf", "22.00.00", {"Fz": signal, "Status": status})
        for flags in ("", "--channels Fz"):
            words = f"a.bdf --window 16 --events Status {flags}"
            _, index = self.reads_as(words, [signal[128:144], signal[512:528]])
            self.assertEqual(column(index, "trigger"), ["5", "200"])
        self.refused("gaf a.bdf --window 16 --events STI -o o.npy", "STI", "no channel")
        self.write("a.csv", "x,mark\n" + "".join(f"{i % 7}.5,{int(i == 9)}\n" for i in range(40)))
        self.reads_as("a.csv --channels x --window 8 --events mark", [np.arange(9, 17) % 7 + 0.5])
        self.refused("gaf a.csv --channels x --window 8 --events x -o o.npy", "whole numbers")
