"""A classifier and a regressor for scikit-learn."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from paceline._messages import InputError
from paceline._model import Device, Model
from paceline._recipes import Recipe, suggest
from paceline._train import train

__all__ = ["PacelineClassifier", "PacelineRegressor"]


class _Estimator(BaseEstimator):
    model_: Model

    def __init__(
        self,
        recipe: Recipe | None = None,
        *,
        hidden_layer_sizes: Sequence[int] | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        validation: float | None = None,
        overrides: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        threads: int | None = None,
        device: Device = "cpu",
        progress: bool = False,
    ) -> None:
        """Each argument that is None is left to the recipe.

        Args:
            recipe: As `paceline.train` takes it. By default, what `paceline.suggest` gives.
            hidden_layer_sizes: Replaces its layers by dense ones of these sizes, with ReLUs.
            weight_decay: Short for `optimizer.weight_decay` in `overrides`.
            random_state: The recipe's seed, or where to draw it from.

        The others are those of `paceline.train`. After `fit`, `model_` is its result.
        """
        self.recipe = recipe
        self.hidden_layer_sizes = hidden_layer_sizes
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.validation = validation
        self.overrides = overrides
        self.random_state = random_state
        self.threads = threads
        self.device = device
        self.progress = progress

    def _checked_pair(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        x_checked, y_checked = validate_data(self, x, y, allow_nd=True, ensure_min_samples=2)
        return x_checked, y_checked

    def _checked(self, x: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "model_")
        checked: NDArray[Any] = validate_data(self, x, allow_nd=True, reset=False)
        return checked

    def _train(self, x: NDArray[Any], y: NDArray[Any], classes: NDArray[Any] | None) -> None:
        task: Literal["regression", "classification"]
        task = "regression" if classes is None else "classification"
        keys = {
            "model.layers": self._layers(1 if classes is None else len(classes)),
            "optimizer.weight_decay": self.weight_decay,
        }
        model = train(
            suggest(x, y, task=task) if self.recipe is None else self.recipe,
            x,
            y,
            classes=classes,
            validation=self.validation,
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=self._seed(),
            overrides=keys | dict(self.overrides or {}),
            threads=self.threads,
            device=self.device,
            progress=self.progress,
        )
        if (model.classes is None) != (classes is None):
            raise InputError(f"{type(self).__name__} needs a recipe for {task}")
        self.model_ = model

    def _layers(self, outputs: int) -> list[dict[str, Any]] | None:
        if self.hidden_layer_sizes is None:
            return None
        layers: list[dict[str, Any]] = []
        for units in np.ravel(self.hidden_layer_sizes):
            layers += [{"type": "dense", "units": units}, {"type": "relu"}]
        return [*layers, {"type": "dense", "units": outputs}]

    def _seed(self) -> int | None:
        if self.random_state is None:
            return None
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))


class PacelineClassifier(ClassifierMixin, _Estimator):
    """A net that predicts a class."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = self._checked_pair(X, y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self._train(x, labels, self.classes_)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:
        x = self._checked(X)
        return self.model_.predict_proba(x)


class PacelineRegressor(RegressorMixin, _Estimator):
    """A net that predicts a number."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._train(*self._checked_pair(X, y), classes=None)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float32]:
        x = self._checked(X)
        return self.model_.predict(x)
