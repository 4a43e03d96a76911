import numpy as np
import pytest
from harness import Program


@pytest.fixture
def paceline():
    return Program()


@pytest.fixture
def images(paceline):
    """Each class has its own bright row."""
    labels = np.arange(96) % 3
    pixels = np.random.default_rng(0).integers(0, 100, (96, 6, 6), dtype=np.uint8)
    pixels[np.arange(96), 2 * labels] += 150
    np.savez("data.npz", x_train=pixels, y_train=labels, x_test=pixels, y_test=labels)
    return pixels, labels
