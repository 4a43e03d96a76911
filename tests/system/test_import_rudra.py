import tomllib
from pathlib import Path

import numpy as np
import pytest
from harness import settings
from import_jobs import (
    block,
    comments,
    has,
    imported,
    rudra,
    train,
)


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


def test_the_first_of_two_keys_counts_as_in_rudra(paceline):
    rudra()
    Path("job.cfg").write_text("{\nlayerCfgFile = net.cnn\nnumEpochs = 2\nnumEpochs = 3\n}")
    assert tomllib.loads(paceline.call("import", "job.cfg"))["train"]["epochs"] == 2
    assert "job.cfg:4: numEpochs = 3 has no effect" in paceline.notes
