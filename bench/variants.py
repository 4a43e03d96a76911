"""The ways to run each peer."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bench.errors import BenchError
from bench.job import Job

PEERS = {"torch": "PyTorch", "jax": "JAX"}

# Up to this size, handing work to threads and running a loop are much of a step's cost.
SMALL_STEP_FLOPS = 100e6


@dataclass(frozen=True)
class Variant:
    peer: str
    mode: str
    channels_first: bool = False
    eigen: bool = False  # XLA leaves nothing to YNNPACK.
    one_thread: bool = False

    @property
    def name(self) -> str:
        options = "-nchw" * self.channels_first + "-eigen" * self.eigen + "-1t" * self.one_thread
        return f"{self.peer}-{self.mode}{options}"


_ON_ALL_THREADS = [
    *(
        Variant("torch", mode, channels_first)
        for mode in ("eager", "compile", "whole")
        for channels_first in (False, True)
    ),
    *(
        Variant("jax", mode, eigen=eigen)
        for mode in ("jit", "scan", "unroll")
        for eigen in (False, True)
    ),
]
VARIANTS = _ON_ALL_THREADS + [replace(variant, one_thread=True) for variant in _ON_ALL_THREADS]


def _can_win(variant: Variant, job: Job, threads: int) -> bool:
    small = job.step_flops() <= SMALL_STEP_FLOPS
    if variant.one_thread and not (small and threads > 1):
        return False
    if not job.has_conv():
        return not (variant.channels_first or variant.eigen) and (small or variant.mode != "unroll")
    # XLA's convolutions are several times slower inside a loop, which only a small step can repay.
    if variant.mode in ("scan", "unroll"):
        return small and variant.mode == "scan" and not variant.eigen
    # Inductor picks its own layout for convolutions, so one of its modes tries the other start.
    return not (variant.mode == "compile" and variant.channels_first)


def choose(patterns: list[str], job: Job, threads: int) -> list[Variant]:
    """Those that match a shell pattern; with no patterns, all that can win on this job."""
    if not patterns:
        return [variant for variant in VARIANTS if _can_win(variant, job, threads)]
    chosen: list[Variant] = []
    for pattern in patterns:
        matches = [variant for variant in VARIANTS if fnmatchcase(variant.name, pattern)]
        if not matches:
            names = ", ".join(variant.name for variant in VARIANTS)
            raise BenchError(f"no variant matches '{pattern}'; there are: {names}")
        chosen += matches
    return list(dict.fromkeys(chosen))
