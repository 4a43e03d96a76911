"""Recipes, shapes, starting weights and update rules."""

import math

import numpy as np
import pytest

from bench import network, recipe, rules
from bench.errors import BenchError
from bench.weights import initial_weights

MINIMAL = {"data": {"source": "mnist"}, "model": {"layers": []}}


def layers_of(net, shape):
    return network.resolve(recipe.load(recipe.locate(net)).model.layers, shape)


def test_every_recipe_that_the_peers_run_ends_in_ten_scores():
    paths = [*recipe.ROOT.glob("bench/*/*.toml"), recipe.BUILT_IN / "mnist.toml"]
    assert len(paths) > 8
    for path in paths:
        data = recipe.load(path).data
        channels, side = (3, 32) if data.source == "cifar10" else (1, 28)
        shape = (channels, side + 2 * data.pad, side + 2 * data.pad)
        assert layers_of(str(path), shape)[-1].output == (10,), path


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"precision": "fp8"}, "fp8"),
        ({"augment": {}}, "augment"),
        ({"optimizer": {"type": "lion"}}, "lion"),
        ({"optimizer": {"dampening": 0.5}}, "dampening"),
        ({"schedule": {"type": "sawtooth"}}, "sawtooth"),
        ({"data": {}}, "source"),
    ],
)
def test_a_recipe_that_the_peers_would_not_follow_is_refused(change, word):
    with pytest.raises(BenchError, match=word):
        recipe.parse(MINIMAL | change)


@pytest.mark.parametrize(
    ("layer", "word"),
    [
        ({"type": "lstm"}, "lstm"),
        ({"type": "conv", "filters": 4, "kernel": 3, "groups": 2}, "groups"),
        ({"type": "conv", "filters": 4}, "kernel"),
        ({"type": "max_pool", "size": 9}, "leaves nothing"),
    ],
)
def test_a_layer_that_the_peers_would_not_follow_is_refused(layer, word):
    with pytest.raises(BenchError, match=word):
        network.resolve([layer], (1, 8, 8))


def test_lenet_has_its_known_tensors_and_work():
    layers = layers_of("lenet", (1, 28, 28))
    weights = initial_weights(layers, "pytorch", 0)
    assert sum(values.size for values in weights.values()) == 431_080
    assert weights["5.weight"].shape == (500, 800)  # The inserted flatten is layer 4.
    assert network.multiply_adds(layers) == 288_000 + 1_600_000 + 400_000 + 5_000


def test_branches_are_named_as_in_a_model_file():
    weights = initial_weights(layers_of("resnet8", (3, 32, 32)), "pytorch", 0)
    assert weights["5.shortcut.0.weight"].shape == (32, 16, 1, 1)
    assert "5.shortcut.0.bias" not in weights
    assert weights["7.layers.4.running_var"].tolist() == [1] * 64


@pytest.mark.parametrize(
    ("length", "size", "padding", "ceil_mode", "expected"),
    [(8, 3, 0, False, 3), (8, 3, 0, True, 4), (5, 2, 1, True, 3), (6, 3, 1, True, 4)],
)
def test_pools_round_as_in_pytorch(length, size, padding, ceil_mode, expected):
    pool = {"size": size, "stride": 2, "padding": padding, "ceil_mode": ceil_mode}
    layers = network.resolve([{"type": "max_pool"} | pool], (1, length, length))
    assert layers[0].output == (1, expected, expected)


@pytest.mark.parametrize(
    ("activation", "pool", "names"),
    [("relu", "max_pool", "10"), ("gelu", "max_pool", "01"), ("relu", "avg_pool", "01")],
)
def test_a_pool_goes_first_only_where_that_is_the_same_function(activation, pool, names):
    layers = network.resolve([{"type": activation}, {"type": pool, "size": 2}], (1, 4, 4))
    assert layers[0].name + layers[1].name == names


@pytest.mark.parametrize(
    ("init", "variance"), [("pytorch", 1 / 3), ("lecun_normal", 1), ("he_normal", 2)]
)
def test_initialisers_scale_by_fan_in(init, variance):
    weights = initial_weights(network.resolve([{"type": "dense", "units": 200}], (400,)), init, 0)
    assert weights["0.weight"].var() * 400 == pytest.approx(variance, rel=0.03)
    assert weights["0.bias"].any() == (init == "pytorch")


# A weight of 1 after the gradients 2 and -1, at a rate of 0.1, from torch.optim's formulas.
ADAM_SECOND_MOVE = 0.1 * (0.08 / 0.19) / math.sqrt(0.004996 / 0.001999)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 0.9),
        ({"weight_decay": 0.5}, 0.75 - 0.1 * (-1 + 0.375)),
        ({"momentum": 0.9}, 1 - 0.2 - 0.08),
        ({"momentum": 0.9, "nesterov": True}, 1 - 0.38 + 0.028),
        ({"type": "adam"}, 0.9 - ADAM_SECOND_MOVE),
        ({"type": "adamw"}, 0.899 * 0.999 - ADAM_SECOND_MOVE),
        ({"type": "adagrad"}, 0.9 + 0.1 / math.sqrt(5)),
        (
            {"type": "adadelta", "eps": 0.1},
            1 - 0.2 * math.sqrt(0.1 / 0.5) + 0.1 * math.sqrt(0.18 / 0.56),
        ),
    ],
)
def test_update_rules(settings, expected):
    optimizer = recipe.parse(MINIMAL | {"optimizer": settings}).optimizer
    weight, state = np.ones(1), [np.zeros(1)] * rules.state_slots(optimizer)
    for count, gradient in (1, 2.0), (2, -1.0):
        weight, state = rules.updated(optimizer, weight, gradient, state, 0.1, count)
    assert weight[0] == pytest.approx(expected)
