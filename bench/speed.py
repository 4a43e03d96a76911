"""Training samples a second: screens the peers' variants, then times the best beside Paceline."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from bench import recipe, variants
from bench.errors import BenchError
from bench.job import Job
from bench.paceline import Paceline
from bench.peer import Peer
from bench.report import Report, markdown_table, progress
from bench.timing import Measurement, Spread
from bench.variants import PEERS

PACELINE = "paceline"

# A chunk is long enough to hide the cost of a call, and short enough to time by.
CHUNK_FLOPS = 5e9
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

    def rate(self, name: str) -> Spread:
        return Spread.of([measurement.samples_per_second for measurement in self.rounds[name]])

    def best(self, *contestants: str) -> str | None:
        """Of the variants of these contestants that ran every round."""
        names = [n for n in self.rounds if n.startswith(contestants) and n not in self.failures]
        return max(names, key=lambda name: self.rate(name).median, default=None)

    def ratio(self) -> float | None:
        ours, theirs = self.best(PACELINE), self.best(*PEERS)
        return self.rate(ours).median / self.rate(theirs).median if ours and theirs else None

    def attempt(self, name: str, measure: Callable[[], Measurement]) -> Measurement | None:
        """Records a failure, and does not try that contestant again."""
        if name in self.failures:
            return None
        try:
            measurement = measure()
        except BenchError as error:
            self.failures[name] = str(error)
            progress(f"  {name:<22} failed: {error}")
            return None
        rate, loss = measurement.samples_per_second, measurement.loss
        progress(f"  {name:<22} {rate:>12,.0f} samples/s, loss {loss:.3f}")
        return measurement


def finalists(screened: dict[str, Measurement]) -> list[str]:
    rates = {name: measurement.samples_per_second for name, measurement in screened.items()}
    chosen = []
    for peer in PEERS:
        ranked = sorted((n for n in rates if n.startswith(peer)), key=lambda name: -rates[name])
        close = [name for name in ranked if rates[name] >= CLOSE_TO_BEST * rates[ranked[0]]]
        chosen += close[:FINALISTS_PER_PEER]
    return chosen


def _timer(peer: Peer, warmup: float, seconds: float) -> Callable[[], Measurement]:
    def measure() -> Measurement:
        peer.measure(warmup)
        return peer.measure(seconds)

    return measure


def _screen(
    job: Job, chosen: list[variants.Variant], seconds: float, result: NetResult, stack: ExitStack
) -> dict[str, Peer]:
    """Returns the finalists, still running, so that they need not start and compile again."""
    chunk_steps = max(2, min(LONGEST_CHUNK, int(CHUNK_FLOPS / (1 + job.step_flops()))))
    running: dict[str, Peer] = {}
    for variant in chosen:
        peer = stack.enter_context(closing(Peer(job, variant, chunk_steps, result.net)))
        running[variant.name] = peer
        if measurement := result.attempt(variant.name, _timer(peer, seconds / 2, seconds)):
            result.screened[variant.name] = measurement
        for name in running.keys() - finalists(result.screened):
            running.pop(name).close()
    return running


def _measure_net(
    paceline: Paceline, path: Path, job: Job, patterns: list[str], effort: Effort
) -> NetResult:
    def measure_paceline() -> Measurement:
        times = "--warmup", effort.warmup, "--seconds", effort.seconds
        answer = paceline.run("bench", path, *times, "--set", f"precision={job.recipe.precision}")
        return Measurement(answer["samples_per_second"], answer["loss"])

    result = NetResult(path.stem)
    with ExitStack() as stack:
        progress(f"{result.net}: screening")
        chosen = variants.choose(patterns, job, paceline.threads)
        peers = _screen(job, chosen, effort.screen, result, stack)
        # A peer is past its first steps, and needs only to fill the caches again.
        timers = {name: _timer(peer, 0, effort.seconds) for name, peer in peers.items()}
        for number in range(effort.rounds):
            progress(f"{result.net}: round {number + 1} of {effort.rounds}")
            for name, timer in ({PACELINE: measure_paceline} | timers).items():
                if measurement := result.attempt(name, timer):
                    result.rounds.setdefault(name, []).append(measurement)
    return result


def _cell(result: NetResult, contestant: str) -> str:
    name = result.best(contestant)
    if name is None:
        return "failed" if any(n.startswith(contestant) for n in result.failures) else "not run"
    variant = name.partition("-")[2]
    return f"{result.rate(name).text(',.0f')} {variant}".strip()


def _row(result: NetResult) -> list[str]:
    contestants = (PACELINE, *PEERS)
    ratio = result.ratio()
    best = (result.best(contestant) for contestant in contestants)
    losses = (f"{result.rounds[name][-1].loss:.2f}" if name else "-" for name in best)
    cells = [_cell(result, contestant) for contestant in contestants]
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
    def plan(settings: recipe.Recipe) -> Job:
        return paceline.plan(replace(settings, precision=precision or settings.precision))

    # All first, which finds a wrong recipe now and not minutes into the run.
    jobs = [(path, plan(recipe.load(path))) for path in paths]
    results = []
    for path, job in jobs:
        results.append(_measure_net(paceline, path, job, patterns, effort))
        progress(" | ".join(_row(results[-1])))
    return summarise(results)
