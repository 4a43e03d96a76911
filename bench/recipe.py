"""Reads Paceline's recipes. Keys that the peers would not follow are refused, never ignored."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from bench.errors import BenchError

ROOT = Path(__file__).resolve().parent.parent
NETS = ROOT / "bench" / "nets"
CHECKS = ROOT / "bench" / "checks"
BUILT_IN = ROOT / "recipes"

Table = dict[str, Any]
Section = TypeVar("Section", "Data", "Model", "Train", "Optimizer", "Schedule", "Recipe")


@dataclass(frozen=True)
class Data:
    source: str
    normalize: str = "standard"
    sampler: str = "shuffle"
    pad: int = 0
    # The peers train on the whole training split, which does not change their rate.
    validation: int | float | str | None = None
    split_seed: int = 0


@dataclass(frozen=True)
class Model:
    layers: list[Table]
    loss: str = "cross_entropy"
    label_smoothing: float = 0.0
    init: str = "pytorch"


@dataclass(frozen=True)
class Train:
    epochs: int = 10
    steps: int | None = None
    batch_size: int = 256

    def total_steps(self, samples: int) -> int:
        return self.steps or self.epochs * -(-samples // self.batch_size)


@dataclass(frozen=True)
class Optimizer:
    type: str = "sgd"
    learning_rate: float = 1e-3
    momentum: float = 0.0
    nesterov: bool = False
    weight_decay: float = 0.0
    betas: Sequence[float] = (0.9, 0.999)
    rho: float = 0.9
    eps: float = 1e-8


@dataclass(frozen=True)
class Schedule:
    type: str = "constant"
    warmup: float = 0.0


@dataclass(frozen=True)
class Recipe:
    data: Data
    model: Model
    train: Train
    optimizer: Optimizer
    schedule: Schedule
    seed: int = 0
    precision: str = "fp32"


# Where torch.optim's defaults differ from those of `Optimizer`.
OPTIMIZER_DEFAULTS: dict[str, Table] = {
    "sgd": {},
    "adam": {},
    "adamw": {"weight_decay": 1e-2},
    "adagrad": {"learning_rate": 1e-2, "eps": 1e-10},
    "adadelta": {"learning_rate": 1.0, "eps": 1e-6},
}


def require_known(what: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise BenchError(f"the peers do not know the {what} '{value}', only: {', '.join(known)}")


def _section(kind: type[Section], table: Table) -> Section:
    name = kind.__name__.lower()
    for key in table:
        require_known(f"{name} key", key, [field.name for field in fields(kind)])
    try:
        return kind(**table)
    except TypeError as error:
        raise BenchError(f"[{name}] lacks a key: {error}") from error


def parse(document: Table) -> Recipe:
    optimizer = document.get("optimizer", {})
    optimizer_type = optimizer.get("type", Optimizer.type)
    require_known("optimizer", optimizer_type, OPTIMIZER_DEFAULTS)
    sections = {
        "data": _section(Data, document.get("data", {})),
        "model": _section(Model, document.get("model", {})),
        "train": _section(Train, document.get("train", {})),
        "optimizer": _section(Optimizer, OPTIMIZER_DEFAULTS[optimizer_type] | optimizer),
        "schedule": _section(Schedule, document.get("schedule", {})),
    }
    recipe = _section(Recipe, document | sections)
    require_known("precision", recipe.precision, ["fp32", "bf16"])
    require_known("loss", recipe.model.loss, ["cross_entropy"])
    require_known("initialiser", recipe.model.init, ["pytorch", "lecun_normal", "he_normal"])
    require_known("normalisation", recipe.data.normalize, ["standard", "none"])
    require_known("sampler", recipe.data.sampler, ["shuffle", "in_order", "uniform", "balanced"])
    require_known("schedule", recipe.schedule.type, ["constant", "linear", "cosine"])
    return recipe


def load(path: Path) -> Recipe:
    try:
        return parse(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, BenchError) as error:
        raise BenchError(f"{path}: {error}") from error


def in_lockstep(recipe: Recipe, steps: int) -> Recipe:
    """That many steps, on batches that are the same for every contestant."""
    if recipe.data.validation not in (None, "none", 0):
        raise BenchError("the peers cannot hold out the same validation split as Paceline")
    data = replace(recipe.data, sampler="in_order")
    return replace(recipe, data=data, train=replace(recipe.train, steps=steps))


def locate(net: str) -> Path:
    """The file for a path, or for the name of a recipe in this repository."""
    for path in Path(net), *(folder / f"{net}.toml" for folder in (NETS, CHECKS, BUILT_IN)):
        if path.is_file():
            return path.resolve()
    raise BenchError(f"'{net}' is not a file, and not a recipe in {NETS}, {CHECKS} or {BUILT_IN}")
