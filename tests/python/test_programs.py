"""The programs give the same scores, weights and predictions on each device as on JAX."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

SCRIPT = Path(__file__).with_name("programs.py")
NAMES = re.findall(r"^@program\ndef (\w+)", SCRIPT.read_text(), re.M)
STRIDE = int(os.environ.get("BERTH_TEST_STRIDE", "1"))
SAMPLE = NAMES[int(os.environ.get("BERTH_TEST_SEED", "0")) % STRIDE :: STRIDE]


def run(names, **variables):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.npz"
        subprocess.run(
            [sys.executable, SCRIPT, path, *names], env=os.environ | variables, check=True
        )
        return dict(np.load(path))


class ProgramTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.expected = run(NAMES, KERAS_BACKEND="jax")

    def check(self, device, names):
        found = run(names, KERAS_BACKEND="berth", BERTH_DEVICE=device)
        self.assertEqual(set(found), {key for key in self.expected if key.split("/")[0] in names})
        errors = dict.fromkeys(names, 0.0)
        for key, values in found.items():
            expected, name = self.expected[key], key.split("/")[0]
            self.assertEqual(values.shape, expected.shape, key)
            error = np.abs(values - expected).max() / max(np.abs(expected).max(), 0.01)
            errors[name] = np.maximum(errors[name], error)
        self.assertEqual({name: e for name, e in errors.items() if not e < 1e-3}, {})
        print(
            f"{device}: {len(names)} programs, within {max(errors.values()):.1e}", file=sys.stderr
        )

    def test_cpu(self):
        self.assertGreaterEqual(len(NAMES), 20)
        self.check("cpu", NAMES)

    def test_two_devices_that_share_each_batch(self):
        self.check("cpu@2+reference@1", NAMES)

    def test_vulkan(self):
        self.check("vulkan", SAMPLE)

    def test_opencl(self):
        self.check("opencl", SAMPLE)
