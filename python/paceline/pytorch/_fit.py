"""Training a module in place."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from paceline import _arrays
from paceline._messages import InputError, choose
from paceline._model import Model
from paceline._train import train
from paceline.pytorch._layers import Translation
from paceline.pytorch._optimizers import optimizer_keys

# The module alone must give the same outputs afterwards, so nothing may come before or after it.
_AS_IT_IS = {"data.normalize": "none", "data.normalize_targets": False, "data.pad": 0}


def fit(
    module: nn.Sequential,
    x: ArrayLike,
    y: ArrayLike,
    *,
    loss: Literal["cross_entropy", "mse"] = "cross_entropy",
    optimizer: torch.optim.Optimizer | Mapping[str, Any] | None = None,
    schedule: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """Trains `module` in place, from the weights that it has, and returns it as a Model too.

    Args:
        module: A layer that would not compute the same here is refused by name.
        x: As the module takes it: N×D or N×C×H×W. It is not normalised.
        y: Class indices or, for "mse" and one output, targets.
        optimizer: One of torch.optim, or a recipe's section. By default Adam, at 0.001.
        schedule: A recipe's section.
        overrides, options: As in `paceline.train`, such as `epochs` or `validation`.
    """
    is_mse = choose("loss", loss, {"cross_entropy": False, "mse": True})
    inputs = _unscaled(x)
    translation = Translation(module, len(inputs.shape) == 2, _trained_by(optimizer))
    outputs = _count_outputs(module, inputs.shape)
    if not any(map(_trained_by(optimizer), module.parameters())):
        raise InputError("no weight of the module both requires a gradient and is optimized")
    if is_mse and translation.ends_with_log_softmax:
        raise InputError('a LogSoftmax at the end needs loss="cross_entropy"')
    if not is_mse and outputs == 1:
        raise InputError('the module has one output; give one for each class, or loss="mse"')
    for key in overrides or {}:
        if key in (*_AS_IT_IS, "data", "model", "data.shape") or key.startswith("model.layers"):
            raise InputError(f"overrides cannot set {key}, since the module would not follow it")
    for split in ("validation", "test"):
        if isinstance(options.get(split), tuple | list):
            options[split] = (_unscaled(options[split][0]), *options[split][1:])
    recipe = {
        "model": {"loss": loss, "layers": translation.layers},
        "optimizer": _section_of(optimizer),
        "schedule": schedule,
    }
    try:
        model = train(
            recipe,
            inputs,
            y,
            classes=np.arange(outputs) if outputs > 1 else None,
            channels="first",
            init=translation.tensors,
            overrides=_AS_IT_IS | dict(overrides or {}),
            **options,
        )
    except KeyboardInterrupt as interrupt:
        if hasattr(interrupt, "model"):
            _copy_back(interrupt.model, module, translation)
        raise
    _copy_back(model, module, translation)
    return model


def _unscaled(x: Any) -> Any:
    """The engine would scale images of bytes, which the module does not."""
    if hasattr(x, "columns"):
        return x
    inputs = _arrays.numbers(x, "x")
    return inputs.astype(np.float32) if inputs.dtype == np.uint8 else inputs


def _trained_by(optimizer: object) -> Callable[[torch.Tensor], bool]:
    if not isinstance(optimizer, torch.optim.Optimizer):
        return lambda tensor: bool(tensor.requires_grad)
    given = {id(tensor) for group in optimizer.param_groups for tensor in group["params"]}
    return lambda tensor: tensor.requires_grad and id(tensor) in given


def _section_of(optimizer: torch.optim.Optimizer | Mapping[str, Any] | None) -> object:
    if isinstance(optimizer, torch.optim.Optimizer):
        return optimizer_keys(optimizer)
    if not isinstance(optimizer, Mapping | None):
        raise InputError(
            f"optimizer is an instance of one of torch.optim, or a dict, not {optimizer}"
        )
    return {"type": "adam"} if optimizer is None else optimizer


def _count_outputs(module: nn.Sequential, shape: tuple[int, ...]) -> int:
    """It also makes sure that PyTorch would take such inputs."""
    weight = next(module.parameters(), None)
    if weight is None:
        raise InputError("the module has no weights to train")
    modes = [(part, part.training) for part in module.modules()]
    try:
        with torch.no_grad():
            outputs = module.eval()(weight.new_zeros(2, *shape[1:]))
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"the module does not take x of shape {shape}: {error}") from error
    finally:
        for part, mode in modes:
            part.training = mode
    if outputs.ndim != 2 or len(outputs) != 2:
        raise InputError("the module must end with a row for each sample; add a Flatten")
    return int(outputs.shape[1])


def _copy_back(model: Model, module: nn.Sequential, translation: Translation) -> None:
    with torch.no_grad():
        for name, values in model.weights.items():
            translation.tensors[name].copy_(torch.from_numpy(values))
        for name, counter in module.named_buffers():
            if name.endswith("num_batches_tracked") and model.run is not None:
                counter += model.run.steps
