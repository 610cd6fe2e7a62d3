"""Writes tests/io/fixtures/ for the version of Keras that runs it.

Each model trains for a few steps and is saved. NAME.expected.json then records what Keras predicts,
the scores of one more step, and what it predicts after that step. Run it once with each of:

    tensorflow==2.13.1    tensorflow==2.14.1    tensorflow==2.15.1
    keras==3.3.3    keras==3.13.2    keras==3.16.0

and with TF_USE_LEGACY_KERAS=1, for tf_keras==2.22.0. Arguments name the only models to write.
"""

import gzip
import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import tensorflow as tf

if os.environ.get("TF_USE_LEGACY_KERAS"):
    import tf_keras as keras
else:
    import keras

layers, optimizers = keras.layers, keras.optimizers

FOLDER = Path(__file__).parent / "fixtures"
VERSION = tuple(int(part) for part in keras.__version__.split(".")[:2])
ROWS = 4


def graph(optimizer):
    """Shared and frozen layers, nested models of both kinds, several inputs and outputs."""
    entry = keras.Input((3,))
    hidden = layers.BatchNormalization(momentum=0.5)(entry)
    hidden = layers.Dense(3, trainable=False)(hidden)
    fork = keras.Model(
        entry, [layers.Dense(3, "tanh")(hidden), layers.PReLU()(hidden)], name="fork"
    )
    weightless = keras.Sequential([layers.Activation("swish")])
    chain = keras.Sequential([keras.Input((3,)), layers.Dense(3, kernel_regularizer="l2")])
    shared = layers.Dense(3, "tanh")

    image = keras.Input((None, None, 2), name="image")
    vector = keras.Input((3,), name="vector")
    x = layers.Conv2D(3, 2, name="stem/conv" if VERSION < (3, 0) else "stem_conv")(image)
    x = layers.GlobalAveragePooling2D()(layers.LeakyReLU(0.1)(x))
    left, right = fork(shared(x))
    x = shared(chain(weightless(layers.Add()([left, vector]))))
    # Keras 3.0 to 3.15 record `training` in a call, and then ignore it.
    x = layers.BatchNormalization()(x, **({"training": False} if VERSION == (3, 3) else {}))
    x, last = fork(layers.ELU()(x))
    x = layers.Concatenate()([x, right])
    if VERSION != (3, 3):
        # It comes last because Keras 3.16 passes `training` on to every later layer.
        x = layers.Dropout(0.5)(x, training=False)
    kind = layers.Dense(3, "softmax", name="kind")(x)

    model = keras.Model([image, vector], {"kind": kind, "fork": last})
    model.compile(
        optimizer,
        {"kind": keras.losses.CategoricalCrossentropy(label_smoothing=0.1), "fork": "mse"},
        loss_weights={"kind": 2.0, "fork": 0.5},
        metrics={"kind": ["accuracy"], "fork": [keras.metrics.RootMeanSquaredError(name="rmse")]},
    )
    return model, [wave(1, 4, 5, 2), wave(2, 3)], {"fork": wave(3, 3), "kind": one_hot(3)}


def chain(optimizer):
    """A Sequential model whose first layer states the input's shape, with adapted statistics."""
    x = wave(1, 4, 4, 2)
    scaling = layers.Normalization(input_shape=(4, 4, 2))
    scaling.adapt(x * 2 + 1)
    model = keras.Sequential(
        [
            scaling,
            layers.ZeroPadding2D(((1, 0), (0, 2))),
            layers.SeparableConv2D(2, 2),
            layers.ReLU(6.0, 0.1),
            layers.DepthwiseConv2D(2),
            layers.Conv2DTranspose(1, 2),
            layers.Flatten(),
            layers.Dense(2, "sigmoid"),
        ]
    )
    model.compile(
        optimizer,
        keras.losses.binary_crossentropy,
        metrics=["acc", keras.metrics.AUC(), keras.metrics.Precision(0.4, class_id=1)],
        weighted_metrics=["mae"],
    )
    return model, [x], one_hot(2)


def habits(optimizer):
    """What versions compute differently: the moving variance of images, though not that of vectors,
    the penalty on activity, and that on frozen weights."""
    model = keras.Sequential(
        [
            keras.Input((2, 1, 2)),
            layers.BatchNormalization(momentum=0.5),
            layers.Flatten(),
            layers.Dense(3, "tanh", trainable=False, kernel_regularizer="l2"),
            layers.BatchNormalization(momentum=0.5),
            layers.Dense(2, activity_regularizer=keras.regularizers.L2(0.05)),
        ]
    )
    model.compile(optimizer, "mse")
    return model, [wave(1, 2, 1, 2)], wave(2, 2)


def ending_in(parts, image, optimizer):
    joined = layers.Concatenate()([layers.Flatten()(part) for part in parts])
    model = keras.Model(image, layers.Dense(2)(joined * 0.2))
    model.compile(optimizer, "mse")
    return model, [wave(1, 2, 2, 3) * 100 + 128], wave(2, 2)


def preprocessed():
    """An image, and a layer on it after each mode that a preprocess_input() has."""
    image = keras.Input((2, 2, 3))
    families = [getattr(keras.applications, name) for name in ("vgg16", "densenet", "xception")]
    caffe, torch, plain = (family.preprocess_input(image) for family in families)
    return image, layers.Dense(4, "tanh")(caffe / 100 - torch + plain)


def keras_ops(optimizer):
    """Early versions of Keras 3 name no operation in its config, and have options in some calls."""
    image, x = preprocessed()
    ops = keras.ops
    parts = [ops.unstack(x, axis=-1)[2], ops.amax(x, 1) * ops.ones_like(x[:, 0], "float32")]
    parts += [ops.pad(x[..., :1], ((0, 0), (1, 0), (0, 0), (0, 0))), ops.normalize(x)]
    return ending_in(parts, image, optimizer)


def tensorflow_ops(optimizer):
    image, x = preprocessed()
    a, b = tf.split(x, [1, 3], axis=-1)
    rows = tf.reshape(tf.concat([2 - a, tf.nn.gelu(b)], -1), (tf.shape(x)[0], -1, 4))
    parts = [tf.reduce_mean(tf.matmul(rows, tf.abs(rows), transpose_a=True), 1, keepdims=True)]
    parts += [tf.where(x > 0, x, 0.1 * x)[:, None, -1, ::-1], tf.math.l2_normalize(b, -1)]
    parts += [tf.pad(a, [[0, 0], [1, 0], [0, 1], [0, 0]], "REFLECT"), tf.gather(x, [3, 0], axis=3)]
    parts += [tf.transpose(tf.squeeze(tf.clip_by_value(a, -0.5, 0.9), -1), [0, 2, 1])]
    parts += [tf.cast(tf.expand_dims(tf.argmax(image, -1), 1), tf.float32), tf.stack([a, -a], 1)]
    return ending_in(parts, image, optimizer)


def as_graph_op(function, *inputs):
    """What TensorFlow made of a function of one op, up to 2.3."""
    with tf.Graph().as_default():
        holders = [tf.compat.v1.placeholder(value.dtype, value.shape) for value in inputs]
        op = tf.nest.flatten(function(*holders))[0].op
        values = {i: tf.get_static_value(tensor) for i, tensor in enumerate(op.inputs)}
    constants = {i: value for i, value in values.items() if value is not None}
    name = f"{op.type}_{keras.backend.get_uid(op.type)}"
    layer = keras.src.engine.base_layer.TensorFlowOpLayer
    return layer(op.node_def.SerializeToString(), name, constants)(list(inputs))


def graph_ops(optimizer):
    x = image = keras.Input((2, 2, 3))
    x = as_graph_op(lambda x: x[..., ::-1], x)
    x = as_graph_op(lambda x: tf.nn.bias_add(x, [-104.0, -117.0, -124.0], "NHWC"), x)
    x = layers.Dense(4, "tanh")(as_graph_op(lambda x: x / 127.5, x))
    a, b = as_graph_op(lambda x: tf.split(x, 2, -1), x)
    x = as_graph_op(lambda a, b: tf.concat([a, b], 1), as_graph_op(lambda a: 1 - a, a), b)
    parts = [as_graph_op(lambda x: tf.reduce_mean(x, [1, 2], True), x)]
    parts += [as_graph_op(lambda x: x[:, None, 1:, -1], x), as_graph_op(tf.multiply, a, b)]
    parts += [as_graph_op(lambda a: tf.reshape(a, (-1, 8)), a)]
    return ending_in(parts, image, optimizer)


def sublayers(optimizer):
    frozen = layers.BatchNormalization(trainable=False)
    step = keras.Sequential([layers.Dense(3), frozen, layers.Dense(2, layers.PReLU())])
    model = keras.Sequential([keras.Input((2, 3)), layers.TimeDistributed(step), layers.Dense(2)])
    model.compile(optimizer, "mse")
    return model, [wave(1, 2, 3)], wave(2, 2, 2)


def padded(optimizer):
    """Masks through recurrent layers to the loss, and merged as each version does."""
    first, second = keras.Input((4, 2)), keras.Input((4, 2))
    a, b = layers.Masking()(first), layers.Masking()(second)
    _, *states = layers.LSTM(2, return_state=True)(b)
    x = layers.LSTM(2, return_sequences=True, recurrent_activation="hard_sigmoid")(a, states)
    x = layers.Concatenate()([layers.Multiply()([x, b]), a])
    x = layers.Bidirectional(layers.GRU(2, return_sequences=True))(x)
    model = keras.Model([first, second], layers.TimeDistributed(layers.Dense(2))(x))
    model.compile(optimizer, "mse")
    steps = np.arange(4)[:, None]
    lengths = np.array([[4, 1, 3, 2], [2, 3, 4, 1]])[..., None, None]
    inputs = [wave(i, 4, 2) * (steps < lengths[i]) for i in range(2)]
    return model, inputs, wave(3, 4, 2)


def compiled_inside(optimizer):
    """The inner model has an optimizer and metrics of its own. Mixed precision, even with no
    layer that uses it, wraps the outer optimizer."""
    inner = keras.Sequential([keras.Input((3,)), layers.Dense(2, "tanh")])
    inner.compile("adam", "mse", metrics=["mae"])
    inner.train_on_batch(wave(1, 3), wave(2, 2))
    model = keras.Sequential([keras.Input((3,)), inner, layers.Dense(2)])
    if VERSION[0] == 3:
        model.dtype_policy = "mixed_float16"
    # Once it is traced, Keras 2's Nadam moves its product on for each weight, not for each step.
    model.compile(optimizer, "mse", run_eagerly=VERSION[0] == 2)
    return model, [wave(1, 3)], wave(2, 2)


def frames(optimizer):
    """Keras 2 normalizes all the steps together."""
    normalization = layers.TimeDistributed(layers.BatchNormalization(momentum=0.5))
    model = keras.Sequential([keras.Input((2, 1, 2, 2)), normalization, layers.Dense(2)])
    model.compile(optimizer, "mse")
    return model, [wave(1, 2, 1, 2, 2)], wave(2, 2, 1, 2, 2)


def given_masks(optimizer):
    """Early versions pass on no mask that a call gave. Attention has an op made for its own."""
    x = keras.Input((4, 2))
    mask = keras.ops.any(keras.ops.not_equal(x, 0), axis=-1)
    y = layers.GRU(2)(layers.GRU(2, return_sequences=True)(x, mask=mask))
    masked = layers.Masking()(x)
    if VERSION > (3, 3):  # That one lays the batch's masks along the queries.
        masked = layers.Attention()([masked, masked])
    y += layers.GlobalAveragePooling1D()(masked)
    model = keras.Model(x, y)
    model.compile(optimizer, "mse")
    lengths = np.array([4, 1, 3, 2])[:, None, None]
    return model, [wave(1, 4, 2) * (np.arange(4)[:, None] < lengths)], wave(2, 2)


def wave(phase, *shape):
    values = np.sin(phase + 1.7 * np.arange(ROWS * np.prod(shape)))
    return values.reshape(ROWS, *shape).astype("float32")


def one_hot(classes):
    return np.eye(classes, dtype="float32")[np.arange(ROWS) % classes]


def flat(arrays):
    arrays = [arrays[key] for key in sorted(arrays)] if isinstance(arrays, dict) else arrays
    arrays = arrays if isinstance(arrays, list) else [arrays]
    return [[float(f"{value:.8g}") for value in np.ravel(array)] for array in arrays]


def backdate(path):
    """Imitates Keras 2.0.5, whose Adadelta has no step count and takes weights by their names."""
    with h5py.File(path, "r+") as file:
        file.attrs["keras_version"] = "2.0.5"
        group = file["optimizer_weights"]
        names = list(group.attrs["weight_names"])[1:]
        group.attrs["weight_names"] = sorted(names, key=lambda name: ("accum_var" in name, name))


def save_small(model, name):
    if name.endswith(".json"):
        (FOLDER / f"{name}.gz").write_bytes(gzip.compress(model.to_json().encode(), mtime=0))
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / name
        model.save(str(path))
        if "as_2_0_5" in name:
            backdate(path)
        if name.endswith(".h5"):
            (FOLDER / f"{name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
            return
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(FOLDER / name, "w") as new:
            for entry in old.namelist():
                new.writestr(zipfile.ZipInfo(entry), old.read(entry), zipfile.ZIP_DEFLATED)


def write(make, optimizer, label, *extensions):
    if sys.argv[1:] and make.__name__ not in sys.argv[1:]:
        return
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    model, x, y = make(optimizer)
    inputs = x if len(x) > 1 else x[0]
    model.fit(inputs, y, epochs=3, verbose=0)
    if isinstance(optimizer.get_config()["learning_rate"], float):
        optimizer.learning_rate.assign(0.03)
    name = f"keras{VERSION[0]}.{VERSION[1]}-{make.__name__}-{label}"
    for extension in extensions:
        save_small(model, f"{name}.{extension}")
    expected = {"parameters": model.count_params(), "x": flat(x), "y": flat(y)}
    expected["before"] = flat(model.predict(inputs, verbose=0))
    model.reset_metrics()
    scores = model.train_on_batch(inputs, y, return_dict=True)
    expected["scores"] = {key: float(value) for key, value in scores.items()}
    expected["after"] = flat(model.predict(inputs, verbose=0))
    (FOLDER / f"{name}.expected.json").write_text(json.dumps(expected) + "\n")


def main():
    decay = optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)
    if VERSION == (2, 13):
        write(graph, optimizers.Adam(amsgrad=True), "adam", "keras", "json")
        write(graph, optimizers.legacy.Adam(), "legacy_adam", "h5")
        write(chain, optimizers.SGD(), "sgd", "keras")
        write(chain, optimizers.legacy.Adadelta(), "legacy_adadelta", "h5")
        write(chain, optimizers.legacy.Adadelta(), "as_2_0_5", "h5")
    elif VERSION == (2, 14):
        write(graph, optimizers.Adam(), "adam", "keras")
        write(sublayers, optimizers.Adam(), "adam", "keras")
        write(padded, optimizers.Adam(), "adam", "keras")
    elif VERSION == (2, 15):
        write(graph, optimizers.RMSprop(momentum=0.5, centered=True), "rmsprop", "keras", "h5")
        write(chain, optimizers.AdamW(decay), "adamw", "keras", "h5", "json")
        write(habits, optimizers.SGD(), "sgd", "keras", "h5")
        write(padded, optimizers.Adam(), "adam", "keras", "h5")
        write(compiled_inside, optimizers.Nadam(0.02), "nadam", "keras")
        write(frames, optimizers.SGD(), "sgd", "h5")
        write(chain, optimizers.legacy.Nadam(0.02), "legacy_nadam", "h5")
        write(chain, optimizers.legacy.Ftrl(0.2, decay=0.5), "legacy_ftrl", "h5")
    elif VERSION == (2, 22):
        write(tensorflow_ops, optimizers.SGD(), "sgd", "h5")
        write(graph_ops, optimizers.SGD(), "sgd", "h5")
        write(sublayers, optimizers.Adam(), "adam", "keras", "h5")
    elif VERSION == (3, 13):
        write(habits, optimizers.SGD(), "sgd", "keras")
        write(padded, optimizers.Adam(), "adam", "keras")
        write(given_masks, optimizers.SGD(), "sgd", "keras", "h5")
    elif VERSION == (3, 3):
        write(given_masks, optimizers.SGD(), "sgd", "keras", "h5")
        write(padded, optimizers.Adam(), "adam", "keras")
        write(graph, optimizers.Adadelta(), "adadelta", "keras")
        write(chain, optimizers.Nadam(decay), "nadam", "keras")
        often = {"use_ema": True, "ema_overwrite_frequency": 1, "gradient_accumulation_steps": 2}
        write(chain, optimizers.SGD(0.05, 0.5, ema_momentum=0.6, **often), "averages", "keras")
        write(keras_ops, optimizers.SGD(), "sgd", "keras")
    else:
        adam = optimizers.Adam(gradient_accumulation_steps=2)
        write(graph, adam, "adam", "keras", "h5", "json")
        write(compiled_inside, optimizers.Adam(), "adam", "keras")
        write(keras_ops, optimizers.SGD(), "sgd", "h5")


if __name__ == "__main__":
    main()
