"""Loading JPEG folders beside torchvision, and a large CSV file beside pandas."""

import os
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.data import load_split
from bench.paceline import Paceline, module_command, output_of
from bench.report import Report, markdown_table, progress
from bench.timing import Spread

Contestants = dict[str, Callable[[], float]]


def _ours(paceline: Paceline, data: Path, cache: Path | None = None) -> float:
    """As a whole process. `inspect` reads every sample, as training would."""
    with TemporaryDirectory() as empty:
        environment = os.environ | {"XDG_CACHE_HOME": str(cache or empty)}
        start = time.perf_counter()
        output_of(paceline.command("inspect", data), environment)
        return time.perf_counter() - start


def _peer(way: str, data: Path, threads: int) -> float:
    return float(output_of([*module_command("loading_peer"), way, data, threads]))


def _write_digits(paceline: Paceline, file: Path) -> None:
    """MNIST's training split, as Kaggle lays it out."""
    split = load_split(paceline.data_folder("mnist"), train=True)
    rows = np.column_stack([split.labels, split.images.reshape(len(split.labels), -1)])
    header = ",".join(["label", *(f"pixel{index}" for index in range(rows.shape[1] - 1))])
    np.savetxt(file, rows, "%d", ",", header=header, comments="")


def _write_records(file: Path) -> None:
    """A million rows of eight decimals, two columns of words and a label."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(1_000_000, 8)).round(5).astype(str)
    words = random.choice(["north", "south", "east", "west", "centre"], (len(numbers), 3))
    lines = map(",".join, np.hstack([numbers, words]).tolist())
    file.write_text("a,b,c,d,e,f,g,h,from,to,label\n" + "\n".join(lines) + "\n")


def _race(name: str, contestants: Contestants, rounds: int) -> dict[str, Spread]:
    seconds: dict[str, list[float]] = {who: [] for who in contestants}
    # Round 0 fills the file cache and is not counted.
    for number in range(rounds + 1):
        for who, measure in contestants.items():
            seconds[who].append(measure())
        progress(f"{name}, round {number}: " + ", ".join(f"{s[-1]:.2f}" for s in seconds.values()))
    return {who: Spread.of(times[1:]) for who, times in seconds.items()}


def run(paceline: Paceline, photos: Path, rounds: int) -> Report:
    def peers(data: Path, *ways: str) -> Contestants:
        return {way: partial(_peer, way, data, paceline.threads) for way in ways}

    def table(file: Path) -> Contestants:
        return {"Paceline": partial(_ours, paceline, file)} | peers(
            file, "pandas", "pandas-pyarrow"
        )

    with TemporaryDirectory() as name:
        digits, records, cache = (
            Path(name, part) for part in ("digits.csv", "records.csv", "cache")
        )
        _write_digits(paceline, digits)
        _write_records(records)
        images: Contestants = {
            "Paceline": partial(_ours, paceline, photos),
            "Paceline, cached": partial(_ours, paceline, photos, cache),
        }
        races = {
            "JPEG folders": images | peers(photos, "torchvision-pillow", "torchvision-decode"),
            "CSV, 60,000 by 785": table(digits),
            "CSV, 1,000,000 by 11": table(records),
        }
        results = {data: _race(data, contestants, rounds) for data, contestants in races.items()}
    rows = [
        [data, who, spread.text(".2f"), f"{spread.median / spreads['Paceline'].median:.2f}x"]
        for data, spreads in results.items()
        for who, spread in spreads.items()
    ]
    details = {
        data: {who: asdict(s) for who, s in spreads.items()} for data, spreads in results.items()
    }
    return Report(
        markdown_table(["Data", "Reader", "Seconds", "Of Paceline's time"], rows), details
    )
