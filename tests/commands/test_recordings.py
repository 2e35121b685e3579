"""EDF and BDF, raw samples and SigMF."""

import json
from pathlib import Path

import numpy as np
from common import CommandTest, column, distances
from edf_files import edf, physical


def counts(*shape, bits=16, seed=0):
    return np.random.default_rng(seed).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)


def starts(*seconds):
    return [f"+{second}\x14\x14\0" for second in seconds]


class Edf(CommandTest):
    def test_each_channel_has_physical_units_its_name_and_its_own_rate(self):
        for name, bits in [("a.edf", 16), ("a.bdf", 24)]:
            fast, slow = counts(7, 3000, bits=bits), counts(7, 5, bits=bits, seed=1)
            self.write(name, edf({"EEG C3": fast, "Resp": slow}, seconds=0.1, bits=bits))
            _, index = self.reads_as(name, [physical(fast, bits), physical(slow, bits)])
            self.assertEqual(column(index, "channel"), ["EEG C3", "Resp"])
            self.assertEqual(column(index, "sample_rate"), ["30000", "50"])
            windows = [physical(fast, bits)[start : start + 4000] for start in (0, 8500, 17000)]
            self.reads_as(f"{name} --channels EEG* --window 4000 --step 8500", windows)
        self.refused("gaf a.edf --mono -o out.npy", "one length and rate", "--channels")
        self.refused("gaf a.edf --channels C4 -o out.npy", '0 "EEG C3", 1 "Resp"')

    def test_annotations_are_no_signal_and_serve_as_events(self):
        stored = counts(3, 100)
        # The recording starts a quarter of a second after the header's time.
        notes = starts(0.25, 1.25, 2.25)
        notes[0] += "+0.75\x150.2\x14blink\x14\0"
        notes[2] += "+2.35\x14Sleep \u00e9\x14\0+9\x14late\x14\0"
        self.write("a.edf", edf({"Fz": stored}, notes=notes))
        self.reads_as("a.edf", [physical(stored)])
        windows = [physical(stored)[start : start + 30] for start in (50, 210)]
        self.write("notes.edf", edf({}, notes=notes))
        for events in ("annotations", "a.edf", "notes.edf"):
            messages, index = self.reads_as(f"a.edf --window 0.3s --events {events}", windows)
            self.assertEqual(column(index, "annotation"), ["blink", "Sleep \u00e9"])
            self.assertEqual(column(index, "duration"), ["0.2", ""])
            self.assertIn('"late"', messages)
        self.assertIn("notes.edf holds no signal", self.call("inspect .").stdout)

    def test_annotations_are_read_from_files_that_depart_from_the_standard(self):
        stored, notes = counts(3, 100), starts(0, 1, 2)
        usual = [notes[0], notes[1] + "+1.5\x14tap\x14\0", notes[2]]
        sound = edf({"Fz": stored}, notes=usual)
        for name, data in {
            "colons in the time": sound.replace(b"00.00.00", b"00:00:00"),
            "no date": sound.replace(b"01.01.20", b"        "),
            "a Latin-1 patient": sound.replace(b"X X X X", b"X X X \xe9", 1),
            "a Latin-1 text": sound.replace(b"tap", b"t\xe4p"),
            "EDF+D without a gap": sound.replace(b"EDF+C", b"EDF+D"),
            "no NUL after the start": sound.replace(b"\0+1.5\x14tap\x14", b"+1.5\x14tap\x14\0"),
            "too few records counted": edf({"Fz": stored}, notes=usual, records=1),
        }.items():
            with self.subTest(name):
                self.write("a.edf", data)
                planes = self.planes("recurrence a.edf --window 30 --events annotations")
                np.testing.assert_allclose(planes, distances(physical(stored)[150:180]), atol=1e-4)
        self.write("a.edf", sound.replace(b"+1.5", b"+1.x"))
        self.refused("gaf a.edf --window 30 --events annotations -o out.npy", "record 1", "damaged")

    def test_each_unbroken_run_of_records_is_a_recording(self):
        fz, cz = counts(5, 50), counts(5, 50, seed=1)
        runs = [physical(rows[part]) for part in (slice(2), slice(2, 5)) for rows in (fz, cz)]
        for kind in ("EDF+D", "EDF+C"):
            self.write("a.edf", edf({"Fz": fz, "Cz": cz}, notes=starts(0, 1, 7, 8, 9), kind=kind))
            self.reads_as("a.edf", runs)
        self.reads_as("a.edf --channels 1", runs[1::2])
        self.reads_as("a.edf --mono", [(runs[0] + runs[1]) / 2, (runs[2] + runs[3]) / 2])

    def test_a_recording_has_its_unit_and_its_start_to_a_fraction_of_a_second(self):
        data = edf({"Fz": counts(2, 50)}, notes=starts(0.25, 61.25), kind="EDF+D")
        self.write("a.edf", data.replace(b" " * 16 + b"-200", b"\xb5V".ljust(16) + b"-200"))
        text = self.call("inspect a.edf").stdout
        self.assertRegex(text, r"(?s)uV.*2020-01-01.00:00:00\.25.*2020-01-01.00:01:01\.25")

    def test_all_whole_records_are_read_whatever_the_header_counts(self):
        stored = counts(4, 50)
        for records, warning in [(-1, None), (2, "longer"), ("0", "longer"), (10**8 - 1, "cut")]:
            self.write("a.edf", edf({"Fz": stored}, records=records) + b"half")
            messages, _ = self.reads_as("a.edf", [physical(stored)])
            self.assertIn(warning, messages) if warning else self.assertNotIn("warning", messages)
        self.write("a.edf", edf({"Fz": stored}, notes=starts(0, 1, 2, 3)) + bytes(1000))
        self.reads_as("a.edf", [physical(stored)])
        self.write("a.edf", edf({"Fz": stored})[:600])
        self.refused("gaf a.edf -o out.npy", "a.edf", "no whole record")

    def test_a_blank_channel_is_left_out_and_the_others_keep_their_numbers(self):
        a, b = counts(2, 50), counts(2, 50, seed=1)
        data = edf({"C3": a, "-": 0 * a, "C4": b})
        for blank in (b"-200    ", b" " * 8):
            self.write("a.edf", data.replace(b"300     " * 2, b"300     " + blank, 1))
            self.assertIn("left out", self.reads_as("a.edf", [physical(a), physical(b)])[0])
        self.assertNotIn("warning", self.reads_as("a.edf --channels 2", [physical(b)])[0])
        self.refused("gaf a.edf --channels 1 -o out.npy", "a.edf", "no range")

    def test_a_blank_first_channel_changes_no_number_in_any_recording(self):
        a, b = counts(4, 50), counts(4, 50, seed=1)
        self.write("events.csv", "start_sample,channel\n10,1\n")
        self.write("blank.csv", "start_sample,channel\n10,0\n")
        for notes, runs in [(starts(0, 1, 7, 8), [slice(2), slice(2, 4)]), (None, [slice(4)])]:
            data = edf({"-": 0 * a, "C3": a, "C4": b}, notes=notes, kind="EDF+D")
            self.write("a.edf", data.replace(b"300     ", b"-200    ", 1))
            c3, c4 = ([physical(each[run]) for run in runs] for each in (a, b))
            self.reads_as("a.edf --channels 1", c3)
            self.reads_as("a.edf --channels 2", c4)
            self.reads_as("a.edf --mono", (np.array(c3) + c4) / 2)
            self.reads_as("a.edf --window 30 --events events.csv", [c3[0][10:40]])
            self.refused(
                "gaf a.edf --window 30 --events blank.csv -o out.npy", "blank.csv:2", "blank"
            )

    def test_the_status_channel_of_a_bdf_has_its_stored_integers(self):
        stored = counts(2, 50, bits=24)
        self.write("a.bdf", edf({"Cz": stored, "Status": stored}, bits=24))
        self.reads_as("a.bdf", [physical(stored, 24), stored.ravel()])


class Raw(CommandTest):
    def test_each_type_with_integers_scaled_as_in_audio(self):
        stored = counts(50, 2, bits=8)
        for kind, data, scale in [
            ("int16", stored.astype("<i2"), 2**15),
            ("ri32_be", stored.astype(">i4"), 2**31),
            ("uint8", (stored + 128).astype("u1"), 2**7),
            ("float64", stored.astype("<f8"), 1),
        ]:
            self.write("d/a.bin", data.tobytes())
            self.reads_as(f"d --raw {kind} --raw-channels 2", stored.T / scale)

    def test_a_missing_or_wrong_type_is_named(self):
        self.write("a.bin", bytes(101))
        self.refused("gaf a.bin -o out.npy", "a.bin", "--raw int16")
        self.refused("gaf a.bin --raw int12 -o out.npy", "allowed", status=2)
        self.refused("gaf a.bin --raw-channels 2 -o out.npy", "needs --raw", status=2)
        self.assertIn("1 byte of a sample", self.call("inspect a.bin --raw int16").stdout)
        self.assertIn("50 complex samples", self.call("inspect a.bin --raw cu8").stdout)
        self.refused("gaf a.bin --raw cu8 -o out.npy", "a.bin", "gaf takes no complex samples")
        self.write_wav("a.wav", np.zeros(50))
        self.refused("gaf a.wav --raw int16 -o out.npy", "without a header")

    def write_sigmf(self, data, captures=(), annotations=()):
        own = {"core:datatype": "ri16_le", "core:num_channels": 2, "core:sample_rate": 1e3}
        meta = {"global": own, "captures": captures, "annotations": annotations}
        self.write("d/a.sigmf-meta", json.dumps(meta))
        self.write("d/a.sigmf-data", data)

    def test_sigmf_leaves_out_header_bytes_and_scales_on_every_path(self):
        stored = counts(90, 2).astype("<i2")
        captures = [{"core:sample_start": at, "core:header_bytes": 7} for at in (0, 40)]
        note = {"core:sample_start": 30, "core:label": "burst"}
        data = b"header1" + stored[:40].tobytes() + b"header2" + stored[40:].tobytes()
        self.write_sigmf(data, captures, [note])
        for name in ("d", "d/a.sigmf-meta", "d/a.sigmf-data"):
            messages, index = self.reads_as(name, stored.T / 32768)
            self.assertEqual(column(index, "sample_rate"), ["1000", "1000"])
            self.assertNotIn("passed over", messages)
        _, index = self.reads_as("d --window 20 --events annotations", stored.T[:, 30:50] / 32768)
        self.assertEqual(column(index, "annotation"), ["burst", "burst"])
        self.refused("gaf d -o out.npy --index d/a.sigmf-data --force", "both an input", status=2)

    def test_each_unbroken_sigmf_capture_is_a_recording(self):
        stored = counts(90, 2).astype("<i2")
        whole = stored.T / 32768
        first = {"frequency": 1e8, "global_index": 0, "datetime": "2020-01-01T00:00:00.000Z"}
        note = {"core:sample_start": 50, "core:label": "burst"}
        for second, is_broken in [
            ({"frequency": 1e8, "global_index": 40, "datetime": "2020-01-01T00:00:00.04Z"}, False),
            ({"datetime": "2020-01-01T00:00:00Z"}, False),
            ({"frequency": 4e8}, True),
            ({"global_index": 41}, True),
            ({"datetime": "2020-01-01T00:00:10Z"}, True),
        ]:
            with self.subTest(second):
                captures = [
                    {f"core:{key}": value for key, value in capture.items()}
                    for capture in (first | {"sample_start": 0}, second | {"sample_start": 40})
                ]
                self.write_sigmf(stored.tobytes(), captures, [note])
                self.reads_as("d", [*whole[:, :40], *whole[:, 40:]] if is_broken else whole)
                self.reads_as("d --window 20 --events annotations", whole[:, 50:70])
        self.assertRegex(self.call("inspect d").stdout, "2020-01-01.00:00:10")

    def test_sigmf_that_places_more_than_it_holds_is_refused_at_once(self):
        self.write_sigmf(bytes(400), [{"core:sample_start": 0, "core:header_bytes": 10**15}])
        self.refused_at_once("gaf d", "cut short")
        Path("d/a.sigmf-data").unlink()
        self.refused_at_once("gaf d", "a.sigmf-data is missing")
