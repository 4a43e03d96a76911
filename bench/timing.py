"""Measurements, and their summary over rounds."""

import statistics
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    samples_per_second: float
    loss: float


@dataclass(frozen=True)
class Trial(Measurement):
    """Of a whole run from the starting weights, with the test accuracy at its end."""

    accuracy: float
    seconds: float


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @staticmethod
    def of(values: list[float]) -> "Spread":
        return Spread(statistics.median(values), min(values), max(values))

    def text(self, style: str) -> str:
        return f"{self.median:{style}} ({self.low:{style}} to {self.high:{style}})"
