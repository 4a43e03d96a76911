from pathlib import Path

import numpy as np
import pytest
from import_jobs import (
    PIXEL_SCALE,
    caffe,
    caffe_reading,
    comments,
    conv,
    filled,
    has,
    imported,
    layer,
    pool,
    train,
)


def caffe_weights(pixels, labels, scale, rule, rate_at, parts=1, clip=None):
    """Trains the one layer of `caffe()` by Caffe's own formulas."""
    inputs = np.c_[pixels.reshape(len(pixels), -1) * scale, np.ones(len(pixels))]
    weights = np.c_[np.full((3, 36), 0.001), np.zeros(3)]
    rate_mult, decay_mult = np.r_[np.ones(36), 2], np.r_[np.ones(36), 0]
    history, second = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(4):
        rows = slice(8 * parts * step, 8 * parts * (step + 1))
        odds = np.exp(inputs[rows] @ weights.T)
        errors = odds / odds.sum(1, keepdims=True) - np.eye(3)[labels[rows]]
        gradient = errors.T @ inputs[rows] / 8
        if clip:
            gradient *= min(1, clip / np.linalg.norm(gradient))
        gradient = gradient / parts + 0.5 * decay_mult * weights
        rate = rate_at(step) * rate_mult
        if rule == "AdaGrad":
            history += gradient**2
            weights -= rate * gradient / (np.sqrt(history) + 1e-8)
        elif rule == "Adam":
            history = 0.9 * history + 0.1 * gradient
            second = 0.999 * second + 0.001 * gradient**2
            correction = np.sqrt(1 - 0.999 ** (step + 1)) / (1 - 0.9 ** (step + 1))
            weights -= rate * correction * history / (np.sqrt(second) + 1e-8)
        elif rule == "AdaDelta":
            history = 0.9 * history + 0.1 * gradient**2
            move = gradient * np.sqrt((second + 1e-8) / (history + 1e-8))
            second = 0.9 * second + 0.1 * move**2
            weights -= rate * move
        else:
            before, history = history, 0.9 * history + rate * gradient
            weights -= history if rule == "SGD" else 1.9 * history - 0.9 * before
    return weights


def assert_trains_like(paceline, weights, factor=1):
    imported(paceline, "solver.prototxt")
    tensors = train(paceline).tensors
    ours = np.c_[tensors["1.weight"] / factor, tensors["1.bias"]]
    np.testing.assert_allclose(ours, weights, atol=2e-3 * np.abs(weights - 0.001).max())


@pytest.mark.parametrize("scale", [1 / 255, 0.1])
@pytest.mark.parametrize("rule", ["SGD", "Nesterov", "AdaGrad", "AdaDelta", "Adam"])
def test_a_solver_makes_caffes_updates_at_any_input_scale(paceline, images, rule, scale):
    caffe(
        transform=f"scale: {scale}",
        type=f'"{rule}"',
        base_lr=0.001,
        momentum=None if rule == "AdaGrad" else 0.9,
        weight_decay=0.5,
        lr_policy='"exp"',
        gamma=0.5,
    )
    weights = caffe_weights(*images, scale, rule, lambda step: 0.001 * 0.5**step)
    assert_trains_like(paceline, weights, 255 * scale)


@pytest.mark.parametrize(
    ("policy", "keys", "factors"),
    [
        ("fixed", {"gamma": 0.5}, [1, 1, 1, 1]),
        ("step", {"gamma": 0.5, "stepsize": 2}, [1, 1, 0.5, 0.5]),
        ("multistep", {"gamma": 0.5, "stepvalue": "[1, 3]"}, [1, 0.5, 0.5, 0.25]),
        ("exp", {"gamma": 0.1}, [1, 0.1, 0.01, 0.001]),
        ("inv", {"gamma": 1, "power": 2}, [1, 1 / 4, 1 / 9, 1 / 16]),
        ("poly", {"power": 1}, [1, 0.75, 0.5, 0.25]),
    ],
)
def test_a_policy_gives_caffes_rates(paceline, images, policy, keys, factors):
    caffe(momentum=0.9, weight_decay=0.5, lr_policy=f'"{policy}"', **keys)
    assert_trains_like(paceline, caffe_weights(*images, 1 / 255, "SGD", lambda s: 0.1 * factors[s]))


def test_iter_size_multiplies_the_batch_and_divides_the_clip(paceline, images):
    caffe(momentum=0.9, weight_decay=0.5, iter_size=3, clip_gradients=0.5)
    assert_trains_like(paceline, caffe_weights(*images, 1 / 255, "SGD", lambda _: 0.1, 3, 0.5))
    assert "batch_size 8 times iter_size 3" in comments()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (pool("kernel_size: 3"), {"type": "max_pool", "size": 3, "stride": 1}),
        (pool("pool: AVE kernel_size: 3 stride: 2"), {"type": "avg_pool", "ceil_mode": True}),
        (pool("kernel_size: 2 stride: 2 round_mode: FLOOR"), {"ceil_mode": False}),
        (pool("pool: AVE global_pooling: true"), {"type": "global_avg_pool"}),
        (conv("x", "data", "kernel_h: 1 kernel_w: 3 pad_w: 1"), {"padding": [0, 1]}),
        (conv("x", "data", "kernel_size: [1, 3] bias_term: false"), {"kernel": [1, 3]}),
        (layer("Dropout", "x", "data", "dropout_param { dropout_ratio: 0.2 }"), {"rate": 0.2}),
        (layer("TanH", "x", "data"), {"type": "tanh"}),
        (layer("BatchNorm", "x", "data"), {"type": "batch_norm", "rate_multiplier": 0}),
        (filled(""), {"init": "zeros"}),
        (filled('type: "xavier" std: 0.1'), {"init": "lecun_uniform"}),
        (filled('type: "xavier" variance_norm: AVERAGE'), {"init": "glorot_uniform"}),
        (filled('type: "msra"'), {"init": "he_normal"}),
        (filled('type: "msra" variance_norm: FAN_OUT'), {"init": {"type": "normal", "scale": 0.2}}),
        (filled('type: "uniform" min: -2 max: 2'), {"init": {"type": "uniform", "scale": 2}}),
    ],
)
def test_layers_have_caffes_defaults(paceline, body, expected):
    first = imported(paceline, caffe(body))["model"]["layers"][0]
    assert has(first, **expected), first


def test_a_sum_with_batch_norm_becomes_a_residual_that_learns(paceline, images):
    keys = 'kernel_size: 3 pad: 1 weight_filler { type: "msra" }'
    body = (
        conv("stem", "data", keys)
        + conv("a", "stem", keys)
        + layer("BatchNorm", "a", "a", "param { lr_mult: 0 } include { phase: TRAIN }")
        + layer("BatchNorm", "a", "a", "include { phase: TEST }")
        + layer("Scale", "a", "a", "scale_param { bias_term: true } param { lr_mult: 3 }")
        + layer("ReLU", "a", "a")
        + layer("Eltwise", "x", "stem a")
    )
    residual = imported(paceline, caffe(body, max_iter=100, base_lr=0.02))["model"]["layers"][1]
    assert [inner["type"] for inner in residual["layers"]] == ["conv", "batch_norm", "relu"]
    assert has(residual["layers"][1], rate_multiplier=[3, 1], momentum=0.1)
    assert residual["shortcut"] == []
    assert train(paceline).result["test"]["accuracy"] == 1


def test_the_old_syntax_gives_the_same_recipe(paceline):
    expected = imported(paceline, caffe(type='"Nesterov"', momentum=0.9))
    caffe(solver_type="NESTEROV", momentum=0.9)
    Path("net.prototxt").write_text(
        f"""layers {{ type: DATA top: "d" top: "l" data_param {{ batch_size: 8 {PIXEL_SCALE} }} }}
        layers {{ type: INNER_PRODUCT bottom: "d" top: "o" blobs_lr: [1, 2] weight_decay: [1, 0]
                  inner_product_param {{ num_output: 3 weight_filler {{ value: 0.001 }} }} }}
        layers {{ type: SOFTMAX_LOSS bottom: "o" bottom: "l" }}"""
    )
    assert imported(paceline, "solver.prototxt") == expected


def test_rules_choose_the_layers_of_a_net_inside_its_solver(paceline):
    caffe(
        layer("ReLU", "x", "data")
        + layer("TanH", "x", "x", 'include { stage: "deep" min_level: 1 }')
        + layer("LRN", "x", "x", 'exclude { stage: "deep" }')
        + layer("LRN", "x", "x", 'include { not_stage: "deep" } include { max_level: 0 }')
        + layer("Accuracy", "score", "x label")
    )
    net = "{" + Path("net.prototxt").read_text() + "}"
    solver = caffe(net=None, net_param=net, train_state='{ stage: "deep" level: 1 }')
    layers = imported(paceline, solver)["model"]["layers"]
    assert [each["type"] for each in layers] == ["relu", "tanh", "dense"]
    assert "score (Accuracy)" in comments()


def test_what_is_converted_or_left_to_flags_is_said(paceline):
    transform = "mean_value: [104, 117, 123] mirror: true"
    recipe = imported(paceline, caffe("", transform, solver_mode="GPU", display=7, power=2))
    assert recipe["data"]["normalize"] == "mean"
    assert recipe["augment"]["flip"]
    for words in ["solver_mode=GPU", "display=7", "power=2", "mean_value=117", "255 times"]:
        assert words in comments()
    assert "sorted by class" in comments()


@pytest.mark.parametrize("scale", [1 / 255, 0.02])
def test_the_datas_own_mean_value_gives_caffes_updates(paceline, images, scale):
    pixels, labels = images
    caffe("", f"scale: {scale} mean_value: {pixels.mean()}", momentum=0.9, weight_decay=0.5)
    weights = caffe_weights(pixels - pixels.mean(), labels, scale, "SGD", lambda _: 0.1)
    assert_trains_like(paceline, weights, 255 * scale)


def test_a_mean_of_zero_is_none(paceline):
    assert imported(paceline, caffe("", "mean_value: [0, 0, 0]"))["data"]["normalize"] == "none"


def test_the_new_syntax_ignores_a_transform_in_data_param(paceline):
    expected, net = imported(paceline, caffe("", "")), Path("net.prototxt")
    old_place = "batch_size: 8 scale: 0.5 mirror: true }"
    net.write_text(net.read_text().replace("batch_size: 8 } transform_param {  }", old_place))
    assert imported(paceline, "solver.prototxt") == expected
    assert "Without effect in the original: scale=0.5, mirror=true" in comments()


def test_the_old_syntax_merges_data_param_into_the_transform(paceline):
    solver = caffe()
    Path("net.prototxt").write_text(
        """layers { type: DATA top: ["d", "l"] data_param { batch_size: 8 scale: 0.5 }
                    transform_param { scale: 0.25 mirror: true } }
        layers { type: INNER_PRODUCT bottom: "d" top: "o" inner_product_param { num_output: 3 } }
        layers { type: SOFTMAX_LOSS bottom: ["o", "l"] }"""
    )
    assert imported(paceline, solver)["augment"]["flip"]
    assert "multiplies pixels by 0.5;" in comments()


def test_gradients_may_be_sent_where_they_go_anyway(paceline):
    expected = imported(paceline, caffe())
    assert imported(paceline, caffe(loss="propagate_down: [true, false]")) == expected


@pytest.mark.parametrize(("written", "seed"), [(4_000_000_000, 4_000_000_000), (-7, 0)])
def test_a_seed_may_have_64_bits(paceline, written, seed):
    assert imported(paceline, caffe(random_seed=written))["seed"] == seed


def test_a_scale_is_said_to_change_the_weight_of_eps(paceline):
    recipe = imported(paceline, caffe("", "", type='"AdaDelta"', momentum=0.9, base_lr=0.001))
    assert has(recipe["optimizer"], learning_rate=0.001, eps=1e-8)
    assert "gradients are 255 times smaller" in comments()


SHARED = conv("a", "data", rest='param { name: "w" }') + conv("x", "a", rest='param { name: "w" }')
OVERLAP = conv("a", "data") + layer("Eltwise", "b", "a data") + layer("Eltwise", "x", "a b")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"body": layer("LRN", "x", "data", "lrn_param { alpha: 1 }")}, "txt:2: type = LRN"),
        ({"body": conv("x", "data", "kernel_sise: 3")}, "txt:2: unknown field kernel_sise"),
        ({"body": conv("x", "data", "kernel_size: 3 group: 2")}, "txt:2: group = 2"),
        ({"body": conv("x", "data", "kernel_size: 3 dilation: 2")}, "dilation = 2"),
        ({"body": conv("x", "data", "kernel_size: 0")}, "txt:2: kernel_size takes whole numbers"),
        ({"body": conv("x", "data", "kernel_size: 5000")}, "4096"),
        ({"body": conv("x", "data", rest="propagate_down: false")}, "propagate_down"),
        ({"body": conv("x", "data", rest="loss_weight: 1")}, "loss_weight = 1"),
        ({"body": conv("x", "nothing")}, "bottom = nothing"),
        ({"body": layer("ReLU", "x", "data", "relu_param { negative_slope: 0.1 }")}, "slope = 0.1"),
        ({"body": layer("Scale", "x", "data")}, "after a BatchNorm"),
        ({"body": layer("Softmax", "x", "data")}, "type = Softmax"),
        ({"body": layer("Eltwise", "x", "data data", "eltwise_param { operation: MAX }")}, "MAX"),
        ({"body": layer("ReLU", "x", "label")}, "type = Data"),
        ({"body": pool("pool: STOCHASTIC kernel_size: 2")}, "STOCHASTIC"),
        ({"body": pool("global_pooling: true")}, "global_pooling"),
        ({"body": filled('type: "bilinear"')}, "bilinear"),
        ({"body": filled('type: "gaussian" mean: 1')}, "mean = 1"),
        ({"body": filled('type: "uniform"')}, "min is -max"),
        ({"body": SHARED}, "share weights"),
        ({"body": OVERLAP}, "overlap"),
        ({"body": layer("BatchNorm", "x", "data"), "iter_size": 2}, "iter_size = 2"),
        ({"body": layer("TanH", "x", "data"), "transform": ""}, "255 times smaller"),
        ({"transform": "crop_size: 4"}, "crop_size = 4"),
        ({"transform": 'mean_file: "m.binaryproto"'}, "txt:1: mean_file = m.binaryproto"),
        ({"transform": "mean_value: 127.5"}, "txt:1: mean_value = 127.5"),
        ({"transform": "mean_value: [20, -3, 20]"}, "a fixed shift"),
        ({"type": '"Adam"', "delta": 0}, "solver.prototxt:6: delta must be a number"),
        ({"loss": "loss_param { ignore_label: 0 }"}, "ignore_label = 0"),
        ({"loss": "loss_param { normalization: NONE }"}, "normalization = NONE"),
        ({"type": '"RMSProp"'}, "solver.prototxt:5: type = RMSProp"),
        ({"lr_policy": '"sigmoid"'}, "lr_policy = sigmoid"),
        ({"lr_policy": '"poly"', "power": 0.5}, "lr_policy = poly"),
        ({"weight_decay": 0.1, "regularization_type": '"L1"'}, "L1"),
        ({"weights": '"a.caffemodel"'}, "a.caffemodel"),
        ({"base_lr": "nan"}, "solver.prototxt:2: base_lr must be a number"),
        ({"base_lr": '"fast"'}, "solver.prototxt:2: "),
        ({"max_iter": None}, "needs max_iter"),
        ({"net": '"gone.prototxt"'}, "gone.prototxt"),
        ({"net": None}, "just one of net"),
    ],
)
def test_caffe_is_refused_by_name(paceline, keys, words):
    assert words in paceline.refusal("import", caffe(**keys))


@pytest.mark.parametrize(
    ("kind", "group", "expected"),
    [
        ("HDF5Data", "hdf5_data_param { shuffle: true", {"sampler": "shuffle"}),
        ("ImageData", "image_data_param { new_height: 4 new_width: 5", {"shape": [3, 4, 5]}),
        ("MemoryData", "memory_data_param { channels: 1", {"sampler": "in_order"}),
    ],
)
def test_other_data_layers(paceline, kind, group, expected):
    recipe = imported(paceline, caffe_reading(kind, group))
    assert has(recipe["data"], normalize="none", **expected)
    assert recipe["train"]["batch_size"] == 7


def test_a_new_size_needs_both_sides(paceline):
    solver = caffe_reading("ImageData", "image_data_param { new_height: 4")
    assert "txt:1: this image_data_param needs new_width" in paceline.refusal("import", solver)


def test_a_net_is_found_beside_its_solver_unless_that_is_ambiguous(paceline):
    Path("job").mkdir()
    for written in ["examples/mnist/net.prototxt", r"C:\\caffe\\net.prototxt", "net.prototxt"]:
        for name in [caffe(net=f'"{written}"'), "net.prototxt"]:
            Path(name).rename(f"job/{name}")
        assert "job/net.prototxt" in paceline.call("import", "job/solver.prototxt")
    caffe()
    assert "may mean" in paceline.refusal("import", "job/solver.prototxt")
