"""Keras loads what Berth trained and saved, and goes on as if it had done that training itself."""

import json
import warnings

import keras
import numpy as np
from case import Case, build, classes, draw_case, numbers
from cases import CASES
from generate import FIXTURES
from keras import layers as kl
from support import BACKENDS, PROGRAMS, LiveTest

TOLERANCES = {"prediction": 1e-4, "optimizer variable": 1e-3, "score": 1e-3, "change": 1e-3}
FURTHER_STEPS = 4  # Enough to end any case's cycle of accumulated gradients.


def described(model):
    """The model's classes, options and wiring, without the ids of Python's objects. A constant
    tensor is saved as an array."""
    return json.loads(
        model.to_json().replace('"__tensor__"', '"__numpy__"'),
        object_hook=lambda entries: {k: v for k, v in entries.items() if k != "shared_object_id"},
    )["config"]


def go_on(case, model):
    """Trains further, and returns the scores and the change in each weight."""
    before = model.get_weights()
    model.reset_metrics()
    for _ in range(FURTHER_STEPS):
        scores = model.train_on_batch(**case.arguments(), return_dict=True)
    return scores, [new - old for new, old in zip(model.get_weights(), before, strict=True)]


def restart_states(case):
    """Berth predicts once from states of zeros: before it trains, and after it has saved."""
    layers = [layer for layer in case.model._flatten_layers() if getattr(layer, "stateful", False)]
    for layer in layers:
        layer.reset_state()
    if layers:
        case.predict(case.model)


def twin_of_built():
    """What built.c builds, in Keras's words."""
    image, ids = keras.Input((6, 5, 2), name="image"), keras.Input((3,), name="ids")
    block = keras.Sequential(
        [
            keras.Input((6, 5, 2)),
            kl.Conv2D(4, 3, 2, "same", use_bias=False, kernel_initializer="he_normal"),
            kl.BatchNormalization(momentum=0.9),
            kl.Activation("silu"),
            kl.GlobalAveragePooling2D(),
        ],
        name="block",
    )
    words = kl.GlobalMaxPooling1D()(kl.Embedding(24, 4)(ids))
    shared = kl.Dense(4, "tanh", kernel_regularizer=keras.regularizers.L1L2(0.01, 0.02))
    joined = kl.Concatenate()([shared(block(image)), shared(words)])
    outputs = [kl.Dense(3, "softmax", name="kind")(joined), kl.Dense(2, name="amount")(joined)]
    model = keras.Model([image, ids], outputs, name="built")
    model.compile(
        keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(0.02, 20), 0.1),
        [keras.losses.SparseCategoricalCrossentropy(), keras.losses.Huber(0.5)],
        loss_weights=[1.0, 0.3],
        metrics=[["accuracy"], [keras.metrics.RootMeanSquaredError()]],
    )
    # No id repeats, since TensorFlow would square the gradient of each repeat on its own.
    inputs = [numbers((8, 6, 5, 2)), np.random.permutation(24).reshape(8, 3).astype("int32")]
    return Case(model, inputs, [classes((8, 3)), numbers((8, 2))], batch_size=4)


def keras2_hard_sigmoid(x):
    """Berth has an activation of this name."""
    return keras.ops.clip(0.2 * x + 0.5, 0, 1)


def with_hard_sigmoids():
    layers = [kl.Dense(3, keras2_hard_sigmoid), kl.Activation(keras2_hard_sigmoid)]
    return draw_case(keras.Sequential([keras.Input((2, 4)), *layers]), spread=2.0)


class RoundTripTest(LiveTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.worst = dict.fromkeys(TOLERANCES, 0.0)

    def tearDown(self):
        for what, error in self.worst.items():
            print(f"== back in Keras: the worst {what} is off by {error:.2g}", flush=True)

    def assert_close(self, what, subject, actual, expected):
        self.assertEqual(np.shape(actual), np.shape(expected), subject)
        difference = np.linalg.norm(np.subtract(actual, expected))
        error = difference and difference / np.linalg.norm(expected)
        self.assertLessEqual(error, TOLERANCES[what], f"the {what} of {subject}")
        self.worst[what] = max(self.worst[what], error)

    def load(self, name):
        """Keras only warns when it skips variables that do not fit."""
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            warnings.filterwarnings("ignore", ".*will therefore destroy the mask information")
            warnings.filterwarnings("ignore", ".*`rms_scaling=True`, which is deprecated")
            return keras.saving.load_model(self.folder / f"{name}.keras")

    def check_saved(self, case, name):
        """Gives `case.model`, in Keras, the training that the saved model had in Berth."""
        unbroken, loaded = case.model, self.load(name)
        # Tracing takes longer than these few steps, but some cases need XLA.
        loaded.jit_compile = unbroken.jit_compile
        loaded.run_eagerly = unbroken.run_eagerly = not unbroken.jit_compile
        restart_states(case)
        case.fit()
        restart_states(case)
        self.assertEqual(described(loaded), described(unbroken))
        for i, output in enumerate(case.predict(loaded)):
            berths = np.load(self.folder / f"{name}.{i}.npy")
            self.assert_close("prediction", f"output {i}", berths, output)
        self.assertEqual(int(loaded.optimizer.iterations), int(unbroken.optimizer.iterations))
        scores, changes = go_on(case, loaded)
        expected_scores, expected_changes = go_on(case, unbroken)
        self.assertEqual(scores.keys(), expected_scores.keys())
        if case.changes == "none":
            return
        for key, expected in expected_scores.items():
            self.assert_close("score", key, scores[key], expected)
        for weight, *pair in zip(unbroken.weights, changes, expected_changes, strict=True):
            self.assert_close("change", weight.path, *pair)
        variables = zip(loaded.optimizer.variables, unbroken.optimizer.variables, strict=True)
        for actual, expected in variables:
            self.assert_close("optimizer variable", expected.path, actual.numpy(), expected.numpy())

    def test_every_fixture(self):
        self.assertEqual({path.stem for path in FIXTURES.iterdir()}, set(CASES))
        self.run_program("compare", "cpu", FIXTURES, self.folder)
        for name, make in CASES.items():
            with self.subTest(name):
                self.check_saved(build(make, name), name)

    def test_the_hard_sigmoid_of_keras_2(self):
        case = build(with_hard_sigmoids, "hard")
        given = self.folder / "given"
        given.mkdir()
        case.write(given, "hard")
        self.run_program("compare", "cpu", given, self.folder)
        actual = case.predict(self.load("hard"))
        self.assert_close("prediction", "the output", actual, case.predict(case.model))
        self.load("hard").save(given / "again.keras")
        (given / "again.keras").replace(given / "hard.keras")
        self.run_program(PROGRAMS.parents[1] / "bin" / "berth", "summary", given / "hard.keras")

    def test_a_model_built_in_c(self):
        for backend in BACKENDS:
            with self.subTest(backend):
                case = build(twin_of_built, "built")
                case.write_record(self.folder / "built.json")
                self.run_program("built", backend, self.folder)
                case.model.set_weights(self.load("untrained").get_weights())
                self.check_saved(case, "trained")
