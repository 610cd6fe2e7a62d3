"""With no flag but the usual ones, the commands give right answers and lose no work."""

import json
import os
import random
import select
import shutil
import signal
import subprocess
import time
import zipfile

from support import (
    HUNG_UP,
    INTERRUPTED,
    PROGRAMS,
    TERMINATED,
    WINDOWS,
    ProgramTest,
    ask_to_end,
    layer,
    limit,
    only_if,
    read_npy,
    write_npy,
)


def record(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("metadata.json"))["berth"]


class SmallModelTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out.keras"
        self.checkpoint = self.folder / "checkpoint.keras"
        self.model = self.write_model()
        self.data = self.write_data(1)
        self.train = ["train", self.model, *self.data, "--loss", "mse", "--optimizer", "sgd"]

    def write_model(self, *layers, name="model.json"):
        layers = layers or [layer("Dense", "hidden", units=4), layer("Dense", "price", units=1)]
        start = layer("InputLayer", "x", batch_input_shape=[None, 2])
        config = {"name": "m", "layers": [start, *layers]}
        (self.folder / name).write_text(json.dumps({"class_name": "Sequential", "config": config}))
        return self.folder / name

    def write_data(self, seed):
        draw = random.Random(seed)
        x = [draw.uniform(0, 1) for _ in range(128)]
        y = [x[i] + x[i + 1] for i in range(0, 128, 2)]
        self.x = write_npy(self.folder / "x.npy", "f", (64, 2), x)
        y_file = write_npy(self.folder / "y.npy", "f", (64, 1), y)
        return ["--x", self.x, "--y", y_file, "--device", "cpu", "--threads", 1]

    def predictions(self, model, *flags):
        path = self.folder / "predictions.npy"
        self.run_json("predict", model, "--x", self.x, "--out", path, "--device", "cpu", *flags)
        return read_npy(path)[1]


class AnswerTest(SmallModelTest):
    def test_the_scale_of_training_is_applied_once_whether_or_not_it_is_given_again(self):
        self.run_json(*self.train, "--scale", 0.001, "--out", self.out)
        scaled = self.predictions(self.out, "--scale", 0.001)
        self.assertEqual(self.predictions(self.out), scaled)
        self.assertNotEqual(self.predictions(self.out, "--scale", 1), scaled)
        other = self.run_program("evaluate", self.out, *self.data, "--scale", 2)
        self.assertIn("trained with --scale 0.001, and 2 takes its place", other.stderr)

    def test_the_scale_of_a_rescaling_layer_is_not_applied_again(self):
        layers = layer("Rescaling", "shrink", scale=1 / 255), layer("Dense", "price", units=1)
        self.write_model(*layers)
        self.run_json(*self.train, "--out", self.out)
        self.assertEqual(self.predictions(self.out, "--scale", 0.0039), self.predictions(self.out))
        pixels = write_npy(self.folder / "pixels.npy", "B", (1, 2), [3, 4])
        predict = ["predict", self.out, "--x", pixels, "--out", self.folder / "p.npy"]
        self.assert_refused("so leave out --scale", *predict, "--scale", 0.5)

    def test_a_model_without_weights_is_refused_until_it_is_given_some(self):
        predict = ["--x", self.x, "--out", self.folder / "p.npy"]
        self.assert_refused("or pass --untrained", "predict", self.model, *predict)
        self.assert_refused("with --weights", "evaluate", self.model, *self.data, "--loss", "mse")
        self.assert_refused("no weights yet", "predict", "tabular", "--input-shape", 2, *predict)
        self.assertEqual(len(self.predictions(self.model, "--untrained")), 64)

        self.run_json(*self.train, "--out", self.out)
        with zipfile.ZipFile(self.out) as archive:
            self.assertEqual(len(archive.namelist()), 3)  # Keras unpacks one that has more.
            archive.extractall(self.folder / "unzipped")
        weights = self.folder / "unzipped" / "model.weights.h5"
        expected = self.predictions(self.out)
        self.assertEqual(self.predictions(self.model, "--weights", weights), expected)
        self.assertEqual(self.predictions(self.folder / "unzipped"), expected)
        self.assert_refused("give this file to --weights", "predict", weights, *predict)

    def test_a_table_that_is_sorted_by_class_is_validated_on_every_class(self):
        table = self.folder / "sorted.csv"
        rows = [f"{k % 2},{k // 2},{name}\n" * 40 for k, name in enumerate(["a", "b", "c"])]
        table.write_text("u,v,kind\n" + "".join(rows))
        self.write_model(layer("Dense", "kind", units=3, activation="softmax"))
        flags = ["--data", table, "--target", "kind", "--validation-split", 0.35, "--epochs", 30]
        flags += ["--loss", "sparse_categorical_crossentropy", "--metrics", "accuracy"]
        flags += ["--learning-rate", 0.1, "--device", "cpu", "--json"]
        result = self.run_program("train", self.model, *flags)
        self.assertEqual(json.loads(result.stdout)["history"][-1]["val_accuracy"], 1)
        self.assertIn('have 40 of the 40 of class "c"', result.stderr)

    def test_classes_are_not_numbered_by_a_table_that_lacks_one(self):
        self.write_model(layer("Dense", "kind", units=3, activation="softmax"))
        labels = write_npy(self.folder / "labels.npy", "q", (64,), [0, 1, 2, 1] * 16)
        loss = ["--loss", "sparse_categorical_crossentropy"]
        self.run_json("train", self.model, "--x", self.x, "--y", labels, *loss, "--out", self.out)
        table = self.folder / "some.csv"
        table.write_text("u,v,kind\n0,1,b\n1,0,c\n")
        evaluate = ["evaluate", self.out, "--data", table, "--target", "kind"]
        self.assert_refused("give data with every class", *evaluate)
        table.write_text(table.read_text() + "1,1,a\n")
        self.assertIn("no names for its classes", self.run_program(*evaluate).stderr)
        self.run_json("train", *evaluate[1:], "--out", self.out)
        self.assertEqual(self.run_program(*evaluate).stderr, "")

    def test_an_edited_model_or_other_data_is_not_resumed(self):
        resumed = [*self.train, "--checkpoint", self.checkpoint, "--resume", "--metrics", "mae,mse"]
        self.run_json(*resumed)
        before = self.checkpoint.read_bytes()
        resumed += ["--epochs", 2]
        self.assert_refused("a metric: MeanAbsoluteError, not none", *resumed[:-4])
        self.assert_refused("or another input scale", *resumed, "--scale", 2)
        self.write_model(
            layer("Dense", "hidden", units=4, activation="tanh"), layer("Dense", "price", units=1)
        )
        self.assert_refused('layer "hidden": activation is linear, not tanh', *resumed)
        self.write_model(layer("Dense", "a", units=4), layer("Dense", "renamed", units=1))
        self.write_data(2)
        self.assert_refused("the earlier fit had other data", *resumed)
        self.assertEqual(self.checkpoint.read_bytes(), before)
        self.write_data(1)
        self.assertEqual(self.run_json(*resumed)["first_epoch"], 2)

    def test_another_loss_or_other_first_weights_are_not_resumed(self):
        bases = [self.folder / "0.keras", self.folder / "1.keras"]
        for seed, base in enumerate(bases):
            self.run_json(*self.train, "--seed", seed, "--out", base)
        flags = [*self.data, "--checkpoint", self.checkpoint, "--resume", "--optimizer", "adam"]
        self.run_json("train", bases[0], *flags, "--out", bases[0])
        self.assert_refused("began from other weights", "train", bases[1], *flags)
        self.assert_refused("began from other", "train", bases[0], *flags, "--weights", bases[1])
        self.assert_refused(
            "MeanSquaredError, not Huber", "train", bases[0], *flags, "--loss", "huber"
        )
        for model in (bases[0], self.folder / "0.previous.keras", self.checkpoint):
            self.run_json("train", model, *flags)

    def test_a_loss_and_metrics_that_flags_chose_are_resumed(self):
        labels = write_npy(self.folder / "labels.npy", "q", (64,), [0, 1] * 32)
        flags = ["--x", self.x, "--y", labels, "--loss", "bce", "--metrics", "accuracy,auc,recall"]
        for activation in ("linear", "sigmoid"):
            self.write_model(layer("Dense", "kind", units=1, activation=activation))
            resumed = ["--checkpoint", self.folder / f"{activation}.keras", "--resume"]
            self.run_json("train", self.model, *flags, *resumed)
            self.assertEqual(
                self.run_json("train", self.model, *flags, *resumed, "--epochs", 2)["steps"], 2
            )

    @only_if(not WINDOWS)
    def test_a_lack_of_descriptors_is_not_called_damage(self):
        self.run_json(*self.train, "--out", self.out)
        arrays = self.folder / "arrays.npz"
        with zipfile.ZipFile(arrays, "w") as archive:
            archive.write(self.x, "x.npy")
        result = self.run_program(
            *("predict", self.out, "--x", arrays, "--out", self.folder / "p.npy"),
            status=2,
            setup=limit("NOFILE", 4),
        )
        self.assertIn("arrays.npz: cannot open it: Too many open files", result.stderr)

    @only_if(not WINDOWS)
    def test_predictions_that_cannot_be_saved_are_a_failure_and_not_bad_input(self):
        self.run_json(*self.train, "--out", self.out)
        for name in ("p.npy", "p.csv"):
            self.assert_refused(
                f"{name}: cannot write it",
                *["predict", self.out, "--x", self.x, "--out", self.folder / name],
                status=1,
                setup=limit("FSIZE", 100),
            )


class LostWorkTest(SmallModelTest):
    def start(self, *flags, **options):
        arguments = [PROGRAMS / "berth", *self.train, "--out", self.out, *flags]
        process = subprocess.Popen(list(map(str, arguments)), **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def start_in_pipe(self, *flags, **options):
        """Returns once an epoch is done, and nobody reads the output any more."""
        process = self.start(*flags, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        with process.stdout:
            self.assertIn(b"Epoch 1/", process.stdout.readline())
        return process

    def test_a_closed_pipe_stops_no_training(self):
        self.assertEqual(self.start_in_pipe("--epochs", 3000).wait(), 0)
        self.assertEqual(record(self.out)["bookmark"]["epochs"], 3000)

    def test_a_signal_saves_though_it_ends_the_reader_and_comes_twice(self):
        for status in (INTERRUPTED, TERMINATED, HUNG_UP):
            process = self.start_in_pipe("--epochs", 10**9)
            ask_to_end(process, status)
            time.sleep(0.0002)
            ask_to_end(process, status)
            self.assertEqual(process.wait(), status)
            self.assertGreater(record(self.out)["bookmark"]["epochs"], 0)
            self.out.unlink()

    @only_if(not WINDOWS)
    def test_a_terminal_that_closes_saves(self):
        terminal, side = os.openpty()

        def take_terminal():
            os.close(os.open(os.ttyname(side), os.O_RDWR))

        streams = {"stdout": side, "stderr": side, "start_new_session": True}
        process = self.start("--epochs", 10**9, preexec_fn=take_terminal, **streams)
        os.close(side)
        shown = b""
        while b"Epoch 2" not in shown:
            shown += os.read(terminal, 4096)
        os.close(terminal)
        self.assertEqual(process.wait(), 128 + signal.SIGHUP)
        self.assertGreater(record(self.out)["bookmark"]["epochs"], 0)

    @only_if(not WINDOWS)
    def test_under_nohup_a_hangup_changes_nothing(self):
        process = self.start_in_pipe(
            "--epochs", 10**9, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
        )
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(), 128 + signal.SIGTERM)

    def models(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*.keras")}

    def test_the_model_that_was_read_is_kept_each_time(self):
        self.run_json(*self.train, "--out", self.out)
        first = self.out.read_bytes()
        again = ["train", self.out, *self.data, "--out", self.out, "--checkpoint", self.out]
        result = self.run_program(*again, "--epochs", 3)
        self.assertRegex(result.stderr, "the model that was there is now .*out.previous.keras")
        second = self.out.read_bytes()
        self.run_json(*again)
        kept = {"out.previous.1.keras": first, "out.previous.keras": second}
        self.assertEqual(self.models(), kept | {"out.keras": self.out.read_bytes()})
        self.run_json(*again, "--overwrite")
        self.assertEqual(len(self.models()), 3)

    def test_a_checkpoint_is_kept_unless_it_was_resumed(self):
        command = [*self.train, "--checkpoint", self.checkpoint]
        self.run_json(*command)
        self.run_json(*command, "--resume", "--epochs", 3)
        for epochs in (4, 5, 6):
            self.run_json(*command, "--resume", "--epochs", epochs, "--out", self.out)
        self.assertEqual(sorted(self.models()), ["checkpoint.keras", "out.keras"])
        shutil.copy(self.checkpoint, self.out)
        self.run_json(*command, "--epochs", 2)
        self.assertEqual(self.models()["checkpoint.previous.keras"], self.out.read_bytes())

    def test_a_report_replaces_no_model(self):
        self.assert_refused("--report writes no model", *self.train, "--report", self.out)

    @only_if(not WINDOWS)
    def test_a_pipe_that_nobody_reads_does_not_hold_up_the_save(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        self.addCleanup(os.close, writing)
        process = self.start("--epochs", 10**9, stderr=writing)
        while select.select([], [writing], [], 0)[1]:
            time.sleep(0.01)
        time.sleep(0.1)
        process.terminate()
        for _ in range(3000):
            if not self.out.exists():
                time.sleep(0.01)
        self.assertGreater(record(self.out)["bookmark"]["epochs"], 0)

    def test_a_model_is_rescued_if_its_folder_goes(self):
        self.out = self.folder / "gone" / "out.keras"
        self.out.parent.mkdir()
        process = self.start_in_pipe(
            "--epochs", 10**9, env=os.environ | {"TMPDIR": str(self.folder)}
        )
        self.out.parent.rmdir()
        ask_to_end(process, TERMINATED)
        self.assertEqual(process.wait(), 1)
        (rescued,) = self.folder.glob("berth-*/rescued.keras")
        self.assertGreater(record(rescued)["bookmark"]["epochs"], 0)

    def test_a_run_that_will_save_nothing_says_so_first(self):
        self.assertRegex(self.run_program(*self.train).stderr, "^warning: nothing will be saved")
        self.assertNotIn("warning", self.run_program(*self.train, "--out", self.out).stderr)
