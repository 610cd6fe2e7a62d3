"""From a table or a folder to a good model in one command, and what is then done with it."""

import csv
import io
import json
import math
import random
import statistics

from support import ProgramTest, write_npy, write_png

CPU = ["--device", "cpu"]


class TableTest(ProgramTest):
    def write(self, name, rows):
        with (self.folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return self.folder / name

    def birds(self, count, name="birds.csv"):
        """Sorted by kind, which takes both a large number and a text to tell."""
        draw = random.Random(count)
        rows = [["id", "note", "mass", "coast", "kind"]]
        for i in range(count):
            kind = min(4 * i // count, 2)
            mass = "NA" if i % 50 == 7 else round(draw.gauss(5000 if kind == 2 else 3500, 150))
            coast = draw.choice(["east", "west"]) if kind == 2 else ["east", "west"][kind]
            rows.append([f"b{i}", f"seen on day {i}", mass, coast, ["auk", "gull", "tern"][kind]])
        return self.write(name, rows)

    def train(self, model, *flags):
        self.model = self.folder / "m.keras"
        return self.run_json("train", model, *flags, *CPU, "--out", self.model, "--overwrite")

    def predict(self, *flags):
        output = self.run_program("predict", self.model, *CPU, *flags).stdout
        return list(csv.DictReader(io.StringIO(output)))

    def own_model(self, width, *layers):
        first = ("InputLayer", {"batch_shape": [None, width]})
        listed = [
            {"class_name": kind, "config": {"name": kind.lower(), **options}}
            for kind, options in (first, *layers)
        ]
        path = self.folder / "own.json"
        path.write_text(json.dumps({"class_name": "Sequential", "config": {"layers": listed}}))
        return path

    def test_a_table_as_it_is_gives_a_classifier_and_a_short_report(self):
        self.model = self.folder / "m.keras"
        command = ["train", "mlp", "--data", self.birds(200), "--target", "Kind", *CPU]
        result = self.run_program(*command, "--out", self.model)
        self.assertLessEqual(len(result.stdout.splitlines()), 20)
        for text in ("200 rows", "auk (50), gull (50), tern (100)", "40 of those", str(self.model)):
            self.assertIn(text, result.stdout)
        self.assertRegex(result.stderr, r'"id"\) is left out.*\n.*"note"\) is left out')

        new = self.birds(120, "new.csv")
        rows = self.predict("--x", new, "--keep", "id,kind")
        self.assertEqual(list(rows[0]), ["id", "kind", "predicted_kind", "auk", "gull", "tern"])
        self.assertEqual([row["id"] for row in rows], [f"b{i}" for i in range(120)])
        right = sum(row["kind"] == row["predicted_kind"] for row in rows)
        self.assertGreaterEqual(right, 117)

        page = self.folder / "page.html"
        scores = self.run_json(
            "evaluate", self.model, "--data", new, "--per-class", "--report", page
        )
        self.assertEqual(sum(scores["confusion_matrix"][i][i] for i in range(3)), right)
        self.assertEqual([each["samples"] for each in scores["per_class"]], [30, 30, 60])
        self.assertEqual(page.read_text().count("class='cell "), 9)
        text = self.run_program("evaluate", self.model, "--data", new).stdout
        self.assertRegex(
            text, r"Recall +Samples +as auk +as gull +as tern\nauk +[\d.]+ +[\d.]+ +30 "
        )

    def test_a_regression_is_scaled_inside_and_keeps_its_best_epoch(self):
        draw = random.Random(0)
        for size in (1e-6, 1e6):
            areas = [draw.uniform(500, 3000) for _ in range(400)]
            rows = [[a, 2020, size * (50 + a / 100 + draw.gauss(0, 1))] for a in areas]
            table = self.write("t.csv", [["area", "year", "price"], *rows])
            report = self.train("mlp", "--data", table, "--target", "price")
            losses = [epoch["val_loss"] for epoch in report["history"]]
            self.assertAlmostEqual(losses[report["best_epoch"] - 1], min(losses), delta=1e-5)
            self.assertLess(report["best_epoch"], len(losses))
            found = [float(row["price"]) for row in self.predict("--x", table)]
            error = statistics.mean(abs(a - row[2]) for a, row in zip(found, rows, strict=True))
            noise = statistics.mean(abs(size * (50 + row[0] / 100) - row[2]) for row in rows)
            self.assertLess(error, 1.15 * noise)
            later = self.predict("--x", self.write("new.csv", [["area", "year"], [1000, 2021]]))
            self.assertAlmostEqual(float(later[0]["price"]) / size, 60, delta=1)

    def test_targets_of_any_size_are_all_learned(self):
        draw = random.Random(0)
        points = [(draw.random(), draw.random()) for _ in range(300)]
        rows = [[a, b, 1e4 * a, b / 100] for a, b in points]
        table = self.write("t.csv", [["a", "b", "large", "small"], *rows])
        self.train("mlp", "--data", table, "--target", "large,small")
        pairs = zip(self.predict("--x", table), points, strict=True)
        self.assertLess(
            statistics.mean(abs(100 * float(row["small"]) - b) for row, (_, b) in pairs), 0.02
        )

    def test_a_mark_for_missing_values_is_remembered_and_numbers_may_name_classes(self):
        rows = [[i % 3 or -999.0, f"${5 * (i % 3)}"] for i in range(60)]
        table = self.write("t.csv", [["x", "y"], *rows, [1, -999], [1, "None"]])
        self.train("mlp", "--data", table, "--target", "y", "--missing", -999)
        self.assertEqual(self.run_json("evaluate", self.model, "--data", table)["accuracy"], 1)
        marked, blank = self.predict("--x", self.write("new.csv", [["x"], [-999], ["NA"]]))
        self.assertEqual((marked, marked["y"]), (blank, "0"))

    def test_a_checkpoint_alone_ends_with_the_best_weights_and_resumes_at_a_lower_rate(self):
        draw = random.Random(0)
        table = self.write(
            "t.csv", [["x", "y"], *([draw.random(), draw.random()] for _ in range(50))]
        )
        flags = ["mlp", "--data", table, "--target", "y", "--learning-rate", 0.01]
        flags += ["--early-stopping", 99, "--reduce-lr", 1]
        self.train(*flags, "--epochs", 12)
        whole = self.predict("--x", table)
        self.model = self.folder / "c.keras"
        self.run_json(
            "train",
            *flags,
            *CPU,
            "--epochs",
            6,
            "--checkpoint",
            self.model,
            "--out",
            self.folder / "o.keras",
        )
        self.run_json("train", *flags, *CPU, "--epochs", 12, "--checkpoint", self.model, "--resume")
        self.assertEqual(self.predict("--x", table), whole)

    def test_the_targets_of_arrays_choose_the_loss(self):
        x = write_npy(self.folder / "x.npy", "f", (4, 2), [0, 0, 0, 1, 1, 0, 1, 1])
        for code, shape, values, score, outputs in (
            ("q", (4,), [0, 1, 2, 1], "accuracy", 3),
            ("f", (4, 2), [0, 1, 1, 0, 0, 1, 0, 1], "accuracy", 2),
            ("f", (4, 2), [0, 0, 0, 1, 1, 0, 1, 1], "binary_accuracy", 2),
            ("f", (4,), [0.5, 1, 2, 1], "mae", 1),
        ):
            y = write_npy(self.folder / "y.npy", code, shape, values)
            report = self.train("mlp", "--x", x, "--y", y, "--epochs", 2)
            self.assertEqual(list(report["history"][1]), ["loss", score])
            self.assertEqual(len(self.predict("--x", x)[0]), outputs)

    def test_the_same_command_resumes_to_the_same_model(self):
        flags = ["--data", self.birds(100), "--target", "kind", "--early-stopping", 50]
        self.train("mlp", *flags, "--epochs", 6)
        whole = self.predict("--x", flags[1])
        for epochs in (3, 6):
            saving = ["--checkpoint", self.folder / "c.keras", "--resume"]
            report = self.train("mlp", *flags, "--epochs", epochs, *saving)
        self.assertEqual(report["first_epoch"], 4)
        self.assertEqual(self.predict("--x", flags[1]), whole)

    def test_an_own_model_is_adapted_and_its_logits_become_probabilities(self):
        data = ["--data", self.birds(200), "--target", "kind", "--ignore", "id,note"]
        layers = [("Normalization", {}), ("Dense", {"units": 3})]
        data += ["--loss", "sparse_categorical_crossentropy", "--optimizer", "adam"]
        message = '2 from "mass": a number, and one for whether the cell is missing'
        self.assert_refused(message, "train", self.own_model(2, *layers), *data)
        report = self.train(
            self.own_model(4, *layers), *data, "--learning-rate", 0.1, "--epochs", 9
        )
        self.assertLess(report["history"][-1]["loss"], 0.1)
        for row in self.predict("--x", data[1], "--out", "-"):
            self.assertAlmostEqual(sum(float(row[k]) for k in ("auk", "gull", "tern")), 1, places=5)

    def test_a_model_without_encodings_is_given_no_guessed_ones(self):
        x = write_npy(self.folder / "x.npy", "f", (2, 2), [0, 1, 1, 0])
        self.train("mlp", "--x", x, "--y", x, "--epochs", 1)
        table = self.write("t.csv", [["colour"], ["red"], ["blue"]])
        self.assert_refused('"colour" has text', "predict", self.model, "--x", table)

    def test_class_weights_move_a_model_that_can_only_guess(self):
        table = self.write("t.csv", [["x", "y"], *[[0, "common"]] * 9, [0, "rare"]])
        model = self.own_model(1, ("Dense", {"units": 1, "activation": "sigmoid"}))
        flags = ["--data", table, "--target", "y", "--loss", "bce", "--epochs", 100]
        flags += ["--optimizer", "sgd", "--learning-rate", 1]
        for weights, share in (("1,1", 0.1), ("balanced", 0.5), ("Rare=3", 0.25)):
            self.train(model, *flags, "--class-weight", weights)
            self.assertAlmostEqual(float(self.predict("--x", table)[0]["rare"]), share, delta=0.01)
        self.assert_refused("no class", "train", model, *flags, "--class-weight", "odd=2")

    def test_the_best_epoch_is_kept_and_a_stall_lowers_the_rate(self):
        """Each step adds 2 * rate * (1 - bias) to the bias, which validation wants at 0."""
        model = self.own_model(1, ("Dense", {"units": 1}))
        other = self.write("v.csv", [["x", "y"], [0, 0]])
        best = self.folder / "best.keras"
        flags = ["--data", self.write("t.csv", [["x", "y"], [0, 1]]), "--target", "y"]
        flags += [
            "--val-data",
            other,
            "--loss",
            "mse",
            "--optimizer",
            "sgd",
            "--learning-rate",
            0.1,
        ]
        for more, epochs, bias in (
            (["--early-stopping", 2], 3, 0.2),
            (["--epochs", 3, "--save-best", "--checkpoint", best], 3, 0.2),
            (["--epochs", 3, "--reduce-lr", 1], 3, 0.36 + 0.06 * 0.64),
        ):
            self.assertEqual(len(self.train(model, *flags, *more)["history"]), epochs)
            self.assertAlmostEqual(float(self.predict("--x", other)[0]["y"]), bias, places=6)
        self.assertTrue(
            math.isclose(
                self.run_json("evaluate", best, "--data", other)["loss"], 0.04, rel_tol=1e-5
            )
        )

    def test_what_cannot_be_sized_is_refused(self):
        self.assert_refused("takes its sizes from data", "summary", "mlp")
        self.assert_refused(
            "cnn takes images", "train", "cnn", "--data", self.birds(40), "--target", "kind"
        )

    def photos(self):
        for part, count in (("training_set", 30), ("test_set", 5)):
            for name, shade in (("dark", 20), ("light", 180)):
                for i in range(count):
                    write_png(
                        self.folder / "photos" / part / name / f"{i}.png", 6 + i % 3, shade + i
                    )
        return self.folder / "photos"

    def test_photos_give_a_classifier_that_never_saw_the_test_part(self):
        photos = self.photos()
        report = self.train("cnn", "--data", photos)
        self.assertEqual(report["test"]["accuracy"], 1)
        self.assertEqual(report["steps"], 2 * len(report["history"]))
        files = [photos / "test_set/light/0.png", photos / "test_set/dark/1.png"]
        rows = self.predict("--x", *files)
        self.assertEqual(
            [(row["file"], row["class"]) for row in rows], [(str(f), f.parent.name) for f in files]
        )

    def test_photos_beyond_the_memory_limit_are_streamed_with_the_same_result(self):
        flags = ["--data", self.photos(), "--input-shape", "128x128x3", "--batch-size", 2]
        layers = [
            {"class_name": "InputLayer", "config": {"batch_shape": [None, 128, 128, 3]}},
            {"class_name": "GlobalAveragePooling2D", "config": {"name": "mean"}},
            {"class_name": "Dense", "config": {"name": "out", "units": 2}},
        ]
        model = self.folder / "own.json"
        model.write_text(json.dumps({"class_name": "Sequential", "config": {"layers": layers}}))
        flags += ["--loss", "sparse_categorical_crossentropy", "--scale", "1/255"]
        limit = ["--memory-limit", "2M"]
        loaded, streamed = (self.train(model, *flags, *more) for more in ([], limit))
        self.assertEqual((loaded["streamed"], streamed["streamed"]), (False, True))
        self.assertEqual(loaded["history"][0]["loss"], streamed["history"][0]["loss"])
        self.assertAlmostEqual(*(r["history"][0]["val_loss"] for r in (loaded, streamed)), places=6)
        self.assertLess(streamed["peak_memory_bytes"], 2 << 20)
        samples = ["--x", flags[1] / "training_set", "--batch-size", 2]
        self.assertEqual(self.predict(*samples), self.predict(*samples, *limit))
