"""Resizing, as a weighted sum along each axis."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from keras_berth.engine import nodes
from keras_berth.engine.library import FLOAT32
from keras_berth.src.ops import numpy
from keras_berth.src.ops.image.batches import check_choice, on_batch
from keras_berth.src.ops.numpy.layout import along, picked
from keras_berth.src.tensor import Operand, Option, Tensor, axes_of, convert, float_type, sizes


def _cubic(x: Tensor) -> Tensor:
    near, far = (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    return numpy.where(x < 1, near, numpy.where(x < 2, far, 0))


def _lanczos(radius: int) -> Callable[[Tensor], Tensor]:
    return lambda x: numpy.where(x > radius, 0, numpy.sinc(x) * numpy.sinc(x / radius))


# The weight of a pixel by its distance.
_FILTERS: dict[str, Callable[[Tensor], Tensor]] = {
    **dict.fromkeys(("linear", "bilinear", "trilinear"), lambda x: numpy.maximum(1 - x, 0)),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), _cubic),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
}


def _resampled(
    x: Tensor, axis: int, length: int, line: Sequence[Operand], method: str, antialias: bool
) -> Tensor:
    """Place p of `x` lands at scale * p + translation, which are the `line`."""
    scale, translation = line
    sources = (convert(np.arange(length) + 0.5) - translation) / scale
    distances = numpy.absolute(sources - convert(np.arange(x.shape[axis])[:, None] + 0.5))
    weights = _FILTERS[method](distances * (numpy.minimum(scale, 1.0) if antialias else 1))
    weights = numpy.divide_no_nan(weights, numpy.sum(weights, 0))
    weights = numpy.where((sources >= 0) & (sources <= x.shape[axis]), weights, 0)
    if not weights.node.is_traced and not weights.node.is_watched:
        weights = convert(weights.numpy())  # Once, and not in every step.
    return numpy.moveaxis(numpy.moveaxis(x, axis, -1) @ convert(weights, x.type_name), -1, axis)


def scale_and_translate(
    images: Operand,
    output_shape: Option,
    scale: Operand,
    translation: Operand,
    spatial_dims: Option,
    method: str,
    antialias: bool = True,
) -> Tensor:
    check_choice("method", method, _FILTERS)
    x = convert(images, float_type(images))
    for axis, *line in zip(axes_of(spatial_dims, x.ndim), scale, translation, strict=True):
        x = _resampled(x, axis, sizes(output_shape)[axis], line, method, antialias)
    return x


def _in_proportion(x: Tensor, size: Sequence[int], pads: bool, fill_value: Operand) -> Tensor:
    height, width = x.shape[1:3]
    fitting = {1: int(width * size[0] / size[1]), 2: int(height * size[1] / size[0])}
    for axis, length in fitting.items():
        excess = x.shape[axis] - max(length, 1)
        if pads and excess < 0:
            widths = [(-excess // 2,) * 2 if i == axis else (0, 0) for i in range(4)]
            x = numpy.pad(x, widths, constant_values=fill_value)
        elif not pads and excess > 0:
            x = along(x, axis, excess // 2, excess // 2 + max(length, 1))
    return x


def _resized(x: Tensor, size: Sequence[int], interpolation: str, antialias: bool) -> Tensor:
    factors = [new // old for new, old in zip(size, x.shape[1:3], strict=True)]
    is_whole = all(new % old == 0 for new, old in zip(size, x.shape[1:3], strict=True))
    if interpolation != "nearest":
        x = convert(x, float_type(x))
    if (
        is_whole
        and interpolation in ("nearest", "bilinear")
        and x.node.kind == FLOAT32
        and x.size > 0
    ):
        node = nodes.apply("upsample2d", (x.node,), *factors, int(interpolation == "bilinear"))
        return Tensor(node, x.type_name) if math.prod(factors) > 1 else x
    for axis, new in enumerate(size, 1):
        old = x.shape[axis]
        if old != new and interpolation == "nearest":
            x = picked(x, (2 * np.arange(new) + 1) * old // (2 * new), axis)
        elif old != new:
            x = _resampled(x, axis, new, (new / old, 0), interpolation, antialias)
    return x


def resize(
    images: Operand,
    size: Option,
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: Operand = 0.0,
    data_format: Option = None,
) -> Tensor:
    choices = ("bilinear", "nearest", "lanczos3", "lanczos5", "bicubic")
    check_choice("interpolation", interpolation, choices)
    check_choice("fill_mode", fill_mode, ("constant",))
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ValueError(
            "Only one of `pad_to_aspect_ratio` & `crop_to_aspect_ratio` can be `True`."
        )
    if len(size := sizes(size)) != 2:
        raise ValueError(f"Argument `size` must be a tuple of two elements. Received: size={size}")

    def apply(x: Tensor) -> Tensor:
        if crop_to_aspect_ratio or pad_to_aspect_ratio:
            x = _in_proportion(x, size, pad_to_aspect_ratio, fill_value)
        return _resized(x, size, interpolation, antialias)

    return on_batch(apply, images, data_format)
