"""Cases for the recurrent layers."""

import keras
from case import classes, draw_case
from keras import layers as kl
from keras.optimizers import SGD, Adam

from cases.values import ids, padded, words


def stacked(*layers, **options):
    return draw_case(keras.Sequential([keras.Input((4, 3)), *layers]), **options)


def lstm():
    first = kl.LSTM(3, return_sequences=True, recurrent_regularizer="l2", kernel_regularizer="l1")
    return stacked(first, kl.LSTM(2, go_backwards=True), optimizer=Adam(0.02))


def gru():
    return stacked(
        kl.GRU(3, return_sequences=True),
        kl.GRU(2, reset_after=False, unroll=True),
        optimizer=SGD(1.0),
    )


def simple():
    first = kl.SimpleRNN(3, "relu", return_sequences=True, go_backwards=True)
    return stacked(first, kl.SimpleRNN(2, use_bias=False))


def activations():
    """A softmax is not elementwise, so its cell is unrolled."""
    sequences = {"return_sequences": True}
    return stacked(
        kl.LSTM(3, "relu", "hard_sigmoid", **sequences),
        kl.GRU(3, "mish", "tanh", use_bias=False, **sequences),
        kl.LSTM(2, "softmax"),
        optimizer=Adam(0.02),
    )


def layers_as_activations():
    sequences = {"return_sequences": True}
    return stacked(
        kl.LSTM(3, kl.LeakyReLU(0.1), **sequences),
        kl.Bidirectional(kl.GRU(2, recurrent_activation=kl.ReLU(1.0), **sequences)),
        kl.EinsumDense("abc,cd->abd", (4, 2), kl.ELU(0.5)),
        optimizer=Adam(0.02),
    )


def states():
    """An encoder hands its states to a decoder, and every state is an output."""
    x, y = keras.Input((4, 3)), keras.Input((3, 2))
    _, *encoded = kl.LSTM(2, return_state=True)(x)
    decoded, output, carry = kl.LSTM(2, return_sequences=True, return_state=True)(
        y, initial_state=encoded
    )
    last, state = kl.GRU(2, return_state=True)(decoded, initial_state=output)
    return draw_case(
        keras.Model([x, y], [decoded, kl.Add()([last, state, carry])]), optimizer=SGD(0.5)
    )


def bidirectional():
    x = keras.Input((4, 3))
    a = kl.Bidirectional(kl.LSTM(2, return_sequences=True))(x)
    b = kl.Bidirectional(kl.GRU(2, return_sequences=True), "sum")(a)
    own = kl.SimpleRNN(3, "relu", go_backwards=True)
    ends = [kl.Bidirectional(kl.SimpleRNN(2), mode)(b) for mode in ("mul", "ave")]
    ends += [kl.Bidirectional(kl.GRU(2), backward_layer=own)(b)]
    return draw_case(keras.Model(x, kl.Concatenate()(ends)), optimizer=Adam(0.02))


def bidirectional_states():
    """The forward layer of the second runs backward."""
    x = keras.Input((4, 3))
    both = {"return_sequences": True, "return_state": True}
    one, other, *states = kl.Bidirectional(kl.LSTM(2, **both), None)(x)
    turned = kl.Bidirectional(
        kl.LSTM(2, go_backwards=True, **both), backward_layer=kl.LSTM(2, **both)
    )
    y, *last = turned(kl.Subtract()([one, other]), initial_state=states)
    return draw_case(keras.Model(x, [y, kl.Concatenate()(last)]), optimizer=Adam(0.02))


def masks():
    """Masked steps lead, trail and lie between. Keras 3.16 passes the mask no further."""
    x = keras.Input((4, 3))
    masked = kl.Masking()(x)
    sequences = {"return_sequences": True}
    steps = [
        kl.LSTM(2, **sequences)(masked),
        kl.GRU(2, go_backwards=True, **sequences)(masked),
        kl.SimpleRNN(2, zero_output_for_mask=True, **sequences)(masked),
        kl.Bidirectional(kl.GRU(2, **sequences))(masked),
    ]
    ends = [*kl.LSTM(2, return_state=True)(masked), kl.Bidirectional(kl.LSTM(2))(masked)]
    ends += [kl.GRU(2, zero_output_for_mask=True)(masked), kl.SimpleRNN(2)(steps[0])]
    outputs = [kl.Concatenate()(steps), kl.Concatenate()(ends)]
    return draw_case(keras.Model(x, outputs), inputs=[padded()], optimizer=Adam(0.02))


def masks_and_states():
    """Beside an initial state, only a mask that is named counts."""
    x = keras.Input((4, 3))
    masked = kl.Masking()(x)
    state = kl.GRU(2)(masked)
    mask = keras.ops.any(keras.ops.not_equal(x, 0), axis=-1)
    ends = [
        kl.GRU(2)(masked, initial_state=state),
        kl.GRU(2)(masked, initial_state=state, mask=mask),
        kl.Bidirectional(kl.SimpleRNN(2))(masked, initial_state=[state, state]),
    ]
    return draw_case(keras.Model(x, kl.Concatenate()(ends)), inputs=[padded()], optimizer=SGD(1.0))


def text():
    model = keras.Sequential([*words(), kl.Bidirectional(kl.LSTM(2)), kl.Dense(3, "softmax")])
    return draw_case(
        model, [classes], inputs=[ids()], loss="sparse_categorical_crossentropy", optimizer=SGD(1.0)
    )


def stateful():
    """The states go on from the prediction into the fit, and from one epoch to the next."""
    layers = [kl.LSTM(3, stateful=True, return_sequences=True)]
    layers += [kl.Bidirectional(kl.GRU(2, stateful=True))]
    model = keras.Sequential([keras.Input((2, 3), batch_size=4), *layers])
    return draw_case(model, fit={"batch_size": 4}, optimizer=Adam(0.02))


def dropouts():
    first = kl.LSTM(3, dropout=0.3, recurrent_dropout=0.2, return_sequences=True, seed=1)
    return stacked(first, kl.GRU(2, dropout=0.5), fit={"changes": "none"})


def frames():
    """Each sample is several sequences."""
    layers = [kl.TimeDistributed(kl.GRU(2)), kl.LSTM(2)]
    return draw_case(keras.Sequential([keras.Input((2, 3, 2)), *layers]), optimizer=SGD(0.5))


def normalized_frames():
    """Each step has its own statistics, and moves the moving ones."""
    block = keras.Sequential([keras.Input((3, 2)), kl.BatchNormalization(), kl.Conv1D(2, 2, 1)])
    layers = [kl.TimeDistributed(kl.BatchNormalization(momentum=0.5)), kl.Activation("tanh")]
    layers += [kl.TimeDistributed(block), kl.TimeDistributed(kl.Flatten()), kl.GRU(2)]
    return draw_case(keras.Sequential([keras.Input((2, 3, 2)), *layers]), optimizer=SGD(0.5))


RECURRENT = {
    make.__name__: make
    for make in (
        *(lstm, gru, simple, activations, states, bidirectional, bidirectional_states),
        *(
            layers_as_activations,
            normalized_frames,
            masks,
            masks_and_states,
            text,
            stateful,
            dropouts,
            frames,
        ),
    )
}
