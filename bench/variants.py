"""The ways to run each peer."""

import os
import shutil
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from importlib.util import find_spec

from bench.errors import BenchError
from bench.job import Job

PEERS = {"torch": "PyTorch", "jax": "JAX"}

# Up to this size, handing work to threads and running a loop are much of a step's cost.
SMALL_STEP_FLOPS = 100e6
# Beyond this a step is so long on a card that unrolling saves nothing, and compiles slowly.
LONG_CARD_STEP_FLOPS = 8e9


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

    @property
    def is_graph(self) -> bool:
        return self.mode.startswith("graph")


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
_ON_CPU = _ON_ALL_THREADS + [replace(variant, one_thread=True) for variant in _ON_ALL_THREADS]
_GRAPHS = [
    Variant("torch", mode, channels_first)
    for mode in ("graph", "graph-whole")
    for channels_first in (False, True)
]
VARIANTS = _ON_CPU + _GRAPHS


def _can_win_on_card(variant: Variant, job: Job) -> bool:
    """Only those that run many steps for one call from Python."""
    if variant.is_graph:
        return job.has_conv() or not variant.channels_first
    if variant.name == "jax-unroll":
        return job.step_flops() <= LONG_CARD_STEP_FLOPS
    return variant.name == "jax-scan"


def _can_win(variant: Variant, job: Job, threads: int) -> bool:
    if job.device == "cuda":
        return _can_win_on_card(variant, job)
    if variant.is_graph:
        return False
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


def shortlist(job: Job, threads: int) -> list[Variant]:
    """For a run with a time budget. On the CPU, the few that usually win on such a job."""
    if job.device == "cuda":
        return choose([], job, threads)
    alone = "-1t" if job.step_flops() <= SMALL_STEP_FLOPS and threads > 1 else ""
    jax = (
        ["jax-jit", f"jax-jit-eigen{alone}"] if job.has_conv() else ["jax-scan", f"jax-scan{alone}"]
    )
    return choose(["torch-eager", f"torch-whole{alone}", *jax], job, threads)


def missing_tool(variant: Variant, device: str) -> str | None:
    """What this machine lacks to run the variant."""
    if find_spec(variant.peer) is None:
        return "not installed"
    if variant.peer == "jax":
        return "no CUDA plugin" if device == "cuda" and find_spec("jax_plugins") is None else None
    if variant.mode in ("eager", "graph"):
        return None
    # Inductor's CPU kernels are C++, and Triton builds its launchers from C.
    variable, usual = ("CXX", ["g++"]) if device == "cpu" else ("CC", ["gcc", "clang"])
    return None if variable in os.environ or any(map(shutil.which, usual)) else "no compiler"
