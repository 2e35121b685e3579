import ctypes
import os
import re
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import BIN, ROOT, CommandTest


class Examples(CommandTest):
    def test_each_checks_its_own_result(self):
        for words in ("scalograms", "huge_vector", "producers", "tiny_items 2000", "endless 0.5"):
            with self.subTest(words):
                name, *arguments = words.split()
                done = subprocess.run([BIN / name, *arguments], capture_output=True, timeout=100)
                self.assertEqual(done.returncode, 0, done.stdout)

    def require_gpu(self):
        np.save("in.npy", [1, 2])
        if "on the host" in self.call("gaf in.npy -o out.npy --devices 0").stderr:
            self.assertNotIn("PLANEFLOW_REQUIRE_GPU", os.environ, "no GPU")
            self.skipTest("no GPU")

    def run_cookbook(self, pattern, backend, **environment):
        names = sorted(path.stem for path in ROOT.glob(f"apps/examples/cookbook/{pattern}"))
        self.assertGreaterEqual(len(names), 9)
        for name in names:
            with self.subTest(name):
                program = BIN / f"cookbook_{name}"
                if name == "matrix_product" and not program.exists():
                    self.skipTest("no cuBLAS")
                done = subprocess.run(
                    [program],
                    capture_output=True,
                    text=True,
                    timeout=100,
                    env={**os.environ, **environment},
                )
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                self.assertEqual(set(re.findall(r"back end  (\w+)", done.stdout)), {backend})

    def test_each_cookbook_program_checks_its_result_on_the_host(self):
        self.run_cookbook("*.c*", "host", CUDA_VISIBLE_DEVICES="")

    def test_each_cookbook_program_checks_its_result_on_a_gpu(self):
        self.require_gpu()
        self.run_cookbook("*.cu", "cuda")

    def test_the_readmes_program_runs_on_a_gpu(self):
        self.require_gpu()
        done = subprocess.run([BIN / "outer_product"], capture_output=True, timeout=100)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_frames_through_ctypes_change_only_their_region(self):
        library = ctypes.CDLL(str(BIN / "libframe.so"))
        for function in (library.frame_invert, library.frame_sketch):
            function.argtypes = [ctypes.c_void_p] + 3 * [ctypes.c_size_t]
            function.restype = ctypes.c_char_p
        image = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
        expected = image.copy()
        region, wanted = image[40:440, 101:600], expected[40:440, 101:600]
        place = region.ctypes.data, region.shape[1] * 3, len(region), image.strides[0]
        for _ in range(3):
            self.assertIsNone(library.frame_invert(*place))
            wanted[:] = 255 - wanted
            self.assert_same(image, expected)

        self.assertIsNone(library.frame_sketch(*place))
        padded = np.pad(wanted.astype(int), ((0, 0), (1, 1), (0, 0)), "edge")
        wanted[:] = 255 - abs(wanted - (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) // 3)
        self.assert_same(image, expected)
        self.assertIn(b"stride", library.frame_invert(image.ctypes.data, 100, 2, 99))
        self.assertIn(b"null pointer", library.frame_invert(None, 100, 2, 100))

    def test_the_docs_quote_the_examples_as_they_are(self):
        quotes = [
            quote
            for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
            for quote in re.findall(
                r"<!-- from (\S+) -->\n```\w+\n(.*?)```", page.read_text(), re.S
            )
        ]
        self.assertGreater(len(quotes), 5)
        for name, code in quotes:
            self.assertIn(" ".join(code.split()), " ".join((ROOT / name).read_text().split()), name)

    def test_the_gallery_has_a_working_command_for_each_transform(self):
        subprocess.run([sys.executable, ROOT / "scripts/gallery.py", "."], check=True)
        commands = re.findall(r"^planeflow (.+)", (ROOT / "docs/gallery.md").read_text(), re.M)
        for words in commands:
            self.call(f"{words} --force")
            self.assertGreater(np.load("plane.npy").std(), 0, words)
        listed = set(re.findall(r"^  ([a-z]+)  ", self.call("--help").stdout, re.M))
        shown = {words.split()[0] for words in commands}
        self.assertEqual(listed - {"filter", "run", "tune", "inspect", "probe"}, shown)

    def test_the_overlap_script_counts_the_time_with_two_kinds_of_work(self):
        with sqlite3.connect("capture.sqlite") as database:
            database.executescript("""
                create table CUPTI_ACTIVITY_KIND_MEMCPY (start, end, copyKind, streamId);
                insert into CUPTI_ACTIVITY_KIND_MEMCPY
                    values (0, 20, 1, 1), (10, 30, 1, 2), (60, 100, 2, 1);
                create table CUPTI_ACTIVITY_KIND_KERNEL (start, end, streamId);
                insert into CUPTI_ACTIVITY_KIND_KERNEL values (20, 24, 1), (28, 40, 1);
            """)
        script = Path(ROOT, "scripts/overlap.py")
        printed = subprocess.check_output([sys.executable, script, "capture.sqlite"], text=True)
        self.assertIn("overlap   12.5%", printed)
        self.assertIn("kernels, 7.5%", printed)
