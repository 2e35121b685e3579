import json
from pathlib import Path

import numpy as np
from released import CASES, STORED, ReleasedTest, output_names
from unfinished import finished_planes, restore

MARK = 77


def mark_finished_planes(run):
    """Overwrites the last value of each, which a resumed run keeps unless it remakes the plane."""
    finished = finished_planes(5)
    for plane in np.flatnonzero(finished):
        if run["output"] == "out.npy":
            path = next(Path().glob("out.npy.partial/planes-*"), "out.npy")
        else:
            moved = Path("out", output_names(run["case"])[plane])
            path = next(Path().glob(f"out/.partial/planes-*/{plane}/{plane}"), moved)
        stored = np.lib.format.open_memmap(path, "r+")
        (stored[plane] if stored.ndim == 3 else stored)[-1, -1] = MARK
        stored.flush()
    return finished


def stored_runs(pattern="*"):
    return [json.loads(path.read_text()) for path in sorted(STORED.glob(f"unfinished/{pattern}"))]


class Unfinished(ReleasedTest):
    def resume(self, run, flags=""):
        self.call(f"{CASES[run['case']]} -o {run['output']} --resume {flags}")
        if run["output"] == "out.npy":
            return np.load("out.npy")
        return self.read_folder("out", run["case"])

    def test_a_killed_run_resumes_and_keeps_its_finished_planes(self):
        runs = stored_runs()
        self.assertEqual(len(runs), 26)
        for run in runs:
            with self.subTest(case=run["case"], output=run["output"], state=run["state"]):
                restore(run)
                finished = mark_finished_planes(run)
                self.assertTrue(finished.any())
                self.assertEqual(finished.all(), run["state"] in ("whole", "moved"))
                planes = self.resume(run)
                np.testing.assert_array_equal(planes[finished, -1, -1], MARK)
                expected = np.load(STORED / "planes" / f"{run['case']}.npy")
                self.assertFalse((expected[finished, -1, -1] == MARK).all())
                planes[finished, -1, -1] = expected[finished, -1, -1]
                self.assert_planes(planes, run["case"])

    def test_a_killed_run_is_not_lost_to_a_forgotten_or_changed_flag(self):
        for run in stored_runs("recurrence.*"):
            restore(run)
            finished = mark_finished_planes(run)
            words = f"{CASES['recurrence']} -o {run['output']}"
            self.call(words, 1)
            self.call(f"{words} --resume --threshold 2", 1)
            planes = self.resume(run, "--host-threads 2 --chunk-size 1KiB")
            np.testing.assert_array_equal(planes[finished, -1, -1], MARK)

    def test_force_starts_a_killed_run_again(self):
        (run,) = stored_runs("recurrence.array.*")
        restore(run)
        mark_finished_planes(run)
        self.call(f"{CASES['recurrence']} -o out.npy --force")
        self.assert_planes(np.load("out.npy"), "recurrence")

    def test_resume_starts_a_run_if_there_is_none(self):
        self.assert_planes(self.resume({"case": "gaf", "output": "out.npy"}), "gaf")
