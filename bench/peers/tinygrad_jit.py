"""A tinygrad training step under TinyJit, on its OpenCL backend, as a peer for berth-bench.

As in Berth, the step adds its loss and its metric to totals on the device. Its batches are already
floats there, and it does not shuffle.
"""

import argparse
import importlib.metadata
import itertools
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import networks
from protocol import Channel, Job, parse_job, positive
from tinygrad import Context, Device, Tensor, TinyJit, nn

Batch = tuple[Tensor, Tensor]
Function = Callable[[Tensor], Tensor]
Shape = tuple[int, ...]

# TinyJit runs a function once as it is, records it the second time, and replays it from the third.
STEPS_TO_COMPILE = 3


class AmsGrad(nn.optim.LAMB):  # type: ignore[misc]
    """Adam with the largest second moment so far, which tinygrad lacks."""

    def __init__(self, *arguments: Any, **options: Any) -> None:  # noqa: ANN401
        super().__init__(*arguments, **options)
        self.largest = self._new_optim_param()

    def _step(self, _: list[Tensor], gradients: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        self.b1_t *= self.b1
        self.b2_t *= self.b2
        updates = []
        for m, v, largest, gradient in zip(self.m, self.v, self.largest, gradients, strict=True):
            m.assign(self.b1 * m + (1 - self.b1) * gradient)
            v.assign(self.b2 * v + (1 - self.b2) * gradient * gradient)
            largest.assign(largest.maximum(v))
            scale = (largest / (1 - self.b2_t)).sqrt() + self.eps
            updates.append(self.lr * m / (1 - self.b1_t) / scale)
        return updates, [self.b1_t, self.b2_t, *self.m, *self.v, *self.largest]


class Builder:
    """Turns layers into functions, and keeps their weights. Shapes are in Keras's order."""

    def __init__(self, contiguous: bool) -> None:
        self.contiguous = contiguous
        self.weights: list[Tensor] = []

    def keep(self, module: Function, activation: str | None = None) -> Function:
        self.weights += nn.state.get_parameters(module)
        return module if activation is None else lambda x: getattr(module(x), activation)()

    def layer(self, layer: networks.Layer, shape: Shape) -> tuple[Function, Shape]:
        *sides, channels = shape
        match layer:
            case networks.Dense(units, activation):
                linear = self.keep(nn.Linear(math.prod(shape), units), activation)
                return lambda x: linear(x.flatten(1)), (units,)
            case networks.Conv(filters, size, padding, stride, activation):
                sides = [(side + 2 * padding - size) // stride + 1 for side in sides]
                convolution = nn.Conv2d(channels, filters, size, stride, padding)
                return self.keep(convolution, activation), (*sides, filters)
            case networks.Pool(size, padding, same):
                sides = [(side + 2 * padding - size + same) // 2 + 1 for side in sides]
                options = {"stride": 2, "padding": padding, "ceil_mode": same}
                return lambda x: x.max_pool2d((size, size), **options), (*sides, channels)
            case networks.Norm(epsilon):
                return self.keep(nn.BatchNorm(channels, epsilon, momentum=0.01)), shape
            case networks.Relu():
                return Tensor.relu, shape
            case networks.Dropout(rate):
                return lambda x: x.dropout(rate), shape
            case networks.Average():
                return lambda x: x.mean((2, 3)), (channels,)
            case networks.Fork(left, right, adds):
                first, first_shape = self.chain(left, shape)
                second, shape = self.chain(right, shape)
                if adds:
                    return lambda x: first(x) + second(x), shape
                joined = (*shape[:-1], first_shape[-1] + shape[-1])
                return lambda x: first(x).cat(second(x), dim=1), joined
            case networks.Lstm() | networks.Encoder():
                sys.exit("error: this peer has no models of sequences")

    def chain(self, layers: list[networks.Layer], shape: Shape) -> tuple[Function, Shape]:
        functions = []
        for layer in layers:
            function, shape = self.layer(layer, shape)
            functions.append(function)
            if self.contiguous:
                functions.append(lambda x: x.contiguous().contiguous_backward())
        return lambda x: x.sequential(functions), shape


class Trainer:
    def __init__(self, workload: networks.Workload, options: argparse.Namespace) -> None:
        builder = Builder(options.contiguous)
        self.classifies = workload.classifies
        self.model, _ = builder.chain(workload.layers, workload.sample_shape)
        # As Keras counts: with the moving means and variances, but no count of batches.
        self.parameters = sum(w.numel() for w in builder.weights if w.is_floating_point())
        adam = AmsGrad if workload.amsgrad else nn.optim.LAMB
        settings = (workload.learning_rate, *workload.betas, workload.epsilon)
        self.optimizer = adam(builder.weights, *settings, adam=True, fused=options.fuse_adam)
        self.totals = Tensor.zeros(2).contiguous().is_param_(False).realize()

    def step(self, x: Tensor, y: Tensor) -> None:
        self.optimizer.zero_grad()
        output = self.model(x)
        if self.classifies:
            loss = output.sparse_categorical_crossentropy(y)
            metric = (output.argmax(1) == y).mean()
        else:
            loss = metric = (output - y).square().mean()
        loss.backward()
        self.totals.assign(self.totals + loss.stack(metric).detach())
        self.totals.realize(*self.optimizer.schedule_step())


def random_batch(job: Job) -> Batch:
    *sides, channels = job.workload.sample_shape
    x = Tensor.rand(job.batch_size, channels, *sides)
    if job.workload.classifies:
        y = Tensor.randint(job.batch_size, high=job.workload.outputs)
    else:
        x, y = 2 * x - 1, Tensor.rand(job.batch_size, job.workload.outputs)
    return x.contiguous().realize(), y.contiguous().realize()


def describe(options: argparse.Namespace) -> str:
    words = [f"tinygrad {importlib.metadata.version('tinygrad')}", "TinyJit"]
    words += [f"BEAM={options.beam}"] * (options.beam is not None)
    words += ["fused Adam"] * options.fuse_adam + ["contiguous layers"] * options.contiguous
    words += ["Winograd"] * options.winograd + ["no groups"] * options.no_locals
    return ", ".join([*words, f"OpenCL on {Device[Device.DEFAULT].device_name}"])


def parse_options() -> tuple[Job, argparse.Namespace]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--beam", type=positive, metavar="WIDTH", help="search for each kernel's best form")
    add("--fuse-adam", action="store_true", help="update all weights as one tensor")
    add("--contiguous", action="store_true", help="store each layer's result and gradient")
    add("--winograd", action="store_true", help="for 3x3 convolutions")
    add("--no-locals", action="store_true", help="leave the size of groups to the driver")
    return parse_job(parser)


def serve(job: Job, options: argparse.Namespace, channel: Channel) -> None:
    Tensor.manual_seed(0)
    batches = itertools.cycle([random_batch(job) for _ in range(job.batch_count)])

    def now() -> float:
        Device[Device.DEFAULT].synchronize()
        return time.perf_counter()

    start = now()
    trainer = Trainer(job.workload, options)
    step = TinyJit(trainer.step)
    for x, y in itertools.islice(batches, STEPS_TO_COMPILE):
        step(x, y)
    seconds = now() - start
    if not all(map(math.isfinite, trainer.totals.tolist())):
        sys.exit("error: tinygrad's loss is not finite")
    channel.announce(describe(options), trainer.parameters, seconds)
    for steps in channel.requests():
        start = now()
        for x, y in itertools.islice(batches, steps):
            step(x, y)
        channel.answer(now() - start, steps)


def main() -> None:
    job, options = parse_options()
    channel = Channel()
    if options.beam is not None:  # Unlike BEAM, it spends no time on kernels that run only once.
        os.environ["JITBEAM"] = str(options.beam)
    switches = {"WINO": int(options.winograd), "NOLOCALS": int(options.no_locals)}
    with Context(DEV="CL", TRAINING=1, **switches):
        serve(job, options, channel)


if __name__ == "__main__":
    main()
