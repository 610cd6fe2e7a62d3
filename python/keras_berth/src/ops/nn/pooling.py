"""Pooling of sequences, images and volumes."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from keras_berth.engine import nodes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.nn.windows import (
    for_each_axis,
    last_two,
    on_images,
    padding_of,
    with_channels_last,
)
from keras_berth.src.ops.numpy.layout import picked
from keras_berth.src.tensor import Operand, Option, Tensor, convert, node_as


def _pool_images(op: str, size: Sequence[int], window: Option, images: Tensor) -> Tensor:
    node = nodes.apply(op, (node_as(images, "float32"),), *size, window)
    return convert(Tensor(node, "float32"), images.type_name)


def _pool(op: str, pool_size: Option, strides: Option, padding: str, x: Tensor) -> Tensor:
    size = for_each_axis(pool_size, x.ndim - 2)
    steps = size if strides is None else for_each_axis(strides, x.ndim - 2)
    window = (padding_of(padding), last_two(steps), (1, 1))
    y = on_images(functools.partial(_pool_images, op, last_two(size), window), x)
    if y.ndim < 5:
        return y
    columns = numpy.reshape(y, (*y.shape[:2], y.shape[2] * y.shape[3], y.shape[4]))
    columns = _pool(op, (size[0], 1), (steps[0], 1), padding, columns)
    return numpy.reshape(columns, (*columns.shape[:2], *y.shape[2:]))


def _pooling(op: str) -> Callable[..., Tensor]:
    def pool(
        inputs: Operand,
        pool_size: Option,
        strides: Option = None,
        padding: str = "valid",
        data_format: Option = None,
    ) -> Tensor:
        function = functools.partial(_pool, op, pool_size, strides, padding)
        return with_channels_last(function, inputs, data_format)

    return pool


max_pool, average_pool = _pooling("max_pool2d"), _pooling("average_pool2d")


def _pool_adaptively(is_mean: bool, output_size: Option, x: Tensor) -> Tensor:
    """Windows differ in size by 1 at most, so a short one takes its last element twice."""
    for axis, count in enumerate(for_each_axis(output_size, x.ndim - 2), 1):
        starts = np.arange(count)[:, None] * x.shape[axis] // count
        lengths = -(-np.arange(1, count + 1)[:, None] * x.shape[axis] // count) - starts
        offsets = np.arange(lengths.max())
        windows = picked(x, starts + np.minimum(offsets, lengths - 1), axis)
        if is_mean:
            shares = ((offsets < lengths) / lengths).reshape(count, -1, *[1] * (x.ndim - axis - 1))
            windows = windows * convert(shares, x.type_name)
        x = (numpy.sum if is_mean else numpy.max)(windows, axis + 1)
    return x


def adaptive_average_pool(
    inputs: Operand, output_size: Option, data_format: Option = None
) -> Tensor:
    function = functools.partial(_pool_adaptively, True, output_size)
    return with_channels_last(function, inputs, data_format)


def adaptive_max_pool(inputs: Operand, output_size: Option, data_format: Option = None) -> Tensor:
    function = functools.partial(_pool_adaptively, False, output_size)
    return with_channels_last(function, inputs, data_format)
