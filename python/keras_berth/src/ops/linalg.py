"""Norms, and the decompositions, which NumPy works out on the host."""

import math

import numpy as np

from keras_berth.engine.library import UnsupportedError
from keras_berth.engine.storage import Values
from keras_berth.src.host import on_host
from keras_berth.src.ops import numpy
from keras_berth.src.tensor import Operand, Option, Tensor, axes_of, convert, float_type


def _cholesky(a: Values, upper: bool = False) -> Values:
    try:
        lower = np.linalg.cholesky(a)
    except np.linalg.LinAlgError as error:
        raise ValueError(f"Cholesky decomposition failed: {error}") from None
    return np.swapaxes(lower, -1, -2) if upper else lower


def _cholesky_inverse(a: Values, upper: bool = False) -> Values:
    inverse = np.linalg.inv(np.swapaxes(a, -1, -2) if upper else a)
    return np.swapaxes(inverse, -1, -2) @ inverse


def _solve(a: Values, b: Values) -> Values:
    is_vector = np.ndim(b) == np.ndim(a) - 1
    return np.linalg.solve(a, np.expand_dims(b, -1))[..., 0] if is_vector else np.linalg.solve(a, b)


def _lu_factor(a: Values) -> tuple[Values, Values]:
    """Both triangles in one matrix, and the row that was swapped into each place."""
    factors = np.array(a, np.float64)
    pivots = np.empty((*a.shape[:-2], min(a.shape[-2:])), np.int32)
    for index in np.ndindex(pivots.shape):
        matrix, k = factors[index[:-1]], index[-1]
        row = pivots[index] = k + np.abs(matrix[k:, k]).argmax()
        matrix[[k, row]] = matrix[[row, k]]
        matrix[k + 1 :, k] /= matrix[k, k] or 1
        matrix[k + 1 :, k + 1 :] -= np.outer(matrix[k + 1 :, k], matrix[k, k + 1 :])
    return factors, pivots


def jvp(*_: Operand, **__: Operand) -> Tensor:
    raise UnsupportedError("Berth has no keras.ops.jvp. keras.ops.grad gives gradients.")


lu_factor = on_host("lu_factor", _lu_factor)
cholesky = on_host("cholesky", _cholesky)
cholesky_inverse = on_host("cholesky_inverse", _cholesky_inverse)
det, inv = on_host("det", np.linalg.det), on_host("inv", np.linalg.inv)
eig, eigh = on_host("eig", np.linalg.eig), on_host("eigh", np.linalg.eigh)
qr, svd = on_host("qr", np.linalg.qr), on_host("svd", np.linalg.svd)
pinv, matrix_rank = on_host("pinv", np.linalg.pinv), on_host("matrix_rank", np.linalg.matrix_rank)
solve = on_host("solve", _solve)
solve_triangular = on_host(
    "solve_triangular", lambda a, b, lower=False: _solve(np.tril(a) if lower else np.triu(a), b)
)
lstsq = on_host("lstsq", lambda a, b, rcond=None: np.linalg.lstsq(a, b, rcond)[0])


def matrix_power(a: Operand, n: int) -> Tensor:
    base = inv(a) if n < 0 else convert(a)
    result = numpy.broadcast_to(numpy.eye(base.shape[-1], dtype=base.dtype), base.shape)
    for bit in f"{abs(n):b}":
        result = result @ result @ base if bit == "1" else result @ result
    return result


def _of_vectors(sizes: Tensor, order: Option, axis: int) -> Tensor:
    if order in (math.inf, -math.inf):
        return (numpy.max if order > 0 else numpy.min)(sizes, axis, keepdims=True)
    if isinstance(order, str):
        raise ValueError(f"Invalid order for vector norm: {order}")
    if order in (0, 1):
        return numpy.sum(sizes if order else numpy.sign(sizes), axis, keepdims=True)
    return numpy.power(numpy.sum(sizes**order, axis, keepdims=True), 1 / order)


def norm(x: Operand, ord: Option = None, axis: Option = None, keepdims: bool = False) -> Tensor:
    x = convert(x, float_type(x))
    axes = axes_of(axis, x.ndim)
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return numpy.sqrt(numpy.sum(numpy.square(x), axes, keepdims))
    if len(axes) == 1:
        found = _of_vectors(numpy.absolute(x), ord, axes[0])
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        summed, other = axes if abs(ord) == 1 else axes[::-1]
        found = _of_vectors(_of_vectors(numpy.absolute(x), 1, summed), ord * math.inf, other)
    else:
        found = on_host("norm", np.linalg.norm)(x, ord, axes, True)
    return found if keepdims else numpy.squeeze(found, axes)
