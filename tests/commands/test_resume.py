import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from common import CommandTest, command, noise

# Much arithmetic for each byte, so that a run lasts long enough to be killed.
SLOW = "recurrence in.npy --dimension 1200 --backend host --host-threads 1"
COUNT = 150


def recorded(workspace):
    runs = [run for path in Path(workspace).glob("done-*") for run in json.loads(path.read_text())]
    return {plane for first, end in runs for plane in range(first, end)}


class SlowRun(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("in.npy", noise(COUNT, 1400))
        self.expected = self.planes("recurrence in.npy --dimension 1200")

    def start(self, words, launcher=()):
        process = subprocess.Popen(
            [*launcher, *command(words)], stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start_and_await_progress(self, words, workspace="out.npy.partial", launcher=()):
        process = self.start(words, launcher)
        while not recorded(workspace):
            self.assertIsNone(process.poll(), "the run ended before it recorded a plane")
            time.sleep(0.005)
        return process


class Resume(SlowRun):
    def test_stacked_examples_are_recorded_only_with_all_of_their_channels(self):
        np.save("trials.npy", np.load("in.npy").reshape(30, 5, 1400))
        words = f"{SLOW.replace('in.npy', 'trials.npy')} --stack-channels -o out.npy"
        self.start_and_await_progress(words).kill()
        self.assertIn("resumed", self.call(f"{words} --resume").stderr)
        self.assert_same(np.load("out.npy"), self.expected.reshape(30, 5, 201, 201))

    def kill_until_done(self, output, workspace, load):
        moments = random.Random(7)
        for _ in range(4):
            for _ in range(60):
                process = self.start(f"{SLOW} -o {output} --resume --force")
                try:
                    self.assertEqual(process.wait(moments.uniform(0, 0.3)), 0)
                    break
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()
                # Whatever has its name is whole.
                for path in Path().glob("out*/*.npy" if output.endswith("/") else output):
                    row = int(path.stem[3:]) if output.endswith("/") else slice(None)
                    self.assert_same(np.load(path), self.expected[row])
            else:
                self.call(f"{SLOW} -o {output} --resume --force")
            self.assert_same(load(), self.expected)
            self.assertFalse(Path(workspace).exists())

    def test_an_array_survives_kills_at_seeded_moments(self):
        self.kill_until_done("out.npy", "out.npy.partial", lambda: np.load("out.npy"))

    def test_a_folder_survives_kills_at_seeded_moments(self):
        def load():
            return np.array([np.load(f"out/in_{row}.npy") for row in range(COUNT)])

        self.kill_until_done("out/", "out/.partial", load)

    def test_ctrl_c_keeps_the_planes_and_resume_makes_only_the_rest_under_another_config(self):
        process = self.start_and_await_progress(f"{SLOW} -o out.npy")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 130)
        self.assertIn("--resume", process.stderr.read())
        self.assertFalse(Path("out.npy").exists())
        kept = len(recorded("out.npy.partial"))
        self.call(
            "recurrence in.npy --dimension 1200 -o out.npy --resume --chunk-size 1MB "
            "--report r.json"
        )
        self.assertEqual(json.loads(Path("r.json").read_text())["items"], COUNT - kept)
        self.assert_same(np.load("out.npy"), self.expected)

    def test_resume_says_what_has_changed_and_nothing_is_thrown_away_unasked(self):
        process = self.start_and_await_progress(f"{SLOW} -o out.npy")
        process.kill()
        process.wait()
        self.refused(f"{SLOW} -o out.npy", "--resume", "--force")
        self.refused(f"{SLOW} -o out.npy --resume --dtype uint8", "--dtype was float32")
        self.refused(f"{SLOW} -o out.npy --resume --threshold 2", "--threshold was not given")
        self.refused(f"{SLOW} -o out.npy --resume --length 1300", "--length was not given")
        shutil.copy("in.npy", "other.npy")
        mistyped = SLOW.replace("in.npy", "other.npy")
        self.refused(f"{mistyped} -o out.npy --resume", "in.npy is no longer an input")
        os.utime("in.npy", (1, 1))
        self.refused(f"{SLOW} -o out.npy --resume", "in.npy has been modified")
        self.write("out.npy.partial/record.json", '{"format_version": 99}')
        self.refused(f"{SLOW} -o out.npy --resume", "format version is 99")
        self.call(f"{SLOW} -o out.npy --force")
        self.assert_same(np.load("out.npy"), self.expected)

    def test_sigterm_does_not_wait_for_a_large_plane(self):
        np.save("long.npy", noise(60_000))
        process = self.start("recurrence long.npy --dimension 55000 -o out.npy --backend host")
        while not list(Path().glob("out.npy.partial/planes-*")):
            self.assertIsNone(process.poll())
            time.sleep(0.005)
        time.sleep(0.5)
        process.terminate()
        # The whole plane is 10^12 operations.
        self.assertEqual(process.wait(10), 143)

    def test_an_input_that_is_rewritten_during_the_run_never_gives_a_mixed_output(self):
        np.save("first.npy", noise(2, 1400, seed=1))
        words = SLOW.replace("in.npy", "first.npy in.npy") + " -o out.npy"
        process = self.start_and_await_progress(words)
        process.send_signal(signal.SIGSTOP)
        np.save("first.npy", noise(2, 1400, seed=2))
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(), 1)
        self.assertIn("first.npy has changed during the run", process.stderr.read())
        self.assertFalse(Path("out.npy").exists())
        self.assertIn(f"{COUNT} resumed", self.call(f"{words} --resume").stderr)
        self.assert_same(
            np.load("out.npy"), self.planes("recurrence first.npy in.npy --dimension 1200")
        )

    def test_a_second_run_on_one_output_is_refused(self):
        first = self.start_and_await_progress(f"{SLOW} -o out.npy")
        first.send_signal(signal.SIGSTOP)
        self.assertIn("another run", self.call("gaf in.npy -o out.npy --force", 1).stderr)
        first.send_signal(signal.SIGCONT)
        self.assertEqual(first.wait(), 0)
        self.assert_same(np.load("out.npy"), self.expected)

    def test_a_full_disk_is_a_message_and_the_run_goes_on_once_there_is_room(self):
        np.save("long.npy", noise(1700))
        words = SLOW.replace("in.npy", "in.npy long.npy") + " -o out/"
        done = self.call(
            words, 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000,) * 2)
        )
        self.assertIn("out/long.npy", done.stderr)
        self.assertEqual(os.listdir("out"), [".partial"])
        self.assertIn(f"{COUNT} resumed", self.call(f"{words} --resume").stderr)
        self.assert_same(np.load("out/in_9.npy"), self.expected[9])
        self.assertEqual(np.load("out/long.npy").shape, (501, 501))
