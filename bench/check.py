"""Shows that Paceline and the peers compute the same: a few steps from the same weights."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from bench import network, recipe, variants
from bench.errors import BenchError
from bench.job import Job
from bench.paceline import Paceline
from bench.peer import Peer
from bench.recipe import Table
from bench.report import Report, markdown_table, progress
from bench.weights import Floats, Weights, is_trainable

# Rounding flips a few ReLUs and pool winners. A wrong formula differs by far more.
TOLERANCE = 0.01
# Batch norm magnifies those flips: on vgg, PyTorch in fp32 is 0.011 away from PyTorch in fp64.
TOLERANCE_WITH_BATCH_NORM = 0.05

# A tensor that barely moves, such as a bias before a batch norm, moves by rounding noise. It is
# judged as if it had made this share of the largest move.
SMALLEST_MOVE = 0.01


@dataclass
class Outcome:
    net: str
    variant: str
    tolerance: float
    difference: float | None = None
    failure: str | None = None

    def row(self) -> list[str]:
        difference = "failed" if self.difference is None else f"{self.difference:.1e}"
        return [self.net, self.variant, difference, str(self.tolerance)]


def _root_mean_square(values: Floats) -> float:
    return math.sqrt(np.mean(np.square(values, dtype=np.float64)))


def disagreement(start: Weights, ours: Weights, theirs: Weights) -> float:
    """The worst tensor's difference, as a share of how far training moved it."""
    shapes = [{name: t.shape for name, t in weights.items()} for weights in (start, ours, theirs)]
    if not shapes[0] == shapes[1] == shapes[2]:
        raise BenchError(f"the tensors differ in names or shapes: {shapes[1]} and {shapes[2]}")
    moves = {name: _root_mean_square(ours[name] - start[name]) for name in start}
    floor = SMALLEST_MOVE * max(move for name, move in moves.items() if is_trainable(name))
    if floor == 0:
        raise BenchError("training moved no weight")
    shares = [_root_mean_square(ours[n] - theirs[n]) / max(moves[n], floor) for n in start]
    return float(np.max(shares))  # Unlike max(), it never passes over a NaN.


def tolerance(job: Job) -> float:
    kinds = {layer.type for layer in network.walk(job.layers)}
    magnified = "batch_norm" in kinds and kinds & {"relu", "max_pool"}
    return TOLERANCE_WITH_BATCH_NORM if magnified else TOLERANCE


def without_dropout(layers: list[Table]) -> list[Table]:
    """Each contestant draws its own masks, so only a rate of 0 compares."""
    return [
        layer
        | ({"rate": 0.0} if layer["type"] == "dropout" else {})
        | {key: without_dropout(layer[key]) for key in ("layers", "shortcut") if key in layer}
        for layer in layers
    ]


def _comparable(path: Path, steps: int) -> recipe.Recipe:
    settings = recipe.in_lockstep(recipe.load(path), steps)
    model = replace(settings.model, layers=without_dropout(settings.model.layers))
    return replace(settings, model=model)


def _train_paceline(paceline: Paceline, path: Path, job: Job) -> Weights:
    from safetensors.numpy import load_file  # Only this mode needs it.

    with paceline.training(path, job, from_peers_weights=True) as answer:
        return load_file(Path(answer["run_dir"]) / "model.safetensors")


def _check_net(
    paceline: Paceline, path: Path, patterns: list[str], steps: int
) -> Iterator[Outcome]:
    job = paceline.plan(_comparable(path, steps))
    ours = _train_paceline(paceline, path, job)
    for variant in variants.choose(patterns, job, paceline.threads):
        outcome = Outcome(path.stem, variant.name, tolerance(job))
        try:
            with closing(Peer(job, variant, steps, path.stem)) as peer:
                outcome.difference = disagreement(job.initial_weights(), ours, peer.weights())
            if not outcome.difference <= outcome.tolerance:
                outcome.failure = f"differs by {outcome.difference:.1e}"
        except BenchError as error:
            outcome.failure = str(error)
        progress(", ".join(outcome.row()))
        yield outcome


def run(paceline: Paceline, paths: list[Path], patterns: list[str], steps: int) -> Report:
    outcomes = [each for path in paths for each in _check_net(paceline, path, patterns, steps)]
    title = f"Difference from Paceline's weights after {steps} steps, as a share of their move."
    header = ["Net", "Variant", "Difference", "Tolerance"]
    return Report(
        f"{title}\n\n{markdown_table(header, [each.row() for each in outcomes])}",
        {"checks": [asdict(each) for each in outcomes]},
        [f"{each.net}, {each.variant}: {each.failure}" for each in outcomes if each.failure],
    )
