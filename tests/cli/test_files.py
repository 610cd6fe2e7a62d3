"""Models in files: berth train --out, berth evaluate and berth predict."""

import csv
import json
import math

from support import FASHION, ProgramTest, read_npy, write_npy

SCALE = ("--scale", "1/255")


def layer(kind, name, *sources, **options):
    """A layer as Keras 2's to_json() writes it."""
    nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
    config = {"name": name, **options}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}


class Saved(ProgramTest):
    def test_a_trained_model_evaluates_and_predicts_as_it_validated(self):
        model, outputs = self.folder / "m.keras", self.folder / "p.npy"
        command = ("train", "mlp-small", "--data", FASHION, *SCALE, "--steps", 40, "--out", model)
        last = self.run_json(*command)["history"][-1]
        scores = self.run_json("evaluate", model, "--data", FASHION, *SCALE, "--batch-size", 128)
        self.assertEqual(scores, {"loss": last["val_loss"], "accuracy": last["val_accuracy"]})

        _, x, _, y = data = self.images(50, "t10k")
        self.run_json("predict", model, "--x", x, *SCALE, "--out", outputs)
        shape, values = read_npy(outputs)
        labels = y.read_bytes()[-400::8]
        loss = -sum(math.log(values[row * 10 + label]) for row, label in enumerate(labels)) / 50
        self.assertEqual(shape, (50, 10))
        self.assertAlmostEqual(self.run_json("evaluate", model, *data, *SCALE)["loss"], loss, 5)

    def test_training_from_a_file_goes_on_exactly(self):
        data, model = self.table(100), self.folder / "m.keras"
        whole = self.run_json("train", "tabular", *data, "--epochs", 3, "--seed", 4)["history"]
        self.run_json("train", "tabular", *data, "--seed", 4, "--checkpoint", model)
        second = self.run_json("train", model, *data, "--out", model)["history"]
        self.assertEqual(second + self.run_json("train", model, *data)["history"], whole[1:])
        frozen = self.run_json("train", model, *data, "--optimizer=sgd", "--metrics=mae")
        self.assertEqual(list(frozen["history"][0]), ["loss", "mae"])

    def test_a_run_that_cannot_be_saved_does_not_start_and_a_nan_is_not_saved(self):
        command = ("train", "tabular", *self.table(4), "--out")
        result = self.run_program(*command, self.folder / "absent" / "m.keras", status=2)
        self.assertNotIn("Epoch", result.stderr)
        self.assert_refused("ends in .keras", *command, self.folder / "m.h5")
        model = self.folder / "m.keras"
        model.write_text("old")
        write_npy(command[3], "f", (4, 120), [math.nan] * 480)
        self.assert_refused("NaN", *command, model, "--checkpoint", model, status=1)
        self.assertEqual(model.read_text(), "old")


class Described(ProgramTest):
    def write_model(self, *extra):
        """Two inputs, one of any length, and two outputs."""
        layers = [
            layer("InputLayer", "steps", batch_input_shape=[None, None, 1]),
            layer("InputLayer", "offset", batch_input_shape=[None, 1]),
            layer("GlobalMaxPooling1D", "peak", "steps"),
            layer("Add", "=sum", "peak", "offset"),
            layer("Dense", "dense", "=sum", units=2),
            *extra,
        ]
        config = {
            "name": "model",
            "layers": layers,
            "input_layers": [["steps", 0, 0], ["offset", 0, 0]],
            "output_layers": [["=sum", 0, 0], ["dense", 0, 0]],
        }
        path = self.folder / "model.json"
        path.write_text(json.dumps({"class_name": "Functional", "config": config}))
        steps = write_npy(self.folder / "steps.npy", "f", (2, 3, 1), [1, 5, 2, -4, -3, -8])
        offset = write_npy(self.folder / "offset.npy", "f", (2, 1), [0.5, 0.25])
        return path, "--x", steps, "--x", offset

    def test_several_inputs_and_outputs_repeat_their_flags(self):
        model = self.write_model()
        sums, rest = self.folder / "sums.csv", self.folder / "rest.csv"
        self.assert_refused("give --out FILE 2 times, not 1", "predict", *model, "--out", sums)
        self.run_program("predict", *model, "--out", sums, "--out", rest)
        self.assertEqual(sums.read_text(), "'=sum\n5.5\n-2.75\n")
        self.assertEqual(next(csv.reader(rest.read_text().splitlines())), ["dense_0", "dense_1"])

        targets = ("--y", model[4], "--y", write_npy(self.folder / "y.npy", "q", (2,), [0, 1]))
        self.assert_refused("has no loss; name one", "train", *model, *targets)
        losses = ("--loss", "mae,sparse_categorical_crossentropy", "--from-logits")
        result = self.run_program("train", *model, *targets, *losses, "--json")
        self.assertIn("rmsprop is used", result.stderr)
        (scores,) = json.loads(result.stdout)["history"]
        self.assertEqual(scores["=sum_loss"], 4)
        self.assertAlmostEqual(scores["loss"], 4 + scores["dense_loss"], 5)

    def test_a_summary_needs_the_sizes_that_a_file_leaves_open(self):
        path = self.write_model()[0]
        self.assert_refused("steps", "summary", path)
        summary = self.run_json("summary", path, "--input-shape", "7x1", "--input-shape", 1)
        self.assertEqual((summary["input_shape"], summary["batch_size"]), ([7, 1], 32))

    def test_all_that_is_unsupported_is_listed(self):
        extra = [layer("LSTM", f"memory_{i}", "steps", units=2) for i in range(40)]
        model = self.write_model(*extra)
        result = self.run_program("predict", *model, "--out", self.folder / "p.npy", status=2)
        self.assertEqual(result.stderr.count("(LSTM)"), 40)
        self.assert_refused("No such file", "summary", self.folder / "absent.keras")
