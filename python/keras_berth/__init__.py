"""Berth as Keras's backend. Import it before Keras, and the rest of a script stays as it is."""

import os
import sys

if "keras" in sys.modules and os.environ.get("KERAS_BACKEND") != "berth":
    raise ImportError(
        "keras_berth was imported after Keras, which has chosen its backend by then. "
        "Move `import keras_berth` above any import of keras or tensorflow; "
        "in a notebook, restart the kernel too. If a tool sorts your imports, "
        "put the comment `# isort: split` after it."
    )
os.environ["KERAS_BACKEND"] = "berth"
os.environ["KERAS_ALLOW_UNOFFICIAL_BACKEND"] = "1"

from keras_berth.engine.library import DeviceError, UnsupportedError
from keras_berth.engine.placement import set_device
from keras_berth.engine.tracing_error import TracingError
from keras_berth.explanation import explain
from keras_berth.reports import devices, ledger, reset_ledger

__all__ = [
    "DeviceError",
    "TracingError",
    "UnsupportedError",
    "devices",
    "explain",
    "ledger",
    "reset_ledger",
    "set_device",
]
