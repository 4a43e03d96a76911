"""Choosing variants, judging results and reporting failures."""

import math
import sys
import tomllib
from contextlib import closing

import numpy as np
import pytest

from bench import built_in, check, mnist, peer, process, recipe, speed, variants
from bench.__main__ import main
from bench.errors import BenchError
from bench.job import Job
from bench.paceline import set_flags
from bench.timing import Measurement


def job_of(net, folder):
    return Job.plan(recipe.load(recipe.locate(net)), folder)


def names(patterns, job, threads=2):
    return [variant.name for variant in variants.choose(patterns, job, threads)]


def net_result(net, **rates):
    rounds = {
        name.replace("_", "-"): [Measurement(rate, 0.5) for rate in values]
        for name, values in rates.items()
    }
    return speed.NetResult(net, rounds=rounds)


def test_variants_suit_the_net_unless_they_are_named(idx_folder):
    linear, cntk = job_of("linear", idx_folder), job_of("cntk", idx_folder)
    assert "jax-unroll-1t" in names([], linear)
    assert "jax-unroll-1t" not in names([], linear, threads=1)
    assert "torch-eager-nchw" in set(names([], cntk)) - set(names([], linear))
    assert not [name for name in names([], cntk) if name.endswith("-1t")]
    assert names(["jax-jit-e*", "jax-jit-eigen"], cntk) == ["jax-jit-eigen", "jax-jit-eigen-1t"]
    with pytest.raises(BenchError, match="tensorflow"):
        names(["jax-jit", "tensorflow"], cntk)


def test_finalists_are_each_peers_best_and_a_close_second():
    rates = {"torch-a": 90, "torch-b": 100, "torch-c": 95, "jax-a": 10, "jax-b": 5}
    screened = {name: Measurement(rate, 0) for name, rate in rates.items()}
    assert speed.finalists(screened) == ["torch-b", "torch-c", "jax-a"]


def test_the_ratio_is_over_the_best_median_of_either_peer():
    first = net_result("a", paceline=[70, 80, 99], torch_eager=[1, 5, 50], jax_jit=[9, 10, 11])
    second = net_result("b", paceline=[2000], torch_eager=[900], torch_whole=[1000])
    report = speed.summarise([first, second])
    assert "| a | 80 (70 to 99) | 5 (1 to 50) eager | 10 (9 to 11) jit | 8.00x |" in report.markdown
    assert "| 1,000 (1,000 to 1,000) whole | not run | 2.00x |" in report.markdown
    assert report.details["geometric_mean"] == pytest.approx(4)


def test_a_failure_is_reported_and_withholds_the_mean():
    def crash():
        raise BenchError("out of memory")

    broken = net_result("b", paceline=[10], jax_jit=[1])
    assert broken.attempt("jax-jit", crash) is None
    report = speed.summarise([net_result("a", paceline=[2], jax_jit=[1]), broken])
    assert report.failures == ["b, jax-jit: out of memory"]
    assert "| not run | failed | - |" in report.markdown
    assert report.details["geometric_mean"] is None


def test_a_worker_that_dies_gives_its_cause(idx_folder, monkeypatch):
    monkeypatch.setattr(peer, "CACHE", idx_folder / "cache")
    job = job_of("linear", idx_folder)
    (idx_folder / "train-labels-idx1-ubyte").unlink()
    with (
        closing(peer.Peer(job, variants.VARIANTS[0], 2, "linear")) as worker,
        pytest.raises(BenchError, match=r"holds neither IDX.*exit status 1"),
    ):
        worker.measure(0)


def test_a_process_is_charged_its_own_memory_only():
    script = "print(end='%s'); b'x' * %d"
    answer = '{"train_seconds": 0.25, "test": {"accuracy": 0.5}}'
    small, large = (
        process.time_process([sys.executable, "-c", script % (answer, size)]) for size in (0, 10**8)
    )
    assert large.peak_megabytes - small.peak_megabytes == pytest.approx(100, abs=5)
    assert (small.train_seconds, small.accuracy) == (0.25, 0.5)


def test_the_race_has_both_ratios():
    ours, theirs = process.ProcessRun(0.5, 0.4, 90, 0.99), process.ProcessRun(3, 2, 400, 0.99)
    assert "| Ratio | 6.00x | 5.00x |" in mnist.summarise([ours], [theirs]).markdown


def test_disagreement_is_a_share_of_the_move():
    def weights(weight, bias):
        return {"0.weight": np.full(4, weight), "0.bias": np.full(2, bias)}

    start, ours = weights(100.0, 0.0), weights(102.0, 1e-9)
    assert check.disagreement(start, ours, weights(102.1, 1e-9)) == pytest.approx(0.05)
    assert check.disagreement(start, ours, weights(102.0, -1e-9)) < check.TOLERANCE
    assert math.isnan(check.disagreement(start, ours, weights(102.0, math.nan)))
    with pytest.raises(BenchError, match="moved no weight"):
        check.disagreement(start, start, start)
    with pytest.raises(BenchError, match="names or shapes"):
        check.disagreement(start, ours, {"0.weight": ours["0.weight"]})


def test_layers_reach_paceline_as_toml_with_dropout_off():
    conv = {"type": "conv", "kernel": [2, 3], "bias": False}
    layers = [{"type": "residual", "layers": [conv, {"type": "dropout"}]}]
    _, setting = set_flags({"layers": check.without_dropout(layers)})
    assert tomllib.loads(setting)["layers"][0]["layers"] == [conv, {"type": "dropout", "rate": 0}]


def test_a_missing_program_is_one_message(tmp_path, capsys):
    arguments = ["speed", "--paceline", str(tmp_path / "none"), "--json", str(tmp_path / "r.json")]
    assert main(arguments) == 2
    assert capsys.readouterr().err.startswith(f"error: cannot run {tmp_path}/none: ")


def test_the_help_lists_the_modes(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    assert "99%" in capsys.readouterr().out


def test_every_built_in_recipe_has_a_goal():
    assert set(built_in.GOALS) == {path.stem for path in recipe.BUILT_IN.glob("*.toml")}


def test_a_recipe_is_judged_by_its_median_and_a_miss_is_reported():
    def runs(*accuracies):
        return [process.ProcessRun(2, 1, 50, accuracy) for accuracy in accuracies]

    report = built_in.summarise({"cntk": runs(0.9, 0.9925, 1), "mnist": runs(0.98, 0.9899, 1)})
    assert "| `cntk` | 2.0 | 99.25 | 90.00, 99.25, 100.00 | 99.25 |" in report.markdown
    assert "98.99 (missed)" in report.markdown
    assert report.failures == ["mnist reached 98.99%, less than 99.0%"]
