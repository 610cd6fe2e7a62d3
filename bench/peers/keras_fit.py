"""Keras's fit(), on TensorFlow or on JAX, as a peer for berth-bench.

One fit runs for as long as the peer lives, and waits in a callback between turns, so the cost of
starting a fit is never timed. Its batches are ready-made floats, and are not shuffled.
"""

import argparse
import importlib
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import networks
from protocol import Channel, Job, parse_job, positive


def import_keras(job: Job, options: argparse.Namespace) -> Any:  # noqa: ANN401
    """Imports Keras, after setting what it and its backend read only once."""
    os.environ["KERAS_BACKEND"] = options.backend
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ["TF_NUM_INTRAOP_THREADS"] = str(job.threads)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if options.onednn is not None:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(options.onednn == "on"))
    if hasattr(os, "sched_setaffinity"):  # XLA starts a thread for each core that it may use.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: job.threads])
    if options.backend == "jax":  # Keras would load it too, which would count as JAX's memory.
        sys.modules["tensorflow"] = None  # type: ignore[assignment]
    keras = importlib.import_module("keras")
    keras.config.set_dtype_policy("float32")
    keras.config.set_image_data_format("channels_last")
    return keras


def build_model(keras: Any, workload: networks.Workload, unroll: bool) -> Any:  # noqa: ANN401
    layers = keras.layers

    def apply(layer: networks.Layer, x: Any) -> Any:  # noqa: ANN401
        match layer:
            case networks.Dense(units, activation):
                x = layers.Flatten()(x) if len(x.shape) > 2 else x
                return layers.Dense(units, activation)(x)
            case networks.Conv(filters, size, padding, stride, activation):
                # With a stride, "same" would put more of the zeros after than before.
                x = layers.ZeroPadding2D(padding)(x) if padding > 0 and stride > 1 else x
                edge = "same" if padding > 0 and stride == 1 else "valid"
                return layers.Conv2D(filters, size, stride, edge, activation=activation)(x)
            case networks.Pool(size, padding, same):
                x = layers.ZeroPadding2D(padding)(x) if padding > 0 else x
                return layers.MaxPooling2D(size, 2, "same" if same else "valid")(x)
            case networks.Norm(epsilon):
                return layers.BatchNormalization(epsilon=epsilon)(x)
            case networks.Relu():
                return layers.Activation("relu")(x)
            case networks.Dropout(rate):
                return layers.Dropout(rate)(x)
            case networks.Lstm(units, depth):
                for left in reversed(range(depth)):
                    x = layers.LSTM(units, return_sequences=left > 0, unroll=unroll)(x)
                return x
            case networks.Encoder(heads, head_size, hidden, epsilon):
                x += layers.MultiHeadAttention(heads, head_size)(x, x)
                x = layers.LayerNormalization(epsilon=epsilon)(x)
                x += layers.Dense(x.shape[-1])(layers.Dense(hidden, "relu")(x))
                return layers.LayerNormalization(epsilon=epsilon)(x)
            case networks.Average() if len(x.shape) == 3:
                return layers.GlobalAveragePooling1D()(x)
            case networks.Average():
                return layers.GlobalAveragePooling2D()(x)
            case networks.Fork(left, right, adds):
                merge = layers.Add() if adds else layers.Concatenate()
                return merge([chain(left, x), chain(right, x)])

    def chain(steps: list[networks.Layer], x: Any) -> Any:  # noqa: ANN401
        for layer in steps:
            x = apply(layer, x)
        return x

    inputs = keras.Input(workload.sample_shape)
    return keras.Model(inputs, chain(workload.layers, inputs))


def compile_arguments(keras: Any, workload: networks.Workload) -> dict[str, object]:  # noqa: ANN401
    adam = keras.optimizers.Adam(
        workload.learning_rate, *workload.betas, workload.epsilon, workload.amsgrad
    )
    if workload.classifies:
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        return {"optimizer": adam, "loss": loss, "metrics": ["accuracy"]}
    return {"optimizer": adam, "loss": "mse", "metrics": [keras.metrics.RootMeanSquaredError()]}


def endless_batches(job: Job, backend: str) -> object:
    """Random batches, in the form that the backend takes with the least work."""
    random = importlib.import_module("numpy").random.default_rng(0)
    rows = (job.batch_count, job.batch_size)
    x = random.random((*rows, *job.workload.sample_shape), "float32")
    if job.workload.classifies:
        y = random.integers(job.workload.outputs, size=rows, dtype="int32")
    else:
        x, y = 2 * x - 1, random.random((*rows, job.workload.outputs), "float32")
    framework = importlib.import_module(backend)
    if backend == "tensorflow":
        return framework.data.Dataset.from_tensor_slices((x, y)).cache().repeat()
    batches = [framework.device_put(batch) for batch in zip(x, y, strict=True)]
    return (batch for batch in itertools.cycle(batches))


def make_clock(backend: str) -> Callable[[], float]:
    """A clock that first waits for queued steps. On the CPU, TensorFlow queues none."""
    framework = importlib.import_module(backend)

    def now() -> float:
        if backend == "jax":
            framework.block_until_ready(framework.live_arrays())
        return time.perf_counter()

    return now


def describe(keras_version: str, job: Job, options: argparse.Namespace) -> str:
    framework = {"tensorflow": "TensorFlow", "jax": "JAX"}[options.backend]
    words = [f"Keras {keras_version} on {framework} {sys.modules[options.backend].__version__}"]
    words += ["XLA"] * (options.xla or options.backend == "jax")
    words += [f"oneDNN {options.onednn}"] * (options.onednn is not None)
    words += ["unrolled"] * options.unroll
    words += [f"steps_per_execution={options.steps}"] * (options.steps > 1)
    return ", ".join([*words, f"threads: {job.threads}"])


def parse_options() -> tuple[Job, argparse.Namespace]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("tensorflow", "jax"), required=True)
    parser.add_argument("--xla", action="store_true", help="jit_compile=True, as JAX always has")
    parser.add_argument("--unroll", action="store_true", help="of recurrent layers")
    parser.add_argument("--onednn", choices=("on", "off"), help="TensorFlow's use of oneDNN")
    parser.add_argument(
        "--steps-per-execution", dest="steps", type=positive, default=1, metavar="N"
    )
    job, options = parse_job(parser)
    if options.backend == "jax" and options.onednn is not None:
        parser.error("--onednn goes with --backend tensorflow")
    return job, options


def main() -> None:
    job, options = parse_options()
    channel = Channel()
    keras = import_keras(job, options)
    now = make_clock(options.backend)
    data = endless_batches(job, options.backend)
    began = now()
    model = build_model(keras, job.workload, options.unroll)
    model.compile(
        **compile_arguments(keras, job.workload),
        jit_compile=options.xla or options.backend == "jax",
        steps_per_execution=options.steps,
    )

    def take_turns() -> Iterator[None]:
        """Yields each time that the fit is to run one more execution."""
        yield
        name = describe(keras.__version__, job, options)
        channel.announce(name, model.count_params(), now() - began)
        for steps in channel.requests():
            executions = -(-steps // options.steps)
            start = now()
            yield from itertools.repeat(None, executions)
            channel.answer(now() - start, executions * options.steps)
        sys.exit()

    # A hook at the end of a batch would make Keras wait for each step's scores.
    turns = take_turns()
    hook = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: next(turns))
    model.fit(data, shuffle=False, verbose=0, callbacks=[hook])


if __name__ == "__main__":
    main()
