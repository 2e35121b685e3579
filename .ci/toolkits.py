"""Compiles every .cu file with other CUDA Toolkits. Usage: BUILD HEADERS TOOLKIT...

HEADERS and each TOOLKIT are conda environments; the first has the headers of cuFFT and cuBLAS.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^#include ([<"])(.+)[>"]', re.M)
# The host's compiler checks what nvcc hands it, and makes no code.
OPTIONS = "-std=c++20 -arch=sm_80 --extended-lambda -w -Xptxas=-O0 -Xcompiler=-fsyntax-only".split()


class Unit(NamedTuple):
    source: Path
    flags: list[str]

    def files(self) -> set[Path]:
        included = INCLUDE.findall(self.source.read_text())
        return {self.source, *(Path(name) for _, name in included)}


def units_of(build: Path) -> list[Unit]:
    """With the flags that find the project's headers and set its macros."""
    return [
        Unit(Path(entry["file"]), [word for word in words if word.startswith(("-I", "-D"))])
        for entry in json.loads((build / "compile_commands.json").read_text())
        if entry["file"].endswith(".cu") and (words := shlex.split(entry["command"]))
    ]


def as_one_unit(programs: list[Unit], source: Path) -> Unit:
    """Each gets a namespace in one file, since parsing the headers is most of its time."""
    lines = [
        f"#include <{name}>" if mark == "<" else f'#include "{each.source.parent / name}"'
        for each in programs
        for mark, name in INCLUDE.findall(each.source.read_text())
    ]
    for number, each in enumerate(programs):
        lines += [f"namespace program_{number} {{", f'#include "{each.source}"', "}"]
    source.write_text("\n".join(lines) + "\n")
    return Unit(source, sorted({flag for each in programs for flag in each.flags}))


def compiles(unit: Unit, toolkit: Path, headers: Path) -> bool:
    folders = [f"-I{each}/targets/x86_64-linux/include" for each in (toolkit, headers)]
    command = [f"{toolkit}/bin/nvcc", *OPTIONS, *unit.flags, *folders, "-c", str(unit.source)]
    done = subprocess.run(
        [*command, "-o", os.devnull],
        env={**os.environ, "PATH": f"{toolkit}/nvvm/bin:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        print(f"{toolkit.name}, {unit.source}:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> None:
    build, headers, *toolkits = (Path(word).resolve() for word in sys.argv[1:])
    units = units_of(build)
    functor = ["-DFUNCTOR=ForBoth", f"-I{ROOT}/pipeline/include"]
    units.append(Unit(ROOT / "tests/misuse/functor.cu", functor))
    listed = subprocess.check_output(["git", "ls-files", "*.cu"], cwd=ROOT, text=True).splitlines()
    if missed := {ROOT / name for name in listed}.difference(*(unit.files() for unit in units)):
        sys.exit(f"the build does not compile {', '.join(map(str, missed))}")
    examples = [unit for unit in units if unit.source.is_relative_to(ROOT / "apps/examples")]
    with tempfile.TemporaryDirectory() as folder:
        units = [unit for unit in units if unit not in examples]
        units.append(as_one_unit(examples, Path(folder, "examples.cu")))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            jobs = [
                pool.submit(compiles, unit, each, headers) for unit in units for each in toolkits
            ]
    failed = [job.result() for job in jobs].count(False)
    print(f"{len(listed)} files, with {' and '.join(each.name for each in toolkits)}")
    sys.exit(f"{failed} compilations have failed" if failed else 0)


if __name__ == "__main__":
    main()
