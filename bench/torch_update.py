"""torch.optim's fastest kernels, called directly.

Its classes add tens of microseconds to a step, and import torch._dynamo, which takes a second.
"""

import torch
from torch.optim.adadelta import adadelta

from bench.recipe import Optimizer
from bench.rules import state_slots


class FusedUpdate:
    def __init__(self, optimizer: Optimizer, parameters: list[torch.Tensor]) -> None:
        self._optimizer = optimizer
        self._parameters = parameters
        self._state = [
            [torch.zeros_like(parameter) for parameter in parameters]
            for _ in range(state_slots(optimizer))
        ]
        self._count = torch.zeros((), device=parameters[0].device)
        self._counts = [self._count] * len(parameters)

    def state(self) -> list[torch.Tensor]:
        """All of it starts at zero."""
        return [self._count, *(tensor for slot in self._state for tensor in slot)]

    def step(self, loss: torch.Tensor, rate: float | torch.Tensor) -> None:
        """The kernels read a tensor's rate on its device, so a captured step can have its own."""
        # Unlike autograd.grad(), backward() lays each gradient out like its parameter, which the
        # fused kernels rely on.
        loss.backward()
        with torch.no_grad():
            self._apply([parameter.grad for parameter in self._parameters], rate)
        for parameter in self._parameters:
            parameter.grad = None

    def _apply(self, gradients: list[torch.Tensor], rate: float | torch.Tensor) -> None:
        optimizer = self._optimizer
        tensors = (self._parameters, gradients, *(self._state or [[]]))
        common = {"lr": rate, "weight_decay": optimizer.weight_decay, "maximize": False}
        if optimizer.type == "sgd":
            momentum = {"momentum": optimizer.momentum, "nesterov": optimizer.nesterov}
            torch._fused_sgd_(*tensors, dampening=0, is_first_step=False, **momentum, **common)
            return
        common["eps"] = optimizer.eps
        self._count += 1
        if optimizer.type == "adagrad":
            torch._fused_adagrad_(*tensors, self._counts, lr_decay=0, **common)
        elif optimizer.type == "adadelta":  # It has no fused kernel, and does not read the counts.
            adadelta(*tensors, self._counts, foreach=True, rho=optimizer.rho, **common)
        else:
            kernel = torch._fused_adamw_ if optimizer.type == "adamw" else torch._fused_adam_
            first, second = optimizer.betas
            kernel(*tensors, [], self._counts, beta1=first, beta2=second, amsgrad=False, **common)
