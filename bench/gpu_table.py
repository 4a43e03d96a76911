"""The GPU benchmark's one table, and its verdicts."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from statistics import median

from bench.mnist import TARGET_ACCURACY
from bench.report import Report, markdown_table
from bench.speed import CONTESTANTS, PACELINE, NetResult, cell
from bench.timing import Spread, Trial
from bench.variants import PEERS

DEVICES = {"cuda": "GPU", "cpu": "CPU"}
TARGET_RATIOS = {
    **dict.fromkeys(["batch1", "cntk", "lenet", "linear", "mlp", "tfdeep"], 2),
    **dict.fromkeys(["resnet8", "vgg"], 1),
}
TARGET_SECONDS = 0.05

LEGEND = """Training samples a second, or for the recipe mnist its training time: median (range).
The ratio is of Paceline's speed to the best peer's. Test accuracy is after the steps shown."""


@dataclass
class Row:
    """One net on one device."""

    result: NetResult
    device: str
    precision: str
    steps: int  # Of a trial.
    whole_recipe: bool = False  # Its rounds are trials, and its figure is their time.
    accuracy: dict[str, float] = field(default_factory=dict)  # By contestant.

    @property
    def title(self) -> str:
        return f"{self.result.net} on the {DEVICES[self.device]}"

    def seconds(self, name: str) -> list[float]:
        return [each.seconds for each in self.result.rounds[name] if isinstance(each, Trial)]


def _target(row: Row) -> tuple[str, bool | None] | None:
    """What is asked and whether it is met, which is None without the figures to tell."""
    result = row.result
    if row.device != "cuda":
        return None
    if row.whole_recipe:
        asked = f"{TARGET_ACCURACY:.0%} in {TARGET_SECONDS * 1000:.0f} ms"
        if not result.best(PACELINE):
            return asked, None
        fast = median(row.seconds(PACELINE)) < TARGET_SECONDS
        return asked, fast and row.accuracy[PACELINE] >= TARGET_ACCURACY
    if result.net not in TARGET_RATIOS:
        return None
    ratio, least = result.ratio(), TARGET_RATIOS[result.net]
    return f"{least}x", None if ratio is None else ratio >= least


def _lacks_a_variant(result: NetResult) -> bool:
    return any(name != PACELINE for name in result.failures | result.left_out)


def cells(row: Row) -> list[str]:
    def milliseconds(name: str) -> str:
        return Spread.of([1000 * each for each in row.seconds(name)]).text(",.1f") + " ms"

    result, ratio, target = row.result, row.result.ratio(), _target(row)
    verdicts = {True: "met", False: "missed", None: "not measured"}
    return [
        result.net,
        f"{DEVICES[row.device]}, {row.precision}",
        *(cell(result, name, milliseconds if row.whole_recipe else None) for name in CONTESTANTS),
        f"{ratio:.2f}x" + "*" * _lacks_a_variant(result) if ratio else "-",
        f"{target[0]}: {verdicts[target[1]]}" if target else "",
        " / ".join(f"{row.accuracy[n]:.2%}" if n in row.accuracy else "-" for n in CONTESTANTS),
        str(row.steps),
    ]


def _failures(row: Row) -> Iterator[str]:
    """A variant that is left out is no failure, unless that leaves nothing to compare."""
    for name, cause in sorted(row.result.failures.items()):
        yield f"{row.title}, {name}: {cause}"
    if PACELINE in row.result.left_out and PACELINE not in row.accuracy:
        yield f"{row.title}, {PACELINE}: {row.result.left_out[PACELINE]}"
    elif row.result.ratio() is None and not row.result.failures:
        yield f"{row.title}: no peer was measured"
    if (target := _target(row)) and target[1] is False:
        yield f"{row.title} misses its target of {target[0]}"


def _left_out(rows: list[Row]) -> Iterator[str]:
    """A line for each variant, device and cause, with its nets."""
    nets: dict[str, list[str]] = {}
    for row in rows:
        for name, cause in row.result.left_out.items():
            nets.setdefault(f"{name} on the {DEVICES[row.device]}, {cause}", []).append(
                row.result.net
            )
    return (f"- Left out: {what}: {', '.join(nets[what])}" for what in sorted(nets))


def summarise(rows: list[Row]) -> Report:
    peers = [f"Best {name}" for name in PEERS.values()]
    accuracy = f"Accuracy: {' / '.join(['Paceline', *PEERS.values()])}"
    header = ["Net", "Device", "Paceline", *peers, "Ratio", "Target", accuracy, "Steps"]
    cards = {row.result.device_name for row in rows if row.device == "cuda"}
    notes = [f"- Card: {card}" for card in cards if card]
    if any(row.result.ratio() and _lacks_a_variant(row.result) for row in rows):
        notes.append("- A ratio with * may flatter: a peer's variant failed or was left out.")
    parts = (
        LEGEND,
        markdown_table(header, list(map(cells, rows))),
        "\n".join([*notes, *_left_out(rows)]),
    )
    return Report(
        "\n\n".join(filter(None, parts)),
        {"rows": [asdict(row) | {"ratio": row.result.ratio()} for row in rows]},
        [failure for row in rows for failure in _failures(row)],
    )
