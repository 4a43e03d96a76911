"""How many peers fit in memory at once."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.errors import BenchError
from bench.paceline import output_of

# Estimates for a peer's libraries, its copy of the data and its work space.
HOST_MEBIBYTES_PER_PEER = 2048
CARD_MEBIBYTES_PER_PEER = 1536
QUERY_SECONDS = 10


def _free_on_host() -> int:
    found = re.search(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text())
    assert found
    return int(found[1]) // 1024


def _limits(device: str) -> Iterator[int]:
    yield _free_on_host() // HOST_MEBIBYTES_PER_PEER
    if device == "cuda":
        query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
        # Without an answer, the contestants themselves say what is wrong with the card.
        with suppress(BenchError, ValueError):
            free = min(map(int, output_of(query, timeout=QUERY_SECONDS).split()))
            yield free // CARD_MEBIBYTES_PER_PEER


def most_peers(device: str) -> int:
    return min(_limits(device))
