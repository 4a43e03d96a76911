"""Planning, deadlines and verdicts of the GPU benchmark."""

import json
import math
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from bench import gpu, gpu_table, peer, recipe, speed, steps, variants, weights
from bench.deadline import NO_DEADLINE, Deadline
from bench.errors import BenchError, OutOfTimeError
from bench.job import Job
from bench.paceline import Paceline, output_of
from bench.timing import Measurement, Trial

EFFORT = speed.Effort(rounds=2, seconds=1, warmup=1, screen=1)

# Answers as Paceline does on the CPU, and has no card.
PROGRAM_WITHOUT_A_CARD = """#!/bin/sh
case "$*" in
  fetch*) dirname "$0" ;;
  *"--device cuda"*) echo "no card" >&2; exit 2 ;;
  *) echo '%s' ;;
esac
"""
ANSWER = {"samples_per_second": 700, "loss": 1, "train_loss": 1}
ANSWER |= {"samples": 96, "train_seconds": 0.25, "test": {"accuracy": 0.75}}


class FakePeer:
    """torch-graph crashes while it compiles. The others train 100 samples a second."""

    def __init__(self, job, variant, chunk_steps, net):
        self.name = variant.name

    def prepare_trial(self):
        if self.name == "torch-graph":
            raise BenchError("crashed")

    def measure(self, seconds):
        return Measurement(100, 1)

    def trial(self, recipe):
        return Trial(96, 1, accuracy=0.5, seconds=1)

    def close(self):
        pass


def job_of(net, folder, device="cuda"):
    return Job.plan(recipe.load(recipe.locate(net)), folder, device)


def row_of(net, device="cuda", **rates):
    rounds = {name.replace("_", "-"): [Measurement(rate, 1)] for name, rate in rates.items()}
    return gpu_table.Row(speed.NetResult(net, rounds=rounds), device, "fp32", 192)


@pytest.fixture
def paceline(idx_folder, monkeypatch):
    """Beside fake peers, on a machine without JAX or bf16."""
    program = idx_folder / "paceline"
    program.write_text(PROGRAM_WITHOUT_A_CARD % json.dumps(ANSWER))
    program.chmod(0o755)
    monkeypatch.setattr(gpu, "Peer", FakePeer)
    monkeypatch.setattr(gpu, "_cpu_has_bf16", lambda: False)
    monkeypatch.setattr(gpu.capacity, "most_peers", lambda device: 4)
    monkeypatch.setattr(variants, "find_spec", {"torch": "found"}.get)
    monkeypatch.setenv("CC", "cc")
    monkeypatch.setenv("CXX", "c++")
    return Paceline(program, threads=1)


def test_failures_and_a_missing_peer_leave_the_other_results(paceline):
    report = gpu.run(paceline, [recipe.locate("mlp"), gpu.MNIST], EFFORT, 1e6, None)
    rows = [line.split(" | ") for line in report.markdown.splitlines() if line.startswith("| m")]
    assert [row[1] for row in rows] == ["GPU, fp32", "CPU, fp32", "GPU, bf16", "CPU, fp32"]
    assert rows[0][2:5] == ["failed", "100 (100 to 100) graph-whole", "not installed"]
    assert rows[0][6:8] == ["2x: not measured", "- / 50.00% / -"]
    assert rows[1][5:8] == ["7.00x*", "", "75.00% / 50.00% / -"]
    assert rows[3][2] == "250.0 (250.0 to 250.0) ms"
    assert len(report.details["rows"][1]["result"]["rounds"]["paceline"]) == EFFORT.rounds
    assert "mlp on the GPU, torch-graph: crashed" in report.failures
    assert not [failure for failure in report.failures if "CPU" in failure or "jax" in failure]


def test_a_spent_budget_still_gives_the_table(paceline):
    report = gpu.run(paceline, [recipe.locate("mlp")], EFFORT, 0, "bf16")
    assert "| mlp | GPU, bf16 | out of time | out of time | not installed | - |" in report.markdown
    assert "mlp on the CPU, paceline: out of time" in report.failures


def test_only_the_gpu_has_targets_and_the_best_peer_decides():
    report = gpu_table.summarise(
        [
            row_of("mlp", paceline=190, torch_graph=10, jax_scan=100),
            row_of("vgg", paceline=100, torch_graph=100),
            row_of("mlp", "cpu", paceline=1, torch_eager=100),
        ]
    )
    assert "| 1.90x | 2x: missed |" in report.markdown
    assert "| 1.00x | 1x: met |" in report.markdown
    assert report.failures == ["mlp on the GPU misses its target of 2x"]


@pytest.mark.parametrize(
    ("seconds", "accuracy", "verdict"),
    [(0.049, 0.99, "met"), (0.05, 0.995, "missed"), (0.01, 0.9899, "missed")],
)
def test_the_recipe_mnist_needs_both_time_and_accuracy(seconds, accuracy, verdict):
    result = speed.NetResult("mnist", rounds={"paceline": [Trial(1, 1, accuracy, seconds)]})
    row = gpu_table.Row(result, "cuda", "bf16", 625, True, {"paceline": accuracy})
    assert f"99% in 50 ms: {verdict}" in gpu_table.cells(row)


def test_a_card_gets_only_variants_that_run_many_steps_a_call(idx_folder):
    def names(job):
        return [variant.name for variant in variants.choose([], job, threads=2)]

    linear, tfdeep = job_of("linear", idx_folder), job_of("tfdeep", idx_folder)
    assert names(linear) == ["jax-scan", "jax-unroll", "torch-graph", "torch-graph-whole"]
    assert "torch-graph-whole-nchw" in names(tfdeep)
    assert not [name for name in names(replace(tfdeep, device="cpu")) if "graph" in name]


def test_a_missing_compiler_or_plugin_stops_only_what_needs_it(monkeypatch):
    monkeypatch.setattr(variants, "find_spec", {"torch": "found", "jax": "found"}.get)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    graph, whole = (variants.Variant("torch", mode) for mode in ("graph", "graph-whole"))
    scan = variants.Variant("jax", "scan")
    lacks = [variants.missing_tool(variant, "cuda") for variant in (graph, whole, scan)]
    assert lacks == [None, "no compiler", "no CUDA plugin"]
    assert variants.missing_tool(scan, "cpu") is None


def test_waves_fit_in_memory_but_never_split_a_net(idx_folder):
    race = gpu.plan(recipe.locate("mlp"), job_of("mlp", idx_folder), threads=2)
    races = [replace(race, entrants=variants.VARIANTS[:count]) for count in (7, 2, 3, 1)]
    assert [[len(r.entrants) for r in wave] for wave in gpu.waves(races, 5)] == [[7], [2, 3], [1]]


def test_a_trial_has_fixed_batches_and_fills_whole_chunks(idx_folder):
    race = gpu.plan(recipe.locate("batch1"), job_of("batch1", idx_folder), threads=2)
    assert (race.row.steps, race.trial.data.sampler) == (3072, "in_order")
    assert race.job.recipe.data.sampler == "shuffle"
    assert [steps.even_part(*pair) for pair in [(625, 32), (192, 512), (7, 5)]] == [25, 192, 1]


def test_the_environment_cannot_move_jax_to_another_device(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cuda,cpu")
    assert peer.peer_environment()["JAX_PLATFORMS"] == "cpu"
    assert peer.peer_environment("cuda")["JAX_PLATFORMS"] == "cuda"


def test_a_wait_ends_with_the_deadline_or_with_patience():
    assert NO_DEADLINE.part(0.5).timeout() is None
    assert Deadline(math.inf, patience=3).timeout() == 3
    assert Deadline.after(-1, patience=3).timeout() == 0
    assert Deadline.after(4e6).part(0.25).left() == pytest.approx(1e6, rel=0.01)


def test_contestants_are_stopped_at_the_deadline(idx_folder, monkeypatch):
    monkeypatch.setattr(peer, "CACHE", idx_folder / "cache")
    with pytest.raises(OutOfTimeError):
        output_of([sys.executable, "-c", "import signal; signal.pause()"], timeout=0)
    with closing(peer.Peer(job_of("mlp", idx_folder), variants.VARIANTS[0], 2, "mlp")) as worker:
        worker.deadline = Deadline.after(0)
        with pytest.raises(OutOfTimeError):
            worker.measure(math.inf)


def test_saved_weights_are_a_safetensors_file(idx_folder):
    start = job_of("lenet", idx_folder).initial_weights()
    weights.save(start, idx_folder / "start.safetensors")
    np.testing.assert_equal(load_file(idx_folder / "start.safetensors"), start)
