"""Several workers: speed, accuracy, time on a slow link, and simulated scaling."""

import json
import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import recipe
from bench.errors import BenchError
from bench.paceline import Paceline, Words, module_command, output_of, set_flags
from bench.peer import peer_environment
from bench.recipe import NETS, ROOT, Table
from bench.report import Report, markdown_table, progress
from bench.timing import Spread

CNTK = NETS / "cntk.toml"
SERVER = "parameter_server"
STRATEGIES: dict[str, Words] = {
    "allreduce": [],
    "allreduce, staleness 1": set_flags({"parallel.staleness": 1}),
    "allreduce, 1-bit": set_flags({"parallel.one_bit": True}),
    "allreduce, 2 stages": ["--stages", 2],
    "server, hard": set_flags({"parallel": {"strategy": SERVER, "sync": "hard"}}),
    "server, soft": set_flags({"parallel.strategy": SERVER}),
    "server, async": set_flags({"parallel": {"strategy": SERVER, "sync": "async"}}),
    "server, async, broadcast": set_flags(
        {"parallel": {"strategy": SERVER, "sync": "async", "mode": "send_broadcast"}}
    ),
    "elastic": set_flags({"parallel.strategy": "elastic"}),
    "block_momentum": set_flags({"parallel.strategy": "block_momentum"}),
}

MOST_POINTS_LOST = 0.3
TARGET_ACCURACY = 0.99
MOST_EPOCHS = 4


@dataclass(frozen=True)
class Link:
    """`options` are for scripts/two-hosts. The figures are what the simulation is told."""

    options: Words
    microseconds: float
    megabits: float

    def simulated(self) -> Words:
        return ["--simulate", "--latency", self.microseconds, "--bandwidth", self.megabits]


LINKS = {"unlimited": Link([], 20, 20_000), "100 Mbit/s": Link(["--rate", "100mbit"], 20, 100)}


def _train(paceline: Paceline, *arguments: object, launcher: Words = ()) -> Table:
    with TemporaryDirectory() as scratch:
        command = paceline.command("train", *arguments, "--out", f"{scratch}/run", "--quiet")
        result: Table = json.loads(output_of([*launcher, *command]))
    return result


def _rates(paceline: Paceline, path: Path, seconds: float) -> list[float]:
    """Of one process, of a worker on each of its cores, and of PyTorch's processes."""
    bench, count = ("bench", path, "--seconds", seconds), paceline.threads
    folder = paceline.data_folder(recipe.load(path).data.source)
    ddp = [*module_command("ddp"), path, folder, count, seconds]
    results = [
        paceline.run(*bench),
        replace(paceline, threads=1).run(*bench, "--workers", count),
        json.loads(output_of(ddp, peer_environment()).splitlines()[-1]),
    ]
    return [result["samples_per_second"] for result in results]


def speed(paceline: Paceline, paths: list[Path], rounds: int, seconds: float) -> Report:
    rows, details = [], {}
    for path in paths:
        measured = details[path.stem] = [_rates(paceline, path, seconds) for _ in range(rounds)]
        alone, workers, ddp = (Spread.of(list(column)) for column in zip(*measured, strict=True))
        ratios = f"{workers.median / alone.median:.0%}", f"{workers.median / ddp.median:.2f}x"
        rows.append([path.stem, *(side.text(",.0f") for side in (alone, workers, ddp)), *ratios])
        progress(", ".join(rows[-1]))
    header = ["Net", "One process", "Workers", "PyTorch DDP", "Of one process", "Over DDP"]
    return Report(markdown_table(header, rows), {"samples_per_second": details})


def accuracy(paceline: Paceline, workers: int, seeds: int) -> Report:
    def percent(runner: Paceline, flags: Words, seed: int, warmup: float) -> float:
        settings = set_flags({"train.epochs": 5, "schedule.warmup": warmup, "seed": seed})
        return float(100 * _train(runner, CNTK, *settings, *flags)["test"]["accuracy"])

    single = replace(paceline, threads=1)
    runs: dict[str, tuple[Paceline, Words]] = {"one worker": (paceline, [])}
    runs |= {name: (single, [*flags, "--workers", workers]) for name, flags in STRATEGIES.items()}
    rows, failures, means = [], [], {}
    for name, (runner, flags) in runs.items():
        means[name] = statistics.mean(percent(runner, flags, seed, 0.1) for seed in range(seeds))
        gap = means[name] - means["one worker"]
        if gap < -MOST_POINTS_LOST:
            failures.append(f"{name} ends {-gap:.2f} points below one worker")
        cold = percent(runner, flags, 0, 0)
        rows.append([name, f"{means[name]:.2f}", f"{gap:+.2f}", f"{cold:.2f}"])
        progress(", ".join(rows[-1]))
    header = ["Strategy", "Test accuracy, %", "From one worker", "Without warm-up, seed 0"]
    return Report(markdown_table(header, rows), {"means": means}, failures)


def _time_to_target(paceline: Paceline, flags: Words) -> list[str]:
    """The epochs that it takes, then for each link the seconds, real and estimated."""
    for epochs in range(1, MOST_EPOCHS + 1):
        job = ["mnist", "--epochs", epochs, *flags]
        cells = [str(epochs)]
        for link in LINKS.values():
            real = _train(paceline, *job, launcher=[ROOT / "scripts" / "two-hosts", *link.options])
            if real["test"]["accuracy"] < TARGET_ACCURACY:
                break
            simulated = _train(paceline, *job, "--workers", 2, *link.simulated())
            estimate = simulated["parallel"]["simulated_step"]["seconds"] * simulated["steps"]
            cells += [f"{real['train_seconds']:.2f}", f"{estimate:.2f}"]
        else:
            return cells
    raise BenchError(f"{' '.join(map(str, flags))} missed the target in {MOST_EPOCHS} epochs")


def links(paceline: Paceline) -> Report:
    rows = []
    for name, flags in STRATEGIES.items():
        rows.append([name, *_time_to_target(replace(paceline, threads=1), flags)])
        progress(", ".join(rows[-1]))
    columns = [title for link in LINKS for title in (f"{link}, s", "Estimated")]
    return Report(markdown_table(["Strategy", "Epochs", *columns], rows), {"rows": rows})


def scaling(paceline: Paceline) -> Report:
    counts, batch_size = (4, 16, 64), 1024
    bench = ("bench", CNTK, "--batch-size", batch_size, "--warmup", 0.5, "--seconds", 1)
    single = replace(paceline, threads=1)
    alone = single.run(*bench)["samples_per_second"]
    rows = []
    for name, flags in STRATEGIES.items():
        results = [single.run(*bench, *flags, "--simulate", "--workers", n) for n in counts]
        steps = [result["parallel"]["simulated_step"] for result in results]
        speedups = [f"{batch_size / step['seconds'] / alone:.1f}x" for step in steps]
        traffic = f"{steps[-1]['bytes'] / 1e6:.1f}", f"{steps[-1]['messages']:.0f}"
        rows.append([name, *speedups, *traffic])
        progress(", ".join(rows[-1]))
    header = ["Strategy (simulated)", *(f"{n} workers" for n in counts), "MB a step", "Messages"]
    return Report(markdown_table(header, rows), {"rows": rows})
