"""Being one of the processes of mpirun or srun."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from paceline import _core
from paceline._messages import InputError

_PROCESS = os.getpid()
_training = threading.Lock()
# Set by an exception that the others did not have too. They may then be anywhere in a run.
_left_behind = threading.Event()


def rank() -> int:
    """This process's place among the launcher's workers, from 0. All of them must call it."""
    return _core.join_workers()


@contextmanager
def working_together() -> Iterator[None]:
    if not _core.is_launched():
        yield
        return
    if _left_behind.is_set():
        _end_job()
    if os.getpid() != _PROCESS or not _training.acquire(blocking=False):
        raise InputError("a launcher's workers train one model at a time, and not in a fork")
    try:
        yield
    except BaseException:
        if not _core.failed_together():
            _left_behind.set()
        raise
    finally:
        _training.release()


def _end_job() -> None:
    print(f"paceline: worker {rank()} had an exception, which ends the job", file=sys.stderr)
    sys.stdout.flush()
    # Most errors strike all workers, and the first should get to say what it was.
    time.sleep(1 if rank() > 0 else 0)
    _core.abort_workers(1)


@atexit.register
def _leave() -> None:
    if _core.worker_rank() is None or os.getpid() != _PROCESS:
        return
    if _left_behind.is_set() or hasattr(sys, "last_value"):
        _end_job()
    _core.leave_workers()
