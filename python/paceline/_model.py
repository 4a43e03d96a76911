"""A trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paceline import _arrays, _core
from paceline._arrays import Channels, PathLike
from paceline._learner import LearnerFactory, bridge_maker
from paceline._messages import InputError, choose
from paceline._results import Evaluation, Progress, Run

Device: TypeAlias = Literal["cpu", "cuda"]
Inputs: TypeAlias = ArrayLike | PathLike | Sequence[PathLike]


@dataclass(frozen=True)
class Use:
    """What a model's file does not say about how to run it."""

    threads: int | None
    device: Device
    channels: Channels
    learner: LearnerFactory | None

    def compute(
        self,
        workers: int | None = None,
        stages: int = 1,
        simulate: bool = False,
        worker_timeout: float | None = None,
    ) -> _core.Compute:
        cuda = choose("device", self.device, {"cpu": False, "cuda": True})
        return _core.Compute(self.threads, cuda, workers, stages, simulate, worker_timeout)

    def engine_arguments(self) -> tuple[_core.Compute, Any]:
        return self.compute(), None if self.learner is None else bridge_maker(self.learner)


class Model:
    """What `train` and `load` return. Threads may share it, and it can be pickled."""

    classes: NDArray[Any] | None
    """The label of each column of `predict_proba`. None for regression."""
    run: Run | None = None
    """How training went. None if it was loaded."""
    history: Sequence[Progress] = ()
    """An entry for each epoch and each validation of the call that trained it."""

    def __init__(self, engine: _core.Model, use: Use, y: object = None) -> None:
        self._engine = engine
        self._use = use
        names = engine.classes()
        self.classes = _arrays.classes_like(names, y) if names else None
        columns = engine.columns()
        self._columns = [name for name, role in columns if role == "number"]
        self._has_categories = any(role == "category" for _, role in columns)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of one sample: (channels, height, width), or (features,)."""
        return tuple(self._engine.input_shape())

    @property
    def weights(self) -> dict[str, NDArray[np.float32]]:
        """Copies of the tensors, as the matching torch.nn.Sequential names and shapes them."""
        return self._engine.weights()

    def predict(self, x: Inputs) -> NDArray[Any]:
        """Each sample's most probable label or, in regression, its value."""
        found = self._predict(x)[0]
        return found if self.classes is None else self.classes.take(found)

    def predict_proba(self, x: Inputs) -> NDArray[np.float32]:
        """A row for each sample, with the probability of each of `classes`."""
        probabilities = self._predict(x)[1]
        if probabilities is None:
            raise InputError("this model predicts a number, and so has no probabilities")
        return probabilities

    def evaluate(self, x: ArrayLike | PathLike, y: ArrayLike | None = None) -> Evaluation:
        """Scores arrays, or a path or named data set, of which any test split is used."""
        if not _arrays.is_path(x):
            return Evaluation(**self._engine.evaluate(self._samples(x, y)))
        _arrays.refuse_with_files(y=y)
        return Evaluation(**self._engine.evaluate_files(x))

    def save(self, file: PathLike) -> None:
        """Writes a model file, such as `load` and the `paceline` command read."""
        self._engine.save(file)

    def export(self, file: PathLike) -> None:
        """Writes an .onnx file, with the preprocessing."""
        self._engine.export_onnx(file)

    def _predict(self, x: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
        if type(x) is not np.ndarray:
            paths = x if isinstance(x, list | tuple) else [x]
            if paths and all(map(_arrays.is_path, paths)):
                return self._engine.predict_files(paths)
        return self._engine.predict(self._samples(x, None))

    def _samples(self, x: object, y: object) -> _core.Samples:
        if self._has_categories and hasattr(x, "columns"):
            raise InputError("this model takes columns of categories, so give it a CSV file's path")
        return _arrays.samples(x, y, self._use.channels, self._columns)

    def __repr__(self) -> str:
        task = "regression" if self.classes is None else f"{len(self.classes)} classes"
        return f"<paceline.Model: input {'x'.join(map(str, self.input_shape))}, {task}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_engine": self._engine.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._engine = _core.from_bytes(state["_engine"], *self._use.engine_arguments())


def load(
    path: PathLike,
    *,
    threads: int | None = None,
    device: Device = "cpu",
    channels: Channels = "auto",
    learner: LearnerFactory | None = None,
) -> Model:
    """Opens a model file or a run folder. One that a Learner trained needs that `learner`."""
    use = Use(threads, device, channels, learner)
    return Model(_core.load(path, *use.engine_arguments()), use)
