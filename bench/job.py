"""What a peer is asked to train, and what it must offer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bench import network
from bench.data import Indices, load_split
from bench.recipe import Recipe
from bench.steps import Chunk
from bench.weights import Floats, Weights, initial_weights


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    data_folder: Path
    layers: list[network.Layer]
    device: str = "cpu"  # Or "cuda".

    @staticmethod
    def plan(recipe: Recipe, data_folder: Path, device: str = "cpu") -> "Job":
        channels, height, width = load_split(data_folder, train=True).images.shape[1:]
        shape = (channels, height + 2 * recipe.data.pad, width + 2 * recipe.data.pad)
        return Job(recipe, data_folder, network.resolve(recipe.model.layers, shape), device)

    def initial_weights(self) -> Weights:
        return initial_weights(self.layers, self.recipe.model.init, self.recipe.seed)

    def step_flops(self) -> int:
        """Roughly: the backward pass costs twice the forward pass."""
        return 6 * network.multiply_adds(self.layers) * self.recipe.train.batch_size

    def has_conv(self) -> bool:
        return any(layer.type == "conv" for layer in network.walk(self.layers))


class Trainer(Protocol):
    def train(self, chunk: Chunk) -> float:
        """Runs the steps, waits for them to end and returns their mean loss."""

    def weights(self) -> Weights: ...

    def restart(self) -> None:
        """Goes back to the starting weights and optimizer state, and keeps the compiled code."""

    def classify(self, images: Floats) -> Indices:
        """As at test time, in fp32."""
