"""Reading, preprocessing, batches and schedules."""

import gzip
from itertools import islice

import numpy as np
import pytest

from bench import recipe, steps
from bench.data import Preprocessing, load_split
from bench.errors import BenchError


def test_idx_reads_alike_under_each_spelling(idx_folder, images):
    assert np.array_equal(load_split(idx_folder, train=True).images[:, 0], images)
    for path in list(idx_folder.iterdir()):
        packed = path.with_name(path.name.replace("-idx", ".idx") + ".gz")
        packed.write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    split = load_split(idx_folder, train=True)
    assert np.array_equal(split.images[:, 0], images)
    assert split.labels.tolist() == [0, 1, 2] * 4


def test_a_missing_split_is_named(idx_folder):
    with pytest.raises(BenchError, match="t10k"):
        load_split(idx_folder, train=False)


def test_cifar_batches_join_in_order(tmp_path):
    for label in 2, 1:
        planes = bytes([10] * 1024 + [20] * 1024 + [30] * 1024)
        (tmp_path / f"data_batch_{label}.bin").write_bytes(bytes([label]) + planes)
    split = load_split(tmp_path, train=True)
    assert split.labels.tolist() == [1, 2]
    assert split.images[1, :, 31, 31].tolist() == [10, 20, 30]


def test_channels_are_standardised_before_zeros_go_around():
    images = np.random.default_rng(0).integers(0, [[[9]], [[256]]], (5, 2, 7, 6)).astype(np.uint8)
    values = Preprocessing.fit(images, "standard", pad=1).apply(images)
    inner, axes = values[:, :, 1:-1, 1:-1], (0, 2, 3)
    assert inner.mean(axes) == pytest.approx([0, 0], abs=1e-5)
    assert inner.std(axes) == pytest.approx([1, 1], rel=1e-5)
    assert values[0, :, 0, 0] == pytest.approx(-images.mean(axes) / images.std(axes))


def test_without_normalisation_bytes_are_only_scaled():
    images = np.full((1, 1, 1, 1), 51, np.uint8)
    assert Preprocessing.fit(images, "none", pad=0).apply(images).item() == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("kind", "factors"),
    [
        ("constant", [0.5, 1, 1, 1, 1]),
        ("linear", [0.5, 1, 1, 2 / 3, 1 / 3]),
        ("cosine", [0.5, 1, 1, 0.75, 0.25]),
    ],
)
def test_schedules(kind, factors):
    schedule = recipe.Schedule(kind, warmup=0.4)
    assert [steps.rate_factor(schedule, step, 5) for step in range(5)] == pytest.approx(factors)


def test_chunks_hold_each_sample_once_an_epoch_and_restart_the_schedule():
    settings = recipe.parse(
        {
            "data": {"source": "mnist"},
            "model": {"layers": []},
            "train": {"epochs": 1, "batch_size": 5},
            "optimizer": {"learning_rate": 3.0},
            "schedule": {"type": "linear"},
        }
    )
    chunks = list(islice(steps.chunks(settings, np.zeros(12, np.int64), length=2), 3))
    order = np.concatenate([chunk.batches for chunk in chunks]).ravel().tolist()
    assert sorted(order[:12]) == sorted(order[12:24]) == list(range(12))
    assert order[:12] != order[12:24]
    assert np.concatenate([chunk.rates for chunk in chunks]) == pytest.approx([3, 2, 1, 3, 2, 1])


@pytest.mark.parametrize(("sampler", "share"), [("uniform", 0.1), ("balanced", 0.5)])
def test_samplers_that_draw_with_replacement(sampler, share):
    labels = np.repeat([0, 1], [9000, 1000])
    order = steps.epoch_order(sampler, labels, np.random.default_rng(0))
    assert labels[order].mean() == pytest.approx(share, abs=0.02)
