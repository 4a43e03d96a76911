"""PyTorch's optimizers as a recipe's."""

from typing import Any

from torch import optim

from paceline._messages import InputError

# Each one's type here, and the keys that it has besides the rate and the decay.
_TYPES: dict[type, tuple[str, tuple[str, ...]]] = {
    optim.SGD: ("sgd", ("momentum", "nesterov")),
    optim.Adam: ("adam", ("betas", "eps")),
    optim.AdamW: ("adamw", ("betas", "eps")),
    optim.Adagrad: ("adagrad", ("eps",)),
    optim.Adadelta: ("adadelta", ("rho", "eps")),
}
_WITHOUT_COUNTERPART = ("dampening", "maximize", "amsgrad", "lr_decay", "initial_accumulator_value")


def optimizer_keys(optimizer: optim.Optimizer) -> dict[str, Any]:
    """Its settings. Its state is not carried over."""
    name = type(optimizer).__name__
    if type(optimizer) not in _TYPES:
        known = ", ".join(kind.__name__ for kind in _TYPES)
        raise InputError(f"cannot take the optimizer {name}; those known are {known}")
    if len(optimizer.param_groups) > 1:
        raise InputError(f"cannot take the optimizer {name}: it has several groups of parameters")
    group = optimizer.param_groups[0]
    for key in _WITHOUT_COUNTERPART:
        if group.get(key):
            raise InputError(f"cannot take the optimizer {name}: {key} has no counterpart")
    if "initial_lr" in group:
        raise InputError(f"cannot take the optimizer {name}: it has a scheduler; give `schedule`")
    kind, keys = _TYPES[type(optimizer)]
    return {
        "type": "adamw" if group.get("decoupled_weight_decay") else kind,
        "learning_rate": float(group["lr"]),
        **{key: group[key] for key in ("weight_decay", *keys)},
    }
