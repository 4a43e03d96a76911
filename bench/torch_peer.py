"""Training in PyTorch: eager, with the net compiled, or with the whole step compiled."""

from collections.abc import Callable

import torch
import torch.nn.functional as F

from bench import rules
from bench.data import Indices
from bench.job import Job
from bench.steps import Chunk
from bench.torch_net import Net, laid_out
from bench.torch_update import FusedUpdate
from bench.variants import Variant
from bench.weights import Floats, Weights

# A C++ wrapper takes the calls between kernels out of Python.
COMPILE = {"fullgraph": True, "dynamic": False, "options": {"cpp_wrapper": True}}


class TorchTrainer:
    def __init__(self, job: Job, variant: Variant, images: Floats, labels: Indices) -> None:
        self._recipe = job.recipe
        self._net = Net(job.layers, job.initial_weights(), variant.channels_first)
        # Gathering is fastest from a contiguous tensor, so the stored axes are in memory order.
        self._bf16 = job.recipe.precision == "bf16"
        stored = laid_out(torch.from_numpy(images), variant.channels_first)
        stored = stored.bfloat16() if self._bf16 else stored
        self._images = stored if variant.channels_first else stored.permute(0, 2, 3, 1)
        self._channels_first = variant.channels_first
        self._labels = torch.from_numpy(labels)
        if variant.mode == "whole":
            self._run = self._whole_steps()
        elif variant.mode == "compile":
            self._run = self._separate_steps(torch.compile(self._loss, **COMPILE))
        else:
            self._run = self._separate_steps(self._loss)

    def train(self, chunk: Chunk) -> float:
        return float(torch.stack(self._run(chunk)).mean())

    def weights(self) -> Weights:
        return {name: tensor.detach().numpy() for name, tensor in self._net.tensors.items()}

    def _scores(self, images: torch.Tensor) -> torch.Tensor:
        if not self._bf16:
            return self._net.for_training(images)
        with torch.autocast("cpu", torch.bfloat16):
            return self._net.for_training(images).float()

    def _loss(self, batch: torch.Tensor) -> torch.Tensor:
        images = self._images.index_select(0, batch)
        scores = self._scores(images if self._channels_first else images.permute(0, 3, 1, 2))
        labels = self._labels.index_select(0, batch)
        return F.cross_entropy(scores, labels, label_smoothing=self._recipe.model.label_smoothing)

    def _separate_steps(
        self, loss_of: Callable[[torch.Tensor], torch.Tensor]
    ) -> Callable[[Chunk], list[torch.Tensor]]:
        update = FusedUpdate(self._recipe.optimizer, self._net.parameters)

        def step(batch: torch.Tensor, rate: float) -> torch.Tensor:
            loss = loss_of(batch)
            update.step(loss, rate)
            return loss.detach()

        return lambda chunk: list(map(step, torch.from_numpy(chunk.batches), chunk.rates.tolist()))

    def _whole_steps(self) -> Callable[[Chunk], list[torch.Tensor]]:
        optimizer, parameters = self._recipe.optimizer, self._net.parameters
        slots = range(rules.state_slots(optimizer))
        states = [[torch.zeros_like(parameter) for _ in slots] for parameter in parameters]
        count = torch.zeros(())

        def step(batch: torch.Tensor, rate: torch.Tensor) -> torch.Tensor:
            loss = self._loss(batch)
            gradients = torch.autograd.grad(loss, parameters)
            with torch.no_grad():
                count.add_(1)
                for weight, gradient, state in zip(parameters, gradients, states, strict=True):
                    moved, new_state = rules.updated(
                        optimizer, weight, gradient, state, rate, count
                    )
                    torch._foreach_copy_([weight, *state], [moved, *new_state])
            return loss.detach()

        torch._dynamo.config.trace_autograd_ops = True
        compiled = torch.compile(step, **COMPILE)
        return lambda chunk: list(
            map(compiled, torch.from_numpy(chunk.batches), torch.from_numpy(chunk.rates).float())
        )
