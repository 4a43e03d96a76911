"""Draws plausible nets from a seed, so that speed is also measured where nobody has tuned it."""

import math
import random
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from bench import network
from bench.data import Split, write_idx
from bench.errors import BenchError
from bench.paceline import toml_value
from bench.recipe import Table

CLASSES = 10

# Beyond these a net is no longer small or mid-size, and a peer's step would take seconds.
MOST_STEP_FLOPS = 40e9
MOST_WEIGHTS = 20e6
MOST_STEP_VALUES = 150e6

# A data set has about this many bytes, and at least two of the largest batches.
DATA_BYTES = 48 << 20
FEWEST_SAMPLES = 2048

OPTIMIZERS: list[Table] = [
    {"type": "sgd", "learning_rate": 0.001},
    {"type": "sgd", "learning_rate": 0.0003, "momentum": 0.9, "weight_decay": 0.0005},
    {"type": "adam", "learning_rate": 0.0001},
    {"type": "adamw", "learning_rate": 0.0001},
    {"type": "adagrad", "learning_rate": 0.001},
    {"type": "adadelta", "learning_rate": 0.1},
]
POOLS: list[Table] = [
    *[{"type": "max_pool", "size": 2}] * 4,
    *[{"type": "avg_pool", "size": 2}] * 2,
    {"type": "max_pool", "size": 3},
    {"type": "max_pool", "size": 3, "stride": 2, "padding": 1},
    {"type": "avg_pool", "size": 3, "stride": 2, "padding": 1},
]


@dataclass(frozen=True)
class Net:
    shape: network.Shape
    layers: list[Table]
    batch_size: int
    optimizer: Table

    def is_plausible(self) -> bool:
        try:
            layers = network.resolve(self.layers, self.shape)
        except BenchError:
            return False
        every = list(network.walk(layers))
        norms = [math.prod(layer.output[1:]) for layer in every if layer.type == "batch_norm"]
        return (
            6 * network.multiply_adds(layers) * self.batch_size <= MOST_STEP_FLOPS
            and sum(math.prod(layer.weight_shape) for layer in every) <= MOST_WEIGHTS
            and sum(math.prod(layer.output) for layer in every) * self.batch_size
            <= MOST_STEP_VALUES
            and all(pixels * self.batch_size >= 8 for pixels in norms)
        )


class _Architect:
    """Keeps to one activation, with batch norm or without, as people do."""

    def __init__(self, dice: random.Random) -> None:
        self._dice = dice
        self._activation = {"type": dice.choice(["relu"] * 3 + ["tanh", "sigmoid", "gelu"])}
        self._norm = [{"type": "batch_norm"}] if dice.random() < 0.5 else []

    def net(self) -> Net:
        side = self._size(16, 128)
        shape = (self._dice.choice([1, 1, 2, 3, 3]), side, side)
        family = self._dice.choice(["dense", "plain", "plain", "plain", "residual", "residual"])
        layers = [] if family == "dense" else self._stages(family == "residual")
        layers += self._head(self._dice.randint(1, 3) if family == "dense" else None)
        return Net(shape, layers, self._size(1, 1024), self._dice.choice(OPTIMIZERS))

    def _size(self, least: int, most: int) -> int:
        """Even on a log scale, and half of the time a power of two."""
        exponent = self._dice.uniform(math.log2(least), math.log2(most))
        size: int = round(2 ** (round(exponent) if self._dice.random() < 0.5 else exponent))
        return min(max(size, least), most)

    def _conv(self, filters: int, kernel: int, stride: int = 1, padded: bool = True) -> list[Table]:
        window = {"kernel": kernel, "stride": stride, "padding": (kernel - 1) // 2 * padded}
        return [{"type": "conv", "filters": filters, **window, "bias": not self._norm}, *self._norm]

    def _plain_stage(self, filters: int) -> list[Table]:
        strided, padded = self._dice.random() < 0.25, self._dice.random() < 0.7
        layers: list[Table] = []
        for stride in [*[1] * self._dice.choice([0, 0, 1]), 2 if strided else 1]:
            kernel = self._dice.choice([1, 2, 3, 3, 3, 3, 4, 5, 5, 6, 7])
            layers += [*self._conv(filters, kernel, stride, padded), self._activation]
        return layers if strided else [*layers, self._dice.choice(POOLS)]

    def _block(self, channels: int, filters: int, stride: int) -> list[Table]:
        if self._dice.random() < 0.25:
            narrow = max(6, filters // 4)
            convs = [(narrow, 1, 1), (narrow, 3, stride), (filters, 1, 1)]
        else:
            convs = [(filters, 3, stride), (filters, 3, 1)]
        layers = [layer for conv in convs for layer in (*self._conv(*conv), self._activation)][:-1]
        shortcut = self._conv(filters, 1, stride) if (filters, stride) != (channels, 1) else []
        return [{"type": "residual", "layers": layers, "shortcut": shortcut}, self._activation]

    def _stages(self, residual: bool) -> list[Table]:
        filters = self._size(6, 64)
        layers = self._plain_stage(filters)
        for _ in range(self._dice.randint(1, 3)):
            channels, filters = (
                filters,
                min(256, round(filters * self._dice.choice([1, 1.5, 2, 2]))),
            )
            if residual:
                layers += self._block(channels, filters, self._dice.choice([1, 2]))
            else:
                layers += self._plain_stage(filters)
        return layers + [{"type": "global_avg_pool"}] * (self._dice.random() < 0.2 + 0.4 * residual)

    def _head(self, hidden: int | None) -> list[Table]:
        dropout = [{"type": "dropout", "rate": 0.3}] * (self._dice.random() < 0.3)
        norm = self._norm if hidden else []
        layers: list[Table] = []
        for _ in range(hidden or self._dice.randint(0, 2)):
            dense = {"type": "dense", "units": self._size(10, 4096)}
            layers += [dense, *norm, self._activation, *dropout]
        return [*layers, {"type": "dense", "units": CLASSES}]


def draw(seed: int) -> Net:
    nets = (_Architect(random.Random(f"{seed}/{attempt}")).net() for attempt in count())
    return next(net for net in nets if net.is_plausible())


def _resampled(photos: Split, shape: network.Shape) -> Split:
    samples = max(FEWEST_SAMPLES, DATA_BYTES // math.prod(shape))
    images = photos.images[:samples, : shape[0]]
    for axis in 2, 3:
        images = images.take(
            np.arange(shape[axis - 1]) * images.shape[axis] // shape[axis - 1], axis
        )
    return Split(images, photos.labels[:samples])


def write(seed: int, photos: Split, folder: Path) -> Path:
    """Writes that seed's recipe, and the photos at its size. Returns the recipe's path."""
    net = draw(seed)
    data = folder / "x".join(map(str, net.shape))
    write_idx(_resampled(photos, net.shape), data)
    layers = "".join(f"  {toml_value(layer)},\n" for layer in net.layers)
    path = folder / f"net-{seed}.toml"
    path.write_text(
        f"data = {toml_value({'source': str(data)})}\n"
        f"train = {toml_value({'batch_size': net.batch_size})}\n"
        f"optimizer = {toml_value(net.optimizer)}\n"
        f"model.layers = [\n{layers}]\n"
    )
    return path
