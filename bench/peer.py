"""Starts and drives a worker process. Between requests it sleeps, and takes no processor time."""

import os
import pickle
import select
import signal
import subprocess
from contextlib import suppress
from typing import Any

from bench.deadline import NO_DEADLINE, Deadline
from bench.errors import BenchError, OutOfTimeError
from bench.job import Job
from bench.paceline import module_command
from bench.recipe import ROOT, Recipe
from bench.timing import Measurement, Trial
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

CARD_ENVIRONMENT = {
    # The contestants share the card, and JAX would take most of its memory.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # Keeps TF32 out of cuBLAS and cuDNN, whatever a peer asks of them.
    "NVIDIA_TF32_OVERRIDE": "0",
}


def peer_environment(device: str = "cpu") -> dict[str, str]:
    """The peers' settings. The caller's own environment wins, so that others can be tried."""
    settings = {
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{k}={v}" for k, v in MALLOC_TUNABLES.items()),
        "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor"),
        # A pool of compilers would start up beside the measurement.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "JAX_COMPILATION_CACHE_DIR": str(CACHE / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    required = {"PYTHONPATH": str(ROOT), "JAX_PLATFORMS": device}
    return settings | os.environ | required | (CARD_ENVIRONMENT if device == "cuda" else {})


class Peer:
    """One variant on one job. Its methods raise BenchError if the worker has failed."""

    def __init__(self, job: Job, variant: Variant, chunk_steps: int, net: str) -> None:
        self.name = variant.name
        self.deadline: Deadline = NO_DEADLINE
        self._log = CACHE / "logs" / f"{net}-{job.device}-{variant.name}.log"
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                module_command("worker"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=peer_environment(job.device),
                process_group=0,
            )
        self._send((job, variant, chunk_steps))

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            if self._process.returncode is None:
                # The whole group, so that no compiler runs on beside a measurement.
                os.killpg(self._process.pid, signal.SIGKILL)

    def measure(self, seconds: float) -> Measurement:
        measurement: Measurement = self._ask("measure", seconds)
        return measurement

    def prepare_trial(self) -> None:
        """Returns once all is compiled."""
        self._ask("prepare_trial")

    def trial(self, recipe: Recipe) -> Trial:
        trial: Trial = self._ask("trial", recipe)
        return trial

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
        if not select.select([self._process.stdout], [], [], self.deadline.timeout())[0]:
            self.close()
            raise OutOfTimeError
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            status = self._process.wait()
            lines = self._log.read_text(errors="replace").splitlines()
            cause = next((line for line in reversed(lines) if "Error" in line), "no message")
            raise BenchError(f"{cause} (exit status {status}; see {self._log})") from None
