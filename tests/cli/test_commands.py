"""berth devices, berth summary and berth-bench."""

import sys

from support import BACKENDS, ProgramTest

PACKAGES = {"vulkan": "mesa-vulkan-drivers", "opencl": "pocl-opencl-icd"}


class Devices(ProgramTest):
    def test_every_backend_has_a_device(self):
        devices = self.run_json("devices")["devices"]
        self.assertEqual({device["id"].split(":")[0] for device in devices}, set(BACKENDS))
        self.assertTrue(all(device["name"] and device["kind"] for device in devices))

    def test_a_missing_driver_is_named_with_its_package(self):
        missing = self.without_drivers()
        found = self.run_json("devices", environment=missing)
        self.assertEqual([device["id"] for device in found["devices"]], ["cpu"])
        remedies = {problem["backend"]: problem["remedy"] for problem in found["problems"]}
        text = self.run_program("devices", environment=missing).stdout
        for backend in BACKENDS[1:]:
            self.assertIn(PACKAGES[backend], remedies[backend])
            self.assertIn(PACKAGES[backend], text)

    def test_hidden_devices_are_said_to_be_hidden(self):
        hidden = {"BERTH_VISIBLE_DEVICES": 'vulkan:99, "\udcff'}
        found = self.run_json("devices", environment=hidden)
        self.assertEqual(found["devices"], [])
        self.assertEqual(
            found["problems"][0]["cause"], 'cpu is hidden by BERTH_VISIBLE_DEVICES=vulkan:99, "?'
        )


class Summary(ProgramTest):
    def test_it_lists_layers_and_grows_with_the_batch(self):
        self.assertRegex(
            self.run_program("summary", "cnn-small").stdout, r"conv2d_1 +Conv2D +12x12x32 +4,128"
        )
        small = self.run_json("summary", "cnn-small")
        large = self.run_json("summary", "cnn-small", "--batch-size", 256)
        self.assertEqual((small["parameters"], small["batch_size"]), (585958, 128))
        self.assertEqual(small["layers"][0]["output_shape"], [26, 26, 32])
        self.assertAlmostEqual(large["flops"] / small["flops"], 2, delta=0.02)
        self.assertGreater(large["planned_memory_bytes"], small["planned_memory_bytes"])

    def test_help_version_and_unknown_names(self):
        self.assertIn("--place LAYER=DEVICE", self.run_program("summary", "--help").stdout)
        self.assertRegex(self.run_program("--version").stdout, r"^berth \d+\.\d+\.\d+\n$")
        self.assert_refused("mlp-small, tabular, cnn-small", "summary", "vgg")
        self.assert_refused('unknown command "fit"', "fit")


class Bench(ProgramTest):
    def test_it_gives_a_result_for_each_device_and_batch_size(self):
        command = (
            "mlp-small",
            "--device",
            ",".join(BACKENDS),
            "--batch-size",
            "2,16",
            "--rounds",
            1,
        )
        report = self.run_json(*command, program="berth-bench")
        cells = [(row["batch_size"], row["device"].split(":")[0]) for row in report["results"]]
        self.assertEqual(cells, [(size, backend) for size in (2, 16) for backend in BACKENDS])
        self.assertTrue(all(row["step_ms"] > 0 for row in report["results"]))
        self.assertEqual(len(report["machine"]["devices"]), len(BACKENDS))

    def test_a_peer_is_told_the_workload_and_gets_a_column(self):
        script = self.folder / "peer.py"
        script.write_text(
            "import sys\n"
            "print('mock', *sys.argv[1:], flush=True)\n"
            "for line in sys.stdin: print(123.5, flush=True)\n"
        )
        command = ("tabular", "--device=cpu", "--threads=1", "--rounds=1", "--peer")
        text = self.run_program(
            *command, f"{sys.executable} {script}", program="berth-bench"
        ).stdout
        self.assertRegex(text, r"tabular +32 +[0-9.]+ +123\.500 +[0-9.]+x")
        self.assertIn("peer: mock tabular 32 1", text)
        self.assert_refused(
            "ended without answering", *command, "true", status=1, program="berth-bench"
        )

    def test_mistakes_are_found_before_any_timing(self):
        self.assert_refused('unknown model "vgg"', "tabular", "vgg", program="berth-bench")
        self.assert_refused('unknown device "tpu"', "--device", "cpu,tpu", program="berth-bench")
        self.assert_refused("--batch-size needs", "--batch-size", "8,0", program="berth-bench")
