"""Exceptions, warnings and the engine's log."""

import sys
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from types import FrameType
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The call, recipe or data is wrong. The message names the cause and the place."""


class RunError(RuntimeError):
    """A valid run could not finish: it diverged, ran out of memory, or a write failed."""


class PacelineWarning(UserWarning):
    """Something is likely a mistake, but has a meaning."""


shows_progress = ContextVar("shows_progress", default=False)


def write_log(line: str, is_warning: bool) -> None:
    """Gets each line of the engine's log."""
    if is_warning:
        warnings.warn(line, PacelineWarning, stacklevel=_depth_in_package())
    elif shows_progress.get():
        print(line, file=sys.stderr, flush=True)


def _depth_in_package() -> int:
    depth = 1
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        depth += 1
        frame = frame.f_back
    return depth


def choose(name: str, word: str, choices: Mapping[str, T]) -> T:
    if not isinstance(word, str) or word not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {word!r}")
    return choices[word]
