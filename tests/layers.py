"""Checks from the sources that each layer sees only the installed headers of those below it."""

import graphlib
import os
import re
import tempfile
import unittest
from pathlib import Path, PurePosixPath

# The programs are one layer, since the benchmark shares the probe's measurements.
LEVELS = {"pipeline": 0, "kernels": 1, "datasets": 2, "apps": 3, "bench": 3, "python": 3}
PROGRAMS = LEVELS["apps"]
# Within each of these, the folders include each other's private headers in one direction.
ORDERED = (PurePosixPath("pipeline/src"), PurePosixPath("kernels"))
SUFFIXES = {".cpp", ".hpp", ".cu", ".cuh", ".h", ".inc"}
STANDARD_OR_CUDA = re.compile(r"\w+|(cuda\w*|cufft\w*)\.h|(cuda|cub|thrust)/.*")
COMMENT_OR_STRING = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)


def level(path):
    return LEVELS[path.parts[0]]


def installed_name(path):
    """How a user includes the file, or None if it is not installed."""
    _, found, rest = str(path).partition("/include/planeflow/")
    return f"planeflow/{rest}" if found else None


def part_of(path, layer):
    """A folder of the layer, or a header at its top together with its source file."""
    return PurePosixPath(path.relative_to(layer).parts[0]).stem


class Sources:
    def __init__(self, root):
        self.code = {
            PurePosixPath(path.relative_to(root)): COMMENT_OR_STRING.sub(r"\1", path.read_text())
            for folder in LEVELS
            for path in sorted(Path(root, folder).rglob("*"))
            if path.suffix in SUFFIXES
        }
        self.installed = {installed_name(path): path for path in self.code if installed_name(path)}

    def find(self, name, source):
        """The project's file that an #include in `source` means, or None for anybody else's."""
        if name in self.installed:
            return self.installed[name]
        for folder in source.parents:
            if (path := PurePosixPath(os.path.normpath(folder / name))) in self.code:
                return path
        # Only an include path of the build leads further. The file's own layer comes first.
        others = [path for path in self.code if str(path).endswith(f"/{name}")]
        return min(others, key=lambda path: level(path) != level(source), default=None)

    def includes(self):
        for source, code in self.code.items():
            for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', code, re.M):
                yield source, name, self.find(name, source)


def fault_of_include(source, name, header):
    if header is not None and level(header) > level(source):
        return "belongs to a layer above"
    if header is not None and installed_name(header):
        is_detail = installed_name(header).startswith("planeflow/detail/")
        return "is not public" if is_detail and level(source) == PROGRAMS else None
    if installed_name(source):
        is_mpi = (installed_name(source), name) == ("planeflow/mpi.hpp", "mpi.h")
        is_allowed = header is None and (is_mpi or STANDARD_OR_CUDA.fullmatch(name))
        return None if is_allowed else "is neither standard, CUDA's nor installed"
    return "is private to its layer" if header and level(header) != level(source) else None


def leaves_the_public_interface(source, header):
    """These transforms show that one can be written on the installed headers alone."""
    folder = source.parts[:3]
    bound = {("kernels", "transforms", name) for name in ("synchrosqueeze", "wigner", "ambiguity")}
    return folder in bound and header and not installed_name(header) and header.parts[:3] != folder


def findings(root):
    sources = Sources(root)
    found = [
        f"{path} names planeflow::detail"
        for path, code in sources.code.items()
        if level(path) == PROGRAMS and re.search(r"\bdetail\s*::|::\s*detail\b", code)
    ]
    orders = {layer: graphlib.TopologicalSorter() for layer in ORDERED}
    for source, name, header in sources.includes():
        if fault := fault_of_include(source, name, header):
            found.append(f"{source} includes {name}, which {fault}")
        if leaves_the_public_interface(source, header):
            found.append(f"{source} includes {name}, which is of another folder")
        for layer, order in orders.items():
            is_private = header and header.is_relative_to(layer) and not installed_name(header)
            if is_private and source.is_relative_to(layer):
                order.add(
                    part_of(header, layer), *{part_of(source, layer)} - {part_of(header, layer)}
                )
    for layer, order in orders.items():
        try:
            order.prepare()
        except graphlib.CycleError as error:
            found.append(f"{layer} has a circle: {' includes '.join(error.args[1])}")
    return found


class Layers(unittest.TestCase):
    SOUND = {
        "pipeline/include/planeflow/a.hpp": "#include <span>\n#include <thrust/sort.h>",
        "pipeline/include/planeflow/detail/b.hpp": "",
        "pipeline/src/plan/plan.hpp": "#include <planeflow/a.hpp>",
        "pipeline/src/schedule/lane.hpp": '#include "plan/plan.hpp"',
        "kernels/transforms/gaf/include/planeflow/gaf.hpp": "#include <planeflow/detail/b.hpp>",
        "kernels/transforms/gaf/field.hpp": '#include "chain/links.hpp"',
        "kernels/chain/links.hpp": "",
        "datasets/ranks/include/planeflow/mpi.hpp": "#include <mpi.h>",
        "apps/probe/rates.hpp": "#include <planeflow/gaf.hpp>  // Not detail::b.",
        "bench/main.cpp": '#include <fmt/format.h>\n#include "probe/rates.hpp"',
    }

    def findings_with(self, files):
        with tempfile.TemporaryDirectory() as root:
            for name, text in (self.SOUND | files).items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            return findings(root)

    def test_the_project_keeps_its_layers(self):
        found = findings(Path(__file__).resolve().parents[1])
        self.assertFalse(bool(found), "\n".join(["", *found]))

    def test_each_kind_of_breach_is_found(self):
        self.assertEqual(self.findings_with({}), [])
        for name, text, finding in (
            ("apps/cli/a.cpp", '#include "plan/plan.hpp"', "private"),
            ("kernels/a.cu", '#include "../pipeline/src/plan/plan.hpp"', "private"),
            ("kernels/transforms/wigner/a.cpp", '#include "gaf/field.hpp"', "another folder"),
            ("kernels/chain/a.cpp", '#include "transforms/gaf/field.hpp"', "circle"),
            ("datasets/a.cpp", "#include <plan/plan.hpp>", "private"),
            ("bench/a.cpp", "#include <planeflow/detail/b.hpp>", "not public"),
            ("bench/a.cpp", 'auto a = f("//") + pf::detail::b;', "names planeflow::detail"),
            ("python/src/a.cpp", "#include <planeflow/detail/b.hpp>", "not public"),
            ("apps/a.cpp", "using namespace planeflow::detail;", "names planeflow::detail"),
            ("pipeline/src/a.cpp", "#include <planeflow/gaf.hpp>", "layer above"),
            ("pipeline/include/planeflow/c.hpp", "#include <fmt/format.h>", "neither"),
            ("pipeline/include/planeflow/c.hpp", "#include <mpi.h>", "neither"),
            ("pipeline/include/planeflow/c.hpp", '#include "plan/plan.hpp"', "neither"),
            ("pipeline/src/plan/a.cpp", '#include "schedule/lane.hpp"', "circle"),
        ):
            with self.subTest(text):
                (found,) = self.findings_with({name: text})
                self.assertIn(finding, found)


if __name__ == "__main__":
    unittest.main()
