"""keras.ops.grad, and functions with a gradient of their own."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

from keras.src import tree
from keras.src.backend.common.backend_utils import standardize_argnums

from keras_berth.engine import gradients
from keras_berth.engine.nodes import Node
from keras_berth.src import dtypes
from keras_berth.src.ops import numpy
from keras_berth.src.tensor import Operand, Option, Tensor, convert, node_as
from keras_berth.src.variable import Variable

Function = Callable[..., Any]


def _watch(x: Operand, stack: contextlib.ExitStack) -> Tensor:
    value = convert(x)
    if not dtypes.is_float(value.type_name):
        raise TypeError(f"A gradient can only be taken by floats, but got {value.type_name}.")
    watched = Tensor(gradients.watch(value.node), value.type_name)
    if isinstance(x, Variable):
        stack.enter_context(x.standing_for(watched))
    return watched


def grad(f: Function, argnums: Option = 0) -> Function:
    """A variable among the arguments counts wherever `f` uses it, as within a model."""

    def gradient(*arguments: Operand, **options: Operand) -> Operand:
        given = list(arguments)
        places = standardize_argnums(argnums, len(given))
        with gradients.recording():
            with contextlib.ExitStack() as stack:
                for place in places:
                    given[place] = tree.map_structure(lambda x: _watch(x, stack), given[place])
                loss = node_as(numpy.sum(f(*given, **options)), "float32")
            wanted = tuple(given[place] for place in places)
            tensors = tree.flatten(wanted)
            found = gradients.of(loss, [x.node for x in tensors])
        flat = [Tensor(node, x.type_name) for node, x in zip(found, tensors, strict=True)]
        results = tree.pack_sequence_as(wanted, flat)
        return results[0] if isinstance(argnums, int) else results

    return gradient


def custom_gradient(f: Function) -> Function:
    @functools.wraps(f)
    def function(*arguments: Operand, **options: Operand) -> Operand:
        arguments = tree.map_structure(
            lambda x: x.value if isinstance(x, Variable) else x, arguments
        )
        result, backward = f(*arguments, **options)
        outputs = [convert(y) for y in tree.flatten(result)]
        inputs = tree.flatten(arguments)

        def rule(upstream: list[Node]) -> list[Node | None]:
            tensors = [Tensor(*each) for each in zip(upstream, types, strict=True)]
            given = tree.pack_sequence_as(structure, tensors)
            found = tree.flatten(_call_backward(backward, arguments, given))
            return [
                None if g is None else node_as(g, "float32")
                for x, g in zip(inputs, found, strict=False)
                if isinstance(x, Tensor)
            ]

        types, structure = [y.type_name for y in outputs], tree.map_structure(lambda _: 0, result)
        nodes = [x.node for x in inputs if isinstance(x, Tensor)]
        ruled = gradients.with_rule(
            [y.node for y in outputs], gradients.Rule(nodes, rule, [y.node.type for y in outputs])
        )
        return tree.pack_sequence_as(structure, [*map(Tensor, ruled, types)])

    return function


def _call_backward(backward: Function, arguments: Operand, upstream: Operand) -> Operand:
    """Keras documents two forms, of which PyTorch's takes the arguments too."""
    parameter = inspect.signature(backward).parameters.get("upstream")
    if (
        parameter
        and parameter.kind is parameter.KEYWORD_ONLY
        and parameter.default is parameter.empty
    ):
        return backward(*arguments, upstream=upstream)
    return backward(upstream)


def remat(f: Function) -> Function:
    """It changes no result. Berth keeps what the gradient needs, and does not compute it again."""
    return f
