"""Runs clang-tidy on every source of a build, CUDA ones included. Usage: BUILD [FILE...]

With files, it checks only the unity batches that hold them.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def flags_of(entry: dict[str, str]) -> list[str]:
    """Only what finds headers and sets macros, since clang knows neither nvcc's flags nor GCC's."""
    words = shlex.split(
        entry["command"].replace("-isystem=", "-isystem").replace("-isystem ", "-isystem")
    )
    flags = ["-std=c++20", *(word for word in words if word.startswith(("-I", "-D", "-isystem")))]
    nvcc = next((Path(word).resolve() for word in words if word.endswith("/nvcc")), None)
    if nvcc is None:
        return ["-xc++", *flags]
    toolkit = nvcc.parents[1]
    cuda = ["-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_80", f"--cuda-path={toolkit}"]
    return [*cuda, f"-isystem{toolkit}/include/cccl", "-Wno-unknown-cuda-version", *flags]


def passes(entry: dict[str, str]) -> bool:
    command = ["clang-tidy-22", "--quiet", entry["file"], "--", *flags_of(entry)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> None:
    database = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    batches = {entry["file"]: entry for entry in database}.values()
    names = [str(Path(name).resolve()) for name in sys.argv[2:]]
    chosen = [
        entry
        for entry in batches
        if not names
        or any(name in entry["file"] + Path(entry["file"]).read_text() for name in names)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(passes, chosen)).count(False)
    sys.exit(f"clang-tidy has findings in {failed} files" if failed else 0)


if __name__ == "__main__":
    main()
