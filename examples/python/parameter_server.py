"""A PyTorch model, with layers that Paceline lacks, under Paceline's parameter server.

mpirun -n 3 python parameter_server.py [DATA]
"""

import math
import sys
from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

import paceline

Arrays = Mapping[str, NDArray[Any]]


class TorchLearner(paceline.Learner):
    def __init__(self, task: paceline.Task) -> None:
        super().__init__(task)
        torch.manual_seed(task.seed)
        self.net = nn.Sequential(
            nn.Flatten(),
            nn.Linear(math.prod(task.input_shape), 256),
            nn.LayerNorm(256),
            nn.SiLU(),
            nn.Linear(256, task.outputs),
        )

    def initial_weights(self) -> Arrays:
        return {name: value.detach().numpy() for name, value in self.net.named_parameters()}

    def gradient(
        self, weights: Arrays, inputs: NDArray[Any], labels: NDArray[Any]
    ) -> tuple[float, NDArray[Any], Arrays]:
        self.net.train().zero_grad()
        outputs = self.forward(weights, inputs)
        loss = nn.functional.cross_entropy(outputs, torch.from_numpy(labels))
        loss.backward()
        gradients = {name: value.grad.numpy() for name, value in self.net.named_parameters()}
        return loss.item(), outputs.detach().numpy(), gradients

    def infer(self, weights: Arrays, inputs: NDArray[Any]) -> NDArray[Any]:
        self.net.eval()
        with torch.no_grad():
            outputs: NDArray[Any] = self.forward(weights, inputs).numpy()
        return outputs

    def forward(self, weights: Arrays, inputs: NDArray[Any]) -> torch.Tensor:
        for name, value in self.net.named_parameters():
            value.data = torch.from_numpy(weights[name])  # It shares the memory.
        return self.net(torch.from_numpy(inputs))


RECIPE = {
    "train": {"epochs": 2, "batch_size": 384},
    "optimizer": {"type": "adam", "learning_rate": 0.002},
    "schedule": {"type": "linear"},
    "parallel": {"strategy": "parameter_server", "sync": "soft"},
}

torch.set_num_threads(1)
data = sys.argv[1] if len(sys.argv) > 1 else "fashion-mnist"
model = paceline.train(RECIPE, data, learner=TorchLearner)
if paceline.rank() == 0:
    print(f"accuracy {model.evaluate(data).accuracy}")
