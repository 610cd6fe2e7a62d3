"""Keras's fit() on Berth, as a peer for berth-bench. Its interpreter needs keras-berth installed.

Each turn is a fit on shuffled arrays of floats, with the default callbacks. The first epoch, which
traces the step, is not timed.
"""

import argparse
import importlib
import os
import time
from typing import Any

from keras_fit import build_model, compile_arguments
from protocol import Channel, Job, parse_job

# An epoch of Fashion-MNIST, in batches of 128.
MOST_STEPS_IN_EPOCH = 469


def make_arrays(job: Job, steps: int) -> tuple[Any, Any]:
    random = importlib.import_module("numpy").random.default_rng(0)
    rows = steps * job.batch_size
    x = random.random((rows, *job.workload.sample_shape), "float32")
    if job.workload.classifies:
        return x, random.integers(job.workload.outputs, size=rows)
    return 2 * x - 1, random.random((rows, job.workload.outputs), "float32")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    job, options = parse_job(parser)
    channel = Channel()
    os.environ["OMP_NUM_THREADS"] = str(job.threads)
    berth, keras = map(importlib.import_module, ("keras_berth", "keras"))
    berth.set_device(options.device)
    first_batch = make_arrays(job, 1)
    began = time.perf_counter()
    model = build_model(keras, job.workload, unroll=False)
    model.compile(**compile_arguments(keras, job.workload))
    model.fit(*first_batch, job.batch_size, verbose=0)
    name = f"Keras {keras.__version__} on Berth, {options.device}, threads: {job.threads}"
    channel.announce(name, model.count_params(), time.perf_counter() - began)
    ends: list[float] = []
    # A callback of ours would have each epoch check the arrays for changes.
    reset = model.reset_metrics

    def begin_epoch() -> None:
        ends.append(time.perf_counter())
        reset()

    model.reset_metrics = begin_epoch
    for steps in channel.requests():
        epochs = -(-steps // MOST_STEPS_IN_EPOCH)
        length = -(-steps // epochs)
        model.fit(*make_arrays(job, length), job.batch_size, 1 + epochs, 0)
        ends.append(time.perf_counter())
        channel.answer(ends[-1] - ends[-1 - epochs], epochs * length)


if __name__ == "__main__":
    main()
