"""berth train: what it learns, what it reports and what it refuses."""

import os
import subprocess

from support import BACKENDS, FASHION, PROGRAMS, WINDOWS, ProgramTest, only_if, write_npy

SCALE = ("--scale", "1/255")


class Learning(ProgramTest):
    def test_mlp_small_learns_fashion_mnist_in_an_epoch(self):
        report = self.run_json("train", "mlp-small", "--data", FASHION, *SCALE)
        self.assertEqual((report["devices"], report["steps"]), (["cpu"], 469))
        self.assertGreater(report["history"][0]["val_accuracy"], 0.82)

    def test_cnn_small_learns_fashion_mnist_in_60_steps(self):
        data = self.images(7680) + self.images(1000, "t10k", "--val-")
        report = self.run_json("train", "cnn-small", *data, *SCALE, "--device", "cpu")
        self.assertGreater(report["history"][0]["val_accuracy"], 0.70)

    def test_every_backend_learns_alike_and_reports_its_work(self):
        data = self.images(2560) + self.images(500, "t10k", "--val-")
        losses = []
        for backend in BACKENDS:
            report = self.run_json("train", "mlp-small", *data, *SCALE, "--device", backend)
            (device,) = report["devices"]
            self.assertTrue(device.startswith(backend))
            self.assertGreater(report["history"][0]["val_accuracy"], 0.6)
            self.assertEqual({op["device"] for op in report["ops"]}, {device})
            self.assertLess(report["per_step"]["transfer_bytes"], 1024)
            uploads = [move for move in report["transfers"] if move["tensor"] == "x"]
            expected = [] if backend == "cpu" else [("host", device, 1, 2560 * 784)]
            self.assertEqual(
                [(m["from"], m["to"], m["count"], m["bytes"]) for m in uploads], expected
            )
            losses.append(report["history"][0]["loss"])
        self.assertLess(max(losses) / min(losses), 1.001)

    def test_threads_that_openmp_withholds_do_not_change_the_result(self):
        command = ("train", "cnn-small", *self.images(512), *SCALE, "--threads")
        expected = self.run_json(*command, 1)["history"][0]["loss"]
        for setting in ("OMP_THREAD_LIMIT=1", "OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"):
            report = self.run_json(*command, 8, environment=dict([setting.split("=")]))
            self.assertAlmostEqual(report["history"][0]["loss"], expected, delta=1e-4, msg=setting)

    def test_the_seed_decides_the_run(self):
        command = ("train", "tabular", *self.table(100), "--epochs", 2, "--seed")
        first, again, other = (self.run_json(*command, seed)["history"] for seed in (5, 5, 6))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)


class Reporting(ProgramTest):
    def test_json_has_the_promised_keys(self):
        command = ("train", "tabular", *self.table(100), "--validation-split", 0.2)
        report = self.run_json(*command, "--steps", 7, "--place", "dense_1=reference")
        self.assertLessEqual({"reason", "startup_ms", "step_ms", "peak_memory_bytes"}, set(report))
        self.assertEqual(report["devices"], ["cpu", "reference"])
        self.assertEqual(
            (report["batch_size"], report["steps"], len(report["history"])), (32, 7, 3)
        )
        names = ["loss", "root_mean_squared_error", "val_loss", "val_root_mean_squared_error"]
        self.assertEqual(list(report["history"][2]), names)
        self.assertEqual(set(report["per_step"]), {"dispatches", "host_waits", "transfer_bytes"})
        op = next(op for op in report["ops"] if op["name"] == "dense_1/matmul")
        self.assertEqual(
            (op["layer"], op["device"], op["kernel"]), ("dense_1", "reference", "plain loop")
        )
        self.assertGreater(op["ms"], 0)
        self.assertEqual(
            set(report["transfers"][0]), {"tensor", "from", "to", "bytes", "count", "ms"}
        )

    def test_flags_replace_the_optimizer_and_metrics(self):
        command = ("train", "mlp-small", *self.images(64), *SCALE, "--epochs", 2, "--no-shuffle")
        report = self.run_json(*command, "--optimizer=sgd", "--learning-rate=0", "--metrics=none")
        self.assertEqual(list(report["history"][0]), ["loss"])
        self.assertEqual(report["history"][0], report["history"][1])
        self.assertIn("sgd", {op["op"] for op in report["ops"]})

    def test_a_pipe_gets_one_line_an_epoch_and_the_profile_its_table(self):
        result = self.run_program(
            "train", "mlp-small", *self.images(300), "--epochs", 2, "--profile"
        )
        unsaved, warning, *epochs = result.stderr.splitlines()
        self.assertIn("nothing will be saved", unsaved)
        self.assertIn("1/255", warning)
        self.assertEqual([line[:15] for line in epochs], ["Epoch 1/2 - 3/3", "Epoch 2/2 - 3/3"])
        self.assertRegex(result.stdout, r"dense/matmul\+relu +cpu ")
        self.assertRegex(result.stdout, r"loss/total +cpu +host ")

    def on_terminal(self, **environment):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        command = [PROGRAMS / "berth", "train", "mlp-small", *self.images(300), *SCALE]
        env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=env, check=True)
        self.addCleanup(os.close, theirs)
        return os.read(ours, 65536).decode()

    @only_if(not WINDOWS)
    def test_a_terminal_gets_a_bar_and_no_colour_is_honoured(self):
        self.assertIn("\x1b[32m", self.on_terminal())
        plain = self.on_terminal(NO_COLOR="1")
        self.assertNotIn("\x1b[32m", plain)
        self.assertRegex(plain, r"\r1/3 \[======\.+\] [0-9.]+s left")
        self.assertRegex(plain, r"\r3/3 \[=+\] .* - loss: .* - accuracy: ")


class Refusing(ProgramTest):
    def test_bad_data_is_named(self):
        _, x, _, y = data = self.images(10)
        self.assert_refused(
            "each sample of x is 28x28, but the model takes 120", "train", "tabular", *data
        )
        self.assert_refused(
            "has no train-images-idx3-ubyte", "train", "tabular", "--data", self.folder
        )
        write_npy(y, "q", (10,), [0, 1, 2, 10, 4, 5, 6, 7, 8, 9])
        self.assert_refused("sample 3 of y has the label 10", "train", "mlp-small", *data)
        write_npy(y, "q", (2,), [0, 1])
        self.assert_refused("x has 10 samples, but y has 2", "train", "mlp-small", *data)
        x.write_bytes(x.read_bytes()[:-5])
        self.assert_refused(f"{x}: the file is truncated", "train", "mlp-small", *data)

    def test_bad_flags_are_named(self):
        command = ("train", "mlp-small", *self.images(10))
        for message, *flags in [
            ('unknown device "cuda"', "--device", "cuda"),
            ('"vulkan:9" is not available', "--device", "vulkan:9"),
            ("the model has flatten, dense, dense_1", "--place", "dense_2=cpu"),
            ("LAYER=DEVICE", "--place", "dense"),
            ("--epochs needs a whole number", "--epochs", "-1"),
            ("--scale needs a number", "--scale", "1/0"),
            ("--steps needs a value", "--steps"),
            ("unknown option --epoch", "--epoch", "2"),
            ("use sgd, adam", "--optimizer", "muon"),
            ("leaves one part empty", "--validation-split", "0.99"),
            ("not both", "--data", FASHION),
        ]:
            with self.subTest(message):
                self.assert_refused(message, *command, *flags)
        self.assert_refused("name the data", "train", "mlp-small")

    def test_a_nan_loss_fails_the_run_on_every_backend(self):
        data = self.images(4)
        write_npy(data[1], "f", (4, 784), [float("nan")] + [0.0] * (4 * 784 - 1))
        for backend in BACKENDS:
            self.assert_refused("NaN", "train", "mlp-small", *data, "--device", backend, status=1)

    def test_a_nan_in_the_validation_set_draws_a_warning(self):
        held_out = self.images(1, "t10k", "--val-")
        write_npy(held_out[1], "f", (1, 784), [float("nan")] * 784)
        result = self.run_program("train", "mlp-small", *self.images(4), *SCALE, *held_out)
        self.assertIn("warning: val_loss is NaN", result.stderr)

    def test_with_no_gpu_driver_the_cpu_trains(self):
        missing = self.without_drivers()
        command = ("train", "cnn-small", *self.images(128), *SCALE, "--steps", 20)
        report = self.run_json(*command, environment=missing)
        self.assertEqual(report["devices"], ["cpu"])
        self.assertIn("no hardware GPU", report["reason"])
        self.assert_refused("not available", *command, "--device", "gpu", environment=missing)
