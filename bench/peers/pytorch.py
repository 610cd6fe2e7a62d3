"""A hand-written PyTorch training loop, as a peer for berth-bench.

It has channels-last images, fused Adam, denormals flushed and batches that are already floats on
the device. It does not shuffle, and computes no metric.
"""

import argparse
import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import networks
import torch
from protocol import Channel, Job, parse_job
from torch import Tensor, nn

Batch = tuple[Tensor, Tensor]
Step = Callable[[Tensor, Tensor], None]
Shape = tuple[int, ...]

# Capture needs lazy set-up to be over. PyTorch's notes on CUDA graphs take three steps for that.
STEPS_BEFORE_CAPTURE = 3


class Flatten(nn.Module):  # type: ignore[misc]
    """Flattens in the order of the memory, which copies nothing."""

    def __init__(self, channels_last: bool) -> None:
        super().__init__()
        self.channels_last = channels_last

    def forward(self, x: Tensor) -> Tensor:
        return (x.permute(0, 2, 3, 1) if self.channels_last else x).flatten(1)


class Fork(nn.Module):  # type: ignore[misc]
    """Two chains on one input."""

    def __init__(self, left: nn.Module, right: nn.Module, adds: bool) -> None:
        super().__init__()
        self.left, self.right, self.adds = left, right, adds

    def forward(self, x: Tensor) -> Tensor:
        if self.adds:
            return self.right(x).add_(self.left(x))
        return torch.cat((self.left(x), self.right(x)), 1)


class Lstm(nn.Module):  # type: ignore[misc]
    """Keras's LSTM has one bias where PyTorch's has two, so the second stays at zero."""

    def __init__(self, channels: int, layer: networks.Lstm) -> None:
        super().__init__()
        self.stack = nn.LSTM(channels, layer.units, layer.depth, batch_first=True)
        for name, weight in self.stack.named_parameters():
            if name.startswith("bias_hh"):
                nn.init.zeros_(weight).requires_grad_(False)

    def forward(self, x: Tensor) -> Tensor:
        _, (outputs, _) = self.stack(x)
        return outputs[-1]


class Encoder(nn.Module):  # type: ignore[misc]
    """A transformer's block, with one product for its queries, keys and values."""

    def __init__(self, width: int, layer: networks.Encoder) -> None:
        super().__init__()
        self.heads = layer.heads
        self.project = nn.Linear(width, 3 * layer.heads * layer.head_size)
        self.output = nn.Linear(layer.heads * layer.head_size, width)
        hidden = activated(nn.Linear(width, layer.hidden), "relu")
        self.feed_forward = nn.Sequential(*hidden, nn.Linear(layer.hidden, width))
        self.first_norm = nn.LayerNorm(width, layer.epsilon)
        self.second_norm = nn.LayerNorm(width, layer.epsilon)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.project(x).unflatten(2, (3, self.heads, -1)).unbind(2)
        mixed = nn.functional.scaled_dot_product_attention(*(p.transpose(1, 2) for p in parts))
        rows = self.first_norm(x + self.output(mixed.transpose(1, 2).flatten(2))).flatten(0, 1)
        # On rows, since a ReLU in place on a view would cost a copy in its gradient.
        return self.second_norm(rows + self.feed_forward(rows)).view_as(x)


class MeanOfSteps(nn.Module):  # type: ignore[misc]
    """Global average pooling of sequences, whose channels come last."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def activated(module: nn.Module, activation: str | None) -> list[nn.Module]:
    if activation is None:
        return [module]
    return [module, nn.Tanh() if activation == "tanh" else nn.ReLU(inplace=True)]


def make_layer(layer: networks.Layer, shape: Shape, last: bool) -> tuple[list[nn.Module], Shape]:
    """A layer's modules and the shape that they give. Shapes are in Keras's order."""
    *sides, channels = shape
    match layer:
        case networks.Dense(units, activation):
            linear = activated(nn.Linear(math.prod(shape), units), activation)
            return [Flatten(last), *linear] if sides else linear, (units,)
        case networks.Conv(filters, size, padding, stride, activation):
            sides = [(side + 2 * padding - size) // stride + 1 for side in sides]
            convolution = nn.Conv2d(channels, filters, size, stride, padding)
            return activated(convolution, activation), (*sides, filters)
        case networks.Pool(size, padding, same):
            sides = [(side + 2 * padding - size + same) // 2 + 1 for side in sides]
            return [nn.MaxPool2d(size, 2, padding, ceil_mode=same)], (*sides, channels)
        case networks.Norm(epsilon):
            norm = nn.BatchNorm2d if sides else nn.BatchNorm1d
            return [norm(channels, eps=epsilon, momentum=0.01)], shape
        case networks.Relu():
            return [nn.ReLU(inplace=True)], shape
        case networks.Dropout(rate):
            return [nn.Dropout(rate)], shape
        case networks.Lstm(units):
            return [Lstm(channels, layer)], (units,)
        case networks.Encoder():
            return [Encoder(channels, layer)], shape
        case networks.Average() if len(sides) == 1:
            return [MeanOfSteps()], (channels,)
        case networks.Average():
            return [nn.AdaptiveAvgPool2d(1), nn.Flatten()], (channels,)
        case networks.Fork(left, right, adds):
            first, first_shape = make_chain(left, shape, last)
            second, shape = make_chain(right, shape, last)
            joined = shape if adds else (*shape[:-1], first_shape[-1] + shape[-1])
            return [Fork(first, second, adds)], joined


def make_chain(layers: list[networks.Layer], shape: Shape, last: bool) -> tuple[nn.Module, Shape]:
    modules: list[nn.Module] = []
    for layer in layers:
        added, shape = make_layer(layer, shape, last)
        modules += added
    return nn.Sequential(*modules), shape


def trained(model: nn.Module) -> list[Tensor]:
    return [weight for weight in model.parameters() if weight.requires_grad]


def count_parameters(model: nn.Module) -> int:
    """Counts as Keras does, with the moving means and variances."""
    tensors = itertools.chain(trained(model), model.buffers())
    return sum(tensor.numel() for tensor in tensors if tensor.is_floating_point())


def fed_shape(workload: networks.Workload) -> Shape:
    """A sample's shape, already flat if the first layer would flatten it."""
    is_shaped = workload.convolves or workload.takes_sequences
    return workload.sample_shape if is_shaped else (math.prod(workload.sample_shape),)


def random_batch(job: Job, options: argparse.Namespace) -> Batch:
    x = torch.rand(job.batch_size, *fed_shape(job.workload), device=options.device)
    if x.dim() == 4:
        x = x.permute(0, 3, 1, 2)
        x = x.contiguous() if options.channels_first else x
    if job.workload.classifies:
        return x, torch.randint(job.workload.outputs, (job.batch_size,), device=options.device)
    return 2 * x - 1, torch.rand(job.batch_size, job.workload.outputs, device=options.device)


def make_step(model: nn.Module, workload: networks.Workload, options: argparse.Namespace) -> Step:
    optimizer = torch.optim.Adam(
        trained(model),
        lr=workload.learning_rate,
        betas=workload.betas,
        eps=workload.epsilon,
        amsgrad=workload.amsgrad,
        fused=True,
        capturable=options.cuda_graph,
    )
    criterion = nn.functional.cross_entropy if workload.classifies else nn.functional.mse_loss

    def eager_loss(x: Tensor, y: Tensor) -> Tensor:
        return criterion(model(x), y)

    loss = eager_loss
    if options.compile:
        settings = {"cpp_wrapper": True} if options.cpp_wrapper else None
        loss = torch.compile(eager_loss, fullgraph=True, dynamic=False, options=settings)

    def step(x: Tensor, y: Tensor) -> None:
        optimizer.zero_grad(set_to_none=True)
        loss(x, y).backward()
        optimizer.step()

    return step


class Recording:
    """Some work as a CUDA graph. Calling it replays the graph."""

    def __init__(self, work: Callable[[], None]) -> None:
        # A graph has only the addresses of tensors such as an optimizer's state, which `work` owns.
        self.work = work
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(STEPS_BEFORE_CAPTURE):
                work()
        torch.cuda.current_stream().wait_stream(side)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            work()

    def __call__(self) -> None:
        self.graph.replay()


def capture(step: Step, batch: Batch) -> Step:
    """Records the whole step as a CUDA graph, into whose inputs each batch is then copied."""
    fixed_x, fixed_y = (tensor.clone() for tensor in batch)
    # The step drops the old gradients first, so the recorded ones are in the graph's own memory.
    recording = Recording(lambda: step(fixed_x, fixed_y))

    def replay(x: Tensor, y: Tensor) -> None:
        fixed_x.copy_(x)
        fixed_y.copy_(y)
        recording()

    return replay


def prepare_cuda(tf32: bool) -> None:
    """Lets cuDNN time its algorithms, and sets TF32, which by default is on for convolutions."""
    backends: Any = torch.backends
    backends.cudnn.benchmark = True
    if hasattr(backends.cudnn, "conv"):
        precision = "tf32" if tf32 else "ieee"
        backends.cuda.matmul.fp32_precision = backends.cudnn.conv.fp32_precision = precision
    else:  # Before PyTorch 2.9.
        backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = tf32


def describe(options: argparse.Namespace) -> str:
    words = [f"PyTorch {torch.__version__}", "torch.compile" if options.compile else "eager"]
    words += ["C++ wrapper"] * options.cpp_wrapper + ["channels first"] * options.channels_first
    if options.device == "cpu":
        return ", ".join([*words, f"threads: {torch.get_num_threads()}"])
    words += ["CUDA graph"] * options.cuda_graph
    return ", ".join([*words, torch.cuda.get_device_name(), f"TF32 {options.tf32}"])


def parse_options() -> tuple[Job, argparse.Namespace]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--cpp-wrapper", action="store_true", help="and call its kernels from C++")
    parser.add_argument("--channels-first", action="store_true", help="PyTorch's default layout")
    parser.add_argument("--cuda-graph", action="store_true", help="replay the step as one graph")
    parser.add_argument("--tf32", choices=("off", "on"), default="off", help="Berth has no TF32")
    job, options = parse_job(parser)
    if options.cpp_wrapper and not options.compile:
        parser.error("--cpp-wrapper goes with --compile")
    if options.device != "cuda" and (options.cuda_graph or options.tf32 == "on"):
        parser.error("--cuda-graph and --tf32 go with --device cuda")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error(f"PyTorch {torch.__version__} finds no CUDA device")
    return job, options


def prepare(threads: int, options: argparse.Namespace) -> None:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    if options.device == "cuda":
        prepare_cuda(options.tf32 == "on")


def now(device: str) -> float:
    """The time once the device has done all that it was given."""
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


class Trainer:
    """A job's model and data, after its first step."""

    def __init__(self, job: Job, options: argparse.Namespace) -> None:
        self.device = options.device
        self.batches = itertools.cycle([random_batch(job, options) for _ in range(job.batch_count)])
        start = now(self.device)
        last = not options.channels_first
        model, _ = make_chain(job.workload.layers, fed_shape(job.workload), last)
        layout = torch.channels_last if last else torch.contiguous_format
        model = model.to(self.device, memory_format=layout)
        self.parameters = count_parameters(model)
        self.step = make_step(model, job.workload, options)
        if options.cuda_graph:
            self.step = capture(self.step, next(self.batches))
        self.step(*next(self.batches))
        self.startup_seconds = now(self.device) - start

    def time_steps(self, steps: int) -> float:
        """The seconds that so many steps take."""
        step = self.step
        start = now(self.device)
        for x, y in itertools.islice(self.batches, steps):
            step(x, y)
        return now(self.device) - start


def main() -> None:
    job, options = parse_options()
    channel = Channel()
    prepare(job.threads, options)
    trainer = Trainer(job, options)
    channel.announce(describe(options), trainer.parameters, trainer.startup_seconds)
    for steps in channel.requests():
        channel.answer(trainer.time_steps(steps), steps)


if __name__ == "__main__":
    main()
