"""A PyTorch eager training loop on the CPU, as a peer for berth-bench.

    berth-bench --device cpu --peer "python3 bench/peers/pytorch.py"

The loop has every advantage that eager mode offers: channels-last images, fused Adam, denormals
flushed, batches that are already floats, no shuffling and no metric. bench/peer.h has the protocol.
"""

import sys
import time
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

BATCHES = 32
WARM_UP_STEPS = 10


@dataclass
class Workload:
    """A model, with what it takes to train it."""

    model: nn.Module
    sample_shape: tuple[int, ...]
    outputs: int
    classifies: bool
    adam: dict[str, Any]


def mlp_small() -> Workload:
    model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(inplace=True), nn.Linear(128, 10))
    return Workload(model, (784,), 10, True, {"eps": 1e-7})


def tabular() -> Workload:
    model = nn.Sequential(
        nn.Linear(120, 256),
        nn.BatchNorm1d(256, eps=1e-3, momentum=0.01),
        nn.ReLU(inplace=True),
        nn.Dropout(0.2),
        nn.Linear(256, 128),
        nn.BatchNorm1d(128, eps=1e-3, momentum=0.01),
        nn.ReLU(inplace=True),
        nn.Linear(128, 20),
        nn.Tanh(),
    )
    adam = {"betas": (0.99987, 0.9999985), "eps": 1e-12, "amsgrad": True}
    return Workload(model, (120,), 20, False, adam)


def cnn_small() -> Workload:
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 32, 2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(1152, 500),
        nn.ReLU(inplace=True),
        nn.Linear(500, 10),
    )
    return Workload(
        model.to(memory_format=torch.channels_last), (1, 28, 28), 10, True, {"eps": 1e-7}
    )


WORKLOADS = {"mlp-small": mlp_small, "tabular": tabular, "cnn-small": cnn_small}


def random_batch(workload: Workload, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.rand(size, *workload.sample_shape)
    if x.dim() == 4:
        x = x.to(memory_format=torch.channels_last)
    if workload.classifies:
        return x, torch.randint(workload.outputs, (size,))
    return 2 * x - 1, 2 * torch.rand(size, workload.outputs) - 1


def main() -> None:
    if len(sys.argv) != 4 or sys.argv[1] not in WORKLOADS:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(WORKLOADS)} BATCH_SIZE THREADS")
    torch.set_flush_denormal(True)
    torch.set_num_threads(int(sys.argv[3]))
    torch.manual_seed(0)
    workload = WORKLOADS[sys.argv[1]]()
    batches = [random_batch(workload, int(sys.argv[2])) for _ in range(BATCHES)]
    loss = nn.functional.cross_entropy if workload.classifies else nn.functional.mse_loss
    optimizer = torch.optim.Adam(workload.model.parameters(), lr=1e-3, fused=True, **workload.adam)

    def mean_step_ms(steps: int) -> float:
        start = time.perf_counter()
        for step in range(steps):
            x, y = batches[step % BATCHES]
            optimizer.zero_grad(set_to_none=True)
            loss(workload.model(x), y).backward()
            optimizer.step()
        return (time.perf_counter() - start) * 1e3 / steps

    mean_step_ms(WARM_UP_STEPS)
    print(f"PyTorch {torch.__version__}, eager, threads: {torch.get_num_threads()}", flush=True)
    for line in sys.stdin:
        print(mean_step_ms(int(line)), flush=True)


if __name__ == "__main__":
    main()
