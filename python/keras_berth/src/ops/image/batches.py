"""Brings one image or many, in either format, into the library's form."""

from collections.abc import Callable

from keras_berth.src.ops import numpy
from keras_berth.src.ops.nn.windows import with_channels_last
from keras_berth.src.tensor import Operand, Option, Tensor, convert


def on_batch(function: Callable[[Tensor], Tensor], images: Operand, data_format: Option) -> Tensor:
    x = convert(images)
    if x.ndim not in (3, 4):
        raise ValueError(
            "Invalid images rank: expected rank 3 (single image) or rank 4 (batch of images). "
            f"Received input with shape: images.shape={x.shape}"
        )
    if x.ndim == 4:
        return with_channels_last(function, x, data_format)
    return numpy.squeeze(with_channels_last(function, x[None], data_format), 0)


def check_choice(name: str, value: Option, choices: Option) -> None:
    if value not in choices:
        raise ValueError(
            f"Invalid value for argument `{name}`. Expected one of {set(choices)}. "
            f"Received: {name}={value}"
        )
