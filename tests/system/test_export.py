import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import dense, settings

IMAGES = np.random.default_rng(0).integers(0, 256, (7, 5, 7, 3), np.uint8)


def layer(kind, **keys):
    return {"type": kind, **keys}


def conv(kernel, **keys):
    return layer("conv", filters=4, kernel=kernel, **keys)


NETS = {
    "conv and flatten": [conv([2, 3])],
    "strided conv": [conv(3, stride=[2, 1], padding=[1, 2], bias=False)],
    "same padding": [conv([2, 4], padding="same")],
    "max pool": [layer("max_pool", size=2)],
    "padded max pool": [layer("max_pool", size=3, stride=2, padding=1)],
    "max pool, rounded up": [layer("max_pool", size=2, ceil_mode=True)],
    "max pool, last window dropped": [layer("max_pool", size=2, padding=1, ceil_mode=True)],
    "avg pool": [conv(1), layer("avg_pool", size=[2, 3], stride=1)],
    "padded avg pool": [layer("avg_pool", size=3, stride=2, padding=1)],
    "avg pool, rounded up": [layer("avg_pool", size=3, stride=[3, 4], padding=1, ceil_mode=True)],
    "padded avg pool, overhanging": [
        layer("avg_pool", size=4, stride=4, padding=1, ceil_mode=True)
    ],
    "global pool": [conv(2), layer("global_avg_pool")],
    "batch norms": [conv(2), layer("batch_norm", eps=0.1), dense(5), layer("batch_norm")],
    "activations": [
        part for kind in ("gelu", "tanh", "sigmoid", "relu") for part in (dense(6), layer(kind))
    ],
    "dropout": [layer("dropout"), layer("flatten"), layer("dropout")],
    "residuals": [
        layer("residual", layers=[conv(3, padding=1)], shortcut=[conv(1)]),
        layer("residual", layers=[layer("residual", layers=[layer("tanh")])]),
        layer("residual", layers=[dense(4)], shortcut=[layer("global_avg_pool"), layer("flatten")]),
    ],
}


def exported(paceline, run):
    """From a copy of the model file that has nothing beside it."""
    shutil.copy(run.model, "alone.safetensors")
    assert paceline.call("export", "alone.safetensors", "net.onnx") == ""
    onnx.checker.check_model("net.onnx", full_check=True)
    session = onnxruntime.InferenceSession("net.onnx")
    return lambda values: session.run(None, {"input": np.asarray(values, np.float32)})[0]


def assert_exported_alike(paceline, run):
    runtime = exported(paceline, run)
    expected = np.array(paceline.outputs(run, "set.npz"))
    assert np.ptp(expected[:, 0]) > 1e-4
    for count in 1, 2, 7:
        found = runtime(IMAGES[:count].transpose(0, 3, 1, 2))
        assert found == pytest.approx(expected[:count], rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", NETS)
def test_onnx_runtime_gives_the_probabilities_of_predict(paceline, name):
    np.savez("set.npz", x=IMAGES, y=np.arange(7) % 3)
    assert_exported_alike(
        paceline, paceline.train(paceline.recipe([*NETS[name], dense(3)]), "set.npz")
    )


@pytest.mark.parametrize(
    ("layers", "loss"),
    [([conv([7, 9])], "cross_entropy"), ([dense(4)], "mse"), ([dense(1)], "mse")],
)
def test_padding_and_every_kind_of_output_are_inside(paceline, layers, loss):
    np.savez("set.npz", x=IMAGES, y=100 * (np.arange(7) % 4))
    flags = settings(data_pad=1, optimizer_learning_rate=0.001)
    assert_exported_alike(
        paceline, paceline.train(paceline.recipe(layers, loss), "set.npz", *flags)
    )


def test_a_tables_categories_and_fills_are_inside(paceline):
    Path("set.csv").write_text("a,label,b,c\n1,x,red,5\n,y,blue,-1\n4,x,,7\n2,y,red,\n")
    run = paceline.fit("set.csv", 2)
    Path("new.csv").write_text(Path("set.csv").read_text() + "3,x,pink,0\n")
    cells = [[1, 1, 5], [np.nan, 0, -1], [4, np.nan, 7], [2, 1, np.nan], [3, -1, 0]]
    assert exported(paceline, run)(cells) == pytest.approx(
        np.array(paceline.outputs(run, "new.csv")), abs=1e-6
    )
    metadata = {
        entry.key: json.loads(entry.value) for entry in onnx.load("net.onnx").metadata_props
    }
    assert metadata == {"classes": ["x", "y"], "preprocessing": run.preprocessing}


def test_a_model_is_not_written_over(paceline):
    np.savez("set.npz", x=IMAGES, y=np.arange(7) % 3)
    run = paceline.fit("set.npz", 3)
    assert "must end in .onnx" in paceline.refusal("export", run, run.model)
    paceline.call("export", run, "nowhere/net.onnx", status=1)
    assert "cannot write nowhere/net.onnx" in paceline.notes
