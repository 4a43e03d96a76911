"""Being one of the processes of mpirun or srun."""

import atexit
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from paceline import _core

# After an exception, the others may be anywhere in a run, and cannot be waited for.
_in_step = True


def rank() -> int:
    """This process's place among the launcher's workers, from 0. All of them must call it."""
    return _core.join_workers()


@contextmanager
def working_together() -> Iterator[None]:
    global _in_step
    _in_step = False
    yield
    _in_step = True


@atexit.register
def _leave() -> None:
    own = _core.worker_rank()
    if own is None:
        return
    if _in_step and not hasattr(sys, "last_value"):
        _core.leave_workers()
        return
    print(f"paceline: worker {own} had an exception, which ends the job", file=sys.stderr)
    sys.stdout.flush()
    # Most errors strike all workers, and the first should get to say what it was.
    time.sleep(1 if own > 0 else 0)
    _core.abort_workers(1)
