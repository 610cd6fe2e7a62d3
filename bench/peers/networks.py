"""Berth's built-in models, described once for every peer to build."""

from dataclasses import dataclass, replace

CLASSES = 10


@dataclass(frozen=True)
class Dense:
    """A Dense layer, which flattens an image first."""

    units: int
    activation: str | None = "relu"


@dataclass(frozen=True)
class Conv:
    """A square convolution, with `padding` zeros on each side."""

    filters: int
    size: int
    padding: int = 0
    stride: int = 1
    activation: str | None = "relu"


@dataclass(frozen=True)
class Pool:
    """Max pooling with a stride of 2. With `same`, an odd last row and column are kept."""

    size: int = 2
    padding: int = 0
    same: bool = False


@dataclass(frozen=True)
class Norm:
    """Batch normalization."""

    epsilon: float = 1e-3


@dataclass(frozen=True)
class Relu:
    """A ReLU that is a layer of its own."""


@dataclass(frozen=True)
class Dropout:
    """Dropout."""

    rate: float


@dataclass(frozen=True)
class Average:
    """Global average pooling."""


@dataclass(frozen=True)
class Fork:
    """Two chains on one input, whose results are added or else concatenated."""

    left: "list[Layer]"
    right: "list[Layer]"
    adds: bool


@dataclass(frozen=True)
class Lstm:
    """A stack of LSTM layers, which gives its last step."""

    units: int
    depth: int


@dataclass(frozen=True)
class Encoder:
    """A transformer's block: self-attention and two Dense layers, each added, then normalized."""

    heads: int
    head_size: int
    hidden: int
    epsilon: float = 1e-3


Layer = Dense | Conv | Pool | Norm | Relu | Dropout | Average | Fork | Lstm | Encoder


@dataclass(frozen=True)
class Workload:
    """A model and how it trains. A classifier's layers end in logits, and its softmax follows."""

    sample_shape: tuple[int, ...]
    layers: list[Layer]
    outputs: int = CLASSES
    classifies: bool = True
    learning_rate: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-7
    amsgrad: bool = False

    @property
    def convolves(self) -> bool:
        """Whether it starts with a convolution, as every one that has any does."""
        return isinstance(self.layers[0], Conv)

    @property
    def recurs(self) -> bool:
        """Whether it starts with a recurrent layer."""
        return isinstance(self.layers[0], Lstm)

    @property
    def takes_sequences(self) -> bool:
        """Whether a sample is steps x channels."""
        return len(self.sample_shape) == 2

    def resized(self, size: int | None) -> "Workload":
        """The same model for square images of that size, if it takes images."""
        if size is None or len(self.sample_shape) != 3:
            return self
        return replace(self, sample_shape=(size, size, self.sample_shape[2]))


def head(*widths: int) -> list[Layer]:
    return [*(Dense(width) for width in widths), Dense(CLASSES, None)]


def vgg(*depths: int) -> list[Layer]:
    layers: list[Layer] = []
    for depth, filters in zip(depths, (64, 128, 256, 512, 512), strict=True):
        layers += [*[Conv(filters, 3, padding=1)] * depth, Pool()]
    return layers


def squeezenet() -> list[Layer]:
    layers: list[Layer] = [Conv(96, 3, padding=1)]
    for stage in ((16, 16, 32), (32, 48, 48, 64), (64,)):
        layers.append(Pool())
        for width in stage:
            expand = Fork([Conv(4 * width, 1)], [Conv(4 * width, 3, padding=1)], adds=False)
            layers += [Conv(width, 1), expand]
    return [*layers, Dropout(0.5), Conv(CLASSES, 1, activation=None), Average()]


def resnet50() -> list[Layer]:
    def normalized(filters: int, size: int, stride: int = 1) -> list[Layer]:
        return [Conv(filters, size, size // 2, stride, None), Norm(1.001e-5)]

    layers = [*normalized(64, 7, 2), Relu(), Pool(3, padding=1)]
    for stage, blocks in enumerate((3, 4, 6, 3)):
        filters = 64 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            shortcut = normalized(4 * filters, 1, stride) if block == 0 else []
            body = [*normalized(filters, 1, stride), Relu(), *normalized(filters, 3), Relu()]
            layers += [Fork(shortcut, body + normalized(4 * filters, 1), adds=True), Relu()]
    return [*layers, Average(), *head()]


def tabular() -> Workload:
    first: list[Layer] = [Dense(256, None), Norm(), Relu(), Dropout(0.2)]
    layers = [*first, Dense(128, None), Norm(), Relu(), Dense(20, "tanh")]
    return Workload(
        (120,), layers, 20, False, betas=(0.99987, 0.9999985), epsilon=1e-12, amsgrad=True
    )


def cnn_medium() -> list[Layer]:
    layers: list[Layer] = []
    for filters in (32, 64):
        layers += [Conv(filters, 5, padding=2), Pool(same=True)]
    return [*layers, Dense(1024), Dropout(0.4), *head()]


GREY = (28, 28, 1)
COLOUR = (32, 32, 3)

WORKLOADS = {
    "mlp-small": Workload(GREY, head(128)),
    "tabular": tabular(),
    "cnn-small": Workload(GREY, [Conv(32, 3), Pool(), Conv(32, 2), Pool(), *head(500)]),
    "mlp-deep": Workload(GREY, head(2048, 4096, 2048)),
    "mlp-wide": Workload(GREY, head(4096, 4096, 4096, 4096)),
    "cnn-medium": Workload(GREY, cnn_medium()),
    "squeezenet": Workload(COLOUR, squeezenet()),
    "vgg13": Workload(COLOUR, vgg(2, 2, 2, 2, 2) + head(256, 128)),
    "vgg19": Workload(COLOUR, vgg(2, 2, 4, 4, 4) + head(4096, 4096)),
    "resnet50": Workload(COLOUR, resnet50()),
    "lstm-small": Workload((60, 8), [Lstm(64, 2), *head()]),
    "transformer-small": Workload((128, 64), [*[Encoder(4, 16, 128)] * 2, Average(), *head()]),
}
