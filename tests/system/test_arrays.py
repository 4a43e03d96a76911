import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from harness import settings
from PIL import Image

RAMP = np.arange(4 * 2 * 3 * 4).reshape(4, 2, 3, 4) % 29
LABELS = np.array([0, 1, 1, 0])
IMAGES = np.random.default_rng(0).integers(0, 256, (4, 5, 6, 3), np.uint8)


def pair(samples, labels=LABELS, folder="set"):
    Path(folder).mkdir(exist_ok=True)
    np.save(f"{folder}/x.npy", samples)
    np.save(f"{folder}/y.npy", labels)
    return folder


def npy_with_header(header, values=b""):
    text = header.encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text + values


def idx(array, code=8):
    return (
        bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "kind", [">f4", "<f8", ">f8", "<f2", "g", "i1", ">i2", "<u2", "<i4", ">i8", "<u8"]
)
def test_every_type_and_order_gives_the_same_samples(paceline, kind, order):
    expected = paceline.fit(pair(RAMP.astype("<f4")), 2)
    assert expected.preprocessing["mean"] == pytest.approx(RAMP.mean((0, 1, 2)))
    assert (
        paceline.fit(pair(RAMP.astype(kind, order), LABELS.astype(kind)), 2).learned
        == expected.learned
    )


def test_channels_may_come_first_or_lie_in_rows(paceline):
    expected = paceline.fit(pair(IMAGES), 2)
    first = IMAGES.transpose(0, 3, 1, 2)
    for stored in first.copy(), np.asfortranarray(first), np.asfortranarray(IMAGES):
        assert paceline.fit(pair(stored), 2).learned == expected.learned
    in_rows = paceline.fit(pair(first.reshape(4, -1)), 2, *settings(data_shape=[3, 5, 6]))
    assert in_rows.learned == expected.learned
    assert len(paceline.predict(in_rows, "set/x.npy")) == 4
    assert "have shape 90" in paceline.refusal("predict", expected, "set/x.npy")
    assert "data.shape is 1x5x6" in paceline.refusal_to_fit(
        "set", 2, *settings(data_shape=[1, 5, 6])
    )


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (LABELS.reshape(4, 1), ["0", "1"]),
        (LABELS.astype(bool), ["0", "1"]),
        (np.eye(2)[LABELS], ["0", "1"]),
        (np.array(["ant", "größe"])[LABELS], ["ant", "größe"]),
        (np.array(["ant", "bee"], ">U9")[LABELS], ["ant", "bee"]),
        (np.array([b"9", b"10"])[LABELS], ["9", "10"]),
    ],
)
def test_labels_may_be_columns_one_hot_or_text(paceline, labels, classes):
    expected = paceline.fit(pair(RAMP), 2)
    run = paceline.fit(pair(RAMP, labels), 2)
    assert (run.result["classes"], run.learned) == (classes, expected.learned)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives_are_read_by_their_keys(paceline, save):
    expected = paceline.fit(pair(IMAGES), 2).learned
    save("keras.npz", x_test=IMAGES[:3], x_train=IMAGES, y_train=LABELS, y_test=LABELS[:3])
    assert b"\xff" * 8 in Path("keras.npz").read_bytes()[:30], "NumPy writes ZIP64"
    run = paceline.fit("keras.npz", 2)
    assert (run.learned, run.result["test"]["samples"]) == (expected, 3)
    assert len(paceline.predict(run, "keras.npz")) == 3
    save("plain.npz", IMAGES, LABELS)
    assert paceline.fit("plain.npz", 2).learned == expected
    save("other.npz", train_images=IMAGES, trainLabels=LABELS, Xval=IMAGES[:2], yval=LABELS[:2])
    assert paceline.fit("other.npz", 2).result["validation"]["samples"] == 2
    save("four.npz", IMAGES, IMAGES, LABELS, LABELS)
    assert "has the keys arr_0, arr_1, arr_2, arr_3" in paceline.refusal_to_fit("four.npz", 2)


def test_a_damaged_archive_is_refused(paceline):
    np.savez("set.npz", x=np.zeros((4, 100_000), np.uint8), y=LABELS)
    content = Path("set.npz").read_bytes()
    Path("set.npz").write_bytes(content[:300_000] + b"\1" + content[300_001:])
    assert "is damaged" in paceline.refusal_to_fit("set.npz", 2)
    Path("set.npz").write_bytes(content[:-40])
    assert "is truncated" in paceline.refusal_to_fit("set.npz", 2)
    with zipfile.ZipFile("set.npz", "w") as archive:
        header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1000000000, 784), }"
        archive.writestr("x.npy", npy_with_header(header))
    assert "does not hold the 1000000000x784 values" in paceline.refusal_to_fit("set.npz", 2)


@pytest.mark.parametrize(
    ("samples", "labels", "message"),
    [
        (np.array([{}] * 4), LABELS, "Python objects"),
        (np.zeros(4, "i4,f4"), LABELS, "structured array"),
        (RAMP.astype(complex), LABELS, "has the type <c16"),
        (RAMP.astype(str), LABELS, "holds text"),
        (np.float32([[0], [0], [np.nan], [0]]), LABELS, "value 0 of sample 2"),
        (np.float32(1), LABELS, "has 0 dimensions"),
        (RAMP, LABELS[:3], "has 3 labels"),
        (RAMP, LABELS / 2, "label 1 (from 0) is 0.5, which is not a class number"),
        (RAMP, RAMP[:, 0, 0], "where one label a sample is needed"),
    ],
)
def test_unusable_arrays_are_named(paceline, samples, labels, message):
    assert message in paceline.refusal_to_fit(pair(samples, labels), 2)


@pytest.mark.parametrize("shape", ["(3000000000, 1)", "(1, 99999, 99999)", f"({10**30}, 2)"])
def test_absurd_sizes_are_refused_with_the_limit(paceline, shape):
    header = f"{{'shape': {shape}, 'fortran_order': False, 'descr': '<f8'}}"
    Path(pair(RAMP), "x.npy").write_bytes(npy_with_header(header))
    assert "the limit is 2000000000 samples of 100000000 values" in paceline.refusal_to_fit(
        "set", 2
    )


def test_headers_of_old_and_new_numpy_are_read(paceline):
    expected = paceline.fit(pair(RAMP.astype("<f4")), 2).learned
    header = '{"shape": (4L, 2L, 3L, 4L), "descr": "<f4", "fortran_order": False}\n'
    Path("set/x.npy").write_bytes(npy_with_header(header, RAMP.astype("<f4").tobytes()))
    assert paceline.fit("set", 2).learned == expected
    with Path("set/x.npy").open("wb") as file:
        np.lib.format.write_array(file, RAMP, version=(3, 0))
    assert paceline.fit("set/x.npy", 2).learned == expected


@pytest.mark.parametrize(("extension", "kind"), [("bin", ">f4"), ("bin8", "u1"), ("bin32", ">i4")])
def test_rudras_matrices_are_paired_by_name(paceline, extension, kind):
    rows = RAMP.reshape(4, -1)
    for split in "train", "test":
        for holds, matrix in ("Images", rows), ("Labels", np.eye(2)[LABELS]):
            content = struct.pack(">II", *matrix.shape) + matrix.astype(kind).tobytes()
            Path(f"MNIST_{split}{holds}.{extension}").write_bytes(content)
    run = paceline.fit(".", 2)
    assert run.result["test"]["samples"] == 4
    assert run.learned == paceline.fit(pair(rows.astype(kind)), 2).learned
    assert (
        paceline.json("eval", run, f"MNIST_testImages.{extension}")["loss"]
        == run.result["test"]["loss"]
    )
    Path(f"MNIST_trainImages.{extension}").write_bytes(content[:-1])
    assert "is truncated: its header says 4x2" in paceline.refusal_to_fit(".", 2)


def test_emnist_is_upright_and_has_letters(paceline):
    letter = np.zeros((5, 4), np.uint8)
    letter[:, 0] = letter[0] = letter[2, :3] = 255
    for name, labels in ("letters", np.arange(1, 27)), ("balanced", np.array([0, 10, 36, 46])):
        images = np.stack([letter.T] * len(labels))
        Path(f"emnist-{name}-train-images-idx3-ubyte").write_bytes(idx(images))
        Path(f"emnist-{name}-train-labels-idx1-ubyte").write_bytes(idx(labels.astype(np.uint8)))
    assert "name one by the start of its files" in paceline.refusal_to_fit(".", 26)
    assert paceline.json("inspect", "emnist-balanced")["classes"] == ["0", "A", "a", "t"]
    run = paceline.fit("emnist-letters", 26)
    assert "".join(run.result["classes"]) == "abcdefghijklmnopqrstuvwxyz"
    paceline.call("predict", run, "emnist-letters", "--preview=seen.png")
    assert np.array_equal(np.array(Image.open("seen.png"))[:5, :4], letter)


def test_qmnist_has_its_class_in_the_first_column(paceline):
    rows = np.array([[7, 4, 2000, 99, 55, 100000, 0, 0], [3, 0, 1, 2, 51, 5, 0, 0]] * 2, ">i4")
    Path("qmnist-train-images-idx3-ubyte").write_bytes(idx(IMAGES[..., 0].copy()))
    Path("qmnist-train-labels-idx2-int").write_bytes(idx(rows, 0x0C))
    assert paceline.json("inspect", ".")["classes"] == ["3", "7"]


@pytest.mark.skipif("PACELINE_PROGRAM" in os.environ, reason="sanitizers need the memory")
@pytest.mark.parametrize("kind", ["u1", "<f4", "<i2"])
def test_arrays_need_not_fit_in_memory(paceline, kind):
    """The files have holes, so only the last, which is converted, takes room on the disk."""
    rows = 40_000
    width = 300_000_000 // rows // (1 if kind == "u1" else 4)
    np.lib.format.open_memmap(
        Path(pair(RAMP, np.arange(rows) % 2), "x.npy"), "w+", kind, (rows, width)
    )
    flags = ["--threads=2", *settings(train_steps=2)]
    run = paceline.train(paceline.linear(2), "set", *flags, prefix=["prlimit", "--data=150000000"])
    assert run.result["steps"] == 2
    for cached in Path(".cache").glob("paceline/decoded/*"):
        cached.unlink()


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
