"""Random numbers. A seed's two numbers are the counter of the library's generator."""

import math

from keras.src.backend import config
from keras.src.random.seed_generator import (  # noqa: F401
    SeedGenerator,
    draw_seed,
    make_default_seed,
)

from keras_berth.engine import nodes
from keras_berth.engine.library import FLOAT32
from keras_berth.src.ops import numpy
from keras_berth.src.ops.math import erfinv
from keras_berth.src.tensor import Operand, Option, Tensor, convert, sizes, whole

# Of Marsaglia and Tsang's draws, 95% or more are accepted, so all of these fail once in 1e10.
_GAMMA_TRIALS = 8


def seed_dtype() -> str:
    return "int32"


def _counter(seed: Option) -> Tensor:
    return convert(seed if isinstance(seed, Tensor) else draw_seed(seed), "int32")


def _draw(op: str, shape: Option, counter: Tensor, stream: int = 0) -> Tensor:
    """From 0 to 1, or standard normal numbers. Each stream has its own."""
    shape = sizes(shape)
    if 0 in shape:
        return Tensor(nodes.constant(FLOAT32, shape, 0), "float32")
    return Tensor(nodes.apply(op, (counter.node,), shape, 0, 1, stream), "float32")


def normal(
    shape: Option,
    mean: Operand = 0.0,
    stddev: Operand = 1.0,
    dtype: Option = None,
    seed: Option = None,
) -> Tensor:
    values = _draw("random_normal", shape, _counter(seed))
    return convert(values * stddev + mean, dtype or config.floatx())


def uniform(
    shape: Option,
    minval: Operand = 0.0,
    maxval: Operand = 1.0,
    dtype: Option = None,
    seed: Option = None,
) -> Tensor:
    values = _draw("random_uniform", shape, _counter(seed))
    return convert(values * numpy.subtract(maxval, minval) + minval, dtype or config.floatx())


def truncated_normal(
    shape: Option,
    mean: Operand = 0.0,
    stddev: Operand = 1.0,
    dtype: Option = None,
    seed: Option = None,
) -> Tensor:
    within = math.erf(math.sqrt(2))
    values = erfinv(uniform(shape, -within, within, "float32", seed)) * math.sqrt(2)
    return convert(numpy.clip(values, -2, 2) * stddev + mean, dtype or config.floatx())


def randint(
    shape: Option, minval: Operand, maxval: Operand, dtype: Option = "int32", seed: Option = None
) -> Tensor:
    """A float has too few bits for a wide range, so two draws make 31."""
    counter = _counter(seed)
    high, low = (_draw("random_uniform", shape, counter, stream) for stream in range(2))
    bits = convert(high * (1 << 15), "int32") << 16 | convert(low * (1 << 16), "int32")
    first = convert(minval, "int32")
    return convert(bits % (convert(maxval, "int32") - first) + first, dtype)


def categorical(
    logits: Operand, num_samples: Option, dtype: Option = "int32", seed: Option = None
) -> Tensor:
    """The largest of the logits, once each has Gumbel's noise."""
    logits = numpy.expand_dims(convert(logits, "float32"), -2)
    shape = (*logits.shape[:-2], whole(num_samples), logits.shape[-1])
    noise = numpy.log(-numpy.log(_draw("random_uniform", shape, _counter(seed))))
    return convert(numpy.argmax(logits - noise, -1), dtype)


def dropout(
    inputs: Operand, rate: Operand, noise_shape: Option = None, seed: Option = None
) -> Tensor:
    x = convert(inputs)
    if isinstance(rate, int | float) and rate in (0, 1):
        return x if rate == 0 else numpy.zeros_like(x)
    counter = _counter(seed)
    is_plain = noise_shape is None and isinstance(rate, float) and x.node.kind == FLOAT32
    if is_plain and x.size > 0:
        return Tensor(nodes.apply("dropout", (x.node, counter.node), rate, 0), x.type_name)
    shape = x.shape if noise_shape is None else noise_shape
    shape = [x.shape[i] if size is None else size for i, size in enumerate(shape)]
    kept = _draw("random_uniform", shape, counter) >= rate
    return convert(numpy.where(kept, x / (1 - rate), 0), x.type_name)


def shuffle(x: Operand, axis: int = 0, seed: Option = None) -> Tensor:
    x = convert(x)
    keys = randint(x.shape[axis], 0, (1 << 31) - 1, seed=seed)
    return numpy.take(x, numpy.argsort(keys), axis)


def _log_gamma(shape: Option, alpha: Operand, counter: Tensor, first_stream: int) -> Tensor:
    """The logarithm of a draw, since for a small alpha the draw itself may round to 0."""
    alpha = convert(alpha, "float32")
    centre = alpha + 2 / 3
    result = numpy.broadcast_to(numpy.log(centre), shape)
    for stream in range(first_stream, first_stream + 2 * _GAMMA_TRIALS, 2):
        x = _draw("random_normal", shape, counter, stream)
        cube = numpy.maximum(1 + x / numpy.sqrt(9 * centre), 1e-10) ** 3
        bound = x * x / 2 + centre * (1 - cube + numpy.log(cube))
        accepts = numpy.log(_draw("random_uniform", shape, counter, stream + 1)) < bound
        result = numpy.where(accepts, numpy.log(centre * cube), result)
    last = _draw("random_uniform", shape, counter, first_stream + 2 * _GAMMA_TRIALS)
    return numpy.add(result, numpy.log1p(-last) / alpha)


def gamma(shape: Option, alpha: Operand, dtype: Option = None, seed: Option = None) -> Tensor:
    return convert(numpy.exp(_log_gamma(shape, alpha, _counter(seed), 0)), dtype or config.floatx())


def beta(
    shape: Option, alpha: Operand, beta: Operand, dtype: Option = None, seed: Option = None
) -> Tensor:
    counter = _counter(seed)
    odds = _log_gamma(shape, beta, counter, 100) - _log_gamma(shape, alpha, counter, 0)
    return convert(1 / (1 + numpy.exp(odds)), dtype or config.floatx())


def binomial(
    shape: Option,
    counts: Operand,
    probabilities: Operand,
    dtype: Option = None,
    seed: Option = None,
) -> Tensor:
    """Each round draws the median of the trials' uniform numbers, which settles half."""
    left, chance = convert(counts, "float32"), convert(probabilities, "float32")
    most = 1 << 24 if left.node.is_traced else int(left.numpy().max())
    counter, successes = _counter(seed), numpy.zeros(shape)
    for turn in range(most.bit_length()):
        rank = numpy.floor(left / 2) + 1
        middle = beta(
            shape, rank, numpy.maximum(left + 1 - rank, 1), seed=numpy.add(counter, [turn << 24, 0])
        )
        below = (middle < chance) & (left > 0)
        successes = successes + rank * below
        left = numpy.where(below, left - rank, rank - 1)
        chance = numpy.where(below, (chance - middle) / (1 - middle), chance / middle)
    return convert(successes, dtype or config.floatx())
