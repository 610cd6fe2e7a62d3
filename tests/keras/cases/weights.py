"""Cases for the constraints, and for the rarer activations, initializers and regularizers."""

import keras
from case import draw_case, numbers
from keras import constraints, initializers, regularizers
from keras import layers as kl

from cases.layers import SEQUENCE, VECTOR, side_by_side

ELEMENTWISE = [
    *("celu", "exponential", "hard_shrink", "hard_tanh", "log_sigmoid", "soft_shrink"),
    *("softsign", "sparse_plus", "sparse_sigmoid", "squareplus", "tanh_shrink"),
]


def constrained():
    return side_by_side(
        SEQUENCE,
        kl.Dense(3, kernel_constraint=constraints.MaxNorm(0.9), bias_constraint="non_neg"),
        kl.Conv1D(3, 2, kernel_constraint=constraints.UnitNorm([0, 1])),
        kl.Conv1D(2, 3, kernel_constraint=constraints.MinMaxNorm(0.3, 0.4, 0.6, axis=-1)),
        kl.LayerNormalization(gamma_constraint=constraints.MaxNorm(1.0, axis=None)),
    )


def constrained_while_accumulating():
    """A constraint acts in every step, and this one does something each time."""
    layer = kl.Dense(2, kernel_constraint=constraints.MinMaxNorm(0.1, 0.2, 0.2))
    frozen = kl.Dense(2, kernel_constraint="unit_norm", trainable=False)
    model = keras.Sequential([keras.Input(VECTOR), layer, frozen])
    return draw_case(model, optimizer=keras.optimizers.SGD(0.1, gradient_accumulation_steps=3))


def orthogonal():
    return side_by_side(
        (4,),
        kl.Dense(
            3,
            kernel_initializer=initializers.Orthogonal(1.5, seed=2),
            kernel_regularizer=regularizers.OrthogonalRegularizer(0.5),
        ),
        kl.Dense(
            3,
            kernel_initializer=initializers.Identity(0.5),
            kernel_regularizer=regularizers.OrthogonalRegularizer(0.8, "columns"),
        ),
    )


def along_an_axis():
    """Keras's shape for the output leaves out that glu halves it."""
    targets = [lambda shape: numbers((*shape[:-1], 3)), numbers]
    return side_by_side((2, 4), kl.Dense(6, "glu"), kl.Dense(5, "sparsemax"), targets=targets)


WEIGHTS = {
    "constraints": constrained,
    "constraint_with_accumulation": constrained_while_accumulating,
    "orthogonal": orthogonal,
}

ACTIVATIONS = {
    "elementwise": lambda: side_by_side(
        VECTOR, *map(kl.Activation, ELEMENTWISE), optimizer=keras.optimizers.SGD(0.02)
    ),
    "along_an_axis": along_an_axis,
}
