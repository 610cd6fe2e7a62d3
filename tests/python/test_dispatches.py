"""A step that Keras builds gives a GPU hardly more dispatches than the same model from C."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import keras_berth


class DispatchTest(unittest.TestCase):
    def test_each_built_in_model(self):
        with tempfile.TemporaryDirectory() as folder:
            package = shutil.copytree(
                Path(keras_berth.__file__).parent, Path(folder, "keras_berth")
            )
            shutil.copy(os.environ["BERTH_PAPER_LIBRARY"], package / "lib/libberth.so")
            command = [sys.executable, Path(__file__).with_name("dispatches.py")]
            output = subprocess.check_output(
                command, env=os.environ | {"PYTHONPATH": folder}, text=True
            )
        rows = [line.split() for line in output.splitlines()]
        self.assertEqual(len(rows), 12)
        self.assertEqual([row for row in rows if not 0 < int(row[1]) <= 1.3 * int(row[2])], [])
