"""Names and labels are any bytes, and stay text wherever they are written."""

import os
import re
from pathlib import Path

import h5py
import numpy as np
from common import CommandTest, column, distances, noise, read_index


def exact(text):
    """As docs/commands.md has it."""
    escape = rb"\\x([0-9a-f]{2})"
    return re.sub(escape, lambda match: bytes.fromhex(match[1].decode()), text.encode())


class Names(CommandTest):
    def test_labels_come_back_exactly_from_the_index_and_the_hdf5_file(self):
        labels = [b"+ve", b"'quoted", b"-1", b"a\\b", b"a\\x41", "\u00e9".encode()]
        self.write("t.csv", b"".join(label + b",1.5,2,4\n" for label in labels))
        self.call("gaf t.csv --skip-columns 1 -o o.h5 --index i.csv")
        cells = column(read_index("i.csv"), "label_1")
        self.assertEqual(cells[:4], ["'+ve", "''quoted", "-1", "a\\b"])
        self.assertEqual([exact(cell.removeprefix("'")) for cell in cells], labels)
        with h5py.File("o.h5") as file:
            self.assertEqual([exact(text) for text in file["labels/label_1"].asstr()], labels)

    def test_the_paths_in_the_index_open(self):
        names = [b"-dash.npy", b"=sum.npy", b"'tick.npy", b"caf\xe9.npy", b"\xed\xa0\x80.npy"]
        for name in names:
            np.save(os.fsdecode(name), noise(9))
        self.call([*"gaf -o out/ --format png --index i.csv --".split(), *names])
        for row, name in zip(read_index("i.csv"), names, strict=True):
            self.assertIn(row["output"][0], ".c%")
            self.assertTrue(Path("out", row["output"]).is_file(), row)
            self.assertTrue(os.path.samefile(exact(row["source"]), name))
        self.call([*"gaf -o o.h5 --".split(), *names])
        with h5py.File("o.h5") as file:
            self.assertEqual([exact(text) for text in file["index/source"].asstr()], names)

    def test_no_name_steers_the_terminal(self):
        name = os.fsdecode(b"d/\x1b[2J\xc2\x9b\xe9")
        self.write(f"{name}.wav", "no audio")
        self.write(f"{name}.md", "")
        np.save("d/a.npy", noise(9))
        for words, status in [
            ("gaf d -o o.npy", 1),
            ("gaf d -o o.npy --skip-bad", 0),
            ("inspect d", 1),
        ]:
            done = self.call(words, status)
            text = done.stdout + done.stderr
            self.assertIn(r"\x1b[2J\xc2\x9b\xe9.wav", text)
            self.assertTrue(text.replace("\n", "").isprintable(), text)

    def test_two_names_that_differ_only_in_such_bytes_do_not_swap_planes(self):
        names = [os.fsdecode(b"%c.npy" % byte) for byte in (0xE8, 0xE9)]
        for seed, name in enumerate(names):
            np.save(name, noise(9, seed=seed))
            os.utime(name, (1, 1))
        np.save("z.npy", np.full(9, np.nan))
        flags = "-o o.npy --resume --backend host --host-threads 1 --chunk-size 1".split()
        self.call(["recurrence", *names, "z.npy", *flags], 1)
        self.assertIn("1 resumed", self.call(["recurrence", names[1], *flags]).stderr)
        self.assert_same(np.load("o.npy"), distances(noise(9, seed=1)))


class Spelling(CommandTest):
    def test_a_message_names_flags_and_leaves_other_backquotes_alone(self):
        np.save("a.npy", noise(9))
        np.save("b.npy", noise(8))
        self.refused("gaf a.npy b.npy -o o.npy", "with --length,", "--output NAME/")
        self.refused("gaf a.npy --window 20 -o o.npy", "; --pad-last fills")
        self.refused("gaf a.npy --format png -o o.npy", "--format png needs", status=2)
        self.refused("gaf `a`b`.npy --skip-bad -o o.npy", "cannot read `a`b`.npy")

    def test_an_unknown_command_is_named_with_those_that_exist(self):
        for words in ("spectogram a.npy -o o.npy", "tune spectogram a.npy -o o.toml"):
            self.refused(words, 'unknown command "spectogram"', "spectrogram", status=2)
