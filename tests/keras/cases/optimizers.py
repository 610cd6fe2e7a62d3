"""Cases for the optimizers and the schedules of their learning rates."""

import keras
from case import draw_case
from keras import layers as kl
from keras.optimizers import SGD, Adadelta, Adagrad, Adam, AdamW, Nadam, RMSprop, schedules


def trained_by(optimizer, depth=1):
    """Nine steps, in which no gradient is near zero for Adam and its kin to magnify."""
    hidden = [kl.Dense(3, "tanh") for _ in range(depth)]
    model = keras.Sequential([keras.Input((4,)), *hidden, kl.Dense(2)])
    return draw_case(model, optimizer=optimizer, samples=9, fit={"batch_size": 3, "epochs": 3})


def resumed(optimizer):
    """The file holds the state after nine steps, in more than ten variables: "10" sorts before
    "2"."""
    case = trained_by(optimizer, depth=2)
    case.fit()
    return case


OPTIMIZERS = {
    "sgd_momentum": lambda: trained_by(SGD(0.05, momentum=0.8)),
    "sgd_nesterov": lambda: trained_by(SGD(0.05, 0.9, nesterov=True, weight_decay=0.2)),
    "adam": lambda: trained_by("adam"),
    "adam_amsgrad": lambda: trained_by(Adam(0.05, 0.7, 0.6, epsilon=0.01, amsgrad=True)),
    "adamw": lambda: trained_by(AdamW(0.03, weight_decay=0.3)),
    "rmsprop": lambda: trained_by(RMSprop(0.01)),
    "rmsprop_centered": lambda: trained_by(RMSprop(0.01, 0.8, 0.6, epsilon=0.01, centered=True)),
    "adagrad": lambda: trained_by(Adagrad(0.1, initial_accumulator_value=0.3, epsilon=0.05)),
    "adadelta": lambda: trained_by(Adadelta(1.0, rho=0.8, epsilon=1e-4)),
    "nadam": lambda: trained_by(Nadam(0.03, 0.8, 0.9, epsilon=0.01)),
    # Each bound is one that some gradients pass and others do not.
    "clipnorm": lambda: trained_by(SGD(0.1, clipnorm=0.7)),
    "global_clipnorm": lambda: trained_by(SGD(0.1, global_clipnorm=1.0)),
    "clipvalue": lambda: trained_by(Adam(0.02, clipvalue=0.2)),
    "accumulation": lambda: trained_by(Adam(0.05, gradient_accumulation_steps=2)),
    "accumulation_with_all": lambda: trained_by(
        SGD(
            schedules.ExponentialDecay(0.2, 2, 0.5),
            momentum=0.5,
            weight_decay=0.1,
            global_clipnorm=0.5,
            gradient_accumulation_steps=4,
        )
    ),
    "exponential_decay": lambda: trained_by(AdamW(schedules.ExponentialDecay(0.05, 4, 0.5), 0.2)),
    "exponential_staircase": lambda: trained_by(SGD(schedules.ExponentialDecay(0.1, 4, 0.5, True))),
    "cosine_decay": lambda: trained_by(SGD(schedules.CosineDecay(0.1, 6, alpha=0.2))),
    "cosine_warmup": lambda: trained_by(
        SGD(schedules.CosineDecay(0.01, 12, warmup_target=0.1, warmup_steps=3))
    ),
    "piecewise_decay": lambda: trained_by(
        SGD(schedules.PiecewiseConstantDecay([2, 5], [0.1, 0.02, 0.06]))
    ),
    "resumed_adam": lambda: resumed(Adam(schedules.CosineDecay(0.03, 30), amsgrad=True)),
    "resumed_nadam": lambda: resumed(
        Nadam(0.02, beta_1=0.99, weight_decay=0.1, gradient_accumulation_steps=4)
    ),
    "resumed_rmsprop": lambda: resumed(RMSprop(0.005, momentum=0.5, centered=True)),
    "resumed_adadelta": lambda: resumed(Adadelta(1.0, epsilon=1e-4, gradient_accumulation_steps=2)),
}
