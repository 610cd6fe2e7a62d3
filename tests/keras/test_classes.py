"""The manual's lists of what Berth has and lacks agree with Keras's own lists, and with Berth."""

import ctypes
import inspect
import re
import unittest
from pathlib import Path

import keras
from support import PROGRAMS

MANUAL = (Path(__file__).parents[2] / "docs/keras.md").read_text()

# Each module's base class, and the values of berth_config_kind that may stand for its classes.
MODULES = {
    keras.layers: (keras.Layer, {2}),
    keras.initializers: (keras.Initializer, {3}),
    keras.regularizers: (keras.Regularizer, {4}),
    keras.optimizers: (keras.Optimizer, {5}),
    keras.optimizers.schedules: (keras.optimizers.schedules.LearningRateSchedule, {6}),
    keras.losses: (keras.Loss, {7}),
    keras.metrics: (keras.Metric, {7, 8}),
    keras.constraints: (keras.constraints.Constraint, {10}),
}

berth = ctypes.CDLL(str(PROGRAMS.parents[1] / "lib/libberth.so"))
for name in ("config_from_class", "operation", "set_text", "config_mistake"):
    getattr(berth, f"berth_{name}").restype = ctypes.c_void_p


def names_under(heading):
    """What is in backticks in the rows of that section's table."""
    section = MANUAL.split(f"# {heading}\n")[1].split("\n#")[0]
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|.*", section))))


def config_of(name):
    return ctypes.c_void_p(berth.berth_config_from_class(name.encode()))


def is_sound(config):
    return berth.berth_config_mistake(ctypes.c_void_p(config)) is None


def has_class(name, kinds):
    """The initializer Identity has a longer name, since a layer has that one."""
    forms = (name, f"{name}Initializer")
    return any(berth.berth_config_kind_of(config_of(form)) in kinds for form in forms)


class ClassTest(unittest.TestCase):
    def test_each_class_is_supported_or_is_listed(self):
        lacking = {
            found.__name__
            for module, (base, kinds) in MODULES.items()
            for _, found in inspect.getmembers(module, inspect.isclass)
            if issubclass(found, base) and found not in (base, keras.layers.Wrapper)
            if not has_class(found.__name__, kinds)
        }
        self.assertEqual(names_under("What is not supported"), lacking)

    def test_the_listed_ops_are_the_supported_ones(self):
        supported = {
            name
            for name, _ in inspect.getmembers(keras.ops, inspect.isfunction)
            if is_sound(berth.berth_operation(name.encode(), None, None))
        }
        self.assertEqual(names_under("Ops on tensors"), supported)

    def test_each_activation_that_needs_no_argument_is_supported(self):
        for name, function in inspect.getmembers(keras.activations, inspect.isfunction):
            needed = [
                parameter.name
                for parameter in inspect.signature(function).parameters.values()
                if parameter.default is parameter.empty
            ]
            if needed == ["x"]:
                layer = berth.berth_set_text(config_of("Activation"), b"activation", name.encode())
                self.assertTrue(is_sound(layer), name)
