"""Reads IDX and CIFAR-10 folders, writes IDX, and works out Paceline's preprocessing."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.errors import BenchError
from bench.weights import Floats

Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]

IDX_OF_BYTES = b"\x00\x00\x08"
CIFAR_SHAPE = (3, 32, 32)


@dataclass(frozen=True)
class Split:
    images: Bytes  # Samples, channels, height, width.
    labels: Indices


def _read_idx(path: Path) -> Bytes:
    if path.suffix == ".gz":
        content = np.frombuffer(bytearray(gzip.decompress(path.read_bytes())), np.uint8)
    else:
        content = np.asarray(np.memmap(path, np.uint8, mode="c"))
    if content[:3].tobytes() != IDX_OF_BYTES:
        raise BenchError(f"{path}: the peers read only IDX files of bytes")
    header = 4 + 4 * int(content[3])
    return content[header:].reshape(content[4:header].view(">u4"))


def load_split(folder: Path, train: bool) -> Split:
    if batches := sorted(folder.rglob("data_batch_*.bin" if train else "test_batch.bin")):
        content = np.concatenate([np.fromfile(path, np.uint8) for path in batches])
        records = content.reshape(-1, 1 + np.prod(CIFAR_SHAPE))
        return Split(records[:, 1:].reshape(-1, *CIFAR_SHAPE), records[:, 0].astype(np.int64))

    prefix = "train" if train else "t10k"
    # Of a file and its gzipped copy, the plain one sorts first.
    paths = [sorted(folder.glob(f"{prefix}-{part}[-.]idx*")) for part in ("images", "labels")]
    if not all(paths):
        raise BenchError(f"{folder} holds neither IDX nor CIFAR-10 files of the {prefix} split")
    images, labels = (_read_idx(found[0]) for found in paths)
    with_channels = images.reshape(*images.shape[:3], -1)
    return Split(with_channels.transpose(0, 3, 1, 2), labels.astype(np.int64))


def idx_bytes(values: Bytes) -> bytes:
    header = IDX_OF_BYTES + bytes([values.ndim]) + np.array(values.shape, ">u4").tobytes()
    return header + values.tobytes()


def write_idx(split: Split, folder: Path) -> None:
    """As the training split of a new data set."""
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {"images": split.images.transpose(0, 2, 3, 1), "labels": split.labels.astype(np.uint8)}
    for part, values in arrays.items():
        (folder / f"train-{part}-idx{values.ndim}-ubyte").write_bytes(idx_bytes(values))


@dataclass(frozen=True)
class Preprocessing:
    """`pad` zeros go around an image; then each byte becomes byte * scale + shift, by channel."""

    pad: int
    scale: Floats
    shift: Floats

    @staticmethod
    def fit(images: Bytes, normalize: str, pad: int) -> "Preprocessing":
        channels = images.shape[1]
        mean, deviation = np.zeros(channels), np.full(channels, 255.0)
        if normalize == "standard":
            # Exact integer sums over each row need no float copy of the data.
            count = images.size / channels
            rows = images.reshape(len(images), channels, -1)
            exact = np.min_scalar_type(rows.shape[2] * 255**2)
            mean = np.einsum("ncp->nc", rows, dtype=exact).sum(axis=0) / count
            square = np.einsum("ncp,ncp->nc", rows, rows, dtype=exact).sum(axis=0) / count
            deviation = np.sqrt(square - mean**2)
            deviation[deviation == 0] = 255
        scale, shift = 1 / deviation, -mean / deviation
        return Preprocessing(pad, *(x.astype(np.float32).reshape(-1, 1, 1) for x in (scale, shift)))

    def padded(self, images: Bytes) -> Bytes:
        around = (self.pad, self.pad)
        return np.pad(images, ((0, 0), (0, 0), around, around)) if self.pad else images

    def apply(self, images: Bytes) -> Floats:
        values = self.padded(images) * self.scale
        values += self.shift
        return values
