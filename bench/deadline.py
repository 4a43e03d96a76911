"""Time limits, for a run that has a budget."""

import math
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Deadline:
    """By default, none."""

    end: float = math.inf  # On the monotonic clock.
    patience: float = (
        math.inf
    )  # For one answer, so that a hung contestant cannot take all the time.

    @staticmethod
    def after(seconds: float, patience: float = math.inf) -> "Deadline":
        return Deadline(time.monotonic() + seconds, patience)

    def left(self) -> float:
        return max(0.0, self.end - time.monotonic())

    def part(self, share: float) -> "Deadline":
        """Ends after that share of the time that is left."""
        return Deadline.after(share * self.left(), self.patience)

    def timeout(self) -> float | None:
        """How long to wait for an answer, as subprocess and select take it."""
        seconds = min(self.left(), self.patience)
        return seconds if math.isfinite(seconds) else None


NO_DEADLINE = Deadline()
