import numpy as np
import pytest

from bench.data import idx_bytes


@pytest.fixture
def images():
    return np.random.default_rng(0).integers(0, 256, (12, 28, 28), np.uint8)


@pytest.fixture
def idx_folder(tmp_path, images):
    """Twelve training images, labelled 0, 1, 2, 0, ..."""
    (tmp_path / "train-images-idx3-ubyte").write_bytes(idx_bytes(images))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx_bytes(np.arange(12, dtype=np.uint8) % 3))
    return tmp_path
