"""Calls the program as users do."""

import json
import os
import subprocess
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("PACELINE_PROGRAM", ROOT / "build" / "paceline")).resolve()


def settings(**keys):
    """settings(data_pad=1) is --set data.pad=1."""
    return [f"--set={key.replace('_', '.', 1)}={toml(value)}" for key, value in keys.items()]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def dense(units):
    return {"type": "dense", "units": units}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mpirun(workers, *command, env=None):
    """On this machine alone. A job that hangs fails the test."""
    local = ["--mca", "oob_tcp_if_include", "127.0.0.1/8", "--mca", "btl", "self,vader"]
    flags = ["--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", *local]
    words = ["mpirun", *flags, "-n", str(workers), *command]
    return subprocess.run(words, capture_output=True, text=True, env=env, timeout=250)


class Run:
    def __init__(self, result, notes):
        self.result = result
        self.notes = notes
        self.folder = Path(result["run_dir"])
        self.model = self.folder / "model.safetensors"

    def __fspath__(self):
        return str(self.folder)

    @property
    def tensors(self):
        return load_file(self.model)

    @property
    def preprocessing(self):
        with safe_open(self.model, "numpy") as file:
            return json.loads(file.metadata()["preprocessing"])

    @property
    def learned(self):
        """Equal for two runs only if they read the same numbers."""
        scaling = self.preprocessing
        weights = {name: values.tolist() for name, values in self.tensors.items()}
        return scaling["shape"], scaling["mean"], scaling["deviation"], weights


class Program:
    def __init__(self):
        self.notes = ""

    def call(self, *arguments, status=0, prefix=()):
        done = subprocess.run([*prefix, PROGRAM, *arguments], capture_output=True)
        self.notes = done.stderr.decode(errors="replace")
        assert done.returncode == status, self.notes
        return done.stdout.decode()

    def json(self, *arguments, **options):
        return json.loads(self.call(*arguments, "--json", **options))

    def refusal(self, *arguments):
        assert self.call(*arguments, status=2) == ""
        return self.notes

    def recipe(self, layers, loss="cross_entropy"):
        Path("net.toml").write_text(
            f'[model]\nloss = "{loss}"\nlayers = {toml(layers)}\n'
            "[train]\nepochs = 2\nbatch_size = 8\n[optimizer]\nlearning_rate = 0.1\n"
        )
        return "net.toml"

    def linear(self, outputs):
        return self.recipe([dense(outputs)], "mse" if outputs == 1 else "cross_entropy")

    def train(self, recipe, data, *flags, **options):
        return Run(self.json("train", recipe, "--data", data, *flags, **options), self.notes)

    def fit(self, data, outputs, *flags):
        return self.train(self.linear(outputs), data, *flags)

    def refusal_to_fit(self, data, outputs, *flags):
        return self.refusal("train", self.linear(outputs), "--data", data, *flags)

    def predict(self, model, *inputs):
        return self.json("predict", model, *inputs)["predictions"]

    def outputs(self, model, *inputs):
        rows = self.predict(model, *inputs)
        return [row["probabilities"] if "label" in row else [row["value"]] for row in rows]
