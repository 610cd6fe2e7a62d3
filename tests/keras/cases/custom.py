"""Cases for what is given to a layer or found in one: arguments, sublayers and custom objects.

custom_objects.c has the twins of the custom ones."""

import keras
from case import classes, draw_case, numbers
from keras import layers as kl
from keras import ops
from keras.optimizers import SGD, Adam
from keras.saving import register_keras_serializable

from cases.values import OTHERS, ids


@register_keras_serializable("Tests")
class Attention(kl.Layer):
    """It has a built-in class's name, a sublayer, and two inputs and outputs."""

    def __init__(self, sizes, gain, **arguments):
        super().__init__(**arguments)
        self.sizes, self.gain = sizes, gain
        self.inner = kl.Dense(sizes[0], use_bias=False)

    def build(self, x_shape, context_shape):
        self.shift = self.add_weight((self.sizes[0],), name="shift")
        self.inner.build(x_shape)

    def call(self, x, context, training=False):
        y = ops.tanh(self.inner(x) + self.shift)
        return y * context, y * (self.gain if training else 1.0)

    def get_config(self):
        return super().get_config() | {"sizes": self.sizes, "gain": self.gain}


@register_keras_serializable("Tests")
def power(x, exponent=3):
    return ops.power(x, exponent)


@register_keras_serializable("Tests")
def quartic(y_true, y_pred):
    return ops.mean((y_true - y_pred) ** 4, -1)


@register_keras_serializable("Tests")
class Miss(keras.losses.Loss):
    def call(self, y_true, y_pred):
        labels = ops.expand_dims(ops.cast(y_true, "int32"), -1)
        return 1 - ops.take_along_axis(y_pred, labels, -1)[..., 0]


def objects():
    x = keras.Input((3,))
    cubes = kl.Dense(2, power)(ops.tanh(x) * 0.5)
    gated, plain = Attention((2, 5), 1.5)(x, context=kl.Dense(2, "sigmoid")(x))
    squares = kl.Lambda(power, arguments={"exponent": 2})(plain)
    outputs = [kl.Add(name="sum")([cubes, squares]), kl.Softmax(name="kind")(gated)]
    return draw_case(
        keras.Model(x, outputs),
        [numbers, classes],
        optimizer=Adam(0.02),
        loss=[quartic, Miss(reduction="sum")],
        metrics=[[quartic], []],
    )


@register_keras_serializable("Tests")
class Gain(kl.Layer):
    def __init__(self, gain_regularizer, gain_constraint, **arguments):
        super().__init__(**arguments)
        self.rules = {
            "regularizer": keras.regularizers.get(gain_regularizer),
            "constraint": keras.constraints.get(gain_constraint),
        }

    def build(self, shape):
        self.gain = self.add_weight(shape[-1:], name="gain", **self.rules)

    def call(self, x):
        return x * self.gain

    def get_config(self):
        serialize = keras.saving.serialize_keras_object
        return super().get_config() | {f"gain_{k}": serialize(v) for k, v in self.rules.items()}


@register_keras_serializable("Tests")
def overlap(y_true, y_pred):
    return 1 - ops.sum(y_true * y_pred) / ops.sum(y_true**2 + y_pred**2)


def rules_and_whole_batches():
    gain = Gain(keras.regularizers.L2(0.1), keras.constraints.UnitNorm())
    return draw_case(keras.Sequential([keras.Input((3,)), kl.Dense(3), gain]), loss=overlap)


def layers_as_activations():
    prelu = kl.PReLU(shared_axes=1)
    prelu.build((None, 3, 2))  # Its owner does not.
    layers = [kl.Conv1D(2, 2, activation=prelu), kl.Activation(kl.ELU(0.5))]
    layers += [kl.Flatten(), kl.Dense(3, kl.LeakyReLU(0.1)), kl.Dense(3, kl.Softmax())]
    model = keras.Sequential([keras.Input((4, 3)), *layers])
    return draw_case(model, [classes], loss="sparse_categorical_crossentropy")


def wrapped_models():
    frozen = keras.Sequential([keras.Input((3, 2)), kl.BatchNormalization(), kl.Conv1D(2, 2)])
    frozen.trainable = False
    step = keras.Input((2, 2))
    hidden = kl.Dense(3, "tanh", kernel_regularizer="l2")(kl.Flatten()(step))
    head = keras.Model(step, kl.Dense(3, "softmax")(hidden))
    layers = [kl.Dense(2), kl.TimeDistributed(frozen), kl.TimeDistributed(head)]
    model = keras.Sequential([keras.Input((2, 3, 2)), *layers])
    return draw_case(model, [classes], optimizer=Adam(0.02), loss="sparse_categorical_crossentropy")


def given_masks():
    """Keras meets keywords in their sorted order, and lists its layers by that."""
    x = keras.Input((4,), dtype="int32")
    given = keras.Input((4,), dtype="bool")
    words = kl.Embedding(6, 3)(x)
    step = keras.Input((4, 3))
    pools = keras.Model(step, kl.GlobalAveragePooling1D()(kl.Dense(2, "tanh")(step)))
    mask = ops.any(kl.Dense(1, trainable=False)(words) > -9, -1) & (x != 0)
    direct = kl.GlobalAveragePooling1D()(mask=mask, inputs=kl.Dense(2)(words))
    outputs = kl.Concatenate()([direct, pools(words, mask=given)])
    return draw_case(
        keras.Model([x, given], outputs), inputs=[ids(), OTHERS.astype("uint8")], optimizer=SGD(0.2)
    )


CUSTOM = {
    make.__name__: make
    for make in (
        objects,
        rules_and_whole_batches,
        layers_as_activations,
        wrapped_models,
        given_masks,
    )
}
