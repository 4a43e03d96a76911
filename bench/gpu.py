"""Speed and accuracy on the GPU and on the CPU, within a time budget.

Compiling takes far longer than measuring. So the peers of many nets start and compile at once, as
a wave, and then sleep while they are measured one at a time.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bench import capacity, gpu_table, recipe, speed, variants
from bench.data import load_split
from bench.deadline import Deadline
from bench.errors import BenchError, OutOfTimeError
from bench.gpu_table import Row
from bench.job import Job
from bench.paceline import Paceline
from bench.peer import Peer
from bench.report import Report, progress
from bench.speed import CONTESTANTS, PACELINE, Effort, NetResult, Timer
from bench.steps import even_part
from bench.timing import Trial
from bench.variants import Variant

MNIST = recipe.BUILT_IN / "mnist.toml"

# Less than an epoch of every net, so that no batch is short, and easy to divide into chunks.
TRIAL_STEPS = 192
# With small batches a trial is longer, so that the net learns something.
FEWEST_TRIAL_SAMPLES = 3072

# Each device's share of the time that is left. The GPU goes first, since the targets are for it.
DEVICE_SHARES = {"cuda": 0.68, "cpu": 1.0}
COMPILING_SHARE = 0.5  # Of a wave's time, at most.
PATIENCE_SHARE = 0.08  # Of the budget, for one answer.


@dataclass
class Race:
    """What it takes to fill in a row."""

    row: Row
    path: Path
    job: Job
    trial: recipe.Recipe
    entrants: list[Variant]
    ready: list[Peer] = field(default_factory=list)


def _trial_recipe(job: Job) -> recipe.Recipe:
    repeats = math.ceil(FEWEST_TRIAL_SAMPLES / (TRIAL_STEPS * job.recipe.train.batch_size))
    return recipe.in_lockstep(job.recipe, repeats * TRIAL_STEPS)


def _cpu_has_bf16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text().split()


def _on_device(job: Job, device: str) -> Job:
    """Where the CPU lacks bf16, Paceline runs fp32. The peers would emulate it, far more slowly."""
    precision = job.recipe.precision if device == "cuda" or _cpu_has_bf16() else "fp32"
    return replace(job, device=device, recipe=replace(job.recipe, precision=precision))


def plan(path: Path, job: Job, threads: int) -> Race:
    whole_recipe = path == MNIST
    trial = job.recipe if whole_recipe else _trial_recipe(job)
    steps = trial.train.total_steps(len(load_split(job.data_folder, train=True).labels))
    result, runnable = NetResult(path.stem), []
    for variant in variants.shortlist(job, threads):
        if lack := variants.missing_tool(variant, job.device):
            result.left_out[variant.name] = lack
        else:
            runnable.append(variant)
    row = Row(result, job.device, job.recipe.precision, steps, whole_recipe)
    return Race(row, path, job, trial, runnable)


def waves(races: list[Race], most_peers: int) -> list[list[Race]]:
    """Groups whose peers fit in memory together. A net's peers always share a wave."""
    groups: list[list[Race]] = []
    for race in races:
        if groups and sum(len(each.entrants) for each in [*groups[-1], race]) <= most_peers:
            groups[-1].append(race)
        else:
            groups.append([race])
    return groups


def _starting_order(variant: Variant) -> int:
    """In case time runs out: each peer's quickest to start, then PyTorch's likely best."""
    if variant.name in ("torch-eager", "torch-graph", "jax-jit", "jax-scan"):
        return 0
    return 1 if "whole" in variant.mode else 2


def _start_peer(race: Race, variant: Variant, deadline: Deadline, stack: ExitStack) -> None:
    chunk_steps = even_part(race.row.steps, speed.chunk_steps(race.job))
    try:
        if not deadline.left():
            raise OutOfTimeError
        peer = stack.enter_context(closing(Peer(race.job, variant, chunk_steps, race.path.stem)))
        peer.deadline = deadline
        peer.prepare_trial()
        race.ready.append(peer)
    except BenchError as error:
        race.row.result.drop(variant.name, error)


def _start_peers(wave: list[Race], threads: int, deadline: Deadline, stack: ExitStack) -> None:
    """Returns when each is ready or stopped, so that nothing compiles beside a measurement."""
    entries = [(race, variant) for race in wave for variant in race.entrants]
    entries.sort(key=lambda entry: _starting_order(entry[1]))
    progress(f"Starting {len(entries)} peers, for up to {deadline.left():.0f} s")
    pool = ThreadPoolExecutor(threads)
    try:
        starts = [pool.submit(_start_peer, *entry, deadline, stack) for entry in entries]
        for start in starts:
            start.result()
    finally:
        # After Ctrl-C, this must not wait for the compilers.
        pool.shutdown(wait=False, cancel_futures=True)


def _paceline_trial(paceline: Paceline, race: Race) -> Trial:
    job = replace(race.job, recipe=race.trial)
    with paceline.training(race.path, job, from_peers_weights=not race.row.whole_recipe) as answer:
        seconds, accuracy = answer["train_seconds"], answer["test"]["accuracy"]
        return Trial(answer["samples"] / seconds, answer["train_loss"], accuracy, seconds)


def _record_accuracy(row: Row, trials: dict[str, Timer]) -> None:
    """Of each contestant's fastest variant."""
    for contestant in CONTESTANTS:
        if name := row.result.best(contestant):
            last = row.result.rounds[name][-1]
            trial = last if row.whole_recipe else row.result.attempt(name, trials[name])
            if isinstance(trial, Trial):
                row.accuracy[contestant] = trial.accuracy


def _measure(paceline: Paceline, race: Race, effort: Effort, share: Deadline) -> None:
    """One round and the accuracy come first. More rounds follow while they fit in `share`."""
    result = race.row.result
    for peer in race.ready:
        peer.deadline = paceline.deadline
    peers = speed.screen(race.ready, effort.screen, result)
    trials: dict[str, Timer] = {PACELINE: partial(_paceline_trial, paceline, race)}
    trials |= {name: partial(peer.trial, race.trial) for name, peer in peers.items()}
    rates = speed.timers(paceline, race.path, race.job, peers, effort, result)
    for number in range(effort.rounds):
        progress(f"{race.row.title}: round {number + 1}")
        start = time.monotonic()
        result.add_round(trials if race.row.whole_recipe else rates)
        round_seconds = time.monotonic() - start
        if number == 0:
            _record_accuracy(race.row, trials)
        if share.left() < round_seconds:
            break
    for peer in peers.values():
        peer.close()


def _run_wave(paceline: Paceline, wave: list[Race], effort: Effort, deadline: Deadline) -> None:
    with ExitStack() as stack:
        compiling = Deadline.after(COMPILING_SHARE * deadline.left())
        _start_peers(wave, paceline.threads, compiling, stack)
        for done, race in enumerate(wave):
            _measure(paceline, race, effort, deadline.part(1 / (len(wave) - done)))
            progress(" | ".join(gpu_table.cells(race.row)))


def _run_device(paceline: Paceline, races: list[Race], effort: Effort, deadline: Deadline) -> None:
    waiting = len(races)
    for wave in waves(races, capacity.most_peers(paceline.device)):
        _run_wave(paceline, wave, effort, deadline.part(len(wave) / waiting))
        waiting -= len(wave)


def run(
    paceline: Paceline, paths: list[Path], effort: Effort, budget: float, precision: str | None
) -> Report:
    # Only this deadline stops a measurement. The parts of it decide what is started.
    deadline = Deadline.after(budget, patience=PATIENCE_SHARE * budget)
    jobs = [(path, paceline.plan(recipe.load(path), precision)) for path in paths]
    races = {
        device: [plan(path, _on_device(job, device), paceline.threads) for path, job in jobs]
        for device in DEVICE_SHARES
    }
    for device, share in DEVICE_SHARES.items():
        on_device = replace(paceline, device=device, deadline=deadline)
        _run_device(on_device, races[device], effort, deadline.part(share))
    by_net = zip(*races.values(), strict=True)
    return gpu_table.summarise([race.row for pair in by_net for race in pair])
