"""Public files of each format, against the values that their usual readers give.

They keep their own licences, so they are no part of the project. PLANEFLOW_SAMPLES names their
folder, in which expected.npz has the keys FILE or FILE:NAME, with :length, :rate and :middle.
"""

import os
import unittest
from pathlib import Path

import numpy as np
from common import ROOT, CommandTest, column

SAMPLES = Path(os.environ.get("PLANEFLOW_SAMPLES", ROOT.parent / "shared/data/formats")).resolve()
REFUSED = {
    "100_3chan.dat": "WFDB",
    "100_3chan.hea": "WFDB",
    "ItalyPowerDemand_TRAIN.ts": "sktime",
    "jfk.txt": "no row of numbers",
}


@unittest.skipUnless((SAMPLES / "expected.npz").exists(), f"no sample files in {SAMPLES}")
class Samples(CommandTest):
    def check(self, key, expected):
        file, _, name = key.partition(":")
        words = [SAMPLES / file, *(["--time-axis", "0"] if file.endswith(".csv") else [])]
        if name:
            words += ["--channels" if file.endswith(("df", ".csv")) else "--variable", name]
        # Lossy decoders differ between versions.
        tolerance = 1e-3 if file.endswith((".mp3", ".ogg", ".opus")) else 0
        length = expected[f"{key}:length"]
        words += ["--window", str(expected[key].shape[1]), "--events", "events.csv"]
        for part, start in [(key, 0), (f"{key}:middle", length // 2)]:
            if part in expected:
                self.write("events.csv", f"start\n{start}\n")
                _, index = self.reads_as(words, expected[part], tolerance)
        self.assertEqual(set(column(index, "length")), {str(length)})
        if f"{key}:rate" in expected:
            self.assertEqual(float(index[0]["sample_rate"]), expected[f"{key}:rate"])
        return file

    def test_each_file_gives_its_expected_values_or_is_refused_by_its_formats_name(self):
        expected = dict(np.load(SAMPLES / "expected.npz"))
        # The usual reader scales the status channel like the others.
        step = 2 * 187470 / (2**24 - 1)
        expected["eeg.bdf:Status"] = np.round(expected["eeg.bdf:Status"].astype("f8") / step - 0.5)
        seen = {"README.md", "expected.npz", "sigmf_logo.sigmf-data"}
        for key in expected:
            if f"{key}:length" in expected and key != "imu.csv:Time (s)":
                with self.subTest(key):
                    seen.add(self.check(key, expected))
        for file, cause in REFUSED.items():
            self.refused(["gaf", SAMPLES / file, "-o", "out.npy"], file, cause)
        self.assertEqual(seen | set(REFUSED), {path.name for path in SAMPLES.iterdir()})
