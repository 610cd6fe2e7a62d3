"""Cases for what flows between layers: masks, whole numbers, constants and open sizes."""

import keras
import numpy as np
from case import UNEVEN_BATCHES, Case, bits, classes, draw_case, draw_weights, numbers, shares
from keras import layers as kl
from keras import losses, metrics, ops
from keras.optimizers import SGD, Adam

# Each batch of two has a different number of steps that count, and one sample has a gap.
COUNTED = np.array([[1, 1, 1, 0], [1, 0, 0, 0], [1, 1, 1, 1], [0, 1, 0, 1]])
OTHERS = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0], [1, 1, 0, 0]])


def ids(counted=COUNTED):
    return (np.random.randint(1, 6, counted.shape) * counted).astype("int32")


def padded(counted=COUNTED, padding=0):
    return np.where(counted[..., None], numbers((*counted.shape, 3)), padding).astype("float32")


def words():
    return [keras.Input((4,), dtype="int32"), kl.Embedding(6, 3, mask_zero=True)]


def tagger():
    """The mask passes through layers that keep it, to the loss and to each kind of metric."""
    kept = [kl.LayerNormalization(), kl.PReLU(), kl.Dropout(0), kl.Rescaling(2), kl.ELU()]
    model = keras.Sequential([*words(), *kept, kl.Dense(3), kl.Activation("softmax")])
    case = draw_case(
        model,
        [classes],
        inputs=[ids()],
        loss=losses.SparseCategoricalCrossentropy(),
        metrics=["accuracy"],
        weighted_metrics=[metrics.SparseTopKCategoricalAccuracy(2)],
    )
    case.sample_weights = [shares((4, 4))]
    return case


def reductions():
    """Keras's root mean squared error and its counts take no notice of a mask."""
    x = keras.Input((4, 3))
    masked = kl.Masking(-1.0)(x)
    kinds = ["sum_over_batch_size", "sum", "mean_with_sample_weight"]
    outputs = [kl.Dense(2, "sigmoid", name=kind)(masked) for kind in kinds]
    case = draw_case(
        keras.Model(x, outputs),
        [bits] * 3,
        inputs=[padded(padding=-1)],
        loss=[losses.BinaryCrossentropy(reduction=kind) for kind in kinds],
        metrics=[["mae"], [metrics.RootMeanSquaredError()], [metrics.Precision()]],
    )
    case.sample_weights = [shares((4, 4)) for _ in kinds]
    return case


def pooling():
    """A mask enters and leaves nested models, and a convolution drops it."""
    x = keras.Input((4,), dtype="int32")
    embedded = keras.Sequential(words())(x)
    keeps = keras.Sequential([keras.Input((4, 3)), kl.Dense(2, "tanh")])
    drops = keras.Sequential([keras.Input((4, 3)), kl.Conv1D(2, 1)])
    uses = keras.Sequential([keras.Input((4, 3)), kl.GlobalAveragePooling1D()])
    parts = [kl.GlobalAveragePooling1D()(block(embedded)) for block in (keeps, drops)]
    parts += [uses(embedded), kl.GlobalMaxPooling1D()(keeps(embedded))]
    return draw_case(keras.Model(x, kl.Concatenate()(parts)), inputs=[ids()])


def statistics():
    layers = [kl.Masking(), kl.Dense(2, "tanh"), kl.BatchNormalization(momentum=0.8), kl.Dense(2)]
    model = keras.Sequential([keras.Input((4, 3)), *layers])
    return draw_case(model, inputs=[padded()], fit={"batch_size": 4})


def merging():
    """Each output's loss shows which places its mask leaves."""
    x, y = keras.Input((4, 3)), keras.Input((4, 3))
    a, b = (kl.Dense(2, "tanh")(kl.Masking()(value)) for value in (x, y))
    plain = kl.Dense(2)(x)
    outputs = [kl.Add()([a, b]), kl.Average()([a, plain]), kl.Subtract()([b, a])]
    outputs += [kl.Multiply()([a, b]), kl.Multiply()([plain, b])]
    outputs += [kl.Concatenate()([a, b]), kl.Concatenate()([a, plain])]
    outputs += [kl.Concatenate(1)([a, plain, b])]
    model = keras.Model([x, y], outputs)
    return draw_case(model, inputs=[padded(), padded(OTHERS)], optimizer=SGD(0.05))


MASKS = {make.__name__: make for make in (tagger, reductions, pooling, statistics, merging)}


def time_distributed():
    """It drops a mask. Its layers keep their own initializers, regularizers and flags."""
    frozen = kl.BatchNormalization(trainable=False)
    steps = [kl.Conv1D(2, 2, kernel_regularizer="l2"), frozen, kl.Flatten(), kl.Dense(3, "softmax")]
    model = keras.Sequential([keras.Input((2, 4, 3)), kl.Masking()])
    for layer in steps:
        model.add(kl.TimeDistributed(layer))
    frames = np.stack([padded(), padded(OTHERS)], 1)
    loss = losses.SparseCategoricalCrossentropy()
    return draw_case(model, [classes], inputs=[frames], loss=loss, optimizer=Adam(0.02))


def operations():
    x = keras.Input((2, 4))
    a, b = ops.split(kl.Dense(4, "tanh")(x), 2, axis=-1)
    _, middle, last = ops.split(x, [1, 3], axis=2)
    shifted = a * 2.0 + np.array([1.5, -2], "float32")
    mixed = kl.Add()([shifted, 3 - b / 2]) * middle - last
    outputs = [ops.divide(mixed, np.array([[[2], [4]]], "int32")), 1 / (b + 3.0)]
    return draw_case(keras.Model(x, outputs), optimizer=SGD(0.05))


def whole_numbers():
    """The product is beyond the whole numbers of float32, and the difference is an id again."""
    x = keras.Input((4,), dtype="int32")
    flat = kl.Flatten()(x)
    shifted = (flat * 16777217 + np.array([0, 1, 0, 1], "int32")) - flat * 16777216
    outputs = kl.Concatenate()([kl.Flatten()(kl.Embedding(7, 2)(shifted)), x / 2])
    return draw_case(keras.Model(x, outputs), inputs=[ids()])


def open_sizes():
    """It trains on one size, and is validated on another."""
    x = keras.Input((None, None, 2))
    maps = kl.Conv2D(2, 2, 2, "same", activation="tanh")(x)
    model = keras.Model(x, [maps, kl.Dense(2)(kl.GlobalAveragePooling2D()(maps))])
    draw_weights(model)
    model.compile(SGD(0.1), ["mse", "mse"], **UNEVEN_BATCHES)

    def draw(height, width):
        targets = [numbers((3, (height + 1) // 2, (width + 1) // 2, 2)), numbers((3, 2))]
        return {"inputs": [numbers((3, height, width, 2))], "targets": targets}

    return Case(model, **draw(3, 4), validation=draw(6, 2))


VALUES = {make.__name__: make for make in (time_distributed, operations, whole_numbers, open_sizes)}
