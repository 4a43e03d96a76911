"""torch.optim's update rules as plain arithmetic, for XLA and Inductor to fuse into a step."""

from typing import Any

from bench.recipe import Optimizer

Array = Any  # Of NumPy, PyTorch or JAX.


def state_slots(optimizer: Optimizer) -> int:
    if optimizer.type == "sgd":
        return 1 if optimizer.momentum else 0
    return 1 if optimizer.type == "adagrad" else 2


def updated(
    optimizer: Optimizer,
    weight: Array,
    gradient: Array,
    state: list[Array],
    rate: Array,
    count: Array,
) -> tuple[Array, list[Array]]:
    """The new weight and state after update number `count`, counted from 1."""
    if optimizer.type == "adamw":
        weight = weight * (1 - rate * optimizer.weight_decay)
    elif optimizer.weight_decay:
        gradient = gradient + optimizer.weight_decay * weight
    direction, state = _direction(optimizer, gradient, state, count)
    return weight - rate * direction, state


def _blend(old: Array, new: Array, keep: float) -> Array:
    return keep * old + (1 - keep) * new


def _direction(
    optimizer: Optimizer, gradient: Array, state: list[Array], count: Array
) -> tuple[Array, list[Array]]:
    eps = optimizer.eps
    match optimizer.type:
        case "sgd" if not optimizer.momentum:
            return gradient, []
        case "sgd":
            velocity = optimizer.momentum * state[0] + gradient
            ahead = gradient + optimizer.momentum * velocity if optimizer.nesterov else velocity
            return ahead, [velocity]
        case "adagrad":
            squares = state[0] + gradient**2
            return gradient / (squares**0.5 + eps), [squares]
        case "adadelta":
            square = _blend(state[0], gradient**2, optimizer.rho)
            move = gradient * ((state[1] + eps) / (square + eps)) ** 0.5
            return move, [square, _blend(state[1], move**2, optimizer.rho)]
        case _:
            first, second = optimizer.betas
            mean = _blend(state[0], gradient, first)
            square = _blend(state[1], gradient**2, second)
            root = (square / (1 - second**count)) ** 0.5
            return mean / (1 - first**count) / (root + eps), [mean, square]
