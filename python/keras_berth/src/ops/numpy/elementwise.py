"""Functions of one element of each operand."""

import math
from collections.abc import Callable

import numpy as np

from keras_berth.engine import nodes
from keras_berth.engine.nodes import Node
from keras_berth.src import dtypes
from keras_berth.src.host import on_host
from keras_berth.src.tensor import (
    Operand,
    Option,
    Tensor,
    common_type,
    convert,
    float_type,
    node_as,
)

Function = Callable[..., Tensor]


def _apply(op: str, *inputs: Node, attributes: tuple[float, ...] = ()) -> Node:
    if any(0 in x.shape for x in inputs):
        return nodes.constant(inputs[-1].kind, np.broadcast_shapes(*(x.shape for x in inputs)), 0)
    return nodes.apply(op, inputs, *attributes)


def on_floats(op: str, *attributes: float) -> Function:
    def function(*operands: Operand) -> Tensor:
        name = float_type(*operands)
        inputs = (node_as(x, name) for x in operands)
        return Tensor(_apply(op, *inputs, attributes=attributes), name)

    return function


def _shift_unsigned(x: Tensor, bits: Tensor) -> Tensor:
    signed, count = convert(x, "int32"), convert(bits, "int32")
    return convert(where(count == 0, signed, (signed >> 1 & 0x7FFFFFFF) >> count - 1), "uint32")


def _divide_unsigned(x: Tensor, divisor: Tensor) -> Tensor:
    signed = convert(divisor, "int32")
    most = convert(where(signed < 0, 0, convert(x >> 1, "int32") // signed << 1), "uint32")
    return most + convert(x - most * divisor >= divisor, "uint32")


# The library's whole numbers have a sign, which these ops would heed.
_UNSIGNED: dict[str, Function] = {
    "maximum": lambda a, b: where(a > b, a, b),
    "minimum": lambda a, b: where(a < b, a, b),
    "sign": lambda x: convert(x != 0, "uint32"),
    "right_shift": _shift_unsigned,
    "floor_divide": _divide_unsigned,
    "modulo": lambda a, b: a - a // b * b,
}


def in_signed_order(x: Tensor) -> Tensor:
    """Flips the top bit of uint32, so that it sorts as an int32 does; or flips it back."""
    return x ^ convert(1 << 31, "uint32") if x.type_name == "uint32" else x


def _arithmetic(op: str, on_bools: str = "") -> Function:
    """Without an op for them, bools count as whole numbers."""

    def function(*operands: Operand) -> Tensor:
        name = common_type(*operands)
        name = "int32" if name == "bool" and not on_bools else name
        if name == "uint32" and op in _UNSIGNED:
            return _UNSIGNED[op](*(convert(x, name) for x in operands))
        result = _apply(on_bools if name == "bool" else op, *(node_as(x, name) for x in operands))
        return Tensor(dtypes.wrapped(result, name), name)

    return function


def _comparison(op: str) -> Function:
    def function(x1: Operand, x2: Operand) -> Tensor:
        name = common_type(x1, x2)
        # A number is compared as it is, even where the other's type could not hold it.
        name = name if dtypes.is_float(name) or name == "uint32" else "int32"
        pair = [node_as(x1, name), node_as(x2, name)]
        if name == "uint32":
            sign = node_as(-(1 << 31), "int32")
            pair = [_apply("bitwise_xor", x, sign) for x in pair]
        return Tensor(_apply(op, *pair), "bool")

    return function


def _logic(op: str) -> Function:
    def function(*operands: Operand) -> Tensor:
        truths = [convert(x, "bool").node for x in operands]
        return Tensor(_apply(op, *(dtypes.as_kind(x, truths[0].kind) for x in truths)), "bool")

    return function


def _rounding(op: str, gives_floats: bool) -> Function:
    def function(x: Operand) -> Tensor:
        x = convert(x)
        if dtypes.is_float(x.type_name):
            return on_floats(op)(x)
        return convert(x, float_type(x) if gives_floats else None)

    return function


add, subtract = _arithmetic("add", "logical_or"), _arithmetic("subtract")
multiply, negative = _arithmetic("multiply", "logical_and"), _arithmetic("negative")
maximum, minimum = _arithmetic("maximum", "logical_or"), _arithmetic("minimum", "logical_and")
floor_divide, mod = _arithmetic("floor_divide"), _arithmetic("modulo")
sign, square = _arithmetic("sign"), _arithmetic("square")
bitwise_and = _arithmetic("bitwise_and", "logical_and")
bitwise_or = _arithmetic("bitwise_or", "logical_or")
bitwise_xor = _arithmetic("bitwise_xor", "logical_xor")
bitwise_left_shift = left_shift = _arithmetic("left_shift")
bitwise_right_shift = right_shift = _arithmetic("right_shift")

divide = true_divide = on_floats("divide")
reciprocal, sqrt = on_floats("reciprocal"), on_floats("sqrt")
exp, expm1, log, log1p = on_floats("exp"), on_floats("expm1"), on_floats("log"), on_floats("log1p")
sin, cos, tan = on_floats("sin"), on_floats("cos"), on_floats("tan")
sinh, cosh, tanh = on_floats("sinh"), on_floats("cosh"), on_floats("tanh")
arcsin, arccos, arctan = on_floats("asin"), on_floats("acos"), on_floats("atan")
arcsinh, arccosh, arctanh = on_floats("asinh"), on_floats("acosh"), on_floats("atanh")
arctan2 = on_floats("atan2")
ceil, floor, trunc = _rounding("ceil", True), _rounding("floor", True), _rounding("trunc", False)

equal, not_equal = _comparison("equal"), _comparison("not_equal")
less, less_equal = _comparison("less"), _comparison("less_equal")
greater, greater_equal = _comparison("greater"), _comparison("greater_equal")
logical_and, logical_or = _logic("logical_and"), _logic("logical_or")
logical_xor, logical_not = _logic("logical_xor"), _logic("logical_not")

nextafter, i0 = on_host("nextafter", np.nextafter), on_host("i0", np.i0)
lcm = on_host("lcm", np.lcm)
nonzero = on_host("nonzero", np.nonzero)


def absolute(x: Operand) -> Tensor:
    x = convert(x)
    if x.node.is_watched and dtypes.is_float(x.type_name):  # JAX's gradient at 0 is 1.
        return where(x >= 0, x + 0.0, -x)
    return x if x.type_name.startswith(("bool", "uint")) else _arithmetic("abs")(x)


abs = absolute


def bitwise_invert(x: Operand) -> Tensor:
    x = convert(x)
    if x.type_name == "bool":
        return logical_not(x)
    return convert(bitwise_xor(convert(x, "int32"), -1), x.type_name)


bitwise_not = bitwise_invert


def power(x1: Operand, x2: Operand) -> Tensor:
    if type(x2) in (int, float) and x2 == 2:
        return square(convert(x1, common_type(x1, x2)))
    return _arithmetic("power")(x1, x2)


def where(condition: Operand, x1: Operand = None, x2: Operand = None) -> Tensor:
    if x1 is None and x2 is None:
        return nonzero(condition)  # type: ignore[no-any-return]
    if x1 is None or x2 is None:
        raise ValueError("`x1` and `x2` either both should be `None` or both should not be.")
    name = common_type(x1, x2)
    chosen = _apply("select", convert(condition).node, node_as(x1, name), node_as(x2, name))
    return Tensor(chosen, name)


def select(condlist: Operand, choicelist: Operand, default: Operand = 0) -> Tensor:
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        default = where(condition, choice, default)
    return convert(default)


def clip(x: Operand, x_min: Operand, x_max: Operand) -> Tensor:
    x = convert(x)
    x = convert(x, "int32") if x.type_name == "bool" else x
    are_numbers = type(x_min) in (int, float) and type(x_max) in (int, float)
    # At a bound JAX passes half of the gradient, as `maximum` does and the library's clip does not.
    if dtypes.is_float(x.type_name) and are_numbers and x_min <= x_max and not x.node.is_watched:
        return on_floats("clip", x_min, x_max)(x)
    raised = x if x_min is None else maximum(x, x_min)
    return convert(raised if x_max is None else minimum(raised, x_max), x.type_name)


def round(x: Operand, decimals: int = 0) -> Tensor:
    x = convert(x)
    if decimals == 0 or (decimals > 0 and not dtypes.is_float(x.type_name)):
        return _rounding("round", False)(x)
    return convert(on_floats("round")(x * 10.0**decimals) / 10.0**decimals, x.type_name)


def isnan(x: Operand) -> Tensor:
    return Tensor(_apply("is_nan", node_as(x, "float32")), "bool")


def isfinite(x: Operand) -> Tensor:
    return Tensor(_apply("is_finite", node_as(x, "float32")), "bool")


def isinf(x: Operand) -> Tensor:
    return equal(absolute(convert(x, "float32")), math.inf)


def isposinf(x: Operand) -> Tensor:
    return equal(convert(x, "float32"), math.inf)


def isneginf(x: Operand) -> Tensor:
    return equal(convert(x, "float32"), -math.inf)


def isclose(
    x1: Operand, x2: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    a, b = convert(x1, "float32"), convert(x2, "float32")
    is_near = less_equal(absolute(a - b), atol + rtol * absolute(b)) & isfinite(b)
    close = logical_or(is_near, equal(a, b))
    return logical_or(close, isnan(a) & isnan(b)) if equal_nan else close


def nan_to_num(
    x: Operand, nan: float = 0.0, posinf: Option = None, neginf: Option = None
) -> Tensor:
    x = convert(x)
    if not dtypes.is_float(x.type_name):
        return convert(x)
    largest = float(np.finfo(np.float16 if x.type_name == "float16" else np.float32).max)
    x = where(isposinf(x), largest if posinf is None else posinf, x)
    return where(isnan(x), nan, where(isneginf(x), -largest if neginf is None else neginf, x))


def divide_no_nan(x1: Operand, x2: Operand) -> Tensor:
    name = float_type(x1, x2)
    a, b = convert(x1, name), convert(x2, name)
    is_zero = equal(b, 0)
    return where(is_zero, 0, divide(a, where(is_zero, 1, b)))


def log2(x: Operand) -> Tensor:
    return divide(log(x), math.log(2))


def log10(x: Operand) -> Tensor:
    return divide(log(x), math.log(10))


def logaddexp(x1: Operand, x2: Operand) -> Tensor:
    name = float_type(x1, x2)
    a, b = convert(x1, name), convert(x2, name)
    gap = where(equal(a, b), 0, a - b)
    return add(maximum(a, b), log1p(exp(-absolute(gap))))


def logaddexp2(x1: Operand, x2: Operand) -> Tensor:
    return divide(logaddexp(multiply(x1, math.log(2)), multiply(x2, math.log(2))), math.log(2))


def ldexp(x1: Operand, x2: Operand) -> Tensor:
    return multiply(x1, power(2.0, convert(x2, float_type(x1))))


def heaviside(x1: Operand, x2: Operand) -> Tensor:
    return convert(where(equal(x1, 0), x2, greater(x1, 0)), float_type(x1, x2))


def signbit(x: Operand) -> Tensor:
    x = convert(x, "float32")
    return logical_or(less(x, 0), less(reciprocal(x), 0))


def sinc(x: Operand) -> Tensor:
    angle = where(equal(x, 0), 1, multiply(x, math.pi))
    return where(equal(x, 0), 1, sin(angle) / angle)


def real(x: Operand) -> Tensor:
    return convert(x)


conj = conjugate = real


def imag(x: Operand) -> Tensor:
    x = convert(x)
    return Tensor(nodes.constant(x.node.kind, x.shape, 0), x.type_name)


def isreal(x: Operand) -> Tensor:
    return equal(imag(x), 0)
