"""The net in JAX, on channels-last images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from bench.network import Layer, Pair
from bench.weights import Floats

Arrays = dict[str, jax.Array]

WITHOUT_SETTINGS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
    "sigmoid": jax.nn.sigmoid,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "flatten": lambda x: jnp.moveaxis(x, -1, 1).reshape(len(x), -1),
    "global_avg_pool": lambda x: x.mean((1, 2), keepdims=True),
}


def to_jax_layout(weight: Floats) -> Floats:
    return weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight


def to_file_layout(weight: Floats) -> Floats:
    return weight.transpose(3, 2, 0, 1) if weight.ndim == 4 else weight


def _pool_padding(layer: Layer) -> list[Pair]:
    """Before and after each axis, as far as the last window reaches; negative to cut."""
    window = layer.window
    reach = [(layer.output[1 + i] - 1) * window.stride[i] + window.size[i] for i in range(2)]
    return [(window.before[i], reach[i] - window.before[i] - layer.input[1 + i]) for i in range(2)]


def _reduce_windows(layer: Layer, x: jax.Array) -> jax.Array:
    window, is_max = layer.window, layer.type == "max_pool"
    rows, columns = _pool_padding(layer)
    start = np.array(-np.inf if is_max else 0.0, x.dtype)
    x = lax.pad(x, start, [(0, 0, 0), (*rows, 0), (*columns, 0), (0, 0, 0)])
    if window.size != window.stride:
        operation = lax.max if is_max else lax.add
        sizes, strides = (1, *window.size, 1), (1, *window.stride, 1)
        return lax.reduce_window(x, start, operation, sizes, strides, "VALID")
    # The gradient of reduce_window is slow on the CPU, and windows that tile the image avoid it.
    channels, height, width = layer.output
    tiles = x.reshape(-1, height, window.size[0], width, window.size[1], channels)
    return tiles.max((2, 4)) if is_max else tiles.sum((2, 4))


def _window_areas(layer: Layer) -> Floats:
    """As in PyTorch, padding counts, but what `ceil_mode` adds beyond it does not."""
    window = layer.window
    lengths = []
    for i in range(2):
        starts = np.arange(layer.output[1 + i]) * window.stride[i]
        padded = layer.input[1 + i] + window.before[i] + window.after[i]
        lengths.append(np.minimum(window.size[i], padded - starts))
    return np.outer(*lengths).astype(np.float32)[:, :, None]


@dataclass
class ForwardPass:
    """One pass. In training it replaces the entries of `statistics` as it goes."""

    parameters: Arrays
    statistics: Arrays
    key: jax.Array | None = None  # Without one, the pass is as at test time.

    def run(self, layers: list[Layer], x: jax.Array) -> jax.Array:
        """Values keep the type of `x`, and weights are rounded to it, as under torch.autocast."""
        for layer in layers:
            x = self._apply(layer, x).astype(x.dtype)
        return x

    def _apply(self, layer: Layer, x: jax.Array) -> jax.Array:
        weight = self.parameters.get(f"{layer.name}.weight", np.float32(1))
        bias = self.parameters.get(f"{layer.name}.bias", 0.0)
        match layer.type:
            case "conv":
                window = layer.window
                padding = list(zip(window.before, window.after, strict=True))
                axes = ("NHWC", "HWIO", "NHWC")
                return bias + lax.conv_general_dilated(
                    x, weight.astype(x.dtype), window.stride, padding, dimension_numbers=axes
                )
            case "dense":
                # With few outputs, this is much faster than x @ weight.
                return (weight.astype(x.dtype) @ x.T).T + bias
            case "max_pool":
                return _reduce_windows(layer, x)
            case "avg_pool":
                return _reduce_windows(layer, x) / _window_areas(layer)
            case "batch_norm":
                return self._normalise(layer, x) * weight + bias
            case "dropout" if self.key is None:
                return x
            case "dropout":
                self.key, key = jax.random.split(self.key)
                keep = 1 - layer.rate
                return jnp.where(jax.random.bernoulli(key, keep, x.shape), x / keep, 0)
            case "residual":
                return self.run(layer.layers, x) + self.run(layer.shortcut, x)
        return WITHOUT_SETTINGS[layer.type](x)

    def _normalise(self, layer: Layer, x: jax.Array) -> jax.Array:
        if self.key is None:
            mean, variance = (self.statistics[f"{layer.name}.running_{s}"] for s in ("mean", "var"))
            return (x - mean) * lax.rsqrt(variance + layer.eps)
        values = x.reshape(-1, x.shape[-1]).astype(jnp.float32)
        mean, variance = values.mean(0), values.var(0)
        unbiased = variance * len(values) / (len(values) - 1)
        for role, seen in ("running_mean", mean), ("running_var", unbiased):
            name = f"{layer.name}.{role}"
            self.statistics[name] += layer.momentum * (seen - self.statistics[name])
        return (x - mean) * lax.rsqrt(variance + layer.eps)
