"""PyTorch's modules as a recipe's layers. Whatever would be computed otherwise is refused."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from paceline._messages import InputError

Layer = dict[str, Any]


class Residual(nn.Module):
    """The sum of two branches, as a recipe's `residual`. No shortcut is the identity."""

    def __init__(self, layers: nn.Sequential, shortcut: nn.Sequential | None = None) -> None:
        super().__init__()
        self.layers = layers
        self.shortcut = nn.Sequential() if shortcut is None else shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x) + self.shortcut(x)


_PLAIN = {nn.ReLU: "relu", nn.Tanh: "tanh", nn.Sigmoid: "sigmoid", nn.GELU: "gelu"}
_POOLS = {nn.MaxPool2d: "max_pool", nn.AvgPool2d: "avg_pool"}
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)
_MODULE_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_TENSOR_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")

# The values that each attribute may have.
_NEEDS: dict[type, dict[str, tuple[object, ...]]] = {
    nn.Conv2d: {"groups": (1,), "dilation": ((1, 1),), "padding_mode": ("zeros",)},
    nn.MaxPool2d: {"dilation": (1, (1, 1)), "return_indices": (False,)},
    nn.AvgPool2d: {"count_include_pad": (True,), "divisor_override": (None,)},
    nn.AdaptiveAvgPool2d: {"output_size": (1, (1, 1))},
    nn.GELU: {"approximate": ("none",)},
    nn.Flatten: {"start_dim": (1,), "end_dim": (-1,)},
    **{norm: {"affine": (True,), "track_running_stats": (True,)} for norm in _NORMS},
}


class Translation:
    """A Sequential's `layers`, and its `tensors` by the names that the engine gives them."""

    def __init__(
        self, net: nn.Sequential, flat: bool, is_trained: Callable[[torch.Tensor], bool]
    ) -> None:
        if type(net) is not nn.Sequential:
            raise InputError(f"fit takes a torch.nn.Sequential, not {type(net).__name__}")
        self.tensors: dict[str, torch.Tensor] = {}
        self._flat = flat
        self._is_trained = is_trained
        modules = list(_leaves("", net))
        # Its outputs are then what cross-entropy makes of those before it anyway.
        last: Any = modules[-1][1] if modules else None
        self.ends_with_log_softmax = type(last) is nn.LogSoftmax and last.dim in (1, -1)
        self.layers = self._translate_all(modules[: -1 if self.ends_with_log_softmax else None], "")

    def _translate_all(self, modules: list[tuple[str, nn.Module]], prefix: str) -> list[Layer]:
        layers = []
        for index, (name, module) in enumerate(modules):
            self._require_usual(name, module)
            layers.append(self._translate(name, module, f"{prefix}{index}."))
            self._take_tensors(name, module, f"{prefix}{index}.")
        return layers

    def _require_usual(self, name: str, module: nn.Module) -> None:
        for attribute, allowed in _NEEDS.get(type(module), {}).items():
            if getattr(module, attribute) not in allowed:
                raise _refusal(name, module, f"its {attribute} must be {allowed[0]!r}")
        if type(module) in (*_NORMS, nn.Dropout) and not module.training:
            raise _refusal(name, module, "it is in eval mode; call train() on the module")
        if type(module) in _NORMS and module.momentum is None:
            raise _refusal(name, module, "its momentum must be a number")
        if type(module) in (nn.Linear, nn.BatchNorm1d) and not self._flat:
            raise _refusal(name, module, "it needs a Flatten before it")

    def _translate(self, name: str, module: nn.Module, prefix: str) -> Layer:
        kind = type(module)
        if kind in _PLAIN:
            return {"type": _PLAIN[kind]}
        if kind in _POOLS:
            window = _attributes(module, "stride", "padding", "ceil_mode")
            return {"type": _POOLS[kind], "size": module.kernel_size, **window}
        if kind in _NORMS:
            return self._with_weights(module, "batch_norm", _attributes(module, "eps", "momentum"))
        if kind is nn.Conv2d:
            return self._with_weights(module, "conv", _conv_keys(module))
        if kind is nn.Linear:
            keys = {"units": module.out_features, "bias": module.bias is not None}
            return self._with_weights(module, "dense", keys)
        if kind is nn.AdaptiveAvgPool2d:
            return {"type": "global_avg_pool"}
        if kind is nn.Dropout:
            return {"type": "dropout", "rate": module.p}
        if kind is nn.Flatten:
            self._flat = True
            return {"type": "flatten"}
        if kind is Residual:
            return self._residual(name, module, prefix)
        if kind is nn.Softmax:
            raise _refusal(name, module, "the loss cross_entropy includes it, so leave it out")
        raise _refusal(name, module, "Paceline has no such layer")

    def _residual(self, name: str, module: Residual, prefix: str) -> Layer:
        layer: Layer = {"type": "residual"}
        was_flat = self._flat
        for branch in ("layers", "shortcut"):
            self._flat = was_flat
            modules = list(_leaves(f"{name}.{branch}", getattr(module, branch)))
            _require_input_kept(modules)
            layer[branch] = self._translate_all(modules, f"{prefix}{branch}.")
        return layer

    def _with_weights(self, module: nn.Module, kind: str, keys: Layer) -> Layer:
        bias = module.weight if module.bias is None else module.bias
        rates = [int(self._is_trained(tensor)) for tensor in (module.weight, bias)]
        return {"type": kind, **keys, "rate_multiplier": rates}

    def _take_tensors(self, name: str, module: nn.Module, prefix: str) -> None:
        for role in ("weight", "bias", "running_mean", "running_var"):
            tensor = getattr(module, role, None)
            if tensor is None:
                continue
            if any(getattr(tensor, kind, None) for kind in _TENSOR_HOOKS):
                raise _refusal(name, module, f"its {role} has hooks, which would not be called")
            if any(tensor.data_ptr() == other.data_ptr() for other in self.tensors.values()):
                raise _refusal(name, module, f"it shares its {role} with another layer")
            self.tensors[prefix + role] = tensor


def _leaves(name: str, module: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """The modules that compute something, with inner Sequentials written out."""
    if "forward" in vars(module) or any(getattr(module, kind) for kind in _MODULE_HOOKS):
        reason = "it has hooks or a forward of its own, which would not be called"
        raise _refusal(name or "at the top", module, reason)
    if type(module) is nn.Sequential:
        # named_children() would leave out a module that is used twice.
        for child_name, child in module._modules.items():
            yield from _leaves(f"{name}.{child_name}" if name else child_name, child)
    elif type(module) is not nn.Identity:
        yield name, module


def _require_input_kept(branch: list[tuple[str, nn.Module]]) -> None:
    for name, module in branch:
        if getattr(module, "inplace", False):
            raise _refusal(name, module, "it would change the other branch's input in place")
        if type(module) not in (nn.Flatten, nn.Dropout):  # These may pass on the same memory.
            return


def _conv_keys(conv: nn.Conv2d) -> Layer:
    return {
        "filters": conv.out_channels,
        "kernel": conv.kernel_size,
        "stride": conv.stride,
        "padding": 0 if conv.padding == "valid" else conv.padding,
        "bias": conv.bias is not None,
    }


def _attributes(module: nn.Module, *names: str) -> Layer:
    return {name: getattr(module, name) for name in names}


def _refusal(name: str, module: nn.Module, reason: str) -> InputError:
    return InputError(f"cannot take layer {name}, {type(module).__name__}: {reason}")
