"""The error that the benchmark shows as one message."""


class BenchError(Exception):
    """A wrong call, recipe or data set, or a contestant that failed."""


class OutOfTimeError(BenchError):
    """A contestant was stopped, or never started, because of a deadline."""

    def __init__(self) -> None:
        super().__init__("out of time")
