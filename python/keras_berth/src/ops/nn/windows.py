"""What convolution and pooling share. The library has both for images with their channels last."""

from collections.abc import Callable, Sequence

from keras.src.backend.common import standardize_data_format

from keras_berth.src.ops import numpy
from keras_berth.src.tensor import Operand, Option, Tensor, convert, sizes

PADDINGS = {"valid": 0, "same": 1}


def for_each_axis(value: Option, count: int) -> tuple[int, ...]:
    given = sizes(value)
    return given * count if len(given) == 1 else given


def padding_of(name: str) -> int:
    if name.lower() not in PADDINGS:
        raise ValueError(f"Invalid padding '{name}', must be 'same' or 'valid'.")
    return PADDINGS[name.lower()]


def with_channels_last(
    function: Callable[[Tensor], Tensor], inputs: Operand, data_format: Option
) -> Tensor:
    """The library cancels the transposes between neighbours."""
    x = convert(inputs)
    if standardize_data_format(data_format) == "channels_last":
        return function(x)
    return numpy.moveaxis(function(numpy.moveaxis(x, 1, -1)), -1, 1)


def on_images(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A sequence is an image of one row, and a volume a batch of its slices."""
    outer: Sequence[int] = x.shape[:-3] if x.ndim > 3 else x.shape[:1]
    image = x.shape[-3:] if x.ndim > 3 else (1, *x.shape[1:])
    if x.shape[0] == 0:
        y = function(numpy.zeros((1, *image), x.type_name))
        return numpy.zeros((*outer, *y.shape[1 + (x.ndim == 3) :]), y.type_name)
    y = function(numpy.reshape(x, (-1, *image)))
    return numpy.reshape(y, (*outer, *y.shape[1 + (x.ndim == 3) :]))


def last_two(values: Sequence[int]) -> tuple[int, ...]:
    return (1, *values)[-2:]
