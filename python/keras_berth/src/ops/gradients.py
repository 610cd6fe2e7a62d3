"""keras.ops.grad, and functions with a gradient of their own."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any

from keras.src import tree
from keras.src.backend.common.backend_utils import standardize_argnums

from keras_berth.engine import gradients, nodes
from keras_berth.engine.library import UnsupportedError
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


def _total(result: Operand) -> Node:
    if tree.is_nested(result):
        raise TypeError(
            "The function of keras.ops.grad must return only the loss. "
            "To keep other results, have it put them in a dictionary or a metric."
        )
    loss = node_as(numpy.sum(result), "float32")
    if not loss.is_watched:
        warnings.warn(
            "The gradients are all 0, since the function does not use what they are taken by. "
            "Compute the loss within the function, from the variables themselves.",
            stacklevel=3,
        )
    return loss


def grad(f: Function, argnums: Option = 0) -> Function:
    """A variable among the arguments counts wherever `f` uses it, as within a model."""

    def gradient(*arguments: Operand, **options: Operand) -> Operand:
        given = list(arguments)
        places = standardize_argnums(argnums, len(given))
        with gradients.recording():
            with contextlib.ExitStack() as stack:
                for place in places:
                    given[place] = tree.map_structure(lambda x: _watch(x, stack), given[place])
                loss = _total(f(*given, **options))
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
        bound = inspect.signature(f).bind(*arguments, **options)
        arguments = tree.map_structure(
            lambda x: x.value if isinstance(x, Variable) else x, bound.args
        )
        result, backward = f(*arguments, **bound.kwargs)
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
        given = [x.node for x in inputs if isinstance(x, Tensor)]
        _check_rule_suffices([y.node for y in outputs], set(given))
        ruled = gradients.with_rule(
            [y.node for y in outputs], gradients.Rule(given, rule, [y.node.type for y in outputs])
        )
        return tree.pack_sequence_as(structure, [*map(Tensor, ruled, types)])

    return function


def _check_rule_suffices(outputs: list[Node], inputs: set[Node]) -> None:
    if nodes.state.open_gradients > 1 and any(x.is_watched for x in inputs):
        raise UnsupportedError("A gradient of a gradient cannot pass keras.ops.custom_gradient.")
    sources = nodes.ancestors(
        outputs, lambda x: x in inputs or not x.is_watched or x.op == "stop_gradient"
    )
    if any(
        x.op == "watch" and x.rule is None and x.is_watched and x not in inputs for x in sources
    ):
        raise ValueError(
            "A function with a custom gradient uses a variable or a tensor that is not among its "
            "positional arguments, and so would get no gradient. Pass it as one."
        )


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
