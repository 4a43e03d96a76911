"""Which samples and which learning rate each step gets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.data import Indices
from bench.recipe import Recipe, Schedule


@dataclass(frozen=True)
class Chunk:
    """Consecutive steps, which a peer runs in one call."""

    batches: Indices  # Steps by batch size.
    rates: NDArray[np.float64]


def even_part(steps: int, longest: int) -> int:
    """The longest part into which the steps divide evenly. Another length would compile again."""
    return max(length for length in range(1, longest + 1) if steps % length == 0)


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    warmup = math.floor(schedule.warmup * steps + 0.5)
    if step < warmup:
        return (step + 1) / warmup
    progress = (step - warmup) / (steps - warmup)
    if schedule.type == "linear":
        return 1 - progress
    return (1 + math.cos(math.pi * progress)) / 2 if schedule.type == "cosine" else 1.0


def learning_rate(recipe: Recipe, step: int, samples: int) -> float:
    """The schedule starts over if a timed run outlasts the recipe."""
    steps = recipe.train.total_steps(samples)
    return recipe.optimizer.learning_rate * rate_factor(recipe.schedule, step % steps, steps)


def epoch_order(sampler: str, labels: Indices, random: np.random.Generator) -> Indices:
    count = len(labels)
    if sampler == "shuffle":
        return random.permutation(count)
    if sampler == "in_order":
        return np.arange(count)
    chances = 1 / np.bincount(labels)[labels] if sampler == "balanced" else np.ones(count)
    return random.choice(count, count, p=chances / chances.sum())


def chunks(recipe: Recipe, labels: Indices, length: int) -> Iterator[Chunk]:
    """Endless chunks of `length` steps.

    A batch runs on into the next epoch. That spares the peers a short batch, and a second
    compilation for it.
    """
    random = np.random.default_rng(recipe.seed)
    wanted = length * recipe.train.batch_size
    pending = np.empty(0, np.int64)
    step = 0
    while True:
        while len(pending) < wanted:
            pending = np.concatenate([pending, epoch_order(recipe.data.sampler, labels, random)])
        rates = [learning_rate(recipe, step + i, len(labels)) for i in range(length)]
        yield Chunk(pending[:wanted].reshape(length, -1), np.array(rates))
        pending = pending[wanted:]
        step += length
