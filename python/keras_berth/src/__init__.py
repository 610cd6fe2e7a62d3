"""What Keras takes from a backend."""

from keras_berth.src import ops, random, rnn
from keras_berth.src.scopes import device_scope, name_scope
from keras_berth.src.symbolic import compute_output_spec
from keras_berth.src.variable import Variable

# Keras would otherwise read each step's scores on another thread, while the next step runs.
IS_THREAD_SAFE = False
SUPPORTS_COMPLEX_DTYPES = False
SUPPORTS_GRADIENT = True
SUPPORTS_RAGGED_TENSORS = False
SUPPORTS_SPARSE_TENSORS = False

distribution_lib = None

__all__ = [
    "IS_THREAD_SAFE",
    "SUPPORTS_COMPLEX_DTYPES",
    "SUPPORTS_GRADIENT",
    "SUPPORTS_RAGGED_TENSORS",
    "SUPPORTS_SPARSE_TENSORS",
    "Variable",
    "compute_output_spec",
    "device_scope",
    "distribution_lib",
    "name_scope",
    "ops",
    "random",
    "rnn",
]
