"""MNIST to 99%: the built-in recipe as a whole process, and on many seeds."""

import gzip
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.paceline import Paceline, module_command, set_flags
from bench.peer import peer_environment
from bench.process import ProcessRun, time_process, time_training
from bench.recipe import BUILT_IN
from bench.report import Report, markdown_table, progress
from bench.timing import Spread

TARGET_ACCURACY = 0.99


COLUMNS = {
    "process_seconds": ("Whole process, s", ".2f"),
    "train_seconds": ("Training alone, s", ".2f"),
    "peak_megabytes": ("Peak memory, MB", ".0f"),
    "accuracy": ("Test accuracy", ".2%"),
}


def _unpacked(folder: Path, scratch: Path) -> Path:
    """A download is gzipped, and unpacking is not what is being timed."""
    packed = list(folder.glob("*ubyte.gz"))
    for path in packed:
        (scratch / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return scratch if packed else folder


def summarise(ours: list[ProcessRun], theirs: list[ProcessRun]) -> Report:
    runs = {"Paceline": ours, "PyTorch": theirs}
    spreads = {
        name: {key: Spread.of([getattr(run, key) for run in runs[name]]) for key in COLUMNS}
        for name in runs
    }
    ratios = {
        key: spreads["PyTorch"][key].median / spreads["Paceline"][key].median
        for key in ("process_seconds", "train_seconds")
    }
    rows = [
        [name, *(spreads[name][key].text(style) for key, (_, style) in COLUMNS.items())]
        for name in runs
    ]
    rows.append(["Ratio", *(f"{ratios[key]:.2f}x" if key in ratios else "" for key in COLUMNS)])
    table = markdown_table(["", *(title for title, _ in COLUMNS.values())], rows)
    details = {name: [asdict(run) for run in runs[name]] for name in runs}
    return Report(f"The recipe mnist: median (range).\n\n{table}", details | {"ratios": ratios})


def race(paceline: Paceline, rounds: int) -> Report:
    """The peer runs in both precisions, and the faster counts."""
    ours = []
    theirs: dict[str, list[ProcessRun]] = {"fp32": [], "bf16": []}
    with TemporaryDirectory() as scratch:
        folder = _unpacked(paceline.data_folder("mnist"), Path(scratch))
        script = [*module_command("torch_script"), BUILT_IN / "mnist.toml"]
        # Round 0 fills the file cache and is not counted.
        for number in range(rounds + 1):
            ours.append(time_training(paceline, "mnist", "--data", folder))
            for precision, runs in theirs.items():
                command = [*script, folder, paceline.threads, precision]
                runs.append(time_process(command, peer_environment()))
            latest = {"Paceline": ours, **{f"PyTorch {key}": runs for key, runs in theirs.items()}}
            times = (f"{name} {runs[-1].process_seconds:.2f} s" for name, runs in latest.items())
            progress(f"round {number}: {', '.join(times)}")
    best = min(theirs, key=lambda key: median(run.process_seconds for run in theirs[key][1:]))
    report = summarise(ours[1:], theirs[best][1:])
    return replace(report, markdown=f"{report.markdown}\n\nPyTorch was faster in {best}.")


def seeds(paceline: Paceline, count: int) -> Report:
    accuracies = [
        time_training(paceline, "mnist", *set_flags({"seed": seed})).accuracy
        for seed in range(count)
    ]
    rows = [[str(seed), f"{accuracy:.2%}"] for seed, accuracy in enumerate(accuracies)]
    rows.append(["median (range)", Spread.of(accuracies).text(".2%")])
    failures = [
        f"seed {seed} reached {accuracy:.2%}, less than {TARGET_ACCURACY:.0%}"
        for seed, accuracy in enumerate(accuracies)
        if accuracy < TARGET_ACCURACY
    ]
    table = markdown_table(["Seed", "Test accuracy"], rows)
    return Report(table, {"accuracies": accuracies}, failures)
