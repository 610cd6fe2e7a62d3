"""Turns instructions into a graph of libberth's."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

from keras_berth.engine import library
from keras_berth.engine.library import Shape, checked, function, shape_of, struct

# A tensor of the graph, or a list of them from an op that has several results.
Handle = Any


class Instruction(NamedTuple):
    """An op of berth/ops.h, or one of those in `Builder`. Its inputs are earlier instructions."""

    op: str
    inputs: tuple[int | None, ...] = ()
    attributes: tuple[Any, ...] = ()
    layer: str = ""


class Type(NamedTuple):
    kind: int  # A berth_dtype.
    shape: tuple[int, ...]


_Window = struct(
    "berth_window_options", size=c_size_t, padding=c_int, strides=c_int64 * 2, dilation=c_int64 * 2
)
_Apply = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_void_p)
_Activation = struct("berth_cell_activation", apply=_Apply, user=c_void_p)
_Recurrence = struct(
    "berth_recurrent_options",
    size=c_size_t,
    cell=c_int,
    activation=_Activation,
    recurrent_activation=_Activation,
    bias=c_void_p,
    initial_states=c_void_p * 2,
    mask=c_void_p,
    zero_output_for_mask=c_bool,
    go_backwards=c_bool,
    keep_time_order=c_bool,
    dropout=c_void_p,
)


def _array(kind: Any, values: Sequence[Any]) -> Any:  # noqa: ANN401
    return (kind * len(values))(*values)


# What each letter of a signature stands for, after `t` for an input and `T` for all the rest.
_ATTRIBUTES: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "b": (c_bool, bool),
    "c": (c_char_p, str.encode),
    "d": (c_double, float),
    "i": (c_int, int),
    "l": (c_int64, int),
    "n": (c_size_t, int),
    "u": (c_uint64, int),
    "s": (Shape, shape_of),
    "I": (c_void_p, lambda values: _array(c_int, values)),
    "L": (c_void_p, lambda values: _array(c_int64, values)),
    "w": (c_void_p, lambda window: ctypes.byref(_Window(ctypes.sizeof(_Window), *window))),
}

# The parameters after the graph. An op that is not listed takes only tensors.
_SIGNATURES = {
    "affine": "tdd",
    "argsort": "tib",
    "attention": "tttttdb",
    "average_pool2d": "tllw",
    "batch_norm": "tttttd",
    "batched_matmul": "tti",
    "broadcast_to": "ts",
    "cast": "tid",
    "clip": "tdd",
    "concatenate": "Ti",
    "constant": "isd",
    "conv2d": "tttw",
    "conv2d_transpose": "ttllw",
    "cumprod": "tibb",
    "cumsum": "tibb",
    "dropout": "ttdu",
    "einsum": "cT",
    "elu": "td",
    "gather": "ttid",
    "layer_norm": "tttd",
    "leaky_relu": "td",
    "max_pool2d": "tllw",
    "pad": "till",
    "pad2d": "tL",
    "permute": "tIn",
    "random_normal": "stddu",
    "random_uniform": "stddu",
    "reduce": "tiInb",
    "reshape": "ts",
    "rms_norm": "ttd",
    "scatter": "tttii",
    "slice": "tLLLn",
    "slice_update": "ttLLLn",
    "take": "tti",
    "take_along_axis": "tti",
    "transform_grid": "tll",
    "upsample2d": "tlli",
    "warp2d": "ttiid",
}


@functools.cache
def _builder(op: str, signature: str) -> Callable[..., Any]:
    tensors: dict[str, list[Any]] = {"t": [c_void_p], "T": [c_void_p, c_size_t]}
    kinds = [tensors.get(letter) or [_ATTRIBUTES[letter][0]] for letter in signature]
    return function(f"op_{op}", c_void_p, c_void_p, *(kind for some in kinds for kind in some))


def _arguments(signature: str, inputs: list[Handle], attributes: Sequence[Any]) -> Iterator[Any]:
    tensors, others = iter(inputs), iter(attributes)
    for letter in signature:
        if letter == "T":
            yield from (_array(c_void_p, inputs), len(inputs))
        else:
            yield next(tensors) if letter == "t" else _ATTRIBUTES[letter][1](next(others))


_create = checked("graph_create", c_void_p, c_char_p, POINTER(c_void_p))
_destroy = function("graph_destroy", None, c_void_p)
_check = checked("graph_status", c_void_p)
_set_layer = checked("graph_set_layer", c_void_p, c_char_p)
_mark_batch = checked("graph_mark_batch", c_void_p, c_void_p)
_input = function("graph_input", c_void_p, c_void_p, c_char_p, c_int, Shape)
_variable = function("graph_variable", c_void_p, c_void_p, c_void_p)
_gradients = checked("graph_gradients", c_void_p, c_void_p, c_void_p, c_size_t, c_void_p)
_blend = checked("op_blend", c_void_p, c_void_p, c_void_p, c_double, c_double)
_moments = checked("op_moments", *[c_void_p] * 4)
_recurrent = checked("op_recurrent", *[c_void_p] * 7)
_kind = function("tensor_dtype", c_int, c_void_p)
_shape = function("tensor_shape", Shape, c_void_p)


def type_of(tensor: Handle) -> Type:
    shape = _shape(tensor)
    return Type(_kind(tensor), tuple(shape.dims[: shape.rank]))


@contextlib.contextmanager
def created(name: str) -> Iterator[c_void_p]:
    """An empty graph. A program that is compiled from it keeps its tensors alive."""
    handle = c_void_p()
    _create(library.context(), name.encode(), ctypes.byref(handle))
    try:
        yield handle
    finally:
        _destroy(handle)


class Builder:
    """Adds ops to a graph."""

    def __init__(self, handle: c_void_p, variables: Sequence[int] = ()) -> None:
        self.handle = handle
        self._variables = variables
        self._layer = ""

    def add(self, instructions: Sequence[Instruction], *given: Handle) -> list[Handle]:
        """Returns each one's result. The first have been `given` theirs."""
        results = list(given)
        for op, places, attributes, layer in instructions[len(given) :]:
            if layer != self._layer and not given:
                _set_layer(self.handle, layer.encode() or None)
                self._layer = layer
            inputs = [None if place is None else results[place] for place in places]
            results.append(self._add_op(op, inputs, attributes))
        return results

    def _add_op(self, op: str, inputs: list[Handle], attributes: tuple[Any, ...]) -> Handle:
        own = getattr(self, f"_{op}", None)
        if own is not None:
            return own(inputs, *attributes)
        signature = _SIGNATURES.get(op, "t" * len(inputs))
        return _builder(op, signature)(self.handle, *_arguments(signature, inputs, attributes))

    def _input(self, _: list[Handle], name: str, kind: int, shape: tuple[int, ...]) -> Handle:
        return _input(self.handle, name.encode(), kind, shape_of(shape))

    def _variable(self, _: list[Handle], index: int) -> Handle:
        return _variable(self.handle, self._variables[index])

    def _assign(self, inputs: list[Handle]) -> None:
        _blend(self.handle, *inputs, 0, 1)

    def _batch(self, inputs: list[Handle]) -> Handle:
        _mark_batch(self.handle, inputs[0])
        return inputs[0]

    def _part(self, inputs: list[Handle], index: int) -> Handle:
        return inputs[0][index]

    def _watch(self, inputs: list[Handle], shape: tuple[int, ...]) -> Handle:
        """A view with a gradient of its own. A reshape that changes nothing would be no view."""
        other = shape[1:] if shape[:1] == (1,) else (1, functools.reduce(int.__mul__, shape, 1))
        return self._add_op("reshape", [self._add_op("reshape", inputs, (other,))], (shape,))

    def _gradients(self, inputs: list[Handle]) -> Handle:
        loss, *tensors = inputs
        found = (c_void_p * len(tensors))()
        try:
            _gradients(self.handle, loss, _array(c_void_p, tensors), len(tensors), found)
        except library.UnsupportedError as error:
            if "_grad " in str(error):
                error.add_note(
                    "A gradient of a gradient cannot pass the op that this is the gradient of."
                )
            raise
        return list(found)

    def _moments(self, inputs: list[Handle]) -> Handle:
        found = [c_void_p(), c_void_p()]
        _moments(self.handle, inputs[0], *map(ctypes.byref, found))
        return [tensor.value for tensor in found]

    def _activation(self, instructions: Sequence[Instruction]) -> ctypes.Structure:
        return _Activation(_Apply(lambda _graph, x, _user: self.add(instructions, x)[-1]))

    def _recurrent(
        self,
        inputs: list[Handle],
        cell: int,
        activation: Sequence[Instruction],
        gate_activation: Sequence[Instruction],
        flags: tuple[bool, bool],
    ) -> Handle:
        """Gives the sequence, the last output and the states."""
        x, kernel, bias, mask, *states = inputs
        options = library.defaults(_Recurrence)
        options.cell, options.bias, options.mask = cell, bias, mask
        options.activation = self._activation(activation)
        options.recurrent_activation = self._activation(gate_activation)
        options.initial_states[: len(states)] = states
        options.go_backwards, options.zero_output_for_mask = flags
        outputs, final = [c_void_p(), c_void_p()], (c_void_p * 2)()
        _recurrent(
            self.handle, x, kernel, ctypes.byref(options), *map(ctypes.byref, outputs), final
        )
        return [*(tensor.value for tensor in outputs), *final[: len(states)]]


@functools.lru_cache(maxsize=1 << 14)
def infer(op: str, inputs: tuple[Type | None, ...], attributes: tuple[Any, ...]) -> Any:  # noqa: ANN401
    """The type of an op's result, or a list of them. The library alone has the rules."""
    program = [Instruction("input", (), (f"x{i}", *(x or (1, ())))) for i, x in enumerate(inputs)]
    places = tuple(None if x is None else i for i, x in enumerate(inputs))
    with created(op) as handle:
        result = Builder(handle).add([*program, Instruction(op, places, attributes)])[-1]
        _check(handle)
        return [*map(type_of, result)] if isinstance(result, list) else type_of(result)
