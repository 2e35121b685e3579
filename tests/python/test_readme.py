import re
import subprocess
import sys
import unittest

from common import ROOT


class Readme(unittest.TestCase):
    def test_the_first_example_runs_as_it_stands(self):
        code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", code], capture_output=True, text=True
        )
        self.assertEqual((done.stdout, done.stderr), ("(32, 224, 224)\n", ""))
