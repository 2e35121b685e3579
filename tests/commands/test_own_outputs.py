"""planeflow's outputs are no inputs, and --force removes only what is this command's own."""

import os
import shutil
from pathlib import Path

import numpy as np
from common import CommandTest, distances, faulty, noise


class OwnOutputs(CommandTest):
    def save(self, *names, rows=1):
        for name in names:
            self.write(name, b"")
            np.save(name, noise(rows, 30))

    def test_outputs_and_plain_copies_of_them_are_read_only_if_they_are_named(self):
        self.save("d/a.npy", "d/b.npy")
        for env in (None, faulty(xattr=1)):
            for output in ("d/gaf/", "d/all.npy", "d/all.h5"):
                self.call(f"gaf d -o {output} --index d/index.csv --force", env=env)
        for name in ("gaf/a.npy", "all.npy", "all.h5", "index.csv"):
            Path("d/copy" + Path(name).name).write_bytes(Path("d", name).read_bytes())
        self.assert_same(self.planes("recurrence d"), distances(noise(1, 30)).repeat(2, 0))
        self.assertEqual(len(self.planes("recurrence d/copya.npy")), 30)
        np.save("d/all.npy", noise(2, 3, 30))
        self.assertEqual(len(self.planes("recurrence d")), 8)

    def test_force_leaves_the_planes_of_another_commands_inputs_wherever_those_are_now(self):
        self.save("day1/a.npy", "day2/b.npy", "c.npy")
        for name in ("day1", "day2", "c.npy"):
            self.call(f"gaf {name} -o out/")
        shutil.rmtree("day1")
        os.remove("c.npy")
        self.call("gaf day2 -o out/ --force")
        os.renames("out", "moved/out")
        self.call("gaf day2 -o moved/out/ --force")
        self.assertEqual(set(self.files("moved/out")), {"a.npy", "b.npy", "c.npy"})

    def test_force_leaves_the_planes_of_other_channels_and_removes_its_own(self):
        self.write_wav("a.wav", noise(2, 30))
        self.call("gaf a.wav --channels 0 -o out/")
        self.call("gaf a.wav --channels 1 -o out/ --force")
        self.assertEqual(set(self.files("out")), {"a_0.npy", "a_1.npy"})
        self.call("gaf a.wav --channels 1 --window 30 -o out/ --force")
        self.assertEqual(set(self.files("out")), {"a_0.npy", "a_1_at0.npy"})
        self.call("gaf a.wav --window 30 -o out/ --force")
        self.assertEqual(set(self.files("out")), {"a_0_at0.npy", "a_1_at0.npy"})
