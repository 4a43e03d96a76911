"""Each feature through the command line, C++ and Python, on the same small and large inputs."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

import paceline
from bench.data import load_split
from bench.paceline import Paceline, output_of, toml_value
from bench.predict import session_of
from bench.recipe import Table
from bench.report import Report, markdown_table, progress

LEAST_SECONDS = 0.2
FEATURES = "training loop", "train", "evaluate", "predict", "predict one", "save", "load", "export"
RELU = {"type": "relu"}

Seconds = dict[str, float]


@dataclass(frozen=True)
class Workload:
    name: str
    x: NDArray[Any]
    y: NDArray[Any]
    layers: list[Table]
    epochs: int

    def write(self, folder: Path) -> None:
        (folder / "net.toml").write_text(
            f"model.layers = {toml_value(self.layers)}\n"
            f"train = {{ epochs = {self.epochs}, batch_size = 128 }}\noptimizer.type = 'adam'\n"
        )
        (folder / "data").mkdir()
        np.save(folder / "data" / "x.npy", self.x)
        np.save(folder / "data" / "y.npy", self.y)
        np.save(folder / "one.npy", self.x[:1])
        self.x.tofile(folder / "inputs")
        self.y.astype(np.int32).tofile(folder / "labels")


def _dense(*sizes: int) -> list[Table]:
    return [layer for units in sizes for layer in ({"type": "dense", "units": units}, RELU)][:-1]


def _conv(filters: int) -> list[Table]:
    return [
        {"type": "conv", "filters": filters, "kernel": 3},
        RELU,
        {"type": "max_pool", "size": 2},
    ]


def _table(rows: int, columns: int) -> tuple[NDArray[Any], NDArray[Any]]:
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, columns), np.float32)
    return x, (x @ random.standard_normal((columns, 5))).argmax(1)


def _workloads(program: Paceline) -> Iterator[Workload]:
    yield Workload("500 x 12 floats", *_table(500, 12), _dense(48, 5), 200)
    yield Workload("600,000 x 90 floats", *_table(600_000, 90), _dense(300, 150, 5), 1)
    digits = load_split(program.data_folder("mnist"), train=True)
    layers = [*_conv(24), *_conv(48), *_dense(96, 10)]
    yield Workload("MNIST, bytes", digits.images.reshape(-1, 28, 28), digits.labels, layers, 1)
    photos = load_split(program.data_folder("cifar10"), train=True)
    floats = np.ascontiguousarray(photos.images.transpose(0, 2, 3, 1), np.float32)
    yield Workload("CIFAR-10, floats", floats, photos.labels, layers, 1)


def _seconds(work: Callable[[], object]) -> float:
    work()
    calls, start = 0, time.perf_counter()
    while (passed := time.perf_counter() - start) < LEAST_SECONDS:
        work()
        calls += 1
    return passed / calls


def _command_line(program: Paceline, _: Workload, folder: Path) -> Seconds:
    """Each is a whole process, which reads its files and prints its result."""
    with TemporaryDirectory(dir=folder) as out:
        start = time.perf_counter()
        result = program.run("train", folder / "net.toml", "--data", folder / "data", "--out", out)
        call = time.perf_counter() - start
        threads = "--threads", program.threads
        commands: dict[str, tuple[object, ...]] = {
            "evaluate": ("eval", out, folder / "data", *threads),
            "predict": ("predict", out, folder / "data", *threads),
            "predict one": ("predict", out, folder / "one.npy", *threads),
            "export": ("export", out, folder / "net.onnx"),
        }
        return {"training loop": result["train_seconds"], "train": call} | {
            name: _seconds(partial(output_of, [program.program, *words]))
            for name, words in commands.items()
        }


def _cpp(program: Paceline, load: Workload, folder: Path) -> Seconds:
    timer = program.program.with_name("time_library")
    data = folder / "inputs", folder / "labels", load.x.dtype.kind, *load.x.shape
    seconds: Seconds = json.loads(output_of([timer, folder / "net.toml", program.threads, *data]))
    return seconds


def _python(program: Paceline, load: Workload, folder: Path) -> Seconds:
    x, y, one, file = load.x, load.y, load.x[:1], folder / "python.safetensors"
    start = time.perf_counter()
    model = paceline.train(folder / "net.toml", x, y, threads=program.threads, progress=False)
    call = time.perf_counter() - start
    calls: dict[str, Callable[[], object]] = {
        "evaluate": lambda: model.evaluate(x, y),
        "predict": lambda: model.predict(x),
        "predict one": lambda: model.predict(one),
        "save": lambda: model.save(file),
        "load": lambda: paceline.load(file, threads=program.threads),
        "export": lambda: model.export(folder / "python.onnx"),
    }
    loop = {"training loop": model.history[-1].train_seconds, "train": call}
    return loop | {name: _seconds(work) for name, work in calls.items()}


def _onnx_runtime(program: Paceline, load: Workload, folder: Path) -> Seconds:
    """From Python, on the exported model, with its input already as it takes it."""
    one = load.x[:1].astype(np.float32)
    if one.ndim > 2:
        one = np.ascontiguousarray(one.reshape(*one.shape[:3], -1).transpose(0, 3, 1, 2))
    seconds = []
    for threads in {1, program.threads}:
        session = session_of((folder / "python.onnx").read_bytes(), threads)
        seconds.append(_seconds(partial(session.run, None, {session.get_inputs()[0].name: one})))
    return {"predict one": min(seconds)}


WAYS = {
    "Command line": _command_line,
    "C++": _cpp,
    "Python": _python,
    "ONNX Runtime": _onnx_runtime,
}


def _measure(program: Paceline, load: Workload, rounds: int) -> dict[str, dict[str, list[float]]]:
    """Each round's seconds, by feature and way."""
    figures: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in FEATURES}
    with TemporaryDirectory() as name:
        load.write(Path(name))
        for _ in range(rounds):
            for way, measure in WAYS.items():
                for feature, seconds in measure(program, load, Path(name)).items():
                    figures[feature][way].append(seconds)
    progress(f"{load.name}: done")
    return figures


def _import_seconds() -> float:
    script = "import numpy; from time import time; t = time(); import paceline; print(time() - t)"
    return float(output_of([sys.executable, "-c", script]))


def _time_text(rounds: list[float]) -> str:
    if not rounds:
        return ""
    seconds = median(rounds)
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def run(program: Paceline, rounds: int) -> Report:
    details = {load.name: _measure(program, load, rounds) for load in _workloads(program)}
    rows = [
        [name if feature == FEATURES[0] else "", feature, *(_time_text(ways[way]) for way in WAYS)]
        for name, figures in details.items()
        for feature, ways in figures.items()
    ]
    importing = _time_text([_import_seconds() for _ in range(rounds)])
    table = markdown_table(["Data", "Feature", *WAYS], rows)
    return Report(f"{table}\n\n`import paceline` takes {importing} beyond NumPy.", details)
