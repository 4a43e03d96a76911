"""Writes small Caffe and Rudra jobs, and imports them."""

import tomllib
from pathlib import Path

from harness import Run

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
