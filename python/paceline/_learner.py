"""A net of one's own, under Paceline's optimizers, schedules, strategies and checkpoints."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paceline import _arrays
from paceline._messages import InputError

Floats: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class Task:
    """What a net must fit."""

    input_shape: tuple[int, ...]
    """Of one sample, after padding: (channels, height, width), or (features,)."""
    outputs: int
    """One for each class, or 1 for regression."""
    seed: int
    """The recipe's, for the starting weights."""


class Learner(ABC):
    """Computes gradients and outputs. Paceline holds the weights and updates them.

    The arrays in `weights` are Paceline's own, and stay in one place. `inputs` are augmented,
    padded and normalised, with channels first.
    """

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def initial_weights(self) -> Mapping[str, ArrayLike]:
        """The tensors to train. Their names and shapes must follow from the Task alone."""

    def initial_statistics(self) -> Mapping[str, ArrayLike]:
        """Tensors that `gradient` itself changes in place in `weights`, such as running means."""
        return {}

    @abstractmethod
    def gradient(
        self, weights: Mapping[str, Floats], inputs: Floats, labels: NDArray[Any]
    ) -> tuple[SupportsFloat, ArrayLike, Mapping[str, ArrayLike]]:
        """Returns the batch's mean loss, its outputs, and that loss's gradient for each tensor.

        `labels` are class indices or, in regression, what the outputs should be.
        """

    @abstractmethod
    def infer(self, weights: Mapping[str, Floats], inputs: Floats) -> ArrayLike:
        """Returns a row of outputs for each sample, before any softmax."""


LearnerFactory: TypeAlias = Callable[[Task], Learner]


class Bridge:
    """Checks what a Learner returns, for the engine."""

    def __init__(self, factory: LearnerFactory, shape: list[int], outputs: int, seed: int) -> None:
        self._learner = factory(Task(tuple(shape), outputs, seed))
        self._outputs = outputs

    def initial_weights(self) -> dict[str, Floats]:
        return tensors(self._learner.initial_weights())

    def initial_statistics(self) -> dict[str, Floats]:
        return tensors(self._learner.initial_statistics())

    def gradient(
        self,
        weights: dict[str, Floats],
        gradients: dict[str, Floats],
        inputs: Floats,
        labels: NDArray[Any],
    ) -> tuple[float, Floats]:
        loss, outputs, found = self._learner.gradient(weights, inputs, labels)
        if odd := found.keys() ^ gradients.keys():
            raise InputError(f"the learner's gradients and weights differ in {sorted(odd)}")
        for name, gradient in gradients.items():
            gradient[...] = _shaped(found[name], gradient.shape, f"gradient of {name}")
        return float(loss), self._checked(outputs, inputs)

    def infer(self, weights: dict[str, Floats], inputs: Floats) -> Floats:
        return self._checked(self._learner.infer(weights, inputs), inputs)

    def _checked(self, outputs: ArrayLike, inputs: Floats) -> Floats:
        if self._outputs == 1:
            outputs = _arrays.numbers(outputs, "the learner's array of outputs").reshape(-1, 1)
        return _shaped(outputs, (len(inputs), self._outputs), "array of outputs")


def bridge_maker(factory: LearnerFactory) -> Callable[[list[int], int, int], Bridge]:
    if not callable(factory) or isinstance(factory, Learner):
        raise InputError("learner must be a subclass of Learner, or a function from a Task to one")
    return lambda shape, outputs, seed: Bridge(factory, shape, outputs, seed)


def tensors(arrays: Mapping[str, ArrayLike]) -> dict[str, Floats]:
    return {name: _arrays.floats(array, name) for name, array in arrays.items()}


def _shaped(values: ArrayLike, shape: tuple[int, ...], what: str) -> Floats:
    array = _arrays.floats(values, f"the learner's {what}")
    if array.shape != shape:
        raise InputError(f"the learner's {what} has the shape {array.shape}, not {shape}")
    return array
