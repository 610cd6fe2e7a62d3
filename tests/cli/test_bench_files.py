"""berth-bench on a user's own model files."""

import gzip
import json
from pathlib import Path

from support import WINDOWS, ProgramTest

FIXTURES = Path(__file__).parent.parent / "io" / "fixtures"
QUICK = ("--device=cpu", "--rounds=1", "--no-peak")


class ModelFiles(ProgramTest):
    def sequential(self, name, shape, *layers):
        """Writes what Keras's to_json() would."""
        entries = [("InputLayer", {"batch_shape": [None, *shape]}), *layers]
        configs = [
            {"class_name": kind, "config": {"name": f"layer_{index}", **options}}
            for index, (kind, options) in enumerate(entries)
        ]
        path = self.folder / name
        path.write_text(json.dumps({"class_name": "Sequential", "config": {"layers": configs}}))
        return path

    def test_files_train_and_predict_on_data_that_suits_them(self):
        legacy = self.folder / "legacy.h5"
        legacy.write_bytes(gzip.decompress((FIXTURES / "keras2.15-chain-adamw.h5.gz").read_bytes()))
        two_inputs = [FIXTURES / "keras3.16-graph-adam.keras", "--input-shape=8x8x2"]
        for model in ([legacy], [*two_inputs, "--input-shape=3"]):
            parameters = self.run_json("summary", *model, "--device=cpu")["parameters"]
            for flags, batch_size in [((), 32), (("--predict",), 1)]:
                (row,) = self.run_json(*model, *QUICK, *flags, program="berth-bench")["results"]
                self.assertEqual((row["model"], row["batch_size"]), (str(model[0]), batch_size))
                self.assertEqual(row["parameters"], parameters)
                self.assertGreater(row["step_ms"], 0)

    def test_an_uncompiled_model_gets_ids_a_loss_and_an_optimizer(self):
        embedding = ("Embedding", {"input_dim": 1000, "output_dim": 4})
        path = self.sequential(
            "%PATH% & 'a'.json" if WINDOWS else '$(a), "b".json',
            [6],
            embedding,
            ("Dense", {"units": 2}),
        )
        run = self.run_program(path, *QUICK, "--json", program="berth-bench")
        (row,) = json.loads(run.stdout)["results"]
        self.assertEqual((row["model"], row["parameters"]), (str(path), 4010))
        self.assertGreater(row["step_ms"], 0)
        self.assertEqual(run.stderr.count("has no loss"), 1)
        self.assertEqual(run.stderr.count("has no optimizer"), 1)

    def test_open_sizes_need_a_shape(self):
        convolution = ("Conv2D", {"filters": 2, "kernel_size": [3, 3]})
        path = self.sequential("open.json", [None, None, 3], convolution)
        self.assert_refused("--input-shape", path, *QUICK, program="berth-bench")
        report = self.run_json(path, *QUICK, "--input-shape=6x7x3", program="berth-bench")
        self.assertEqual(report["results"][0]["input_shape"], [6, 7, 3])

    def test_a_missing_file_is_refused(self):
        self.assert_refused("none.keras", self.folder / "none.keras", *QUICK, program="berth-bench")
