"""Prints what a discrete GPU is given for a step of each built-in model, from Python and from C.

Its keras_berth must have the library of paper.c in the place of libberth.
"""

import ctypes
import sys
from pathlib import Path

import keras_berth
import numpy as np
from keras_berth.engine import library

sys.path.append(str(Path(__file__).parents[2] / "bench/peers"))

import keras
from keras_fit import build_model, compile_arguments
from networks import WORKLOADS

library.context = library.function("paper_context", ctypes.c_void_p)
count = library.function("paper_dispatches", ctypes.c_size_t, ctypes.c_char_p)
batch_size_of = library.function("paper_batch_size", ctypes.c_int64, ctypes.c_char_p)


class Counter(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs):
        self.dispatches, self.model.stop_training = count(None), True


keras_berth.set_device("paper:0")
for name in sys.argv[1:] or WORKLOADS:
    workload, size = WORKLOADS[name], batch_size_of(name.encode())
    model = build_model(keras, workload, unroll=False)
    model.compile(**compile_arguments(keras, workload))
    x = np.zeros((64 * size, *workload.sample_shape), "float32")
    y = np.zeros(len(x), int) if workload.classifies else np.zeros((len(x), workload.outputs))
    model.fit(x, y, size, verbose=0, callbacks=[counter := Counter()])
    print(name, counter.dispatches, count(name.encode()), flush=True)
