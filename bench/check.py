"""Shows that Paceline and the peers compute the same: a few steps from the same weights."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors.numpy import load_file, save_file

from bench import recipe, variants
from bench.errors import BenchError
from bench.job import Job
from bench.paceline import Paceline, set_flags
from bench.peer import Peer
from bench.recipe import Table
from bench.report import Report, markdown_table, progress
from bench.weights import Floats, Weights, is_trainable

# Rounding flips a few ReLUs and pool winners. A wrong formula differs by far more.
TOLERANCE = 0.01

# A tensor that barely moves, such as a bias before a batch norm, moves by rounding noise. It is
# judged as if it had made this share of the largest move.
SMALLEST_MOVE = 0.01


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


def without_dropout(layers: list[Table]) -> list[Table]:
    """Each contestant draws its own masks, so only a rate of 0 compares."""
    return [
        layer
        | ({"rate": 0.0} if layer["type"] == "dropout" else {})
        | {key: without_dropout(layer[key]) for key in ("layers", "shortcut") if key in layer}
        for layer in layers
    ]


def _comparable(path: Path, steps: int) -> recipe.Recipe:
    original = recipe.load(path)
    if original.data.validation is not None:
        raise BenchError(f"{path}: the peers cannot hold out the same validation split")
    return replace(
        original,
        data=replace(original.data, sampler="in_order"),
        train=replace(original.train, steps=steps),
        model=replace(original.model, layers=without_dropout(original.model.layers)),
    )


def _train_paceline(paceline: Paceline, path: Path, job: Job) -> Weights:
    changes = {
        "data.sampler": job.recipe.data.sampler,
        "train.steps": job.recipe.train.steps,
        "model.layers": job.recipe.model.layers,
    }
    with TemporaryDirectory() as scratch:
        start, run_folder = Path(scratch) / "start.safetensors", Path(scratch) / "run"
        save_file(job.initial_weights(), start)
        paceline.run("train", path, "--init", start, "--out", run_folder, *set_flags(changes))
        return load_file(run_folder / "model.safetensors")


def _check_net(
    paceline: Paceline, path: Path, patterns: list[str], steps: int
) -> Iterator[tuple[str, float | BenchError]]:
    job = paceline.plan(_comparable(path, steps))
    ours = _train_paceline(paceline, path, job)
    for variant in variants.choose(patterns, job, paceline.threads):
        with closing(Peer(job, variant, steps, path.stem)) as peer:
            try:
                yield variant.name, disagreement(job.initial_weights(), ours, peer.weights())
            except BenchError as error:
                yield variant.name, error


def run(paceline: Paceline, paths: list[Path], patterns: list[str], steps: int) -> Report:
    rows, details, failures = [], [], []
    for path in paths:
        for name, outcome in _check_net(paceline, path, patterns, steps):
            share = outcome if isinstance(outcome, float) else None
            text = "failed" if share is None else f"{share:.1e}"
            progress(f"{path.stem}, {name}: {text}")
            rows.append([path.stem, name, text])
            details.append({"net": path.stem, "variant": name, "difference": share})
            if share is None:
                failures.append(f"{path.stem}, {name}: {outcome}")
            elif not share <= TOLERANCE:
                failures.append(f"{path.stem}, {name}: differs by {text}, more than {TOLERANCE}")
    title = f"Difference from Paceline's weights after {steps} steps, as a share of their move."
    table = markdown_table(["Net", "Variant", "Difference"], rows)
    return Report(f"{title}\n\n{table}", {"checks": details}, failures)
