"""Convolutions of sequences, images and volumes."""

import functools
from collections.abc import Sequence

from keras.src.backend.common import backend_utils, standardize_data_format

from keras_berth.engine import nodes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.nn.windows import (
    for_each_axis,
    last_two,
    on_images,
    padding_of,
    with_channels_last,
)
from keras_berth.src.ops.numpy.layout import along
from keras_berth.src.tensor import Operand, Option, Tensor, convert, float_type

Sizes = Sequence[int]


def _plane_of(kernel: Tensor) -> nodes.Node:
    return numpy.reshape(kernel, (*last_two(kernel.shape[:-2]), *kernel.shape[-2:])).node


def _spread_out(x: Tensor, axis: int, step: int) -> Tensor:
    """Puts step - 1 zeros between the elements of an axis."""
    widths = [(0, step - 1 if i == axis + 1 else 0) for i in range(x.ndim + 1)]
    spaced = numpy.pad(numpy.expand_dims(x, axis + 1), widths)
    shape = (*x.shape[:axis], x.shape[axis] * step, *x.shape[axis + 1 :])
    return along(numpy.reshape(spaced, shape), axis, None, (x.shape[axis] - 1) * step + 1)


def _resized(x: Tensor, edges: Sequence[Sizes]) -> Tensor:
    """Adds zeros to the ends of the axes after the batch. A negative number cuts instead."""
    widths = [(0, 0), *((max(a, 0), max(b, 0)) for a, b in edges)]
    x = numpy.pad(x, widths + [(0, 0)] * (x.ndim - len(widths)))
    for axis, (before, after) in enumerate(edges, 1):
        x = along(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
    return x


def _convolve(x: Tensor, kernel: Tensor, strides: Sizes, padding: int, dilation: Sizes) -> Tensor:
    if max(strides) > 1 and max(dilation) > 1:
        for axis, step in enumerate(dilation):
            kernel = _spread_out(kernel, axis, step)
        dilation = [1] * len(dilation)
    window = (padding, last_two(strides), last_two(dilation))

    def convolve(plane: Tensor, images: Tensor) -> Tensor:
        return Tensor(
            nodes.apply("conv2d", (images.node, _plane_of(plane), None), window), x.type_name
        )

    if x.ndim < 5:
        return on_images(functools.partial(convolve, kernel), x)
    # A volume's is the sum of a convolution of slices for each plane of the kernel.
    extent = (len(kernel) - 1) * dilation[0] + 1
    spare = max(extent - (x.shape[1] - 1) % strides[0] - 1, 0) * padding
    x = _resized(x, [(spare // 2, spare - spare // 2)])
    if x.shape[1] < extent:
        raise ValueError(f"The kernel {kernel.shape} is deeper than its input {x.shape}.")
    terms = [
        on_images(
            functools.partial(convolve, plane),
            along(x, 1, i * dilation[0], x.shape[1] - extent + i * dilation[0] + 1, strides[0]),
        )
        for i, plane in enumerate(kernel)
    ]
    return functools.reduce(numpy.add, terms)


def conv(
    inputs: Operand,
    kernel: Operand,
    strides: Option = 1,
    padding: str = "valid",
    data_format: Option = None,
    dilation_rate: Option = 1,
) -> Tensor:
    name = float_type(inputs, kernel)
    x, kernel = convert(inputs, name), convert(kernel, name)
    strides, dilation = (for_each_axis(each, x.ndim - 2) for each in (strides, dilation_rate))
    return with_channels_last(
        lambda x: _convolve(x, kernel, strides, padding_of(padding), dilation), x, data_format
    )


def depthwise_conv(
    inputs: Operand,
    kernel: Operand,
    strides: Option = 1,
    padding: str = "valid",
    data_format: Option = None,
    dilation_rate: Option = 1,
) -> Tensor:
    x, kernel = convert(inputs), convert(kernel)
    backend_utils.check_conv_input_channels(x, kernel, standardize_data_format(data_format))
    grouped = numpy.reshape(kernel, (*kernel.shape[:-2], 1, -1))
    return conv(x, grouped, strides, padding, data_format, dilation_rate)


def separable_conv(
    inputs: Operand,
    depthwise_kernel: Operand,
    pointwise_kernel: Operand,
    strides: Option = 1,
    padding: str = "valid",
    data_format: Option = None,
    dilation_rate: Option = 1,
) -> Tensor:
    x = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(x, pointwise_kernel, data_format=data_format)


def _transpose(
    x: Tensor, kernel: Tensor, strides: Sizes, dilation: Sizes, margins: Sequence[Sizes]
) -> Tensor:
    """It is a convolution of the spread-out input, with those `margins`, by the flipped kernel."""
    extents = [(size - 1) * step + 1 for size, step in zip(kernel.shape, dilation, strict=False)]
    if x.ndim == 5 or (max(strides) > 1 and max(dilation) > 1):
        for axis, step in enumerate(strides, 1):
            x = _spread_out(x, axis, step)
        flipped = numpy.swapaxes(numpy.flip(kernel, range(len(strides))), -1, -2)
        return _convolve(_resized(x, margins), flipped, [1] * len(strides), 0, dilation)
    full = [(n - 1) * s + e for n, s, e in zip(x.shape[1:-1], strides, extents, strict=True)]
    edges = [(a + 1 - e, b + 1 - e) for (a, b), e in zip(margins, extents, strict=True)]
    cuts = [max(extent - stride, 0) for extent, stride in zip(extents, strides, strict=True)]
    is_same = edges == [(-(cut // 2), cut // 2 - cut) for cut in cuts]
    size = last_two([n - cut * is_same for n, cut in zip(full, cuts, strict=True)])
    window = (int(is_same), last_two(strides), last_two(dilation))

    def transpose(images: Tensor) -> Tensor:
        node = nodes.apply("conv2d_transpose", (images.node, _plane_of(kernel)), *size, window)
        return Tensor(node, x.type_name)

    return on_images(transpose, x) if is_same else _resized(on_images(transpose, x), edges)


def conv_transpose(
    inputs: Operand,
    kernel: Operand,
    strides: Option = 1,
    padding: str = "valid",
    output_padding: Option = None,
    data_format: Option = None,
    dilation_rate: Option = 1,
) -> Tensor:
    name = float_type(inputs, kernel)
    x, kernel = convert(inputs, name), convert(kernel, name)
    data_format = standardize_data_format(data_format)
    backend_utils.check_conv_transpose_input_channels(x, kernel, data_format)
    strides, dilation = (for_each_axis(each, x.ndim - 2) for each in (strides, dilation_rate))
    margins = backend_utils.compute_conv_transpose_padding_args_for_jax(
        x.shape, kernel.shape, strides, padding, output_padding, dilation
    )
    return with_channels_last(
        lambda x: _transpose(x, kernel, strides, dilation, margins), x, data_format
    )
