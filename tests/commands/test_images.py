import os
from pathlib import Path

import numpy as np
from common import CommandTest, noise, read_png


class Images(CommandTest):
    def test_images_lie_in_the_inputs_subfolders_and_nothing_else_does(self):
        for name in ("d/cat/a.wav", "d/dog/b.wav"):
            self.write_wav(name, noise(200, seed=ord(name[2])))
        for flags in ("", "--colormap turbo", "--chunk-size 256"):
            words = f"spectrogram d --n-fft 16 --hop 4 --window 100 --db {flags}"
            expected = self.planes(f"{words} --dtype uint8")
            self.call(f"{words} -o out/ --format png --force")
            names = ["cat/a_at0.png", "cat/a_at100.png", "dog/b_at0.png", "dog/b_at100.png"]
            self.assertEqual(sorted(self.files("out")), sorted([*names, "cat", "dog"]))
            for name, plane in zip(names, expected, strict=True):
                self.assert_same(read_png(f"out/{name}"), plane[::-1])

    def test_naming_the_class_folders_themselves_gets_a_warning(self):
        self.write_wav("d/cat/a.wav", noise(20))
        self.write_wav("d/dog/b.wav", noise(20))
        self.assertIn("the folder above", self.call("gaf d/cat d/dog -o a/ --format png").stderr)
        self.assertNotIn("warning", self.call("gaf d -o b/ --format png").stderr)

    def test_the_highest_frequency_is_at_the_top(self):
        self.write_wav("high.wav", np.sin(2 * np.pi * 3000 / 8000 * np.arange(200)))
        for words in (
            "spectrogram --n-fft 16 --hop 4",
            "cwt --frequencies 500:3000:8",
            "cwt --frequencies 3000:500:8",
            "scalogram --scales 3:24:8",
        ):
            self.call(f"{words} high.wav -o out/ --format png --force")
            self.assertLess(read_png("out/high.png").mean(axis=1).argmax(), 3, words)

    def test_a_range_makes_a_level_mean_the_same_in_every_image(self):
        np.save("in.npy", [[0, 1], [0, 3], [0, 9]])
        self.call("recurrence in.npy --range 0:5 -o out/ --format png")
        levels = [read_png(f"out/in_{row}.png")[0, 1] for row in range(3)]
        self.assertEqual(levels, [51, 153, 255])

    def test_each_label_becomes_a_safe_folder_of_its_own(self):
        labels = {"..": "%2E%2E", "../up": "%2E.%2Fup", "a/b": "a%2Fb", "a%2Fb": "a%252Fb"}
        labels |= {".partial": "%2Epartial", "-1": "-1", "m\u00f6we": "m\u00f6we"}
        self.write("t.csv", "".join(f"{label},1.5,2,4\n" for label in labels))
        self.call("gaf t.csv --skip-columns 1 -o out/ --format png --group-by 1 --index i.csv")
        self.assertEqual(set(os.listdir("out")), set(labels.values()))
        self.assertIn("2,a%2Fb/t_2.png,t.csv,2,3,a/b\n", Path("i.csv").read_text())

    def test_force_leaves_no_image_in_its_earlier_class(self):
        np.save("in.npy", noise(50))
        for label in ("old", "new"):
            self.write("e.csv", f"start,kind\n4,{label}\n")
            self.call(
                "gaf in.npy --window 8 --events e.csv -o out/ --format png --group-by kind --force"
            )
        self.assertEqual(set(self.files("out")), {"new", "new/in_at4.png"})

    def test_what_cannot_become_images_is_refused(self):
        self.write("t.csv", "x,1.5,2,4\n,1,2,3\n")
        table = "t.csv --skip-columns 1"
        for words, part, status in [
            (f"gaf {table} -o o.npy --format png", "needs a folder", 2),
            (f"gaf {table} -o o.npy --group-by 1", "needs a folder", 2),
            (f"gaf {table} -o o/ --format png --dtype float16", "uint8", 2),
            (f"gaf {table} -o o/ --group-by kind", "label_1", 2),
            (f"gaf {table} -o o/ --group-by 1", "line 2: its label", 1),
            (f"scalogram {table} --scales 2 --coefficients complex -o o/ --format png", "real", 2),
            (f"scalogram {table} --scales 2 --length 1000001 -o o/ --format png", "--resize", 1),
        ]:
            self.refused(words, part, status=status)

    def test_the_preview_names_the_source_and_has_axes_and_a_colour_bar(self):
        def sheet(name, rate=8000, flags=""):
            self.write_wav(name, noise(100), rate)
            words = f"spectrogram {name} --n-fft 16 --hop 4 --db {flags}"
            self.call(f"{words} -o out/ --force --preview sheet.png")
            return read_png("sheet.png")

        def rows_that_differ(a, b):
            return np.flatnonzero((a != b).any(axis=(1, 2)))

        first = sheet("a.wav")
        self.assertIn(rows_that_differ(first, sheet("b.wav")).max(), range(5, 14))
        slower = sheet("a.wav", 4000)
        self.assert_same(slower[32:432, 60:700], first[32:432, 60:700])
        self.assertTrue((slower[:432, :60] != first[:432, :60]).any())
        self.assertTrue((slower[432:] != first[432:]).any())
        painted = sheet("a.wav", flags="--colormap viridis --format png")
        self.assertEqual(painted[[32, 431], 710].tolist(), [[253, 231, 37], [68, 1, 84]])
        self.assert_same(painted, sheet("a.wav", flags="--colormap viridis"))
