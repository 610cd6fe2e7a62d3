"""Sampling images at coordinates."""

import functools
import itertools
from collections.abc import Callable

from keras_berth.engine import nodes
from keras_berth.src import dtypes, random
from keras_berth.src.ops import numpy
from keras_berth.src.ops.image.batches import check_choice, on_batch
from keras_berth.src.ops.image.filters import gaussian_blur
from keras_berth.src.ops.numpy.layout import picked
from keras_berth.src.tensor import Operand, Option, Tensor, convert, node_as

# In the library's order. It lacks the last fill mode.
_INTERPOLATIONS = ("nearest", "bilinear")
_FILL_MODES = ("reflect", "wrap", "nearest", "constant", "mirror")


def _mirrored(place: Tensor, last: Operand) -> Tensor:
    """Reflects a place at 0 and at `last`."""
    return numpy.multiply(abs((place + last) % numpy.maximum(2 * last, 1) - last), last > 0)


def _like(result: Tensor, x: Tensor) -> Tensor:
    return convert(result if dtypes.is_float(x.type_name) else numpy.round(result), x.type_name)


def _warp(
    x: Tensor, places: Tensor, interpolation: str, fill_mode: str, fill_value: Operand
) -> Tensor:
    check_choice("interpolation", interpolation, _INTERPOLATIONS)
    check_choice("fill_mode", fill_mode, _FILL_MODES)
    if fill_mode == "mirror":
        places, fill_mode = _mirrored(places, convert(x.shape[1:3], "float32") - 1), "nearest"
    how = _INTERPOLATIONS.index(interpolation), _FILL_MODES.index(fill_mode), float(fill_value)
    return _like(
        Tensor(nodes.apply("warp2d", (node_as(x, "float32"), places.node), *how), "float32"), x
    )


def _grid(x: Tensor, transforms: Operand) -> Tensor:
    rows = node_as(numpy.reshape(transforms, (-1, 8)), "float32")
    return Tensor(nodes.apply("transform_grid", (rows,), *x.shape[1:3]), "float32")


def affine_transform(
    images: Operand,
    transform: Operand,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Operand = 0,
    data_format: Option = None,
) -> Tensor:
    transform = convert(transform)
    if transform.ndim not in (1, 2):
        raise ValueError(f"Invalid transform rank: expected rank 1 or 2. Got {transform.shape}")
    return on_batch(
        lambda x: _warp(x, _grid(x, transform), interpolation, fill_mode, fill_value),
        images,
        data_format,
    )


def _square_to(corners: Tensor) -> Tensor:
    """The projective maps that take the three axes and (1, 1, 1) to each set of four points."""
    points = numpy.pad(corners, [(0, 0), (0, 0), (0, 1)], constant_values=1)
    basis = numpy.swapaxes(points[:, :3], 1, 2)
    return numpy.multiply(basis, numpy.sum(_adjugate(basis) * points[:, None, 3], -1)[:, None])


def _adjugate(matrices: Tensor) -> Tensor:
    """The inverse but for a factor, which a projective map ignores."""
    columns = [matrices[:, :, i] for i in range(3)]
    return numpy.stack([numpy.cross(columns[i - 2], columns[i - 1]) for i in range(3)], 1)


def compute_homography_matrix(start_points: Operand, end_points: Operand) -> Tensor:
    starts, ends = convert(start_points, "float32"), convert(end_points, "float32")
    # Products of five pixels' places would overflow, so the points are brought near 1.
    unit = numpy.max(numpy.absolute(numpy.concatenate([starts, ends], 1)), (1, 2), keepdims=True)
    flat = numpy.reshape(_square_to(starts / unit) @ _adjugate(_square_to(ends / unit)), (-1, 9))
    return numpy.multiply(
        flat[:, :8] / flat[:, 8:], unit[:, 0] ** convert([0.0, 0, 1] * 2 + [-1] * 2)
    )


def perspective_transform(
    images: Operand,
    start_points: Operand,
    end_points: Operand,
    interpolation: str = "bilinear",
    fill_value: Operand = 0,
    data_format: Option = None,
) -> Tensor:
    starts, ends = convert(start_points), convert(end_points)
    if starts.shape != ends.shape or starts.shape[-2:] != (4, 2) or starts.ndim > 3:
        raise ValueError(
            "start_points and end_points must have the same shape, of (4, 2) or (N, 4, 2). "
            f"Received {starts.shape} and {ends.shape}"
        )
    transforms = compute_homography_matrix(*(numpy.reshape(x, (-1, 4, 2)) for x in (starts, ends)))
    return affine_transform(images, transforms, interpolation, "constant", fill_value, data_format)


def elastic_transform(
    images: Operand,
    alpha: Operand = 20.0,
    sigma: Operand = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: Operand = 0.0,
    seed: Option = None,
    data_format: Option = None,
) -> Tensor:
    def apply(x: Tensor) -> Tensor:
        noise = random.normal((*x.shape[:3], 2), stddev=sigma, dtype="float32", seed=seed)
        width = int(6 * float(sigma)) | 1
        shifts = gaussian_blur(noise, (width, width), (sigma, sigma), "channels_last") * alpha
        places = _grid(x, [1.0, 0, 0, 0, 1, 0, 0, 0]) + shifts
        return _warp(x, places, interpolation, fill_mode, fill_value)

    return on_batch(apply, images, data_format)


_FOLDS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "reflect": lambda i, size: numpy.minimum(i % (2 * size), (-1 - i) % (2 * size)),
    "wrap": numpy.mod,
    "nearest": lambda i, size: numpy.clip(i, 0, size - 1),
    "constant": lambda i, size: numpy.clip(i, 0, size - 1),
    "mirror": lambda i, size: _mirrored(i, size - 1),
}


def _taps(place: Tensor, order: int) -> list[tuple[Tensor, Operand]]:
    """The elements that a place reads along an axis, and their weights."""
    if order == 0:
        return [(convert(numpy.trunc(place + numpy.sign(place) * 0.5), "int32"), 1)]
    low = numpy.floor(place)
    return [(convert(low, "int32"), 1 - (place - low)), (convert(low, "int32") + 1, place - low)]


def map_coordinates(
    inputs: Operand,
    coordinates: Operand,
    order: int,
    fill_mode: str = "constant",
    fill_value: Operand = 0.0,
) -> Tensor:
    x, places = convert(inputs), convert(coordinates, "float32")
    check_choice("order", order, (0, 1))
    check_choice("fill_mode", fill_mode, _FOLDS)
    if places.ndim < 2 or len(places) != x.ndim:
        raise ValueError(
            "First dim of `coordinates` must be the same as the rank of `inputs`, and it must have "
            f"another. Received the shapes {places.shape} and {x.shape}"
        )
    terms = []
    for corner in itertools.product(*(_taps(place, order) for place in places)):
        flat, weight, inside = convert(0), convert(1.0), convert(True)
        for (index, share), size in zip(corner, x.shape, strict=True):
            flat, weight = flat * size + _FOLDS[fill_mode](index, size), weight * share
            inside = inside & (index >= 0) & (index < size) if fill_mode == "constant" else inside
        terms.append(weight * numpy.where(inside, picked(numpy.ravel(x), flat, 0), fill_value))
    return _like(functools.reduce(numpy.add, terms), x)
