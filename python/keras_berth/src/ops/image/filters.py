"""Filters that treat each channel alike."""

import numpy as np

from keras_berth.src.ops import numpy
from keras_berth.src.ops.image.batches import on_batch
from keras_berth.src.ops.nn.convolution import depthwise_conv
from keras_berth.src.tensor import Operand, Option, Tensor, convert, sizes


def _filtered(images: Operand, kernel: Tensor, data_format: Option) -> Tensor:
    def apply(x: Tensor) -> Tensor:
        kernels = numpy.broadcast_to(kernel[:, :, None, None], (*kernel.shape, x.shape[-1], 1))
        return convert(depthwise_conv(x, kernels, 1, "same", "channels_last"), x.type_name)

    return on_batch(apply, images, data_format)


def gaussian_blur(
    images: Operand,
    kernel_size: Option = (3, 3),
    sigma: Operand = (1.0, 1.0),
    data_format: Option = None,
) -> Tensor:
    bells = []
    for size, spread in zip(sizes(kernel_size), convert(sigma, "float32"), strict=True):
        bell = numpy.exp(-0.5 * numpy.square(convert(np.arange(size) - (size - 1) / 2) / spread))
        bells.append(bell / numpy.sum(bell))
    return _filtered(images, numpy.outer(*bells), data_format)


def sobel_edges(images: Operand, data_format: Option = None) -> Tensor:
    down = np.outer([-1.0, 0, 1], [1, 2, 1])
    return numpy.stack([_filtered(images, convert(k), data_format) for k in (down, down.T)], -1)
