"""Fourier transforms, as products with a matrix. That suits the few thousand points of a frame."""

import numpy as np

from keras_berth.engine.library import UnsupportedError
from keras_berth.src import dtypes
from keras_berth.src.ops import numpy
from keras_berth.src.ops.numpy.indexing import scatter_rows
from keras_berth.src.ops.numpy.layout import along, picked
from keras_berth.src.tensor import Operand, Option, Tensor, convert

Pair = tuple[Tensor, Tensor]

# Its two matrices then take 512 MiB.
_MOST_POINTS = 8192


def _waves(points: int, rows: int, columns: int) -> Pair:
    if points > _MOST_POINTS:
        raise UnsupportedError(f"A Fourier transform can have {_MOST_POINTS} points, not {points}.")
    angles = np.outer(np.arange(rows), np.arange(columns)) % points * (2 * np.pi / points)
    return convert(np.cos(angles), "float32"), convert(np.sin(angles), "float32")


def _pair(x: Operand) -> Pair:
    if not isinstance(x, tuple | list) or len(x) != 2:
        raise ValueError(
            f"Input `x` should be a tuple of two tensors - real and imaginary. Got {x}"
        )
    real, imaginary = map(convert, x)
    if real.shape != imaginary.shape:
        raise ValueError("Both the real and imaginary parts should have the same shape.")
    if not (dtypes.is_float(real.type_name) and dtypes.is_float(imaginary.type_name)):
        raise ValueError("At least one tensor in input `x` is not of type float.")
    return real, imaginary


def fft(x: Operand) -> Pair:
    real, imaginary = _pair(x)
    cosines, sines = _waves(*[real.shape[-1]] * 3)
    return real @ cosines + imaginary @ sines, imaginary @ cosines - real @ sines


def fft2(x: Operand) -> Pair:
    for _ in range(2):
        x = [numpy.swapaxes(part, -1, -2) for part in fft(x)]
    return x[0], x[1]


def ifft2(x: Operand) -> Pair:
    imaginary, real = fft2(_pair(x)[::-1])
    return real / (count := real.shape[-1] * real.shape[-2]), imaginary / count


def rfft(x: Operand, fft_length: int | None = None) -> Pair:
    x = convert(x)
    points = fft_length or x.shape[-1]
    x = along(x, -1, None, points)
    cosines, sines = _waves(points, x.shape[-1], points // 2 + 1)
    return x @ cosines, -(x @ sines)


def irfft(x: Operand, fft_length: int | None = None) -> Tensor:
    real, imaginary = _pair(x)
    points = fft_length or 2 * (real.shape[-1] - 1)
    real, imaginary = (along(part, -1, None, points // 2 + 1) for part in (real, imaginary))
    cosines, sines = _waves(points, real.shape[-1], points)
    # Each frequency stands for its mirror image too, unless it is its own.
    counts = convert(np.where(np.arange(real.shape[-1]) * 2 % points, 2, 1) / points, real.dtype)
    return numpy.subtract((real * counts) @ cosines, (imaginary * counts) @ sines)


def _frame_places(count: int, length: int, stride: int) -> Operand:
    return np.arange(count)[:, None] * stride + np.arange(length)


def extract_sequences(x: Operand, sequence_length: int, sequence_stride: int) -> Tensor:
    x = convert(x)
    count = max((x.shape[-1] - sequence_length) // sequence_stride + 1, 0)
    return picked(x, _frame_places(count, sequence_length, sequence_stride), x.ndim - 1)


def _window(window: Option, length: int, points: int) -> Tensor:
    """It is centred among the points of a frame."""
    if points < length:
        raise ValueError(
            "`fft_length` must equal or larger than `sequence_length`. "
            f"Received: sequence_length={length}, fft_length={points}"
        )
    if window is None:
        return numpy.ones(points)
    if isinstance(window, str):
        if window not in ("hann", "hamming"):
            raise ValueError(
                f'If a string is passed to `window`, it must be one of `"hann"`, `"hamming"`. '
                f"Received: window={window}"
            )
        window = (np.hanning if window == "hann" else np.hamming)(length + 1)[:-1]
    shape = convert(window, "float32")
    if shape.shape != (length,):
        raise ValueError(f"The shape of `window` must be equal to [sequence_length]: {shape.shape}")
    return numpy.pad(shape, [((points - length) // 2, (points - length + 1) // 2)])


def stft(
    x: Operand,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    window: Option = "hann",
    center: bool = True,
) -> Pair:
    x = convert(x)
    if x.type_name != "float32":
        raise TypeError(f"Invalid input type. Expected `float32` or `float64`. Received: {x.dtype}")
    shape = _window(window, sequence_length, fft_length)
    if center:
        x = numpy.pad(x, [(0, 0)] * (x.ndim - 1) + [(fft_length // 2,) * 2], "reflect")
    return rfft(extract_sequences(x, fft_length, sequence_stride) * shape)


def _overlapped(frames: Tensor, stride: int) -> Tensor:
    *outer, count, points = frames.shape
    terms = numpy.transpose(numpy.reshape(frames, (-1, count * points)))
    zeros = numpy.zeros((points + stride * (count - 1), terms.shape[1]), frames.dtype)
    sums = scatter_rows(zeros, _frame_places(count, points, stride), terms, adds=True)
    return numpy.reshape(numpy.transpose(sums), (*outer, -1))


def istft(
    x: Operand,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    length: int | None = None,
    window: Option = "hann",
    center: bool = True,
) -> Tensor:
    frames, shape = irfft(x, fft_length), _window(window, sequence_length, fft_length)
    signal = _overlapped(frames * shape, sequence_stride)
    if window is not None:
        energy = _overlapped(numpy.broadcast_to(shape * shape, frames.shape[-2:]), sequence_stride)
        signal = signal / numpy.where(energy > 1e-10, energy, 1)
    start = fft_length // 2 if center else 0
    return along(signal, -1, start, signal.shape[-1] - start if length is None else start + length)
