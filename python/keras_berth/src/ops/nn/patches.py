"""Moving between an image's pixels and its channels."""

import numpy as np

from keras_berth.engine.storage import Values
from keras_berth.src.ops import numpy
from keras_berth.src.ops.nn.windows import for_each_axis
from keras_berth.src.ops.numpy.indexing import scatter_rows
from keras_berth.src.ops.numpy.layout import picked
from keras_berth.src.tensor import Operand, Option, Tensor, convert


def _patch_pixels(size: Option, *window: Option) -> Values:
    """For each place in a patch and each patch, the pixel's number; or one past the last."""
    kernel, dilation, padding, stride = (for_each_axis(option, 2) for option in window)
    height, width = for_each_axis(size, 2)
    rows, columns = (
        np.arange(k)[:, None] * d + np.arange(0, n + 2 * p - (k - 1) * d, s) - p
        for n, k, d, p, s in zip((height, width), kernel, dilation, padding, stride, strict=True)
    )
    rows, columns = rows[:, None, :, None], columns[None, :, None, :]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return np.where(inside, rows * width + columns, height * width).reshape(np.prod(kernel), -1)


def unfold(
    input: Operand,
    kernel_size: Option,
    dilation: Option = 1,
    padding: Option = 0,
    stride: Option = 1,
) -> Tensor:
    x = convert(input)
    pixels = _patch_pixels(x.shape[2:], kernel_size, dilation, padding, stride)
    lines = numpy.pad(numpy.reshape(x, (*x.shape[:2], -1)), [(0, 0), (0, 0), (0, 1)])
    return numpy.reshape(picked(lines, pixels, 2), (len(x), -1, pixels.shape[1]))


def fold(
    x: Operand,
    output_size: Option,
    kernel_size: Option,
    dilation: Option = 1,
    padding: Option = 0,
    stride: Option = 1,
) -> Tensor:
    x, size = convert(x), for_each_axis(output_size, 2)
    pixels = _patch_pixels(size, kernel_size, dilation, padding, stride)
    terms = numpy.transpose(numpy.reshape(x, (-1, pixels.size)))
    zeros = numpy.zeros((size[0] * size[1], terms.shape[1]), x.type_name)
    sums = numpy.transpose(scatter_rows(zeros, pixels, terms, adds=True))
    return numpy.reshape(sums, (len(x), -1, *size))


def _regrouped(x: Tensor, split: Option, order: Option, shape: Option) -> Tensor:
    return numpy.reshape(numpy.transpose(numpy.reshape(x, split), order), shape)


def depth_to_space(x: Operand, block_size: int, data_format: str = "channels_last") -> Tensor:
    x, b = convert(x), block_size
    if data_format == "channels_first":
        n, c, h, w = x.shape
        return _regrouped(x, (n, -1, b, b, h, w), (0, 1, 4, 2, 5, 3), (n, c // b**2, h * b, w * b))
    n, h, w, c = x.shape
    return _regrouped(x, (n, h, w, b, b, -1), (0, 1, 3, 2, 4, 5), (n, h * b, w * b, c // b**2))


def space_to_depth(x: Operand, block_size: int, data_format: str = "channels_last") -> Tensor:
    x, b = convert(x), block_size
    if data_format == "channels_first":
        n, c, h, w = x.shape
        split = (n, c, h // b, b, w // b, b)
        return _regrouped(x, split, (0, 1, 3, 5, 2, 4), (n, c * b**2, h // b, w // b))
    n, h, w, c = x.shape
    split = (n, h // b, b, w // b, b, c)
    return _regrouped(x, split, (0, 1, 3, 2, 4, 5), (n, h // b, w // b, c * b**2))
