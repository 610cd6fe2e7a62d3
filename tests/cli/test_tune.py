"""berth tune, and berth-bench --tune. Which kernel wins is a matter of timing, so none is named."""

from support import BACKENDS, ProgramTest

GPUS = [name for name in BACKENDS if name != "cpu"]


class Tune(ProgramTest):
    def test_training_uses_the_kernels_that_were_chosen_unless_it_is_deterministic(self):
        cache = {"BERTH_CACHE_DIR": str(self.folder / "cache")}
        for device in GPUS:
            model = ["mlp-small", "--device", device, "--batch-size", 8]
            found = self.run_json("tune", *model, "--seconds", 3, environment=cache)
            self.assertEqual((found["device"], found["batch_size"]), (f"{device}:0", 8))
            self.assertGreater(sum(op["tried"] for op in found["ops"]), 0)
            self.assertEqual(sum(op["rejected"] for op in found["ops"]), 0)

            usual = self.kernels(*model, "--deterministic", environment=cache)
            tuned = self.kernels(*model, environment=cache)
            for op in found["ops"]:
                changed = op["kernel"] != op["default_kernel"]
                self.assertEqual(usual[op["name"]], op["default_kernel"])
                self.assertEqual(tuned[op["name"]], op["kernel"] + (", tuned" if changed else ""))

    def kernels(self, *model, **options):
        ops = self.run_json("train", *model, *self.images(8), **options)["ops"]
        return {op["name"]: op["kernel"] for op in ops}

    def test_the_cpu_has_nothing_to_search(self):
        self.assertIn("no op of it", self.run_program("tune", "tabular", "--device", "cpu").stdout)
        arguments = ["tabular", "--device", "cpu", "--rounds", 1, "--tune", 1]
        self.assertGreater(
            self.run_json(*arguments, program="berth-bench")["results"][0]["step_ms"], 0
        )

    def test_mistakes_are_refused(self):
        self.assert_refused("more than 0 seconds", "tune", "tabular", "--seconds", 0)
        self.assert_refused("deterministic", "tune", "tabular", "--deterministic")
        self.assert_refused(
            "0 seconds or more", "train", "mlp-small", *self.images(2), "--tune-limit", -1
        )
        self.assert_refused("--tune needs", "--tune", 0, program="berth-bench")
        self.assert_refused(
            "do not go together", "--tune", 1, "--processes", 2, program="berth-bench"
        )
