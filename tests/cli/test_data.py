"""Training and predicting from tables and folders of images, and within a memory limit."""

import csv
import gzip
import json
import os
import random
import subprocess
import time
from pathlib import Path

from support import LINUX, PROGRAMS, WINDOWS, ProgramTest, limit, only_if, write_npy, write_png


class DataTest(ProgramTest):
    def architecture(self, shape, units, activation):
        layers = [
            {"class_name": "InputLayer", "config": {"batch_shape": [None, *shape], "name": "in"}},
            {"class_name": "Flatten", "config": {"name": "flat"}},
            {
                "class_name": "Dense",
                "config": {"name": "out", "units": units, "activation": activation},
            },
        ]
        path = self.folder / "model.json"
        path.write_text(
            json.dumps({"class_name": "Sequential", "config": {"name": "m", "layers": layers}})
        )
        return path

    def train(self, model, *flags):
        out = self.folder / "out.keras"
        settings = [
            "--optimizer",
            "adam",
            "--learning-rate",
            0.1,
            "--epochs",
            30,
            "--device",
            "cpu",
        ]
        return out, self.run_json("train", model, *flags, *settings, "--out", out)

    def predict(self, model, samples, *flags):
        out = self.folder / "predictions.csv"
        self.run_json("predict", model, "--x", samples, "--out", out, *flags)
        with out.open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def flowers(self, kinds):
        draw = random.Random(1)
        lines = ["Nr;Länge;Breite;Art"]
        for row in range(90):
            kind = row % len(kinds)
            sizes = [
                f"{(kind == axis) + draw.uniform(-0.1, 0.1):.2f}".replace(".", ",")
                for axis in (0, 1)
            ]
            lines.append(";".join([f"n{row}", *sizes, kinds[kind]]))
        path = self.folder / "flowers.csv"
        path.write_bytes("\r\n".join(lines).encode("utf-8"))
        return ["--data", path, "--target", "Art", "--ignore", "Nr"]

    def test_predict_matches_columns_by_name_and_gives_class_names_back(self):
        samples = self.folder / "new.csv"
        samples.write_text("Breite,Länge\n0,1\n1,0\n0,0\n", encoding="utf-8")
        data = self.flowers(["rose", "=cmd()", "äster"])
        for loss in ("sparse_categorical_crossentropy", "categorical_crossentropy"):
            model, _ = self.train(self.architecture([2], 3, "softmax"), *data, "--loss", loss)
            rows = self.predict(model, samples)
            self.assertEqual([row["Art"] for row in rows], ["rose", "'=cmd()", "äster"])
            self.assertEqual(list(rows[0]), ["Art", "'=cmd()", "rose", "äster"])
            answers = self.folder / "predictions.csv"
            self.run_json("evaluate", model, "--x", samples, "--y", answers)
            scores = self.run_json("evaluate", model, *data[:2], "--metrics", "accuracy")
            self.assertEqual(scores["accuracy"], 1)
        self.assert_refused(
            "would replace the samples", "predict", model, "--x", samples, "--out", samples
        )
        samples.write_text("Breite,Laenge\n0,1\n")
        out = self.folder / "p.csv"
        self.assert_refused(
            'lacks the column "Länge"', "predict", model, "--x", samples, "--out", out
        )

    def test_one_output_tells_two_classes_apart_as_a_logit_too(self):
        samples = self.folder / "new.csv"
        samples.write_text("1,0\n0.49,0.51\n")
        data = self.flowers(["no", "yes"])
        for activation, flags in (
            ("sigmoid", ["--loss", "bce"]),
            ("sigmoid", ["--loss", "bce", "--from-logits"]),
            ("linear", ["--loss", "bce"]),
            ("linear", ["--loss", "mse"]),
        ):
            model, _ = self.train(self.architecture([2], 1, activation), *data, *flags)
            rows = self.predict(model, samples)
            expected = ["yes" if float(row["yes"]) > 0.5 else "no" for row in rows]
            self.assertEqual([row["Art"] for row in rows], expected)
            self.assertEqual(expected[0], "no")

    def test_mistakes_name_the_flag_that_mends_them(self):
        model = self.architecture([2], 2, "softmax")
        data = self.flowers(["\x1b[1ma", "b", "c"])
        command = ["train", model, "--loss", "sparse_categorical_crossentropy"]
        self.assert_refused("with --target COLUMNS; its columns are", *command, *data[:2])
        self.assert_refused('90 from "Nr": one for each category', *command, *data[:4])
        self.assert_refused('the data has 3 classes, such as "?[1ma"', *command, *data)

    def test_text_in_another_encoding_is_refused_until_that_is_named(self):
        table = self.folder / "pets.csv.gz"
        table.write_bytes(gzip.compress("x,y\n0,кот\n1,пёс\n".encode("cp1251")))
        model = self.architecture([1], 2, "softmax")
        data = ["--data", table, "--target", "y", "--loss", "sparse_categorical_crossentropy"]
        self.assert_refused(
            "line 2 is not UTF-8; name its encoding, such as windows-1252 or windows-1251, with "
            "--encoding NAME",
            "train",
            model,
            *data,
        )
        model, _ = self.train(model, *data, "--encoding", "windows-1251")
        rows = self.predict(model, table, "--encoding", "cp1251")
        self.assertEqual([row["y"] for row in rows], ["кот", "пёс"])

    def test_large_ids_select_their_own_rows_beside_a_part_without_any(self):
        large = 2**24
        layers = [
            {"class_name": "InputLayer", "config": {"batch_shape": [None, 1], "name": "in"}},
            {
                "class_name": "Embedding",
                "config": {"name": "rows", "input_dim": large + 2, "output_dim": 1},
            },
        ]
        model = self.folder / "model.json"
        model.write_text(
            json.dumps({"class_name": "Sequential", "config": {"name": "m", "layers": layers}})
        )
        table, small = self.folder / "ids.csv", self.folder / "small.csv"
        table.write_text(f"id,y\n{large},-1\n{large + 1},1\n3,2\n")
        small.write_text("id,y\n3,2\n")
        data = ["--data", table, "--target", "y", "--val-data", small, "--loss", "mse"]
        steps = ["--optimizer", "sgd", "--learning-rate", 1.5, "--epochs", 2, "--device", "cpu"]
        last = self.run_json("train", model, *data, *steps)["history"][-1]
        self.assertLess(max(last["loss"], last["val_loss"]), 1e-9)

    def test_a_folder_of_images_is_brought_to_the_models_size(self):
        for i in range(8):
            write_png(self.folder / "photos" / "dark" / f"{i}.png", 3 + i, 10 * i)
            write_png(self.folder / "photos" / "light" / f"{i}.png", 20 - i, 255 - 10 * i)
        data = ["--data", self.folder / "photos", "--scale", "1/255", "--validation-split", 0.25]
        model, result = self.train(
            self.architecture([4, 4, 3], 2, "softmax"),
            *data,
            "--loss",
            "sparse_categorical_crossentropy",
            "--metrics",
            "accuracy",
            "--batch-size",
            2,
        )
        self.assertEqual(result["history"][-1]["val_accuracy"], 1)
        rows = self.predict(model, self.folder / "photos", "--scale", "1/255")
        self.assertEqual(len(rows), 16)
        for row in rows:
            self.assertIn(f"{os.sep}{row['class']}{os.sep}", row["file"])

    def huge_data(self):
        """The flags for samples that would fill the memory, in files that are all holes."""
        width = 1 << 14
        rows = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // (4 * width)
        flags = [self.architecture([width], 1, "linear"), "--loss", "mse", "--device", "cpu"]
        for name, columns in (("x", width), ("y", 1)):
            path = self.folder / f"{name}.npy"
            header = repr({"descr": "<f4", "fortran_order": False, "shape": (rows, columns)})
            path.write_bytes(b"\x93NUMPY\1\0\x76\0" + header.encode().ljust(0x76))
            os.truncate(path, 128 + 4 * rows * columns)
            flags += [f"--{name}", path]
        return flags

    @only_if(LINUX)
    def test_a_mapped_file_that_is_shortened_ends_the_command_with_a_message(self):
        command = [PROGRAMS / "berth", "train", *self.huge_data(), "--epochs", "1000"]
        samples = self.folder / "x.npy"
        with samples.open("r+b") as file:
            samples.chmod(0o444)
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as run:
                maps = Path(f"/proc/{run.pid}/maps")
                while run.poll() is None and "x.npy" not in maps.read_text():
                    time.sleep(0.01)
                file.truncate(0)
                self.assertIn("was shortened", run.communicate()[1])
        self.assertEqual(run.returncode, 1)

    @only_if(not WINDOWS)
    def test_a_huge_file_with_no_room_for_its_copy_is_refused_with_the_remedy(self):
        self.assert_refused(
            "make the file read-only",
            "train",
            *self.huge_data(),
            "--steps",
            1,
            status=1,
            setup=limit("FSIZE", 1 << 20),
        )

    def test_a_fit_in_micro_batches_is_reported_as_one(self):
        x = write_npy(self.folder / "x.npy", "B", (4, 40, 40, 3), [7] * 19200)
        y = write_npy(self.folder / "y.npy", "B", (4,), range(4))
        command = ["train", "resnet50", "--x", x, "--y", y, "--input-shape", "40x40x3"]
        report = self.run_program(*command, "--device", "cpu", "--micro-batch-size", 2).stdout
        self.assertIn("in micro-batches of up to 2", report)
        self.assertRegex(report, "Verdict: .* cpu")

    def test_a_memory_limit_is_kept_or_the_model_is_refused_with_both_figures(self):
        command = ["train", "cnn-small", *self.images(128), "--device", "cpu", "--scale", "1/255"]
        whole = self.run_json(*command)
        cut = self.run_json(*command, "--memory-limit", "24M")
        self.assertLessEqual(cut["peak_memory_bytes"], 24 << 20)
        self.assertLess(cut["micro_batch_size"], whole["micro_batch_size"])
        self.assertAlmostEqual(cut["history"][0]["loss"], whole["history"][0]["loss"], 5)
        self.assert_refused(
            "MiB on cpu, where 1.8 MiB is available", *command, "--memory-limit", "2M", status=1
        )
        self.assert_refused("needs a size such as 512M", *command, "--memory-limit", "lots")
