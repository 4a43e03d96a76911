"""Runs the Paceline program, and other whole processes that print one JSON object."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import weights
from bench.deadline import NO_DEADLINE, Deadline
from bench.errors import BenchError, OutOfTimeError
from bench.job import Job
from bench.recipe import Recipe, Table

Words = Sequence[object]


def output_of(
    command: Words, environment: dict[str, str] | None = None, timeout: float | None = None
) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, env=environment, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise OutOfTimeError from None
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BenchError(f"{' '.join(words)}: exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def module_command(name: str) -> list[str]:
    """Runs a module of this package, which no file of the current folder may shadow."""
    return [sys.executable, "-P", "-m", f"bench.{name}"]


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value)


def set_flags(settings: Table) -> list[str]:
    return [
        word for key, value in settings.items() for word in ("--set", f"{key}={toml_value(value)}")
    ]


@dataclass(frozen=True)
class Paceline:
    program: Path
    threads: int
    simd: str | None = None
    device: str = "cpu"
    deadline: Deadline = NO_DEADLINE

    def command(self, *arguments: object) -> Words:
        simd = ["--simd", self.simd] if self.simd else []
        device = ["--device", self.device] if self.device != "cpu" else []
        return [self.program, *arguments, "--threads", self.threads, *simd, *device, "--json"]

    def run(self, *arguments: object) -> Table:
        output = output_of(self.command(*arguments), timeout=self.deadline.timeout())
        result: Table = json.loads(output)
        return result

    @contextmanager
    def training(self, path: Path, job: Job, from_peers_weights: bool) -> Iterator[Table]:
        """The result of `train` with the job's changes to the recipe. Its folder is temporary."""
        recipe = job.recipe
        changes = {
            "precision": recipe.precision,
            "data.sampler": recipe.data.sampler,
            "model.layers": recipe.model.layers,
        } | ({"train.steps": recipe.train.steps} if recipe.train.steps else {})
        with TemporaryDirectory() as scratch:
            flags = ["--out", f"{scratch}/run", *set_flags(changes)]
            if from_peers_weights:
                start = Path(scratch) / "start.safetensors"
                weights.save(job.initial_weights(), start)
                flags += ["--init", str(start)]
            yield self.run("train", path, *flags)

    def version(self) -> str:
        return output_of([self.program, "--version"]).strip()

    def data_folder(self, source: str) -> Path:
        """Paceline finds a named data set, so that the peers read the very same files."""
        if source in ("mnist", "fashion-mnist", "cifar10"):
            return Path(output_of([self.program, "fetch", source]).removesuffix("\n"))
        return Path(source)

    def plan(self, recipe: Recipe, precision: str | None = None) -> Job:
        recipe = replace(recipe, precision=precision or recipe.precision)
        return Job.plan(recipe, self.data_folder(recipe.data.source), self.device)
