"""What keras_berth adds to Keras: its errors, its reports, and how it behaves in a process."""

import contextlib
import gc
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import keras_berth

# isort: split
import keras
import numpy as np
import pandas as pd
from keras import layers, ops

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(256, 4)).astype("float32"), RANDOM.normal(size=(256, 1))


def regressor(*parts, **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((4,)), *parts, layers.Dense(1, name="head")], name="net")
    model.compile("adam", "mse", **options)
    return model


def error_of(script, **variables):
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return result.stderr.splitlines()[-1]


class OnTheCpu(unittest.TestCase):
    def setUp(self):
        keras_berth.set_device("cpu")
        keras_berth.reset_ledger()


class ErrorTest(OnTheCpu):
    def test_importing_it_after_keras_says_what_to_move(self):
        script = "import sys; sys.modules['keras'] = sys; import keras_berth"
        self.assertIn("Move `import keras_berth` above", error_of(script, KERAS_BACKEND="jax"))

    def test_a_missing_device_is_an_exception(self):
        with self.assertRaisesRegex(keras_berth.DeviceError, "vulkan:9"):
            keras_berth.set_device("vulkan:9")
        script = "import keras_berth, keras; print(keras.ops.ones(3) * 2)"
        self.assertRegex(error_of(script, BERTH_DEVICE="vulkan:9"), "DeviceError: BERTH_DEVICE")

    def test_what_cannot_be_traced_is_named_with_the_users_line(self):
        cases = {
            "keras.ops.unique": lambda x: x * ops.sum(ops.unique(x)),
            "Python's `if`": lambda x: x if ops.mean(x) > 0 else -x,
            "Converting to NumPy": lambda x: ops.array(np.sin(x)),
        }
        for name, function in cases.items():
            part = layers.Lambda(function, output_shape=(4,))
            line = f"{Path(__file__).name}:{function.__code__.co_firstlineno}"
            with self.assertRaisesRegex(keras_berth.TracingError, f"(?s){name}.*{line}"):
                regressor(part).predict(X, verbose=0)
            self.assertEqual(
                regressor(part, run_eagerly=True).predict(X, verbose=0).shape, (256, 1)
            )

    def test_a_layer_that_keras_cannot_compile_runs_op_by_op_with_a_warning(self):
        class Median(layers.Layer):
            def call(self, x):
                return x - np.median(x)

            def compute_output_shape(self, shape):
                return shape

        part = Median(name="median")
        part.supports_jit = False
        with self.assertWarnsRegex(UserWarning, "median cannot be traced"):
            losses = regressor(part).fit(X, Y, epochs=9, verbose=0).history["loss"]
        self.assertLess(losses[-1], losses[0])

    def test_a_whole_number_that_needs_64_bits_is_refused(self):
        with self.assertRaisesRegex(OverflowError, "32 bits"):
            ops.array(np.array([1 << 40]))


class TrainingTest(OnTheCpu):
    def test_every_kind_of_data_trains_alike(self):
        def batches():
            while True:
                yield from zip(np.split(X, 64), np.split(Y, 64), strict=True)

        each_step = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: None)
        ways = [
            {"x": X, "y": Y, "batch_size": 4},
            {"x": X, "y": Y, "batch_size": 4, "callbacks": [each_step]},
            {"x": X, "y": Y, "batch_size": 4, "steps_per_epoch": 64},
            {"x": pd.DataFrame(X), "y": pd.Series(Y[:, 0]), "batch_size": 4},
            {"x": batches(), "steps_per_epoch": 64},
        ]
        weights = []
        for way in ways:
            model = regressor(layers.Dense(3, "tanh"), layers.Dropout(0.2))
            model.fit(**way, epochs=2, shuffle=False, verbose=0)
            weights.append(model.get_weights()[0])
        np.testing.assert_allclose(weights, [weights[0]] * len(ways), atol=1e-5)

    def test_arrays_are_uploaded_once(self):
        regressor().fit(X, Y, batch_size=4, epochs=3, verbose=0)
        sent = [row for row in keras_berth.ledger().transfers if row["bytes"] >= X.nbytes]
        self.assertEqual([(row["count"], row["bytes"]) for row in sent], [(1, X.nbytes)])

    def test_layers_reach_the_coarse_ops(self):
        x = inputs = keras.Input((8, 8, 3))
        x = layers.MaxPooling2D()(layers.BatchNormalization()(layers.Conv2D(4, 3)(x)))
        x = layers.LayerNormalization()(layers.Reshape((9, 4))(x))
        x = layers.LSTM(4, return_sequences=True)(layers.MultiHeadAttention(2, 2)(x, x))
        model = keras.Model(inputs, layers.GRU(1)(x))
        model.compile("sgd", "mse")
        model.train_on_batch(RANDOM.normal(size=(2, 8, 8, 3)), Y[:2])
        found = {row["op"].split("+")[0] for row in keras_berth.ledger().ops}
        coarse = {"conv2d", "batch_norm", "max_pool", "layer_norm", "attention", "lstm", "gru"}
        self.assertEqual(coarse - found, set())

    def test_a_layer_that_is_frozen_between_fits_stays_as_it_is(self):
        model = regressor(first := layers.Dense(3))
        model.fit(X, Y, verbose=0)
        first.trainable, before = False, model.get_weights()
        model.fit(X, Y, verbose=0)
        np.testing.assert_array_equal(model.get_weights()[0], before[0])
        self.assertFalse(np.array_equal(model.get_weights()[2], before[2]))

    def test_a_stateful_layer_carries_its_state_from_batch_to_batch(self):
        recurrent = layers.GRU(3, stateful=True)
        model = keras.Sequential([keras.Input((4, 1), batch_size=1), recurrent])
        whole = keras.Sequential([keras.Input((32, 1)), layers.GRU(3)])
        whole.set_weights(model.get_weights())
        model.compile(keras.optimizers.SGD(0.0), "mse")
        model.fit(X[:4, :, None], X[:4, :3], batch_size=1, shuffle=False, verbose=0)
        last = model.predict(X[4:8, :, None], batch_size=1, verbose=0)[-1:]
        np.testing.assert_allclose(last, whole(X[:8].reshape(1, 32, 1)), atol=1e-6)

    def test_a_saved_model_goes_on_as_it_would_have(self):
        model = regressor(layers.Dense(3), layers.BatchNormalization())
        model.fit(X, Y, verbose=0)
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder) / "model.keras")
            loaded = keras.saving.load_model(Path(folder) / "model.keras")
        losses = [each.fit(X, Y, shuffle=False, verbose=0).history for each in (model, loaded)]
        self.assertEqual(*losses)

    def test_a_tensor_keeps_the_value_that_its_variable_had(self):
        model = regressor()
        kernel = model.weights[0]
        before, doubled = kernel.numpy(), kernel * 2
        model.fit(X, Y, verbose=0)
        np.testing.assert_array_equal(doubled, before * 2)


class ProcessTest(OnTheCpu):
    def test_ctrl_c_from_another_thread_ends_a_fit_and_leaves_the_model_usable(self):
        """That thread also needs the GIL while steps run."""
        # A process that was started in the background ignores the signal.
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, usual)
        for data in ((X, Y), (((X, Y) for _ in iter(int, 1)),)):
            model = regressor(layers.Dense(64))
            timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
            start = keras.callbacks.LambdaCallback(on_train_begin=lambda _, t=timer: t.start())
            with self.assertRaises(KeyboardInterrupt):
                model.fit(*data, epochs=10**5, shuffle=False, verbose=0, callbacks=[start])
            self.assertLess(model.fit(X, Y, verbose=0).history["loss"][0], 2)

    def test_a_dropped_model_leaves_nothing_behind(self):
        def count_objects():
            for _ in range(5):
                regressor(layers.Dense(3)).fit(X, Y, batch_size=4, verbose=0)
            gc.collect()
            names = [type(each).__name__ for each in gc.get_objects()]
            return {name: names.count(name) for name in ("Storage", "Program", "Node")}

        self.assertEqual(count_objects(), count_objects())


class ReportTest(OnTheCpu):
    def printed_by_fit(self, model, verbose):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            model.fit(X, Y, batch_size=100, verbose=verbose)
        return [line for line in output.getvalue().splitlines() if line.startswith("Berth")]

    def test_the_first_fit_says_where_it_runs_unless_it_is_quiet(self):
        self.assertEqual(self.printed_by_fit(regressor(), 0), [])
        keras_berth.set_device("auto")
        model = regressor()
        self.assertRegex(
            "\n".join(self.printed_by_fit(model, 2)), "^Berth: train runs on cpu.*auto.*$"
        )
        self.assertEqual(self.printed_by_fit(model, 2), [])

    def test_the_ledger_goes_by_keras_names_which_stay_text(self):
        regressor(layers.Dense(3, name="<b>")).fit(X, Y, verbose=0)
        ledger = keras_berth.ledger()
        self.assertLessEqual(
            {"net/<b>", "net/head", "metrics"}, {row["layer"] for row in ledger.layers}
        )
        self.assertIn("net/<b>", repr(ledger))
        self.assertNotIn("<b>", ledger._repr_html_())

    def test_several_devices_share_the_training_and_the_first_predicts(self):
        keras_berth.set_device("cpu@1+reference@3")
        model = regressor(layers.Dense(64))
        model.fit(X, Y, batch_size=4, verbose=0)
        model.predict(X, verbose=0)
        for program, devices in (("train", {"cpu", "reference"}), ("predict", {"cpu"})):
            self.assertEqual({row["device"] for row in keras_berth.ledger(program).ops}, devices)

    def test_explain_takes_the_latest_fit_and_changes_nothing(self):
        model = regressor(layers.Dense(3, name="hidden"))
        self.assertIn("prediction", keras_berth.explain(model, measure=False).text)
        model.fit(X, Y, batch_size=100, verbose=0)
        before = model.get_weights()
        found = keras_berth.explain(model)
        np.testing.assert_equal(model.get_weights(), before)
        self.assertIn("batch 100", found.verdict)
        self.assertEqual(found.chosen, "cpu")
        self.assertIn("net/hidden", {row["layer"] for row in found.ops})
        self.assertGreater(found.routes[0]["step_ms"], 0)

    def test_devices_lists_every_backend(self):
        backends = {row["id"].split(":")[0] for row in keras_berth.devices()}
        self.assertLessEqual({"cpu", "vulkan", "opencl"}, backends)
