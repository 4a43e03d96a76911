"""Times a training run as a whole process."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.paceline import Paceline, Words, output_of


@dataclass(frozen=True)
class ProcessRun:
    process_seconds: float
    train_seconds: float
    peak_megabytes: float
    accuracy: float


def time_process(command: Words, environment: dict[str, str] | None = None) -> ProcessRun:
    with TemporaryDirectory() as scratch:
        # Through GNU time, since Linux counts the memory of the parent in a child's peak.
        peak = Path(scratch) / "kibibytes"
        start = time.perf_counter()
        output = output_of(["time", "--format=%M", f"--output={peak}", *command], environment)
        seconds = time.perf_counter() - start
        megabytes = int(peak.read_text()) * 1024 / 1e6
    result = json.loads(output)
    return ProcessRun(seconds, result["train_seconds"], megabytes, result["test"]["accuracy"])


def time_training(paceline: Paceline, recipe: str, *flags: object) -> ProcessRun:
    with TemporaryDirectory() as scratch:
        return time_process(paceline.command("train", recipe, "--out", f"{scratch}/run", *flags))
