"""Prediction beside ONNX Runtime: many samples a second, and the time for a single one."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from bench import onnx_net, recipe
from bench.data import Preprocessing, load_split
from bench.network import Layer
from bench.paceline import Paceline, set_flags
from bench.report import Report, markdown_table, progress
from bench.timing import Spread
from bench.weights import Floats

BATCH_SIZES = (8, 16, 32, 64, 128, 256, 1024)
SCREEN_SECONDS = 0.3
TRAINING_STEPS = 200


@dataclass(frozen=True)
class Runner:
    session: onnxruntime.InferenceSession
    images: Floats
    batch_size: int
    # Threads that each call the session, which lets go of Python's lock.
    callers: int = 1

    def seconds_per_sample(self, seconds: float) -> float:
        with ThreadPoolExecutor(self.callers) as pool:
            return 1 / sum(pool.map(self._samples_per_second, [seconds] * self.callers))

    def _samples_per_second(self, seconds: float) -> float:
        starts = range(0, len(self.images) - self.batch_size + 1, self.batch_size)
        feeds = cycle([{"images": self.images[at : at + self.batch_size]} for at in starts])
        samples, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds or samples == 0:
            self.session.run(["probabilities"], next(feeds))
            samples += self.batch_size
        return samples / elapsed


def session_of(model: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _call_seconds() -> float:
    """What a call from Python takes for a model that does next to nothing."""
    model = onnx_net.build([Layer("dropout", "0", (2,), (2,))], {}).SerializeToString()
    return Runner(session_of(model, 1), np.zeros((1, 2), np.float32), 1).seconds_per_sample(
        SCREEN_SECONDS
    )


def _fastest(runners: list[Runner]) -> Runner:
    return min(runners, key=lambda runner: runner.seconds_per_sample(SCREEN_SECONDS))


def _measure_net(
    paceline: Paceline, path: Path, rounds: int, seconds: float
) -> tuple[list[str], bool]:
    """The table's row, and whether both got as many of the test images right."""
    job = paceline.plan(recipe.load(path))
    with TemporaryDirectory() as scratch:
        flags = set_flags({"train.steps": TRAINING_STEPS})
        trained = paceline.run("train", path, "--out", f"{scratch}/run", *flags)
        model = onnx_net.build(job.layers, load_file(f"{scratch}/run/model.safetensors"))
    train, test = (load_split(job.data_folder, train=which) for which in (True, False))
    data = job.recipe.data
    preprocessing = Preprocessing.fit(train.images, data.normalize, data.pad)
    images = np.ascontiguousarray(preprocessing.apply(test.images))
    sessions = [session_of(model.SerializeToString(), n) for n in sorted({1, paceline.threads})]
    answers = sessions[-1].run(["probabilities"], {"images": images})[0].argmax(1)
    agreed = abs(np.mean(answers == test.labels) - trained["test"]["accuracy"]) < 1e-3

    ways = (sessions[-1], 1), (sessions[0], paceline.threads)
    many = _fastest([Runner(s, images, size, n) for size in BATCH_SIZES for s, n in ways])
    one = _fastest([Runner(session, images, 1) for session in sessions])
    figures = []
    for _ in range(rounds):
        ours = paceline.run(
            "bench", path, "--predict", "--warmup", seconds / 4, "--seconds", seconds
        )
        rates = ours["samples_per_second"], 1 / many.seconds_per_sample(seconds)
        figures.append(
            (
                *rates,
                1e6 * ours["latency_seconds"],
                1e6 * (one.seconds_per_sample(seconds) - _call_seconds()),
            )
        )
        progress(f"{path.stem}: " + ", ".join(f"{figure:,.1f}" for figure in figures[-1]))
    rate, peer_rate, latency, peer_latency = (
        Spread.of(list(x)) for x in zip(*figures, strict=True)
    )
    rates_text = (
        rate.text(",.0f"),
        f"{peer_rate.text(',.0f')} {many.callers} x batch {many.batch_size}",
    )
    ratio = f"{rate.median / peer_rate.median:.2f}x"
    return [path.stem, *rates_text, ratio, latency.text(".1f"), peer_latency.text(".1f")], agreed


def run(paceline: Paceline, paths: list[Path], rounds: int, seconds: float) -> Report:
    results = [_measure_net(paceline, path, rounds, seconds) for path in paths]
    header = ["Net", "Paceline", "ONNX Runtime", "Ratio", "One sample, µs", "ONNX Runtime, µs"]
    rows = [row for row, _ in results]
    return Report(
        f"Predictions a second, beside ONNX Runtime {onnxruntime.__version__}: median (range).\n\n"
        + markdown_table(header, rows),
        {"rows": rows},
        [f"{row[0]}: the two differ in their accuracy" for row, agreed in results if not agreed],
    )
