"""Runs the rows of docs/python-equivalents.md for SciPy and MNE."""

import re

import numpy as np
import planeflow as pf
from common import ROOT, Case, needs, noise

ROW = re.compile(r"^\| `(.+?)`(, away from the ends)? \| `(.+)` \|$", re.M)


class Equivalents(Case):
    signals = noise(4, 12_000).astype(float)

    def assert_rows(self, section, tolerance, **names):
        page = (ROOT / "docs/python-equivalents.md").read_text()
        rows = ROW.findall(page.partition(f"\n## {section}\n")[2].partition("\n## ")[0])
        self.assertGreater(len(rows), 7)
        names |= {"np": np, "pf": pf, "X": self.signals, "x": self.signals[0], "sr": 250}
        for theirs, has_other_ends, ours in rows:
            with self.subTest(theirs):
                part = np.s_[..., 2000:-2000] if has_other_ends else ...
                self.assert_close(eval(ours, names)[part], eval(theirs, names)[part], tolerance)

    @needs("scipy")
    def test_scipy(self):
        import scipy.signal

        self.assert_rows("SciPy", 1e-5, **vars(scipy.signal))

    @needs("mne")
    def test_mne(self):
        import mne

        mne.set_log_level("ERROR")
        raw = mne.io.RawArray(self.signals, mne.create_info(4, 250, "eeg"), first_samp=100)
        events = np.array([[500, 0, 1], [3001, 0, 1], [9000, 0, 2]])
        self.assert_rows("MNE", 1e-5, mne=mne, raw=raw, events=events, hz=np.array([6.0, 10, 40]))
