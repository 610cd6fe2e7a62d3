"""Models in files: berth train --out, berth evaluate and berth predict."""

import csv
import json
import math

from support import FASHION, ProgramTest, layer, read_npy, write_npy

SCALE = ("--scale", "1/255")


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
        self.assert_refused("ends in .keras", *command, self.folder / "m.KERAS")
        model = self.folder / "m.keras"
        model.write_text("old")
        write_npy(command[3], "f", (4, 120), [math.nan] * 480)
        self.assert_refused("NaN", *command, model, "--checkpoint", model, status=1)
        self.assertEqual(model.read_text(), "old")

        write_npy(command[3], "f", (4, 120), range(480))
        write_npy(command[5], "f", (4, 20), [1e6] * 80)
        overflow = ("--optimizer", "sgd", "--learning-rate", 1e36)
        self.assert_refused("infinity in the weights", *command, model, *overflow, status=1)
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
        self.run_program("predict", *model, "--untrained", "--out", sums, "--out", rest)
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

    def write_keyed(self, **compiling):
        """The same with dictionaries, whose sorted keys reverse both orders."""
        path, _, steps, _, offset = self.write_model()
        model = json.loads(path.read_text())
        model["config"]["input_layers"] = {"title": ["steps", 0, 0], "body": ["offset", 0, 0]}
        model["config"]["output_layers"] = {"z": ["=sum", 0, 0], "a": ["dense", 0, 0]}
        path.write_text(json.dumps(model | {"compile_config": compiling}))
        return path, "--x", f"title={steps}", "--x", f"body={offset}"

    def test_files_may_be_given_by_name(self):
        model = self.write_keyed(loss={"z": "mae"})
        sums, rest = self.folder / "sums.csv", self.folder / "rest.npy"
        self.run_json("predict", *model, "--untrained", "--out", f"z={sums}", "--out", f"a={rest}")
        self.assertEqual(sums.read_text(), "z\n5.5\n-2.75\n")
        steps, offset = self.folder / "steps.npy", self.folder / "offset.npy"
        scores = self.run_json("evaluate", *model, "--untrained", "--y", f"z={offset}")
        self.assertEqual(scores, {"loss": 4})

        other = write_npy(self.folder / "y=1.npy", "f", (2, 2), [0, 1, 2, 3])
        data = (*model[1:], "--y", f"z={offset}", "--y", f"a={other}")
        held_out = [word.replace("--", "--val-", 1) for word in data]
        options = ("--loss", "mae", "--optimizer", "sgd", "--learning-rate", 0)
        (scores,) = self.run_json("train", model[0], *data, *held_out, *options)["history"]
        self.assertEqual((scores["z_loss"], scores["val_z_loss"]), (4, 4))

        in_order = ("--x", offset, "--x", steps, "--y", other, "--y", offset, "--loss", "mae")
        message = "a dictionary (body, title), so write each --x as NAME=FILE"
        self.assert_refused(message, "evaluate", model[0], *in_order)

    def test_mistakes_in_names_are_refused(self):
        path, *x = self.write_keyed(loss="mae")
        y = self.folder / "offset.npy"
        for message, *flags in [
            ('no input "steps"; it has: body, title', "--x", f"steps={y}", "--y", y),
            ('"title" is named twice', *x[:2], *x[:2], "--y", y),
            ("--x body=FILE is missing", *x[:2], "--y", y),
            ("give every --x a name", *x[:2], "--x", y, "--y", y),
            ('--y names "dense", but the model takes it for: a, z', *x, "--y", f"dense={y}"),
            ('--y names "z" twice', *x, "--y", f"z={y}", "--y", f"z={y}"),
        ]:
            with self.subTest(message):
                self.assert_refused(message, "evaluate", path, *flags)

    def test_a_summary_lists_the_inputs_and_outputs_in_order(self):
        command = ("summary", self.write_keyed()[0], "--input-shape", "title=7x1")
        lines = self.run_program(*command).stdout.splitlines()
        self.assertEqual(
            lines[-2:],
            ["Inputs, in order: body (1), title (7x1)", "Outputs, in order: a (2), z (1)"],
        )
        summary = self.run_json(*command)
        self.assertEqual(summary["inputs"][1], {"name": "title", "shape": [7, 1]})
        self.assertEqual([output["name"] for output in summary["outputs"]], ["a", "z"])

    def test_remedies_name_flags(self):
        model = self.write_keyed(optimizer="muon", loss="ctc", metrics={"z": ["sum"]})
        message = '"title" leaves a size open; give one sample\'s shape with --input-shape'
        self.assert_refused(message, "summary", model[0])
        data = (*model, "--y", self.folder / "offset.npy")
        self.assertIn("give --loss NAME", self.run_program("train", *data, status=2).stderr)
        refusal = self.run_program("train", *data, "--loss", "poisson", status=2).stderr
        self.assertIn("give --optimizer NAME", refusal)
        self.assertIn("that metric is left out", refusal)
        self.write_keyed(loss={"a": "mse"}, metrics={"a": ["categorical_accuracy"]})
        losses = ("--loss", "sparse_categorical_crossentropy,mae")
        self.assert_refused("the file's own, and --metrics", "evaluate", *data, *losses)
        unbuilt = self.write_chain(layer("Dense", "dense", units=1))
        self.assert_refused("the model's input has no shape; give", "summary", unbuilt)

    def write_chain(self, *layers):
        path = self.folder / "chain.json"
        path.write_text(json.dumps({"class_name": "Sequential", "config": {"layers": layers}}))
        return path

    def test_scaling_twice_draws_a_warning(self):
        rescaling, dense = layer("Rescaling", "unit", scale=0.5), layer("Dense", "d", units=2)
        nested = layer("Sequential", "inner", layers=[rescaling])
        x = write_npy(self.folder / "x.npy", "f", (1, 2), [3, 4])
        for layers, scale, warns in [
            ((layer("Flatten", "flat"), rescaling, dense), SCALE, True),
            ((nested, dense), SCALE, True),
            ((rescaling, dense), (), False),
            ((dense, rescaling), SCALE, False),
        ]:
            command = ("predict", self.write_chain(*layers), "--untrained", "--x", x, *scale)
            result = self.run_program(*command, "--out", self.folder / "p.npy")
            self.assertEqual("scaled twice" in result.stderr, warns, layers)

    def test_a_metric_is_named_as_it_was_typed(self):
        chain = self.write_chain(layer("Dense", "d", units=1, activation="sigmoid"))
        x = write_npy(self.folder / "x.npy", "f", (2, 1), [0, 1])
        command = (
            "evaluate",
            chain,
            "--x",
            x,
            "--y",
            x,
            "--loss",
            "mse",
            "--metrics",
            "AUC,recall",
            "--untrained",
        )
        self.assertEqual(list(self.run_json(*command)), ["loss", "AUC", "recall"])

    def test_all_that_is_unsupported_is_listed(self):
        extra = [layer("ConvLSTM2D", f"memory_{i}", "steps", units=2) for i in range(40)]
        model = self.write_model(*extra)
        result = self.run_program("predict", *model, "--out", self.folder / "p.npy", status=2)
        self.assertEqual(result.stderr.count("(ConvLSTM2D)"), 40)
        self.assert_refused("No such file", "summary", self.folder / "absent.keras")
