"""Starts and drives a worker process. Between requests it sleeps, and takes no processor time."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from bench.errors import BenchError
from bench.job import Job
from bench.recipe import ROOT
from bench.timing import Measurement
from bench.variants import Variant
from bench.weights import Weights

CACHE = ROOT / ".cache" / "bench"

# glibc keeps freed pages, and asks for huge ones; otherwise page faults dominate large steps.
MALLOC_TUNABLES = {"mmap_max": 0, "trim_threshold": 2**36, "top_pad": 2**26, "hugetlb": 1}

# What keeps each of the peers' libraries from using AVX-512.
AVX2_ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor-avx2"),
}


def peer_environment() -> dict[str, str]:
    """The peers' settings. The caller's own environment wins, so that others can be tried."""
    settings = {
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{k}={v}" for k, v in MALLOC_TUNABLES.items()),
        "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor"),
        # A pool of compilers would start up beside the measurement.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "JAX_PLATFORMS": "cpu",
        "JAX_COMPILATION_CACHE_DIR": str(CACHE / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    return settings | os.environ | {"PYTHONPATH": str(ROOT)}


class Peer:
    """One variant on one job. Its methods raise BenchError if the worker has failed."""

    def __init__(self, job: Job, variant: Variant, chunk_steps: int, net: str) -> None:
        self._log = CACHE / "logs" / f"{net}-{variant.name}.log"
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "bench.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=peer_environment(),
            )
        self._send((job, variant, chunk_steps))

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    def measure(self, seconds: float) -> Measurement:
        measurement: Measurement = self._ask("measure", seconds)
        return measurement

    def weights(self) -> Weights:
        """After the first chunk, unless it has been measured since."""
        weights: Weights = self._ask("weights")
        return weights

    def _send(self, message: tuple[object, ...]) -> None:
        assert self._process.stdin
        # A dead worker is reported when its answer is missing.
        with suppress(BrokenPipeError):
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _ask(self, *request: object) -> Any:
        assert self._process.stdout
        self._send(request)
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            status = self._process.wait()
            lines = self._log.read_text(errors="replace").splitlines()
            cause = next((line for line in reversed(lines) if "Error" in line), "no message")
            raise BenchError(f"{cause} (exit status {status}; see {self._log})") from None
