import tomllib
from pathlib import Path

import numpy as np
import pytest
from harness import Run, settings

SOLVER = {"net": '"net.prototxt"', "base_lr": 0.1, "lr_policy": '"fixed"', "max_iter": 4}
PIXEL_SCALE = f"scale: {1 / 255}"


def layer(kind, name, bottoms, rest=""):
    inputs = " ".join(f'bottom: "{bottom}"' for bottom in bottoms.split())
    return f'layer {{ name: "{name}" type: "{kind}" {inputs} top: "{name}" {rest} }}\n'


def conv(name, bottom, keys="kernel_size: 3 pad: 1", rest=""):
    return layer("Convolution", name, bottom, f"convolution_param {{ num_output: 2 {keys} }}{rest}")


def pool(keys):
    return layer("Pooling", "x", "data", f"pooling_param {{ {keys} }}")


def filled(filler):
    return conv("x", "data", f"kernel_size: 5 weight_filler {{ {filler} }}")


def caffe(body="", transform=PIXEL_SCALE, loss="", **solver):
    """`body` starts on the net's second line, and leads from the blob `data` to `x`."""
    Path("net.prototxt").write_text(
        'layer { type: "Data" top: "data" top: "label" data_param { batch_size: 8 } '
        f"transform_param {{ {transform} }} }}\n"
        + body
        + layer(
            "InnerProduct",
            "out",
            "x" if body else "data",
            "param { lr_mult: 1 } param { lr_mult: 2 decay_mult: 0 } "
            "inner_product_param { num_output: 3 weight_filler { value: 0.001 } }",
        )
        + layer("SoftmaxWithLoss", "loss", "out label", loss)
    )
    keys = (SOLVER | solver).items()
    Path("solver.prototxt").write_text("".join(f"{k}: {v}\n" for k, v in keys if v is not None))
    return "solver.prototxt"


def caffe_reading(kind, group):
    solver, net = caffe(), Path("net.prototxt")
    data = f'layer {{ type: "{kind}" top: ["data", "label"] {group} batch_size: 7 }} }}'
    net.write_text(data + net.read_text().partition("\n")[2])
    return solver


def block(**keys):
    return "{\n" + "".join(f"{k} = {v}\n" for k, v in keys.items() if v is not None) + "}\n"


def rudra(conv_keys=None, pool_keys=None, last_keys=None, **job):
    rates = {"initWstd": 0.1, "alphaW": 0.1, "alphaB": 0.2, "momW": 0.9, "momB": 0.9}
    first = {"layerType": "conv", "actFunc": "relu", "dimOutput": "6 6 4", "dimKernel": "3 3"}
    second = {"layerType": "pool", "dimPool": "3 3", "dimStride": "2 2", "dimOutput": "3 3 4"}
    last = {"layerType": "fully-connected", "actFunc": "softmax", "dimInput": 36, "dimOutput": 3}
    Path("net.cnn").write_text(
        block(layerType="input", dimInput="6 6 1")
        + block(**first | rates | {"dimInputPad": "1 1", "lambdaW": 0.001} | (conv_keys or {}))
        + block(**second | (pool_keys or {}))
        + block(**last | rates | (last_keys or {}))
        + block(layerType="output", errFunc="cross-entropy")
    )
    Path("job.cfg").write_text(block(**{"layerCfgFile": "net.cnn", "batchSize": 8} | job))
    return "job.cfg"


def imported(paceline, file):
    """The recipe as training reads it, with its defaults."""
    Path("my.toml").write_text(paceline.call("import", file))
    return tomllib.loads(paceline.json("inspect", "my.toml")["recipe"])


def comments():
    lines = Path("my.toml").read_text().splitlines()
    return " ".join(line[2:] for line in lines if line.startswith("#"))


def train(paceline, data="data.npz", *flags):
    return Run(paceline.json("train", "my.toml", "--data", data, *flags), paceline.notes)


def has(table, **keys):
    return {key: table.get(key) for key in keys} == keys


@pytest.fixture
def images(paceline):
    """Each class has its own bright row."""
    labels = np.arange(96) % 3
    pixels = np.random.default_rng(0).integers(0, 100, (96, 6, 6), dtype=np.uint8)
    pixels[np.arange(96), 2 * labels] += 150
    np.savez("data.npz", x_train=pixels, y_train=labels, x_test=pixels, y_test=labels)
    return pixels, labels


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


def test_normalize_mean_centres_each_channel_and_does_not_divide(paceline):
    pixels = (np.random.default_rng(0).random((32, 4, 4, 3)) * [50, 150, 250]).astype(np.uint8)
    labels, means = np.arange(32) % 2, pixels.mean((0, 1, 2))
    np.savez("bytes.npz", x_train=pixels, y_train=labels, x_test=255 - pixels, y_test=labels)
    np.savez("centred.npz", x_train=((pixels - means) / 255).astype("f4"), y_train=labels)
    run = paceline.fit("bytes.npz", 2, *settings(data_normalize="mean"))
    np.testing.assert_allclose(run.preprocessing["mean"], means / 255, rtol=1e-6)
    assert run.preprocessing["deviation"] == [1, 1, 1]
    expected = paceline.fit("centred.npz", 2, *settings(data_normalize="none"))
    np.testing.assert_allclose(run.tensors["1.weight"], expected.tensors["1.weight"], atol=1e-5)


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


def test_a_rudra_job_learns_from_images_and_from_its_own_matrices(paceline, images):
    recipe = imported(paceline, rudra(numEpochs=10, checkpointInterval=5, trainData="a.bin"))
    first, _, pooling, last = recipe["model"]["layers"]
    assert has(first, filters=4, padding=1, rate_multiplier=[1, 2], decay_multiplier=[1, 0])
    assert has(pooling, size=3, stride=2, ceil_mode=True)
    assert has(last, decay_multiplier=0)
    assert has(recipe["optimizer"], learning_rate=0.1, momentum=0.9, weight_decay=0.001)
    assert has(recipe["train"], epochs=10, batch_size=8, checkpoint_every="5 epochs")
    assert "trainData=a.bin" in comments()
    assert "one learner" in comments()
    pixels, labels = images
    Path("own").mkdir()
    for name, rows in [("Images", pixels.reshape(96, 36) / 255), ("Labels", np.eye(3)[labels])]:
        header = np.array(rows.shape, ">u4").tobytes()
        for split in ["train", "test"]:
            Path(f"own/{split}{name}.bin").write_bytes(header + rows.astype(">f4").tobytes())
    for data in ["data.npz", "own"]:
        run = train(paceline, data, *settings(optimizer_learning_rate=0.02))
        assert run.result["test"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("kind", "keys", "expected", "rate"),
    [
        ("exponential", {"gamma": 0.1}, {"type": "exponential", "gamma": 0.1}, 0.1),
        ("power", {"beta": 2}, {"type": "inverse", "unit": "epoch", "gamma": 1, "power": 2}, 0.1),
        ("step", {"gamma": 0.5, "epochs": "9,4"}, {"milestones": [4, 9], "gamma": 0.5}, 0.1),
        ("step", {"gamma": 0.5}, {"type": "constant"}, 0.05),
    ],
)
def test_rudras_schedules(paceline, kind, keys, expected, rate):
    recipe = imported(paceline, rudra(learningSchedule=kind, **keys))
    assert has(recipe["schedule"], **expected)
    assert recipe["optimizer"]["learning_rate"] == rate


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"pool_keys": {"layerType": "rnorm"}}, "net.cnn:19: layerType = rnorm"),
        ({"pool_keys": {"dimOutput": "2 2 4"}}, "the layers give 3 3 4"),
        ({"conv_keys": {"actFunc": "softmax"}}, "after the softmax"),
        ({"conv_keys": {"actFunc": "maxout"}}, "maxout"),
        ({"conv_keys": {"dropout": 0.5}}, "dropout = 0.5"),
        ({"conv_keys": {"initWvar": 0.1}}, "ambiguous"),
        ({"conv_keys": {"alphaW": "0,1"}}, "alphaW must be a number"),
        ({"conv_keys": {"initBmean": 1, "initBstd": 1}}, "initBmean"),
        ({"last_keys": {"momB": 0.5}}, "momB = 0.5"),
        ({"last_keys": {"actFunc": "identity"}}, "after a softmax"),
        ({"numClasses": 10}, "the net has 3"),
        ({"numEpoch": 3}, "job.cfg:4: numEpoch = 3"),
        ({"batchSize": ""}, "job.cfg:3: expected `key = value`"),
        ({"learningSchedule": "cosine"}, "cosine"),
        ({"modelName": "mlp"}, "modelName"),
        ({"meanFile": "mean.csv"}, "job.cfg:4: meanFile = mean.csv"),
    ],
)
def test_rudra_is_refused_by_name(paceline, keys, words):
    assert words in paceline.refusal("import", rudra(**keys))


def test_rudras_mean_of_flat_features_is_the_datas_own(paceline):
    job = rudra(meanFile="mean.csv")
    rates = {"initWstd": 0.1, "alphaW": 0.1, "alphaB": 0.1}
    Path("net.cnn").write_text(
        block(layerType="input", dimInput=36)
        + block(layerType="fully-connected", actFunc="softmax", dimOutput=3, **rates)
        + block(layerType="output")
    )
    assert imported(paceline, job)["data"]["normalize"] == "mean"
    assert "meanFile=mean.csv" in comments()


def test_a_count_may_have_three_sizes(paceline):
    expected = imported(paceline, rudra())
    sizes = {"dimInput": "36 1 1", "dimOutput": "3 1 1"}
    assert imported(paceline, rudra(last_keys=sizes)) == expected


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


def test_the_first_of_two_keys_counts_as_in_rudra(paceline):
    rudra()
    Path("job.cfg").write_text("{\nlayerCfgFile = net.cnn\nnumEpochs = 2\nnumEpochs = 3\n}")
    assert tomllib.loads(paceline.call("import", "job.cfg"))["train"]["epochs"] == 2
    assert "job.cfg:4: numEpochs = 3 has no effect" in paceline.notes


@pytest.mark.parametrize("write", [caffe, rudra])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \t# é }\n\n"])
def test_files_as_editors_save_them(paceline, write, line_end):
    file = write()
    clean = paceline.call("import", file)
    for path in filter(Path.is_file, Path().iterdir()):
        text = "\ufeff# A title\n" + path.read_text().replace(" ", "\t")
        path.write_bytes(text.replace("\n", line_end).encode())
    assert paceline.json("import", file) == {"recipe": clean}


def test_a_net_is_found_beside_its_solver_unless_that_is_ambiguous(paceline):
    Path("job").mkdir()
    for written in ["examples/mnist/net.prototxt", r"C:\\caffe\\net.prototxt", "net.prototxt"]:
        for name in [caffe(net=f'"{written}"'), "net.prototxt"]:
            Path(name).rename(f"job/{name}")
        assert "job/net.prototxt" in paceline.call("import", "job/solver.prototxt")
    caffe()
    assert "may mean" in paceline.refusal("import", "job/solver.prototxt")


def test_a_name_cannot_leave_its_comment(paceline):
    recipe = imported(paceline, caffe(snapshot_prefix=r'"a\nseed = 5\r\000\377\033[2J"'))
    assert recipe["seed"] == 0
    assert r"a\x0aseed" in comments().lower()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.prototxt", b"", "just one of net"),
        ("a.prototxt", b'name: "net"\nlayer {}', "give import the solver"),
        ("a.prototxt", "net: 'a'".encode("utf-16"), "UTF-16"),
        ("a.prototxt", b"#" * 2_000_001, "larger than"),
        ("a.prototxt", b"a {" * 500_000, "too deep"),
        ("a.prototxt", b"a: " + b"[" * 500_000, "too deep"),
        ("a.prototxt", b"net_param {" + b"layer {} " * 10_001 + b"}", "more layers"),
        ("a.cnn", b"{\nlayerType = input\n}", "give import the .cfg"),
        ("a.cfg", b"{\na = 1\n", "a.cfg:1: this block has no closing brace"),
        ("a.cfg", b"{\n}\nnumEpochs = 1", "a.cfg:3: numEpochs = 1 is outside any block"),
        ("a.cfg", b"{\n" + b"".join(b"k%d=1\n" % key for key in range(2000)), "at most 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused(paceline, name, content, words):
    Path(name).write_bytes(content)
    assert words in paceline.refusal("import", name)
