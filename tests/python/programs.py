"""Programs as users write them, which must give on Berth what they give on JAX.

programs.py OUT.npz [NAME...]    runs them on the backend that KERAS_BACKEND names
"""

import os
import sys

import numpy as np

if os.environ["KERAS_BACKEND"] == "berth":
    import keras_berth  # noqa: F401

import keras
from keras import layers, ops

PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def wholes(limit, *shape):
    return np.random.default_rng([limit, *shape]).integers(limit, size=shape)


def seeded(model):
    """The backends draw different first weights."""
    for i, weight in enumerate(model.trainable_weights):
        spread = max(np.prod(weight.shape[:-1]), 9) ** -0.5
        weight.assign(floats(*weight.shape, seed=i) * spread + (weight.name == "gamma"))
    return model


def stack(shape, *parts, dtype="float32"):
    return seeded(keras.Sequential([keras.Input(shape, dtype=dtype), *parts]))


def outcome(model, history, x):
    return [history.history, model.get_weights(), model.predict(x, verbose=0)]


def trained(model, x, y, epochs=2, batch_size=8, **options):
    history = model.fit(x, y, batch_size, epochs, verbose=0, shuffle=False, **options)
    return outcome(model, history, x)


def sgd():
    return keras.optimizers.SGD(0.05, momentum=0.9)


def adam(**options):
    """With the usual epsilon, a gradient that is only rounding moves its weight a whole step."""
    return keras.optimizers.Adam(0.01, epsilon=1e-3, **options)


@program
def radial_basis_layer():
    class RadialBasis(layers.Layer):
        def build(self, shape):
            self.centres = self.add_weight((12, shape[-1]))
            self.width = self.add_weight(())

        def call(self, x):
            distances = ops.sum(ops.square(x[:, None] - self.centres), axis=-1)
            return ops.exp(-distances * ops.softplus(self.width) / 4)

    model = stack((5,), RadialBasis(), layers.Dense(1))
    model.compile(adam(), "huber", metrics=["mae", keras.metrics.R2Score()])
    return trained(model, floats(29, 5), floats(29, 1), validation_split=0.2)


@program
def shuffled_epochs_with_class_weights():
    model = stack((6,), layers.Dense(9, "gelu"), layers.Dense(3, "softmax"))
    model.compile(adam(), "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])
    x = floats(150, 6)
    keras.utils.set_random_seed(3)
    history = model.fit(x, wholes(3, 150), 4, 2, 0, class_weight={0: 2.0, 1: 0.5, 2: 1.0})
    return outcome(model, history, x)


@program
def squeeze_and_excite_residual_network():
    x = inputs = keras.Input((9, 9, 3))
    x = layers.Conv2D(8, 3, 2, "same", use_bias=False)(x)
    x = layers.ReLU()(layers.BatchNormalization(momentum=0.5)(x))
    y = layers.SeparableConv2D(8, 3, padding="same", activation="silu")(x)
    gate = layers.Dense(8, "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    x = layers.AveragePooling2D(2, padding="same")(x + y * gate)
    model = seeded(keras.Model(inputs, layers.Dense(4)(layers.Flatten()(x))))
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1)
    model.compile(sgd(), loss, metrics=[keras.metrics.TopKCategoricalAccuracy(2)])
    return trained(model, floats(20, 9, 9, 3), np.eye(4)[wholes(4, 20)])


@program
def u_net_with_a_dice_loss():
    def dice(truth, guess):
        overlap = ops.sum(truth * guess, axis=(1, 2, 3))
        return 1 - (2 * overlap + 1) / (ops.sum(truth + guess, axis=(1, 2, 3)) + 1)

    inputs = keras.Input((8, 8, 1), dtype="uint8")
    skip = layers.Conv2D(4, 3, padding="same", activation="elu")(layers.Rescaling(1 / 255)(inputs))
    low = layers.Conv2D(6, 3, padding="same", dilation_rate=2)(layers.MaxPooling2D()(skip))
    ups = [
        layers.Conv2DTranspose(4, 3, 2, "same")(low),
        layers.UpSampling2D(2, None, "bilinear")(low),
    ]
    outputs = layers.Conv2D(1, 1, activation="sigmoid")(layers.concatenate([skip, *ups]))
    model = seeded(keras.Model(inputs, outputs))
    model.compile(sgd(), dice, metrics=[keras.metrics.BinaryIoU()])
    images = wholes(256, 16, 8, 8, 1).astype("uint8")
    return trained(model, images, (images > 100).astype("float32"))


@program
def causal_language_model():
    class Block(layers.Layer):
        def __init__(self):
            super().__init__()
            self.attention = layers.MultiHeadAttention(2, 4)
            self.norms = [layers.LayerNormalization(), layers.RMSNormalization()]
            self.mlp = keras.Sequential([layers.Dense(12, "gelu"), layers.Dense(8)])

        def call(self, x):
            angles = ops.arange(ops.shape(x)[1], dtype="float32")[:, None] / 10.0 ** ops.arange(8)
            x = x + ops.sin(angles)
            x = self.norms[0](x + self.attention(x, x, use_causal_mask=True))
            return self.norms[1](x + self.mlp(x))

    model = stack((6,), layers.Embedding(11, 8), Block(), layers.Dense(11), dtype="int32")
    rate = keras.optimizers.schedules.CosineDecay(0.0, 9, warmup_target=0.02, warmup_steps=2)
    optimizer = keras.optimizers.AdamW(rate, 0.1, epsilon=1e-3, global_clipnorm=0.5)
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    tokens = wholes(11, 24, 7)
    return trained(model, tokens[:, :-1], tokens[:, 1:])


@program
def masked_bidirectional_tagger():
    model = stack(
        (7,),
        layers.Embedding(5, 4, mask_zero=True),
        layers.Bidirectional(layers.LSTM(5, return_sequences=True)),
        layers.GRU(4, return_sequences=True),
        layers.Dense(3, "softmax"),
        dtype="int32",
    )
    model.compile(adam(), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return trained(model, wholes(5, 16, 7), wholes(3, 16, 7))


@program
def custom_cell():
    class LeakyCell(layers.Layer):
        state_size = 4

        def build(self, shape):
            self.kernel = self.add_weight((shape[-1] + 4, 4))
            self.leak = self.add_weight((4,))

        def call(self, x, states):
            moved = ops.tanh(ops.concatenate([x, states[0]], -1) @ self.kernel)
            state = states[0] + ops.sigmoid(self.leak) * (moved - states[0])
            return state, [state]

    model = stack((5, 3), layers.RNN(LeakyCell()), layers.Dense(2))
    model.compile(keras.optimizers.RMSprop(0.01, epsilon=1e-4), "mse")
    return trained(model, floats(16, 5, 3), floats(16, 2))


@program
def stateful_forecaster():
    """It is only called step by step, since JAX's fit and predict do not carry a layer's state."""
    model = stack((4, 1), layers.LSTM(6), layers.Dense(1))
    model.compile(sgd(), "mae")
    results = trained(model, floats(12, 4, 1), floats(12, 1))
    parts = [keras.Input((1, 1), batch_size=2), layers.LSTM(6, stateful=True), layers.Dense(1)]
    forecaster = keras.Sequential(parts)
    forecaster.set_weights(model.get_weights())
    return [results, [forecaster(x) for x in floats(3, 2, 1, 1)]]


@program
def sequences_of_varying_length():
    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return 4

        def __getitem__(self, i):
            return floats(3 + i % 2, 5 + 2 * i, 2), floats(3 + i % 2, 1, seed=i) > 0

    convolution = layers.Conv1D(5, 3, padding="causal", activation="relu")
    model = stack((None, 2), convolution, layers.GlobalMaxPooling1D(), layers.Dense(1, "sigmoid"))
    model.compile(adam(), "binary_crossentropy", metrics=[keras.metrics.AUC(num_thresholds=9)])
    history = model.fit(Batches(), epochs=2, shuffle=False, verbose=0, validation_data=Batches())
    return outcome(model, history, floats(2, 20, 2))


@program
def images_of_varying_size_from_a_generator():
    def batches():
        for i in range(100):
            images = floats(2, 5 + i % 3, 8 - i % 2, 2, seed=i)
            yield images, images[..., :1] ** 2

    parts = [layers.Conv2D(4, 3, padding="same"), layers.GroupNormalization(2), layers.Dense(1)]
    model = stack((None, None, 2), *parts)
    model.compile(sgd(), "log_cosh", steps_per_execution=2)
    history = model.fit(batches(), steps_per_epoch=4, epochs=2, shuffle=False, verbose=0)
    return outcome(model, history, floats(1, 4, 4, 2))


@program
def named_inputs_and_outputs():
    inputs = {
        "age": keras.Input((2,), name="age"),
        "town": keras.Input((), dtype="int32", name="town"),
    }
    x = layers.concatenate([inputs["age"], layers.Embedding(6, 3)(inputs["town"])])
    x = layers.Dense(7, "tanh", kernel_regularizer="l2", activity_regularizer="l1")(x)
    outputs = {"pay": layers.Dense(1, name="pay")(x), "job": layers.Dense(3, name="job")(x)}
    model = seeded(keras.Model(inputs, outputs))
    model.compile(
        keras.optimizers.Nadam(0.01, epsilon=1e-3),
        {"pay": "mse", "job": keras.losses.SparseCategoricalCrossentropy(from_logits=True)},
        loss_weights={"pay": 0.3, "job": 1.0},
        metrics={"pay": ["mae"], "job": ["accuracy"]},
    )
    x = {"age": floats(21, 2), "town": wholes(6, 21)}
    y = {"pay": floats(21, 1), "job": wholes(3, 21)}
    return trained(model, x, y, sample_weight=np.abs(floats(21)))


@program
def contrastive_loss_over_the_batch():
    class Contrastive(keras.losses.Loss):
        def call(self, labels, features):
            unit = ops.normalize(features)
            scores = unit @ ops.transpose(unit) / 0.5 - 1e4 * ops.eye(ops.shape(unit)[0])
            same = ops.cast(labels[:, None] == labels[None], "float32")
            same = same - ops.diag(ops.diagonal(same))
            return -ops.divide_no_nan(ops.sum(same * ops.log_softmax(scores), 1), ops.sum(same, 1))

    model = stack((6,), layers.Dense(8, "mish"), layers.Dense(4))
    model.compile(sgd(), Contrastive())
    return trained(model, floats(24, 6), wholes(3, 24))


@program
def mixture_density_network():
    def likelihood(y, parameters):
        shares, means, spreads = ops.split(parameters, 3, axis=-1)
        terms = ops.log_softmax(shares) - ((y - means) / ops.exp(spreads)) ** 2 / 2 - spreads
        return -ops.logsumexp(terms, axis=-1)

    model = stack((2,), layers.Dense(8, "selu"), layers.Dense(9))
    model.compile(adam(amsgrad=True, clipvalue=0.3, use_ema=True), likelihood)
    return trained(model, floats(24, 2), floats(24, 1))


@program
def custom_metric_and_callbacks():
    class WorstError(keras.metrics.Metric):
        def __init__(self):
            super().__init__(name="worst")
            self.worst = self.add_variable((), "zeros")
            self.counts = self.add_variable((4,), "zeros", dtype="int32")

        def update_state(self, y, guess, sample_weight=None):
            errors = ops.abs(y - guess)[:, 0]
            self.worst.assign(ops.maximum(self.worst, ops.max(errors)))
            bins = ops.minimum(ops.cast(errors * 2, "int32"), 3)
            self.counts.assign_add(ops.sum(ops.one_hot(bins, 4, dtype="int32"), 0))

        def result(self):
            return {"worst": self.worst.value, "near": self.counts[0]}

    model = stack((3,), layers.Dense(1, kernel_constraint=keras.constraints.MaxNorm(0.4)))
    model.compile(sgd(), "mse", metrics=[WorstError()])
    losses = []
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.5),
        keras.callbacks.LambdaCallback(on_batch_end=lambda _, logs: losses.append(logs["loss"])),
        keras.callbacks.EarlyStopping("loss", min_delta=9, patience=2, restore_best_weights=True),
    ]
    return [trained(model, floats(90, 3), floats(90, 1), 9, callbacks=callbacks), losses]


@program
def custom_optimizer_that_accumulates():
    class Belief(keras.optimizers.Optimizer):
        def build(self, variables):
            super().build(variables)
            self.means, self.doubts = self.add_optimizer_variables(variables, ["mean", "doubt"])

        def update_step(self, gradient, variable, learning_rate):
            i = self._get_variable_index(variable)
            self.assign_add(self.means[i], 0.1 * (gradient - self.means[i]))
            self.assign(
                self.doubts[i], 0.9 * self.doubts[i] + 0.1 * (gradient - self.means[i]) ** 2
            )
            trust = ops.minimum(ops.norm(variable) + 0.1, 1)
            self.assign_sub(
                variable, learning_rate * trust * self.means[i] / (self.doubts[i] + 0.01)
            )

    model = stack((4,), layers.Dense(5), layers.PReLU(), layers.Dense(1))
    model.compile(Belief(0.01, gradient_accumulation_steps=2, clipnorm=1.0), "mse")
    return trained(model, floats(24, 4), floats(24, 1))


@program
def vector_quantized_autoencoder():
    class Quantizer(layers.Layer):
        def build(self, shape):
            self.codes = self.add_weight((6, shape[-1]))

        def call(self, x):
            distances = ops.sum((x[:, None] - self.codes) ** 2, -1)
            nearest = ops.take(self.codes, ops.argmin(distances, -1), axis=0)
            self.add_loss(ops.mean((ops.stop_gradient(x) - nearest) ** 2))
            return x + ops.stop_gradient(nearest - x)

    model = stack((5,), layers.Dense(3), Quantizer(), layers.Dense(5))
    model.compile(sgd(), "mse")
    return trained(model, floats(24, 5), floats(24, 5))


@program
def gradient_reversal_and_a_running_state():
    @ops.custom_gradient
    def reverse(x):
        def backward(*arguments, upstream=None):
            return -0.5 * (arguments[0] if upstream is None else upstream)

        return x, backward

    class Centred(layers.Layer):
        def build(self, shape):
            self.centre = self.add_weight(shape[-1:], "zeros", trainable=False)

        def call(self, x, training=False):
            if training:
                self.centre.assign(0.5 * self.centre + 0.5 * ops.stop_gradient(ops.mean(x, 0)))
            return reverse(x - self.centre)

    model = stack((4,), layers.Dense(5, "tanh"), Centred(), layers.Dense(1))
    model.compile(sgd(), "mse")
    return trained(model, floats(24, 4), floats(24, 1))


@program
def mixture_of_experts_subclass():
    class Mixture(keras.Model):
        def __init__(self):
            super().__init__()
            self.router = layers.Dense(4)
            self.experts = layers.EinsumDense("bi,ieo->beo", (4, 2), bias_axes="eo")

        def call(self, x):
            scores, chosen = ops.top_k(self.router(x), 2)
            answers = ops.take_along_axis(self.experts(x), chosen[..., None], axis=1)
            return ops.einsum("be,beo->bo", ops.softmax(scores), answers)

    model = Mixture()
    model(floats(1, 5))
    seeded(model).compile(keras.optimizers.Adagrad(0.1), "mse")
    return trained(model, floats(24, 5), floats(24, 2))


@program
def graph_network_with_control_flow():
    senders, receivers = wholes(6, 2, 14)

    class Messages(layers.Layer):
        def build(self, shape):
            self.kernel = self.add_weight((shape[-1], shape[-1]))

        def step(self, _, nodes):
            messages = ops.take(nodes, senders, axis=0) @ self.kernel
            return ops.tanh(nodes + ops.segment_sum(messages, receivers, num_segments=6))

        def call(self, x):
            nodes = ops.fori_loop(0, 2, self.step, ops.transpose(x, (1, 0, 2)))
            pooled = ops.mean(ops.cumsum(nodes, axis=0), axis=0)
            return ops.cond(ops.mean(x) > 0, lambda: pooled, lambda: -2 * pooled)

    model = stack((6, 3), Messages(), layers.Lambda(lambda x: ops.roll(x, 1, 1) * x))
    model.compile(adam(), "mse")
    return trained(model, floats(32, 6, 3), floats(32, 3))


@program
def frozen_base_then_fine_tuning():
    base = keras.Sequential([layers.Conv3D(3, 2), layers.BatchNormalization(), layers.Flatten()])
    model = stack((3, 4, 4, 1), base, layers.Dense(1))
    x, y, results = floats(8, 3, 4, 4, 1), floats(8, 1), []
    for trainable in (False, True):
        base.trainable = trainable
        model.compile(keras.optimizers.SGD(0.01), "mse")
        results += [model.train_on_batch(x, y) for _ in range(3)]
        results += [model.test_on_batch(x, y), model.predict_on_batch(x), model(x[:2])]
    return [results, model.get_weights()]


@program
def gradients_in_a_loop_of_ones_own():
    model, optimizer = stack((3,), layers.Dense(4, "tanh"), layers.Dense(1)), adam()
    optimizer.build(model.trainable_variables)

    def loss(weights, x):
        return ops.mean((model.stateless_call(weights, [], x)[0] - x[:, :1]) ** 2)

    for i in range(3):
        weights = [variable.value for variable in model.trainable_variables]
        gradients, by_input = ops.grad(loss, (0, 1))(weights, ops.array(floats(5, 3, seed=i)))
        optimizer.apply(gradients)
    return [model.get_weights(), by_input]


@program
def gradient_penalty():
    functions = ("leaky_relu", "tanh", "gelu", "silu", "elu", "softplus", "sigmoid", ops.sin)
    convolutions = [layers.Conv2D(2, 2, 2, "same", activation=name) for name in functions[:2]]
    hidden = [layers.Dense(3, name) for name in functions[2:]]
    model = stack((5, 5, 1), *convolutions, layers.Flatten(), *hidden)

    def penalty(weights, x):
        slopes = ops.grad(lambda x: ops.sum(model.stateless_call(weights, [], x)[0]))(x)
        return ops.mean((ops.norm(ops.reshape(slopes, (4, -1)), axis=1) - 1) ** 2)

    weights = [3 * variable.value for variable in model.trainable_variables]
    return ops.grad(penalty)(weights, ops.array(floats(4, 5, 5, 1)))


if __name__ == "__main__":
    found = {}
    for name in sys.argv[2:] or PROGRAMS:
        for path, value in keras.tree.flatten_with_path(PROGRAMS[name]()):
            found[f"{name}/{'/'.join(map(str, path))}"] = np.asarray(value)
    np.savez(sys.argv[1], **found)
