"""Training."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from paceline import _arrays, _core, _recipes
from paceline._arrays import Channels, Pair, PathLike
from paceline._learner import LearnerFactory, bridge_maker, tensors
from paceline._messages import InputError, shows_progress
from paceline._model import Device, Model, Use
from paceline._results import Control, Evaluation, Progress, Run
from paceline._workers import working_together

Callback: TypeAlias = Callable[[Progress, Control], object]
Init: TypeAlias = PathLike | Model | Mapping[str, ArrayLike]


def train(
    recipe: _recipes.Recipe,
    x: ArrayLike | PathLike | None = None,
    y: ArrayLike | None = None,
    *,
    validation: Pair | PathLike | float | None = None,
    test: Pair | PathLike | None = None,
    classes: ArrayLike | None = None,
    channels: Channels = "auto",
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    callbacks: Iterable[Callback] | Callback | None = None,
    learner: LearnerFactory | None = None,
    init: Init | None = None,
    new_last_layer: bool = False,
    out: PathLike | None = None,
    resume: bool = False,
    time_limit: float | None = None,
    progress: bool = True,
    threads: int | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    stages: int = 1,
    simulate: bool = False,
    worker_timeout: float | None = None,
) -> Model:
    """Trains a recipe. Under mpirun or srun, all processes that call it train one model together.

    Args:
        recipe: A built-in recipe's name, a TOML file, or a dict of the same form.
        x: N×D features or images, a path, or a data set's name. By default the recipe's data.
        y: With an array `x`: each sample's class, as a whole number or text, or its target.
        validation: A pair (x, y), a path, or a count or fraction of the samples to hold out.
        test: A pair (x, y) or a path. It is scored once, at the end.
        classes: The labels in the order of the outputs. By default those of `y`, sorted.
        channels: Where images of four axes have theirs: "first", "last", or as the sizes suggest.
        epochs, batch_size, learning_rate, seed: Short for those keys in `overrides`.
        overrides: Changes to the recipe by dotted keys, such as {"schedule.type": "cosine"}.
        callbacks: Each gets a Progress and a Control, after each epoch and each validation.
        learner: A subclass of Learner, in place of the recipe's layers.
        init: Starting weights: a model, its path, or a state dict.
        new_last_layer: With `init`, starts the last layer afresh.
        out: A run folder for the model, checkpoints and a report. Without it no file is written.
        resume: Goes on from the last checkpoint in `out`, if it has one.
        time_limit: Returns after so many seconds, with the weights that there then are.
        progress: Shows a bar or lines on standard error.
        threads, device, workers, stages, simulate, worker_timeout: As the command's flags.

    Raises:
        InputError: The call, recipe or data is wrong.
        RunError: Training diverged, or a file could not be written.
        KeyboardInterrupt: After Ctrl-C. Its attribute `model` has the latest weights.
    """
    keys = dict(overrides or {}) | _without_none(
        {
            "train.epochs": epochs,
            "train.batch_size": batch_size,
            "optimizer.learning_rate": learning_rate,
            "seed": seed,
        }
    )
    pairs = _sort_splits(keys, validation=validation, test=test)
    if x is None or _arrays.is_path(x):
        _arrays.refuse_with_files(y=y, classes=classes, **pairs)
        source, data = _recipes.source(recipe, keys, "" if x is None else x), None
    else:
        source = _recipes.source(recipe, keys, "")
        data = _arrays.data(x, y, channels, classes=classes, **pairs)

    use = Use(threads, device, channels, learner)
    options = _core.TrainOptions()
    options.compute = use.compute(workers, stages, simulate, worker_timeout)
    options.write_files = out is not None
    options.out = "" if out is None else out
    options.resume = bool(resume)
    options.new_last_layer = bool(new_last_layer)
    options.time_limit_seconds = time_limit
    options.show_progress = bool(progress)
    options.keep_history = True
    _set_init(options, init)
    _set_callbacks(options, [callbacks] if callable(callbacks) else list(callbacks or ()))
    if learner is not None:
        options.set_learner(bridge_maker(learner))

    with working_together(), _showing(progress), _deferred_interrupt(options) as interrupted:
        result = _core.train(source, data, options)
    model = _model_of(result, use, y if classes is None else classes)
    if interrupted.is_set() or result["stop_reason"] == "interrupted":
        error = KeyboardInterrupt()
        error.model = model  # type: ignore[attr-defined]
        raise error
    return model


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _sort_splits(keys: dict[str, Any], **splits: Any) -> dict[str, Any]:
    """Returns the splits that are arrays, and puts the others among the recipe's `keys`."""
    pairs = {}
    for name, split in _without_none(splits).items():
        if _arrays.is_path(split) or (name == "validation" and np.isscalar(split)):
            keys[f"data.{name}"] = split
        else:
            pairs[name] = split
    return pairs


def _set_init(options: _core.TrainOptions, init: Init | None) -> None:
    if isinstance(init, Model):
        options.init_from_model(init._engine)
    elif isinstance(init, Mapping):
        # PyTorch's state dicts have these counters, which no layer here needs.
        kept = {name: init[name] for name in init if not name.endswith("num_batches_tracked")}
        options.init_from_weights(tensors(kept))
    elif _arrays.is_path(init):
        options.init = init
    elif init is not None:
        raise InputError(f"init is a model, a path or a state dict, not {type(init).__name__}")


def _set_callbacks(options: _core.TrainOptions, callbacks: list[Callback]) -> None:
    def steer(fields: dict[str, Any], learning_rate: float) -> tuple[float, bool]:
        progress, control = Progress(**fields), Control(learning_rate)
        for callback in callbacks:
            callback(progress, control)
        return float(control.learning_rate), bool(control.stop)

    if callbacks:
        options.set_steer(steer)


@contextmanager
def _showing(progress: bool) -> Iterator[None]:
    token = shows_progress.set(progress)
    try:
        yield
    finally:
        shows_progress.reset(token)


@contextmanager
def _deferred_interrupt(options: _core.TrainOptions) -> Iterator[threading.Event]:
    """Has a first Ctrl-C wait for the end of a step, so that the run can be saved."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    # Any signal's handler runs only when Python does, which this question brings about.
    options.set_should_stop(interrupted.is_set)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        if signal.getsignal(signal.SIGINT) is defer:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _model_of(result: dict[str, Any], use: Use, labels: object) -> Model:
    model = Model(result.pop("model"), use, labels)
    model.history = [Progress(**fields) for fields in result.pop("history")]
    for split in result.keys() & {"validation", "test"}:
        result[split] = Evaluation(**result[split])
    model.run = Run(**result)
    return model
