"""The error that the benchmark shows as one message."""


class BenchError(Exception):
    """A wrong call, recipe or data set, or a contestant that failed."""
