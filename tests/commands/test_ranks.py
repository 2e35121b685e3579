import os
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from common import BIN, distances, faulty, noise
from test_resume import SLOW, SlowRun


def mpirun(ranks):
    """Open MPI, kept on this machine."""
    options = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1"
    options += " --mca btl self,vader --mca oob_tcp_if_include lo"
    return ["mpirun", "-n", str(ranks), *options.split()]


@unittest.skipUnless((BIN / "libplaneflow-mpi.so").exists() and shutil.which("mpirun"), "no MPI")
class Ranks(SlowRun):
    def test_ranks_write_one_output_equal_to_a_single_processs(self):
        done = self.call("recurrence in.npy --dimension 1200 -o out.npy", launcher=mpirun(3))
        self.assertEqual(Path("out.npy").read_bytes(), Path("result.npy").read_bytes())
        self.assertEqual(done.stderr.count("150 planes"), 1)

    def test_ranks_write_one_hdf5_file_equal_to_a_single_processs(self):
        self.call("recurrence in.npy --dimension 1200 -o out.h5", launcher=mpirun(2))
        self.call("recurrence in.npy --dimension 1200 -o alone.h5")
        self.assertTrue(Path("out.h5").read_bytes() == Path("alone.h5").read_bytes())

    def test_ranks_share_the_examples_of_a_filter(self):
        words = "filter in.npy --sample-rate 100 --lowpass 9 --reference mean --window 50"
        self.call(f"{words} --stack-channels -o out.npy", launcher=mpirun(3))
        alone = self.planes(words).reshape(150, -1, 50)
        np.testing.assert_allclose(np.load("out.npy"), alone.swapaxes(0, 1), 0, 1e-5)

    def test_there_may_be_more_ranks_than_signals(self):
        np.save("few.npy", noise(2, 30))
        self.call("scalogram few.npy --scales 1,2 -o few/ --preview sheet.png", launcher=mpirun(4))
        self.call("scalogram few.npy --scales 1,2 -o out.npy", launcher=mpirun(4))
        expected = self.planes("scalogram few.npy --scales 1,2")
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-6)
        np.testing.assert_allclose(np.load("few/few_1.npy"), expected[1], atol=1e-6)

    def test_a_failing_rank_ends_all_with_its_message(self):
        signals = noise(9, 50)
        signals[8, 3] = np.inf
        np.save("bad.npy", signals)
        done = self.call("gaf bad.npy -o out.npy", 1, mpirun(3))
        self.assertIn("rank 2: bad.npy, row 8: sample 3 is infinite", done.stderr)
        self.assertFalse(Path("out.npy").exists())
        self.assertEqual(
            self.call("gaf absent.npy -o o.npy", 1, mpirun(3)).stderr.count("absent"), 1
        )

    def test_the_ranks_keep_their_planes_when_one_meets_a_bad_file(self):
        rows = noise(9, 200)
        for number, row in enumerate(rows):
            self.write(f"d/{number}.npy", b"")
            np.save(f"d/{number}.npy", row * (np.nan if number == 4 else 1))
        for output in ("out.npy", "out/"):
            done = self.call(f"recurrence d -o {output} --chunk-size 1", 1, mpirun(3))
            self.assertIn("--resume goes on", done.stderr)
        os.remove("d/4.npy")
        for output in ("out.npy", "out/"):
            done = self.call(f"recurrence d -o {output} --resume", launcher=mpirun(2))
            self.assertIn("resumed", done.stderr)
        self.assert_same(np.load("out.npy"), distances(np.delete(rows, 4, 0)))
        self.assert_same(np.load("out/8.npy"), distances(rows[8])[0])

    def test_the_ranks_go_on_without_the_files_whose_planes_overflow(self):
        rows = noise(9, 200)
        for number, row in enumerate(rows):
            self.write(f"d/{number}.npy", b"")
            np.save(f"d/{number}.npy", row * (1e6 if number in (1, 7) else 1))
        done = self.call("recurrence d -o out.npy --dtype float16 --skip-bad", launcher=mpirun(3))
        self.assertIn("skipped 2 bad files", done.stderr)
        expected = distances(np.delete(rows, [1, 7], 0)).astype(np.float16)
        self.assert_same(np.load("out.npy"), expected)

    def test_one_rank_with_only_quiet_signals_does_not_stop_the_others(self):
        words = "spectrogram few.npy --n-fft 8 --hop 4 --db --db-range none"
        np.save("few.npy", noise(2, 30) * 1e-7)
        self.refused(f"{words} -o out.npy", "--db-floor", launcher=mpirun(2))
        np.save("few.npy", noise(2, 30) * [[1e-7], [1]])
        self.call(f"{words} -o out.npy", launcher=mpirun(2))
        self.assert_same(np.load("out.npy"), self.planes(words))

    def test_no_rank_looks_for_a_folder_before_the_first_has_made_it(self):
        np.save("few.npy", noise(4, 200))
        for output in ("out.npy", "deep/out/"):
            self.call(f"recurrence few.npy -o {output}", launcher=mpirun(2), env=faulty(absence=1))
        self.assert_same(np.load("out.npy"), distances(noise(4, 200)))

    def test_a_script_under_a_launcher_may_hold_commands_that_need_no_mpi(self):
        np.save("few.npy", noise(3, 20))
        own = '"$0" recurrence few.npy -o own$OMPI_COMM_WORLD_RANK.npy --force'
        for ranks, script in [
            (2, f'"$0" --version && {own} --no-mpi && "$0" gaf few.npy -o all.npy && "$0" --help'),
            (1, f"{own} && {own}"),
        ]:
            self.call([], launcher=[*mpirun(ranks), "sh", "-c", script])
        self.assert_same(np.load("own1.npy"), distances(noise(3, 20)))

    def test_a_launcher_of_another_mpi_is_named(self):
        alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}
        env = {**os.environ, **alone, "OMPI_MCA_pml": "ob1", "PMI_RANK": "1", "PMI_SIZE": "2"}
        self.refused("gaf in.npy -o out.npy", "2 ranks", "another MPI", "--no-mpi", env=env)

    def test_resume_works_with_another_rank_count(self):
        process = self.start_and_await_progress(f"{SLOW} -o out.npy", launcher=mpirun(2))
        subprocess.run(["pkill", "-KILL", "-P", str(process.pid)], check=True)
        process.wait()
        self.assertIn(
            "resumed", self.call(f"{SLOW} -o out.npy --resume", launcher=mpirun(3)).stderr
        )
        self.assert_same(np.load("out.npy"), self.expected)

    def test_a_program_of_ones_own_gets_the_same_split(self):
        self.assertEqual(subprocess.run([*mpirun(3), BIN / "mpi_shares"], timeout=60).returncode, 0)

    def test_a_run_without_a_launcher_loads_no_mpi(self):
        done = self.call("--version", launcher=["env", "LD_DEBUG=files"])
        self.assertIn("libtbb", done.stderr)
        self.assertNotIn("mpi", done.stderr.replace(str(BIN), ""))
