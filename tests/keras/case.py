"""A case: a model with its data, and the files that tell the C runner what Keras makes of them.

NAME.keras is the model. NAME.json holds the data, the arguments of fit, and Keras's results.
"""

import dataclasses
import json
import zlib

import keras
import numpy as np
import tensorflow as tf

# It warns of every new model as if one function were being traced again and again.
tf.get_logger().setLevel("ERROR")

# Float32 rounds a weight by 6e-8 of itself in each step, which is 6e-5 of a change this small.
LEAST_CHANGE = 1e-3

# For a model with several outputs and a short last batch. Keras weighs each output's loss by the
# size of its batch, as Berth does, but loses that size when TensorFlow traces the step.
UNEVEN_BATCHES = {"run_eagerly": True}


def numbers(shape):
    return np.random.normal(size=shape).round(1).astype("float32")


def bits(shape):
    return np.random.randint(2, size=shape).astype("uint8")


def classes(shape):
    return np.random.randint(shape[-1], size=shape[:-1]).astype("int32")


def one_hot(shape):
    return np.eye(shape[-1], dtype="float32")[classes(shape)]


def shares(shape):
    return np.random.uniform(0.1, 0.9, shape).round(2).astype("float32")


def draw_weight(weight):
    """A value that hides no mistake, as the default zeros and ones would."""
    shape = weight.shape
    if weight.name == "count":
        return np.array(100)
    if weight.name in ("gamma", "moving_variance", "variance"):
        return np.random.uniform(0.5, 1.5, shape)
    if weight.name.endswith("kernel"):
        return np.random.normal(0, np.prod(shape[:-1]) ** -0.5, shape)
    return np.random.normal(0, 0.4, shape)


def draw_weights(model):
    model.set_weights([draw_weight(weight) for weight in model.weights])
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()


@dataclasses.dataclass
class Case:
    model: keras.Model
    inputs: list
    targets: list = dataclasses.field(default_factory=list)  # With none, the case only predicts.
    sample_weights: list = dataclasses.field(default_factory=list)
    epochs: int = 2
    batch_size: int = 2
    validation_split: float = 0.0
    validation: dict | None = None  # Its own "inputs" and "targets".
    class_weights: list | None = None
    callbacks: dict = dataclasses.field(default_factory=dict)  # Options, by class name.
    # How training is compared: "each" weight's change, the "whole" model's, or "none" if random.
    changes: str = "each"

    def arguments(self):
        """The data, as fit and train_on_batch take it."""
        return {
            "x": unwrap(self.inputs),
            "y": self.align(self.targets),
            "sample_weight": unwrap(self.sample_weights) if self.sample_weights else None,
            "class_weight": self.class_weights and dict(enumerate(self.class_weights)),
        }

    def align(self, targets):
        """Keras wants a placeholder for an output that has no loss."""
        losses = self.model.loss
        if isinstance(losses, list) and None in losses:
            remaining = iter(targets)
            return [loss and next(remaining) for loss in losses]
        return unwrap(targets)

    def predict(self, model):
        return keras.tree.flatten(model.predict_on_batch(unwrap(self.inputs)))

    def fit(self):
        held_out = self.validation
        return self.model.fit(
            **self.arguments(),
            epochs=self.epochs,
            batch_size=self.batch_size,
            validation_split=self.validation_split,
            validation_data=held_out and (unwrap(held_out["inputs"]), unwrap(held_out["targets"])),
            callbacks=[getattr(keras.callbacks, k)(**v) for k, v in self.callbacks.items()],
            shuffle=False,
            verbose=0,
        ).history

    def train(self):
        """Fits the model, and returns its scores and the change in each weight."""
        before = self.model.get_weights()
        history = self.fit()
        history.pop("learning_rate", None)  # ReduceLROnPlateau notes it there, but it is no score.
        # Berth reports a score that is a vector by its mean, as Keras's progress bar does.
        history = {key: [float(np.mean(x)) for x in series] for key, series in history.items()}
        changes = []
        for weight, old in zip(self.model.weights, before, strict=True):
            change = (weight.numpy() - old).astype("float32")
            if self.changes == "each" and (weight.trainable or change.any()):
                clear = np.linalg.norm(change) > LEAST_CHANGE * np.linalg.norm(old)
                assert clear, f"the change in {weight.path} is too near its rounding"
            changes.append({"name": weight.path, **encode(change)})
        return {"history": history, "weights": changes}

    def write_record(self, path, **results):
        record = {key: value for key, value in vars(self).items() if key != "model" and value}
        lines = (
            f'"{key}":{json.dumps(value, default=encode, separators=(",", ":"), allow_nan=False)}'
            for key, value in (record | results).items()
        )
        path.write_text("{" + ",\n".join(lines) + "}\n")

    def write(self, folder, name):
        """Writes the two files, and leaves the model trained."""
        self.model.save(folder / f"{name}.keras")
        predictions = self.predict(self.model)
        training = self.train() if self.targets and self.changes != "none" else {}
        self.write_record(folder / f"{name}.json", predictions=predictions, **training)


def unwrap(items):
    return items[0] if len(items) == 1 else list(items)


def encode(array):
    values = array.ravel().tolist()
    if array.dtype == "float32":
        values = [float(f"{value:.7g}") for value in values]
    return {"dtype": array.dtype.name, "shape": array.shape, "values": values}


def draw_case(model, targets=None, *, samples=4, spread=1.0, inputs=None, fit=None, **compiling):
    """A case with random weights and data. `targets` has the function that draws each of them,
    `fit` has further fields of the case, and the rest goes to compile."""
    draw_weights(model)
    count = len(model.outputs)
    defaults = {"optimizer": keras.optimizers.SGD(0.1 / spread**2), "loss": unwrap(["mse"] * count)}
    model.compile(**defaults | compiling)
    inputs = inputs or [
        np.random.normal(0, spread, (samples, *value.shape[1:])).round(2).astype("float32")
        for value in model.inputs
    ]
    targets = [
        draw((samples, *value.shape[1:]))
        for draw, value in zip(targets or [numbers] * count, model.outputs, strict=True)
        if draw is not None
    ]
    return Case(model, inputs, targets, **fit or {})


def build(make, name):
    """Calls `make` so that its layers' names and its random numbers depend only on `name`."""
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(zlib.crc32(name.encode()))
    return make()
