"""The net in PyTorch. Functional calls skip the overhead of nn.Module."""

from collections.abc import Callable

import torch
import torch.nn.functional as F

from bench.network import Layer
from bench.weights import Weights, is_trainable

Function = Callable[[torch.Tensor], torch.Tensor]

WITHOUT_SETTINGS: dict[str, Function] = {
    "relu": F.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "gelu": F.gelu,
    "flatten": lambda x: x.flatten(1),
    "global_avg_pool": lambda x: F.adaptive_avg_pool2d(x, 1),
}
# Their backward pass does not read their output, so a ReLU may overwrite it.
OUTPUT_IS_FREE = ("conv", "dense", "batch_norm", "max_pool", "residual")


def configure(threads: int, seed: int) -> None:
    # First, so that the threads inherit it.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.default_generator.manual_seed(seed)


def configure_card(seed: int) -> None:
    torch.cuda.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


def laid_out(tensor: torch.Tensor, channels_first: bool) -> torch.Tensor:
    if tensor.dim() != 4:
        return tensor
    # Unlike contiguous(), clone() also sets the strides that mark a one-channel tensor's layout.
    return tensor.clone(
        memory_format=torch.contiguous_format if channels_first else torch.channels_last
    )


class Net:
    def __init__(
        self, layers: list[Layer], weights: Weights, channels_first: bool, device: str = "cpu"
    ) -> None:
        self.tensors = {
            name: torch.nn.Parameter(
                laid_out(torch.tensor(values, device=device), channels_first), is_trainable(name)
            )
            for name, values in weights.items()
        }
        self.parameters = [tensor for tensor in self.tensors.values() if tensor.requires_grad]
        self.for_training = self._chain(layers, training=True)
        self.for_testing = self._chain(layers, training=False)

    def _chain(self, layers: list[Layer], training: bool) -> Function:
        functions = [
            torch.relu_
            if layer.type == "relu" and index > 0 and layers[index - 1].type in OUTPUT_IS_FREE
            else self._function(layer, training)
            for index, layer in enumerate(layers)
        ]

        def run(x: torch.Tensor) -> torch.Tensor:
            for function in functions:
                x = function(x)
            return x

        return run

    def _function(self, layer: Layer, training: bool) -> Function:
        weight, bias, mean, variance = (
            self.tensors.get(f"{layer.name}.{role}")
            for role in ("weight", "bias", "running_mean", "running_var")
        )
        window = layer.window
        size, stride, padding = window.size, window.stride, window.before
        match layer.type:
            case "conv":
                around = padding if padding == window.after else "same"
                return lambda x: F.conv2d(x, weight, bias, stride, around)
            case "dense":
                return lambda x: F.linear(x, weight, bias)
            case "max_pool" | "avg_pool":
                pool = F.max_pool2d if layer.type == "max_pool" else F.avg_pool2d
                return lambda x: pool(x, size, stride, padding, ceil_mode=window.ceil_mode)
            case "batch_norm":
                settings = (training, layer.momentum, layer.eps)
                return lambda x: F.batch_norm(x, mean, variance, weight, bias, *settings)
            case "dropout":
                return lambda x: F.dropout(x, layer.rate, training)
            case "residual":
                main = self._chain(layer.layers, training)
                shortcut = self._chain(layer.shortcut, training)
                return lambda x: main(x) + shortcut(x)
        return WITHOUT_SETTINGS[layer.type]
