"""Trains the built-in recipes, and sets their accuracy beside what their originals published."""

import statistics
from dataclasses import asdict, dataclass

from bench.errors import BenchError
from bench.paceline import Paceline, set_flags
from bench.process import ProcessRun, time_training
from bench.report import Report, markdown_table, progress

SEEDS = 3
# A recipe that takes longer gets one seed.
LONG_SECONDS = 120


@dataclass(frozen=True)
class Goal:
    """Test accuracies, in percent."""

    least: float | None
    published: str = ""


GOALS = {
    "popart-linear": Goal(90.0, "90.7 ± 3"),
    "popart-conv": Goal(98.3, "98.4 ± 3"),
    "distlearn": Goal(98.7),
    "cntk": Goal(99.25, "99.37 ± 0.1"),
    "caffe-lenet": Goal(99.0, "99.17"),
    "theano-logistic": Goal(92.3, "92.43"),
    "dl4j-mlp": Goal(89.0, "80"),
    "dl4j-cnn": Goal(89.0),
    "torch-convnet": Goal(98.8, "about 99"),
    "tensorflow-linear": Goal(90.5, "about 91"),
    "tensorflow-deep": Goal(99.1, "about 99.2"),
    "rudra-mnist": Goal(98.9),
    "mnist": Goal(99.0),
    "mnist-best": Goal(99.65),
    "demo": Goal(91.0),
    "fashion-mnist": Goal(93.5),
    "cifar10": Goal(None),
}


def _train(paceline: Paceline, name: str) -> list[ProcessRun]:
    runs: list[ProcessRun] = []
    for seed in range(SEEDS):
        runs.append(time_training(paceline, name, *set_flags({"seed": seed})))
        progress(f"{name}, seed {seed}: {runs[-1].accuracy:.2%}, {runs[-1].process_seconds:.1f} s")
        if runs[0].process_seconds > LONG_SECONDS:
            break
    return runs


def summarise(results: dict[str, list[ProcessRun]]) -> Report:
    rows, failures = [], []
    for name, runs in results.items():
        goal = GOALS[name]
        percent = round(100 * statistics.median(run.accuracy for run in runs), 6)
        missed = goal.least is not None and percent < goal.least
        if missed:
            failures.append(f"{name} reached {percent:.2f}%, less than {goal.least}%")
        rows.append(
            [
                f"`{name}`",
                f"{statistics.median(run.process_seconds for run in runs):.1f}",
                f"{percent:.2f}" + (" (missed)" if missed else ""),
                ", ".join(f"{100 * run.accuracy:.2f}" for run in runs),
                "" if goal.least is None else str(goal.least),
                goal.published,
            ]
        )
    header = ["Recipe", "Seconds", "Test accuracy, %", "By seed", "Goal", "Published"]
    details = {name: [asdict(run) for run in runs] for name, runs in results.items()}
    return Report(markdown_table(header, rows), {"recipes": details}, failures)


def run(paceline: Paceline, names: list[str]) -> Report:
    for name in names:
        if name not in GOALS:
            raise BenchError(f"'{name}' is no built-in recipe; they are: {', '.join(GOALS)}")
    return summarise({name: _train(paceline, name) for name in names or GOALS})
