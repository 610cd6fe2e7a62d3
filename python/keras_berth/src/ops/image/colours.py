"""Colour spaces."""

from collections.abc import Callable

from keras_berth.src import dtypes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.image.batches import on_batch
from keras_berth.src.tensor import Operand, Option, Tensor, convert, float_type


def _grey(x: Tensor) -> Tensor:
    if x.shape[-1] == 1:
        return x
    if x.shape[-1] != 3:
        raise ValueError(f"Invalid channel size: expected 3 (RGB) or 1 (Grayscale). Got {x.shape}")
    shares = convert([[0.2989], [0.587], [0.114]], float_type(x))
    return convert(x @ shares, x.type_name)


def rgb_to_grayscale(images: Operand, data_format: Option = None) -> Tensor:
    return on_batch(_grey, images, data_format)


def _on_floats(
    function: Callable[[Tensor], Tensor], images: Operand, data_format: Option
) -> Tensor:
    x = convert(images)
    if not dtypes.is_float(x.type_name):
        raise ValueError(f"Invalid images dtype: expected float dtype. Received: {x.type_name}")
    return on_batch(function, x, data_format)


def _hsv(x: Tensor) -> Tensor:
    red, green, blue = numpy.split(x, 3, -1)
    value = numpy.max(x, -1, keepdims=True)
    chroma = value - numpy.min(x, -1, keepdims=True)
    sixths = numpy.select(
        [value == red, value == green],
        [green - blue, blue - red + 2 * chroma],
        red - green + 4 * chroma,
    )
    hue = numpy.divide_no_nan(sixths, 6 * chroma)
    saturation = numpy.where(value > 0, numpy.divide_no_nan(chroma, value), 0)
    return numpy.concatenate([numpy.where(hue < 0, hue + 1, hue), saturation, value], -1)


def _rgb(x: Tensor) -> Tensor:
    hue, saturation, value = numpy.split(x, 3, -1)
    phase = (hue * 6 + convert([5, 3, 1], x.type_name)) % 6
    return numpy.multiply(value, 1 - saturation * numpy.clip(numpy.minimum(phase, 4 - phase), 0, 1))


def rgb_to_hsv(images: Operand, data_format: Option = None) -> Tensor:
    return _on_floats(_hsv, images, data_format)


def hsv_to_rgb(images: Operand, data_format: Option = None) -> Tensor:
    return _on_floats(_rgb, images, data_format)
