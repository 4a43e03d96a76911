"""A recipe's layers with their names and shapes worked out, for both peers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bench.errors import BenchError
from bench.recipe import Table, require_known

Pair = tuple[int, int]
Shape = tuple[int, ...]  # Channels, height and width; or features.

POOL_KEYS = ("size", "stride", "padding", "ceil_mode")
LAYER_KEYS: dict[str, tuple[str, ...]] = {
    "conv": ("filters", "kernel", "stride", "padding", "bias"),
    "dense": ("units", "bias"),
    "max_pool": POOL_KEYS,
    "avg_pool": POOL_KEYS,
    "global_avg_pool": (),
    "batch_norm": ("eps", "momentum"),
    "residual": ("layers", "shortcut"),
    "relu": (),
    "tanh": (),
    "sigmoid": (),
    "gelu": (),
    "dropout": ("rate",),
    "flatten": (),
}
INCREASING_ACTIVATIONS = ("relu", "tanh", "sigmoid")


@dataclass(frozen=True)
class Window:
    """How a conv or pool moves over its input. `before` and `after` are its padding."""

    size: Pair = (1, 1)
    stride: Pair = (1, 1)
    before: Pair = (0, 0)
    after: Pair = (0, 0)
    ceil_mode: bool = False

    def positions(self, axis: int, length: int) -> int:
        stride = self.stride[axis]
        room = length + self.before[axis] + self.after[axis] - self.size[axis]
        if not self.ceil_mode:
            return room // stride + 1
        # PyTorch drops a last window that would start beyond the input.
        return min(-(-room // stride), (length + self.before[axis] - 1) // stride) + 1


@dataclass
class Layer:
    type: str
    name: str  # Its index in the matching torch.nn.Sequential, such as "4.layers.1".
    input: Shape
    output: Shape
    window: Window = field(default_factory=Window)
    bias: bool = True
    rate: float = 0.5
    eps: float = 1e-5
    momentum: float = 0.1
    layers: list["Layer"] = field(default_factory=list)
    shortcut: list["Layer"] = field(default_factory=list)

    @property
    def weight_shape(self) -> Shape:
        """Of a conv or dense layer; otherwise empty."""
        if self.type == "conv":
            return (self.output[0], self.input[0], *self.window.size)
        return (self.output[0], self.input[0]) if self.type == "dense" else ()


def _pair(value: int | list[int] | Pair) -> Pair:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


def _window(entry: Table) -> Window:
    conv = entry["type"] == "conv"
    size = _pair(entry["kernel" if conv else "size"])
    stride = _pair(entry.get("stride", 1 if conv else size))
    if entry.get("padding") == "same":
        before = ((size[0] - 1) // 2, (size[1] - 1) // 2)
        return Window(size, stride, before, (size[0] // 2, size[1] // 2))
    padding = _pair(entry.get("padding", 0))
    return Window(size, stride, padding, padding, entry.get("ceil_mode", False))


def _place(entry: Table, name: str, shape: Shape) -> Layer:
    kind = entry["type"]
    require_known("layer", kind, LAYER_KEYS)
    for key in entry:
        require_known(f"{kind} key", key, ("type", *LAYER_KEYS[kind]))
    options = {key: entry[key] for key in ("bias", "rate", "eps", "momentum") if key in entry}
    layer = Layer(kind, name, input=shape, output=shape, **options)
    match kind:
        case "conv" | "max_pool" | "avg_pool":
            layer.window = _window(entry)
            extent = (layer.window.positions(axis, length) for axis, length in enumerate(shape[1:]))
            layer.output = (entry.get("filters", shape[0]), *extent)
        case "dense":
            layer.output = (entry["units"],)
        case "global_avg_pool":
            layer.output = (shape[0], 1, 1)
        case "flatten":
            layer.output = (math.prod(shape),)
        case "residual":
            layer.layers = _place_all(entry.get("layers", []), f"{name}.layers.", shape)
            layer.shortcut = _place_all(entry.get("shortcut", []), f"{name}.shortcut.", shape)
            layer.output = layer.layers[-1].output if layer.layers else shape
    if min(layer.output) < 1:
        raise BenchError(f"layer {name} ({kind}) leaves nothing of its input {shape}")
    return layer


def _place_all(entries: list[Table], prefix: str, shape: Shape) -> list[Layer]:
    layers: list[Layer] = []
    for entry in entries:
        needs_flatten = entry["type"] == "dense" and len(shape) > 1
        for written in [{"type": "flatten"}, entry] if needs_flatten else [entry]:
            layers.append(_place(written, f"{prefix}{len(layers)}", shape))
            shape = layers[-1].output
    _pool_before_activating(layers)
    return layers


def _pool_before_activating(layers: list[Layer]) -> None:
    """The same function on fewer values. A user who tunes a peer would write it this way."""
    for first, second in pairwise(range(len(layers))):
        activation, pool = layers[first], layers[second]
        if activation.type in INCREASING_ACTIVATIONS and pool.type == "max_pool":
            activation.input = activation.output = pool.output
            layers[first], layers[second] = pool, activation


def resolve(entries: list[Table], shape: Shape) -> list[Layer]:
    """The layers in the order in which the peers run them, ending in one vector a sample."""
    try:
        layers = _place_all(entries, "", shape)
    except KeyError as error:
        raise BenchError(f"a layer lacks the key {error}") from error
    output = layers[-1].output if layers else shape
    if len(output) > 1:
        layers.append(_place({"type": "flatten"}, str(len(layers)), output))
    return layers


def walk(layers: list[Layer]) -> Iterator[Layer]:
    for layer in layers:
        yield layer
        yield from walk(layer.layers + layer.shortcut)


def multiply_adds(layers: list[Layer]) -> int:
    """Of the forward pass, for one sample."""
    weighted = (layer for layer in walk(layers) if layer.weight_shape)
    return sum(math.prod(layer.weight_shape + layer.output[1:]) for layer in weighted)
