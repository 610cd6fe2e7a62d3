"""Recurrences. An LSTM or a GRU is one op, and any other cell is unrolled."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree

from keras_berth.engine import nodes, step
from keras_berth.engine.graph import Instruction, Type
from keras_berth.engine.library import FLOAT32
from keras_berth.engine.program import Listing
from keras_berth.src.ops import numpy
from keras_berth.src.ops.core import unstack
from keras_berth.src.tensor import Operand, Option, Tensor, convert, node_as

Function = Callable[..., Any]
Results = tuple[Operand, Operand, Operand]  # The last output, all of them, and the states.

_LSTM, _GRU, _GRU_RESET_BEFORE = 1, 2, 3


def _where_counted(counts: Tensor, new: Operand, old: Operand) -> Tensor:
    new = convert(new)
    return numpy.where(numpy.reshape(counts, (-1,) + (1,) * (new.ndim - 1)), new, old)


def rnn(
    step_function: Function,
    inputs: Operand,
    initial_states: Operand,
    go_backwards: bool = False,
    mask: Operand = None,
    constants: Operand = None,
    unroll: bool = False,
    input_length: Option = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> Results:
    axis = 0 if time_major else 1
    steps = list(zip(*(unstack(x, axis=axis) for x in tree.flatten(inputs)), strict=True))
    if mask is not None:
        mask = convert(tree.flatten(mask)[0], "bool")
        mask = unstack(numpy.any(mask, range(2, mask.ndim)), axis=axis)
    states = initial_states
    outputs: list[Operand] = []
    for i in range(len(steps))[:: -1 if go_backwards else 1]:
        given = (*states, *constants) if constants else states
        output, moved = step_function(tree.pack_sequence_as(inputs, steps[i]), given)
        moved = tree.pack_sequence_as(states, tree.flatten(moved))
        if mask is not None:
            keep = functools.partial(_where_counted, mask[i])
            is_zero = zero_output_for_mask or not outputs
            earlier = tree.map_structure(numpy.zeros_like, output) if is_zero else outputs[-1]
            output = tree.map_structure(keep, output, earlier)
            moved = tree.map_structure(keep, moved, states)
        states = moved
        outputs.append(output)
    kept = outputs if return_all_outputs else outputs[-1:]
    return outputs[-1], tree.map_structure(lambda *ys: numpy.stack(ys, axis), *kept), states


def _listed(activation: Function, shape: tuple[int, ...]) -> tuple[Instruction, ...]:
    """Raises NotImplementedError, at which Keras calls `rnn`, if it reads other tensors."""
    x = nodes.placeholder(Type(FLOAT32, shape))
    with step.tracing({}):
        y = node_as(activation(Tensor(x, "float32")), "float32")
    listing = Listing([y], lambda node: node.op in ("placeholder", "values"))
    if [*listing.inputs.items()] != [(x, 0)] or listing.storages or y.shape != shape:
        raise NotImplementedError
    return tuple(instruction._replace(layer="") for instruction in listing.instructions)


def _run(
    cell: int,
    inputs: Operand,
    states: Sequence[Operand],
    mask: Operand,
    kernels: tuple[Operand, Operand],
    biases: tuple[Operand, Operand],
    activations: tuple[Function, Function],
    go_backwards: bool,
) -> Results:
    x = convert(inputs)
    if x.size == 0:
        raise NotImplementedError
    projected = x @ kernels[0] if biases[0] is None else x @ kernels[0] + biases[0]
    operands = [projected, kernels[1], biases[1], mask, *states]
    found = nodes.apply_several(
        "recurrent",
        [None if each is None else node_as(each, "float32") for each in operands],
        cell,
        *(_listed(activation, convert(states[0]).shape) for activation in activations),
        (bool(go_backwards), mask is not None and _zeroes_masked_outputs()),
    )
    sequence, last, *final = (Tensor(node, x.type_name) for node in found)
    return last, sequence, final


def _zeroes_masked_outputs() -> bool:
    """Keras does not pass this option on, so it is read from the layer whose scope is open."""
    from keras.src.backend.common.global_state import get_global_attribute

    scopes = get_global_attribute("name_scope_stack")
    option = getattr(scopes[-1].caller, "zero_output_for_mask", None) if scopes else None
    if option is None:
        raise NotImplementedError
    return bool(option)


def lstm(
    inputs: Operand,
    initial_state_h: Operand,
    initial_state_c: Operand,
    mask: Operand,
    kernel: Operand,
    recurrent_kernel: Operand,
    bias: Operand,
    activation: Function,
    recurrent_activation: Function,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
) -> Results:
    states, kernels = (initial_state_h, initial_state_c), (kernel, recurrent_kernel)
    activations = (activation, recurrent_activation)
    return _run(_LSTM, inputs, states, mask, kernels, (bias, None), activations, go_backwards)


def gru(
    inputs: Operand,
    initial_state: Operand,
    mask: Operand,
    kernel: Operand,
    recurrent_kernel: Operand,
    bias: Operand,
    activation: Function,
    recurrent_activation: Function,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
    reset_after: bool = True,
) -> Results:
    cell = _GRU if reset_after else _GRU_RESET_BEFORE
    biases = (bias[0], bias[1]) if reset_after and bias is not None else (bias, None)
    kernels, activations = (kernel, recurrent_kernel), (activation, recurrent_activation)
    return _run(cell, inputs, (initial_state,), mask, kernels, biases, activations, go_backwards)


def bidirectional_lstm(*_: Operand, **__: Operand) -> Results:
    """Keras then runs each direction by itself, as one op."""
    raise NotImplementedError


bidirectional_gru = bidirectional_lstm


def cudnn_ok(*_: Operand, **__: Operand) -> bool:
    return False
