"""Files that belong together: samples and targets, training and validation, inputs and outputs."""

import json
import math
import zipfile

from support import ProgramTest, layer, write_npy


class Pairing(ProgramTest):
    def write(self, name, *lines):
        (self.folder / name).write_text("\n".join(lines))
        return self.folder / name

    def model(self, layers, inputs, outputs):
        config = {
            "layers": layers,
            "input_layers": [[name, 0, 0] for name in inputs],
            "output_layers": [[name, 0, 0] for name in outputs],
        }
        return self.write("model.json", json.dumps({"class_name": "Functional", "config": config}))

    def line(self, width):
        source = layer("InputLayer", "in", batch_input_shape=[None, width])
        return self.model([source, layer("Dense", "out", "in", units=1)], ["in"], ["out"])

    def test_each_validation_file_goes_by_the_names_in_its_training_file(self):
        """The outputs are the inputs, so the scores show only how the files were read."""
        layers = [layer("InputLayer", name, batch_input_shape=[None, 3]) for name in "pq"]
        layers += [layer("Softmax", f"{name}_out", name) for name in "pq"]
        layers += [layer("Dense", "d", "p", units=3, activation="softmax")]
        model = self.model(layers, "pq", ["p_out", "q_out", "d"])
        x = self.write("x.csv", "a,b,c", "1,0,0", "0,1,0", "0,0,1")
        y = self.write("y.csv", "kind", "ant", "bee", "cat")
        val_x = self.write("val-x.csv", "c,a,b", "0,0,1", "1,0,0")
        val_y = self.write("val-y.csv", "kind", "bee", "cat")
        command = ["train", model, *["--x", x] * 2, *["--y", y] * 3, *["--val-y", val_y] * 3]
        command += ["--loss", "sparse_categorical_crossentropy", "--metrics", "accuracy"]
        result = self.run_program(*command, *["--val-x", val_x] * 2, "--json")
        (scores,) = json.loads(result.stdout)["history"]
        self.assertEqual([scores[f"val_{name}_out_accuracy"] for name in "pq"], [1, 1])
        self.assertIn("keeps no class names for several outputs", result.stderr)
        named = ["--val-x", f"q={val_x}", "--val-x", f"p={val_x}"]
        self.assert_refused("as NAME=FILE, or neither", *command, *named)

    def test_a_target_is_no_input_however_its_file_is_spelled(self):
        table = self.write("d.csv", "a,y", "1,2", "3,4")
        command = ["evaluate", self.line(1), "--untrained", "--loss", "mse", "--target", "y"]
        expected = self.run_json(*command, "--data", table)
        for x, y in ((f"{self.folder}/./d.csv", table), (f"in={table}", f"out={table}")):
            self.assertEqual(self.run_json(*command, "--x", x, "--y", y), expected)

    def test_validation_data_with_a_test_part_is_that_part(self):
        archive = self.folder / "d.npz"
        with zipfile.ZipFile(archive, "w") as file:
            for name, value in (("x_train", 0), ("y_train", 0), ("x_test", 0), ("y_test", 100)):
                file.write(write_npy(self.folder / "a.npy", "f", (1, 1), [value]), f"{name}.npy")
        command = ["train", self.line(1), "--loss", "mae", "--data", archive, "--val-data", archive]
        self.assertEqual(self.run_json(*command)["history"][0]["val_loss"], 100)

    def test_no_output_replaces_an_input_or_another_output(self):
        table, model = self.write("d.csv", "a,y", "1,2"), self.line(1)
        command = ["train", model, "--loss", "mse", "--data", table, "--target", "y"]
        self.assert_refused("--report would replace the samples", *command, "--report", table)
        self.assert_refused("MODEL and --trace both name", *command, "--trace", model)
        outputs = ["--out", self.folder / "m.keras", "--trace", f"{self.folder}/./m.keras"]
        self.assert_refused("--out and --trace both name", *command, *outputs)
        self.assertEqual(table.read_text(), "a,y\n1,2")

    def test_metrics_take_logits_where_the_loss_does(self):
        source = layer("InputLayer", "in", batch_input_shape=[None, 1])
        model = self.model([source, layer("Flatten", "out", "in")], ["in"], ["out"])
        table = self.write("d.csv", "logit,y", "-2,0", "-1,0", "0.25,1", "3,1")
        command = ["evaluate", model, "--data", table, "--target", "y", "--loss", "bce"]
        scores = self.run_json(*command, "--from-logits", "--metrics", "accuracy,recall")
        self.assertEqual([scores["accuracy"], scores["recall"]], [1, 1])
        self.write("d.csv", "logit,y", "-3,0", "-2,1")
        self.assertEqual(self.run_json(*command, "--from-logits", "--metrics", "auc")["auc"], 1)

    def test_a_named_cross_entropy_takes_logits_by_how_the_model_ends(self):
        source = layer("InputLayer", "in", batch_input_shape=[None, 1])
        table = self.write("d.csv", "logit,y", "-2,0", "0.25,1")
        flags = ["--data", table, "--target", "y", "--loss", "bce", "--metrics", "accuracy"]
        loss = (math.log1p(math.exp(-2)) + math.log1p(math.exp(-0.25))) / 2
        for activation, extra in (("linear", []), ("sigmoid", []), ("sigmoid", ["--from-logits"])):
            layers = [source, layer("Activation", "a", "in", activation=activation)]
            model = self.model([*layers, layer("Flatten", "out", "a")], ["in"], ["out"])
            scores = self.run_json("evaluate", model, *flags, *extra)
            self.assertAlmostEqual(scores["loss"], loss, 5)
            self.assertEqual(scores["accuracy"], 1)
        result = self.run_program("evaluate", model, *flags, "--from-logits")
        self.assertIn("--from-logits does not apply", result.stderr)
        model = self.model([source, layer("Flatten", "out", "in")], ["in"], ["out"])
        scores = self.run_json("evaluate", model, *flags, "--no-from-logits")
        self.assertAlmostEqual(scores["loss"], -math.log(0.25) / 2, 5)

    def test_a_flag_that_could_have_no_effect_is_refused_or_warned_of(self):
        summary = ["summary", self.line(2)]
        self.assert_refused("fixes sizes of the input", *summary, "--input-shape", 3)
        self.assert_refused("no input of the model", "summary", "tabular", "--input-shape", "a=2")
        self.assert_refused("has no loss", *summary, "--optimizer", "adam")
        self.assert_refused("given twice", *summary, "--batch-size", 1, "--batch-size=2")
        x = write_npy(self.folder / "x.npy", "f", (1, 2), [1, 2])
        y = write_npy(self.folder / "y.npy", "f", (1, 1), [5])
        evaluate = ["evaluate", summary[1], "--x", x, "--y", y, "--loss", "mse", "--labels"]
        self.assertIn("name no classes", self.run_program(*evaluate, "--untrained").stderr)
