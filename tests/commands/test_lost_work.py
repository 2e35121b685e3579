"""Finished planes and the user's own files survive bad inputs, failing disks and kills."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
from common import CommandTest, column, command, distances, faulty, noise, read_index

# One plane after another, so that a failure finds all earlier ones finished.
IN_TURN = "--backend host --host-threads 1 --chunk-size 1"
KINDS = ("out.npy", "out/")


class FolderOfInputs(CommandTest):
    def save(self, **rows):
        os.makedirs("d", exist_ok=True)
        for name, count in rows.items():
            self.seed = getattr(self, "seed", 0) + 1
            np.save(f"d/{name}.npy", noise(count, 30, seed=self.seed))

    def expected(self):
        """The planes of d/ as it is now, by their names in a folder."""
        planes = {}
        for path in sorted(Path("d").glob("*.npy")):
            rows = distances(np.load(path))
            for row, plane in enumerate(rows):
                planes[f"{path.stem}_{row}.npy" if len(rows) > 1 else path.name] = plane
        return planes

    def assert_whole(self, output):
        expected = self.expected()
        if output.endswith("/"):
            self.assertEqual(set(self.files(output)), set(expected))
            for name, plane in expected.items():
                self.assert_same(np.load(output + name), plane)
        else:
            planes = np.array(list(expected.values()))
            self.assert_same(np.load(output), planes)
            self.assertEqual(os.path.getsize(output), 128 + planes.nbytes)

    def resume(self, output, flags=""):
        """Returns how many planes it had to make."""
        summary = self.call(f"recurrence d -o {output} --resume {flags}").stderr.splitlines()[-1]
        resumed = re.search(r"(\d+) resumed", summary)
        return int(re.search(r"(\d+) plane", summary)[1]) - (int(resumed[1]) if resumed else 0)

    def stop_at_a_bad_last_file(self, output):
        np.save("d/z.npy", np.full(30, np.nan))
        done = self.call(f"recurrence d -o {output} {IN_TURN}", 1)
        self.assertIn("d/z.npy", done.stderr)
        self.assertIn("--resume goes on", done.stderr)

    def cases(self, *choices):
        """Gives each combination an empty working folder."""
        for case in itertools.product(*choices):
            self.setUp()
            yield case

    def killed_at_each_step(self, prepare, words):
        """Yields after each kill, each time one rename or removal later."""
        for step in itertools.count(1):
            self.setUp()
            prepare()
            done = subprocess.run(command(words), env=faulty(kill_at=step), capture_output=True)
            if done.returncode == 0:
                self.assertGreater(step, 4)
                return
            self.assertEqual(done.returncode, -9, done.stderr)
            yield


class BadInputs(FolderOfInputs):
    def test_resume_keeps_the_other_files_planes_however_their_numbers_shift(self):
        changes = [
            ({"z": 2}, "", 2),
            ({}, "z", 0),
            ({}, "az", 0),
            ({"a": 4, "z": 1}, "", 5),
            ({"a": 1, "bb": 6, "z": 1}, "", 8),
            ({"b": 3}, "z", 3),
        ]
        for output, (saved, removed, made) in self.cases(KINDS, changes):
            with self.subTest(output=output, saved=saved, removed=removed):
                self.save(a=3, b=3, c=4)
                self.stop_at_a_bad_last_file(output)
                self.save(**saved)
                for name in removed:
                    os.remove(f"d/{name}.npy")
                self.assertEqual(self.resume(output), made)
                self.assert_whole(output)

    def test_a_mended_file_may_be_shorter(self):
        self.save(a=1, b=1)
        self.stop_at_a_bad_last_file("out/")
        np.save("d/a.npy", noise(7))
        os.remove("d/z.npy")
        self.assertEqual(self.resume("out/"), 1)
        self.assertEqual(os.path.getsize("out/a.npy"), 128 + 7 * 7 * 4)

    def test_inputs_in_another_order_are_refused(self):
        self.save(a=1, b=1)
        self.stop_at_a_bad_last_file("out.npy")
        self.refused("recurrence d/b.npy d/a.npy -o out.npy --resume", "order", "a.npy")

    def test_a_kill_while_planes_are_renumbered_never_gives_wrong_ones(self):
        for output in KINDS:

            def prepare(output=output):
                self.save(a=3, b=2, c=3)
                self.stop_at_a_bad_last_file(output)
                self.save(b=1, z=1)

            for _ in self.killed_at_each_step(prepare, f"recurrence d -o {output} --resume"):
                self.assertLessEqual(self.resume(output), 5)
                self.assert_whole(output)

    def test_planes_that_the_record_names_but_the_disk_has_lost_are_made_again(self):
        for (output,) in self.cases(KINDS):
            self.save(a=4)
            self.stop_at_a_bad_last_file(output)
            planes = next(Path().glob("**/planes-*"))
            if planes.is_dir():
                os.truncate(planes / "3/3", 200)
            else:
                os.truncate(planes, 128 + 3 * 3600 + 8)
            os.remove("d/z.npy")
            self.assertEqual(self.resume(output), 1)
            self.assert_whole(output)

    def test_a_read_error_keeps_the_planes_and_is_not_called_damage(self):
        for (output,) in self.cases(KINDS):
            sounds = [self.write_wav(f"d/{name}.wav", noise(600, seed=ord(name))) for name in "abc"]
            done = self.call(f"recurrence d -o {output} {IN_TURN}", 1, env=faulty(read="c.wav"))
            self.assertIn("c.wav: Input/output error", done.stderr)
            self.assertEqual(self.resume(output), 1)
            last = np.load("out/c.npy") if output == "out/" else np.load(output)[2]
            self.assert_same(last, distances(sounds[2])[0])

    def test_a_float16_overflow_in_the_last_file_keeps_the_planes(self):
        for (output,) in self.cases(KINDS):
            self.save(a=3)
            np.save("d/z.npy", noise(30) * 1e6)
            for _ in range(2):
                self.call(f"recurrence d -o {output} --dtype float16 --resume {IN_TURN}", 1)
            os.remove("d/z.npy")
            self.assertEqual(self.resume(output, "--dtype float16"), 0)

    def test_a_file_that_cannot_be_opened_any_more_leaves_the_planes_alone(self):
        self.save(a=3)
        self.stop_at_a_bad_last_file("out.npy")
        self.write("d/z.npy", "junk")
        self.refused("recurrence d -o out.npy --resume", "z.npy")


class BadPlanes(FolderOfInputs):
    def test_skip_bad_goes_on_after_files_whose_planes_overflow(self):
        for output, flags in self.cases(KINDS, ("", IN_TURN)):
            self.save(b=300, d=2, f=1)
            for name in "ace":
                np.save(f"d/{name}.npy", noise(2, 30) * [[1], [1e6]])
            words = f"recurrence d -o {output} --dtype float16 --skip-bad --index i.csv {flags}"
            self.assertIn("skipped 3 bad files", self.call(words).stderr)
            index = read_index("i.csv")
            self.assertEqual(column(index, "source")[303:], ["d/a.npy", "d/c.npy", "d/e.npy"])
            self.assertIn("float16", index[-1]["skipped"])
            self.assertRegex(self.call(f"{words} --resume").stderr, "already.*skipped 3 bad")
            for name in "ace":
                os.remove(f"d/{name}.npy")
            expected = self.expected()
            got = (
                [np.load(output + name) for name in expected]
                if output == "out/"
                else np.load(output)
            )
            self.assert_same(np.array(got), np.array(list(expected.values()), np.float16))
            self.assertEqual(set(os.listdir()), {"d", "i.csv", output.strip("/")})

    def test_planes_that_all_lie_at_a_floor_are_not_kept_for_resume(self):
        np.save("small.npy", noise(3, 30) * 1e-7)
        words = "spectrogram small.npy --n-fft 8 --hop 4 --db --db-range none -o out.npy --resume"
        self.refused(words, "--db-floor")

    def test_skip_bad_goes_on_after_a_sample_too_large_for_the_transform(self):
        self.save(b=1)
        np.save("d/a.npy", np.r_[noise(29), 1e20])
        words = "spectrogram --n-fft 8 --hop 4"
        self.refused(f"{words} d/a.npy --skip-bad -o out.npy", "leaves no input", "1e+20")
        self.assert_same(self.planes(f"{words} d --skip-bad"), self.planes(f"{words} d/b.npy"))

    def test_a_kill_while_a_bad_files_planes_are_dropped_never_gives_wrong_ones(self):
        words = f"spectrogram d --n-fft 8 --hop 4 --skip-bad -o out.npy {IN_TURN}"

        def prepare():
            self.seed = 0
            self.save(a=1, c=2)
            np.save("d/b.npy", noise(2, 30) * [[1], [1e20]])

        prepare()
        expected = self.planes("spectrogram d/a.npy d/c.npy --n-fft 8 --hop 4 --backend host")
        for _ in self.killed_at_each_step(prepare, words):
            self.call(f"{words} --resume")
            self.assert_same(np.load("out.npy"), expected)


class OwnFiles(FolderOfInputs):
    def test_no_input_and_no_config_is_written_over(self):
        self.save(a=1, b=2)
        self.write("c.toml", "streams = 2\n")
        self.write("d/table.csv", ",".join(["1.5"] * 30))
        os.makedirs("links/hard")
        os.symlink("../d/a.npy", "links/a.npy")
        os.link("d/a.npy", "links/hard/a.npy")
        os.symlink("d", "same")
        os.symlink("c.toml", "c.json")
        for words in [
            "gaf d/a.npy -o d/",
            "gaf d/a.npy -o same/",
            "gaf d/a.npy -o links/",
            "gaf d/a.npy -o links/hard/",
            "gaf links/a.npy -o d/",
            "gaf d/a.npy -o links/a.npy",
            "gaf d -o d/b.npy",
            "gaf d -o o.npy --index d/table.csv",
            "gaf d -o o.npy --preview same/a.npy",
            "gaf d/a.npy -o o.npy --config c.toml --report c.toml",
            "gaf d/a.npy -o o.npy --config c.toml --trace c.json",
            "tune gaf d -o d/table.csv",
        ]:
            with self.subTest(words):
                self.refused(f"{words} --force", "both an input and an output", status=2)

    def test_an_earlier_output_among_the_inputs_is_no_input(self):
        self.write("d/table.csv", "a,b,c,1.5,2,3\nd,e,f,4,5,6\n")
        for flags in ("", "--force"):
            self.call(f"gaf d -o d/out.npy --index d/index.csv --skip-columns 3 {flags}")
        self.assertEqual(np.load("d/out.npy").shape, (2, 3, 3))
        self.write("d/table.csv", "a,b,1.5,2,3\nd,e,4,5,6\n")
        for _ in range(2):
            self.call("gaf d -o d/out.npy --index d/index.csv --skip-columns 2 --force")

    def test_no_file_may_lie_in_the_folder_of_the_unfinished_output(self):
        self.save(a=1)
        self.refused("gaf d -o o.npy --index o.npy.partial/i.csv", "o.npy.partial", status=2)
        self.refused("gaf d -o out/ --report out/.partial/r.json", "out/.partial", status=2)
        self.stop_at_a_bad_last_file("o.npy")
        shutil.copy("d/a.npy", "o.npy.partial")
        self.write("o.npy.partial/c.toml", "")
        self.refused("gaf o.npy.partial/a.npy -o o.npy --force", "o.npy.partial", status=2)
        self.refused("gaf d -o o.npy --force --config o.npy.partial/c.toml", "c.toml", status=2)

    def test_an_extra_may_not_have_a_planes_name(self):
        self.save(a=1)
        self.refused("gaf d -o out/ --index out/a.npy --force", "two outputs", status=2)

    def test_a_private_file_stays_private_when_it_is_replaced(self):
        self.save(a=1)
        for flags in ("", "--force"):
            self.call(f"gaf d -o out/ --index i.csv {flags}")
            modes = [os.stat(name).st_mode & 0o777 for name in ("out/a.npy", "i.csv")]
            for name in ("out/a.npy", "i.csv"):
                os.chmod(name, 0o600)
        self.assertEqual(modes, [0o600, 0o600])


class LastStep(FolderOfInputs):
    def test_a_kill_never_leaves_old_files_beside_new_ones_nor_anything_behind(self):
        for output in KINDS:
            words = f"recurrence d -o {output} --index i.csv --preview p.png --force"
            old = {}

            def outputs():
                paths = [*Path().glob("*.*"), *Path().glob("out/*.npy")]
                return {path: path.read_bytes() for path in paths if path.is_file()}

            def prepare(words=words, old=old):
                self.save(a=2, b=1)
                self.call(words)
                old.update(outputs())
                os.remove("d/b.npy")
                self.save(a=2, c=2)

            for _ in self.killed_at_each_step(prepare, words):
                visible = {path: data for path, data in outputs().items() if path.name[0] != "."}
                ages = {data == old.get(path) for path, data in visible.items()}
                self.assertLessEqual(len(ages), 1, list(visible))
                self.call(f"{words} --resume")
                self.assert_whole(output)
                self.assertEqual(set(os.listdir()), {"d", output.strip("/"), "i.csv", "p.png"})

    def test_the_next_run_removes_a_killed_ones_temporary_files(self):
        self.save(a=1)
        for folder in (".", "out", "extras"):
            self.write(f"{folder}/.planeflow-0123456789abcdef.part", "left over")
        self.call("gaf d -o out.npy")
        self.call("gaf d -o out/ --index extras/i.csv")
        self.assertEqual(list(Path().rglob("*.part")), [])

    def test_force_removes_its_own_planes_of_signals_that_are_gone_and_names_other_files(self):
        self.save(a=3, edited=1, gone=1)
        self.write_wav("d/sub/x.wav", noise(30))
        self.call("recurrence d -o out/")
        np.save("out/mine.npy", [1])
        np.save("out/edited.npy", [2])
        shutil.rmtree("d/sub")
        os.remove("d/gone.npy")
        os.remove("d/edited.npy")
        self.save(a=2)
        message = self.call("recurrence d -o out/ --force").stderr
        self.assertEqual(set(self.files("out")), {"a_0.npy", "a_1.npy", "mine.npy", "edited.npy"})
        for part in ("removed 3", "out/mine.npy", "out/edited.npy"):
            self.assertIn(part, message)

    def test_a_folder_may_be_filled_by_one_command_for_each_input(self):
        self.save(a=1, b=2)
        for flag, name in itertools.product(("--force", "--resume"), "ab"):
            self.call(f"recurrence d/{name}.npy -o out/ {flag}")
        self.assert_whole("out/")

    def test_resume_after_the_end_succeeds_only_if_the_output_is_this_jobs(self):
        for output, env in self.cases(KINDS, (None, faulty(xattr=1))):
            self.save(a=2)
            words = f"recurrence d -o {output} --resume --index i.csv --report r.json"
            self.call(words, env=env)
            before = self.files()
            self.assertIn("already", self.call(words, env=env).stderr)
            self.assertEqual(self.files(), before)
            index = Path("i.csv").read_text()
            os.remove("i.csv")
            self.call(words, env=env)
            self.assertEqual(Path("i.csv").read_text(), index)
            self.refused(f"{words} --threshold 1", "--force")
            self.refused(words.replace("--resume", ""), "--force")
            self.write("i.csv", "another run's")
            self.refused(words, "i.csv", "--force")
            os.remove("i.csv")
            for changed in ("d/a.npy", "out/a_1.npy" if output == "out/" else output):
                stamp = os.stat(changed).st_mtime_ns
                os.utime(changed, (1, 1))
                self.refused(words, "--force")
                os.utime(changed, ns=(stamp, stamp))


class FailingDisks(FolderOfInputs):
    def test_a_write_that_fails_only_at_close_or_in_writeback_is_an_error(self):
        # Of a folder, only the last plane fails, and not the record.
        places = [("out.npy", "planes-"), ("out/", "/2/2"), ("out.npy", ".part")]
        for fault, (output, place) in self.cases(("close", "writeback"), places):
            with self.subTest(fault=fault, place=place):
                self.save(a=3)
                done = self.call(f"recurrence d -o {output}", 1, env=faulty(**{fault: place}))
                self.assertRegex(done.stderr, "quota exceeded|Input/output error")
                self.assertEqual([*Path().glob("out.npy"), *Path().glob("out/*.npy")], [])
                self.assertGreater(self.resume(output), 0)
                self.assert_whole(output)

    def test_the_next_run_mends_a_failed_clean_up(self):
        for output, part in self.cases(KINDS, ("record.json", "done-", "whole-", "lock")):
            self.save(a=2)
            done = self.call(f"recurrence d -o {output}", env=faulty(remove=part))
            self.assertIn(".partial is left", done.stderr)
            self.assertEqual(self.resume(output), 0)
            self.assert_whole(output)
            self.assertEqual(list(Path().rglob("*.partial")), [])

    def test_one_process_can_write_where_there_are_no_locks(self):
        for (output,) in self.cases(KINDS):
            self.save(a=2)
            self.call(f"recurrence d -o {output} --index i.csv", env=faulty(flock=1))
            self.assert_whole(output)
        self.write("o.npy.partial/lock", f"{os.getpid()} {os.uname().nodename}")
        self.refused("gaf d -o o.npy", "another run", env=faulty(flock=1))

    def test_space_that_is_reserved_for_root_does_not_count(self):
        self.save(a=30)
        for output in KINDS:
            self.refused(f"gaf d -o {output}", "needs 108 kB", env=faulty(free=50_000))
