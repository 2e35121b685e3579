import json
import sys
from pathlib import Path

import h5py
import numpy as np
from cases_85030bd import CASES, HDF5_OUTPUT, STORED, UNFINISHED, command_line
from released import ReleasedTest
from unfinished import finished_planes, restore

sys.path.append(str(Path(__file__).resolve().parents[2] / "commands"))
from common import read_png  # noqa: E402


def contents(path):
    """Each dataset and attribute of an HDF5 file, by its name."""
    found = {}

    def add(name, node):
        found.update({f"{name}@{key}": value for key, value in node.attrs.items()})
        if isinstance(node, h5py.Dataset):
            found[name] = node[()]

    with h5py.File(path) as file:
        add("", file)
        file.visititems(add)
    return found


class StoredWork(ReleasedTest):
    def assert_stored(self, got, name):
        expected = np.load(STORED / "planes.npz")[name]
        self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
        is_level = "uint8" in name or "image" in name
        is_logarithm = any(
            flag in CASES[name.split()[0]][1] for flag in ("--db", "--preset", "mfcc")
        )
        share = 2e-4 if is_logarithm else 3e-5
        if name == "kaldi-integers":
            # Most bands of this upsampled signal hold only rounding, which a logarithm would show.
            got, expected, share = np.exp(got / 2), np.exp(expected / 2), 1e-5
        # Neighbouring colours of a map differ by a few levels.
        tolerance = 3 if is_level else share * np.abs(expected).max()
        np.testing.assert_allclose(got.astype(float), expected, rtol=0, atol=tolerance)

    def test_each_recipe_gives_the_planes_that_it_gave_also_once_it_is_saved_again(self):
        for case, (inputs, _) in CASES.items():
            with self.subTest(case):
                recipe = STORED / "recipes" / f"{case}.toml"
                Path("old.toml").write_bytes(recipe.read_bytes())
                first = self.planes(f"run --recipe old.toml {inputs} --save-recipe new.toml")
                self.assert_stored(first, case)
                np.testing.assert_array_equal(self.planes(f"run --recipe new.toml {inputs}"), first)

    def test_an_hdf5_output_has_all_that_it_had_and_its_recipe_runs(self):
        self.call(f"{HDF5_OUTPUT} -o out.h5 --axes axes.json")
        stored, made = contents(STORED / "output.h5"), contents("out.h5")
        Path("old.toml").write_text(stored.pop("@recipe"))
        for name, value in stored.items():
            np.testing.assert_array_equal(made[name], value, name)
        planes = self.planes("run --recipe old.toml table.csv --skip-columns 1 --trim-nan")
        np.testing.assert_array_equal(planes, stored["planes"])
        axes = json.loads(Path("axes.json").read_text())
        self.assertEqual(axes | json.loads((STORED / "axes.json").read_text()), axes)

    def test_a_killed_run_keeps_its_planes_and_finishes_as_it_began(self):
        runs = json.loads((STORED / "unfinished.json").read_text())
        self.assertEqual([(run["case"], run["output"]) for run in runs], UNFINISHED)
        for run in runs:
            case, output = run["case"], run["output"]
            with self.subTest(case=case, output=output):
                restore(run)
                kept = finished_planes(5).sum()
                self.assertIn(kept, range(1, 5))
                done = self.call(f"{command_line(case)} -o {output} --resume")
                self.assertIn(f"{kept} resumed", done.stderr)
                if output == "out.npy":
                    self.assert_stored(np.load(output), case)
                elif output == "out.h5":
                    self.assert_stored(contents(output)["planes"], case)
                else:
                    images = [read_png(path)[::-1] for path in sorted(Path("out").glob("*.png"))]
                    self.assert_stored(np.stack(images), f"{case} uint8")
