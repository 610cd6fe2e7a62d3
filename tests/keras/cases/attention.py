"""Cases for attention, the layers that are one einsum, and normalization within a sample."""

import warnings

import keras
import numpy as np
from case import UNEVEN_BATCHES, classes, draw_case, numbers
from keras import layers as kl
from keras import regularizers

from cases.values import COUNTED, ids, padded

# One sample begins with padding, which a causal query cannot look past, and one is all padding.
SPARSE = np.array([[0, 1, 1, 0, 1], [1, 1, 0, 0, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1]])

# A key's bias moves all of a query's scores alike, so without a penalty it would never change.
BIASED = {"bias_regularizer": "l2"}


def sequences(*shapes):
    return [keras.Input(shape) for shape in shapes]


def flat(*values):
    """One output of them all, without their masks."""
    return kl.Concatenate()([kl.Flatten()(value) for value in values])


def brisk_case(model, *targets, **options):
    """Scores have small gradients, which need a high learning rate to show."""
    return draw_case(model, *targets, optimizer=keras.optimizers.SGD(1.0), **options)


def drawn_mask(case, index):
    """Makes an input a mask, in which one query has no key."""
    mask = (np.random.random(case.inputs[index].shape) < 0.6).astype("float32")
    mask[0, ..., 0, :] = 0
    case.inputs[index] = mask
    return case


def self_attention():
    x = keras.Input((5, 4))
    first = kl.MultiHeadAttention(2, 3, use_bias=False)(x, x)
    second = kl.MultiHeadAttention(
        2, 2, 3, use_bias=False, use_gate=True, output_shape=(2, 2), sliding_window=2
    )(first, first, use_causal_mask=True)
    third = kl.MultiHeadAttention(1, 4, use_bias=False, sliding_window=3)(x, first)
    return brisk_case(keras.Model(x, flat(second, third)))


def cross_attention():
    """Keras evens out the weights of a query with no key, but zeroes them if it has a dropout."""
    query, value, key, mask = inputs = sequences((4, 3), (5, 2), (5, 4), (4, 5))
    penalties = {"activity_regularizer": regularizers.L2(0.01), **BIASED}
    fused = kl.MultiHeadAttention(2, 3, output_shape=2, **penalties)
    dropping = kl.MultiHeadAttention(2, 2, dropout=0.5, **BIASED)
    y, scores = kl.MultiHeadAttention(3, 2, **BIASED)(
        query, query, use_causal_mask=True, return_attention_scores=True
    )
    parts = [y, scores, fused(query, value=value, key=key, attention_mask=mask)]
    idle = dropping(query, value, attention_mask=mask, use_causal_mask=True, training=False)
    return drawn_mask(brisk_case(keras.Model(inputs, flat(*parts, idle))), 3)


def attention_axes():
    x, mask = inputs = sequences((3, 4, 2), (3, 3))
    whole = kl.MultiHeadAttention(2, 2, use_bias=False)(x, x)
    turned = kl.MultiHeadAttention(1, 2, use_bias=False, attention_axes=(2, 1))(x, x)
    columns = kl.MultiHeadAttention(2, 2, use_bias=False, attention_axes=1, output_shape=(2, 1))
    parts = [whole, turned, columns(x, x, attention_mask=mask)]
    return drawn_mask(brisk_case(keras.Model(inputs, flat(*parts))), 1)


def taken_masks():
    """MultiHeadAttention deletes its inputs' masks. Of the two poolings that were made before it,
    Keras runs the deeper one first, and only that sees the mask."""
    x = keras.Input((4,), dtype="int32")
    embedded = kl.Embedding(6, 3, mask_zero=True)(x)
    late = kl.GlobalAveragePooling1D()(embedded)
    early = kl.GlobalAveragePooling1D()(embedded)
    for _ in range(4):
        early = kl.Activation("tanh")(early)
    attended = kl.MultiHeadAttention(2, 2, use_bias=False)(embedded, embedded)
    residual = kl.GlobalAveragePooling1D()(kl.Add()([embedded, attended]))
    parts = [late, early, residual, kl.GlobalAveragePooling1D()(attended)]
    return brisk_case(keras.Model(x, kl.Concatenate()(parts)), inputs=[ids()])


def masked_tagger():
    """The query's mask reaches the loss."""
    query, value = inputs = sequences((4, 3), (5, 3))
    y = kl.MultiHeadAttention(2, 2, use_bias=False)(
        kl.Masking()(query), kl.Masking()(value), use_causal_mask=True
    )
    return brisk_case(
        keras.Model(inputs, kl.Dense(3, "softmax")(y)),
        [classes],
        inputs=[padded(COUNTED), padded(SPARSE)],
        loss="sparse_categorical_crossentropy",
    )


def grouped():
    query, value = inputs = sequences((4, 3), (5, 3))
    masked = kl.Masking()(value)
    y = kl.GroupQueryAttention(2, 4, 2, use_gate=True, **BIASED)(
        query, masked, use_causal_mask=True
    )
    scored = kl.GroupQueryAttention(3, 4, 2, use_bias=False, sliding_window=3)
    parts = scored(y, masked, return_attention_scores=True)
    model = keras.Model(inputs, flat(*parts))
    return brisk_case(model, inputs=[padded(COUNTED + 1), padded(SPARSE)])


def single_head():
    x, image = inputs = sequences((4, 3), (2, 4, 3))
    query, value, key = (kl.Dense(width, use_bias=False)(x) for width in (3, 2, 3))
    rows = kl.Dense(2)(image)
    parts = [
        kl.Attention()([rows, rows]),
        kl.Attention(use_scale=True)([query, value, key], use_causal_mask=True),
        *kl.Attention(True, "concat")([query, value, key], return_attention_scores=True),
        kl.AdditiveAttention()([query, key]),
        kl.AdditiveAttention(use_scale=False)([query, value, key], use_causal_mask=True),
    ]
    return brisk_case(keras.Model(inputs, flat(*parts)))


def single_head_masks():
    inputs = sequences((4, 3), (5, 3))
    pair = [kl.Dense(3)(kl.Masking()(x)) for x in inputs]
    parts = [
        kl.Attention()(pair, use_causal_mask=True),
        *kl.Attention()(pair, return_attention_scores=True),
    ]
    return draw_case(
        keras.Model(inputs, [flat(*parts), kl.AdditiveAttention(use_scale=False)(pair)]),
        inputs=[padded(COUNTED), padded(SPARSE)],
        **UNEVEN_BATCHES,
    )


def softmax():
    x, mask, rows = inputs = sequences((3, 4), (3, 4), (3, 1))
    y = kl.Dense(4, use_bias=False)(x)
    parts = [kl.Softmax()(y, mask=mask), kl.Softmax(1)(y, mask=rows), kl.Softmax((1, 2))(y)]
    return drawn_mask(drawn_mask(brisk_case(keras.Model(inputs, flat(*parts))), 1), 2)


def einsum_dense():
    fans = keras.initializers.HeNormal(input_axes=[0, 1], output_axes=[2])
    layers = [
        kl.EinsumDense("...x,xy->...y", 3, bias_axes="y", kernel_regularizer="l2"),
        kl.EinsumDense("abc,cde->abde", (4, 2, 3), "tanh", "d"),
        kl.EinsumDense("abcd,bdf->afcb", (3, 2, 4), bias_axes="fb", kernel_initializer=fans),
        kl.EinsumDense("ab...,bc->ac...", 2, bias_axes="c"),
        kl.EinsumDense("abcd,de->abce", (None, None, 2)),
    ]
    model = keras.Sequential([keras.Input((4, 3)), *layers])
    return draw_case(model, [lambda _: numbers((4, 2, 2, 2))])


def dot():
    inputs = sequences((3,), (4, 3), (3, 2, 4))
    vector, rows, block = (kl.Dense(x.shape[-1])(x) for x in inputs)
    parts = [
        kl.Dot(1, normalize=True)([vector, inputs[0]]),
        kl.Dot(-1)([vector, rows]),
        kl.Dot((2, 1), normalize=True)([rows, vector]),
        kl.Dot(1)([rows, rows]),
        kl.Dot((1, -1))([rows, block]),
    ]
    return draw_case(keras.Model(inputs, flat(*parts)), optimizer=keras.optimizers.SGD(0.05))


def normalizations():
    x = keras.Input((2, 4, 6))
    y = kl.Dense(6)(x)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*rms_scaling")
        layers = [
            kl.GroupNormalization(3),
            kl.GroupNormalization(2, 2, 0.1, center=False),
            kl.GroupNormalization(6, scale=False),
            kl.RMSNormalization(),
            kl.RMSNormalization((-2, -1), 0.1),
            kl.UnitNormalization(),
            kl.UnitNormalization((1, 3)),
            kl.LayerNormalization(2, scale=False, rms_scaling=True),
        ]
    model = keras.Model(x, kl.Add()([layer(y) for layer in layers]))
    return draw_case(model)


ATTENTION = {
    "self": self_attention,
    "cross": cross_attention,
    "axes": attention_axes,
    "taken_masks": taken_masks,
    "masked_tagger": masked_tagger,
    "grouped": grouped,
    "single_head": single_head,
    "single_head_masks": single_head_masks,
    "softmax": softmax,
    "einsum_dense": einsum_dense,
    "dot": dot,
    "normalizations": normalizations,
}
