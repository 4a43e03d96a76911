"""Regression, class weights and fine-tuning."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import dense, settings
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 3)).astype(np.float32)
PRICES = (250_000 + 40_000 * (X @ [1, -2, 0.5] + RANDOM.normal(size=40) / 10)).astype(np.float32)
KINDS = np.array([0] * 28 + [1] * 8 + [2] * 4)
ONE_STEP = ["--epochs=1", "--batch-size=40", *settings(data_normalize="none")]
WORKERS = [[], ["--workers=3", "--simulate"]]


def houses():
    rows = np.column_stack([X, PRICES])
    np.savetxt("houses.csv", rows, "%.9g", ",", header="a,b,c,price", comments="")
    return "houses.csv"


def test_regression_is_reported_in_the_users_units(paceline):
    run = paceline.fit(
        houses(), 1, "--epochs=10", *settings(data_validation=0.2, data_test="houses.csv")
    )
    errors = np.array(paceline.outputs(run, "houses.csv"))[:, 0] - PRICES
    expected = {
        "samples": 40,
        "loss": np.mean(errors**2),
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": np.abs(errors).mean(),
        "r2": 1 - np.mean(errors**2) / PRICES.var(),
    }
    assert run.result["test"] == pytest.approx(expected, rel=1e-4)
    assert expected["r2"] > 0.99
    assert paceline.json("eval", run, "houses.csv") == run.result["test"] | {"classes": []}
    assert paceline.call("predict", run, "houses.csv").startswith("input,value\nhouses.csv:0,")
    lines = map(json.loads, (run.folder / "metrics.jsonl").read_text().splitlines())
    assert (
        min(line.get("validation_rmse", np.inf) for line in lines)
        == run.result["validation"]["rmse"]
    )
    Path("one.csv").write_text("a,b,c,price\n1,2,3,4\n")
    assert paceline.json("eval", run, "one.csv")["r2"] is None


@pytest.mark.parametrize("workers", WORKERS)
def test_a_step_of_regression_follows_the_scaled_error(paceline, workers):
    np.savez("set.npz", x=X, y=PRICES)
    start = paceline.fit("set.npz", 1, "--epochs=0").tensors
    run = paceline.fit("set.npz", 1, *ONE_STEP, *workers)
    errors = X @ start["0.weight"][0] + start["0.bias"] - (PRICES - PRICES.mean()) / PRICES.std()
    assert run.tensors["0.weight"] == pytest.approx(
        start["0.weight"] - 0.1 * 2 * errors @ X / 40, abs=1e-5
    )
    assert run.result["train_loss"] == pytest.approx(np.mean(errors**2) * PRICES.var(), rel=1e-5)


def test_regression_refuses_what_needs_classes(paceline):
    for key in settings(
        data_sampler="balanced", train_monitor="accuracy", model_label_smoothing=0.1
    ):
        assert "needs classes" in paceline.refusal_to_fit(houses(), 1, key)
    np.savez("same.npz", x=X, y=np.ones(40))
    assert "has the target 1" in paceline.refusal_to_fit("same.npz", 1)
    np.savez("text.npz", x=X, y=np.array(["low", "high"] * 20))
    assert 'label "high", but' in paceline.refusal_to_fit("text.npz", 1)


@pytest.mark.parametrize("workers", WORKERS)
@pytest.mark.parametrize(
    ("given", "weights"),
    [("balanced", 40 / (3 * np.array([28, 8, 4]))), ([1, 2, 5], [1, 2, 5]), ({"2": 5}, [1, 1, 5])],
)
def test_class_weights_mean_what_they_do_in_pytorch(paceline, given, weights, workers):
    np.savez("set.npz", x=X, y=KINDS)
    start = paceline.fit("set.npz", 3, "--epochs=0").tensors
    keys = settings(model_class_weights=given, model_label_smoothing=0.2)
    run = paceline.fit("set.npz", 3, *ONE_STEP, *keys, *workers)

    odds = np.exp(X @ start["0.weight"].T + start["0.bias"])
    chances = odds / odds.sum(1, keepdims=True)
    targets = (0.8 * np.eye(3)[KINDS] + 0.2 / 3) * weights / np.take(weights, KINDS).sum()
    gradient = (chances * targets.sum(1, keepdims=True) - targets).T @ X
    assert run.tensors["0.weight"] == pytest.approx(start["0.weight"] - 0.1 * gradient, abs=1e-6)
    assert run.result["train_loss"] == pytest.approx(-(targets * np.log(chances)).sum())


def test_class_weights_must_fit_the_classes(paceline):
    np.savez("set.npz", x=X, y=KINDS)
    for given, message in (
        ([1, 2], "has 2 numbers"),
        ({"cat": 2}, 'names "cat"'),
        ([1, 0, 1], "must be"),
    ):
        assert message in paceline.refusal_to_fit(
            "set.npz", 3, *settings(model_class_weights=given)
        )


def body(outputs):
    conv = {"type": "conv", "filters": 4, "kernel": 3, "bias": False}
    return [
        conv,
        {"type": "batch_norm"},
        {"type": "relu"},
        dense(5),
        {"type": "tanh"},
        dense(outputs),
    ]


@pytest.fixture
def base(paceline):
    images = np.random.default_rng(1).integers(0, 256, (40, 6, 6), np.uint8)
    for name, labels in ("three", KINDS), ("two", KINDS % 2), ("other", KINDS + 5):
        np.savez(name, x=images, y=labels)
    return paceline.train(paceline.recipe(body(3)), "three.npz")


def changed(before, after):
    return sorted(
        name
        for name, values in after.tensors.items()
        if not np.array_equal(values, before.tensors[name])
    )


@pytest.mark.parametrize("workers", [*WORKERS, ["--stages=2", "--simulate"]])
def test_fine_tuning_trains_a_new_last_layer_alone(paceline, base, workers):
    flags = ["--init", base, "--freeze", *settings(optimizer_weight_decay=0.1), *workers]
    run = paceline.train(paceline.recipe(body(2)), "two.npz", *flags)
    assert changed(base, run) == ["6.bias", "6.weight"]
    assert run.tensors["6.weight"].shape == (2, 5)
    longer = paceline.train("net.toml", "two.npz", *flags, "--epochs=3")
    resumed = paceline.train("net.toml", "two.npz", *flags, "--epochs=3", "--resume", "--out", run)
    assert resumed.learned == longer.learned


def test_without_freezing_all_layers_go_on(paceline, base):
    assert (
        len(changed(base, paceline.train(paceline.recipe(body(2)), "two.npz", "--init", base))) == 9
    )


def test_a_last_layer_that_fits_is_new_only_on_request(paceline, base):
    flags = ["--init", base, "--epochs=0"]
    kept = paceline.train("net.toml", "other.npz", *flags)
    assert changed(base, kept) == []
    assert "--new-last-layer starts afresh" in kept.notes
    assert changed(base, paceline.train("net.toml", "other.npz", *flags, "--new-last-layer")) == [
        "6.bias",
        "6.weight",
    ]


def test_pytorchs_weights_can_be_fine_tuned(paceline, base):
    save_file(base.tensors, "torch.safetensors")
    recipe, flags = paceline.recipe(body(2)), ["--init=torch.safetensors", "--freeze"]
    assert "6.weight has shape [3, 5]" in paceline.refusal(
        "train", recipe, "--data=two.npz", *flags
    )
    run = paceline.train(recipe, "two.npz", *flags, "--new-last-layer")
    assert changed(base, run) == ["6.bias", "6.weight"]
    assert "train.freeze needs --init" in paceline.refusal(
        "train", recipe, "--data=two.npz", "--freeze"
    )


def test_a_run_of_format_1_is_used_and_resumed(paceline):
    shutil.copytree(Path(__file__).parent / "format-1", "old")
    expected = json.loads(Path("old/predictions.json").read_text())["predictions"]
    found = paceline.outputs("old/run", "old/train-images-idx3-ubyte")
    assert np.array(found) == pytest.approx(
        np.array([row["probabilities"] for row in expected]), abs=1e-6
    )
    resumed = paceline.train("old/net.toml", "old", "--epochs=3", "--resume", "--out=old/run")
    assert "resuming after step 4" in resumed.notes
    for name, values in paceline.train("old/net.toml", "old", "--epochs=3").tensors.items():
        assert resumed.tensors[name] == pytest.approx(values, abs=1e-5)
