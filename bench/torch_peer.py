"""Training in PyTorch: eager, with the net or the whole step compiled, or as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from bench import rules
from bench.data import Indices
from bench.job import Job
from bench.steps import Chunk
from bench.torch_graph import Step, StepGraph
from bench.torch_net import Net, laid_out
from bench.torch_update import FusedUpdate
from bench.variants import Variant
from bench.weights import Floats, Weights


class TorchTrainer:
    def __init__(
        self, job: Job, variant: Variant, images: Floats, labels: Indices, chunk_steps: int
    ) -> None:
        self._job = job
        self._device = job.device
        self._channels_first = variant.channels_first
        self._net = Net(job.layers, job.initial_weights(), variant.channels_first, job.device)
        # Gathering is fastest from a contiguous tensor, so the stored axes are in memory order.
        self._bf16 = job.recipe.precision == "bf16"
        stored = laid_out(torch.from_numpy(images), variant.channels_first)
        stored = stored.bfloat16() if self._bf16 else stored
        stored = stored if variant.channels_first else stored.permute(0, 2, 3, 1)
        self._images = stored.to(job.device)
        self._labels = torch.from_numpy(labels).to(job.device)
        self._optimizer_state: list[torch.Tensor] = []
        step = self._make_step(variant.mode)
        self._run: Callable[[Chunk], torch.Tensor]
        if variant.is_graph:
            self._run = StepGraph(step, chunk_steps, job.recipe.train.batch_size, job.device).train
            self.restart()
        else:
            self._run = self._one_by_one(step, rates_as_tensors=variant.mode == "whole")

    def train(self, chunk: Chunk) -> float:
        return float(self._run(chunk))

    def weights(self) -> Weights:
        return {name: tensor.detach().cpu().numpy() for name, tensor in self._net.tensors.items()}

    def restart(self) -> None:
        # In place, since a captured graph holds the addresses.
        with torch.no_grad():
            for name, values in self._job.initial_weights().items():
                self._net.tensors[name].copy_(torch.from_numpy(values))
            for tensor in self._optimizer_state:
                tensor.zero_()

    def classify(self, images: Floats) -> Indices:
        with torch.no_grad():
            inputs = laid_out(torch.from_numpy(images).to(self._device), self._channels_first)
            classes: Indices = self._net.for_testing(inputs).argmax(1).cpu().numpy()
        return classes

    def _scores(self, images: torch.Tensor) -> torch.Tensor:
        if not self._bf16:
            return self._net.for_training(images)
        with torch.autocast(self._device, torch.bfloat16):
            return self._net.for_training(images).float()

    def _loss(self, batch: torch.Tensor) -> torch.Tensor:
        images = self._images.index_select(0, batch)
        scores = self._scores(images if self._channels_first else images.permute(0, 3, 1, 2))
        labels = self._labels.index_select(0, batch)
        smoothing = self._job.recipe.model.label_smoothing
        return F.cross_entropy(scores, labels, label_smoothing=smoothing)

    def _compiled(self, function: Callable[..., torch.Tensor]) -> Any:
        if self._device == "cpu":
            # A C++ wrapper takes the calls between kernels out of Python.
            options = {"cpp_wrapper": True}
        else:
            # Inductor would turn convolutions channels last, which is not always faster in cuDNN.
            options = {"layout_optimization": not self._channels_first}
        return torch.compile(function, fullgraph=True, dynamic=False, options=options)

    def _make_step(self, mode: str) -> Step:
        if mode in ("whole", "graph-whole"):
            return self._whole_step()
        return self._separate_step(self._compiled(self._loss) if mode == "compile" else self._loss)

    def _separate_step(self, loss_of: Callable[[torch.Tensor], torch.Tensor]) -> Step:
        update = FusedUpdate(self._job.recipe.optimizer, self._net.parameters)
        self._optimizer_state = update.state()

        def step(batch: torch.Tensor, rate: float | torch.Tensor) -> torch.Tensor:
            loss = loss_of(batch)
            update.step(loss, rate)
            return loss.detach()

        return step

    def _whole_step(self) -> Step:
        optimizer, parameters = self._job.recipe.optimizer, self._net.parameters
        slots = range(rules.state_slots(optimizer))
        states = [[torch.zeros_like(parameter) for _ in slots] for parameter in parameters]
        count = torch.zeros((), device=self._device)
        self._optimizer_state = [count, *(tensor for state in states for tensor in state)]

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
        compiled: Step = self._compiled(step)
        return compiled

    def _one_by_one(self, step: Step, rates_as_tensors: bool) -> Callable[[Chunk], torch.Tensor]:
        def run(chunk: Chunk) -> torch.Tensor:
            batches = torch.from_numpy(chunk.batches).to(self._device)
            rates = torch.from_numpy(chunk.rates)
            rates = rates.float().to(self._device) if rates_as_tensors else rates.tolist()
            return torch.stack(list(map(step, batches, rates))).mean()

        return run
