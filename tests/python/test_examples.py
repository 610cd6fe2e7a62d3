"""The examples learn on each backend, and the manual's samples run."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).parents[2]

# Debian's copy of the data set, so that nothing is downloaded.
LOCAL_DATA = """
import gzip, keras_berth, keras, numpy
def read(name, header):
    with gzip.open(f"/usr/share/datasets/fashion-mnist/{name}-ubyte.gz") as file:
        return numpy.frombuffer(file.read(), "uint8", offset=header)
keras.datasets.fashion_mnist.load_data = lambda: [
    (read(f"{part}-images-idx3", 16).reshape(-1, 28, 28), read(f"{part}-labels-idx1", 8))
    for part in ("train", "t10k")
]
"""


class ExampleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def run_script(self, text, device="cpu"):
        variables = {"KERAS_HOME": str(self.home), "BERTH_DEVICE": device}
        result = subprocess.run(
            [sys.executable, "-c", LOCAL_DATA + text],
            cwd=self.home,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def figure(self, name, device, *changes):
        """The last number that an example prints."""
        text = (TOP / f"examples/python/{name}.py").read_text()
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new)
        output = self.run_script(text, device)
        self.assertEqual(len(re.findall(f"Berth: train runs on {device}.*BERTH_DEVICE", output)), 1)
        return float(output.split()[-1])

    def test_mlp(self):
        self.assertGreater(self.figure("mlp", "cpu"), 0.845)

    def test_convnet(self):
        self.assertGreater(self.figure("convnet", "cpu", ("epochs=15", "epochs=1")), 0.78)

    def test_short_forms_on_the_gpu_apis(self):
        few = ("fit(x_train, y_train,", "fit(x_train[:2560], y_train[:2560],")
        fewer = ("evaluate(x_test, y_test)", "evaluate(x_test[:320], y_test[:320])")
        for device in ("vulkan", "opencl"):
            with self.subTest(device):
                accuracy = self.figure("mlp", device, few, fewer, ("epochs=5", "epochs=1"))
                self.assertGreater(accuracy, 0.6)
                brief = ("epochs=15, validation_split=0.1", "epochs=1")
                self.assertGreater(self.figure("convnet", device, few, fewer, brief), 0.45)

    def test_vae(self):
        self.assertLess(self.figure("vae", "cpu", ("epochs=10", "epochs=2")), 265)

    def test_gan(self):
        self.assertLess(self.figure("gan", "cpu"), 0.25)

    def test_the_samples_of_each_page_run_in_turn(self):
        for page in ("README.md", "docs/python.md"):
            samples = re.findall(r"^```python\n(.*?)^```", (TOP / page).read_text(), re.M | re.S)
            self.assertIn("Berth: train runs on cpu", self.run_script("\n".join(samples)))
