"""bench/peers/compare.py, with a made-up interpreter in place of the frameworks."""

import importlib
import json
import math
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from support import PROGRAMS, ProgramTest

PEERS = Path(__file__).resolve().parents[2] / "bench" / "peers"
sys.path.insert(0, str(PEERS))
networks = importlib.import_module("networks")
settings = importlib.import_module("settings")

MOCK = """
import sys
step_ms = 30 if "--cpp-wrapper" in sys.argv else 20 if "--compile" in sys.argv else 50
print("Mock 1.0, some setting", flush=True)
for line in sys.stdin:
    print(step_ms, flush=True)
"""


def count(layers, shape):
    """The parameters of a chain and the shape that it gives, worked out by hand."""
    total = 0
    for layer in layers:
        *sides, channels = shape
        match layer:
            case networks.Dense(units):
                total, shape = total + (math.prod(shape) + 1) * units, [units]
            case networks.Conv(filters, size, padding, stride):
                total += (size * size * channels + 1) * filters
                shape = [(side + 2 * padding - size) // stride + 1 for side in sides] + [filters]
            case networks.Pool(size, padding, same):
                shape = [(side + 2 * padding - size + same) // 2 + 1 for side in sides] + [channels]
            case networks.Norm():
                total += 4 * channels
            case networks.Lstm(units, depth):
                inputs = channels + (depth - 1) * units
                total, shape = total + 4 * units * (inputs + depth * (units + 1)), [units]
            case networks.Encoder(heads, head_size, hidden):
                total += (4 * channels + 3) * heads * head_size + (2 * channels + 1) * hidden
                total += 6 * channels
            case networks.Average():
                shape = [channels]
            case networks.Fork(left, right, adds):
                (first, beside), (second, shape) = count(left, shape), count(right, shape)
                total += first + second
                shape = shape if adds else [*shape[:-1], shape[-1] + beside[-1]]
    return total, shape


class Compare(ProgramTest):
    def compare(self, *arguments, status=0):
        paths = {"--folder": "peers", "--out": "out.json", "--chart": "out.svg"}
        flags = [f"{flag}={self.folder / name}" for flag, name in paths.items()]
        flags.append(f"--program={PROGRAMS / 'berth-bench'}")
        command = [sys.executable, "-B", PEERS / "compare.py", *flags, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def interpreter(self, source):
        path = self.folder / "mock python"
        path.write_text(f"#!/bin/sh\nexec '{sys.executable}' -c '{source}' \"$@\"\n")
        path.chmod(0o755)
        return f"--python={path}"

    def test_the_peers_models_have_berths_parameters(self):
        self.assertEqual(len(networks.WORKLOADS), 12)
        for name, workload in networks.WORKLOADS.items():
            summary = self.run_json("summary", name, "--device=cpu")
            found = count(workload.layers, workload.sample_shape)
            self.assertEqual(found, (summary["parameters"], [workload.outputs]), name)

    def test_the_best_setting_is_found_kept_and_reported(self):
        command = ("tabular", "--peers=pytorch", "--rounds=1", self.interpreter(MOCK))
        self.assertIn("settings of pytorch", self.compare(*command).stderr)
        again = self.compare(*command)
        self.assertNotIn("settings of pytorch", again.stderr)
        berth, *peers = json.loads((self.folder / "out.json").read_text())["results"]
        found = [(row["setting"].split()[0], row["step_ms"]) for row in peers]
        self.assertEqual(found, [("--compile", 20), ("defaults", 50)])
        self.assertIn(f"| **20.0** | {20 / berth['step_ms']:.2f} |", again.stdout)
        self.assertEqual(self.compare("--load", self.folder / "out.json").stdout, again.stdout)

    def test_a_peer_that_always_fails_fails_the_run_and_is_not_remembered(self):
        result = self.compare(
            "tabular", "--peers=jax", "--rounds=1", self.interpreter(""), status=1
        )
        self.assertIn("a trainer has no time", result.stderr)
        self.assertFalse((self.folder / "peers" / "trials.json").exists())

    def test_a_close_second_runs_too_if_it_could_decide_the_ratio(self):
        trials = {
            "pytorch": {"defaults": 14, "a": 11, "b": 10, "broken": None},
            "tensorflow": {"defaults": 30, "a": 31},
            "jax": {"defaults": 14.9, "a": 12},
        }
        expected = [("pytorch", "b"), ("pytorch", "a"), ("tensorflow", "defaults"), ("jax", "a")]
        self.assertEqual(settings.finalists(trials), [*expected, ("pytorch", "defaults")])

    def test_the_chart_is_to_scale_and_keeps_text_as_text(self):
        name = "<b>&|x"
        rows = [{"kind": "cpu", "step_ms": 2}] + [
            {"kind": "peer", "framework": peer, "setting": "defaults", "step_ms": step_ms}
            for peer, step_ms in [("pytorch", 6), ("pytorch", 4), ("jax", 8), ("tensorflow", None)]
        ]
        document = {
            "machine": {"devices": [{"name": name, "threads": 2}]},
            "results": [row | {"model": name, "peak_resident_bytes": 3 << 20} for row in rows],
        }
        saved = self.folder / "saved.json"
        saved.write_text(json.dumps(document))
        table = self.compare("--load", saved).stdout
        self.assertIn(r"| `<b>&\|x` | 2.00 | **4.00** | - | 8.00 | 2.00 | 3 / 3 / - / 3 |", table)
        svg = ElementTree.parse(self.folder / "out.svg").getroot()
        self.assertIn(name, list(svg.itertext()))
        width = {bar.get("class"): float(bar.get("width")) for bar in svg.iterfind("{*}rect")}
        self.assertEqual([width[kind] / width["pytorch"] for kind in ("berth", "jax")], [2, 0.5])

    def test_mistakes_are_found_before_anything_is_installed(self):
        (self.folder / "other.json").write_text("[1]")
        for message, *arguments in [
            ("unknown model 'vgg'", "vgg"),
            ("unknown peer 'mxnet'", "--peers=jax,mxnet"),
            ("a whole number above 0", "--rounds=0"),
            ("cannot write", f"--chart={self.folder}/none/chart.svg"),
            ("build Berth", f"--program={self.folder}/none"),
            ("not a file that this command saved", f"--load={self.folder}/other.json"),
        ]:
            with self.subTest(arguments=arguments):
                self.assertIn(message, self.compare(*arguments, status=2).stderr)
        self.assertFalse((self.folder / "peers").exists())
