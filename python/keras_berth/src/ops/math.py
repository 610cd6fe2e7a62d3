"""Segments, ranks, special functions and Fourier transforms."""

import functools
import math
from collections.abc import Callable

import numpy as np

from keras_berth.engine import nodes
from keras_berth.src import dtypes
from keras_berth.src.host import on_host
from keras_berth.src.ops import numpy
from keras_berth.src.ops.core import reduce_rows, stop_gradient
from keras_berth.src.ops.fourier import (  # noqa: F401
    extract_sequences,
    fft,
    fft2,
    ifft2,
    irfft,
    istft,
    rfft,
    stft,
)
from keras_berth.src.ops.numpy.elementwise import in_signed_order, on_floats
from keras_berth.src.ops.numpy.layout import along
from keras_berth.src.tensor import Operand, Option, Tensor, convert, float_type, whole

rsqrt, erf, erfc = on_floats("rsqrt"), on_floats("erf"), on_floats("erfc")
logdet = on_host("logdet", lambda x: np.linalg.slogdet(x)[1])


def _by_segment(
    reduction: str,
    data: Operand,
    segment_ids: Operand,
    num_segments: Option = None,
    sorted: bool = False,
) -> Tensor:
    data, ids = convert(data), convert(segment_ids, "int32")
    if num_segments is None:
        num_segments = ids.values("A segment's op", "Give it num_segments").max() + 1
    count = whole(num_segments)
    largest = math.inf if dtypes.is_float(data.type_name) else int(np.iinfo(data.dtype).max)
    lowest = -largest if largest == math.inf else int(np.iinfo(data.dtype).min)
    start = {"add": 0, "mul": 1, "max": lowest, "min": largest}[reduction]
    table = numpy.full((count, *data.shape[ids.ndim :]), start, data.type_name)
    rows = numpy.ravel(numpy.where(ids < 0, count, ids))
    return reduce_rows(table, rows, numpy.reshape(data, (ids.size, *table.shape[1:])), reduction)


segment_sum: Callable[..., Tensor] = functools.partial(_by_segment, "add")
segment_prod: Callable[..., Tensor] = functools.partial(_by_segment, "mul")
segment_max: Callable[..., Tensor] = functools.partial(_by_segment, "max")
segment_min: Callable[..., Tensor] = functools.partial(_by_segment, "min")


def top_k(
    x: Operand, k: Option, sorted: bool = True, is_stable: bool = True
) -> tuple[Tensor, Tensor]:
    x = convert(x)
    if whole(k) > x.shape[-1]:
        raise ValueError(f"top_k cannot take k={k} from the last axis of shape {x.shape}.")
    order = Tensor(nodes.apply("argsort", (in_signed_order(x).node,), -1, True), "int32")
    places = along(order, -1, None, whole(k))
    return numpy.take_along_axis(x, places, -1), places


def in_top_k(targets: Operand, predictions: Operand, k: Option) -> Tensor:
    own = numpy.take_along_axis(predictions, numpy.expand_dims(targets, -1), -1)
    own = numpy.where(numpy.isnan(own), -math.inf, own)
    return numpy.less(numpy.sum(numpy.greater(predictions, own), -1), k)


def logsumexp(x: Operand, axis: Option = None, keepdims: bool = False) -> Tensor:
    x = convert(x, float_type(x))
    peak = stop_gradient(numpy.max(x, axis, keepdims=True))
    peak = numpy.where(numpy.isfinite(peak), peak, 0)
    logarithm = numpy.log(numpy.sum(numpy.exp(x - peak), axis, keepdims))
    return numpy.add(logarithm, numpy.reshape(peak, logarithm.shape))


def cdist(x: Operand, y: Operand) -> Tensor:
    gaps = numpy.expand_dims(x, -2) - numpy.expand_dims(y, -3)
    return numpy.sqrt(numpy.sum(numpy.square(gaps), -1))


def erfinv(x: Operand) -> Tensor:
    """Winitzki's estimate is within 2e-3, and each of Newton's steps squares that."""
    x = convert(x, float_type(x))
    size = numpy.absolute(x)
    logarithm = numpy.log1p(-size * size)
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    root = numpy.sqrt(middle * middle - logarithm / 0.147) - middle
    y = stop_gradient(numpy.sqrt(numpy.maximum(root, 0)))
    for _ in range(2):
        excess = numpy.where(size < 0.5, erf(y) - size, (1 - size) - erfc(y))
        y = y - excess * numpy.exp(y * y) * (math.sqrt(math.pi) / 2)
    return numpy.multiply(numpy.where(size == 1, math.inf, y), numpy.where(x < 0, -1, 1))


def _incomplete_gamma(a: float, x: float) -> float:
    """Its series, whose terms are summed from their logarithms so that none overflows."""
    if not (0 < a < math.inf and 0 < x < math.inf):
        return 0.0 if x == 0 < a else 1.0 if x == math.inf > a > 0 else math.nan
    first = max(int(x - a - 10 * math.sqrt(x)), 0)
    powers = (a + n for n in range(first, first + int(20 * math.sqrt(x)) + 50))
    return sum(math.exp(n * math.log(x) - x - math.lgamma(n + 1)) for n in powers)


gammainc = on_host("gammainc", np.vectorize(_incomplete_gamma, [np.float32]))
