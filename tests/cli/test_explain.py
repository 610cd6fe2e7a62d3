"""berth explain, and what berth train says of its device."""

from support import BACKENDS, ProgramTest, write_npy

PARTS = ("compute", "launch", "transfers", "waiting", "input")


class Explain(ProgramTest):
    def test_every_device_gets_figures_that_name_their_source(self):
        report = self.run_json("explain", "tabular", "--seconds", "1e9")
        backends = {route["name"].split(":")[0] for route in report["routes"]}
        self.assertEqual(backends, set(BACKENDS))
        steps = [route["step"]["ms"] for route in report["routes"]]
        self.assertEqual(steps, sorted(steps))
        self.assertIn(report["routes"][0]["name"], report["verdict"])
        for route in report["routes"]:
            self.assertEqual(route["step"]["source"], "measured")
            self.assertEqual(route["compute"]["source"], "measured")
            self.assertTrue(all(route[part]["ms"] >= 0 for part in PARTS))
            total = sum(route[part]["ms"] for part in (*PARTS, "other"))
            self.assertAlmostEqual(total, route["step"]["ms"])
            self.assertIn("dense/matmul", [op["name"] for op in route["ops"]])
            self.assertIn({"batch_size": 32, "step": route["step"]}, route["batch_sizes"])

    def test_a_step_that_is_not_timed_is_marked_as_predicted(self):
        alone = {"BERTH_VISIBLE_DEVICES": "cpu"}
        text = self.run_program("explain", "vgg19", "--seconds", 0, environment=alone).stdout
        self.assertIn("(predicted), and there is no other device", text)
        self.assertRegex(text, r"\ncpu +~\d")
        self.assertIn("cpu was not timed", text)
        self.assert_refused("max_seconds (-1)", "explain", "tabular", "--seconds", -1)

    def test_a_routes_memory_counts_its_kernels_scratch(self):
        for backend in BACKENDS[1:]:
            model = ["vgg13", "--device", backend, "--deterministic"]
            planned = self.run_json("summary", *model)["planned_memory_bytes"]
            alone = {"BERTH_VISIBLE_DEVICES": backend}
            (route,) = self.run_json("explain", *model, "--seconds", 0, environment=alone)["routes"]
            self.assertAlmostEqual(route["memory_bytes"] / planned, 1, delta=0.02, msg=backend)

    def explain_on_cpu(self, *flags):
        alone = {"BERTH_VISIBLE_DEVICES": "cpu"}
        return self.run_json("explain", "tabular", "--seconds", 0, *flags, environment=alone)

    def test_notes_have_codes_and_routes_list_their_devices(self):
        report = self.explain_on_cpu()
        (note,) = report["notes"]
        self.assertEqual((note["code"], note["route"]), ("not_timed", "cpu"))
        self.assertIn("cpu was not timed", note["text"])
        (route,) = report["routes"]
        self.assertEqual(route["devices"], ["cpu"])
        self.assertEqual((route["is_cut"], route["is_split"]), (False, False))

    def test_predict_leaves_out_the_updates(self):
        for flags, subject in (((), "training"), (("--predict",), "prediction")):
            report = self.explain_on_cpu(*flags)
            self.assertEqual(report["subject"], subject)
            names = [op["name"] for op in report["routes"][0]["ops"]]
            self.assertEqual("dense/kernel_gradient+kernel_update" in names, subject == "training")
        for flags in (("--loss", "mse"), self.table(8), ("--separator", "tab")):
            self.assert_refused("--predict takes no", "explain", "tabular", "--predict", *flags)

    def test_a_flag_for_tables_needs_a_file(self):
        for command in ("explain", "verify"):
            for flags in (("--target", "price"), ("--no-header",), ("--skip-lines", "2")):
                self.assert_refused("no --data or --x names one", command, "tabular", *flags)

    def test_data_is_checked_and_bounds_the_batch(self):
        data = self.table(8)
        self.assertEqual(self.explain_on_cpu(*data)["batch_size"], 8)
        self.assert_refused("--x and --y go together", "explain", "tabular", *data[:2])
        self.assert_refused("120", "explain", "mlp-small", *data)

    def test_train_compares_its_device_with_one_that_an_earlier_run_timed(self):
        cache = {"BERTH_CACHE_DIR": str(self.folder / "cache")}
        command = ("train", "tabular", *self.table(64), "--steps", 40, "--device")
        first = self.run_program(*command, "cpu", environment=cache)
        self.assertRegex(first.stdout, r"Verdict: +cpu takes .* no other device has been timed")
        for backend in BACKENDS[1:]:
            result = self.run_program(*command, backend, environment=cache)
            self.assertRegex(result.stdout, r"Verdict: .*cpu.* at batch 32 \(measured\)")
            self.assertNotIn("no other device", result.stdout)

    def test_find_nan_names_the_step_and_the_op(self):
        data = self.table(64)
        write_npy(data[1], "f", (64, 120), [0.0] * (64 * 120 - 1) + [float("nan")])
        command = ("train", "tabular", *data, "--no-shuffle")
        self.assertIn("--find-nan names the op", self.run_program(*command, status=1).stderr)
        result = self.run_program(*command, "--find-nan", status=1)
        self.assertIn("in step 2, input/x on cpu is the first op to give NaN", result.stderr)

        command = (*command, "--validation-split", 0.5)
        self.assertIn("validation data (--find-nan names", self.run_program(*command).stderr)
        origin = "in validation step 1 of epoch 1, input/x on cpu"
        self.assert_refused(origin, *command, "--find-nan", status=1)
