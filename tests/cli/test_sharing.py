"""The commands with several devices joined by +."""

import json

from support import BACKENDS, ProgramTest

SCALE = ("--scale", "1/255")
SECOND = "opencl" if "opencl" in BACKENDS else "reference"


class Sharing(ProgramTest):
    def test_a_shared_fit_learns_as_one_device_does_and_reports_its_shares(self):
        command = ("train", "mlp-small", *self.images(300), *SCALE, "--optimizer", "sgd")
        alone = self.run_json(*command, "--device", "cpu")
        trace, page = self.folder / "trace.json", self.folder / "report.html"
        files = ("--trace", trace, "--report", page)
        shared = self.run_json(*command, "--device", f"cpu@3+{SECOND}@1", *files)
        self.assertEqual((shared["batch_size"], shared["shares"]), (128, [96, 32]))
        self.assertEqual((alone["shares"], alone["ranks"]), (None, 1))
        self.assertAlmostEqual(shared["history"][0]["loss"] / alone["history"][0]["loss"], 1, 5)
        first, second = shared["devices"]
        self.assertEqual({op["device"] for op in shared["ops"]}, {first, second})
        self.assertIn(f"{first}+{second}", shared["verdict"])
        sent = {
            (m["from"], m["to"], m["count"])
            for m in shared["transfers"]
            if m["tensor"] == "dense/kernel"
        }
        self.assertIn((first, second, 3), sent)
        events = json.loads(trace.read_text())["traceEvents"]
        self.assertEqual(len({event["tid"] for event in events if event.get("cat") == "steps"}), 2)
        self.assertIn(f"{first}+{second}", page.read_text())

    def test_shares_follow_speed_and_a_checkpoint_keeps_them(self):
        saved = self.folder / "saved.keras"
        command = ("train", "mlp-small", *self.images(512), *SCALE, "--device", f"cpu+{SECOND}")
        first = self.run_json(*command, "--steps", 3, "--checkpoint", saved)
        self.assertEqual(sum(first["shares"]), 128)
        self.assertIn("shares follow", first["reason"])
        resumed = self.run_program(*command, "--steps", 6, "--checkpoint", saved, "--resume")
        self.assertIn(f"Shares:     {first['shares'][0]} on cpu, ", resumed.stdout)
        self.assertNotIn("bit for bit", resumed.stderr)

    def test_explain_and_the_benchmark_take_several_devices(self):
        name = f"cpu@1+{SECOND}@1"
        explained = self.run_json("explain", "mlp-small", "--device", name, "--seconds", 0)
        (route,) = (route for route in explained["routes"] if route["is_shared"])
        self.assertEqual((explained["chosen"], len(route["devices"])), (route["name"], 2))
        timed = self.run_json("mlp-small", "--device", f"cpu,{name}", program="berth-bench")
        self.assertEqual([row["batch_size"] for row in timed["results"]], [128, 128])
        self.assertEqual([row["device"].count("+") for row in timed["results"]], [0, 1])

    def test_a_layer_cannot_be_pinned_to_several(self):
        arguments = ("summary", "mlp-small", "--place", f"dense=cpu+{SECOND}")
        self.assert_refused("but a layer runs on one", *arguments)
