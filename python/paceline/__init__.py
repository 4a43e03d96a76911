"""Trains small and mid-size neural nets, fast.

>>> model = paceline.train(paceline.suggest(x, y), x, y)
>>> model.predict(new_x)

`paceline.fit` needs PyTorch, and `paceline.sklearn` needs scikit-learn.
"""

from typing import TYPE_CHECKING

from paceline import _core
from paceline._learner import Learner, Task
from paceline._messages import InputError, PacelineWarning, RunError
from paceline._model import Model, load
from paceline._recipes import fetch, import_recipe, suggest
from paceline._results import Control, Evaluation, Progress, Run
from paceline._train import train
from paceline._workers import rank

__version__ = _core.version()
__all__ = [
    "Control",
    "Evaluation",
    "InputError",
    "Learner",
    "Model",
    "PacelineWarning",
    "Progress",
    "Run",
    "RunError",
    "Task",
    "fetch",
    "import_recipe",
    "load",
    "rank",
    "suggest",
    "train",
]

if TYPE_CHECKING:
    from paceline.pytorch import fit as fit
else:

    def __getattr__(name: str) -> object:
        # Importing PyTorch takes a second, so it waits until it is needed.
        if name != "fit":
            raise AttributeError(f"module 'paceline' has no attribute {name!r}")
        from paceline.pytorch import fit

        return fit
