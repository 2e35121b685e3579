"""Kills a run, and stores and restores what it has left."""

import base64
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
from released import COMMAND


def has_reached(state, folder, runs):
    whole = any(folder.rglob("whole-*"))
    if state == "moved":
        return whole and any(folder.glob("out.npy")) or len(list(folder.glob("out/*.npy"))) > 1
    return whole if state == "whole" else len(list(folder.rglob("done-*.json"))) >= runs


def kill_at(state, words, folder, runs):
    """strace slows the writes and renames, so that SIGKILL can meet each state of a tiny run."""
    calls = "pwrite64,rename,renameat,renameat2,link,linkat,unlink,unlinkat"
    slow = f"strace -Dfo /dev/null -e trace={calls} -e inject={calls}:delay_enter=150000".split()
    process = subprocess.Popen([*slow, COMMAND, *words.split(), "--host-threads", "1"], cwd=folder)
    while not has_reached(state, folder, runs):
        assert process.poll() is None, words
        time.sleep(0.02)
    process.kill()
    process.wait()


def snapshot(folder, inputs):
    """A folder is None, a JSON file its text, and any other file its bytes in base 64."""
    files = {}
    for path in sorted(set(folder.rglob("*")) - inputs):
        name = str(path.relative_to(folder))
        if path.is_dir():
            files[name] = None
        elif path.suffix == ".json":
            files[name] = path.read_text().replace(str(folder), "@FOLDER@")
        else:
            files[name] = base64.b64encode(path.read_bytes()).decode()
    return files


def restore(run):
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, content in run["files"].items():
        if content is None:
            Path(name).mkdir()
        elif name.endswith(".json"):
            Path(name).write_text(content.replace("@FOLDER@", json.dumps(os.getcwd())[1:-1]))
        else:
            Path(name).write_bytes(base64.b64decode(content))


def finished_planes(count):
    """For each plane of the run in the working folder, whether its record has it as finished."""
    finished = np.full(count, any(Path().rglob("whole-*")))
    for path in Path().rglob("done-*.json"):
        for first, end in json.loads(path.read_text()):
            finished[first:end] = True
    return finished
