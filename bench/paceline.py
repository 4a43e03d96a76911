"""Runs the Paceline program, and other whole processes that print one JSON object."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError
from bench.job import Job
from bench.recipe import Recipe, Table

Words = Sequence[object]


def output_of(command: Words, environment: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, env=environment)
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BenchError(f"{' '.join(words)}: exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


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

    def command(self, *arguments: object) -> Words:
        simd = ["--simd", self.simd] if self.simd else []
        return [self.program, *arguments, "--threads", self.threads, *simd, "--json"]

    def run(self, *arguments: object) -> Table:
        result: Table = json.loads(output_of(self.command(*arguments)))
        return result

    def version(self) -> str:
        return output_of([self.program, "--version"]).strip()

    def data_folder(self, source: str) -> Path:
        """Paceline finds a named data set, so that the peers read the very same files."""
        if source in ("mnist", "fashion-mnist", "cifar10"):
            return Path(output_of([self.program, "fetch", source]).removesuffix("\n"))
        return Path(source)

    def plan(self, recipe: Recipe) -> Job:
        return Job.plan(recipe, self.data_folder(recipe.data.source))
