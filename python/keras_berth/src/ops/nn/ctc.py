"""Connectionist temporal classification."""

import collections

import numpy as np

from keras_berth.engine.storage import Values
from keras_berth.src.host import on_host
from keras_berth.src.ops import numpy
from keras_berth.src.ops.math import logsumexp
from keras_berth.src.ops.nn.activations import log_softmax
from keras_berth.src.tensor import Operand, Option, Tensor, convert

# It stands for the logarithm of 0, and is finite so that gradients are.
_IMPOSSIBLE = -1e5


def _delayed(x: Tensor, places: int, filler: float) -> Tensor:
    return numpy.pad(x, [(0, 0), (places, 0)], constant_values=filler)[:, : x.shape[1]]


def ctc_loss(
    target: Operand,
    output: Operand,
    target_length: Operand,
    output_length: Operand,
    mask_index: int = 0,
) -> Tensor:
    """The forward algorithm, over the labels with a blank on both sides of each."""
    labels, scores = convert(target, "int32"), log_softmax(convert(output, "float32"))
    pairs = numpy.stack([labels, numpy.full_like(labels, mask_index)], -1)
    path = numpy.pad(
        numpy.reshape(pairs, (len(labels), -1)), [(0, 0), (1, 0)], "constant", mask_index
    )
    skips = numpy.where(path != _delayed(path, 2, -1), 0.0, _IMPOSSIBLE)
    emitted = numpy.take_along_axis(scores, numpy.maximum(path, 0)[:, None], 2)
    steps = numpy.reshape(convert(output_length, "int32"), (-1, 1))
    places = np.arange(path.shape[1])
    reached = numpy.broadcast_to(np.where(places == 0, 0, _IMPOSSIBLE), path.shape)
    for step in range(scores.shape[1]):
        ways = [
            reached,
            _delayed(reached, 1, _IMPOSSIBLE),
            _delayed(reached, 2, _IMPOSSIBLE) + skips,
        ]
        reached = numpy.where(
            steps > step, logsumexp(numpy.stack(ways), 0) + emitted[:, step], reached
        )
    short = numpy.reshape(convert(target_length, "int32"), (-1, 1)) * 2 - places
    return numpy.negative(logsumexp(numpy.where((short == 0) | (short == 1), reached, -np.inf), 1))


def _best_prefixes(steps: Values, width: int, blank: int) -> list[tuple[tuple[int, ...], float]]:
    """The beam holds each prefix's log probability of ending in a blank, and in its last label."""
    beam: dict[tuple[int, ...], Values] = {(): np.array([0, -np.inf])}
    for scores in steps:
        grown: dict[tuple[int, ...], Values] = collections.defaultdict(lambda: np.full(2, -np.inf))
        for prefix, ends in beam.items():
            either = np.logaddexp(*ends)
            repeated = ends[1] + scores[prefix[-1]] if prefix else -np.inf
            grown[prefix] = np.logaddexp(grown[prefix], [either + scores[blank], repeated])
            for label in set(range(len(scores))) - {blank}:
                before, longer = (
                    ends[0] if prefix[-1:] == (label,) else either,
                    grown[*prefix, label],
                )
                longer[1] = np.logaddexp(longer[1], before + scores[label])
        beam = dict(sorted(grown.items(), key=lambda item: -np.logaddexp(*item[1]))[:width])
    return [(prefix, np.logaddexp(*ends)) for prefix, ends in beam.items()]


def _search_beams(
    scores: Values, lengths: Values, width: int, count: int, blank: int
) -> tuple[Values, Values]:
    paths = np.full((count, *scores.shape[:2]), -1)
    chances = np.full((len(scores), count), -np.inf)
    for i, (steps, length) in enumerate(zip(scores, lengths, strict=True)):
        for rank, (prefix, chance) in enumerate(
            _best_prefixes(steps[:length], width, blank)[:count]
        ):
            paths[rank, i, : len(prefix)], chances[i, rank] = prefix, chance
    return paths, chances


def ctc_decode(
    inputs: Operand,
    sequence_lengths: Operand,
    strategy: str = "greedy",
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
    mask_index: Option = 0,
) -> tuple[Tensor, Tensor]:
    if strategy not in ("greedy", "beam_search"):
        raise ValueError(
            f"Invalid strategy {strategy}. Supported values are 'greedy' and 'beam_search'."
        )
    scores = convert(inputs, "float32")
    blank = scores.shape[-1] - 1 if mask_index is None else mask_index
    if strategy == "beam_search":
        search = on_host("ctc_decode", _search_beams)
        paths, chances = search(log_softmax(scores), sequence_lengths, beam_width, top_paths, blank)
        return paths, chances
    places = numpy.arange(scores.shape[1])
    counts = places < numpy.reshape(convert(sequence_lengths, "int32"), (-1, 1))
    labels = numpy.argmax(scores, -1)
    kept = counts & (labels != blank)
    kept = kept & (labels != _delayed(labels, 1, -1)) if merge_repeated else kept
    order = numpy.argsort(convert(~kept, "int32"))
    decoded = numpy.take_along_axis(numpy.where(kept, labels, -1), order, -1)
    total = numpy.sum(numpy.where(counts, numpy.max(scores, -1), 0), 1, keepdims=True)
    return decoded[None], -total
