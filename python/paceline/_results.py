"""What runs and models report."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Evaluation:
    """How well a model does on labelled samples. Scores of the other task are None."""

    samples: int
    loss: float
    """The mean of the model's loss, without label smoothing or class weights."""
    accuracy: float | None = None
    """From 0 to 1."""
    confusion: NDArray[np.int64] | None = field(default=None, repr=False, compare=False)
    """Counts, with a row for each true class and a column for each predicted one."""
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    """Also None if all targets are the same."""


@dataclass(frozen=True)
class Progress:
    """Where a run stands at the end of an epoch, or at a validation."""

    epoch: int
    """Counted from 1."""
    step: int
    samples: int
    train_seconds: float
    learning_rate: float
    """Of the last step, with the schedule's factor."""
    loss: float
    """The mean over this epoch's samples so far, as each was seen in training."""
    accuracy: float | None
    validation_loss: float | None = None
    validation_accuracy: float | None = None


@dataclass(slots=True)
class Control:
    """What a callback may change of the run that is under way."""

    learning_rate: float
    """In place of `optimizer.learning_rate`, from now on. The schedule's factor still applies."""
    stop: bool = False
    """Set it to finish the run here, as early stopping does."""


@dataclass(frozen=True)
class Run:
    """How a run went, in the terms of `paceline train --json`."""

    run_dir: Path | None
    steps: int
    samples: int
    train_seconds: float
    train_loss: float | None
    stop_reason: str
    workers: int
    best_step: int | None = None
    validation: Evaluation | None = None
    test: Evaluation | None = None
