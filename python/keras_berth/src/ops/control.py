"""Control flow. A step is straight code, so it runs every branch and unrolls every loop."""

import builtins
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from keras.src import tree
from keras.src.backend.common.stateless_scope import get_stateless_scope

from keras_berth.engine import nodes, step
from keras_berth.engine.tracing_error import TracingError
from keras_berth.src.ops import numpy
from keras_berth.src.ops.numpy.layout import along
from keras_berth.src.tensor import Operand, Option, Tensor, convert, whole

Function = Callable[..., Any]


def _choose(truth: Tensor, first: Operand, second: Operand) -> Operand:
    if first is second or first is None or second is None:
        return first if first is not None else second
    return numpy.where(truth, first, second)


@contextlib.contextmanager
def _assigning_only_if(truth: Tensor) -> Iterator[None]:
    """What is assigned within it, and its gradients, count only where `truth` holds."""
    trace, scope = nodes.state.trace, get_stateless_scope()
    assert trace is not None
    before, mapped = dict(trace), dict(scope.state_mapping if scope else {})
    updates: dict[int, Operand] = {}
    with contextlib.ExitStack() as stack:
        stack.enter_context(nodes.in_branch(truth.node))
        if scope is not None:
            stack.enter_context(_noting_updates(scope, updates))
        yield
    for storage, node in step.changes(trace).items():
        if node is not before.get(storage):
            del trace[storage]
            old = before.get(storage) or nodes.current(storage)
            trace[storage] = nodes.apply("select", (truth.node, node, old))
    for key, variable in updates.items():
        old = mapped.get(key, variable._value)
        scope.state_mapping[key] = _choose(truth, scope.state_mapping[key], old)


@contextlib.contextmanager
def _noting_updates(scope: Option, updates: dict[int, Operand]) -> Iterator[None]:
    """A stateless scope keeps only the ids of its variables."""
    add_update = scope.add_update

    def note(update: tuple[Operand, Operand]) -> None:
        updates[id(update[0])] = update[0]
        add_update(update)

    scope.add_update = note
    try:
        yield
    finally:
        scope.add_update = add_update


def cond(pred: Operand, true_fn: Function, false_fn: Function) -> Operand:
    truth = numpy.reshape(convert(pred, "bool"), ())
    if not truth.node.is_traced:
        return true_fn() if truth else false_fn()
    with _assigning_only_if(truth):
        first = true_fn()
    with _assigning_only_if(~truth):
        second = false_fn()
    return tree.map_structure(functools.partial(_choose, truth), first, second)


def switch(index: Operand, branches: Sequence[Function], *operands: Operand) -> Operand:
    if len(branches) == 1:
        return branches[0](*operands)
    index = convert(index, "int32")
    return cond(
        index <= 0,
        lambda: branches[0](*operands),
        lambda: switch(index - 1, branches[1:], *operands),
    )


def while_loop(
    cond_fn: Function, body: Function, loop_vars: Operand, maximum_iterations: Option = None
) -> Operand:
    is_sequence = isinstance(loop_vars, list | tuple)

    def advance(values: tuple[Operand, ...]) -> tuple[Operand, ...]:
        result = body(*values)
        return tuple(result) if is_sequence else (result,)

    values = tree.map_structure(convert, tuple(loop_vars) if is_sequence else (loop_vars,))
    limit = None if maximum_iterations is None else whole(maximum_iterations)
    count = 0
    while limit is None or count < limit:
        goes_on = convert(cond_fn(*values), "bool")
        if goes_on.node.is_traced and limit is None:
            raise TracingError.of("keras.ops.while_loop", "Give it maximum_iterations")
        if not goes_on.node.is_traced and not goes_on:
            break
        values = cond(goes_on, functools.partial(advance, values), lambda kept=values: kept)
        count += 1
    return values if is_sequence else values[0]


def fori_loop(lower: Operand, upper: Operand, body_fun: Function, init_val: Operand) -> Operand:
    for i in range(whole(lower), whole(upper)):
        init_val = body_fun(i, init_val)
    return init_val


def scan(
    f: Function,
    init: Operand,
    xs: Operand = None,
    length: Option = None,
    reverse: bool = False,
    unroll: Option = 1,
) -> tuple[Operand, Operand]:
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    if not isinstance(unroll, int) or (unroll < 1 and unroll is not False):
        raise ValueError(f"`unroll` must be an positive integer or boolean. Received: {unroll}")
    if xs is None and length is None:
        raise ValueError("Got no `xs` to scan over and `length` not provided.")
    xs = None if xs is None else tree.map_structure(convert, xs)
    steps = range(len(tree.flatten(xs)[0]) if length is None else whole(length))
    carry = tree.map_structure(convert, init, none_is_leaf=False)
    results = {}
    for i in reversed(steps) if reverse else steps:
        row = tree.map_structure(lambda x, i=i: x[i], xs, none_is_leaf=False)
        carry, results[i] = f(carry, row)
    if not steps:
        row = tree.map_structure(
            lambda x: numpy.zeros(x.shape[1:], x.dtype), xs, none_is_leaf=False
        )
        return carry, tree.map_structure(
            lambda y: numpy.expand_dims(y, 0)[:0], f(carry, row)[1], none_is_leaf=False
        )
    stacked = tree.map_structure(
        lambda *ys: numpy.stack(ys), *(results[i] for i in steps), none_is_leaf=False
    )
    return carry, stacked


def map(f: Function, xs: Operand) -> Operand:
    return scan(lambda _, x: ((), f(x)), (), xs)[1]


vectorized_map = map


def associative_scan(f: Function, elems: Operand, reverse: bool = False, axis: int = 0) -> Operand:
    """Each round, every element takes in the one that is twice as far before it."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")

    def each(function: Function, *structures: Operand) -> Operand:
        return tree.map_structure(function, *structures)

    values = each(lambda x: numpy.flip(x, axis) if reverse else convert(x), elems)
    lengths = {x.shape[axis] for x in tree.flatten(values)}
    if len(lengths) > 1:
        raise ValueError(
            "Array inputs to associative_scan must have the same first dimension. "
            f"Received: {sorted(lengths)}"
        )
    for bit in range(builtins.max(lengths.pop() - 1, 0).bit_length()):
        gap = 1 << bit
        earlier = each(lambda x, gap=gap: along(x, axis, None, -gap), values)
        joined = f(earlier, each(lambda x, gap=gap: along(x, axis, gap, None), values))
        values = each(
            lambda x, y, gap=gap: numpy.concatenate([along(x, axis, None, gap), y], axis),
            values,
            tree.pack_sequence_as(values, tree.flatten(joined)),
        )
    return each(lambda x: numpy.flip(x, axis), values) if reverse else values
