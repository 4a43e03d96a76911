"""Training samples a second: screens the peers' variants, then times the best beside Paceline."""

import statistics
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench import recipe, variants
from bench.errors import BenchError, OutOfTimeError
from bench.job import Job
from bench.paceline import Paceline
from bench.peer import Peer
from bench.report import Report, markdown_table, progress
from bench.timing import Measurement, Spread
from bench.variants import PEERS

PACELINE = "paceline"
CONTESTANTS = (PACELINE, *PEERS)

Timer = Callable[[], Measurement]

# A chunk is long enough to hide the cost of a call, and short enough to time by.
CHUNK_FLOPS = {"cpu": 5e9, "cuda": 2e12}
LONGEST_CHUNK = 512

# Screening is noisy, so a variant this close to its peer's best goes into the rounds as well.
CLOSE_TO_BEST = 0.85
FINALISTS_PER_PEER = 2


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float
    warmup: float
    screen: float


@dataclass
class NetResult:
    net: str
    screened: dict[str, Measurement] = field(default_factory=dict)
    rounds: dict[str, list[Measurement]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # For want of time or of a tool.
    device_name: str | None = None  # As Paceline reports it.

    def rate(self, name: str) -> Spread:
        return Spread.of([measurement.samples_per_second for measurement in self.rounds[name]])

    def best(self, *contestants: str) -> str | None:
        """Of the variants of these contestants that did not fail."""
        names = [n for n in self.rounds if n.startswith(contestants) and n not in self.failures]
        return max(names, key=lambda name: self.rate(name).median, default=None)

    def ratio(self) -> float | None:
        ours, theirs = self.best(PACELINE), self.best(*PEERS)
        return self.rate(ours).median / self.rate(theirs).median if ours and theirs else None

    def drop(self, name: str, error: BenchError) -> None:
        (self.left_out if isinstance(error, OutOfTimeError) else self.failures)[name] = str(error)
        progress(f"  {name:<22} failed on {self.net}: {error}")

    def attempt(self, name: str, measure: Timer) -> Measurement | None:
        """Records a failure, and does not try that contestant again."""
        if name in self.failures or name in self.left_out:
            return None
        try:
            measurement = measure()
        except BenchError as error:
            self.drop(name, error)
            return None
        rate, loss = measurement.samples_per_second, measurement.loss
        progress(f"  {name:<22} {rate:>12,.0f} samples/s, loss {loss:.3f}")
        return measurement

    def add_round(self, timers: dict[str, Timer]) -> None:
        for name, timer in timers.items():
            if measurement := self.attempt(name, timer):
                self.rounds.setdefault(name, []).append(measurement)


def finalists(screened: dict[str, Measurement]) -> list[str]:
    rates = {name: measurement.samples_per_second for name, measurement in screened.items()}
    chosen = []
    for peer in PEERS:
        ranked = sorted((n for n in rates if n.startswith(peer)), key=lambda name: -rates[name])
        close = [name for name in ranked if rates[name] >= CLOSE_TO_BEST * rates[ranked[0]]]
        chosen += close[:FINALISTS_PER_PEER]
    return chosen


def _timer(peer: Peer, warmup: float, seconds: float) -> Timer:
    def measure() -> Measurement:
        peer.measure(warmup)
        return peer.measure(seconds)

    return measure


def chunk_steps(job: Job) -> int:
    return max(2, min(LONGEST_CHUNK, int(CHUNK_FLOPS[job.device] / (1 + job.step_flops()))))


def screen(peers: Iterable[Peer], seconds: float, result: NetResult) -> dict[str, Peer]:
    """Returns the finalists, still running, so that they need not start and compile again."""
    progress(f"{result.net}: screening")
    running: dict[str, Peer] = {}
    for peer in peers:
        running[peer.name] = peer
        if measurement := result.attempt(peer.name, _timer(peer, seconds / 2, seconds)):
            result.screened[peer.name] = measurement
        for name in running.keys() - finalists(result.screened):
            running.pop(name).close()
    return running


def timers(
    paceline: Paceline,
    path: Path,
    job: Job,
    peers: dict[str, Peer],
    effort: Effort,
    result: NetResult,
) -> dict[str, Timer]:
    def measure_paceline() -> Measurement:
        times = "--warmup", effort.warmup, "--seconds", effort.seconds
        answer = paceline.run("bench", path, *times, "--set", f"precision={job.recipe.precision}")
        result.device_name = answer.get("device")
        return Measurement(answer["samples_per_second"], answer["loss"])

    # A peer is past its first steps, and needs only to fill the caches again.
    theirs = {name: _timer(peer, 0, effort.seconds) for name, peer in peers.items()}
    return {PACELINE: measure_paceline} | theirs


def _measure_net(
    paceline: Paceline, path: Path, job: Job, patterns: list[str], effort: Effort
) -> NetResult:
    result = NetResult(path.stem)
    with ExitStack() as stack:
        one_at_a_time = (
            stack.enter_context(closing(Peer(job, variant, chunk_steps(job), result.net)))
            for variant in variants.choose(patterns, job, paceline.threads)
        )
        peers = screen(one_at_a_time, effort.screen, result)
        for number in range(effort.rounds):
            progress(f"{result.net}: round {number + 1} of {effort.rounds}")
            result.add_round(timers(paceline, path, job, peers, effort, result))
    return result


def cell(result: NetResult, contestant: str, figure: Callable[[str], str] | None = None) -> str:
    """The best variant and its rate, or another figure of it; or why there is none."""
    name = result.best(contestant)
    if name is None:
        causes = result.left_out | dict.fromkeys(result.failures, "failed")
        own = {cause for variant, cause in causes.items() if variant.startswith(contestant)}
        return ", ".join(sorted(own)) or "not run"
    text = figure(name) if figure else result.rate(name).text(",.0f")
    return f"{text} {name.partition('-')[2]}".strip()


def _row(result: NetResult) -> list[str]:
    ratio = result.ratio()
    best = (result.best(contestant) for contestant in CONTESTANTS)
    losses = (f"{result.rounds[name][-1].loss:.2f}" if name else "-" for name in best)
    cells = [cell(result, contestant) for contestant in CONTESTANTS]
    return [result.net, *cells, f"{ratio:.2f}x" if ratio else "-", " / ".join(losses)]


def summarise(results: list[NetResult]) -> Report:
    rows = [_row(result) for result in results]
    ratios = [ratio for result in results if (ratio := result.ratio())]
    # A mean over only the nets that ran would flatter.
    mean = statistics.geometric_mean(ratios) if len(ratios) == len(results) else None
    rows.append(["geometric mean", "", "", "", f"{mean:.2f}x" if mean else "-", ""])
    header = ["Net", "Paceline", *(f"Best {name}" for name in PEERS.values()), "Ratio", "Last loss"]
    return Report(
        "Training samples a second: median (range).\n\n" + markdown_table(header, rows),
        {"nets": [asdict(r) | {"ratio": r.ratio()} for r in results], "geometric_mean": mean},
        [f"{r.net}, {name}: {cause}" for r in results for name, cause in r.failures.items()],
    )


def run(
    paceline: Paceline,
    paths: list[Path],
    patterns: list[str],
    effort: Effort,
    precision: str | None = None,
) -> Report:
    # All first, which finds a wrong recipe now and not minutes into the run.
    jobs = [(path, paceline.plan(recipe.load(path), precision)) for path in paths]
    results = []
    for path, job in jobs:
        results.append(_measure_net(paceline, path, job, patterns, effort))
        progress(" | ".join(_row(results[-1])))
    return summarise(results)
