import pytest
from harness import Program


@pytest.fixture
def paceline():
    return Program()
