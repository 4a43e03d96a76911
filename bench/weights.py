"""Starting weights, with the names and layouts of Paceline's model files."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.network import Layer, walk

Floats = NDArray[np.float32]
Weights = dict[str, Floats]

BATCH_NORM_START = {"weight": 1.0, "bias": 0.0, "running_mean": 0.0, "running_var": 1.0}


def is_trainable(name: str) -> bool:
    return not name.endswith((".running_mean", ".running_var"))


def _draw(layer: Layer, init: str, random: np.random.Generator) -> dict[str, NDArray[np.float64]]:
    outputs = layer.output[0]
    if layer.type == "batch_norm":
        return {role: np.full(outputs, value) for role, value in BATCH_NORM_START.items()}
    if not layer.weight_shape:
        return {}
    scale = 1 / math.sqrt(math.prod(layer.weight_shape[1:]))
    if init == "pytorch":
        weight = random.uniform(-scale, scale, layer.weight_shape)
        bias = random.uniform(-scale, scale, outputs)
    else:
        gain = math.sqrt(2) if init == "he_normal" else 1
        weight = random.normal(0, gain * scale, layer.weight_shape)
        bias = np.zeros(outputs)
    return {"weight": weight, "bias": bias} if layer.bias else {"weight": weight}


def initial_weights(layers: list[Layer], init: str, seed: int) -> Weights:
    random = np.random.default_rng(seed)
    return {
        f"{layer.name}.{role}": values.astype(np.float32)
        for layer in walk(layers)
        for role, values in _draw(layer, init, random).items()
    }


def save(weights: Weights, path: Path) -> None:
    """As a safetensors file. A GPU host need not have that package."""
    entries, end = {}, 0
    for name, values in weights.items():
        start, end = end, end + values.nbytes
        entries[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    tensors = b"".join(values.tobytes() for values in weights.values())
    path.write_bytes(len(header).to_bytes(8, "little") + header + tensors)
