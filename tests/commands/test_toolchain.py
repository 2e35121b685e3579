"""Configures a tiny project with planeflow's own CUDA logic, on a machine made of mock programs."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from common import ROOT, CommandTest

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
CUDA_12_1 = "50 70 75 80 86 87 89 90"
CUDA_13_0 = "75 80 86 87 88 89 90 100 110 103 120 121"

PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(tiny CXX)
set(PLANEFLOW_CUDA AUTO CACHE STRING "")
include("{ROOT}/cmake/cuda.cmake")
file(WRITE ${{PROJECT_BINARY_DIR}}/chosen
     "${{PLANEFLOW_HAS_CUDA}}|${{CMAKE_CUDA_ARCHITECTURES}}|${{CMAKE_CUDA_HOST_COMPILER}}")
"""

# The real nvcc, but for its limit: it takes only a compiler that no real machine has.
STRICT_NVCC = f"""
case "$*" in
  *g++-40* | *--version* | *--list-gpu-code* | *__cmake_determine_cuda*) exec "{NVCC}" "$@" ;;
esac
echo "#error -- unsupported GNU version! gcc versions later than 40 are not supported!" >&2
exit 1
"""


class Toolchain(CommandTest):
    def mock(self, name, script):
        self.write(f"mocks/{name}", f"#!/bin/sh\n{script}\n")
        Path("mocks", name).chmod(0o755)

    def run_with_mocks(self, *words):
        chosen = ("CUDA", "NVCC", "PLANEFLOW")
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith(chosen)
        }
        environment["PATH"] = f"{Path.cwd()}/mocks:{environment['PATH']}"
        done = subprocess.run(
            words, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return done.returncode, " ".join(done.stdout.split())

    def architectures(self, known, gpus="", processor="x86_64"):
        self.mock("nvcc", f"printf 'sm_%s\\n' {known}")
        self.write(
            "ask.cmake",
            f'cmake_minimum_required(VERSION 3.25)\ninclude("{ROOT}/cmake/nvcc.cmake")\n'
            f'planeflow_architectures(chosen nvcc "{gpus}")\nmessage("${{chosen}}")\n',
        )
        return self.run_with_mocks(
            "cmake", f"-DCMAKE_SYSTEM_PROCESSOR={processor}", "-P", "ask.cmake"
        )[1]

    def set_up_with_strict_nvcc(self, apt_get):
        if NVCC is None:
            raise unittest.SkipTest("no CUDA Toolkit")
        self.write("CMakeLists.txt", PROJECT)
        self.write("scripts/setup.sh", (ROOT / "scripts/setup.sh").read_bytes())
        self.mock("nvcc", STRICT_NVCC)
        self.mock("nvidia-smi", "printf '8.9\\n8.0\\n8.9\\n'")
        self.mock("dpkg-query", 'case "$*" in *g++-40) ;; *) echo installed ;; esac')
        self.mock("sudo", 'exec "$@"')
        self.mock("apt-get", apt_get)
        status, said = self.run_with_mocks(
            "bash", "-euo", "pipefail", "-c", "source scripts/setup.sh; configure", "demo"
        )
        self.assertEqual(status, 0, said)
        return Path("build/chosen").read_text().split("|"), said

    def test_the_default_build_has_machine_code_for_each_generation_that_nvcc_knows(self):
        self.assertEqual(self.architectures(CUDA_12_1), "75-real;80;90")
        self.assertEqual(self.architectures(CUDA_13_0), "75-real;80;90;100-real;120-real")
        self.assertIn("87-real", self.architectures(CUDA_12_1, processor="aarch64"))

    def test_without_cxx_20_each_public_header_gives_one_error_that_says_so(self):
        folders = [f"-I{path.parent}" for path in ROOT.glob("[pkd]*/**/include/planeflow")]
        names = "planeflow generate spectrogram steps lines preparation datasets dtype config"
        for name in names.split():
            self.write("a.cpp", f"#include <planeflow/{name}.hpp>\n")
            _, said = self.run_with_mocks("g++", "-std=c++17", "-fsyntax-only", *folders, "a.cpp")
            self.assertEqual(said.count("error:"), 1, said)
            self.assertIn("compile with -std=c++20", said)

    def test_each_gpu_of_a_machine_gets_the_nearest_code_that_nvcc_knows(self):
        self.assertEqual(self.architectures(CUDA_13_0, "120"), "120")
        self.assertEqual(self.architectures(CUDA_13_0, "86;100;86"), "86;100")
        self.assertEqual(self.architectures(CUDA_13_0, "107"), "103")
        self.assertEqual(self.architectures(CUDA_12_1, "120"), "90")
        self.assertEqual(self.architectures(CUDA_12_1, "70"), "75")

    def test_the_scripts_install_and_use_a_gcc_that_nvcc_takes(self):
        install = f'ln -s "$(command -v g++)" "{Path.cwd()}/mocks/g++-40"'
        chosen, _ = self.set_up_with_strict_nvcc(f'case "$*" in *g++-40) {install} ;; esac')
        self.assertEqual(chosen, ["ON", "80;89", f"{Path.cwd()}/mocks/g++-40"])

    def test_without_such_a_gcc_the_build_is_for_the_host_and_says_why(self):
        chosen, said = self.set_up_with_strict_nvcc("exit 100")
        self.assertEqual(chosen[0], "OFF")
        self.assertRegex(said, "host back end only, because CUDA .* takes no GCC later than 40")
        status, said = self.run_with_mocks("cmake", "-B", "build", "-DPLANEFLOW_CUDA=ON")
        self.assertNotEqual(status, 0)
        self.assertIn("Install g++-40", said)
